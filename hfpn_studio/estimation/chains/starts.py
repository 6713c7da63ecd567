"""Where chains begin, and what they may miss by beginning there."""

from __future__ import annotations

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.chains.kernel import log_prior
from hfpn_studio.estimation.fits.polish import Polisher
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.estimation.sampling.preparation import pilot, spread_over
from hfpn_studio.estimation.sampling.records import Request

_KEY = 0x7374617274
_MOST_SCOUTED = 20  # unknowns, beyond which a quick search from the priors finds nothing
_MISSED = 0.03  # of the scouts


def first_draws(request: Request, target: Target) -> tuple[Floats, Floats]:
    """Draws to start from, in random order, and scouts from the priors if those are not. Calibrates the target."""
    seed, scouts = request.options.seed, np.zeros((0, len(target)))
    generator = np.random.default_rng([seed, _KEY])
    if request.start is None:
        u = generator.permutation(pilot(target, seed))
        target.calibrate(spread_over(u))
        return u, scouts
    centres = _centres(request.start, target)
    target.calibrate(spread_over(centres))
    u = _dispersed(target, centres, generator, seed)
    target.calibrate(spread_over(u))
    return u, pilot(target, seed) if len(target) <= _MOST_SCOUTED else scouts


def _centres(start: Fit | Posterior, target: Target) -> Floats:
    names = list(target.coordinates.names)
    given = list(start.estimates) if isinstance(start, Fit) else start.names
    if differing := sorted(set(names) ^ set(given)):
        raise HfpnError(
            f"sample: start= has other unknowns than the problem: only one of them has {', '.join(differing[:5])}. "
            "Start at a result for this problem."
        )
    theta = [[start.estimates[name].value] if isinstance(start, Fit) else start[name] for name in names]
    return target.coordinates.of(np.array(theta).T)


def _dispersed(target: Target, centres: Floats, generator: np.random.Generator, seed: int) -> Floats:
    """About the centres by twice what the curvature allows, and nearer where the posterior falls off faster."""
    unknowns, count = len(target), 128 if target.random else max(512, 8 * len(target))
    z = target.coordinates.z(centres[:1])
    pace = Pace(target.step, target.runner.flag)
    covariance, prior = Polisher(target.problem.free_run, pace, z, [[seed]]).covariance()
    slopes = target.coordinates.log_slopes(centres[:1])[0]
    strengths, axes = np.linalg.eigh((np.linalg.pinv(covariance) - np.diag(1 / prior)) * np.outer(slopes, slopes))
    moves = 2 * generator.standard_normal((count, unknowns)) / np.sqrt(1 + np.maximum(strengths, 0)) @ axes.T
    u = centres[generator.integers(len(centres), size=count)]
    lowest = target.log_likelihood(u, (seed, _KEY)) + log_prior(u) - 10 - 2 * unknowns
    if not np.isfinite(lowest).any():
        raise HfpnError("sample: the likelihood is zero at start=. Start at a fit of this problem, or leave it out.")
    waiting = np.arange(count)
    for attempt in range(40):
        trials = u[waiting] + 0.7**attempt * moves[waiting]
        near = target.log_likelihood(trials, (seed, _KEY, attempt)) + log_prior(trials) > lowest[waiting]
        u[waiting[near]], waiting = trials[near], waiting[~near]
        if not waiting.size:
            break
    return u[np.isfinite(lowest)]


def remarks_on_start(target: Target, u: Floats, scouts: Floats) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The troubles and notes of chains that were given a start, and then drew u (draw, unknown)."""
    note = "The chains all began at start=, so R-hat says nothing of modes elsewhere."
    if not len(scouts):
        return (), (note,)
    margin = u.std(axis=0)
    outside = (scouts < u.min(axis=0) - margin) | (scouts > u.max(axis=0) + margin)
    own = u[:: max(1, len(u) // 128)]
    lowest = np.quantile(target.evaluate(own, (_KEY,)) + log_prior(own), 0.05) - len(target) - 3
    missed = outside & (target.evaluate(scouts, (_KEY,)) + log_prior(scouts) > lowest)[:, None]
    if missed.any(axis=1).mean() < _MISSED:
        return (), (f"{note} A quick search from the priors found none.",)
    index = int(missed.sum(axis=0).argmax())
    value = np.quantile(target.coordinates.values(scouts[missed[:, index]]).columns[index], 0.5, method="lower")
    return (
        f"The chains stayed near start=, and missed a region that fits about as well or better, where "
        f"{target.coordinates.names[index]} is about {value:.3g}. Leave out start=.",
    ), ()
