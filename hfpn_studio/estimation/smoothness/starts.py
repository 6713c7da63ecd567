"""A set of starts drawn from the priors, each smoothed and then polished, eight to a task."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.checkpoints import State
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.fits.polish import Extra, Polisher, posterior
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.smoothness.continuation import BRIEF, SHARP, Continuation, Schedule
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.single_coordinate import SingleCoordinate
from hfpn_studio.runner import Errand, Task

BLOCK = LANES  # starts that are smoothed together
FINALISTS = 8
_GROUP = 4  # starts in one task, when the best few descend further
_DRAWS = 64  # of which a start takes the best, if the net's paths cannot be smoothed
_MOST_SLOPES = 2**18  # in the Jacobians of the starts that descend together
_SHAKE = 0.3  # in z; half as much for a descent without smoothing, which finds its way back less well


class Starts:
    """`z` (start, unknown) and `objective` always hold each start's best so far, so a search can stop at any time.

    `extra` adds residuals to the objective. Finished errands go into the checkpoint under this set's own `name`.
    """

    def __init__(
        self,
        free_run: FreeRun,
        options: FitOptions,
        pace: Pace,
        extra: Extra | None = None,
        name: str = "starts",
    ) -> None:
        self._name = name
        self.free_run, self.options, self.pace, self.extra = free_run, options, pace, extra
        self.z = np.empty((options.starts, len(free_run.unknowns)))
        self.objective = np.full(options.starts, np.inf)
        self._rounds = 0

    def ranked(self) -> Ints:
        """The starts that have a finite objective, best first."""
        return np.argsort(self.objective, kind="stable")[: np.isfinite(self.objective).sum()]

    def leader(self) -> dict[str, float]:
        """The unknowns of the best start so far, if any has run."""
        return self.free_run.unknowns.named(self.z[self.ranked()[0]]) if self.ranked().size else {}

    def lead_over(self, others: "Starts") -> float:
        """How much lower the best objective is than theirs; NaN if neither has one."""
        return float(others.objective.min()) - float(self.objective.min())

    def adopt_if_better(self, others: "Starts") -> None:
        """Their best start takes the place of the worst, if it is better than the best."""
        if self.lead_over(others) < 0:
            best, worst = others.ranked()[0], (self.ranked()[-1:].tolist() or [0])[0]
            self.z[worst], self.objective[worst] = others.z[best], others.objective[best]

    def from_priors(
        self, groundwork: Groundwork | None, schedules: Sequence[Schedule], skip: int = 0, size: int = BLOCK
    ) -> list[Errand]:
        """The tasks take the schedules in turn, after passing over `skip` draws. No groundwork means no smoothing."""
        blocks = np.split(np.arange(len(self.z)), range(size, len(self.z), size))
        return [
            self._errand(own, partial(self._block, own, skip, groundwork, schedule))
            for own, schedule in zip(blocks, cycle(schedules))
        ]

    def further(self, starts: Ints, iterations: int, group: int = _GROUP) -> list[Errand]:
        self._rounds += 1
        groups = (starts[first : first + group] for first in range(0, len(starts), group))
        return [self._errand(own, partial(self._polish, own, iterations)) for own in groups]

    def shaken(self, groundwork: Groundwork | None, schedule: Schedule) -> list[Errand]:
        """The best few search again from points nearby, and keep what is better. No groundwork means no smoothing."""
        self._rounds += 1
        groups = [own for own in np.split(self.ranked()[:_GROUP], [1]) if own.size]
        return [self._errand(own, partial(self._shake, np.resize(own, LANES), groundwork, schedule)) for own in groups]

    def _shake(self, owners: Ints, groundwork: Groundwork | None, schedule: Schedule) -> Iterator[float]:
        key = [self.options.seed, int(owners[0]), 1 + self._rounds]
        moves = np.random.default_rng(key).normal(0, _SHAKE if groundwork else _SHAKE / 2, self.z[owners].shape)
        z = self.free_run.unknowns.clip(self.z[owners] + moves)
        if groundwork is not None:
            smoother = Continuation(groundwork, z, self.options.solver, schedule)
            yield from (0.7 * done for done in smoother)
            z = smoother.estimates
        yield from self._keep_if_better(owners, z)

    def sharpened(self, groundwork: Groundwork, hops: int = 0) -> list[Errand]:
        """The best few are smoothed again from their own runs, with the data's own noise, and keep what is better.

        With `hops`, the best two each first move their thresholds so many times, to where J is lowest.
        """
        self._rounds += 1
        groups = list(self.ranked()[:2, None]) if hops else [self.ranked()[:FINALISTS]]
        return [self._errand(own, partial(self._sharpen, np.resize(own, LANES), groundwork, hops)) for own in groups]

    def _sharpen(self, owners: Ints, groundwork: Groundwork, hops: int) -> Iterator[float]:
        generator = np.random.default_rng([self.options.seed, int(owners[0]), self._rounds])
        smoother = Continuation(groundwork, self.z[owners], self.options.solver, BRIEF if hops else SHARP)
        smoother.follow_the_free_run(self.pace)
        for hop in range(hops):
            best = int(np.nan_to_num(smoother.objective, nan=np.inf).argmin()) if hop else 0
            smoother.path[:], smoother.z[:] = smoother.path[..., [best]], smoother.z[:, [best]]
            smoother.estimates[1:] = groundwork.hopped(smoother.estimates[1:], generator)
            yield from (0.4 * (hop + done) / hops for done in smoother)
        smoother.stages = SHARP.stages
        yield from (0.4 + 0.3 * done for done in smoother.to_the_best_stage(self.free_run, self.pace))
        yield from self._keep_if_better(owners, smoother.estimates)

    def _keep_if_better(self, owners: Ints, z: Floats) -> Iterator[float]:
        key = [self.options.seed, int(owners[0]), 1 + self._rounds]
        groups = self._in_groups(np.arange(LANES))
        for number, lanes in enumerate(groups):
            polisher = Polisher(self.free_run, self.pace, z[lanes], [[*key, lane] for lane in lanes], self.extra)
            yield from (0.7 + 0.3 * (number + done) / len(groups) for done in polisher.steps(30))
            for place, lane in enumerate(lanes):
                if polisher.objective[place] < self.objective[owners[lane]]:
                    self._move(owners[[lane]], polisher.z[[place]], polisher.objective[[place]])

    def _errand(self, starts: Ints, work: Callable[[], Task]) -> Errand:
        """For work that moves these starts and no others."""
        key = f"{self._name} {self._rounds} {starts[0]}"
        return Errand(key, work, partial(self._state, starts), partial(self._restore, starts))

    def _state(self, starts: Ints) -> State:
        return {"z": self.z[starts], "objective": self.objective[starts]}

    def _restore(self, starts: Ints, kept: State) -> None:
        self.z[starts], self.objective[starts] = kept["z"], kept["objective"]

    def _block(self, own: Ints, skip: int, groundwork: Groundwork | None, schedule: Schedule) -> Iterator[float]:
        free_run, seed, first = self.free_run, self.options.seed, skip + int(own[0])
        draws = free_run.unknowns.starts(seed, range(first, first + LANES))
        self.z[own] = draws[: len(own)]
        self._move(own, self.z[own], posterior(free_run, self.pace, self.z[own])[0])
        if groundwork is None:
            for start in own.tolist():
                z = free_run.unknowns.starts(seed, [(skip + start + 1) * 2**20 + draw for draw in range(_DRAWS)])
                objective = posterior(free_run, self.pace, z)[0]
                self._move(own[own == start], z[[objective.argmin()]], objective.min(keepdims=True))
                yield 0.1
        else:
            solver = self.options.solver
            literal = solver == "single-coordinate"
            smoother = (
                SingleCoordinate(groundwork, draws, self.pace)
                if literal
                else Continuation(groundwork, draws, solver, schedule)
            )
            yield from (0.7 * done for done in smoother)
            # The smoothed point leads further than the draw, even where its free run is out of phase.
            z = smoother.estimates[: len(own)]
            self._move(own, z, posterior(free_run, self.pace, z)[0])
        brief = groundwork is not None and free_run.has_switches
        yield from (0.7 + 0.3 * done for done in self._polish(own, 12 if brief else 40))

    def _polish(self, starts: Ints, iterations: int) -> Iterator[float]:
        groups = self._in_groups(starts)
        for number, own in enumerate(groups):
            keys = [[self.options.seed, start, 1 + self._rounds] for start in own]
            polisher = Polisher(self.free_run, self.pace, self.z[own], keys, self.extra)
            for done in polisher.steps(iterations):
                self._move(own, polisher.z, polisher.objective)
                yield (number + done) / len(groups)

    def _in_groups(self, members: Ints) -> list[Ints]:
        """As many as can descend together in little memory."""
        size = max(1, _MOST_SLOPES // (self.z.shape[1] * max(self.z.shape[1], len(self.free_run.data.means))))
        return np.split(members, range(size, len(members), size))

    def _move(self, starts: Ints, z: Floats, objective: Floats) -> None:
        if not self.pace.stop[0]:  # a run that was stopped halfway gives no true figure
            usable = np.isfinite(objective)
            self.z[starts[usable]], self.objective[starts[usable]] = z[usable], objective[usable]
