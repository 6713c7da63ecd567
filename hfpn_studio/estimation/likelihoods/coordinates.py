"""The coordinates that samplers use: u, in which every prior is the standard normal distribution.

So no move can leave a prior's range, and for a log-normal prior u is just the standardised logarithm.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.problems.free_run import Values
from hfpn_studio.estimation.problems.unknowns import Unknowns
from hfpn_studio.priors import share_below, tail_quantile

_LEAST_SLIDE, _MOST_SLIDE = math.log(0.3), math.log(30)  # of the multiple of a difference
_FARTHEST = 37.0  # beyond this the normal distribution function underflows


class Coordinates:
    """Each prior is normal, Laplace's or uniform in y, which is θ or log θ, and is cut off at the unknown's bounds."""

    def __init__(self, unknowns: Unknowns) -> None:
        self.names, self.unknowns = unknowns.names, unknowns
        self._sharp = np.array([prior.penalty().sharp for prior in unknowns.priors], bool)[:, None]
        table = np.array([prior.penalty()[:3] for prior in unknowns.priors], float).reshape(-1, 3)
        self._logged, self._centre, self._width = table[:, :1] > 0, table[:, 1:2], table[:, 2:]
        self._least, self._most = unknowns.theta(unknowns.lower)[:, None], unknowns.theta(unknowns.upper)[:, None]
        lower, upper = self._along(self._least), self._along(self._most)
        self._flat = np.isinf(self._width)
        self._centre = np.where(self._flat, lower, self._centre)
        self._width = np.where(self._flat, upper - lower, self._width)
        low, high = (lower - self._centre) / self._width, (upper - self._centre) / self._width
        self._below, self._above = self._share(low), self._share(-high)  # the shares that are cut off
        self._mass = np.where(low > 0, self._share(-low) - self._above, self._share(high) - self._below)
        self._cut = ~self._flat & (self._below + self._above > 1e-17) | self._sharp
        self.bounded = (self._flat | self._cut)[:, 0]

    def __len__(self) -> int:
        return len(self.names)

    def _along(self, theta: Floats) -> Floats:
        return np.where(self._logged, np.log(np.where(self._logged, theta, 1.0)), theta)

    def _share(self, t: Floats) -> Floats:
        return share_below(t, self._sharp)

    def z(self, u: Floats) -> Floats:
        """The coordinates of searches, for u (member, unknown)."""
        return self.unknowns.z_of(self.values(u).columns.T)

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
            t[rows] = np.copysign(tail_quantile(np.minimum(under, over), self._sharp[rows]), under - over)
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
        t = (self._along(theta) - self._centre) / self._width
        under = np.where(self._flat, t, (self._share(t) - self._below) / self._mass)
        over = np.where(self._flat, 1 - t, (self._share(-t) - self._above) / self._mass)
        u = np.copysign(ndtri(np.clip(np.minimum(under, over), 1e-16, 1)), under - over)
        return np.where(self._flat | self._cut, u, t).T

    def slid(self, u: Floats, ends: Floats, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """Each member, moved by a random multiple of the difference of its two `ends` (ter Braak 2006), taken in θ.

        Where the data fix a sum of rates, the ridge is straight in θ, and bends out of reach of steps in u.
        Also returns the logarithm of the ratio of the densities in u of proposing each way.
        """
        here, first, second = (self.values(own).columns for own in (u, *ends))
        with np.errstate(all="ignore"):
            there = here + np.exp(generator.uniform(_LEAST_SLIDE, _MOST_SLIDE, len(u))) * (first - second)
            inside = np.all((self._least < there) & (there < self._most), axis=0)
            moved = np.where(inside[:, None], self.of(there.T), u)
            odds = self._log_stretch(u, here) - self._log_stretch(moved, there)
        return moved, np.where(inside & np.isfinite(odds), odds, -np.inf)

    def _log_stretch(self, u: Floats, theta: Floats) -> Floats:
        """log det(dθ / du) of each member."""
        return np.log(self.log_slopes(u) * self.unknowns.slopes(theta.T)).sum(axis=1)

    def log_slopes(self, u: Floats) -> Floats:
        """dz / du, of shape (member, unknown)."""
        t, exponent = self._standardised(u), -0.5 * np.square(u.T)
        density = np.where(self._flat, np.exp(exponent) / math.sqrt(2 * math.pi), 1.0)
        steepness = np.where(self._sharp, np.abs(t) + math.log(2 / math.pi) / 2, 0.5 * np.square(t))
        density = np.where(self._cut, self._mass * np.exp(exponent + steepness * self._cut), density)
        return (density * self._width).T / np.where(self._logged.T, 1.0, self.unknowns.slopes(self.values(u).columns.T))
