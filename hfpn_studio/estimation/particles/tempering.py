"""Tempered sequential Monte Carlo: the likelihood is brought in by degrees, with moves in between.

Independent runs share one ladder of temperatures, each rung of which costs up to half the effective size.
The moves are of three kinds: a preconditioned Crank-Nicolson step about a normal approximation (Cotter et al.
2013), which becomes an independent draw where that is good; a differential-evolution step (ter Braak 2006);
and a stretch (Goodman and Weare 2010). Each half of a run takes its proposals from the other, so that no
particle proposes to itself.

With `anchors` the runs start from their mixture q, and what is brought in is likelihood × prior / q.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.likelihoods.target import Key, Target, seed_of
from hfpn_studio.estimation.particles.anchors import Anchors
from hfpn_studio.estimation.particles.weights import distinct, effective_size, normalised, systematic
from hfpn_studio.simulation.normals import normals_of

_KINDS = (0, 2, 0, 1)  # of the moves, in turn
_ACCEPTANCE = 0.25
_MIXED, _MIXED_AT_LAST = 0.3, 0.1  # the correlation with the points before the moves at which they stop
_MOST_RUNGS = 2_000
_PLAUSIBLE = 5.0  # the log-odds against a proposal, before its likelihood, up to which it is always run


class Population(NamedTuple):
    u: Floats  # (run, particle, unknown)
    log_likelihood: Floats  # (run, particle)
    temperature: Floats  # the power of the likelihood, with no axes
    log_evidence: Floats  # (run,)
    reach: Floats  # (3, run): of each kind of move
    rung: Floats
    correlation: Floats  # (unknown + 1,): with the points before the last rung's moves
    founders: Ints  # (member,): the first particle from which each descends, in rising order
    history: Floats  # (rung, 4): the temperature, the effective size, the ancestors and the share of moves accepted


class Tempering:
    def __init__(
        self, target: Target, runs: int, particles: int, most_moves: int, key: Key, anchors: Anchors | None = None
    ) -> None:
        self._anchors = anchors
        self._target, self._most_moves, self._key = target, most_moves, key
        self._shape = runs, particles + particles % 2, len(target)

    def _normals(self, *key: int) -> Floats:
        runs, particles, unknowns = self._shape
        return normals_of(seed_of(*self._key, *key), np.arange(runs * particles), unknowns).reshape(self._shape)

    def _evaluate(self, u: Floats, *key: int) -> Floats:
        return self._target.log_likelihood(u.reshape(-1, u.shape[2]), (*self._key, *key)).reshape(u.shape[:2])

    def _log_ratio(self, u: Floats) -> Floats | float:
        """Of the density at temperature 0 to the prior's."""
        return 0.0 if self._anchors is None else self._anchors.log_ratio(u)

    def first(self) -> Population:
        u, runs = self._normals(0), self._shape[0]
        u = u if self._anchors is None else self._anchors.draw(u, np.random.default_rng(self._key))
        log_likelihood = self._evaluate(u, 0) - self._log_ratio(u)
        if not np.isfinite(log_likelihood).any():
            raise zero_likelihood(self._target, log_likelihood.size)
        zero, reach, correlation = np.array(0.0), np.ones((3, runs)), np.zeros(len(self._target) + 1)
        founders, history = np.arange(log_likelihood.size), np.zeros((0, 4))
        return Population(u, log_likelihood, zero, np.zeros(runs), reach, zero, correlation, founders, history)

    def rungs(self, population: Population) -> Iterator[Population]:
        while population.temperature < 1 and population.rung < _MOST_RUNGS:
            yield (population := self._rung(population))

    def _rung(self, population: Population) -> Population:
        rung, log_likelihood = int(population.rung) + 1, population.log_likelihood
        generator, alive = np.random.default_rng([*self._key, rung]), np.isfinite(log_likelihood)
        # Particles that hardly moved on the last rung may be missing a region that is just coming in.
        keep = 0.5 if population.correlation.max() < _MIXED else 0.8
        rise = _next_rise(log_likelihood, 1 - float(population.temperature), keep)
        temperature = 1.0 if rise >= 1 - population.temperature else float(population.temperature) + rise
        weights, total = normalised(np.where(alive, rise * np.where(alive, log_likelihood, 0), -np.inf))
        parents = systematic(weights, generator)
        u = population.u.reshape(-1, self._shape[2])[parents].reshape(self._shape)
        log_evidence = population.log_evidence + total - np.log(self._shape[1])
        resampled = population._replace(
            u=u,
            log_likelihood=log_likelihood.ravel()[parents].reshape(weights.shape),
            temperature=np.array(temperature),
            log_evidence=log_evidence,
            reach=population.reach.copy(),
            rung=np.array(rung),
            founders=population.founders[parents],
        )
        correlation, accepted = self._move(resampled, generator)
        size = effective_size(weights)[np.isfinite(total)].sum()
        history = np.vstack([population.history, [temperature, size, distinct(resampled.founders), accepted]])
        return resampled._replace(correlation=correlation, history=history)

    def _move(self, population: Population, generator: np.random.Generator) -> tuple[Floats, float]:
        """Change the particles, their likelihoods and the reaches in place.

        Returns the last correlation, and the share of the moves that were accepted.
        """
        u, log_likelihood, temperature, _, reach, rung, correlation, *_ = population
        accepted = []
        start, here, last = _features(u, log_likelihood), self._log_ratio(u) - _squares(u) / 2, temperature == 1
        for move in range(self._most_moves * (1 + 2 * last)):
            kind, noise = _KINDS[move % len(_KINDS)], self._normals(int(rung), move)
            if move % (2 * len(_KINDS)) == 0:
                approximation = _Normal.of(u)
            if kind == 0:
                proposal, odds = approximation.step(u, reach[0], noise)
            elif kind == 1:
                proposal, odds = _differences(u, reach[1], noise, generator), np.zeros(here.shape)
            else:
                proposal, odds = _stretched(u, log_likelihood, reach[2], noise, generator)
            there = (ratio := self._log_ratio(proposal)) - _squares(proposal) / 2
            if self._target.random:
                # Delayed acceptance (Christen and Fox 2005), which keeps the posterior exact. A random run costs
                # as much as its rates are high, so a proposal far outside the prior is refused before it is run.
                early = odds + there - here
                early -= np.clip(early, -_PLAUSIBLE, _PLAUSIBLE)
                tried, odds = -generator.standard_exponential(here.shape) < early, odds - early
                proposed = np.full(here.shape, -np.inf)
                proposed[tried] = self._target.log_likelihood(proposal[tried], (*self._key, int(rung), move))
            else:
                proposed = self._evaluate(proposal, int(rung), move) - ratio
            with np.errstate(invalid="ignore"):
                odds = odds + temperature * (proposed - log_likelihood) + there - here
            taken: Mask = -generator.standard_exponential(here.shape) < odds
            u[taken], log_likelihood[taken], here[taken] = proposal[taken], proposed[taken], there[taken]
            wanted = _ACCEPTANCE * (0.6 if self._target.random else 1)
            accepted.append(taken.mean(axis=1))
            reach[kind] = np.clip(reach[kind] * np.exp(1.5 * (accepted[-1] - wanted)), 1e-3, 1.0)
            if (move + 1) % len(_KINDS) == 0:
                correlation = _correlation(start, _features(u, log_likelihood))
                if correlation.max() < (_MIXED_AT_LAST if last else _MIXED):
                    break
        return correlation, float(np.mean(accepted))


