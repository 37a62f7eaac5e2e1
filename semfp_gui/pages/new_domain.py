"""Making a domain from the user's own text."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from semfp.domains.own import DomainRequest, add_domain, describe_domain
from semfp.workspace import Workspace
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    button,
    card,
    column,
    form,
    label,
    page_title,
    row,
)
from semfp_gui.widgets.dialogs import LIST_FILES, choose_file
from semfp_gui.widgets.job_bar import JobBar


class NewDomainPage(QWidget):
    left = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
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
        self.bar = JobBar()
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
        self.setLayout(column(title, explanation, settings, self.bar, STRETCH))

    def _request(self) -> DomainRequest:
        text, neighbours = self.text.optional_path(), self.neighbours.optional_path()
        return DomainRequest(
            name=self.name.text(),
            text=[text] if text else [],
            data_set=self.data_set.text().strip(),
            prompts=self.prompts.optional_path(),
            neighbours=[neighbours] if neighbours else [],
        )
