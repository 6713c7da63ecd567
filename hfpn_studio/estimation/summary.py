"""A fit in plain words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hfpn_studio.estimation.options import POPULATIONS, SCANS

if TYPE_CHECKING:
    from hfpn_studio.estimation.result import Fit

GOOD, FAIR = 0.85, 0.6  # R²
POOR_SERIES = 0.5
_OBJECTIVES = {"map": "", "maximum-likelihood": "maximum likelihood, ", "least-squares": "least squares, "}


def quality(fit: Fit) -> str | None:
    if not fit.converged or math.isnan(fit.r_squared):
        return None
    if fit.r_squared < FAIR:
        return "poor"
    return "fair" if fit.r_squared < GOOD or fit.r_squared_by_series[fit.worst_series] < POOR_SERIES else "good"


def quality_by_series(fit: Fit) -> dict[str, str | None]:
    def grade(r_squared: float) -> str | None:
        if not fit.converged or math.isnan(r_squared):
            return None
        return "poor" if r_squared < POOR_SERIES else "fair" if r_squared < GOOD else "good"

    return {name: grade(r_squared) for name, r_squared in fit.r_squared_by_series.items()}


def verdict(fit: Fit) -> str:
    overall, lowest = f"R² = {fit.r_squared:.3f}", fit.r_squared_by_series[fit.worst_series]
    worst = f" The worst series is {fit.worst_series} (R² = {lowest:.3f})."
    match quality(fit):
        case "good":
            return f"The fit is good ({overall})." + worst * (len(fit.r_squared_by_series) > 1)
        case "fair" if lowest < POOR_SERIES:
            return f"The fit is poor in part ({overall} overall).{worst}"
        case "fair":
            return f"The fit is only fair ({overall}).{worst}"
        case "poor" if fit.options.method != "smoothness-prior":
            return (
                f"The fit is poor ({overall}): the net does not explain these data, or the search missed the best "
                f"fit, as it often does for a rhythm. Try the method 'smoothness-prior'.{worst}"
            )
        case "poor":
            return f"The fit is poor ({overall}): the net does not explain these data.{worst}"
    if fit.stopped:
        return f"The search was stopped early, at {overall}. That says little about the net: let it finish."
    if not fit.converged:
        remedy = "Try more starts, or another method" if fit.options.refine else "Let it refine, or search for longer"
        return f"The search has not converged, at {overall}: better values lie nearby. {remedy}."
    return "The data do not vary, so there is no R² to judge the fit by."


def _agreement(fit: Fit) -> str:
    options, ended = fit.options, len(fit.search.objectives)
    if options.method in SCANS:
        verb = "led to" if options.refine and not fit.stopped else "were as good as"
        count, more = f"{fit.agreed} of the {ended} best points {verb} the closest fit.", "points"
    else:
        more = "runs" if options.method in POPULATIONS else "starts"
        count, more = (
            f"{fit.agreed} of {ended if fit.stopped else options.starts} {more} agreed on the closest fit.",
            "starts",
        )
    return count + f" A better one may exist: try more {more}." * (fit.agreed == 1)


def remarks(fit: Fit) -> list[str]:
    """What a reader should know before trusting the estimates."""
    problem, search, options = fit.problem, fit.search, fit.options
    data, found = problem.free_run.data, [_agreement(fit)]
    imposed = problem.settings.period
    if fit.period is not None:
        settles = f"Left to run, the net settles to a period of {fit.period:.4g} {data.time_unit}".rstrip()
        if imposed and abs(fit.period / imposed - 1) > 0.05:
            found.append(f"{settles}: it does not keep the data's period of {imposed:g}.")
        else:
            found.append(f"{settles}, which period= imposed rather than the data showed." if imposed else f"{settles}.")
    elif imposed:
        found.append("Left to run, the net does not keep the data's rhythm.")
    determined = sum(estimate.determined for estimate in fit.estimates.values())
    if determined < len(fit.estimates):
        others = "owe much to their priors" if options.objective == "map" else "are arbitrary in part"
        found.append(
            f"The data determine {determined} of the {len(fit.estimates)} unknowns. "
            f"The others {others}, and other values would fit as well."
        )
    if fit.assessment.unsettled:
        found.append(
            f"The net never settled in experiment {', '.join(fit.assessment.unsettled)}; it was still drifting."
        )
    if problem.free_run.averaged:
        found.append("Stochastic processes were fitted as flows at their mean rates.")
    if any(experiment.data.synthetic for experiment in problem.experiments):
        found.append("The data are synthetic.")
    found += fit.assessment.warnings
    method = "error control" if problem.model_step is None else f"step {problem.model_step:g}"
    how = f"Solver {options.solver}" if options.method == "smoothness-prior" else f"Method {options.method}"
    return [
        *found,
        *search.notes,
        f"Log-likelihood {fit.log_likelihood:.6g} from {data.count} measurements; simulated with {method}. "
        f"{how}, {_OBJECTIVES[options.objective]}seed {options.seed}, {search.seconds:.1f} s.",
    ]


def summarise(fit: Fit) -> str:
    relative, observe = fit.problem.settings.relative, fit.problem.observe
    series = [["Series", "Observes", "R²", "Noise"] + ["Scale"] * relative]
    for name, r_squared in fit.r_squared_by_series.items():
        figures = [f"{r_squared:.3f}", f"{fit.noise[name]:.3g}"] + [f"{fit.scales[name]:.3g}"] * relative
        series.append([name, str(observe[name]), *figures])
    unknowns = [["Unknown", "Estimate", "Error", "Determined"]]
    for name, estimate in fit.estimates.items():
        unknowns.append(
            [name, f"{estimate.value:.4g}", f"{estimate.error:.2g}", "yes" if estimate.determined else "no"]
        )
    return "\n\n".join([fit.verdict, aligned(series), "\n".join(remarks(fit)), aligned(unknowns)])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
