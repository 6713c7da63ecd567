"""Time-course measurements."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.data.matching import NameIndex
from hfpn_studio.data.units import convert, known_unit
from hfpn_studio.errors import HfpnError
from hfpn_studio.extras import extra
from hfpn_studio.listing import quoted
from hfpn_studio.notebook import Displayed


@dataclass(frozen=True, eq=False)
class Series:
    """The measurements of one gene or protein, without gaps, sorted by time and then replicate."""

    name: str
    times: Floats  # (measurement,)
    replicates: Ints  # (measurement,)
    values: Floats  # (measurement,)


class Excluded(NamedTuple):
    """A measurement that was set aside."""

    series: str
    time: float
    replicate: int
    value: float


@dataclass(frozen=True, eq=False)
class Table(Displayed):
    """Series measured on shared samples, each sample being one replicate at one time.

    `values` has a gap for each `excluded` measurement, so that nothing which reads the table can count one.
    """

    names: tuple[str, ...]
    times: Floats  # (sample,)
    replicates: Ints  # (sample,), counted from 1
    values: Floats  # (series, sample), on a linear scale; NaN marks a gap
    time_unit: str = ""
    source: str = ""
    synthetic: bool = False
    excluded: tuple[Excluded, ...] = ()

    def __post_init__(self) -> None:
        times = _floats(self.times, "times")
        replicates = _floats(self.replicates, "replicates")
        values = _floats(self.values, "values")
        names = tuple(self.names)
        _check_names(names)
        _check_samples(times, replicates)
        if values.shape != (len(names), len(times)):
            raise HfpnError(
                f"A table of {len(names)} series and {len(times)} samples needs values of shape "
                f"{(len(names), len(times))}, not {values.shape}."
            )
        if np.isinf(values).any():
            series, sample = np.argwhere(np.isinf(values))[0]
            raise HfpnError(f"Series {names[series]!r} is infinite at time {times[sample]:g}. Use NaN to mark a gap.")
        arrays = {"times": times, "replicates": replicates.astype(np.int64), "values": values}
        for field, array in arrays.items():
            array.flags.writeable = False
            object.__setattr__(self, field, array)
        object.__setattr__(self, "names", names)
        # A file's name need not be valid text, and this one is printed and saved.
        object.__setattr__(self, "source", self.source.encode(errors="replace").decode())
        object.__setattr__(self, "excluded", tuple(sorted(Excluded(*point) for point in self.excluded)))
        for point in self.excluded:
            if point.series not in names or not np.isnan(values[self._place(*point[:3])]):
                raise HfpnError(f"Series {point.series!r} has no gap for the value excluded at time {point.time:g}.")

    @classmethod
    def from_arrays(
        cls,
        times: ArrayLike,
        values: Mapping[str, ArrayLike],
        *,
        time_unit: str = "",
        source: str = "",
        synthetic: bool = False,
    ) -> "Table":
        """A table from arrays of shape (time,) or (time, replicate). A repeated time is a replicate."""
        moments = _floats(times, "times")
        if moments.ndim != 1:
            raise HfpnError(f"The times must be one list of numbers, not an array of shape {moments.shape}.")
        columns = []
        for name, given in values.items():
            column = _floats(given, f"values of {name!r}")
            if column.ndim not in (1, 2) or len(column) != len(moments):
                raise HfpnError(
                    f"Series {name!r} has shape {column.shape}, but there are {len(moments)} times. "
                    "Give it one value, or one row of replicates, for each time."
                )
            columns.append(column if column.ndim == 2 else column[:, None])
        width = max((column.shape[1] for column in columns), default=1)
        padded = np.full((len(columns), len(moments), width), np.nan)
        for row, column in zip(padded, columns, strict=True):
            row[:, : column.shape[1]] = column
        moments = np.repeat(moments, width)
        replicates = np.array(occurrences(moments.tolist()), dtype=np.int64) + 1
        flat = padded.reshape(len(columns), len(moments))
        return cls(tuple(values), moments, replicates, flat, time_unit, source, synthetic)

    @cached_property
    def name_index(self) -> NameIndex:
        return NameIndex(self.names, self.source)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "name_index"}

    def series(self, name: str) -> Series:
        """The series that `name` means, whatever its case or probe suffix."""
        return self._series(self.name_index.find(name), self._order())

    def __getitem__(self, name: str) -> Series:
        return self.series(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self.name_index.positions

    def select(self, names: Iterable[str]) -> "Table":
        """The table of just these series, in this order."""
        kept = self.name_index.find_all(names)
        own = tuple(self.names[index] for index in kept)
        excluded = tuple(point for point in self.excluded if point.series in own)
        return replace(self, names=own, values=self.values[kept], excluded=excluded)

    def excluding(self, series: str, time: float, replicate: int = 1) -> "Table":
        """The table with one measurement set aside. No fit counts it, and plots show it as a cross."""
        row, sample = self._place(series, time, replicate)
        values, value = self.values.copy(), self.values.item(row, sample)
        if np.isnan(value):
            raise HfpnError(f"Series {series!r} has no value to exclude at time {time:g}, replicate {replicate}.")
        values[row, sample] = np.nan
        point = Excluded(self.names[row], self.times.item(sample), self.replicates.item(sample), value)
        return replace(self, values=values, excluded=(*self.excluded, point))

    def including(self, series: str, time: float, replicate: int = 1) -> "Table":
        """The table with an excluded measurement back in its place."""
        place, values = self._place(series, time, replicate), self.values.copy()
        point = next((own for own in self.excluded if self._place(*own[:3]) == place), None)
        if point is None:
            raise HfpnError(f"Series {series!r} has no excluded value at time {time:g}, replicate {replicate}.")
        values[place] = point.value
        return replace(self, values=values, excluded=tuple(own for own in self.excluded if own != point))

    def _place(self, series: str, time: float, replicate: int) -> tuple[int, int]:
        row = self.name_index.find(series)
        gaps = np.where(self.replicates == replicate, np.abs(self.times - time), np.inf)
        if not gaps.min() <= 1e-9 * abs(time):
            raise HfpnError(f"{self.source or 'The table'} has no replicate {replicate} at time {time:g}.")
        return row, int(gaps.argmin())

    def in_time_unit(self, unit: str) -> "Table":
        """The same table with its times in `unit`; unchanged unless both units are ms, s, min, h, d or wk."""
        own, target = known_unit(self.time_unit), known_unit(unit)
        if not own or not target or own == target:
            return self
        times = convert(self.times, own, target)
        excluded = tuple(point._replace(time=times.item(self._place(*point[:3])[1])) for point in self.excluded)
        return replace(self, times=times, time_unit=target, excluded=excluded)

    def rows(self) -> Iterator[tuple[str, float, int, float]]:
        """(series, time, replicate, value) for each measurement."""
        order = self._order()
        for index in range(len(self.names)):
            one = self._series(index, order)
            for time, replicate, value in zip(
                one.times.tolist(), one.replicates.tolist(), one.values.tolist(), strict=True
            ):
                yield one.name, time, replicate, value

    def to_pandas(self) -> Any:
        """A data frame of `series`, `time`, `replicate` and `value`, with a row for each measurement."""
        order = self._order()
        series, place = np.nonzero(~np.isnan(self.values[:, order]))
        sample = order[place]
        columns = {
            "time": self.times[sample],
            "replicate": self.replicates[sample],
            "value": self.values[series, sample],
        }
        return extra("pandas").DataFrame({"series": np.array(self.names, object)[series], **columns})

    def __eq__(self, other: object) -> bool:
        """The same rows, and no two different time units. Where the tables came from does not count."""
        if not isinstance(other, Table):
            return NotImplemented
        if other is self:
            return True
        units = {known_unit(table.time_unit) or table.time_unit for table in (self, other)} - {""}
        return len(units) <= 1 and set(self.rows()) == set(other.rows())

    def __repr__(self) -> str:
        span = f"{self.times.min():g} to {self.times.max():g} {self.time_unit}".rstrip()
        kind = "synthetic Table" if self.synthetic else "Table"
        return f"<{kind} of {quoted(self.names, 4)}: {len(self.times)} samples from {span}>"

    def _order(self) -> Ints:
        return np.lexsort((self.replicates, self.times))

    def _series(self, index: int, order: Ints) -> Series:
        kept = order[~np.isnan(self.values[index, order])]
        return Series(self.names[index], self.times[kept], self.replicates[kept], self.values[index, kept])


def occurrences(keys: Iterable[object]) -> list[int]:
    """For each key, how often it has come before."""
    seen: dict[object, int] = {}
    counts = []
    for key in keys:
        seen[key] = count = seen.get(key, -1) + 1
        counts.append(count)
    return counts


def _floats(given: ArrayLike, what: str) -> Floats:
    try:
        return np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise HfpnError(f"The {what} in a table must be an array of numbers: {error}") from None


def _check_names(names: tuple[str, ...]) -> None:
    if not names:
        raise HfpnError("A table needs at least one series.")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise HfpnError(f"{name!r} cannot name a series. Give each series a name in text.")
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise HfpnError(f"Several series are named {quoted(repeated)}. Give each its own name.")


def _check_samples(times: Floats, replicates: Floats) -> None:
    if times.ndim != 1 or not times.size or not np.isfinite(times).all():
        raise HfpnError("A table needs a list of times, each a finite number.")
    counted = (replicates >= 1) & (replicates < 2**53) & (replicates == np.floor(replicates))
    if replicates.shape != times.shape or not counted.all():
        raise HfpnError("A table needs one replicate number for each time, a whole number counted from 1.")
    repeats = occurrences(zip(times.tolist(), replicates.tolist(), strict=True))
    if any(repeats):
        sample = repeats.index(1)
        raise HfpnError(f"Replicate {replicates[sample]:g} occurs twice at time {times[sample]:g}. Number them apart.")
