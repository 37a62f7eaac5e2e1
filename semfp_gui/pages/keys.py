"""Creating and listing keys."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from semfp.workspace import Workspace
from semfp.workspace.entities import Key
from semfp_gui.bridge import as_job
from semfp_gui.widgets.basics import Listing, button, column, label, named, row
from semfp_gui.widgets.job_bar import JobBar

_PLACES = {"keyring": "The system keyring", "vault": "The workspace's encrypted vault"}


class KeysPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.name = named("Key name", QLineEdit(placeholderText="A name for the new key"))
        self.name.returnPressed.connect(self._create)
        self.create_button = button("Create key", self._create, primary=True)
        self.bar = JobBar()
        self.listing = Listing(["Key", "Created", "Kept in"])
        explanation = label(
            "A key is the secret behind your fingerprints. One key serves any number of models "
            "and recipients. Without it, none of them can be detected.",
            "note",
        )
        entry = row(self.name, self.create_button)
        self.setLayout(column(label("Keys", "title"), explanation, entry, self.bar, self.listing))

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        keys = self._workspace.keys()[::-1]
        self.listing.show_rows([(k.name, k.created_at[:10], _PLACES[k.secret.place]) for k in keys])

    def _create(self) -> None:
        name = self.name.text()
        job = as_job("Creating the key", lambda: self._workspace.create_key(name))
        self.bar.start(job, self._on_created, brief=True)

    def _on_created(self, key: Key) -> str:
        self.name.clear()
        self._refresh()
        return f"Created “{key.name}”. Next, use it under Fingerprints to mark a model."
