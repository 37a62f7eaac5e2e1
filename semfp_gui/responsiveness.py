"""Jobs run on threads, which share Python's lock and its garbage collector with the window."""

import gc
import sys

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from semfp_gui.bridge import JobRunner


def stay_responsive(application: QApplication) -> None:
    sys.setswitchinterval(0.001)  # Drawing asks for the lock again for every cell and curve.
    gc.freeze()
    gc.enable()  # A launch turns it off.
    gc.callbacks.append(_set_survivors_aside)
    application.applicationStateChanged.connect(_sweep_if_unwatched)


def _set_survivors_aside(phase: str, info: dict[str, int]) -> None:
    """Or each full collection would visit every module and every reply on show."""
    if phase == "stop" and info["generation"] == 2:
        gc.freeze()


def _sweep_if_unwatched(state: Qt.ApplicationState) -> None:
    """What was set aside may since have become garbage, such as a closed audit's page."""
    windows = QApplication.topLevelWidgets()
    is_busy = any(runner.busy for each in windows for runner in each.findChildren(JobRunner))
    if state != Qt.ApplicationState.ApplicationActive and not is_busy:
        gc.unfreeze()
        gc.collect()
