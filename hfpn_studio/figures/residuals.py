"""How far each measurement lies from its prediction, in standard deviations."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.likelihood import Score
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.figures.description import Key, Line, Panel, Plot, Points, Rule, colour, shortened
from hfpn_studio.figures.observed import (
    against_data,
    at_points,
    experiment_keys,
    ink_of,
    label_in,
    measured_in,
    over_time,
    worst_series,
)
from hfpn_studio.selection.criteria import estimate_of

_USUAL = 2.0  # standard deviations
_RULES = (Rule(-_USUAL), Rule(0.0, dash=0), Rule(_USUAL))
_RULE_KEY = _RULES[0].key("± 2 standard deviations")


def _standardised(problem: Problem, score: Score) -> Floats:
    """For each point, by the mean and the spread that the runs give a new measurement."""
    likelihood, cell = problem.free_run.likelihood, problem.free_run.data.cell
    usable = np.isfinite(score.log_likelihood)
    if not usable.any():
        return np.full(len(cell), np.nan)
    with np.errstate(all="ignore"):
        fitted = score.fitted[usable]
        spread = np.sqrt(fitted.var(axis=0) + np.square(score.noise[usable]).mean(axis=0))
        return (likelihood.points - fitted.mean(axis=0)[cell]) / spread[cell]


def of_posterior(posterior: Posterior) -> Floats:
    return _standardised(posterior.problem, posterior.predictive.score)


def worst_by(problem: Problem, residuals: Floats) -> list[str]:
    data = problem.free_run.data
    series = data.series_of[data.cell]
    squares = np.bincount(series, np.square(np.clip(residuals, -1e100, 1e100))) / np.bincount(series)
    return worst_series(dict(zip(data.series, (-squares).tolist(), strict=True)))


def describe_residuals(result: Fit | Posterior) -> Plot:
    problem = result.problem
    free_run, data = problem.free_run, problem.free_run.data
    if isinstance(result, Fit):
        score = free_run.likelihood.score(free_run.predict(estimate_of(result), Pace(problem.model_step)))
        residuals, remark = _standardised(problem, score), "Measured minus fitted, in standard deviations of the noise"
    else:
        residuals, remark = (
            of_posterior(result),
            "Measured minus predicted, in standard deviations of a new measurement",
        )
    means, panels = np.bincount(data.cell, residuals) / data.replicates, []
    for series in worst_by(problem, residuals):
        lines = []
        for index, own in measured_in(problem, series):
            cells, label = np.unique(data.cell[own]), label_in(problem, index, "mean")
            times = data.time[cells] + problem.settings.origin
            lines.append(Line(times, means[cells], colour(index), label=label, pinned=True, joins=True))
        points = [replace(own, label="residual") for own in at_points(problem, series, residuals)]
        panels.append(_panel(series, "Residual", lines, points))
    logged, laplace = free_run.likelihood.logged, free_run.likelihood.laplace[data.series_of[data.cell]]
    remark += ", on a log scale" * bool(logged.any()) + " for some series" * bool(np.ptp(1 * logged)) + "."
    remark += _beyond(residuals[~data.repeated], float(np.where(laplace, 0.059, 0.046).mean()))
    keys = [Key("mean at each time", ink_of(problem), pinned=True), _RULE_KEY]
    return against_data(problem, result.verdict, remark, _on_one_axis(panels), keys)


def describe_innovations(posterior: Posterior) -> Plot:
    problem, saved = posterior.problem, posterior.sample.innovations
    by_series: dict[str, list[Points]] = {}
    for own in saved:
        times, values = np.array(own.times) + problem.settings.origin, np.array(own.values)
        by_series.setdefault(own.series, []).append(Points(times, values, colour(own.experiment), label="innovation"))
    sizes = {name: -float(np.abs(np.concatenate([p.values for p in own])).mean()) for name, own in by_series.items()}
    panels = [
        _panel(name, "Innovation", [Line(p.times, p.values, p.colour, pinned=True) for p in own], own)
        for name, own in ((name, by_series[name]) for name in worst_series(sizes))
    ]
    caption = "Each replicate mean minus the filter's prediction from those before it, in standard deviations."
    caption += _beyond(np.concatenate([own.values for own in saved]), 0.046)
    if len(panels) < len(by_series):
        caption += f" Showing the {len(panels)} worst of {len(by_series):,} series."
    keys = [Key("innovation", ink_of(problem), "point"), _RULE_KEY, *experiment_keys(problem)]
    return over_time(problem, posterior.verdict, caption, _on_one_axis(panels), keys)


def _beyond(values: Floats, expected: float) -> str:
    count = int((np.abs(values) > _USUAL).sum())
    chance = f"{expected * len(values):,.0f}"
    return f" {count:,} of {len(values):,} lie{'s' * (count == 1)} beyond 2, where chance would put about {chance}."


def _panel(series: str, label: str, lines: Sequence[Line], points: Sequence[Points]) -> Panel:
    return Panel(shortened(series), tuple(lines), tuple(points), label, name=series, rules=_RULES)


def _on_one_axis(panels: list[Panel]) -> list[Panel]:
    """It is even about 0. A series that is far off gets its own, and does not flatten the others."""
    reaches = [max(3.0, *map(abs, panel.value_range())) for panel in panels]
    common = max(reach for reach in reaches if reach <= 3 * min(reaches))
    return [
        replace(panel, limits=(-max(reach, common), max(reach, common)), shares="residuals" * (reach <= common))
        for panel, reach in zip(panels, reaches, strict=True)
    ]
