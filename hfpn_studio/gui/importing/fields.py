"""The dialog's kinds of control."""

from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QMenu, QPushButton, QSizePolicy

from hfpn_studio.figures.description import shortened


class Choice(QComboBox):
    """The first entry leaves the choice to the reader, and says what it found."""

    def __init__(self, choices: dict[str, Any] | None = None, usual: str = "Automatic") -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMaxVisibleItems(16)
        self.addItem(usual, None)
        self.offer(choices or {})

    def offer(self, choices: dict[str, Any]) -> None:
        """What the user chose stays, if it is still on offer."""
        chosen = self.currentData()
        with QSignalBlocker(self):
            while self.count() > 1:
                self.removeItem(self.count() - 1)
            for text, value in choices.items():
                self.addItem(text, value)
            self.setCurrentIndex(0 if chosen is None else max(0, self.findData(chosen)))

    def found(self, text: str, how: str = "detected") -> None:
        if self.currentIndex() == 0:
            self.setItemText(0, f"{text} ({how})" if text else "Automatic")

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # or scrolling through the form would change whichever choice passed under the pointer


class Ticks(QPushButton):
    """Any number of entries from a list."""

    changed = Signal()

    def __init__(self, nothing: str) -> None:
        super().__init__(nothing, autoDefault=False)
        self._nothing = nothing
        self.entries = QMenu(self)
        self.entries.setStyleSheet("QMenu { menu-scrollable: 1; }")
        self.entries.triggered.connect(self._ticked)
        self.setMenu(self.entries)
        self.setStyleSheet("QPushButton { text-align: left; padding: 3px 6px; }")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(action.data() for action in self.entries.actions() if action.isChecked())

    def offer(self, choices: dict[str, str], chosen: Iterable[str] | None = None) -> None:
        ticked = set(self.chosen if chosen is None else chosen)
        self.entries.clear()
        for text, value in choices.items():
            action = self.entries.addAction(text.replace("&", "&&"))
            action.setData(value)
            action.setCheckable(True)
            action.setChecked(value in ticked)
        self._name()

    def _name(self) -> None:
        self.setText(shortened(", ".join(self.chosen), 26).replace("&", "&&") or self._nothing)

    def _ticked(self) -> None:
        self._name()
        self.changed.emit()


class NumberBox(QDoubleSpinBox):
    def __init__(self, least: float, most: float, value: float, suffix: str = "") -> None:
        super().__init__(decimals=6, minimum=least, maximum=most, value=value, suffix=suffix)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_unit(self, unit: str) -> None:
        if (suffix := f" {unit}".rstrip()) != self.suffix():  # setting it would undo what is being typed
            self.setSuffix(suffix)

    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value).rstrip("0").removesuffix(self.locale().decimalPoint())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
