"""The shapes of input signals. Each spells itself out as an expression of time."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions.functions import modulo
from hfpn_studio.expressions.tree import TIME, Expr, node, select
from hfpn_studio.records import Record

MAX_POINTS = 2_000

Reader = Callable[[float | str], Expr]  # turns a number or formula into its tree

# Edges are compared with a time a hair later, so that one which falls on a grid time always acts there:
# in doubles, 0.1 + 0.2 is more than 0.3.
_JUST_AFTER = TIME + 1e-14 * node("abs", TIME)


class Pulse(Record, frozen=True, tag_field="type", tag="pulse"):
    """`height` from `start` for `duration`, and `baseline` otherwise; again every `period`, if given."""

    start: float | str
    duration: float | str
    height: float | str = 1.0
    baseline: float | str = 0.0
    period: float | str | None = None

    def expression(self, read: Reader) -> Expr:
        start, duration = read(self.start), read(self.duration)
        if self.period is None:
            not_over = start + duration > _JUST_AFTER
        else:
            not_over = modulo(_JUST_AFTER - start, read(self.period)) < duration
        return select((start <= _JUST_AFTER) & not_over, read(self.height), read(self.baseline))


class LightDark(Record, frozen=True, tag_field="type", tag="light-dark"):
    """1 for `light` time units from `dawn`, and 0 for the rest of each `period`, before time 0 as well."""

    light: float | str = 12.0
    period: float | str = 24.0
    dawn: float | str = 0.0

    def expression(self, read: Reader) -> Expr:
        period = read(self.period)  # near time 0 the rounding is that of the period
        return modulo(_JUST_AFTER - (read(self.dawn) - 1e-14 * period), period) < read(self.light)


class Tabulated(Record, frozen=True, tag_field="type", tag="table"):
    """Given values at given times, held level before the first and after the last."""

    times: tuple[float, ...]
    values: tuple[float, ...]
    interpolation: Literal["linear", "step"] = "linear"

    def expression(self, read: Reader) -> Expr:
        if not 0 < len(self.times) == len(self.values) <= MAX_POINTS:
            raise HfpnError(f"give one value for each time, and 1 to {MAX_POINTS:,} of them.")
        if not all(-math.inf < early < late < math.inf for early, late in pairwise(self.times)):
            raise HfpnError("put the times in rising order, each once.")
        points = [(read(time), read(value)) for time, value in zip(self.times, self.values, strict=True)]
        result = points[0][1]
        for (start, value), (end, following) in pairwise(points):
            if self.interpolation == "linear":
                value = value + (following - value) / (end - start) * (TIME - start)
            result = select(start <= _JUST_AFTER, value, result)
        return select(points[-1][0] <= _JUST_AFTER, points[-1][1], result)


Waveform = Pulse | LightDark | Tabulated
