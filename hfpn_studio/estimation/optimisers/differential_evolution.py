"""Storn and Price's differential evolution, from SciPy."""

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, differential_evolution

from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.lockstep import Ask, in_lockstep
from hfpn_studio.estimation.optimisers.optimiser import LEVEL, Optimiser, best_of
from hfpn_studio.estimation.options import FitOptions


class DifferentialEvolution(Optimiser):
    group = 8

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations = options.iterations or 1000

    def begin(self, count: int, generator: np.random.Generator) -> State:
        return self.populations(count, self.options.population or min(max(32, 12 * self.size), 192), generator)

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        bounds, generators = Bounds(self.unknowns.lower, self.unknowns.upper), generator.spawn(len(state["z"]))

        def search(index: int, ask: Ask) -> OptimizeResult:
            return differential_evolution(
                lambda z: ask(z.T),
                bounds,
                strategy="randtobest1bin",
                maxiter=len(steps),
                recombination=0.9,
                tol=0,
                atol=LEVEL / 4,
                seed=generators[index],
                init=state["points"][index],
                polish=False,
                updating="deferred",
                vectorized=True,
            )

        results = in_lockstep(search, len(generators), lambda z: self.landscape(self.unknowns.clip(z)))
        points = self.unknowns.clip(np.array([result.population for result in results]))
        return best_of(points, np.array([result.population_energies for result in results])) | {"points": points}


search = DifferentialEvolution.search
