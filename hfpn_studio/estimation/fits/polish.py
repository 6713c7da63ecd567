"""The last stage of a fit: descent on the posterior of the free-running simulation, with hard switches.

This is Levenberg-Marquardt with derivatives by differences over whole ensembles. Where the net has
switches, the objective is a staircase with a stair for each grid step. The differences are then wide,
drawn anew in each iteration, and averaged over the iterations in which the point hardly moved.

A likelihood of the user's own has no residuals, so its steps are Newton's, with the same damping.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.derivatives.curvature import DESCENT, ERRORS, Curvature, downhill
from hfpn_studio.estimation.likelihoods.likelihood import Score
from hfpn_studio.estimation.optimisers.objectives import LeastSquares
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace

_DAMPINGS = np.array([0.1, 1.0, 10.0, 100.0])  # tried at once, as multiples of the last that won
_LENGTHS = np.array([1.0, 0.4])
_LONGEST_MOVE = 2.0  # of any z
_SETTLED = 1e-6  # a gain in the objective below which a smooth descent has converged
_IDLE = 3  # iterations with no such gain, which settle it if the slopes promise more
_STAIR = 0.05  # likewise on a staircase
AT_ONCE = 2**20  # predictions, or slopes: more would take memory, and fall out of the cache
_PROBE = 0.02  # the typical difference in z on a staircase
# The factor on the damping after no trial won, and its bounds. On stairs, that is often bad luck.
_SMOOTH_DAMPING, _STAIRS_DAMPING = (1000, (1e-6, 1e12)), (3, (1, 300))

Extra = Callable[[Floats], Floats]  # from z to further residuals (member, residual), whose squares join the objective


def posterior(free_run: FreeRun, pace: Pace, z: Floats) -> tuple[Floats, Score]:
    """−2 log posterior, up to a constant, at each z (member, unknown)."""
    score = free_run.likelihood.score(free_run.predict(free_run.values_at(z), pace))
    return free_run.unknowns.penalty(z) - 2 * score.log_likelihood, score


def _moves(gradient: Floats, hessian: Floats, dampings: Floats) -> Floats:
    """(member, damping, unknown), for `dampings` (member, damping)."""
    systems = hessian[:, None].repeat(dampings.shape[1], axis=1)
    diagonals = np.einsum("...ii->...i", systems)  # a view
    diagonals[:] = diagonals * (1 + 1e-12) + dampings[:, :, None]
    return -np.asarray(np.linalg.solve(systems, gradient[:, None, :, None]), float)[..., 0]


class Polisher:
    """`z` (member, unknown) is the best point so far of each member, and `objective` is its value.

    `keys` seed each member's random differences. A smooth descent ends once the slopes promise less than `enough`.
    """

    def __init__(
        self,
        free_run: FreeRun,
        pace: Pace,
        z: Floats,
        keys: Sequence[Sequence[int]],
        extra: Extra | None = None,
        enough: float = _SETTLED,
    ) -> None:
        # Among many unknowns, the rounding of the differences alone promises more than the usual gain.
        self._enough = max(enough, _SETTLED * (z.shape[1] / 20) ** 2)
        self._free_run, self._pace, self._extra = free_run, pace, extra
        self._rough = free_run.has_jumps or (free_run.has_switches and pace.step is not None)
        self._curvature = Curvature(free_run, pace, z.shape, self._rough) if free_run.own else None
        self._generators = [np.random.default_rng(key) for key in keys]
        self.z = z.copy()
        self.objective = self._evaluate(z[:, None])[0][:, 0]
        self._damping = np.ones(len(z))
        self._jacobian = np.zeros((0, 0, 0))  # (member, unknown, value)
        self._memory = np.zeros((len(z), 1, 1))  # how many Jacobians the average holds
        self._idle = np.zeros(len(z), np.int64)  # iterations since the last real gain
        self._gaining = np.zeros(len(z))  # the latest gains, each halved by every iteration since

    @property
    def settled(self) -> Mask:
        """The members that have all but stopped gaining."""
        still = (self._gaining < (10 * _STAIR if self._rough else 0.02)) | (self._idle >= _IDLE)
        return still & np.isfinite(self.objective)

    def _evaluate(self, z: Floats) -> tuple[Floats, Score, Floats]:
        """The objective, score and extra residuals for z (member, trial, unknown)."""
        flat = z.reshape(-1, z.shape[2])
        objective, score = posterior(self._free_run, self._pace, flat)
        extra = self._extra(flat) if self._extra else np.zeros((len(flat), 0))
        objective += np.square(extra).sum(axis=1)
        return np.where(np.isnan(objective), np.inf, objective).reshape(z.shape[:2]), score, extra

    def steps(self, iterations: int) -> Iterator[float]:
        for iteration in range(iterations):
            with np.errstate(all="ignore"):
                self._step()
            yield (iteration + 1) / iterations
            if (self._idle >= (25 if self._rough else _IDLE)).all():
                return

    def _probes(self) -> tuple[Floats, Floats]:
        """The point and its neighbours (member, 1 + unknown, unknown), and their distances."""
        count = self.z.shape[1]
        if self._rough:
            widest = 2.5 if self._free_run.has_jumps else 1.0
            signs = np.array([g.integers(0, 2, count) for g in self._generators]) * 2 - 1
            h = signs * _PROBE * np.exp([[g.uniform(-1, widest)] for g in self._generators])
        else:
            h = np.full(self.z.shape, 1e-6 if self._pace.step and not self._free_run.settles else 1e-3)
        h = np.where(self._free_run.unknowns.clip(self.z + h) == self.z + h, h, -h)
        return self.z[:, None] + np.eye(count + 1, count, -1) * h[:, None], h

    def _linearise(self) -> tuple[Floats, Floats, Score, Floats]:
        """Update the Jacobian of the fitted values, the log noise where it is a formula, and the extra residuals."""
        probes, h = self._probes()
        (members, count), cells = probes.shape[:2], len(self._free_run.data.means)
        size, probed = LANES * max(1, AT_ONCE // (LANES * members * cells)), np.empty((members, count))
        self._memory += 1
        for first in range(0, count, size):
            probed[:, first : first + size], score, extra = self._evaluate(points := probes[:, first : first + size])
            values = self._varying(score, extra)
            values = values.reshape(*points.shape[:2], values.shape[1])
            if not first:
                centre = Score(*(field[:: points.shape[1]] for field in score)), extra[:: points.shape[1]]
                base, values = values[:, :1], values[:, 1:]
                if not self._jacobian.size:
                    self._jacobian = np.zeros((members, count - 1, values.shape[2]))
            own = slice(max(0, first - 1), first + size - 1)
            slopes, kept = values - base, self._jacobian[:, own]
            slopes /= h[:, own, None]
            slopes[~np.isfinite(slopes)] = 0
            kept[:] = kept + (slopes - kept) / self._memory if self._rough else slopes
        return probes, probed, *centre

    def _varying(self, score: Score, extra: Floats) -> Floats:
        if self._curvature:
            return extra
        noise = [np.log(score.noise)] if self._free_run.likelihood.by_formula.any() else []
        return np.hstack([score.fitted, *noise, extra]) if noise or extra.size else score.fitted

    def _normal_equations(self, parts: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Half the gradient and half the curvature of the objective, without the priors."""
        pull, curvature = (np.hstack(column) for column in zip(*parts, strict=True))
        jacobian = self._jacobian
        gradient = (jacobian @ pull[:, :, None])[:, :, 0]
        if jacobian[0].size <= AT_ONCE:
            return gradient, (jacobian * curvature[:, None]) @ jacobian.transpose(0, 2, 1)
        hessian, size = np.zeros((*gradient.shape, gradient.shape[1])), AT_ONCE // jacobian.shape[1] + 1
        for first in range(0, jacobian.shape[2], size):
            scaled = jacobian[:, :, first : first + size] * np.sqrt(curvature[:, None, first : first + size])
            hessian += scaled @ scaled.transpose(0, 2, 1)  # of a matrix and its own transpose, BLAS works out half
        return gradient, hessian

    def _step(self) -> None:
        unknowns, likelihood = self._free_run.unknowns, self._free_run.likelihood
        probes, probed, centre, extra = self._linearise()
        noise = [likelihood.noise_pulls(centre)] if likelihood.by_formula.any() else []
        parts = [] if self._curvature else [likelihood.pulls(centre), *noise]
        gradient, hessian = self._normal_equations([*parts, (extra, np.ones(extra.shape))])
        if self._curvature:
            slope, bend = self._curvature.at(self.z, DESCENT)
            gradient, hessian = gradient + slope, hessian + downhill(bend)
        residuals, slopes = unknowns.residuals(self.z)
        prior_curvature = np.eye(len(unknowns)) * np.square(slopes)[:, None]
        gradient, hessian = self._among_the_free(gradient + residuals * slopes, hessian + prior_curvature)
        trials = self._trials(_moves(gradient, hessian, self._damping[:, None] * _DAMPINGS))
        tried = self._evaluate(trials)[0]

        rise, bounds = _STAIRS_DAMPING if self._rough else _SMOOTH_DAMPING
        factor = np.where(tried.min(axis=1) < self.objective, _DAMPINGS[tried.argmin(axis=1) // len(_LENGTHS)], rise)
        self._damping = np.clip(self._damping * factor, *bounds)
        inside = (unknowns.clip(probes) == probes).all(axis=2)
        gain = self._go_to_best(np.hstack([trials, probes]), np.hstack([tried, np.where(inside, probed, np.inf)]))
        if not (self._rough or self._curvature) and (gain <= self._enough).all():
            promised = -(gradient * _moves(gradient, hessian, np.full((len(gradient), 1), bounds[0]))[:, 0]).sum(axis=1)
            self._idle[promised < self._enough] = _IDLE

    def _among_the_free(self, gradient: Floats, hessian: Floats) -> tuple[Floats, Floats]:
        """With 0 for each unknown that is held at a bound."""
        pinned = self._free_run.unknowns.clip(self.z - 1e-9 * np.sign(gradient)) == self.z
        free = np.isfinite(hessian.sum(axis=(1, 2)) + gradient.sum(axis=1))[:, None] & ~pinned
        if free.all():
            return gradient, hessian
        return np.where(free, gradient, 0), np.where(free[:, None] & free[:, :, None], hessian, 0)

    def _trials(self, moves: Floats) -> Floats:
        """The points (member, trial, unknown) that each move and length lead to."""
        moves *= np.minimum(1.0, _LONGEST_MOVE / np.abs(moves).max(axis=2, keepdims=True))
        moves = (moves[:, :, None] * _LENGTHS[:, None]).reshape(len(self.z), -1, self.z.shape[1])
        return self._free_run.unknowns.clip(self.z[:, None] + moves)

    def _go_to_best(self, points: Floats, values: Floats) -> Floats:
        """Returns what each member gained."""
        best = np.arange(len(points)), values.argmin(axis=1)
        gain = np.nan_to_num(self.objective - values[best])
        z = np.where(gain[:, None] > 0, points[best], self.z)
        moved = np.abs(z - self.z).max(axis=1)[:, None, None]
        # The average of Jacobians holds up to ten, and fewer the further the point has moved.
        self._memory = np.minimum(self._memory, 10 * _PROBE / (moved + _PROBE)) * self._rough
        self._gaining = self._gaining / 2 + np.clip(gain, 0, 1e6)
        self._idle = np.where(gain > (_STAIR if self._rough else _SETTLED), 0, self._idle + 1)
        self.z, self.objective = z, np.minimum(self.objective, values[best])
        return gain

    def _information(self) -> Floats:
        """What the data hold about the first member's z."""
        likelihood = self._free_run.likelihood
        self._memory[:] = 0
        with np.errstate(all="ignore"):
            if self._curvature:  # the first passes suit the differences to it
                return [self._curvature.at(self.z, ERRORS)[1][0] for _ in range(4)][-1]
            for _ in range(8 if self._rough else 1):
                _, _, centre, _ = self._linearise()
            information = likelihood.information(centre)
            noise = [likelihood.noise_pulls(centre)] if likelihood.by_formula.any() else []
            data = np.nan_to_num(self._normal_equations([(information, information), *noise])[1][0])
            if isinstance(likelihood, LeastSquares):  # its weights need not be those of the noise: the sandwich formula
                scatter = likelihood.variance_of_pulls(centre)
                middle = np.nan_to_num(self._normal_equations([(scatter, scatter)])[1][0])
                sizes = np.sqrt(np.diag(middle)) + 1e-150
                data = (data / sizes) @ np.linalg.pinv(middle / np.outer(sizes, sizes), 1e-13, True) @ (data / sizes).T
        return data

    def covariance(self) -> tuple[Floats, Floats]:
        """The covariance of the first member's z from the curvature there, and the variances under the prior."""
        data, likelihood = self._information(), self._free_run.likelihood
        likelihood = likelihood.unweighted if isinstance(likelihood, LeastSquares) else likelihood
        prior = self._free_run.unknowns.variance(self.z[0])
        scale = np.sqrt(np.outer(prior, prior))
        strengths, directions = np.linalg.eigh(data * scale)
        strengths = np.maximum(strengths, 0)
        if likelihood.from_residuals.all():  # the residuals understate the noise by what the fit has used up
            used = np.sum(strengths / (1 + strengths)) + likelihood.relative * len(likelihood.spread)
            strengths *= max(0.1, 1 - used / likelihood.data.count)
        return (directions / (1 + strengths)) @ directions.T * scale, prior
