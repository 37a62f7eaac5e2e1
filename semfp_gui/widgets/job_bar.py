"""A job's progress, its Pause and Stop buttons, and how it ended."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QProgressBar, QWidget

from semfp.audit.runner import Looked, Started
from semfp.audit.wording import count
from semfp.events import Event, Progress, TrainingStep
from semfp_gui.bridge import JobRunner, MakeJob
from semfp_gui.widgets.basics import button, column, holding, label, named, row

_STEPS = 1000
_LOOKS_TIMED = 200
_LEAST_S_TIMED = 2


class JobBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.runner = JobRunner(self)
        self._on_success: Callable[[Any], str | None] = str
        self._next: Callable[[], None] | None = None
        self._budget = 1
        self._is_only_watching = False
        self._arrivals: deque[tuple[float, int]] = deque(maxlen=_LOOKS_TIMED)
        self._stage = label(wrap=False)
        self._progress = named("Progress", QProgressBar(textVisible=False))
        self._progress.setMaximumHeight(10)
        self.pause_button = button("Pause", self._toggle_pause)
        self.cancel_button = button("Stop", self._cancel)
        self._while_busy = holding(
            row(self._stage, self._progress, self.pause_button, self.cancel_button)
        )
        self.outcome, self.error = label(), label(role="error")
        self.setLayout(column(self._while_busy, self.outcome, self.error))
        self._while_busy.hide()
        self._say()
        self.runner.busy_changed.connect(self._while_busy.setVisible)
        self.runner.progressed.connect(self._show_progress)
        self.runner.succeeded.connect(lambda result: self._say(self._on_success(result) or ""))
        self.runner.failed.connect(self.show_error)
        self.runner.cancelled.connect(lambda: self._say("Stopped."))
        for end in (self.runner.succeeded, self.runner.failed, self.runner.cancelled):
            end.connect(self._start_the_next)

    def start(
        self,
        make_job: MakeJob,
        on_success: Callable[[Any], str | None],
        *,
        brief: bool = False,
        watching: bool = False,
    ) -> None:
        """`on_success` takes the job's result, and may return a sentence to show.

        A `brief` job has no Pause or Stop. One that is only `watching` may be dropped unasked.
        """
        if self.runner.busy:
            return
        self._on_success, self._is_only_watching = on_success, watching
        self._say()
        self._set("Starting")
        self.pause_button.setText("Pause")
        for each in (self.pause_button, self.cancel_button):
            each.setEnabled(True)
            each.setVisible(not brief)
        self.runner.start(make_job)

    def start_instead(self, make_job: MakeJob, on_success: Callable[[Any], str | None]) -> None:
        """Start a brief job, once the one that is running has been stopped."""
        start = partial(self.start, make_job, on_success, brief=True)
        if self.runner.busy:
            self._next = start
            self._cancel()
        else:
            start()

    @property
    def has_work(self) -> bool:
        return self.runner.busy and not self._is_only_watching

    def show_outcome(self, message: str) -> None:
        self._say(message)

    def show_error(self, message: str) -> None:
        self._say(error=message)

    def clear(self) -> None:
        self._say()

    def _start_the_next(self) -> None:
        start, self._next = self._next, None
        if start:
            start()

    def _say(self, outcome: str = "", error: str = "") -> None:
        for widget, text in ((self.outcome, outcome), (self.error, error)):
            widget.setText(text)
            widget.setVisible(bool(text))

    def _toggle_pause(self) -> None:
        control = self.runner.control
        if control.paused:
            control.resume()
        else:
            control.pause()
        self._arrivals.clear()
        self.pause_button.setText("Continue" if control.paused else "Pause")
        self._stage.setText("Paused" if control.paused else "Continuing")

    def _cancel(self) -> None:
        self.runner.control.cancel()
        self.pause_button.setEnabled(False)
        self.cancel_button.setEnabled(False)

    def _show_progress(self, events: list[Event]) -> None:
        for event in (each for each in events if isinstance(each, Started)):
            self._budget = event.audit.max_queries
            self._arrivals.clear()
        shown = [each for each in events if isinstance(each, Progress | TrainingStep | Looked)]
        for latest in shown[-1:]:
            match latest:
                case Progress():
                    self._set(latest.stage, latest.done / latest.total if latest.total else None)
                case TrainingStep():
                    self._set(
                        f"Training: {_roughly(latest.seconds_left)} left", latest.fraction_done
                    )
                case Looked(look=look):
                    stage = f"Reply {look.number:,} of at most {self._budget:,}"
                    self._set(stage + self._time_left(look.number), look.number / self._budget)

    def _time_left(self, number: int) -> str:
        self._arrivals.append((now := time.monotonic(), number))
        then, first = self._arrivals[0]
        if now - then < _LEAST_S_TIMED or number == first:
            return ""
        return f"; up to {_roughly((self._budget - number) * (now - then) / (number - first))} left"

    def _set(self, stage: str, fraction: float | None = None) -> None:
        self._stage.setText("Paused" if self.runner.control.paused else stage)
        self._progress.setMaximum(0 if fraction is None else _STEPS)
        self._progress.setValue(round(_STEPS * (fraction or 0)))


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return count(max(1, round(seconds)), "second", "seconds")
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:,.1f} hours"
