"""Runs at a fit's estimate, with small noise on the initial state and on every step."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.target import seed_of
from hfpn_studio.estimation.particles.dynamics import Dynamics, Move, Stage, noisy_states
from hfpn_studio.estimation.problems.conditions import laws_of
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace, Values
from hfpn_studio.estimation.problems.problem import accurate_step
from hfpn_studio.estimation.sampling.bands import read
from hfpn_studio.estimation.variances import PUBLISHED
from hfpn_studio.expressions import names_in
from hfpn_studio.selection.criteria import calibration_of, coordinates_of, estimate_of
from hfpn_studio.selection.records import CompareOptions
from hfpn_studio.simulation.engine import GO_ON, Batch
from hfpn_studio.simulation.segments import SystemNoise

PATHS = 100
_PATH_TIMES = 401
_FINEST = 2**12  # steps over the data's span, unless the net would be unstable


class PerturbedPaths(NamedTuple):
    """Of one series in one experiment, in the table's units and time. A run that failed is left out."""

    series: str
    experiment: str
    times: Floats
    values: Floats  # (run, time)


def _acting(free_run: FreeRun, states: Ints) -> Ints:
    """Those that a law or a series reads. Any other only keeps a sum, such as the integral of a hazard.

    With noise of its own that would no longer be the integral, and the likelihood no longer a probability.
    """
    read = names_in(*laws_of(free_run.equations.structure), *free_run.observed)
    return np.array([state for state in states.tolist() if f"x{state}" in read], np.int64)


