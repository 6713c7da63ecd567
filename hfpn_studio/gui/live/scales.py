"""The range of values that a slider covers."""

import math
from typing import NamedTuple

from hfpn_studio.model import Entity, Quantity

_POSITIONS = 1000
_LARGEST = 1e300


class Scale(NamedTuple):
    """A `log` scale lies wholly on one side of zero."""

    low: float
    high: float
    log: bool = False
    whole: bool = False

    @property
    def last(self) -> int:
        """The highest position."""
        return int(min(self.high - self.low, _POSITIONS)) if self.whole else _POSITIONS

    def share(self, value: float) -> float:
        if self.log:
            return math.log(abs(value / self.low)) / math.log(self.high / self.low) if value / self.low > 0 else -1.0
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.0

    def position(self, value: float) -> int:
        return round(self.last * min(max(self.share(value), 0), 1))

    def value(self, position: int) -> float:
        """Rounded to no more digits than the slider can tell apart."""
        if not 0 < position < self.last:
            return self.high if position else self.low
        share = position / self.last
        if self.log:
            return float(f"{self.low * (self.high / self.low) ** share:.3g}")
        digits = 0 if self.whole else -math.floor(math.log10((self.high - self.low) / _POSITIONS))
        return min(max(round(self.low + share * (self.high - self.low), digits), self.low), self.high) + 0.0


def scale_for(quantity: Quantity, value: float, typical: float, before: Scale | None = None) -> Scale:
    """The scale `before` while it leaves the value room, and else one around the value.

    Rates and sizes go tenfold each way. Amounts are linear, and an empty entity reaches the `typical` level.
    """
    size = min(max(abs(value), 1 / _LARGEST), _LARGEST)
    if isinstance(quantity, Entity):
        whole = quantity.kind == "discrete"
        lowest = -math.inf if quantity.minimum is None else quantity.minimum
        highest = math.inf if quantity.maximum is None else quantity.maximum
        reach = _round_up(max(2 * (size if value else min(max(typical, 1 / _LARGEST), _LARGEST)), 10 * whole))
        low, high = max(lowest, -reach), min(highest, reach)
        if lowest > -math.inf and highest < math.inf and highest - lowest <= 100 * reach:
            low, high = lowest, highest
        fresh = Scale(min(low, value), max(high, value), whole=whole)
    else:
        whole, lowest, highest = False, 0.0 if value >= 0 else -math.inf, math.inf
        low, high = sorted(math.copysign(float(f"{end:.3g}"), value) for end in (size / 10, size * 10))
        fresh = Scale(low, high, log=True) if value else Scale(0.0, 1.0)
    if before is None or before.whole != whole or not lowest <= before.low <= value <= before.high <= highest:
        return fresh
    share = before.share(value)
    cramped = (share < 0.03 and before.low > lowest) or (share > 0.97 and before.high < highest)
    return fresh if cramped or 0 < share < 0.5 / _POSITIONS else before


def _round_up(number: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(number))
    return next(nice for digit in (1, 2, 5, 10) if (nice := float(f"{digit}e{power}")) >= number)
