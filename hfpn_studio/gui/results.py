"""The panel beside the net: the verdict first, then the plots and the summary."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTabWidget, QVBoxLayout, QWidget

from hfpn_studio.figures import Plot
from hfpn_studio.gui.outcomes import Outcome
from hfpn_studio.gui.plots import PlotView
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import set_tone


class ResultsPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.banner = plain_label()
        self.banner.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.against_data, self.entities = PlotView(), PlotView()
        self.summary, self.faults = _page_of_text(), _page_of_text()
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        fixed.setStyleHint(QFont.StyleHint.Monospace)
        self.summary.setFont(fixed)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.against_data, "Against data")
        self.tabs.addTab(self.entities, "All entities")
        self.tabs.addTab(self.summary, "Summary")
        self.tabs.addTab(self.faults, "Faults")
        self.tabs.currentChanged.connect(self._draw_current)
        self._plots: dict[QWidget, Plot | None] = {}
        column = QVBoxLayout(self)
        column.setContentsMargins(14, 12, 14, 8)
        column.addWidget(self.banner)
        column.addWidget(self.tabs, 1)
        column.addStretch()
        self.setMinimumWidth(380)
        self.show_outcome(Outcome(""))

    @property
    def plot(self) -> Plot | None:
        """The plot in view or, beside the summary, the one that it describes."""
        return self._plots.get(self.tabs.currentWidget()) or self._plots[self.against_data]

    def show_waiting(self, message: str) -> None:
        """What is on show no longer belongs to the project, and is greyed until the next outcome."""
        self.banner.setText(message)
        set_tone(self.banner, "plain")
        self.tabs.setEnabled(False)

    def show_outcome(self, outcome: Outcome) -> None:
        self.banner.setText(outcome.headline)
        set_tone(self.banner, outcome.tone)
        self.tabs.setEnabled(True)
        self.summary.setPlainText(outcome.summary)
        self.faults.setPlainText(outcome.faults)
        self._plots = {self.against_data: outcome.against_data, self.entities: outcome.entities}
        present = [bool(part) for part in (*self._plots.values(), outcome.summary, outcome.faults)]
        current = self.tabs.currentIndex()
        gained_data = present[0] and not self.tabs.isTabVisible(0)
        for index, visible in enumerate(present):
            self.tabs.setTabVisible(index, visible)
        self.tabs.setVisible(any(present))
        if any(present):
            self.tabs.setCurrentIndex(current if present[current] and not gained_data else present.index(True))
        self._draw_current()

    def _draw_current(self) -> None:
        """A plot is drawn when its tab is first looked at."""
        view = self.tabs.currentWidget()
        if isinstance(view, PlotView) and view.plot is not self._plots[view]:
            view.show_plot(self._plots[view])


def _page_of_text() -> QPlainTextEdit:
    page = QPlainTextEdit(readOnly=True)
    page.setFrameShape(QFrame.Shape.NoFrame)
    page.document().setDocumentMargin(10)
    return page
