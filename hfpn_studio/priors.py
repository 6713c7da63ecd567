"""Prior distributions of unknown values, all of which are non-negative."""

import math
from numbers import Real
from statistics import NormalDist
from typing import NamedTuple

import msgspec
import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError


def _normal_quantile(probability: Floats) -> Floats:
    """Finite at 0 and 1 too, which a random or evenly spread design can hit."""
    return np.vectorize(NormalDist().inv_cdf, otypes=[float])(np.clip(probability, 2.0**-1022, 1 - 2.0**-53))


class Penalty(NamedTuple):
    """What a MAP estimate pays for a value θ: ((θ or log θ) − centre)² / width², between two bounds."""

    on_log_scale: bool
    centre: float
    width: float
    lower: float = 0.0
    upper: float = math.inf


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
        self._require(0 <= self.lower < self.upper, "it needs 0 ≤ lower < upper")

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


Prior = LogNormal | PositiveNormal | Uniform | LogUniform
