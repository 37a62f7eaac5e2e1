"""Training a fingerprint into a model, with live curves."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from semfp.control import Control
from semfp.domains import domain_names
from semfp.embedding.forecast import Forecast
from semfp.embedding.job import embed, preflight, resume_job
from semfp.embedding.order import EmbedRequest
from semfp.embedding.recipe import Recipe
from semfp.errors import InputError
from semfp.events import Event, Job, Notice, Step
from semfp.transfer.jobs import run_job, save_job
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint, Key
from semfp_gui.bridge import MakeJob, as_job
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    card,
    column,
    folded,
    form,
    holding,
    label,
    named,
    number_box,
    offer,
    page_title,
    row,
    scrolling,
)
from semfp_gui.widgets.curves import TrainingPlots
from semfp_gui.widgets.dialogs import (
    ask_text,
    choose_folder,
    choose_sealed,
    choose_sealed_destination,
)
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.recipe_form import RecipeForm


class EmbedPage(QWidget):
    left = Signal()
    domain_requested = Signal()
    embedded = Signal(str)  # The name of the first fingerprint.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.name = QLineEdit(placeholderText="Such as release-1")
        self.recipients = QLineEdit(placeholderText="Optional. For a copy each, put ; between them")
        self.key = QComboBox(placeholderText="None yet")
        self.domains: dict[str, QCheckBox] = {}
        self._domain_row = row()
        self.add_domain_button = button("Your own…", self.domain_requested.emit)
        self.model = PathField(
            lambda: choose_folder(self, "The model to mark"), "A folder or a Hugging Face id"
        )
        self.out = PathField(
            lambda: choose_folder(self, "A folder for the marked model"), "A new or empty folder"
        )
        self.minutes = number_box(100_000, "None", decimals=1)
        self.minutes.setSuffix(" minutes")
        self.expert = RecipeForm(workspace)
        self.more = folded("Show expert settings", self.expert)
        self.key_button = button("New…", self._create_key)
        self.run_job_button = button("Run a saved job…", self._run_job)
        key = row(named("Key", self.key), self.key_button)
        key.setStretch(0, 1)
        self.check_button = button("Check first", self._check)
        self.job_button = button("Save as a job for a server…", self._save_job)
        self.start_button = button("Start training", self._start, primary=True)
        fields = row(
            form(
                ("Fingerprint name", self.name),
                ("Model", self.model),
                ("Save marked model in", self.out),
                ("Domains", holding(row(self._domain_row, self.add_domain_button, STRETCH))),
            ),
            form(
                ("Key", holding(key)), ("Recipients", self.recipients), ("Time limit", self.minutes)
            ),
        )
        fields.setSpacing(28)
        fields.setStretch(0, 3)
        fields.setStretch(1, 2)
        actions = row(self.more, STRETCH, self.check_button, self.job_button, self.start_button)
        settings = card(fields, actions, self.expert)
        self.plots, self.bar, self.notice = TrainingPlots(), JobBar(), label(role="note")
        self.bar.runner.progressed.connect(self._show_events)
        self.bar.runner.busy_changed.connect(settings.setDisabled)
        self.back_button = button("‹ Fingerprints", self.left.emit)
        explanation = label(
            "The mark shows only on prompts in the ticked domains. Give each recipient a copy of "
            "their own, and an audit can tell whose it was.",
            "note",
        )
        body = column(explanation, settings, self.notice, self.plots)
        body.setStretch(3, 1)
        self.setLayout(
            column(
                page_title("Mark a model", self.back_button, self.run_job_button),
                scrolling(body),
                self.bar,
            )
        )

    def showEvent(self, event: QShowEvent) -> None:
        offer(self.key, [key.name for key in self._workspace.keys()])  # noqa: SIM118
        names = domain_names(self._workspace)
        for removed in self.domains.keys() - names:
            self.domains.pop(removed).deleteLater()
        for name in names:
            if name not in self.domains:
                self.domains[name] = QCheckBox(name)
                self.domains[name].setChecked(len(self.domains) == 1)
                self._domain_row.addWidget(self.domains[name])

    def resume(self, name: str) -> None:
        self._train(
            lambda control: resume_job(self._workspace, name, control, self.expert.batch_tokens())
        )

    def _create_key(self) -> None:
        def created(key: Key) -> str:
            self.key.addItem(key.name)
            self.key.setCurrentText(key.name)
            return f"Created “{key.name}”. Back it up under Keys once the model is marked."

        if name := ask_text(self, "A name for the new key:"):
            job = as_job("Creating the key", lambda: self._workspace.create_key(name))
            self.bar.start(job, created, brief=True)

    def _run_job(self) -> None:
        def job(control: Control) -> Job[tuple[list[Fingerprint], Path] | None]:
            assert chosen
            out = self.out.path("a folder for the marked model, in the form")
            tokens = self.expert.batch_tokens()
            return run_job(*chosen, out, control, model=self.model.text(), batch_tokens=tokens)

        if chosen := choose_sealed(self, "The saved job"):
            self.plots.clear()
            self.bar.start(job, lambda made: f"Done. Import {made[1]} where the job was saved.")

    def _start(self) -> None:
        def job(control: Control) -> Job[list[Fingerprint]]:
            request = self._request(self.out.path("a folder for the marked model"))
            return embed(self._workspace, request, control)

        self._train(job)

    def _train(self, make_job: MakeJob) -> None:
        if not self.bar.runner.busy:
            self.plots.clear()
            self.notice.clear()
            self.bar.start(make_job, self._on_embedded)

    def _on_embedded(self, made: list[Fingerprint]) -> None:
        self.embedded.emit(made[0].name)

    def _check(self) -> None:
        def job(control: Control) -> Job[Forecast]:
            domains = self._chosen_domains()
            return preflight(self._workspace, self._model(), domains, self._recipe(), control)

        self.bar.start(job, lambda forecast: "\n".join(forecast.describe()))

    def _save_job(self) -> None:
        if chosen := choose_sealed_destination(self, "Save the job", self.name.text() or "job"):
            self.bar.start(
                lambda control: save_job(
                    self._workspace, self._request(Path()), *chosen, control, overwrite=True
                ),
                lambda path: (
                    f"Saved. On the server, run: semfp job run {path.name} --out marked\n"
                    "It leaves a file of fingerprints beside the model. Import that here."
                ),
            )

    def _request(self, out: Path) -> EmbedRequest:
        if not self.key.currentText():
            raise InputError("Create a key first, with “New…”.")
        return EmbedRequest(
            name=self.name.text(),
            key=self.key.currentText(),
            model=self._model(),
            out=out,
            domains=self._chosen_domains(),
            recipients=self.recipients.text().split(";"),
            recipe=self._recipe(),
            pool=self.expert.pool(),
            llama_cpp=self.expert.checkout(),
            batch_tokens=self.expert.batch_tokens(),
        )

    def _model(self) -> str:
        if not self.model.text():
            raise InputError("Choose the model to mark.")
        return self.model.text()

    def _chosen_domains(self) -> list[str]:
        if chosen := [name for name, box in self.domains.items() if box.isChecked()]:
            return chosen
        raise InputError("Tick at least one domain.")

    def _recipe(self) -> Recipe:
        return self.expert.recipe(self.minutes.value() or None)

    def _show_events(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Notice):
                self.notice.setText(event.text)
            elif isinstance(event, Step):
                self.notice.setText(f"{event.title} ({event.number} of {event.total})")
        self.plots.show_events(events)
