"""One reply: with its colours, and as it arrived."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QColor, QFont, QFontDatabase, QTextCharFormat
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget, QTextEdit

from semfp.audit.highlight import Highlighter, Piece
from semfp.audit.plan import Claim
from semfp.suspects.interface import Reply
from semfp.workspace import Workspace
from semfp_gui.bridge import JobRunner, as_job
from semfp_gui.theme import colours
from semfp_gui.widgets.basics import named

_MOST_CHARACTERS = 20_000


class ReplyDetail(QTabWidget):
    _reply: Reply | None = None

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._claim: Claim | None = None
        self._highlighter: Highlighter | None = None
        self._unlocking = JobRunner(self)  # Colours need the key, and a keyring can block.
        self._unlocking.succeeded.connect(self._on_unlocked)
        self._unlocking.failed.connect(self._show_without_colours)
        self.coloured = named("The selected reply", QTextEdit(readOnly=True))
        self.coloured.setPlaceholderText("Select a reply, or click on the curve, to read it.")
        self.raw = named("The selected reply, as it arrived", QPlainTextEdit(readOnly=True))
        self.raw.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.setAccessibleName("Views of the selected reply")
        self.addTab(self.coloured, "Reply")
        self.addTab(self.raw, "As it arrived")

    def clear(self) -> None:
        self._reply = None
        self.coloured.clear()
        self.raw.clear()

    def colour_with(self, claim: Claim) -> None:
        if claim is not self._claim:
            self._claim, self._highlighter = claim, None

    def show_reply(self, reply: Reply) -> None:
        self._reply, claim = reply, self._claim
        parts = {"Sent": reply.request or reply.prompt, "Text": reply.text, "Record": reply.raw}
        self.raw.setPlainText(
            "\n\n".join(f"{name}:\n{text[:_MOST_CHARACTERS]}" for name, text in parts.items())
        )
        if self._highlighter:
            self._write(reply, self._highlighter.pieces(reply))
        elif claim:
            self._unlocking.start(as_job("", lambda: (claim, Highlighter(self._workspace, claim))))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._reply and self._highlighter:
            self.show_reply(self._reply)

    def _on_unlocked(self, result: tuple[Claim, Highlighter]) -> None:
        self._highlighter = result[1] if result[0] is self._claim else None
        if self._reply:
            self.show_reply(self._reply)

    def _show_without_colours(self, reason: str) -> None:
        if reply := self._reply:
            text = Piece(reply.text[:_MOST_CHARACTERS], "unscored")
            self._write(reply, [text], f"Colours are not shown. {reason}")

    def _write(self, reply: Reply, pieces: list[Piece], note: str = "") -> None:
        formats = {name: QTextCharFormat() for name in ("green", "red", "unscored", "bold", "note")}
        formats["green"].setBackground(QColor(colours().green_token))
        formats["green"].setFontUnderline(True)  # For those who cannot tell green from red.
        formats["red"].setBackground(QColor(colours().red_token))
        formats["bold"].setFontWeight(QFont.Weight.Bold)
        formats["note"].setForeground(QColor(colours().muted))
        scored = [piece.colour for piece in pieces if piece.colour != "unscored"]
        if scored and self._claim:
            note = (
                f"Your key favours {scored.count('green') / len(scored):.0%} of these pieces of "
                f"words (underlined). By chance it would be about {self._claim.profile.gamma:.0%}."
            )
        note = note or "Nothing in this reply is scored. “As it arrived” has all of it."

        self.coloured.clear()
        cursor = self.coloured.textCursor()
        cursor.beginEditBlock()
        cursor.insertText(f"{reply.prompt}\n", formats["bold"])
        cursor.insertText(f"{note}\n\n", formats["note"])
        for piece in pieces:
            cursor.insertText(piece.text, formats[piece.colour])
        cursor.endEditBlock()
        self.coloured.moveCursor(cursor.MoveOperation.Start)
