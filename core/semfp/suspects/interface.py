"""What every suspect offers. The statistics never learn which kind answered."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from semfp.control import Control
from semfp.events import Progress
from semfp.records import OutsideText, Record
from semfp.watermark.profile import RequestSettings


@dataclass(frozen=True)
class Query:
    number: int  # From 1, in the plan's order.
    prompt: str
    seed: int


# "rejected": the service turned this prompt down, and `Reply.raw` holds its message.
Ending = Literal["finished", "length", "filtered", "rejected"]


class Reply(Record):
    number: int
    prompt: str
    text: OutsideText  # As it arrived.
    ending: Ending
    raw: OutsideText  # A service's whole response, less any credential; empty for a file.


class SuspectRecord(Record):
    """A suspect as the plan describes it."""

    kind: Literal["gguf", "api"]
    # Audits with the same identity share α, whatever the file or URL was called.
    identity: str
    label: OutsideText
    location: OutsideText
    details: dict[str, OutsideText]


class Suspect(Protocol):
    def describe(self, control: Control) -> SuspectRecord:
        """Identify the suspect. It may be sent a harmless greeting, but no prompt of the audit."""

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        """Yield one reply to each query, in any order. Raises `SuspectError` if it cannot."""
