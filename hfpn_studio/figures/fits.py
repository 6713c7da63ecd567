"""The plot of a free-running simulation against the data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.figures.description import Area, Key, Line, Plot, colour
from hfpn_studio.figures.observed import TAILS, against_data, ink_of, series_panel, with_noise, worst_series
from hfpn_studio.figures.tables import experiment_label

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.quality.assessment import Assessment, Curve

_NOISE = "90% of measurements, by the noise alone"


def describe_fit(fit: Fit, band: bool = False) -> Plot:
    """The `band` is that of the noise about the free run. A fit has no posterior to give one of the run itself."""
    return _free_run(fit.problem, fit.assessment, fit.verdict, band and not fit.problem.free_run.own)


def describe_problem(problem: Problem, assessment: Assessment | None = None) -> Plot:
    """At the net's current values. Pass the `assessment` at those if it is at hand."""
    assessment = assessment or problem.assess()
    score = "" if math.isnan(assessment.r_squared) else f" (R² = {assessment.r_squared:z.3f})"
    return _free_run(problem, assessment, f"The net at its current values{score}.", band=False)


def _free_run(problem: Problem, assessment: Assessment, title: str, band: bool) -> Plot:
    scores, free_run = assessment.r_squared_by_series, problem.free_run
    numbers = {conditions.name: index for index, conditions in enumerate(free_run.experiments)}
    by_series: dict[str, list[Curve]] = {name: [] for name in worst_series(scores)}
    for curve in assessment.curves:
        by_series.get(curve.series, []).append(curve)

    def line(curve: Curve) -> Line:
        observed = problem.net.find(curve.observes)
        steps = getattr(observed, "kind", "") == "discrete" and not free_run.averaged
        label = experiment_label(curve.experiment) if len(numbers) > 1 else "simulation"
        ink, name = colour(numbers[curve.experiment]), getattr(observed, "name", "")
        return Line(curve.times, curve.simulated, ink, steps, name=name, label=label)

    panels = []
    for series, curves in by_series.items():
        lines, remark = tuple(map(line, curves)), "" if math.isnan(scores[series]) else f", R² = {scores[series]:z.3f}"
        pairs = zip(curves, lines, strict=True) if band else ()
        areas = tuple(_noise(problem, assessment, series, numbers[curve.experiment], own) for curve, own in pairs)
        panels.append(series_panel(problem, series, remark, lines=lines, areas=areas))
    remarks = ["Each curve is scaled to the units of its series."] * problem.settings.relative
    remarks += ["The band leaves out the uncertainty of the estimates."] * band
    keys = [Key("simulation", ink_of(problem)), *[Key(_NOISE, ink_of(problem), "band")] * band]
    return against_data(problem, title, " ".join(remarks), panels, keys)


def _noise(problem: Problem, assessment: Assessment, series: str, experiment: int, line: Line) -> Area:
    given, model = problem.settings.noise, problem.settings.noise_model_of(series)
    formula, noise = given.get(series) if isinstance(given, dict) else given, np.array(assessment.noise[series])
    if isinstance(formula, str):
        scale = 1.0 if model == "lognormal" else assessment.scales[series]
        noise = assessment.trajectories[experiment].evaluate(formula) * scale
    low, high = with_noise(model, line.values, noise, np.array(TAILS)[:, None])
    return Area(line.times, low, high, line.colour, "90% of measurements", steps=line.steps)
