"""One audit, with what can be done to it: resume, control and report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QInputDialog, QMenu, QPushButton, QSizePolicy, QWidget

from semfp.audit import runner
from semfp.audit.controls import run_control
from semfp.audit.exports import export_replies
from semfp.audit.pasting import PastedCollection
from semfp.audit.plan import DEFAULT_QUERIES, MAX_QUERIES, ControlKind
from semfp.audit.store import Audit
from semfp.audit.wording import CONTROL_NAMES, audit_name
from semfp.control import Control
from semfp.events import Event, Job
from semfp.transfer.cases import export_case
from semfp.workspace import Workspace
from semfp_gui.bridge import MakeJob, as_job
from semfp_gui.widgets.audit_display import AuditDisplay
from semfp_gui.widgets.basics import button, column, label, row
from semfp_gui.widgets.dialogs import (
    ask_secret,
    ask_text,
    choose_destination,
    choose_sealed_destination,
)
from semfp_gui.widgets.job_bar import JobBar


class AuditView(QWidget):
    left = Signal()
    control_requested = Signal(object)  # A `MakeJob`, to be run in a view of its own.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.display, self.bar = AuditDisplay(workspace), JobBar()
        self.display.hide()
        self._title = label("Audit", "title", wrap=False)
        self._title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.resume_button = button("Resume", self._resume)
        self.controls_button = QPushButton("Run a control")
        self.controls_menu = QMenu(self)
        for kind, name in CONTROL_NAMES.items():
            self.controls_menu.addAction(name, partial(self._run_control, kind))
        self.controls_button.setMenu(self.controls_menu)
        self.report_button = button("Save signed report…", self._save_report, primary=True)
        self.export_button = QPushButton("Export")
        self.export_menu = QMenu(self)
        self.export_menu.addAction(
            "A report without prompts and replies…", lambda: self._save_report(withhold=True)
        )
        self.export_menu.addAction("Replies as CSV…", lambda: self._export_replies(".csv"))
        self.export_menu.addAction("Replies as JSON Lines…", lambda: self._export_replies(".jsonl"))
        self._case_action = self.export_menu.addAction("The whole case…", self._export_case)
        self.export_button.setMenu(self.export_menu)
        self.back_button = button("‹ Back", self.left.emit)
        top = row(
            self.back_button,
            self._title,
            self.resume_button,
            self.controls_button,
            self.export_button,
            self.report_button,
        )
        top.setStretch(1, 1)
        layout = column(top, self.bar, self.display)
        layout.setStretch(2, 1000)
        layout.addStretch(1)
        self.setLayout(layout)
        self.bar.runner.progressed.connect(self._show_events)
        self.bar.runner.busy_changed.connect(self._on_busy_changed)

    def follow(self, make_job: MakeJob, *, brief: bool = False) -> None:
        self.bar.start(make_job, lambda _: None, brief=brief)

    def _show_events(self, events: list[Event]) -> None:
        self.display.show_events(events)
        if self.display.audit:
            self.display.show()
            self._title.setText(audit_name(self.display.audit.plan))

    def _on_busy_changed(self, busy: bool) -> None:
        if not busy:
            self.display.settle()
        audit = self.display.audit
        has_replies = bool(audit and audit.status.queries)
        is_control = bool(audit and audit.plan.control_of)
        is_sealed = bool(
            audit and audit.plan.suspect.kind == "pasted" and audit.state == "finished"
        )
        self.resume_button.setEnabled(bool(audit) and not (busy or is_control or is_sealed))
        self.resume_button.setText("Extend…" if audit and audit.state == "finished" else "Resume")
        self.controls_button.setEnabled(not busy and has_replies and not is_control)
        self.report_button.setEnabled(not busy and has_replies)
        self.export_button.setEnabled(not busy and has_replies)
        self._case_action.setEnabled(bool(audit and audit.plan.case))

    def _resume(self) -> None:
        audit = self.display.audit
        assert audit
        if audit.plan.suspect.kind == "pasted":
            self.follow(PastedCollection(self._workspace, audit.id).seal)
        elif (changes := self._ask_for_changes(audit)) is not None:
            self.follow(partial(runner.resume, self._workspace, audit.id, **changes))

    def _ask_for_changes(self, audit: Audit) -> dict[str, Any] | None:
        """What it needs in order to go on. None if the user backs out."""
        if audit.state == "finished" and audit.problem and (cap := audit.spend_cap):
            limit, accepted = QInputDialog.getDouble(
                self,
                "Extend the audit",
                "The most to spend in all:",
                2 * cap.limit,
                cap.limit,
                decimals=2,
            )
            return {"spend_cap": cap.model_copy(update={"limit": limit})} if accepted else None
        if audit.state == "finished":
            done = audit.status.queries
            suggested = min(done + min(done, DEFAULT_QUERIES), MAX_QUERIES)
            budget, accepted = QInputDialog.getInt(
                self, "Extend the audit", "Replies in all:", suggested, done, MAX_QUERIES
            )
            return {"max_queries": budget, "until": "budget"} if accepted else None
        if audit.plan.suspect.kind == "api" and "API key" in audit.problem + self.bar.error.text():
            key = ask_secret(self, "A new API key, or nothing to use the saved one:")
            return None if key is None else {"api_key": key}
        return {}

    def _run_control(self, kind: ControlKind) -> None:
        assert self.display.audit
        self.control_requested.emit(
            partial(run_control, self._workspace, self.display.audit.id, kind)
        )

    def _export_replies(self, suffix: str) -> None:
        assert self.display.audit
        audit_id = self.display.audit.id
        if out := choose_destination(self, "Export the replies", f"replies-{audit_id}{suffix}"):
            self._write(partial(export_replies, self._workspace, audit_id, out, overwrite=True))

    def _export_case(self) -> None:
        assert self.display.audit
        case = self.display.audit.plan.case
        question = (
            "To resume its audits, the recipient needs the fingerprints too. To hand those over,\n"
            "say whom it is for. To read and report only, leave this empty."
        )
        to = ask_text(self, question)
        if to is not None and (
            chosen := choose_sealed_destination(self, "Export the case", "case")
        ):
            export = partial(export_case, self._workspace, case, *chosen)
            self._write(partial(export, fingerprints_to=to.strip(), overwrite=True))

    def _write(self, write: Callable[[], Path]) -> None:
        self.bar.start(as_job("Writing", write), lambda path: f"Saved {path}.", brief=True)

    def _save_report(self, *, withhold: bool = False) -> None:
        audit = self.display.audit
        assert audit

        def job(_: Control) -> Job[Path]:
            from semfp.reports.writer import write_report  # Slow to import, and seldom needed.

            assert out
            settings = {"withhold": withhold, "overwrite": True}
            return (yield from write_report(self._workspace, audit.id, out, **settings))

        if out := choose_destination(self, "Save the signed report", f"audit-{audit.id}.pdf"):
            self.bar.start(job, lambda path: f"Saved the signed report as {path}.", brief=True)
