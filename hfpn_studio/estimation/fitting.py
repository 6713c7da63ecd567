"""`fit`: one entry point for every point estimator."""

import time
from collections.abc import Callable
from threading import Event
from typing import Any

from threadpoolctl import threadpool_limits

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problem import Problem
from hfpn_studio.estimation.result import Fit
from hfpn_studio.estimation.search import Search
from hfpn_studio.estimation.smoothness import method as smoothness
from hfpn_studio.records import build
from hfpn_studio.runner import Progress, Runner
from hfpn_studio.simulation.simulate import positive

MAX_UNKNOWNS = 2_000  # memory grows with their square
METHODS = {"smoothness-prior": smoothness.search}


def fit(
    problem: Problem,
    *,
    workers: int | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    **options: Any,
) -> Fit:
    """Estimate a problem's unknowns, starting from their priors and not from their current values.

    `options` are `method`, `solver`, `starts` and `seed`. The result depends on those alone, and not on
    `workers`. `progress` is called about every 50 ms. Once `cancel` is set, or `time_limit` seconds have
    passed, the best estimate so far is returned with `stopped` true.
    """
    if not isinstance(problem, Problem):
        raise HfpnError(
            f"fit needs a Problem, not a {type(problem).__name__}. Pass hs.Problem(net, data) or project.problem()."
        )
    chosen = build(FitOptions, "fit", **{name: value for name, value in options.items() if value is not None})
    problem = problem.snapshot()
    if not problem.unknowns:
        raise HfpnError(
            f"Net {problem.net.name!r} has nothing to estimate. Mark each unknown value with a prior, such as "
            "prior=hs.LogNormal(median=1.0, sigma=1.0)."
        )
    if len(problem.unknowns) > MAX_UNKNOWNS:
        raise HfpnError(
            f"Net {problem.net.name!r} has {len(problem.unknowns):,} unknowns, and a fit takes up to "
            f"{MAX_UNKNOWNS:,}. Remove the priors of some, or fit a part of the net."
        )
    begin = time.perf_counter()
    runner = Runner(workers, progress, cancel, None if time_limit is None else positive("time_limit", time_limit))
    with threadpool_limits(1):  # the starts have the cores already
        estimates, objectives, notes = METHODS[chosen.method](problem, chosen, runner)
    seconds = round(time.perf_counter() - begin, 2)
    return Fit(problem, Search(chosen, estimates, objectives, seconds, bool(runner.flag[0]), notes))
