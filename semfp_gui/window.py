"""The main window: a list of pages beside the page."""

from pathlib import Path

from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QListWidget, QMainWindow, QStackedWidget

from semfp.workspace import Workspace
from semfp_gui.bridge import JobRunner
from semfp_gui.pages.audits import AuditsPage
from semfp_gui.pages.fingerprints import FingerprintsPage
from semfp_gui.pages.keys import KeysPage
from semfp_gui.pages.lab import LabPage
from semfp_gui.pages.settings import SettingsPage
from semfp_gui.pages.start import StartPage
from semfp_gui.pages.verify import VerifyPage
from semfp_gui.widgets.basics import holding, named, row
from semfp_gui.widgets.dialogs import PassphrasePrompt, confirm


class MainWindow(QMainWindow):
    def __init__(self, home: Path | None = None) -> None:
        super().__init__()
        self.setWindowTitle("semfp")
        self.resize(1240, 700)
        self._closing = False
        self.workspace = Workspace(home, PassphrasePrompt(self).ask)
        self.start = StartPage(self.workspace)
        self.keys = KeysPage(self.workspace)
        self.fingerprints = FingerprintsPage(self.workspace)
        self.audits = AuditsPage(self.workspace)
        self.lab = LabPage(self.workspace)
        self.verify = VerifyPage()
        self.settings = SettingsPage(self.workspace)
        self._pages = {
            "Start": self.start,
            "Keys": self.keys,
            "Fingerprints": self.fingerprints,
            "Lab": self.lab,
            "Audits": self.audits,
            "Verify": self.verify,
            "Settings": self.settings,
        }
        self.navigation = named("Pages", QListWidget())
        self.navigation.setProperty("role", "navigation")
        self.navigation.setFixedWidth(150)
        stack = QStackedWidget()
        stack.setContentsMargins(12, 16, 20, 16)
        for name, page in self._pages.items():
            self.navigation.addItem(name)
            stack.addWidget(page)
        self.navigation.currentRowChanged.connect(stack.setCurrentIndex)
        self.start.page_requested.connect(self.go_to)
        self.setCentralWidget(holding(row(self.navigation, stack)))
        self.setAcceptDrops(True)
        self.go_to("Start")

    def go_to(self, page: str) -> None:
        self.navigation.setCurrentRow(list(self._pages).index(page))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_report(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if report := _dropped_report(event):
            self.go_to("Verify")
            self.verify.verify(report)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Stays open until every job has stopped cleanly."""
        busy = [runner for runner in self.findChildren(JobRunner) if runner.busy]
        if not busy:
            return
        event.ignore()
        self._closing = self._closing or self._confirm_stopping()
        if self._closing:
            for runner in busy:
                runner.busy_changed.connect(self.close)
                runner.control.cancel()

    def _confirm_stopping(self) -> bool:
        question = (
            "Work is still running. Stop it and quit?\n\nAn audit keeps its replies and training "
            "keeps its last checkpoint. Both can be resumed."
        )
        return confirm(self, question)


def _dropped_report(event: QDropEvent) -> Path | None:
    paths = (Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
    return next((path for path in paths if path.suffix.lower() == ".pdf"), None)
