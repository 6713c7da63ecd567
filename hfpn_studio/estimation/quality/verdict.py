"""What a user can conclude from a fit, in a few sentences."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from hfpn_studio.estimation.problems.experiment import changes_the_net
from hfpn_studio.estimation.quality.judgement import FAIR

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit

_MOST_NAMED = 6


def verdict(fit: Fit) -> str:
    own = fit.problem.free_run.own
    overall = f"a log-likelihood of {fit.log_likelihood:.6g}" if own else f"R² = {fit.r_squared:z.3f}"
    if fit.stopped:
        return f"The search was stopped early, at {overall}. That says little about the net: let it finish."
    if not fit.converged:
        remedy = "Try more starts, or another method" if fit.options.refine else "Let it refine, or search for longer"
        return f"The search has not converged, at {overall}: better values lie nearby. {remedy}."
    if own:
        return f"The search converged at {overall}. With your own likelihood, only a rival tells how good that is."
    if math.isnan(fit.r_squared):
        return "The data do not vary, so there is no R² to judge the fit by."
    parts = _conclusion(fit, overall), _unclear_series(fit), _worst_series(fit), _worst_experiment(fit), _start(fit)
    return " ".join(filter(None, parts))


def _conclusion(fit: Fit, overall: str) -> str:
    judged = fit.judgement
    search = ", or the search missed the best fit, since no two starts agreed. Try more starts" * (fit.agreed == 1)
    if fit.options.method != "smoothness-prior":
        search = ", or the search missed the best fit, as it often does for a rhythm. Try the method 'smoothness-prior'"
    freedom = f"It was free to match about {judged.used:.0f} of the {judged.means} means"
    match judged.finding:
        case "good":
            return f"The fit is good ({overall})."
        case "fair":
            return f"The fit is only fair ({overall})."
        case "flattered":
            return f"The fit is only fair, though close ({overall}). {freedom}, so it may have fitted their noise."
        case "poor in part":
            return f"The fit is poor in part ({overall} overall)."
        case "poor":
            return f"The fit is poor ({overall}): the net does not explain these data{search}."
        case "unexplained":
            return (
                f"The fit is poor ({overall}), but too few measurements are repeated to tell why: "
                f"the data may be noisy, or the net wrong{search}."
            )
        case "weak data":
            follows = "most of their signal" if judged.misfitted else "them as closely as their noise allows"
            chased = fit.r_squared > 1 - judged.noise_share
            return (
                f"The fit is only fair ({overall}), because the data are too noisy to confirm the net. It follows "
                f"{follows}, but about {judged.noise_share:.0%} of their variation is noise"
                f"{', and some of that has been fitted' * chased}."
            )
        case "no signal":
            meaning = "A poor fit is to be expected" if fit.r_squared < FAIR else "The fit has only followed the noise"
            reason = "all that it misses could be noise" if judged.clear else "no series has a clear signal"
            return f"These data are too noisy to test the net: {reason}. {meaning} ({overall})."
        case "too few data":
            return (
                f"These data are too few to test the net. {freedom}, so {overall} could be chance. "
                "Add replicates or times, or fix some unknowns."
            )


def _unclear_series(fit: Fit) -> str:
    judged = fit.judgement
    names = [name for name in judged.series if name not in judged.clear]
    if not names or not judged.clear:
        return ""
    return f"There is no clear signal in {_in_words(names)}."


def _in_words(names: list[str]) -> str:
    shown = names if len(names) <= _MOST_NAMED else [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return " or ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _worst_series(fit: Fit) -> str:
    if fit.quality is None or not any(fit.quality_by_series.values()) or len(fit.judgement.series) < 2:
        return ""
    name, clear = fit.worst_series, fit.judgement.clear
    r_squared = fit.r_squared_by_series[name]
    figure = name if math.isnan(r_squared) else f"{name} (R² = {r_squared:z.3f})"
    if name not in clear:
        return f"The net departs from {figure} by more than its noise."
    if len(clear) < len(fit.judgement.series):
        return f"Of the others, the worst series is {figure}." * (len(clear) > 1)
    return f"The worst series is {figure}."


def _worst_experiment(fit: Fit) -> str:
    name, others = fit.judgement.worst_experiment, "other" + "s" * (len(fit.problem.experiments) > 2)
    return "" if name is None else f"Experiment {name!r} is fitted much worse than the {others}."


def _start(fit: Fit) -> str:
    """A mutant that is made to start as the wild type does is the commonest cause of a bad joint fit."""
    experiments, net = fit.problem.free_run.experiments, fit.problem.net
    sharing = [own for own in experiments if own.start == "initial"]
    repeats = fit.problem.settings.period is not None
    changed = [own.name for own in sharing if changes_the_net(net, own) and (repeats or own.stop or own.values)]
    if len(sharing) < 2 or not changed or not fit.judgement.misfitted or fit.quality == "good":
        return ""
    return (
        f"Experiment {changed[-1]!r} starts from the same values as another: if its change was made long before "
        "time 0, let its start be estimated or settled."
    )
