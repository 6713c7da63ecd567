"""A particle filter in blocks: independent filters, whose results are weighted by their evidences.

Memory is then bounded whatever the count, the blocks share the cores, and their spread gives the error.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.likelihoods.target import seed_of
from hfpn_studio.estimation.particles.filtering import Cloud, Filter, fresh_cloud, taken
from hfpn_studio.estimation.particles.weights import distinct, effective_size, normalised, systematic
from hfpn_studio.estimation.sampling.diagnostics import rounded, thinned
from hfpn_studio.estimation.sampling.records import Health
from hfpn_studio.runner import Errand, Runner
from hfpn_studio.simulation.normals import normals_of

_LARGEST = 2**16  # particles in one island
_MOST_ISLANDS = 2**14  # after which they grow instead
_MOST_KEPT = 2**18  # particles of all the islands together, and fewer of a large net
_WATCHED = 64  # the first islands, which keep a history


class Island(NamedTuple):
    """What is left of one filter: equally likely particles, and figures of the whole."""

    u: Floats  # (unknown, particle)
    carried: Floats
    sums: Floats  # with no rows, if the likelihood needs none
    founders: Ints  # (particle,): the first particle from which each descends, in whichever filter that was
    log_evidence: Floats  # this and the next three have no axes
    lineages: Floats  # the effective number of first particles that have descendants
    ancestors: Floats
    fewest: Floats  # the lowest effective size at any stage
    history: Floats  # (stage, 4): its number, and then the log-evidence, the effective size and the ancestors


class Progeny(NamedTuple):
    """What is remembered of a filter, so that it can go on."""

    particles: int
    stages: int
    islands: list[Island]


def sizes_for(particles: int) -> list[int]:
    count = int(np.clip(particles // 4096, 4 if particles >= 400 else 1, 8))
    count = max(count, min(-(-particles // _LARGEST), _MOST_ISLANDS))
    return [particles // count + (index < particles % count) for index in range(count)]


class Archipelago:
    """`islands` holds those that are finished. They start from the priors, or go on from `earlier` ones."""

    def __init__(self, filter_: Filter, particles: int, seed: int, earlier: Progeny | None = None) -> None:
        self._filter, self._seed, self._earlier = filter_, seed, earlier
        self.sizes = sizes_for(particles)
        rows = len(filter_.coordinates) + len(filter_.dynamics.free_run.equations.state_names)
        self._kept = max(8, min(_MOST_KEPT, 64 * _MOST_KEPT // (rows + 1)) // len(self.sizes))
        self.islands: dict[int, Island] = {}

    def cloud(self, index: int) -> Cloud:
        size, first = self.sizes[index], sum(self.sizes[:index])
        if self._earlier is None:
            u = normals_of(seed_of(self._seed), np.arange(first, first + size), len(self._filter.coordinates))
            return fresh_cloud(u, 1, size)
        stages, old = self._earlier.stages, self._earlier.islands[index]
        count, weights = old.u.shape[1], np.full((1, size), 1 / size)
        cloud = Cloud(
            stages, old.u, np.arange(count), old.carried, old.sums if old.sums.size else None, weights, *_rows(old)
        )
        return taken(cloud, np.arange(size) % count)

    def run(self, runner: Runner) -> None:
        errands = [
            Errand(
                f"island {at}", partial(self._task, runner, at), partial(self._state, at), partial(self._restore, at)
            )
            for at in range(len(self.sizes))
        ]
        runner.run_errands(errands, "filtering")

    def _state(self, index: int) -> State | None:
        return self.islands[index]._asdict() if index in self.islands else None

    def _restore(self, index: int, kept: State) -> None:
        self.islands[index] = Island(**kept)

    def _task(self, runner: Runner, index: int) -> Iterator[float]:
        cloud, stages = self.cloud(index), len(self._filter.dynamics.stages)
        history = [] if self._earlier is None else self._earlier.islands[index].history.tolist()
        watched = set(thinned(stages).tolist() if index < _WATCHED else ())
        for filtered in self._filter.stages(cloud, (self._seed, index)):
            cloud = filtered.cloud
            if (stage := cloud.stages - 1) in watched:
                founders = cloud.origin if self._earlier is None else np.sort(self._founders(cloud, index))
                history.append([stage, cloud.log_evidence[0], effective_size(cloud.weights[0]), distinct(founders)])
            yield cloud.stages / stages
        if not runner.halted:
            self.islands[index] = self._summary(cloud, index, np.reshape(history, (-1, 4)))

    def _founders(self, cloud: Cloud, index: int) -> Ints:
        if self._earlier is None or self._filter.merging:
            return cloud.origin
        return self._earlier.islands[index].founders[cloud.origin]

    def _summary(self, cloud: Cloud, index: int, history: Floats) -> Island:
        generator, weights = np.random.default_rng([self._seed, index, 2**32]), cloud.weights[0]
        founders = self._founders(cloud, index)
        lineages = effective_size(np.asarray(np.bincount(founders, weights), float))
        ancestors = np.count_nonzero(np.bincount(founders[systematic(weights, generator)]))
        left = taken(cloud, kept := systematic(weights, generator, min(self._kept, len(weights))))
        assert left.carried is not None
        sums = np.zeros(0) if left.sums is None else left.sums
        figures = [np.array(figure, float) for figure in (cloud.log_evidence[0], lineages, ancestors, cloud.fewest[0])]
        return Island._make([left.u.take(left.origin, axis=1), left.carried, sums, founders[kept], *figures, history])

    def health(self) -> Health | None:
        """Of the finished islands that were watched, each weighted by its evidence so far."""
        watched = [index for index in sorted(self.islands) if len(self.islands[index].history)]
        if not watched:
            return None
        history = np.stack([self.islands[index].history for index in watched])
        numbers, log_evidences, sizes, ancestors = history[:, thinned(history.shape[1])].T  # each (stage, island)
        stages = [self._filter.dynamics.stages[int(number)] for number in numbers[:, 0]]
        return Health(
            sum(self.sizes[index] for index in watched),
            rounded(1 / (np.square(normalised(log_evidences)[0]) / sizes).sum(axis=1)),
            () if self._filter.merging else tuple(map(int, ancestors.sum(axis=1))),
            experiments=tuple(stage.experiment for stage in stages),
            times=tuple(float(stage.times[-1]) for stage in stages),
        )


def _rows(island: Island) -> tuple[Floats, Floats]:
    return np.atleast_1d(island.log_evidence), np.atleast_1d(island.fewest)
