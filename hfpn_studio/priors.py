"""Prior distributions of unknown values. Only a prior with a negative lower bound lets a value be negative."""

import math
from numbers import Real
from statistics import NormalDist
from typing import NamedTuple

import msgspec
import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.errors import HfpnError


def _normal_quantile(probability: Floats) -> Floats:
    """Finite at 0 and 1 too, which a random or evenly spread design can hit."""
    return np.vectorize(NormalDist().inv_cdf, otypes=[float])(np.clip(probability, 2.0**-1022, 1 - 2.0**-53))


class Penalty(NamedTuple):
    """What a MAP estimate pays for a value θ: ((θ or log θ) − centre)² / width², between two bounds.

    A `sharp` one costs 2 |(θ or log θ) − centre| / width instead. A `jacobian` of 1 adds 2 log θ.
    """

    on_log_scale: bool
    centre: float
    width: float
    lower: float = 0.0
    upper: float = math.inf
    sharp: bool = False
    jacobian: float = 0.0


class _Prior(msgspec.Struct, frozen=True, tag_field="type", forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        for field in self.__struct_fields__:
            value = getattr(self, field)
            finite = isinstance(value, Real) and math.isfinite(value)
            self._require(finite, f"{field} must be a finite number")
            msgspec.structs.force_setattr(self, field, float(value))

    def _require(self, holds: bool, rule: str) -> None:
        if not holds:
            given = " and ".join(f"{field} {getattr(self, field)!r}" for field in self.__struct_fields__)
            raise HfpnError(f"{type(self).__name__} with {given} is not a valid prior: {rule}.")


class LogNormal(_Prior, frozen=True, tag="log-normal"):
    """log θ is normal about log `median`, with standard deviation `sigma`."""

    median: float
    sigma: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.median > 0 and self.sigma > 0, "median and sigma must be above 0")
        self._require(self.sigma <= 20, "sigma is that of log θ, so 1 is already wide and 20 is the most")

    def quantile(self, probability: Floats) -> Floats:
        return self.median * np.exp(self.sigma * _normal_quantile(probability))

    def penalty(self) -> Penalty:
        return Penalty(True, math.log(self.median), self.sigma)


class PositiveNormal(_Prior, frozen=True, tag="positive-normal"):
    """The positive part of a normal distribution with this `mean` and standard deviation `sigma`."""

    mean: float
    sigma: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.sigma > 0, "sigma must be above 0")
        self._require(self.mean > -5 * self.sigma, "the mean must be less than 5 sigma below 0")

    def quantile(self, probability: Floats) -> Floats:
        positive = NormalDist().cdf(self.mean / self.sigma)
        return np.maximum(self.mean - self.sigma * _normal_quantile(positive * (1 - probability)), 0.0)

    def penalty(self) -> Penalty:
        return Penalty(False, self.mean, self.sigma)


class Uniform(_Prior, frozen=True, tag="uniform"):
    """Every value from `lower` to `upper` is equally likely."""

    lower: float
    upper: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.lower < self.upper, "it needs lower < upper")

    def quantile(self, probability: Floats) -> Floats:
        return self.lower + (self.upper - self.lower) * probability

    def penalty(self) -> Penalty:
        return Penalty(False, 0.0, math.inf, self.lower, self.upper)


class LogUniform(_Prior, frozen=True, tag="log-uniform"):
    """Every order of magnitude from `lower` to `upper` is equally likely."""

    lower: float
    upper: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0 < self.lower < self.upper, "it needs 0 < lower < upper")

    def quantile(self, probability: Floats) -> Floats:
        return self.lower * (self.upper / self.lower) ** probability

    def penalty(self) -> Penalty:
        return Penalty(True, 0.0, math.inf, self.lower, self.upper)


def share_below(t: Floats, sharp: Mask | bool) -> Floats:
    """The standard normal distribution function or, where `sharp`, Laplace's. It is accurate in the lower tail."""
    from scipy.special import ndtr

    if not np.any(sharp):
        return ndtr(t)
    tail = np.exp(-np.abs(t)) / 2
    return np.where(sharp, np.where(t < 0, tail, 1 - tail), ndtr(t))


def tail_quantile(share: Floats, sharp: Mask | bool) -> Floats:
    """The inverse of `share_below`, for shares up to a half."""
    from scipy.special import ndtri

    return np.where(sharp, np.log(2 * np.maximum(share, 1e-320)), ndtri(share)) if np.any(sharp) else ndtri(share)


class _Bounded(_Prior, frozen=True, omit_defaults=True):
    """A peaked distribution that is cut off at two bounds."""

    def penalty(self) -> Penalty:
        raise NotImplementedError

    def __post_init__(self) -> None:
        super().__post_init__()
        centre, width, lower, upper, *jacobian = msgspec.structs.astuple(self)
        self._require(width > 0 and lower < upper, f"it needs {self.__struct_fields__[1]} > 0 and lower < upper")
        if jacobian:
            self._require(centre > 0 and lower > 0, "median and lower must be above 0")
            self._require(jacobian[0] in (0, 1), "jacobian must be 0 or 1")
        low, high = self._ends()
        self._require(low < 30 and high > -30, "the bounds lie too far out in one tail")

    def _ends(self) -> Floats:
        own = self.penalty()
        ends = np.array([own.lower, own.upper])
        return ((np.log(ends) if own.on_log_scale else ends) - own.centre) / own.width

    def quantile(self, probability: Floats) -> Floats:
        own, (low, high) = self.penalty(), self._ends()
        below, above = share_below(np.array([[low, high], [-low, -high]]), own.sharp)
        under, over = (start + probability * (end - start) for start, end in (below, above))
        y = own.centre + own.width * np.copysign(tail_quantile(np.minimum(under, over), own.sharp), under - over)
        with np.errstate(over="ignore"):
            return np.clip(np.exp(y) if own.on_log_scale else y, own.lower, own.upper)


class BoundedNormal(_Bounded, frozen=True, tag="bounded-normal"):
    """The part of a normal distribution from `lower` to `upper`, which may be negative."""

    mean: float
    sigma: float
    lower: float
    upper: float

    def penalty(self) -> Penalty:
        return Penalty(False, self.mean, self.sigma, self.lower, self.upper)


class BoundedLaplace(_Bounded, frozen=True, tag="bounded-laplace"):
    """A density in proportion to exp(−|θ − `centre`| / `scale`), from `lower` to `upper`."""

    centre: float
    scale: float
    lower: float
    upper: float

    def penalty(self) -> Penalty:
        return Penalty(False, self.centre, self.scale, self.lower, self.upper, sharp=True)


class BoundedLogNormal(_Bounded, frozen=True, tag="bounded-log-normal"):
    """`LogNormal` from `lower` to `upper`. With `jacobian=1`, a fit seeks the mode of θ and not that of log θ."""

    median: float
    sigma: float
    lower: float
    upper: float
    jacobian: float = 0.0

    def penalty(self) -> Penalty:
        return Penalty(True, math.log(self.median), self.sigma, self.lower, self.upper, False, self.jacobian)


class BoundedLogLaplace(_Bounded, frozen=True, tag="bounded-log-laplace"):
    """As `BoundedLogNormal`, with Laplace's distribution of log θ."""

    median: float
    scale: float
    lower: float
    upper: float
    jacobian: float = 0.0

    def penalty(self) -> Penalty:
        return Penalty(True, math.log(self.median), self.scale, self.lower, self.upper, True, self.jacobian)


Bounded = BoundedNormal | BoundedLaplace | BoundedLogNormal | BoundedLogLaplace
Prior = LogNormal | PositiveNormal | Uniform | LogUniform | Bounded
