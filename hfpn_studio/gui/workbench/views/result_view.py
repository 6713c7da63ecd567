"""One result: a tab for each of its plots, its coloured net, its tables and its summary."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QPlainTextEdit, QStackedWidget, QTabBar, QWidget

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.figures.net import ghosts
from hfpn_studio.figures.net.colouring import by_determination, by_misfit
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.text import fixed_font, keys_named, plain_label
from hfpn_studio.gui.workbench.page import column, holding, row
from hfpn_studio.gui.workbench.views.listing_view import Listings
from hfpn_studio.gui.workbench.views.net_view import NetView
from hfpn_studio.gui.workbench.views.plot_view import PlotView
from hfpn_studio.gui.workbench.views.readings import Reading, tables_of
from hfpn_studio.gui.workbench.views.suggestions_view import SuggestionsView
from hfpn_studio.project import Layout

_NETS = {"misfit": ("Misfit", by_misfit), "determination": ("Determined", by_determination)}
_ABOUT = {
    "misfit": "Each measured entity is coloured by how well its series is fitted. Point at one for the figures.",
    "determination": "Each part is coloured by how well the data determine the values that it uses. Point at one.",
    "tables": f"Click a heading to sort. {keys_named('Ctrl+C')} copies for a spreadsheet.",
    "summary": "",
    "ghosts": f"{ghosts.ABOUT} Click one.",
}
_RANKING = "Lower scores are better. Estimated counts the unknowns, and the scales and noise levels of the series. "


class ResultView(QWidget):
    turned = Signal()

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document, self._jobs = document, jobs
        self._reading: Reading | None = None
        self._net_name = ""
        self.keys: list[str] = []
        self.tabs, self.about = QTabBar(expanding=False), plain_label(style="muted")
        self.view, self.net = PlotView(jobs, "result plot", headline=False), NetView(jobs, "result net")
        self.listings, self.summary, self.unknowns = Listings(), QPlainTextEdit(readOnly=True), QListWidget()
        self.suggestions = SuggestionsView(jobs)
        self.summary.setFont(fixed_font())
        self.summary.setFrameShape(QFrame.Shape.NoFrame)
        self.summary.document().setDocumentMargin(12)
        self.about.setContentsMargins(12, 6, 12, 2)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 5px 8px; }")
        self.unknowns.setFixedWidth(130)
        self.unknowns.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.unknowns.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.unknowns.setFrameShape(QFrame.Shape.NoFrame)
        self.unknowns.setAccessibleName("Unknowns to plot")
        self.unknowns.setToolTip("Tick the unknowns to plot. With none ticked, it shows the most telling.")
        self._pages, self._plots = QStackedWidget(), holding(row(self.view, self.unknowns, gap=0))
        for page in (self._plots, self.net, self.suggestions, self.listings, self.summary):
            self._pages.addWidget(page)
        layout = column(self.tabs, self.about, self._pages, gap=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.tabs.currentChanged.connect(self._turn)
        self.unknowns.itemChanged.connect(self._turn)

    @property
    def key(self) -> str:
        return self.keys[self.tabs.currentIndex()] if self.keys else ""

    @property
    def drawing(self) -> Layout:
        """The layout that the run's net has now."""
        project = self._document.project
        return project.layouts[next((net for net in project.nets if net.name == self._net_name), project.net)]

    def show_reading(self, reading: Reading, net: str, same_kind: bool) -> None:
        """A run of the same kind as the last opens on the same tab."""
        self._reading, self._net_name, wanted = reading, net, self.key * same_kind
        titles = {key: view.title for key, view in reading.views.items()}
        if isinstance(result := reading.result, Analysis):
            drawn = result.kind == "suggestions" and bool(result)
            titles = ({"ghosts": "On the net"} if drawn else {}) | titles | {"tables": "Tables"}
        elif hasattr(result, "problem"):
            titles |= {key: title for key, (title, _) in _NETS.items()} | {"tables": "Tables"}
        else:
            titles = {"tables": "Ranking"} | titles
        titles["summary"] = "Summary"
        self.keys = list(titles)
        for widget in (self.tabs, self.unknowns):
            widget.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for title in titles.values():
            self.tabs.addTab(title.replace("&", "&&"))
        self.tabs.setCurrentIndex(self.keys.index(wanted) if wanted in self.keys else 0)
        self.unknowns.clear()
        for name in reading.unknowns:
            QListWidgetItem(name, self.unknowns).setCheckState(Qt.CheckState.Unchecked)
        for widget in (self.tabs, self.unknowns):
            widget.blockSignals(False)
        self.net.shows_all = True
        self._turn()

    def _turn(self) -> None:
        reading, key = self._reading, self.key
        assert reading is not None
        result: Any = reading.result
        view = reading.views.get(key)
        ranked = key == "tables" and not hasattr(result, "problem") and not isinstance(result, Analysis)
        self.about.setText(view.about if view else _RANKING * ranked + _ABOUT[key])
        self.about.setVisible(bool(self.about.text()))
        self._jobs.drop("result text", "result net")
        self.view.clear("")
        if view is not None:
            self.unknowns.setVisible(view.choosable and len(reading.unknowns) > 2)
            items = map(self.unknowns.item, range(self.unknowns.count()))
            chosen = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
            self.view.describe(partial(view.describe, chosen))
        elif key in _NETS:
            self.net.show_net(result.problem.net, self.drawing, partial(_NETS[key][1], result))
        elif key == "ghosts":
            self.suggestions.show_suggestions(result, self.drawing)
        elif key == "tables":
            self.listings.show_listings({})
            self._jobs.start("result text", lambda _: tables_of(result), self.listings.show_listings)
        else:
            self.summary.clear()
            self._jobs.start("result text", lambda _: result.summary(), self.summary.setPlainText)
        pages: dict[str, QWidget] = {"tables": self.listings, "summary": self.summary, "ghosts": self.suggestions}
        pages |= dict.fromkeys(_NETS, self.net)
        self._pages.setCurrentWidget(pages.get(key, self._plots))
        self.turned.emit()
