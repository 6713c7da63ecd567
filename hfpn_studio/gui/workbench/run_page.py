"""The choice of a method and its options, beside the best fit so far."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QListWidget, QListWidgetItem

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.advice import FITS, SAMPLERS
from hfpn_studio.estimation.options import FitOptions, checked_fit_options
from hfpn_studio.estimation.problems.experiment import changed_by
from hfpn_studio.estimation.sampling.options import FROM_A_FIT, STATE_ONLY, SampleOptions, checked_sample_options
from hfpn_studio.figures import Plot
from hfpn_studio.figures.fits import describe_problem
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.workbench.forms.options_form import OptionsForm
from hfpn_studio.gui.workbench.orders import Order, usual_options
from hfpn_studio.gui.workbench.page import Page, column, holding, push, row, same_problem, scrolling
from hfpn_studio.gui.workbench.running import Running
from hfpn_studio.gui.workbench.views.plot_view import PlotView
from hfpn_studio.model import Net
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.estimation.problems.problem import Problem

_FRAME_SECONDS = 0.3  # between plots of the best fit so far, which take their time from the run


class RunPage(Page):
    hint = "You can go on editing while a method runs. Its result belongs to the net and data as they were"

    def __init__(self, document: Document, jobs: Jobs, running: Running) -> None:
        super().__init__(document, jobs)
        self._running = running
        self._chosen: dict[str, FitOptions | SampleOptions] = {}
        self._leader: object = None
        self._drawn = 0.0
        self.methods, self.view = QListWidget(), PlotView(jobs, "best so far")
        self.title, self.suits, self.lack = plain_label(style="heading"), plain_label(), plain_label(style="fault")
        self.form: OptionsForm[Any] = OptionsForm(FitOptions(), _checked)
        self.from_fit = QCheckBox("Start from the best fit")
        self.from_fit.setChecked(True)
        self.from_fit.setToolTip("If the net as it is has no fit, one is made first.")
        self.start_button = push("Start", self.start, style="main")
        self._list_methods()
        options = column(self.title, self.suits, self.form, self.from_fit, self.lack, margin=12, gap=10)
        options.addLayout(row(None, self.start_button))
        options.addStretch(1)
        self.split(holding(row(self.methods, scrolling(options), gap=0)), self.view, 520)
        self.methods.currentItemChanged.connect(self._choose)
        document.opened.connect(self._forget)
        running.changed.connect(self._follow_run)
        jobs.advanced.connect(self._show_leader)

    def _list_methods(self) -> None:
        self.items: dict[str, QListWidgetItem] = {}
        for heading, methods in (("BEST FIT", FITS), ("UNCERTAINTY", SAMPLERS)):
            QListWidgetItem(heading, self.methods).setFlags(Qt.ItemFlag.NoItemFlags)
            for method, advice in methods.items():
                item = self.items[method] = QListWidgetItem(advice.title, self.methods)
                item.setData(Qt.ItemDataRole.UserRole, method)
                item.setToolTip(advice.suits)
        self.methods.setObjectName("side")
        self.methods.setAccessibleName("Method")
        self.methods.setFrameShape(QFrame.Shape.NoFrame)
        self.methods.setFixedWidth(self.methods.sizeHintForColumn(0) + 34)

    def _forget(self) -> None:
        stored = self.document.project.fit_options
        self._chosen = {stored.method: stored}
        self.methods.blockSignals(True)
        self.methods.setCurrentItem(self.items[stored.method])
        self.methods.blockSignals(False)
        self._show_method(stored.method)

    def _choose(self, item: QListWidgetItem) -> None:
        self._chosen[self.form.options.method] = self.form.options
        self._show_method(item.data(Qt.ItemDataRole.UserRole))

    def _show_method(self, method: str) -> None:
        project = self.document.project
        if method in self._chosen:
            options = self._chosen[method]
        elif method in FITS:
            options = usual_options(project, method)
        else:
            past = (own.sample.options for own in project.posteriors[::-1] if own.sample.options.method == method)
            options = next(past, None) or checked_sample_options({"method": method, "seed": project.fit_options.seed})
        advice = (FITS | SAMPLERS)[method]
        self.title.setText(advice.title)
        self.suits.setText(advice.suits)
        self.form.show_options(options)
        self.from_fit.setVisible(method in FROM_A_FIT)
        self.start_button.setText("Fit" if method in FITS else "Sample")
        self._enable()

    def _enable(self) -> None:
        lack = lack_of(self.document.project, needs_unknowns=self.form.options.method not in STATE_ONLY)
        self.lack.setText(lack)
        self.lack.setVisible(bool(lack))
        self.start_button.setEnabled(self._running.state == "idle" and not lack)

    @property
    def fit_options(self) -> FitOptions:
        """Those on show, if they are of a fit, or else those of the project's last fit."""
        on_show = self.isVisible() and isinstance(self.form.options, FitOptions)
        return self.form.options if on_show else self.document.project.fit_options

    def start(self) -> None:
        if not self.commit_pending():
            return
        project, options = self.document.project, self.form.options
        if isinstance(options, FitOptions):
            self._running.start(Order.fit(project, options))
        else:
            from_fit = self.from_fit.isChecked() and options.method in FROM_A_FIT and not lack_of(project, True)
            self._running.start(Order.sample(project, options, from_fit))

    def show_project(self, before: Project | None) -> None:
        if not same_problem(self.document.project, before):
            self._follow_run()

    def _follow_run(self) -> None:
        project, idle = self.document.project, self._running.state == "idle"
        self._enable()
        if not idle:
            self._show_leader()
        elif not project.experiments:
            self.view.clear("")
        elif self.isVisible():
            self._leader = None
            self.view.describe(lambda: at_present(project))
        else:
            self._shown = None

    def _show_leader(self) -> None:
        leader = self._running.order and self._running.order.leader
        early = time.monotonic() < self._drawn + _FRAME_SECONDS and self._running.state != "paused"
        if not self.isVisible() or not leader or not leader[1] or leader is self._leader or early:
            return
        self._leader, self._drawn, shown = leader, time.monotonic(), self.view.chart.plot
        self.view.describe(lambda: _best_so_far(*leader, shown), steady=True)


