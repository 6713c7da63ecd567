"""`method="smc"`."""

import math
from contextlib import suppress

import numpy as np

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.particles.tempering import Population, Tempering
from hfpn_studio.estimation.particles.weights import mean_evidence
from hfpn_studio.estimation.sampling.diagnostics import between_runs
from hfpn_studio.estimation.sampling.preparation import calibrated_target, remarks_on
from hfpn_studio.estimation.sampling.records import Draws, Request
from hfpn_studio.runner import Stopped

RUNS = 8
_MOST_NUMBERS = 10**8  # particles times unknowns
_SCATTERED = 1.5  # a standard deviation of the runs' log-evidences that shows they found different things


def sample(request: Request) -> Draws:
    options, runner, unknowns = request.options, request.runner, len(request.problem.unknowns)
    if (options.particles or 0) * unknowns > _MOST_NUMBERS:
        raise HfpnError(
            f"SMC holds up to {_MOST_NUMBERS // unknowns:,} particles of this net. Use fewer, or 'particle-filter'."
        )
    target = calibrated_target(request)
    particles = options.particles or (2_000 if target.random else 16_000 if unknowns <= 20 else 8_000)
    runs = min(RUNS, max(2, particles // 100))
    moves = options.moves or (15 if target.random else 30) + 3 * unknowns
    tempering = Tempering(target, runs, particles // runs, moves, (options.seed,))
    saved = runner.checkpoint.get("smc")
    population = Population(**saved) if saved else tempering.from_prior()
    with suppress(Stopped):
        for population in tempering.rungs(population):  # noqa: B020
            runner.checkpoint.put("smc", population._asdict())
            runner.report("tempering", _share_done(population))

    shares, log_evidence, error = mean_evidence(population.log_evidence)
    alive = np.isfinite(population.log_evidence)
    u, correlation = population.u, np.clip(population.correlation, 0, 1)
    within = u.shape[1] / np.square(shares).sum() * (1 - correlation) / (1 + correlation)
    size, r_hat = between_runs(u[alive])
    troubles, notes = remarks_on(target, u[np.argmax(shares)])
    if population.temperature < 1:
        troubles += (f"Only a power of {float(population.temperature):.2g} of the likelihood was brought in.",)
    elif (scatter := float(np.std(population.log_evidence[alive]))) > _SCATTERED or not alive.all():
        troubles += (
            f"Its {runs} independent runs found different regions: their log-evidences scatter by {scatter:.1f}.",
        )
    notes += (f"{runs} independent runs of {u.shape[1]:,} particles, over {int(population.rung)} temperatures.",)
    finished = population.temperature == 1
    return Draws(
        u.reshape(-1, unknowns),
        np.repeat(shares / u.shape[1], u.shape[1]),
        np.minimum(size, np.maximum(within, len(np.unique(u[:, :, 0])) / 10)),
        r_hat,
        log_evidence=log_evidence if finished else None,
        log_evidence_error=error if finished else None,
        troubles=troubles,
        notes=notes,
    )


def _share_done(population: Population) -> float:
    """The temperature rises by about the same factor on each rung, and that factor by the number of unknowns."""
    left = -math.log(max(float(population.temperature), 1e-300)) / math.log1p(2.5 / math.sqrt(population.u.shape[2]))
    return float(population.rung / (population.rung + left))
