"""The real window, on an X server of its own."""

import subprocess
import sys

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from semfp_gui.bridge import JobRunner
from semfp_gui.theme import apply_theme
from semfp_gui.window import MainWindow
from support.programs import require
from support.user import User


@pytest.fixture(scope="session")
def qapp_args():
    if sys.platform != "linux":
        return ["semfp"]
    require("Xvfb")
    # Qt exits if its server goes first, so the server ends itself once its client has left.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-terminate"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    display = server.stdout.readline().decode().strip()
    return ["semfp", "-platform", "xcb", "-display", f":{display}"]


@pytest.fixture(scope="session", autouse=True)
def themed(qapp):
    apply_theme(qapp)


@pytest.fixture
def open_window(qtbot):
    windows = []

    def open_window(home):
        window = MainWindow(home)
        windows.append(window)
        with qtbot.waitExposed(window):
            window.show()
        return window

    yield open_window
    for window in windows:
        runners = window.findChildren(JobRunner)
        for runner in runners:
            runner.control.cancel()
        qtbot.waitUntil(lambda runners=runners: not any(each.busy for each in runners))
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
