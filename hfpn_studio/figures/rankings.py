"""Rival nets side by side: their scores, their perturbed paths and their periods."""

import math
from dataclasses import replace

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.figures.description import (
    INK,
    NEUTRAL,
    Bars,
    Key,
    Line,
    Panel,
    Plot,
    Points,
    Rule,
    Scale,
    SideBySide,
    colour,
    range_of,
    shortened,
)
from hfpn_studio.figures.fits import describe_fit
from hfpn_studio.figures.observed import TAILS
from hfpn_studio.selection.period_test import CYCLES, data_period, perturbed_periods
from hfpn_studio.selection.ranking import Ranking, Row

MOST_NETS, MOST_SERIES, MOST_ROWS = 4, 12, 12
_PATHS = 20


def _size(ranking: Ranking) -> str:
    return "as published" if ranking.options.as_published else f"at ε = {ranking.options.perturbation:g}"


def _left_out(ranking: Ranking, shown: int) -> str:
    return f" Showing the best {shown} of {len(ranking):,} nets." * (len(ranking) > shown)


def describe_scores(ranking: Ranking) -> Plot:
    rows = ranking[:MOST_ROWS]
    criteria: dict[str, list[tuple[float | None, float | None]]] = {
        f"Monte Carlo BIC {_size(ranking)}": [(row.monte_carlo_bic, row.error) for row in rows],
        "BIC": [(row.bic, None) for row in rows],
        "AIC": [(row.aic, None) for row in rows],
        "−2 log evidence": [
            (-2 * own.log_evidence, own.error and 2 * own.error) if own and own.reliable else (None, None)
            for own in (row.scores.evidence for row in rows if ranking.evidences_compare)
        ],
        "Cross-validation": [(row.cross_validation, None) for row in rows],
    }
    names = tuple(shortened(row.name, 34) for row in rows)
    panels = tuple(
        _score_panel(title, names, np.array(own, float), colour(0) if at == 0 else NEUTRAL)
        for at, (title, own) in enumerate(criteria.items())
        if any(score is not None for score, _ in own)
    )
    caption = "Beside each point are its score and any Monte Carlo error. A bar reaches two such errors either way."
    caption += _left_out(ranking, len(rows))
    return SideBySide(ranking.verdict, caption, "Distance above the best score (lower is better)", panels)


def _score_panel(title: str, names: tuple[str, ...], scores: Floats, ink: str) -> Panel:
    """`scores` has each net's score and its error, or NaN for either."""
    known, rows = np.isfinite(scores[:, 0]), np.arange(float(len(names)))
    gaps = np.where(known, scores[:, 0] - scores[known, 0].min(initial=math.inf), 0.0)
    reach = np.where(known, 2 * np.nan_to_num(scores[:, 1], posinf=0), 0.0)
    texts = tuple(_score_text(score, error) for score, error in scores.tolist())
    low, high = (gaps - reach).min(), max((gaps + reach).max(), 2.0)
    return Panel(
        title,
        points=(Points(gaps[known], rows[known], ink, label="above the best"),),
        name=title,
        bars=(Bars(rows, gaps - reach, gaps + reach, ink, texts=texts),),
        across=Scale(title, (low - 0.03 * (high - low), high + 0.25 * (high - low))),
        categories=names,
    )


def _score_text(score: float, error: float) -> str:
    if not math.isfinite(score):
        return "not reliable" if math.isnan(score) else "cannot explain the data"
    return f"{score:z,.2f}".replace("-", "−") + (f" ± {error:,.2f}" if math.isfinite(error) else "")


def has_rhythm(ranking: Ranking) -> bool:
    return bool(data_period(ranking[0].fit)) or any(row.fit.period for row in ranking[:MOST_ROWS])


