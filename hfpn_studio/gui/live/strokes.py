"""Curves and marks, painted fast.

Qt strokes a smooth line that is one pixel wide some 25 times faster than a wider one, and far more so where the
line is jagged. So a curve is painted as a bundle of such hairlines.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Literal

import numpy as np
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from hfpn_studio.arrays import Floats
from hfpn_studio.figures.description import DASHES, PIN_OPACITY, Key, Line
from hfpn_studio.gui.theme import theme

Emphasis = Literal["plain", "strong", "weak"]

_WIDTH = 1.6


def stroke(painter: QPainter, x: Floats, y: Floats, style: Line | Key, emphasis: Emphasis = "plain") -> None:
    """A path through pixels. It has a gap wherever one is NaN."""
    ratio = painter.device().devicePixelRatioF()
    opacity = (PIN_OPACITY if style.pinned else 1.0) * (0.4 if emphasis == "weak" else 1.0)
    pen = QPen(shade(style.colour, opacity), 0, c=Qt.PenCapStyle.FlatCap)
    if style.dash:
        pen.setDashPattern([length * ratio * (1.4 if style.pinned else 2) for length in DASHES[style.dash]])
    painter.setPen(pen)
    width = 1.25 if style.pinned else 2.8 if emphasis == "strong" else _WIDTH
    for polygon in _pieces(x, y):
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


def shade(colour: str, opacity: float) -> QColor:
    """Mixed with the paper, since hairlines that let it shine through would add up."""
    ink, paper = QColor(theme.curve(colour)), QColor(theme.colours.paper)
    pairs = ((ink.red(), paper.red()), (ink.green(), paper.green()), (ink.blue(), paper.blue()))
    red, green, blue = (round(opacity * own + (1 - opacity) * under) for own, under in pairs)
    return QColor(red, green, blue)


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


def _pieces(x: Floats, y: Floats) -> Iterator[QPolygonF]:
    known = ~np.isnan(x + y)
    edges = [0, len(x)] if known.all() else np.flatnonzero(np.diff(known, prepend=False, append=False)).tolist()
    for first, end in zip(edges[::2], edges[1::2], strict=True):
        if end - first > 1:
            polygon = create_qpolygonf(end - first)
            points = ndarray_from_qpolygonf(polygon)
            points[:, 0], points[:, 1] = x[first:end], y[first:end]
            yield polygon


@cache
def _moves(width: float, ratio: float) -> list[QPointF]:
    """From each hairline of a bundle to the next. They lie on a ring, and a wide bundle has one in the middle."""
    radius = (width * ratio - 1) / 2  # in the screen's own pixels
    count = 0 if radius < 0.1 else 4 if radius < 1 else 8
    turns = [2 * math.pi * index / count for index in range(count)]
    places = [QPointF(math.cos(turn), math.sin(turn)) * (radius / ratio) for turn in turns]
    places += [QPointF()] * (not 0.1 <= radius < 0.6)
    return [place - before for place, before in zip(places, [QPointF(), *places], strict=False)]
