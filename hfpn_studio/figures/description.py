"""What a plot shows, apart from what draws it. All text is plain text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask

# Okabe and Ito's colour-blind-safe set, without its yellow, which is too faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
NEUTRAL = "#555555"
BAND_OPACITY = 0.2
SOLID_OPACITY = 0.75
PIN_OPACITY = 0.7
CLOUD_OPACITY = 0.25
INK = "#000000"
# Lengths of strokes and gaps, in widths of a line. They tell apart curves of one colour.
DASHES: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.6), (6, 2, 1, 2), (9, 4))
_DEEPEST_FALL = 1e-9  # on a log axis, of a curve's first value, so that a decay does not flatten all else
_LARGEST = 1e290  # that an axis shows, which leaves room for its margins

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Line:
    """With `steps`, each value holds until the next time. `band` is a lower and an upper edge.

    `name` is the element that it follows. In a phase plane `times` holds the values across, and `clock` the times.
    A `fine` line is one of many. One that only `joins` its values has none in between to read out.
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
    fine: bool = False
    joins: bool = False

    @property
    def turns(self) -> int:
        """How often it changes between rising and falling."""
        moves = np.diff(self.values)
        return int(np.count_nonzero(np.diff(moves[moves != 0] > 0)))

    @property
    def areas(self) -> tuple["Area", ...]:
        """Its band, if it has one."""
        return () if self.band is None else (Area(self.times, *self.band, self.colour, steps=self.steps),)

    def outline(self, values: Floats) -> tuple[Floats, Floats]:
        """The corners of the path through `values`."""
        return _corners(self.times, values, self.steps)


@dataclass(frozen=True, eq=False)
class Area:
    """What lies between two edges: a band, or a density above 0. One with a `label` is read out."""

    times: Floats
    low: Floats
    high: Floats
    colour: str
    label: str = ""
    opacity: float = BAND_OPACITY
    steps: bool = False

    def outline(self) -> tuple[Floats, Floats, Floats]:
        times, low = _corners(self.times, self.low, self.steps)
        return times, low, _corners(self.times, self.high, self.steps)[1]


def _corners(times: Floats, values: Floats, steps: bool) -> tuple[Floats, Floats]:
    return (np.repeat(times, 2)[1:], np.repeat(values, 2)[:-1]) if steps else (times, values)


@dataclass(frozen=True, eq=False)
class Points:
    """Measurements that were excluded are `crossed`. A `cloud` is of many faint specks.

    Where points can be picked, `ids` has each one's experiment, series and sample, as its table has them.
    """

    times: Floats
    values: Floats
    colour: str
    hollow: bool = False
    crossed: bool = False
    ids: tuple[tuple[int, str, int], ...] = ()
    label: str = "measured"
    cloud: bool = False


@dataclass(frozen=True, eq=False)
class Bars:
    """Ranges along the horizontal axis, in some rows of a panel's categories: error bars, or `broad` pale ones.

    Broad ones that are `solid` make a bar chart. Any `texts` are written to their right.
    """

    rows: Floats
    low: Floats
    high: Floats
    colour: str
    label: str = ""
    broad: bool = False
    texts: tuple[str, ...] = ()
    solid: bool = False

    @property
    def opacity(self) -> float:
        return SOLID_OPACITY if self.solid else BAND_OPACITY if self.broad else 1.0


@dataclass(frozen=True)
class Rule:
    """A straight line to compare with, at one value or, if it is `upright`, at one place across."""

    at: float
    upright: bool = False
    colour: str = NEUTRAL
    dash: int = 1

    def key(self, label: str = "") -> "Key":
        """Its look, and its entry in a legend."""
        return Key(label, self.colour, dash=self.dash, pinned=True, fine=True)


@dataclass(frozen=True)
class Key:
    """One entry of a legend. `opacity` is that of a band."""

    label: str
    colour: str
    mark: Literal["line", "point", "hollow", "cross", "band"] = "line"
    name: str = ""
    dash: int = 0
    pinned: bool = False
    fine: bool = False
    opacity: float = BAND_OPACITY


@dataclass(frozen=True, eq=False)
class Heat:
    """`values` (row, column) as colours, beside a colour bar. The cells' places and their edges rise.

    `ramp` has the colours (shade, RGBA) from one of the `limits` to the other. Each of the `gaps` is the look of a
    reason for there being no value, and where it holds.
    """

    across: Floats
    up: Floats
    across_edges: Floats
    up_edges: Floats
    values: Floats
    limits: Range
    ramp: np.ndarray
    label: str
    gaps: tuple[tuple[Key, Mask], ...] = ()

    def colours(self, rows: Ints, columns: Ints) -> np.ndarray:
        """Of these cells, as (row, column, RGBA). What lies outside is clear."""
        (height, width), (low, high) = self.values.shape, self.limits
        cells = np.ix_(np.clip(rows, 0, height - 1), np.clip(columns, 0, width - 1))
        shares = np.clip(np.nan_to_num((self.values[cells] - low) / (high - low)), 0, 1)
        colours = self.ramp[np.rint(shares * (len(self.ramp) - 1)).astype(int)]
        for key, where in self.gaps:
            colours[where[cells]] = [*bytes.fromhex(key.colour[1:]), 255]
        colours[(rows < 0) | (rows >= height)] = colours[:, (columns < 0) | (columns >= width)] = 0
        return colours


