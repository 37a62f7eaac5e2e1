"""Checking a report that someone has sent."""

from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from semfp.control import Control
from semfp.events import Job
from semfp.reports.verified import Verified
from semfp.reports.verifier import Checks, verify_report
from semfp_gui.bridge import as_job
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
    row,
    scrolling,
)
from semfp_gui.widgets.dialogs import SEALED_FILES, choose_file, choose_folder
from semfp_gui.widgets.job_bar import JobBar

_CERTIFICATES = "Certificates (*.pem *.crt *.cer *.der)"


class VerifyPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.file = PathField(
            lambda: choose_file(self, "The report", "Reports (*.pdf)"), "Or drop it on this window"
        )
        self.signer = QLineEdit(placeholderText="Optional: its number, as its author gave it")
        self.trusted_signer, self.trusted_authority = (
            PathField(lambda: choose_file(self, "A certificate", _CERTIFICATES), hint)
            for hint in (
                "Optional: the signer's, or that of whoever issued it",
                "Optional: that of the timestamp authority, or of whoever issued it",
            )
        )
        self.disclosure = PathField(
            lambda: choose_file(self, "The disclosure", SEALED_FILES),
            "Optional: to recompute the scores from the replies",
        )
        self.passphrase = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.bar = JobBar()
        self.verify_button = button("Verify", self._start, primary=True)
        self.headline, self.details = label(role="heading"), label()
        self._verified: Verified | None = None
        self.stamps_button = button("Save its timestamps…", self._save_timestamps)
        self._result = card(self.headline, self.details, row(self.stamps_button, STRETCH))
        self._result.hide()
        explanation = label(
            "Checks that a report has not changed since it was signed, and who signed it. This "
            "needs no key and no network.",
            "note",
        )
        expert = holding(
            form(
                ("Signer's certificate", self.trusted_signer),
                ("Authority's certificate", self.trusted_authority),
                ("Disclosure", self.disclosure),
                ("Its passphrase", self.passphrase),
            )
        )
        self.more = folded("Show expert settings", expert)
        fields = form(("Report", self.file), ("Certificate SHA-256", self.signer))
        settings = card(fields, expert, row(self.more, STRETCH, self.verify_button))
        title = label("Verify a report", "title")
        body = scrolling(column(settings, self.bar, self._result, STRETCH))
        self.setLayout(column(title, explanation, body))
        self.file.edit.returnPressed.connect(self._start)

    def _save_timestamps(self) -> None:
        if (verified := self._verified) and (
            folder := choose_folder(self, "A folder for the timestamps")
        ):
            job = as_job("Saving", lambda: verified.save_timestamps(Path(folder)))
            self.bar.start(job, "\n".join, brief=True)

    def verify(self, report: Path) -> None:
        if not self.bar.runner.busy:
            self.file.edit.setText(str(report))
            self._start()

    def _start(self) -> None:
        self._result.hide()
        self.bar.start(self._job, self._show)

    def _job(self, control: Control) -> Job[Verified]:
        signer, authority = (
            self.trusted_signer.optional_path(),
            self.trusted_authority.optional_path(),
        )
        checks = Checks(
            signer_sha256=self.signer.text(),
            trusted_signers=[signer] if signer else [],
            trusted_authorities=[authority] if authority else [],
            disclosure=self.disclosure.optional_path(),
            passphrase=self.passphrase.text(),
        )
        return verify_report(self.file.path("a report"), checks, control)

    def _show(self, verified: Verified) -> None:
        self._verified = verified
        self.stamps_button.setVisible(bool(verified.signed or verified.commitments))
        headline, *details = verified.describe()
        self.headline.setText(headline)
        self.details.setText("\n".join(details))
        # The blue and orange of verdicts, here for trust and doubt.
        self._result.setProperty(
            "verdict", "not_detected" if verified.signer.is_trusted else "detected"
        )
        self._result.style().polish(self._result)
        self._result.show()
