"""Who operates, signs and timestamps, and how the window looks."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from semfp.errors import SemfpError
from semfp.reports.identity import Identity
from semfp.workspace import Workspace
from semfp.workspace.preferences import Preferences
from semfp_gui.bridge import as_job_apart
from semfp_gui.theme import Appearance, apply_theme
from semfp_gui.widgets.basics import STRETCH, button, card, column, form, label, row
from semfp_gui.widgets.dialogs import ask_secret, ask_text, choose_destination, choose_file
from semfp_gui.widgets.job_bar import JobBar

_APPEARANCE = "appearance"
_APPEARANCES: dict[Appearance, str] = {
    "system": "As the system's",
    "light": "Light",
    "dark": "Dark",
}


def apply_appearance(workspace: Workspace) -> None:
    apply_theme(_chosen_appearance(workspace))


def _chosen_appearance(workspace: Workspace) -> Appearance:
    chosen = workspace.setting(_APPEARANCE)
    return next((each for each in _APPEARANCES if each == chosen), "system")


class SettingsPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.operator = QLineEdit(placeholderText="It goes into each audit's plan")
        self.authority = QLineEdit(placeholderText="Optional: the address of an RFC 3161 service")
        self.appearance = QComboBox()
        for name, title in _APPEARANCES.items():
            self.appearance.addItem(title, name)
        self.appearance.setCurrentIndex(self.appearance.findData(_chosen_appearance(workspace)))
        self.appearance.currentIndexChanged.connect(self._change_appearance)
        self.save_button = button("Save", self._save, primary=True)
        for field in (self.operator, self.authority):  # Leaving the page must not lose them.
            field.editingFinished.connect(self._save)
        self.show_button = button("Show", lambda: self._with_identity("signing_identity"))
        self.certificate_button = button("Save its certificate…", self._save_certificate)
        self.new_button = button("Create a new one…", self._create)
        self.import_button = button("Use your organisation's…", self._import)
        self.bar = JobBar()
        preferences = card(
            form(("Your name", self.operator), ("Timestamp authority", self.authority)),
            label(
                "The authority is sent one hash when you timestamp a commitment or sign a report. "
                "With none set, none is contacted.",
                "note",
            ),
            row(STRETCH, self.save_button),
        )
        signing = card(
            label("The identity that signs reports", "heading"),
            label(
                "Give readers its certificate, or that certificate's number, by another route than "
                "the report. Reports that an earlier identity signed stay valid.",
                "note",
            ),
            row(
                self.show_button,
                self.certificate_button,
                self.new_button,
                self.import_button,
                STRETCH,
            ),
        )
        looks = card(form(("Appearance", self.appearance)))
        self.setLayout(
            column(label("Settings", "title"), preferences, signing, looks, self.bar, STRETCH)
        )

    def showEvent(self, event: QShowEvent) -> None:
        saved = Preferences.of(self._workspace)
        self.operator.setText(saved.operator)
        self.authority.setText(saved.timestamp_authority)

    def _change_appearance(self) -> None:
        self._workspace.put_setting(_APPEARANCE, self.appearance.currentData())
        apply_appearance(self._workspace)

    def _save(self) -> None:
        chosen = Preferences(
            operator=self.operator.text().strip(), timestamp_authority=self.authority.text().strip()
        )
        try:
            chosen.save(self._workspace)
            self.bar.show_outcome("Saved.")
        except SemfpError as error:
            self.bar.show_error(str(error))

    def _with_identity(self, function: str, *arguments: object, **options: object) -> None:
        target = f"semfp.reports.identity:{function}"
        job = as_job_apart("Opening the keyring", self._workspace, target, *arguments, **options)
        self.bar.start(job, Identity.describe, brief=True)

    def _save_certificate(self) -> None:
        if out := choose_destination(self, "Save the certificate", "signer.pem"):
            self._with_identity("save_certificate", out, overwrite=True)

    def _create(self) -> None:
        if name := ask_text(self, "The name to sign reports with, from now on:"):
            self._with_identity("create_identity", name)

    def _import(self) -> None:
        file = choose_file(self, "Your organisation's identity", "PKCS#12 (*.p12 *.pfx)")
        if file and (password := ask_secret(self, "The file's password:")) is not None:
            self._with_identity("import_identity", Path(file), password)
