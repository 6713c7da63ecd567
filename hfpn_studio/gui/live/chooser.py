"""The list in which the user ticks the curves to plot."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from hfpn_studio.figures.runs import label_of
from hfpn_studio.figures.views import MOST_CURVES, View
from hfpn_studio.gui.text import plain_label

_NAME = Qt.ItemDataRole.UserRole
_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class Chooser(QFrame):
    chosen = Signal(object)  # whether to show each curve that the user has ticked or unticked, by name

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._chosen: dict[str, bool] = {}
        self.filter = QLineEdit(placeholderText="Filter by name", clearButtonEnabled=True)
        self.list = QListWidget()
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.all, self.none = QPushButton("Tick all"), QPushButton("Tick none")
        self._limit = plain_label(f"Only the first {MOST_CURVES} ticked curves are plotted.", "muted")
        buttons = QHBoxLayout()
        buttons.addWidget(self.all)
        buttons.addWidget(self.none)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 8, 8, 8)
        for widget in (self.filter, self.list, self._limit):
            column.addWidget(widget)
        column.addLayout(buttons)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.resize(260, 340)
        self.filter.textChanged.connect(self._narrow)
        self.list.itemChanged.connect(lambda item: self._choose([item]))
        self.all.clicked.connect(lambda: self._tick_listed(_TICKED))
        self.none.clicked.connect(lambda: self._tick_listed(_UNTICKED))

    def offer(self, view: View, under: QWidget) -> None:
        self._chosen = dict(view.chosen)
        self.list.clear()
        self.filter.clear()
        for name, element in view.offered.items():
            item = QListWidgetItem(label_of(element))
            item.setData(_NAME, name)
            item.setCheckState(_TICKED if view.chosen.get(name, name in view.shown) else _UNTICKED)
            self.list.addItem(item)
        self._show_limit()
        corner, screen = under.mapToGlobal(under.rect().bottomRight()), under.screen().availableGeometry()
        self.move(max(corner.x() - self.width(), screen.left()), min(corner.y(), screen.bottom() - self.height()))
        self.show()
        self.filter.setFocus()

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(row) for row in range(self.list.count())]

    def _narrow(self, text: str) -> None:
        for item in self._items():
            item.setHidden(text.casefold() not in f"{item.text()} {item.data(_NAME)}".casefold())

    def _tick_listed(self, state: Qt.CheckState) -> None:
        items = [item for item in self._items() if not item.isHidden()]
        self.list.blockSignals(True)
        for item in items:
            item.setCheckState(state)
        self.list.blockSignals(False)
        self._choose(items)

    def _choose(self, items: list[QListWidgetItem]) -> None:
        self._chosen = self._chosen | {item.data(_NAME): item.checkState() == _TICKED for item in items}
        self._show_limit()
        self.chosen.emit(self._chosen)

    def _show_limit(self) -> None:
        self._limit.setVisible(sum(item.checkState() == _TICKED for item in self._items()) > MOST_CURVES)
