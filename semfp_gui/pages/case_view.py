"""One case: its audits, their curves laid over each other, and its notes."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QPlainTextEdit, QWidget

from semfp.audit.cases import STATE_NAMES, Case, find_case
from semfp.audit.notes import add_note, draft_note, keep_draft_note
from semfp.audit.store import Audit, AuditStore
from semfp.audit.wording import VERDICT_NAMES, audit_name
from semfp.workspace import Workspace
from semfp_gui.bridge import as_job, as_job_apart
from semfp_gui.widgets.basics import (
    button,
    column,
    holding,
    label,
    menu_button,
    named,
    page_title,
    row,
)
from semfp_gui.widgets.curves import MOST_OVERLAID, Overlay
from semfp_gui.widgets.dialogs import ask_text, choose_sealed_destination
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.listing import Listing
from semfp_gui.widgets.plot import MOST_POINTS
from semfp_gui.widgets.reloader import Reloader

_Curves = list[tuple[Audit, list[tuple[int, float]]]]


class CaseView(QWidget):
    left = Signal()
    audit_requested = Signal(str)
    form_requested = Signal(str)  # The case's name.

    def __init__(self, workspace: Workspace, case: Case) -> None:
        super().__init__()
        self._workspace, self.case = workspace, case
        self._chosen: list[str] = []  # The audits to overlay. If it is one or none, all are.
        self.bar, self.overlay = JobBar(), Overlay()
        self.back_button = button("‹ Cases", self._leave)
        self.open_button = button("Open the audit", self._open, primary=True)
        self.add_button = button("Add an audit", lambda: self.form_requested.emit(case.name))
        self.export_button, self.export_menu = menu_button("Export")
        self.export_menu.addAction("The whole case…", self._export)
        self.overlay.add_save_actions(self.export_menu)
        self.listing = Listing("Audits", ["Suspect", "Started", "Replies", "Verdict", "Status"])
        self.listing.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.listing.activated.connect(self._open)
        self.notes = named("Notes", QPlainTextEdit(readOnly=True))
        self.notes.setPlaceholderText(
            "Notes cannot be changed. An exported case has them, and a report does not."
        )
        self.new_note = named(
            "A new note", QPlainTextEdit(placeholderText="Write a note", tabChangesFocus=True)
        )
        self.new_note.setFixedHeight(90)
        self._draft = draft_note(workspace, case.name)
        self.new_note.setPlainText(self._draft)
        self.note_button = button("Add the note", self._add_note)
        notes = holding(
            column(label("Notes", "heading"), self.notes, self.new_note, self.note_button)
        )
        notes.setFixedWidth(280)
        hint = label("Select several audits, with Ctrl or Shift, to compare only those.", "note")
        audits = column(self.listing, hint, self.overlay)
        audits.setStretch(0, 2)
        audits.setStretch(2, 3)
        title = page_title(
            case.name, self.back_button, self.export_button, self.add_button, self.open_button
        )
        self.setLayout(column(title, self.bar, row(audits, notes)))
        self._reloader = Reloader(self, workspace, self._load)
        self._reloader.loaded.connect(self._show)
        self._reloader.failed.connect(self.bar.show_error)
        self._show((case, []))
        self.listing.selectionModel().selectionChanged.connect(self._on_selection)

    def showEvent(self, event: QShowEvent) -> None:
        self._reloader.reload()

    def hideEvent(self, event: QHideEvent) -> None:
        self._keep_draft()

    def _keep_draft(self) -> None:
        if (text := self.new_note.toPlainText()) != self._draft:
            keep_draft_note(self._workspace, self.case.name, text)
            self._draft = text

    def _load(self) -> tuple[Case, _Curves]:
        case, store, chosen = (
            find_case(self._workspace, self.case.name),
            AuditStore(self._workspace),
            self._chosen,
        )
        audits = [each for each in case.audits[::-1] if len(chosen) < 2 or each.id in chosen]
        return case, [(each, store.curve(each, MOST_POINTS)) for each in audits[:MOST_OVERLAID]]

    def _show(self, loaded: tuple[Case, _Curves]) -> None:
        case, curves = loaded
        self.case, self._reloader.is_live = case, case.status == "Running"
        self.listing.update_rows(
            [
                (
                    audit_name(each.plan),
                    f"{each.plan.sealed_at[:16].replace('T', ' ')} UTC",
                    f"{each.status.queries:,}",
                    VERDICT_NAMES[each.verdict] if each.status.queries else "None yet",
                    STATE_NAMES[case.states[each.id]],
                )
                for each in case.audits[::-1]
            ]
        )
        self.overlay.show_curves(curves)
        if (
            notes := "\n\n".join(each.describe() for each in case.notes[::-1])
        ) != self.notes.toPlainText():
            self.notes.setPlainText(notes)

    def _on_selection(self) -> None:
        rows = self.listing.selectionModel().selectedRows()
        chosen = [self.case.audits[-1 - each.row()].id for each in rows]
        if len(chosen) > 1 or len(self._chosen) > 1:
            self._chosen = chosen
            self._reloader.reload()

    def _open(self) -> None:
        if (at := self.listing.current) is not None:
            self.audit_requested.emit(self.case.audits[-1 - at].id)

    def _add_note(self) -> None:
        def added(_: object) -> None:
            self.new_note.clear()
            self._keep_draft()
            self._reloader.reload()

        add = partial(add_note, self._workspace, self.case.name, self.new_note.toPlainText())
        self.bar.start(as_job("Saving", add), added, brief=True)

    def _leave(self) -> None:
        if not self.bar.runner.busy:
            self.left.emit()

    def _export(self) -> None:
        question = (
            "To resume its audits, the recipient needs the fingerprints too. To hand those over,\n"
            "say whom it is for. To read and report only, leave this empty."
        )
        to = ask_text(self, question)
        if to is not None and (
            chosen := choose_sealed_destination(self, "Export the case", "case")
        ):
            call = (self._workspace, "semfp.transfer.cases:export_case", self.case.name, *chosen)
            job = as_job_apart("Writing", *call, fingerprints_to=to.strip(), overwrite=True)
            self.bar.start(job, lambda path: f"Saved {path}.", brief=True)
