"""Symbols, painted by Qt. A layer keeps its pixels, so a frame paints only what has changed or come into view."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPen, QPixmap, QPolygonF, QRegion, QTransform

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.figures.net.marks import Disc, Font, Mark, Paint, Pen, Symbol, Text, colour_of, union
from hfpn_studio.figures.palettes import Palette
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import Box

DETAILED = 0.36  # the zoom below which text, dashes and the insides of nodes are too small to see
_SPECKS = 0.03  # the scale below which a node is a pixel, and one symbol stands for all that share its pixels
_HINTS = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing


@lru_cache(maxsize=16)
def font_of(font: Font) -> QFont:
    own = QFont()
    own.setPixelSize(font.size)
    own.setBold(font.bold)
    own.setHintingPreference(
        QFont.HintingPreference.PreferNoHinting
    )  # hinted letters change their spacing with the zoom
    return own


@lru_cache(maxsize=1 << 16)
def measure(text: str, font: Font) -> float:
    return QFontMetricsF(font_of(font)).horizontalAdvance(text)


@lru_cache(maxsize=1024)
def _pen(pen: Pen | None, palette: Palette, detailed: bool) -> QPen:
    if pen is None:
        return QPen(Qt.PenStyle.NoPen)
    own = QPen(QColor(colour_of(pen.colour, palette)), pen.width)
    own.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
    own.setCapStyle(Qt.PenCapStyle.FlatCap)
    if pen.dashes and detailed:
        own.setDashPattern(pen.dashes)
    if not detailed:  # a line that thinned with the zoom would fade away
        own.setCosmetic(True)
        own.setWidthF(0.5 if pen.width < 2 else 1.0)
    return own


@lru_cache(maxsize=1024)
def _brush(paint: Paint | None, palette: Palette) -> QBrush:
    return QBrush() if paint is None else QBrush(QColor(colour_of(paint, palette)))


@lru_cache(maxsize=1 << 16)
def _polygon(points: tuple[complex, ...]) -> QPolygonF:
    return QPolygonF([QPointF(point.real, point.imag) for point in points])


def paint_symbols(painter: QPainter, symbols: Iterable[Symbol], detailed: bool = True) -> None:
    """In the painter's own coordinates."""
    palette, base, at = theme.colours, painter.transform(), 0j
    painter.setRenderHints(_HINTS)
    pen: object = ()
    fill: object = ()
    for symbol in symbols:
        if symbol.at != at:
            painter.translate(symbol.at.real - at.real, symbol.at.imag - at.imag)
            at = symbol.at
        for mark in symbol.marks if detailed else _coarse(symbol.marks):
            if isinstance(mark, Text):
                painter.setPen(_pen(pen := Pen(mark.colour), palette, True))
                painter.setFont(font_of(mark.font))
                painter.drawText(QPointF(mark.centre.real - mark.width / 2, mark.baseline), mark.text)
                continue
            if mark.pen != pen:
                painter.setPen(_pen(pen := mark.pen, palette, detailed))
            if mark.fill != fill:
                painter.setBrush(_brush(fill := mark.fill, palette))
            if isinstance(mark, Disc):
                painter.drawEllipse(QPointF(mark.centre.real, mark.centre.imag), mark.radius, mark.radius)
            elif fill is not None or mark.points[0] == mark.points[-1]:
                painter.drawPolygon(_polygon(mark.points))
            else:
                painter.drawPolyline(_polygon(mark.points))
    painter.setTransform(base)


def _coarse(marks: tuple[Mark, ...]) -> list[Mark]:
    """The line of an arc, or the filled parts of anything else."""
    if not marks or isinstance(marks[0], Text):
        return []
    if marks[0].fill is None:
        return [marks[0]]
    return [mark for mark in marks[:2] if not isinstance(mark, Text) and mark.fill is not None]


def pixmap_of(symbols: Sequence[Symbol], size: QSize, ratio: float, largest: float = 1.0) -> QPixmap:
    """The symbols alone, as large as fits, on nothing."""
    pixmap = QPixmap(size * ratio)
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    box = union(symbol.box for symbol in symbols).grown(1)
    scale = min(size.width() / (box.right - box.left), size.height() / (box.bottom - box.top), largest)
    with QPainter(pixmap) as painter:
        painter.translate(size.width() / 2, size.height() / 2)
        painter.scale(scale, scale)
        painter.translate(-box.centre[0], -box.centre[1])
        paint_symbols(painter, symbols)
    return pixmap


