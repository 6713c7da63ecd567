"""Rows of fields, each of which shows a value and writes it back. A refusal appears under its field."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QGridLayout, QLabel, QToolButton, QWidget

from hfpn_studio.editing.fields import yes_or_no
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.formula_field import Entry
from hfpn_studio.gui.inspector.editors import Choice, Tick
from hfpn_studio.gui.layouts import emptied
from hfpn_studio.gui.text import plain_label, tooltip
from hfpn_studio.gui.theme import theme

Editor = Entry | Choice | Tick | QLabel


class Row(NamedTuple):
    """Its editor follows from `value`: a tick for a bool, a list if there are `choices`, and else a line.

    With no `write` it is only shown. `choices` gives the words for each value.
    """

    key: str
    title: str
    value: Any
    write: Callable[[Any], object] | None = None
    help: str = ""
    blank: str = ""
    choices: Mapping[Any, str] | None = None
    offers: Callable[[], Iterable[str]] = tuple
    remove: Callable[[], object] | None = None

    @property
    def shape(self) -> Hashable:
        return self.key, self.title, isinstance(self.value, bool), self.choices is None, self.write is None


class Form(QWidget):
    """Its widgets last for as long as the same rows come again, so typing and focus survive a refresh.

    One that `explains` has each row's help under it, and not only in a tooltip.
    """

    def __init__(self, explains: bool = False) -> None:
        super().__init__()
        self._explains = explains
        self.editors: dict[str, Any] = {}
        self.removers: dict[str, QToolButton] = {}
        self._rows: dict[str, Row] = {}
        self._faults: dict[str, QLabel] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        self._grid.setColumnMinimumWidth(0, 110)

    def show_rows(self, rows: Iterable[Row]) -> None:
        before, self._rows = self._rows, {row.key: row for row in rows}
        if [row.shape for row in before.values()] != [row.shape for row in self._rows.values()]:
            self._rebuild()
        for key, row in self._rows.items():
            _show(self.editors[key], row)
        self.setVisible(bool(self._rows))

    def _rebuild(self) -> None:
        self.editors, self.removers, self._faults = {}, {}, {}
        for widget in emptied(self._grid):
            widget.blockSignals(True)  # or a line that loses the focus would write to a row that is gone
            widget.hide()
            widget.deleteLater()
        for line, (key, row) in enumerate(self._rows.items()):
            editor = self.editors[key] = _editor(row)
            editor.setAccessibleName(row.title)
            editor.setToolTip(tooltip(row.title, row.help))
            if not isinstance(editor, QLabel):
                editor.confirmed.connect(partial(self._write, key))
            if isinstance(editor, Tick):
                editor.setText(row.title.replace("&", "&&"))
                self._grid.addWidget(editor, 3 * line, 0, 1, 3)
            else:
                label = plain_label(shortened(row.title, 24), wrap=False)
                label.setToolTip(editor.toolTip())
                self._grid.addWidget(label, 3 * line, 0)
                self._grid.addWidget(editor, 3 * line, 1, 1, 1 if row.remove else 2)
            if row.remove:
                self._grid.addWidget(self._remover(key), 3 * line, 2)
            fault = self._faults[key] = plain_label(style="fault")
            self._grid.addWidget(fault, 3 * line + 1, 0, 1, 3)
            fault.hide()
            if self._explains and row.help:
                self._grid.addWidget(plain_label(row.help, "help"), 3 * line + 2, 0, 1, 3)
            if isinstance(editor, Entry):
                editor.judged.connect(partial(self._show_refusal, key))

    def _remover(self, key: str) -> QToolButton:
        button = self.removers[key] = QToolButton()
        button.setIconSize(QSize(12, 12))
        button.setToolTip("Remove")
        button.setAccessibleName(f"Remove {self._rows[key].title}")
        theme.decorate(button, "close")
        button.clicked.connect(lambda: (self._rows[key].remove or tuple)())
        return button

    def _show_refusal(self, key: str) -> None:
        self._tell(key, self.editors[key].refusal)

    def _tell(self, key: str, fault: str) -> None:
        self._faults[key].setText(fault)
        self._faults[key].setVisible(bool(fault))

    def _write(self, key: str) -> None:
        editor, row = self.editors[key], self._rows[key]
        assert row.write is not None
        try:
            if isinstance(editor, Tick):
                row.write(editor.isChecked())
            else:
                row.write(editor.text().strip() if row.choices is None else list(row.choices)[editor.currentIndex()])
            fault = ""
        except HfpnError as error:
            fault = str(error)
        if editor in self.editors.values():
            editor.refuse(fault) if fault and isinstance(editor, Entry) else editor.revert()
            self._tell(key, fault)


def _editor(row: Row) -> Editor:
    if row.write is None:
        return plain_label(style="muted")
    return Choice() if row.choices is not None else Tick() if isinstance(row.value, bool) else Entry()


def _show(editor: Editor, row: Row) -> None:
    if isinstance(editor, Choice):
        words = row.choices or {}
        editor.setPlaceholderText(row.blank)
        editor.offer(list(words.values()), None, words.get(row.value))
    elif isinstance(editor, Tick):
        editor.show_stored(yes_or_no(row.value))
    elif isinstance(editor, Entry):
        editor.offers = row.offers
        editor.setPlaceholderText(row.blank)
        editor.show_stored(row.value)
    else:
        editor.setText(row.value)
