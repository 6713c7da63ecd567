"""The plots of data alone. Nothing here simulates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.data import Table
from hfpn_studio.data.units import convert, known_unit
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import NEUTRAL, Key, Panel, Plot, Points, colour, shortened, time_label

if TYPE_CHECKING:
    from hfpn_studio.model import Net
    from hfpn_studio.project import Project

MOST_SERIES = 48
EXCLUDED = Key("excluded", NEUTRAL, "cross")


def describe_table(table: Table) -> Plot:
    panels = tuple(
        Panel(shortened(name), points=tuple(points_of(table, name, 0, table.time_unit)), name=name)
        for name in table.names[:MOST_SERIES]
    )
    caption = "Synthetic data." if table.synthetic else "Each point is one replicate."
    if len(panels) < len(table.names):
        caption += f" Showing the first {len(panels)} of {len(table.names):,} series."
    return Plot(table.source or "Data", caption, time_label(table.time_unit), panels, excluded_key(panels))


def describe_experiments(project: Project, only: int | None = None, containing: str = "") -> Plot:
    """A panel for each series, with the observed ones first, and a colour for each experiment.

    It can be narrowed to `only` one experiment, and to the series with names `containing` a text.
    """
    net, observe = project.net, project.settings.observe or {}
    tables = [experiment.data for experiment in project.experiments]
    if not tables:
        raise HfpnError("The project has no data to plot. Add a table.")
    unit, columns = common_unit(net, tables), _columns(tables, observe)
    if only is not None:
        columns = {series: {only: own[only]} for series, own in columns.items() if only in own}
    columns = {series: own for series, own in columns.items() if containing.casefold() in series.casefold()}
    panels = tuple(
        Panel(
            series_title(net, series, str(observe.get(series, series))),
            points=tuple(points for at, name in own.items() for points in points_of(tables[at], name, at, unit)),
            name=series,
        )
        for series, own in islice(columns.items(), MOST_SERIES)
    )
    names = [experiment.conditions.name or str(number) for number, experiment in enumerate(project.experiments, 1)]
    keys = [
        Key(experiment_label(name), colour(at), "point")
        for at, name in enumerate(names)
        if len(names) > 1 and only in (None, at)
    ]
    caption = f"Each point is one replicate of the {kind_of_data(tables)}."
    if len(panels) < len(columns):
        caption += f" Showing the first {len(panels)} of {len(columns):,} series."
    title = ", ".join(dict.fromkeys(table.source for table in tables if table.source)) or "Data"
    label = time_label(net.time_unit or next((table.time_unit for table in tables if table.time_unit), ""))
    return Plot(title, caption, label, panels, (*keys, *excluded_key(panels)))


def common_unit(net: Net, tables: Sequence[Table]) -> str:
    """That to which a problem converts the tables' times."""
    return next(filter(known_unit, (net.time_unit, *(table.time_unit for table in tables))), "")


def _columns(tables: Sequence[Table], observe: Mapping[str, object]) -> dict[str, dict[int, str]]:
    """For each series, its name in each of the tables that has it."""
    columns: dict[str, dict[int, str]] = {series: {} for series in observe}
    for number, table in enumerate(tables):
        index, taken = table.name_index, set()
        for series in observe:
            found = [series] if series in table else [table.names[at] for at, _ in index.candidates(series)]
            if len(found) == 1:
                columns[series][number] = found[0]
                taken.add(found[0])
        for name in table.names:
            if name not in taken:
                columns.setdefault(name, {})[number] = name
    return {series: own for series, own in columns.items() if own}


def points_of(table: Table, series: str, experiment: int, unit: str) -> Iterator[Points]:
    """The measurements of one series, and then those that were excluded, with their times in `unit`."""
    row, own_unit, unit = table.values[table.names.index(series)], known_unit(table.time_unit), known_unit(unit)
    times = convert(table.times, own_unit, unit) if own_unit and unit else table.times
    excluded = {
        sample: own.value
        for own in table.excluded
        if own.series == series
        for sample in np.flatnonzero((table.times == own.time) & (table.replicates == own.replicate)).tolist()
    }
    kept = [at for at in np.lexsort((table.replicates, table.times)).tolist() if not np.isnan(row[at])]
    for samples, values, crossed in ((kept, row[kept], False), (list(excluded), np.array([*excluded.values()]), True)):
        if samples:
            ids = tuple((experiment, series, sample) for sample in samples)
            yield Points(times[samples], values, NEUTRAL if crossed else colour(experiment), crossed=crossed, ids=ids)


def excluded_key(panels: Sequence[Panel]) -> tuple[Key, ...]:
    return (EXCLUDED,) * any(points.crossed for panel in panels for points in panel.points)


def series_title(net: Net, series: str, observes: str) -> str:
    target = getattr(net.find(observes), "label", "") or observes
    return shortened(series, 22) + (f" ({shortened(target, 18)})" if target != series else "")


def kind_of_data(tables: Sequence[Table]) -> str:
    synthetic = [table.synthetic for table in tables]
    return "synthetic data" if all(synthetic) else "partly synthetic data" if any(synthetic) else "data"


def experiment_label(name: str) -> str:
    """An experiment that was given no name is known by its number."""
    return f"experiment {name}" if name.isdecimal() else shortened(name)
