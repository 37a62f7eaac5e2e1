"""The expert settings of an embedding."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QWidget

from semfp.embedding.order import Pool
from semfp.embedding.recipe import Recipe, preset
from semfp.workspace import Workspace
from semfp_gui.widgets.basics import PathField, column, form, number_box, row
from semfp_gui.widgets.dialogs import choose_folder
from semfp_gui.widgets.suspect_picker import SuspectPicker

_RECIPES = {
    "default": "Top layers and head (quickest)",
    "lora": "LoRA, merged into the result",
    "full": "Every weight",
    "paper": "The paper's recipe (82M tokens)",
}
_POOLS = {
    "private": "Written by the unmarked model, if it can",
    "public": "The domain's own list",
    "connected": "Written by another model",
}
# A recipe's field, then its name, range, step and meaning.
_NUMBERS = {
    "target_strength": ("Target strength", 0, 0.7, 0.005, "The share of green tokens to gain."),
    "delta": ("δ", 0.1, 20, 0.1, "Higher is found in fewer replies, and changes answers more."),
    "gamma": ("γ", 0.05, 0.95, 0.05, "The share of token pairs that are green."),
    "regulariser_weight": ("λ", 0.01, 100, 0.5, "Higher keeps other text closer to how it was."),
    "domain_share": ("Mix", 0.05, 0.95, 0.05, "The domain's share of the training text."),
}


class RecipeForm(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.preset, self.writer = QComboBox(), QComboBox()
        for choice, options in ((self.preset, _RECIPES), (self.writer, _POOLS)):
            for name, title in options.items():
                choice.addItem(title, name)
        self.numbers: dict[str, QDoubleSpinBox] = {}
        for field, (_, least, most, step, meaning) in _NUMBERS.items():
            self.numbers[field] = box = QDoubleSpinBox(decimals=3, minimum=least, maximum=most)
            box.setSingleStep(step)
            box.setToolTip(meaning)
        self.numbers["target_strength"].setSpecialValueText("None")
        self.steps, self.batch = number_box(10**7, "Automatic"), number_box(10**6, "Automatic")
        self.llama_cpp = PathField(
            lambda: choose_folder(self, "A llama.cpp checkout"), "Only for Gemma, GPT-2 and others"
        )
        self.picker = SuspectPicker(workspace, helper=True)
        self.picker.hide()
        self.writer.currentIndexChanged.connect(
            lambda: self.picker.setVisible(self.writer.currentData() == "connected")
        )
        self.preset.currentIndexChanged.connect(self._show_preset)
        self._show_preset()
        numbers = [(_NUMBERS[field][0], box) for field, box in self.numbers.items()]
        choices = form(
            ("Recipe", self.preset),
            ("Audit prompts", self.writer),
            ("llama.cpp checkout", self.llama_cpp),
        )
        fields = row(
            choices,
            form(*numbers[:4]),
            form(*numbers[4:], ("Most steps", self.steps), ("Batch tokens", self.batch)),
        )
        fields.setSpacing(28)
        fields.setStretch(0, 1)
        self.setLayout(column(fields, self.picker))

    def recipe(self, minutes: float | None) -> Recipe:
        numbers = {field: box.value() for field, box in self.numbers.items()}
        return preset(
            self.preset.currentData(),
            minutes=minutes,
            steps=int(self.steps.value()) or None,
            **numbers,
        )

    def pool(self) -> Pool:
        chosen: Pool = self.writer.currentData()
        return self.picker.suspect() if self.writer.currentData() == "connected" else chosen

    def batch_tokens(self) -> int | None:
        return int(self.batch.value()) or None

    def checkout(self) -> Path | None:
        return self.llama_cpp.optional_path()

    def _show_preset(self) -> None:
        recipe = preset(self.preset.currentData())
        for field, box in self.numbers.items():
            box.setValue(getattr(recipe, field))
