"""The views of a result: every way in which a fit, a posterior, a ranking or a problem can be plotted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from hfpn_studio.analysis.result import Analysis
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import Plot
from hfpn_studio.figures.fits import describe_fit, describe_problem

if TYPE_CHECKING:
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking

_RESIDUALS = (
    "How far each measurement lies from the net, in standard deviations. They should scatter about 0, mostly within "
    "2: a trend or a wave is something that the net misses."
)


@dataclass(frozen=True, eq=False)
class View:
    """`title` is a short label, and `about` says how to read it. One that is `choosable` takes a choice of unknowns."""

    title: str
    about: str
    _describe: Callable[..., Plot]
    choosable: bool = False

    def describe(self, unknowns: Sequence[str] = ()) -> Plot:
        """It may simulate. With no `unknowns`, it picks the most telling."""
        return self._describe(unknowns) if self.choosable else self._describe()


def views_of(result: Fit | Posterior | Ranking | Problem | Analysis) -> dict[str, View]:
    """Those that this result has, in reading order. The work is left until a view is described."""
    if isinstance(result, Analysis):
        return import_module(f"hfpn_studio.figures.analyses.{result.kind}").views(result)
    # The modules of the views are imported late too, since they load Numba.
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem

    if isinstance(result, Fit):
        return _of_fit(result)
    if isinstance(result, Problem):
        return _of_problem(result)
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking

    if isinstance(result, Posterior):
        return _of_posterior(result)
    if isinstance(result, Ranking):
        return _of_ranking(result)
    raise HfpnError(f"A {type(result).__name__} has no views. Give the result of fit, sample or compare, or a Problem.")


def _of_problem(problem: Problem) -> dict[str, View]:
    from hfpn_studio.figures.prior_runs import describe_prior_runs

    current = "The net at its current values, against the data. Nothing has been fitted."
    priors = (
        "Runs at random draws from the priors, before any fit. The data should lie among them, though no single run "
        "need follow them."
    )
    views = {"data": View("Current values", current, partial(describe_problem, problem))}
    if not problem.free_run.own:  # only a model of noise says what reaches the data, or gives residuals
        views["prior-predictive"] = View("Runs from the priors", priors, partial(describe_prior_runs, problem))
    return views


def _of_fit(fit: Fit) -> dict[str, View]:
    from hfpn_studio.figures import hidden, residuals, unknowns, workings

    about = (
        "The net run freely from the estimates, against every replicate. Nine in ten points should lie in the band, "
        "which shows the noise of a measurement and not how sure the fit is."
    )
    if fit.problem.free_run.own:
        about = "The net run freely from the estimates, against every replicate."
    views = {"data": View("Data", about, partial(describe_fit, fit, band=True))}
    if hidden.hidden_entities(fit.problem):
        about = "What the fit implies for the entities that were not measured. Sample to learn how sure that is."
        views["hidden"] = View("Hidden entities", about, partial(hidden.describe_hidden, fit))
    if not fit.problem.free_run.own:
        views["residuals"] = View("Residuals", _RESIDUALS, partial(residuals.describe_residuals, fit))
    if len(fit.search.objectives) > 1:
        about = (
            "Where each start of the search ended, best first. A flat stretch on the left means that the best fit was "
            "found again and again, and each later step is a poorer local optimum."
        )
        views["starts"] = View("Starts", about, partial(workings.describe_starts, fit))
    if fit.estimates:
        about = (
            "Each estimate and its interval, over its prior. An interval about as long as the prior means that the "
            "data say little about that value."
        )
        views["estimates"] = View("Estimates", about, partial(unknowns.describe_estimates, fit), choosable=True)
    return views


def _of_posterior(posterior: Posterior) -> dict[str, View]:
    from hfpn_studio.figures import hidden, pairs, posteriors, residuals, unknowns, workings

    about = (
        "The dark band holds nine in ten of the runs that the data allow. The pale band adds the noise, and should "
        "hold nine in ten of the points."
    )
    if posterior.problem.free_run.own:
        about = "The band holds nine in ten of the runs that the data allow. It leaves out the scatter of the points."
    views = {"data": View("Data", about, partial(posteriors.describe_posterior, posterior))}
    if hidden.hidden_entities(posterior.problem):
        about = "The entities that were not measured. A wide band means that the data leave one open."
        views["hidden"] = View("Hidden entities", about, partial(hidden.describe_hidden, posterior))
    if not posterior.problem.free_run.own:
        views["residuals"] = View("Residuals", _RESIDUALS, partial(residuals.describe_residuals, posterior))
    if posterior.names:
        about = (
            "What was believed of each unknown before the data, and after. Where the two are alike the data taught "
            "nothing, and a posterior at the edge of its prior asks for a wider one."
        )
        views["marginals"] = View("Prior and posterior", about, partial(unknowns.describe_marginals, posterior), True)
    if len(posterior.names) > 1:
        about = (
            "The draws for each pair of unknowns. A thin, slanting cloud means that the data fix only a mix of them."
        )
        views["pairs"] = View("Pairs", about, partial(pairs.describe_pairs, posterior), choosable=True)
    if posterior.sample.traces is not None:
        about = (
            "Where each chain went. They should overlap in one even band: a chain that drifts, sticks or keeps apart "
            "means that the posterior has not been explored."
        )
        views["traces"] = View("Traces", about, partial(workings.describe_traces, posterior), choosable=True)
    if posterior.sample.innovations:
        about = (
            "How much each measurement surprised the filter. These should scatter about 0, mostly within 2: a run on "
            "one side means that it has lost track."
        )
        views["health"] = View("Filter health", about, partial(residuals.describe_innovations, posterior))
    elif workings.has_health(posterior):
        about = (
            "How many particles still count as the data are brought in. A fall to a handful is a collapse, and what "
            "follows it rests on those few."
        )
        title = "Sampler health" if posterior.options.method == "smc" else "Filter health"
        views["health"] = View(title, about, partial(workings.describe_health, posterior))
    return views


def _of_ranking(ranking: Ranking) -> dict[str, View]:
    from hfpn_studio.figures import rankings

    scores = (
        "How far each net's score lies above the best, so further left is better. A gap over 6 is strong evidence, "
        "if it is well beyond the error bars."
    )
    paths = "Runs with a little noise, a column for each net. A net is robust if they stay near the data."
    views = {
        "scores": View("Scores", scores, partial(rankings.describe_scores, ranking)),
        "paths": View("Perturbed paths", paths, partial(rankings.describe_ranking, ranking)),
    }
    if rankings.has_rhythm(ranking):
        about = (
            "The period of each net when it runs on after the data end, without noise and with it. A good clock stays "
            "near the data's period in both."
        )
        views["periods"] = View("Periods", about, partial(rankings.describe_periods, ranking))
    return views