class Perturbed(Dynamics):
    """Every member is at the estimate, whatever values it is given. Stochastic processes fire at random,
    unless they are `averaged`.

    A net with no step is perturbed on a grid. The grid's own error, which is that of its unperturbed run
    against error control, is taken off every prediction, so that the score still tends to BIC. A net that needs
    error control is kicked instead.
    """

    def __init__(
        self, fit: Fit, options: CompareOptions, factor: float = 1.0, stop: Ints = GO_ON, averaged: bool = False
    ) -> None:
        problem, smooth = fit.problem, fit.problem.free_run
        super().__init__(problem, None, stop, averaged)
        self.estimate, self.calibration, states = estimate_of(fit), calibration_of(fit), noisy_states(self.free_run)
        if smooth.own:
            if options.as_published:
                smooth.own.refuse("compare: as_published", "Leave it out")
            states = _acting(self.free_run, states)
        self._offsets: list[Floats] = []
        self._starts: dict[tuple[int, bool], Batch] = {}
        self._initial_spread, self._unperturbed = 0.0, None
        stiff = not self.free_run.has_jumps and problem.search_step(coordinates_of(fit), 5e-3) is None
        if problem.model_step is None and not stiff and (states.size or self.step is not None):
            self.step = accurate_step(smooth, coordinates_of(fit), 5e-3, _FINEST)
            self.stages = [stage for index in range(len(smooth.experiments)) for stage in self._stages(index)]
            if not self.random and smooth.own:
                self._offsets = list(map(np.subtract, *(self._markings(step) for step in (None, self.step))))
            elif not self.random:
                self._unperturbed = [smooth.predict(self.estimate, Pace(step)) for step in (None, self.step)]
        if options.as_published:
            if smooth.noise:
                raise HfpnError("as_published replaces each noise level, so the noise cannot be a formula. Give none.")
            ratio = options.observation_variance / PUBLISHED.observation
            self.noise = SystemNoise(states, np.full(len(states), math.sqrt(PUBLISHED.system * ratio)))
            self._initial_spread = math.sqrt(PUBLISHED.initial * ratio)
            spread = np.full(len(smooth.data.series), math.sqrt(options.observation_variance))
            self.calibration = self.calibration._replace(noise=spread)
        else:
            size = factor * options.perturbation
            self.noise = SystemNoise(states, np.zeros(len(states)), size / math.sqrt(smooth.data.span), size)
        self.random = self.random or bool(states.size)

    def _markings(self, step: float | None) -> list[Floats]:
        smooth, pace = self.problem.free_run, Pace(step)
        return [smooth.run(batch, pace).markings for batch in smooth.batches(self.estimate, pace)]

    def judged(self, experiment: int, move: Move) -> Floats:
        """By a likelihood of the user's own, of a move through a whole experiment."""
        own, equations, markings = self.free_run.own, self.free_run.equations, move.markings
        assert own is not None
        if self._offsets:
            states, moved = equations.structure.states, markings + self._offsets[experiment]
            lower = [-math.inf if state.lower is None else equations.value_of(state.lower) for state in states]
            upper = [math.inf if state.upper is None else equations.value_of(state.upper) for state in states]
            markings = np.where((moved < lower) | (moved > upper), markings, moved)
        return own.of_runs(experiment, move.batch, markings, perturbed=True)

    def members(self, count: int) -> Values:
        return Values(self.estimate.names, np.broadcast_to(self.estimate.columns, (len(self.estimate.names), count)))

    def work(self) -> float:
        """Of one run of every experiment, in entities times steps."""
        last = {stage.experiment: stage._replace(begin=0.0) for stage in self.stages}
        return sum(self.free_run.engine.work(self._batch(stage, self.estimate, None, 0)) for stage in last.values())

    def _batch(self, stage: Stage, values: Values, carried: Floats | None, seed: int) -> Batch:
        count = values.columns.shape[1]
        if self.step is None and carried is not None:
            return super()._batch(stage, self.members(count), carried, seed)
        key = stage.experiment, carried is None
        if key not in self._starts:  # a settled start is found once, and not for each member
            self._starts[key] = super()._batch(stage._replace(read=None), self.estimate, carried, seed)
        one = self._starts[key]
        batch = one._replace(times=stage.times, begin=stage.begin, seed=seed, columns=one.columns.repeat(count, axis=1))
        batch = batch._replace(recorded=self._recorded(stage))
        return self._scattered(batch, one) if carried is None and self._initial_spread else batch

    def _scattered(self, batch: Batch, one: Batch) -> Batch:
        """With normal noise added to the initial state, which is reflected at 0."""
        engine, states = self.free_run.engine, self.noise.states
        start = engine.run(one._replace(times=np.zeros(1), begin=0.0)).markings[0, 0, states, None]
        z = np.random.default_rng(batch.seed).standard_normal((len(states), batch.columns.shape[1]))
        moved = start + self._initial_spread * z
        return batch._replace(
            rows=np.append(batch.rows, len(engine.equations.defaults) + states),
            columns=np.vstack([batch.columns, np.where(start < 0, moved, np.abs(moved))]),
        )

    def advance(self, stage: Stage, values: Values, carried: Floats | None, seed: int) -> Move:
        move = super().advance(stage, values, carried, seed)
        if self._unperturbed is None:
            return move
        (exact, exact_noise), (rough, rough_noise) = self._unperturbed
        cells, noise = stage.cells, move.noise
        with np.errstate(all="ignore"):
            if noise is not None and exact_noise is not None and rough_noise is not None:
                noise = noise * (exact_noise / rough_noise)[0, cells, None]
            logged = self.problem.free_run.likelihood.logged[self.free_run.data.series_of]
            factor, term = np.where(logged, exact / rough, 1.0), np.where(logged, 0.0, exact - rough)
            return move._replace(predicted=move.predicted * factor[0, cells, None] + term[0, cells, None], noise=noise)

    def paths(self, seed: int) -> list[PerturbedPaths]:
        free_run, data, found = self.free_run, self.free_run.data, []
        for index, conditions in enumerate(free_run.experiments):
            times = np.linspace(0, data.times[index][-1] or data.span, _PATH_TIMES)
            move = self.run(index, self.members(PATHS), times, seed_of(seed, index))
            for series in np.unique(data.series_of[free_run.cells[index]]).tolist():
                values = read(free_run, free_run.observed[series], move) * self.calibration.scales[series]
                shown = times + self.problem.settings.origin, values[np.isfinite(values).all(axis=1)]
                found.append(PerturbedPaths(data.series[series], conditions.name, *shown))
        return found
