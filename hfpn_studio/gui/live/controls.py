"""Small controls that the live panels share."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QRect, QSize, Qt, Signal
from PySide6.QtGui import QAction, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QLabel, QLineEdit, QSizePolicy, QSlider, QStyle, QStyleOptionSlider, QToolButton

from hfpn_studio.editing.elements import formula_from
from hfpn_studio.errors import HfpnError
from hfpn_studio.gui.actions import make_action
from hfpn_studio.gui.text import tooltip

PATIENCE = 400  # milliseconds, after which a panel says that it is waiting


def action(
    parent: QObject, text: str, slot: Callable[[], object], icon: str = "", keys: str = "", checkable: bool = False
) -> QAction:
    made = make_action(parent, text, slot, *filter(None, [keys]), icon=icon)
    made.setCheckable(checkable)
    made.setIconVisibleInMenu(not checkable)
    return made


def button(command: QAction) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(command)
    made.setIconSize(QSize(18, 18))
    made.setFixedSize(26, 26)
    made.setStyleSheet("QToolButton { padding: 0; }")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return made


def number_from(text: str, subject: str) -> float:
    if isinstance(value := formula_from(text), str):
        raise HfpnError(f"{subject}: {text.strip()!r:.60} is not a number. Give one, such as 2.5 or 1e-3.")
    return value


class ShortLabel(QLabel):
    """Plain text on at most `lines` lines. It asks for no room, and what does not fit is in its tooltip."""

    def __init__(self, lines: int = 1) -> None:
        super().__init__()
        self._lines = lines
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        margins = self.contentsMargins()
        return QSize(40, self._lines * self.fontMetrics().lineSpacing() + margins.top() + margins.bottom())

    minimumSizeHint = sizeHint

    def say(self, text: str, heading: str = "") -> None:
        if text != self.text():
            self.setText(text)
            self.setToolTip(tooltip(heading, *text.replace(". ", ".\n").splitlines()[:20]).replace("<b></b>\n", ""))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        self.drawFrame(painter)
        area, metrics = self.contentsRect(), self.fontMetrics()
        words, lines = self.text()[:600].split(), list[str]()
        while words and len(lines) < self._lines - 1:
            count = 1
            while count < len(words) and metrics.horizontalAdvance(" ".join(words[: count + 1])) < area.width() - 2:
                count += 1
            lines, words = [*lines, " ".join(words[:count])], words[count:]
        lines += [" ".join(words)] * bool(words)
        text = "\n".join(metrics.elidedText(line, Qt.TextElideMode.ElideRight, area.width()) for line in lines)
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


class NumberField(QLineEdit):
    """It reports only what the user typed, so a value that is shown rounded stays as it is."""

    entered = Signal(str)

    def __init__(self, digits: int) -> None:
        super().__init__()
        self._shown = ""
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * digits) + 12)
        self.editingFinished.connect(self.finish)

    def show_number(self, value: float) -> None:
        self._shown = f"{value:.0f}" if value % 1 == 0 and abs(value) < 1e8 else f"{value:.5g}"
        self.setText(self._shown)
        self.setCursorPosition(0)

    def finish(self) -> None:
        if self.isModified():
            typed = self.text()
            self.discard()
            self.entered.emit(typed)

    def discard(self) -> None:
        self.setText(self._shown)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.discard()
        else:
            super().keyPressEvent(event)


class Track(QSlider):
    """A slider whose handle jumps to a click. `dragged` comes while the button is down, and `stepped` from keys."""

    dragged = Signal(int)
    dropped = Signal()
    cancelled = Signal()
    stepped = Signal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.held, self._grip = False, 0
        self._taken_at: dict[int, int] = {}  # a pixel stands for several positions, and this one for the first
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(50)
        self.valueChanged.connect(lambda position: (self.dragged if self.held else self.stepped).emit(position))

    def place(self, position: int, last: int) -> None:
        """Move the handle without a signal."""
        self.blockSignals(True)
        self.setRange(0, last)
        self.setValue(position)
        self.blockSignals(False)

    def _handle(self) -> QRect:
        option = QStyleOptionSlider()
        self.initStyleOption(option)
        return self.style().subControlRect(
            QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, self
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        self.held, handle, x = True, self._handle(), round(event.position().x())
        on_handle = handle.left() <= x <= handle.right()
        self._grip = x - handle.left() if on_handle else handle.width() // 2
        self._taken_at = {handle.left(): self.value()}
        self.setSliderDown(True)
        if not on_handle:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.held:
            left, room = round(event.position().x()) - self._grip, self.width() - self._handle().width()
            self.setValue(self._taken_at.get(left, QStyle.sliderValueFromPosition(0, self.maximum(), left, room)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.let_go():
            self.dropped.emit()

    def let_go(self) -> bool:
        was_held, self.held = self.held, False
        self.setSliderDown(False)
        return was_held

    def event(self, event: QEvent) -> bool:
        # The window's own shortcuts must not take the keys that move the handle, nor edit the net during a drag.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(self.held or Qt.Key.Key_Home <= event.key() <= Qt.Key.Key_PageDown)
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.let_go():
            self.cancelled.emit()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        """The release of the button may never come."""
        if self.let_go():
            self.cancelled.emit()
        super().focusOutEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
