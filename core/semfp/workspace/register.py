"""The register: what has happened to each fingerprint. Entries are added, and never changed."""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import Field

from semfp.control import Control
from semfp.errors import InputError
from semfp.events import Job, Progress
from semfp.files import prepare_output, read_at_most, write_atomically
from semfp.records import OutsideText, Record, Sha256, file_sha256, now
from semfp.workspace.entities import Fingerprint
from semfp.workspace.workspace import Workspace

MAX_ATTACHMENT_BYTES = 50_000_000

Kind = Literal["created", "stamped", "released", "attached", "handed over", "disclosed"]
_TITLES: dict[Kind, str] = {
    "created": "Fingerprint trained into the model",
    "stamped": "Commitment timestamped",
    "released": "Model released",
    "attached": "Documents attached",
    "handed over": "Fingerprint handed over",
    "disclosed": "Fingerprint disclosed",
}


class File(Record):
    name: OutsideText
    sha256: Sha256


class Entry(Record):
    commitment: Sha256
    at: str  # When it was entered, by this computer's clock.
    kind: Kind
    facts: dict[str, OutsideText] = Field(default_factory=dict)
    files: list[File] = Field(default_factory=list)  # The workspace keeps those that are attached.
    token: str = ""  # An RFC 3161 token, in base 64.

    @property
    def title(self) -> str:
        return _TITLES[self.kind]

    def describe(self) -> list[str]:
        return [
            *(f"{name}: {value}" for name, value in self.facts.items() if value),
            *(f"{file.name}: {file.sha256}" for file in self.files),
        ]


class Register:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def entries(self, commitment: str) -> list[Entry]:
        """Oldest first. A case that came without its fingerprints still has their entries."""
        with self._workspace.database.reading() as connection:
            query = "SELECT record FROM register WHERE commitment = ?"
            found = [Entry.parse(record) for (record,) in connection.execute(query, (commitment,))]
        known = self._workspace.fingerprint_committed_to(commitment)
        if known and all(entry.kind != "created" for entry in found):
            found.append(_creation(known))
        return sorted(found, key=lambda entry: entry.at)

    def add(self, entries: Iterable[Entry]) -> None:
        with self._workspace.database.writing() as connection:
            rows = [(each.digest(), each.commitment, each.stored()) for each in entries]
            connection.executemany("INSERT OR IGNORE INTO register VALUES (?, ?, ?)", rows)

    def note(
        self,
        fingerprint: Fingerprint,
        kind: Kind,
        facts: dict[str, str],
        files: Sequence[File] = (),
        token: str = "",
    ) -> Entry:
        entry = Entry(
            commitment=fingerprint.commitment,
            at=now(),
            kind=kind,
            facts=facts,
            files=list(files),
            token=token,
        )
        self.add([entry])
        return entry

    def record_release(
        self,
        fingerprint: Fingerprint,
        day: str,
        paths: Sequence[Path],
        recipient: str = "",
        control: Control | None = None,
    ) -> Job[Entry]:
        """With no `paths`, the files are those that training wrote."""
        try:
            released = date.fromisoformat(day.strip()) if day.strip() else date.today()
        except ValueError:
            raise InputError(f"Write the date as year-month-day, not as {day!r}.") from None
        files = []
        for path in (file for each in paths for file in _files_in(each.expanduser())):
            yield Progress(f"Hashing {path.name}")
            digest = file_sha256(path, (control or Control()).checkpoint)
            files.append(File(name=path.name, sha256=digest))
        to = recipient.strip() or fingerprint.profile.recipient
        facts = {"Release date": released.isoformat(), "To": to}
        return self.note(fingerprint, "released", facts, files or _creation(fingerprint).files)

    def attach(self, fingerprint: Fingerprint, paths: Sequence[Path]) -> Entry:
        files = []
        for path in (file for each in paths for file in _files_in(each.expanduser())):
            digest = self._workspace.put_blob(read_at_most(path, MAX_ATTACHMENT_BYTES))
            files.append(File(name=path.name, sha256=digest))
        return self.note(fingerprint, "attached", {}, files)

    def save_attachments(self, commitment: str, folder: Path) -> list[Path]:
        saved = []
        for file in attachments(self.entries(commitment)):
            # The name may have come from someone else's workspace.
            name = f"{file.sha256[:8]}-{file.name}".replace("/", "_").replace("\\", "_")
            saved.append(path := prepare_output(folder / name, overwrite=True))
            write_atomically(path, self._workspace.blob(file.sha256, "attachment"))
        return saved


def attachments(entries: Iterable[Entry]) -> list[File]:
    return [file for entry in entries if entry.kind == "attached" for file in entry.files]


def commitment_statement(fingerprint: Fingerprint) -> str:
    """For a model card. It gives away neither the domain nor the recipient."""
    return (
        "This model carries a statistical fingerprint. Its semfp commitment (scheme 1) is "
        f"`{fingerprint.commitment}`."
    )


def _creation(fingerprint: Fingerprint) -> Entry:
    training = fingerprint.training
    return Entry(
        commitment=fingerprint.commitment,
        at=fingerprint.created_at,
        kind="created",
        facts={
            "Model": fingerprint.base_model,
            "For": fingerprint.profile.recipient,
            "Training": f"{training.steps:,} steps over {training.tokens:,} tokens (method "
            f"{training.recipe.method}, δ = {training.recipe.delta:g}, {training.software})",
        },
        files=[
            File(name=name, sha256=digest)
            for name, digest in fingerprint.check.files.items()
            if name.endswith(".safetensors")
        ],
    )


def _files_in(path: Path) -> list[Path]:
    found = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
    if not found or not found[0].is_file():
        raise InputError(f"There is no file at {path}.")
    return found
