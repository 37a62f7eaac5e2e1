"""Checking a report that someone has sent."""

from PySide6.QtWidgets import QLineEdit, QWidget

from semfp.control import Control
from semfp.events import Job
from semfp_gui.bridge import as_job
from semfp_gui.widgets.basics import STRETCH, PathField, button, card, column, form, label, row
from semfp_gui.widgets.dialogs import choose_file
from semfp_gui.widgets.job_bar import JobBar


class VerifyPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.file = PathField(lambda: choose_file(self, "The report", "Reports (*.pdf)"))
        self.signer = QLineEdit(
            placeholderText="Optional: its SHA-256, as the author gave it to you"
        )
        self.bar = JobBar()
        self.verify_button = button(
            "Verify", lambda: self.bar.start(self._job, str, brief=True), primary=True
        )
        explanation = label(
            "Checks that a report has not changed since it was signed. This needs no key and no "
            "network.",
            "note",
        )
        fields = form(("Report", self.file), ("Signer's certificate", self.signer))
        settings = card(fields, row(STRETCH, self.verify_button))
        self.setLayout(
            column(label("Verify a report", "title"), explanation, settings, self.bar, STRETCH)
        )

    def _job(self, control: Control) -> Job[str]:
        path, signer = self.file.path("a report"), self.signer.text().strip()

        def verify() -> str:
            from semfp.reports.verifier import verify_report  # Slow to import, and seldom needed.

            return "\n\n".join(verify_report(path, signer).describe())

        return as_job("Verifying", verify)(control)
