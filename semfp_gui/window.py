"""The main window: a list of pages beside the page."""

from functools import cached_property, partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QListWidget,
    QMainWindow,
    QPushButton,
    QStackedWidget,
    QWidget,
)

from semfp.edition import can_train
from semfp.transfer.sealed import SUFFIX
from semfp.workspace import Workspace
from semfp_gui.bridge import JobRunner
from semfp_gui.pages.cases import CasesPage
from semfp_gui.pages.diagnostics import DiagnosticsPage
from semfp_gui.pages.fingerprints import FingerprintsPage
from semfp_gui.pages.keys import KeysPage
from semfp_gui.pages.lab import LabPage
from semfp_gui.pages.settings import SettingsPage, apply_appearance
from semfp_gui.pages.verify import VerifyPage
from semfp_gui.widgets.basics import BACK, holding, named, row
from semfp_gui.widgets.dialogs import PassphrasePrompt, confirm, show_error
from semfp_gui.widgets.importing import start_import
from semfp_gui.widgets.job_bar import JobBar

PAGES = ("Cases", "Verify", "Fingerprints", "Lab", "Keys", "Settings", "Diagnostics")


class MainWindow(QMainWindow):
    """Each page is built when it is first needed, so that the window opens sooner."""

    def __init__(self, home: Path | None = None) -> None:
        super().__init__()
        self.setWindowTitle("semfp")
        self.resize(1240, 660)
        self._closing = False
        self.workspace = Workspace(home, PassphrasePrompt(self).ask)
        self._follow_the_system()
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_the_system)
        self._names = [each for each in PAGES if each != "Lab" or can_train()]
        self.navigation = named("Pages", QListWidget())
        self.navigation.setProperty("role", "navigation")
        self.navigation.setFixedWidth(140)
        self.navigation.addItems(self._names)
        self.navigation.currentTextChanged.connect(self._show_page)
        self._stack = QStackedWidget()
        self._stack.setContentsMargins(8, 12, 16, 12)
        self.setCentralWidget(holding(row(self.navigation, self._stack)))
        self.setAcceptDrops(True)
        for number, name in enumerate(self._names, 1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self, partial(self.go_to, name))
        for keys, action in (
            (QKeySequence.StandardKey.New, self._new_audit),
            (QKeySequence.StandardKey.Paste, self._paste),
            (QKeySequence.StandardKey.Back, self._back),
        ):
            QShortcut(keys, self, action)
        self.go_to("Cases")

    @cached_property
    def cases(self) -> CasesPage:
        page = CasesPage(self.workspace)
        page.home.marking_requested.connect(lambda: self._marking().show_form())
        page.home.training_resume_requested.connect(lambda name: self._marking().resume(name))
        return page

    @cached_property
    def verify(self) -> VerifyPage:
        return VerifyPage()

    @cached_property
    def fingerprints(self) -> FingerprintsPage:
        return FingerprintsPage(self.workspace)

    @cached_property
    def lab(self) -> LabPage:
        return LabPage(self.workspace)

    @cached_property
    def keys(self) -> KeysPage:
        return KeysPage(self.workspace)

    @cached_property
    def settings(self) -> SettingsPage:
        return SettingsPage(self.workspace)

    @cached_property
    def diagnostics(self) -> DiagnosticsPage:
        page = DiagnosticsPage(self.workspace)
        page.demo_requested.connect(lambda: self._investigating().run_demo())
        return page

    def go_to(self, page: str) -> None:
        self.navigation.setCurrentRow(self._names.index(page))

    def open(self, *places: str) -> None:
        """A report is verified, one of semfp's own files is imported, and all else is a suspect."""
        kinds = {each: "" if "://" in each else Path(each).suffix.lower() for each in places}
        suspects = [each for each in places if kinds[each] not in (".pdf", SUFFIX)]
        if len(places) > 1 and len(suspects) < len(places):
            show_error("Open reports and .semfp files one at a time, and apart from models.")
        elif suspects:
            self._investigating().audit(*suspects)
        elif ".pdf" in kinds.values():
            self.go_to("Verify")
            self.verify.verify(Path(places[0]))
        elif places:
            cases = self._investigating()
            cases.setCurrentWidget(cases.home)
            start_import(self.workspace, cases.home.bar, places[0])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _places_in(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        # Later, since a dialog that opened now would hold up the program that was dragged from.
        QTimer.singleShot(0, self, partial(self.open, *_places_in(event.mimeData())))

    def closeEvent(self, event: QCloseEvent) -> None:
        """Stays open until every job has stopped cleanly."""
        busy = [runner for runner in self.findChildren(JobRunner) if runner.busy]
        working = [bar for bar in self.findChildren(JobBar) if bar.has_work]
        if not working:
            for runner in busy:
                runner.control.cancel()
            return
        event.ignore()
        self._closing = self._closing or self._confirm_stopping()
        if self._closing:
            for bar in working:
                bar.runner.busy_changed.connect(self.close)
                bar.runner.control.cancel()
            if not any(bar.has_work for bar in working):  # They ended while the question stood.
                event.accept()

    def _confirm_stopping(self) -> bool:
        question = (
            "Work is still running. Stop it and quit?\n\nAn audit keeps its replies and training "
            "keeps its last checkpoint. semfp will offer to resume them when it next opens."
        )
        return confirm(self, question)

    def _show_page(self, name: str) -> None:
        page: QWidget = getattr(self, name.lower())
        if self._stack.indexOf(page) < 0:
            self._stack.addWidget(page)
        self._stack.setCurrentWidget(page)

    def _investigating(self) -> CasesPage:
        self.go_to("Cases")
        return self.cases

    def _marking(self) -> FingerprintsPage:
        self.go_to("Fingerprints")
        return self.fingerprints

    def _new_audit(self) -> None:
        self._investigating().show_form()

    def _paste(self) -> None:
        if self.cases.home.isVisible():
            self.open(*_places_in(QApplication.clipboard().mimeData()))

    def _back(self) -> None:
        for each in self._stack.findChildren(QPushButton):
            if each.isVisible() and each.text().startswith(BACK):
                each.click()
                return

    def _follow_the_system(self) -> None:
        apply_appearance(self.workspace)


def _places_in(data: QMimeData | None) -> list[str]:
    """Local files, or else one web address."""
    if not data:
        return []
    if files := [url.toLocalFile() for url in data.urls() if url.isLocalFile()]:
        return files
    text = data.text().strip()
    is_address = text.lower().startswith(("http://", "https://")) and len(text.split()) == 1
    return [text] if is_address else []
