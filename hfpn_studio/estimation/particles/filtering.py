"""The bootstrap filter (Gordon, Salmond and Smith 1993) and the merging filter (Nakano, Ueno and Higuchi 2007).

Several groups of particles are filtered side by side, and never mix.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.likelihoods.tally import Calibration, Tally
from hfpn_studio.estimation.likelihoods.target import Key
from hfpn_studio.estimation.particles.dynamics import Dynamics, Move, Stage
from hfpn_studio.estimation.particles.weights import effective_size, normalised, systematic
from hfpn_studio.estimation.problems.free_run import Values

# Their sum is 1, and so is the sum of their squares, which keeps the mean and the covariance. With the first
# near 1, little else changes: at 3/4, a curved posterior of two unknowns came out a fifth too wide.
_MERGING = np.array([0.95, (math.sqrt(77) + 1) / 40, -(math.sqrt(77) - 1) / 40])
_ENOUGH = 2_000  # effective particles, with which the merging filter spares itself a merge


class Cloud(NamedTuple):
    """Particles after so many `stages`. Their members run through the groups in turn."""

    stages: int
    u: Floats  # (unknown, first particle): `origin` picks each member's column
    origin: Ints  # (member,)
    carried: Floats | None
    sums: Floats | None  # of a `Tally` over all the stages so far
    weights: Floats  # (group, particle), summing to 1 in each group
    log_evidence: Floats  # (group,)
    fewest: Floats  # (group,): the lowest effective size at any stage


def fresh_cloud(u: Floats, groups: int, particles: int) -> Cloud:
    """`u` (member, unknown) has a row for each particle, or one for each group."""
    origin = np.arange(groups * particles) // (particles if len(u) == groups else 1)
    weights, fewest = np.full((groups, particles), 1 / particles), np.full(groups, float(particles))
    return Cloud(0, u.T, origin, None, None, weights, np.zeros(groups), fewest)


class Filtered(NamedTuple):
    """One stage: each member's `parent` in the last cloud, or None if they kept their places, and what followed."""

    stage: Stage
    parents: Ints | None
    move: Move
    cloud: Cloud


class Filter:
    """Safe to share among threads. With a `calibration`, scales and noise are fixed, and not worked out."""

    def __init__(self, dynamics: Dynamics, calibration: Calibration | None = None, merging: bool = False) -> None:
        self.dynamics, self.merging = dynamics, merging
        self.coordinates = Coordinates(dynamics.free_run.unknowns)
        likelihood, cells = dynamics.problem.free_run.likelihood, [stage.cells for stage in dynamics.stages]
        if own := dynamics.free_run.own:
            own.refuse("Weighing each time in turn", "Use band() or smoothed(), which take in all the times")
        if calibration is None and not Tally.suits(likelihood):
            raise HfpnError(
                "A filter cannot work out arbitrary units under Laplace noise or a noise formula. "
                "Use another noise model, or multiply each series by a parameter with a prior in observe=."
            )
        self._tallies = [Tally(likelihood, cells[0], calibration)]
        self._adds_up = self._tallies[0].adds_up
        for later in cells[1:]:
            self._tallies.append(Tally(likelihood, later, calibration, None if self._adds_up else self._tallies[-1]))

    def run(self, cloud: Cloud, key: Key) -> Cloud:
        for filtered in self.stages(cloud, key):
            cloud = filtered.cloud
        return cloud

    def stages(self, cloud: Cloud, key: Key) -> Iterator[Filtered]:
        generator, values = np.random.default_rng([*key, cloud.stages]), self.coordinates.values(cloud.u.T).columns
        columns = None
        for index in range(cloud.stages, len(self._tallies)):
            stage, parents, particles = self.dynamics.stages[index], None, cloud.weights.shape[1]
            enough = min(particles / 2, _ENOUGH) if self.merging and not self.dynamics.random else particles / 2
            due = effective_size(cloud.weights) < enough
            if due.any() and (self.dynamics.random or self.merging):
                parents = systematic(cloud.weights, generator, only=due)
                cloud = self._merged(cloud, parents, due, generator) if self.merging else _copied(cloud, parents, due)
                values = self.coordinates.values(cloud.u.T).columns if self.merging else values
                columns = None
            if columns is None:
                columns = values.take(cloud.origin, axis=1)
            carried, seed = None if stage.opens else cloud.carried, int(generator.integers(2**63))
            move = self.dynamics.advance(stage, Values(self.coordinates.names, columns), carried, seed)
            cloud = self._weighed(cloud, move)
            yield Filtered(stage, parents, move, cloud)

    def _weighed(self, cloud: Cloud, move: Move) -> Cloud:
        index = cloud.stages
        sums = self._tallies[index].sums(move.predicted, move.noise)
        with np.errstate(all="ignore"):
            if self._adds_up:
                gain = self._tallies[index].log_likelihood(sums)
            else:
                before = 0.0 if cloud.sums is None else self._tallies[index - 1].log_likelihood(cloud.sums)
                sums = sums if cloud.sums is None else sums + cloud.sums
                gain = np.nan_to_num(self._tallies[index].log_likelihood(sums) - before, nan=-np.inf, neginf=-np.inf)
            weights, total = normalised(np.log(cloud.weights) + gain.reshape(cloud.weights.shape))
        fewest = np.minimum(cloud.fewest, effective_size(weights))
        kept = None if self._adds_up else sums
        return Cloud(index + 1, cloud.u, cloud.origin, move.carried, kept, weights, cloud.log_evidence + total, fewest)

    def _merged(self, cloud: Cloud, parents: Ints, due: Mask, generator: np.random.Generator) -> Cloud:
        """Each new particle is a blend of three. States blend as logarithms, to stay above their minima."""
        groups, copies = cloud.weights.shape[0], _copied(cloud, parents, due)
        own = np.arange(len(parents)).reshape(groups, -1)
        others = (np.where(due[:, None], generator.permuted(own, axis=1), own).ravel() for _ in range(2))
        trio = [own.ravel(), *others]
        u = copies.u.take(copies.origin, axis=1)
        carried, equations = copies.carried, self.dynamics.free_run.equations
        assert carried is not None
        for row in np.flatnonzero(self.dynamics.free_run.engine.flowing):
            state, x = equations.structure.states[row], carried[row]
            if state.lower is None:
                blend = _MERGING @ [x[at] for at in trio]
            else:
                with np.errstate(all="ignore"):
                    lower = equations.value_of(state.lower)
                    blend = lower + np.exp(_MERGING @ [np.log(x[at] - lower) for at in trio])
                blend[np.min([x[at] for at in trio], axis=0) <= lower] = np.nan  # one at its minimum has no logarithm
            blend = np.where(np.isfinite(blend), blend, x)
            carried[row] = blend if state.upper is None else np.minimum(blend, equations.value_of(state.upper))
        blended = sum(share * u.take(at, axis=1) for share, at in zip(_MERGING, trio, strict=True))
        return copies._replace(u=np.asarray(blended), origin=own.ravel())


def _copied(cloud: Cloud, parents: Ints, due: Mask) -> Cloud:
    weights = np.where(due[:, None], 1 / cloud.weights.shape[1], cloud.weights)
    return taken(cloud, parents)._replace(weights=weights)


def taken(cloud: Cloud, members: Ints) -> Cloud:
    """With these members in place of its own, and the weights left to the caller."""
    carried, sums = (None if own is None else own.take(members, axis=-1) for own in (cloud.carried, cloud.sums))
    return cloud._replace(origin=cloud.origin[members], carried=carried, sums=sums)
