"""Random search: the best of many draws from the priors."""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.scan import Scan
from hfpn_studio.estimation.options import FitOptions


class RandomSearch(Scan):
    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations = options.points or 30_000

    def points(self, steps: range, generator: np.random.Generator) -> Floats:
        return self.landscape.draw(generator, len(steps))


search = RandomSearch.search
