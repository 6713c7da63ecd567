"""The past runs of a project, each on its problem as it was then."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.advice import FITS, SAMPLERS
from hfpn_studio.estimation.fingerprint import fingerprint
from hfpn_studio.estimation.problem import Problem
from hfpn_studio.estimation.result import Fit
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.project.comparisons import restored
from hfpn_studio.project.records import Rival, SavedComparison, SavedFit, SavedPosterior, SavedRun, Snapshot, parts_of
from hfpn_studio.selection.ranking import Ranking

if TYPE_CHECKING:
    from hfpn_studio.project.project import Project

Result = Fit | Posterior | Ranking
Kind = Literal["fit", "posterior", "comparison"]


class Present:
    """The problems that a project poses now, one for each net that is sound."""

    def __init__(self, project: Project) -> None:
        self.project = project.copy()

    @cached_property
    def _problems(self) -> list[tuple[str, Problem]]:
        project, found = self.project, []
        for net in project.nets if project.experiments else ():
            with suppress(HfpnError):
                problem = Snapshot(net, tuple(project.experiments), project.settings).problem()
                found.append((fingerprint(problem), problem))
        return found

    def problem(self, saved: SavedFit | SavedPosterior | Rival) -> Problem | None:
        """That of its own net or, if none has that name any more, of one that it may have been renamed to."""
        named = any(net.name == saved.net for net in self.project.nets)
        same = (problem for mark, problem in self._problems if mark == saved.fingerprint)
        return next((problem for problem in same if problem.net.name == saved.net or not named), None)

    def past(self, saved: SavedFit | SavedPosterior | Rival) -> Problem | None:
        """From its snapshot, which in a file of version 1 or 2 is only a guess."""
        with suppress(HfpnError, KeyError):
            if fingerprint(problem := self.project.snapshots[saved.fingerprint].problem()) == saved.fingerprint:
                return problem
        return None

    def change(self, saved: SavedFit | SavedPosterior | Rival) -> str:
        """What has happened to a problem that the project no longer poses."""
        project, then = self.project, self.past(saved)
        if then is None:
            return "Its net, data or settings have changed since."
        net = next((own for own in project.nets if own.name == saved.net), None)
        if net is not None and net.quantities.keys() != then.net.quantities.keys():  # a new name reaches the data too
            return f"The net {saved.net!r} has changed since."
        if [own.data for own in then.experiments] != [own.data for own in project.experiments]:
            return "The data have changed since."
        if [own.conditions for own in then.experiments] != [own.conditions for own in project.experiments]:
            return "The conditions of the experiments have changed since."
        if then.settings != project.settings:
            return "The settings of the data have changed since."
        if net is not None:
            return f"The net {saved.net!r} has changed since."
        return f"The project no longer has the net {saved.net!r} as it was."


class Run:
    """A kept fit, posterior or comparison. `stale` is empty, or says what has changed since."""

    def __init__(self, saved: SavedRun, present: Present) -> None:
        self.saved, self._present = saved, present
        self.number, self.version = saved.number, saved.version
        self._parts = parts_of(saved)
        self.kind: Kind
        match saved:
            case SavedFit(search=search):
                self.kind, self.stopped = "fit", search.stopped
                self.title = f"Fit: {FITS[search.options.method].title}"
            case SavedPosterior(sample=sample):
                self.kind, self.stopped = "posterior", sample.stopped
                self.title = f"Posterior: {SAMPLERS[sample.options.method].title}"
            case SavedComparison(comparison=comparison, rivals=rivals):
                self.kind, self.stopped = "comparison", comparison.stopped
                self.title = f"Comparison of {len(rivals)} net{'s' * (len(rivals) > 1)}"

    @property
    def net(self) -> str:
        """The name of its net or, with commas between, of its nets."""
        problems = ((part, self._present.problem(part)) for part in self._parts)
        return ", ".join(part.net if problem is None else problem.net.name for part, problem in problems)

    @cached_property
    def stale(self) -> str:
        present, saved = self._present, self.saved
        lost = next((part for part in self._parts if present.problem(part) is None), None)
        if lost is None or (isinstance(saved, SavedComparison) and self._with_own_data):
            return ""
        return present.change(lost)

    @cached_property
    def _with_own_data(self) -> Ranking | None:
        """A rival with data or settings of its own depends on the project for its net alone."""
        saved = self.saved
        if isinstance(saved, SavedComparison) and any(own.settings or own.experiments for own in saved.rivals):
            return restored(self._present.project, saved)
        return None

    def _problem(self, part: SavedFit | SavedPosterior | Rival) -> Problem | None:
        now = self._present.problem(part)
        return self._present.past(part) if now is None else now.snapshot()

    @cached_property
    def result(self) -> Result | None:
        """None only if it was stale when it was saved in format version 1 or 2, which kept no past problems."""
        saved = self.saved
        if isinstance(saved, SavedComparison):
            if self._with_own_data:
                return self._with_own_data
            problems = [(own, self._problem(own)) for own in saved.rivals]
            fits = [Fit(problem, own.search) for own, problem in problems if problem is not None]
            return Ranking(fits, saved.comparison) if len(fits) == len(problems) else None
        if (problem := self._problem(saved)) is None:
            return None
        if isinstance(saved, SavedFit):
            return Fit(problem, saved.search)
        return Posterior(problem.for_sampling(), saved.sample)

    @cached_property
    def start(self) -> Fit | None:
        """The fit that a posterior started from."""
        saved = self.saved
        if not isinstance(saved, SavedPosterior) or saved.sample.start is None:
            return None
        problem = self._problem(saved)
        return None if problem is None else Fit(problem, saved.sample.start)

    def __repr__(self) -> str:
        return f"<Run {self.number}: {self.title}, of {self.net}{', stale' * bool(self.stale)}>"
