"""The expert settings of the lab."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QWidget

from semfp.audit.plan import MAX_QUERIES
from semfp.lab.request import DEFAULT_STEPS, MAX_STEPS, LabRequest
from semfp.lab.texts import SETS
from semfp.lists.prompts import read_prompts
from semfp.workspace import Workspace
from semfp_gui.widgets.basics import (
    STRETCH,
    PathField,
    card,
    column,
    folded,
    form,
    halves,
    number_box,
    scrolling,
)
from semfp_gui.widgets.dialogs import LIST_FILES, choose_file, choose_folder
from semfp_gui.widgets.suspect_picker import SuspectPicker


class LabSettings(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.unmarked = QCheckBox("Start from the unmarked model, as a control")
        self.again = QCheckBox("Repeat scenarios that have a result")
        self.max_queries = number_box(MAX_QUERIES, "Automatic")
        self.paper_queries = number_box(MAX_QUERIES, "Stop at a detection")
        self.steps = QSpinBox(minimum=1, maximum=MAX_STEPS, value=DEFAULT_STEPS)
        self.language = QLineEdit(placeholderText="Only for a domain that you added")
        self.model, self.llama_cpp = (
            PathField(lambda: choose_folder(self, "A folder"), hint)
            for hint in ("Only if it has moved", "Only for Gemma, GPT-2 and others")
        )
        self.sets = {name: self._list_field() for name in SETS}
        self.text, self.questions, self.traffic = (self._list_field() for _ in range(3))
        self.helper = SuspectPicker(workspace, helper=True)
        self.has_helper = folded(
            "Connect another model, to rewrite text and to act as a filter", self.helper
        )
        numbers = form(
            ("Most queries", self.max_queries),
            ("Replies for the published test", self.paper_queries),
            ("Fine-tuning steps", self.steps),
            ("The domain's language", self.language),
            ("Marked model", self.model),
            ("llama.cpp checkout", self.llama_cpp),
        )
        files = form(
            *((f"Fine-tuning: {SETS[name]}", field) for name, field in self.sets.items()),
            ("Text for perplexity", self.text),
            ("Quiz questions", self.questions),
            ("Ordinary traffic", self.traffic),
        )
        general = card(halves(self.unmarked, self.again), halves(numbers, files))
        self.setLayout(
            column(scrolling(column(general, card(self.has_helper, self.helper), STRETCH)))
        )

    def request(self, fingerprint: str, scenarios: Sequence[str] = ()) -> LabRequest:
        return LabRequest(
            fingerprint=fingerprint,
            scenarios=scenarios,
            unmarked=self.unmarked.isChecked() and bool(scenarios),
            again=self.again.isChecked(),
            max_queries=int(self.max_queries.value()) or None,
            paper_queries=int(self.paper_queries.value()),
            steps=self.steps.value(),
            texts={name: path for name, f in self.sets.items() if (path := f.optional_path())},
            rewriter=self.helper.suspect() if self.has_helper.isChecked() else None,
            language=self.language.text(),
            model=self.model.optional_path(),
            llama_cpp=self.llama_cpp.optional_path(),
        )

    def traffic_prompts(self) -> list[str]:
        return read_prompts(path) if (path := self.traffic.optional_path()) else []

    def _list_field(self) -> PathField:
        return PathField(lambda: choose_file(self, "A list", LIST_FILES), "The one that ships")
