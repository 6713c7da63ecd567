"""The file's own cells, marked by the part that each was given."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QTableView

from hfpn_studio.data.cells import column_letters
from hfpn_studio.data.outline import CONDITION, REPLICATE, SAMPLE, SERIES, TIME, VALUES, Outline
from hfpn_studio.gui.live.chart import small_font
from hfpn_studio.gui.theme import theme

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

_FILLS = {TIME: "protein", SERIES: "mrna", CONDITION: "complex", REPLICATE: "good_tint", SAMPLE: "good_tint"}
_TOP = QModelIndex()
_MOST_COLUMNS = 500


class _Cells(QAbstractTableModel):
    outline: Outline | None = None
    fault: tuple[int, int] | None = None

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.outline.grid.cells) if self.outline else 0

    def columnCount(self, parent: Index = _TOP) -> int:
        return min(_MOST_COLUMNS, self.outline.grid.cells.shape[1]) if self.outline else 0

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if self.outline is None or role not in (Role.DisplayRole, Role.BackgroundRole, Role.ForegroundRole):
            return None
        place, colours = (index.row(), index.column()), theme.colours
        if role == Role.DisplayRole:
            return self.outline.text(*place)[:200]
        part = self.outline.part(*place)
        if place == self.fault:
            return QColor(colours.poor if role == Role.BackgroundRole else colours.paper)
        if role == Role.BackgroundRole:
            return QColor(getattr(colours, _FILLS.get(part, "paper")))
        return QColor(colours.ink if part or not self.outline.rows else colours.faint)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if self.outline is None or role != Role.DisplayRole:
            return None
        across = orientation == Qt.Orientation.Horizontal
        name = column_letters(section) if across else str(section + 1)
        if not self.outline.rows:
            return name
        part = (self.outline.columns if across else self.outline.rows).get(section, "unused")
        lone = across and self.outline.has_one_value_column
        return name if part == VALUES and not lone else f"{name} · {part}"


class CellPreview(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._cells = _Cells(self)
        self.setModel(self._cells)
        self.setAccessibleName("The table's cells")
        self.setFont(small_font(self))
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        theme.changed.connect(self.viewport().update)

    @property
    def outline(self) -> Outline | None:
        return self._cells.outline

    def show_outline(self, outline: Outline | None, fault: tuple[int, int] | None) -> None:
        before, cells = self.outline, self._cells
        cells.beginResetModel()
        cells.outline, cells.fault = outline, fault
        cells.endResetModel()
        if outline is None:
            return
        top, width = outline.header or 0, self.fontMetrics().horizontalAdvance
        for column in range(min(60, cells.columnCount())):
            written = [outline.text(row, column)[:40] for row in range(top, min(top + 6, cells.rowCount()))]
            widest = max(
                min(130, max(map(width, written))), width(cells.headerData(column, Qt.Orientation.Horizontal)) + 8
            )
            self.setColumnWidth(column, max(44, widest + 14))
        self.verticalHeader().setFixedWidth(width(f"{cells.rowCount()} · condition") + 16)
        self.updateGeometries()
        if before is None or before.header != outline.header:
            self.verticalScrollBar().setValue(max(0, top - 2))
        if fault:
            self.scrollTo(cells.index(*fault))
