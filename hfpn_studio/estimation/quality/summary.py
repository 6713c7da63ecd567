"""A fit in plain words."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from hfpn_studio.estimation.options import POPULATIONS, SCANS
from hfpn_studio.listing import Columns, as_text, quoted

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit

_OBJECTIVES = {"map": "", "maximum-likelihood": "maximum likelihood, ", "least-squares": "least squares, "}


def _agreement(fit: Fit) -> str:
    options, ended = fit.options, len(fit.search.objectives)
    if options.method in SCANS:
        verb = "led to" if options.refine and not fit.stopped else "were as good as"
        count, more = f"{fit.agreed} of the {ended} best points {verb} the closest fit.", "points"
    else:
        more = "runs" if options.method in POPULATIONS else "starts"
        count, more = (
            f"{fit.agreed} of {ended if fit.stopped else fit.search.planned} {more} agreed on the closest fit.",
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
    if fit.converged and not problem.free_run.own and 2 * fit.judgement.used > fit.judgement.means:
        found.append(
            f"The fit was free to match about {fit.judgement.used:.0f} of the {fit.judgement.means} means, "
            "so it will predict new data less well than R² suggests."
        )
    for given, chosen in zip(problem.experiments, problem.free_run.experiments, strict=True):
        if given.conditions.start == "auto" and chosen.start == "estimated":
            stated = {problem.net[name].name for name in given.conditions.values}
            lost = [name for name in chosen.values if name not in stated]
            found.append(
                f"Since the data repeat, experiment {chosen.name!r} starts from values of its own"
                + (f", without {quoted(lost)}, which it cannot make." if lost else ".")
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
    by = f" by {own.name}" if (own := problem.free_run.own) else ""
    return [
        *found,
        *search.notes,
        f"Log-likelihood {fit.log_likelihood:.6g}{by} from {data.count} measurements; simulated with {method}. "
        f"{how}, {_OBJECTIVES[options.objective]}seed {options.seed}, {search.seconds:.1f} s.",
    ]


def series_columns(fit: Fit, number: Callable[[float, str], str] = format, no_quality: str = "-") -> Columns:
    """The cells that the summary, the window and the report show for each series."""
    names = list(fit.r_squared_by_series)
    columns = {
        "Series": names,
        "Observes": [str(fit.problem.observe[name]) for name in names],
        "R²": [number(fit.r_squared_by_series[name], ".3f") for name in names],
        "Fit": [fit.quality_by_series[name] or no_quality for name in names],
        "Noise": [number(fit.noise[name], ".3g") for name in names],
    }
    if fit.problem.settings.relative:
        columns["Scale"] = [f"{fit.scales[name]:.3g}" for name in names]
    return columns


def estimate_columns(fit: Fit) -> Columns:
    """The same for each unknown."""
    estimates = fit.estimates.values()
    return {
        "Unknown": list(fit.estimates),
        "Estimate": [f"{own.value:.4g}" for own in estimates],
        "Error": [f"{own.error:.2g}" for own in estimates],
        "Determined": ["yes" if own.determined else "no" for own in estimates],
    }


def summarise(fit: Fit) -> str:
    tables = [] if fit.problem.free_run.own else [as_text(series_columns(fit))]
    return "\n\n".join([fit.verdict, *tables, "\n".join(remarks(fit)), as_text(estimate_columns(fit))])
