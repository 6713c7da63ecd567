"""How a method got on: where the starts of a fit ended, where chains went, and how particles fared."""

from collections.abc import Sequence

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.fits.search import indifference
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.options import SCANS
from hfpn_studio.estimation.sampling.diagnostics import FEWEST_DRAWS, thinned
from hfpn_studio.estimation.sampling.paths import health_of
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.estimation.sampling.records import Health
from hfpn_studio.figures.description import (
    Key,
    Line,
    Panel,
    Plot,
    Points,
    Range,
    Rule,
    Scale,
    colour,
    range_of,
    shortened,
)
from hfpn_studio.figures.observed import experiment_keys, over_time
from hfpn_studio.figures.unknowns import choose
from hfpn_studio.selection.period_test import kept_rhythm

_MOST_STARTS, _MOST_TRACES, _MOST_MARKS = 1_000, 12, 60
_OBJECTIVES = {"map": "−2 log posterior", "maximum-likelihood": "−2 log likelihood", "least-squares": "Objective"}


def describe_starts(fit: Fit) -> Plot:
    objectives, close = np.array(fit.search.objectives), indifference(len(fit.estimates))
    ranks = thinned(len(objectives), _MOST_STARTS)
    gaps, agreed = objectives[ranks] - objectives[0], ranks < fit.agreed
    log = bool(gaps.max() > 10 * close)  # the best then needs a place above 0
    heights, label = gaps + log, _OBJECTIVES[fit.options.objective] + " above the best" + ", plus 1" * log
    places, rule = (ranks + 1).astype(float), Rule(close + log)
    looks = (agreed, colour(0), "as good as the best"), (~agreed, colour(1), "worse")
    panel = Panel(
        "",
        (),
        tuple(Points(places[own], heights[own], ink, label=label) for own, ink, _ in looks if own.any()),
        label,
        name="starts",
        rules=(rule,),
        across=Scale("rank", (0.5 - len(objectives) / 100, len(objectives) * 1.01 + 0.5), counts=True),
        log=log,
    )
    keys = [Key(words, ink, "point") for own, ink, words in looks if own.any()]
    keys.append(rule.key(f"within {close:.3g} of the best"))
    caption = f"{fit.agreed:,} of {len(objectives):,} starts ended as well as the best."
    caption += " A better fit may exist: try more starts." * (fit.agreed == 1)
    if (lost := fit.search.planned - len(objectives)) > 0 and fit.options.method not in SCANS:
        caption += f" {lost:,} more failed or did not finish."
    caption += " The estimate is not the best of these, but one that keeps the rhythm." * bool(kept_rhythm(fit))
    caption += f" Showing {len(ranks):,}, evenly spread." * (len(ranks) < len(objectives))
    return Plot(fit.verdict, caption, "Start, from the best to the worst", (panel,), tuple(keys))


def describe_traces(posterior: Posterior, chosen: Sequence[str] = ()) -> Plot:
    saved, traces, problem = posterior.sample.traces, posterior.traces, posterior.problem
    assert saved is not None and traces is not None
    r_hats = [posterior.sample.marginals[name].r_hat for name in posterior.names]
    order = -np.array([own or 0.0 for own in r_hats])
    which = "that come first" if saved.warming_up else "on which the chains agree least"
    shown, remark = choose(problem, chosen, order, _MOST_TRACES, which)
    steps, panels = saved.stride * np.arange(1.0, saved.length + 1), []
    keys = [Key(f"chain {number}", colour(at)) for at, number in enumerate(saved.chains)]
    for position in shown:
        name, r_hat, own = posterior.names[position], r_hats[position], traces[:, :, position].T
        log = problem.free_run.unknowns.priors[position].penalty().on_log_scale
        lines = (
            Line(steps, y, key.colour, label=key.label, fine=True, joins=True) for y, key in zip(own, keys, strict=True)
        )
        title = shortened(name, 22) + (
            "" if r_hat is None else f", R-hat {r_hat:.{3 if r_hat < 1.1 else 2 if r_hat < 10 else 0}f}"
        )
        panels.append(Panel(title, tuple(lines), name=name, limits=range_of(own, log), log=log))
    caption = f"{len(saved.chains)} of the {saved.all_chains:,} chains, with those that lie farthest from the rest"
    caption = f"All {saved.all_chains} chains" if len(saved.chains) == saved.all_chains else caption
    caption += f", once in {saved.stride:,} steps." if saved.stride > 1 else "."
    label = "Step of the last part of warm-up" if saved.warming_up else "Step after warm-up"
    return Plot(posterior.verdict, caption + remark, label, tuple(panels), tuple(keys))


def has_health(posterior: Posterior) -> bool:
    """Whether it was recorded, or the filter was streamed and so can be run again."""
    free_run, options = posterior.problem.free_run, posterior.options
    random = options.system_noise or free_run.averaged or free_run.equations.structure.random
    streamed = options.method == "particle-filter" and not random and Tally.suits(free_run.likelihood)
    return posterior.sample.health is not None or streamed


def describe_health(posterior: Posterior) -> Plot:
    problem, health = posterior.problem, posterior.sample.health or health_of(posterior)
    counts, few = (0.8, 1.3 * max(health.particles, FEWEST_DRAWS)), Rule(FEWEST_DRAWS)
    across, origin = None, problem.settings.origin
    if health.temperatures:
        across = Scale("temperature", range_of([np.array([*health.temperatures, 0.5])], True, 0.03), log=True)
    shown: list[tuple[str, Floats, Range, tuple[Rule, ...]]] = [
        ("Effective sample size", np.array(health.effective_sizes), counts, (few,)),
        ("Distinct ancestors", np.array(health.ancestors), counts, (few,) * bool(posterior.names and not across)),
        ("Moves accepted (%)", 100 * np.array(health.acceptance), (0.0, 100.0), ()),
    ]
    panels = []
    for title, values, limits, rules in (own for own in shown if own[1].size):
        lines = _health_lines(health, values, origin, title.lower())
        marked = (own for own in lines if len(own.times) <= _MOST_MARKS)
        points = tuple(Points(own.times, own.values, own.colour, label="") for own in marked)
        log = limits[0] > 0
        panels.append(Panel(title, lines, points, name=title, limits=limits, rules=rules, across=across, log=log))
    keys = [few.key(f"{FEWEST_DRAWS} particles, the fewest to trust")]
    if across is not None:
        caption = f"Of {health.particles:,} particles. Moves renew them, so few ancestors alone do no harm."
        return Plot(posterior.verdict, caption, "Temperature (1 is the posterior)", tuple(panels), tuple(keys))
    caption = f"Of {health.particles:,} particles, at each measurement."
    if posterior.sample.health is None and health.particles != posterior.options.particles:
        caption = f"Of the filter's first {health.particles:,} particles alone, at each measurement."
    caption += " The experiments are taken in turn." * (len(problem.experiments) > 1)
    return over_time(problem, posterior.verdict, caption, panels, [*keys, *experiment_keys(problem)])


def _health_lines(health: Health, values: Floats, origin: float, label: str) -> tuple[Line, ...]:
    if health.temperatures:
        return (Line(np.array(health.temperatures), values, colour(0), label=label, joins=True),)
    times, experiments = np.array(health.times) + origin, np.array(health.experiments)
    return tuple(
        Line(times[experiments == index], values[experiments == index], colour(index), label=label, joins=True)
        for index in np.unique(experiments).tolist()
    )
