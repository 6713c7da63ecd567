"""Lines to type in: `Entry` for any text, and `FormulaField`, which completes names and finds faults."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QPoint, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QAction,
    QColor,
    QFocusEvent,
    QHideEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import (
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from hfpn_studio.editing.formula_help import Completion, Verdict, completions, judge, open_call, word_start
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.text import keys_named, tooltip
from hfpn_studio.gui.theme import theme
from hfpn_studio.model import Element

Key = Qt.Key
# On a Mac, Qt's Control is ⌘, whose Space opens Spotlight. The key that is marked Control is Qt's Meta.
_LISTING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier
ENTER = (Key.Key_Return, Key.Key_Enter)
_TABS = (Key.Key_Tab, Key.Key_Backtab)
_PAUSE_MILLISECONDS = 250  # in the typing, after which a new fault is shown
_MOST_ROWS = 8


def is_undo_or_redo(event: QKeyEvent) -> bool:
    control = event.modifiers() & Qt.KeyboardModifier.ControlModifier and event.key() in (Key.Key_Z, Key.Key_Y)
    return bool(control) or any(map(event.matches, (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)))


def key_in(event: QEvent) -> QKeyEvent | None:
    """The event, if it is a key that is pressed or about to be taken as a shortcut."""
    pressed = event.type() in (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride)
    return event if pressed and isinstance(event, QKeyEvent) else None


class _Detailed(QStyledItemDelegate):
    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        metrics = option.fontMetrics
        room = option.rect.adjusted(metrics.horizontalAdvance(index.data()) + 24, 0, -6, 0)
        detail = metrics.elidedText(index.data(Qt.ItemDataRole.UserRole), Qt.TextElideMode.ElideRight, room.width())
        painter.setPen(QColor(theme.colours.muted))
        painter.drawText(room, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, detail)


class _Popup(QListWidget):
    """Completions under a line. Unlike `QCompleter`'s, it takes neither the keys nor the next click elsewhere."""

    def __init__(self, line: QWidget) -> None:
        super().__init__(line)
        self.offered: list[Completion] = []
        self.chosen = False  # whether the user has moved to the current row
        self._line = line
        self.setWindowFlags(Qt.WindowType.ToolTip)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_Detailed(self))

    def offer(self, offered: list[Completion], left: int, current: int) -> None:
        self.offered, self.chosen, own = offered, False, theme.colours
        self.setStyleSheet(
            f"QListWidget {{ background: {own.paper}; border: 1px solid {own.faint}; }}"
            "QListWidget::item { padding: 2px 3px; }"
            f"QListWidget::item:selected {{ background: {own.selected}; color: {own.ink}; }}"
        )
        self.clear()
        for completion in offered:
            QListWidgetItem(completion.shown, self).setData(Qt.ItemDataRole.UserRole, completion.detail)
        self.setCurrentRow(current)
        widest = max(self.fontMetrics().horizontalAdvance(one.shown + one.detail) for one in offered)
        width, height = min(max(widest + 60, 120), 440), self.sizeHintForRow(0) * min(len(offered), _MOST_ROWS) + 2
        line, screen = self._line, self._line.screen().availableGeometry()
        at = line.mapToGlobal(QPoint(left, line.height()))
        top = at.y() if at.y() + height <= screen.bottom() else at.y() - line.height() - height
        self.setGeometry(min(at.x(), screen.right() - width), top, width, height)
        self.show()

    def step(self, by: int) -> None:
        row = self.currentRow()
        self.setCurrentRow((row + by if row >= 0 else min(by, 0)) % self.count())
        self.chosen = True


