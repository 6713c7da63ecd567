"""From the screens to the revisions that are worth fitting, each with a point to start from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.fits.polish import posterior
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.smoothness.continuation import Continuation
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.paths import regridded
from hfpn_studio.model import Net
from hfpn_studio.selection.revision.beliefs import Beliefs
from hfpn_studio.selection.revision.race import AFRESH, CARRIED, SIFT, finish, smoother_at
from hfpn_studio.selection.revision.records import Revision
from hfpn_studio.selection.revision.screening import Gains, SmoothedScreen, best_of, signed_gains, thresholds_along
from hfpn_studio.selection.revision.switchboard import Point, Switchboard

_HIDDEN_SHARE = 8  # one lead in so many is for an intermediate
_BATCH = 4096  # runs at once
_FREE_QUANTILES = (0.25, 0.5, 0.75)


class Sighting(NamedTuple):
    """A screen's gains, and the point of the unrevised net at which they were seen, with its sum of squares."""

    gains: Gains
    point: Point


class Lead(NamedTuple):
    revision: Revision
    threshold: float
    point: Point


def _sighting(smoother: Continuation, lane: int, beliefs: Beliefs, processes: Sequence[str]) -> Sighting:
    screen, shape = SmoothedScreen(smoother), beliefs.weights.shape
    gains = Gains(np.full(shape, -np.inf), np.ones(shape))
    found = screen.gains(lane, processes, beliefs.regulators, shape[0] - 1)
    for whole, part in zip(gains, found, strict=True):
        whole[:, :, list(map(beliefs.processes.index, processes))] = part
    path = regridded(smoother.path, smoother.grids, smoother.groundwork.nodes(CARRIED))[..., lane]
    return Sighting(gains, Point(None, smoother.z[:, lane].copy(), path, float(smoother.objective[lane])))


def smoothed_sightings(
    groundwork: Groundwork, z: Floats | None, beliefs: Beliefs, pace: Pace, seed: int
) -> list[Sighting]:
    """At each stage of a smoothing of the unrevised net, from about `z` or else from the priors."""
    unknowns, found = groundwork.free_run.unknowns, []
    if z is None:
        starts, schedule = np.vstack([unknowns.middle, unknowns.starts(seed, range(1, LANES))]), AFRESH.schedule
    else:
        hopped = groundwork.hopped(np.tile(z, (LANES - 1, 1)), np.random.default_rng(seed))
        starts, schedule = np.vstack([z, hopped]), SIFT.schedule
    smoother = Continuation(groundwork, starts, "gauss-newton", schedule)
    if z is not None:
        smoother.follow_the_free_run(pace)
    for stage in schedule.stages:
        smoother.enter(stage)
        finish(smoother.minimise(), pace)
        if (
            stage in (schedule.stages[-3:] if z is not None else schedule.stages[1:4])
            and np.isfinite(smoother.objective).any()
            and not pace.stop[0]
        ):
            found.append(_sighting(smoother, int(np.nanargmin(smoother.objective)), beliefs, beliefs.processes))
    return found


def sighting_at(groundwork: Groundwork, point: Point, beliefs: Beliefs, processes: Sequence[str]) -> Sighting:
    """At a revised net's point, where the unrevised net's residuals are just what the revision supplied."""
    smoother = smoother_at(groundwork, [point], SIFT.schedule)
    smoother.enter(SIFT.schedule.stages[1])
    return _sighting(smoother, 0, beliefs, processes)


