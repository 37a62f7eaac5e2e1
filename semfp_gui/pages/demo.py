"""The demo, as it runs."""

from functools import partial

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QStackedWidget, QWidget

from semfp.audit.runner import Started
from semfp.demo import DemoResult, run_demo
from semfp.events import Event, Step
from semfp.workspace import Workspace
from semfp_gui.widgets.audit_display import AuditDisplay
from semfp_gui.widgets.basics import button, column, page_title, title_label
from semfp_gui.widgets.curves import TrainingPlots
from semfp_gui.widgets.job_bar import JobBar


class DemoPage(QWidget):
    left = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._report = workspace, QUrl()
        self.step = title_label("Demo")
        self.plots, self.display, self.bar = TrainingPlots(), AuditDisplay(workspace), JobBar()
        self._scene = QStackedWidget()
        self._scene.addWidget(self.plots)
        self._scene.addWidget(self.display)
        self.report_button = button(
            "Open the report", lambda: QDesktopServices.openUrl(self._report), primary=True
        )
        self.back_button = button("‹ Cases", self.left.emit)
        top = page_title(self.step, self.back_button, self.report_button)
        layout = column(top, self.bar, self._scene)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.bar.runner.progressed.connect(self._show_events)
        self.bar.runner.busy_changed.connect(self.back_button.setDisabled)

    def start(self) -> None:
        if self.bar.runner.busy:
            return
        self.plots.clear()
        self.report_button.hide()
        self.step.setText("Demo")
        self._scene.setCurrentWidget(self.plots)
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
        self.step.setText("The demo is done. Its audits are under Cases.")
        self._report = QUrl.fromLocalFile(result.report)
        self.report_button.show()
        return "\n".join(result.describe())
