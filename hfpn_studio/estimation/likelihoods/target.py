"""The likelihood as a function of u, for whole populations at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.likelihoods.likelihood import Prediction
from hfpn_studio.estimation.likelihoods.own_likelihood import Judged, added
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, Pace, Rests, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.runner import Runner
from hfpn_studio.simulation.engine import Batch
from hfpn_studio.simulation.fourth_order import run_to_fourth_order

Key = tuple[int, ...]  # seeds whatever is random in one evaluation
_Run = tuple[int, Batch, Floats, Ints | None]  # an experiment, its batch, the markings and any faults

TOLERANCE = 0.03  # by which a grid may misjudge a log-likelihood
_GRIDS = [round(96 * 1.5**power) for power in range(16)]  # stages over the data's span
_CHUNK_WORK, _BRIEF_WORK = 4e7, 8e6  # entities times steps, of which a core does about 2e10 a second
_LARGEST_CHUNK = 4096
_RTOL = 1e-6  # of error control, where it takes the place of a grid
_LOOSER_RTOLS = 1e-3, 3e-4, 1e-4, 3e-5, 1e-5


def seed_of(*key: int) -> int:
    """One seed for native code, from several numbers."""
    return int(np.random.SeedSequence(key).generate_state(1, np.uint64)[0] >> np.uint64(1))


class Target:
    """Of the free-running net. The prior is the standard normal distribution of u.

    If the model has no step it is the limit of a vanishing one, and error control would be slow. The target
    is then `in_the_limit`: it runs a method of fourth order with stages of length `step`, which `calibrate` chooses.
    """

    random = False  # whether `log_likelihood` is the logarithm of an unbiased estimate, and not exact

    def __init__(self, problem: Problem, runner: Runner) -> None:
        self.problem, self.free_run, self.runner = problem, problem.free_run, runner
        self.coordinates = Coordinates(self.free_run.unknowns)
        likelihood = self.free_run.likelihood
        self.tally = Tally(likelihood, np.arange(len(likelihood.means))) if Tally.suits(likelihood) else None
        self._work: dict[float | None, float] = {}
        self.in_the_limit = problem.model_step is None and not (self.free_run.has_jumps or problem.needs_error_control)
        self.step = self.free_run.data.span / _GRIDS[3] if self.in_the_limit else problem.model_step
        self.rtol = _RTOL
        self._densest: tuple[Floats | None, float] = None, -np.inf
        runner.leader = self._leader

    def __len__(self) -> int:
        return len(self.coordinates)

    def work(self) -> float:
        """Of one member, in entities times steps."""
        free_run, pace, nothing = self.free_run, Pace(self.step), Values([], np.zeros((0, 1)))
        if self.step not in self._work:
            batches = (free_run.batch(index, nothing, pace, settle=False) for index in range(len(free_run.experiments)))
            self._work[self.step] = sum(map(free_run.engine.work, batches)) * (1 + 100 * free_run.settles)
        return self._work[self.step] * (1 + self.in_the_limit)

    def chunks(self, count: int) -> list[slice]:
        """They depend on the problem alone, so that no result depends on the number of workers."""
        largest = min(_LARGEST_CHUNK, self.free_run.most_members)
        size = LANES * int(np.clip(_CHUNK_WORK / self.work(), LANES, largest) // LANES)
        return [slice(first, first + size) for first in range(0, count, size)]

    def log_likelihood(self, u: Floats, key: Key = ()) -> Floats:
        """For u (member, unknown), on all the runner's threads. −∞ where a run fails. May raise `Stopped`."""
        chunks, brief = self.chunks(len(u)), self.work() * len(u) < _BRIEF_WORK
        found = self.runner.spread(lambda own: self.evaluate(*own), [(u[at], (*key, at.start)) for at in chunks], brief)
        log_likelihood = np.concatenate([np.zeros(0), *found])
        if self.runner.watch is not None and len(u):
            self._follow(u, log_likelihood)
        return log_likelihood

    def _follow(self, u: Floats, log_likelihood: Floats) -> None:
        density = log_likelihood - np.square(u).sum(axis=1) / 2
        if density[best := density.argmax()] > self._densest[1]:
            self._densest = u[best].copy(), density[best]

    def _leader(self) -> dict[str, float]:
        return {} if self._densest[0] is None else self._named(self._densest[0])

    def _named(self, u: Floats) -> dict[str, float]:
        names, columns = self.coordinates.values(u[None])
        return dict(zip(names, columns.ravel().tolist(), strict=True))

    def log_density(self, u: Floats) -> Floats:
        """Of the posterior, up to a constant."""
        return self.log_likelihood(u) - np.square(u).sum(axis=1) / 2

    def evaluate(self, u: Floats, key: Key = ()) -> Floats:
        """As `log_likelihood`, on this thread."""
        values = self.coordinates.values(u)
        if self.tally is None:
            return self.scored(values)
        return self.tally.log_likelihood(self.tally.sums(*self.predict(values)))

    def scored(self, values: Values) -> Floats:
        """The log-likelihood (member,), with no tally."""
        if own := self.free_run.own:
            return added([own.of_runs(*run) for run in self._runs(values, self.free_run.cells)])
        return self.free_run.likelihood.score(self.prediction(values)).log_likelihood

    def prediction(self, values: Values) -> Prediction:
        """As that of the free run, by this target's own method."""
        if not (own := self.free_run.own):
            predicted, noise = self.predict(values)
            return Prediction(predicted.T, None if noise is None else noise.T)
        runs = list(self._runs(values, self.free_run.cells))
        return Judged.of(self._read(self.free_run.cells, runs)[0].T, added([own.of_runs(*run) for run in runs]))

    def predict(self, values: Values, cells: Ints | None = None) -> tuple[Floats, Floats | None]:
        """The series and any noise formulas (cell, member), in all cells or in the first few of one experiment."""
        groups = self.free_run.cells if cells is None else [cells]
        return self._read(groups, self._runs(values, groups))

    def _runs(self, values: Values, groups: list[Ints]) -> Iterator[_Run]:
        """As far as each group of one experiment's cells needs."""
        pace = Pace(self.step, self.runner.flag, TRIAL_STEPS, None if self.in_the_limit else self.rtol)
        free_run = self.free_run
        rests: Rests = {}
        for own in groups:
            experiment = int(free_run.data.experiment[own[0]])
            batch = free_run.batch(experiment, values, pace, rests=rests)
            batch = batch._replace(times=batch.times[batch.times <= free_run.data.time[own].max()])
            if self.in_the_limit and self.step is not None:
                yield experiment, batch, run_to_fourth_order(free_run.engine, batch, pace.stop), None
            else:
                outcome = free_run.run(batch, pace)
                yield experiment, batch, outcome.markings, outcome.faults

    def _read(self, groups: list[Ints], runs: Iterable[_Run]) -> tuple[Floats, Floats | None]:
        free_run, parts = self.free_run, []
        for own, (_, batch, markings, faults) in zip(groups, runs, strict=True):
            read = [
                free_run.at_cells(own, trees, batch, markings) for trees in (free_run.observed, free_run.noise) if trees
            ]
            if faults is not None and faults.any():
                read[0][:, faults != 0] = np.nan
            parts.append(read)
        found = [np.concatenate(own) if len(own) > 1 else own[0] for own in zip(*parts, strict=True)]
        return found[0], found[1] if len(found) > 1 else None

    def _exact(self, u: Floats) -> Floats:
        chosen, self.step, self.rtol = (self.step, self.rtol), None, _RTOL
        try:
            return self.log_likelihood(u)
        finally:
            self.step, self.rtol = chosen

    def _gap(self, u: Floats, exact: Floats) -> float:
        usable = np.isfinite(exact)
        return (
            float(np.sqrt(np.mean(np.square(self.log_likelihood(u)[usable] - exact[usable])))) if usable.any() else 0.0
        )

    def _near_the_best(self, u: Floats) -> tuple[Floats, Floats]:
        """Those points, and their exact log-likelihoods. One far from the best says nothing of the posterior."""
        exact = self._exact(u)
        near = exact > exact.max() - 10 - 2 * len(self)
        return (u[near], exact[near]) if near.any() else (u, exact)

    def loosen(self, u: Floats) -> None:
        """Under error control, choose the loosest tolerance that will do at a few points where the posterior lies."""
        if self.step is None and not self.free_run.has_jumps:
            u, exact = self._near_the_best(u)
            for self.rtol in (*_LOOSER_RTOLS, _RTOL):
                if self._gap(u, exact) < TOLERANCE / 3:
                    return

    def calibrate(self, u: Floats) -> None:
        """Choose the grid by a few points where the posterior lies. If none will do, error control takes over."""
        if self.in_the_limit:
            u, exact = self._near_the_best(u)
            for size in _GRIDS:
                self.step = self.free_run.data.span / size
                if self._gap(u, exact) < TOLERANCE:
                    return
            self.step, self.in_the_limit = None, False

    def error_at(self, u: Floats) -> float:
        """How far the log-likelihood typically is from that under tight error control."""
        return self._gap(u, self._exact(u)) if self.in_the_limit or self.rtol > _RTOL else 0.0
