"""The points of a tabulated signal. The empty last row adds one."""

from functools import partial
from itertools import chain

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QGuiApplication, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QHeaderView, QWidget

from hfpn_studio.editing.cells import is_numeral, read_points, write_cells
from hfpn_studio.editing.elements import formula_from
from hfpn_studio.editing.notation import written
from hfpn_studio.editing.signal_fields import points_in, points_text
from hfpn_studio.errors import HfpnError
from hfpn_studio.gui.formula_field import Entry
from hfpn_studio.gui.tables.sheet import Index, Sheet, decimal_mark


class Points(Sheet):
    confirmed = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._stored = self._proposed = ""
        self._cells = QStandardItemModel(0, 2, self)
        self._cells.setHorizontalHeaderLabels(["Time", "Level"])
        self.setModel(self._cells)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()

    def sizeHint(self) -> QSize:
        return QSize(100, 5 * self.verticalHeader().defaultSectionSize())

    @property
    def pending(self) -> bool:
        return self.entry is not None and self.entry.pending

    def text(self) -> str:
        return self._proposed

    def show_stored(self, text: str) -> None:
        if text != self._stored:
            self._stored, points = text, [*points_in(text), ("", "")]
            self._cells.setRowCount(len(points))
            for row, point in enumerate(points):
                for column, cell in enumerate(point):
                    if (item := self._cells.item(row, column)) is None:
                        self._cells.setItem(row, column, QStandardItem(cell))
                    else:
                        item.setText(cell)

    def revert(self) -> None:
        if self.entry is not None:
            self.entry.stored = self.entry.text()

    def confirm(self) -> None:
        self.commit_pending()

    def _propose(self, points: list[list[str]]) -> None:
        self._proposed = points_text(points)
        self.confirmed.emit()

    def entry_for(self, index: Index, parent: QWidget) -> Entry:
        entry = Entry(parent)
        entry.show_stored(index.data() or "")
        entry.confirmed.connect(partial(self._typed, entry, index.row(), index.column()))
        return entry

    def _typed(self, entry: Entry, row: int, column: int) -> None:
        self._put(entry.text(), row, column)

    def _put(self, text: str, row: int, column: int) -> None:
        points = list(map(list, points_in(self._stored)))
        if row >= len(points):
            time, level = points[-1] if points else ("0", "0")
            points.append([written(float(time) + 1), level])
        point = points[min(row, len(points) - 1)]
        point[column] = text.replace(";", ",")
        self._propose(points)
        # The point may have moved, and Tab must lead on to its own level.
        times = [formula_from(time) for time, _ in points_in(self._stored)]
        if column == 0 and (time_typed := formula_from(text)) in times and times.index(time_typed) != row:
            self.close_entry()
            self.setCurrentIndex(self._cells.index(times.index(time_typed), 0))

    def copy(self) -> None:
        points = points_in(self._stored)
        rows = [list(map(float, points[row])) for row in self.selected_rows() if row < len(points)]
        QGuiApplication.clipboard().setText(write_cells(rows, decimal_mark()))

    def paste(self) -> None:
        """Two columns replace all the points, or in the empty last row are added to them."""
        text, current, points = QGuiApplication.clipboard().text(), self.currentIndex(), points_in(self._stored)
        if is_numeral(text.strip()) and current.isValid():
            self._put(text.strip(), current.row(), current.column())
            return
        kept = points if current.row() == len(points) else []
        try:
            self._propose(list(map(list, chain(kept, read_points(text, decimal_mark())))))
        except HfpnError as error:
            self.refused.emit(str(error))

    def delete(self) -> None:
        rows = set(self.selected_rows())
        self._propose([list(point) for row, point in enumerate(points_in(self._stored)) if row not in rows])
