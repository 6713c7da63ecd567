"""`method="metropolis"`: a random walk whose covariance (Haario et al. 2001) and scale adapt in warm-up."""

import math

import numpy as np

from hfpn_studio.estimation.chains.kernel import Chains, Kernel
from hfpn_studio.estimation.chains.rounds import run
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.sampling.preparation import target_of
from hfpn_studio.estimation.sampling.records import Draws, Request


class Metropolis(Kernel):
    """Each chain's step has a length of its own, so that some suit the narrow parts of a posterior."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.first_round = 200 + 40 * len(target)
        self.scales = np.array([math.log(2.38 / math.sqrt(len(target)))])
        # Below the classical 0.23 for many unknowns, which costs little there and suits curved posteriors.
        self._wanted = (0.1 + 0.33 / math.sqrt(len(target))) * (0.6 if target.random else 1)

    def evaluations(self) -> float:
        return 1

    def step(self, chains: Chains, number: int, gain: float) -> None:
        if number % 8 == 7:
            self.slide(chains)
            return
        if self.leaps and number % 2:
            self.leap(chains)
            return
        generator = chains.generator
        lengths = np.exp(self.scales[0] + 0.5 * generator.standard_normal((len(chains.u), 1)))
        accepted = chains.walk(lengths * generator.standard_normal(chains.u.shape) @ self.root)
        self.scales[0] = min(self.scales[0] + gain * (self.count(accepted) - self._wanted), 3.0)


def sample(request: Request) -> Draws:
    return run(request, Metropolis(target_of(request)))
