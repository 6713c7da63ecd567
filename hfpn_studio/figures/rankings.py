"""The perturbed paths of rival nets against the data, side by side."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hfpn_studio.figures.description import NEUTRAL, Key, Line, Panel, Plot, colour, shortened
from hfpn_studio.figures.fits import describe_fit

if TYPE_CHECKING:
    from hfpn_studio.selection.ranking import Ranking, Row

MOST_NETS, MOST_SERIES = 4, 12
_PATHS = 20
_INK = "#000000"


@dataclass(frozen=True, eq=False)
class SideBySide(Plot):
    """A column for each net, and a row for each series."""

    columns: int = 1

    def grid(self, most_columns: int) -> tuple[int, int]:
        return len(self.panels) // self.columns, self.columns


def describe_ranking(ranking: Ranking) -> Plot:
    rows = ranking[:MOST_NETS]
    plots = [describe_fit(row.fit) for row in rows]
    experiments = list(dict.fromkeys(curve.experiment for curve in rows[0].fit.curves))
    order = {panel.name: at for at, panel in enumerate(plots[0].panels)}
    columns = [
        [_panel(row, own) for own in sorted(plot.panels, key=lambda own: order.get(own.name, len(order)))[:MOST_SERIES]]
        for row, plot in zip(rows, plots, strict=True)
    ]
    panels = []
    for across in zip(*columns, strict=False):
        lows, highs = zip(*(panel.value_range() for panel in across), strict=True)
        panels += [replace(panel, limits=(min(lows), max(highs))) for panel in across]

    scores = "; ".join(f"{shortened(row.name)}: {row.monte_carlo_bic:,.1f}" for row in rows)
    size = "as published" if ranking.options.as_published else f"at ε = {ranking.options.perturbation:g}"
    caption = f"Monte Carlo BIC {size}, best on the left. {scores}."
    if len(ranking) > len(rows):
        caption += f" Showing the best {len(rows)} of {len(ranking)} nets."
    if (count := len(rows[0].fit.scales)) > MOST_SERIES:
        caption += f" Showing {MOST_SERIES} of {count:,} series."
    ink = NEUTRAL if len(experiments) > 1 else colour(0)
    legend = [Key("perturbed runs", ink, pinned=True), Key("the fit", _INK)]
    legend += [
        replace(key, colour=_INK) if key.mark != "line" and ink != NEUTRAL else key for key in plots[0].legend[1:]
    ]
    first = plots[0]
    return SideBySide(
        ranking.verdict, caption, first.time_label, tuple(panels), tuple(legend), first.origin, columns=len(rows)
    )


def _panel(row: Row, panel: Panel) -> Panel:
    """From the panel of the fit, whose lines are in the order of the experiments."""
    paths = [own for own in row.paths if own.series == panel.name]
    perturbed = [
        Line(own.times, values, line.colour, line.steps, pinned=True)
        for own, line in zip(paths, panel.lines, strict=True)
        for values in own.values[:_PATHS]
    ]
    alone = len(row.fit.problem.experiments) == 1
    return replace(
        panel,
        name=f"{row.name}: {panel.name}",
        title=f"{shortened(row.name, 26)}: {shortened(panel.name, 12)}",
        lines=(*perturbed, *(replace(line, colour=_INK) for line in panel.lines)),
        points=tuple(replace(points, colour=_INK) if alone else points for points in panel.points),
    )
