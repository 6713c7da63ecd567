"""The legend under a plot. A click on a key selects its element."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from hfpn_studio.figures import Key
from hfpn_studio.gui.live.chart import small_font
from hfpn_studio.gui.live.frames import write
from hfpn_studio.gui.live.strokes import cross, dot, stroke, tint
from hfpn_studio.gui.theme import theme

_MARK, _GAP, _MARGIN = 24, 12, 8


class Legend(QWidget):
    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[tuple[Key, QRectF]] = []
        self._keys: tuple[Key, ...] = ()
        self._highlighted: frozenset[str] = frozenset()
        self._rows = 0
        self.setFixedHeight(0)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def show_keys(self, keys: tuple[Key, ...], steady: bool = False) -> None:
        """With `steady`, it keeps its height."""
        if keys != self._keys or not steady:
            self._keys = keys
            self._arrange(steady)

    def highlight(self, names: frozenset[str]) -> None:
        self._highlighted = names
        self.update()

    def _arrange(self, steady: bool = False) -> None:
        metrics, room = QFontMetrics(small_font(self)), self.width() - 2 * _MARGIN
        line, panel = metrics.height() + 2, self.parentWidget()
        most = max(1, self._rows if steady else (panel.height() if panel else 0) // (6 * line))

        def wrapped(keys: tuple[Key, ...]) -> list[list[tuple[Key, int]]]:
            rows: list[list[tuple[Key, int]]] = []
            for key in keys:
                width = min(room, _MARK * bool(key.colour) + metrics.horizontalAdvance(key.label) + 2)
                if not rows or sum(taken + _GAP for _, taken in rows[-1]) + width > room:
                    rows.append([])
                rows[-1].append((key, width))
            return rows

        rows, kept = wrapped(self._keys), len(self._keys)
        while len(rows) > most and kept:
            kept -= 1
            rows = wrapped((*self._keys[:kept], Key(f"and {len(self._keys) - kept} more", "")))
        self.boxes = []
        for index, row in enumerate(rows):
            left = (self.width() + _GAP - sum(width + _GAP for _, width in row)) // 2
            for key, width in row:
                self.boxes.append((key, QRectF(left, index * line, width, line)))
                left += width + _GAP
        if not steady:
            self._rows = len(rows)
            self.setFixedHeight(len(rows) * line + 4 * bool(rows))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours.paper))
            painter.setFont(small_font(self))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1.0 if self.isEnabled() else 0.3)
            for key, box in self.boxes:
                strong, middle = key.name in self._highlighted, box.center().y()
                if key.colour and key.mark == "line":
                    ends = np.array([box.left(), box.left() + _MARK - 4])
                    stroke(painter, ends, np.full(2, middle), key, "strong" if strong else "plain")
                elif key.mark == "band":
                    painter.fillRect(QRectF(box.left(), middle - 5, _MARK - 4, 10), tint(key.colour, key.opacity))
                elif key.mark == "cross":
                    cross(painter, QPointF(box.left() + _MARK - 10, middle), key.colour)
                elif key.colour:
                    dot(painter, QPointF(box.left() + _MARK - 10, middle), key.colour, key.mark == "hollow")
                painter.setPen(QColor(theme.colours.accent if strong else theme.colours.ink))
                write(
                    painter, box.adjusted(_MARK * bool(key.colour), 0, 0, 0), key.label, Qt.AlignmentFlag.AlignVCenter
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for key, box in self.boxes:
            if key.name and box.contains(event.position()):
                self.picked.emit(key.name)
