"""`method="particle-filter"` and `method="merging-particle-filter"`."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.kalman.checks import importance
from hfpn_studio.estimation.kalman.normal import Normal, root_of
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.particles.dynamics import Dynamics, Stage
from hfpn_studio.estimation.particles.filtering import Filter
from hfpn_studio.estimation.particles.islands import Archipelago, Progeny
from hfpn_studio.estimation.particles.streaming import EMPTY, Stream, Streamer
from hfpn_studio.estimation.particles.tempering import zero_likelihood
from hfpn_studio.estimation.particles.weights import effective_size, mean_evidence, normalised, systematic
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from hfpn_studio.estimation.sampling.diagnostics import FEWEST_DRAWS, between_runs
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.estimation.sampling.preparation import calibrated_target, dynamics_of, remarks_on, spread_over
from hfpn_studio.estimation.sampling.records import Draws, Request
from hfpn_studio.runner import Runner, Stopped

_ADVICE = "More particles help only with a few unknowns: use the method 'smc', or chains that start at a fit."
_MARGINAL = 12.0  # in log-likelihood, below the best


class _Weighed(NamedTuple):
    """What is remembered of a stream."""

    u: Floats
    log_priors: Floats  # each particle's share of the prior, which its likelihood multiplies
    log_likelihoods: Floats  # by which it was kept
    particles: int


def sample(request: Request) -> Draws:
    dynamics, merging = dynamics_of(request), request.options.method == "merging-particle-filter"
    memory = _memory(request, dynamics)
    return _in_islands(request, dynamics, merging, memory) if dynamics.random or merging else _streamed(request, memory)


def _memory(request: Request, dynamics: Dynamics) -> _Weighed | Progeny | None:
    """Of the filter to be continued, if its measurements are the first of the new ones. A saved one has none."""
    start, new = request.start, request.problem
    if start is None:
        return None
    if not isinstance(start, Posterior) or (start.options.method, start.options.system_noise) != (
        request.options.method,
        request.options.system_noise,
    ):
        raise HfpnError("A filter can go on only from the result of the same filter, with the same system noise.")
    if fingerprint(start.problem, with_data=False) != fingerprint(new, with_data=False):
        raise HfpnError("A filter can go on only with the same net, priors and settings. Leave out start=.")
    old = Dynamics(start.problem, dynamics.noise)

    def measured(own: Dynamics, stages: list[Stage]) -> list[list[float]]:
        data = own.free_run.data
        points = [np.isin(data.cell, stage.cells) for stage in stages]
        return [[*data.time[data.cell[at]], *data.series_of[data.cell[at]], *data.values[at]] for at in points]

    if measured(old, old.stages) != measured(dynamics, dynamics.stages[: len(old.stages)]):
        raise HfpnError("A filter can go on only if the table has its measurements, and new ones at later times.")
    if isinstance(start.memory, _Weighed) or new.free_run.own:
        return start.memory
    # A grid or a noise level that follows from the data changes what the earlier particles would have been.
    before, after = (own.free_run.likelihood.fixed_noise for own in (old, dynamics))
    same_noise = np.array_equal(before, after, equal_nan=True)
    return start.memory if same_noise and old.step == dynamics.step else None


def _collapse(size: float, particles: int, ancestors: int | None) -> tuple[str, ...]:
    if size >= FEWEST_DRAWS:
        return ()
    left = "" if ancestors is None else f", and descend from {ancestors:,} of the first"
    return (f"The filter collapsed: its {particles:,} particles are worth {size:.3g}{left}. {_ADVICE}",)


def _distortion(request: Request, u: Floats) -> tuple[str, ...]:
    """Merging keeps only means and covariances, so its result is checked as a normal approximation is."""
    target, u = Target(request.problem, Runner(1)), u[:: 1 + len(u) // 4096]
    target.calibrate(spread_over(u))
    normal = Normal(u.mean(axis=0), root_of(np.atleast_2d(np.cov(u.T))))
    found = tuple(importance(target, normal, u, request.options.seed))
    return ("Merging makes the posterior nearly normal.", *found) if found else ()


def _streamed(request: Request, memory: object) -> Draws:
    target, runner, options = calibrated_target(request), request.runner, request.options
    particles = options.particles or 1_000_000
    if isinstance(memory, _Weighed):
        log_likelihoods, particles = target.log_likelihood(memory.u), options.particles or memory.particles
        log_weights = memory.log_priors + log_likelihoods
        # New measurements that favour what the old ones all but ruled out need the particles that were dropped.
        marginal = memory.log_likelihoods < memory.log_likelihoods.max() - _MARGINAL
        if particles == memory.particles and normalised(log_weights)[0][marginal].sum() < 1e-3:
            return _draws(target, memory, log_weights, None, options.seed)
    streamer, saved = Streamer(target, options.seed), runner.checkpoint.get("stream")
    stream = Stream(**saved) if saved else EMPTY
    with suppress(Stopped):
        for stream in streamer.rounds(stream, particles):  # noqa: B020
            runner.checkpoint.put("stream", stream._asdict())
            runner.report("weighing particles", int(stream.done) / particles)
    if not stream.done:
        raise Stopped
    log_weights = np.maximum(stream.log_weights, stream.threshold) - math.log(stream.done)
    weighed = _Weighed(
        streamer.draws(stream.members), log_weights - stream.log_weights, stream.log_weights, int(stream.done)
    )
    return _draws(target, weighed, log_weights, stream, options.seed)


def _draws(target: Target, weighed: _Weighed, log_weights: Floats, stream: Stream | None, seed: int) -> Draws:
    if not np.isfinite(log_weights).any():
        raise zero_likelihood(target, weighed.particles)
    weights, total = normalised(log_weights)
    size = whole_size = float(effective_size(weights))
    if stream is not None:  # its sums are of all the particles
        total, whole_size = stream.total - math.log(weighed.particles), math.exp(2 * stream.total - stream.squares)
    ancestors = round(float(np.minimum(weights * weighed.particles, 1).sum()))  # were they resampled
    troubles, notes = remarks_on(target, weighed.u[systematic(weights, np.random.default_rng(seed), 64)])
    return Draws(
        weighed.u,
        weights,
        np.full(len(target), size),
        ancestors=ancestors,
        log_evidence=float(total),
        log_evidence_error=math.sqrt(max(1 / whole_size - 1 / weighed.particles, 0)),
        troubles=_collapse(size, weighed.particles, ancestors) + troubles,
        notes=(*notes, f"{weighed.particles:,} particles, with no system noise."),
        memory=weighed,
    )


def _in_islands(request: Request, dynamics: Dynamics, merging: bool, memory: object) -> Draws:
    options, earlier = request.options, memory if isinstance(memory, Progeny) else None
    if earlier and options.particles not in (None, earlier.particles):
        raise HfpnError("A filter goes on with as many particles as it had. Leave out particles=.")
    wanted = earlier.particles if earlier else options.particles or 100_000
    archipelago = Archipelago(Filter(dynamics, merging=merging), wanted, options.seed, earlier)
    archipelago.run(request.runner)
    if not archipelago.islands:
        raise Stopped
    done = sorted(archipelago.islands)
    islands, particles = [archipelago.islands[index] for index in done], sum(archipelago.sizes[index] for index in done)
    log_evidences, lineages, ancestors, fewest = (np.array(own) for own in list(zip(*islands, strict=True))[4:8])
    if not np.isfinite(log_evidences).any():
        raise zero_likelihood(Target(request.problem, request.runner), particles)
    shares, log_evidence, error = mean_evidence(log_evidences)
    unknowns, kept = islands[0].u.shape[0], min(island.u.shape[1] for island in islands)
    # Unknowns never change, so they are only as diverse as their lineages. States are renewed by their noise.
    size = float(1 / (np.square(shares) / (lineages if unknowns and not merging else fewest)).sum())
    sizes, r_hat = np.full(unknowns, min(size, kept * float(effective_size(shares)))), None
    if merging and unknowns:
        between, r_hat = between_runs(np.stack([island.u[:, :kept].T for island in islands]))
        sizes = np.minimum(sizes, between)
    descent = None if merging else int(ancestors[shares > 1 / particles].sum())
    troubles = _collapse(size, particles, descent)
    if not troubles and len(islands) > 1 and error > 0.7:
        troubles = (f"The filter's blocks disagree on the evidence, so few of its particles count. {_ADVICE}",)
    if not troubles and merging and unknowns and not dynamics.random:
        troubles = _distortion(request, np.concatenate([island.u.T for island in islands]))
    notes = [f"{particles:,} particles in {len(islands):,} independent block{'s' * (len(islands) > 1)}."]
    if dynamics.step is not None and request.problem.model_step is None:
        notes.append(f"The net has no step, so the filter used {dynamics.step:.3g}.")
    return Draws(
        np.concatenate([island.u.T for island in islands]),
        np.concatenate(
            [np.full(own.u.shape[1], share / own.u.shape[1]) for own, share in zip(islands, shares, strict=True)]
        ),
        sizes,
        r_hat,
        descent,
        log_evidence,
        error if len(islands) > 1 else math.sqrt(max(1 / float(lineages[0]) - 1 / particles, 0)),
        troubles,
        tuple(notes),
        None if request.runner.stopped else Progeny(particles, len(dynamics.stages), islands),
        health=archipelago.health(),
    )
