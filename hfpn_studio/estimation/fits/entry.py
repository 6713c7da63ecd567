"""`fit`: one entry point for every point estimator."""

import os
import time
from collections.abc import Callable
from importlib import import_module
from threading import Event
from typing import Any

from msgspec.structs import astuple

from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.fits.search import Search
from hfpn_studio.estimation.optimisers.objectives import with_objective
from hfpn_studio.estimation.options import EveryStart, asks_for_starts, checked_fit_options
from hfpn_studio.estimation.problems.fingerprint import in_order
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.problems.snapshot import snapshot_of
from hfpn_studio.jobs import running
from hfpn_studio.runner import Client, Progress, Watch

# The module of each method, under `estimation`. It has search(Problem, FitOptions, Runner) -> Findings.
METHODS = {
    "smoothness-prior": "smoothness.method",
    "gradient": "optimisers.gradient",
    "simplex": "optimisers.simplex",
    "annealing": "optimisers.annealing",
    "genetic": "optimisers.genetic",
    "differential-evolution": "optimisers.differential_evolution",
    "cma-es": "optimisers.cma_es",
    "grid": "optimisers.grid",
    "random": "optimisers.random_search",
    "importance": "optimisers.importance",
}
_MOST_FOR_NEWTON = 20  # unknowns, since the runs of each step grow with their square


def _suited_to_own(problem: Problem) -> str | None:
    """The default method for a likelihood of the user's own, and None for any other."""
    if not (free_run := problem.free_run).own:
        return None
    smooth = not (free_run.has_jumps or free_run.has_switches)
    return "gradient" if smooth and len(free_run.unknowns) <= _MOST_FOR_NEWTON else "differential-evolution"


def fit(
    problem: Problem,
    *,
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    watch: Watch | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Fit:
    """Estimate a problem's unknowns, starting from their priors and not from their current values.

    `options` are the fields of `FitOptions`. The result depends on those alone, and not on
    `workers`, nor on a `client`: a Dask client, or the address of a scheduler, whose cluster does the work.
    `progress` is called about every 50 ms, and `watch` with the unknowns of each new best fit.
    Once `cancel` is set, or `time_limit` seconds have passed, the best estimate so far is returned with
    `stopped` true. The same call with the same `checkpoint` file then goes on from there.
    """
    if isinstance(problem, Problem) and options.get("method") is None:
        options["method"] = problem.settings.fit_method or _suited_to_own(problem)
    chosen = checked_fit_options(options)
    asked = EveryStart(*astuple(chosen)) if asks_for_starts(options) else chosen
    method = import_module(f"hfpn_studio.estimation.{METHODS[chosen.method]}")
    problem, begin = snapshot_of(problem, "fit"), time.perf_counter()
    if (own := problem.free_run.own) and chosen.method == "smoothness-prior":
        own.refuse("fit: the method 'smoothness-prior'", "Leave out method=, or name any other")
    controls = workers, progress, cancel, time_limit, checkpoint, watch, client
    with running(lambda: [in_order(problem), asked], *controls) as runner:
        found = method.search(with_objective(problem, chosen.objective), asked, runner)
    seconds = round(time.perf_counter() - begin, 2)
    stopped = runner.halted
    return Fit(
        problem, Search(chosen, found.estimates, found.objectives, seconds, stopped, found.notes, found.converged)
    )
