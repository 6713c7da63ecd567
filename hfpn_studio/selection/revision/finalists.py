"""The best revisions as nets of their own: refitted, and scored by their Monte Carlo BIC."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.polish import Polisher
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.fits.standard_errors import estimates_at
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.experiment import names_used
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.runner import Runner
from hfpn_studio.selection.criteria import coordinates_of, penalty_of
from hfpn_studio.selection.monte_carlo import Estimator, score_of
from hfpn_studio.selection.perturbation import Perturbed
from hfpn_studio.selection.records import CompareOptions, Integral
from hfpn_studio.selection.revision.race import finish
from hfpn_studio.selection.revision.records import Patch, Refit
from hfpn_studio.selection.revision.revisions import revised
from hfpn_studio.selection.revision.switchboard import Point, Switchboard, with_net
from hfpn_studio.selection.stopping import settle

_TRIES, _ITERATIONS, _UNDER_ERROR_CONTROL = 2, 25, 6
_RUNS = 2_048  # perturbed, of each finalist
_NOTE = "This is a refit from a search for revisions, and not a fit from the priors."


class Finalist(NamedTuple):
    patch: Patch
    fit: Fit


def refitted(given: Fit, board: Switchboard, pace: Pace, point: Point, seed: int) -> Finalist | None:
    """None if the revised net cannot run from that point, or the pace's flag was set."""
    problem, patch, begin = given.problem, Patch(), time.perf_counter()
    z = point.z[: len(board.names)]
    values = board.free_run.unknowns.named(z)
    if (revision := point.choice) is not None:
        span, level = problem.free_run.data.span, board.levels[revision.entity]
        needed = names_used(problem.settings, [own.conditions for own in problem.experiments])
        made = revised(problem.net, revision, level, span, needed)
        patch, values = made.patch, board.values_in(made, revision, z)
        problem = with_net(problem, patch.applied(problem.net))
    free_run = problem.free_run
    start = free_run.unknowns.clip(free_run.unknowns.z_of(np.array([values[name] for name in problem.unknowns])))
    starts = np.array([start] * _TRIES + [coordinates_of(given)] * (revision is None))
    z, objective = _descent(problem, pace, starts, seed, _ITERATIONS)
    if problem.model_step != pace.step:
        z, objective = _descent(problem, Pace(None, pace.stop, TRIAL_STEPS), z[None], seed, _UNDER_ERROR_CONTROL)
    if pace.stop[0] or not math.isfinite(objective):
        return None
    estimates = estimates_at(free_run, pace.step, z, z[None], np.zeros(1))
    seconds = round(time.perf_counter() - begin, 2)
    found = Search(FitOptions(starts=1, seed=seed), estimates, (round(objective, 4),), seconds, notes=(_NOTE,))
    return Finalist(patch, Fit(problem, found))


def _descent(problem: Problem, pace: Pace, starts: Floats, seed: int, iterations: int) -> tuple[Floats, float]:
    polisher = Polisher(problem.free_run, pace, starts, [[seed, lane] for lane in range(len(starts))])
    finish(polisher.steps(iterations), pace)
    return polisher.z[polisher.objective.argmin()], float(polisher.objective.min())


def scored(fits: Sequence[Fit], seed: int, runner: Runner) -> list[Refit | None]:
    """None for a net whose perturbed runs all fail.

    Stochastic processes run at their mean rates, as in the fits. If they fired at random, the closest fit would score
    worst, since its estimate of the noise leaves the least room for that.
    """
    options = CompareOptions(seed=seed, runs=_RUNS)
    dynamics = runner.map(lambda fit: Perturbed(fit, options, 1.0, runner.flag, averaged=True), fits)
    estimators = [Estimator(own, options, runner, f"score{at}") for at, own in enumerate(dynamics)]
    for _ in settle(estimators, list(map(penalty_of, fits))):
        runner.report("perturbing each net", 0.95)
    integrals = [own.latest for own in estimators]
    return [
        refit_of(fit, own) if own and own.log_mean is not None else None
        for fit, own in zip(fits, integrals, strict=True)
    ]


def refit_of(fit: Fit, integral: Integral | None = None) -> Refit:
    """With no perturbed runs, the Monte Carlo BIC is BIC."""
    free_run, penalty = fit.problem.free_run, penalty_of(fit)
    bic, strain = penalty - 2 * fit.log_likelihood, float(free_run.unknowns.penalty(coordinates_of(fit)))
    score, error = (score_of(integral, penalty), 2 * integral.error) if integral else (bic, 0.0)
    excess, r_squared = free_run.likelihood.excess(fit.assessment.score), fit.r_squared
    if free_run.averaged:
        excess = max(1.0, excess) * _persistence(fit)
    return Refit(fit.search, score, error, bic, penalty, strain, excess, None if math.isnan(r_squared) else r_squared)


def _persistence(fit: Fit) -> float:
    """How many successive residuals are worth one independent one: (1 + r) / (1 − r), for their correlation r.

    A random run stays on one side of its mean for a while, and a needless regulation could follow it there.
    """
    free_run, score = fit.problem.free_run, fit.assessment.score
    data = free_run.data
    order = np.lexsort((data.time, data.series_of, data.experiment))
    residuals = ((score.fitted[0] - free_run.likelihood.means) / score.noise[0])[order]
    adjacent = (np.diff(data.series_of[order]) == 0) & (np.diff(data.experiment[order]) == 0)
    correlation = (residuals[1:] * residuals[:-1])[adjacent].sum() / (residuals @ residuals or 1.0)
    return max(1.0, float((1 + correlation) / (1 - correlation)))
