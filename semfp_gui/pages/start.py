"""The first screen, and the demo that runs from it."""

from functools import partial

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QStackedWidget

from semfp.audit.runner import Started
from semfp.demo import DemoResult, run_demo
from semfp.events import Event, Step
from semfp.workspace import Workspace
from semfp_gui.widgets.audit_display import AuditDisplay
from semfp_gui.widgets.basics import STRETCH, button, card, column, holding, label, row
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.plots import TrainingPlots

_STAGES = (
    ("1. Create a key", "The secret behind your fingerprints. It stays on this computer.", "Keys"),
    ("2. Mark your model", "Train a fingerprint into it before you release it.", "Fingerprints"),
    ("3. Audit a suspect", "Question a model file or an API, and save a signed report.", "Audits"),
)


class StartPage(QStackedWidget):
    page_requested = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._report = QUrl()
        self.demo_button = button("Run the demo", self._start_demo, primary=True)
        demo = card(
            label("See it work", "heading"),
            label(
                "The demo trains a real fingerprint into a small model, audits that model and the "
                "unmarked one, and writes a report. It takes up to six minutes, after a download "
                "of 270 MB from Hugging Face."
            ),
            row(self.demo_button, STRETCH),
        )
        stages = [
            card(
                label(title, "heading"),
                label(text),
                STRETCH,
                row(button(f"Go to {page}", partial(self.page_requested.emit, page)), STRETCH),
            )
            for title, text, page in _STAGES
        ]
        question = label("Does someone else's model descend from yours?", "title")
        self.addWidget(holding(column(question, holding(row(*stages)), demo, STRETCH)))

        self.step = label(role="title")
        self.plots, self.display, self.bar = TrainingPlots(), AuditDisplay(workspace), JobBar()
        self._scene = QStackedWidget()
        self._scene.addWidget(self.plots)
        self._scene.addWidget(self.display)
        self.report_button = button(
            "Open the report", lambda: QDesktopServices.openUrl(self._report), primary=True
        )
        back = button("‹ Back", lambda: self.setCurrentIndex(0))
        top = row(back, self.step, self.report_button)
        top.setStretch(1, 1)
        layout = column(top, self.bar, self._scene)
        layout.setStretch(2, 1)
        self.addWidget(holding(layout))
        self.bar.runner.progressed.connect(self._show_events)
        self.bar.runner.busy_changed.connect(back.setDisabled)

    def _start_demo(self) -> None:
        self.plots.clear()
        self.report_button.hide()
        self.step.setText("Demo")
        self._scene.setCurrentWidget(self.plots)
        self.setCurrentIndex(1)
        self.bar.start(partial(run_demo, self._workspace), self._on_finished)

    def _show_events(self, events: list[Event]) -> None:
        self.plots.show_events(events)
        self.display.show_events(events)
        for event in events:
            if isinstance(event, Step):
                self.step.setText(f"Step {event.number} of {event.total}: {event.title}")
            elif isinstance(event, Started):
                self._scene.setCurrentWidget(self.display)

    def _on_finished(self, result: DemoResult) -> str:
        self.display.settle()
        self.step.setText("The demo is done. Both audits are under Audits.")
        self._report = QUrl.fromLocalFile(result.report)
        self.report_button.show()
        return "\n".join(result.describe())
