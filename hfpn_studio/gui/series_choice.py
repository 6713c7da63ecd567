"""The part of the data dialog in which each series is given its entity."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QFormLayout, QLineEdit, QScrollArea, QVBoxLayout, QWidget

from hfpn_studio.data import Table, match_series
from hfpn_studio.data.matching import NameIndex
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.measurements import names_to_match
from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.text import plain_label
from hfpn_studio.model import Net

_MOST_LISTED = 40  # of a larger table, only the series named after an entity are listed at first


class Proposal(NamedTuple):
    """`pairs` has the series to list, each with its entity or None. It is `certain` if names alone decide."""

    pairs: dict[str, str | None]
    certain: bool


def propose(table: Table, net: Net) -> Proposal:
    """The matches that leave no doubt. A series that is in doubt is listed, and left to the user."""
    genes, names = names_to_match(net, table)
    others = table.names if len(table.names) <= _MOST_LISTED else ()
    with suppress(HfpnError):
        found = match_series(table, genes, names)
        return Proposal({series: found.get(series) for series in (*found, *others)}, True)
    index, claims = NameIndex(table.names), dict[str, list[str]]()
    for entity in names:
        for alias in filter(None, (*genes[entity], *names[entity])):
            for position, _ in index.candidates(alias):
                claims.setdefault(table.names[position], []).append(entity)
    found = {}
    for series, rivals in claims.items():
        with suppress(HfpnError):
            found |= match_series(table.select([series]), {e: genes[e] for e in rivals}, {e: names[e] for e in rivals})
    uses = Counter(found.values())
    clear = {series: entity for series, entity in found.items() if uses[entity] == 1}
    return Proposal({series: clear.get(series) for series in (*claims, *others)}, False)


class _EntityBox(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # or scrolling through the list would change whichever choice passed under the pointer


class SeriesChoice(QWidget):
    def __init__(self, net: Net) -> None:
        super().__init__()
        self.boxes: dict[str, QComboBox] = {}
        self._entities = list(net.entities)
        labels = [f"{name} ({e.label})" if e.label else name for name, e in net.entities.items()]
        self._choices = QStringListModel(["not used", *labels], self)
        self._series = QStringListModel(self)
        self._listed: Proposal | None = None
        completer = QCompleter(self._series, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.activated.connect(self._add_found, Qt.ConnectionType.QueuedConnection)
        self.search = QLineEdit(placeholderText="Type a name to add another series")
        self.search.hide()
        self.search.setCompleter(completer)
        self._page = QScrollArea(widgetResizable=True)
        self._page.setMinimumHeight(70)
        self._rows = QFormLayout()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._page)
        column.addWidget(self.search)

    @property
    def pairs(self) -> dict[str, str]:
        indices = {series: box.currentIndex() for series, box in self.boxes.items()}
        return {series: self._entities[index - 1] for series, index in indices.items() if index}

    def show_proposal(self, table: Table, proposal: Proposal) -> None:
        """The user's choices stay when the same series come again, as after a change of scale."""
        if proposal == self._listed:
            return
        sheet = QWidget()
        self._listed, self._rows, self.boxes = proposal, QFormLayout(sheet), {}
        self._rows.setHorizontalSpacing(24)
        self._rows.addRow(plain_label("Series", "muted", wrap=False), plain_label("Measures", "muted"))
        for series, entity in proposal.pairs.items():
            self._add(series, entity)
        self._page.setWidget(sheet)
        self._series.setStringList(list(table.names))
        self.search.setVisible(len(table.names) > len(self.boxes))

    def _add(self, series: str, entity: str | None) -> None:
        box = self.boxes[series] = _EntityBox()
        box.setAccessibleName(series)
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        box.setModel(self._choices)
        box.setCurrentIndex(0 if entity is None else self._entities.index(entity) + 1)
        self._rows.addRow(plain_label(shortened(series, 36), wrap=False), box)

    def _add_found(self, series: str) -> None:
        if series not in self.boxes:
            self._add(series, None)
        self.search.clear()
        self.boxes[series].show()
        self._rows.activate()
        self.boxes[series].setFocus()
        self._page.ensureWidgetVisible(self.boxes[series])
