"""What the user has asked to have worked out, as steps that each leave one run. A step runs in a job."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import finalize

from msgspec.structs import asdict

import hfpn_studio as hs
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.jobs import Job
from hfpn_studio.project import Project
from hfpn_studio.project.records import SavedRun, Snapshot
from hfpn_studio.selection.records import CompareOptions

if TYPE_CHECKING:
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit


class Finding(NamedTuple):
    """`run` is None if the project had it already. `estimates` are those of a fit, by net."""

    run: SavedRun | None
    snapshots: dict[str, Snapshot]
    stopped: bool
    estimates: dict[str, dict[str, float]]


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
        self._folder = Path(mkdtemp(prefix="hfpn-"))
        finalize(self, rmtree, self._folder, ignore_errors=True)  # no sooner, since a dropped job may still write

    @classmethod
    def fit(cls, project: Project, options: FitOptions) -> Order:
        order = cls(project, "fit", options)
        order.steps = [Step("", partial(order._fit, project.net.name, False))]
        return order

    @classmethod
    def sample(cls, project: Project, options: SampleOptions, from_fit: bool) -> Order:
        """To start from a fit, it makes one if the net as it is has none."""
        order = cls(project, "sampling", project.fit_options)
        order.steps = [Step("", partial(order._fit, project.net.name, True))] * from_fit
        order.steps.append(Step("", partial(order._sample, options)))
        return order

    @classmethod
    def compare(cls, project: Project, nets: Sequence[str], fitting: FitOptions, options: CompareOptions) -> Order:
        order = cls(project, "comparison", fitting)
        order.steps = [Step(name, partial(order._fit, name, True)) for name in nets]
        order.steps.append(Step("", partial(order._compare, options)))
        return order

    def work(self, job: Job) -> Finding:
        load_engine("selection.comparing", "project.comparisons")
        checkpoint = self._folder / f"{self.done}.npz"
        return self.steps[self.done].work({"progress": job.report, "cancel": job.cancel, "checkpoint": checkpoint})

    def _watching(self, problem: Problem) -> Callable[[dict[str, float]], None]:
        self.leader = problem, {}
        return lambda values: setattr(self, "leader", (problem, values))

    def _fit(self, name: str, reuse: bool, controls: dict[str, Any]) -> Finding:
        project = self.project.copy()
        project.choose(name)
        assert self.fit_options is not None
        try:
            problem = project.problem()
            last = project.last_fit() if reuse else None
            if last is not None and not last.stopped and last.options == self.fit_options:
                self._fits[name] = last
                return Finding(None, {}, False, {})
            fit = hs.fit(problem, **asdict(self.fit_options), watch=self._watching(problem), **controls)
        except HfpnError as error:
            raise HfpnError(f"{name}: {error}" if len(project.nets) > 1 else str(error)) from None
        self._fits[name] = fit
        self.leader = problem, {unknown: own.value for unknown, own in fit.estimates.items()}
        return Finding(*project.recorded(fit, name), fit.stopped, {name: self.leader[1]})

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
