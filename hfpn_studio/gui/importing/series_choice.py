"""The part of the dialog in which each series is given its entity."""

import heapq

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QFormLayout, QLineEdit, QScrollArea, QVBoxLayout, QWidget

from hfpn_studio.editing.table_proposals import Matches
from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.importing.fields import Choice
from hfpn_studio.gui.text import plain_label
from hfpn_studio.model import Formula
from hfpn_studio.project import Project

_MOST_FOUND = 30
_MOST_LISTED = 200


class SeriesChoice(QWidget):
    changed = Signal()

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.boxes: dict[str, QComboBox] = {}
        entities = project.net.entities
        labels = {name: f"{name} ({entity.label})" if entity.label else name for name, entity in entities.items()}
        self._targets: list[Formula] = list(dict.fromkeys([*entities, *(project.settings.observe or {}).values()]))
        self._choices = QStringListModel(["not used", *(labels.get(str(own), str(own)) for own in self._targets)], self)
        self._names: dict[str, str] = {}
        self._listed: Matches | None = None
        self._own: dict[str, Formula | None] = {}  # what the user chose
        self._unlisted: dict[str, Formula] = {}

        self._found = QStringListModel(self)
        completer = QCompleter(self._found, self)
        completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        completer.activated.connect(self._add_found, Qt.ConnectionType.QueuedConnection)
        self.search = QLineEdit(clearButtonEnabled=True)
        self.search.hide()
        self.search.textEdited.connect(self._search)
        self.search.setCompleter(completer)
        self._page = QScrollArea(widgetResizable=True)
        self._page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._sheet, self._rows = QWidget(self, visible=False), QFormLayout()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.search)
        column.addWidget(self._page)

    @property
    def pairs(self) -> dict[str, Formula]:
        indices = {series: box.currentIndex() for series, box in self.boxes.items()}
        pairs = {series: self._targets[index - 1] for series, index in indices.items() if index}
        return pairs | {series: target for series, target in self._unlisted.items() if series not in indices}

    def show_matches(self, matches: Matches, names: dict[str, str]) -> None:
        """The user's choices stay for as long as their series do. `names` has each series in lower case."""
        self._names = names
        if matches != self._listed or not all(series in names for series in self.boxes):
            self._sheet = sheet = QWidget()
            self._listed, self._rows, self.boxes = matches, QFormLayout(sheet), {}
            self._rows.setVerticalSpacing(4)
            pairs = list(
                (matches.pairs | {series: own for series, own in self._own.items() if series in names}).items()
            )
            for series, target in pairs[:_MOST_LISTED]:
                self._add(series, target)
            self._unlisted = {series: target for series, target in pairs[_MOST_LISTED:] if target is not None}
            self._page.setWidget(sheet)
        self.search.setPlaceholderText(f"Search {len(names):,} series")
        self.search.setVisible(len(names) > len(self.boxes))

    def _add(self, series: str, target: Formula | None) -> None:
        box = self.boxes[series] = Choice()
        box.setAccessibleName(series)
        box.setModel(self._choices)
        box.setCurrentIndex(self._targets.index(target) + 1 if target in self._targets else 0)
        box.currentIndexChanged.connect(lambda index: self._choose(series, index))
        self._rows.addRow(plain_label(shortened(series, 20), wrap=False), box)

    def _choose(self, series: str, index: int) -> None:
        self._own[series] = self._targets[index - 1] if index else None
        self.changed.emit()

    def _search(self, text: str) -> None:
        typed = text.strip().casefold()
        found = (
            [(own.find(typed), len(own), name) for name, own in self._names.items() if typed in own] if typed else []
        )
        self._found.setStringList([name for _, _, name in heapq.nsmallest(_MOST_FOUND, found)])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Return takes the best gene found, and must not load the table as well."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.search.text().strip() and (found := self._found.stringList()):
            self._add_found(self.search.text() if self.search.text() in found else found[0])

    def _add_found(self, series: str) -> None:
        if series not in self._names:
            return
        if series not in self.boxes:
            self._add(series, self._own.setdefault(series, self._unlisted.get(series)))
        self.search.clear()
        self.boxes[series].show()
        self._rows.activate()
        self._sheet.adjustSize()
        self.boxes[series].setFocus()
        self._page.ensureWidgetVisible(self.boxes[series])
        self.changed.emit()

    @property
    def sought(self) -> list[str]:
        """The series that the user has looked at without using them."""
        listed = self._listed.pairs if self._listed else {}
        return [series for series, box in self.boxes.items() if not box.currentIndex() and series not in listed]
