"""Small plots of the series as they would be loaded."""

import html
from collections.abc import Mapping

import numpy as np

from hfpn_studio.data import Table
from hfpn_studio.figures.description import Line, Panel, Plot, Points, colour, shortened, time_label
from hfpn_studio.gui.theme import theme

MOST_PANELS = 12


def describe_series(tables: Mapping[str, Table], titles: Mapping[str, str]) -> Plot:
    """A panel for each series in `titles`, with the replicates of each table and a line through their means."""
    panels = []
    for name, title in list(titles.items())[:MOST_PANELS]:
        lines, points = [], []
        for index, table in enumerate(tables.values()):
            if name in table.names:
                series = table.series(name)
                times, place, counts = np.unique(series.times, return_inverse=True, return_counts=True)
                means = np.bincount(place, series.values) / counts
                lines.append(Line(times, means, colour(index), label="Mean"))
                points.append(Points(series.times, series.values, colour(index)))
        if points:
            panels.append(Panel(title, tuple(lines), tuple(points), name=name))
    return Plot("Data", "", time_label(next(iter(tables.values())).time_unit), tuple(panels))


def legend(tables: Mapping[str, Table]) -> str:
    """As rich text."""
    keys = (
        f"<span style='color:{theme.curve(colour(index))}'>●</span>&nbsp;{html.escape(shortened(name, 18))}"
        for index, name in enumerate(list(tables)[:6])
    )
    return " &nbsp; ".join(keys) + " …" * (len(tables) > 6) if len(tables) > 1 else ""
