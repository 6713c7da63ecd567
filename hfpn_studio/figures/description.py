"""What a plot shows, apart from what draws it. All text is plain text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hfpn_studio.arrays import Floats

# Okabe and Ito's colour-blind-safe set, without its yellow, which is too faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
NEUTRAL = "#555555"
BAND_OPACITY = 0.2
PIN_OPACITY = 0.7
# Lengths of strokes and gaps, in widths of a line. They tell apart curves of one colour.
DASHES: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.6), (6, 2, 1, 2), (9, 4))
_DEEPEST_FALL = 1e-9  # on a log axis, of a curve's first value, so that a decay does not flatten all else
_LARGEST = 1e290  # that an axis shows, which leaves room for its margins

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Line:
    """With `steps`, each value holds until the next time. `band` is a lower and an upper edge.

    `name` is the element that it follows. In a phase plane `times` holds the values across, and `clock` the times.
    """

    times: Floats
    values: Floats
    colour: str
    steps: bool = False
    band: tuple[Floats, Floats] | None = None
    name: str = ""
    label: str = ""
    dash: int = 0
    pinned: bool = False
    clock: Floats | None = None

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
    """Measurements that were excluded are `crossed`.

    Where points can be picked, `ids` has each one's experiment, series and sample, as its table has them.
    """

    times: Floats
    values: Floats
    colour: str
    hollow: bool = False
    crossed: bool = False
    ids: tuple[tuple[int, str, int], ...] = ()


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    label: str
    colour: str
    mark: Literal["line", "point", "hollow", "cross", "band"] = "line"
    name: str = ""
    dash: int = 0
    pinned: bool = False


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. `counts` says that all its values are whole numbers.

    `name` tells it from the other panels, in later plots too. `limits` are those of a zoomed axis of values.
    """

    title: str
    lines: tuple[Line, ...] = ()
    points: tuple[Points, ...] = ()
    value_label: str = ""
    legend: tuple[Key, ...] = ()
    counts: bool = False
    name: str = ""
    limits: Range | None = None

    def value_range(self, log: bool = False) -> Range:
        """Over time it starts from zero, so that a small wobble does not pass for a rhythm."""
        edges = [edge for line in self.lines for edge in line.band or (line.values,)]
        zero = [np.zeros(1)] * all(line.clock is None for line in self.lines)
        return self.limits or _range([*zero, *edges, *(points.values for points in self.points)], log, 0.05)


@dataclass(frozen=True, eq=False)
class Plot:
    """Panels on one time axis. `caption` says where the curves and the data come from.

    `origin` is the time shown for a run's time 0. `span` is the range of a zoomed time axis.
    """

    title: str
    caption: str
    time_label: str
    panels: tuple[Panel, ...]
    legend: tuple[Key, ...] = ()
    origin: float = 0.0
    log_times: bool = False
    log_values: bool = False
    span: Range | None = None

    @property
    def is_phase_plane(self) -> bool:
        return any(line.clock is not None for panel in self.panels for line in panel.lines)

    def time_range(self) -> Range:
        times = [line.times for panel in self.panels for line in panel.lines]
        times += [points.times for panel in self.panels for points in panel.points]
        margin = 0.05 if self.is_phase_plane else 0.02
        return self.span or _range(times, self.log_times, margin)

    def grid(self, most_columns: int) -> tuple[int, int]:
        """(rows, columns), as near to a square as `most_columns` allows."""
        count = len(self.panels)
        columns = 1 if count <= 3 else min(most_columns, max(2, math.isqrt(count)))
        return math.ceil(count / columns), columns


def _range(series: Iterable[Floats], log: bool, margin: float) -> Range:
    """All that an axis can show of the series, with a share of that as a margin at each end."""
    low, high = math.inf, -math.inf
    for values in series:
        shown = values[(values > (1 / _LARGEST if log else -_LARGEST)) & (values < _LARGEST)]
        if shown.size:
            least = max(shown.min(), _DEEPEST_FALL * shown[0]) if log else shown.min()
            low, high = min(low, float(least)), max(high, float(shown.max()))
    if low > high or max(-low, high) < 1 / _LARGEST:
        low = high = float(log)
    if log:
        low, high = math.log10(low), math.log10(high)
    if high - low <= 1e-12 * max(abs(low), abs(high), log):
        spread = 1.0 if log or not high else abs(high) / 2
        low, high = low - spread * (log or high != 0), high + spread
    low, high = low - margin * (high - low), high + margin * (high - low)
    return (10 ** max(low, -300), 10 ** min(high, 300)) if log else (low, high)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def time_label(unit: str) -> str:
    return f"Time ({unit})" if unit else "Time"


def shortened(name: str, most: int = 28) -> str:
    """A name on one line, cut in the middle if it would crowd out the plot."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: most - 9]}…{name[-8:]}"
