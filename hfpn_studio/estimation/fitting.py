"""`fit`: one entry point for every point estimator."""

import os
import time
from collections.abc import Callable
from threading import Event
from typing import Any

from hfpn_studio.estimation.fingerprint import fingerprint
from hfpn_studio.estimation.options import FitOptions, checked_options
from hfpn_studio.estimation.problem import Problem
from hfpn_studio.estimation.result import Fit
from hfpn_studio.estimation.running import running, snapshot_of
from hfpn_studio.estimation.search import Search
from hfpn_studio.estimation.smoothness import method as smoothness
from hfpn_studio.runner import Progress

METHODS = {"smoothness-prior": smoothness.search}


def fit(
    problem: Problem,
    *,
    workers: int | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Fit:
    """Estimate a problem's unknowns, starting from their priors and not from their current values.

    `options` are `method`, `solver`, `starts` and `seed`. The result depends on those alone, and not on
    `workers`. `progress` is called about every 50 ms. Once `cancel` is set, or `time_limit` seconds have
    passed, the best estimate so far is returned with `stopped` true.
    """
    chosen = checked_options(FitOptions, "fit", options)
    problem, begin = snapshot_of(problem, "fit"), time.perf_counter()
    with running(lambda: [fingerprint(problem), chosen], workers, progress, cancel, time_limit, checkpoint) as runner:
        estimates, objectives, notes = METHODS[chosen.method](problem, chosen, runner)
    seconds = round(time.perf_counter() - begin, 2)
    return Fit(problem, Search(chosen, estimates, objectives, seconds, bool(runner.flag[0]), notes))
