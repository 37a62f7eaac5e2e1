"""Someone at the real window."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QMessageBox

from support.programs import FILE_PASSPHRASE


class User:
    """Does only what a mouse and a keyboard can."""

    def __init__(self, qtbot, window):
        self._qtbot, self.window = qtbot, window

    def click(self, widget, position=None):
        assert widget.isVisible()
        assert widget.isEnabled()
        self._qtbot.mouseClick(widget, Qt.LeftButton, pos=position or widget.rect().center())

    def type(self, field, text):
        assert field.isVisible()
        field.selectAll()
        self._qtbot.keyClicks(field, str(text))

    def press(self, keys):
        self.window.activateWindow()
        self.wait_until(self.window.isActiveWindow)
        self._qtbot.keySequence(QApplication.focusWidget() or self.window, keys)

    def go_to(self, page):
        pages = self.window.navigation
        (item,) = pages.findItems(page, Qt.MatchExactly)
        self.click(pages.viewport(), pages.visualItemRect(item).center())

    def drop(self, *paths):
        dragged = QMimeData()
        dragged.setUrls([QUrl.fromLocalFile(each) for each in paths])
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPointF(400, 300), Qt.CopyAction, dragged, Qt.LeftButton, Qt.NoModifier)
            QApplication.sendEvent(self.window, event)
        QApplication.processEvents()

    def sealing(self, path):
        return self.entering(path), self.entering(FILE_PASSPHRASE), self.entering(FILE_PASSPHRASE)

    def wait_until(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)

    def wait_for(self, bar, error=""):
        self.wait_until(lambda: not bar.runner.busy)
        assert error in bar.error.text() if error else not bar.error.text(), bar.error.text()
        return bar.outcome.text()

    def entering(self, text):
        def answer(dialog):
            field = dialog.findChild(QLineEdit)
            field.setText(str(text))
            self._qtbot.keyClick(field, Qt.Key_Return)

        return answer

    def choose(self, menu, start):
        (action,) = [each for each in menu.actions() if each.text().startswith(start)]
        action.trigger()

    def open_tab(self, tabs, page):
        self.click(tabs.tabBar(), tabs.tabBar().tabRect(tabs.indexOf(page)).center())

    def open_case(self):
        """The first in the list."""
        home = self.window.cases.home
        self.wait_until(home.open_button.isVisible)
        self.click(home.open_button)
        return self.window.cases.currentWidget()

    def open_audit(self):
        self.click(self.open_case().open_button)
        return self.window.cases.currentWidget()

    def choose_kind(self, tab):
        self.go_to("Cases")
        self.click(self.window.cases.home.new_button)
        picker = self.window.cases.form.picker
        self.open_tab(picker.tabs, getattr(picker, tab))
        return getattr(picker, tab)

    def submit(self):
        self.click(self.window.cases.form.start_button)
        return self.window.cases.currentWidget()

    def start_audit(self, file=None, url=None):
        tab = self.choose_kind("api" if url else "local")
        self.type(tab.url if url else tab.path.edit, url or file)
        return self.submit()


def yes(box):
    box.button(QMessageBox.Yes).click()


def no(box):
    box.button(QMessageBox.No).click()
