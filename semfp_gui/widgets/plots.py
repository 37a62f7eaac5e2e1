"""The live curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from semfp.audit.looks import Look
from semfp.audit.plan import Plan
from semfp.audit.standing import Standing
from semfp.events import Event, TrainingStep
from semfp_gui import theme
from semfp_gui.widgets.basics import row

_MOST_POINTS = 600  # About one to a pixel or two; more only slows the drawing.


def _plot(x_name: str, y_name: str) -> Any:
    widget = pg.PlotWidget(background=theme.CARD)
    widget.setAntialiasing(True)
    widget.setAccessibleName(f"{y_name} against {x_name}")
    widget.setMinimumHeight(170)
    widget.setMenuEnabled(False)
    widget.setMouseEnabled(False, False)
    widget.hideButtons()
    widget.showGrid(y=True, alpha=0.15)
    widget.getPlotItem().layout.setContentsMargins(4, 4, 14, 4)
    for side, name in (("bottom", x_name), ("left", y_name)):
        axis = widget.getAxis(side)
        axis.setPen(theme.MUTED)
        axis.setTextPen(theme.MUTED)
        axis.setLabel(name)
        axis.enableAutoSIPrefix(False)
    widget.addLegend(offset=(8, 2), colCount=4, labelTextColor=theme.INK, horSpacing=24)
    return widget


def _line(plot: Any, name: str | None, colour: str, **pen: object) -> Any:
    return plot.plot(name=name, pen=pg.mkPen(colour, **{"width": 2, **pen}), antialias=True)


def _thinned(length: int, *kept: int) -> Any:
    spread = np.linspace(0, length - 1, min(length, _MOST_POINTS)).astype(int)
    return np.union1d(spread, np.array(kept, int))


class ZPlot(QWidget):
    """The score that decides, against the boundary that it must reach."""

    def __init__(self) -> None:
        super().__init__()
        self._plot = _plot("Replies", "Score (Z)")
        self._plot.getAxis("bottom").setStyle(maxTickLevel=0)
        self.setLayout(row(self._plot))
        self._rows: list[tuple[float, ...]] = []

    def begin(self, plan: Plan) -> None:
        self._plot.clear()
        self._rows = []
        self._band = [_line(self._plot, None, theme.DECOY_BAND, width=1) for _ in range(2)]
        band = pg.FillBetweenItem(*self._band, brush=theme.DECOY_BAND)
        band.setZValue(-1)
        self._plot.addItem(band)
        # A legend renders HTML. A fingerprint's name can hold none; a recipient's could.
        names = [claim.name for claim in plan.claims] if len(plan.claims) > 1 else ["The suspect"]
        colours = [theme.SIGNAL, *theme.OTHER_CURVES * len(names)]
        self.curves = [_line(self._plot, *each) for each in zip(names, colours, strict=False)]
        self.boundary = _line(self._plot, "Boundary", theme.LIMIT, style=Qt.PenStyle.DashLine)
        _line(self._plot, "Decoy keys", theme.DECOY_BAND, width=8)
        self._paper = _line(
            self._plot, "Unweighted Z", theme.MUTED, width=1, style=Qt.PenStyle.DotLine
        )
        self._crossings = self._plot.plot(
            pen=None, symbol="o", symbolSize=11, symbolBrush=theme.LIMIT, symbolPen=theme.CARD
        )

    def extend(self, looks: Sequence[Look], standing: Standing) -> None:
        for look in looks:
            first = look.scores[0]
            boundary = standing.plan.spending.boundary(look.number)
            zs = (score.z for score in look.scores)
            self._rows.append((boundary, first.paper_z, *(first.decoy_range or (0, 0)), *zs))
        if not self._rows:
            return
        crossings = [
            (finding.detected_at, self._rows[finding.detected_at - 1][4 + index])
            for index, finding in enumerate(standing.findings)
            if finding.detected_at
        ]
        shown = _thinned(len(self._rows), *(reply - 1 for reply, _ in crossings))
        series = np.array([self._rows[index] for index in shown]).T
        lines = [self.boundary, self._paper, *self._band, *self.curves]
        for line, values in zip(lines, series, strict=True):
            line.setData(shown + 1, values)
        self._crossings.setData([reply for reply, _ in crossings], [z for _, z in crossings])
        self._plot.setXRange(0, max(10, len(self._rows)), padding=0.01)
        self._plot.setYRange(min(-2, series.min()), 1.25 * series.max() + 1, padding=0.02)


def trial_plot(curves: dict[str, list[float]]) -> QWidget:
    """A release check's short audits."""
    plot = _plot("Replies", "Score (Z)")
    plot.setFixedHeight(320)
    plot.getPlotItem().legend.setColumnCount(3)
    pens = {
        "Marked": (theme.SIGNAL, Qt.PenStyle.SolidLine),
        "Marked, 4-bit": (theme.SIGNAL, Qt.PenStyle.DotLine),
        "Unmarked": (theme.MUTED, Qt.PenStyle.SolidLine),
        "Off the domain": (theme.INK, Qt.PenStyle.DashDotLine),
        "Boundary": (theme.LIMIT, Qt.PenStyle.DashLine),
    }
    for name, scores in curves.items():
        colour, style = pens[name]
        _line(plot, name, colour, style=style).setData(range(1, len(scores) + 1), scores)
    every = [z for scores in curves.values() for z in scores]
    plot.setYRange(min(-2, *every), 1.4 * max(every))  # Room for the legend.
    widget: QWidget = plot
    return widget


class TrainingPlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        gains = _plot("Training steps", "Extra green tokens (%)")
        losses = _plot("Training steps", "Loss")
        self.lines = [
            _line(gains, "In the domain", theme.SIGNAL),
            _line(gains, "Elsewhere", theme.LIMIT),
            _line(losses, "Watermark", theme.SIGNAL),
            _line(losses, "Regulariser", theme.LIMIT),
        ]
        self._plots = (gains, losses)
        self._rows: list[Any] = []
        self.setLayout(row(gains, losses))

    def clear(self) -> None:
        self._rows = []
        for line in self.lines:
            line.setData([], [])

    def show_events(self, events: list[Event]) -> None:
        steps = [event for event in events if isinstance(event, TrainingStep)]
        for step in steps:
            if step.step == 1:  # Of the next recipient's copy.
                self._rows = []
            gains = 100 * step.green_gain_in_domain, 100 * step.green_gain_elsewhere
            values = np.array([*gains, step.watermark_loss, step.regulariser_loss])
            # A step sees a few chats, so its figures are noisy: draw their moving average.
            last = self._rows[-1] if self._rows else values
            self._rows.append(last + (values - last) * max(0.05, 1 / step.step))
        if steps:
            shown = _thinned(len(self._rows))
            series = np.array([self._rows[index] for index in shown]).T
            for line, values in zip(self.lines, series, strict=True):
                line.setData(shown + 1, values)
            for plot, values in zip(self._plots, (series[:2], series[2:]), strict=True):
                plot.setYRange(min(0, values.min()), 1.2 * values.max())  # Room for the legend.
