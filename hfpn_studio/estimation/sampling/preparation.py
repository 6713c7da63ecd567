"""From a request to the target that a sampler works on."""

from contextlib import suppress

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.likelihoods.target import TOLERANCE, Target, seed_of
from hfpn_studio.estimation.particles.anchors import Anchors, find_anchors
from hfpn_studio.estimation.particles.dynamics import Dynamics, additive_noise
from hfpn_studio.estimation.particles.marginal import MarginalTarget
from hfpn_studio.estimation.particles.tempering import Tempering
from hfpn_studio.estimation.particles.weights import effective_size, normalised
from hfpn_studio.estimation.sampling.records import Request
from hfpn_studio.runner import Stopped
from hfpn_studio.simulation.normals import normals_of

_PILOT = 0x70696C6F74  # keeps the pilot's random numbers apart from any method's
_SCOUTS, _RESOLVED = 8_192, 20  # draws from the priors, and the effective size at which they have found the posterior
_GLANCE = 512, 1.2  # the same, for a first look where runs are dear
HEAVY_WORK = 5e4  # entities times steps
_OUTDONE = 5.0  # a run whose log-evidence is lower than the best by this and the number of unknowns has gone astray
_MANY = 10  # unknowns, beyond which tempering takes so many rungs and moves that a normal distribution is tried first
_NORMAL_DRAWS, _LEAST_WORTH = 2_048, 0.05  # of that, and their effective share at which it will do
_CHECKED = 24  # points, at which a target is calibrated and checked


def dynamics_of(request: Request) -> Dynamics:
    problem = request.problem
    return Dynamics(problem, additive_noise(problem.free_run, request.options.system_noise), request.runner.flag)


def target_of(request: Request) -> Target:
    """It is not yet calibrated."""
    if request.problem.free_run.averaged or request.options.system_noise:
        dynamics = dynamics_of(request)
        if dynamics.random:
            return MarginalTarget(dynamics, request.runner, request.options.inner_particles)
    return Target(request.problem, request.runner)


def anchors_for(target: Target, runs: int, seed: int) -> Anchors | None:
    """None if draws from the priors are dense enough to find the posterior by themselves."""
    if target.random:
        return None
    u = normals_of(seed_of(seed, _PILOT), np.arange(_SCOUTS), len(target))
    for count, enough in [_GLANCE] * (target.work() > HEAVY_WORK or len(target) > _MANY) + [(_SCOUTS, _RESOLVED)]:
        weights, total = normalised(target.log_likelihood(u[:count]))
        if not np.isfinite(total) or effective_size(weights) < enough:
            return find_anchors(target, runs, seed)
    return None


def _about_the_mode(target: Target, anchors: Anchors, seed: int, least_worth: float) -> Floats | None:
    """Draws from the normal distribution at the only mode found, unless the posterior is too unlike it."""
    mode, axes, spreads = (own[0, 0] for own in (anchors.means, anchors.axes, anchors.spreads))
    if not anchors.unanimous or np.abs((anchors.means - mode) @ axes / spreads).max() > 0.5:
        return None
    moves = spreads[:, None] / 2 * axes.T  # an anchor is wider than the posterior, by up to this factor
    heights = target.log_density(np.vstack([mode, mode + moves, mode - moves]))
    with np.errstate(invalid="ignore"):
        curvatures = 2 * heights[0] - heights[1:].reshape(2, -1).sum(axis=0)
    if not (np.isfinite(curvatures) & (curvatures > 0)).all():
        return None
    standard = normals_of(seed_of(seed, _PILOT, 1), np.arange(max(_NORMAL_DRAWS, 4 * len(target))), len(target))
    u = mode + standard / np.sqrt(curvatures) @ moves
    ratios = target.log_density(u) + np.square(standard).sum(axis=1) / 2
    runs = np.isfinite(ratios)
    return u[runs] if runs.any() and effective_size(normalised(ratios)[0]) >= least_worth * len(u) else None


def pilot(target: Target, seed: int, anchors: Anchors | None = None, least_worth: float = _LEAST_WORTH) -> Floats:
    """u (draw, unknown) from a quick, rough run of SMC: where the posterior lies, and about how wide it is.

    With many unknowns and one mode, they come from a normal distribution if their effective share is `least_worth`.
    """
    runs, particles = (2, 64) if target.random else (4, max(128, min(8 * len(target), 512)))
    anchors = anchors or anchors_for(target, runs, seed)
    if anchors and len(target) > _MANY and (u := _about_the_mode(target, anchors, seed, least_worth)) is not None:
        return u
    runs, moves = len(anchors.means) if anchors else runs, 6 + 3 * min(len(target), 10)
    tempering = Tempering(target, runs, particles, moves, (seed, _PILOT), anchors)
    population = tempering.first()
    for population in tempering.rungs(population):  # noqa: B007, B020
        target.runner.report("finding the posterior", 0.0)
    found = population.log_evidence > population.log_evidence.max() - _OUTDONE - len(target)
    return population.u[np.isfinite(population.log_likelihood) & found[:, None]]


def spread_over(u: Floats) -> Floats:
    """The few of these draws at which to calibrate or check a target."""
    return u[np.linspace(0, len(u) - 1, min(len(u), _CHECKED)).astype(np.int64)]


def calibrate(target: Target, request: Request, anchors: Anchors | None = None) -> None:
    if not len(target):
        target.calibrate(np.zeros((1, 0)))
    elif target.in_the_limit or (target.random and request.options.inner_particles is None):
        target.calibrate(spread_over(pilot(target, request.options.seed, anchors)))


def calibrated_target(request: Request) -> Target:
    calibrate(target := target_of(request), request)
    return target


def remarks_on(target: Target, u: Floats) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The troubles and the notes that the target itself gives cause for, at the posterior's draws."""
    if isinstance(target, MarginalTarget):
        return (), (f"Runs of the net are random, so {target.particles:,} particles estimated each likelihood.",)
    with suppress(Stopped):
        if (error := target.error_at(spread_over(u))) >= 10 * TOLERANCE:
            size = f"{min(error, 1e9):.2g}"
            if not target.in_the_limit:
                return (f"The ODE solver misjudged the log-likelihood by about {size}. Use method 'metropolis'.",), ()
            return (f"The time grid misjudged the log-likelihood by about {size}. Give the problem a step.",), ()
    return (), ()
