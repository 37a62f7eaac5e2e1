"""The real window, and someone at it."""

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from semfp_gui.bridge import JobRunner
from semfp_gui.window import MainWindow
from support.user import User


@pytest.fixture
def open_window(qtbot):
    windows = []

    def open_window(home):
        window = MainWindow(home)
        window.resize(1280, 660)  # What a 1280×720 screen leaves.
        windows.append(window)
        with qtbot.waitExposed(window):
            window.show()
        return window

    yield open_window
    for window in windows:
        window.hide()
        runners = window.findChildren(JobRunner)
        for runner in runners:
            runner.control.cancel()
        qtbot.waitUntil(
            lambda runners=runners: not any(isValid(each) and each.busy for each in runners)
        )
        window.close()
        window.deleteLater()


@pytest.fixture
def user(qtbot, open_window, workspace):
    return User(qtbot, open_window(workspace.home))


@pytest.fixture
def answer_dialogs(qapp):
    """Each of `answers` is called with the next modal dialog that opens."""
    pending = []

    def poll():
        dialog = QApplication.activeModalWidget()
        if dialog and pending:
            pending.pop(0)(dialog)

    timer = QTimer(interval=20)
    timer.timeout.connect(poll)
    timer.start()
    yield lambda *answers: pending.extend(answers)
    timer.stop()
    assert not pending