def describe_periods(ranking: Ranking) -> Plot:
    rows, measured = ranking[:MOST_ROWS], data_period(ranking[0].fit)
    settled = np.array([row.period_test and row.period_test.period for row in rows], float)
    perturbed = [perturbed_periods(row.fit, row.period_test, ranking.options) for row in rows]
    lasting = [own[np.isfinite(own)] for own in perturbed]
    low, high = range_of([settled, *lasting, np.outer([0.98, 1.02], [measured or math.nan]).ravel()])
    ends = np.array([np.quantile(own, TAILS) if own.size else (math.nan,) * 2 for own in lasting])
    places, some = np.arange(float(len(rows))), np.isfinite(ends[:, 0])
    texts = tuple(
        ("fades" if math.isnan(period) else f"{period:.4g}") + f"; {len(own) / len(every):.0%} rhythmic"
        for period, own, every in zip(settled, lasting, perturbed, strict=True)
    )
    clouds = (
        Points(own, row + np.linspace(-0.22, 0.22, len(own)), colour(0), cloud=True) for row, own in enumerate(lasting)
    )
    rules = () if measured is None else (Rule(measured, upright=True, colour=colour(1)),)
    panel = Panel(
        "",
        points=(*clouds, Points(settled, places, INK, label="without noise")),
        name="periods",
        bars=(
            Bars(places[some], ends[some, 0], ends[some, 1], colour(0), "90% of perturbed runs", broad=True),
            Bars(places, np.full(len(rows), high), np.full(len(rows), high), NEUTRAL, texts=texts),
        ),
        rules=rules,
        across=Scale("period", (low, high + 0.4 * (high - low))),
        categories=tuple(shortened(row.name, 34) for row in rows),
    )
    keys = [Key("without noise", INK, "point"), Key("a perturbed run", colour(0), "point")]
    keys += [Key("90% of perturbed runs", colour(0), "band")]
    keys += [rule.key(f"the data's period, {rule.at:.4g}") for rule in rules]
    caption = (
        f"Over {CYCLES} cycles after the data end, with perturbations {_size(ranking)}. On the right are the period "
        "without noise, and the share of perturbed runs that keep a regular rhythm."
    )
    caption += " The data's period was given, and not learnt." * (rows[0].fit.problem.settings.period is not None)
    caption += " Of the first experiment." * (len(rows[0].fit.problem.experiments) > 1)
    unit = rows[0].fit.problem.free_run.data.time_unit
    label = f"Period ({unit})" if unit else "Period"
    return SideBySide(ranking.verdict, caption + _left_out(ranking, len(rows)), label, (panel,), tuple(keys))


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
        panels += [replace(panel, limits=(min(lows), max(highs)), shares=across[0].name) for panel in across]

    scores = "; ".join(f"{shortened(row.name)}: {row.monte_carlo_bic:z,.1f}" for row in rows)
    caption = f"Monte Carlo BIC {_size(ranking)}, best on the left. {scores}.{_left_out(ranking, len(rows))}"
    if (count := len(rows[0].fit.scales)) > MOST_SERIES:
        caption += f" Showing {MOST_SERIES} of {count:,} series."
    ink = NEUTRAL if len(experiments) > 1 else colour(0)
    legend = [Key("perturbed runs", ink, pinned=True, fine=True), Key("the fit", INK)]
    legend += [
        replace(key, colour=INK) if key.mark in ("point", "hollow") and ink != NEUTRAL else key
        for key in plots[0].legend[1:]
    ]
    first = plots[0]
    return SideBySide(
        ranking.verdict, caption, first.time_label, tuple(panels), tuple(legend), first.origin, columns=len(rows)
    )


def _panel(row: Row, panel: Panel) -> Panel:
    """From the panel of the fit."""
    inks = {own.name: colour(index) for index, own in enumerate(row.fit.problem.free_run.experiments)}
    paths = [own for own in row.paths if own.series == panel.name]
    perturbed = [
        Line(own.times, values, inks[own.experiment], panel.lines[0].steps, pinned=True, fine=True)
        for own in paths
        for values in own.values[:_PATHS]
    ]
    alone = len(row.fit.problem.experiments) == 1
    return replace(
        panel,
        name=f"{row.name}: {panel.name}",
        title=f"{shortened(row.name, 26)}: {shortened(panel.name, 12)}",
        lines=(*perturbed, *(replace(line, colour=INK) for line in panel.lines)),
        points=tuple(
            replace(points, colour=INK) if alone and not points.crossed else points for points in panel.points
        ),
    )
