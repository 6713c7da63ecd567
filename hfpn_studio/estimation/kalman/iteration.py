"""Sweeps repeated, each linearised about the last one's smoothed estimate, until that stays where it is."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.kalman.sweeps import SCALE_SPREAD, About, Smoother, Sweep

MOST_SWEEPS = 60
_SETTLED = 2e-3  # standard deviations, by which one more sweep would move the estimate
_NEARLY = 0.2  # likewise: what the leaps of a switch may leave
_FIRST_SPREAD = 0.03  # of u, for the first sigma points


class Estimate(NamedTuple):
    about: About
    sweep: Sweep
    change: float  # that one more sweep would make, in standard deviations
    log_evidence: float

    @property
    def settled(self) -> bool:
        return self.change < _NEARLY


class Iteration(NamedTuple):
    """All that the next sweep needs. Each goes a `share` of the way to where the last one pointed."""

    about: About
    best: About
    share: float
    heading: Floats
    sweeps: int

    def saved(self) -> dict[str, Floats]:
        parts = (*self.about, *self.best, self.share, self.heading, self.sweeps)
        return {str(index): np.asarray(part) for index, part in enumerate(parts)}

    @classmethod
    def restored(cls, state: dict[str, Floats]) -> Iteration:
        *parts, share, heading, sweeps = (state[str(index)] for index in range(len(state)))
        return cls(About(*parts[:3]), About(*parts[3:]), float(share), heading, int(sweeps))


def first_iteration(smoother: Smoother, u: Floats) -> Iteration | None:
    """About the states that the plain filter finds at `u`, with the scales and the noise of the free run there."""
    course, likelihood = smoother.course, smoother.likelihood
    score = likelihood.score(course.free_run.predict(course.coordinates.values(u[None]), course.pace))
    noise = np.zeros(len(likelihood.spread))
    noise[likelihood.data.series_of] = score.noise[0]
    noise = np.where(np.isfinite(noise), noise, likelihood.spread)
    log_scales = np.log(np.where(score.scales[0] > 0, score.scales[0], 1.0))[: smoother.size - smoother.point]
    sweep = smoother.conditional(np.concatenate([u, np.zeros(course.carried), log_scales]), noise)
    if sweep is None:
        return None
    about = _about(sweep, noise)
    about.covariances[:, range(len(u)), range(len(u))] += _FIRST_SPREAD**2
    return Iteration(about, about, 1.0, np.zeros(0), 0)


def iterate(smoother: Smoother, state: Iteration) -> Iterator[tuple[Iteration, Estimate]]:
    """After each sweep, the state and the estimate so far that is nearest to settled."""
    best = None if (found := _estimate(smoother, state.best)) is None else found[0]
    while best is not None:
        yield state, best
        if best.change < _SETTLED or state.sweeps >= MOST_SWEEPS:
            return
        found = found if state.sweeps == 0 else _estimate(smoother, state.about)
        if found is None:
            state = state._replace(about=_between(state.about, best.about, 0.5), share=state.share / 2)
        else:
            estimate, goal, heading = found
            best = estimate if estimate.change < best.change else best
            turned = len(state.heading) and heading @ state.heading < -0.25 * (state.heading @ state.heading)
            share = state.share / 2 if turned else min(1.0, 1.25 * state.share)
            moves = np.delete(goal.means[0] - state.about.means[0], np.s_[smoother.course.unknowns : smoother.point])
            about = _between(state.about, goal, min(share, 1 / np.abs(moves).max(initial=1.0)))
            state = Iteration(about, best.about, share, heading, state.sweeps)
        state = state._replace(sweeps=state.sweeps + 1)


def _about(sweep: Sweep, noise: Floats) -> About:
    means, covariances = zip(*((own.mean, own.covariance) for own in sweep.smoothed), strict=True)
    return About(np.array(means), np.array(covariances), noise)


def _between(here: About, there: About, share: float) -> About:
    return About(*(a + share * (b - a) for a, b in zip(here, there, strict=True)))


def _estimate(smoother: Smoother, about: About) -> tuple[Estimate, About, Floats] | None:
    """One sweep, where it points to, and each part of the way there in its standard deviations."""
    if (sweep := smoother.sweep(about)) is None:
        return None
    noise, correction = _noise(smoother, about, sweep)
    goal = _about(sweep, noise)
    before, after = (np.sqrt(np.abs(np.einsum("lii->li", own.covariances))) for own in (about, goal))
    unit, moves = after + 1e-6 * np.abs(goal.means) + 1e-300, goal.means - about.means
    heading = np.concatenate(
        [
            np.clip(np.ravel([moves / unit, (after - before) / (unit + before)]), -1e6, 1e6),
            *(visit.rows.slopes @ move for visit, move in zip(sweep.visits, moves, strict=True)),
            np.log(noise / about.noise),
        ]
    )
    return Estimate(about, sweep, float(np.abs(heading).max()), sweep.log_evidence + correction), goal, heading


def _noise(smoother: Smoother, about: About, sweep: Sweep) -> tuple[Floats, float]:
    """The unknown noise levels, and what makes the evidence that of the likelihood with noise and scales profiled.

    That likelihood gives Student's t, with as many degrees of freedom ν as the fit leaves over.
    A noise of √(squares / (ν − 2)) gives the normal distribution the same spread.
    """
    likelihood, series = smoother.likelihood, smoother.likelihood.data.series_of
    squares, used = likelihood.scatter.copy(), np.zeros(len(series))
    curvature = np.zeros(smoother.size - smoother.point)
    for (_, rows, *_), (mean, root) in zip(sweep.visits, sweep.smoothed, strict=True):
        cells, slopes = rows.cells[rows.real], rows.slopes[rows.real]
        squares[cells] += (
            likelihood.weights[cells] * np.square((rows.targets - rows.slopes @ mean) * rows.spreads)[rows.real]
        )
        used[cells] = np.square(slopes @ root).sum(axis=1)
        curvature += np.square(rows.slopes[:, smoother.point :]).sum(axis=0)
    counts = np.bincount(series, likelihood.weights)
    freedom = np.maximum(counts - np.bincount(series, used) + likelihood.relative, 0.5)
    divisor = np.maximum(freedom - 2, freedom / 2)
    levels = np.sqrt(np.bincount(series, squares) / divisor)
    widened = freedom * np.log(freedom / divisor) - (freedom - divisor) + np.log(counts / freedom)
    correction = widened[likelihood.from_residuals & (levels > likelihood.floor)].sum() / 2
    correction += math.fsum(np.log1p(SCALE_SPREAD**2 * curvature)) / 2
    return np.where(likelihood.from_residuals, np.maximum(levels, likelihood.floor), about.noise), correction
