"""Chains that move in step, and what every kind of step has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.estimation.chains.mixture import Mixture, root_of
from hfpn_studio.estimation.likelihoods.target import Key, Target

_BRIEF_SECONDS = 1e-3  # an evaluation that takes less stays on the calling thread


def log_prior(u: Floats) -> Floats:
    return -0.5 * np.einsum("...i,...i->...", u, u)


def seconds_of(target: Target, members: int) -> float:
    """About what one core takes to evaluate so many. It is worked out and not timed, so that a seed fixes a result."""
    calls = len(target.free_run.experiments) * (1 + target.in_the_limit)
    if target.random:
        calls = 2 * sum(map(len, target.free_run.data.times))
    cost = target.work() * (1e-9 if target.random else 7e-11) + 5e-9 * (len(target) + len(target.free_run.data.means))
    return 1e-4 * calls + members * cost


class Chains:
    """Where each chain is. With a random target, `log_likelihood` is the estimate that it was accepted on."""

    def __init__(self, target: Target, u: Floats, log_likelihood: Floats, key: Key) -> None:
        self.target, self.u, self.log_likelihood = target, u.copy(), log_likelihood.copy()
        self.generator, self._key, self._evaluations = np.random.default_rng(key), key, 0
        self._brief = not target.random and seconds_of(target, len(u)) < _BRIEF_SECONDS

    def evaluate(self, u: Floats) -> Floats:
        self._evaluations += 1
        if self._brief:
            return self.target.evaluate(u)
        return self.target.log_likelihood(u, (*self._key, self._evaluations))

    def accept(self, u: Floats, log_likelihood: Floats, odds: Floats | float) -> Mask:
        """The Metropolis-Hastings rule. `odds` is the logarithm of all of its ratio but the likelihoods."""
        with np.errstate(invalid="ignore"):
            accepted: Mask = -self.generator.standard_exponential(len(u)) < odds + log_likelihood - self.log_likelihood
        np.copyto(self.u, u, where=accepted[:, None])
        np.copyto(self.log_likelihood, log_likelihood, where=accepted)
        return accepted

    def walk(self, moves: Floats) -> Mask:
        """Try moves (chain, unknown), each of which was as likely to be drawn as its reverse."""
        u = self.u + moves
        return self.accept(u, self.evaluate(u), log_prior(u) - log_prior(self.u))


class Kernel(ABC):
    """A kind of step, tuned to an `archive` of earlier draws (draw, unknown).

    All that changes as it steps is in `scales` and `counts`, which the harness saves.
    """

    first_round: int  # steps of each chain
    scales: Floats  # logarithms, which adapt in warm-up
    LEAPS, LEAPT, TRIED, ACCEPTED, DIVERGED = range(5)  # the entries of `counts`

    def __init__(self, target: Target) -> None:
        self.target, self.counts, self.leaps = target, np.zeros(5), True

    @abstractmethod
    def evaluations(self) -> float:
        """What a step costs at most, in evaluations of the likelihood."""

    @abstractmethod
    def step(self, chains: Chains, number: int, gain: float) -> None:
        """Move every chain. `gain` is how far the scales may adapt, and is 0 after warm-up."""

    def tune(self, archive: Floats) -> None:
        self.archive, self.root, self._mixture = archive, root_of(archive), Mixture.fitted(archive)

    def leap(self, chains: Chains) -> None:
        """Try an independent draw from a density fitted to the archive. This is what weighs separate modes rightly."""
        u = self._mixture.draw(len(chains.u), chains.generator)
        there, here = self._mixture.log_weights(np.vstack([u, chains.u])).reshape(2, -1)
        self.counts[self.LEAPT] += chains.accept(u, chains.evaluate(u), there - here).sum()
        self.counts[self.LEAPS] += len(u)

    def slide(self, chains: Chains) -> None:
        """Try a move along the line through two archived draws."""
        ends = self.archive[chains.generator.integers(len(self.archive), size=(2, len(chains.u)))]
        u, odds = self.target.coordinates.slid(chains.u, ends, chains.generator)
        chains.accept(u, chains.evaluate(u), odds + log_prior(u) - log_prior(chains.u))

    def count(self, accepted: Mask) -> float:
        """Returns the share that was accepted."""
        total = np.count_nonzero(accepted)
        self.counts[self.TRIED] += len(accepted)
        self.counts[self.ACCEPTED] += total
        return total / len(accepted)

    def remarks(self, counts: Floats) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The troubles and the notes of this kind of step, given the counts of the draws that are kept."""
        return (), ()
