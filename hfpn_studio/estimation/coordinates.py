"""The coordinates that samplers use: u, in which every prior is the standard normal distribution.

So no move can leave a prior's range, and for a log-normal prior u is just the standardised logarithm.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.free_run import Values
from hfpn_studio.estimation.unknowns import Unknowns

_FARTHEST = 37.0  # beyond this the normal distribution function underflows


class Coordinates:
    """Each prior is normal or uniform in y, which is θ or log θ, and is cut off at the unknown's bounds."""

    def __init__(self, unknowns: Unknowns) -> None:
        self.names = unknowns.names
        table = np.array([prior.penalty()[:3] for prior in unknowns.priors], float).reshape(-1, 3)
        self._logged, self._centre, self._width = table[:, :1] > 0, table[:, 1:2], table[:, 2:]
        self._least, self._most = np.exp(unknowns.lower)[:, None], np.exp(unknowns.upper)[:, None]
        lower, upper = (np.where(self._logged, np.log(bound), bound) for bound in (self._least, self._most))
        self._flat = np.isinf(self._width)
        self._centre = np.where(self._flat, lower, self._centre)
        self._width = np.where(self._flat, upper - lower, self._width)
        low, high = (lower - self._centre) / self._width, (upper - self._centre) / self._width
        self._below, self._above = ndtr(low), ndtr(-high)  # the shares that are cut off
        self._mass = np.where(low > 0, ndtr(-low) - self._above, ndtr(high) - self._below)
        self._cut = ~self._flat & (self._below + self._above > 1e-17)

    def __len__(self) -> int:
        return len(self.names)

    def _standardised(self, u: Floats) -> Floats:
        """(y − centre) / width, of shape (unknown, member)."""
        t = np.array(u.T, order="C")
        if (rows := self._flat[:, 0]).any():
            t[rows] = ndtr(t[rows])
        if (rows := self._cut[:, 0]).any():
            own = np.clip(t[rows], -_FARTHEST, _FARTHEST)
            tail = ndtr(-np.abs(own))
            under = self._below[rows] + self._mass[rows] * np.where(own < 0, tail, 1 - tail)
            over = self._above[rows] + self._mass[rows] * np.where(own < 0, 1 - tail, tail)
            t[rows] = np.copysign(ndtri(np.minimum(under, over)), under - over)
        return t

    def values(self, u: Floats) -> Values:
        """θ for u (member, unknown)."""
        y = self._standardised(u)
        y *= self._width
        y += self._centre
        with np.errstate(over="ignore"):
            np.exp(y, out=y, where=True if self._logged.all() else self._logged)
        return Values(self.names, np.minimum(np.maximum(y, self._least, out=y), self._most, out=y))

    def of(self, theta: Floats) -> Floats:
        """u for θ (member, unknown)."""
        theta = np.clip(theta.T, self._least, self._most)
        t = (np.where(self._logged, np.log(theta), theta) - self._centre) / self._width
        under = np.where(self._flat, t, (ndtr(t) - self._below) / self._mass)
        over = np.where(self._flat, 1 - t, (ndtr(-t) - self._above) / self._mass)
        u = np.copysign(ndtri(np.clip(np.minimum(under, over), 1e-16, 1)), under - over)
        return np.where(self._flat | self._cut, u, t).T

    def log_slopes(self, u: Floats) -> Floats:
        """d log θ / du, of shape (member, unknown)."""
        t, exponent = self._standardised(u), -0.5 * np.square(u.T)
        density = np.where(self._flat, np.exp(exponent) / math.sqrt(2 * math.pi), 1.0)
        density = np.where(self._cut, self._mass * np.exp(exponent + 0.5 * np.square(t) * self._cut), density)
        return (density * self._width / np.where(self._logged, 1.0, self.values(u).columns)).T
