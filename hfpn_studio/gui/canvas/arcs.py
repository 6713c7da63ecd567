"""The symbols of arcs. Points are complex numbers here, so that turning one is a multiplication."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsPathItem, QGraphicsPolygonItem

from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.canvas.drawing import Drawing, radius_of
from hfpn_studio.gui.canvas.nodes import text_item
from hfpn_studio.gui.canvas.tooltips import link_tip, written
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import Link, Node
from hfpn_studio.model import Process

_DASHES = {"activator": [4.0, 3.0], "modifier": [0.1, 2.8]}
# With the tip at 0, pointing along the real axis.
_ARROW = (0, -9 + 3.6j, -9 - 3.6j)
_BAR = (-2 + 6j, -2 - 6j, -4.4 - 6j, -4.4 + 6j)
_BOW = 26.0  # between arcs that join the same two nodes


class ArcSymbol:
    """An arc's `line`, with its `head` and any `weight` as children. `bow` bends it aside from its twins."""

    def __init__(self, drawing: Drawing, link: Link, bow: float) -> None:
        kind, (source, target) = link.arc.kind, link.ends
        centres = {name: complex(*drawing.positions[name]) for name in link.ends}
        normal = 1j * _unit(centres[link.process] - centres[link.arc.entity])
        control = sum(centres.values()) / 2 + normal * bow * _BOW
        start, tip = (_rim(drawing.diagram.nodes[name], centres[name], control) for name in (source, target))
        heading, colour = _unit(centres[target] - control), QColor(getattr(theme.colours, kind, theme.colours.flow))

        path = QPainterPath(_point(start))
        path.quadTo(_point(control), _point(tip - heading * (4 if kind == "inhibitor" else 8)))
        pen = QPen(colour, 1.7 if kind == "modifier" else 1.3)
        if kind in _DASHES:
            pen.setDashPattern(_DASHES[kind])
        pen.setCapStyle(Qt.PenCapStyle.RoundCap if kind == "modifier" else Qt.PenCapStyle.FlatCap)
        self.link, self.line = link, QGraphicsPathItem(path)
        self.line.setPen(pen)
        self.line.setToolTip(link_tip(drawing.net, link))

        corners = [_point(tip + heading * corner) for corner in (_BAR if kind == "inhibitor" else _ARROW)]
        self.head = QGraphicsPolygonItem(QPolygonF(corners), self.line)
        self.head.setPen(Qt.PenStyle.NoPen)
        self.head.setBrush(colour)

        self.weight = None
        if kind in ("input", "output") and link.arc.value != 1:
            self.weight = text_item(shortened(written(link.arc.value), 20), False, theme.colours.ink)
            self.weight.setParentItem(self.line)
            size, side = self.weight.boundingRect(), normal * (1 if bow >= 0 else -1)
            aside = complex(side.real * (size.width() / 2 + 4), side.imag * (size.height() / 2 + 2))
            self.weight.setPos(path.pointAtPercent(0.5) + _point(aside) - size.center())


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def _point(point: complex) -> QPointF:
    return QPointF(point.real, point.imag)


def _rim(node: Node, centre: complex, towards: complex) -> complex:
    direction = _unit(towards - centre)
    stretch = max(abs(direction.real), abs(direction.imag)) if isinstance(node, Process) else 1
    return centre + direction * (radius_of(node) + 1) / stretch
