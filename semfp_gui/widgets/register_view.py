"""A fingerprint's register, and what can be added to it."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from PySide6.QtWidgets import QApplication, QFileDialog, QPlainTextEdit, QWidget

from semfp.workspace import Workspace
from semfp.workspace.entities import Fingerprint
from semfp.workspace.register import Entry, Register, commitment_statement
from semfp_gui.bridge import as_job
from semfp_gui.widgets.basics import STRETCH, button, column, label, named, row
from semfp_gui.widgets.dialogs import ask_text, choose_folder
from semfp_gui.widgets.job_bar import JobBar


class RegisterView(QWidget):
    def __init__(self, workspace: Workspace, fingerprint: Fingerprint, bar: JobBar) -> None:
        super().__init__()
        self._workspace, self._fingerprint, self._bar = workspace, fingerprint, bar
        self._register = Register(workspace)
        self.entries = named("Register", QPlainTextEdit(readOnly=True))
        self.copy_button = button("Copy for a model card", self._copy)
        self.stamp_button = button("Timestamp it", self._stamp)
        self.release_button = button("Record a release…", self._release)
        self.attach_button = button("Attach documents…", self._attach)
        self.save_button = button("Save the documents…", self._save)
        explanation = label(
            "The commitment fixes this fingerprint without revealing it. Timestamp it before the "
            "model goes out, to show later that the key came first.",
            "note",
        )
        commitment = label(fingerprint.commitment, wrap=False)
        layout = column(
            explanation,
            row(commitment, STRETCH, self.copy_button, self.stamp_button),
            self.entries,
            row(self.release_button, self.attach_button, self.save_button, STRETCH),
        )
        layout.setContentsMargins(12, 12, 12, 12)
        self.setLayout(layout)
        bar.runner.succeeded.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        entries = self._register.entries(self._fingerprint.commitment)
        lines = ([f"{each.at[:10]}  {each.title}", *each.describe()] for each in entries)
        self.entries.setPlainText("\n\n".join("\n      ".join(each) for each in lines))

    def _copy(self) -> None:
        QApplication.clipboard().setText(commitment_statement(self._fingerprint))

    def _stamp(self) -> None:
        def stamp() -> Entry:
            from semfp.reports.timestamps import stamp_commitment  # Slow to import.

            return stamp_commitment(self._workspace, self._fingerprint)

        self._enter(stamp)

    def _release(self) -> None:
        day = ask_text(self, "The date of the release:", date.today().isoformat())
        recipient = self._fingerprint.profile.recipient
        if day is not None and (to := ask_text(self, "Whom it went to:", recipient)) is not None:
            files = self._choose_files("The files that went out, or none for the marked weights")
            self._bar.start(
                lambda control: self._register.record_release(
                    self._fingerprint, day, files, to, control=control
                ),
                lambda entry: f"{entry.title}.",
            )

    def _attach(self) -> None:
        if files := self._choose_files("A licence, a model card or other documents"):
            self._enter(lambda: self._register.attach(self._fingerprint, files))

    def _save(self) -> None:
        if folder := choose_folder(self, "A folder for the documents"):
            commitment = self._fingerprint.commitment
            job = as_job(
                "Saving", lambda: self._register.save_attachments(commitment, Path(folder))
            )
            self._bar.start(job, lambda saved: f"Files saved: {len(saved)}.", brief=True)

    def _enter(self, make: Callable[[], Entry]) -> None:
        self._bar.start(as_job("Working", make), lambda entry: f"{entry.title}.", brief=True)

    def _choose_files(self, title: str) -> list[Path]:
        return [Path(each) for each in QFileDialog.getOpenFileNames(self, title)[0]]
