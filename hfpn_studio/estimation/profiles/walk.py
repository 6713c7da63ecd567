"""Walks from the optimum along each unknown, both ways, which all take their steps together.

A step pins the unknown further out and fits all others again. Its length follows the root of the rise in the
objective, which for a normal likelihood grows in proportion to the distance.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import brentq

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.estimation.fits.search import indifference
from hfpn_studio.estimation.profiles.records import Ending, ProfileOptions
from hfpn_studio.estimation.profiles.result import threshold_of
from hfpn_studio.estimation.profiles.symmetries import Symmetries
from hfpn_studio.estimation.profiles.valley import Descent, Point, Valley

Steps = Generator[Descent, Point, None]

_AIM, _STEEPEST = 0.4, 0.7  # the climb of the root in one step
_FIRST, _LONGEST = 0.25, 1.5  # steps in z
_MOST_STEPS = 120
_BETTER = 0.01  # the gain that makes a new optimum of a smooth objective
_CLIMBERS, _MOST_CLIMBS = 8, 40
_NUDGE = 0.003  # in z, which takes a point off its stair
_ON_BOUND = 1e-6


@dataclass
class Side:
    """The walk of the unknown at `index`, up or down by `sign`. `holders` are unknowns whose bounds ended it."""

    index: int
    sign: int
    trail: list[Point]
    ending: Ending = "unfinished"
    holders: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def along(self, z: Floats) -> float:
        return self.sign * float(z[self.index])


class Walks:
    """`centre` is the optimum, and `first` the one that was nearest to the start. `sides` are of use at any time.

    Rises are counted from `floor`. That is the optimum's objective, unless it lies on a luckier stair than a walk
    could expect to find, which would make every interval too short.
    """

    def __init__(self, valley: Valley, start: Floats, indices: Sequence[int], options: ProfileOptions) -> None:
        self.valley, self.unknowns, self._start, self._indices = valley, valley.unknowns, start, indices
        self.threshold, self._seed, self._reach = threshold_of(options.level), options.seed, math.log(options.reach)
        self._rounds, self._done = 0, 0.0
        self.begun = self.first = Point(start, float(valley.values(start[None])[0]))
        self._recentre(self.first)

    def _recentre(self, centre: Point) -> None:
        self.centre, self.floor = centre, centre.objective
        self.sides = [Side(index, sign, [centre]) for index in self._indices for sign in (-1, 1)]

    @property
    def _ceiling(self) -> float:
        return self.floor + self.threshold

    def _round(self, descents: list[Descent], stage: str) -> list[Point]:
        self._rounds += 1
        self.valley.runner.report(stage, 0.05 + 0.9 * self._done)
        return self.valley.descend(descents, (self._seed, self._rounds))

    def run(self, symmetries: Symmetries) -> None:
        """May raise `Stopped`."""
        self._slides, rough = symmetries.slides, self.valley.rough
        start, margin, restarts = self.first, indifference(len(self.unknowns)) if rough else _BETTER, 0
        while True:
            self._recentre(self._optimum(start, self.unknowns.lower, self.unknowns.upper))
            self.first = self.first if restarts else self.centre
            if rough:
                self.floor += min(self._luck(), margin)
            # The margin grows, or a likelihood that creeps up for ever would never let the walks end.
            if (better := self._walk(margin * 2.0 ** max(0, restarts - 2))) is None:
                return self._blame_bounds()
            start, restarts = better, restarts + 1
            self._recentre(start)

    def _optimum(self, point: Point, lower: Floats, upper: Floats) -> Point:
        """On a staircase each descent has its own luck, so several try, and the better half go on."""
        rough = self.valley.rough
        points, idle = [point] * (_CLIMBERS if rough else 1), 0
        for _ in range(_MOST_CLIMBS):
            points = self._round([Descent(own.z[None], lower, upper) for own in points], "maximising the likelihood")
            points.sort(key=lambda own: own.objective)
            idle = idle + 1 if points[0].objective > point.objective - (0.05 if rough else 1e-4) else 0
            point, points = points[0], (2 * points[: (len(points) + 1) // 2])[: len(points)]
            if idle >= (2 if rough else 1):
                break
        return point

    def _luck(self) -> float:
        """How far above the optimum a descent from beside it typically ends."""
        unknowns, generator = self.unknowns, np.random.default_rng([self._seed, self._rounds])
        z = self.centre.z + _NUDGE * generator.standard_normal((_CLIMBERS, len(unknowns)))
        points = self._round([Descent(own[None], unknowns.lower, unknowns.upper) for own in z], "judging the stairs")
        return max(0.0, float(np.median([point.objective for point in points])) - self.centre.objective)

    def _walk(self, margin: float) -> Point | None:
        """All sides to their ends, unless one comes upon a point that is better by the margin."""
        covariance = self.valley.covariance(self.centre.z)
        going = {at: self._steps(side, covariance[side.index]) for at, side in enumerate(self.sides)}
        answers: dict[int, Point] = {}
        furthest = [self.centre] * len(self.sides)  # along each side, of all points below the threshold
        signs, indices = np.array([(side.sign, side.index) for side in self.sides]).T
        while going:
            asked = {}
            for at, steps in going.items():
                try:
                    asked[at] = steps.send(answers[at]) if at in answers else next(steps)
                except StopIteration:
                    continue
            going, self._done = {at: going[at] for at in asked}, float(np.mean(list(map(self._share, self.sides))))
            points = self._round(list(asked.values()), "walking the profiles") if asked else []
            answers = dict(zip(asked, points, strict=True))
            if inside := [point for point in points if point.objective < self._ceiling]:
                if (best := min(inside, key=lambda own: own.objective)).objective < self.centre.objective - margin:
                    return best
                leaders = (np.array([point.z[indices] for point in inside]) * signs).argmax(axis=0)
                for at, side in enumerate(self.sides):
                    if side.along(inside[leaders[at]].z) > side.along(furthest[at].z):
                        furthest[at] = inside[leaders[at]]
            # A point of any walk is a witness for all. A side that ended short of one had stuck, and goes on from it.
            for at, (side, witness) in enumerate(zip(self.sides, furthest, strict=True)):
                stuck = side.ending in ("crossed", "failed") and self._is_beyond(witness, side)
                if stuck and len(side.trail) < _MOST_STEPS:
                    side.trail = [point for point in side.trail if side.along(point.z) < side.along(witness.z)]
                    side.ending, going[at] = "unfinished", self._steps(side, covariance[side.index], witness)
        return None

    def _last_below(self, side: Side) -> int:
        return max(at for at, point in enumerate(side.trail) if point.objective < self._ceiling)

    def _is_beyond(self, point: Point, side: Side) -> bool:
        """Whether it lies past the step in which the side last crossed the threshold."""
        crossing = side.trail[: self._last_below(side) + 2][-1]
        return side.along(point.z) > side.along(crossing.z)

    def _root(self, point: Point) -> float:
        return math.sqrt(max(0.0, point.objective - self.floor))

    def _limit(self, side: Side) -> tuple[float, Ending]:
        """The reach is counted from the furthest of the optimum, the fit and the prior's median."""
        unknowns = self.unknowns
        bound = side.along(unknowns.upper if side.sign > 0 else unknowns.lower)
        reach = max(map(side.along, (self.centre.z, self._start, unknowns.middle))) + self._reach
        return (bound, "bound") if unknowns.signed[side.index] or bound <= reach else (reach, "reach")

    def _share(self, side: Side) -> float:
        if side.ending != "unfinished":
            return 1.0
        begin, last = side.along(self.centre.z), side.trail[-1]
        walked = (side.along(last.z) - begin) / max(self._limit(side)[0] - begin, 1e-9)
        return 0.8 * min(1.0, max(walked, self._root(last) / math.sqrt(self.threshold)))

    def _pinned(self, side: Side, to: float, starts: Floats) -> Generator[Descent, Point, Point]:
        """The lowest point at this place. One above the threshold is given longer, since it would end the walk."""
        lower, upper = self.unknowns.lower.copy(), self.unknowns.upper.copy()
        lower[side.index] = upper[side.index] = side.sign * to
        enough = self.floor + (self.threshold / 8 if self.valley.rough else 1e-4)
        for attempt in range(6):
            point = yield Descent(starts, lower, upper, enough)
            below = point.objective < self._ceiling
            if point.settled or (below and (self.valley.rough or attempt >= 2)):
                break
            starts = point.z[None]
        return point

    def _steps(self, side: Side, covariance: Floats, witness: Point | None = None) -> Steps:
        rough, index, trail = self.valley.rough, side.index, side.trail
        (limit, open_end), begin = self._limit(side), side.along(self.centre.z)
        heading = side.sign * covariance / covariance[index]  # of the valley floor, for each unit along the side
        first = step = min(_AIM * math.sqrt(covariance[index]), _FIRST)
        longest = max(_LONGEST, (limit - begin) / 8)
        wall = self._ceiling + self.threshold * rough  # one unlucky stair above the threshold ends no walk
        if witness is not None:
            trail.append((yield from self._pinned(side, side.along(witness.z), witness.z[None])))
        for _ in range(_MOST_STEPS):
            last = trail[-1]
            if (here := side.along(last.z)) >= limit - 1e-9:
                side.ending = open_end
                return
            step = min(step, limit - here)
            guesses = (
                self._slides(last.z, index, side.sign * (here + step)),
                last.z + np.outer([1, 0.5, 0], step * heading),
            )
            point = yield from self._pinned(side, here + step, np.vstack(guesses))
            climb = self._root(point) - self._root(last)
            shortest = max(first / 4, (here - begin) / 50) if rough else max(first / 1000, (here - begin) / 2000)
            gentle = step <= shortest or (climb <= _STEEPEST and not rough)
            if point.objective < wall and (gentle or rough):
                trail.append(point)
                heading = (point.z - last.z) / step
                step = min(longest, max(shortest, step * min(2.5, max(0.7, _AIM / max(climb, 1e-9)))))
            elif gentle:
                trail += [point] * math.isfinite(point.objective)
                side.ending = "crossed" if math.isfinite(point.objective) else "failed"
                return
            else:
                step = max(shortest, step * min(0.5, max(0.25, _AIM / climb)))

    def _on_bounds(self, z: Floats) -> tuple[Mask, Mask]:
        return z - self.unknowns.lower < _ON_BOUND, self.unknowns.upper - z < _ON_BOUND

    def _released(self, z: Floats) -> tuple[Floats, Floats]:
        """The bounds, with those that z lies on moved far out."""
        unknowns, (low, high) = self.unknowns, self._on_bounds(z)
        room = np.where(unknowns.signed, unknowns.upper - unknowns.lower, 30.0)
        return unknowns.lower - room * low, unknowns.upper + room * high

    def _blame_bounds(self) -> None:
        """A limit is not the data's if, with the others' bounds released, the value can go twice as far."""
        suspects, descents = [], []
        for side in self.sides:
            z = side.trail[-1].z
            holders = np.setdiff1d(np.flatnonzero(np.logical_or(*self._on_bounds(z))), side.index)
            if side.ending == "crossed" and holders.size:
                (lower, upper), onward = self._released(z), z - self.centre.z
                lower[side.index] = upper[side.index] = z[side.index] + onward[side.index]
                suspects.append((side, holders))
                descents.append(Descent(z + np.outer([1, 0], onward), lower, upper, self.floor))
        if not suspects:
            return
        descents.append(Descent(self.centre.z[None], *self._released(self.centre.z)))
        for _ in range(3):
            points = self._round(descents, "releasing bounds")
            if all(point.settled for point in points):
                break
            descents = [own._replace(starts=point.z[None]) for own, point in zip(descents, points, strict=True)]
        *points, centre = points
        for (side, holders), point in zip(suspects, points, strict=True):
            beyond = holders[np.abs(self.unknowns.clip(point.z) - point.z)[holders] > 1e-3]
            if beyond.size and point.objective - centre.objective < self._ceiling - self.centre.objective:
                side.ending, side.holders = "held", beyond

    def end_of(self, side: Side) -> float:
        """The z at which the side crosses the threshold, or else its last."""
        if side.ending not in ("crossed", "held"):
            return float(side.trail[-1].z[side.index])
        places, level = [side.along(point.z) for point in side.trail], math.sqrt(self.threshold)
        root = PchipInterpolator(places, list(map(self._root, side.trail)))
        inner, outer = places[self._last_below(side) :][:2]
        return side.sign * (brentq(lambda x: root(x) - level, inner, outer) if root(outer) > level else outer)
