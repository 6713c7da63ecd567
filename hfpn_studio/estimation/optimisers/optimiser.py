"""What the optimisers share: legs between checkpoints, the local refinement and the findings."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import partial

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.fits.polish import posterior
from hfpn_studio.estimation.fits.search import Findings
from hfpn_studio.estimation.fits.standard_errors import estimates_at
from hfpn_studio.estimation.optimisers.conclusion import give_up, has_converged, in_the_limit, notes_on, true_pace
from hfpn_studio.estimation.optimisers.landscape import CLOSE, FAILED, ROUGH, Landscape, OnGrid
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.smoothness.starts import FINALISTS, Starts
from hfpn_studio.runner import Runner, Stopped

LEVEL = 1e-3  # the spread of the objective within which a population has converged

_EXPLORING = 0.8  # of the whole fit
_NUMBERS = 2**20  # in the populations of a group
_DRAWS = 8  # from the priors, for each member of a first population
_LONGEST_SPELL = 4.0  # seconds for which a group is away on a cluster, which is the most that stopping loses


class Optimiser(ABC):
    """A method moves a `group` of independent searches by legs of `stride` iterations, up to `iterations` in all.

    All that it carries from leg to leg is in a state: arrays with a row for each search, among them the best
    point so far (`z`), its `objective`, and whether the search has `settled`.
    """

    group, stride = 64, 25
    iterations: int

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        self.landscape, self.options, self.unknowns = landscape, options, landscape.unknowns
        self.size = len(landscape)

    @abstractmethod
    def begin(self, count: int, generator: np.random.Generator) -> State:
        """The state of `count` new searches."""

    @abstractmethod
    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        """The state after these iterations, for searches of which none has settled."""

    def _fittest(self, count: int, members: int, draws: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """The best `members` of each search's draws from the priors. Most draws lie where all is flat."""
        points = self.landscape.draw(generator, count, draws)
        values = self.landscape(points)
        best = np.arange(count)[:, None], np.argsort(values, axis=1, kind="stable")[:, :members]
        return points[best], values[best]

    def starting_points(self, count: int, generator: np.random.Generator, draws: int = 128) -> State:
        return best_of(*self._fittest(count, 1, draws, generator)) | {"settled": np.zeros(count, bool)}

    def populations(self, count: int, members: int, generator: np.random.Generator) -> State:
        """With `points` (search, member, unknown), and their `values`."""
        points, values = self._fittest(count, members, _DRAWS * members, generator)
        return best_of(points, values) | {"points": points, "values": values, "settled": np.zeros(count, bool)}

    def groups(self) -> list[int]:
        """How many searches each has."""
        starts, each = self.options.starts, self.size * max(self.options.population or 0, 10 * self.size)
        group = int(np.clip(_NUMBERS // each, 1, self.group))
        return [min(group, starts - first) for first in range(0, starts, group)]

    def breadth(self, count: int) -> int:
        """About how many points a group of so many searches evaluates at once."""
        return count * (self.options.population or 10 * self.size)

    def _legs(self, index: int, state: State | None) -> Iterator[State]:
        """The group's state at its start, unless it has one, and after each leg. `done` counts its iterations."""
        seed = self.options.seed
        if state is None:
            first_state = self.begin(self.groups()[index], np.random.default_rng([seed, index, 0]))
            yield (state := first_state | {"done": np.array(0)})
        while self._share_done(state) < 1:
            steps = range(first := int(state["done"]), min(first + self.stride, self.iterations))
            going, generator = ~state["settled"], np.random.default_rng([seed, index, steps.stop])
            moving = {name: own[going] for name, own in state.items() if name != "done"}
            for name, rows in self.advance(moving, steps, generator).items():
                if going.all():  # an array may then change its shape
                    state[name] = rows
                else:
                    state[name][going] = rows
            state["done"] = np.array(steps.stop)
            yield state

    def _share_done(self, state: State | None) -> float:
        return 0.0 if state is None else float(max(state["done"] / self.iterations, state["settled"].mean()))

    def _spell(self, seconds: float, group: tuple[int, State | None]) -> State:
        """The state after the leg in which this time is up."""
        end = time.monotonic() + seconds
        for state in copy(self)._legs(*group):  # noqa: B007
            if time.monotonic() > end:
                break
        return state

    def _explore(self, states: dict[int, State]) -> None:
        """Each group's latest state is in `states`, even if this is stopped.

        A cluster takes whole groups, unless the evaluations of one group make more pieces than that.
        """
        landscape, runner, groups = self.landscape, self.landscape.runner, self.groups()
        shares = np.zeros(len(groups))

        def keep(index: int, state: State) -> None:
            states[index], shares[index] = state, self._share_done(state)
            runner.checkpoint.put(f"group {index}", state)
            if runner.cluster is not None:
                landscape.note(state["z"], state["objective"])

        for index in range(len(groups)):
            if state := runner.checkpoint.get(f"group {index}"):
                states[index], shares[index] = state, self._share_done(state)
        seconds = 0.0
        while runner.cluster and len(groups) >= len(landscape.chunks(self.breadth(groups[0]))) and shares.min() < 1:
            going = [(index, states.get(index)) for index in np.flatnonzero(shares < 1).tolist()]
            share = (_EXPLORING * shares.mean(),) * 2
            runner.each(partial(self._spell, seconds), going, lambda own, new: keep(own[0], new), "searching", share)
            seconds = min(2 * seconds + 0.25, _LONGEST_SPELL)
        for index in range(len(groups)):
            for state in self._legs(index, states.get(index)):
                keep(index, state)
                runner.report("searching", _EXPLORING * shares.mean())

    @classmethod
    def search(cls, problem: Problem, options: FitOptions, runner: Runner) -> Findings:
        landscape, states, notes = Landscape(problem, runner), dict[int, State](), []
        optimiser = cls(landscape, options)
        with suppress(Stopped):
            landscape.choose_first_grid(ROUGH if options.refine else CLOSE)
            optimiser._explore(states)
        if not states:
            give_up(problem, landscape.pace, runner)
        z, objective, settled = (
            np.concatenate([states[index][name] for index in sorted(states)]) for name in ("z", "objective", "settled")
        )
        if runner.halted and landscape.best[1] < objective.min():
            z[objective.argmin()], objective[objective.argmin()] = landscape.best
        elif not (runner.halted or settled[objective.argmin()]):
            notes.append(f"The best search used all its {optimiser.iterations:,} iterations before it settled.")
        return _conclude(landscape, options, z, objective, notes)


def best_of(points: Floats, objectives: Floats) -> State:
    """The common part of a state, from points (search, member, unknown). A level population has settled."""
    best = np.arange(len(points)), objectives.argmin(axis=1)
    level = (np.median(objectives, axis=1) - objectives[best] < LEVEL) & (objectives[best] < FAILED)
    return {"z": points[best], "objective": objectives[best], "settled": level}


def _conclude(landscape: Landscape, options: FitOptions, z: Floats, objective: Floats, notes: list[str]) -> Findings:
    problem, runner, free_run = landscape.problem, landscape.runner, landscape.free_run
    ends = Starts(OnGrid(landscape), replace(options, starts=len(z)), landscape.pace, None, "ends")
    ends.z, ends.objective = z, np.where(objective < FAILED, objective, np.inf)
    runner.leader = ends.leader
    if options.refine:
        runner.run_errands(ends.further(ends.ranked(), 40, group=16), "refining each start", (_EXPLORING, 0.88))
        if landscape.in_the_limit and ends.ranked().size and not runner.stopped:
            landscape.choose_grid(ends.z[ends.ranked()[:1]], CLOSE)
            ends.pace = landscape.pace
            runner.run_errands(ends.further(ends.ranked(), 3, group=16), "refining each start", (0.88, 0.9))
        runner.run_errands(ends.further(ends.ranked()[:FINALISTS], 200, FINALISTS), "refining the best", (0.9, 0.95))
    if not ends.ranked().size:
        give_up(problem, landscape.pace, runner)
    if landscape.in_the_limit and not runner.stopped:
        true = posterior(free_run, true_pace(problem, runner), ends.z)[0]
        ends.objective = ends.objective if runner.stopped or np.isinf(true).all() else true
    rivals, objectives = ends.z[ends.ranked()], ends.objective[ends.ranked()]
    best = rivals[0]
    if landscape.in_the_limit and options.refine and not runner.stopped:
        best = in_the_limit(problem, options, runner, rivals[:1])
    converged = has_converged(problem, best, runner)
    # A grid is chosen by the series, and a likelihood of the user's own may read more.
    step = problem.model_step if free_run.own and not free_run.has_jumps else problem.search_step(best, 0.002)
    estimates = estimates_at(free_run, step, best, rivals, objectives - objectives[0])
    return Findings(
        estimates, tuple(objectives.round(4).tolist()), (*notes, *notes_on(problem, options, best)), converged
    )
