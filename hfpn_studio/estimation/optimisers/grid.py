"""Grid search: every combination of a few levels of each unknown."""

import math

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.scan import Scan
from hfpn_studio.estimation.options import MAX_POINTS, FitOptions

_USUAL_POINTS = 30_000
_MOST_UNASKED = 10**7  # points, where the user has not chosen the levels


class Grid(Scan):
    """The levels are the middles of equally likely parts of a prior; those of a uniform one are spread in log θ."""

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        levels = options.levels or min(max(3, int(_USUAL_POINTS ** (1 / self.size) + 1e-9)), 1000)
        self.iterations, most = levels**self.size, MAX_POINTS if options.levels else _MOST_UNASKED
        if self.iterations > most:
            power = self.size * math.log10(levels)
            raise HfpnError(
                f"A grid with {levels:,} levels of {self.size:,} unknowns has about 1e{power:.0f} points. The most is "
                f"{_MOST_UNASKED:,}, or {MAX_POINTS:,} if you give levels=. Give fewer levels, or use another "
                "method, such as 'cma-es'."
            )
        shares = np.tile((np.arange(levels)[:, None] + 0.5) / levels, self.size)
        self._levels = self.unknowns.widened(self.unknowns.quantiles(shares), shares, np.ones(levels, bool))

    def points(self, steps: range, generator: np.random.Generator) -> Floats:
        places = np.unravel_index(np.arange(steps.start, steps.stop), [len(self._levels)] * self.size)
        return self._levels[np.transpose(places), np.arange(self.size)]


search = Grid.search
