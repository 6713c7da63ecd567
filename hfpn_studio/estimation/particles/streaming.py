"""The particle filter of a net with no randomness, for any number of particles.

Such a particle never changes, so resampling could only lose some. Each is weighted by all the measurements
instead. It is a function of its index, so blocks are streamed, and only the indices of the few that count
are kept, by priority sampling (Duffield, Lund and Thorup 2007).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.likelihoods.target import Target, seed_of
from hfpn_studio.simulation.normals import normals_of

_NEGLIGIBLE = 45.0  # a log-weight this far below the best changes no sum of 10¹¹ weights by 10⁻⁸
_FIRST_ROUND, _LONGEST_ROUND = 2**16, 2**21
_MOST_NUMBERS = 2**23  # in the draws that are kept


class Stream(NamedTuple):
    done: Ints  # how many particles have been weighed; it has no axes, nor have the next three
    total: Floats  # the logarithm of the sum of their weights
    squares: Floats  # likewise of their squares
    threshold: Floats  # the highest log-priority of those that were let go
    members: Ints
    log_weights: Floats
    priorities: Floats


_NOTHING = np.array(-np.inf)
EMPTY = Stream(np.array(0), _NOTHING, _NOTHING, _NOTHING, np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


class Streamer:
    def __init__(self, target: Target, seed: int) -> None:
        self._target, self._seed = target, seed
        self._room = min(2**20, _MOST_NUMBERS // max(1, len(target)))
        free_run = target.free_run
        data, first = free_run.data, free_run.cells[0]
        early = first[data.time[first] <= 0.2 * data.times[0][-1]]
        self._early: tuple[Ints, Tally, float] | None = None
        if target.tally is not None and early.size and not free_run.settles:
            rest = Tally(free_run.likelihood, np.setdiff1d(np.arange(len(data.time)), early)).ceiling()
            self._early = (early, Tally(free_run.likelihood, early), rest) if np.isfinite(rest) else None

    def draws(self, members: Ints) -> Floats:
        return normals_of(seed_of(self._seed), members, len(self._target))

    def _weigh(self, block: range, floor: float) -> tuple[Ints, Floats]:
        """Those above the floor. A particle is dropped as soon as a perfect rest could not lift it there."""
        members = np.arange(block.start, block.stop)
        target, u = self._target, self.draws(members)
        if self._early is not None and np.isfinite(floor):
            cells, tally, rest = self._early
            hopeful = (
                tally.log_likelihood(tally.sums(*target.predict(target.coordinates.values(u), cells))) + rest > floor
            )
            members, u = members[hopeful], u.T[:, hopeful].T
        log_weights = target.evaluate(u) if len(members) else np.zeros(0)
        return members[log_weights > floor], log_weights[log_weights > floor]

    def rounds(self, stream: Stream, particles: int) -> Iterator[Stream]:
        """The floor changes only between rounds, whose lengths are fixed, so no result depends on the workers."""
        target = self._target
        while (first := int(stream.done)) < particles:
            longest = max(target.chunks(1)[0].stop * 64, min(int(4e10 / target.work()), _LONGEST_ROUND))
            members = range(first, min(first + min(max(_FIRST_ROUND, first), longest), particles))
            floor = stream.log_weights.max(initial=-np.inf) - _NEGLIGIBLE
            blocks = [(members[own], floor) for own in target.chunks(len(members))]
            found = target.runner.spread(lambda block: self._weigh(*block), blocks)
            kept, log_weights = (np.concatenate(own) for own in zip(*found, strict=True))
            yield (stream := self._with(stream, kept, log_weights)._replace(done=np.array(members.stop)))

    def _with(self, stream: Stream, members: Ints, log_weights: Floats) -> Stream:
        luck = np.random.default_rng([self._seed, int(stream.done)]).standard_exponential(len(members))
        total, squares = (
            np.logaddexp(own, _log_sum(power * log_weights)) for power, own in ((1, stream.total), (2, stream.squares))
        )
        priorities = np.append(stream.priorities, log_weights + luck)
        members, log_weights = np.append(stream.members, members), np.append(stream.log_weights, log_weights)
        threshold = stream.threshold
        if len(members) > self._room:
            threshold = np.maximum(threshold, np.partition(priorities, -self._room - 1)[-self._room - 1])
        kept = (priorities > threshold) & (log_weights > log_weights.max(initial=-np.inf) - _NEGLIGIBLE)
        return Stream(stream.done, total, squares, threshold, members[kept], log_weights[kept], priorities[kept])


def _log_sum(terms: Floats) -> float:
    return float(terms.max() + np.log(np.exp(terms - terms.max()).sum())) if terms.size else -np.inf
