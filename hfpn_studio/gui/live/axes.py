"""An axis of a plot on screen: where values fall on it, and its ticks."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.figures.description import Panel, Plot, Range
from hfpn_studio.figures.ticks import round_values

AxisName = tuple[str, str]  # its kind, and its name among those
_TIME = ("time", "")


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
        if wanted.log != self.log or wanted.low > wanted.high:
            return wanted
        width, margin = self.high - self.low, (wanted.high - wanted.low) / 22
        below, above = (self.low - wanted.low - margin) / width, (wanted.high - margin - self.high) / width
        return self.part(-below - 0.25 if below > 1e-9 else 0, 1.25 + above if above > 1e-9 else 1)

    def ticks(self, most: int, whole: bool = False) -> list[tuple[float, str]]:
        """The share and the label of each round value."""
        ticks = round_values(self.low, self.high, self.log, most, whole)
        shares = self.shares(np.array([value for value, _ in ticks])).tolist()
        return [(share, label) for share, (_, label) in zip(shares, ticks, strict=True) if 0 <= share <= 1]


def across_of(panel: Panel) -> AxisName:
    return _TIME if panel.across is None else ("shared", panel.across.name)


def up_of(panel: Panel) -> AxisName:
    return ("shared", panel.shares) if panel.shares else ("own", panel.name)


def axes_of(plot: Plot) -> dict[AxisName, Axis]:
    """Each axis, over all that it has to show."""
    axes = {_TIME: Axis.over(plot.time_range(), plot.log_times)}
    for panel in plot.panels:
        axes[up_of(panel)] = Axis.over(panel.value_range(plot.log_values), panel.is_log(plot.log_values))
        if panel.across is not None:
            axes[across_of(panel)] = Axis.over(panel.across.limits, panel.across.log)
    return axes


def zoomed_to(plot: Plot, zoom: Mapping[AxisName, Axis]) -> Plot:
    limits = {name: axis.limits for name, axis in zoom.items()}

    def zoomed(panel: Panel) -> Panel:
        across = panel.across and replace(panel.across, limits=limits.get(across_of(panel), panel.across.limits))
        return replace(panel, limits=limits.get(up_of(panel), panel.limits), across=across)

    return replace(plot, panels=tuple(map(zoomed, plot.panels)), span=limits.get(_TIME, plot.span))
