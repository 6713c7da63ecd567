"""Scrolls rows of rich text, and lays out only those in view, so that their number costs nothing."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from hfpn_studio.gui.equations.rows import Row
from hfpn_studio.gui.theme import theme

_MARGIN, _PADDING = 12, 3
_ENLARGEMENT = 1.2  # so that subscripts can be read
_STEPS = 24  # of the scroll bar, to a line
_LINE = 400.0  # about how many of a row's points make a line
_MOST_KEPT = 300

_STYLE = """
a {{ color: {ink}; text-decoration: none; }}
a.entity {{ color: {accent}; }}
.fault {{ color: {poor}; }}
.warning {{ color: {poor}; font-size: {small}px; }}
.remark {{ color: {muted}; font-size: {small}px; }}
.heading {{ font-weight: bold; font-size: {small}px; }}
"""


class Page:
    """Rows, with what scrolling needs to know of them. Each takes a share of the scroll bar by its likely height."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows = list(rows)
        self.starts = [0, *accumulate(_STEPS * (1 + int(row.right_width / _LINE)) for row in self.rows)]
        self.left_width = max((row.left_width for row in self.rows), default=0.0)
        self.first_about: dict[str, int] = {}
        self.places: dict[tuple[str, tuple[str, ...]], int] = {}
        for index, row in reversed(list(enumerate(self.rows))):
            self.first_about.update(dict.fromkeys(row.about, index))
            self.places[row.section, row.about[:1]] = index


class Sheet(QAbstractScrollArea):
    clicked = Signal(str)  # a link

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.page = Page()
        self.marked: frozenset[str] = frozenset()
        self._laid_out: dict[int, QTextDocument] = {}
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(_STEPS)
        self.viewport().setMouseTracking(True)
        theme.changed.connect(self._lay_out)

    def show_page(self, page: Page) -> None:
        """The row at the top stays there, whatever was added or removed above it."""
        old, value = self.page, self.verticalScrollBar().value()
        if old.rows and value:
            top = self._top()
            key = old.rows[top].section, old.rows[top].about[:1]
            if key in page.places:
                value += page.starts[page.places[key]] - old.starts[old.places[key]]
        self.page = page
        self._lay_out()
        self.verticalScrollBar().setValue(value)

    def mark(self, names: Iterable[str]) -> None:
        self.marked = frozenset(names)
        self.viewport().update()

    def reveal(self, name: str) -> None:
        index, room = self.page.first_about.get(name), QRectF(self.viewport().rect())
        if index is not None and not any(shown == index and room.contains(box) for shown, box in self.in_view()):
            self.verticalScrollBar().setValue(self.page.starts[index])

    def in_view(self) -> Iterator[tuple[int, QRectF]]:
        """The index of each row in view, and where it is."""
        if not self.page.rows:
            return
        top, starts = self._top(), self.page.starts
        y = -self._height(top) * (self.verticalScrollBar().value() - starts[top]) / (starts[top + 1] - starts[top])
        for index in range(top, len(self.page.rows)):
            if y >= self.viewport().height():
                return
            yield index, QRectF(0, round(y), self.viewport().width(), self._height(index))
            y += self._height(index)

    def link_at(self, point: QPointF) -> str:
        for index, box in self.in_view():
            if box.contains(point):
                return self.text(index).documentLayout().anchorAt(point - box.topLeft() - QPointF(_MARGIN, _PADDING))
        return ""

    def text(self, index: int) -> QTextDocument:
        if index not in self._laid_out:
            if len(self._laid_out) > _MOST_KEPT:
                self._laid_out.clear()
            self._laid_out[index] = self._typeset(self.page.rows[index])
        return self._laid_out[index]

    def _typeset(self, row: Row) -> QTextDocument:
        text, font, size = QTextDocument(documentMargin=0), QFont(self.font()), self.fontInfo().pixelSize()
        font.setPixelSize(round(size * _ENLARGEMENT))
        text.setDefaultFont(font)
        text.setDefaultStyleSheet(_STYLE.format(**theme.colours._asdict(), small=size))
        text.setHtml(row.left or "")
        width, hanging = self.viewport().width() - 2 * _MARGIN, text.idealWidth()
        text.setHtml((row.left or "") + row.right)
        if row.left is not None:
            column = min((self.page.left_width + 18) * font.pixelSize() / 9, width / 3)
            cursor = QTextCursor(text)
            block = cursor.blockFormat()
            block.setLeftMargin(column)
            block.setTextIndent(-min(hanging, column))
            cursor.setBlockFormat(block)
        text.setTextWidth(width)
        return text

    def _height(self, index: int) -> float:
        return self.text(index).size().height() + 2 * _PADDING

    def _top(self) -> int:
        return min(bisect_right(self.page.starts, self.verticalScrollBar().value()), len(self.page.rows)) - 1

    def _lay_out(self) -> None:
        """The scroll bar ends where the last row meets the bottom."""
        self._laid_out.clear()
        room, starts, end = float(self.viewport().height()), self.page.starts, 0
        for index in reversed(range(len(self.page.rows))):
            room -= self._height(index)
            if room < 0:
                end = starts[index] + round((starts[index + 1] - starts[index]) * -room / self._height(index))
                break
        self.verticalScrollBar().setRange(0, end)
        self.verticalScrollBar().setPageStep(max(_STEPS, self.viewport().height() - _STEPS))
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette = self.palette()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(theme.colours.paper))
            for index, box in self.in_view():
                painter.resetTransform()
                if not self.marked.isdisjoint(self.page.rows[index].about):
                    painter.fillRect(box, QColor(theme.colours.selected))
                painter.translate(_MARGIN, box.top() + _PADDING)
                self.text(index).documentLayout().draw(painter, context)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        shape = Qt.CursorShape.PointingHandCursor if self.link_at(event.position()) else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (link := self.link_at(event.position())):
            self.clicked.emit(link)
