"""The entities that no series observes, as a fit or a posterior has them."""

from collections.abc import Iterator

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.bands import RUNS, read, tree_of
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.expressions import names_in
from hfpn_studio.figures.description import Area, Key, Line, Panel, Plot, colour, shortened
from hfpn_studio.figures.observed import TAILS, experiment_keys, ink_of, label_in, over_time, quantiles
from hfpn_studio.figures.posteriors import runs_of
from hfpn_studio.figures.runs import label_of
from hfpn_studio.figures.tables import MOST_SERIES

_FEW_RUNS = 16


def hidden_entities(problem: Problem) -> list[str]:
    """One that is seen only in a formula with others, such as a total, is hidden too."""
    states = problem.free_run.equations.state_names
    seen = [{states[int(name[1:])] for name in names_in(tree) if name[0] == "x"} for tree in problem.free_run.observed]
    observed = set().union(*(own for own in seen if len(own) == 1))
    return [name for name in problem.net.entities if name not in observed]


def _courses(result: Fit | Posterior, names: list[str], runs: int) -> Iterator[tuple[str, Line, tuple[Area, ...]]]:
    problem = result.problem
    for index in range(len(problem.experiments)):
        if isinstance(result, Fit):
            run = result.trajectories[index]
            for name in names:
                steps = problem.net.entities[name].kind != "continuous" and not problem.free_run.averaged
                times, label = run.times + problem.settings.origin, label_in(problem, index, "simulation")
                yield name, Line(times, run[name], colour(index), steps, name=name, label=label), ()
            continue
        free_run = result.predictive.dynamics.free_run
        trees = [tree_of(free_run, name) for name in names]
        times, move = runs_of(result, index, trees, runs)
        for name, tree in zip(names, trees, strict=True):
            low, high, median = quantiles(read(free_run, tree, move), [*TAILS, 0.5])
            steps, label = problem.net.entities[name].kind != "continuous", label_in(problem, index, "median")
            band = Area(times, low, high, colour(index), "90% of free runs", steps=steps)
            yield name, Line(times, median, colour(index), steps, name=name, label=label), (band,)


def _changing_most(result: Fit | Posterior, names: list[str]) -> list[str]:
    """As many as a plot has room for, in their own order. A few runs tell which they are."""
    if len(names) <= MOST_SERIES:
        return names
    courses: dict[str, list[Floats]] = {name: [] for name in names}
    for name, line, _ in _courses(result, names, _FEW_RUNS):
        courses[name].append(line.values)

    def swing(name: str) -> float:
        values = np.nan_to_num(np.concatenate(courses[name]), posinf=0, neginf=0)
        return float(np.ptp(values) / (np.abs(values).max() or 1.0))

    kept = set(sorted(names, key=swing, reverse=True)[:MOST_SERIES])
    return [name for name in names if name in kept]


def describe_hidden(result: Fit | Posterior) -> Plot:
    problem, names = result.problem, hidden_entities(result.problem)
    kept = _changing_most(result, names)
    lines: dict[str, tuple[Line, ...]] = dict.fromkeys(kept, ())
    areas: dict[str, tuple[Area, ...]] = dict.fromkeys(kept, ())
    for name, line, bands in _courses(result, kept, RUNS):
        lines[name] += (line,)
        areas[name] += bands
    panels = [
        Panel(label_of(own), lines[name], (), shortened(own.unit), name=name, areas=areas[name])
        for name, own in problem.net.entities.items()
        if name in kept
    ]
    caption, ink = f"{problem.net.name}: the entities that no series observes, in the net's units.", ink_of(problem)
    if isinstance(result, Fit):
        caption += " Other values that fit as well may give other curves."
        keys = [Key("simulation", ink)]
    else:
        keys = [Key("median", ink), Key("90% of free runs", ink, "band")]
    if len(kept) < len(names):
        caption += f" Showing the {len(kept)} of {len(names):,} that change most."
    return over_time(problem, result.verdict, caption, panels, [*keys, *experiment_keys(problem)])
