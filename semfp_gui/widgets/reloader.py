"""Reloading what a page shows whenever anyone writes to the workspace."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from semfp.workspace import Workspace
from semfp_gui.bridge import JobRunner, as_job

_POLL_MS = 700


class Reloader(QObject):
    """Calls `load` off the window's thread, while `page` is in view. A command may be writing."""

    loaded = Signal(object)
    failed = Signal(str)

    def __init__(self, page: QWidget, workspace: Workspace, load: Callable[[], Any]) -> None:
        super().__init__(page)
        self._page, self._database, self._load = page, workspace.database, load
        self._stamp: object = None
        self.is_live = False  # Something is running, and may die without writing.
        self._runner = JobRunner(self)
        self._runner.succeeded.connect(self.loaded)
        self._runner.failed.connect(self.failed)
        self._runner.busy_changed.connect(lambda: QTimer.singleShot(0, self, self._if_asked))
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._if_changed)
        self._timer.start()

    def reload(self) -> None:
        self._stamp = None
        self._if_changed()

    def _if_asked(self) -> None:
        if self._stamp is None:
            self._if_changed()

    def _if_changed(self) -> None:
        if self._page.isVisible() and not self._runner.busy:
            stamp = self._database.stamp()
            if stamp != self._stamp or self.is_live:
                self._stamp = stamp
                self._runner.start(as_job("", self._load))
