"""Pausing and cancelling a job from another thread."""

import threading


class Cancelled(BaseException):
    """Unwinds a cancelled job. Like KeyboardInterrupt, it passes through `except Exception`."""


class Control:
    def __init__(self) -> None:
        self._cancelled = threading.Event()
        self._may_run = threading.Event()
        self._may_run.set()

    def pause(self) -> None:
        if not self.cancelled:
            self._may_run.clear()

    def resume(self) -> None:
        self._may_run.set()

    def cancel(self) -> None:
        self._cancelled.set()
        self._may_run.set()

    @property
    def paused(self) -> bool:
        return not self._may_run.is_set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled

    def checkpoint(self) -> None:
        """Wait while paused; raise `Cancelled` once cancelled."""
        self._may_run.wait()
        self.raise_if_cancelled()
