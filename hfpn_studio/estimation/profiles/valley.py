"""The objective of a profile, and descents on it in which each member has bounds of its own."""

from copy import copy
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.fits.polish import Polisher, posterior
from hfpn_studio.estimation.optimisers.expansion import Expansion
from hfpn_studio.estimation.optimisers.trust_region import has_settled, opened, stepped
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.problems.unknowns import Unknowns
from hfpn_studio.runner import Runner

_MOST_STEPS = 20_000  # under error control
_ITERATIONS, _POLISHES = 20, 12  # in one round, on slopes and on differences
_TRIES = 2  # of each descent on a staircase
_LEVEL, _STAIR = 5e-4, 0.1  # the gain below which a descent has settled, on a smooth objective and on a staircase
_SHARE = 24  # the most descents in one piece of work
_FEW = 12  # unknowns, beyond which error control is too slow at switches, and a grid stands in
_GRID_ERROR = 0.02  # as a share of each series' largest value
_SOFT = 0.05  # the width of switches that are softened for their slopes
_SHIFT = 1e-4  # half the width of a difference in z


class Descent(NamedTuple):
    """From the best of some `starts` (trial, unknown), within bounds. It need not go below the objective `enough`."""

    starts: Floats
    lower: Floats
    upper: Floats
    enough: float = -np.inf


class Point(NamedTuple):
    z: Floats
    objective: float
    settled: bool = True


class _Boxed(Unknowns):
    """The same unknowns, with bounds (member, unknown) that pin or release some."""

    def __init__(self, unknowns: Unknowns, lower: Floats, upper: Floats) -> None:
        vars(self).update(vars(unknowns))
        self._box = lower, upper

    def clip(self, z: Floats) -> Floats:
        lower, upper = (np.expand_dims(own, tuple(range(1, z.ndim - 1))) for own in self._box)
        return np.clip(z, lower, upper)


class _InPlace(Expansion):
    """It moves no factor in passing, since that may be the one that is pinned."""

    def __init__(self, free_run: FreeRun) -> None:
        super().__init__(free_run, np.zeros(0), Pace(None))

    def _find_factors(self, z: Floats, pace: Pace) -> None:
        pass


