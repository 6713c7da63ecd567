"""Tempered sequential Monte Carlo: the likelihood is brought in by degrees, with moves in between.

Independent runs share one ladder of temperatures, each rung of which costs half the effective size. A move
is by turns a preconditioned Crank-Nicolson step about a normal approximation (Cotter et al. 2013), which
becomes an independent draw where that is good, and a differential-evolution step (ter Braak 2006). Each
half of a run takes its proposals from the other, so that no particle proposes to itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.particles.weights import effective_size, normalised, systematic
from hfpn_studio.estimation.target import Key, Target, seed_of
from hfpn_studio.simulation.normals import normals_of

_ACCEPTANCE = 0.25
_MIXED, _MIXED_AT_LAST = 0.3, 0.1  # the correlation with the points before the moves at which they stop
_MOST_RUNGS = 2_000


class Population(NamedTuple):
    u: Floats  # (run, particle, unknown)
    log_likelihood: Floats  # (run, particle)
    temperature: Floats  # the power of the likelihood, with no axes
    log_evidence: Floats  # (run,)
    reach: Floats  # (2, run): of each kind of move
    rung: Floats
    correlation: Floats  # (unknown,): with the points before the last rung's moves
    hurried: Floats  # how many rungs ran out of moves


class Tempering:
    def __init__(self, target: Target, runs: int, particles: int, most_moves: int, key: Key) -> None:
        self._target, self._most_moves, self._key = target, most_moves, key
        self._shape = runs, particles + particles % 2, len(target)

    def _normals(self, *key: int) -> Floats:
        runs, particles, unknowns = self._shape
        return normals_of(seed_of(*self._key, *key), np.arange(runs * particles), unknowns).reshape(self._shape)

    def _evaluate(self, u: Floats, *key: int) -> Floats:
        return self._target.log_likelihood(u.reshape(-1, u.shape[2]), (*self._key, *key)).reshape(u.shape[:2])

    def from_prior(self) -> Population:
        u, runs = self._normals(0), self._shape[0]
        log_likelihood = self._evaluate(u, 0)
        if not np.isfinite(log_likelihood).any():
            raise zero_likelihood(self._target, log_likelihood.size)
        zero = np.array(0.0)
        return Population(
            u, log_likelihood, zero, np.zeros(runs), np.ones((2, runs)), zero, np.zeros(len(self._target)), zero
        )

    def rungs(self, population: Population) -> Iterator[Population]:
        while population.temperature < 1 and population.rung < _MOST_RUNGS:
            yield (population := self._rung(population))

    def _rung(self, population: Population) -> Population:
        rung, log_likelihood = int(population.rung) + 1, population.log_likelihood
        generator, alive = np.random.default_rng([*self._key, rung]), np.isfinite(log_likelihood)
        rise = _next_rise(log_likelihood, 1 - float(population.temperature))
        temperature = 1.0 if rise >= 1 - population.temperature else float(population.temperature) + rise
        weights, total = normalised(np.where(alive, rise * np.where(alive, log_likelihood, 0), -np.inf))
        parents = systematic(weights, generator)
        start = population.u.reshape(-1, self._shape[2])[parents].reshape(self._shape)
        u, log_likelihood, reach = (
            start.copy(),
            log_likelihood.ravel()[parents].reshape(weights.shape),
            population.reach.copy(),
        )
        goal, correlation = _MIXED_AT_LAST if temperature == 1 else _MIXED, population.correlation
        for move in range(self._most_moves * (1 + 2 * (temperature == 1))):
            if move % 6 == 0:
                approximation = _Normal.of(u)
            kind, noise = int(move % 3 == 2), self._normals(rung, move)
            if kind:
                proposal, odds = _differences(u, reach[1], noise, generator), np.zeros(weights.shape)
            else:
                proposal, odds = approximation.step(u, reach[0], noise)
            proposed = self._evaluate(proposal, rung, move)
            with np.errstate(invalid="ignore"):
                odds = odds + temperature * (proposed - log_likelihood) + 0.5 * (_squares(u) - _squares(proposal))
            accepted: Mask = -generator.standard_exponential(weights.shape) < odds
            u[accepted], log_likelihood[accepted] = proposal[accepted], proposed[accepted]
            wanted = _ACCEPTANCE * (0.6 if self._target.random else 1)
            reach[kind] = np.clip(reach[kind] * np.exp(1.5 * (accepted.mean(axis=1) - wanted)), 1e-3, 1.0)
            if kind and (correlation := _correlation(start, u)).max() < goal:
                break
        hurried = population.hurried + (correlation.max() >= goal)
        log_evidence = population.log_evidence + total - np.log(self._shape[1])
        return Population(
            u, log_likelihood, np.array(temperature), log_evidence, reach, np.array(rung), correlation, hurried
        )


def zero_likelihood(target: Target, tried: int) -> HfpnError:
    reason = "Log-normal noise needs predictions above 0, and a noise formula must be above 0."
    try:
        middle = target.coordinates.values(np.zeros((1, len(target))))
        target.problem.assess(dict(zip(middle.names, middle.columns[:, 0].tolist(), strict=True)))
    except HfpnError as error:
        reason = f"At the priors' medians: {error}"
    return HfpnError(f"The likelihood was zero at all {tried:,} draws from the priors. {reason}")


def _squares(u: Floats) -> Floats:
    return np.einsum("...i,...i->...", u, u)


def _next_rise(log_likelihood: Floats, most: float) -> float:
    """The rise in temperature that leaves half the effective size, found by bisecting its logarithm."""
    alive = np.isfinite(log_likelihood)
    gaps = (log_likelihood - np.where(alive.any(axis=1), log_likelihood.max(axis=1), 0)[:, None])[alive]

    def keeps_enough(rise: float) -> bool:
        return bool(effective_size(normalised(rise * gaps)[0]) >= len(gaps) / 2)

    if keeps_enough(most):
        return most
    low, high = np.log(most) - 700, np.log(most)
    for _ in range(18):
        middle = (low + high) / 2
        low, high = (middle, high) if keeps_enough(np.exp(middle)) else (low, middle)
    return float(np.exp(low))


def _correlation(before: Floats, after: Floats) -> Floats:
    """For each unknown, from how far the particles went beside how far apart they are."""
    return 1 - np.square(after - before).mean(axis=(0, 1)) / (2 * after.var(axis=1).mean(axis=0) + 1e-300)


def _other_halves(u: Floats) -> Floats:
    """(run, half, particle, unknown), with each half's place holding the other."""
    return u.reshape(len(u), 2, -1, u.shape[2])[:, ::-1]


