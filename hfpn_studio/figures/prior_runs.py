"""Runs at draws from the priors, against the data: whether a fit has a chance."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.likelihoods.likelihood import Score
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, Pace, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.figures.description import Area, Key, Line, Panel, Plot, colour, range_of, shortened
from hfpn_studio.figures.observed import (
    TAILS,
    against_data,
    ink_of,
    label_in,
    measured_in,
    quantiles,
    series_panel,
    worst_series,
)

RUNS, _FEWEST_RUNS, _SAMPLES, _TIMES = 256, 32, 5, 161
_WORK = 1e9  # entities times steps, of all the runs
_REACHED, _USUAL = 0.9, 0.7  # the shares of a series' times within all the runs, and within their middle 90%
_FAR = 30  # a ratio between the runs and the data that calls for a log axis
_OUTER, _INNER = 0.12, 0.2  # opacities


class _Runs(NamedTuple):
    """For each experiment, the table's times and the series (run, series, time) in the table's units."""

    times: list[Floats]
    values: list[Floats]
    score: Score


def _draws(problem: Problem, pace: Pace) -> Values:
    """A Latin hypercube, so that each prior's tails are tried. It is the same every time."""
    free_run, nothing = problem.free_run, Values([], np.zeros((0, 1)))
    batches = (free_run.batch(index, nothing, pace, settle=False) for index in range(len(problem.experiments)))
    work = sum(map(free_run.engine.work, batches)) * (1 + 20 * free_run.settles)
    count = int(np.clip(_WORK / max(work, 1), _FEWEST_RUNS, RUNS)) if problem.unknowns else 1
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(count), (len(problem.unknowns), 1)), axis=1)
    return Coordinates(free_run.unknowns).values(ndtri((ranks.T + 0.5) / count))


def _run(problem: Problem) -> _Runs:
    free_run, data = problem.free_run, problem.free_run.data
    pace = Pace(problem.model_step, most_steps=TRIAL_STEPS)
    times = [np.union1d(np.linspace(0, measured[-1] or data.span, _TIMES), measured) for measured in data.times]
    batches = free_run.batches(_draws(problem, pace), pace)
    batches = [batch._replace(times=own) for batch, own in zip(batches, times, strict=True)]
    outcomes = [free_run.run(batch, pace) for batch in batches]
    score = free_run.likelihood.score(free_run.prediction_of(batches, outcomes))
    found = (free_run.read(free_run.observed, *own) for own in zip(batches, outcomes, strict=True))
    scaled = [own * score.scales[:, :, None] for own in found]
    return _Runs([own + problem.settings.origin for own in times], scaled, score)


def _sides(problem: Problem, score: Score, shares: tuple[float, float]) -> Floats:
    """For each cell: 1 if its mean lies above this part of the runs by more than two of its errors, −1 if below."""
    likelihood, data = problem.free_run.likelihood, problem.free_run.data
    # A level of noise from the residuals would excuse any run, so a typical one stands in for it.
    typical, given = 0.3 * likelihood.spread[data.series_of], quantiles(score.noise, [0.5])[0]
    noise = np.where(likelihood.from_residuals[data.series_of] | np.isnan(given), typical, given)
    (low, high), room = quantiles(score.fitted, shares), 2 * noise / np.sqrt(data.replicates)
    return np.where(likelihood.means < low - room, -1.0, np.where(likelihood.means <= high + room, 0.0, 1.0))


def _swings_as_widely(problem: Problem, score: Score, series: str) -> bool:
    """Whether the series varies about as much, for its size, as some run. In arbitrary units, no size is too far."""
    likelihood, data = problem.free_run.likelihood, problem.free_run.data
    own = data.series_of == data.series.index(series)
    values = np.vstack([likelihood.means[own], score.fitted[:, own]])
    swings = values.std(axis=1) / (1.0 if likelihood.logged[data.series.index(series)] else np.abs(values).mean(axis=1))
    return bool((swings[1:] <= swings[0]).any() and (swings[1:] >= swings[0]).any())


