"""Small builders that the pages share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from semfp.errors import InputError

STRETCH = None
BACK = "‹"  # How the text of a page's way back begins.
Widget = TypeVar("Widget", bound=QWidget)
Item = QWidget | QLayout | None


def label(text: str = "", role: str = "", *, wrap: bool = True) -> QLabel:
    """Always plain text: Qt would otherwise render a suspect's words as HTML."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget


def named(name: str, widget: Widget) -> Widget:
    """For screen readers, where no label stands beside the widget."""
    widget.setAccessibleName(name)
    if inner := widget.focusProxy():
        inner.setAccessibleName(name)
    return widget


def number_box(maximum: float, at_zero: str, decimals: int = 0) -> QDoubleSpinBox:
    widget = QDoubleSpinBox(decimals=decimals, maximum=maximum)
    widget.setSpecialValueText(at_zero)
    return widget


def button(text: str, action: Callable[[], object], *, primary: bool = False) -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", "primary" if primary else "")
    widget.setAutoDefault(True)  # So that Enter presses it, as Space does.
    widget.clicked.connect(lambda: action())
    return widget


def menu_button(text: str) -> tuple[QPushButton, QMenu]:
    widget = QPushButton(f"{text} ")
    widget.setMenu(menu := QMenu(widget))
    return widget, menu


def title_label(text: str) -> QLabel:
    """It takes the room that is left, and a long one is cut rather than widen the window."""
    widget = label(text, "title", wrap=False)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def folded(text: str, content: QWidget) -> QCheckBox:
    """The box that shows `content`, which starts hidden."""
    content.hide()
    box = QCheckBox(text)
    box.toggled.connect(content.setVisible)
    return box


def row(*items: Item) -> QBoxLayout:
    return _fill(QHBoxLayout(), items)


def column(*items: Item) -> QBoxLayout:
    return _fill(QVBoxLayout(), items)


def halves(left: Item, right: Item) -> QBoxLayout:
    layout = row(left, right)
    layout.setStretch(0, 1)
    layout.setStretch(1, 1)
    return layout


def page_title(title: str | QLabel, back: QPushButton, *actions: QWidget) -> QBoxLayout:
    layout = row(back, title_label(title) if isinstance(title, str) else title, *actions)
    layout.setStretch(1, 1)
    return layout


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(holding(layout))
    return area


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def card(*items: Item) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "card")
    layout = column(*items)
    layout.setContentsMargins(16, 14, 16, 14)
    frame.setLayout(layout)
    return frame


def form(*fields: tuple[str, QWidget]) -> QFormLayout:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(8)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields:
        if name:
            named(name, field)
        title = label(name, wrap=False)
        title.setBuddy(field)
        layout.addRow(title, field)
    return layout


def offer(choice: QComboBox, names: Sequence[str]) -> None:
    """Replace the options. The selection stays if it can, or else falls on the newest."""
    selected = choice.currentText()
    choice.clear()
    choice.addItems(names)
    choice.setCurrentIndex(names.index(selected) if selected in names else len(names) - 1)


class PathField(QWidget):
    """A path that can be typed, or picked with `choose`, which returns "" if it is dismissed."""

    def __init__(self, choose: Callable[[], str], hint: str = "") -> None:
        super().__init__()
        self.edit = QLineEdit(placeholderText=hint)
        self.edit.setAcceptDrops(False)  # It would take a dropped file as the text of its URL.
        self.setFocusProxy(self.edit)
        self._row = row(self.edit)
        self.setLayout(self._row)
        self.add_browser("Browse…", choose)

    def add_browser(self, text: str, choose: Callable[[], str]) -> None:
        self._row.addWidget(button(text, lambda: self.edit.setText(choose() or self.edit.text())))

    def text(self) -> str:
        return self.edit.text().strip().strip('"')  # Windows copies paths with quotation marks.

    def optional_path(self) -> Path | None:
        return Path(self.text()) if self.text() else None

    def path(self, needed_for: str) -> Path:
        if not self.text():
            raise InputError(f"Choose {needed_for}.")
        return Path(self.text())


def _fill(layout: QBoxLayout, items: Sequence[Item]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(10)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
