"""One fingerprint: its release check."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from semfp.workspace import Workspace
from semfp_gui.bridge import as_job
from semfp_gui.widgets.basics import button, column, page_title
from semfp_gui.widgets.dialogs import choose_destination
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.release_view import release_view


class FingerprintView(QWidget):
    left = Signal()

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self.fingerprint = workspace.fingerprint(name)
        self.bar = JobBar()
        self.back_button = button("‹ Fingerprints", self.left.emit)
        self.pdf_button = button("Save release check…", self._save_check)
        title = page_title(name, self.back_button, self.pdf_button)
        self.setLayout(column(title, self.bar, release_view(self.fingerprint)))

    def _save_check(self) -> None:
        def write() -> str:
            from semfp.reports.release_check import write_release_check  # Seldom needed.

            assert out
            return f"Saved {write_release_check(self.fingerprint, out, overwrite=True)}."

        if out := choose_destination(
            self, "Save the release check", f"{self.fingerprint.name}.pdf"
        ):
            self.bar.start(as_job("Writing", write), str, brief=True)
