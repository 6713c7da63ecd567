"""The measurements of all experiments as one list of points, in the net's time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.data import Table, find_series, match_series, may_have
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.experiment import Settings
from hfpn_studio.expressions import identifier
from hfpn_studio.model import Formula, Net


class Cells(NamedTuple):
    """Replicate means, in order of experiment, series and time."""

    experiment: Ints
    series: Ints
    time: Floats
    mean: Floats


class Measurements:
    """A *cell* is one series at one time in one experiment, and a *point* is one replicate in a cell.

    With a period, every point appears once in each of two cycles, and each copy has weight 1/2.
    """

    def __init__(self, net: Net, tables: Sequence[Table], settings: Settings) -> None:
        tables = [table.in_time_unit(net.time_unit) for table in tables]
        self.observe, self.columns = _matches(net, tables, settings.observe)
        self.series = list(self.observe)
        self.formulas = [
            identifier(net[target].name) if isinstance(target, str) and target in net else target
            for target in self.observe.values()
        ]
        self.weight = 1.0 if settings.period is None else 0.5
        found = [
            (experiment, self.series.index(name), time, cycle, value)
            for experiment, (table, columns) in enumerate(zip(tables, self.columns, strict=True))
            for name, column in columns.items()
            for time, cycle, value in _points(table, column, settings)
        ]
        points = np.array(sorted(found)).reshape(-1, 5)
        cells, self.cell = np.unique(points[:, :3], axis=0, return_inverse=True)
        self.values: Floats = points[:, 4]
        self.repeated = points[:, 3] > 0
        self.count = int((~self.repeated).sum())

        self.experiment: Ints = cells[:, 0].astype(np.int64)  # of each cell, as are the next four
        self.series_of: Ints = cells[:, 1].astype(np.int64)
        self.time: Floats = cells[:, 2]
        self.replicates = np.bincount(self.cell)
        self.means: Floats = np.bincount(self.cell, self.values) / self.replicates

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
        self.span = float(self.time.max()) or 1.0


def _title(table: Table) -> str:
    return table.source or "A table"


def _matches(
    net: Net, tables: Sequence[Table], observe: dict[str, Formula] | None
) -> tuple[dict[str, Formula], list[dict[str, str]]]:
    """What each series observes, and for each table its own name for each series that it has."""
    if observe is not None:
        if not observe:
            raise HfpnError("observe= is empty. Name a series and its entity, or leave it out to match by name.")
        columns = [{name: find_series(table, name) for name in observe if may_have(table, name)} for table in tables]
        for name in observe:
            if not any(name in own for own in columns):
                find_series(tables[0], name)  # raises, with the nearest names
        return dict(observe), columns
    genes = {name: entity.genes for name, entity in net.entities.items()}
    names = {name: (name, entity.label) for name, entity in net.entities.items()}
    series_of: dict[str, str] = {}
    columns = [
        {series_of.setdefault(entity, own): own for own, entity in match_series(table, genes, names).items()}
        for table in tables
    ]
    return {series: entity for entity, series in series_of.items()}, columns


def _points(table: Table, column: str, settings: Settings) -> list[tuple[float, int, float]]:
    """(time, cycle, value) for one series."""
    series, period, cycles = table.series(column), settings.period, 1
    times = series.times - settings.origin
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
            f"{settings.origin:g}. Set origin={table.times.min():g} (--origin)."
        )
    if settings.noise_model == "lognormal" and (series.values <= 0).any():
        at = int(np.argmin(series.values))
        raise HfpnError(
            f"{_title(table)}: {column!r} is {series.values[at]:g} at time {series.times[at]:g}, and log-normal "
            "noise needs values above 0. Use noise_model='normal'."
        )
    return [
        (time + cycle * (period or 0), cycle, value)
        for cycle in range(cycles)
        for time, value in zip(times.tolist(), series.values.tolist(), strict=True)
    ]
