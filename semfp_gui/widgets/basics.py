"""Small builders that the pages share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from semfp.errors import InputError

STRETCH = None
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
    return widget


def number_box(maximum: float, at_zero: str, decimals: int = 0) -> QDoubleSpinBox:
    widget = QDoubleSpinBox(decimals=decimals, maximum=maximum)
    widget.setSpecialValueText(at_zero)
    return widget


def button(text: str, action: Callable[[], object], *, primary: bool = False) -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", "primary" if primary else "")
    widget.clicked.connect(lambda: action())
    return widget


def row(*items: Item) -> QBoxLayout:
    return _fill(QHBoxLayout(), items)


def column(*items: Item) -> QBoxLayout:
    return _fill(QVBoxLayout(), items)


def halves(left: Item, right: Item) -> QBoxLayout:
    layout = row(left, right)
    layout.setStretch(0, 1)
    layout.setStretch(1, 1)
    return layout


def page_title(text: str, back: QPushButton, *actions: QWidget) -> QBoxLayout:
    return row(back, label(text, "title", wrap=False), STRETCH, *actions)


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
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
        field.setAccessibleName(name)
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


def as_list(table: QTableView, widest_column: int) -> None:
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    header = table.horizontalHeader()
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    header.setHighlightSections(False)
    header.setSectionResizeMode(widest_column, QHeaderView.ResizeMode.Stretch)


class Listing(QTableWidget):
    def __init__(self, titles: Sequence[str], widest_column: int = 0) -> None:
        super().__init__(0, len(titles))
        self.setHorizontalHeaderLabels(titles)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setMinimumSectionSize(90)
        self.horizontalHeader().setMaximumSectionSize(600)
        as_list(self, widest_column)

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self.setRowCount(0)
        self.setRowCount(len(rows))
        self.model().blockSignals(True)  # Or the columns are measured again for every cell.
        for number, cells in enumerate(rows):
            for position, text in enumerate(cells):
                self.setItem(number, position, QTableWidgetItem(text))
        self.model().blockSignals(False)
        self.reset()
        self.horizontalHeader().resizeSections()
        self.selectRow(0)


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
