"""A line plot that follows the theme, and can be saved as a picture."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsItem, QMenu, QWidget

from semfp.errors import InputError
from semfp.files import drafting
from semfp_gui.theme import Colours, colours
from semfp_gui.widgets.basics import row
from semfp_gui.widgets.dialogs import choose_destination

MOST_POINTS = 400  # More only slows the drawing.
_PNG_SCALE = 2
_DASHES = (None, (6, 2), (1, 2), (6, 2, 1, 2))


@dataclass(frozen=True)
class Pen:
    colour: Callable[[Colours], str]
    width: int = 2
    dashes: tuple[int, ...] | None = None

    @classmethod
    def nth(cls, number: int) -> "Pen":
        """Neighbours differ in their dashes as well as their colours."""
        return cls(lambda c: (c.signal, *c.others)[number % 5], dashes=_DASHES[number % 4])

    def made(self) -> Any:
        width = self.width * QGuiApplication.primaryScreen().devicePixelRatio()  # In real pixels.
        return pg.mkPen(self.colour(colours()), width=width, dash=self.dashes)


BOUNDARY = Pen(lambda c: c.limit, dashes=(4, 3))


class Plot(QWidget):
    clicked = Signal(float)  # Where along the bottom axis.

    def __init__(self, x_name: str, y_name: str, legend_columns: int = 5) -> None:
        super().__init__()
        self._view = view = pg.PlotWidget(enableMenu=False)
        self._names = {"bottom": x_name, "left": y_name}
        self._recolourings: list[Callable[[], object]] = []
        self.setAccessibleName(f"{y_name} against {x_name}")
        self.setMinimumHeight(150)
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        view.setAcceptDrops(False)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        view.setMouseEnabled(False, False)
        view.hideButtons()
        for side, tick_level in (("bottom", 0), ("left", 1)):
            view.getAxis(side).setStyle(maxTickLevel=tick_level)
            view.getAxis(side).setSIPrefixEnableRanges(())  # Or 2,000 replies would read as 2.
        view.scene().sigMouseClicked.connect(self._on_clicked)
        self._legend = view.addLegend(offset=(40, 1), colCount=legend_columns, horSpacing=24)
        self._legend.setParentItem(view.getPlotItem())  # In the margin, where no curve can reach.
        self._legend.layout.setContentsMargins(4, 3, 4, 0)
        # Or it would stay small in a picture that is saved at a larger scale.
        self._legend.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations, False)
        self._legend.mouseDragEvent = lambda event: event.ignore()
        self.setLayout(row(view))
        self.clear()
        self._recolour()

    def sizeHint(self) -> QSize:
        return QSize(400, 200)

    def clear(self) -> None:
        self._view.clear()
        self._recolourings = []
        self.show_range(0, -2, 8)

    def line(self, name: str | None, pen: Pen) -> Any:
        """A legend renders HTML, so `name` must be escaped if it comes from outside."""
        self._view.addItem(line := pg.PlotCurveItem(name=name, antialias=True))
        return self._kept(line, lambda: line.setPen(pen.made()))

    def band(self, name: str) -> list[Any]:
        """Returns its two edges."""
        edges = [self.line(None, Pen(lambda c: c.band, 1)) for _ in range(2)]
        fill = pg.FillBetweenItem(*edges)
        fill.setZValue(-1)
        self._view.addItem(self._kept(fill, lambda: fill.setBrush(colours().band)))
        self.line(name, Pen(lambda c: c.band, 8))
        return edges

    def dots(self, symbol: str, colour: Callable[[Colours], str]) -> Any:
        dots = pg.ScatterPlotItem(symbol=symbol, size=12, pen=None, pxMode=True, useCache=False)
        self._view.addItem(dots)
        return self._kept(dots, lambda: dots.setBrush(colour(colours())))

    def show_range(self, right: float, low: float, high: float) -> None:
        self._view.getPlotItem().layout.setContentsMargins(4, self._legend.height() + 4, 14, 4)
        self._view.setRange(xRange=(0, max(10, right)), yRange=(low, high), padding=0.015)
        self._view.scene().prepareForPaint()  # Left to the painting, it would ask for another.

    def ask_to_save(self, suffix: str) -> None:
        if out := choose_destination(self, "Save the plot", f"plot{suffix}"):
            self.save(out)

    def save(self, out: Path) -> None:
        if out.suffix.lower() not in (".png", ".svg"):
            raise InputError("A plot is saved as a .png or an .svg file.")
        size = self._view.size()
        with drafting(out) as draft:
            if out.suffix.lower() == ".png":
                image = QImage(size * _PNG_SCALE, QImage.Format.Format_RGB32)
                self._draw_on(image, image.size())
                image.save(str(draft))
            else:
                vectors = QSvgGenerator()
                vectors.setFileName(str(draft))
                vectors.setSize(size)
                vectors.setViewBox(self._view.rect())
                vectors.setResolution(self.logicalDpiX())
                vectors.setTitle(self.accessibleName())
                self._draw_on(vectors, size)

    def add_save_actions(self, menu: QMenu) -> None:
        for kind in ("PNG", "SVG"):
            menu.addAction(f"The plot as {kind}…", partial(self.ask_to_save, f".{kind.lower()}"))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.add_save_actions(menu := QMenu(self))
        menu.exec(event.globalPos())
        menu.deleteLater()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange) and self.layout():
            self._recolour()

    def _kept(self, item: Any, recolour: Callable[[], object]) -> Any:
        self._recolourings.append(recolour)
        recolour()
        return item

    def _draw_on(self, device: QPaintDevice, size: QSize) -> None:
        with QPainter(device) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            target = QRectF(0, 0, size.width(), size.height())
            painter.fillRect(target, colours().card)
            self._view.scene().render(painter, target, self._view.sceneRect())

    def _recolour(self) -> None:
        own = colours()
        self._view.setBackground(own.card)
        for side, name in self._names.items():
            axis = self._view.getAxis(side)
            axis.setPen(own.muted)
            axis.setTextPen(own.muted)
            axis.setLabel(name)
        self._legend.setLabelTextColor(own.ink)
        for _, text in self._legend.items:
            text.setText(text.text)
        for recolour in self._recolourings:
            recolour()

    def _on_clicked(self, event: Any) -> None:
        self.clicked.emit(self._view.getViewBox().mapSceneToView(event.scenePos()).x())


def thinned(length: int, *kept: int) -> Any:
    """Which points to draw. As a curve grows they stay the same ones, less every other."""
    stride = 2 ** (length // MOST_POINTS).bit_length()
    return np.union1d(np.arange(0, length, stride), [length - 1, *kept])
