"""A colouring over a picture, with its key."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from hfpn_studio.figures.net.colouring import Colouring, legend_symbols, overlay
from hfpn_studio.figures.net.marks import union
from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.gui.canvas.painting import Layer, View, measure, paint_symbols
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import Part

_MARGIN = 10


class Colours:
    def __init__(self) -> None:
        self.colouring: Colouring | None = None
        self._layer, self._of = Layer(), tuple[object, ...]()

    def note(self, picture: Picture, part: Part) -> str:
        """Why a part has its colour."""
        name = getattr(picture.diagram.nodes.get(part), "name", part) if isinstance(part, str) else part
        return self.colouring.notes.get(name, "") if self.colouring else ""

    def paint(self, painter: QPainter, picture: Picture, view: View) -> None:
        if self.colouring is None:
            return
        if not self._of or self._of[0] is not picture or self._of[1] is not self.colouring:
            self._of = picture, self.colouring
            self._layer.show(overlay(picture, self.colouring))
        self._layer.paint(painter, view)

    def paint_key(self, painter: QPainter, view: View) -> None:
        """Along the top, shrunk if it must be."""
        if self.colouring is None:
            return
        symbols = legend_symbols(self.colouring, measure)
        left, top, right, bottom = union(symbol.box for symbol in symbols).grown(4)
        painter.save()
        painter.translate(_MARGIN, _MARGIN / 2)
        painter.scale(*[min(1, (view.width / view.ratio - 2 * _MARGIN) / (right - left))] * 2)
        painter.translate(-left, -top)
        painter.fillRect(QRectF(left, top, right - left, bottom - top), QColor(theme.colours.paper))
        paint_symbols(painter, symbols)
        painter.restore()
