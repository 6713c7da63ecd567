"""`method="smc"`."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.particles.anchors import Anchors
from hfpn_studio.estimation.particles.tempering import Population, Tempering
from hfpn_studio.estimation.particles.weights import mean_evidence
from hfpn_studio.estimation.sampling.diagnostics import LARGEST_R_HAT, between_runs, rounded, thinned
from hfpn_studio.estimation.sampling.preparation import HEAVY_WORK, anchors_for, calibrate, remarks_on, target_of
from hfpn_studio.estimation.sampling.records import Draws, Health, Request
from hfpn_studio.runner import Stopped

RUNS, _FEWEST_RUNS = 8, 3
_LIGHT_WORK = 4_000  # entities times steps
_FEW = 20  # unknowns
_NO_WEIGHT = 7.0  # in log-evidence, below the best run
_SLIVER = 0.15  # of an anchor's spread, which is up to twice that of a normal posterior
_UNMIXED = 0.25  # the correlation of the particles with those before the last moves
_MISSED = 0.3  # in log-evidence
_MOST_NUMBERS = 10**8  # particles times unknowns
_SCATTERED = 1.5  # a standard deviation of the runs' log-evidences that shows they found different things


def sample(request: Request) -> Draws:
    options, runner, unknowns = request.options, request.runner, len(request.problem.unknowns)
    if (options.particles or 0) * unknowns > _MOST_NUMBERS:
        raise HfpnError(
            f"SMC holds up to {_MOST_NUMBERS // unknowns:,} particles of this net. Use fewer, or 'particle-filter'."
        )
    target = target_of(request)
    runs, moves = (
        min(RUNS, max(2, (options.particles or 100 * RUNS) // 100)),
        options.moves or (15 if target.random else 30) + 3 * unknowns,
    )
    anchors = anchors_for(target, runs, options.seed)
    calibrate(target, request, anchors)
    particles = options.particles or (2_000 if target.random else 16_000 if target.work() < _LIGHT_WORK else 4_000)

    def attempt(start: Anchors | None) -> Draws:
        name = "tempering from the " + ("modes" if start else "priors")
        tempering = Tempering(target, runs, particles // runs, moves, (options.seed,), start)
        saved = runner.checkpoint.get(name)
        population = Population(**saved) if saved else tempering.first()
        with suppress(Stopped):
            for population in tempering.rungs(population):  # noqa: B020
                runner.checkpoint.put(name, population._asdict())
                runner.report(name, _share_done(population))
        return _draws(target, population, name, start)

    if anchors is not None:
        target.loosen(anchors.points(options.seed))
    return _best_attempt(attempt, target, anchors, moves, options.seed)


def _best_attempt(
    attempt: Callable[[Anchors | None], Draws], target: Target, anchors: Anchors | None, moves: int, seed: int
) -> Draws:
    # Runs from the modes are quick, and agree if there is one. If there are several, only those from the priors
    # can weigh them, but they may also miss the best.
    found = attempt(anchors)
    if anchors is None or target.runner.stopped or len(target) > _FEW:
        return found
    with suppress(Stopped):
        alone = anchors.unanimous and target.work() > HEAVY_WORK  # where scouts would cost more than the runs
        if _agree(found) and (alone or not _has_rival(target, found, moves, seed)):
            return found
        other = attempt(None)
        gain = -math.inf if other.log_evidence is None else other.log_evidence - (found.log_evidence or -math.inf)
        # An evidence is seldom much too high. So even runs that disagree can show that the first missed most of it.
        if gain > (-1 if _agree(other) else _MISSED + 2 * (other.log_evidence_error or 0.0)):
            return other
    return found


def _has_rival(target: Target, found: Draws, moves: int, seed: int) -> bool:
    """Whether a few particles from the priors end elsewhere with real weight, as in a mode that is low but broad."""
    tempering = Tempering(target, 4, 128, moves // 2, (seed, 1))
    scouts = tempering.first()
    for scouts in tempering.rungs(scouts):  # noqa: B007, B020
        target.runner.report("looking for other modes", 0.0)
    centre = np.average(found.u, axis=0, weights=found.weights)
    spread = np.sqrt(np.average(np.square(found.u - centre), axis=0, weights=found.weights))
    elsewhere = (np.abs(scouts.u - centre) > 6 * spread).any(axis=2).mean(axis=1)
    return bool(((elsewhere > 0.05) & (scouts.log_evidence > (found.log_evidence or 0.0) - 4)).any())


def _is_a_sliver(u: Floats, anchors: Anchors) -> bool:
    """Whether u (particle, unknown) spans far less than the curvature at its mode allows.

    A thin ridge that bends leaves the normal distribution about a mode. All runs then keep the same short piece of it.
    """
    centre = u.mean(axis=0)
    nearest = np.unravel_index(np.square(anchors.means - centre).sum(axis=2).argmin(), anchors.means.shape[:2])
    return bool(((u @ anchors.axes[nearest]).std(axis=0) < _SLIVER * anchors.spreads[nearest]).any())


def _agree(draws: Draws) -> bool:
    return not draws.troubles and draws.r_hat is not None and bool(draws.r_hat.max() <= LARGEST_R_HAT)


def _draws(target: Target, population: Population, name: str, anchors: Anchors | None) -> Draws:
    """Runs that ended in modes of no weight are left out of the diagnostics, if enough others agree."""
    shares, log_evidence, error = mean_evidence(population.log_evidence)
    runs, count, unknowns = population.u.shape
    counted = population.log_evidence > population.log_evidence.max() - _NO_WEIGHT
    if counted.sum() < min(_FEWEST_RUNS, runs):
        counted = np.isfinite(population.log_evidence)
    u, correlation = population.u[counted], np.clip(population.correlation[:-1], 0, 1)
    within = count / np.square(shares).sum() * (1 - correlation) / (1 + correlation)
    size, r_hat = between_runs(u)
    troubles, notes = remarks_on(target, population.u[np.argmax(shares)])
    notes += (f"{runs} independent runs of {count:,} particles, {name} over {int(population.rung)} temperatures.",)
    finished, measured = population.temperature == 1, target.free_run.data.count
    if not finished:
        troubles += (f"Only a power of {float(population.temperature):.2g} of the likelihood was brought in.",)
    elif (scatter := float(np.std(population.log_evidence[counted]))) > _SCATTERED or len(u) < 2:
        troubles += (
            f"Its {runs} independent runs ended in different regions, whose log-evidences scatter by {scatter:.1f}: "
            f"{measured:,} measurements leave too much room for {unknowns:,} unknowns. Fix some, narrow their priors, "
            "or measure more. More particles= and moves= help too.",
        )
    elif anchors and correlation.max() > _UNMIXED and _is_a_sliver(u.reshape(-1, unknowns), anchors):
        troubles += (
            "Its particles cover only a short piece of a thin ridge: the data fix a combination of unknowns far better "
            "than each of them. Fix one of those, or estimate the combination itself. More moves= help too.",
        )
    elif not counted.all():
        notes += (f"{runs - len(u)} of the runs missed the main mode, and count for nothing.",)
        _, log_evidence, error = mean_evidence(population.log_evidence[counted])
    return Draws(
        population.u.reshape(-1, unknowns),
        np.repeat(shares / count, count),
        np.minimum(size, np.maximum(within, len(np.unique(u[:, :, 0])) / 10)),
        r_hat,
        log_evidence=log_evidence if finished else None,
        log_evidence_error=error if finished else None,
        troubles=troubles,
        notes=notes,
        health=_health(population),
    )


def _health(population: Population) -> Health | None:
    if not len(population.history):
        return None
    temperatures, sizes, ancestors, accepted = population.history[thinned(len(population.history))].T
    counts = tuple(map(int, ancestors))
    return Health(len(population.founders), rounded(sizes), counts, rounded(accepted), rounded(temperatures))


def _share_done(population: Population) -> float:
    """The temperature rises by about the same factor on each rung, and that factor by the number of unknowns."""
    left = -math.log(max(float(population.temperature), 1e-300)) / math.log1p(2.5 / math.sqrt(population.u.shape[2]))
    return float(population.rung / (population.rung + left))
