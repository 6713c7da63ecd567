"""What the user has asked to have worked out, as steps that each leave one run. A step runs in a job."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import finalize

from msgspec.structs import asdict

import hfpn_studio as hs
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.search import indifference
from hfpn_studio.estimation.options import FitOptions, Method, carried_over, checked_fit_options
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.gui.cluster import scheduler_address
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.jobs import Job
from hfpn_studio.project import Project
from hfpn_studio.project.records import SavedFit, SavedRun, Snapshot
from hfpn_studio.selection.records import CompareOptions

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.gui.workbench.questions import Question


class Finding(NamedTuple):
    """`run` is None if the project had it already. `estimates`, by net, are those of a fit that is fit to apply.

    `remark` says why another is not.
    """

    run: SavedRun | None
    snapshots: dict[str, Snapshot]
    stopped: bool
    estimates: dict[str, dict[str, float]]
    remark: str = ""


class Step(NamedTuple):
    title: str
    work: Callable[[dict[str, Any]], Finding]  # takes the keywords of a long job


class Order:
    """Each step keeps a checkpoint, so one that was cancelled goes on where it was when it is worked again.

    `leader` is the best point so far, with its problem.
    """

    def __init__(self, project: Project, noun: str, fit_options: FitOptions | None = None) -> None:
        self.project, self.noun, self.fit_options = project, noun, fit_options
        self.steps: list[Step] = []
        self.done = 0
        self.leader: tuple[Problem, dict[str, float]] | None = None
        self._fits: dict[str, Fit] = {}
        self._posterior: Posterior | None = None
        self._folder = Path(mkdtemp(prefix="hfpn-"))
        self.clean_up = finalize(self, rmtree, self._folder, ignore_errors=True)  # slow, if a checkpoint is large

    @classmethod
    def fit(cls, project: Project, options: FitOptions) -> Order:
        order = cls(project, "fit", options)
        order.steps = [Step("", partial(order._fit, project.net.name))]
        return order

    @classmethod
    def sample(cls, project: Project, options: SampleOptions, from_fit: bool) -> Order:
        """To start from a fit, it makes one if the net as it is has none."""
        order = cls(project, "sampling", usual_options(project, usual_method(project)))
        order.steps = [Step("", partial(order._best_fit, project.net.name))] * from_fit
        order.steps.append(Step("", partial(order._sample, options)))
        return order

    @classmethod
    def compare(cls, project: Project, nets: Sequence[str], fitting: FitOptions, options: CompareOptions) -> Order:
        order = cls(project, "comparison", fitting)
        order.steps = [Step(name, partial(order._same_fit, name)) for name in nets]
        order.steps.append(Step("", partial(order._compare, options)))
        return order

    @classmethod
    def analyse(cls, project: Project, question: Question, nets: Sequence[str], arguments: dict[str, Any]) -> Order:
        """Those of the `nets` that have no fit as they are get one first."""
        order = cls(project, question.noun, usual_options(project, usual_method(project)))
        alone = question.needs == "rivals" and len(nets) == 1
        start = order._posterior_or_fit if alone else order._best_fit
        order.steps = [Step(name * (len(nets) > 1), partial(start, name)) for name in nets]
        order.steps.append(Step("", partial(order._analyse, question, arguments)))
        return order

    def work(self, job: Job) -> Finding:
        load_engine("selection.comparing", "project.comparisons")
        checkpoint = self._folder / f"{self.done}.checkpoint"
        controls = {"progress": job.report, "cancel": job.cancel, "checkpoint": checkpoint}
        return self.steps[self.done].work(controls | {"client": scheduler_address()})

    def _watching(self, problem: Problem) -> Callable[[dict[str, float]], None]:
        self.leader = problem, {}
        return lambda values: setattr(self, "leader", (problem, values))

    @contextmanager
    def _about(self, name: str) -> Iterator[tuple[Problem, list[SavedFit]]]:
        """The problem of a net, and those of its fits that ran to their end. An error names the net."""
        project = self.project.copy()
        project.choose(name)
        try:
            mark = fingerprint(problem := project.problem())
            yield problem, [own for own in project.fits if own.fingerprint == mark and not own.search.stopped]
        except HfpnError as error:
            raise type(error)(f"{name}: {error}" if len(project.nets) > 1 else str(error)) from None

    def _reuse(self, name: str, problem: Problem, saved: SavedFit) -> Finding:
        self._fits[name] = hs.Fit(problem, saved.search)
        return Finding(None, {}, False, {})

    def _best_fit(self, name: str, controls: dict[str, Any]) -> Finding:
        with self._about(name) as (problem, earlier):
            if earlier:
                return self._reuse(name, problem, max(earlier, key=lambda own: own.log_likelihood))
        return self._fit(name, controls)

    def _posterior_or_fit(self, name: str, controls: dict[str, Any]) -> Finding:
        (project := self.project.copy()).choose(name)
        if (posterior := project.last_posterior()) is None or not posterior.reliable:
            return self._best_fit(name, controls)
        self._posterior = posterior
        return Finding(None, {}, False, {})

    def _same_fit(self, name: str, controls: dict[str, Any]) -> Finding:
        """Rivals are fitted alike."""
        with self._about(name) as (problem, earlier):
            if same := [own for own in earlier if own.search.options == self.fit_options]:
                return self._reuse(name, problem, same[-1])
        return self._fit(name, controls)

    def _fit(self, name: str, controls: dict[str, Any]) -> Finding:
        assert self.fit_options is not None
        with self._about(name) as (problem, earlier):
            fit = hs.fit(problem, **asdict(self.fit_options), watch=self._watching(problem), **controls)
        self._fits[name] = fit
        self.leader = problem, {unknown: own.value for unknown, own in fit.estimates.items()}
        found = Finding(*self.project.recorded(fit, name), fit.stopped, {})
        best = max(earlier, key=lambda own: own.log_likelihood, default=None)
        if fit.stopped:
            return found._replace(remark="The fit was stopped early")
        if best is not None and 2 * (best.log_likelihood - fit.log_likelihood) > 3 * indifference(len(fit.estimates)):
            return found._replace(remark=f"Run {best.number} fitted clearly better")
        return found._replace(estimates={name: self.leader[1]})

    def _sample(self, options: SampleOptions, controls: dict[str, Any]) -> Finding:
        project = self.project.copy()
        problem, start = project.problem(), self._fits.get(project.net.name)
        watch = self._watching(problem)
        watch({name: own.value for name, own in start.estimates.items()} if start else {})
        posterior = hs.sample(problem, **asdict(options), start=start, watch=watch, warn=False, **controls)
        return Finding(*project.recorded(posterior, project.net.name), posterior.stopped, {})

    def _compare(self, options: CompareOptions, controls: dict[str, Any]) -> Finding:
        from hfpn_studio.project.comparisons import recorded

        ranking = hs.compare(self._fits.values(), **asdict(options), **controls)
        return Finding(*recorded(self.project, ranking), ranking.stopped, {})

    def _analyse(self, question: Question, arguments: dict[str, Any], controls: dict[str, Any]) -> Finding:
        from hfpn_studio.project.analyses import recorded

        fits = list(self._fits.values())
        subject = fits if len(fits) > 1 else next(iter(fits), None) or self._posterior or self.project.net.copy()
        analysis = getattr(hs, question.verb)(subject, **arguments, **controls)
        return Finding(*recorded(self.project, analysis), analysis.stopped, {})


def usual_method(project: Project) -> Method:
    """A PEtab problem states its own."""
    return project.settings.fit_method or FitOptions().method


def usual_options(project: Project, method: str) -> FitOptions:
    """Those of the project, if they are of this method, or else the method's own with the project's seed."""
    return checked_fit_options(carried_over(project.fit_options, {"method": method}))
