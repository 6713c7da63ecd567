"""Filtered and smoothed paths of any formula, and the health of a streamed filter. They are worked out on request."""

from __future__ import annotations

import warnings
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.errors import HfpnWarning
from hfpn_studio.estimation.particles.dynamics import Dynamics
from hfpn_studio.estimation.particles.filtering import Cloud, Filter, fresh_cloud
from hfpn_studio.estimation.particles.weights import effective_size, systematic
from hfpn_studio.estimation.sampling.bands import Band, band_of, experiment_number, read, tree_of
from hfpn_studio.estimation.sampling.diagnostics import FEWEST_DRAWS, rounded, thinned
from hfpn_studio.estimation.sampling.options import FILTERS
from hfpn_studio.estimation.sampling.records import Health
from hfpn_studio.estimation.target import seed_of
from hfpn_studio.expressions import Expr
from hfpn_studio.simulation.normals import normals_of

if TYPE_CHECKING:
    from hfpn_studio.estimation.sampling.posterior import Posterior

_MOST_NUMBERS = 2**24  # particles times times, or times unknowns
_FILTERED, _WATCHED = 2**17, 20_000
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
    return band_of(times + origin, read(dynamics.free_run, tree, posterior.predictive.run(index, times)), level)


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
    """The streamed filter weighs whole runs, so the first of its particles are run again, a measurement at a time.

    Their ancestors are those that resampling would be expected to keep.
    """
    options, dynamics, unknowns = posterior.options, posterior.predictive.dynamics, len(posterior.names)
    count = min(options.particles or _WATCHED, _WATCHED, _MOST_NUMBERS // max(1, 8 * unknowns))
    cloud = fresh_cloud(normals_of(seed_of(options.seed), np.arange(count), unknowns), 1, count)
    rows = [
        (
            stage.experiment,
            stage.times[-1],
            effective_size(after.weights[0]),
            np.minimum(count * after.weights, 1).sum(),
        )
        for stage, _, _, after in Filter(dynamics).stages(cloud, (options.seed,))
    ]
    experiments, times, sizes, ancestors = np.array(rows)[thinned(len(rows))].T
    places = tuple(map(int, experiments)), tuple(times.tolist())
    return Health(count, rounded(sizes), tuple(map(round, ancestors.tolist())), (), (), *places)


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
