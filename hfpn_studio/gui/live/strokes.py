"""Curves and marks, painted fast.

Qt strokes a smooth line that is one pixel wide some 25 times faster than a wider one, and far more so where the
line is jagged. So a curve is painted as a bundle of such hairlines.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal

import numpy as np
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.figures.description import CLOUD_OPACITY, DASHES, PIN_OPACITY, Key, Line
from hfpn_studio.figures.net.marks import Tint, colour_of
from hfpn_studio.figures.palettes import Palette
from hfpn_studio.gui.theme import theme

Emphasis = Literal["plain", "strong", "weak"]

_WIDTH = 1.6
_MARK_REACH = 4.5  # from the centre of a point or a cross to beyond its edge


def stroke(painter: QPainter, x: Floats, y: Floats, style: Line | Key, emphasis: Emphasis = "plain") -> None:
    """A path through pixels. It has a gap wherever one is NaN."""
    ratio = painter.device().devicePixelRatioF()
    opacity = (PIN_OPACITY if style.pinned else 1.0) * (0.4 if emphasis == "weak" else 1.0)
    pen = QPen(shade(style.colour, opacity), 0, c=Qt.PenCapStyle.FlatCap)
    if style.dash:
        pen.setDashPattern([length * ratio * (1.4 if style.pinned else 2) for length in DASHES[style.dash]])
    painter.setPen(pen)
    width = 1 / ratio if style.fine else 1.25 if style.pinned else 2.8 if emphasis == "strong" else _WIDTH
    for own in _stretches(~np.isnan(x + y)):
        polygon = _polygon(x[own], y[own])
        for move in _moves(width, ratio):
            polygon.translate(move)
            painter.drawPolyline(polygon)


def dot(painter: QPainter, centre: QPointF, colour: str, hollow: bool = False, radius: float = 2.4) -> None:
    ink = QColor(theme.curve(colour))
    painter.setPen(QPen(ink, 1))
    painter.setBrush(QColor(theme.colours.paper) if hollow else ink)
    painter.drawEllipse(centre, radius, radius)


def cross(painter: QPainter, centre: QPointF, colour: str) -> None:
    painter.setPen(QPen(shade(colour, 0.8), 1.3))
    for arm in (QPointF(3, 3), QPointF(3, -3)):
        painter.drawLine(centre - arm, centre + arm)


def stamp(painter: QPainter, x: Floats, y: Floats, colour: str, mark: str) -> None:
    """Many marks, each copied from a small picture, which is several times faster than drawing it."""
    ratio = painter.device().devicePixelRatioF()
    reach, look = math.ceil(_MARK_REACH * ratio), (colour, mark, ratio, theme.colours)
    for across, up in set(zip(*(np.rint(2 * ratio * own).astype(int).tolist() for own in (x, y)), strict=True)):
        corner = QPointF((across // 2 - reach) / ratio, (up // 2 - reach) / ratio)
        painter.drawImage(corner, _picture(*look, across % 2, up % 2))


@lru_cache(256)
def _picture(colour: str, mark: str, ratio: float, palette: Palette, right: int, down: int) -> QImage:
    """Its centre is so many half pixels off. `palette` only tells the themes apart."""
    reach = math.ceil(_MARK_REACH * ratio)
    image = QImage(2 * reach + 1, 2 * reach + 1, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        centre = QPointF(reach + right / 2, reach + down / 2) / ratio
        if mark == "cross":
            cross(painter, centre, colour)
        else:
            dot(painter, centre, colour, mark == "hollow")
    return image


def specks(painter: QPainter, x: Floats, y: Floats, colour: str, room: float) -> None:
    """Faint squares, which darken where they overlap. The less `room` each has, in square pixels, the fainter."""
    ratio, polygon = painter.device().devicePixelRatioF(), _polygon(x, y)
    side = round((2 if room < 100 else 3) * ratio)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(QPen(tint(colour, CLOUD_OPACITY * min(max(math.sqrt(room) / 4, 0.2), 2)), 0))
    for across, down in np.ndindex(side, side):
        painter.drawPoints(polygon.translated((across - side / 2 + 0.5) / ratio, (down - side / 2 + 0.5) / ratio))
    painter.restore()


def fill(painter: QPainter, x: Floats, low: Floats, high: Floats, ink: QColor) -> None:
    """Between two paths through pixels, with a gap wherever one is NaN."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ink)
    for own in _stretches(~np.isnan(x + low + high)):
        painter.drawPolygon(_polygon(np.append(x[own], x[own][::-1]), np.append(low[own], high[own][::-1])))


def tint(colour: str, opacity: float) -> QColor:
    ink = QColor(theme.curve(colour))
    ink.setAlphaF(opacity)
    return ink


def shade(colour: str, opacity: float) -> QColor:
    """Mixed with the paper, since hairlines that let it shine through would add up."""
    return QColor(_mixed(theme.curve(colour), opacity, theme.colours))


@lru_cache(256)
def _mixed(colour: str, opacity: float, palette: Palette) -> str:
    return colour_of(Tint(colour, opacity), palette)


def thinned(x: Floats, y: Floats, left: float, right: float, ratio: float) -> tuple[Floats, Floats]:
    """Of a path that goes rightwards, what is in view, with four points at most in each column of pixels."""
    first, last = np.searchsorted(x, (left, right)).tolist()
    x, y = x[max(first - 1, 0) : last + 1], y[max(first - 1, 0) : last + 1]
    if len(x) <= 8 * (right - left) * ratio:
        return x, y
    starts = np.flatnonzero(np.diff(np.floor(x * ratio), prepend=-math.inf))
    ends = np.append(starts[1:], len(x)) - 1
    low, high, rising = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts), y[ends] > y[starts]
    heights = [y[starts], np.where(rising, low, high), np.where(rising, high, low), y[ends]]
    return np.column_stack([x[starts], x[starts], x[ends], x[ends]]).ravel(), np.column_stack(heights).ravel()


def _stretches(known: Mask) -> Iterator[slice]:
    edges = [0, len(known)] if known.all() else np.flatnonzero(np.diff(known, prepend=False, append=False)).tolist()
    return (slice(first, end) for first, end in zip(edges[::2], edges[1::2], strict=True) if end - first > 1)


def _polygon(x: Floats, y: Floats) -> QPolygonF:
    polygon: QPolygonF = create_qpolygonf(len(x))
    points = ndarray_from_qpolygonf(polygon)
    points[:, 0], points[:, 1] = x, y
    return polygon


@cache
def _moves(width: float, ratio: float) -> list[QPointF]:
    """From each hairline of a bundle to the next. They lie on a ring, and a wide bundle has one in the middle."""
    radius = (width * ratio - 1) / 2  # in the screen's own pixels
    count = 0 if radius < 0.1 else 4 if radius < 1 else 8
    turns = [2 * math.pi * index / count for index in range(count)]
    places = [QPointF(math.cos(turn), math.sin(turn)) * (radius / ratio) for turn in turns]
    places += [QPointF()] * (not 0.1 <= radius < 0.6)
    return [place - before for place, before in zip(places, [QPointF(), *places], strict=False)]
