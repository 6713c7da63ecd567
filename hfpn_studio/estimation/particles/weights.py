"""Importance weights, along the last axis."""

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.compiler.native import native, unsigned


def normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights that sum to 1, and the logarithm of what they summed to. If that was 0, they are all equal."""
    top = log_weights.max(axis=-1, keepdims=True)
    alive = np.isfinite(top)
    weights = (
        np.exp(log_weights - top) if alive.all() else np.exp(np.where(alive, log_weights, 0) - np.where(alive, top, 0))
    )
    total = weights.sum(axis=-1, keepdims=True)
    weights *= 1 / total
    return weights, (top + np.log(total))[..., 0]


def effective_size(weights: Floats) -> Floats:
    """Kish's, of weights that sum to 1."""
    return 1 / np.einsum("...i,...i->...", weights, weights)


def distinct(founders: Ints) -> int:
    """How many different ones there are. Resampling keeps them in order, so equal ones are neighbours."""
    return 1 + int(np.count_nonzero(founders[1:] != founders[:-1]))


def systematic(weights: Floats, generator: np.random.Generator, count: int = 0, only: Mask | None = None) -> Ints:
    """Resample `count` from each group (group, particle), or as many as it has. Returns flat positions, in order.

    With `only`, the other groups keep their particles.
    """
    weights = np.atleast_2d(weights)
    parents = np.empty((len(weights), count or weights.shape[1]), np.int64)
    chosen = np.ones(len(weights), bool) if only is None else only
    _resample(np.ascontiguousarray(weights), weights.sum(axis=1), generator.random(len(weights)), chosen, parents)
    return parents.ravel()


@native
def _resample(weights: Floats, totals: Floats, offsets: Floats, chosen: Mask, parents: Ints) -> None:
    """Each particle marks where its copies begin, and the marks are then carried forward, with no branch to guess."""
    particles, count = weights.shape[1], parents.shape[1]
    for group in range(len(weights)):
        own, edge, scale = parents[group], offsets[group], count / totals[group]
        own[:] = 0
        for particle in range(particles * chosen[group]):
            if edge < count and weights[group, particle] > 0:
                own[unsigned(int(edge))] = particle
            edge += weights[group, particle] * scale
        parent = 0
        for place in range(count):
            parent = max(parent, own[place]) if chosen[group] else place
            own[place] = group * particles + parent


def mean_evidence(log_evidences: Floats) -> tuple[Floats, float, float]:
    """Of independent, unbiased estimates: each one's share, the logarithm of their mean, and its standard error."""
    shares, total = normalised(log_evidences)
    count = len(shares)
    error = float(np.std(shares * count, ddof=1) / np.sqrt(count)) if count > 1 else np.inf
    return shares, float(total - np.log(count)), error
