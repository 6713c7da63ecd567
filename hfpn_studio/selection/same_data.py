"""Scores can be compared only if they are of the same measurements, weighted alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.data.units import convert, known_unit
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.likelihoods.likelihood import noise_of_each
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.listing import quoted


class _Measured(NamedTuple):
    """One series in one experiment. Its name and its place do not matter."""

    name: str
    points: Floats  # (2, point): times and values, in order
    noise: float | None  # if it was stated as a number


def distinct_names(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """A name that has been used gets a number."""
    found = list(taken)
    for name in names:
        choices = (name if number == 1 else f"{name} ({number})" for number in range(1, len(found) + 2))
        found.append(next(choice for choice in choices if choice not in found))
    return found[len(taken) :]


def require_same_data(problems: Sequence[Problem]) -> None:
    names = distinct_names([problem.net.name for problem in problems])
    for name, other in zip(names[1:], problems[1:], strict=True):
        if reason := _difference(problems[0], other, names[0], name):
            raise HfpnError(
                f"{names[0]!r} and {name!r} are not fitted to the same data, so their scores cannot be compared: "
                f"{reason}. Fit every net to the same series of the same table, with the same noise and period."
            )


def _measured(problem: Problem, unit: str) -> list[_Measured]:
    data, found = problem.free_run.data, []
    stated = dict(zip(data.series, noise_of_each(data.series, problem.settings.noise), strict=True))
    for experiment, columns in zip(problem.experiments, data.columns, strict=True):
        table = experiment.data.in_time_unit(unit)
        for name, column in columns.items():
            series, noise = table.series(column), stated[name]
            points = np.array([series.times, series.values])[:, np.lexsort((series.values, series.times))]
            found += [_Measured(name, points, noise if isinstance(noise, float) else None)] * bool(points.size)
    return found


def _difference(first: Problem, second: Problem, first_name: str, second_name: str) -> str:
    unit, other_unit = (known_unit(problem.free_run.data.time_unit) for problem in (first, second))
    left, unmatched, pairs = _measured(second, unit), [], []
    for own in _measured(first, unit):
        same = (
            at
            for at, other in enumerate(left)
            if other.points.shape == own.points.shape and np.allclose(other.points, own.points, rtol=1e-9, atol=0)
        )
        if (at := next(same, None)) is None:
            unmatched.append(own)
        else:
            pairs.append((own, left.pop(at)))
    for own in unmatched:
        for other in left:
            if other.name == own.name:
                counts = own.points.shape[1], other.points.shape[1]
                if counts[0] != counts[1]:
                    return f"series {own.name!r} has {counts[0]} measurements in one and {counts[1]} in the other"
                same_times = np.allclose(own.points[0], other.points[0], rtol=1e-9, atol=0)
                return f"series {own.name!r} has different {'values' if same_times else 'times'}"
    for name, extra in ((first_name, unmatched), (second_name, left)):
        if extra:
            return f"only {name!r} has the measurements of {quoted(list(dict.fromkeys(own.name for own in extra)))}"

    if (counts := (first.free_run.data.count, second.free_run.data.count))[0] != counts[1]:
        return f"one has a sample size of {counts[0]} and the other of {counts[1]}"
    if (one := first.free_run.own) and (two := second.free_run.own):
        for name in {name for own in one.samples for name in own.read} & {n for own in two.samples for n in own.read}:
            ours, theirs = (sorted(own[name].tobytes() for own in side.samples if name in own) for side in (one, two))
            if ours != theirs:
                return f"column {name!r}, which both likelihoods read, has different values"

    period, other_period = first.settings.period, second.settings.period
    if other_period and unit and other_unit:
        other_period = float(convert(np.array(other_period), other_unit, unit))
    if not math.isclose(period or 0, other_period or 0):
        return f"one has period={period} and the other period={other_period}, which weights the measurements otherwise"
    for own, other in pairs if first.settings.noise_model == second.settings.noise_model else ():
        if own.noise and other.noise and not math.isclose(own.noise, other.noise):
            return f"series {own.name!r} is weighted by noise={own.noise:g} in one and {other.noise:g} in the other"
    return ""
