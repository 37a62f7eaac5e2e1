"""Naming a suspect of any kind, and checking it before an audit."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit, QTabWidget, QWidget

from semfp.audit.pasting import ChatPage
from semfp.control import Control
from semfp.events import Job
from semfp.suspects.api.connection import Connection, Pace
from semfp.suspects.api.credentials import Credentials
from semfp.suspects.api.curl import template_from_curl
from semfp.suspects.api.services import SERVICES
from semfp.suspects.api.suspect import Api
from semfp.suspects.interface import Suspect
from semfp.suspects.local.discovery import FoundModel, find_models, local_suspect
from semfp.suspects.local.gguf_file import describe_files
from semfp.suspects.local.gguf_parts import gguf_files_in
from semfp.suspects.local.serving import AS_ASKED, IN_BULK, Serving
from semfp.suspects.transcript import Transcript
from semfp.workspace import Workspace
from semfp_gui.bridge import JobRunner, as_job
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    column,
    form,
    holding,
    label,
    named,
    row,
)
from semfp_gui.widgets.dialogs import LIST_FILES, LIST_SUFFIXES, choose_file, choose_folder
from semfp_gui.widgets.job_bar import JobBar


class _Tab(QWidget):
    title = ""
    check_text = ""  # Of its button, if there is anything to check.

    def suspect(self, pace: Pace) -> Suspect:
        raise NotImplementedError

    def _lay_out(self, note: str, *fields: tuple[str, QWidget]) -> None:
        self._fields = form(*fields)
        layout = column(self._fields, label(note, "note"), STRETCH)
        layout.setContentsMargins(12, 10, 12, 10)
        self.setLayout(layout)


class LocalTab(_Tab):
    title, check_text = "A model on this computer", "Check the model"

    def __init__(self, serving: Serving) -> None:
        super().__init__()
        self._serving = serving
        self.path = PathField(
            lambda: choose_file(self, "The suspect", "GGUF models (*.gguf)"),
            "A GGUF file or a folder of them, a Hugging Face folder, or a LoRA adapter",
        )
        self.path.add_browser("Folder…", lambda: choose_folder(self, "The suspect"))
        self.base = PathField(
            lambda: choose_folder(self, "The base model"), "Only for an adapter, if semfp asks"
        )
        self.found = QComboBox(placeholderText="Looking…")
        self.found.activated.connect(lambda: self.path.edit.setText(self.found.currentData()))
        self._others: list[Path] = []  # Dropped together with the one in `path`.
        self.others = label(role="note")
        self.path.edit.textChanged.connect(lambda: self.add_others([]))
        self._finding = JobRunner(self)
        self._finding.succeeded.connect(self._offer)
        self._lay_out(
            "Nothing in a suspect's files is ever run as a program.",
            ("Model", self.path),
            ("", self.others),
            ("Or one found here", self.found),
            ("Base model", self.base),
        )
        self.add_others([])

    def showEvent(self, event: QShowEvent) -> None:
        self._finding.start(as_job("", find_models))

    def suspect(self, pace: Pace) -> Suspect:
        path = self.path.path("the model's file or folder")
        return local_suspect(path, self.base.optional_path(), self._serving)

    def add_others(self, paths: list[Path]) -> None:
        self._others = paths
        self.others.setText(f"And {len(paths)} more: {', '.join(p.name for p in paths[:8])}")
        self._fields.setRowVisible(self.others, bool(paths))

    def batch(self) -> list[Path]:
        """Empty if one suspect is meant. A folder with weights of its own is one."""
        if not (path := self.path.optional_path()):
            return []
        path = path.expanduser()
        is_of_files = path.is_dir() and gguf_files_in(path) and not any(path.glob("*.safetensors"))
        return [path, *self._others] if self._others or is_of_files else []

    def _offer(self, models: list[FoundModel]) -> None:
        self.found.clear()
        for model in models:
            self.found.addItem(f"{model.name} ({model.source})", str(model.path))
        self.found.setPlaceholderText(
            f"{len(models) or 'None'} in Ollama, LM Studio and the Hugging Face cache"
        )
        self.found.setEnabled(bool(models))


class ApiTab(_Tab):
    title, check_text = "An API", "Test connection"

    def __init__(self, credentials: Credentials, bar: JobBar) -> None:
        super().__init__()
        self._credentials, self._bar = credentials, bar
        self.service = named("Kind of API", QComboBox())
        self.service.addItem("Tell from the address", "")
        for name, service in SERVICES.items():
            self.service.addItem(service.title, name)
        self.service.currentIndexChanged.connect(self._suit_the_service)
        self.url = named("Address", QLineEdit())
        self.model = named("Model", QLineEdit(placeholderText="Needed if the service has several"))
        self.provider = named(
            "Provider", QLineEdit(placeholderText="Optional: the one provider to use")
        )
        self.key = QLineEdit(placeholderText="Leave empty if it is saved already, or not needed")
        self.key.setAccessibleName("API key")
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.url.textEdited.connect(self._drop_a_used_key)
        self._key_was_used = False
        self.forget_button = button("Forget saved key", self._forget)
        self._lay_out(
            "A key that works is saved with your own keys, and sent only to this address.",
            ("Address", holding(row(self.url, self.service))),
            ("Model", holding(row(self.model, self.provider))),
            ("API key", holding(row(self.key, self.forget_button))),
        )
        self._suit_the_service()

    def suspect(self, pace: Pace) -> Suspect:
        self._key_was_used = True
        return Api(self._connection(pace), self.key.text(), credentials=self._credentials)

    def _connection(self, pace: Pace) -> Connection:
        provider = "" if self.provider.isHidden() else self.provider.text()
        service = self.service.currentData()
        return Connection.to_service(self.url.text(), service, self.model.text(), provider, pace)

    def _suit_the_service(self) -> None:
        name = self.service.currentData()
        known_address = SERVICES[name].address if name else ""
        self.url.setPlaceholderText(known_address or "https://example.com/v1")
        self.provider.setVisible(name == "openrouter")
        if not self.url.text():
            self._drop_a_used_key()

    def _drop_a_used_key(self) -> None:
        """Or one suspect's key could be sent to the next."""
        if self._key_was_used:
            self._key_was_used = False
            self.key.clear()

    def _forget(self) -> None:
        def job(control: Control) -> Job[bool]:
            address = self._connection(Pace()).url
            return as_job("Deleting", lambda: self._credentials.forget(address))(control)

        self.key.clear()
        self._bar.start(job, lambda had: "Deleted." if had else "None was saved.", brief=True)


