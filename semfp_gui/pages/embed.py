"""Training a fingerprint into a model, with live curves."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QWidget

from semfp.control import Control
from semfp.domains import domain_names
from semfp.embedding.job import EmbedRequest, describe_result, embed
from semfp.embedding.recipe import Recipe
from semfp.errors import InputError
from semfp.events import Job
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    card,
    column,
    form,
    label,
    number_box,
    offer,
    row,
)
from semfp_gui.widgets.dialogs import choose_folder
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.plots import TrainingPlots


class EmbedPage(QWidget):
    left = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.name = QLineEdit(placeholderText="Such as release-1")
        self.recipient = QLineEdit(placeholderText="Optional: whom this copy is for")
        self.key = QComboBox(placeholderText="Create a key first")
        self.domain = QComboBox()
        self.domain.addItems(domain_names())
        self.model = PathField(
            lambda: choose_folder(self, "The model to mark"), "A folder or a Hugging Face id"
        )
        self.out = PathField(
            lambda: choose_folder(self, "A folder for the marked model"), "A new or empty folder"
        )
        self.minutes = number_box(100_000, "None", decimals=1)
        self.minutes.setSuffix(" minutes")
        self.delta = QDoubleSpinBox(decimals=1, minimum=0.5, maximum=20, singleStep=0.5)
        self.delta.setValue(Recipe().delta)
        self.delta.setToolTip("Higher is found in fewer replies, and changes answers more.")
        self.start_button = button("Start training", self._start, primary=True)
        fields = row(
            form(
                ("Fingerprint name", self.name),
                ("Model", self.model),
                ("Save marked model in", self.out),
                ("Recipient", self.recipient),
            ),
            form(
                ("Key", self.key),
                ("Domain", self.domain),
                ("Time limit", self.minutes),
                ("Strength (δ)", self.delta),
            ),
        )
        fields.setSpacing(28)
        fields.setStretch(0, 2)
        fields.setStretch(1, 1)
        settings = card(fields, row(STRETCH, self.start_button))
        self.plots, self.bar = TrainingPlots(), JobBar()
        self.bar.runner.progressed.connect(self.plots.show_events)
        self.bar.runner.busy_changed.connect(settings.setDisabled)
        self.back_button = button("‹ Fingerprints", self.left.emit)
        title = row(self.back_button, label("Mark a model", "title", wrap=False), STRETCH)
        layout = column(title, settings, self.plots, self.bar)
        layout.setStretch(2, 1)
        self.setLayout(layout)

    def showEvent(self, event: QShowEvent) -> None:
        offer(self.key, [key.name for key in self._workspace.keys()])  # noqa: SIM118

    def _start(self) -> None:
        self.plots.clear()
        self.bar.start(self._job, self._on_embedded)

    def _job(self, control: Control) -> Job[Fingerprint]:
        if not self.key.currentText():
            raise InputError("Create a key first, under Keys.")
        if not self.model.text():
            raise InputError("Choose the model to mark.")
        request = EmbedRequest(
            name=self.name.text(),
            key=self.key.currentText(),
            model=self.model.text(),
            out=self.out.path("a folder for the marked model"),
            domain=self.domain.currentText(),
            recipient=self.recipient.text(),
            recipe=Recipe(delta=self.delta.value(), minutes=self.minutes.value() or None),
        )
        return embed(self._workspace, request, control)

    def _on_embedded(self, fingerprint: Fingerprint) -> str:
        return describe_result(self._workspace, fingerprint)
