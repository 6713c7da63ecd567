"""The symbols of entities, processes, signals and notes.

They are made of Qt's own items. Painting in Python would wait for the interpreter at every item.
"""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import (
    QGraphicsItem,
    QGraphicsPathItem,
    QGraphicsRectItem,
    QGraphicsSimpleTextItem,
    QGraphicsTextItem,
)

from hfpn_studio.gui.canvas.drawing import Drawing, label_font, label_of, radius_of
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import NOTE_WIDTH, Node, Point
from hfpn_studio.model import Entity, Note, Process, Signal


class NodeSymbol:
    """A node's `body`, and its children: the `mark` inside it that tells its kind, and its `label`."""

    def __init__(self, drawing: Drawing, node: Node) -> None:
        (x, y), box, faulty = (drawing.positions[node.name], drawing.labels[node.name], node.name in drawing.faulty)
        ink, is_process = theme.colours.poor if faulty else theme.colours.ink, isinstance(node, Process)
        self.body = QGraphicsPathItem(_outline(node))
        self.body.setPos(x, y)
        self.body.setZValue(1)
        self.body.setPen(_pen(ink, 3 if faulty else 1.5))
        self.body.setBrush(QColor(_fill(node, ink)))
        self.body.setToolTip(drawing.tips[node.name])
        self.mark = QGraphicsPathItem(_mark(node), self.body)
        if getattr(node, "kind", "") in ("stochastic", "discrete"):
            self.mark.setPen(Qt.PenStyle.NoPen)
            self.mark.setBrush(QColor(ink))
        else:
            self.mark.setPen(_pen(ink, 1.2))
        self.label = text_item(
            label_of(node), not is_process, theme.colours.muted if is_process and not faulty else ink
        )
        self.label.setParentItem(self.body)
        self.label.setPos(box.left - x, box.top - y)


class NoteSymbol:
    def __init__(self, note: Note, centre: Point) -> None:
        self.body = QGraphicsRectItem()
        self.label = QGraphicsTextItem(self.body)
        self.label.setPlainText(note.text)
        self.label.setFont(label_font(False))
        self.label.setTextWidth(NOTE_WIDTH)
        self.body.setRect(self.label.boundingRect())
        self.body.setPos(QPointF(*centre) - self.body.rect().center())
        self.body.setPen(QColor(theme.colours.fair))
        self.body.setBrush(QColor(theme.colours.fair_tint))


def text_item(text: str, prominent: bool, colour: str) -> QGraphicsItem:
    item = QGraphicsSimpleTextItem(text)
    item.setFont(label_font(prominent))
    item.setBrush(QColor(colour))
    return item


def _pen(colour: str, width: float) -> QPen:
    pen = QPen(QColor(colour), width)
    pen.setJoinStyle(Qt.PenJoinStyle.MiterJoin)
    return pen


def _fill(node: Node, ink: str) -> str:
    if isinstance(node, Entity):
        return getattr(theme.colours, node.role.casefold(), theme.colours.paper)
    return ink if isinstance(node, Process) and node.kind == "discrete" else theme.colours.paper


def _outline(node: Node) -> QPainterPath:
    path, r = QPainterPath(), radius_of(node)
    if isinstance(node, Entity):
        path.addEllipse(QPointF(), r, r)
    elif isinstance(node, Process):
        path.addRect(QRectF(-r, -r, 2 * r, 2 * r))
    else:
        h = 0.87 * r
        _trace(path, (r, 0), (r / 2, h), (-r / 2, h), (-r, 0), (-r / 2, -h), (r / 2, -h))
        path.closeSubpath()
    return path


def _mark(node: Node) -> QPainterPath:
    path, r = QPainterPath(), radius_of(node)
    match node:
        case Entity(kind="continuous"):
            path.addEllipse(QPointF(), r - 4, r - 4)
        case Entity(kind="discrete", value=1.0):
            path.addEllipse(QPointF(), 4, 4)
        case Entity(kind="discrete", value=float(tokens)) if 1 < tokens < 1000:
            path.addText(0, 0, label_font(False), f"{tokens:g}")
            path.translate(-path.boundingRect().center())
        case Entity(kind="generic") | Process(kind="generic"):
            reach = r * (0.707 if isinstance(node, Entity) else 0.95)
            _trace(path, (-reach, -reach), (reach, reach))
            _trace(path, (-reach, reach), (reach, -reach))
        case Process(kind="stochastic"):
            for pip in (-5, 0, 5):
                path.addEllipse(QPointF(pip, -pip), 2, 2)
        case Signal():
            _trace(path, (-9, 5), (-4, 5), (-4, -5), (4, -5), (4, 5), (9, 5))
    return path


def _trace(path: QPainterPath, *corners: Point) -> None:
    path.addPolygon(QPolygonF([QPointF(x, y) for x, y in corners]))
