"""The panel of plots: the verdict first, then a page for each view of the run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QContextMenuEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from hfpn_studio.figures import Plot
from hfpn_studio.figures.runs import label_of
from hfpn_studio.figures.views import View
from hfpn_studio.gui.live.chart import Chart
from hfpn_studio.gui.live.chooser import Chooser
from hfpn_studio.gui.live.controls import ShortLabel, action, button
from hfpn_studio.gui.live.legend import Legend
from hfpn_studio.gui.live.outcomes import NOTHING, Outcome, Page
from hfpn_studio.gui.text import fixed_font, plain_label, tooltip
from hfpn_studio.gui.theme import set_tone, theme

_PAGES: dict[Page, str] = {
    "data": "Against &data",
    "time": "&Time course",
    "phase": "P&hase plane",
    "summary": "&Summary",
}
_EMPTY = "Draw an entity and a process.\nTheir curves appear here, and follow every edit."
_NONE_TICKED = "No curve is chosen.\nTick some under Plot ▸ Choose curves."


class Results(QWidget):
    wished = Signal(object)  # fields of the View that the user wants changed
    changed = Signal()  # the user turned to another view

    def __init__(self, pin_actions: Sequence[QAction]) -> None:
        super().__init__()
        self._outcome, self._view, self._has_data = NOTHING, View(), False
        self._last: dict[Page, Plot] = {}  # stay on show, greyed, while the net cannot run
        self._waiting = False
        self._offered: list[tuple[str, str]] = []  # in the lists of axes
        self._pin_actions = pin_actions
        self.banner, self.tabs, self.chart, self.legend = ShortLabel(lines=2), QTabBar(), Chart(), Legend()
        self.summary, self.notice = QPlainTextEdit(readOnly=True), plain_label(style="muted")
        self.across, self.up, self.chooser = QComboBox(), QComboBox(), Chooser(self)
        self.whole = QPushButton("Reset zoom")

        self.page_actions = [
            action(self, text, partial(self.turn_to, page), checkable=True) for page, text in _PAGES.items()
        ]
        self.choose_action = action(self, "&Choose curves…", self._choose, "format-list-checks")
        self.multiples = action(self, "Small &multiples", self._split, "view-grid-outline", checkable=True)
        self.log_values = action(self, "&Logarithmic values", self._turned, "math-log", "Ctrl+Shift+L", checkable=True)
        self.log_times = action(self, "Logarithmic horizontal &axis", self._turned, checkable=True)
        self.look_actions = [self.multiples, self.log_values, self.log_times]
        self.zoom_actions = [
            action(self, "Zoom plot &in", lambda: self.chart.zoom(1.5)),
            action(self, "Zoom plot &out", lambda: self.chart.zoom(1 / 1.5)),
            action(self, "Reset plot &zoom", self.chart.reset_zoom),
        ]
        group = QActionGroup(self)
        for command in self.page_actions:
            group.addAction(command)
            self.tabs.addTab(command.iconText())
        self._arrange()

        self.tabs.currentChanged.connect(self._turned)
        self.chooser.chosen.connect(lambda chosen: self.wished.emit({"chosen": chosen}))
        self.across.activated.connect(self._choose_axes)
        self.up.activated.connect(self._choose_axes)
        self.whole.clicked.connect(self.chart.reset_zoom)
        self.chart.zoomed.connect(self._show_zoom)
        self.show_outcome(NOTHING, has_data=False)
        self._show_zoom()

    def _arrange(self) -> None:
        set_tone(self.banner, "plain")
        self.tabs.setExpanding(False)
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 5px 6px; }")
        self._tools = [
            button(own) for own in (self.multiples, self.choose_action, self.log_values, self._pin_actions[0])
        ]
        self._bar, self._axes, self._sheet, self._pages = QWidget(), QWidget(), QWidget(), QStackedWidget()
        bar = QHBoxLayout(self._bar)
        bar.setContentsMargins(4, 2, 4, 0)
        bar.setSpacing(0)
        bar.addWidget(self.tabs)
        bar.addStretch()
        for tool in self._tools:
            bar.addWidget(tool)

        axes = QHBoxLayout(self._axes)
        axes.setContentsMargins(10, 4, 10, 4)
        for box, name in ((self.up, "Vertical axis"), (self.across, "Horizontal axis")):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setStyleSheet("combobox-popup: 0;")  # a list that scrolls, and does not measure every name
            box.setToolTip(name)
            box.setAccessibleName(name)
            axes.addWidget(box, 1)
        axes.insertWidget(1, plain_label("against", "muted", wrap=False))
        corner = QVBoxLayout(self.chart.viewport())
        corner.setContentsMargins(6, 6, 6, 6)
        corner.addWidget(self.whole, 0, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight)
        _stack(self._sheet, self._axes, self.chart, self.legend)

        self.summary.setFont(fixed_font())
        self.summary.setFrameShape(QFrame.Shape.NoFrame)
        self.summary.document().setDocumentMargin(10)
        self.notice.setMargin(20)
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for page in (self._sheet, self.summary, self.notice):
            self._pages.addWidget(page)
        _stack(self, self.banner, self._bar, self._pages).setStretch(2, 1)
        self.setMinimumSize(300, 200)
        theme.changed.connect(self.legend.update)

    def sizeHint(self) -> QSize:
        return QSize(480, 380)

    @property
    def page(self) -> Page:
        return list(_PAGES)[self.tabs.currentIndex()]

    @property
    def plot(self) -> Plot | None:
        """The plot in view or, beside the summary, the one that it describes. None while the curves are greyed."""
        if self.page == "summary":
            return self._outcome.plots.get("data")
        return None if self.chart.greyed else self.chart.plot

    def turn_to(self, page: Page) -> None:
        self.tabs.setCurrentIndex(list(_PAGES).index(page))

    def highlight(self, names: frozenset[str]) -> None:
        self.chart.highlight(names)
        self.legend.highlight(names)

    def show_waiting(self, message: str) -> None:
        """What is on show no longer belongs to the project, and is greyed until the next outcome."""
        self._waiting = True
        self._say(message, "plain")
        self.chart.grey()
        self.legend.setEnabled(False)
        self.notice.clear()

    def show_outcome(self, outcome: Outcome, has_data: bool) -> None:
        self._outcome, self._view, self._waiting = outcome, outcome.view or self._view, False
        self._last = {} if outcome is NOTHING else {**self._last, **outcome.plots}
        self._say(outcome.headline, outcome.tone)
        if not outcome.is_trial:
            self._offer_pages(outcome, has_data)
        self._show_page(steady=outcome.is_trial)

    def _say(self, message: str, tone: str) -> None:
        self.banner.say(message)
        self.banner.setVisible(bool(message))
        set_tone(self.banner, tone)

    def _offer_pages(self, outcome: Outcome, has_data: bool) -> None:
        """A fault leaves the tabs as they are. New data bring their page to the front."""
        if outcome.take is None and outcome is not NOTHING and self._last:
            return
        if not has_data:
            self._last.pop("data", None)
        page, compared = self.page, "data" in self._last
        present = {"data": compared, "time": True, "phase": True, "summary": bool(outcome.summary)}
        if compared and not self._has_data:
            page = "data"
        elif outcome is NOTHING or not present[page]:
            page = "data" if compared else "time"
        self._has_data = compared
        self.tabs.blockSignals(True)
        for index, visible in enumerate(present.values()):
            if visible != self.tabs.isTabVisible(index):
                self.tabs.setTabVisible(index, visible)
            self.page_actions[index].setEnabled(visible and outcome is not NOTHING)
        self.turn_to(page)
        self.tabs.updateGeometry()
        self.tabs.blockSignals(False)
        self._bar.setVisible(outcome is not NOTHING)
        if outcome.summary != self.summary.toPlainText():
            self.summary.setPlainText(outcome.summary)

    def _turned(self) -> None:
        self._show_page()
        self.changed.emit()

    def _show_page(self, steady: bool = False) -> None:
        page, outcome = self.page, self._outcome
        has_run = outcome.take is not None and outcome.take.run is not None
        unticked = page == "time" and has_run and page not in outcome.plots
        plot = None if unticked else self._last.get(page)
        if plot is not None:
            plot = replace(plot, log_times=self.log_times.isChecked(), log_values=self.log_values.isChecked())
        self.chart.show_plot(plot, steady)
        self.legend.show_keys(plot.legend if plot else (), steady)
        if self._waiting or page not in outcome.plots:
            self.chart.grey()
        self.legend.setEnabled(not self.chart.greyed)
        if steady:
            return
        failure = outcome.take.failure if outcome.take else ""
        notice = _NONE_TICKED if unticked else _EMPTY if outcome is NOTHING else failure
        self.notice.setText("" if self._waiting else notice)
        self._pages.setCurrentWidget(self.summary if page == "summary" else self._sheet if plot else self.notice)
        self.legend.setToolTip(tooltip(plot.title, plot.caption) if plot else "")
        self.page_actions[self.tabs.currentIndex()].setChecked(True)
        self.multiples.setChecked(bool(self._view.multiples))
        self.multiples.setEnabled(has_run and page == "time")
        self._tools[0].setVisible(page == "time")
        self.choose_action.setEnabled(has_run)
        for command in (self.log_values, self.log_times, *self.zoom_actions[:2]):
            command.setEnabled(plot is not None)
        self._axes.setVisible(page == "phase")
        self._axes.setEnabled(has_run)
        if page == "phase":
            self._offer_axes()

    def _offer_axes(self) -> None:
        offered = [(name, label_of(element)) for name, element in self._view.offered.items()]
        for box, name in zip((self.across, self.up), self._view.axes, strict=True):
            if offered != self._offered:
                box.clear()
                box.addItems([label for _, label in offered])
            box.setCurrentIndex(list(self._view.offered).index(name) if offered else -1)
        self._offered = offered

    def _choose_axes(self) -> None:
        self.wished.emit({"chosen_axes": tuple(self._offered[box.currentIndex()][0] for box in (self.across, self.up))})

    def _choose(self) -> None:
        self.turn_to("time")
        self.chooser.offer(self._view, self._tools[1])

    def _split(self) -> None:
        self.wished.emit({"multiples": self.multiples.isChecked()})

    def _show_zoom(self) -> None:
        self.whole.setVisible(self.chart.is_zoomed)
        self.zoom_actions[2].setEnabled(self.chart.is_zoomed)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for group in ([self.choose_action, *self.look_actions], self.zoom_actions, self._pin_actions):
            menu.addActions(list(group))
            menu.addSeparator()
        menu.popup(event.globalPos())


def _stack(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    column = QVBoxLayout(parent)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(0)
    for widget in widgets:
        column.addWidget(widget)
    return column
