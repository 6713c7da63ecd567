"""A table that behaves as a spreadsheet does under the keys."""

from PySide6.QtCore import (
    QAbstractItemModel,
    QEvent,
    QItemSelectionRange,
    QLocale,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from hfpn_studio.gui.formula_field import ENTER, Entry, FormulaField, Key, key_in
from hfpn_studio.gui.theme import theme

Index = QModelIndex | QPersistentModelIndex
_Standard = QKeySequence.StandardKey
_MOVES = (Key.Key_Left, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_Home, Key.Key_End)


def decimal_mark() -> str:
    """That of the user's spreadsheet."""
    return "," if QLocale().decimalPoint() == "," else "."


class Sheet(QTableView):
    """Cells are typed into an `Entry`, which stores its own text. A subclass fills in the first four methods."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.entry: Entry | None = None
        trigger = QTableView.EditTrigger
        self.setEditTriggers(trigger.DoubleClicked | trigger.EditKeyPressed | trigger.AnyKeyPressed)
        self.setItemDelegate(_Typing(self))
        self.setWordWrap(False)
        self.setStyleSheet("QTableCornerButton::section { background: transparent; border: none; }")
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        across, down = self.horizontalHeader(), self.verticalHeader()
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        across.setHighlightSections(False)
        down.setHighlightSections(False)
        down.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        down.setDefaultAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        down.setMinimumSectionSize(0)
        down.setDefaultSectionSize(self.fontMetrics().height() + 7)

    def entry_for(self, index: Index, parent: QWidget) -> Entry:
        raise NotImplementedError

    def copy(self) -> None:
        raise NotImplementedError

    def paste(self) -> None:
        raise NotImplementedError

    def delete(self) -> None:
        raise NotImplementedError

    def cut(self) -> None:
        self.copy()
        self.delete()

    def selected_blocks(self) -> list[QItemSelectionRange]:
        selection = self.selectionModel().selection()
        return [selection.at(number) for number in range(selection.count())]

    def selected_rows(self) -> list[int]:
        return sorted({row for block in self.selected_blocks() for row in range(block.top(), block.bottom() + 1)})

    def commit_pending(self) -> None:
        if self.entry is not None:
            self.entry.confirm()
        self.close_entry()

    def close_entry(self) -> None:
        """Whatever is still pending is dropped."""
        entry, self.entry = self.entry, None
        if entry is not None:
            entry.blockSignals(True)
            self.closeEditor(entry, QStyledItemDelegate.EndEditHint.NoHint)

    def entry_ended(self, key: int) -> None:
        if self.entry is not None and self.entry.refusal and key in ENTER:
            return
        self.close_entry()
        below = self.currentIndex().siblingAtRow(self.currentIndex().row() + 1)
        if key in ENTER and below.isValid() and len(self.selected_rows()) == 1:
            self.setCurrentIndex(below)

    def event(self, event: QEvent) -> bool:
        key = key_in(event)
        if key is not None and event.type() == QEvent.Type.ShortcutOverride and self._keeps(key):
            event.accept()
            return True
        return super().event(event)

    def _keeps(self, key: QKeyEvent) -> bool:
        if any(map(key.matches, (_Standard.Copy, _Standard.Cut, _Standard.Paste, _Standard.SelectAll))):
            return True
        if key.key() == Key.Key_Escape:
            return self.entry is not None
        modifier = Qt.KeyboardModifier
        plain = not key.modifiers() & (modifier.ControlModifier | modifier.AltModifier | modifier.MetaModifier)
        own = key.key() in (*ENTER, *_MOVES, Key.Key_Delete, Key.Key_Backspace, Key.Key_F2)
        return plain and (own or (bool(key.text()) and key.text().isprintable()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        commands = {_Standard.Copy: self.copy, _Standard.Cut: self.cut, _Standard.Paste: self.paste}
        if command := next((own for keys, own in commands.items() if event.matches(keys)), None):
            command()
        elif event.key() in (Key.Key_Delete, Key.Key_Backspace):
            self.delete()
        elif event.key() in ENTER:
            if self.currentIndex().flags() & Qt.ItemFlag.ItemIsEditable:
                self.edit(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def currentChanged(self, current: Index, previous: Index) -> None:
        self.commit_pending()  # Qt would do so too, but not expect the rows to change under it
        super().currentChanged(current, previous)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """A frame shows which of the selected cells takes the typing."""
        super().paintEvent(event)
        if self.hasFocus() and self.currentIndex().isValid():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.colours.accent))
                painter.drawRect(self.visualRect(self.currentIndex()).adjusted(0, 0, -1, -1))

    def keyboardSearch(self, search: str) -> None:
        """A letter typed into a cell that takes none must not jump to another row."""


class _Typing(QStyledItemDelegate):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(sheet)
        self._sheet = sheet

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        entry = self._sheet.entry = self._sheet.entry_for(index, parent)
        entry.ended.connect(self._sheet.entry_ended)
        return entry

    def destroyEditor(self, editor: QWidget, index: Index) -> None:
        if editor is self._sheet.entry:
            self._sheet.entry = None
        editor.blockSignals(True)
        super().destroyEditor(editor, index)

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, index: Index) -> None:
        cell, room = option.rect, self._sheet.viewport().width() - option.rect.left()
        wanted = 240 if isinstance(editor, FormulaField) else 0
        editor.setGeometry(cell.left(), cell.top(), max(cell.width(), min(wanted, room)), cell.height())

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        """Qt calls this at every change of the model, which must not replace what is being typed."""

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if isinstance(editor, Entry):
            editor.confirm()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """An entry deals with its own keys and focus."""
        return False
