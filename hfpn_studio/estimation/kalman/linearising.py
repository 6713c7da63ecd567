"""The two ways to make a link linear: by its derivatives, or by regression on sigma points."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.kalman.course import Course, Link

WIDTH = 0.05  # of a softened switch, as a share of its threshold
_REACH = math.sqrt(3)  # of sigma points, in standard deviations. It matches the normal's fourth moment.
_LEAST_SPREAD = 1e-4  # of sigma points, as a share of each variable's size
_RETREATS = 5


class Affine(NamedTuple):
    """A link's outputs (tree, time) as values + slopes · (point − centre) + bends · η, with η standard normal."""

    centre: Floats
    values: Floats
    slopes: Floats
    bends: Floats


class Unscented:
    """Of the symmetric unscented transform with κ = 3 − n.

    What the regression misses is taken from second differences, and so is never a negative variance.
    """

    def __init__(self, course: Course) -> None:
        self._course = course

    def __call__(self, link: Link, centre: Floats, covariance: Floats) -> Affine:
        course = self._course
        size = course.unknowns if link.opens else len(centre)
        levels = np.abs(centre[course.unknowns : size])
        floors = np.where(levels > 0, 1e-6, 1e-3)  # a move from nothing must stand out from the others' rounding
        levels = np.append(np.ones(course.unknowns), levels + floors * (levels.max(initial=0) or 1))
        own = covariance[:size, :size]
        root = np.linalg.cholesky(own + np.diag(np.square(_LEAST_SPREAD * levels) + 1e-9 * own.diagonal()))
        for _ in range(_RETREATS):  # from points at which the net cannot be run
            moves = np.pad(_REACH * root.T, ((0, 0), (0, len(centre) - size)))
            found = self._continued(link, np.vstack([centre, centre + moves, centre - moves]))
            if (np.isfinite(found) | ~np.isfinite(found[0])).all():
                break
            root /= 4
        middle, above, below = found[0], found[1 : size + 1], found[size + 1 :]
        first, second = (above - below) / (2 * _REACH), (above + below - 2 * middle) / (2 * _REACH**2)
        slopes = np.zeros((len(centre), middle.size))
        slopes[:size] = solve_triangular(root.T, first.reshape(size, middle.size), check_finite=False)
        bends = math.sqrt(_REACH**2 - 1) * np.moveaxis(second, 0, -1)
        return Affine(centre, middle + second.sum(axis=0), slopes.T.reshape(*middle.shape, len(centre)), bends)

    def _continued(self, link: Link, points: Floats) -> Floats:
        """The link, continued beyond the bounds by reflection through them, so that a linear one stays linear."""
        course = self._course
        inside = course.within_bounds(points)
        beyond = (inside != points).any(axis=1)
        found = course.run(link, np.vstack([inside, course.within_bounds(2 * inside - points)[beyond]]))
        own = found[: len(points)]
        own[beyond] = 2 * own[beyond] - found[len(points) :]
        return own


class Extended:
    """The values are those of the net itself, and the slopes those of the net with softened switches."""

    def __init__(self, course: Course) -> None:
        self._course, self._sensitivities = course, Sensitivities(course.free_run, WIDTH)
        self._trees = course.trees(self._sensitivities.free_run)

    def __call__(self, link: Link, centre: Floats, covariance: Floats) -> Affine:
        course, soft, count = self._course, self._sensitivities.free_run, self._course.unknowns
        if link.opens and course.random:  # the start alone, where sigma points that close in are differences
            start = Unscented(course)(link, centre, np.zeros_like(covariance))
            return start._replace(values=course.run(link, centre[None])[0], bends=start.bends[..., :0])
        point = course.within_bounds(centre[None])
        by_u = course.coordinates.log_slopes(point[:, :count])[0]
        if link.opens:
            z = course.coordinates.z(point)
            values, slopes = self._sensitivities.paths(link.experiment, z, course.pace, self._trees)
        else:
            batch = course.batch(soft, link, point)
            sources = list(soft.sources(link.experiment, soft.unknowns.names).values())
            seeds = np.zeros((len(batch.rows), len(centre)))
            seeds[range(len(sources)), sources] = soft.unknowns.slopes(
                course.coordinates.values(point[:, :count]).columns.T
            )[0, sources]
            seeds[len(seeds) - course.states :, count:] = np.eye(course.states)
            values, slopes = self._sensitivities.follow(batch, seeds[:, None], course.pace, self._trees)
        if soft is not course.free_run:
            values = course.run(link, point)
        slopes = slopes[0] * np.append(by_u, np.ones(course.carried))
        return Affine(point[0], values[0], slopes, slopes[..., :0])
