"""The experiments with their conditions, beside their measurements. A click excludes one."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QListWidget

from hfpn_studio.editing import experiments as edits
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import Line, Panel, Plot, Points
from hfpn_studio.figures.description import COLOURS
from hfpn_studio.figures.tables import MOST_SERIES, describe_experiments
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.workbench.forms.conditions import ExperimentRows, series_rows, setting_rows
from hfpn_studio.gui.workbench.forms.form import Form
from hfpn_studio.gui.workbench.page import Page, column, holding, push, row, same_problem, scrolling
from hfpn_studio.gui.workbench.views.plot_view import PlotView
from hfpn_studio.model import Formula
from hfpn_studio.project import Project

_NO_DATA = "Drop a table of time courses here, paste its cells from a spreadsheet, or choose Load."


class DataPage(Page):
    hint = "Click a point to exclude it, and again to bring it back. Drop or paste a table to load it"

    def __init__(self, document: Document, jobs: Jobs, load: Callable[[], object], paste: Callable[[], object]) -> None:
        super().__init__(document, jobs)
        self.load_button = push("Load…", load, "A CSV, TSV or Excel file")
        self.paste_button = push("Paste", paste, "Cells copied from a spreadsheet")
        self.remove_button = push("Remove", self._remove, "Remove this experiment")
        self.experiments, self.conditions, self.series, self.settings = QListWidget(), Form(), Form(), Form()
        self.experiments.setAccessibleName("Experiments")
        self.search = QLineEdit(clearButtonEnabled=True)
        self.search.setAccessibleName("Find a series")
        self._observed: dict[str, Formula | None] = {}
        self._verdict = "", "plain"
        self.view = PlotView(jobs, "data plot")
        self.view.chart.picks_points = True
        self._details = holding(
            column(
                self.experiments, self.conditions,
                plain_label("UNITS, TIME AND NOISE OF ALL EXPERIMENTS", "group"), self.settings,
                plain_label("WHAT EACH SERIES MEASURES", "group"), self.search, self.series,
            )
        )  # fmt: skip
        buttons = row(plain_label("Experiments", "heading", wrap=False), None, self.load_button, self.paste_button)
        buttons.addWidget(self.remove_button)
        self.split(scrolling(column(buttons, self._details, None, margin=12)), self.view, 410)
        context = Qt.ShortcutContext.WidgetWithChildrenShortcut
        QShortcut(QKeySequence.StandardKey.Paste, self, context=context).activated.connect(paste)
        self.experiments.currentRowChanged.connect(self._turn)
        self.search.textEdited.connect(self._show_series)
        document.opened.connect(self.search.clear)
        self.view.chart.point_clicked.connect(self._toggle)

    def show_project(self, before: Project | None) -> None:
        project = self.document.project
        if same_problem(project, before):
            return
        count = len(project.experiments)
        self._details.setVisible(count > 0)
        self.remove_button.setEnabled(count > 0)
        added = before is not None and count > len(before.experiments)
        self._list(project, count - 1 if added else min(max(self.experiments.currentRow(), 0), count - 1))
        if not count:
            self.jobs.drop("data check")
            self.view.clear(_NO_DATA)
            return
        self._observed = edits.observed(project)
        self.search.setPlaceholderText(f"The first {MOST_SERIES} are listed. Find any of {len(self._observed):,}")
        self.search.setVisible(len(self._observed) > MOST_SERIES or bool(self.search.text()))
        self.settings.show_rows(setting_rows(project, self.change))
        self._verdict = "Checking the data against the net…", "plain"
        self._show_series()
        self.jobs.start("data check", lambda _: _checked(project), self._tell)

    def _tell(self, verdict: tuple[str, str]) -> None:
        self._verdict = verdict
        self.view.say(*verdict)

    def _list(self, project: Project, current: int) -> None:
        self.experiments.blockSignals(True)
        self.experiments.clear()
        for index, experiment in enumerate(project.experiments):
            table, name = experiment.data, experiment.conditions.name or f"Experiment {index + 1}"
            source = "synthetic data" if table.synthetic else table.source
            self.experiments.addItem(f"{name}: {source}" if source and source != name else name)
        self.experiments.setCurrentRow(current)
        self.experiments.blockSignals(False)
        self.experiments.setFixedHeight(self.experiments.sizeHintForRow(0) * min(self.experiments.count(), 6) + 6)
        self._show_conditions()

    @property
    def _only(self) -> int | None:
        """Where colours cannot tell the experiments apart, only the chosen one is plotted."""
        return self.experiments.currentRow() if self.experiments.count() > len(COLOURS) else None

    def _show_series(self) -> None:
        project, text = self.document.project, self.search.text().strip()
        found = (pair for pair in self._observed.items() if text.casefold() in pair[0].casefold())
        self.series.show_rows(series_rows(project, dict(islice(found, MOST_SERIES)), self.change))
        self.view.show_plot(_plot(project, self._observed, self._only, text))
        self.view.say(*self._verdict)

    def _turn(self) -> None:
        self._show_conditions()
        if self._only is not None:
            self._show_series()

    def _show_conditions(self) -> None:
        index = self.experiments.currentRow()
        self.conditions.show_rows(ExperimentRows(self.document.project, index, self.change) if index >= 0 else ())

    def _remove(self) -> None:
        index = self.experiments.currentRow()
        self.attempt("removal of an experiment", lambda project: edits.remove_experiment(project, index))

    def _toggle(self, _: Panel, points: Points, index: int) -> None:
        description = "return of a point" if points.crossed else "exclusion of a point"
        self.attempt(description, lambda project: edits.toggle_point(project, *points.ids[index]))


def _plot(project: Project, observed: dict[str, Formula | None], only: int | None, containing: str) -> Plot:
    """With each series titled by what it measures, even where that was matched by name."""
    shown = project.copy()
    observe = {series: target for series, target in observed.items() if target is not None}
    shown.settings = project.settings.updated(observe=observe)
    plot = describe_experiments(shown, only, containing)
    panels = (replace(own, lines=tuple(_means(p) for p in own.points if not p.crossed)) for own in plot.panels)
    others = " Choose another experiment in the list to see it." * (only is not None)
    return replace(plot, panels=tuple(panels), caption=f"{plot.caption} Lines join the means.{others}")


def _means(points: Points) -> Line:
    times, cell = np.unique(points.times, return_inverse=True)
    return Line(times, np.bincount(cell, points.values) / np.bincount(cell), points.colour, label="mean", pinned=True)


def _checked(project: Project) -> tuple[str, str]:
    load_engine()
    try:
        data = project.copy().problem().free_run.data
    except HfpnError as error:
        return f"These data cannot be fitted yet. {error}", "poor"
    count, excluded = len(project.experiments), sum(len(own.data.excluded) for own in project.experiments)
    text = f"{data.count:,} measurements of {len(data.series):,} series" + f" in {count} experiments" * (count > 1)
    aside = f" {excluded:,} {'is' if excluded == 1 else 'are'} excluded." * (excluded > 0)
    return f"{text} will be fitted.{aside}", "plain"
