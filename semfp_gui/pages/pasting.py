"""Carrying prompts to a chat page and its replies back. No score or colour is shown here."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from semfp.audit.pasting import PastedCollection
from semfp.audit.planning import replies_for_a_verdict
from semfp.audit.wording import count
from semfp.errors import SemfpError
from semfp_gui.widgets.basics import STRETCH, button, card, column, label, named, page_title, row
from semfp_gui.widgets.dialogs import confirm


class PastingPage(QWidget):
    left = Signal()
    sealed = Signal(object)  # A `MakeJob` that scores the collection.

    def __init__(self, collection: PastedCollection) -> None:
        super().__init__()
        self._collection = collection
        self._query = collection.next_query()
        self.prompt = label(role="heading")
        self.progress, self.error = label(role="note"), label(role="error")
        self.reply = named("The page's reply", QPlainTextEdit(tabChangesFocus=True))
        self.copy_button = button("Copy prompt", self._copy)
        self.add_button = button(
            "Save, and copy the next prompt",
            lambda: self._add(self.reply.toPlainText()),
            primary=True,
        )
        self.refused_button = button("It would not answer", lambda: self._add(None))
        self.undo_button = button("Take back the last", lambda: self._try(collection.take_back))
        self.seal_button = button("Finish and score…", self._seal)
        self.back_button = button("‹ Back", self.left.emit)
        title = page_title(collection.plan.suspect.label, self.back_button, self.seal_button)
        asking = card(
            label("1. Start a new chat on the page, and send this:"),
            self.prompt,
            row(self.copy_button, STRETCH),
        )
        pasting = card(
            label("2. Paste its whole reply, whatever it says:"),
            self.reply,
            row(self.add_button, self.refused_button, STRETCH, self.undo_button),
        )
        layout = column(title, self.progress, asking, pasting, self.error)
        layout.setStretch(3, 1)
        self.setLayout(layout)
        self._refresh()

    def _refresh(self) -> None:
        self._query, saved = self._collection.next_query(), len(self._collection.replies())
        self.prompt.setText(self._query.prompt if self._query else "Every prompt is answered.")
        intact, weakened = replies_for_a_verdict(self._collection.plan)
        needs = f"An intact copy needs about {intact}, and a weakened one {weakened}. "
        self.progress.setText(
            f"{count(saved, 'reply', 'replies')} saved. {needs if intact and weakened else ''}"
            "You can leave and come back. The score stays hidden until you finish, so that it "
            "cannot sway which replies are kept."
        )
        for widget in (self.copy_button, self.add_button, self.refused_button, self.reply):
            widget.setEnabled(self._query is not None)
        for widget in (self.undo_button, self.seal_button):
            widget.setEnabled(bool(saved))

    def _copy(self) -> None:
        if self._query:
            QApplication.clipboard().setText(self._query.prompt)

    def _add(self, text: str | None) -> None:
        query = self._query
        if query and self._try(lambda: self._collection.add(query, text)):
            self.reply.clear()
            self.reply.setFocus()
            self._copy()

    def _try(self, change: Callable[[], None]) -> bool:
        try:
            change()
            self.error.clear()
        except SemfpError as error:
            self.error.setText(str(error))
        self._refresh()
        return not self.error.text()

    def _seal(self) -> None:
        if self.reply.toPlainText().strip():
            self.error.setText("Save or clear the reply in the box first.")
            return
        question = "Finish and show the score? No more replies can be added afterwards."
        if confirm(self, question):
            self.sealed.emit(self._collection.seal)
