"""Testing a marked model against what deployers do."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QTabWidget, QTreeWidget, QTreeWidgetItem, QWidget

from semfp.audit.runner import Started, recall
from semfp.control import Control
from semfp.events import Event, Job, Notice, Step
from semfp.lab import wording
from semfp.lab.catalogue import GROUPS, QUICK
from semfp.lab.job import Tried, run_lab
from semfp.lab.stealth import measure_stealth
from semfp.lab.utility import measure_utility
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp.workspace.lab_record import LabRecord
from semfp_gui.bridge import MakeJob
from semfp_gui.widgets.audit_display import AuditDisplay
from semfp_gui.widgets.basics import (
    STRETCH,
    button,
    card,
    column,
    label,
    named,
    offer,
    row,
    scrolling,
)
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.lab_settings import LabSettings

_COLUMNS = {
    "Scenario": 290,
    "Result": 270,
    "The published test": 190,
    "How much it changed": 0,
}
_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class LabPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._record = workspace, LabRecord()
        self.fingerprint = named("Fingerprint", QComboBox(placeholderText="Mark a model first"))
        self.fingerprint.setMinimumWidth(200)
        self.run_button = button("Run the ticked scenarios", self._run, primary=True)
        self.summary, self.bar = label(), JobBar()
        self.tree = named("Scenarios", QTreeWidget())
        self.tree.setHeaderLabels(list(_COLUMNS))
        for at, width in enumerate(_COLUMNS.values()):
            self.tree.setColumnWidth(at, width)
        self.rows = self._add_rows()
        self.tree.itemActivated.connect(self._open)
        self.display, self.settings = AuditDisplay(workspace), LabSettings(workspace)
        self.utility, self.stealth = label(), label()
        self.utility_button = button("Measure its cost", lambda: self._start(self._utility_job))
        self.stealth_button = button("Measure its stealth", lambda: self._start(self._stealth_job))
        measures = column(
            card(
                label("What the mark cost", "heading"),
                self.utility,
                row(self.utility_button, STRETCH),
            ),
            card(
                label("Whether an audit stands out", "heading"),
                self.stealth,
                row(self.stealth_button, STRETCH),
            ),
            STRETCH,
        )
        self.tabs = named("Parts of the lab", QTabWidget())
        self.tabs.addTab(self.tree, "Scenarios")
        self.tabs.addTab(self.display, "Curve")
        self.tabs.addTab(scrolling(measures), "Cost and stealth")
        self.tabs.addTab(self.settings, "Expert settings")
        self.tabs.setTabEnabled(1, False)
        explanation = label(
            "Each scenario does to your marked model what someone who deploys it might, and then "
            "audits it. Open a result to see its curve. A stopped run goes on where it left off. "
            "Z is the audit's score. The higher a model's perplexity, the worse it writes.",
            "note",
        )
        title = row(label("Lab", "title"), STRETCH, self.fingerprint, self.run_button)
        self.setLayout(column(title, explanation, self.bar, self.summary, self.tabs))
        self.fingerprint.currentIndexChanged.connect(self._refresh)
        self.settings.unmarked.toggled.connect(self._refresh)
        self.bar.runner.progressed.connect(self._show_events)
        self.bar.runner.busy_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if not self.bar.runner.busy:
            offer(self.fingerprint, self._workspace.names(Fingerprint))
            self._refresh()

    def _add_rows(self) -> dict[str, QTreeWidgetItem]:
        rows = {}
        for title, scenarios in GROUPS.items():
            group = QTreeWidgetItem(self.tree, [title])
            group.setFlags(group.flags() | Qt.ItemFlag.ItemIsAutoTristate)
            for each in scenarios:
                rows[each.name] = QTreeWidgetItem(group, [each.title])
                rows[each.name].setCheckState(0, _TICKED if each.name in QUICK else _UNTICKED)
        self.tree.expandAll()
        return rows

    def _refresh(self) -> None:
        name, is_idle = self.fingerprint.currentText(), not self.bar.runner.busy
        self._record = self._workspace.fingerprint(name).lab if name else LabRecord()
        for each in (
            self.run_button,
            self.utility_button,
            self.stealth_button,
            self.fingerprint,
            self.settings,
        ):
            each.setEnabled(bool(name) and is_idle)
        for scenario, item in self.rows.items():
            result = self._record.result(scenario, self.settings.unmarked.isChecked())
            for at, describe in enumerate(
                (wording.outcome, wording.paper_outcome, wording.change), 1
            ):
                item.setText(at, describe(result) if result else "")
            item.setToolTip(3, item.text(3))
        if is_idle:
            self.display.settle()
            first = "The ticked scenarios train nothing, and are a good first test."
            self.summary.setText(wording.tally(self._record.results) or first)
        utility, stealth = self._record.utility, self._record.stealth
        self.utility.setText(
            "\n".join(wording.describe_utility(utility))
            if utility
            else "Compares the model before and after marking, on ordinary text and on a quiz."
        )
        self.stealth.setText(
            "\n".join(wording.describe_stealth(stealth))
            if stealth
            else "Tries the filters that a deployer might use to spot an audit."
        )

    def _run(self) -> None:
        ticked = [name for name, item in self.rows.items() if item.checkState(0) == _TICKED]
        chosen = ["quick"] if set(ticked) == set(QUICK) else ticked
        request = partial(self.settings.request, self.fingerprint.currentText(), chosen)
        self._start(lambda control: run_lab(self._workspace, request(), control))

    def _utility_job(self, control: Control) -> Job[Any]:
        settings = self.settings
        request, text = (
            settings.request(self.fingerprint.currentText()),
            settings.text.optional_path(),
        )
        questions = settings.questions.optional_path()
        return measure_utility(self._workspace, request, [text] if text else [], questions, control)

    def _stealth_job(self, control: Control) -> Job[Any]:
        request, traffic = (
            self.settings.request(self.fingerprint.currentText()),
            self.settings.traffic_prompts(),
        )
        return measure_stealth(self._workspace, request, traffic, request.rewriter, control)

    def _start(self, job: MakeJob) -> None:
        self.bar.start(job, lambda _: None)

    def _open(self, item: QTreeWidgetItem) -> None:
        scenario = next((name for name, each in self.rows.items() if each is item), "")
        if result := self._record.result(scenario, self.settings.unmarked.isChecked()):
            self.bar.start(
                lambda _: recall(self._workspace, result.audit_id),
                lambda _: self.tabs.setCurrentWidget(self.display),
                brief=True,
            )

    def _show_events(self, events: list[Event]) -> None:
        self.display.show_events(events)
        for event in events:
            match event:
                case Step():
                    self.summary.setText(f"{event.title} ({event.number} of {event.total})")
                case Notice():
                    self.summary.setText(event.text)
                case Started():
                    self.tabs.setTabEnabled(1, True)
        if any(isinstance(each, Tried) for each in events):
            self._refresh()
