"""The plot of a free-running simulation against the data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from hfpn_studio.figures.description import NEUTRAL, Key, Line, Panel, Plot, Points, colour, shortened, time_label

if TYPE_CHECKING:
    from hfpn_studio.estimation.assessment import Assessment, Curve
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit

MOST_SERIES = 48


def describe_fit(fit: Fit) -> Plot:
    return _against_data(fit.problem, fit.assessment, fit.verdict)


def describe_problem(problem: Problem, assessment: Assessment | None = None) -> Plot:
    """At the net's current values. Pass the `assessment` at those if it is at hand."""
    assessment = assessment or problem.assess()
    score = "" if math.isnan(assessment.r_squared) else f" (R² = {assessment.r_squared:.3f})"
    return _against_data(problem, assessment, f"The net at its current values{score}.")


def _against_data(problem: Problem, assessment: Assessment, title: str) -> Plot:
    scores = assessment.r_squared_by_series
    worst = set(sorted(scores, key=lambda name: (math.isnan(scores[name]), scores[name]))[:MOST_SERIES])
    by_series: dict[str, list[Curve]] = {name: [] for name in scores if name in worst}
    for curve in assessment.curves:
        by_series.get(curve.series, []).append(curve)
    experiments = dict.fromkeys(curve.experiment for curve in assessment.curves)
    colours = {name: colour(index) for index, name in enumerate(experiments)}
    panels = tuple(_panel(problem, curves, scores[name], colours) for name, curves in by_series.items())

    synthetic = [experiment.data.synthetic for experiment in problem.experiments]
    kind = "synthetic data" if all(synthetic) else "partly synthetic data" if any(synthetic) else "data"
    sources = dict.fromkeys(e.data.source for e in problem.experiments if e.data.source)
    caption = f"{problem.net.name}, against {kind}"
    caption += f" from {', '.join(sources)}." if sources and not all(synthetic) else "."
    if problem.settings.relative:
        caption += " Each curve is scaled to the units of its series."
    if len(worst) < len(scores):
        caption += f" Showing the {len(worst)} worst of {len(scores):,} series."
    legend = _legend(colours, kind, repeated=problem.settings.period is not None)
    return Plot(title, caption, time_label(problem.free_run.data.time_unit), panels, legend, problem.settings.origin)


def _panel(problem: Problem, curves: list[Curve], r_squared: float, colours: dict[str, str]) -> Panel:
    series, observed = curves[0].series, problem.net.find(curves[0].observes)
    target = getattr(observed, "label", "") or curves[0].observes
    title = shortened(series, 22) + (f" ({shortened(target, 18)})" if target != series else "")
    steps = getattr(observed, "kind", "") == "discrete" and not problem.free_run.averaged
    name = getattr(observed, "name", "")

    def label(experiment: str) -> str:
        return _experiment_label(experiment) if len(colours) > 1 else "simulation"

    return Panel(
        name=series,
        title=title if math.isnan(r_squared) else f"{title}, R² = {r_squared:.3f}",
        lines=tuple(
            Line(c.times, c.simulated, colours[c.experiment], steps, name=name, label=label(c.experiment))
            for c in curves
        ),
        points=tuple(
            Points(c.data_times[chosen], c.data[chosen], colours[c.experiment], hollow)
            for c in curves
            for hollow, chosen in ((False, ~c.repeated), (True, c.repeated))
            if chosen.any()
        ),
        value_label="" if problem.settings.relative else shortened(getattr(observed, "unit", "")),
    )


def _legend(colours: dict[str, str], kind: str, repeated: bool) -> tuple[Key, ...]:
    several = len(colours) > 1
    ink = NEUTRAL if several else colour(0)
    keys = [Key("simulation", ink), Key(kind, ink, "point")]
    if repeated:
        keys.append(Key("the same data, one period later", ink, "hollow"))
    if several:
        keys += [Key(_experiment_label(name), own) for name, own in colours.items()]
    return tuple(keys)


def _experiment_label(name: str) -> str:
    """An experiment that was given no name is known by its number."""
    return f"experiment {name}" if name.isdecimal() else shortened(name)
