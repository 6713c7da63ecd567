"""An axis of a plot on screen: where values fall on it, and its ticks."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.figures.description import Range


class Axis(NamedTuple):
    """On a `log` axis, the ends are powers of ten."""

    low: float
    high: float
    log: bool = False

    @classmethod
    def over(cls, limits: Range, log: bool) -> Axis:
        return cls(math.log10(limits[0]), math.log10(limits[1]), True) if log else cls(*limits)

    @property
    def limits(self) -> Range:
        return self.value(0.0), self.value(1.0)

    def value(self, share: float) -> float:
        along = self.low + share * (self.high - self.low)
        return 10 ** min(along, 307) if self.log else along

    def shares(self, values: Floats | float) -> Floats:
        """How far along the axis each value lies. What a log axis cannot show lies far below it."""
        with np.errstate(over="ignore"):
            along = np.log10(np.maximum(values, 1e-320)) if self.log else np.asarray(values)
            return np.minimum(np.maximum((along - self.low) / (self.high - self.low), -1e4), 1e4)

    def part(self, first: float, last: float) -> Axis:
        """The axis between two shares of this one, or this one if numbers cannot tell that apart or hold it."""
        low, high = (self.low + share * (self.high - self.low) for share in (first, last))
        size = max(abs(low), abs(high))
        sound = high - low > 1e-9 * max(size, self.log, 1e-290) and size < (305 if self.log else 1e305)
        return Axis(low, high, self.log) if sound else self

    def zoomed(self, factor: float, about: float = 0.5) -> Axis:
        return self.part(about - about / factor, about + (1 - about) / factor)

    def holding(self, wanted: Axis) -> Axis:
        """This axis until the curves leave it, and then one with room to spare."""
        if wanted.log != self.log:
            return wanted
        width, margin = self.high - self.low, (wanted.high - wanted.low) / 22
        below, above = (self.low - wanted.low - margin) / width, (wanted.high - margin - self.high) / width
        return self.part(-below - 0.25 if below > 1e-9 else 0, 1.25 + above if above > 1e-9 else 1)

    def ticks(self, most: int, whole: bool = False) -> list[tuple[float, str]]:
        """The share and the label of each round value."""
        if self.log and self.high - self.low > 1:
            stride = math.ceil((self.high - self.low) / most)
            powers = range(math.floor(self.low / stride) * stride, math.floor(self.high) + 1, stride)
            steps = (1, 2, 5) if 3 * (self.high - self.low) <= most else (1, 3) if self.high - self.low < 2 else (1,)
            values, digits = [float(f"{step}e{power}") for power in powers for step in steps], 5
        else:
            low, high = self.limits
            least = max((high - low) / most, whole)
            power = 10.0 ** math.floor(math.log10(least))
            step = next(digit * power for digit in (1, 2, 5, 10, 20) if digit * power >= least)
            values = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
            if len(values) < 2 and most < 6 and step > whole:
                return self.ticks(most + 1, whole)
            digits = max(5, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1)
        shares = self.shares(np.array(values)).tolist()
        return [(share, number(value, digits)) for share, value in zip(shares, values, strict=True) if 0 <= share <= 1]


def number(value: float, digits: int = 5) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.{digits}g}").replace("-", "−")