def lack_of(project: Project, needs_unknowns: bool, net: Net | None = None) -> str:
    """What the project needs before a method can run on a net of it, or else on its current one."""
    net = net or project.net
    if not project.experiments:
        return "There are no data yet. Load some under Data."
    for number, own in enumerate((experiment.conditions for experiment in project.experiments), 1):
        if lost := next((name for name in changed_by(own) if name not in net), None):
            return (
                f"Experiment {own.name or number} changes {lost}, which {net.name} does not have. Take that out "
                "under Data or, to say that a process does not act in this net, keep it with a rate of 0."
            )
    own_starts = any(own.conditions.start in ("estimated", "auto") for own in project.experiments)
    if needs_unknowns and not own_starts and all(own.prior is None for own in net.quantities.values()):
        where = f" in {net.name}" * (len(project.nets) > 1)
        return f"Nothing is marked as unknown{where}. Tick what to estimate under Unknowns."
    return ""


def _checked(options: dict[str, Any]) -> FitOptions | SampleOptions:
    return checked_fit_options(options) if options["method"] in FITS else checked_sample_options(options)


def at_present(project: Project) -> Plot:
    load_engine()
    return describe_problem(project.copy().problem())


def _best_so_far(problem: "Problem", values: dict[str, float], shown: Plot | None) -> Plot | None:
    """A point that looked sound on the search's grid may fail in an accurate run. The last plot then stays."""
    try:
        assessment = problem.assess(values)
        plot = describe_problem(problem, assessment)
    except HfpnError:
        return shown
    return replace(plot, title=f"The best fit so far has R² = {assessment.r_squared:z.3f}.")
