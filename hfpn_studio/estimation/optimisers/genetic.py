"""A genetic algorithm on real numbers: tournaments, crossover, mutation and survival of the fittest."""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.optimiser import Optimiser, best_of
from hfpn_studio.estimation.options import FitOptions

_REACH = 0.75  # how far beyond its parents a child may lie, in their distance
_SWAPPED = 0.2  # the share of children that take each gene from either parent
_MUTATED = 0.3  # genes in a child, on average


class Genetic(Optimiser):
    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations, self.members = (
            options.iterations or 150 + 25 * self.size,
            options.population or min(max(48, 16 * self.size), 512),
        )

    def begin(self, count: int, generator: np.random.Generator) -> State:
        return self.populations(count, self.members, generator)

    def _children(self, points: Floats, values: Floats, generator: np.random.Generator) -> Floats:
        runs, shape = np.arange(len(points))[:, None], (*values.shape, 1)
        one, other = generator.integers(self.members, size=(2, 2, *values.shape))
        mother, father = points[runs, np.where(values[runs, one] < values[runs, other], one, other)]
        swapped = generator.random(shape) < _SWAPPED
        shares = np.where(swapped, generator.random(points.shape) < 0.5, generator.uniform(-_REACH, 1 + _REACH, shape))
        sizes = self.landscape.spread * 1e-3 ** generator.random(shape)
        mutations = (generator.random(points.shape) < _MUTATED / self.size) * generator.normal(size=points.shape)
        return self.unknowns.clip(mother + shares * (father - mother) + sizes * mutations)

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        points, values = state["points"], state["values"]
        for _ in steps:
            children = self._children(points, values, generator)
            # A child competes with one member alone, so that no early winner takes the population over.
            fitter = (found := self.landscape(children)) < values
            points, values = np.where(fitter[..., None], children, points), np.minimum(found, values)
        return best_of(points, values) | {"points": points, "values": values}


search = Genetic.search
