"""Posterior-predictive bands: where runs at a posterior's draws lie."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.likelihoods.likelihood import Prediction, Score
from hfpn_studio.estimation.likelihoods.target import seed_of
from hfpn_studio.estimation.particles.dynamics import Dynamics, Move, additive_noise
from hfpn_studio.estimation.problems.free_run import FreeRun, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.expressions import Expr, evaluate, identifier
from hfpn_studio.extras import extra
from hfpn_studio.records import as_finite
from hfpn_studio.simulation.simulate import output_times
from hfpn_studio.simulation.trajectory import look_up

RUNS = 1_000
_TIMES = 201


class Band(NamedTuple):
    """Each field has a value for each of the `times`, which are the table's."""

    times: Floats
    mean: Floats
    std: Floats
    lower: Floats
    median: Floats
    upper: Floats

    def to_pandas(self) -> Any:
        """A data frame with the time as its index, and a column for each other field."""
        pandas, columns = extra("pandas"), self._asdict()
        return pandas.DataFrame(columns, pandas.Index(columns.pop("times"), name="time"))


def tails(level: float) -> tuple[float, float]:
    if not 0 < (as_finite(level) or 0) < 1:
        raise HfpnError(f"level={level!r} is not allowed. Give a share between 0 and 1, such as 0.9.")
    return (1 - level) / 2, (1 + level) / 2


def band_of(times: Floats, values: Floats, level: float, weights: Floats | None = None) -> Band:
    """Of values (member, time), and weights of the same shape. Members that failed are left out."""
    (low, high), usable = tails(level), np.isfinite(values)
    weights = usable * (1.0 if weights is None else weights)
    if not weights.any(axis=0).all():
        raise HfpnError(
            f"No run has a finite value at time {times[np.argmin(weights.any(axis=0))]:g}. Check the formula."
        )
    values = np.where(usable, values, 0.0)
    mean = np.average(values, axis=0, weights=weights)
    std = np.sqrt(np.average(np.square(values - mean), axis=0, weights=weights))
    return Band(
        times, mean, std, *np.quantile(values, [low, 0.5, high], axis=0, weights=weights, method="inverted_cdf")
    )


def experiment_number(free_run: FreeRun, experiment: int | str) -> int:
    """From its name, or its position from 0."""
    names = [conditions.name for conditions in free_run.experiments]
    if experiment in names or experiment in range(len(names)):
        return names.index(experiment) if isinstance(experiment, str) else int(experiment)
    hint = did_you_mean(str(experiment), names)
    raise HfpnError(f"There is no experiment {experiment!r}.{hint} Give a name, or a position from 0.")


def tree_of(free_run: FreeRun, formula: str) -> Expr:
    net = free_run.equations.net
    if not isinstance(formula, str):
        raise HfpnError(f"{formula!r:.60} is not a name or a formula. Give text, such as 'mRNA + 2 * P'.")
    return free_run.equations.reader.resolve(
        identifier(net[formula].name) if formula in net else formula, f"Reading {formula!r}"
    )


def read(free_run: FreeRun, tree: Expr, move: Move) -> Floats:
    """(member, time)"""
    found = evaluate(tree, partial(look_up, free_run.engine, move.batch, move.markings))
    return np.broadcast_to(found, move.markings.shape[:2])


class Predictive:
    def __init__(self, problem: Problem, options: SampleOptions, draws: Floats) -> None:
        self._problem, self._seed = problem, options.seed
        self.dynamics = Dynamics(problem, additive_noise(problem.free_run, options.system_noise))
        self._values = Values(problem.unknowns, np.ascontiguousarray(draws[np.arange(RUNS) % len(draws)].T))

    def run(self, experiment: int, times: Floats, read: Sequence[Expr] | None = None, runs: int = RUNS) -> Move:
        """Only the trees to be `read` can be. By default they are all that is measured."""
        values = self._values._replace(columns=np.ascontiguousarray(self._values.columns[:, :runs]))
        return self.dynamics.run(experiment, values, times, seed_of(self._seed, experiment), read)

    def trees_of(self, series: Iterable[str]) -> list[Expr]:
        """Those of the series, and of any formulas for their noise."""
        free_run = self.dynamics.free_run
        numbers = list(map(free_run.data.series.index, series))
        return [trees[number] for trees in (free_run.observed, free_run.noise) if trees for number in numbers]

    @cached_property
    def score(self) -> Score:
        """Of each run against the data, which gives its scales and its noise."""
        free_run = self.dynamics.free_run
        if free_run.own:
            free_run.own.refuse("Drawing new measurements", "Leave out noise=")
        moves = [self.run(index, times) for index, times in enumerate(free_run.data.times)]

        def at_cells(trees: list[Expr]) -> Floats:
            pairs = zip(free_run.cells, moves, strict=True)
            return np.concatenate([free_run.at_cells(cells, trees, own.batch, own.markings) for cells, own in pairs]).T

        prediction = Prediction(at_cells(free_run.observed), at_cells(free_run.noise) if free_run.noise else None)
        return self._problem.free_run.likelihood.score(prediction)

    def band(self, what: str, level: float, times: ArrayLike | None, noise: bool, experiment: int | str) -> Band:
        free_run, origin = self.dynamics.free_run, self._problem.settings.origin
        index, data = experiment_number(free_run, experiment), free_run.data
        own = np.linspace(0, data.times[index][-1], _TIMES) if times is None else output_times(times, origin)
        if what not in data.series:
            if noise:
                raise HfpnError(f"Only a series has noise, and {what!r} is not one. Use {', '.join(data.series)}.")
            tree = tree_of(free_run, what)
            return band_of(own + origin, read(free_run, tree, self.run(index, own, [tree])), level)
        series, move = data.series.index(what), self.run(index, own, self.trees_of([what]))
        values = self.series(series, move)
        if noise:
            generator = np.random.default_rng([self._seed, series])
            values = self._problem.free_run.likelihood.measured(values, self.noise(series, move), series, generator)
        return band_of(own + origin, values, level)

    def _scales(self, series: int) -> Floats | float:
        return self.score.scales[:, series, None] if self._problem.settings.relative else 1.0

    def series(self, series: int, move: Move) -> Floats:
        """(run, time), in the table's units."""
        free_run = self.dynamics.free_run
        return read(free_run, free_run.observed[series], move) * self._scales(series)

    def noise(self, series: int, move: Move) -> Floats:
        """The standard deviation of a measurement: (run, time), or (run, 1) if it is the same at all times."""
        free_run, likelihood = self.dynamics.free_run, self._problem.free_run.likelihood
        if free_run.noise and likelihood.by_formula[series]:
            scales = 1.0 if likelihood.model == "lognormal" else self._scales(series)
            return read(free_run, free_run.noise[series], move) * scales
        return self.score.noise[:, np.argmax(free_run.data.series_of == series), None]

    @cached_property
    def coverage(self) -> float:
        """The share of the measurements that lie within the 90% bands of a new measurement."""
        score, likelihood = self.score, self._problem.free_run.likelihood
        data, usable = likelihood.data, np.isfinite(score.log_likelihood)
        if not usable.any():
            return 0.0
        fitted = likelihood.on_own_scale(score.fitted[usable], data.series_of)
        drawn = likelihood.measured(fitted, score.noise[usable], data.series_of, np.random.default_rng(self._seed))
        low, high = np.quantile(drawn, tails(0.9), axis=0)[:, data.cell]
        return float(np.mean((low <= data.values) & (data.values <= high)))
