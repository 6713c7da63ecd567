"""How well a net predicts measurements that its fit has not seen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from msgspec.structs import asdict

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.problems.experiment import Experiment
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.problems.measurements import Measurements
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.selection.criteria import calibration_of, estimate_of


def without_fold(problem: Problem, fold: int, folds: int) -> Problem:
    """Each experiment's times are dealt out to the folds in turn. Replicates and repeated days stay together.

    A series keeps its measurements where the fold would take all of them.
    """
    data, period, experiments = problem.free_run.data, problem.settings.period, []
    for experiment, columns, measured in zip(problem.experiments, data.columns, data.times, strict=True):
        table = experiment.data.select(list(dict.fromkeys(columns.values())))
        present = ~np.isnan(table.values)
        times = np.unique(table.times[present.any(axis=0)])
        place = np.searchsorted(times, table.times)
        if period and len(measured) < 2 * len(times):  # the last time is the first, one period later
            place %= len(times) - 1
        held = present & (place % folds == fold)
        held[(held == present).all(axis=1)] = False
        table = replace(table, values=np.where(held, np.nan, table.values))
        experiments.append(Experiment(table, **asdict(experiment.conditions)))
    return Problem(problem.net, experiments, **asdict(problem.settings))


def require_folds(problem: Problem, folds: int) -> None:
    if folds and (own := problem.free_run.own):
        own.refuse("compare: cross-validation scores single times, which", "Leave out cross_validation=")
    if folds == 1:
        raise HfpnError("compare: cross_validation=1 leaves nothing to fit. Give at least 2 folds.")
    for fold in range(folds):
        if without_fold(problem, fold, folds).free_run.data.count == problem.free_run.data.count:
            raise HfpnError(f"compare: the data have too few times for cross_validation={folds}. Give fewer folds.")


def _cells(data: Measurements) -> list[tuple[int, str, float]]:
    names = (data.series[series] for series in data.series_of)
    return [
        (e, name, float(f"{t:.10g}")) for e, name, t in zip(data.experiment.tolist(), names, data.time, strict=True)
    ]


def held_out(problem: Problem, fold: int, folds: int, fitter: Callable[[Problem], Fit]) -> float:
    """The log-likelihood of one fold. The estimate, scales, noise and phases all come from the other folds."""
    whole, fit = problem.free_run, fitter(without_fold(problem, fold, folds))
    part, pace = fit.problem.free_run, Pace(problem.model_step)
    batches = [part.batch(e, estimate_of(fit), pace)._replace(times=times) for e, times in enumerate(whole.data.times)]
    predicted, noise = whole.predict_from(batches, pace)
    seen = set(_cells(part.data))
    cells = np.flatnonzero([cell not in seen for cell in _cells(whole.data)])
    tally = Tally(whole.likelihood, cells, calibration_of(fit))
    return float(tally.log_likelihood(tally.sums(predicted.T[cells], None if noise is None else noise.T[cells]))[0])
