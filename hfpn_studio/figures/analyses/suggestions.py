"""Suggested revisions: a fit before and after one, their gains, and where the unrevised net strains."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.figures.analyses.ranked import bar_panel, left_out
from hfpn_studio.figures.description import NEUTRAL, SOLID_OPACITY, Bars, Key, Line, Plot, colour
from hfpn_studio.figures.gallery import View
from hfpn_studio.figures.observed import against_data, ink_of, label_in, series_panel, worst_series

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.selection.revision.result import Candidate, Suggestions

_MOST_ROWS = 20
_BEFORE, _AFTER = "before", "after"


def views(found: Suggestions) -> dict[str, View]:
    shown = {}
    if found:
        about = "The net as it is, dashed, and with the best revision, each refitted and run freely."
        shown["before-and-after"] = View("Before and after", about, partial(describe_candidate, found, found[0]))
        about = "How much each revision improves the score, after the price of having tried so many. Over 6 is clear."
        shown["gains"] = View("Gains", about, partial(describe_gains, found))
    if found.residuals:
        about = (
            "To follow the data, the net as it is has to break its equations. Each bar is how much of that one more "
            "regulation in an entity's equation would mend, as judged before any refit."
        )
        shown["residuals"] = View("System residuals", about, partial(describe_residuals, found))
    return shown


def describe_candidate(found: Suggestions, candidate: Candidate) -> Plot:
    before, after, problem = found.baseline, candidate.fit, found.problem
    numbers = {conditions.name: index for index, conditions in enumerate(problem.free_run.experiments)}

    def lines(fit: Fit, series: str, when: str) -> Iterator[Line]:
        for curve in (own for own in fit.curves if own.series == series):
            index = numbers[curve.experiment]
            ink = NEUTRAL if when == _BEFORE and len(numbers) == 1 else colour(index)
            yield Line(curve.times, curve.simulated, ink, label=label_in(problem, index, when), dash=when == _BEFORE)

    panels = []
    for series in worst_series(before.r_squared_by_series):
        old, new = (fit.r_squared_by_series[series] for fit in (before, after))
        both = (*lines(before, series, _BEFORE), *lines(after, series, _AFTER))
        panels.append(
            series_panel(problem, series, f", R² {old:z.3f} → {new:z.3f}" * (not math.isnan(old)), lines=both)
        )
    standing = "Recommended" if candidate.recommended else "Not recommended"
    title = f"{standing}: {candidate.text}, with a gain of {candidate.gain:z,.1f}."
    return against_data(problem, title, "", panels, [Key(_BEFORE, NEUTRAL, dash=1), Key(_AFTER, ink_of(problem))])


def describe_gains(found: Suggestions) -> Plot:
    shown = found[:_MOST_ROWS]
    gains, chosen = np.array([own.gain for own in shown]), np.array([own.recommended for own in shown])
    rows, sides = np.arange(float(len(shown))), (("recommended", colour(0), chosen), ("not", NEUTRAL, ~chosen))
    bars = [Bars(rows[own], 0 * rows[own], gains[own], ink, "gain", True, solid=True) for _, ink, own in sides]
    texts = [f"{own.gain:z,.1f}, group {own.group}" for own in shown]
    panel = bar_panel("Gain over the net as it is", [own.text for own in shown], bars, texts, longest=70)
    keys = tuple(
        Key(label + " recommended" * (label == "not"), ink, "band", opacity=SOLID_OPACITY)
        for label, ink, own in sides
        if own.any()
    )
    caption = f"{found.net.name}.{left_out(len(shown), len(found), 'finalists')}"
    return Plot(found.verdict, caption, "Gain in score", (panel,), keys)


def describe_residuals(found: Suggestions) -> Plot:
    names = list(found.residuals)[:_MOST_ROWS]
    shares, rows = 100 * np.array([found.residuals[name] for name in names]), np.arange(float(len(names)))
    bars = [Bars(rows, 0 * rows, shares, colour(0), "share", True, solid=True)]
    panel = bar_panel("Equation of", names, bars, [f"{own:.0f}%" for own in shares])
    caption = f"{found.net.name}.{left_out(len(names), len(found.residuals), 'entities')}"
    return Plot(
        "The equations that the residuals point to.",
        caption,
        "Squared residuals removed (%)",
        (panel,),
    )
