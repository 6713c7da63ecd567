"""The values under the cursor, and the marks of the player's time."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from hfpn_studio.arrays import Floats
from hfpn_studio.figures import Line, Panel, Plot, Points
from hfpn_studio.gui.live.axes import number
from hfpn_studio.gui.live.frames import Frame
from hfpn_studio.gui.live.strokes import dot
from hfpn_studio.gui.theme import theme

_MOST_READINGS = 7
_NEAR = 8  # pixels from a measurement
_PAD = 6


class Reading(NamedTuple):
    label: str
    value: float
    colour: str
    at: QPointF


class Readout(NamedTuple):
    time: float
    readings: list[Reading]


def point_near(panel: Panel, frame: Frame, cursor: QPointF) -> tuple[Points, int] | None:
    """The nearest point in view, if it is within a few pixels."""
    found, least = None, float(_NEAR)
    for points in panel.points:
        x, y, area = frame.x(points.times), frame.y(points.values), frame.area
        shown = (x >= area.left()) & (x <= area.right()) & (y >= area.top()) & (y <= area.bottom())
        distances = np.where(shown, np.hypot(x - cursor.x(), y - cursor.y()), np.inf)
        if distances.min(initial=np.inf) < least:
            found, least = (points, int(distances.argmin())), distances.min()
    return found


def read(plot: Plot, panel: Panel, frame: Frame, cursor: QPointF) -> Readout | None:
    """Over time, the nearest curves at the cursor's time. In a phase plane, the nearest point of the orbit."""

    def nearest(times: Floats, values: Floats) -> tuple[int, float]:
        distances = np.nan_to_num(np.hypot(frame.x(times) - cursor.x(), frame.y(values) - cursor.y()), nan=np.inf)
        return int(distances.argmin()), distances.min()

    def reading(label: str, colour: str, across: float, value: float) -> Reading:
        return Reading(label, value, colour, QPointF(float(frame.x(across)), float(frame.y(value))))

    if panel.lines and (line := panel.lines[-1]).clock is not None:
        index, _ = nearest(line.times, line.values)
        up = reading(panel.value_label, line.colour, line.times[index], line.values[index])
        return Readout(line.clock[index], [up._replace(label=plot.time_label, value=line.times[index]), up])
    time, readings = frame.across.value(frame.shares(cursor)[0]), list[Reading]()
    for points in panel.points:
        index, distance = nearest(points.times, points.values)
        if distance < _NEAR and not readings:
            time = points.times[index]
            readings.append(reading("measured", points.colour, time, points.values[index]))
    running = [line for line in panel.lines if line.times[0] <= time <= line.times[-1]]
    readings += [reading(line.label, line.colour, time, value_at(line, time)) for line in running]
    readings = [own for own in readings if np.isfinite(own.value)]
    closest = sorted(readings, key=lambda own: abs(own.at.y() - cursor.y()))[:_MOST_READINGS]
    return Readout(time, sorted(closest, key=lambda own: -own.value)) if closest else None


def value_at(line: Line, time: float) -> float:
    if line.steps:
        return line.values[np.searchsorted(line.times, time, "right") - 1]
    return float(np.interp(time, line.times, line.values))


def paint_time(painter: QPainter, frame: Frame, panel: Panel, time: float) -> None:
    if panel.lines and (line := panel.lines[-1]).clock is not None:
        across, up = (float(np.interp(time, line.clock, values)) for values in (line.times, line.values))
        if frame.area.contains(point := QPointF(float(frame.x(across)), float(frame.y(up)))):
            dot(painter, point, theme.colours.ink, radius=4)
    else:
        _rule(painter, frame, time, theme.colours.ink)


def _rule(painter: QPainter, frame: Frame, time: float, colour: str) -> None:
    if frame.area.left() <= (x := float(frame.x(time))) <= frame.area.right():
        painter.setPen(QPen(QColor(colour), 1))
        painter.drawLine(QLineF(x, frame.area.top(), x, frame.area.bottom()))


def paint_readout(painter: QPainter, plot: Plot, frame: Frame, readout: Readout, cursor: QPointF, page: QRectF) -> None:
    colours, metrics = theme.colours, painter.fontMetrics()
    if not plot.is_phase_plane:
        _rule(painter, frame, readout.time, colours.faint)
    for own in readout.readings:
        if frame.area.contains(own.at):
            dot(painter, own.at, own.colour, hollow=True, radius=3)
    rows = [("Time" if plot.is_phase_plane else plot.time_label, number(readout.time), "")]
    rows += [(own.label, number(own.value), own.colour) for own in readout.readings]
    width = sum(max(metrics.horizontalAdvance(row[side]) for row in rows) for side in (0, 1)) + 26 + 2 * _PAD
    height = len(rows) * metrics.height() + 2 * _PAD
    left = cursor.x() + 14 if cursor.x() + 16 + width < page.right() else max(cursor.x() - 14 - width, 1)
    box = QRectF(left // 1 + 0.5, max(min(cursor.y() + 12, page.bottom() - height - 2), 1) // 1 + 0.5, width, height)
    painter.setPen(QPen(QColor(colours.faint), 1))
    painter.setBrush(QColor(colours.paper))
    painter.drawRoundedRect(box, 4, 4)
    for index, (label, value, colour) in enumerate(rows):
        row = QRectF(box.left() + _PAD, box.top() + _PAD + index * metrics.height(), width - 2 * _PAD, metrics.height())
        if colour:
            dot(painter, QPointF(row.left() + 4, row.center().y()), colour, radius=3)
        painter.setPen(QColor(colours.ink if colour else colours.muted))
        painter.drawText(row.adjusted(13 * bool(colour), 0, 0, 0), Qt.AlignmentFlag.AlignLeft, label)
        painter.drawText(row, Qt.AlignmentFlag.AlignRight, value)
