"""The past runs of a project, each on its problem as it was then."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.advice import FITS, SAMPLERS
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.model import Net
from hfpn_studio.project.analyses import mark_of
from hfpn_studio.project.comparisons import restored
from hfpn_studio.project.kinds import kind_of
from hfpn_studio.project.records import (
    Analysed,
    SavedAnalysis,
    SavedComparison,
    SavedFit,
    SavedPart,
    SavedPosterior,
    SavedRun,
    Snapshot,
    parts_of,
)
from hfpn_studio.selection.ranking import Ranking

if TYPE_CHECKING:
    from hfpn_studio.project.project import Project

Result = Fit | Posterior | Ranking | Analysis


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

    def problem(self, saved: SavedPart) -> Problem | None:
        """That of its own net or, if none has that name any more, of one that it may have been renamed to."""
        if isinstance(saved, Analysed) and saved.own_data:
            return self._with_own_data(saved)
        heirs = {net.name for net in self._heirs(saved)}
        same = (problem for mark, problem in self._problems if mark == saved.fingerprint)
        return next((problem for problem in same if problem.net.name in heirs), None)

    def _heirs(self, saved: SavedPart) -> list[Net]:
        return [net for net in self.project.nets if net.name == saved.net] or self.project.nets

    def _with_own_data(self, saved: Analysed) -> Problem | None:
        for net in self._heirs(saved):
            with suppress(HfpnError, KeyError):
                problem = self.project.snapshots[saved.fingerprint]._replace(net=net).problem()
                if fingerprint(problem) == saved.fingerprint:
                    return problem
        return None

    def net(self, saved: SavedPart, record: object) -> Net | None:
        """As `problem`, for the record of an analysis that needs no data."""
        return next((net for net in self._heirs(saved) if mark_of(net, record) == saved.fingerprint), None)

    def past(self, saved: SavedPart) -> Problem | None:
        """From its snapshot, which in a file of version 1 or 2 is only a guess."""
        with suppress(HfpnError, KeyError):
            if fingerprint(problem := self.project.snapshots[saved.fingerprint].problem()) == saved.fingerprint:
                return problem
        return None

    def change(self, saved: SavedPart) -> str:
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
        return self.change_of_net(saved)

    def change_of_net(self, saved: SavedPart) -> str:
        if any(net.name == saved.net for net in self.project.nets):
            return f"The net {saved.net!r} has changed since."
        return f"The project no longer has the net {saved.net!r} as it was."


class Run:
    """A kept result. `stale` is empty, or says what has changed since.

    `kind` is "fit", "posterior", "comparison", or that of an `Analysis`.
    """

    def __init__(self, saved: SavedRun, present: Present) -> None:
        self.saved, self._present = saved, present
        self.number, self.version = saved.number, saved.version
        self._parts = parts_of(saved)
        self._needs_data = not isinstance(saved, SavedAnalysis) or kind_of(saved.record).subject != "net"
        self.kind: str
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
            case SavedAnalysis(record=record):
                self.kind, self.stopped, own = record.__struct_config__.tag, record.stopped, kind_of(record)
                self.title = ": ".join(filter(None, (own.title, own.detail(record))))

    @cached_property
    def _nets(self) -> list[Net | None]:
        """For each part, the project's net as long as that is as it was."""
        present, saved = self._present, self.saved
        if isinstance(saved, SavedAnalysis) and not self._needs_data:
            return [present.net(part, saved.record) for part in self._parts]
        return [None if problem is None else problem.net for problem in map(present.problem, self._parts)]

    @property
    def names(self) -> list[str]:
        """Those of its nets."""
        return [part.net if net is None else net.name for part, net in zip(self._parts, self._nets, strict=True)]

    @property
    def net(self) -> str:
        """The name of its net or, with commas between, of its nets."""
        return ", ".join(self.names)

    @cached_property
    def stale(self) -> str:
        present, saved = self._present, self.saved
        lost = next((part for part, net in zip(self._parts, self._nets, strict=True) if net is None), None)
        if lost is None or (isinstance(saved, SavedComparison) and self._with_own_data):
            return ""
        shares_data = self._needs_data and not (isinstance(lost, Analysed) and lost.own_data)
        return present.change(lost) if shares_data else present.change_of_net(lost)

    @cached_property
    def _with_own_data(self) -> Ranking | None:
        """A rival with data or settings of its own depends on the project for its net alone."""
        saved = self.saved
        if isinstance(saved, SavedComparison) and any(own.settings or own.experiments for own in saved.rivals):
            return restored(self._present.project, saved)
        return None

    def _problem(self, part: SavedPart) -> Problem | None:
        now = self._present.problem(part)
        return self._present.past(part) if now is None else now.snapshot()

    def _net(self, saved: SavedAnalysis) -> Net | None:
        (part,), (now,) = saved.parts, self._nets
        if now is not None:
            return now.copy()
        then = self._present.project.snapshots.get(part.fingerprint)
        return then.net.copy(part.net) if then and mark_of(then.net, saved.record) == part.fingerprint else None

    @cached_property
    def result(self) -> Result | None:
        """None only if it was stale when it was saved in format version 1 or 2, which kept no past problems."""
        saved = self.saved
        if isinstance(saved, SavedAnalysis):
            subjects = list(map(self._problem, self._parts)) if self._needs_data else [self._net(saved)]
            return None if None in subjects else kind_of(saved.record).restored(subjects, saved.record)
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
    def start(self) -> Fit | Posterior | None:
        """The fit that a posterior started from. Of an analysis of a posterior, the last that was kept before it."""
        saved = self.saved
        if isinstance(saved, SavedAnalysis) and self._needs_data and not kind_of(saved.record).searches(saved.record):
            mark, problem = saved.parts[0].fingerprint, self._problem(saved.parts[0])
            kept = (own for own in self._present.project.posteriors[::-1] if own.number < saved.number)
            last = next((own for own in kept if own.fingerprint == mark), None)
            return None if last is None or problem is None else Posterior(problem.for_sampling(), last.sample)
        if not isinstance(saved, SavedPosterior) or saved.sample.start is None:
            return None
        problem = self._problem(saved)
        return None if problem is None else Fit(problem, saved.sample.start)

    def __repr__(self) -> str:
        return f"<Run {self.number}: {self.title}, of {self.net}{', stale' * bool(self.stale)}>"
