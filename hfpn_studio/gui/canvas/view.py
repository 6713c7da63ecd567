"""The view of a net, with zooming and panning."""

from collections import defaultdict

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QVBoxLayout, QWidget

from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.canvas.arcs import ArcSymbol
from hfpn_studio.gui.canvas.drawing import Drawing
from hfpn_studio.gui.canvas.nodes import NodeSymbol, NoteSymbol
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import Link, Point

_MARGIN = 16
_LARGEST_WHOLE = 1.25  # a small net is not blown up to fill the view
_LARGEST = 6.0


class Canvas(QGraphicsView):
    """Holds a reference to every symbol, or PySide would free items that the scene still uses."""

    def __init__(self) -> None:
        super().__init__()
        self.nodes: dict[str, NodeSymbol] = {}
        self.arcs: list[ArcSymbol] = []
        self.notes: list[NoteSymbol] = []
        self._positions: dict[str, Point] = {}
        self._bounds = QRectF()
        self._shows_all = True  # until the user zooms or pans, the net follows the size of the view
        self._scene = QGraphicsScene(self)
        # The index keeps pointers to removed items, which is a known cause of crashes.
        self._scene.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setScene(self._scene)
        self.setAccessibleName("Net")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setBackgroundBrush(QColor(theme.colours.paper))
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setResizeAnchor(QGraphicsView.ViewportAnchor.AnchorViewCenter)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAcceptDrops(False)  # files go on to the window

    def clear(self) -> None:
        self._scene.clear()
        self.nodes, self.arcs, self.notes = {}, [], []

    def show_drawing(self, drawing: Drawing) -> None:
        """The view stays where the user put it, unless the nodes have moved."""
        self.clear()
        diagram = drawing.diagram
        twins: defaultdict[tuple[str, str], list[Link]] = defaultdict(list)
        for link in diagram.links:
            twins[link.process, link.arc.entity].append(link)
        self.arcs = [
            ArcSymbol(drawing, link, index - (len(links) - 1) / 2)
            for links in twins.values()
            for index, link in enumerate(links)
        ]
        self.nodes = {name: NodeSymbol(drawing, node) for name, node in diagram.nodes.items()}
        self.notes = [NoteSymbol(note, drawing.positions[name]) for name, note in diagram.notes.items()]
        for arc in self.arcs:
            self._scene.addItem(arc.line)
        for node in self.nodes.values():
            self._scene.addItem(node.body)
        for note in self.notes:
            self._scene.addItem(note.body)
        self._bounds = self._scene.itemsBoundingRect().adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)
        room = max(self._bounds.width(), self._bounds.height(), 2000)
        self.setSceneRect(self._bounds.adjusted(-room, -room, room, room))
        if self._shows_all or drawing.positions != self._positions:
            self.show_all()
        self._positions = drawing.positions

    @property
    def magnification(self) -> float:
        return self.transform().m11()

    def _whole(self) -> float:
        view, net = self.viewport(), self._bounds
        return min(view.width() / max(net.width(), 1), view.height() / max(net.height(), 1), _LARGEST_WHOLE)

    def show_all(self) -> None:
        self.setTransform(QTransform.fromScale(self._whole(), self._whole()))
        self.centerOn(self._bounds.center())
        self._shows_all = True

    def zoom(self, factor: float, about: QPoint | None = None) -> None:
        """What is under the point `about`, or in the middle, stays there."""
        about = self.viewport().rect().center() if about is None else about
        held = self.mapToScene(about)
        scale = min(max(self.magnification * factor, self._whole() / 2), _LARGEST)
        self.setTransform(QTransform.fromScale(scale, scale))
        slip = self.mapFromScene(held) - about
        for bar, pixels in ((self.horizontalScrollBar(), slip.x()), (self.verticalScrollBar(), slip.y())):
            bar.setValue(bar.value() + pixels)
        self._shows_all = False

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.2 ** (event.angleDelta().y() / 120), event.position().toPoint())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._shows_all &= not event.buttons()
        super().mouseMoveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.show_all()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._shows_all:
            self.show_all()


class NetPanel(QWidget):
    """The canvas, under the net's name and description."""

    def __init__(self) -> None:
        super().__init__()
        self.name, self.description = plain_label(style="heading"), plain_label(style="muted")
        self.canvas = Canvas()
        heading = QVBoxLayout()
        heading.setContentsMargins(16, 12, 16, 0)
        heading.setSpacing(3)
        heading.addWidget(self.name)
        heading.addWidget(self.description)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addLayout(heading)
        column.addWidget(self.canvas, 1)
        self.setMinimumWidth(300)

    def clear(self) -> None:
        self.name.clear()
        self.description.clear()
        self.canvas.clear()

    def show_drawing(self, drawing: Drawing) -> None:
        self.name.setText(shortened(drawing.net.name, 100))
        self.description.setText(shortened(drawing.net.description, 400))
        self.description.setVisible(bool(drawing.net.description))
        self.canvas.show_drawing(drawing)
