"""`profile`: what the data of a fit determine."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Event
from typing import Any

import numpy as np

from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.optimisers.objectives import with_objective
from hfpn_studio.estimation.options import checked_options
from hfpn_studio.estimation.problems.fingerprint import in_order
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.profiles.combinations import Freedoms
from hfpn_studio.estimation.profiles.records import Curve, End, ProfileOptions, Profiling
from hfpn_studio.estimation.profiles.result import Profiles
from hfpn_studio.estimation.profiles.symmetries import Symmetries
from hfpn_studio.estimation.profiles.valley import Valley
from hfpn_studio.estimation.profiles.walk import Side, Walks
from hfpn_studio.jobs import running
from hfpn_studio.runner import Client, Progress, Stopped

_FOLLOWERS = 4
_NEWS = 0.2  # the least gain in the objective for which an optimum is called a better one


def profile(
    fit: Fit,
    unknowns: str | Iterable[str] | None = None,
    level: float | None = None,
    *,
    workers: int | None = None,
    client: Client = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Profiles:
    """The profile likelihood of each of the `unknowns`, or of all, with its interval at this `level` (0.95).

    Priors only bound the values, unless `priors=True`. `options` are the other fields of `ProfileOptions`, and the
    controls are those of `fit`. If it is stopped, the walks that had not ended are "unfinished".
    """
    if not isinstance(fit, Fit):
        raise HfpnError(f"profile needs a fit, not a {type(fit).__name__}. Pass the result of hs.fit(problem).")
    chosen, begin = checked_options(ProfileOptions, "profile", options | {"level": level}), time.perf_counter()
    indices = positions_to_profile(fit.problem, unknowns)
    problem = with_objective(fit.problem.for_sampling(), "map" if chosen.priors else "maximum-likelihood")
    every = problem.free_run.unknowns
    start = every.clip(every.z_of(np.array([fit.estimates[name].value for name in every.names])))
    controls, freedoms = (workers, progress, cancel, time_limit, checkpoint), None
    with running(lambda: [in_order(fit.problem), start.tolist(), indices, chosen], *controls, client=client) as runner:
        walks = Walks(Valley(problem, runner, start), start, indices, chosen)
        if not np.isfinite(walks.begun.objective):
            raise HfpnError("The likelihood is zero at the fit's values, so it has no profile. Fit again.")
        with suppress(Stopped):
            runner.report("looking for combinations", 0.0)
            symmetries = Symmetries(walks.valley, start, chosen.seed)
            walks.run(symmetries)
            found = Freedoms(walks, symmetries)
            freedoms = None if runner.halted else found
    flat = np.zeros(len(every), bool) if freedoms is None else freedoms.flat
    pairs = zip(walks.sides[::2], walks.sides[1::2], strict=True)
    centre, rough = walks.centre, walks.valley.rough
    gain = walks.first.objective - centre.objective
    record = Profiling(
        chosen,
        fit.search,
        every.named(centre.z),
        float(every.penalty(centre.z) - centre.objective) / 2,
        tuple(_curve(walks, down, up, bool(flat[up.index])) for down, up in pairs),
        round(time.perf_counter() - begin, 2),
        groups=() if freedoms is None else tuple(freedoms.groups),
        climb=walks.begun.objective - walks.first.objective,
        gain=gain if gain > _NEWS else 0.0,
        rough=rough,
        stopped=runner.halted,
    )
    return Profiles(fit.problem, record)


def positions_to_profile(problem: Problem, unknowns: str | Iterable[str] | None) -> list[int]:
    known = problem.unknowns
    if not known:
        raise HfpnError(f"Net {problem.net.name!r} has nothing to profile. Mark each unknown value with a prior.")
    if unknowns is None:
        return list(range(len(known)))
    found = []
    for name in unknowns if isinstance(unknowns, Iterable) and not isinstance(unknowns, str) else [unknowns]:
        own = getattr(problem.net.find(name), "name", name) if isinstance(name, str) else None
        if own not in known:
            hint = did_you_mean(str(name), known) or " Only a value with a prior is one."
            raise HfpnError(f"There is no unknown named {name!r}.{hint}")
        found.append(known.index(own))
    if not found:
        raise HfpnError("unknowns= is empty. Name those to profile, or leave it out for all.")
    return list(dict.fromkeys(found))


def _curve(walks: Walks, down: Side, up: Side, flat: bool) -> Curve:
    unknowns, index, points = walks.unknowns, up.index, [*down.trail[:0:-1], *up.trail]
    z = np.array([point.z for point in points])
    theta = unknowns.theta(z)
    rises = np.maximum([point.objective - walks.floor for point in points], 0).round(5)
    swings = np.ptp(z, axis=0) * (np.arange(len(unknowns)) != index)
    movers = [at for at in np.argsort(-swings, kind="stable")[:_FOLLOWERS] if swings[at] > np.ptp(z[:, index]) / 10]

    def end(side: Side) -> End:
        value = unknowns.theta(np.where(np.arange(len(unknowns)) == index, walks.end_of(side), 0.0))[index]
        return End(side.ending, float(value), tuple(unknowns.names[at] for at in side.holders))

    followers = {unknowns.names[at]: tuple(float(f"{own:.4g}") for own in theta[:, at]) for at in movers}
    values = tuple(theta[:, index].tolist())
    return Curve(unknowns.names[index], values, tuple(rises.tolist()), end(down), end(up), flat, followers)