def zero_likelihood(target: Target, tried: int) -> HfpnError:
    reason = "Log-normal noise needs predictions above 0, and a noise formula must be above 0."
    if own := target.free_run.own:
        reason = f"Check {own.name}, and widen the priors."
    elif not (target.free_run.likelihood.logged.any() or target.free_run.noise):
        reason = "Every run failed. Look for a value that grows without bound, and bound it or narrow the priors."
    try:
        middle = target.coordinates.values(np.zeros((1, len(target))))
        target.problem.assess(dict(zip(middle.names, middle.columns[:, 0].tolist(), strict=True)))
    except HfpnError as error:
        reason = f"At the priors' medians: {error}"
    return HfpnError(f"The likelihood was zero at all {tried:,} draws from the priors. {reason}")


def _squares(u: Floats) -> Floats:
    return np.einsum("...i,...i->...", u, u)


def _next_rise(log_likelihood: Floats, most: float, keep: float) -> float:
    """The rise in temperature that will `keep` this share of the effective size, found by bisecting its logarithm."""
    alive = np.isfinite(log_likelihood)
    gaps = (log_likelihood - np.where(alive.any(axis=1), log_likelihood.max(axis=1), 0)[:, None])[alive]

    def keeps_enough(rise: float) -> bool:
        return bool(effective_size(normalised(rise * gaps)[0]) >= keep * len(gaps))

    if keeps_enough(most):
        return most
    low, high = np.log(most) - 700, np.log(most)
    for _ in range(18):
        middle = (low + high) / 2
        low, high = (middle, high) if keeps_enough(np.exp(middle)) else (low, middle)
    return float(np.exp(low))


def _features(u: Floats, log_likelihood: Floats) -> Floats:
    """The unknowns, and the logarithm of how far each particle's log-likelihood is below its run's best few."""
    finite = np.where(np.isfinite(log_likelihood), log_likelihood, -1e300)
    gaps = np.maximum(np.quantile(finite, 0.99, axis=1, keepdims=True) - finite, 0)
    return np.dstack([u, np.log1p(gaps)])


def _correlation(before: Floats, after: Floats) -> Floats:
    """For each feature, from how far the particles went beside how far apart they are."""
    return (
        1
        - np.square(after - before).mean(axis=(0, 1)) / (2 * after.var(axis=1).mean(axis=0) + 1e-300)
        - (after.var(axis=(0, 1)) < 1e-20)
    )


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


def _stretched(
    u: Floats, log_likelihood: Floats, reach: Floats, noise: Floats, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """Towards or away from one of the other half's best, by a factor: the way in and out of a funnel."""
    runs, _, unknowns = u.shape
    order = np.argsort(-log_likelihood.reshape(runs, 2, -1)[:, ::-1], axis=2, kind="stable")
    best = np.take_along_axis(order, (order.shape[2] * generator.random(order.shape) ** 6).astype(np.int64), axis=2)
    centres = np.take_along_axis(_other_halves(u), best[..., None], axis=2).reshape(u.shape)
    stretch = 1.5 * reach[:, None] * noise[:, :, 0]
    return centres + np.exp(stretch)[..., None] * (u - centres), unknowns * stretch