class View(NamedTuple):
    """The page's point p is at the screen's pixel `scale` · p + (x, y). `ratio` is its pixels to one of Qt's."""

    scale: float
    x: int
    y: int
    width: int
    height: int
    ratio: float

    @property
    def detailed(self) -> bool:
        return self.scale / self.ratio >= DETAILED

    def page_box(self, rect: QRect | None = None) -> Box:
        rect = (QRect(0, 0, self.width, self.height) if rect is None else rect).translated(-self.x, -self.y)
        edges = rect.x(), rect.y(), rect.x() + rect.width(), rect.y() + rect.height()
        return Box(*(edge / self.scale for edge in edges))

    def pixels(self, box: Box) -> QRect:
        """Those in view."""
        left, right = (min(max(edge * self.scale + self.x, -4), self.width + 4) for edge in (box.left, box.right))
        top, bottom = (min(max(edge * self.scale + self.y, -4), self.height + 4) for edge in (box.top, box.bottom))
        return QRect(
            QPoint(math.floor(left) - 2, math.floor(top) - 2), QPoint(math.ceil(right) + 2, math.ceil(bottom) + 2)
        )


class Symbols:
    """Symbols in the order of painting, which can be found by place."""

    def __init__(self, symbols: Iterable[Symbol] = ()) -> None:
        self.all = list(symbols)

    @cached_property
    def _edges(self) -> Floats:
        edges = chain.from_iterable([symbol.box for symbol in self.all])
        return np.fromiter(edges, float, 4 * len(self.all)).reshape(-1, 4).T

    def indices(self, box: Box) -> Ints:
        left, top, right, bottom = self._edges
        return np.flatnonzero((left <= box.right) & (right >= box.left) & (top <= box.bottom) & (bottom >= box.top))

    def touching(self, box: Box, grain: float = 0.0) -> list[Symbol]:
        """Of those whose boxes are the same to the nearest `grain`, only the first."""
        indices = self.indices(box)
        if grain:
            cells = np.ascontiguousarray(np.rint(self._edges[:, indices].T / grain) + 0.0).view("V32")
            indices = indices[np.sort(np.unique(cells, return_index=True)[1])]
        return [self.all[index] for index in indices.tolist()]


class Layer:
    def __init__(self, symbols: Iterable[Symbol] = ()) -> None:
        self.symbols = Symbols(symbols)
        self._pixmap = QPixmap()
        self._shown: tuple[View, Palette] | None = None
        self._stale: list[Box] = []

    def show(self, symbols: Iterable[Symbol]) -> None:
        if (new := Symbols(symbols)).all == self.symbols.all:
            return
        if self._shown is not None:
            changed = set(new.all).symmetric_difference(self.symbols.all)
            self._stale = [union([*self._stale, *(symbol.box for symbol in changed)])] if changed else self._stale
        self.symbols = new

    def paint(self, painter: QPainter, view: View) -> None:
        if not self.symbols.all:
            self._shown = None
            return
        for rect in self._exposed(view):
            with QPainter(self._pixmap) as own:
                own.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
                own.fillRect(rect, Qt.GlobalColor.transparent)
                own.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
                own.setClipRect(rect)
                own.setTransform(QTransform(view.scale, 0, 0, view.scale, view.x, view.y))
                box, grain = view.page_box(rect.adjusted(-3, -3, 3, 3)), (view.scale < _SPECKS) / view.scale
                paint_symbols(own, self.symbols.touching(box, grain), view.detailed)
        painter.save()
        painter.scale(1 / view.ratio, 1 / view.ratio)
        painter.drawPixmap(0, 0, self._pixmap)
        painter.restore()

    def _exposed(self, view: View) -> list[QRect]:
        """Slide the pixels to the new view, and return the parts that are then missing or stale."""
        whole, before, stale = QRect(0, 0, view.width, view.height), self._shown, self._stale
        self._shown, self._stale = (view, theme.colours), []
        if before is None or (before[0]._replace(x=view.x, y=view.y), before[1]) != self._shown:
            self._pixmap = QPixmap(view.width, view.height)
            self._pixmap.fill(Qt.GlobalColor.transparent)
            return [whole]
        dx, dy = view.x - before[0].x, view.y - before[0].y
        if abs(dx) >= view.width or abs(dy) >= view.height:
            return [whole]
        self._pixmap.scroll(dx, dy, whole)
        strips = QRegion(whole).subtracted(whole.translated(dx, dy))
        return [rect for rect in (*strips, *(view.pixels(box) & whole for box in stale)) if not rect.isEmpty()]  # type: ignore[misc]
