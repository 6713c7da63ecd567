"""One sweep of the filter through all the measurements, and of the smoother back.

The filter's vector is a point (u, x), and then the logarithm of each series' scale if units are arbitrary.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.estimation.kalman.course import Course, Link
from hfpn_studio.estimation.kalman.linearising import Affine
from hfpn_studio.estimation.kalman.normal import Normal, Update, predict, smooth, update

SCALE_SPREAD = 30.0  # of a log-scale's prior, which is centred on the last estimate and so tends to a flat one

Linearise = Callable[[Link, Floats, Floats], Affine]


class About(NamedTuple):
    """Where a sweep linearises each link, and each series' noise where that is no formula."""

    means: Floats  # (link, vector)
    covariances: Floats
    noise: Floats


class Rows(NamedTuple):
    """Measurements in standard form: targets = slopes · vector + standard normal noise.

    A cell whose noise is a formula has a second row, which is not `real`. It is the step of Fisher scoring
    for the logarithm of that noise, by which the size of the residuals bears on the unknowns too.
    """

    cells: Ints
    real: Mask
    slopes: Floats
    targets: Floats
    spreads: Floats  # by which each was divided
    constant: float  # their log-likelihood where every row is met


class Visit(NamedTuple):
    """What a sweep found at one link."""

    affine: Affine
    rows: Rows
    predicted: Normal
    update: Update


class Sweep(NamedTuple):
    visits: list[Visit]
    smoothed: list[Normal]

    @property
    def log_evidence(self) -> float:
        return float(sum(v.rows.constant - v.update.squares / 2 - v.update.log_shrinkage for v in self.visits))


