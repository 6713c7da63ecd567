"""Modes that a search finds, as a second place for tempering to start.

A posterior can be too narrow for any draw from the priors to come near it, as that of a rhythm is. Particles
then settle in a broad, poor mode, and all runs agree on it. The smoothness-prior search does find such modes.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.estimation.fits.economy import is_long, is_settled
from hfpn_studio.estimation.fits.polish import Polisher
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.optimisers.multistart import Descents
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, Pace
from hfpn_studio.estimation.smoothness.continuation import BOLD, CAUTIOUS
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.starts import Starts
from hfpn_studio.runner import Stopped

_STARTS, _MODES = 8, 2  # for each run
_WIDENING = 4.0  # of the variance, in the directions that the data determine
_PRIOR_SHARE = 0.1
_FAR, _INWARD = 2.0, np.linspace(1, 0, 32)
_ALONG_A_RIDGE = 100  # iterations, at most
_SAME = 0.5  # in −2 log posterior


class Anchors(NamedTuple):
    """For each run, a mixture of the prior and of normal distributions about modes that it alone has found."""

    means: Floats  # (run, mode, unknown)
    axes: Floats  # (run, mode, unknown, axis)
    spreads: Floats  # (run, mode, axis)
    unanimous: bool = False  # whether every start of the search ended as well as the best

    def draw(self, noise: Floats, generator: np.random.Generator) -> Floats:
        """From standard normal numbers (run, particle, unknown)."""
        modes, u = self.means.shape[1], noise.copy()
        chosen = np.floor((generator.random(noise.shape[:2]) - _PRIOR_SHARE) / (1 - _PRIOR_SHARE) * modes)
        for mode in range(modes):
            about = (noise * self.spreads[:, mode, None]) @ self.axes[:, mode].swapaxes(1, 2)
            u[chosen == mode] = (self.means[:, mode, None] + about)[chosen == mode]
        return u

    def points(self, seed: int) -> Floats:
        """u (point, unknown): the modes, and a few draws about each."""
        generator, (runs, modes, unknowns) = np.random.default_rng(seed), self.means.shape
        drawn = self.draw(generator.standard_normal((runs, 4 * modes, unknowns)), generator)
        return np.hstack([self.means, drawn]).reshape(-1, unknowns)

    def log_ratio(self, u: Floats) -> Floats:
        """Of the mixture's density to the prior's, at u (run, particle, unknown)."""
        whitening = self.axes / self.spreads[:, :, None]
        standard = u[:, None] @ whitening
        standard -= self.means[:, :, None] @ whitening
        densities = -0.5 * np.einsum("...i,...i->...", standard, standard) - np.log(self.spreads).sum(axis=2)[..., None]
        ratio = reduce(np.logaddexp, densities.swapaxes(0, 1)) + 0.5 * np.einsum("...i,...i->...", u, u)
        return np.logaddexp(np.log(_PRIOR_SHARE), np.log((1 - _PRIOR_SHARE) / self.means.shape[1]) + ratio)


def find_anchors(target: Target, runs: int, seed: int) -> Anchors | None:
    """None if the net's runs are random, or if the search fails."""
    problem, runner, unknowns = target.problem, target.runner, target.free_run.unknowns
    if target.random:
        return None
    pace = Pace(problem.search_step(unknowns.middle, 0.02), runner.flag, TRIAL_STEPS)
    starts = _searched(target, pace, runs, seed)
    unanimous = bool(starts.objective.max() < starts.objective.min() + _SAME)
    order = np.arange(len(starts.z)).reshape(-1, runs).T  # so that each run has starts of both schedules
    best = np.take_along_axis(order, np.argsort(starts.objective[order], kind="stable")[:, :_MODES], axis=1)
    if runner.stopped:
        raise Stopped
    if not np.isfinite(starts.objective[best]).any():
        return None
    starts.pace = pace = Pace(problem.search_step(starts.z[starts.ranked()[0]], 0.002), runner.flag, TRIAL_STEPS)
    starts.extra = None
    runner.run_errands(starts.further(best.ravel(), 20), "refining the modes", (0.0, 0.0))
    modes = runner.map(lambda u: _normal_about(target, pace, u), _off_the_bounds(target, starts, best.ravel()))
    means, axes, spreads = (np.reshape(own, (runs, _MODES, *own[0].shape)) for own in zip(*modes, strict=True))
    return Anchors(means, axes, spreads, unanimous)


