"""The observation model: from the net's predictions to the likelihood of the measurements.

Scales and unknown noise levels are not searched for. They follow from the predictions in closed form.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import LAPLACE, LOGGED, Settings
from hfpn_studio.estimation.problems.measurements import Measurements
from hfpn_studio.model import Formula

FEWEST_REPEATS = 3  # degrees of freedom, for replicates to give the noise


class Prediction(NamedTuple):
    values: Floats  # (member, cell), in the net's units; NaN where a run failed
    noise: Floats | None  # likewise, for the series whose noise is a formula


class Score(NamedTuple):
    log_likelihood: Floats  # (member,)
    fitted: Floats  # (member, cell): scaled, and on the scale where the noise adds
    noise: Floats  # (member, cell)
    scales: Floats  # (member, series)


def _require_series(option: str, names: Iterable[str], series: list[str]) -> None:
    for name in names:
        if name not in series:
            raise HfpnError(f"{option}= names {name!r}, which is not an observed series. Use {', '.join(series)}.")


def _where(mask: Mask, function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """The function of the values under the mask, and the others as they are."""
    if mask.all() or not mask.any():
        return function(values) if mask.any() else values
    with np.errstate(all="ignore"):
        return np.where(mask, function(values), values)


def noise_of_each(series: list[str], noise: Formula | dict[str, Formula] | None) -> list[Formula | None]:
    """Each series' noise: a number, a formula, or None where it is estimated."""
    if isinstance(noise, dict):
        _require_series("noise", noise, series)
    each = [noise.get(name) if isinstance(noise, dict) else noise for name in series]
    for level in each:
        if isinstance(level, float) and not 0 < level < math.inf:
            raise HfpnError(f"noise={level:g} is not allowed. Give a standard deviation above 0, or leave it out.")
    return each


