"""The list of fingerprints and unfinished jobs, from which their pages open."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget

from semfp.edition import can_train
from semfp.embedding.export import QUANTISATIONS, Exported, export_gguf
from semfp.embedding.job import drop_job
from semfp.embedding.ordered import Order
from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp_gui.bridge import as_job
from semfp_gui.pages.embed import EmbedPage
from semfp_gui.pages.fingerprint_view import FingerprintView
from semfp_gui.pages.new_domain import NewDomainPage
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    card,
    column,
    folded,
    holding,
    label,
    named,
    offer,
    row,
)
from semfp_gui.widgets.dialogs import choose_destination, choose_folder, confirm
from semfp_gui.widgets.importing import import_button
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.listing import Listing
from semfp_gui.widgets.reloader import Reloader


class FingerprintsPage(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._listed: list[Fingerprint] = []
        self.bar = JobBar()
        self.bar.runner.succeeded.connect(self._refresh)
        self.embed_page, self.domain_page = EmbedPage(workspace), NewDomainPage(workspace)
        self.embed_page.left.connect(self._show_list)
        self.embed_page.embedded.connect(self.open_fingerprint)
        self.embed_page.domain_requested.connect(lambda: self.setCurrentWidget(self.domain_page))
        self.embed_page.bar.runner.busy_changed.connect(self._refresh)
        self.domain_page.left.connect(self.show_form)
        self.new_button = button("Mark a model", self.show_form, primary=True)
        self.open_button = button("Open", self._open_selected)
        self.import_button = import_button(workspace, self.bar)
        self.listing = Listing(
            "Fingerprints",
            ["Fingerprint", "Model", "Domain", "Recipient", "Key", "Created"],
            1,
            "Import a fingerprint that was handed over to you, or mark a model of your own.",
        )
        self.listing.selected.connect(self._offer_selected_folder)
        self.listing.activated.connect(self._open_selected)

        self.job = named("Unfinished job", QComboBox())
        self.resume_button = button(
            "Resume", lambda: self.resume(self.job.currentText()), primary=True
        )
        self.drop_button = button("Drop…", self._drop)
        stopped = label("Training was stopped before it finished:", wrap=False)
        self._unfinished = card(
            row(stopped, self.job, self.resume_button, self.drop_button, STRETCH)
        )

        self.folder = PathField(lambda: choose_folder(self, "The model"), "A model folder")
        self.llama_cpp = PathField(
            lambda: choose_folder(self, "A llama.cpp checkout"),
            "A llama.cpp checkout, unless it is a Llama, Mistral or Qwen model",
        )
        self.quantisation = named("Quantisation", QComboBox())
        self.quantisation.addItems(QUANTISATIONS)
        self.quantisation.setCurrentText("Q4_K_M")
        self.export_button = button("Export…", self._export)
        export = card(
            label("Export a model as a GGUF file", "heading"),
            row(named("Model folder", self.folder), self.quantisation, self.export_button),
            folded("Show expert settings", self.llama_cpp),
            named("llama.cpp checkout", self.llama_cpp),
        )
        explanation = label(
            "A fingerprint is a hidden habit, trained into one copy of your model, that shows only "
            "when the model is prompted in one domain.",
            "note",
        )
        actions = (self.import_button, self.open_button, self.new_button)
        title = row(label("Fingerprints", "title"), STRETCH, *actions)
        parts = (title, explanation, self._unfinished, self.listing, export, self.bar)
        for page in (holding(column(*parts)), self.embed_page, self.domain_page):
            self.addWidget(page)
        if not can_train():
            for each in (export, self.new_button):
                each.hide()
        Reloader(self.listing, workspace, list).loaded.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def open_fingerprint(self, name: str) -> None:
        view = FingerprintView(self._workspace, name)
        view.left.connect(self._show_list)
        view.left.connect(view.deleteLater)
        view.bar.runner.busy_changed.connect(view.back_button.setDisabled)
        self.addWidget(view)
        self.setCurrentWidget(view)

    def _open_selected(self) -> None:
        if (at := self.listing.current) is not None:
            self.open_fingerprint(self._listed[at].name)

    def _show_list(self) -> None:
        self.setCurrentIndex(0)
        self._refresh()

    def show_form(self) -> None:
        self.setCurrentWidget(self.embed_page)

    def _refresh(self) -> None:
        self._listed = self._workspace.fingerprints()[::-1]
        self.open_button.setEnabled(bool(self._listed))
        self.listing.update_rows(
            [
                (
                    f.name,
                    f.base_model,
                    f.profile.domain,
                    f.profile.recipient,
                    f.key,
                    f.created_at[:10],
                )
                for f in self._listed
            ]
        )
        offer(self.job, self._workspace.names(Order))
        self._unfinished.setVisible(bool(self.job.count()) and not self.embed_page.bar.runner.busy)

    def resume(self, name: str) -> None:
        self.show_form()
        self.embed_page.resume(name)

    def _drop(self) -> None:
        name = self.job.currentText()
        if confirm(self, f"Delete the checkpoints of “{name}”? Its training would start again."):
            job = as_job("Dropping the job", lambda: drop_job(self._workspace, name))
            self.bar.start(job, lambda _: "Dropped.", brief=True)

    def _offer_selected_folder(self) -> None:
        if (at := self.listing.current) is not None:
            self.folder.edit.setText(self._listed[at].marked_folder)

    def _export(self) -> None:
        quantisation = self.quantisation.currentText()
        name = f"{Path(self.folder.text()).name or 'model'}-{quantisation}.gguf"
        if out := choose_destination(self, "Export as GGUF", name):
            self.bar.start(
                lambda control: export_gguf(
                    self.folder.path("a model folder"),
                    quantisation,
                    out,
                    control,
                    overwrite=True,
                    llama_cpp=self.llama_cpp.optional_path(),
                ),
                Exported.describe,
            )