def free_sighting(
    free_run: FreeRun, board: Switchboard, z: Floats, beliefs: Beliefs, courses: Mapping[str, Floats], pace: Pace
) -> Sighting:
    """For a net whose paths cannot be smoothed: the same test on its free run, with directions from ensembles."""
    likelihood, unknowns, shape = free_run.likelihood, free_run.unknowns, beliefs.weights.shape
    step = np.where(unknowns.clip(z + 0.02) == z + 0.02, 0.02, -0.02)
    score = posterior(free_run, pace, z + np.eye(len(z) + 1, len(z), -1) * step)[1]
    pull, curvature = (own[0] for own in likelihood.pulls(score))
    slopes = np.nan_to_num((score.fitted[1:] - score.fitted[0]) / step[:, None], posinf=0, neginf=0) * np.sqrt(
        curvature
    )
    prior, prior_slopes = (own[0] for own in unknowns.residuals(z[None]))
    basis = np.linalg.qr(np.vstack([slopes.T, np.diag(np.hypot(prior_slopes, 0.1))]))[0]
    residuals = np.append(pull / np.sqrt(curvature), prior)
    residuals, basis = (residuals - basis @ (basis.T @ residuals))[: len(pull)], basis[: len(pull)]

    thresholds = np.array([thresholds_along(courses[name], _FREE_QUANTILES) for name in beliefs.regulators])
    gains, tried = np.full((*shape, len(_FREE_QUANTILES)), -np.inf), list(beliefs.in_order(np.zeros(shape)))
    for first in range(0, len(tried), _BATCH):
        revisions, places = zip(*tried[first : first + _BATCH], strict=True)
        choices = [replace(own, form="partial") if beliefs.forms(own) else own for own in revisions]
        points = [
            board.started(own, threshold, Point(None, z)).z
            for own, place in zip(choices, places, strict=True)
            for threshold in thresholds[place[3]]
        ]
        moved = (
            posterior(board.choosing(choices), pace, np.array(points))[1].fitted - score.fitted[0]
        ) * curvature**0.5
        with np.errstate(all="ignore"):
            found = signed_gains(moved @ residuals, np.square(moved).sum(1) - np.square(moved @ basis).sum(1))[0]
        gains[tuple(np.transpose(places))] = found.reshape(len(places), -1)
        if pace.stop[0]:
            break
    return Sighting(best_of(gains, thresholds), Point(None, z, None, float(residuals @ residuals)))


def explained_shares(net: Net, sightings: Sequence[Sighting], beliefs: Beliefs) -> dict[str, float]:
    """By entity, largest first: the most of the squared residuals that one regulation in its equation would remove.

    The residuals' own sizes would mislead, since it is cheap to nudge a regulator that lies near its threshold.
    """
    each = [np.where(beliefs.weights > 0, own.gains.gains, 0)[0].max(axis=(0, 2), initial=0) for own in sightings]
    shares = np.clip(
        np.nan_to_num([gains / (own.point.objective + 1) for gains, own in zip(each, sightings, strict=True)]), 0, 1
    )
    found: dict[str, float] = {}
    for process, share in zip(
        beliefs.processes, shares.mean(axis=0).round(4).tolist() if sightings else (), strict=False
    ):
        for name in (net[arc.entity].name for arc in net.processes[process].arcs if arc.kind in ("input", "output")):
            found[name] = max(share, found.get(name, 0.0))
    return dict(sorted(found.items(), key=lambda own: -own[1]))


def leads_from(sightings: Sequence[Sighting], beliefs: Beliefs, count: int) -> list[Lead]:
    """Each sighting gives its best in turn, since their gains are not on one scale. Half are of the favoured."""
    merits = [own.gains.gains + 2 * np.log(beliefs.weights + 1e-300) for own in sightings]
    hidden = np.indices(beliefs.weights.shape, sparse=True)[0] > 0
    found: dict[Revision, Lead] = {}

    def take(among: np.ndarray, most: int) -> None:
        queues: list[tuple[Sighting, Iterator[tuple[Revision, tuple[int, ...]]]]] = [
            (own, beliefs.in_order(np.where(among, merit, -np.inf)))
            for own, merit in zip(sightings, merits, strict=True)
        ]
        while queues and len(found) < most:
            sighting, queue = queues.pop(0)
            if (best := next((own for own in queue if own[0] not in found), None)) is not None:
                found[best[0]] = Lead(best[0], float(sighting.gains.thresholds[best[1]]), sighting.point)
                queues.append((sighting, queue))

    take(beliefs.favoured & ~hidden, count // 2)
    take(~hidden, count - count // _HIDDEN_SHARE * bool(hidden.any()))
    take(hidden, count)
    return list(found.values())
