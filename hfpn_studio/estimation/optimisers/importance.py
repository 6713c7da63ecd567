"""Adaptive importance sampling: each round draws from a normal distribution fitted to the last one's weighted draws.

The weights are exp(−β · objective), with β as large as leaves enough of the draws effective.
"""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.estimation.optimisers.landscape import Landscape
from hfpn_studio.estimation.optimisers.optimiser import Optimiser, best_of
from hfpn_studio.estimation.options import FitOptions

_EFFECTIVE = 0.15  # the share of a round's draws


def _weights(values: Floats) -> Floats:
    """For values (run, draw). β is found by bisection on its logarithm."""
    excess = values - values.min(axis=1, keepdims=True)
    log_beta, wanted = np.zeros((len(values), 1)), max(3, _EFFECTIVE * values.shape[1])
    for half in 64 * 0.5 ** np.arange(12):
        weights = np.exp(-np.exp(log_beta) * excess)
        weights /= weights.sum(axis=1, keepdims=True)
        log_beta += np.where(np.square(weights).sum(axis=1, keepdims=True) * wanted < 1, half, -half)
    return weights


class Importance(Optimiser):
    stride = 5

    def __init__(self, landscape: Landscape, options: FitOptions) -> None:
        super().__init__(landscape, options)
        self.iterations = options.iterations or 200
        self.members = options.population or min(max(128, 64 * self.size), 4096)

    def begin(self, count: int, generator: np.random.Generator) -> State:
        return self.populations(count, self.members, generator) | {"mean": np.tile(self.landscape.centre, (count, 1))}

    def advance(self, state: State, steps: range, generator: np.random.Generator) -> State:
        points, values, mean = state["points"], state["values"], state["mean"]
        for _ in steps:
            weights = _weights(values)[..., None]
            # About the old mean, so that a distribution that is still travelling stays wide along its way.
            offsets = (points - mean[:, None]) * np.sqrt(weights)
            variances, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
            root, mean = axes * np.sqrt(np.abs(variances))[:, None], (weights * points).sum(axis=1)
            best = best_of(points, values)["z"]
            points = self.unknowns.clip(mean[:, None] + generator.normal(size=points.shape) @ root.transpose(0, 2, 1))
            points[:, 0] = best
            values = self.landscape(points)
        return best_of(points, values) | {"points": points, "values": values, "mean": mean}


search = Importance.search
