"""A coloured net to look at, and not to edit."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip

from hfpn_studio.editing.variants import layout_for
from hfpn_studio.figures.net.colouring import Colouring
from hfpn_studio.figures.net.marks import box_about
from hfpn_studio.figures.net.picture import UNTIDY, Picture
from hfpn_studio.gui.canvas.colours import Colours
from hfpn_studio.gui.canvas.painting import Layer, Symbols, measure
from hfpn_studio.gui.canvas.viewport import Viewport
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.text import tooltip
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import Box, Part, diagram_of
from hfpn_studio.model import Net
from hfpn_studio.project import Layout

KEY_ROOM = 24  # above the net


def tidy_picture(net: Net, layout: Layout, previous: Picture | None = None) -> Picture:
    """The layout may be that of a later version of the net. What it shares with the `previous` one is reused."""
    own, tidying = layout_for(net, layout), previous.tidying if previous else UNTIDY
    untidy = Picture(diagram := diagram_of(net, own), own, measure, tidying, previous=previous)
    return Picture(diagram, own, measure, untidy.tidy(previous.symbols if previous else ()), previous=untidy)


class NetView(Viewport):
    def __init__(self, jobs: Jobs, name: str) -> None:
        super().__init__()
        self._jobs, self._name = jobs, name
        self.picture: Picture | None = None
        self.colours, self._drawing = Colours(), Layer()
        self._grip: QPointF | None = None
        self.setAccessibleName("Coloured net")
        self.setMinimumSize(200, 120)
        theme.changed.connect(self.update)

    def show_net(self, net: Net, layout: Layout, colouring: Callable[[], Colouring | None]) -> None:
        shown = self.picture
        self._jobs.start(self._name, lambda _: (tidy_picture(net, layout, shown), colouring()), self._show)

    def _show(self, drawn: tuple[Picture, Colouring | None]) -> None:
        self.picture, self.colours.colouring = drawn
        self._drawing.show(self.picture.symbols)
        self.show_all() if self.shows_all else self.update()

    def bounds(self) -> Box | None:
        if self.picture is None or not self.picture.nodes:
            return None
        return self.picture.bounds._replace(top=self.picture.bounds.top - KEY_ROOM)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours.paper))
            if self.picture is not None:
                self._drawing.paint(painter, self.view())
                self._paint_over(painter, self.picture)

    def _paint_over(self, painter: QPainter, picture: Picture) -> None:
        self.colours.paint(painter, picture, self.view())
        self.colours.paint_key(painter, self.view())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is not None and event.buttons() != Qt.MouseButton.NoButton:
            move, self._grip = event.position() - self._grip, event.position()
            self.pan(complex(move.x(), move.y()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.show_all()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent) and self.picture is not None:
            QToolTip.showText(event.globalPos(), self._tip(self.picture, self.to_page(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def _tip(self, picture: Picture, point: complex) -> str:
        symbols: dict = picture.nodes | picture.arcs
        parts: list[Part] = list(symbols)
        near = [parts[index] for index in Symbols(symbols.values()).indices(box_about(point, 3 + 3j))]
        part = next((own for own in near if isinstance(own, str) or self.colours.note(picture, own)), None)
        if part is None:
            return ""
        heading = part if isinstance(part, str) else f"{part.entity} at {part.process}"
        return tooltip(heading, *self.colours.note(picture, part).splitlines())
