"""What every suspect offers. The statistics never learn which kind answered."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import Field

from semfp.control import Control
from semfp.events import Progress
from semfp.records import OutsideText, Record
from semfp.watermark.profile import RequestSettings


@dataclass(frozen=True)
class Query:
    number: int  # From 1, in the plan's order.
    prompt: str
    seed: int


# "rejected": the suspect turned this prompt down, and `Reply.raw` holds its message.
Ending = Literal["finished", "length", "filtered", "rejected"]


class Reply(Record):
    number: int
    prompt: str
    text: OutsideText  # As it arrived.
    ending: Ending
    # A service's whole response, less any credential; for a local model, how it was sampled.
    raw: OutsideText
    billed_tokens: int | None = None  # If a service said so.
    request: OutsideText = ""  # What was sent to a service, less any credential.
    certificate_sha256: str = ""  # Of the server that answered, if it used TLS.


@dataclass(frozen=True, kw_only=True)
class Setback(Progress):
    """A failed attempt at a query. The custody record keeps it."""

    number: int
    problem: str


class SuspectRecord(Record):
    """A suspect as the plan describes it. It holds no credential."""

    kind: Literal["gguf", "folder", "api", "transcript", "pasted", "lab"]
    # Audits with the same identity share α, whatever the file or URL was called.
    identity: str
    label: OutsideText
    location: OutsideText
    details: dict[str, OutsideText]
    certificate: str = ""  # The server's, as DER in base 64.
    # How requests depart from the profile's settings, as phrases.
    departures: list[str] = Field(default_factory=list)
    reasoning_tokens: int = 0  # Allowed for each reply, on top of the profile's limit.
    reopen_with: OutsideText = ""  # What `reopen` needs besides the location.

    @property
    def can_be_asked(self) -> bool:
        """False if the replies came from the operator, and so rest on their word."""
        return self.kind not in ("transcript", "pasted")

    def is_same_as(self, other: "SuspectRecord") -> bool:
        """A reordered transcript keeps its identity, but its audit could not go on."""
        same_order = self.kind != "transcript" or self.reopen_with == other.reopen_with
        return self.identity == other.identity and same_order

    def describe(self) -> list[str]:
        departures = [f"Departs from the profile: {each}." for each in self.departures]
        return [*(f"{name}: {value}" for name, value in self.details.items()), *departures]


class Answerer(Protocol):
    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        """Yield one reply to each query, in any order. Raises `SuspectError` if it cannot."""


class Suspect(Answerer, Protocol):
    def describe(self, control: Control) -> SuspectRecord:
        """Identify the suspect. It may be sent a harmless greeting, but no prompt of the audit."""
