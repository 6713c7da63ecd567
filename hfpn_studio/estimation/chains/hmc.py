"""`method="hmc"`: Hamiltonian Monte Carlo with a dense mass matrix, which is the inverse covariance of the archive.

Trajectories follow the gradient of the net with softened switches, and are accepted on the true net. Leapfrog
steps are reversible and keep volume under any force, so the softening costs only speed. The step adapts to
the energy error of the soft net, and the length of a trajectory to what the true net then accepts.
"""

import math
from functools import partial

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.chains.kernel import Chains, Kernel, log_prior
from hfpn_studio.estimation.chains.rounds import run
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, Pace
from hfpn_studio.estimation.sampling.preparation import spread_over, target_of
from hfpn_studio.estimation.sampling.records import Draws, Request

_WIDTHS = (0.1, 0.03, 0.01, 0.003)  # of soft switches, as shares of their thresholds
_MOST_LEAPFROGS = 24
_SHORTEST, _LONGEST = 1e-5, 2.0  # the mean length of a trajectory, in standard deviations
_SOFT_ACCEPTANCE, _TRUE_ACCEPTANCE = 0.85, 0.5
_DIVERGENT = 1_000.0  # an energy error
_MANY_DIVERGENT = 0.01
_THREADED_LANES = 1_024  # members times unknowns, in each task


class Hamiltonian(Kernel):
    first_round = 80

    def __init__(self, target: Target) -> None:
        if target.random:
            raise HfpnError(
                "sample: 'hmc' needs the gradient of the likelihood, and with stochastic processes or system noise "
                "the likelihood can only be estimated. Use 'smc', 'metropolis', 'gibbs' or 'abc'."
            )
        super().__init__(target)
        self.scales = np.log([0.5 / len(target) ** 0.25, _LONGEST])  # of the step and of a trajectory
        widths = _WIDTHS if target.free_run.has_switches else (0.0,)
        self._softenings = [Sensitivities(target.free_run, width) for width in widths]
        self._soft = self._softenings[0]

    def evaluations(self) -> float:
        return _MOST_LEAPFROGS * (3 + len(self.target) / 2)

    def tune(self, archive: Floats) -> None:
        """Takes the softest switches that are true to the likelihood at these draws, or else the truest."""
        super().tune(archive)
        if len(self._softenings) > 1:
            u = spread_over(archive)
            true, gaps = self.target.log_likelihood(u), []
            for self._soft in self._softenings:  # noqa: B020
                with np.errstate(invalid="ignore"):
                    gaps.append(max(0.5, np.nan_to_num(np.std(self._slopes(u)[0] - log_prior(u) - true), nan=1e300)))
            self._soft = self._softenings[int(np.argmin(gaps))]

    def _slopes(self, u: Floats) -> tuple[Floats, Floats]:
        """The soft net's log posterior (member,), and its gradient by u, on the target's own grids."""
        target, size = self.target, max(1, _THREADED_LANES // u.shape[1])
        z = target.coordinates.z(u)

        def at(step: float | None) -> Floats:
            pace, parts = Pace(step, target.runner.flag, TRIAL_STEPS), np.split(z, range(size, len(z), size))
            found = target.runner.spread(partial(self._soft.gradient, pace=pace), parts, len(parts) == 1)
            return np.vstack([np.column_stack(own) for own in found])

        with np.errstate(all="ignore"):
            both = 2 * at(target.step / 2) - at(target.step) if target.in_the_limit and target.step else at(target.step)
            gradient = both[:, 1:] * target.coordinates.log_slopes(u) - u
        return np.where(np.isfinite(both[:, 0]), both[:, 0] + log_prior(u), -np.inf), _finite(gradient)

    def step(self, chains: Chains, number: int, gain: float) -> None:
        generator, (size, length) = chains.generator, np.exp(self.scales)
        leapfrogs = math.ceil(min(length / size, _MOST_LEAPFROGS) * generator.uniform(0.5, 1.5))
        # Each chain's step is its own, and a few are far shorter, for the narrow parts of a posterior.
        sizes = min(size, length) * np.exp(-0.35 * generator.standard_exponential((len(chains.u), 1)))
        u, momenta = chains.u.copy(), generator.standard_normal(chains.u.shape)
        height, gradient = self._slopes(u)
        kinetic, soft = log_prior(momenta), height
        for _ in range(leapfrogs):
            momenta += sizes / 2 * (gradient @ self.root.T)
            u += sizes * (momenta @ self.root)
            soft, gradient = self._slopes(u)
            momenta += sizes / 2 * (gradient @ self.root.T)
        with np.errstate(all="ignore"):
            odds = log_prior(momenta) - kinetic
            error = np.nan_to_num(height - soft - odds, nan=np.inf)
            accepted = chains.accept(u, chains.evaluate(u), odds + log_prior(u) - log_prior(chains.u))
        diverged = error > _DIVERGENT
        self.counts[self.DIVERGED] += diverged.sum()
        penalty = min(0.3, 20 * diverged.mean())  # a few that diverge hardly show in the acceptance
        shares = np.array([np.exp(-np.maximum(error, 0)).mean() - penalty, self.count(accepted)])
        self.scales += gain * (shares - (_SOFT_ACCEPTANCE, _TRUE_ACCEPTANCE))
        self.scales = np.clip(self.scales, math.log(_SHORTEST), math.log(_LONGEST))
        self.slide(chains)
        for _ in range(self.leaps * (1 + leapfrogs // 2)):  # they cost little beside a long trajectory
            self.leap(chains)

    def remarks(self, counts: Floats) -> tuple[tuple[str, ...], tuple[str, ...]]:
        sentence = f"{counts[self.DIVERGED]:,.0f} of {counts[self.TRIED]:,.0f} trajectories diverged"
        if counts[self.DIVERGED] > _MANY_DIVERGENT * counts[self.TRIED]:
            return (f"{sentence}, so the chains may have missed narrow parts of the posterior. Use 'smc'.",), ()
        return (), (f"{sentence}.",)


def _finite(gradient: Floats) -> Floats:
    """Any force that depends on the position alone will do, so one that would overflow is cut down."""
    return np.clip(np.nan_to_num(gradient), -1e30, 1e30)


def sample(request: Request) -> Draws:
    return run(request, Hamiltonian(target_of(request)))
