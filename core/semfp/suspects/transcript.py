"""Replies that someone else collected, as a suspect."""

from collections.abc import Generator, Sequence
from functools import cached_property
from pathlib import Path

from semfp.control import Control
from semfp.errors import InputError
from semfp.events import Progress
from semfp.lists.rows import read_rows
from semfp.records import canonical_json, file_sha256, sha256
from semfp.suspects.interface import Query, Reply, SuspectRecord
from semfp.watermark.profile import RequestSettings


class Transcript:
    """It brings its own prompts, and is scored in its own order."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()

    @cached_property
    def exchanges(self) -> list[tuple[str, str]]:
        rows = read_rows(self.path, "response")
        if not rows:
            raise InputError(f"{self.path.name} holds no replies.")
        return [(prompt.strip(), reply) for prompt, reply in rows]

    def describe(self, control: Control) -> SuspectRecord:
        # Sorted, so that saving it in another format or order does not make it a new suspect.
        content = canonical_json(sorted(reply.strip() for _, reply in self.exchanges))
        return SuspectRecord(
            kind="transcript",
            identity=f"transcript:{sha256(content)}",
            label=self.path.name,
            location=str(self.path),
            details={"SHA-256": file_sha256(self.path), "Replies": f"{len(self.exchanges):,}"},
            reopen_with=sha256(canonical_json(self.exchanges)),
        )

    def answer(
        self, queries: Sequence[Query], settings: RequestSettings, control: Control
    ) -> Generator[Reply | Progress]:
        for query in queries:
            control.checkpoint()
            prompt, text = self.exchanges[query.number - 1]
            yield Reply(number=query.number, prompt=prompt, text=text, ending="finished", raw="")