class Valley:
    """−2 log posterior of the problem's own model. It is `rough` if switches or events make it a staircase."""

    def __init__(self, problem: Problem, runner: Runner, z: Floats) -> None:
        self.free_run = free_run = problem.free_run
        self.unknowns, self.runner, step = free_run.unknowns, runner, problem.model_step
        if step is None and free_run.has_switches and not free_run.own and len(z) > _FEW:
            step = problem.search_step(z, _GRID_ERROR)
        self.pace = Pace(step, runner.flag, _MOST_STEPS if step is None else TRIAL_STEPS)
        if not np.isfinite(self.values(z[None])[0]):  # it takes more steps than a search usually allows
            self.pace = self.pace._replace(most_steps=TRIAL_STEPS)
        self.rough = free_run.has_jumps or (free_run.has_switches and step is not None)
        self._has_slopes = not (self.rough or free_run.has_switches or free_run.settles or free_run.own)

    def values(self, z: Floats) -> Floats:
        """For z (member, unknown); infinite where a run fails."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(posterior(self.free_run, self.pace, z)[0], nan=np.inf, posinf=np.inf)

    @cached_property
    def _expansion(self) -> Expansion:
        return _InPlace(Sensitivities(self.free_run, _SOFT).free_run if self.free_run.has_switches else self.free_run)

    def descend(self, descents: list[Descent], key: tuple[int, ...]) -> list[Point]:
        """One round of each, on all threads. `key` seeds what is random. May raise `Stopped`."""
        name, checkpoint = f"round {key}", self.runner.checkpoint
        if not (kept := checkpoint.get(name)):
            count = len(descents)
            shares = np.array_split(np.arange(count), max(min(2, count // 8), -(-count // _SHARE)))
            work = [([descents[at] for at in own], (*key, number)) for number, own in enumerate(shares)]
            parts = self.runner.spread(lambda own: self._descend(*own), work)
            kept = dict(zip(Point._fields, map(np.concatenate, zip(*parts, strict=True)), strict=True))
            checkpoint.put(name, kept)
        return list(map(Point, kept["z"], kept["objective"].tolist(), kept["settled"].tolist()))

    def _descend(self, descents: list[Descent], key: tuple[int, ...]) -> tuple[Floats, Floats, Mask]:
        trials = [np.clip(own.starts, own.lower, own.upper) for own in descents]
        values = np.split(self.values(np.concatenate(trials)), np.cumsum([len(own) for own in trials])[:-1])
        z = np.array([own[value.argmin()] for own, value in zip(trials, values, strict=True)])
        objective = np.array([value.min() for value in values])
        lower, upper, enough = map(np.array, list(zip(*descents, strict=True))[1:])
        settled = (objective <= enough) | np.isinf(objective)
        if (own := ~settled).any():
            bounded = z[own], lower[own], upper[own], enough[own]
            ends = self._on_slopes(*bounded) if self._has_slopes else self._on_differences(*bounded, key)
            gained = ends[1] < objective[own]  # and not so where the slopes fail, though the run does not
            z[own], objective[own] = np.where(gained[:, None], ends[0], z[own]), np.minimum(ends[1], objective[own])
            settled[own] = ends[2]
        return z, objective, settled | (objective <= enough)

    def _on_slopes(self, z: Floats, lower: Floats, upper: Floats, enough: Floats) -> tuple[Floats, Floats, Mask]:
        expand = partial(self._expansion, pace=self.pace)
        state, level = opened(expand(z)), np.full(len(z), _LEVEL)
        for _ in range(_ITERATIONS):
            going = ~has_settled(state, level) & (state["objective"] > enough)
            if not going.any() or self.pace.stop[0]:
                break
            moving = {name: own[going] for name, own in state.items()}
            for name, rows in stepped(moving, expand, lower[going], upper[going]).items():
                state[name][going] = rows
        return state["z"], state["objective"], has_settled(state, level)

    def _on_differences(
        self, z: Floats, lower: Floats, upper: Floats, enough: Floats, key: tuple[int, ...]
    ) -> tuple[Floats, Floats, Mask]:
        tries, boxed = _TRIES if self.rough else 1, copy(self.free_run)
        z, lower, upper = (own.repeat(tries, axis=0) for own in (z, lower, upper))
        boxed.unknowns = _Boxed(self.unknowns, lower, upper)
        polisher = Polisher(boxed, self.pace, z, [(*key, member) for member in range(len(z))])
        path = [polisher.objective[::tries]]
        for _ in polisher.steps(_POLISHES):
            path.append(polisher.objective.reshape(-1, tries).min(axis=1))
            if (path[-1] <= enough).all() or self.pace.stop[0]:
                break
        with np.errstate(invalid="ignore"):
            gaining = path[0] - path[-1] > _STAIR if self.rough else path[-3:][0] - path[-1] > _LEVEL
        best = tries * np.arange(len(enough)) + polisher.objective.reshape(-1, tries).argmin(axis=1)
        return polisher.z[best], path[-1], ~gaining

    def covariance(self, z: Floats) -> Floats:
        """From the curvature at z, and finite along what is free."""
        return Polisher(self.free_run, self.pace, z[None], [[0]]).covariance()[0]

    def information(self, z: Floats) -> Floats:
        """(member, unknown, unknown). At each z it is null along any change that leaves the predictions as they are.

        A likelihood of the user's own has no predictions, so the square of its gradient stands in.
        """
        if not self.free_run.own:
            return self._expansion(z, self.pace).curvature / 2
        count = z.shape[1]
        shifted = z[:, None] + _SHIFT * np.vstack([np.eye(count), -np.eye(count)])
        up, down = self.values(shifted.reshape(-1, count)).reshape(len(z), 2, count).swapaxes(0, 1)
        with np.errstate(invalid="ignore"):
            slopes = (up - down) / (4 * _SHIFT)
        slopes[~np.isfinite(slopes).all(axis=1)] = 0
        return slopes[:, :, None] * slopes[:, None]
