"""The drawing of a net."""

from hfpn_studio.gui.canvas.drawing import Drawing, drawing_of
from hfpn_studio.gui.canvas.view import Canvas, NetPanel

__all__ = ["Canvas", "Drawing", "NetPanel", "drawing_of"]