def _searched(target: Target, pace: Pace, runs: int, seed: int) -> Starts:
    """Where a search would be long, one start for each mode may do, as in a fit."""
    problem, free_run, runner, unknowns = target.problem, target.free_run, target.runner, target.free_run.unknowns
    tether, stage = unknowns.tether if unknowns.tether_slopes.any() else None, "searching for modes"
    if pace.step is not None and not free_run.own and is_long(free_run, pace):
        few = Starts(free_run, FitOptions(starts=runs * _MODES, seed=seed), pace, tether, "few anchors")
        runner.run_errands(few.from_priors(None, (BOLD,), size=2), stage, (0.0, 0.0))
        if runner.stopped or is_settled(problem, few.options, few.z, few.objective):
            return few
    starts = Starts(free_run, FitOptions(starts=runs * _STARTS, seed=seed), pace, tether, "anchors")
    if pace.step is None and not free_run.own:
        descents = Descents(problem, runner)
        draws = descents.screened(np.random.default_rng(seed), len(starts.z))
        starts.z, starts.objective = descents.descend(draws, 200, stage, (0.0, 0.0))
        return starts
    smooth = not free_run.own and Groundwork.suits(free_run, pace)
    groundwork = Groundwork(free_run, free_run.data.cells, problem.model_step or 0.0, pace) if smooth else None
    runner.run_errands(starts.from_priors(groundwork, (BOLD, CAUTIOUS)), stage, (0.0, 0.0))
    return starts


def _off_the_bounds(target: Target, starts: Starts, chosen: Ints) -> Floats:
    """u (mode, unknown) of the chosen starts, moved in to where the posterior's mass is.

    A mode on the bound of a prior is infinitely far out in these coordinates, where particles would never leave.
    If the data tie that unknown to others, all must move together, so a descent follows in which it pays for its u.
    """
    coordinates = target.coordinates

    def u_of(z: Floats) -> Floats:
        return np.clip(coordinates.of(coordinates.unknowns.theta(z)), -8, 8)

    u = _each_inward(target, u_of(starts.z[chosen]))
    if (far := np.flatnonzero((np.abs(u[:, coordinates.bounded]) > _FAR).any(axis=1))).size:
        starts.z[chosen[far]], starts.extra = coordinates.z(u[far]), lambda z: u_of(z)[:, coordinates.bounded]
        target.runner.run_errands(starts.further(chosen[far], _ALONG_A_RIDGE), "refining the modes", (0.0, 0.0))
        moved = u_of(starts.z[chosen[far]])
        better = target.log_density(moved) > target.log_density(u[far])
        u[far[better]] = moved[better]
    return u


def _each_inward(target: Target, u: Floats) -> Floats:
    """Each unknown in turn, with the others held."""
    u = u.copy()
    for unknown in np.flatnonzero(target.coordinates.bounded & (np.abs(u) > _FAR).any(axis=0)):
        far = np.abs(u[:, unknown]) > _FAR
        trials = np.repeat(u[far, None], len(_INWARD), axis=1)
        trials[:, :, unknown] *= _INWARD
        density = target.log_density(trials.reshape(-1, u.shape[1])).reshape(trials.shape[:2])
        u[far, unknown] *= _INWARD[density.argmax(axis=1)]
    return u


def _normal_about(target: Target, pace: Pace, u: Floats) -> tuple[Floats, Floats, Floats]:
    slopes, z = target.coordinates.log_slopes(u[None])[0], target.coordinates.z(u[None])
    covariance = Polisher(target.free_run, pace, z, [[0]]).covariance()[0]
    with np.errstate(all="ignore"):
        variances, axes = np.linalg.eigh(np.clip(np.nan_to_num(covariance / np.outer(slopes, slopes)), -1e6, 1e6))
    variances = np.clip(variances, 1e-14, 1)
    return u, axes, np.sqrt(1 / (1 + (1 / variances - 1) / _WIDENING))
