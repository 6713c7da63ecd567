"""Editors of choices, ticks and long text. Like `Entry`, each shows stored text and confirms new text."""

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QPlainTextEdit, QSizePolicy

from hfpn_studio.editing.fields import yes_or_no
from hfpn_studio.gui.formula_field import Key, is_undo_or_redo, key_in

_PAUSE_MILLISECONDS = 700


class Combo(QComboBox):
    """As narrow as it must be, and deaf to the wheel that scrolls the form."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setStyleSheet("QComboBox { combobox-popup: 0; placeholder-text-color: palette(button-text); }")
        self.setMaxVisibleItems(14)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Each choice is an edit, so the arrows open the list rather than make all the choices on the way."""
        if event.key() in (Key.Key_Up, Key.Key_Down):
            self.showPopup()
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        key = key_in(event)
        if (
            key
            and event.type() == QEvent.Type.ShortcutOverride
            and key.key() in (Key.Key_Space, Key.Key_Up, Key.Key_Down)
        ):
            event.accept()
            return True
        return super().event(event)


class Choice(Combo):
    confirmed = Signal()
    pending = False

    def __init__(self) -> None:
        super().__init__()
        self._values: list[str] = []
        self._stored: str | None = None
        self.activated.connect(self.confirmed)

    def offer(self, words: list[str], blank: str | None, stored: str | None) -> None:
        """`stored` is None if the parts differ."""
        values = [""] * (blank is not None) + words + ([stored] if stored and stored not in words else [])
        if values != self._values:
            self._values = values
            self.clear()
            self.addItems([value or blank or "" for value in values])
        self._stored = stored
        self.revert()

    def text(self) -> str:
        return self._values[self.currentIndex()]

    def revert(self) -> None:
        self.setCurrentIndex(self._values.index(self._stored) if self._stored in self._values else -1)


class Tick(QCheckBox):
    confirmed = Signal()
    pending = False

    def __init__(self) -> None:
        super().__init__()
        self._stored: str | None = None
        self.clicked.connect(self.confirmed)

    def show_stored(self, text: str | None) -> None:
        self._stored = text
        self.revert()

    def nextCheckState(self) -> None:
        self.setCheckState(Qt.CheckState.Unchecked if self._stored == "yes" else Qt.CheckState.Checked)

    def text(self) -> str:
        return yes_or_no(self.checkState() == Qt.CheckState.Checked)

    def revert(self) -> None:
        state = Qt.CheckState
        self.setCheckState(
            {"yes": state.Checked, "no": state.Unchecked}.get(self._stored or "", state.PartiallyChecked)
        )

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and (key := key_in(event)) and key.key() == Key.Key_Space:
            event.accept()
            return True
        return super().event(event)


class Lines(QPlainTextEdit):
    """Confirms at each pause in the typing. All that is typed in one `visit` is undone together."""

    confirmed = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.visit = object()
        self._stored = ""
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self.confirm)
        self.textChanged.connect(self._pause.start)

    def sizeHint(self) -> QSize:
        return QSize(100, 4 * self.fontMetrics().height())

    @property
    def pending(self) -> bool:
        return self.document().isModified()

    def text(self) -> str:
        return self.toPlainText()

    def show_stored(self, text: str) -> None:
        self._stored = text
        if not self.pending:
            self.revert()

    def revert(self) -> None:
        if self.toPlainText() != self._stored:
            self.setPlainText(self._stored)
        self.document().clearUndoRedoStacks()
        self.document().setModified(False)

    def confirm(self) -> None:
        if self.pending:
            self.confirmed.emit()

    def event(self, event: QEvent) -> bool:
        if (key := key_in(event)) and is_undo_or_redo(key) and not self.pending:
            event.ignore()
            return False
        return super().event(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.confirm()
        self.visit = object()
