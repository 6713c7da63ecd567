"""A project: all that one `.hfpn` file holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.data import Table, may_have
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.experiment import Experiment, Settings, experiments_of
from hfpn_studio.estimation.problems.fingerprint import fingerprint, marked_unknowns
from hfpn_studio.model import Net
from hfpn_studio.notebook import Displayed
from hfpn_studio.project.genomes import without_the_genome
from hfpn_studio.project.kinds import KINDS
from hfpn_studio.project.records import (
    Layout,
    SavedAnalysis,
    SavedComparison,
    SavedFit,
    SavedPosterior,
    SavedRun,
    Snapshot,
    parts_of,
)
from hfpn_studio.version import __version__

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.project.history import Run
    from hfpn_studio.selection.ranking import Ranking


class Project(Displayed):
    """Rival nets, of which `net` is the current one, with the data and settings that they share.

    `layouts` is keyed by net. `until` is how long a plain simulation runs. `fits`, `posteriors`,
    `comparisons` and `analyses` are oldest first, and `snapshots` has their problems or nets by fingerprint.
    """

    def __init__(self, *nets: Net) -> None:
        self.nets = list(nets) or [Net()]
        self.current = 0
        self.layouts: dict[Net, Layout] = {}
        self.until: float | None = None
        self.experiments: list[Experiment] = []
        self.settings = Settings()
        self.fit_options = FitOptions()
        self.fits: list[SavedFit] = []
        self.posteriors: list[SavedPosterior] = []
        self.comparisons: list[SavedComparison] = []
        self.analyses: list[SavedAnalysis] = []
        self.snapshots: dict[str, Snapshot] = {}

    @classmethod
    def of(cls, thing: Project | Net | Problem | Fit | Posterior | Ranking | Analysis) -> Project:
        """The project that holds a net, a problem or a result. Of a ranking, the best net is the current one."""
        if isinstance(thing, Project | Net):
            return thing if isinstance(thing, Project) else cls(thing)
        if isinstance(thing, Analysis):
            from hfpn_studio.project.analyses import nets_of

            project = cls(*nets_of(thing))
            if type(getattr(thing, "record", None)) in KINDS:  # any other follows from the net at once
                project.keep(thing)
            return project
        from hfpn_studio.estimation.fits.result import Fit
        from hfpn_studio.estimation.problems.problem import Problem
        from hfpn_studio.estimation.sampling.posterior import Posterior
        from hfpn_studio.selection.ranking import Ranking

        if isinstance(thing, Ranking):
            project = cls(*(row.fit.problem.net.copy(row.name) for row in thing))
            project.keep(thing)
        elif isinstance(thing, Fit | Posterior):
            project = cls(thing.problem.net.copy())
            project.keep(thing)
        elif isinstance(thing, Problem):
            project = cls(thing.net)
            project.use(thing)
        else:
            raise HfpnError(f"A {type(thing).__name__} cannot be saved. Give a Project, Net, Problem or result.")
        return project

    @property
    def net(self) -> Net:
        """The current net."""
        return self.nets[self.current]

    @property
    def layout(self) -> Layout:
        """The current net's layout, which may lack some or all of its elements."""
        return self.layouts.get(self.net) or Layout()

    @layout.setter
    def layout(self, layout: Layout) -> None:
        self.layouts[self.net] = layout

    def copy(self) -> Project:
        """A project to change freely. Elements, tables and records are immutable, so it shares them."""
        twin = copy(self)
        twin.nets, twin.experiments, twin.fits = [net.copy() for net in self.nets], [*self.experiments], [*self.fits]
        twin.posteriors, twin.comparisons, twin.snapshots = [*self.posteriors], [*self.comparisons], {**self.snapshots}
        twin.analyses = [*self.analyses]
        pairs = zip(self.nets, twin.nets, strict=True)
        twin.layouts = {new: self.layouts[old] for old, new in pairs if old in self.layouts}
        return twin

    def choose(self, name: str) -> None:
        """Make the named net the current one."""
        names = [net.name for net in self.nets]
        if name not in names:
            hint = did_you_mean(name, names) or f" It has {', '.join(map(repr, names))}."
            raise HfpnError(f"The project has no net named {name!r}.{hint}")
        self.current = names.index(name)

    def problem(self, data: Table | Sequence[Experiment] | None = None, **settings: Any) -> Problem:
        """The current net with the project's data and settings. `settings` are options of `Problem`.

        Other `data` keep the project's step, noise model and `relative`, and its `observe` if they have all
        of those series. Its noise, origin and period described its own table, and are dropped.
        """
        from hfpn_studio.estimation.problems.problem import Problem

        base = self.settings
        if data is not None:
            tables = [experiment.data for experiment in experiments_of(data)]
            fits = all(any(may_have(table, name) for table in tables) for name in base.observe or ())
            base = replace(base, observe=base.observe if fits else None, noise=None, origin=0.0, period=None)
            base = replace(base, noise_model="normal") if isinstance(base.noise_model, dict) and not fits else base
        elif not self.experiments:
            raise HfpnError(
                "The project has no data. Give a table: --data TABLE, or project.problem(hs.read_table(...))."
            )
        if settings.get("step") is not None or settings.get("method") is not None:  # one takes the other's place
            base = replace(base, step=None, method=None)
        return Problem(self.net, self.experiments if data is None else data, **asdict(base.updated(**settings)))

    def admit(self, problem: Problem) -> None:
        """Refuse one that no file could hold."""
        problem.settings.require_savable()

    def use(self, problem: Problem) -> None:
        """Take over a problem's data and settings. Of a genome, keep what is fitted or is named after an entity."""
        self.admit(problem)
        self.settings, self.experiments = problem.settings, self._trimmed(problem)

    def _trimmed(self, problem: Problem) -> list[Experiment]:
        return [
            Experiment(without_the_genome(own.data, columns.values(), self.nets), **asdict(own.conditions))
            for own, columns in zip(problem.experiments, problem.free_run.data.columns, strict=True)
        ]

    def keep(self, fit: Fit | Posterior | Ranking | Analysis) -> None:
        """Record a result of the current net, and take over its data, settings and step.

        A fit also sets the values that have priors.
        A ranking or an analysis is recorded with any fits that it began from, and brings along those of its nets that
        the project lacks.
        """
        if isinstance(fit, Analysis):
            from hfpn_studio.project.analyses import keep_analysis

            keep_analysis(self, fit)
            return
        from hfpn_studio.estimation.fits.result import Fit
        from hfpn_studio.project.comparisons import keep_ranking
        from hfpn_studio.selection.ranking import Ranking

        for own in fit.fits if isinstance(fit, Ranking) else [fit]:
            self.admit(own.problem)
        if isinstance(fit, Ranking):
            keep_ranking(self, fit)
            return
        if isinstance(fit, Fit):
            self.net.set_values({name: fit.values[name] for name in marked_unknowns(fit.problem)})
            self.fit_options = fit.options
        if fit.problem.settings.method is None:
            self.net.step = fit.problem.model_step
        self.use(fit.problem)
        self.add_run(*self.recorded(fit, self.net.name))

    def recorded(self, result: Fit | Posterior, net: str) -> tuple[SavedFit | SavedPosterior, dict[str, Snapshot]]:
        """The arguments of `add_run` for a result of the named net."""
        from hfpn_studio.estimation.fits.result import Fit

        snapshot, mark = self.snapshot_of(result.problem, net), fingerprint(result.problem)
        snapshots = {mark: snapshot}
        if not isinstance(result, Fit):
            return SavedPosterior(net, mark, __version__, result.sample), snapshots
        r_squared = None if math.isnan(result.r_squared) else result.r_squared
        return SavedFit(net, mark, __version__, r_squared, result.log_likelihood, result.search), snapshots

    def snapshot_of(self, problem: Problem, net: str | None = None) -> Snapshot:
        self.admit(problem)
        return Snapshot(problem.net.copy(net), tuple(self._trimmed(problem)), problem.settings)

    def add_run(self, run: SavedRun, snapshots: dict[str, Snapshot]) -> int:
        """Record a run and change nothing else. It takes the place of any that it repeats. Returns its number."""
        runs = self.saved_runs()
        kin = [old for old in runs if _sort(old) is _sort(run) and parts_of(old)[0].net == parts_of(run)[0].net]
        following = 1 + max((old.number for old in runs), default=0)
        run = replace(run, number=kin[-1].number if kin and _repeats(run, kin[-1]) else following)
        self.snapshots = self.snapshots | snapshots
        self.set_runs([*(old for old in runs if not _repeats(run, old)), run])
        return run.number

    def remove_run(self, number: int) -> None:
        """Forget the run that has this number."""
        self.set_runs([run for run in self.saved_runs() if run.number != number])

    def saved_runs(self) -> list[SavedRun]:
        return sorted([*self.fits, *self.posteriors, *self.comparisons, *self.analyses], key=lambda run: run.number)

    def set_runs(self, runs: Sequence[SavedRun]) -> None:
        runs = sorted(runs, key=lambda run: run.number)
        self.fits = [run for run in runs if isinstance(run, SavedFit)]
        self.posteriors = [run for run in runs if isinstance(run, SavedPosterior)]
        self.comparisons = [run for run in runs if isinstance(run, SavedComparison)]
        self.analyses = [run for run in runs if isinstance(run, SavedAnalysis)]
        marks = {part.fingerprint for run in runs for part in parts_of(run)}
        self.snapshots = {mark: snapshot for mark, snapshot in self.snapshots.items() if mark in marks}

    def runs(self) -> list[Run]:
        """Every kept result, oldest first, with those too whose net or data have changed since."""
        from hfpn_studio.project.history import Present, Run

        present = Present(self)
        return [Run(saved, present) for saved in self.saved_runs()]

    def last_fit(self) -> Fit | None:
        """The latest fit of the current net, unless the net, the data or the settings have changed since."""
        if not self.fits or not self.experiments:
            return None
        from hfpn_studio.estimation.fits.result import Fit

        problem = self.copy().problem()
        now = fingerprint(problem)
        return next((Fit(problem, fit.search) for fit in self.fits[::-1] if fit.fingerprint == now), None)

    def last_posterior(self) -> Posterior | None:
        """As `last_fit`."""
        if not self.posteriors or not self.experiments:
            return None
        from hfpn_studio.estimation.sampling.posterior import Posterior

        problem = self.copy().problem()
        now = fingerprint(problem)
        return next(
            (Posterior(problem.for_sampling(), own.sample) for own in self.posteriors[::-1] if own.fingerprint == now),
            None,
        )

    def last_comparison(self) -> Ranking | None:
        """The latest ranking, with its fits, whose nets, data and settings have not changed since."""
        if not self.comparisons or not self.experiments:
            return None
        from hfpn_studio.project.comparisons import restored

        return next(filter(None, (restored(self, saved) for saved in self.comparisons[::-1])), None)

    def __repr__(self) -> str:
        return f"<Project: {self.net!r}, {len(self.experiments)} experiment(s), {len(self.fits)} fit(s)>"


def _sort(run: SavedRun) -> type:
    return type(run.record if isinstance(run, SavedAnalysis) else run)


def _repeats(new: SavedRun, old: SavedRun) -> bool:
    """Whether the old run had the same problem and options, and either ended the same way or was stopped early."""
    ends: tuple[Any, Any]
    match new, old:
        case SavedFit(), SavedFit():
            same, ends = (new.net, new.fingerprint) == (old.net, old.fingerprint), (new.search, old.search)
        case SavedPosterior(), SavedPosterior():
            same, ends = (new.net, new.fingerprint) == (old.net, old.fingerprint), (new.sample, old.sample)
        case SavedComparison(), SavedComparison():
            same, ends = new.rivals == old.rivals, (new.comparison, old.comparison)
        case SavedAnalysis(), SavedAnalysis() if _sort(new) is _sort(old):
            asked, ends = KINDS[_sort(new)].asked, (new.record, old.record)
            same = (new.parts, asked(new.record)) == (old.parts, asked(old.record))
        case _:
            return False
    after, before = (replace(end, seconds=0) for end in ends)
    return same and after.options == before.options and (after == before or (before.stopped and not after.stopped))
