"""The one bridge from the library's jobs to Qt's signals."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from semfp.control import Cancelled, Control
from semfp.errors import SemfpError
from semfp.events import Event, Job, Progress, Result, run
from semfp.workspace import Workspace
from semfp.workspace.apart import apart

_POLL_MS = 15
_REDRAW_S = 0.2  # While the window draws, the job waits for Python's lock.

MakeJob = Callable[[Control], Job[Any]]


class JobRunner(QObject):
    """Runs one job at a time on a thread. Events come in batches, so redraws stay bounded."""

    progressed = Signal(list)
    succeeded = Signal(object)
    failed = Signal(str)
    cancelled = Signal()
    busy_changed = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.control = Control()
        self._thread: threading.Thread | None = None
        self._events: deque[Event] = deque()
        self._announce_end: Callable[[], None] = self.cancelled.emit
        self._next_redraw = 0.0
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._deliver)

    @property
    def busy(self) -> bool:
        return self._thread is not None

    def start(self, make_job: MakeJob) -> None:
        if self.busy:
            return
        self.control = Control()
        try:
            job = make_job(self.control)  # Here, so that it may read widgets. It runs nothing yet.
        except SemfpError as error:
            self.failed.emit(str(error))
            return
        self._thread = threading.Thread(target=self._work, args=(job,), daemon=True)
        self._timer.start()
        self.busy_changed.emit(True)

    def _work(self, job: Job[Any]) -> None:
        try:
            result = run(job, self._events.append)
            self._announce_end = lambda: self.succeeded.emit(result)
        except Cancelled:
            self._announce_end = self.cancelled.emit
        except Exception as error:
            message = str(error) if isinstance(error, SemfpError | OSError) else own_fault(error)
            self._announce_end = lambda: self.failed.emit(message)

    def _deliver(self) -> None:
        assert self._thread
        if self._thread.ident is None:  # Only now, so that a new page is drawn without a rival.
            self._thread.start()
        ended = not self._thread.is_alive()  # Read first, so that no last event is missed.
        if self._events and (ended or time.monotonic() >= self._next_redraw):
            self._next_redraw = time.monotonic() + _REDRAW_S
            self.progressed.emit([self._events.popleft() for _ in range(len(self._events))])
        if ended:
            self._timer.stop()
            self._thread = None
            self.busy_changed.emit(False)
            self._announce_end()


def own_fault(error: BaseException) -> str:
    traceback.print_exception(error)
    return (
        f"semfp met a fault of its own: {error!r}\nWhat was stored is safe. Try again, and if it "
        "recurs, send this message and the Diagnostics page to whoever gave you semfp."
    )


def as_job_apart(
    stage: str, workspace: Workspace, target: str, *arguments: object, **options: object
) -> MakeJob:
    """For work that would stall the window even from a thread: see `apart`."""

    def job(_: Control) -> Job[Any]:
        yield Progress(stage)
        return (yield from apart(workspace, target, *arguments, **options))

    return job


def as_job(stage: str, work: Callable[[], Result]) -> MakeJob:
    """For a single call that may block, as on a locked keyring."""

    def job(_: Control) -> Job[Result]:
        yield Progress(stage)
        return work()

    return job
