"""Hansen's covariance matrix adaptation, from the package cma."""

import cma
import numpy as np

from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.optimiser import Optimiser, best_of
from hfpn_studio.estimation.options import FitOptions

_STEP = 0.3  # at first, in spreads of the starts


class CmaEs(Optimiser):
    """A strategy's state is not plain arrays. It follows from its seed and the objectives that it was `told`."""

    group = 1

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations, self.members = (
            options.iterations or min(200 + 50 * self.size, 5000),
            options.population or 32 + 8 * (self.size // 4),
        )
        self._strategy: cma.CMAEvolutionStrategy | None = None

    def begin(self, count: int, generator: np.random.Generator) -> State:
        self._strategy, state = None, self.starting_points(count, generator, draws=16 * self.members)
        return state | {
            "first": state["z"].copy(),
            "seed": generator.integers(2**62, size=1),
            "told": np.zeros((1, 0, self.members)),
        }

    def _replayed(self, state: State) -> cma.CMAEvolutionStrategy:
        generator = np.random.default_rng(state["seed"])
        how = {"popsize": self.members, "seed": np.nan, "randn": lambda *shape: generator.standard_normal(shape)}
        first = (state["first"][0] - self.landscape.centre) / self.landscape.spread
        # The package wants two dimensions at least, so a lone unknown has an idle companion.
        strategy = cma.CMAEvolutionStrategy(np.resize(first, max(2, self.size)), _STEP, how | {"verbose": -9})
        for values in state["told"][0]:
            strategy.tell(strategy.ask(), values.tolist())
        return strategy

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        strategy = self._strategy = self._strategy or self._replayed(state)
        landscape, told, z, objective = self.landscape, list(state["told"][0]), state["z"], state["objective"]
        for _ in steps:
            asked = strategy.ask()
            wanted = landscape.centre + landscape.spread * np.array(asked)[:, : self.size]
            points = self.unknowns.clip(wanted)
            values = landscape(points)
            told.append(values + np.square((wanted - points) / landscape.spread).sum(axis=1))
            strategy.tell(asked, told[-1].tolist())
            found = best_of(points[None], values[None])
            if found["objective"][0] < objective[0]:
                z, objective = found["z"], found["objective"]
            if found["settled"][0]:
                break
        return {"z": z, "objective": objective, "settled": found["settled"], "told": np.array(told)[None]}


search = CmaEs.search
