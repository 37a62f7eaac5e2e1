"""What this computer offers semfp."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from semfp.diagnostics import Check, diagnose
from semfp.edition import can_train
from semfp.workspace import Workspace
from semfp_gui.widgets.basics import STRETCH, button, column, label, named, row
from semfp_gui.widgets.job_bar import JobBar


class DiagnosticsPage(QWidget):
    demo_requested = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self.bar = workspace, JobBar()
        self.findings = named("Findings", QPlainTextEdit(readOnly=True))
        self.copy_button = button(
            "Copy", lambda: QApplication.clipboard().setText(self.findings.toPlainText())
        )
        demo = [button("Run the demo", self.demo_requested.emit)] if can_train() else []
        title = row(
            label("Diagnostics", "title"),
            STRETCH,
            *demo,
            button("Check again", self._check),
            self.copy_button,
        )
        explanation = label(
            "Nothing here is secret, so you can send it to whoever helps you.", "note"
        )
        self.setLayout(column(title, explanation, self.bar, self.findings))

    def showEvent(self, event: QShowEvent) -> None:
        if not self.findings.toPlainText():
            self._check()

    def _check(self) -> None:
        self.bar.start(partial(diagnose, self._workspace), self._show, brief=True)

    def _show(self, checks: list[Check]) -> str:
        lines = (f"{each.subject} ({each.state.lower()})\n{each.finding}" for each in checks)
        self.findings.setPlainText("\n\n".join(lines))
        faults = [each.subject for each in checks if each.state == "Fault"]
        return f"Something is wrong with: {', '.join(faults)}." if faults else "No fault was found."
