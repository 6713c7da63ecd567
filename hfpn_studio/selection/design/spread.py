"""Draws of the values that the data allow, from a posterior or around a fit."""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.sampling import bootstrap
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.estimation.sampling.records import Request
from hfpn_studio.runner import Runner
from hfpn_studio.selection.design.records import DesignOptions


def plausible_values(subject: Fit | Posterior, options: DesignOptions, runner: Runner) -> tuple[Floats, bool]:
    """θ (draw, unknown), and whether its spread can be trusted."""
    if isinstance(subject, Posterior):
        order = np.random.default_rng(options.seed).permutation(len(subject.draws))
        return subject.draws[order[: options.draws]], subject.reliable
    if not subject.estimates:
        return np.zeros((options.draws, 0)), True
    free_run, how = subject.problem.free_run, SampleOptions(method="bootstrap", draws=options.draws, seed=options.seed)
    draws = bootstrap.sample(Request(subject.problem, how, runner, subject))
    return Coordinates(free_run.unknowns).values(draws.u).columns.T, len(draws.troubles) <= free_run.averaged
