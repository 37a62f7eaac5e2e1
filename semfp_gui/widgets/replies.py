"""The list of an audit's replies, and one reply with its colours."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QFont, QTextCharFormat
from PySide6.QtWidgets import QSplitter, QTableView, QTextEdit

from semfp.audit.highlight import Highlighter, Piece
from semfp.audit.looks import Look
from semfp.audit.plan import Claim
from semfp.suspects.interface import Reply
from semfp.workspace import Workspace
from semfp_gui import theme
from semfp_gui.bridge import JobRunner, as_job
from semfp_gui.widgets.basics import as_list, named

_Index = QModelIndex | QPersistentModelIndex
_TITLES = ("No.", "Prompt", "Tokens", "Reply was", "Z after")


class _RepliesModel(QAbstractTableModel):
    def __init__(self, parent: QSplitter) -> None:
        super().__init__(parent)
        self.rows: list[tuple[Reply, Look]] = []

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        named = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _TITLES[section] if named else None

    def data(self, index: _Index, role: int = 0) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        reply, look = self.rows[index.row()]
        return (
            f"{reply.number:,}",
            " ".join(reply.prompt[:200].split()),
            f"{look.tokens:,}",
            "refused" if look.refused else look.usability,
            f"{max(score.z for score in look.scores):.1f}",
        )[index.column()]


class RepliesPane(QSplitter):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(childrenCollapsible=False)
        self._workspace = workspace
        self._model = _RepliesModel(self)
        self._claim: Claim | None = None
        self._highlighter: Highlighter | None = None
        self._unlocking = JobRunner(self)  # Colours need the key, and a keyring can block.
        self._unlocking.succeeded.connect(self._on_unlocked)
        self._unlocking.failed.connect(self._show_without_colours)

        self.table = named("Replies", QTableView())
        self.table.setModel(self._model)
        as_list(self.table, widest_column=1)
        self.table.verticalHeader().setDefaultSectionSize(24)
        for position, width in ((0, 55), (2, 60), (3, 90), (4, 60)):
            self.table.setColumnWidth(position, width)
        self.table.selectionModel().currentRowChanged.connect(self._show_selected)
        self.detail = named("The selected reply", QTextEdit(readOnly=True))
        self.detail.setPlaceholderText("Select a reply to see its green and red tokens.")
        self.addWidget(self.table)
        self.addWidget(self.detail)
        self.setSizes([1000, 1000])

    def clear(self) -> None:
        self._model.beginResetModel()
        self._model.rows = []
        self._model.endResetModel()
        self.detail.clear()

    def extend(self, rows: Sequence[tuple[Reply, Look]], claim: Claim) -> None:
        """Replies are coloured with `claim`, the fingerprint that they match best."""
        if claim != self._claim:
            self._claim, self._highlighter = claim, None
        if rows:
            first = len(self._model.rows)
            self._model.beginInsertRows(QModelIndex(), first, first + len(rows) - 1)
            self._model.rows += rows
            self._model.endInsertRows()

    def _show_selected(self) -> None:
        reply, claim = self._selected(), self._claim
        if reply and self._highlighter:
            self._write(reply, self._highlighter.pieces(reply))
        elif reply and claim:
            self._unlocking.start(as_job("", lambda: (claim, Highlighter(self._workspace, claim))))

    def _on_unlocked(self, result: tuple[Claim, Highlighter]) -> None:
        self._highlighter = result[1] if result[0] == self._claim else None
        self._show_selected()

    def _show_without_colours(self, reason: str) -> None:
        if reply := self._selected():
            self._write(reply, [Piece(reply.text, "unscored")], f"Colours are not shown. {reason}")

    def _selected(self) -> Reply | None:
        index = self.table.currentIndex()
        return self._model.rows[index.row()][0] if index.isValid() else None

    def _write(self, reply: Reply, pieces: list[Piece], note: str = "") -> None:
        formats = {name: QTextCharFormat() for name in ("green", "red", "unscored", "bold", "note")}
        formats["green"].setBackground(QColor(theme.GREEN_TOKEN))
        formats["green"].setFontUnderline(True)  # For those who cannot tell green from red.
        formats["red"].setBackground(QColor(theme.RED_TOKEN))
        formats["bold"].setFontWeight(QFont.Weight.Bold)
        formats["note"].setForeground(QColor(theme.MUTED))
        colours = [piece.colour for piece in pieces if piece.colour != "unscored"]
        if colours and self._claim:
            note = (
                f"{colours.count('green') / len(colours):.0%} of the tokens are green "
                f"(underlined). By chance, about {self._claim.profile.gamma:.0%} would be."
            )
        note = note or "Nothing in this reply is scored."

        self.detail.clear()
        cursor = self.detail.textCursor()
        cursor.insertText(f"{reply.prompt}\n", formats["bold"])
        cursor.insertText(f"{note}\n\n", formats["note"])
        for piece in pieces:
            cursor.insertText(piece.text, formats[piece.colour])
        if "".join(piece.text for piece in pieces) != reply.text.strip() or not reply.text:
            arrived = (reply.text or reply.raw)[:20_000]
            cursor.insertText(f"\n\nAs it arrived:\n{arrived}", formats["note"])
        self.detail.moveCursor(cursor.MoveOperation.Start)
