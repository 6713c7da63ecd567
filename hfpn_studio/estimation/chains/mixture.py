"""A density fitted to draws, from which to propose more: local kernels that follow modes and curved ridges."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.particles.weights import normalised

_MOST_KERNELS, _MOST_POINTS, _ITERATIONS = 12, 2048, 15
_FREEDOM = 6  # of each kernel's Student distribution, whose tails keep importance weights bounded


def root_of(u: Floats) -> Floats:
    """Standard normal rows times this have the covariance of u (draw, unknown). Its rows are the principal axes."""
    count, unknowns = u.shape
    covariance = np.cov(u.T).reshape(unknowns, unknowns)
    few = count < 4 * unknowns  # draws that span too little would confine the proposals
    covariance += np.diag(np.diag(covariance)) * few * unknowns / count
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(np.maximum(variances, 1e-14 * variances[-1] + 1e-24))).T


class Mixture(NamedTuple):
    shares: Floats  # (kernel,)
    centres: Floats  # (kernel, unknown)
    roots: Floats  # (kernel, unknown, unknown)
    inverses: Floats
    log_heights: Floats  # (kernel,)

    @classmethod
    def fitted(cls, u: Floats, widening: float = 1.0, broad: float = 0.1) -> Mixture:
        """By expectation-maximisation, from draws (draw, unknown) of equal weight.

        `widening` stretches the local kernels, and `broad` is the share of two more that span all the draws.
        """
        u = u[np.linspace(0, len(u) - 1, min(len(u), _MOST_POINTS)).astype(np.int64)]
        (count, unknowns), mean, root = u.shape, u.mean(axis=0), root_of(u)
        white = (u - mean) @ np.linalg.inv(root)
        kernels = int(np.clip(len(np.unique(u[:, 0])) // (40 + 4 * unknowns**2), 1, _MOST_KERNELS))
        nearest = np.square(white[:, None] - white[np.arange(kernels) * count // kernels]).sum(axis=2).argmin(axis=1)
        belonging, floor = np.eye(kernels)[nearest].T, np.eye(unknowns)
        for _ in range(_ITERATIONS if kernels > 1 else 1):
            masses = belonging.sum(axis=1) + 1e-9
            centres = belonging @ white / masses[:, None]
            gaps = white - centres[:, None]
            scatter = (gaps * belonging[:, :, None]).swapaxes(1, 2) @ gaps
            # Each kernel is drawn towards the typical one, so that none closes in on a few points.
            typical = scatter.sum(axis=0) / count + 1e-10 * floor
            roots = np.linalg.cholesky((scatter + typical) / (masses + 1)[:, None, None]).swapaxes(1, 2)
            own = cls._of((masses + 1) / (masses + 1).sum(), centres, roots)
            belonging = normalised((own.log_heights[:, None] - 0.5 * own._squares(white)).T)[0].T
        return cls._of(
            np.append(own.shares * (1 - broad), [0.6 * broad, 0.4 * broad]),
            np.vstack([mean + centres @ root, mean, mean]),
            np.concatenate([widening * roots @ root, [(1 + more / math.sqrt(unknowns)) * root for more in (0.5, 2.5)]]),
        )

    @classmethod
    def _of(cls, shares: Floats, centres: Floats, roots: Floats) -> Mixture:
        inverses = np.linalg.inv(roots).astype(np.float64)
        return cls(shares, centres, roots, inverses, np.log(shares) - np.linalg.slogdet(roots)[1])

    def _squares(self, u: Floats) -> Floats:
        """(kernel, member)"""
        white = (u - self.centres[:, None]) @ self.inverses
        return np.einsum("kmi,kmi->km", white, white)

    def draw(self, count: int, generator: np.random.Generator) -> Floats:
        """(member, unknown), in random order."""
        noise = generator.standard_normal((count, self.centres.shape[1]))
        noise /= np.sqrt(generator.chisquare(_FREEDOM, (count, 1)) / _FREEDOM)
        kernel = np.searchsorted(np.cumsum(self.shares[:-1]), generator.random(count))
        if count * self.roots[0].size < 10**5:
            return self.centres[kernel] + (noise[:, None] @ self.roots[kernel])[:, 0]
        for index, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            own = np.flatnonzero(kernel == index)
            noise[own] = centre + noise[own] @ root
        return noise

    def log_weights(self, u: Floats) -> Floats:
        """The logarithm of the prior's density over this one's, up to a constant."""
        power = (_FREEDOM + u.shape[1]) / 2
        terms = self.log_heights[:, None] - power * np.log1p(self._squares(u) / _FREEDOM)
        top = terms.max(axis=0, initial=-math.inf)
        return -0.5 * np.square(u).sum(axis=1) - top - np.log(np.exp(terms - top).sum(axis=0))