@dataclass(frozen=True)
class Scale:
    """A horizontal axis that is not the plot's own. Panels whose scales have one `name` have one axis."""

    name: str
    limits: Range
    log: bool = False
    label: str = ""
    counts: bool = False


@dataclass(frozen=True, eq=False)
class Panel:
    """One pair of axes. `counts` says that all its values are whole numbers.

    `name` tells it from the other panels, in later plots too. `limits` are those of its axis of values, if they
    are not to follow from what it shows. That axis may be `bare` of numbers, or have `categories`, which lie at
    0, 1, 2 and so on from the top. It is one with that of any panel that `shares` the same name.
    """

    title: str
    lines: tuple[Line, ...] = ()
    points: tuple[Points, ...] = ()
    value_label: str = ""
    legend: tuple[Key, ...] = ()
    counts: bool = False
    name: str = ""
    limits: Range | None = None
    areas: tuple[Area, ...] = ()
    bars: tuple[Bars, ...] = ()
    rules: tuple[Rule, ...] = ()
    across: Scale | None = None
    log: bool = False
    bare: bool = False
    categories: tuple[str, ...] = ()
    shares: str = ""
    blank: bool = False  # it only fills a place in a grid
    heat: Heat | None = None

    def is_log(self, wanted: bool = False) -> bool:
        """Whether its values are on a log axis, if that is `wanted` of all panels."""
        return self.log or (wanted and not (self.bare or self.categories or self.heat))

    def value_range(self, log: bool = False) -> Range:
        """Over time it starts from zero, so that a small wobble does not pass for a rhythm. Categories run down."""
        if self.categories:
            return len(self.categories) - 0.4, -0.6
        log = self.is_log(log)
        if self.limits and (self.limits[0] > 0 or not log):
            return self.limits
        edges = [edge for line in self.lines for edge in line.band or (line.values,)]
        edges += [edge for area in self.areas for edge in (area.low, area.high)]
        edges += [np.array([rule.at]) for rule in self.rules if not rule.upright]
        zero = [np.zeros(1)] * all(line.clock is None for line in self.lines)
        edges += [*zero, *(points.values for points in self.points if not (points.crossed and self.lines))]
        low, high = range_of(edges, log)
        # Beside curves, an excluded value that is far out is not allowed to flatten them.
        crosses = [points.values for points in self.points if points.crossed and self.lines]
        near = [own[(own > 2 * low - high) & (own < 2 * high - low)] for own in crosses]
        return range_of([*edges, *near], log) if near else (low, high)


@dataclass(frozen=True, eq=False)
class Plot:
    """Panels on one time axis, but for those with a scale of their own. `caption` says where all comes from.

    `origin` is the time shown for a run's time 0. `span` is the range of a zoomed time axis. `time_label` stands
    under all the columns, and without one each has the label of its own scale.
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
        panels = [panel for panel in self.panels if panel.across is None]
        times = [line.times for panel in panels for line in panel.lines]
        times += [points.times for panel in panels for points in panel.points]
        margin = 0.05 if self.is_phase_plane else 0.02
        return self.span or range_of(times, self.log_times, margin)

    def grid(self, most_columns: int) -> tuple[int, int]:
        """(rows, columns), as near to a square as `most_columns` allows."""
        count = len(self.panels)
        columns = 1 if count <= 3 else min(most_columns, max(2, math.isqrt(count)))
        if any(panel.heat for panel in self.panels):
            columns = min(most_columns, 2 if count == 4 else min(count, 3))
        return math.ceil(count / columns), columns

    def repeats_across(self, index: int, columns: int) -> bool:
        """Whether the panel below has the same scale, and so labels it for both."""
        own, below = self.panels[index].across, self.panels[index + columns : index + columns + 1]
        return own is not None and any(other.across and other.across.name == own.name for other in below)

    def repeats_values(self, index: int, columns: int) -> bool:
        """Whether the panel to the left shares the axis of values, and so labels it for both."""
        own = self.panels[index].shares
        return bool(own) and index % columns > 0 and self.panels[index - 1].shares == own


@dataclass(frozen=True, eq=False)
class SideBySide(Plot):
    """A plot whose rows and columns mean something, and so stay as they are on any page."""

    columns: int = 1

    def grid(self, most_columns: int) -> tuple[int, int]:
        return math.ceil(len(self.panels) / self.columns), self.columns


def range_of(series: Iterable[Floats], log: bool = False, margin: float = 0.05) -> Range:
    """All that an axis can show of the series, with a share of that as a margin at each end."""
    low, high = math.inf, -math.inf
    for values in series if log else [np.concatenate([np.zeros(0), *series], axis=None)]:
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
