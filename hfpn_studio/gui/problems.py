"""The faults of the net, each of which leads to its element."""

from PySide6.QtCore import QEvent, QModelIndex, QSize, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStackedLayout, QWidget

from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.formula_field import ENTER, key_in
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import theme


class _List(QListWidget):
    def event(self, event: QEvent) -> bool:
        if (key := key_in(event)) is None or key.key() not in ENTER:
            return super().event(event)
        if event.type() == QEvent.Type.KeyPress and self.currentIndex().isValid():
            self.clicked.emit(self.currentIndex())
        event.accept()
        return True


class Problems(QWidget):
    jumped = Signal()  # the element of a fault has been selected and revealed

    def __init__(self, document: Document, checks: Checks) -> None:
        super().__init__()
        self._document, self._checks = document, checks
        self.list = _List()
        self.list.setWordWrap(True)
        self.list.setIconSize(QSize(16, 16))
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setFrameShape(QListWidget.Shape.NoFrame)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.calm = plain_label("No problems found in this net.", "muted")
        self.calm.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.calm)
        self._pages.addWidget(self.list)
        self.list.clicked.connect(self._jump)
        checks.changed.connect(self._show)
        theme.changed.connect(self._show)
        self._show()

    def sizeHint(self) -> QSize:
        return QSize(720, 220)

    def _show(self) -> None:
        own, faults = theme.colours, self._checks.faults
        self.list.setStyleSheet(
            f"QListWidget::item {{ padding: 5px 8px; border-bottom: 1px solid {own.rule}; }}"
            f"QListWidget::item:hover {{ background: {own.hover}; }}"
            f"QListWidget::item:selected {{ background: {own.selected}; color: {own.ink}; }}"
        )
        icon, row, scrolled = (
            theme.icon("alert-circle", own.poor),
            self.list.currentRow(),
            self.list.verticalScrollBar(),
        )
        top = scrolled.value()
        self.list.clear()
        for fault in faults:
            QListWidgetItem(icon, fault.message, self.list)
        self.list.setCurrentRow(min(row, len(faults) - 1))
        scrolled.setValue(top)
        self._pages.setCurrentWidget(self.list if faults else self.calm)

    def _jump(self, index: QModelIndex) -> None:
        element = self._checks.faults[index.row()].element
        self._document.select([] if element is None else [element], reveal=True)
        self.jumped.emit()
