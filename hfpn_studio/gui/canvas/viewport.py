"""A window onto a page, with zooming and panning. Points on the page are complex numbers."""

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QInputDevice, QNativeGestureEvent, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QWidget

from hfpn_studio.gui.canvas.painting import View
from hfpn_studio.layout import Box

_MARGIN = 16
_LARGEST_WHOLE = 1.15  # a small net is not blown up to fill the view
_LARGEST = 6.0


class Viewport(QWidget):
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.magnification = 1.0
        self.origin = 0j  # where on the widget the page's point 0 is
        self.shows_all = True  # until the user zooms, pans or draws, the net follows the size of the view

    def bounds(self) -> Box | None:
        """Of what is on the page."""
        raise NotImplementedError

    def to_page(self, point: QPointF) -> complex:
        return (complex(point.x(), point.y()) - self.origin) / self.magnification

    def from_page(self, point: complex) -> QPointF:
        shown = point * self.magnification + self.origin
        return QPointF(shown.real, shown.imag)

    def view(self, shift: complex = 0j) -> View:
        """With the page moved by `shift`. It lies on whole pixels, so that panning can reuse them."""
        ratio = self.devicePixelRatioF()
        origin, size = (self.origin + shift * self.magnification) * ratio, self.size() * ratio
        return View(
            self.magnification * ratio, round(origin.real), round(origin.imag), size.width(), size.height(), ratio
        )

    def page_transform(self) -> QTransform:
        scale, x, y, _, _, ratio = self.view()
        return QTransform(scale / ratio, 0, 0, scale / ratio, x / ratio, y / ratio)

    def _look(self, magnification: float, origin: complex, shows_all: bool = False) -> None:
        self.magnification, self.origin, self.shows_all = magnification, origin, shows_all
        self.update()
        self.moved.emit()

    def _fitting(self, box: Box | None) -> float:
        if box is None:
            return 1.0
        across, down = (max(side - 2 * _MARGIN, 1) for side in (self.width(), self.height()))
        return min(across / max(box.right - box.left, 1), down / max(box.bottom - box.top, 1), _LARGEST_WHOLE)

    def _middle(self) -> complex:
        return complex(self.width(), self.height()) / 2

    def show_all(self) -> None:
        box = self.bounds()
        scale = self._fitting(box)
        self._look(scale, self._middle() - scale * complex(*box.centre if box else (0, 0)), shows_all=True)

    def centre_on(self, point: complex, magnification: float | None = None) -> None:
        scale = magnification or self.magnification
        self._look(scale, self._middle() - scale * point)

    def bring_into_view(self, box: Box, legible: float = 0.0) -> None:
        """Move only if the box is out of view, or the zoom is below `legible`."""
        seen, scale = self.view().page_box(), min(max(self.magnification, legible), self._fitting(box))
        if not seen.holds(box) or scale > self.magnification:
            self.centre_on(complex(*box.centre), scale)

    def pan(self, pixels: complex) -> None:
        self._look(self.magnification, self.origin + pixels)

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """What is under the point `about`, or in the middle, stays there."""
        held = self._middle() if about is None else complex(about.x(), about.y())
        least = min(self._fitting(self.bounds()) / 2, 0.25, self.magnification)
        scale = min(max(self.magnification * factor, least), _LARGEST)
        self._look(scale, held - (held - self.origin) * scale / self.magnification)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, and zoom with Ctrl."""
        turn, modifiers = event.angleDelta(), event.modifiers()
        touchpad = event.deviceType() == QInputDevice.DeviceType.TouchPad
        if (touchpad and not modifiers & Qt.KeyboardModifier.ControlModifier) or not turn.y():
            slide = turn / 2 if event.pixelDelta().isNull() else event.pixelDelta()
            self.pan(complex(slide.x(), slide.y()))
        else:
            self.zoom(1.2 ** (turn.y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom(1 + event.value(), event.position())
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A net that was wholly in view stays so."""
        box, old, grown = self.bounds(), event.oldSize(), event.size() - event.oldSize()
        if self.shows_all or box is None:
            self.show_all()
            return
        first, last = self.to_page(QPointF()), self.to_page(QPointF(old.width(), old.height()))
        self.pan(complex(grown.width(), grown.height()) / 2)
        if Box(first.real, first.imag, last.real, last.imag).holds(box):
            self.bring_into_view(box)
