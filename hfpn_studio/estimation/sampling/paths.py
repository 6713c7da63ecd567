"""Filtered and smoothed paths of any formula, and the health of a streamed filter. They are worked out on request."""

from __future__ import annotations

import warnings
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.errors import HfpnWarning
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.likelihoods.target import Target, seed_of
from hfpn_studio.estimation.particles.dynamics import Dynamics
from hfpn_studio.estimation.particles.filtering import Cloud, Filter, fresh_cloud
from hfpn_studio.estimation.particles.weights import effective_size, normalised, systematic
from hfpn_studio.estimation.sampling.bands import Band, band_of, experiment_number, read, tree_of
from hfpn_studio.estimation.sampling.diagnostics import FEWEST_DRAWS, rounded, thinned
from hfpn_studio.estimation.sampling.options import FILTERS
from hfpn_studio.estimation.sampling.preparation import spread_over
from hfpn_studio.estimation.sampling.records import Health
from hfpn_studio.expressions import Expr
from hfpn_studio.runner import Runner
from hfpn_studio.simulation.normals import normals_of

if TYPE_CHECKING:
    from hfpn_studio.estimation.sampling.posterior import Posterior

_MOST_NUMBERS = 2**24  # particles times times, or times unknowns
_FILTERED = 2**17
_WATCHED, _WATCHED_WORK = 20_000, 1e10  # particles, and those times entities times steps
_GROUPS, _IN_A_GROUP, _TRACED = 256, 512, 16


def path_of(posterior: Posterior, formula: str, level: float, experiment: int | str, smoothed: bool) -> Band:
    options, dynamics = posterior.options, posterior.predictive.dynamics
    index, origin = experiment_number(dynamics.free_run, experiment), posterior.problem.settings.origin
    if options.method in ("ekf", "ukf"):
        return import_module("hfpn_studio.estimation.kalman.method").path_of(posterior, formula, level, index, smoothed)
    tree, times = tree_of(dynamics.free_run, formula), dynamics.free_run.data.times[index]
    if not smoothed:
        values, weights = _filtered(posterior, dynamics, tree, index)
        return band_of(times + origin, values, level, weights)
    if dynamics.random:
        return band_of(times + origin, _smoothed(posterior, dynamics, tree, index), level)
    return band_of(times + origin, read(dynamics.free_run, tree, posterior.predictive.run(index, times, [tree])), level)


def _filtered(posterior: Posterior, dynamics: Dynamics, tree: Expr, experiment: int) -> tuple[Floats, Floats]:
    """Values and weights (particle, time), from one filter that starts at the priors."""
    options, unknowns, free_run = posterior.options, len(posterior.names), dynamics.free_run
    given = options.particles if options.method in FILTERS else None
    count = min(given or _FILTERED, _MOST_NUMBERS // max(len(free_run.data.times[experiment]), unknowns))
    cloud = fresh_cloud(normals_of(seed_of(options.seed), np.arange(count), unknowns), 1, count)
    values, weights, collapsed = [], [], []
    for stage, _, move, after in Filter(dynamics, merging=options.method == FILTERS[1]).stages(cloud, (options.seed,)):
        if stage.experiment == experiment:
            values.append(read(free_run, tree, move))
            weights.append(np.broadcast_to(after.weights.T, values[-1].shape))
            lineages = np.bincount(after.origin, after.weights[0]) if unknowns else after.weights[0]
            if effective_size(np.asarray(lineages, float)) < FEWEST_DRAWS:
                collapsed.append(stage.times[0])
    if collapsed:
        warnings.warn(
            f"The filter behind this path collapsed at time {collapsed[0] + posterior.problem.settings.origin:g}, "
            "so do not trust its spread from there on. Use smoothed(), or a Kalman filter.",
            HfpnWarning,
            stacklevel=4,
        )
    return np.hstack(values), np.hstack(weights)


def health_of(posterior: Posterior) -> Health:
    """The streamed filter weighs whole runs, so its first particles are run again and weighed a stage at a time.

    Their ancestors are those that resampling would be expected to keep.
    """
    options, target, stages = (
        posterior.options,
        Target(posterior.problem, Runner(1)),
        Dynamics(posterior.problem).stages,
    )
    target.calibrate(target.coordinates.of(spread_over(posterior.draws)))
    likelihood, kept = target.free_run.likelihood, thinned(len(stages))
    most = int(np.clip(_WATCHED_WORK / target.work(), 1_000, _WATCHED))
    count = min(options.particles or most, most)
    groups = [np.concatenate([own.cells for own in stages[a + 1 : b + 1]]) for a, b in pairwise([-1, *kept])]
    tallies: list[Tally] = []
    for own in groups:
        tallies.append(Tally(likelihood, own, before=tallies[-1] if tallies else None))
    log_weights = np.empty((len(groups), count))
    for chunk in target.chunks(count):
        u = normals_of(seed_of(options.seed), np.arange(count)[chunk], len(target))
        (predicted, noise), sums = target.predict(target.coordinates.values(u)), np.zeros(1)
        for row, cells, tally in zip(log_weights, groups, tallies, strict=True):
            sums = sums + tally.sums(predicted[cells], None if noise is None else noise[cells])
            row[chunk] = tally.log_likelihood(sums)
    weights = normalised(log_weights)[0] * np.isfinite(log_weights).any(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        sizes = np.nan_to_num(effective_size(weights), posinf=0)
    return Health(
        count,
        rounded(sizes),
        tuple(map(round, np.minimum(count * weights, 1).sum(axis=1).tolist())),
        experiments=tuple(stages[at].experiment for at in kept),
        times=tuple(float(stages[at].times[-1]) for at in kept),
    )


def _smoothed(posterior: Posterior, dynamics: Dynamics, tree: Expr, experiment: int) -> Floats:
    """(path, time). Each of some draws gets a filter of its own, and a few of its particles are traced back.

    One large filter would trace all its particles back to the same few.
    """
    filter_, seed, free_run = Filter(dynamics), posterior.options.seed, dynamics.free_run
    u = filter_.coordinates.of(posterior.draws[np.arange(_GROUPS) % len(posterior.draws)])
    groups = int(np.clip(_MOST_NUMBERS // (_IN_A_GROUP * len(dynamics.stages)), 1, _GROUPS))
    paths = []
    for first in range(0, _GROUPS, groups):
        cloud: Cloud = fresh_cloud(own := u[first : first + groups], len(own), _IN_A_GROUP)
        history: list[tuple[Ints | None, Floats | None]] = []
        for stage, parents, move, after in filter_.stages(cloud, (seed, first)):
            history.append((parents, read(free_run, tree, move).copy() if stage.experiment == experiment else None))
            cloud = after
        members, pieces = systematic(cloud.weights, np.random.default_rng([seed, first]), _TRACED), []
        members = members[np.repeat(np.isfinite(cloud.log_evidence), _TRACED)]
        for parents, values in reversed(history):
            pieces += [] if values is None else [values[members]]
            members = members if parents is None else parents[members]
        paths.append(np.hstack(pieces[::-1]))
    return np.vstack(paths)
