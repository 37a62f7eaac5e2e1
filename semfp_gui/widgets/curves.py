"""The curves of audits and of training."""

import html
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PySide6.QtWidgets import QWidget

from semfp.audit.looks import Look
from semfp.audit.plan import Plan
from semfp.audit.standing import Standing
from semfp.audit.store import Audit
from semfp.audit.wording import audit_name
from semfp.events import Event, TrainingStep
from semfp_gui.widgets.basics import column, label, row
from semfp_gui.widgets.plot import BOUNDARY, Pen, Plot, thinned

MOST_OVERLAID = 12
_NAME_CHARACTERS = 28


class ZPlot(Plot):
    """The score that decides, against the boundary that it must reach."""

    def __init__(self) -> None:
        super().__init__("Replies", "Score (Z)")
        self._looks: list[Look] = []

    def begin(self, plan: Plan) -> None:
        self.clear()
        self._looks = looks = list[Look]()
        self._point = cache(lambda index: _point(looks[index], plan))
        # A fingerprint's name can hold no HTML.
        names = [claim.name for claim in plan.claims] if len(plan.claims) > 1 else ["The suspect"]
        self.curves = [
            self.line(name if at < MOST_OVERLAID else None, Pen.nth(at))
            for at, name in enumerate(names)
        ]
        self.boundary = self.line("Boundary", BOUNDARY)
        self._band = self.band("Chance (decoy keys)")
        self._paper = self.line("Unweighted Z", Pen(lambda c: c.muted, 1, (1, 3)))
        self._crossings = self.dots("o", lambda c: c.limit)
        self.marker = self.dots("d", lambda c: c.ink)

    def extend(self, looks: Sequence[Look], standing: Standing) -> None:
        self._looks += looks
        if not self._looks:
            return
        crossings = [
            (finding.detected_at, self._looks[finding.detected_at - 1].scores[index].z)
            for index, finding in enumerate(standing.findings)
            if finding.detected_at
        ]
        shown = thinned(len(self._looks), *(reply - 1 for reply, _ in crossings))
        series = np.array([self._point(index) for index in shown.tolist()]).T
        lines = [self.boundary, self._paper, *self._band, *self.curves]
        for line, values in zip(lines, series, strict=True):
            line.setData(shown + 1, values)
        self._crossings.setData([reply for reply, _ in crossings], [z for _, z in crossings])
        _fit_scores(self, len(self._looks), series)

    def mark(self, number: int) -> None:
        self.marker.setData([number], [max(each.z for each in self._looks[number - 1].scores)])


def _point(look: Look, plan: Plan) -> tuple[float, ...]:
    first, boundary = look.scores[0], plan.spending.boundary(look.number)
    return (boundary, first.paper_z, *(first.decoy_range or (0, 0)), *(s.z for s in look.scores))


def _fit_scores(plot: Plot, replies: int, scores: Any) -> None:
    plot.show_range(replies, min(-2, np.min(scores)), np.max(scores) + 1)


class Overlay(Plot):
    """Several audits. Each has a boundary of its own, so the highest is drawn."""

    def __init__(self) -> None:
        super().__init__("Replies", "Score (Z)", legend_columns=3)
        self._shown: list[str] = []
        self.curves: list[Any] = []

    def show_curves(self, curves: list[tuple[Audit, list[tuple[int, float]]]]) -> None:
        curves = [(audit, points) for audit, points in curves if points]
        if self._shown != (ids := [audit.id for audit, _ in curves]):
            self.clear()
            self._shown = ids
            self.curves = [self.line(_legend(a), Pen.nth(at)) for at, (a, _) in enumerate(curves)]
            self._boundary = self.line("Boundary" if curves else None, BOUNDARY)
        if not curves:
            return
        for line, (_, points) in zip(self.curves, curves, strict=True):
            line.setData(*np.array(points).T)
        last = max(points[-1][0] for _, points in curves)
        numbers = np.unique(np.geomspace(1, max(10, last), 60).astype(int)).tolist()
        limits = [max(a.plan.spending.boundary(n) for a, _ in curves) for n in numbers]
        self._boundary.setData(numbers, limits)
        scores = [*limits, *(z for _, points in curves for _, z in points)]
        _fit_scores(self, last, scores)


def _legend(audit: Audit) -> str:
    name = audit_name(audit.plan)
    return html.escape(
        name if len(name) <= _NAME_CHARACTERS else f"{name[: _NAME_CHARACTERS - 1]}…"
    )


def trial_plot(curves: dict[str, list[float]]) -> Plot:
    """A release check's short audits."""
    plot = Plot("Replies", "Score (Z)", legend_columns=3)
    plot.setFixedHeight(320)
    pens = {
        "Marked": Pen.nth(0),
        "Marked, 4-bit": Pen(lambda c: c.signal, dashes=(1, 2)),
        "Unmarked": Pen(lambda c: c.muted),
        "Off the domain": Pen(lambda c: c.ink, dashes=(6, 2, 1, 2)),
        "Boundary": BOUNDARY,
    }
    for name, scores in curves.items():
        plot.line(name, pens[name]).setData(np.arange(len(scores)) + 1, scores)
    every = [z for scores in curves.values() for z in scores]
    _fit_scores(plot, len(curves["Boundary"]), every)
    return plot


class TrainingPlots(QWidget):
    def __init__(self) -> None:
        super().__init__()
        gains = Plot("Training steps", "Extra green tokens (%)")
        losses = Plot("Training steps", "Loss")
        self.lines = [
            gains.line("In the domain", Pen.nth(0)),
            gains.line("Elsewhere", BOUNDARY),
            losses.line("Watermark", Pen.nth(0)),
            losses.line("Regulariser", BOUNDARY),
        ]
        self._plots = (gains, losses)
        self._rows: list[Any] = []
        explanation = label(
            "Green tokens are the pieces of words that your key favours. Their share should rise "
            "in the domain, and nowhere else. A loss is how far the model is from its goal.",
            "note",
        )
        layout = column(explanation, row(gains, losses))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.clear()

    def clear(self) -> None:
        self._rows = []
        for line in self.lines:
            line.setData([], [])
        for plot in self._plots:
            plot.show_range(0, 0, 1)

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
            shown = thinned(len(self._rows))
            series = np.array([self._rows[index] for index in shown]).T
            for line, values in zip(self.lines, series, strict=True):
                line.setData(shown + 1, values)
            for plot, values in zip(self._plots, (series[:2], series[2:]), strict=True):
                plot.show_range(len(self._rows), min(0, values.min()), 1.05 * values.max())
