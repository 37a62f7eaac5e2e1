"""One fingerprint: its release check and its register, and giving it to someone else."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from semfp.audit.planning import copies_of
from semfp.transfer.handing_over import disclose, hand_over
from semfp.workspace import Workspace
from semfp_gui.bridge import as_job
from semfp_gui.widgets.basics import button, column, named, page_title
from semfp_gui.widgets.dialogs import (
    ask_text,
    choose_destination,
    choose_sealed_destination,
    confirm,
)
from semfp_gui.widgets.job_bar import JobBar
from semfp_gui.widgets.register_view import RegisterView
from semfp_gui.widgets.release_view import release_view


class FingerprintView(QWidget):
    left = Signal()

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self._workspace = workspace
        self.fingerprint = workspace.fingerprint(name)
        self.bar = JobBar()
        self.back_button = button("‹ Fingerprints", self.left.emit)
        self.pdf_button = button("Save release check…", self._save_check)
        self.hand_over_button = button("Hand over…", self._hand_over)
        self.disclose_button = button("Disclose…", self._disclose)
        self.register = RegisterView(workspace, self.fingerprint, self.bar)
        self.tabs = named("Parts of the fingerprint", QTabWidget())
        self.tabs.addTab(release_view(self.fingerprint), "Release check")
        self.tabs.addTab(self.register, "Register")
        actions = (self.pdf_button, self.hand_over_button, self.disclose_button)
        self.setLayout(column(page_title(name, self.back_button, *actions), self.bar, self.tabs))

    def _hand_over(self) -> None:
        if not (to := ask_text(self, "Who will audit with it? This goes in the register.")):
            return
        names = [each.name for each in copies_of(self._workspace, self.fingerprint)]
        question = f"Hand over the other recipients' copies too? They are: {', '.join(names[1:])}."
        chosen = names if names[1:] and confirm(self, question) else names[:1]
        with_models = self._includes_the_model(
            "Audits are then more sensitive, but whoever has the file also has your model."
        )
        self._write(
            "hand-over", partial(hand_over, self._workspace, chosen, to, with_models=with_models)
        )

    def _includes_the_model(self, consequence: str) -> bool:
        is_at_hand = bool(self._workspace.reference(self.fingerprint.profile))
        return is_at_hand and confirm(self, f"Include the unmarked model? {consequence}")

    def _disclose(self) -> None:
        question = (
            "A disclosure lets an expert recompute a report. Whoever holds it can also forge or\n"
            "strip this one fingerprint. Whom is it for? This goes in the register."
        )
        if to := ask_text(self, question):
            with_models = self._includes_the_model(
                "The expert can then check the weights that came from it, but also has your model."
            )
            name = self.fingerprint.name
            self._write(
                "disclosure", partial(disclose, self._workspace, name, to, with_models=with_models)
            )

    def _write(self, kind: str, write: Callable[..., Path]) -> None:
        name = f"{self.fingerprint.name}-{kind}"
        if chosen := choose_sealed_destination(self, f"Save the {kind}", name):
            job = as_job("Encrypting", lambda: write(*chosen, overwrite=True))
            self.bar.start(job, lambda path: f"Saved {path}.", brief=True)

    def _save_check(self) -> None:
        def write() -> str:
            from semfp.reports.release_check import write_release_check  # Seldom needed.

            assert out
            return f"Saved {write_release_check(self.fingerprint, out, overwrite=True)}."

        if out := choose_destination(
            self, "Save the release check", f"{self.fingerprint.name}.pdf"
        ):
            self.bar.start(as_job("Writing", write), str, brief=True)
