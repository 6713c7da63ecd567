"""The observation model: from the net's predictions to the likelihood of the measurements.

Scales and unknown noise levels are not searched for. They follow from the predictions in closed form.
"""

import math
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.experiment import Settings
from hfpn_studio.estimation.measurements import Measurements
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


def noise_of_each(series: list[str], noise: Formula | dict[str, Formula] | None) -> list[Formula | None]:
    """Each series' noise: a number, a formula, or None where it is estimated."""
    if isinstance(noise, dict):
        for name in noise:
            if name not in series:
                raise HfpnError(f"noise= names {name!r}, which is not an observed series. Use {', '.join(series)}.")
    each = [noise.get(name) if isinstance(noise, dict) else noise for name in series]
    for level in each:
        if isinstance(level, float) and not 0 < level < math.inf:
            raise HfpnError(f"noise={level:g} is not allowed. Give a standard deviation above 0, or leave it out.")
    return each


class Likelihood:
    """An unknown noise level is that of the replicates if it may be `pooled`, and otherwise that of the residuals."""

    def __init__(self, data: Measurements, settings: Settings, unknowns: int, pooled: bool = True) -> None:
        self.data, self.relative, self.model = data, settings.relative, settings.noise_model
        self.points = np.log(data.values) if self.model == "lognormal" else data.values
        self.means = np.bincount(data.cell, self.points) / data.replicates
        self.weights: Floats = data.weight * data.replicates.astype(np.float64)  # of each cell
        self._by_series = np.argsort(data.series_of, kind="stable")
        self._first_of_series = np.searchsorted(data.series_of[self._by_series], np.arange(len(data.series)))
        self._counts = self._sum(self.weights)
        self.scatter = data.weight * self.data.sum_by_cell(np.square(self.points - self.means[data.cell]))
        self._constant = -data.weight * self.points.sum() if self.model == "lognormal" else 0.0

        centres = self._sum(self.weights * self.means) / self._counts
        squares = self.scatter + self.weights * np.square(self.means - centres[data.series_of])
        flat = 0.01 if self.model == "lognormal" else 0.01 * np.where(centres != 0, np.abs(centres), 1.0)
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

    def score(self, prediction: Prediction) -> Score:
        """A member whose run failed, or that cannot explain the data, has a log-likelihood of −∞."""
        series = self.data.series_of
        with np.errstate(all="ignore"):
            noise = np.broadcast_to(self.fixed_noise[series], prediction.values.shape)
            if prediction.noise is not None:
                noise = np.where(self.by_formula[series], prediction.noise, noise)
            scales = self._scales(prediction.values, np.where(self.by_formula[series], noise, 1.0))
            fitted = prediction.values * scales[:, series]
            if self.model == "lognormal":
                fitted = np.log(fitted)
            elif self.relative and prediction.noise is not None:
                noise = np.where(self.by_formula[series], noise * scales[:, series], noise)
            misfit = self._misfit(fitted)
            if self.from_residuals.any():
                typical = self._sum(misfit) / self._counts
                levels = np.maximum(typical if self.model == "laplace" else np.sqrt(typical), self.floor)
                noise = np.where(self.from_residuals[series], levels[:, series], noise)
            if self.model == "laplace":
                terms = misfit / noise + self.weights * np.log(math.sqrt(2) * noise)
            else:
                terms = misfit / (2 * noise**2) + self.weights * np.log(math.sqrt(2 * math.pi) * noise)
            total = self._constant - terms.sum(axis=1)
        return Score(np.where(np.isfinite(total), total, -np.inf), fitted, noise, scales)

    def _misfit(self, fitted: Floats) -> Floats:
        """For each cell, the weighted sum over its points of r², or for Laplace noise of √2 |r|."""
        if self.model != "laplace":
            return self.scatter + self.weights * np.square(fitted - self.means)
        distances = np.abs(fitted[:, self.data.cell] - self.points)
        return math.sqrt(2) * self.data.weight * self.data.sum_by_cell(distances)

    def _sum(self, terms: Floats) -> Floats:
        """From cells to series, along the last axis."""
        return np.add.reduceat(terms[..., self._by_series], self._first_of_series, axis=-1)

    def _scales(self, predicted: Floats, noise: Floats) -> Floats:
        """The most likely scales. `noise` is the value of its formula where there is one, and 1 elsewhere."""
        if not self.relative:
            return np.ones((len(predicted), len(self._counts)))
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

    def measured(self, values: Floats, noise: Floats, generator: np.random.Generator) -> Floats:
        """New measurements of these values, with noise of this standard deviation."""
        if self.model == "laplace":
            return values + noise * generator.laplace(0, math.sqrt(0.5), values.shape)
        errors = noise * generator.standard_normal(values.shape)
        return values * np.exp(errors) if self.model == "lognormal" else values + errors

    def pulls(self, score: Score) -> tuple[Floats, Floats]:
        """The slope of −log-likelihood by each fitted cell, and the curvature of a parabola that bounds it."""
        if self.model != "laplace":
            curvature = self.weights / score.noise**2
            return curvature * (score.fitted - self.means), curvature
        distance, noise = score.fitted[:, self.data.cell] - self.points, score.noise[:, self.data.cell]
        curvature = math.sqrt(2) * self.data.weight / (noise * np.maximum(np.abs(distance), 0.01 * noise))
        return self.data.sum_by_cell(curvature * distance), self.data.sum_by_cell(curvature)

    def noise_pulls(self, score: Score) -> tuple[Floats, Floats]:
        """As `pulls`, by the logarithm of each cell's noise, for the cells whose noise is a formula."""
        power = 1 if self.model == "laplace" else 2
        own = self.by_formula[self.data.series_of]
        pull = own * (self.weights - self._misfit(score.fitted) / score.noise**power)
        return pull, np.broadcast_to(own * power * self.weights, pull.shape)

    def excess(self, score: Score) -> float:
        """How many times the first member's squared residuals exceed what the noise would give."""
        return float(np.mean(self.data.replicates * np.square((score.fitted[0] - self.means) / score.noise[0])))

    def information(self, score: Score) -> Floats:
        """The Fisher information that each cell holds about its fitted value."""
        return (2 if self.model == "laplace" else 1) * self.weights / score.noise**2

    def r_squared(self, score: Score, member: int) -> tuple[float, Floats]:
        """Overall and for each series, of one member's scaled predictions against the replicate means."""
        scaled = np.exp(score.fitted[member]) if self.model == "lognormal" else score.fitted[member]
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
