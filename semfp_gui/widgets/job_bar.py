"""A job's progress, its Pause and Cancel buttons, and how it ended."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QProgressBar, QWidget

from semfp.audit.runner import Looked, Started
from semfp.events import Event, Progress, TrainingStep
from semfp_gui.bridge import JobRunner, MakeJob
from semfp_gui.widgets.basics import button, column, holding, label, row

_STEPS = 1000


class JobBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.runner = JobRunner(self)
        self._on_success: Callable[[Any], str | None] = str
        self._budget = 1
        self._stage = label(wrap=False)
        self._progress = QProgressBar(textVisible=False)
        self._progress.setMaximumHeight(10)
        self.pause_button = button("Pause", self._toggle_pause)
        self.cancel_button = button("Cancel", self._cancel)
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
        self.runner.failed.connect(lambda message: self._say(error=message))
        self.runner.cancelled.connect(lambda: self._say("Cancelled."))

    def start(
        self, make_job: MakeJob, on_success: Callable[[Any], str | None], *, brief: bool = False
    ) -> None:
        """`on_success` takes the job's result, and may return a sentence to show."""
        if self.runner.busy:
            return
        self._on_success = on_success
        self._say()
        self._set("Starting")
        self.pause_button.setText("Pause")
        for each in (self.pause_button, self.cancel_button):
            each.setEnabled(True)
            each.setVisible(not brief)
        self.runner.start(make_job)

    def clear(self) -> None:
        self._say()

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
        self.pause_button.setText("Continue" if control.paused else "Pause")
        self._stage.setText("Paused" if control.paused else "Continuing")

    def _cancel(self) -> None:
        self.runner.control.cancel()
        self.pause_button.setEnabled(False)
        self.cancel_button.setEnabled(False)

    def _show_progress(self, events: list[Event]) -> None:
        for event in events:
            match event:
                case Progress():
                    self._set(event.stage, event.done / event.total if event.total else None)
                case TrainingStep():
                    minutes, seconds = divmod(round(event.seconds_left), 60)
                    self._set(f"Training: {minutes}:{seconds:02} left", event.fraction_done)
                case Started():
                    self._budget = event.audit.max_queries
                case Looked(look=look):
                    stage = f"Reply {look.number:,} of at most {self._budget:,}"
                    self._set(stage, look.number / self._budget)

    def _set(self, stage: str, fraction: float | None = None) -> None:
        self._stage.setText("Paused" if self.runner.control.paused else stage)
        self._progress.setMaximum(0 if fraction is None else _STEPS)
        self._progress.setValue(round(_STEPS * (fraction or 0)))
