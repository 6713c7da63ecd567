"""The method "gradient" under error control: trust-region descents from many starts, on exact sensitivities.

1. Each start is the best of some draws, and descends until it settles.
2. The best ends are shaken and crossed, and descend again, for as long as that finds better ones.
3. The best few descend under tight tolerances.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.fits.economy import SETTLED, few_starts, goes_by_rounds, is_long, is_settled, may_end_early
from hfpn_studio.estimation.fits.search import Findings, indifference
from hfpn_studio.estimation.fits.standard_errors import estimates_at
from hfpn_studio.estimation.optimisers.conclusion import give_up, has_converged, notes_on, true_pace
from hfpn_studio.estimation.optimisers.expansion import Expansion
from hfpn_studio.estimation.optimisers.trust_region import Expand, has_settled, opened, stepped
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.records import digest
from hfpn_studio.runner import Runner, Stopped

_DRAWS = 32  # for each start
_NUMBERS = 2**24  # in the slopes of the descents that are under way
_RTOL, _FINE_RTOL, _MOST_STEPS = 1e-5, 1e-8, 5_000
_LEVEL, _FINE_LEVEL = 2e-3, 2e-5  # the recent gain in the objective below which a descent has settled
_HOPELESS = 1e-4  # or that gain as a share of how far it is behind the best, and more where iterations are dear
_SAME = 0.1  # the gap in the objective within which two ends are one optimum
_BRIEF = 120  # iterations of a shaken start, since the best go on in the next round
_SPELL = 8  # iterations between two meetings of all the descents
_ROUND = 256  # the most shaken starts in one
_PATIENCE, _SURE = 6, 2  # rounds with nothing better, and the same if several starts had found the best
_BUDGET = 3e5  # rounds times the work of an iteration, in experiments times states times unknowns

Ends = tuple[Floats, Floats]  # z (member, unknown), and the objective there


def _rows(state: State, which: Ints | Mask) -> State:
    return {name: own[which] for name, own in state.items()}


class _Rules(NamedTuple):
    """All that a piece of the descents needs, on any machine."""

    expand: Expand
    lower: Floats
    upper: Floats
    level: float
    hopeless: float

    def opened(self, starts: State) -> State:
        return opened(self.expand(starts["z"])) | {"iterations": np.zeros(len(starts["z"]), np.int64)}

    def going(self, state: State, bar: float) -> Mask:
        with np.errstate(invalid="ignore"):
            behind = state["objective"] - min(bar, state["objective"].min())
        return ~has_settled(state, np.fmax(self.level, self.hopeless * behind))

    def spell(self, iterations: int, bar: float, before: State) -> State:
        state = {name: own.copy() for name, own in before.items()}
        for _ in range(iterations):
            if not (going := self.going(state, bar)).any():
                break
            for name, rows in stepped(_rows(state, going), self.expand, self.lower, self.upper).items():
                state[name][going] = rows
            state["iterations"] += going
        return state


class Descents:
    """Each result depends on the problem, the points and the bar alone. All methods may raise `Stopped`."""

    def __init__(self, problem: Problem, runner: Runner) -> None:
        self.problem, self.runner = problem, runner
        self.unknowns, free_run = problem.free_run.unknowns, problem.free_run
        self.pace, count = Pace(None, runner.flag, _MOST_STEPS, _RTOL), len(self.unknowns)
        self.work = sum(map(len, free_run.stages)) * max(1, len(free_run.equations.state_names)) * count
        self.width = int(np.clip(_NUMBERS // (count * max(count, len(free_run.data.means))), 2, 4096))
        self._piece = int(np.clip(800 / np.sqrt(self.work), 2, 64))
        self._hopeless = _HOPELESS * float(np.clip(self.work / 1000, 1, 100))
        self.expansion = Expansion(free_run, self.draws(np.random.default_rng(0), 8), self.pace)
        self.best = self.unknowns.middle, np.inf

    def leader(self) -> dict[str, float]:
        return self.unknowns.named(self.best[0]) if self.best[1] < np.inf else {}

    def draws(self, generator: np.random.Generator, count: int) -> Floats:
        unknowns, own = self.unknowns, self.problem.settings.start_priors
        uniforms = generator.uniform(1e-9, 1 - 1e-9, (count, len(unknowns)))
        priors = (own.get(name, prior) for name, prior in zip(unknowns.names, unknowns.priors, strict=True))
        z = unknowns.z_of(np.transpose([prior.quantile(u) for prior, u in zip(priors, uniforms.T, strict=True)]))
        widened = unknowns.widened(z, uniforms, generator.random(count) < 0.5)
        return unknowns.clip(np.where([name in own for name in unknowns.names], z, widened))

    def screened(self, generator: np.random.Generator, count: int) -> Floats:
        draws = self.draws(generator, count * _DRAWS)
        best = self.values(draws, self.pace).reshape(count, _DRAWS).argmin(axis=1)
        return draws[np.arange(count) * _DRAWS + best]

    def values(self, z: Floats, pace: Pace) -> Floats:
        parts = np.split(z, range(128, len(z), 128))
        return np.concatenate(self.runner.spread(partial(self.expansion.values, pace=pace), parts))

    def _in_pieces(self, work: Callable[[State], State], state: State) -> State:
        """Each piece costs some Python in every iteration, so a light problem is cut into few."""
        count = len(state["z"])
        pieces = np.array_split(np.arange(count), max(min(2, count // 8), -(-count // self._piece)))
        parts = self.runner.spread(work, [_rows(state, own) for own in pieces])
        state = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if state["objective"][lowest := state["objective"].argmin()] < self.best[1]:
            self.best = state["z"][lowest].copy(), state["objective"][lowest]
        return state

    def descend(
        self,
        z: Floats,
        iterations: int,
        stage: str,
        share: tuple[float, float],
        bar: float = np.inf,
        fine: bool = False,
    ) -> Ends:
        """The ends, judged at the engine's own tolerances. `bar` is the best objective that is known.

        The pieces descend on their own for a spell, which pays for a trip to a cluster. Then they learn the best
        objective of all, and those that are still going are kept in the checkpoint and shared out anew.
        """
        exact, checkpoint, key = (
            true_pace(self.problem, self.runner),
            self.runner.checkpoint,
            digest([stage, z.tobytes()]),
        )
        expand = partial(self.expansion, pace=exact._replace(rtol=_FINE_RTOL) if fine else self.pace)
        rules = _Rules(
            expand, self.unknowns.lower, self.unknowns.upper, _FINE_LEVEL if fine else _LEVEL, self._hopeless
        )
        state = checkpoint.get(key) or self._in_pieces(rules.opened, {"z": z})
        while True:
            bar, done = min(bar, state["objective"].min()), int(state["iterations"].max())
            if done >= iterations or not (going := rules.going(state, bar)).any():
                break
            checkpoint.put(key, state)
            self.runner.report(stage, float(np.interp(max(done / iterations, 1 - going.mean()), (0, 1), share)))
            spell = partial(rules.spell, min(1 + done, _SPELL, iterations - done), bar)
            for name, rows in self._in_pieces(spell, _rows(state, going)).items():
                state[name][going] = rows
        ended, objective = np.isfinite(state["objective"]), state["objective"]
        if ended.any():
            objective[ended] = self.values(state["z"][ended], exact)
        checkpoint.drop(key)
        return state["z"], objective

    def shaken(self, z: Floats, generator: np.random.Generator, count: int) -> Floats:
        """New starts from distinct optima, best first. No one kind of move is the best on every problem."""
        first, second, third = (z[np.minimum(generator.geometric(1 / m, count), len(z)) - 1] for m in (3, 8, 8))
        fresh, uniforms = self.draws(generator, count), generator.random(first.shape)
        normals, size = generator.standard_normal(first.shape), generator.random((count, 1))
        moves = [
            np.where(uniforms < 0.1 + 0.4 * size, fresh, first),
            first + (0.5 + 2.5 * size) * normals,
            np.where(uniforms < 0.5, first, second) + 0.3 * normals,
            first + (0.3 + 0.7 * size) * (second - third),
            first + (0.2 + 0.4 * size) * (fresh - first),
        ]
        return self.unknowns.clip(np.choose(np.arange(count)[:, None] % len(moves), moves))


def search(problem: Problem, options: FitOptions, runner: Runner) -> Findings:
    return _Search(problem, options, runner).run()


class _Search:
    """`z` and `objective` hold every end so far, those of the random starts first."""

    def __init__(self, problem: Problem, options: FitOptions, runner: Runner) -> None:
        self.problem, self.options, self.runner = problem, options, runner
        self.descents, self.unknowns = Descents(problem, runner), problem.free_run.unknowns
        self.iterations = options.iterations or 200 + 5 * len(self.unknowns)
        self.z, self.objective = np.zeros((0, len(self.unknowns))), np.zeros(0)
        self.notes: list[str] = []
        self.searched = options.starts  # how many of the ends are those of random starts
        runner.leader = self.descents.leader

    def _add(self, key: str, work: Callable[[], Ends]) -> Floats:
        if not (kept := self.runner.checkpoint.get(key)):
            kept = dict(zip(("z", "objective"), work(), strict=True))
            self.runner.checkpoint.put(key, kept)
        self.z, self.objective = np.vstack([self.z, kept["z"]]), np.append(self.objective, kept["objective"])
        return kept["objective"]

    @property
    def bar(self) -> float:
        return float(self.objective.min(initial=np.inf))

    def _distinct(self) -> Ints:
        """One end for each optimum, best first."""
        order = np.argsort(self.objective, kind="stable")[: np.isfinite(self.objective).sum()]
        return order[np.diff(self.objective[order], prepend=-np.inf) > _SAME]

    def _from_draws(self, first: int, count: int) -> Ends:
        starts, generator = self.options.starts, np.random.default_rng([self.options.seed, 0, first])
        z, share = self.descents.screened(generator, count), (0.4 * first / starts, 0.4 * (first + count) / starts)
        return self.descents.descend(z, self.iterations, "searching from each start", share, self.bar)

    def _from_the_guess(self) -> Ends:
        guess, unknowns = self.problem.settings.guess, self.unknowns
        theta = np.array(list((unknowns.named(unknowns.middle) | guess).values()))[: len(unknowns)]
        z = unknowns.clip(unknowns.z_of(theta))
        return self.descents.descend(z[None], self.iterations, "searching from the guess", (0.4, 0.42))

    def _round(self, number: int, rounds: int) -> Ends:
        best, generator = self.z[self._distinct()], np.random.default_rng([self.options.seed, 1, number])
        count = int(np.clip(self.options.starts // 2, 2, min(_ROUND, self.descents.width)))
        z = np.vstack([best[:1], self.descents.shaken(best, generator, count - 1)])
        share = 0.42 + 0.5 * number / rounds, 0.42 + 0.5 * (number + 1) / rounds
        return self.descents.descend(z, min(self.iterations, _BRIEF), "searching around the best", share, self.bar)

    def _explore(self) -> None:
        starts, width, few = self.options.starts, self.descents.width, 0
        free_run, pace = self.problem.free_run, self.descents.pace
        if goes_by_rounds(self.options) and is_long(free_run, pace):
            self._add("few", partial(self._from_draws, 0, few := few_starts(free_run, pace)))
            if may_end_early(self.options) and is_settled(self.problem, self.options, self.z, self.objective):
                self.notes.append(SETTLED)
                self._refine(1)
                return
        for first in range(few, starts, width):
            self._add(f"starts {first}", partial(self._from_draws, first, min(width, starts - first)))
        if self.problem.settings.guess.keys() & set(self.unknowns.names):
            bar = self.bar
            if self._add("guess", self._from_the_guess)[0] < bar - _SAME:
                self.notes.append("The descent from the problem's guess ended better than any from a random start.")
        if not (self.options.refine and self._distinct().size):
            return
        rounds, idle = int(np.clip(_BUDGET / self.descents.work, 3, 40)), 0
        for number in range(rounds):
            bar = self.bar
            idle = (
                0
                if self._add(f"round {number}", partial(self._round, number, rounds)).min() < bar - _SAME
                else idle + 1
            )
            if idle >= (_SURE if (self.objective[:starts] < self.bar + _SAME).sum() >= 3 else _PATIENCE):
                break
        self._refine(2)

    def _refine(self, optima: int) -> None:
        self.searched = min(len(self.z), self.options.starts)
        last = self.z[self._distinct()[:optima]], self.iterations, "refining the best", (0.92, 0.98)
        self._add("last", partial(self.descents.descend, *last, fine=True))

    def run(self) -> Findings:
        problem, runner = self.problem, self.runner
        with suppress(Stopped):
            self._explore()
        if runner.halted and self.descents.best[1] < self.bar - _SAME:
            self.z = np.vstack([self.z, self.descents.best[0]])
            self.objective = np.append(self.objective, self.descents.best[1])
        if not self._distinct().size:
            give_up(problem, true_pace(problem, runner), runner)
        best, ends = self.z[self.objective.argmin()], np.sort(self.objective[: self.searched])
        objectives = [self.bar, *ends[1:][np.isfinite(ends[1:])]]  # the best start counts with where it led
        close = self.objective <= self.bar + indifference(len(best))
        converged = has_converged(problem, best, runner)
        estimates = estimates_at(problem.free_run, None, best, self.z[close], self.objective[close] - self.bar)
        notes = (*self.notes, *notes_on(problem, self.options, best))
        return Findings(estimates, tuple(np.round(objectives, 4).tolist()), notes, converged)
