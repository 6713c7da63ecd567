"""The method "gradient" for a likelihood of the user's own, which has no derivatives but by differences."""

import numpy as np

from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.fits.polish import Polisher
from hfpn_studio.estimation.optimisers.landscape import FAILED, Landscape, OnGrid
from hfpn_studio.estimation.optimisers.optimiser import Optimiser
from hfpn_studio.estimation.options import FitOptions

_SHARE = 16  # starts on one thread


class Newton(Optimiser):
    stride = 12

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations = options.iterations or 120 + 5 * self.size

    def begin(self, count: int, generator: np.random.Generator) -> State:
        return self.starting_points(count, generator, draws=32)

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        landscape, z, key = self.landscape, state["z"], int(generator.integers(2**62))

        def descend(first: int) -> State:
            own = z[first : first + _SHARE]
            polisher = Polisher(OnGrid(landscape), landscape.pace, own, [[key, first + at] for at in range(len(own))])
            for _ in polisher.steps(len(steps)):
                if polisher.settled.all() or landscape.runner.halted:
                    break
            settled = polisher.settled | np.isinf(polisher.objective)
            return {"z": polisher.z, "objective": np.minimum(polisher.objective, FAILED), "settled": settled}

        parts = landscape.runner.spread(descend, range(0, len(z), _SHARE))
        return {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}
