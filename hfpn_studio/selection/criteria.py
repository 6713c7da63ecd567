"""What counts in an information criterion, and the weights that follow from one."""

import math
from itertools import compress

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.tally import Calibration
from hfpn_studio.estimation.particles.weights import normalised
from hfpn_studio.estimation.problems.free_run import Pace, Values
from hfpn_studio.simulation.engine import GO_ON


def estimate_of(fit: Fit) -> Values:
    """As an ensemble of one."""
    names = fit.problem.unknowns
    return Values(names, np.array([fit.estimates[name].value for name in names]).reshape(-1, 1))


def coordinates_of(fit: Fit) -> Floats:
    """The estimate as z."""
    return fit.problem.free_run.unknowns.z_of(estimate_of(fit).columns[:, 0])


def calibration_of(fit: Fit) -> Calibration:
    return Calibration(np.array(list(fit.scales.values())), np.array(list(fit.noise.values())))


def estimated_count(fit: Fit) -> int:
    """m: the unknowns, the scales, the noise levels that were not stated, and the phases of settled rhythms."""
    free_run, settings = fit.problem.free_run, fit.problem.settings
    scales = len(free_run.data.series) * settings.relative
    count = len(free_run.unknowns) + scales + int(free_run.likelihood.estimated.sum())
    for index, conditions in enumerate(free_run.experiments):
        if conditions.start == "settled":
            batch = free_run.batch(index, estimate_of(fit), Pace(fit.problem.model_step), settle=False)
            window, periods, _ = free_run.settler.approach(batch, GO_ON)
            count += bool(np.isfinite(periods[0]) and not free_run.settler.is_driven(batch, window)[0])
    return count


def penalty_of(fit: Fit) -> float:
    """BIC's m log n."""
    return estimated_count(fit) * math.log(fit.problem.free_run.data.count)


def weights_of(scores: list[float]) -> Floats:
    """In proportion to exp(−score / 2). They are equal if no score is finite."""
    return normalised(-0.5 * np.array(scores))[0]


def omitted_constant(fit: Fit) -> tuple[object, ...]:
    """Scales and unknown noise levels have no proper prior, so two evidences compare only if they have the same."""
    free_run, settings = fit.problem.free_run, fit.problem.settings
    free = frozenset(compress(free_run.data.series, free_run.likelihood.estimated))
    return (settings.relative, free, *sorted(set(free_run.likelihood.models))) if settings.relative or free else ()
