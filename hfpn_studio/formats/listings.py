"""Results as tables of text, for the window and the report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hfpn_studio.estimation.quality.summary import estimate_columns, series_columns
from hfpn_studio.listing import Columns, Listing, figure
from hfpn_studio.model import ArcKey, Net
from hfpn_studio.model.differences import in_words
from hfpn_studio.model.usage import Usage

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking, Row

_MOST_USES = 3


def estimates_of(result: Fit | Posterior) -> Listing:
    """A row for each unknown. The spread of a posterior that is not to be trusted is left out."""
    from hfpn_studio.estimation.fits.result import Fit

    columns = estimate_columns(result) if isinstance(result, Fit) else _marginals(result)
    return Listing.of(columns | _about(result.problem, columns["Unknown"]))


def _marginals(posterior: Posterior) -> Columns:
    from hfpn_studio.estimation.sampling.verdicts import marginal_columns, narrowed

    columns, spread, checks = marginal_columns(posterior, posterior.names)
    if posterior.reliable and posterior.names:
        known = set(narrowed(posterior))
        columns |= spread | {"Determined": ["yes" if name in known else "no" for name in posterior.names]}
    return columns | checks


def _about(problem: Problem, names: list[str]) -> Columns:
    unknowns = problem.free_run.unknowns
    priors = dict(zip(unknowns.names, unknowns.priors, strict=True))
    return {
        "Unit": [getattr(problem.net.find(name), "unit", "") for name in names],
        "Used in": uses_of(problem.net, names),
        "Prior": [in_words(priors[name]) for name in names],
    }


def uses_of(net: Net, names: Sequence[str]) -> list[str]:
    """For each value, where in the drawing it acts."""
    usage = Usage(net)

    def place(part: str | ArcKey) -> str:
        return f"{part.process} ({part.kind} {part.entity})" if isinstance(part, ArcKey) else part

    def uses(name: str) -> str:
        if name not in net or usage.is_drawn(name):
            return "its initial value"
        parts = list(filter(usage.is_drawn, usage.users(name)))
        more = f" and {len(parts) - _MOST_USES:,} more" * (len(parts) > _MOST_USES)
        return ", ".join(map(place, parts[:_MOST_USES])) + more

    return list(map(uses, names))


def series_of(fit: Fit) -> Listing:
    columns = series_columns(fit, figure, no_quality="")
    return Listing.of(columns | {"Observes": [in_words(fit.problem.observe[name]) for name in columns["Series"]]})


def scores_of(ranking: Ranking) -> Listing:
    """A row for each net, best first. The first call simulates, to find the periods."""
    from hfpn_studio.selection.verdicts import OTHER_SCORES, score_columns

    first = score_columns(ranking, "Monte Carlo BIC", "Weight") | {"Period": list(map(_period, ranking))}
    return Listing.of(first | score_columns(ranking, "R²", "Estimated", *OTHER_SCORES))


def checks_of(ranking: Ranking) -> Listing:
    """How firm each score and each period of `scores_of` is."""
    from hfpn_studio.selection.verdicts import CHECKS, score_columns

    return Listing.of(score_columns(ranking, *CHECKS) | {"Peak-to-peak intervals": list(map(_intervals, ranking))})


def _period(row: Row) -> str:
    if (test := row.period_test) is None:
        return ""
    return "does not last" if test.period is None else f"{test.period:.4g} ({test.origin})"


def _intervals(row: Row) -> str:
    if (test := row.period_test) is None:
        return ""
    return f"{test.series}: {' '.join(f'{own:.4g}' for own in test.intervals[test.series]) or 'none'}"
