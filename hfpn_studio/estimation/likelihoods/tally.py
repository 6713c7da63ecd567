"""The likelihood of some of the cells, by way of sums that add up over time.

A particle carries its sums, so the scales and noise levels that `Likelihood` works out from a whole run
need no history. Arrays here have the members last, as the engine leaves them.
"""

import math
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.estimation.likelihoods.likelihood import Likelihood
from hfpn_studio.estimation.problems.measurements import summing


class Calibration(NamedTuple):
    """Each series' scale and noise, to be held fixed. Where the noise is a formula, its entry is ignored."""

    scales: Floats
    noise: Floats


class Tally:
    """Its `sums` are those of its `cells`. Its likelihood is that of those and of all that came `before`."""

    def __init__(
        self, likelihood: Likelihood, cells: Ints, fixed: Calibration | None = None, before: "Tally | None" = None
    ) -> None:
        data = likelihood.data
        self._likelihood, self._model, self._fixed = likelihood, likelihood.model, fixed
        self._laplace = likelihood.laplace[:, None]
        self._relative = likelihood.relative and fixed is None
        self._free = likelihood.from_residuals[:, None] & (fixed is None)
        self.adds_up = not (
            self._relative or self._free.any()
        )  # the likelihood of two sets of cells is then their product
        self._series = series = data.series_of[cells]
        self._by_formula, self._floor = likelihood.by_formula[:, None], likelihood.floor[:, None]
        self._noise = np.where(likelihood.by_formula, 1.0, fixed.noise if fixed else likelihood.fixed_noise)[:, None]
        self._means, self._weights, self._scatter = (
            own[cells, None] for own in (likelihood.means, likelihood.weights, likelihood.scatter)
        )
        self._weighing = summing(series, len(data.series), self._weights[:, 0])
        self._one_each = np.array_equal(series, np.arange(len(data.series)))
        self._counts = np.bincount(series, self._weights[:, 0], len(data.series))[:, None]
        scatter = np.bincount(series, self._scatter[:, 0], len(data.series))[:, None]
        self._rest = self._within_cells = scatter * ~self._laplace
        if self._relative and self._model == "normal":
            self._rest = self._within_cells + self._weighing @ np.square(self._means)
        points = np.flatnonzero(np.isin(data.cell, cells))
        place = np.zeros(len(data.means), np.int64)
        place[cells] = np.arange(len(cells))
        self._points, self._cell_of, self._weight = (
            likelihood.points[points, None],
            place[data.cell[points]],
            data.weight,
        )
        self._constant = -data.weight * self._points[likelihood.logged[series][self._cell_of]].sum()
        self._constant -= np.sum(self._counts * np.log(np.where(self._laplace, 2, 2 * math.pi))) / 2
        if before is not None:
            self._counts, self._constant = self._counts + before._counts, self._constant + before._constant
            self._rest, self._within_cells = self._rest + before._rest, self._within_cells + before._within_cells
        # A noise level from the first few residuals is drawn towards a typical one, by less and less.
        self._doubt = 2 * (1 - self._counts / np.bincount(data.series_of, likelihood.weights)[:, None]).round(9)
        self._typical = 0.3 * likelihood.spread[:, None]
        powers = 2 - self._laplace  # one number if it can be, which NumPy raises to much sooner
        self._power = powers if np.ptp(powers) else int(powers[0, 0])
        plain = self.adds_up and not self._by_formula.any()
        self._linear = (
            -1 / (self._power * self._noise**self._power)[:, 0] if plain else None
        )  # the usual case, made quick

    @staticmethod
    def suits(likelihood: Likelihood) -> bool:
        if likelihood.model == "own":
            return False
        return not (likelihood.relative and (likelihood.model == "laplace" or likelihood.by_formula.any()))

    def sums(self, predicted: Floats, noise: Floats | None) -> Floats:
        """(1 or 2, series, member), from predictions and the values of noise formulas (cell, member)."""
        with np.errstate(all="ignore"):
            if self._fixed is not None:
                scales = self._fixed.scales[self._series, None]
                predicted, noise = (
                    predicted * scales,
                    noise if noise is None or self._model == "lognormal" else noise * scales,
                )
            if self._relative and self._model == "normal":
                return np.stack([self._weighing @ np.square(predicted), self._weighing @ (self._means * predicted)])
            predicted, sharp = self._likelihood.on_noise_scale(predicted.T, self._series).T, self._laplace[self._series]
            gaps = predicted - self._means
            if self._relative:
                return np.stack([self._weighing @ np.square(gaps), self._weighing @ gaps])
            misfit = np.square(gaps, out=gaps)
            if sharp.any():
                distances = np.zeros(predicted.shape)
                np.add.at(distances, self._cell_of, np.abs(predicted[self._cell_of] - self._points))
                misfit = np.where(sharp, distances * (math.sqrt(2) * self._weight / self._weights), misfit)
            if noise is not None:
                own = self._by_formula[self._series]
                whole = (misfit + self._scatter / self._weights) / noise**2 / 2
                whole = np.where(sharp, misfit / noise, whole) if sharp.any() else whole
                misfit = np.where(own, whole + np.log(noise), misfit)
            return (misfit * self._weights if self._one_each else self._weighing @ misfit)[None]

    def log_likelihood(self, sums: Floats) -> Floats:
        """Of these cells, given the sums over all of them. It is −∞ for a member that cannot explain them."""
        with np.errstate(all="ignore"):
            if self._linear is not None:
                total = np.einsum("s,sm->m", self._linear, sums[0])
                total += self.ceiling()
                return np.fmax(total, -np.inf, out=total)
            misfit = sums[0] + self._rest
            if self._relative and self._model == "normal":
                misfit = self._rest - np.where(sums[0] == 0, 0, np.square(np.maximum(sums[1], 0)) / sums[0])
            elif self._relative:
                misfit -= np.square(sums[1]) / np.maximum(self._counts, 1e-300)
            power, noise = self._power, self._noise
            if self._free.any():
                level = (np.maximum(misfit, 0) + self._doubt * self._typical**power) / (self._counts + self._doubt)
                noise = np.where(self._free, np.maximum(level ** (1 / power), self._floor), noise)
            terms = misfit * (1 / (power * noise**power)) + self._counts * np.log(noise)
            if self._by_formula.any():
                terms = np.where(self._by_formula, sums[0], terms)
            total = self._constant - terms.sum(axis=0)
        return np.where(np.isfinite(total), total, -np.inf)

    def ceiling(self) -> float:
        """No member's log-likelihood is above this."""
        if self._free.any() or self._by_formula.any():
            return math.inf
        least = self._within_cells / (2 * self._noise**2) + self._counts * np.log(self._noise)
        return float(self._constant - least.sum())
