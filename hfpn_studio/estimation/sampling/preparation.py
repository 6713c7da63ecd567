"""From a request to the target that a sampler works on."""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.particles.dynamics import Dynamics, additive_noise
from hfpn_studio.estimation.particles.marginal import MarginalTarget
from hfpn_studio.estimation.particles.tempering import Tempering
from hfpn_studio.estimation.sampling.records import Request
from hfpn_studio.estimation.target import TOLERANCE, Target

_PILOT = 0x70696C6F74  # keeps the pilot's random numbers apart from any method's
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


def pilot(target: Target, seed: int) -> Floats:
    """u (draw, unknown) from a quick, rough run of SMC: where the posterior lies, and about how wide it is."""
    runs, particles = (2, 64) if target.random else (4, max(128, min(8 * len(target), 512)))
    tempering = Tempering(target, runs, particles, 6 + 3 * min(len(target), 10), (seed, _PILOT))
    population = tempering.from_prior()
    for population in tempering.rungs(population):  # noqa: B007, B020
        target.runner.report("finding the posterior", 0.0)
    return population.u[np.isfinite(population.log_likelihood)]


def spread_over(u: Floats) -> Floats:
    """The few of these draws at which to calibrate or check a target."""
    return u[np.linspace(0, len(u) - 1, min(len(u), _CHECKED)).astype(np.int64)]


def calibrated_target(request: Request) -> Target:
    target = target_of(request)
    if target.extrapolates or (target.random and request.options.inner_particles is None):
        target.calibrate(spread_over(pilot(target, request.options.seed)))
    return target


def remarks_on(target: Target, u: Floats) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The troubles and the notes that the target itself gives cause for, at the posterior's draws."""
    if isinstance(target, MarginalTarget):
        return (), (f"Runs of the net are random, so {target.particles:,} particles estimated each likelihood.",)
    if target.runner.stopped or (error := target.error_at(spread_over(u))) < 10 * TOLERANCE:
        return (), ()
    return (f"The time grid misjudged the log-likelihood by about {min(error, 1e9):.2g}. Give the problem a step.",), ()
