"""The plot of a posterior's predictive bands against the data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hfpn_studio.figures.description import NEUTRAL, Key, Line, Panel, Plot, Points, colour, shortened, time_label
from hfpn_studio.figures.fits import MOST_SERIES

if TYPE_CHECKING:
    from hfpn_studio.estimation.sampling.posterior import Posterior


def describe_posterior(posterior: Posterior) -> Plot:
    problem = posterior.problem
    data, experiments, panels = problem.free_run.data, problem.free_run.experiments, []
    for number, series in enumerate(data.series[:MOST_SERIES]):
        lines, points = [], []
        for index in range(len(experiments)):
            own = ((data.experiment == index) & (data.series_of == number))[data.cell]
            if own.any():
                band = posterior.predictive.band(series, 0.9, None, True, index)
                lines.append(Line(band.times, band.median, colour(index), band=(band.lower, band.upper)))
                for hollow, chosen in ((False, own & ~data.repeated), (True, own & data.repeated)):
                    times = data.time[data.cell[chosen]] + problem.settings.origin
                    points += [Points(times, data.values[chosen], colour(index), hollow)] * bool(chosen.any())
        panels.append(Panel(shortened(series), tuple(lines), tuple(points), name=series))
    several, kind = (
        len(experiments) > 1,
        "synthetic data" if all(e.data.synthetic for e in problem.experiments) else "data",
    )
    ink = NEUTRAL if several else colour(0)
    legend = [Key("median", ink), Key("90% of new measurements", ink, "band"), Key(kind, ink, "point")]
    legend += [Key(shortened(own.name), colour(index)) for index, own in enumerate(experiments) if several]
    caption = f"{problem.net.name}, by {posterior.options.method}."
    if len(panels) < len(data.series):
        caption += f" Showing the first {len(panels)} of {len(data.series):,} series."
    return Plot(posterior.verdict, caption, time_label(data.time_unit), tuple(panels), tuple(legend))
