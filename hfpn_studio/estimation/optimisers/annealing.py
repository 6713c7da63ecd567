"""Simulated annealing: Metropolis chains that cool geometrically, with all of them in one ensemble.

A chain at temperature T samples exp(−objective / 2T), times a normal distribution as wide as the starts. Without
that, a hot chain would wander off to where nothing has a slope. Its pull vanishes with T.
"""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.optimisers.landscape import FAILED, Landscape
from hfpn_studio.estimation.optimisers.optimiser import Optimiser
from hfpn_studio.estimation.options import FitOptions

_COLDEST = 0.003
_ACCEPTED = 0.25  # the share of moves that the step size is tuned to


class Annealing(Optimiser):
    stride = 50

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations = options.iterations or 400 + 200 * self.size

    def begin(self, count: int, generator: np.random.Generator) -> State:
        state = self.starting_points(count, generator)
        values = self.landscape(self.landscape.draw(generator, 256))
        hottest = max(10.0, np.quantile(values[values < FAILED], 0.25) - values.min()) if values.min() < FAILED else 1e3
        return state | {
            "here": state["z"].copy(),
            "value": state["objective"].copy(),
            "hottest": np.full(count, hottest),
            "shape": np.tile(np.eye(self.size) / self.size, (count, 1, 1)),  # of the moves; its trace is 1
            "length": np.ones(count),
        }

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        landscape, visited = self.landscape, []
        z, objective, here, value, length = (state[name] for name in ("z", "objective", "here", "value", "length"))
        root = np.linalg.cholesky(state["shape"]) * landscape.spread[:, None]
        for step in steps:
            temperature = state["hottest"] * (_COLDEST / state["hottest"]) ** ((step + 1) / self.iterations)
            trial = self.unknowns.clip(here + length[:, None] * (root @ generator.normal(size=(*z.shape, 1)))[..., 0])
            found = landscape(trial)
            rise = (found - value) / temperature + self._distance(trial) - self._distance(here)
            taken = rise < 2 * generator.exponential(size=len(z))
            here, value = np.where(taken[:, None], trial, here), np.where(taken, found, value)
            z, objective = np.where((found < objective)[:, None], trial, z), np.minimum(found, objective)
            length = np.clip(length * np.exp(0.2 * (taken - _ACCEPTED)), 1e-9, 10)
            visited.append(here / landscape.spread)
        moved = {"z": z, "objective": objective, "here": here, "value": value, "length": length}
        cold = np.full(len(z), steps.stop == self.iterations)
        return moved | {"shape": self._learnt(state["shape"], np.stack(visited, axis=1)), "settled": cold}

    def _distance(self, z: Floats) -> Floats:
        return np.square((z - self.landscape.centre) / self.landscape.spread).sum(axis=1)

    def _learnt(self, shape: Floats, visited: Floats) -> Floats:
        """The shape of the moves leans towards that of the points (chain, step, unknown) that a chain has visited."""
        offsets = visited - visited.mean(axis=1, keepdims=True)
        scatter = offsets.transpose(0, 2, 1) @ offsets
        scatter /= np.trace(scatter, axis1=1, axis2=2)[:, None, None] + 1e-300
        rate = min(0.4, 2 / self.size)
        return (1 - rate) * shape + rate * scatter + 1e-10 * np.eye(self.size)


search = Annealing.search