class _Normal(NamedTuple):
    mean: Floats  # (run, half, 1, unknown)
    root: Floats  # (run, half, unknown, unknown): standard normal rows times this have the covariance
    inverse: Floats

    @classmethod
    def of(cls, u: Floats) -> _Normal:
        others = _other_halves(u)
        mean = others.mean(axis=2, keepdims=True)
        covariance = (others - mean).swapaxes(2, 3) @ (others - mean) / others.shape[2]
        variances, axes = np.linalg.eigh(covariance)
        spreads = np.sqrt(1.2 * np.maximum(variances, 1e-12 * variances[..., -1:] + 1e-24))
        return cls(mean, (axes * spreads[..., None, :]).swapaxes(2, 3), axes / spreads[..., None, :])

    def step(self, u: Floats, reach: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """The proposals, and the logarithm of the ratio of the densities of proposing each way."""
        halves, reach = (len(u), 2, -1, u.shape[2]), reach[:, None, None, None]
        here = (u.reshape(halves) - self.mean) @ self.inverse
        there = np.sqrt(1 - reach**2) * here + reach * noise.reshape(halves)
        return (self.mean + there @ self.root).reshape(u.shape), 0.5 * (_squares(there) - _squares(here)).reshape(
            u.shape[:2]
        )


def _differences(u: Floats, reach: Floats, noise: Floats, generator: np.random.Generator) -> Floats:
    """Most steps are short, and some the whole difference, which can carry a particle to another mode."""
    runs, particles, unknowns = u.shape
    half, flat = particles // 2, u.reshape(-1, unknowns)
    first = (np.arange(runs * particles) // half ^ 1) * half
    a, b = (flat[first + generator.integers(half, size=len(first))].reshape(u.shape) for _ in range(2))
    draw = generator.random((runs, particles, 1))
    scale = np.where(draw < 0.1, 1.0, reach[:, None, None] * 2.4 / np.sqrt(2 * unknowns) * np.exp(2 * draw - 1.4))
    return u + scale * (a - b) + 1e-9 * noise
