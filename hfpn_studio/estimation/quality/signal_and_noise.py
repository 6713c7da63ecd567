"""How much of a series' variation is more than noise, and how much of that a fit has missed."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtrc, fdtrc, ndtr

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.estimation.likelihoods.likelihood import FEWEST_REPEATS, Likelihood

CHANCE = 0.05  # the share of findings that may be false
_OVERSTATED = 1e-3  # how unlikely so little scatter must be, for a stated noise to be set aside
_PATTERN = 8  # the fewest means in which one is sought
_LONG = 20  # degrees of freedom, from which residuals without a pattern are taken for noise


class Means:
    """The distinct replicate means, on the scale where noise adds. With a period, there is one for each phase.

    They are in order of experiment, series and time. `of_cell` leads to them from the problem's cells.
    """

    def __init__(self, likelihood: Likelihood, period: float | None) -> None:
        data = likelihood.data
        moments = data.time if period is None else np.round(data.time / period % 1, 9) % 1
        keys, self.of_cell = np.unique([data.experiment, data.series_of, moments], axis=1, return_inverse=True)
        self.experiment, self.series = keys[:2].astype(np.int64)
        owners, points = self.of_cell[data.cell[~data.repeated]], likelihood.points[~data.repeated]
        self.counts = np.bincount(owners)
        self.values: Floats = np.bincount(owners, points) / self.counts
        self.scatter = np.bincount(owners, np.square(points - self.values[owners]))
        self._weights = likelihood.weights

    def total(self, terms: Floats) -> Floats:
        """From cells to means, along the last axis, with each measurement counted once."""
        found = np.zeros((len(self.values), *terms.shape[:-1]))
        np.add.at(found, self.of_cell, (terms * self._weights).T)
        return found.T

    def variation(self, own: Mask) -> float:
        """The sum of squares of some means about their own."""
        counts, values = self.counts[own], self.values[own]
        squares = float(counts @ np.square(values - counts @ values / counts.sum()))
        return squares if squares > 1e-24 * (counts @ np.square(values)) else 0.0  # constant, but for rounding

    def pure_error(self, own: Mask) -> tuple[float, float] | None:
        """The variance of one measurement and its degrees of freedom, if the replicates give it."""
        repeats, scatter = float(np.sum(self.counts[own] - 1)), float(self.scatter[own].sum())
        measured = repeats >= FEWEST_REPEATS and scatter > 1e-18 * (self.counts[own] @ np.square(self.values[own]))
        return (scatter / repeats, repeats) if measured else None


class Analysis(NamedTuple):
    """The analysis of variance of one series. Sums of squares are over its means, weighted by their replicates."""

    means: int
    used: float  # how many of them the fit was free to match
    variation: float
    left: float  # by the fit
    variance: float | None  # of one measurement, if it can be known
    independent: bool  # whether that comes from replicates or the user, and not from the fit's own residuals
    p_signal: float  # the chance of such data from a constant and noise
    p_misfit: float  # the chance of such residuals from a net that is right

    @property
    def noise(self) -> float:
        """The part of the variation that noise accounts for."""
        return min(self.variation, (self.means - 1) * (self.variance or 0.0))

    @property
    def spare(self) -> float:
        return max(0.0, self.means - self.used)

    @property
    def missed(self) -> float:
        """The part of what is left that noise does not account for."""
        return max(0.0, self.left - self.spare * (self.variance or 0.0))


def analyse(means: Means, own: Mask, fitted: Floats, left: Floats, used: Floats, stated: float | None) -> Analysis:
    """`fitted`, the squares `left` and the leverage `used` are by mean. `stated` is the user's noise level."""
    values, count, variation = means.values[own], int(own.sum()), means.variation(own)
    spent, squares = float(used[own].sum()), float(left[own].sum())
    spare = count - spent
    error = means.pure_error(own)
    if error is None and stated is not None and not (variation and _overstated(stated**2, values, squares, spare)):
        error = stated**2, math.inf
    independent = error is not None
    if error is not None:
        signal = _beyond(variation, count - 1, *error)
        misfit = _beyond(squares, max(1.0, spare), *error)
    else:
        signal = p_explained(variation, squares, spent - 1, spare)
        misfit = _p_systematic(values - fitted[own]) if squares > 1e-12 * variation else 1.0
        error = (squares / spare, spare) if spare >= _LONG and misfit > CHANCE else None
    if count >= _PATTERN and variation:
        signal = min(1.0, 2 * signal, 2 * _p_pattern(values))
    return Analysis(count, spent, variation, squares, error[0] if error else None, independent, signal, misfit)


def p_explained(variation: float, left: float, used: float, spare: float) -> float:
    """The chance that a fit which uses so many degrees of freedom explains this much of pure noise."""
    return _beyond(variation - left, max(1.0, used), left / spare, spare) if spare > 0.5 else 1.0


def _beyond(squares: float, degrees: float, variance: float, its_degrees: float) -> float:
    """The chance that noise gives a sum of squares this large: an F test, or χ² if the variance is exact."""
    if squares <= 0 or degrees <= 0:
        return 1.0
    ratio = squares / max(variance, 1e-100 * squares)
    return float(chdtrc(degrees, ratio) if math.isinf(its_degrees) else fdtrc(degrees, its_degrees, ratio / degrees))


def _overstated(variance: float, values: Floats, left: float, spare: float) -> bool:
    """Whether the residuals, or the steps between neighbours, are far too small for such noise."""
    steps = len(values) - 1
    degrees = 2 * steps**2 / (3 * steps - 1) if steps else 0.0  # fewer than the steps, which share their ends
    bounds = (left / max(spare, 1e-9), spare), (float(np.square(np.diff(values)).sum()) / max(1, 2 * steps), degrees)
    return any(own >= 1 and chdtr(own, own * seen / variance) < _OVERSTATED for seen, own in bounds)


def _p_systematic(residuals: Floats) -> float:
    """The chance that independent noise has this much of a pattern, or lies this far to one side."""
    count = len(residuals)
    biased = _beyond(count * residuals.mean() ** 2, 1, residuals.var(ddof=1), count - 1) if count > 1 else 1.0
    return min(1.0, 1.25 * _p_pattern(residuals), 5 * biased)


def _p_pattern(values: Floats) -> float:
    """The chance that independent noise is this smooth (von Neumann's ratio) or this periodic (Fisher's g)."""
    count, centred = len(values), values - values.mean()
    if count < _PATTERN or not centred.any():
        return 1.0
    ratio = np.square(np.diff(values)).sum() / np.square(centred).sum()
    smooth = ndtr((ratio - 2) / math.sqrt(4 * (count - 2) / (count**2 - 1)))
    power = np.square(np.abs(np.fft.rfft(centred)))[1 : (count + 1) // 2]
    periodic = len(power) * (1 - power.max() / power.sum()) ** (len(power) - 1) if power.any() else 1.0
    return min(1.0, 2 * float(smooth), 2 * float(periodic))


def significant(chances: list[float]) -> list[bool]:
    """Which of several tests hold, by the rule of Benjamini and Hochberg."""
    held = [chance for rank, chance in enumerate(sorted(chances), 1) if chance <= CHANCE * rank / len(chances)]
    return [chance <= max(held, default=-1.0) for chance in chances]
