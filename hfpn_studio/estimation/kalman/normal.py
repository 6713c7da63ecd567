"""Normal distributions in square-root form: conditioning, prediction, smoothing and draws.

A distribution is mean + root · ξ, with ξ standard normal. Working on ξ needs no inverse of a covariance,
which is singular wherever a state is known or a sum is conserved.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri
from scipy.stats import qmc

from hfpn_studio.arrays import Floats

_BLOCK = 128  # measurements whose joint covariance is formed at once


class Normal(NamedTuple):
    mean: Floats
    root: Floats

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T

    def distances(self, points: Floats) -> Floats:
        """The squared length of each point's ξ."""
        return np.square(np.linalg.lstsq(self.root, (points - self.mean).T)[0]).sum(axis=0)

    def given(self, own: "Normal") -> "Normal":
        """This one, if its ξ has the distribution `own`."""
        return Normal(self.mean + self.root @ own.mean, self.root @ own.root)


class Update(NamedTuple):
    own: Normal  # of the prediction's ξ
    squares: float  # of the standardised innovations
    log_shrinkage: float  # half the log-determinant of their covariance


def update(prediction: Normal, slopes: Floats, targets: Floats) -> Update:
    """Kalman's update for the measurements targets = slopes · v + standard normal noise."""
    size = len(prediction.mean)
    stacked = np.column_stack([slopes @ prediction.root, targets - slopes @ prediction.mean])
    triangle = _triangle(np.vstack([stacked, np.diag(np.append(np.ones(size), 0.0))]))
    root = solve_triangular(triangle[:size, :size], np.eye(size), check_finite=False)
    shrinkage = np.log(np.abs(triangle.diagonal()[:size])).sum()
    return Update(Normal(root @ triangle[:size, size], root), triangle[size, size] ** 2, shrinkage)


def innovations(prediction: Normal, slopes: Floats, targets: Floats) -> Floats:
    """How far each measurement of `update` lies from its mean given those before it, in standard deviations."""
    found = [np.zeros(0)]
    for first in range(0, len(targets), _BLOCK):
        rows, own = slopes[first : first + _BLOCK], targets[first : first + _BLOCK]
        triangle = _triangle(np.vstack([(rows @ prediction.root).T, np.eye(len(own))]))
        gaps = solve_triangular(triangle, own - rows @ prediction.mean, trans="T", check_finite=False)
        found.append(np.sign(triangle.diagonal()) * gaps)
        if first + _BLOCK < len(targets):
            prediction = prediction.given(update(prediction, rows, own).own)
    return np.concatenate(found)


def predict(now: Normal, matrix: Floats, offset: Floats, shocks: Floats) -> tuple[Normal, Floats]:
    """Of matrix · v + offset + shocks · η, and the rotation that `smooth` needs to go back."""
    size = len(now.mean)
    rotation, triangle = np.linalg.qr(np.hstack([matrix @ now.root, shocks]).T, mode="complete")
    return Normal(matrix @ now.mean + offset, triangle[:size].T), rotation[:size]


def smooth(later: Normal, rotation: Floats) -> Normal:
    """The step of Rauch, Tung and Striebel: from the distribution of a prediction's ξ to that of its source's."""
    passed, unseen = np.split(rotation, [len(later.mean)], axis=1)
    return Normal(passed @ later.mean, _triangle(np.hstack([passed @ later.root, unseen]).T).T)


def _triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def root_of(covariance: Floats) -> Floats:
    """A square root that is as good for small variables as for large ones."""
    spread = np.sqrt(np.maximum(covariance.diagonal(), 0))
    unit = np.where(spread > 0, spread, 1.0)
    values, vectors = np.linalg.eigh(covariance / unit / unit[:, None])
    return spread[:, None] * vectors * np.sqrt(np.maximum(values, 0))


def standard_draws(count: int, size: int, seed: int) -> Floats:
    """Quasi-random ξ (count, size) with mean 0 and, where they are enough for it, exactly the unit covariance."""
    if not size:
        return np.zeros((count, 0))
    shares = qmc.Sobol(size, seed=np.random.default_rng(seed)).random_base2((count // 2 - 1).bit_length())
    half = ndtri(np.clip(shares[: count // 2], 0.5 / count, 1 - 0.5 / count))
    if size < len(half):
        half = solve_triangular(np.linalg.cholesky(half.T @ half / len(half)), half.T, lower=True).T
    return np.vstack([half, -half])
