"""Importance weights, along the last axis."""

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask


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


def systematic(weights: Floats, generator: np.random.Generator, count: int = 0, only: Mask | None = None) -> Ints:
    """Resample `count` from each group (group, particle), or as many as it has. Returns flat positions, in order.

    With `only`, the other groups keep their particles.
    """
    weights = np.atleast_2d(weights)
    count, edges = count or weights.shape[1], np.cumsum(weights, axis=1)
    edges /= edges[:, -1:]
    reached = np.minimum((edges * count + generator.random((len(weights), 1))).astype(np.int64), count)
    copies = np.diff(reached, axis=1, prepend=0)
    if only is not None:
        copies[~only] = 1
    return np.repeat(np.arange(weights.size), copies.ravel())


def mean_evidence(log_evidences: Floats) -> tuple[Floats, float, float]:
    """Of independent, unbiased estimates: each one's share, the logarithm of their mean, and its standard error."""
    shares, total = normalised(log_evidences)
    count = len(shares)
    error = float(np.std(shares * count, ddof=1) / np.sqrt(count)) if count > 1 else np.inf
    return shares, float(total - np.log(count)), error
