"""`method="gibbs"`: one unknown at a time, and then one principal axis at a time, which correlated unknowns need.

Where an unknown enters the predictions linearly and the noise is normal, the log-likelihood is a parabola
in it. Under a normal or uniform prior its conditional is then a truncated normal, and is drawn exactly.
The draw still passes the Metropolis-Hastings rule, which accepts it for certain wherever the parabola holds.
"""

import math

import numpy as np
from scipy.stats import truncnorm

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.chains.kernel import Chains, Kernel
from hfpn_studio.estimation.chains.rounds import run
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.sampling.preparation import spread_over, target_of
from hfpn_studio.estimation.sampling.records import Draws, Request

_ANCHORS = np.array([-1.5, 0.0, 1.5, 0.7])  # in standard deviations: three fix a parabola, and the last checks it
_FARTHEST = 8.0  # in u, beyond which θ cannot be carried back to it
_CORRELATED = 0.2


class Gibbs(Kernel):
    first_round = 100

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.scales = np.full(2 * len(target), math.log(2.4))
        self._priors = [prior.penalty() for prior in target.free_run.unknowns.priors]
        self.exact: list[int] = []  # the unknowns with exact conditionals
        self._wanted = 0.25 if target.random else 0.44

    def evaluations(self) -> float:
        return 2 * len(self.target) + 2

    def tune(self, archive: Floats) -> None:
        super().tune(archive)
        covariance, spreads = self.root.T @ self.root, np.linalg.norm(self.root, axis=0)
        self._directions = np.diag(1 / np.linalg.norm(np.linalg.inv(self.root), axis=1))  # conditional spreads
        if np.abs(np.triu(covariance / np.outer(spreads, spreads), 1)).max() > _CORRELATED:
            self._directions = np.vstack([self._directions, self.root])
        self._anchors = archive.mean(axis=0) + _ANCHORS[:, None] * spreads
        self._anchored = self.target.coordinates.values(self._anchors).columns
        usable = not self.target.random and np.abs(archive).max(axis=0) < _FARTHEST - 2
        plain = usable & np.array([not (prior.on_log_scale or prior.sharp) for prior in self._priors])
        self.exact = [index for index in np.flatnonzero(plain).tolist() if self._is_parabola(index)]

    def _at_anchors(self, u: Floats, index: int, count: int) -> Floats:
        """Copies of u (anchor × member, unknown), with one unknown at each of its anchors."""
        copies = np.tile(u, (count, 1))
        copies[:, index] = np.repeat(self._anchors[:count, index], len(u))
        return copies

    def _parabola(self, index: int, heights: Floats) -> tuple[Floats, Floats]:
        """Its slope at the middle anchor and its curvature, from log-likelihoods (anchor, member)."""
        low, _, high = self._anchored[index, :3] - self._anchored[index, 1]
        left, right = (heights[0] - heights[1]) / low, (heights[2] - heights[1]) / high
        half = (right - left) / (high - low)
        return right - half * high, 2 * half

    def _is_parabola(self, index: int) -> bool:
        heights = self.target.log_likelihood(self._at_anchors(spread_over(self.archive), index, 4)).reshape(4, -1)
        with np.errstate(all="ignore"):
            (slope, curvature), x = self._parabola(index, heights), self._anchored[index, 3] - self._anchored[index, 1]
            gaps = np.abs(heights[1] + x * (slope + curvature * x / 2) - heights[3])
            return bool(((gaps < 1e-6 * np.ptp(heights, axis=0)) & (curvature < 0)).all())

    def _draw_exactly(self, chains: Chains, index: int) -> None:
        coordinates, unknowns, prior = self.target.coordinates, self.target.free_run.unknowns, self._priors[index]
        theta, middle = coordinates.values(chains.u).columns.T, self._anchored[index, 1]
        heights = chains.evaluate(self._at_anchors(chains.u, index, 3)).reshape(3, -1)
        with np.errstate(all="ignore"):
            slope, curvature = self._parabola(index, heights)
            spread = (prior.width**-2 - curvature) ** -0.5
            mean = middle + spread**2 * (slope + (prior.centre - middle) / prior.width**2)
            usable = np.isfinite(mean) & (spread > 0) & (np.abs(chains.u[:, index]) < _FARTHEST)
            mean, spread = np.where(usable, mean, middle), np.where(usable, spread, middle)
            low, high = ((unknowns.theta(bound)[index] - mean) / spread for bound in (unknowns.lower, unknowns.upper))
            old, u = theta[:, index] - middle, chains.u.copy()
            theta[:, index] = mean + spread * truncnorm.ppf(chains.generator.random(len(u)), low, high)
            new, u[:, index] = theta[:, index] - middle, coordinates.of(theta)[:, index]
            odds = (old - new) * (slope + curvature * (old + new) / 2)
        usable &= np.abs(u[:, index]) < _FARTHEST
        self.count(chains.accept(u, chains.evaluate(u), np.where(usable, odds, -np.inf)))

    def step(self, chains: Chains, number: int, gain: float) -> None:
        for index, direction in enumerate(self._directions):
            if index in self.exact:
                self._draw_exactly(chains, index)
                continue
            noise = chains.generator.standard_normal((2, len(chains.u), 1))
            accepted = chains.walk(noise[0] * np.exp(self.scales[index] + 0.5 * noise[1]) * direction)
            self.scales[index] += gain * (self.count(accepted) - self._wanted)
        self.slide(chains)
        if self.leaps:
            self.leap(chains)

    def remarks(self, counts: Floats) -> tuple[tuple[str, ...], tuple[str, ...]]:
        names = ", ".join(self.target.coordinates.names[index] for index in self.exact)
        return (), (f"Drawn from exact conditionals: {names}.",) if names else ()


def sample(request: Request) -> Draws:
    return run(request, Gibbs(target_of(request)))
