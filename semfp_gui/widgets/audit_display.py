"""One audit, live or stored: its verdict in words, its figures, its curve and its replies."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QSizeF, Qt
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSplitter, QWidget

from semfp.audit.looks import Look
from semfp.audit.runner import Looked, Started
from semfp.audit.spend_cap import billed_tokens
from semfp.audit.standing import Standing
from semfp.audit.store import Audit, AuditStore
from semfp.audit.wording import Summary, summarise
from semfp.events import Event
from semfp.suspects.interface import Reply
from semfp.workspace import Workspace
from semfp_gui.widgets.basics import STRETCH, column, holding, label, named, row
from semfp_gui.widgets.curves import ZPlot
from semfp_gui.widgets.replies import RepliesPane

_MOST_DETAIL_LINES = 5
_FIGURES = {
    "Score": "How far the replies follow your key. Chance gives about 0.",
    "Boundary": "The score at which the verdict becomes “detected”.",
    "Evidence": "Each bit halves the chance of a coincidence.",
    "Replies": "How many have been scored so far.",
    "Unweighted Z": "The published method's score. It decides nothing.",
    "Spent": "What the service bills. A token is a piece of a word.",
}
_COLLECTING = Summary(
    "inconclusive",
    "No verdict yet: collecting replies.",
    [
        "If the suspect carries the fingerprint, the solid curve climbs to the dashed boundary. "
        "If not, it wanders near the grey band. Watching, pausing and stopping are all safe."
    ],
)


class AuditDisplay(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._store = AuditStore(workspace)
        self.audit: Audit | None = None
        self.standing: Standing | None = None
        self.price = 0.0  # Of a million tokens, if the audit has no spending cap to say.
        self._billed = 0

        self.headline = label(role="heading")
        self.details = named("About the verdict", QPlainTextEdit(readOnly=True))
        self.details.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.details.setProperty("role", "plain")
        self.details.document().setDocumentMargin(0)
        self.details.document().documentLayout().documentSizeChanged.connect(self._fit_details)
        self._banner = QFrame()
        layout = column(self.headline, self.details)
        layout.setContentsMargins(16, 10, 10, 8)
        layout.setSpacing(4)
        self._banner.setLayout(layout)

        self._figures = {name: label("–", "heading", wrap=False) for name in _FIGURES}
        self._tiles = {}
        for name, value in self._figures.items():
            value.setAccessibleDescription(f"{name}. {_FIGURES[name]}")
            tile = column(
                row(label(name, wrap=False), value, STRETCH),
                label(_FIGURES[name], "small"),
                STRETCH,
            )
            tile.setSpacing(0)
            self._tiles[name] = holding(tile)
        figures = row(*self._tiles.values())
        figures.setSpacing(16)
        for at in range(len(self._tiles)):
            figures.setStretch(at, 1)

        self.plot, self.replies = ZPlot(), RepliesPane(workspace)
        self.plot.clicked.connect(self.replies.select)
        self.replies.selected.connect(self.plot.mark)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.plot)
        splitter.addWidget(self.replies)
        splitter.setSizes([1100, 1000])
        whole = column(self._banner, figures, splitter)
        whole.setSpacing(6)
        whole.setStretch(2, 1)
        self.setLayout(whole)
        self._show_summary(_COLLECTING)

    def show_events(self, events: list[Event]) -> None:
        looked: list[Looked] = []
        for event in events:
            if isinstance(event, Started):
                looked = []
                self._begin(event)
            elif isinstance(event, Looked):
                looked.append(event)
        if looked:
            self._extend([(each.reply, each.look) for each in looked], looked[-1].standing)

    def settle(self) -> None:
        """Call when no more replies are coming, to word the verdict as it finally stands."""
        if self.audit and self.standing:
            self.audit = self._store.audit(self.audit.id)
            self._show_summary(summarise(self.audit, self.standing))

    def _begin(self, started: Started) -> None:
        self.audit = started.audit
        self._billed = 0
        self._tiles["Spent"].setVisible(started.audit.plan.suspect.kind == "api")
        self.plot.begin(started.audit.plan)
        self.replies.clear()
        self._extend(list(zip(started.replies, started.looks, strict=False)), started.standing)

    def _extend(self, rows: Sequence[tuple[Reply, Look]], standing: Standing) -> None:
        assert self.audit
        self.standing, leading = standing, standing.leading
        self.plot.extend([look for _, look in rows], standing)
        self.replies.extend(rows, leading.claim)
        self._billed += billed_tokens(reply for reply, _ in rows)
        price = cap.price_per_million_tokens if (cap := self.audit.spend_cap) else self.price
        values = (
            f"{leading.score.z:.1f}",
            f"{standing.plan.spending.boundary(max(1, standing.queries)):.1f}",
            f"{math.floor(leading.bits)} bits",
            f"{standing.queries:,}",
            f"{leading.score.paper_z:.1f}",
            f"{self._billed * price / 1e6:,.2f}" if price else f"{self._billed:,} tokens",
        )
        for figure, value in zip(self._figures.values(), values, strict=True):
            figure.setText(value)
        self._show_summary(summarise(self.audit, standing) if standing.matches else _COLLECTING)

    def _fit_details(self, size: QSizeF) -> None:
        lines = min(max(2, round(size.height())), _MOST_DETAIL_LINES)  # The height counts lines.
        self.details.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 4)

    def _show_summary(self, summary: Summary) -> None:
        self.headline.setText(summary.headline)
        if (details := "\n".join(summary.details)) != self.details.toPlainText():
            scrolled = self.details.verticalScrollBar().value()
            self.details.setPlainText(details)
            self.details.verticalScrollBar().setValue(scrolled)
        if self._banner.property("verdict") != summary.verdict:
            self._banner.setProperty("verdict", summary.verdict)
            self._banner.style().polish(self._banner)
