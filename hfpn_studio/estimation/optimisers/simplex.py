"""Nelder and Mead's simplex, from SciPy."""

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.lockstep import Ask, in_lockstep
from hfpn_studio.estimation.optimisers.optimiser import LEVEL, Optimiser, best_of
from hfpn_studio.estimation.options import FitOptions


class Simplex(Optimiser):
    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations, self.stride = options.iterations or 150 * self.size, max(100, 10 * self.size)

    def begin(self, count: int, generator: np.random.Generator) -> State:
        state, landscape = self.starting_points(count, generator), self.landscape
        inward = np.where(state["z"] > landscape.centre, -0.5, 0.5) * landscape.spread
        corners = state["z"][:, None] + np.eye(self.size + 1, self.size, -1) * inward[:, None]
        return state | {"corners": self.unknowns.clip(corners)}

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        bounds = Bounds(self.unknowns.lower, self.unknowns.upper)
        how = {"maxiter": len(steps) + 1, "fatol": LEVEL, "xatol": np.inf, "adaptive": self.size > 2}

        def search(index: int, ask: Ask) -> OptimizeResult:
            own = how | {"initial_simplex": state["corners"][index]}
            return minimize(
                lambda z: ask(z[None])[0], state["z"][index], method="Nelder-Mead", bounds=bounds, options=own
            )

        results = in_lockstep(search, len(state["z"]), self.landscape)
        corners, values = map(np.array, zip(*(result.final_simplex for result in results), strict=True))
        return best_of(corners, values) | {"corners": corners, "settled": np.array([own.success for own in results])}


search = Simplex.search
