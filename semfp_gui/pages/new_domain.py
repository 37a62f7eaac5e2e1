"""Making a domain from the user's own text."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QSpinBox, QWidget

from semfp.domains import Domain
from semfp.domains.own import DomainRequest, add_domain, describe_domain
from semfp.lists.files import MAX_ROWS
from semfp.workspace import Workspace
from semfp_gui.bridge import as_job
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    card,
    column,
    form,
    label,
    named,
    offer,
    page_title,
    row,
)
from semfp_gui.widgets.dialogs import LIST_FILES, choose_file, confirm
from semfp_gui.widgets.job_bar import JobBar


class NewDomainPage(QWidget):
    left = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.name = QLineEdit(placeholderText="Such as contracts")
        self.data_set = QLineEdit(placeholderText="In place of a file, or as well: its id")
        self.text, self.prompts, self.neighbours = (
            PathField(lambda: choose_file(self, "A list", LIST_FILES), hint)
            for hint in (
                "Prompts with their responses, or passages",
                "Optional: else a third of the text is held back for them",
                "Optional: similar text that must not carry the mark",
            )
        )
        self.rows = QSpinBox(minimum=1, maximum=MAX_ROWS, value=DomainRequest.most_rows)
        self.added = named("Your domains", QComboBox(placeholderText="None yet"))
        self.remove_button = button("Remove…", self._remove)
        self.bar = JobBar()
        self.bar.runner.succeeded.connect(self._refresh)
        self.add_button = button(
            "Add domain",
            lambda: self.bar.start(
                lambda _: add_domain(workspace, self._request()), describe_domain, brief=True
            ),
            primary=True,
        )
        fields = form(
            ("Name", self.name),
            ("Training text", self.text),
            ("Hugging Face data set", self.data_set),
            ("Most rows of it", self.rows),
            ("Audit prompts", self.prompts),
            ("Near neighbours", self.neighbours),
        )
        explanation = label(
            "A domain is the kind of prompt on which the mark shows. A few hundred texts are "
            "enough. If you have only prompts, the unmarked model will answer them.",
            "note",
        )
        self.back_button = button("‹ Mark a model", self.left.emit)
        title = page_title("Add a domain", self.back_button)
        settings = card(fields, row(STRETCH, self.add_button))
        own = card(row(label("Your domains", wrap=False), self.added, self.remove_button, STRETCH))
        self.setLayout(column(title, explanation, settings, self.bar, own, STRETCH))

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        offer(self.added, self._workspace.names(Domain))
        self.remove_button.setEnabled(bool(self.added.count()))

    def _remove(self) -> None:
        name, workspace = self.added.currentText(), self._workspace
        if confirm(self, f"Remove the text of “{name}”? Its fingerprints keep all that they need."):
            job = as_job("Removing", lambda: workspace.remove(workspace.one(Domain, name)))
            self.bar.start(job, lambda _: "Removed.", brief=True)

    def _request(self) -> DomainRequest:
        text, neighbours = self.text.optional_path(), self.neighbours.optional_path()
        return DomainRequest(
            name=self.name.text(),
            text=[text] if text else [],
            data_set=self.data_set.text().strip(),
            most_rows=self.rows.value(),
            prompts=self.prompts.optional_path(),
            neighbours=[neighbours] if neighbours else [],
        )