class Entry(QLineEdit):
    """Text is `pending` from when it is typed until its owner, on `confirmed`, stores it and calls `revert`.

    Enter, Tab and a loss of focus confirm, and Esc reverts. `offers` gives words to choose from.
    """

    confirmed = Signal()
    ended = Signal(int)  # the key that ended the typing, or 0
    judged = Signal()  # `problem` or `hint` may have changed

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.stored = self.refusal = ""
        self.offers: Callable[[], Iterable[str]] = tuple
        self.new_parameters: tuple[str, ...] = ()  # to be added along with the text that is being confirmed
        self._popup: _Popup | None = None
        self.setMaxLength(2**31 - 1)
        self.textEdited.connect(self._edited)

    @property
    def pending(self) -> bool:
        return self.text() != self.stored

    @property
    def problem(self) -> str:
        return self.refusal

    @property
    def hint(self) -> str:
        return ""

    @property
    def popup(self) -> _Popup | None:
        return self._popup if self._popup is not None and self._popup.isVisible() else None

    def show_stored(self, text: str) -> None:
        """Pending text is left alone."""
        pending, self.stored = self.pending, text
        if not pending:
            self.revert()

    def revert(self) -> None:
        if self.pending or self.isUndoAvailable():
            cursor = self.cursorPosition() if self.hasFocus() else 0
            self.setText(self.stored)
            self.setCursorPosition(cursor)
            self.stored = self.text()
        self.refuse("")

    def refuse(self, reason: str) -> None:
        self.refusal = reason
        self._judge()

    def _judge(self) -> None:
        self.update()
        self.judged.emit()

    def confirm(self) -> None:
        self._close_popup()
        if self.pending or self.new_parameters:
            self.confirmed.emit()

    def _edited(self) -> None:
        if self.refusal:
            self.refuse("")
        self._suggest()

    def offer_all(self) -> None:
        self._offer([Completion(word, word) for word in self.offers()], 0, -1)

    def _suggest(self) -> None:
        typed = self.text().casefold()
        self._offer([Completion(word, word) for word in self.offers() if word.casefold().startswith(typed)], 0, -1)

    def _offer(self, offered: list[Completion], left: int, current: int) -> None:
        if not offered or not self.isVisible():
            self._close_popup()
            return
        if self._popup is None:
            popup = self._popup = _Popup(self)
            popup.clicked.connect(self._take_clicked)
        self._popup.offer(offered, left, current)

    def _close_popup(self) -> None:
        if self._popup is not None:
            self._popup.hide()

    def _take_clicked(self, index: QModelIndex) -> None:
        assert self._popup is not None
        self._take(self._popup.offered[index.row()])

    def _take(self, completion: Completion) -> None:
        self.setText(completion.spelling)
        self._end(0)

    def _end(self, key: int) -> None:
        self.confirm()
        self.ended.emit(key)

    def event(self, event: QEvent) -> bool:
        if (key := key_in(event)) is None:
            return super().event(event)
        if is_undo_or_redo(key):
            if not self.pending:
                event.ignore()
                return False
        elif event.type() == QEvent.Type.ShortcutOverride:
            if self._wants(key):
                event.accept()
                return True
        elif self._pressed(key):
            event.accept()
            return True
        return super().event(event)

    def _wants(self, key: QKeyEvent) -> bool:
        if key.key() == Key.Key_Escape:
            return self.pending or self.popup is not None
        plain = not key.modifiers() & Qt.KeyboardModifier.ControlModifier
        return plain and key.key() in (*ENTER, Key.Key_Up, Key.Key_Down)

    def _pressed(self, event: QKeyEvent) -> bool:
        """Whether the key has been dealt with."""
        key, popup = event.key(), self.popup
        if popup is not None:
            if key in (Key.Key_Up, Key.Key_Down):
                popup.step(1 if key == Key.Key_Down else -1)
                return True
            if popup.currentRow() >= 0 and (key == Key.Key_Tab or (key in ENTER and popup.chosen)):
                self._take(popup.offered[popup.currentRow()])
                return True
            if key in (Key.Key_Escape, Key.Key_Left, Key.Key_Right, Key.Key_Home, Key.Key_End):
                popup.hide()
                return key == Key.Key_Escape
        if key == Key.Key_Escape:
            self.revert()
            self.ended.emit(key)
        elif key in (*ENTER, *_TABS):
            self._end(key)  # before Tab picks the next field, as the edit may add some
        elif key == Key.Key_Down:
            self.offer_all()
            return self.popup is not None
        return key in (*ENTER, Key.Key_Escape)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self.offer_all()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._close_popup()
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._end(0)
            if not self.hasSelectedText() and event.reason() != Qt.FocusReason.ActiveWindowFocusReason:
                self.setCursorPosition(0)

    def hideEvent(self, event: QHideEvent) -> None:
        self._close_popup()
        super().hideEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.problem:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QColor(theme.colours.poor))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 2, 2)


class FormulaField(Entry):
    """A formula of `owner` in the document's net. Its owner shows `problem` or `hint` beside it."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.owner: Element | None = None
        self.verdict = Verdict()
        self._document = document
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._judge)
        self.creating = QAction(self)
        self.addAction(self.creating, QLineEdit.ActionPosition.TrailingPosition)
        theme.decorate(self.creating, "plus-circle-outline")
        self.creating.setVisible(False)
        self.creating.triggered.connect(self.create_parameters)

    @property
    def problem(self) -> str:
        return self.refusal or ("" if self.hint else self.verdict.problem)

    @property
    def hint(self) -> str:
        """How to call the function whose brackets are not yet closed."""
        return open_call(self._document.project.net, self.text()) if self.pending and not self.refusal else ""

    def _edited(self) -> None:
        super()._edited()
        self._pause.start()

    def _judge(self) -> None:
        self._pause.stop()
        self.verdict = judge(self._document.project.net, self.text(), self.owner)
        unknown = self.verdict.unknown
        self.creating.setVisible(bool(unknown))
        self.creating.setText(f"Create parameter{'s' * (len(unknown) > 1)}")
        self.creating.setToolTip(tooltip(f"{self.creating.text()} ({keys_named('Alt+Return')})", ", ".join(unknown)))
        super()._judge()

    def create_parameters(self) -> None:
        """Confirm the formula, with a new parameter for each unknown name."""
        self._judge()
        self.new_parameters = self.verdict.unknown
        self.confirm()
        self.new_parameters = ()
        self.ended.emit(0)

    def _suggest(self, eager: bool = False) -> None:
        before = self.text()[: self.cursorPosition()]
        word = before[word_start(before) :]
        offered = completions(self._document.project.net, before, getattr(self.owner, "arguments", ()), eager)
        if [one.spelling for one in offered] == [word]:
            offered = []
        # Tab takes the marked row, so none is marked for a word that is a name already or only part of one.
        marked = offered and all(one.spelling != word for one in offered) and word not in self._document.project.net
        starts = marked and offered[0].spelling.startswith(word)
        left = self.cursorRect().left() - self.fontMetrics().horizontalAdvance(word)
        self._offer(offered, max(left, 0), 0 if starts or (marked and len(offered) == 1 and len(word) > 2) else -1)

    def _take(self, completion: Completion) -> None:
        text, end = self.text(), self.cursorPosition()
        start = word_start(text[:end])
        self.setSelection(start, end - start)
        self.insert(completion.spelling.removesuffix("(") if text[end:].startswith("(") else completion.spelling)
        self._close_popup()
        self._judge()

    def _wants(self, key: QKeyEvent) -> bool:
        return super()._wants(key) or key.key() == Key.Key_Space

    def _pressed(self, event: QKeyEvent) -> bool:
        if event.key() in ENTER and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self.create_parameters()
        elif event.key() == Key.Key_Space and event.modifiers() & _LISTING:
            self._suggest(eager=True)
        else:
            return super()._pressed(event)
        return True