class Likelihood:
    """An unknown noise level is that of the replicates if it may be `pooled`, and otherwise that of the residuals.

    `logged` marks the series whose noise adds to the logarithm, and `laplace` those where it is not normal.
    `model` is the noise model of all series, or "mixed", which data in arbitrary units cannot have.
    """

    def __init__(self, data: Measurements, settings: Settings, unknowns: int, pooled: bool = True) -> None:
        self.data, self.relative = data, settings.relative
        if isinstance(settings.noise_model, dict):
            _require_series("noise_model", settings.noise_model, data.series)
        self.models = [settings.noise_model_of(name) for name in data.series]
        self.model: str = self.models[0] if len(set(self.models)) == 1 else "mixed"
        if self.relative and self.model in ("mixed", "log-laplace"):
            raise HfpnError(
                "relative=True needs normal, log-normal or Laplace noise, the same for all series. "
                "Otherwise, multiply each series by a parameter with a prior in observe=."
            )
        self.logged, self.laplace = np.isin(self.models, LOGGED), np.isin(self.models, LAPLACE)
        self._sharp = self.laplace[data.series_of]  # by cell
        self.points = self.on_noise_scale(data.values, data.series_of[data.cell])
        self.means = np.bincount(data.cell, self.points) / data.replicates
        self.weights: Floats = data.weight * data.replicates.astype(np.float64)  # of each cell
        self._by_series = np.argsort(data.series_of, kind="stable")
        self._first_of_series = np.searchsorted(data.series_of[self._by_series], np.arange(len(data.series)))
        self._counts = self._sum(self.weights)
        self.scatter = data.weight * self.data.sum_by_cell(np.square(self.points - self.means[data.cell]))
        self._constant = -data.weight * self.points[self.logged[data.series_of[data.cell]]].sum()

        centres = self._sum(self.weights * self.means) / self._counts
        squares = self.scatter + self.weights * np.square(self.means - centres[data.series_of])
        flat = 0.01 * np.where((centres != 0) & ~self.logged, np.abs(centres), 1.0)
        self.spread = np.maximum(np.sqrt(self._sum(squares) / self._counts), flat)  # of each series
        # With as many unknowns as measurements a series can be matched exactly, and its noise would go to 0.
        crowding = min(1.0, unknowns / (data.weight * len(data.means)))
        self.floor = self.spread * (1e-3 + 0.1 * crowding**2)

        given = noise_of_each(data.series, settings.noise)
        self.by_formula = np.array([isinstance(level, str) for level in given])
        if self.relative and self.model == "laplace" and self.by_formula.any():
            raise HfpnError("Laplace noise in arbitrary units cannot be a formula. Give a number, or leave it out.")
        self.estimated = np.array([level is None for level in given])
        repeats = self._sum(self.weights - data.weight)
        replicated = np.sqrt(self._sum(self.scatter) / np.maximum(repeats, 1))
        from_replicates = self.estimated & pooled & (repeats >= FEWEST_REPEATS) & (replicated > 1e-9 * self.spread)
        self.from_residuals = self.estimated & ~from_replicates
        numbers = np.array([level if isinstance(level, float) else math.nan for level in given])
        self.fixed_noise = np.where(from_replicates, np.maximum(replicated, self.floor), numbers)

    def on_noise_scale(self, values: Floats, series: Ints | int) -> Floats:
        """The values of these `series`, along the last axis, on the scale where their noise adds."""
        return _where(self.logged[series], np.log, values)

    def on_own_scale(self, values: Floats, series: Ints | int) -> Floats:
        return _where(self.logged[series], np.exp, values)

    def score(self, prediction: Prediction) -> Score:
        """A member whose run failed, or that cannot explain the data, has a log-likelihood of −∞."""
        series = self.data.series_of
        with np.errstate(all="ignore"):
            noise = self.fixed_noise[None, series]  # one row, for as long as all members share it
            if prediction.noise is not None:
                noise = np.where(self.by_formula[series], prediction.noise, noise)
            scales, scaled = np.ones((len(prediction.values), len(self._counts))), prediction.values
            if self.relative:
                scales = self._scales(prediction.values, np.where(self.by_formula[series], noise, 1.0))
                scaled = prediction.values * scales[:, series]
            fitted = self.on_noise_scale(scaled, series)
            if self.relative and self.model != "lognormal" and prediction.noise is not None:
                noise = np.where(self.by_formula[series], noise * scales[:, series], noise)
            misfit = self._misfit(fitted)
            if self.from_residuals.any():
                typical = self._sum(misfit) / self._counts
                levels = np.maximum(_where(~self.laplace, np.sqrt, typical), self.floor)
                noise = np.where(self.from_residuals[series], levels[:, series], noise)
            terms = misfit / _where(~self._sharp, lambda own: 2 * own**2, noise)
            terms += self.weights * np.log(np.where(self._sharp, math.sqrt(2), math.sqrt(2 * math.pi)) * noise)
            total = self._constant - terms.sum(axis=1)
        return Score(np.where(np.isfinite(total), total, -np.inf), fitted, np.broadcast_to(noise, fitted.shape), scales)

    def _misfit(self, fitted: Floats) -> Floats:
        """For each cell, the weighted sum over its points of r², or for Laplace noise of √2 |r|."""
        squares = self.scatter + self.weights * np.square(fitted - self.means)
        if not self.laplace.any():
            return squares
        distances = np.abs(fitted[:, self.data.cell] - self.points)
        return np.where(self._sharp, math.sqrt(2) * self.data.weight * self.data.sum_by_cell(distances), squares)

    def _sum(self, terms: Floats) -> Floats:
        """From cells to series, along the last axis."""
        return np.add.reduceat(terms[..., self._by_series], self._first_of_series, axis=-1)

    def _scales(self, predicted: Floats, noise: Floats) -> Floats:
        """The most likely scales. `noise` is the value of its formula where there is one, and 1 elsewhere."""
        weights = self.weights / noise**2
        if self.model == "lognormal":
            scales = np.exp(self._sum(weights * (self.means - np.log(predicted))) / self._sum(weights))
        elif self.model == "normal":
            overlap = self._sum(weights * predicted * self.means)
            scales = overlap / self._sum(weights * predicted**2)
            if self.by_formula.any():  # that noise grows with the scale s: n s² + s Σ y h / σ² − Σ y² / σ² = 0
                squares = self._sum(weights * self.means**2 + self.scatter / noise**2)
                root = 2 * squares / (overlap + np.sqrt(overlap**2 + 4 * self._counts * squares))
                scales = np.where(self.by_formula, root, scales)
        else:
            own = self.data.series_of[self.data.cell] == np.arange(len(self._counts))[:, None]
            at_points = predicted[:, self.data.cell]
            medians = [_weighted_median(self.points[..., m] / at_points[:, m], np.abs(at_points[:, m])) for m in own]
            scales = np.stack(medians, axis=1)
        return np.where(np.isfinite(scales), np.maximum(scales, 0.0), 1.0)

    def errors(self, shape: tuple[int, ...], series: Ints | int, generator: np.random.Generator) -> Floats:
        """Draws of the noise of these `series`, along the last axis, with a standard deviation of 1."""
        sharp = self.laplace[series]
        if not sharp.any():
            return generator.standard_normal(shape)
        normal = 0.0 if sharp.all() else generator.standard_normal(shape)
        return np.where(sharp, generator.laplace(0, math.sqrt(0.5), shape), normal)

    def measured(self, values: Floats, noise: Floats, series: Ints | int, generator: np.random.Generator) -> Floats:
        """New measurements of these values, with noise of this standard deviation."""
        errors, logged = noise * self.errors(values.shape, series, generator), self.logged[series]
        return np.where(logged, values * np.exp(errors * logged), values + errors) if logged.any() else values + errors

    def pulls(self, score: Score) -> tuple[Floats, Floats]:
        """The slope of −log-likelihood by each fitted cell, and the curvature of a parabola that bounds it."""
        curvature = self.weights / score.noise**2
        pull = curvature * (score.fitted - self.means)
        if not self.laplace.any():
            return pull, curvature
        distance, noise = score.fitted[:, self.data.cell] - self.points, score.noise[:, self.data.cell]
        each = math.sqrt(2) * self.data.weight / (noise * np.maximum(np.abs(distance), 0.01 * noise))
        sums = self.data.sum_by_cell(each * distance), self.data.sum_by_cell(each)
        return np.where(self._sharp, sums[0], pull), np.where(self._sharp, sums[1], curvature)

    def noise_pulls(self, score: Score) -> tuple[Floats, Floats]:
        """As `pulls`, by the logarithm of each cell's noise, for the cells whose noise is a formula."""
        power = np.where(self._sharp, 1, 2)
        own = self.by_formula[self.data.series_of]
        pull = own * (self.weights - self._misfit(score.fitted) / _where(~self._sharp, np.square, score.noise))
        return pull, np.broadcast_to(own * power * self.weights, pull.shape)

    def excess(self, score: Score) -> float:
        """How many times the first member's squared residuals exceed what the noise would give."""
        return float(np.mean(self.data.replicates * np.square((score.fitted[0] - self.means) / score.noise[0])))

    def information(self, score: Score) -> Floats:
        """The Fisher information that each cell holds about its fitted value."""
        return (1 + self._sharp) * self.weights / score.noise**2

    def r_squared(self, score: Score, member: int) -> tuple[float, Floats]:
        """Overall and for each series, of one member's scaled predictions against the replicate means."""
        scaled = self.on_own_scale(score.fitted[member], self.data.series_of)
        means, cells = self.data.means, np.bincount(self.data.series_of)
        centres = self._sum(means) / cells
        left = self._sum(np.square(scaled - means))
        about_mean = self._sum(np.square(means - centres[self.data.series_of]))
        about_mean[about_mean <= 1e-24 * self._sum(np.square(means))] = 0  # a constant series, but for rounding
        weights = 1 / np.where(centres != 0, centres, 1.0) ** 2 if self.relative else np.ones(len(centres))
        with np.errstate(all="ignore"):
            each = np.where(about_mean > 0, 1 - left / about_mean, math.nan)
            return float(1 - (weights @ left) / (weights @ about_mean)) if about_mean.any() else math.nan, each


def _weighted_median(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values, axis=1)
    running = np.cumsum(np.take_along_axis(weights, order, axis=1), axis=1)
    middle = np.argmax(running >= running[:, -1:] / 2, axis=1)
    return np.take_along_axis(values, order, axis=1)[np.arange(len(values)), middle]
