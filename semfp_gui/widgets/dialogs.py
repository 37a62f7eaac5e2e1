"""The few questions that need a dialog."""

from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal, Slot
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLineEdit, QMessageBox, QWidget

from semfp.errors import PassphraseError
from semfp.keys.passphrase import MIN_PASSPHRASE_CHARACTERS
from semfp.transfer.sealed import SUFFIX

SEALED_FILES = f"Encrypted files (*{SUFFIX})"
LIST_SUFFIXES = (".xlsx", ".csv", ".tsv", ".txt", ".json", ".jsonl")
LIST_FILES = f"Lists (*{' *'.join(LIST_SUFFIXES)})"


def show_error(text: str) -> None:
    box = QMessageBox(QMessageBox.Icon.Critical, "semfp", text)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()


def choose_file(parent: QWidget, title: str, kinds: str) -> str:
    return QFileDialog.getOpenFileName(parent, title, "", f"{kinds};;All files (*)")[0]


def choose_folder(parent: QWidget, title: str) -> str:
    return QFileDialog.getExistingDirectory(parent, title)


def choose_destination(parent: QWidget, title: str, name: str) -> Path | None:
    """The dialog has asked before it returns the name of a file that exists."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, str(Path.home()), f"{suffix[1:].upper()} (*{suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen


def choose_sealed_destination(parent: QWidget, title: str, name: str) -> tuple[Path, str] | None:
    """Where an encrypted file goes, and its passphrase."""
    out = choose_destination(parent, title, name + SUFFIX)
    question = "Choose a passphrase for this file. Send it by another route than the file:"
    while out and (passphrase := ask_secret(parent, question)) is not None:
        if len(passphrase) < MIN_PASSPHRASE_CHARACTERS:
            question = f"Choose one of at least {MIN_PASSPHRASE_CHARACTERS} characters:"
        elif ask_secret(parent, "Type the passphrase again:") == passphrase:
            return out, passphrase
        else:
            question = "The two passphrases differ. Choose a passphrase:"
    return None


def choose_sealed(parent: QWidget, title: str, file: str = "") -> tuple[Path, str] | None:
    if chosen := file or choose_file(parent, title, SEALED_FILES):
        passphrase = ask_secret(parent, "The file's passphrase:")
        return None if passphrase is None else (Path(chosen), passphrase)
    return None


def confirm(parent: QWidget, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(
        QMessageBox.Icon.Question, "semfp", question, buttons.Yes | buttons.No, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(buttons.No)
    answer = box.exec()
    box.deleteLater()
    return answer == buttons.Yes


def ask_text(
    parent: QWidget,
    question: str,
    suggested: str = "",
    echo: QLineEdit.EchoMode = QLineEdit.EchoMode.Normal,
) -> str | None:
    text, accepted = QInputDialog.getText(parent, "semfp", question, echo, suggested)
    return text if accepted else None


def ask_secret(parent: QWidget, question: str) -> str | None:
    return ask_text(parent, question, echo=QLineEdit.EchoMode.Password)


class PassphrasePrompt(QObject):
    """Lets a job's thread ask for the vault's passphrase, and wait for the answer."""

    _asked = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._answer: str | None = None
        self._asked.connect(self._show, Qt.ConnectionType.BlockingQueuedConnection)

    def ask(self, is_new: bool) -> str:
        if not is_new:
            return self._ask("Enter the passphrase of the vault that holds your keys:")
        passphrase = self._ask(
            "This computer has no keyring, so keys are kept in an encrypted vault.\n"
            "Choose its passphrase. If you lose it, the keys are lost too."
        )
        if self._ask("Type the passphrase again:") != passphrase:
            raise PassphraseError("The two passphrases differ.")
        return passphrase

    def _ask(self, question: str) -> str:
        self._asked.emit(question)
        answer, self._answer = self._answer, None
        if answer is None:
            raise PassphraseError("The vault stays locked without its passphrase.")
        return answer

    @Slot(str)
    def _show(self, question: str) -> None:
        self._answer = ask_secret(self._window, question)