def _listed(names: list[str]) -> str:
    shown = [shortened(name) for name in names[:3]] + [f"{len(names) - 3:,} more"] * (len(names) > 3)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _verdict(problem: Problem, score: Score, failed: int) -> tuple[str, dict[str, float]]:
    """And each series' share of times that the usual runs reach."""
    data, count = problem.free_run.data, len(score.fitted)
    beyond, unusual = _sides(problem, score, (0.0, 1.0)), _sides(problem, score, TAILS)
    reached, usual = (np.bincount(data.series_of, own == 0) / np.bincount(data.series_of) for own in (beyond, unusual))
    shares = dict(zip(data.series, (reached + usual).tolist(), strict=True))
    missed = [data.series[at] for at in np.argsort(reached, kind="stable") if reached[at] < _REACHED]
    rare = [data.series[at] for at in np.argsort(usual, kind="stable") if usual[at] < _USUAL]
    if failed == count:
        where = "Every run from the priors" if problem.unknowns else "No value has a prior, and the net's own run"
        return f"{where} failed, so nothing reaches the data. Look for a value that grows without bound.", shares
    if not problem.unknowns:
        outcome = f"misses {_listed(missed)}" if missed else "reaches the data"
        return f"No value has a prior, so there is only the net's own run. It {outcome}.", shares
    if missed and problem.settings.relative and all(_swings_as_widely(problem, score, name) for name in missed):
        return (
            f"The priors may reach the data: their runs swing as widely, but none has the timing of {_listed(missed)}. "
            "That is usual for a rhythm, and only a fit can tell."
        ), shares
    if missed:
        own = beyond[data.series_of == data.series.index(missed[0])]
        side = " or ".join(word for word, sign in (("above", 1), ("below", -1)) if sign in own)
        return (
            f"The priors do not seem to reach {_listed(missed)}. At {np.count_nonzero(own):,} of {len(own):,} times, "
            f"{shortened(missed[0])} lies {side} all {count - failed} runs. Widen the priors, or check the net."
        ), shares
    if rare:
        return f"The priors reach the data, but only unusual runs reach {_listed(rare)}.", shares
    return f"The priors can reach the data: {np.mean(unusual == 0):.0%} lie in or near the band of their runs.", shares


def _shown(problem: Problem, runs: _Runs, series: str) -> Iterator[tuple[list[Line], list[Area]]]:
    alone = len(problem.experiments) == 1  # or else so much would overlap that none could be read
    for index, _ in measured_in(problem, series):
        times, values = runs.times[index], runs.values[index][:, problem.free_run.data.series.index(series)]
        ink, (lowest, low, median, high, highest) = colour(index), quantiles(values, [0.05, 0.25, 0.5, 0.75, 0.95])
        if not problem.unknowns:
            yield [Line(times, median, ink, label=label_in(problem, index, "simulation"))], []
            continue
        samples = values[np.isfinite(values).all(axis=1)][: _SAMPLES if alone else 2]
        lines = [Line(times, own, ink, pinned=True, fine=True) for own in samples]
        areas = [Area(times, lowest, highest, ink, "90% of runs", _OUTER)]
        areas += [Area(times, low, high, ink, "50% of runs", _INNER)] * alone
        yield [*lines, Line(times, median, ink, label=label_in(problem, index, "median"))], areas


def _panel(problem: Problem, runs: _Runs, series: str) -> Panel:
    """Runs may be any number of times the data, which must still be seen."""
    lines, areas = (
        tuple(own for part in parts for own in part) for parts in zip(*_shown(problem, runs, series), strict=True)
    )
    panel = series_panel(problem, series, lines=lines, areas=areas)
    data = np.concatenate([own.values for own in panel.points if not own.crossed])
    medians, size = [own.values for own in lines if not own.fine], float(np.abs(data).max()) or 1.0
    edges = [*medians, *(edge for own in areas for edge in (own.low, own.high))]
    middle, top = (float(np.nan_to_num(np.abs(np.concatenate(own))).max()) for own in (medians, edges))
    if data.min() > 0 and top > 0 and (top > _FAR * size or middle > 5 * size or top < size / _FAR):
        floor, ceiling = min(data.min(), middle or size) / 100, max(size, middle) * 1e4
        kept = [np.clip(own[own > 0], floor, ceiling) for own in edges]
        return replace(panel, log=True, limits=range_of([np.sort(own) for own in (data, *kept)], True))
    reach = 3 * max(size, middle)
    return replace(panel, limits=range_of([np.zeros(1), data, *(np.clip(own, -reach, reach) for own in edges)]))


def describe_prior_runs(problem: Problem) -> Plot:
    with np.errstate(all="ignore"):
        runs, ink = _run(problem), ink_of(problem)
        count = len(runs.score.fitted)
        failed = int(np.any([np.isnan(own).all(axis=(1, 2)) for own in runs.values], axis=0).sum())
        title, shares = _verdict(problem, runs.score, failed)
        panels = [_panel(problem, runs, series) for series in worst_series(shares)]
    keys, remarks = [Key("simulation", ink)], []
    if problem.unknowns:
        keys = [
            Key("median", ink),
            *[Key("50% of runs", ink, "band", opacity=_INNER + _OUTER * (1 - _INNER))] * (len(runs.times) == 1),
            Key("90% of runs", ink, "band", opacity=_OUTER),
            Key("single runs", ink, pinned=True, fine=True),
        ]
        remarks = [f"{count} runs at draws from the priors" + f", of which {failed} failed" * bool(failed) + "."]
    remarks += ["Each run is scaled to the units of its series, so only its shape counts."] * problem.settings.relative
    remarks += ["Stochastic processes run at their mean rates."] * problem.free_run.averaged
    return against_data(problem, title, " ".join(remarks), panels, keys)
