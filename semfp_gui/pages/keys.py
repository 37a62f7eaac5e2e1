"""Creating, backing up and deleting keys."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from semfp.transfer.backup import BackedUp, describe_backups
from semfp.workspace import Workspace, deleting
from semfp.workspace.entities import Key
from semfp_gui.bridge import as_job, as_job_apart
from semfp_gui.widgets.basics import STRETCH, button, card, column, label, named, row
from semfp_gui.widgets.dialogs import ask_text, choose_sealed_destination, confirm
from semfp_gui.widgets.importing import import_button
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.listing import Listing
from semfp_gui.widgets.reloader import Reloader

_PLACES = {"keyring": "The system keyring", "vault": "The workspace's encrypted vault"}
_STATES = {"active": "In use", "deleted": "Deleted, and recoverable", "destroyed": "Destroyed"}


class KeysPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._listed: list[Key] = []
        self.name = named("Key name", QLineEdit(placeholderText="A name for the new key"))
        self.name.returnPressed.connect(self._create)
        self.create_button = button("Create key", self._create, primary=True)
        self.bar = JobBar()
        self.bar.runner.succeeded.connect(self._refresh)
        self.listing = Listing(
            "Keys",
            ["Key", "Created", "Kept in", "State"],
            if_empty="A key is needed to mark a model. To audit, an imported fingerprint will do.",
        )
        self.delete_button = button("Delete…", self._delete)
        self.undelete_button = button("Undelete", self._undelete)
        self.destroy_button = button("Destroy for good…", self._destroy)
        self.listing.selected.connect(self._suit_the_selection)
        self.backups = label()
        self.backup_button = button("Back up…", self._back_up)
        self.restore_button = import_button(workspace, self.bar, "Restore…")
        backups = row(self.backups, self.backup_button, self.restore_button)
        backups.setStretch(0, 1)
        explanation = label(
            "A key is the secret behind your fingerprints. One key serves any number of models "
            "and recipients. Without it, none of them can be detected.",
            "note",
        )
        self.setLayout(
            column(
                label("Keys", "title"),
                explanation,
                row(self.name, self.create_button),
                self.bar,
                self.listing,
                row(self.delete_button, self.undelete_button, self.destroy_button, STRETCH),
                card(label("Backup", "heading"), backups),
            )
        )

        Reloader(self, workspace, list).loaded.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        self._listed = self._workspace.all(Key)[::-1]
        self.listing.update_rows(
            [
                (key.name, key.created_at[:10], _PLACES[key.secret.place], _STATES[key.state])
                for key in self._listed
            ]
        )
        self._suit_the_selection()
        self.backups.setText(
            describe_backups(self._workspace) or "There is nothing to back up yet."
        )

    def _selected(self) -> Key | None:
        return None if (at := self.listing.current) is None else self._listed[at]

    def _suit_the_selection(self) -> None:
        state = key.state if (key := self._selected()) else None
        self.delete_button.setEnabled(state == "active")
        self.undelete_button.setEnabled(state == "deleted")
        self.destroy_button.setEnabled(state == "deleted")

    def _create(self) -> None:
        name = self.name.text()
        job = as_job("Creating the key", lambda: self._workspace.create_key(name))
        self.bar.start(job, self._on_created, brief=True)

    def _on_created(self, key: Key) -> str:
        self.name.clear()
        return f"Created “{key.name}”. Next, use it under Fingerprints to mark a model."

    def _delete(self) -> None:
        if confirm(self, f"{self._loss()}\n\nDelete it? You can undelete it later."):
            self._change(deleting.delete_key, "Deleted.")

    def _undelete(self) -> None:
        self._change(deleting.undelete_key, "The key can be used again.")

    def _destroy(self) -> None:
        question = f"{self._loss()}\n\nThis cannot be undone. To insist, type the key's name:"
        if (typed := ask_text(self, question)) is not None:
            self._change(partial(deleting.destroy_key, typed_name=typed), "Destroyed.")

    def _loss(self) -> str:
        key = self._selected()
        assert key
        return deleting.describe_loss(self._workspace, key.name)

    def _change(self, change: Callable[[Workspace, str], None], outcome: str) -> None:
        if key := self._selected():
            job = as_job("Working", lambda: change(self._workspace, key.name))
            self.bar.start(job, lambda _: outcome, brief=True)

    def _back_up(self) -> None:
        if chosen := choose_sealed_destination(self, "Save the backup", "backup"):
            call = (self._workspace, "semfp.transfer.backup:back_up", *chosen)
            job = as_job_apart("Backing up", *call, overwrite=True)
            self.bar.start(job, BackedUp.describe, brief=True)
