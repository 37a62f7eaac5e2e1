"""Tables of text that stay quick with thousands of rows."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView, QWidget

_Index = QModelIndex | QPersistentModelIndex
_ROWS_MEASURED = 40
_WIDEST, _PADDING = 340, 28


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QWidget, titles: Sequence[str]) -> None:
        super().__init__(parent)
        self.titles = titles
        self.rows: list[Sequence[str]] = []

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        return (
            self.titles[section] if role == 0 and orientation == Qt.Orientation.Horizontal else None
        )

    def data(self, index: _Index, role: int = 0) -> str | None:
        """Only the display role, which is 0. A tooltip would render a suspect's words as HTML."""
        return self.rows[index.row()][index.column()] if role == 0 else None


class Listing(QTableView):
    selected = Signal()

    def __init__(
        self, name: str, titles: Sequence[str], widest_column: int = 0, if_empty: str = ""
    ) -> None:
        super().__init__()
        self.if_empty, self._widest_column = if_empty, widest_column
        self._model = _Rows(self, titles)
        self.setModel(self._model)
        self.setAccessibleName(name)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 11)
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setHighlightSections(False)
        header.setSectionResizeMode(widest_column, QHeaderView.ResizeMode.Stretch)
        self.selectionModel().currentRowChanged.connect(self.selected)
        self._fit_columns()

    @property
    def rows(self) -> list[Sequence[str]]:
        return self._model.rows

    @property
    def current(self) -> int | None:
        return self.currentIndex().row() if self.currentIndex().isValid() else None

    def show_rows(self, rows: Sequence[Sequence[str]], select: int | None = 0) -> None:
        scrolled = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.rows = list(rows)
        self._model.endResetModel()
        self._fit_columns()
        self.verticalScrollBar().setValue(scrolled)
        if rows and select is not None:
            self.selectRow(select)
        else:
            self.selected.emit()

    def update_rows(self, rows: Sequence[Sequence[str]]) -> None:
        """The selection stays, unless rows have come or gone."""
        if len(rows) != len(self.rows):
            self.show_rows(rows)
        elif rows != self.rows:
            self._model.rows = list(rows)
            self._model.dataChanged.emit(
                self._model.index(0, 0), self._model.index(len(rows) - 1, len(rows[0]) - 1)
            )
            self._fit_columns()

    def add_rows(self, rows: Sequence[Sequence[str]]) -> None:
        if rows:
            first = len(self.rows)
            self._model.beginInsertRows(QModelIndex(), first, first + len(rows) - 1)
            self._model.rows += rows
            self._model.endInsertRows()
            if not first:
                self._fit_columns()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(
                    self.viewport().rect().adjusted(30, 0, -30, 0), flags, self.if_empty
                )

    def _fit_columns(self) -> None:
        """Qt's own fitting asks the model for every role of every cell, which is slow in Python."""
        step = 1 + len(self.rows) // _ROWS_MEASURED
        measure = self.fontMetrics().horizontalAdvance
        for at, cells in enumerate(zip(self._model.titles, *self.rows[::step], strict=True)):
            if at != self._widest_column:
                widest = max(measure(cell[:100]) for cell in set(cells))
                self.setColumnWidth(at, min(_WIDEST, widest + _PADDING))
