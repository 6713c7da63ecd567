"""Small widgets that float over the canvas: notices, the editor of names, and the minimap."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QWidget

from hfpn_studio.gui.canvas.painting import Layer, View
from hfpn_studio.gui.theme import set_tone, theme

if TYPE_CHECKING:
    from hfpn_studio.gui.canvas.canvas import Canvas

_MARGIN = 10
_NOTE_MILLISECONDS = 800


class Notice(QLabel):
    """Says why something was refused, or what else an edit changed, and then goes."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.hide()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._parent = parent
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)

    def hold(self, text: str, tone: str = "poor") -> None:
        self._timer.stop()
        set_tone(self, tone)
        self.setText(text[:600])
        width = min(self._parent.width() - 2 * _MARGIN, self.fontMetrics().horizontalAdvance(self.text()) + 36, 560)
        self.setGeometry((self._parent.width() - width) // 2, _MARGIN, width, self.heightForWidth(width))
        self.setVisible(bool(text))

    def flash(self, text: str, tone: str = "poor") -> None:
        self.hold(text, tone)
        self._timer.start(4000 + 40 * len(self.text()))


class InlineEditor(QPlainTextEdit):
    """Edits a name or a note where it is drawn. Enter or a click elsewhere confirms, and Escape cancels."""

    def __init__(self, parent: Canvas) -> None:
        super().__init__(parent, tabChangesFocus=True)
        self.hide()
        self.setObjectName("inline")
        self.setAccessibleName("Name")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._parent = parent
        self._accept: Callable[[str], bool] | None = None
        self._lines, self._spot = 1, ""
        self._pause = QTimer(self, singleShot=True, interval=_NOTE_MILLISECONDS)
        self._pause.timeout.connect(self._keep_note)
        self.textChanged.connect(lambda: None if self._pause.isActive() else self._pause.start())
        parent.moved.connect(self._follow)
        parent.scene.changed.connect(self._follow)

    def open(self, text: str, spot: str, lines: int, accept: Callable[[str], bool]) -> None:
        """`accept` gets the new text, and returns False to refuse it."""
        self.confirm()
        self._accept, self._lines, self._spot = accept, lines, spot
        self.setLineWrapMode(self.LineWrapMode.NoWrap if lines == 1 else self.LineWrapMode.WidgetWidth)
        self.setVerticalScrollBarPolicy(
            Qt.ScrollBarPolicy.ScrollBarAlwaysOff if lines == 1 else Qt.ScrollBarPolicy.ScrollBarAsNeeded
        )
        self.setPlainText(text)
        self.selectAll()
        width = max(120, min(self.fontMetrics().horizontalAdvance(text) + 40, 300)) if lines == 1 else 270
        self.resize(width, lines * self.fontMetrics().lineSpacing() + 14)
        self._follow()
        self.show()
        self.setFocus()

    def _follow(self) -> None:
        picture, spot = self._parent.scene.picture, self._spot
        if symbol := picture.labels.get(spot) or picture.nodes.get(spot) or picture.frames.get(spot):
            box, room = symbol.box, self._parent.size() - self.size()
            centre = complex(box.left + 80, box.top + 12) if spot in picture.frames else complex(*box.centre)
            corner = self._parent.from_page(centre).toPoint() - self.rect().center()
            self.move(max(0, min(corner.x(), room.width())), max(0, min(corner.y(), room.height())))

    def _keep_note(self) -> None:
        """A note can be long, so it reaches the document, and autosave, as it is typed."""
        if self._accept is not None and self._lines > 1 and self.document().isModified():
            self._accept(self.toPlainText())

    def confirm(self, insist: bool = False) -> None:
        """With `insist`, text that is refused stays to be corrected."""
        accept, self._accept = self._accept, None
        if accept is not None and self.document().isModified() and not accept(self.toPlainText()) and insist:
            self._accept = accept
        else:
            self._close()

    def cancel(self) -> None:
        self._accept = None
        self._close()

    def _close(self) -> None:
        if self.hasFocus():
            self._parent.setFocus()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.cancel()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._lines > 1 and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
        else:
            self.confirm(insist=True)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.confirm()


class Minimap(QWidget):
    """The whole net, with the part in view framed. It shows while some of the net is out of view."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas, visible=False)
        self.setAccessibleName("Minimap")
        self.setFixedSize(170, 120)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._wanted = True
        self._canvas, self._layer = canvas, Layer()
        canvas.moved.connect(self.follow)
        canvas.scene.changed.connect(self._redraw)

    def _redraw(self) -> None:
        picture = self._canvas.scene.picture
        self._layer.show([*picture.frames.values(), *picture.arcs.values(), *picture.nodes.values()])
        self.follow()

    def set_wanted(self, wanted: bool) -> None:
        self._wanted = wanted
        self.follow()

    def follow(self) -> None:
        canvas = self._canvas
        seen, bounds = canvas.view().page_box(), canvas.bounds()
        self.setVisible(self._wanted and bounds is not None and not seen.holds(bounds.grown(-20)))
        self.move(canvas.width() - self.width() - _MARGIN, canvas.height() - self.height() - _MARGIN)
        self.update()

    def _view(self) -> View:
        box, ratio = self._canvas.scene.picture.bounds, self.devicePixelRatioF()
        width, height = round(self.width() * ratio), round(self.height() * ratio)
        scale = min(
            0.9 * width / max(box.right - box.left, 1), 0.9 * height / max(box.bottom - box.top, 1), 0.3 * ratio
        )
        x, y = box.centre
        return View(scale, round(width / 2 - x * scale), round(height / 2 - y * scale), width, height, ratio)

    def paintEvent(self, event: QPaintEvent) -> None:
        view, colours = self._view(), theme.colours
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.chrome))
            self._layer.paint(painter, view)
            seen, shade = QRectF(view.pixels(self._canvas.view().page_box())), QColor(colours.accent)
            shade.setAlpha(36)
            painter.setPen(QPen(QColor(colours.accent), 1))
            painter.setBrush(shade)
            painter.drawRect(QRectF(seen.topLeft() / view.ratio, seen.size() / view.ratio))
            painter.setPen(QColor(colours.faint))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        view, point = self._view(), event.position()
        self._canvas.centre_on((complex(point.x(), point.y()) * view.ratio - complex(view.x, view.y)) / view.scale)

    mouseMoveEvent = mouseDoubleClickEvent = mousePressEvent

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()