class Smoother:
    def __init__(self, course: Course, linearise: Linearise) -> None:
        self.course, self._linearise, self.likelihood = course, linearise, course.free_run.likelihood
        self.point = course.unknowns + course.carried
        self.size = self.point + self.likelihood.relative * len(course.free_run.data.series)

    def sweep(self, about: About) -> Sweep | None:
        """None if the net cannot be run where it is to be linearised."""
        course, mean = self.course, about.means[0].copy()
        mean[: self.point] = 0
        counts = course.unknowns, course.carried, self.size - self.point
        return self._sweep(Normal(mean, np.diag(np.repeat([1.0, 0.0, SCALE_SPREAD], counts))), about.noise, about)

    def conditional(self, vector: Floats, noise: Floats) -> Sweep | None:
        """The plain filter of the states, with the unknowns and scales held at those of `vector`."""
        return self._sweep(Normal(vector, np.zeros((self.size, self.size))), noise, None)

    def _sweep(self, belief: Normal, noise: Floats, about: About | None) -> Sweep | None:
        course, point, visits, rotations = self.course, self.point, [], []
        for index, link in enumerate(course.links):
            if course.pace.stop[0]:
                return None
            mean, covariance = (
                (about.means[index], about.covariances[index]) if about else (belief.mean, belief.covariance)
            )
            with np.errstate(all="ignore"):
                affine = self._linearise(link, mean[:point], _given_scales(covariance, point))
                if not all(np.isfinite(own[: course.states]).all() for own in affine[1:]):
                    return None
                one_tick = affine.slopes[: course.carried, link.after_tick, course.unknowns :]
                try:
                    tick, shocks = course.shocks(link, affine.centre, affine.values[: course.states], one_tick)
                except np.linalg.LinAlgError:
                    return None
                rows = self._rows(link, affine, mean, covariance, noise, tick, scoring=about is not None)
                if not np.isfinite(rows.slopes.sum() + rows.targets.sum() + rows.constant + shocks.sum()):
                    return None
                visits.append(Visit(affine, rows, belief, found := update(belief, rows.slopes, rows.targets)))
                belief, rotation = predict(belief.given(found.own), *self._transition(affine, shocks))
                if not np.isfinite(belief.covariance.sum() + belief.mean.sum() + found.squares):
                    return None
            rotations.append(rotation)
        own, smoothed = Normal(np.zeros(self.size), np.eye(self.size)), []
        for visit, rotation in zip(visits[::-1], rotations[::-1], strict=True):
            own = visit.update.own.given(smooth(own, rotation))
            smoothed.append(visit.predicted.given(own))
        return Sweep(visits, smoothed[::-1])

    def _transition(self, affine: Affine, shocks: Floats) -> tuple[Floats, Floats, Floats]:
        x, matrix, offset = slice(self.course.unknowns, self.point), np.eye(self.size), np.zeros(self.size)
        values, slopes, bends = (own[: self.course.carried, -1] for own in affine[1:])
        matrix[x, : self.point], offset[x] = slopes, values - slopes @ affine.centre
        return matrix, offset, np.pad(np.hstack([shocks, bends]), ((x.start, self.size - x.stop), (0, 0)))

    def _rows(
        self, link: Link, affine: Affine, mean: Floats, covariance: Floats, noise: Floats, tick: Floats, scoring: bool
    ) -> Rows:
        likelihood, data, cells, course = self.likelihood, self.likelihood.data, link.cells, self.course
        series, moments = data.series_of[cells], np.searchsorted(link.times, data.time[cells])
        weights, scatter, own = likelihood.weights[cells], likelihood.scatter[cells], likelihood.by_formula[series]
        fitted, slopes, bends = (part[course.states + series, moments] for part in affine[1:])
        if link.ticks:  # between two times of the grid, a share of that step's noise has been added
            share = (link.times[moments] - link.times[0]) / (link.times[link.after_tick] - link.times[0])
            bends = np.hstack([bends, share[:, None] * slopes[:, course.unknowns :] @ tick])
        by_scale = np.eye(len(data.series), self.size - self.point)[series]
        log_scales, normal = by_scale @ mean[self.point :], likelihood.model == "normal"
        if normal:
            scales = np.exp(log_scales)[:, None]
            fitted, slopes, bends = fitted * scales[:, 0], slopes * scales, bends * scales
            slopes = np.hstack([slopes, by_scale * fitted[:, None]])
        else:
            fitted, slopes = fitted + log_scales, np.hstack([slopes, by_scale])
        formulas = course.states + len(data.series) + series[own], moments[own]
        levels = noise[series]
        levels[own] = np.exp(affine.values[formulas] + normal * log_scales[own])
        missed, gaps = np.square(bends).sum(axis=1), likelihood.means[cells] - fitted
        spreads = np.sqrt(levels**2 / weights + missed)
        constant = np.log(levels / np.sqrt(weights) / spreads) - scatter / (2 * levels**2)
        constant = (constant - weights * np.log(math.sqrt(2 * math.pi) * levels)).sum()
        constant -= (weights * likelihood.logged[series]) @ likelihood.means[cells]
        if scoring and own.any():
            doubt = ((slopes @ covariance) * slopes).sum(axis=1) + missed
            rises = (((scatter / weights + gaps**2 + doubt) / levels**2 - 1) / 2)[own]
            cells, gaps = np.append(cells, cells[own]), np.append(gaps, rises)
            slopes = np.vstack([slopes, np.hstack([affine.slopes[formulas], normal * by_scale[own]])])
            spreads = np.append(spreads, (2 * weights[own]) ** -0.5)
            constant += weights[own] @ rises**2
        targets = gaps + slopes @ np.append(affine.centre, mean[self.point :])
        real = np.arange(len(cells)) < len(link.cells)
        return Rows(cells, real, slopes / spreads[:, None], targets / spreads, spreads, constant)


def _given_scales(covariance: Floats, point: int) -> Floats:
    """That of the point at fixed scales. A change of level that a scale would undo is no error of linearising."""
    if not covariance[point:].any():
        return covariance[:point, :point]
    cross = covariance[:point, point:]
    return covariance[:point, :point] - (1 - 1e-6) * cross @ np.linalg.solve(covariance[point:, point:], cross.T)
