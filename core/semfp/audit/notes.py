"""A case's notes. They can be added to, and never changed."""

from collections.abc import Iterable

from semfp.errors import InputError
from semfp.records import OutsideText, Record, now, well_formed
from semfp.workspace import Workspace
from semfp.workspace.preferences import Preferences

MAX_NOTE_CHARACTERS = 20_000


class Note(Record):
    case: OutsideText
    at: str
    author: OutsideText
    text: OutsideText
    report_on: str = ""  # The audit, if this records that a report was saved.

    def describe(self) -> str:
        return f"{self.at[:16].replace('T', ' ')} UTC, {self.author}\n{self.text}"


def add_note(workspace: Workspace, case: str, text: str, report_on: str = "") -> Note:
    if not case.strip() or not 0 < len(text.strip()) <= MAX_NOTE_CHARACTERS:
        raise InputError(f"A note needs a case, and 1 to {MAX_NOTE_CHARACTERS:,} characters.")
    author = Preferences.of(workspace).operator_or_account()
    name = " ".join(case.split())
    note = Note(case=name, at=now(), author=author, text=text.strip(), report_on=report_on)
    keep_notes(workspace, [note])
    return note


def draft_note(workspace: Workspace, case: str) -> str:
    """One that was begun and not added. It is no part of the case."""
    return workspace.setting(f"draft note for {case}") or ""


def keep_draft_note(workspace: Workspace, case: str, text: str) -> None:
    workspace.put_setting(f"draft note for {case}", well_formed(text))


def keep_notes(workspace: Workspace, notes: Iterable[Note]) -> None:
    with workspace.database.writing() as connection:
        rows = [(each.digest(), each.stored()) for each in notes]
        connection.executemany("INSERT OR IGNORE INTO notes VALUES (?, ?)", rows)


def all_notes(workspace: Workspace) -> list[Note]:
    with workspace.database.reading() as connection:
        rows = connection.execute("SELECT record FROM notes")
        return sorted((Note.parse(record) for (record,) in rows), key=lambda each: each.at)
