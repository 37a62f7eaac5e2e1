"""The list of an audit's replies, which can be searched, beside the selected one."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import overload

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QSplitter

from semfp.audit.looks import Look
from semfp.audit.plan import Claim
from semfp.suspects.interface import Reply
from semfp.watermark.reading import normalised
from semfp.workspace import Workspace
from semfp_gui.bridge import JobRunner, as_job
from semfp_gui.widgets.basics import column, holding, named
from semfp_gui.widgets.listing import Listing
from semfp_gui.widgets.reply_detail import ReplyDetail

_TITLES = ("Number", "Prompt", "Reply was", "Score after")
_TYPING_PAUSE_MS = 200


class _Row(Sequence[str]):
    """Its cells are made only if they come into view."""

    __slots__ = ("look", "reply")

    def __init__(self, reply: Reply, look: Look) -> None:
        self.reply, self.look = reply, look

    def __len__(self) -> int:
        return len(_TITLES)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        return (
            f"{self.reply.number:,}",
            " ".join(self.reply.prompt[:200].split()),
            self._kind(),
            f"{max(score.z for score in self.look.scores):.1f}",
        )[index]

    def holds(self, wanted: str) -> bool:
        texts = (self.reply.prompt, self.reply.text, self._kind())
        return any(wanted in normalised(each).casefold() for each in texts)

    def _kind(self) -> str:
        return "refused" if self.look.refused else self.look.usability


class RepliesPane(QSplitter):
    selected = Signal(int)  # The reply's number.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(childrenCollapsible=False)
        self._all: list[_Row] = []
        self._shown: list[_Row] = []
        self._wanted = ""
        self.search = named(
            "Search the replies", QLineEdit(placeholderText="Search prompts and replies")
        )
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self.search.textChanged.connect(lambda: self._typing.start())
        self._typing.timeout.connect(self._start_searching)
        self._searching = JobRunner(self)
        self._searching.succeeded.connect(self._show_found)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        self.table = Listing("Replies", _TITLES, widest_column=1)
        self.table.selected.connect(self._show_selected)
        self.detail = ReplyDetail(workspace)
        layout = column(self.search, self.table)
        layout.setSpacing(4)
        self.addWidget(holding(layout))
        self.addWidget(self.detail)
        self.setSizes([1000, 1000])

    def clear(self) -> None:
        self._all = []
        self._show([], "")
        self.search.clear()
        self.detail.clear()

    def extend(self, rows: Sequence[tuple[Reply, Look]], claim: Claim) -> None:
        """Replies are coloured with `claim`, the fingerprint that they match best."""
        self.detail.colour_with(claim)
        new = [_Row(*each) for each in rows]
        self._all += new
        self._add(new)

    def select(self, number: float) -> None:
        """The nearest reply, even if the search hides it."""
        if not self._all:
            return
        wanted = min(max(1, round(number)), len(self._all))
        if self._wanted and not self._all[wanted - 1].holds(self._wanted):
            self.search.clear()
            self._show(self._all[:], "")
        at = bisect_left(self._shown, wanted, key=lambda each: each.reply.number)
        self.table.selectRow(at)
        self.table.scrollTo(self.table.currentIndex())

    def _add(self, rows: list[_Row]) -> None:
        rows = [each for each in rows if each.holds(self._wanted)] if self._wanted else rows
        self._shown += rows
        self.table.add_rows(rows)

    def _show(self, rows: list[_Row], wanted: str) -> None:
        self._shown, self._wanted = rows, wanted
        self.table.if_empty = "No reply holds that text." if wanted else "Replies appear here."
        self.table.show_rows(rows, select=None)

    def _typed(self) -> str:
        return normalised(self.search.text()).strip().casefold()

    def _start_searching(self) -> None:
        wanted, source, count = self._typed(), self._all, len(self._all)

        def search() -> tuple[str, list[_Row], int, list[_Row]]:
            return wanted, source, count, [each for each in source[:count] if each.holds(wanted)]

        if wanted != self._wanted:
            self._searching.start(as_job("", search))

    def _show_found(self, result: tuple[str, list[_Row], int, list[_Row]]) -> None:
        wanted, source, count, found = result
        if wanted == self._typed() and source is self._all:
            self._show(found, wanted)
            self._add(self._all[count:])
        else:
            self._start_searching()

    def _show_selected(self) -> None:
        if (at := self.table.current) is not None:
            self.detail.show_reply(self._shown[at].reply)
            self.selected.emit(self._shown[at].reply.number)
