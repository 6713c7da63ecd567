"""The panels of a plot, placed on screen and painted."""

import math
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from hfpn_studio.arrays import Floats
from hfpn_studio.figures import Panel, Plot
from hfpn_studio.gui.live.axes import Axis
from hfpn_studio.gui.live.strokes import Emphasis, cross, dot, shade, stroke, thinned
from hfpn_studio.gui.theme import theme

_LEAST_WIDTH, _LEAST_HEIGHT = 104, 66  # of a panel with its labels; with more panels than fit, the page scrolls
_MOST_UNTIMED_ROWS = 3  # with more, the times under the last row are too far away, or out of view
_GAP = 8
_Align = Qt.AlignmentFlag

Ticks = list[tuple[float, str]]


class Frame(NamedTuple):
    """`area` lies within the axes, and `cell` holds their labels too. Only a `timed` frame labels its times."""

    cell: QRectF
    area: QRectF
    across: Axis
    up: Axis
    time_ticks: Ticks
    value_ticks: Ticks
    timed: bool

    def x(self, values: Floats | float) -> Floats:
        return self.area.left() + self.area.width() * self.across.shares(values)

    def y(self, values: Floats | float) -> Floats:
        return self.area.bottom() - self.area.height() * self.up.shares(values)

    def shares(self, point: QPointF) -> tuple[float, float]:
        area = self.area
        return (point.x() - area.left()) / area.width(), (area.bottom() - point.y()) / area.height()


