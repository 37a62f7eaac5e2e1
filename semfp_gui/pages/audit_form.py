"""Describing a new audit."""

from dataclasses import replace
from typing import get_args

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QWidget,
)

from semfp.audit.plan import MAX_QUERIES, Until
from semfp.audit.planning import AuditRequest, copies_of, estimate
from semfp.audit.spend_cap import SpendCap
from semfp.audit.wording import STOPPING_RULES, one_in
from semfp.errors import InputError, SemfpError
from semfp.lists.prompts import read_prompts
from semfp.suspects.api.connection import Pace
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    card,
    column,
    folded,
    form,
    label,
    number_box,
    offer,
    page_title,
    row,
    scrolling,
)
from semfp_gui.widgets.dialogs import LIST_FILES, choose_file
from semfp_gui.widgets.suspect_picker import SuspectPicker


class AuditForm(QWidget):
    left = Signal()
    submitted = Signal(object, object, float)  # A request, a suspect or paths, and a price.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.fingerprint = QComboBox(placeholderText="Import or make one first")
        self.all_copies = QCheckBox("Also test the copies issued to other recipients")
        self.all_copies.setChecked(True)
        self.case = QLineEdit(placeholderText="Optional: the investigation that this belongs to")
        self.authority = QLineEdit(
            placeholderText="Optional: what entitles you to query it, such as its terms of service"
        )

        self.picker = SuspectPicker(workspace, self._pace)

        self.max_queries = number_box(MAX_QUERIES, "Automatic")
        self.until = QComboBox()
        for until in get_args(Until):
            self.until.addItem(STOPPING_RULES[until], until)
        self.until.setCurrentIndex(self.until.findData(AuditRequest.until))
        self.alpha = QComboBox()
        for exponent in (-3, -6, -9, -12):
            self.alpha.addItem(f"At most {one_in(exponent)}", 10.0**exponent)
        self.alpha.setCurrentIndex(1)
        self.statistic = QComboBox()
        self.statistic.addItem("The unmarked model, if at hand", None)
        self.statistic.addItem("The table (less computing)", "table")
        self.prompts = PathField(
            lambda: choose_file(self, "Prompts", LIST_FILES), "The fingerprint's own"
        )
        self.price = number_box(10_000, "Not set", decimals=2)
        self.max_spend = number_box(1_000_000, "No limit", decimals=2)
        self.concurrency = number_box(256, "")
        self.concurrency.setMinimum(1)
        self.concurrency.setValue(Pace().most_at_once)
        self.gap = number_box(86_400, "As fast as it allows")
        self.gap.setSuffix(" seconds apart, on average")
        advanced = card(
            row(
                form(
                    ("Most queries", self.max_queries),
                    ("Stopping rule", self.until),
                    ("Prompts", self.prompts),
                    ("Requests at once", self.concurrency),
                    ("Pace", self.gap),
                ),
                form(
                    ("Chance of a false detection", self.alpha),
                    ("Weights from", self.statistic),
                    ("Price of a million tokens", self.price),
                    ("Most to spend", self.max_spend),
                ),
            )
        )
        self.more = folded("Show expert settings", advanced)

        self.estimate, self.error = label(role="note"), label(role="error")
        for choice in (self.fingerprint, self.alpha, self.statistic):
            choice.currentIndexChanged.connect(self._show_estimate)
        self.all_copies.toggled.connect(self._show_estimate)
        self.price.valueChanged.connect(self._show_estimate)
        self.start_button = button("Start audit", self.submit, primary=True)
        title = page_title("New audit", button("‹ Back", self.left.emit))
        what = form(
            ("Fingerprint", self.fingerprint),
            ("", self.all_copies),
            ("Case", self.case),
            ("Authority", self.authority),
        )
        settings = scrolling(column(card(what, self.picker), self.more, advanced, STRETCH))
        start = row(self.start_button, self.estimate)
        start.setStretch(1, 1)
        self.setLayout(column(title, settings, self.error, start))

    def showEvent(self, event: QShowEvent) -> None:
        offer(self.fingerprint, self._workspace.names(Fingerprint))
        self._show_estimate()

    def name_suspect(self, *places: str) -> bool:
        """Fill in paths or a URL. Returns whether there is nothing more to ask."""
        self.error.clear()
        self.authority.clear()  # It was for another suspect.
        self.all_copies.setChecked(True)
        offer(self.fingerprint, names := self._workspace.names(Fingerprint))
        if not self.picker.choose(*places) or not names:
            return False
        copies = copies_of(self._workspace, self._workspace.fingerprint(names[0]))
        # Expert settings that were left open may be another audit's.
        return len(copies) == len(names) and not self.more.isChecked()

    def _request(self) -> AuditRequest:
        if not self.fingerprint.currentText():
            raise InputError("There is no fingerprint to test for. Import one, or mark a model.")
        return AuditRequest(
            fingerprint=self.fingerprint.currentText(),
            all_copies=self.all_copies.isChecked(),
            max_queries=int(self.max_queries.value()) or None,
            until=self.until.currentData(),
            alpha=self.alpha.currentData(),
            statistic=self.statistic.currentData(),
            case=self.case.text(),
            authority=self.authority.text(),
        )

    def _show_estimate(self) -> None:
        estimates = (
            estimate(self._workspace, self._request()) if self.fingerprint.currentText() else []
        )
        lines = "\n".join(each.describe(self.price.value()) for each in estimates)
        self.estimate.setText(lines.replace(" tokens", " tokens (pieces of words)", 1))

    def _pace(self) -> Pace:
        return Pace(most_at_once=int(self.concurrency.value()), mean_gap_s=self.gap.value())

    def submit(self) -> None:
        try:
            prompts = read_prompts(self.prompts.path("prompts")) if self.prompts.text() else None
            cap = SpendCap.if_set(self.max_spend.value() or None, self.price.value())
            request = replace(self._request(), prompts=prompts, spend_cap=cap)
            suspect = self.picker.batch() or self.picker.suspect()
        except SemfpError as error:
            self.error.setText(str(error))
        else:
            self.error.clear()
            self.submitted.emit(request, suspect, self.price.value())
