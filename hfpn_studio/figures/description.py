"""What a plot shows, apart from what draws it. All text is plain text."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hfpn_studio.arrays import Floats

# Okabe and Ito's colour-blind-safe set, without its yellow, which is too faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
NEUTRAL = "#555555"
BAND_OPACITY = 0.2


@dataclass(frozen=True, eq=False)
class Line:
    """With `steps`, each value holds until the next time. `band` is a lower and an upper edge."""

    times: Floats
    values: Floats
    colour: str
    steps: bool = False
    band: tuple[Floats, Floats] | None = None

    @property
    def turns(self) -> int:
        """How often it changes between rising and falling."""
        moves = np.diff(self.values)
        return int(np.count_nonzero(np.diff(moves[moves != 0] > 0)))

    def outline(self, values: Floats) -> tuple[Floats, Floats]:
        """The corners of the path through `values`, which are the line's own or an edge of its band."""
        if not self.steps:
            return self.times, values
        return np.repeat(self.times, 2)[1:], np.repeat(values, 2)[:-1]


@dataclass(frozen=True, eq=False)
class Points:
    times: Floats
    values: Floats
    colour: str
    hollow: bool = False


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    label: str
    colour: str
    mark: Literal["line", "point", "hollow", "band"] = "line"


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. `counts` says that all its values are whole numbers."""

    title: str
    lines: tuple[Line, ...] = ()
    points: tuple[Points, ...] = ()
    value_label: str = ""
    legend: tuple[Key, ...] = ()
    counts: bool = False

    def value_range(self) -> tuple[float, float]:
        """From zero, so that a small wobble does not pass for a rhythm, with a margin at each end."""
        edges = [edge for line in self.lines for edge in line.band or (line.values,)]
        values = np.concatenate([[0.0], *edges, *(points.values for points in self.points)])
        finite = values[np.isfinite(values)]
        low, high = float(finite.min()), float(finite.max())
        high += low == high
        margin = 0.05 * (high - low)
        return low - margin, high + margin


@dataclass(frozen=True, eq=False)
class Plot:
    """Panels on one time axis. `caption` says where the curves and the data come from."""

    title: str
    caption: str
    time_label: str
    panels: tuple[Panel, ...]
    legend: tuple[Key, ...] = ()

    def grid(self, most_columns: int) -> tuple[int, int]:
        """(rows, columns), as near to a square as `most_columns` allows."""
        count = len(self.panels)
        columns = 1 if count <= 3 else min(most_columns, max(2, math.isqrt(count)))
        return math.ceil(count / columns), columns


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def time_label(unit: str) -> str:
    return f"Time ({unit})" if unit else "Time"


def shortened(name: str, most: int = 28) -> str:
    """A name on one line, cut in the middle if it would crowd out the plot."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: most - 9]}…{name[-8:]}"
