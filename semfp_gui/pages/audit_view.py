"""One audit, with what can be done to it: resume, control and report."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from semfp.audit import runner
from semfp.audit.controls import run_control
from semfp.audit.exports import export_replies
from semfp.audit.pasting import PastedCollection
from semfp.audit.plan import DEFAULT_QUERIES, MAX_QUERIES, ControlKind
from semfp.audit.runner import Looked
from semfp.audit.standing import Standing
from semfp.audit.store import Audit
from semfp.audit.wording import CONTROL_NAMES, audit_name, count
from semfp.events import Event, Notice, Step
from semfp.workspace import Workspace
from semfp_gui.bridge import MakeJob, as_job, as_job_apart
from semfp_gui.widgets.audit_display import AuditDisplay
from semfp_gui.widgets.basics import button, column, label, menu_button, page_title, title_label
from semfp_gui.widgets.dialogs import (
    ask_secret,
    choose_destination,
)
from semfp_gui.widgets.job_bar import JobBar

_NOTICES_SHOWN = 3
_GOING_ON = "It goes on, to make the evidence harder to dispute. Saving a report now stops it."


class AuditView(QWidget):
    left = Signal()
    control_requested = Signal(object)  # A `MakeJob`, to be run in a view of its own.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.display, self.bar = AuditDisplay(workspace), JobBar()
        self.display.hide()
        self._title, self.notices = title_label("Audit"), label(role="note")
        self.notices.hide()
        self._part = ""  # Which of several audits this is.
        self.resume_button = button("Resume", self.resume)
        self.controls_button, self.controls_menu = menu_button("Run a control")
        for kind, name in CONTROL_NAMES.items():
            self.controls_menu.addAction(name, partial(self._run_control, kind))
        self.report_button = button("Save signed report…", self.save_report, primary=True)
        self.export_button, self.export_menu = menu_button("Export")
        for name, action in (
            ("A report without prompts and replies…", partial(self.save_report, withhold=True)),
            ("A report without a timestamp…", partial(self.save_report, timestamp=False)),
            ("Replies as CSV…", partial(self._export_replies, ".csv")),
            ("Replies as JSON Lines…", partial(self._export_replies, ".jsonl")),
        ):
            self.export_menu.addAction(name, action)
        self.display.plot.add_save_actions(self.export_menu)
        self.back_button = button("‹ Back", self._leave)
        actions = (self.resume_button, self.controls_button, self.export_button, self.report_button)
        top = page_title(self._title, self.back_button, *actions)
        self.going_on = label(_GOING_ON, "note")
        self.going_on.hide()
        layout = column(top, self.bar, self.notices, self.going_on, self.display)
        layout.setSpacing(6)
        layout.setStretch(4, 1000)
        layout.addStretch(1)
        self.setLayout(layout)
        self.bar.runner.progressed.connect(self._show_events)
        self.bar.runner.busy_changed.connect(self._on_busy_changed)

    def follow(self, make_job: MakeJob) -> None:
        self.bar.start(make_job, _describe_several)

    def watch(self, make_job: MakeJob, then: Callable[["AuditView"], None] | None) -> None:
        """Show an audit that is stored, or running elsewhere."""
        self.bar.start(
            make_job,
            lambda _: then and QTimer.singleShot(0, self, partial(then, self)),
            brief=True,
            watching=True,
        )

    def is_running(self, audit_id: str) -> bool:
        return self.bar.has_work and bool(self.display.audit and self.display.audit.id == audit_id)

    def _leave(self) -> None:
        """A job goes on out of sight."""
        if not self.bar.has_work:
            self.bar.runner.control.cancel()
        self.left.emit()

    def _show_events(self, events: list[Event]) -> None:
        self.display.show_events(events)
        for event in events:
            if isinstance(event, Step):
                self._part = f"{event.number} of {event.total}: "
            elif isinstance(event, Notice):
                lines = [*self.notices.text().splitlines(), event.text]
                self.notices.setText("\n".join(lines[-_NOTICES_SHOWN:]))
                self.notices.show()
        if self.display.audit:
            QTimer.singleShot(0, self, self.display.show)  # Laying it out needs a turn to itself.
            self._title.setText(self._part + audit_name(self.display.audit.plan))
        is_collecting = self.bar.has_work and any(isinstance(each, Looked) for each in events)
        standing = self.display.standing
        if is_collecting and standing and standing.matches and not self._part:
            self.going_on.show()
            self.report_button.setEnabled(True)

    def _on_busy_changed(self, busy: bool) -> None:
        if not busy:
            self.display.settle()
            self.going_on.hide()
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

    def resume(self) -> None:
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
            write = partial(export_replies, self._workspace, audit_id, out, overwrite=True)
            self.bar.start(as_job("Writing", write), lambda path: f"Saved {path}.", brief=True)

    def save_report(self, *, withhold: bool = False, timestamp: bool = True) -> None:
        audit = self.display.audit
        assert audit
        if out := choose_destination(self, "Save the signed report", f"audit-{audit.id}.pdf"):
            call = (self._workspace, "semfp.reports.writer:write_report", audit.id, out)
            job = as_job_apart(
                "Starting", *call, withhold=withhold, timestamp=timestamp, overwrite=True
            )
            self.bar.start_instead(job, lambda path: f"Saved the signed report as {path}.")


def _describe_several(result: Standing | list[Standing]) -> str | None:
    if not isinstance(result, list):
        return None
    found = sum(bool(each.matches) for each in result)
    audits = count(len(result), "audit", "audits")
    return f"Detected in {found} of {audits}. This is the last: open the case to compare them."