class CurlTab(_Tab):
    title, check_text = "A company's own endpoint", "Test connection"

    def __init__(self, credentials: Credentials) -> None:
        super().__init__()
        self._credentials = credentials
        self.command = QPlainTextEdit(placeholderText="curl 'https://example.com/chat' …")
        self.command.setTabChangesFocus(True)
        self.command.setFixedHeight(66)
        self.reply_path = QLineEdit(placeholderText="Optional, such as data.text")
        self._lay_out(
            "Send one message on their page. In the browser's developer tools, under Network, "
            "right-click that request, choose “Copy as cURL” and paste it here.",
            ("Request", self.command),
            ("Path to the reply", self.reply_path),
        )

    def suspect(self, pace: Pace) -> Suspect:
        template, secrets = template_from_curl(self.command.toPlainText())
        connection = Connection.to_endpoint(template, self.reply_path.text(), pace)
        return Api(connection, secrets=secrets, credentials=self._credentials)


class TranscriptTab(_Tab):
    title, check_text = "A transcript", "Check the file"

    def __init__(self) -> None:
        super().__init__()
        self.path = PathField(lambda: choose_file(self, "The transcript", LIST_FILES))
        self._lay_out(
            "Replies that someone else collected, as a spreadsheet, CSV, JSON or text. Head their "
            "column “response”, and that of any prompts “prompt”.",
            ("File", self.path),
        )

    def suspect(self, pace: Pace) -> Suspect:
        return Transcript(self.path.path("the transcript"))


class PageTab(_Tab):
    title = "A chat page"

    def __init__(self) -> None:
        super().__init__()
        self.address = QLineEdit(placeholderText="https://example.com/chat")
        self._lay_out(
            "semfp gives you each prompt to copy into the page, and you paste its reply back. "
            "The score stays hidden until you finish.",
            ("Address", self.address),
        )

    def suspect(self, pace: Pace) -> Suspect:
        return ChatPage(self.address.text())


class SuspectPicker(QWidget):
    def __init__(
        self, workspace: Workspace, pace: Callable[[], Pace] = Pace, *, helper: bool = False
    ) -> None:
        """A `helper` is a model that does some work for semfp, so it must be one that answers."""
        super().__init__()
        self._pace = pace
        self.bar, credentials = JobBar(), Credentials(workspace)
        self.local, self.transcript, self.page = (
            LocalTab(IN_BULK if helper else AS_ASKED),
            TranscriptTab(),
            PageTab(),
        )
        self.api, self.curl = ApiTab(credentials, self.bar), CurlTab(credentials)
        self._tabs = (self.local, self.api, self.curl, self.transcript, self.page)
        self.tabs = named("Kinds of suspect", QTabWidget())
        for tab in self._tabs[: 3 if helper else None]:
            self.tabs.addTab(tab, tab.title)
        self.check_button = button("", lambda: self.bar.start(self._check, "\n".join))
        self.tabs.currentChanged.connect(self._suit_the_tab)
        self.setLayout(column(self.tabs, row(self.check_button, STRETCH), self.bar))
        self._suit_the_tab()

    def suspect(self) -> Suspect:
        return self._tabs[self.tabs.currentIndex()].suspect(self._pace())

    def batch(self) -> list[Path]:
        """The GGUF files and folders of them, if several suspects are meant."""
        return self.local.batch() if self.tabs.currentWidget() is self.local else []

    def choose(self, place: str, *others: str) -> bool:
        """Returns whether it is a model on this computer, about which there is no more to say."""
        place = place.strip().strip('"')
        path = Path(place).expanduser()
        if "://" in place or not (path.exists() or path.suffix.lower() == ".gguf"):
            self.tabs.setCurrentWidget(self.api)
            self.api.url.setText(place)
            self.api.url.textEdited.emit(place)
            self.api.key.setFocus()
            return False
        is_list = not others and path.is_file() and path.suffix.lower() in LIST_SUFFIXES
        tab = self.transcript if is_list else self.local
        self.tabs.setCurrentWidget(tab)
        tab.path.edit.setText(place)
        self.local.base.edit.clear()
        self.local.add_others([Path(each) for each in others])
        return not is_list

    def _suit_the_tab(self) -> None:
        text = self._tabs[self.tabs.currentIndex()].check_text
        self.check_button.setText(text)
        self.check_button.setVisible(bool(text))
        self.bar.clear()

    def _check(self, control: Control) -> Job[list[str]]:
        if batch := self.batch():
            return as_job("Checking", lambda: describe_files(batch, control))(control)
        suspect = self.suspect()
        return as_job("Checking", lambda: suspect.describe(control).describe())(control)
