"""The likelihood of a net whose runs are random, estimated by a small particle filter for each member.

The estimate is unbiased, so a sampler that keeps the estimate of its current point still has the exact
posterior as its target (Andrieu, Doucet and Holenstein 2010).
"""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.likelihoods.target import Key, Target
from hfpn_studio.estimation.particles.dynamics import Dynamics
from hfpn_studio.estimation.particles.filtering import Filter, fresh_cloud
from hfpn_studio.runner import Runner

_COUNTS = [2**power for power in range(4, 13)]
_SPREAD = 1.0  # of the logarithm of the estimate; much more, and chains stick
_REPEATS = 8


class MarginalTarget(Target):
    random = True

    def __init__(self, dynamics: Dynamics, runner: Runner, particles: int | None = None) -> None:
        super().__init__(dynamics.problem, runner)
        self.step, self.in_the_limit = dynamics.step, False
        self._filter, self._chooses = Filter(dynamics), particles is None
        self.particles = particles or _COUNTS[1]

    def work(self) -> float:
        return super().work() * self.particles

    def chunks(self, count: int) -> list[slice]:
        size = max(1, 16_384 // self.particles)
        return [slice(first, first + size) for first in range(0, count, size)]

    def evaluate(self, u: Floats, key: Key = ()) -> Floats:
        return self._filter.run(fresh_cloud(u, len(u), self.particles), key).log_evidence

    def calibrate(self, u: Floats) -> None:
        """Choose the number of particles, unless it was given."""
        for self.particles in _COUNTS if self._chooses else ():  # noqa: B020
            estimates = self.log_likelihood(np.repeat(u[:16], _REPEATS, axis=0), (0,)).reshape(-1, _REPEATS)
            with np.errstate(invalid="ignore"):
                if np.median(np.nan_to_num(estimates.std(axis=1, ddof=1), nan=np.inf)) < _SPREAD:
                    return
