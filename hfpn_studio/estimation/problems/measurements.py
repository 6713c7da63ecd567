"""The measurements of all experiments as one list of points, in the net's time."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.data import Table, find_series, match_series, may_have
from hfpn_studio.data.units import known_unit
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.experiment import LOGGED, Conditions, Settings
from hfpn_studio.expressions import identifier, names_in
from hfpn_studio.model import Formula, Net, Scope

MANY_SERIES = 200  # a table with more is taken to be a screen of the genome

_FEW_SERIES = 16


class Cells(NamedTuple):
    """Replicate means, in order of experiment, series and time."""

    experiment: Ints
    series_of: Ints
    time: Floats
    means: Floats


class Measurements:
    """A *cell* is one series at one time in one experiment, and a *point* is one replicate in a cell.

    With a period, every point appears once in each of two cycles, and each copy has weight 1/2.
    Replicates that the `experiments` give values of their own are in separate cells. Each cell's `variant` is the
    position of those values in `variants`.
    """

    sent_once = True  # to a cluster, for a whole job

    def __init__(
        self, net: Net, tables: Sequence[Table], settings: Settings, experiments: Sequence[Conditions] = ()
    ) -> None:
        own_values = [_by_sample(table, own) for table, own in zip(tables, experiments, strict=False)]
        self.time_unit = net.time_unit or next((table.time_unit for table in tables if table.time_unit), "")
        unit = next(filter(known_unit, (self.time_unit, *(table.time_unit for table in tables))), "")
        given, tables = tables, [table.in_time_unit(unit) for table in tables]
        self.tables = tables
        self.observe, self.columns = observations(net, tables, settings.observe)
        self.series = list(self.observe)
        self.formulas = [
            identifier(net[target].name) if isinstance(target, str) and target in net else target
            for target in self.observe.values()
        ]
        self.weight = 1.0 if settings.period is None else 0.5
        reads = self._names_read(net, settings) if any(own_values) else {}
        variants: dict[tuple[tuple[str, Formula], ...], int] = {(): 0}
        found = []
        for experiment, (table, columns) in enumerate(zip(tables, self.columns, strict=True)):
            for name, column in columns.items():
                numbers, series = np.zeros(1, np.int64), given[experiment].series(column)
                if reads and own_values[experiment]:
                    samples = zip(series.times.tolist(), series.replicates.tolist(), strict=True)
                    each = (own_values[experiment].get(sample, {}).items() for sample in samples)
                    keys = (tuple(pair for pair in own if pair[0] in reads[name]) for own in each)
                    numbers = np.array([variants.setdefault(key, len(variants)) for key in keys])
                place = experiment, self.series.index(name)
                measured = _points(table, column, settings, settings.noise_model_of(name) in LOGGED)
                found += [(*place, time, number, *rest) for (time, *rest), number in zip(measured, cycle(numbers))]
        points = np.array(found).reshape(-1, 6)
        points[:, 2] = _merged(points[:, 2], abs(settings.origin))
        points = points[np.lexsort(points.T[::-1])]
        cells, self.cell = np.unique(points[:, :4], axis=0, return_inverse=True)
        self.values: Floats = points[:, 5]
        self.repeated = points[:, 4] > 0
        self.count: int = getattr(settings, "sample_size", None) or int((~self.repeated).sum())  # the n of BIC

        self.experiment: Ints = cells[:, 0].astype(np.int64)  # of each cell, as are the next five
        self.series_of: Ints = cells[:, 1].astype(np.int64)
        self.time: Floats = cells[:, 2]
        self.variant: Ints = cells[:, 3].astype(np.int64)
        self.replicates = np.bincount(self.cell)
        self.means: Floats = np.bincount(self.cell, self.values) / self.replicates
        self.variants = [dict(key) for key in variants]

        for index, name in enumerate(self.series):
            if index not in self.series_of:
                raise HfpnError(f"Series {name!r} has no values in the data. Leave it out of observe=.")
        self.times = [np.unique(self.time[self.experiment == index]) for index in range(len(tables))]
        for table, times in zip(tables, self.times, strict=True):
            if not times.size:
                raise HfpnError(
                    f"{_title(table)} has none of the series {', '.join(self.series)}. Remove that experiment."
                )
        self.cells = Cells(self.experiment, self.series_of, self.time, self.means)
        self.span = float(self.time.max())  # `FreeRun` gives data at time 0 alone a span that suits the net

    def _names_read(self, net: Net, settings: Settings) -> dict[str, set[str]]:
        """The quantities in what each series observes, and in its noise."""
        scope, found = Scope(net), {}
        for name, formula in zip(self.series, self.formulas, strict=True):
            noise = settings.noise.get(name) if isinstance(settings.noise, dict) else settings.noise
            found[name] = set(names_in(*(scope.resolve(own or 0.0, f"Series {name!r}") for own in (formula, noise))))
        return found

    def sum_by_cell(self, terms: Floats) -> Floats:
        """From points to cells, along the last axis."""
        return np.add.reduceat(terms, np.cumsum(self.replicates) - self.replicates, axis=-1)


def summing(series: Ints, count: int, weights: Floats | float = 1.0) -> Any:
    """The matrix (series, cell) that sums weighted cells. It is sparse if the series are many."""
    if count <= _FEW_SERIES:
        return (np.arange(count)[:, None] == series) * weights
    from scipy.sparse import csr_array

    return csr_array((weights * np.ones(len(series)), (series, np.arange(len(series)))), (count, len(series)))


def _by_sample(table: Table, conditions: Conditions) -> dict[tuple[float, int], dict[str, Formula]]:
    found: dict[tuple[float, int], dict[str, Formula]] = {}
    samples = set(zip(table.times.tolist(), table.replicates.tolist(), strict=True)) if conditions.per_sample else ()
    for name, values in conditions.per_sample.items():
        for time, replicate, value in values:
            if (time, replicate) not in samples:
                raise HfpnError(
                    f"{_title(table)} has no replicate {replicate} at time {time:g}, for which per_sample gives "
                    f"{name!r} a value. Use the table's own times and replicates."
                )
            found.setdefault((time, replicate), {})[name] = value
    return found


def _merged(times: Floats, origin: float) -> Floats:
    """The times, with those that differ only by rounding made equal: 32.2 − 8.2 is not quite 24."""
    distinct, place = np.unique(np.append(times, 0.0), return_inverse=True)
    opens_group = np.diff(distinct, prepend=-np.inf) > 1e-12 * (distinct + origin)
    return distinct[opens_group][np.cumsum(opens_group) - 1][place[:-1]]


def _title(table: Table) -> str:
    return table.source or "A table"


def names_to_match(net: Net, table: Table) -> tuple[Mapping[str, Sequence[str]], Mapping[str, Sequence[str]]]:
    """Each entity's gene names, and its own names.

    A genome has a gene for almost any short name, such as Pc, so there a protein or complex answers to its genes alone.
    """
    genome = len(table.names) > MANY_SERIES
    entities = net.entities.values()
    own = {e.name: () if genome and e.role.lower() in ("protein", "complex") else (e.name, e.label) for e in entities}
    return {entity.name: entity.genes for entity in entities}, own


def observations(
    net: Net, tables: Sequence[Table], observe: dict[str, Formula] | None
) -> tuple[dict[str, Formula], list[dict[str, str]]]:
    """What each series observes, and for each table its own name for each series that it has."""
    if observe is not None:
        if not observe:
            raise HfpnError("observe= is empty. Name a series and its entity, or leave it out to match by name.")
        # Where every series has its exact name, one that a table lacks is not another that is spelt much like it.
        exact = observe.keys() == {name for table in tables for name in table.names}
        columns = [
            {name: find_series(t, name) for name in observe if (name in t.names if exact else may_have(t, name))}
            for t in tables
        ]
        for name in observe:
            if not any(name in own for own in columns):
                find_series(tables[0], name)  # raises, with the nearest names
        return dict(observe), columns
    series_of: dict[str, str] = {}
    columns = [
        {
            series_of.setdefault(entity, own): own
            for own, entity in match_series(table, *names_to_match(net, table)).items()
        }
        for table in tables
    ]
    return {series: entity for entity, series in series_of.items()}, columns


def _points(table: Table, column: str, settings: Settings, logged: bool) -> list[tuple[float, int, float]]:
    """(time, cycle, value) for one series."""
    series, period, cycles = table.series(column), settings.period, 1
    times = series.times - settings.origin
    times[np.abs(times) < 1e-5 * min(abs(settings.origin), np.ptp(table.times))] = 0  # an origin typed to six places
    if period is not None:
        if np.ptp(table.times) > period * (1 + 1e-9):
            raise HfpnError(
                f"{_title(table)} spans {np.ptp(table.times):g}, which is more than one period of {period:g}. "
                "Leave out period=, which is for a table of a single cycle."
            )
        times, cycles = np.where(times < 0, times % period, times), 2
    elif (times < 0).any():
        raise HfpnError(
            f"{_title(table)} has a measurement at time {series.times[0]:g}, before the simulation starts at "
            f"{settings.origin:g}. Set origin={table.times.min():.15g} (--origin)."
        )
    if logged and (series.values <= 0).any():
        at = int(np.argmin(series.values))
        raise HfpnError(
            f"{_title(table)}: {column!r} is {series.values[at]:g} at time {series.times[at]:g}, and log-normal "
            "noise needs values above 0. Use noise_model='normal'."
        )
    return [
        (time + turn * (period or 0), turn, value)
        for turn in range(cycles)
        for time, value in zip(times.tolist(), series.values.tolist(), strict=True)
    ]