def grid(count: int, room: QSize, metrics: QFontMetrics) -> tuple[int, int]:
    """The number of columns that gives the largest panels and few gaps, and the height of all rows."""
    foot = 2 * metrics.height() + 6

    def size(columns: int) -> float:
        rows = math.ceil(count / columns)
        return min(room.width() / columns / 2.3, (room.height() - foot) / rows) * (count / (rows * columns)) ** 2

    most = max(1, min(count, room.width() // _LEAST_WIDTH))
    fitting = [
        n for n in range(1, most + 1) if count == 1 or math.ceil(count / n) * _LEAST_HEIGHT + foot <= room.height()
    ]
    if fitting:
        return max(fitting, key=size), room.height()
    return most, max(room.height(), math.ceil(count / most) * (_LEAST_HEIGHT + metrics.height() + 6) + foot)


def place(
    plot: Plot,
    across: Axis,
    ups: Sequence[Axis],
    columns: int,
    page: QRectF,
    metrics: QFontMetrics,
    held: Sequence[Frame],
) -> list[Frame]:
    """The labels get at least the room that they have in the `held` frames, so that a gesture does not shake them."""
    line, count = metrics.height(), len(plot.panels)
    width, height = (page.width() - _GAP) / columns, (page.height() - 2 * line - 6) / math.ceil(count / columns)
    head = line + 6 if any(panel.title for panel in plot.panels) else _GAP + 2
    each_timed = height >= _LEAST_HEIGHT + line and count > columns * _MOST_UNTIMED_ROWS
    head += line * each_timed
    ticks = [
        up.ticks(min(8, max(2, int((height - head) / (2.2 * line)))), panel.counts)
        for panel, up in zip(plot.panels, ups, strict=True)
    ]
    frames = []
    for index, up in enumerate(ups):
        row, column = divmod(index, columns)
        labels = ["0.0", *(label for own in ticks[column::columns] for _, label in own)]
        left = max(map(metrics.horizontalAdvance, labels)) + _GAP + 4
        left += (line + 2) * any(panel.value_label for panel in plot.panels[column::columns])
        left = max([left, *(int(frame.area.left() - frame.cell.left()) for frame in held[index : index + 1])])
        cell = QRectF(round(column * width), page.top() + round(row * height), round(width), round(height))
        area = QRectF(
            cell.left() + left, cell.top() + head, max(cell.width() - left - 4, 8), max(height - head - 3, 8) // 1
        )
        time_ticks = across.ticks(max(2, int(area.width() / metrics.horizontalAdvance("0000000"))))
        frames.append(Frame(cell, area, across, up, time_ticks, ticks[index], each_timed or index + columns >= count))
    return frames


def paint_axes(painter: QPainter, frame: Frame, panel: Panel) -> None:
    """All that stays as it is while the curves move: the grid, the labels and the data."""
    area, colours, metrics = frame.area, theme.colours, painter.fontMetrics()
    line = metrics.height()
    xs = [(round(area.left() + share * area.width()), label) for share, label in frame.time_ticks]
    ys = [(round(area.bottom() - share * area.height()), label) for share, label in frame.value_ticks]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(QPen(shade(colours.rule, 0.5), 0))
    for rule in [QLineF(x, area.top(), x, area.bottom()) for x, _ in xs]:
        painter.drawLine(rule)
    for rule in [QLineF(area.left(), y, area.right(), y) for y, _ in ys]:
        painter.drawLine(rule)
    painter.setPen(QPen(QColor(colours.faint), 0))
    painter.drawPolyline([area.topLeft(), area.bottomLeft(), area.bottomRight()])
    painter.setPen(QColor(colours.muted))
    free = math.inf
    for y, label in ys:
        if y <= free:
            painter.drawText(
                QPointF(area.left() - 4 - metrics.horizontalAdvance(label), y + metrics.capHeight() / 2), label
            )
            free = y - metrics.ascent()
    free = -math.inf
    for x, label in xs if frame.timed else ():
        width = metrics.horizontalAdvance(label)
        if (left := min(x - width / 2, frame.cell.right() + _GAP - 1 - width)) >= free:
            painter.drawText(QPointF(left, area.bottom() + 3 + metrics.ascent()), label)
            free = left + width + 5
    if panel.value_label:
        painter.save()
        painter.translate(frame.cell.left() + 4, area.bottom())
        painter.rotate(-90)
        write(painter, QRectF(0, 0, area.height(), line), panel.value_label, _Align.AlignCenter)
        painter.restore()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for points in panel.points:
        places = np.column_stack([frame.x(points.times), frame.y(points.values)])
        for across, up in np.unique(np.round(places * 2) / 2, axis=0).tolist():
            if area.contains(across, up) and points.crossed:
                cross(painter, QPointF(across, up), points.colour)
            elif area.contains(across, up):
                dot(painter, QPointF(across, up), points.colour, points.hollow)


def paint_curves(painter: QPainter, frame: Frame, panel: Panel, highlighted: Set[str]) -> None:
    area, ratio = frame.area, painter.device().devicePixelRatioF()
    any_strong = any(line.name in highlighted for line in panel.lines)
    if panel.title:
        painter.setPen(QColor(theme.colours.accent if any_strong else theme.colours.ink))
        heading = QRectF(area.left(), frame.cell.top(), area.width() + _GAP, area.top() - frame.cell.top() - 1)
        write(painter, heading, panel.title, _Align.AlignLeft | _Align.AlignBottom)
    painter.save()
    painter.setClipRect(area.toRect().adjusted(1, -1, 1, 0))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for line in sorted(panel.lines, key=lambda line: line.name in highlighted):
        emphasis: Emphasis = "strong" if line.name in highlighted else "weak" if any_strong else "plain"
        times, values = line.outline(line.values)
        x, y = frame.x(times), frame.y(values)
        if line.clock is None:
            x, y = thinned(x, y, area.left(), area.right(), ratio)
        stroke(painter, x, y, line, emphasis)
        if line.clock is not None and not line.pinned:
            dot(painter, QPointF(x[0], y[0]), line.colour, hollow=True, radius=3)
    painter.restore()


def write(painter: QPainter, box: QRectF, text: str, alignment: Qt.AlignmentFlag) -> None:
    painter.drawText(
        box, alignment, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(box.width()))
    )
