"""`sample`: one entry point for every method that gives a posterior."""

import os
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from threading import Event
from typing import Any

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.errors import HfpnError, HfpnWarning
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.likelihoods.function_identity import identity_of
from hfpn_studio.estimation.particles.weights import systematic
from hfpn_studio.estimation.problems.fingerprint import in_order
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.problems.snapshot import snapshot_of
from hfpn_studio.estimation.sampling.diagnostics import thinned, traces_of
from hfpn_studio.estimation.sampling.options import (
    FILTERS,
    FROM_A_FIT,
    STATE_ONLY,
    SampleOptions,
    checked_sample_options,
)
from hfpn_studio.estimation.sampling.posterior import Posterior
from hfpn_studio.estimation.sampling.records import Draws, Marginal, Request, Sample
from hfpn_studio.jobs import running
from hfpn_studio.runner import Client, Progress, Stopped, Watch

KEPT_DRAWS = 4_000
_KEPT_CHAINS = 500
# The module of each method, under `estimation`. It has sample(Request) -> Draws.
METHODS = {
    "smc": "particles.smc",
    "particle-filter": "particles.particle_filter",
    "merging-particle-filter": "particles.particle_filter",
    "metropolis": "chains.metropolis",
    "gibbs": "chains.gibbs",
    "hmc": "chains.hmc",
    "abc": "sampling.abc",
    "ekf": "kalman.method",
    "ukf": "kalman.method",
    "bootstrap": "sampling.bootstrap",
}
_STARTED = (*FILTERS, *FROM_A_FIT)
_OF_WHOLE_RUNS = ("smc", "particle-filter", "metropolis", "gibbs")  # these ask only for the likelihood of each run


def sample(
    problem: Problem,
    *,
    start: Fit | Posterior | None = None,
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    watch: Watch | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    warn: bool = True,
    **options: Any,
) -> Posterior:
    """The posterior of a problem's unknowns. `options` are the fields of `SampleOptions`.

    Chains and the bootstrap can `start` at a fit, and a filter at its own result for the earlier measurements.
    A posterior that is not to be trusted says so in its verdict and, unless `warn` is false, warns.
    """
    distance = options["distance"] if callable(options.get("distance")) else None
    chosen = _checked(options | {"distance": "custom"} if distance else options, start, distance)
    problem, begin = (
        snapshot_of(problem, "sample", chosen.method not in STATE_ONLY).for_sampling(),
        time.perf_counter(),
    )
    _require_suited(problem, chosen)
    method = import_module(f"hfpn_studio.estimation.{METHODS[chosen.method]}")

    def job() -> object:
        earlier = start and (start.search.estimates if isinstance(start, Fit) else start.sample.marginals)
        return [in_order(problem), chosen, earlier, distance and identity_of(distance)]

    try:
        with running(job, workers, progress, cancel, time_limit, checkpoint, watch, client) as runner:
            draws = method.sample(Request(problem, chosen, runner, start, distance))
    except Stopped:
        raise HfpnError("The sampling was stopped before it had any draws. Give it more time.") from None
    record = _record(problem, chosen, draws, round(time.perf_counter() - begin, 2), runner.halted)
    if isinstance(start, Fit):
        record = replace(record, start=start.search)
    posterior = Posterior(problem, record, draws.memory)
    if warn and not posterior.reliable:
        warnings.warn(posterior.verdict, HfpnWarning, stacklevel=2)
    return posterior


def _checked(options: dict[str, Any], start: object, distance: object) -> SampleOptions:
    chosen = checked_sample_options(options)
    if chosen.distance == "custom" and distance is None:
        raise HfpnError("sample: for a distance of your own, give the function itself as distance=.")
    if start is not None and not (isinstance(start, Fit | Posterior) and chosen.method in _STARTED):
        raise HfpnError(f"sample: start= takes a fit or a posterior, and is for {', '.join(map(repr, _STARTED))}.")
    return chosen


def _require_suited(problem: Problem, options: SampleOptions) -> None:
    """A likelihood of the user's own gives no derivatives, no new data and no share of each time."""
    if not (own := problem.free_run.own):
        return
    if options.method not in _OF_WHOLE_RUNS:
        own.refuse(f"sample: the method {options.method!r}", f"Use {', '.join(map(repr, _OF_WHOLE_RUNS))}")
    if options.system_noise or problem.free_run.averaged or problem.free_run.equations.structure.random:
        own.refuse(
            "sample: with stochastic processes or system noise, each time is weighed in turn. That",
            "Make those processes continuous, and leave out system_noise=",
        )


def _spread(values: Floats, weights: Floats) -> float:
    size = np.abs(values) @ weights  # by which no square overflows
    return float(size * np.sqrt(np.square((values - values @ weights) / size) @ weights))


def _kept(draws: Draws, weights: Floats, seed: int) -> tuple[Ints, int]:
    """The positions of equally likely draws, and of how many chains. Chains are thinned, and particles resampled."""
    if draws.walks and not draws.walks.warming_up:
        steps, every = draws.walks.u.shape[:2]
        chains = min(every, _KEPT_CHAINS)
        return (thinned(steps, KEPT_DRAWS // chains)[:, None] * every + np.arange(chains)).ravel(), chains
    generator = np.random.default_rng([seed, KEPT_DRAWS])
    order = generator.permutation(len(weights))
    count = min(len(weights), KEPT_DRAWS) if draws.weights is None else KEPT_DRAWS
    return generator.permutation(order[systematic(weights[order], generator, count)]), 1


def _record(problem: Problem, options: SampleOptions, draws: Draws, seconds: float, stopped: bool) -> Sample:
    coordinates = Coordinates(problem.free_run.unknowns)
    count = len(draws.u)
    theta = np.empty((draws.u.shape[1], count))  # filled and read in parts: vast temporaries would delay a stop
    for first in range(0, count, KEPT_DRAWS):
        theta[:, first : first + KEPT_DRAWS] = coordinates.values(draws.u[first : first + KEPT_DRAWS]).columns
    weights = np.full(count, 1 / count) if draws.weights is None else draws.weights
    means = theta @ weights
    stds = np.array([_spread(own, weights) for own in theta])
    unknown = [None] * len(means)
    sizes, r_hats = (unknown if own is None else own.tolist() for own in (draws.effective_size, draws.r_hat))
    marginals = dict(zip(problem.unknowns, map(Marginal, means.tolist(), stds.tolist(), sizes, r_hats), strict=True))
    kept, chains = _kept(draws, weights, options.seed)
    content = theta.T[kept].astype("<f8").tobytes()
    evidence, error = (None if own is None else float(own) for own in (draws.log_evidence, draws.log_evidence_error))
    return Sample(
        options,
        marginals,
        len(kept),
        content,
        seconds,
        draws.ancestors,
        evidence,
        error,
        stopped,
        draws.troubles,
        draws.notes,
        traces=draws.walks and traces_of(draws.walks, coordinates),
        health=draws.health,
        innovations=draws.innovations,
        chains=chains,
    )
