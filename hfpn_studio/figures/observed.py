"""What all plots of a problem against its data have in common."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.data.cells import PASTED
from hfpn_studio.estimation.problems.experiment import LAPLACE, LOGGED
from hfpn_studio.figures.description import NEUTRAL, Key, Panel, Plot, Points, colour, shortened, time_label
from hfpn_studio.figures.tables import (
    MOST_SERIES,
    common_unit,
    excluded_key,
    experiment_label,
    kind_of_data,
    points_of,
    series_title,
)

if TYPE_CHECKING:
    from hfpn_studio.estimation.problems.problem import Problem

TAILS = (0.05, 0.95)


def worst_series(scores: Mapping[str, float]) -> list[str]:
    """As many as a plot has room for, in their own order. The lower a score, the worse."""
    worst = set(sorted(scores, key=lambda name: (math.isnan(scores[name]), scores[name]))[:MOST_SERIES])
    return [name for name in scores if name in worst]


def measured_in(problem: Problem, series: str) -> Iterator[tuple[int, Mask]]:
    """Each experiment that has the series, with its share of all the points."""
    data = problem.free_run.data
    cells = data.series_of == data.series.index(series)
    for index in np.unique(data.experiment[cells]).tolist():
        yield index, (cells & (data.experiment == index))[data.cell]


def at_points(problem: Problem, series: str, values: Floats) -> list[Points]:
    """Of values for all the problem's points. The copies that `period` adds are hollow."""
    data, origin = problem.free_run.data, problem.settings.origin
    return [
        Points(data.time[data.cell[chosen]] + origin, values[chosen], colour(index), hollow)
        for index, own in measured_in(problem, series)
        for hollow, chosen in ((False, own & ~data.repeated), (True, own & data.repeated))
        if chosen.any()
    ]


def _excluded(problem: Problem, series: str) -> Iterator[Points]:
    tables, origin, period = [own.data for own in problem.experiments], problem.settings.origin, problem.settings.period
    for index, (table, columns) in enumerate(zip(tables, problem.free_run.data.columns, strict=True)):
        if table.excluded and series in columns:
            for points in points_of(table, columns[series], index, common_unit(problem.net, tables)):
                early = points.times < origin
                times = np.where(early, (points.times - origin) % period + origin, points.times) if period else None
                yield from [points if times is None else replace(points, times=times)] * points.crossed


def series_panel(problem: Problem, series: str, remark: str = "", **shown: Any) -> Panel:
    """With its measurements, and whatever else is `shown`."""
    data = problem.free_run.data
    observes = str(data.observe[series])
    return Panel(
        name=series,
        title=series_title(problem.net, series, observes) + remark,
        points=(*at_points(problem, series, data.values), *_excluded(problem, series)),
        value_label="" if problem.settings.relative else shortened(getattr(problem.net.find(observes), "unit", "")),
        **shown,
    )


def ink_of(problem: Problem) -> str:
    """For a key that stands for all the experiments."""
    return NEUTRAL if len(problem.experiments) > 1 else colour(0)


def label_in(problem: Problem, index: int, what: str) -> str:
    """Of a curve, for the read-out."""
    experiments = problem.free_run.experiments
    return f"{what}, {experiment_label(experiments[index].name)}" if len(experiments) > 1 else what


def experiment_keys(problem: Problem) -> list[Key]:
    experiments = problem.free_run.experiments
    return [Key(experiment_label(own.name), colour(at)) for at, own in enumerate(experiments) if len(experiments) > 1]


def data_keys(problem: Problem, panels: Sequence[Panel]) -> list[Key]:
    ink = ink_of(problem)
    keys = [Key(kind_of_data([own.data for own in problem.experiments]), ink, "point")]
    if problem.settings.period is not None:
        keys.append(Key("the same data, one period later", ink, "hollow"))
    return [*keys, *excluded_key(panels), *experiment_keys(problem)]


def source_of(problem: Problem) -> str:
    """A sentence that names the net and the data."""
    tables = [own.data for own in problem.experiments]
    sources = dict.fromkeys(table.source.replace(PASTED, PASTED.lower()) for table in tables if table.source)
    named = f" from {', '.join(sources)}" if sources and not all(table.synthetic for table in tables) else ""
    return f"{problem.net.name}, against {kind_of_data(tables)}{named}."


def over_time(problem: Problem, title: str, caption: str, panels: Sequence[Panel], keys: Sequence[Key]) -> Plot:
    label = time_label(problem.free_run.data.time_unit)
    return Plot(title, caption, label, tuple(panels), tuple(keys), problem.settings.origin)


def against_data(problem: Problem, title: str, remark: str, panels: Sequence[Panel], keys: Sequence[Key]) -> Plot:
    """Of panels for the `worst_series`."""
    caption, count = f"{source_of(problem)} {remark}".strip(), len(problem.free_run.data.series)
    if len(panels) < count:
        caption += f" Showing the {len(panels)} {'first' if problem.free_run.own else 'worst'} of {count:,} series."
    return over_time(problem, title, caption, panels, [*keys, *data_keys(problem, panels)])


def with_noise(model: str, values: Floats, noise: Floats | float, shares: Floats) -> Floats:
    """The measurements below which these shares would fall, given the values and the noise's standard deviation."""
    if model in LAPLACE:
        errors = noise * np.copysign(np.log(2 * np.minimum(shares, 1 - shares)), shares - 0.5) / math.sqrt(2)
    else:
        errors = noise * np.vectorize(NormalDist().inv_cdf, otypes=[float])(shares)
    with np.errstate(over="ignore", invalid="ignore"):
        return values * np.exp(errors) if model in LOGGED else values + errors


def quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """(share, time) of values (run, time). Each is a value that some run had, or NaN where all failed."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    ranks = np.ceil(np.outer(shares, np.isfinite(ordered).sum(axis=0)) - 1e-9).astype(np.int64) - 1
    return np.take_along_axis(ordered, np.maximum(ranks, 0), axis=0)
