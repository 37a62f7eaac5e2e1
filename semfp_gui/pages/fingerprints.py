"""The list of fingerprints, and exporting their models."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget

from semfp.embedding.export import QUANTISATIONS, export_gguf
from semfp.events import Exported
from semfp.workspace import Workspace
from semfp_gui.pages.embed import EmbedPage
from semfp_gui.widgets.basics import (
    STRETCH,
    Listing,
    PathField,
    button,
    card,
    column,
    holding,
    label,
    named,
    row,
)
from semfp_gui.widgets.dialogs import choose_destination, choose_folder
from semfp_gui.widgets.job_bar import JobBar


class FingerprintsPage(QStackedWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._folders: list[str] = []
        self.embed_page = EmbedPage(workspace)
        self.embed_page.left.connect(self._show_list)
        self.embed_page.bar.runner.succeeded.connect(self._refresh)
        self.new_button = button(
            "Mark a model", lambda: self.setCurrentWidget(self.embed_page), primary=True
        )
        self.listing = Listing(["Fingerprint", "Model", "Domain", "Recipient", "Key", "Created"], 1)
        self.folder = PathField(lambda: choose_folder(self, "The model"), "A model folder")
        self.listing.itemSelectionChanged.connect(self._offer_selected_folder)
        self.quantisation = named("Quantisation", QComboBox())
        self.quantisation.addItems(QUANTISATIONS)
        self.quantisation.setCurrentText("Q4_K_M")
        self.export_button = button("Export…", self._export)
        self.bar = JobBar()
        explanation = label(
            "A fingerprint is a hidden habit, trained into one copy of your model, that shows only "
            "when the model is prompted in one domain.",
            "note",
        )
        export = card(
            label("Export a model as a GGUF file", "heading"),
            row(self.folder, self.quantisation, self.export_button),
            self.bar,
        )
        title = row(label("Fingerprints", "title"), STRETCH, self.new_button)
        self.addWidget(holding(column(title, explanation, self.listing, export)))
        self.addWidget(self.embed_page)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _show_list(self) -> None:
        self.setCurrentIndex(0)

    def _refresh(self) -> None:
        found = self._workspace.fingerprints()[::-1]
        self._folders = [each.marked_folder for each in found]
        self.listing.show_rows(
            [
                (
                    f.name,
                    f.base_model,
                    f.profile.domain,
                    f.profile.recipient,
                    f.key,
                    f.created_at[:10],
                )
                for f in found
            ]
        )

    def _offer_selected_folder(self) -> None:
        if 0 <= self.listing.currentRow() < len(self._folders):
            self.folder.edit.setText(self._folders[self.listing.currentRow()])

    def _export(self) -> None:
        quantisation = self.quantisation.currentText()
        name = f"{Path(self.folder.text()).name or 'model'}-{quantisation}.gguf"
        if out := choose_destination(self, "Export as GGUF", name):
            self.bar.start(
                lambda control: export_gguf(
                    self.folder.path("a model folder"), quantisation, out, control, overwrite=True
                ),
                Exported.describe,
            )
