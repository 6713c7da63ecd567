"""Fits many revisions at once on a switchboard, eight to a vector, and keeps the best point of each."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.fits.polish import Polisher, posterior
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.smoothness.continuation import BOLD, BRIEF, SHARP, Continuation, Schedule
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.paths import Stage, regridded
from hfpn_studio.selection.revision.switchboard import Choice, Point, Switchboard

BLOCK = LANES  # points that are attempted together
CARRIED = 88  # intervals of the grid on which a path passes from one attempt to the next

_CHANGES = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.8, 1.2)  # in z
_DRAWS, _ELITE, _GENERATIONS, _REACH = 48, 12, 8, 0.8
_SOFT = *BOLD.stages[:2], Stage(0.2, 0.1, 44, sharpness=0.3)


class Depth(NamedTuple):
    """How hard an attempt tries. With no `iterations` on the free run, it is judged by J."""

    schedule: Schedule
    iterations: int
    unsmoothed: int  # the iterations, if the net's paths cannot be smoothed


SIFT = Depth(BRIEF, 0, 8)
AFRESH = Depth(BRIEF._replace(stages=(*_SOFT, *BRIEF.stages)), 0, 8)
DESCEND = Depth(SHARP, 12, 30)


class Block(NamedTuple):
    """Up to `BLOCK` points to start from. The `key` is the round and the place in it, and seeds the attempt."""

    points: Sequence[Point]
    depth: Depth
    key: tuple[int, int]

    @property
    def name(self) -> str:
        return f"round {self.key[0]} {self.key[1]}"

    @staticmethod
    def state_of(found: Sequence[Point]) -> State:
        fields = ("z", "objective") if found[0].path is None else ("z", "objective", "path")
        return {field: np.array([getattr(point, field) for point in found]) for field in fields}

    def restored(self, state: State) -> list[Point]:
        choices, paths = [own.choice for own in self.points], state.get("path", [None] * len(self.points))
        return list(map(Point, choices, state["z"], paths, state["objective"].tolist()))


class Race:
    """With no `groundwork`, the paths cannot be smoothed, and every attempt is a descent on the free run."""

    def __init__(self, board: Switchboard, groundwork: Groundwork | None, pace: Pace, seed: int) -> None:
        self._anchor = board.free_run.unknowns.middle
        self.board, self.groundwork, self.pace, self._seed = board, groundwork, pace, seed

    def anchor_at(self, best: Point) -> None:
        """Descents may keep the values of the best free run so far, where they need no others."""
        self._anchor = best.z[: len(self.board.names)]

    def attempt(self, block: Block) -> list[Point]:
        """Where the points lead, which means nothing if the pace's flag was set meanwhile. It changes nothing."""
        points, depth, key = block
        choices, count = [own.choice for own in points], len(self.board.names)
        z, paths, iterations = np.array([own.z[:count] for own in points]), [None] * len(points), depth.unsmoothed
        if self.groundwork is not None:
            lanes = [*choices, *choices[-1:] * (LANES - len(points))]
            smoother = smoother_at(self.groundwork.by_lane(self.board.settings(lanes)), points, depth.schedule)
            judged = smoother.to_the_best_stage(self.board.choosing(lanes), self.pace)
            finish(judged if depth.iterations else smoother, self.pace)
            z, objective, iterations = smoother.z.T[: len(points)].copy(), smoother.objective, depth.iterations
            paths = list(np.moveaxis(regridded(smoother.path, smoother.grids, self.groundwork.nodes(CARRIED)), 2, 0))
        if iterations and not self.pace.stop[0]:
            keys = [[self._seed, *key, lane] for lane in range(len(points))]
            z[:, :count] = self._resampled(choices, self._crossed(choices, z[:, :count]), keys[0])
            polisher = Polisher(self.board.choosing(choices), self.pace, z[:, :count], keys)
            finish(polisher.steps(iterations), self.pace)
            z[:, :count], objective = polisher.z, polisher.objective
        return list(map(Point, choices, z, paths, np.nan_to_num(objective, nan=np.inf, posinf=np.inf).tolist()))

    def _crossed(self, choices: Sequence[Choice], z: Floats) -> Floats:
        """Each z, or if that fits better the anchor with only z's larger changes.

        Smoothing nudges every value, which spoils what a descent on stairs had found for the rest of the net.
        """
        changed = np.abs(z - self._anchor)[:, None] >= np.array(_CHANGES)[:, None]
        trials = np.where(changed | self.board.is_new, z[:, None], self._anchor)
        return self._in_order(choices, trials)[:, 0]

    def _resampled(self, choices: Sequence[Choice], z: Floats, key: Sequence[int]) -> Floats:
        """A brief differential evolution of the unknowns near each revision, which can leap where a descent cannot."""
        generator, nearby = np.random.default_rng(key), np.array(list(map(self.board.nearby, choices)))[:, None]
        clip, size = self.board.free_run.unknowns.clip, (len(z), _DRAWS)
        moves = generator.normal(0, _REACH, (*size, z.shape[1])) * generator.uniform(size=(*size, 1))
        elite = z[:, None]
        is_cheap = self.pace.step and not self.board.free_run.settles
        for _ in range(_GENERATIONS if is_cheap else _GENERATIONS // 4):
            if self.pace.stop[0]:
                break
            parents = elite[:, generator.integers(elite.shape[1], size=_DRAWS)]
            elite = self._in_order(choices, np.hstack([elite, clip(parents + moves * nearby)]))[:, :_ELITE]
            first, second = (elite[:, own] for own in generator.integers(_ELITE, size=(2, _DRAWS)))
            moves = (first - second) * generator.uniform(size=(*size, 1))
        return elite[:, 0]

    def _in_order(self, choices: Sequence[Choice], trials: Floats) -> Floats:
        """Each choice's trials (choice, trial, unknown), best first."""
        objective = posterior(self.board.choosing(choices), self.pace, np.concatenate(trials))[0]
        return np.take_along_axis(trials, objective.reshape(len(trials), -1, 1).argsort(axis=1, kind="stable"), axis=1)


def finish(steps: Iterable[float], pace: Pace) -> None:
    for _ in steps:
        if pace.stop[0]:
            return


def smoother_at(groundwork: Groundwork, points: Sequence[Point], schedule: Schedule) -> Continuation:
    points, count = [*points, *[points[-1]] * (LANES - len(points))], len(groundwork.free_run.unknowns)
    smoother = Continuation(groundwork, np.array([own.z[:count] for own in points]), "gauss-newton", schedule)
    grids = groundwork.nodes(CARRIED)
    smoother.grids, smoother.path = grids, regridded(smoother.path, smoother.grids, grids)
    for lane, own in enumerate(points):
        smoother.z[: len(own.z), lane] = own.z
        if own.path is not None:
            np.copyto(smoother.path[..., lane], own.path, where=np.isfinite(own.path))
    return smoother


def point_of_run(groundwork: Groundwork | None, z: Floats, pace: Pace) -> Point:
    """The unrevised net at z, with the path of its free run."""
    if groundwork is None:
        return Point(None, z)
    smoother = smoother_at(groundwork, [Point(None, z)], SHARP)
    smoother.follow_the_free_run(pace)
    return Point(None, smoother.z[:, 0], smoother.path[..., 0])
