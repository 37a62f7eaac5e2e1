"""Describing a new audit."""

from typing import get_args

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QTabWidget,
    QWidget,
)

from semfp.audit.plan import MAX_QUERIES, Until
from semfp.audit.planning import AuditRequest, estimate
from semfp.audit.wording import STOPPING_RULES, one_in
from semfp.errors import InputError, SemfpError
from semfp.prompt_lists import read_prompts
from semfp.suspects.gguf_file import GgufFile
from semfp.suspects.interface import Suspect
from semfp.suspects.openai_api import OpenAiApi
from semfp.workspace import Workspace
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    card,
    column,
    form,
    holding,
    label,
    number_box,
    offer,
    row,
)
from semfp_gui.widgets.dialogs import choose_file


class AuditForm(QWidget):
    left = Signal()
    submitted = Signal(object, object, str)  # The request, the suspect and its API key.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.fingerprint = QComboBox(placeholderText="Mark a model first")
        self.all_copies = QCheckBox("Also test the copies issued to other recipients")
        self.all_copies.setChecked(True)
        self.case = QLineEdit(placeholderText="Optional: the investigation that this belongs to")

        self.file = PathField(lambda: choose_file(self, "The suspect", "GGUF models (*.gguf)"))
        self.url = QLineEdit(placeholderText="https://example.com/v1")
        self.api_model = QLineEdit(placeholderText="Needed if the service has several")
        self.credential = QLineEdit(placeholderText="Used for this audit, and not stored")
        self.credential.setEchoMode(QLineEdit.EchoMode.Password)
        self.kind = QTabWidget()
        api = form(("Address", self.url), ("Model", self.api_model), ("API key", self.credential))
        for name, fields in (("A GGUF file", form(("File", self.file))), ("An API", api)):
            fields.setContentsMargins(12, 10, 12, 10)
            self.kind.addTab(holding(fields), name)

        self.max_queries = number_box(MAX_QUERIES, "Automatic")
        self.until = QComboBox()
        for until in get_args(Until):
            self.until.addItem(STOPPING_RULES[until], until)
        self.until.setCurrentIndex(self.until.findData(AuditRequest.until))
        self.alpha = QComboBox()
        for exponent in (-3, -6, -9):
            self.alpha.addItem(f"At most {one_in(exponent)}", 10.0**exponent)
        self.alpha.setCurrentIndex(1)
        self.statistic = QComboBox()
        self.statistic.addItem("The unmarked model, if at hand", None)
        self.statistic.addItem("The table (less computing)", "table")
        self.prompts = PathField(
            lambda: choose_file(self, "Prompts", "Prompts (*.txt *.jsonl)"), "The fingerprint's own"
        )
        self.price = number_box(10_000, "Not set", decimals=2)
        advanced = card(
            row(
                form(
                    ("Most queries", self.max_queries),
                    ("Stopping rule", self.until),
                    ("Prompts", self.prompts),
                ),
                form(
                    ("Chance of a false detection", self.alpha),
                    ("Weights from", self.statistic),
                    ("Price of a million tokens", self.price),
                ),
            )
        )
        advanced.hide()
        self.more = QCheckBox("Show expert settings")
        self.more.toggled.connect(advanced.setVisible)

        self.estimate, self.error = label(role="note"), label(role="error")
        for choice in (self.fingerprint, self.alpha, self.statistic):
            choice.currentIndexChanged.connect(self._show_estimate)
        self.all_copies.toggled.connect(self._show_estimate)
        self.price.valueChanged.connect(self._show_estimate)
        self.start_button = button("Start audit", self._submit, primary=True)
        title = row(
            button("‹ Audits", self.left.emit), label("New audit", "title", wrap=False), STRETCH
        )
        what = form(("Fingerprint", self.fingerprint), ("", self.all_copies), ("Case", self.case))
        self.setLayout(
            column(
                title,
                card(what, self.kind),
                self.more,
                advanced,
                self.estimate,
                row(self.start_button, STRETCH),
                self.error,
                STRETCH,
            )
        )

    def showEvent(self, event: QShowEvent) -> None:
        offer(self.fingerprint, [each.name for each in self._workspace.fingerprints()])
        self._show_estimate()

    def _request(self, prompts: list[str] | None = None) -> AuditRequest:
        if not self.fingerprint.currentText():
            raise InputError("There is no fingerprint to test for. Mark a model first.")
        return AuditRequest(
            fingerprint=self.fingerprint.currentText(),
            all_copies=self.all_copies.isChecked(),
            prompts=prompts,
            max_queries=int(self.max_queries.value()) or None,
            until=self.until.currentData(),
            alpha=self.alpha.currentData(),
            statistic=self.statistic.currentData(),
            case=self.case.text(),
        )

    def _show_estimate(self) -> None:
        estimates = (
            estimate(self._workspace, self._request()) if self.fingerprint.currentText() else []
        )
        self.estimate.setText("\n".join(each.describe(self.price.value()) for each in estimates))

    def _suspect(self) -> Suspect:
        if self.kind.currentIndex() == 0:
            return GgufFile(self.file.path("the suspect's GGUF file"))
        return OpenAiApi(self.url.text(), self.api_model.text(), self.credential.text())

    def _submit(self) -> None:
        try:
            prompts = read_prompts(self.prompts.path("prompts")) if self.prompts.text() else None
            request, suspect = self._request(prompts), self._suspect()
        except SemfpError as error:
            self.error.setText(str(error))
        else:
            self.error.clear()
            self.submitted.emit(request, suspect, self.credential.text())
            self.credential.clear()  # Or the next audit could send it to another service.
