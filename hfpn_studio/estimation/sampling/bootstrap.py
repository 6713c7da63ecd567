"""The parametric bootstrap: refits to data simulated from the fit, many to an ensemble.

Each refit also draws the centre of its prior anew, as randomised maximum likelihood does. In u, where every prior
is the standard normal, an unknown that the data say nothing about then follows its prior. For a linear model with
normal noise the refits are exact draws from the posterior.

Switches and events make a staircase, on which a refit would stay near its start. It first descends with the switches
softened. Events cannot be softened, so there it starts where the linearised net would take it.
"""

from __future__ import annotations

import copy
from collections.abc import Generator, Iterator
from functools import partial

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.checkpoints import State
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.polish import Polisher, posterior
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.fits.search import Estimate, indifference
from hfpn_studio.estimation.fits.stairs import crossing
from hfpn_studio.estimation.likelihoods.likelihood import Likelihood, Prediction, Score
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.optimisers.landscape import OnGrid
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace, Values
from hfpn_studio.estimation.problems.problem import FINE_GRID
from hfpn_studio.estimation.problems.unknowns import Unknowns
from hfpn_studio.estimation.sampling.records import Draws, Request
from hfpn_studio.estimation.smoothness.method import search
from hfpn_studio.runner import Errand, Runner, Stopped

_DRAWS, _MOST_DRAWS = 1000, 10**6
_ITERATIONS, _HARD_ITERATIONS = 150, 20  # of a refit, and of one that has crossed the stairs
_ENOUGH = 0.01  # the gain at which a refit ends; the step that made it was a tenth of a standard deviation
_SOFT_SHARE = 0.85  # of its work
_FITTING = 0.3  # of the whole job
_TOLERATED = 0.05  # the share of refits that may fail or stall
_PASSES, _DIFFERENCES = 4, (0.03, 0.5)  # of the linearisation with events; the least and most in u
_FAR_WIDER = 3.0
_FARTHEST = 30.0  # of any u


class _Centred(Unknowns):
    """Priors in u, with a centre (member, unknown) for each member. Its trial points lie in neighbouring rows."""

    def __init__(self, unknowns: Unknowns, centres: Floats) -> None:
        self.names, self.lower, self.upper = unknowns.names, np.array(-_FARTHEST), np.array(_FARTHEST)
        self._centres = centres

    def residuals(self, z: Floats) -> tuple[Floats, Floats]:
        return z - self._centres.repeat(len(z) // len(self._centres), axis=0), np.ones(z.shape)

    def variance(self, z: Floats) -> Floats:
        return np.ones(z.shape)


class _Resampled(Likelihood):
    """Measurements (member, point) for each member, on the scale where the noise adds."""

    def __init__(self, likelihood: Likelihood, points: Floats) -> None:
        vars(self).update(vars(likelihood))
        self._original, self.points = likelihood, points
        self.means = self.data.sum_by_cell(points) / self.data.replicates
        self.scatter = self.data.weight * self.data.sum_by_cell(np.square(points - self.means[:, self.data.cell]))

    def _of(self, members: np.ndarray | int) -> Likelihood:
        own = copy.copy(self._original)
        own.points, own.means, own.scatter = self.points[members], self.means[members], self.scatter[members]
        return own

    def score(self, prediction: Prediction) -> Score:
        members = np.arange(len(self.points)).repeat(len(prediction.values) // len(self.points))
        return self._of(members).score(prediction)


class _Refits(OnGrid):
    """The problem in u, with each member's own priors and, if `points` are given, measurements."""

    def __init__(self, target: Target, centres: Floats, points: Floats | None = None) -> None:
        super().__init__(target)
        self.unknowns = _Centred(self.unknowns, centres)
        if points is not None:
            self.likelihood = _Resampled(self.likelihood, points)

    def values_at(self, z: Floats) -> Values:
        return self._target.coordinates.values(z)


def _altered(target: Target, free_run: FreeRun, step: float | None) -> Target:
    other = copy.copy(target)
    other.free_run, other.step = free_run, step
    return other


def _first_estimates(request: Request) -> dict[str, Estimate]:
    """An error of 0 stands for one that is not comparable with the posterior's spread."""
    problem, start, runner = request.problem, request.start, request.runner
    if start is None:
        inner = Runner(
            runner.workers,
            lambda now: runner.report("fitting", _FITTING * now.fraction),
            checkpoint=runner.checkpoint,
            client=runner.cluster,
        )
        inner.flag = runner.flag
        runner.report("fitting", 0.0)
        return search(problem, FitOptions(seed=request.options.seed), inner).estimates
    if isinstance(start, Fit):
        comparable = start.options.objective == "map"
        found = {name: Estimate(own.value, own.error * comparable) for name, own in start.estimates.items()}
    else:
        found = {name: Estimate(float(np.median(start[name])), 0.0) for name in start.names}
    if missing := [name for name in problem.unknowns if name not in found]:
        raise HfpnError(f"sample: start= has no estimate of {missing[0]!r}. Give a fit of this problem, or none.")
    return {name: found[name] for name in problem.unknowns}


class _Bootstrap:
    def __init__(self, request: Request, count: int) -> None:
        self.runner, self.seed = request.runner, request.options.seed
        self.target = Target(request.problem, request.runner)
        self.u = np.full((count, len(self.target)), np.nan)
        self.done, self.settled = np.zeros(count, bool), np.zeros(count, bool)

    @property
    def pace(self) -> Pace:
        return Pace(self.target.step, self.runner.flag, TRIAL_STEPS)

    def anchor(self, theta: Floats) -> bool:
        """Find the mode in u near the fit, from which data are simulated, and say whether the descent settled.

        The fit itself will not do: where a flat prior is all there is, it lies anywhere, even on a bound.
        """
        target, u = self.target, self.target.coordinates.of(theta[None])
        model = _Refits(target, np.zeros(u.shape))
        covariance = Polisher(model, self.pace, u, [[0]]).covariance()[0]
        nearby = np.random.default_rng(0).multivariate_normal(u[0], covariance, 16, method="eigh", check_valid="ignore")
        target.calibrate(nearby)
        polisher = Polisher(model, self.pace, u, [[self.seed]])
        self.runner.run([polisher.steps(_ITERATIONS)], "refining the fit", (_FITTING, _FITTING))
        self.mode, (objective, self.score) = polisher.z, posterior(model, self.pace, polisher.z)
        self.runner.report("refitting", _FITTING)
        if not np.isfinite(objective[0]):
            raise HfpnError("sample: the run fails at start=, or cannot explain the data. Give a fit of this problem.")
        likelihood = model.likelihood
        # Residuals understate the noise by what the fit has used up.
        used = len(target) - np.trace(covariance) + likelihood.relative * len(likelihood.spread)
        understated = likelihood.from_residuals[likelihood.data.series_of]
        self.noise = self.score.noise[0] / np.where(understated, max(0.1, 1 - used / likelihood.data.count) ** 0.5, 1)
        self._soft_step = target.step
        if target.step is None and model.has_switches:  # error control would be slow, and has the last word anyway
            self._soft_step = target.problem.search_step(target.coordinates.z(self.mode)[0], 0.02)
        self._give = self._linear_give() if model.has_jumps and target.step else np.zeros(covariance.shape)
        return bool(polisher.settled[0])

    def _linear_give(self) -> Floats:
        """How the mode follows the priors' centres. That is the covariance, on a grid too fine to pass for data.

        A coarse step leaves the mode on the edge of a stair, which is often a kink, where an event meets a
        measurement. Differences in one unknown at a time would there take a free direction for a measured one.
        So they are central, and along the covariance's own axes, as found by the pass before.
        """
        target, count = self.target, len(self.target)
        step = min(target.step or np.inf, target.free_run.data.span / FINE_GRID)
        model = _Refits(_altered(target, target.free_run, step), self.mode)
        weights, variances, axes = model.likelihood.information(self.score)[0], np.zeros(count), np.eye(count)
        for _ in range(_PASSES):
            lengths = np.sqrt(variances).clip(*_DIFFERENCES)[:, None]
            points = self.mode + np.vstack([lengths * axes.T, -lengths * axes.T])
            with np.errstate(all="ignore"):
                ahead, behind = np.split(posterior(model, self.pace._replace(step=step), points)[1].fitted, 2)
                slopes = axes @ np.nan_to_num((ahead - behind) / (2 * lengths), posinf=0.0, neginf=0.0)
            strengths, axes = np.linalg.eigh((slopes * weights) @ slopes.T)
            variances = 1 / (1 + np.maximum(strengths, 0))
        return (axes * variances) @ axes.T

    def _simulated(self, count: int, generator: np.random.Generator) -> Floats:
        likelihood, data = self.target.free_run.likelihood, self.target.free_run.data
        errors = self.noise[data.cell] * likelihood.errors(
            (count, len(data.cell)), data.series_of[data.cell], generator
        )
        if data.repeated.any():  # the second cycle is the same measurements again
            errors[:, data.repeated] = errors[:, ~data.repeated]
        return self.score.fitted[0, data.cell] + errors

    def errand(self, own: slice) -> Errand:
        parts = partial(self._refit, own), partial(self._state, own), partial(self._restore, own)
        return Errand(f"refits {own.start}", *parts)

    def _refit(self, own: slice) -> Iterator[float]:
        generator, count = np.random.default_rng([self.seed, own.start]), len(self.u[own])
        centres = self.mode + generator.standard_normal(self.u[own].shape)
        points, mode = self._simulated(count, generator), self.mode.repeat(count, axis=0)
        model, keys = _Refits(self.target, centres, points), [[self.seed, own.start + at, 1] for at in range(count)]
        start = mode + (centres - mode) @ self._give
        if model.has_switches:
            start = yield from self._crossed(start, centres, points)
        polisher = Polisher(model, self.pace, start, keys, enough=_ENOUGH)
        share, iterations = (_SOFT_SHARE, _HARD_ITERATIONS) if model.has_switches else (0.0, _ITERATIONS)
        yield from (share + (1 - share) * done for done in polisher.steps(iterations))
        if not self.runner.halted:
            # A refit that never left the mode found no way down, and one that ends well above it has lost its way.
            highest = posterior(model, self.pace, mode)[0] + 2 * indifference(mode.shape[1])
            failed = ~(polisher.objective < highest) | (polisher.z == mode).all(axis=1)
            self._restore(own, {"u": np.where(failed[:, None], np.nan, polisher.z), "settled": polisher.settled})

    def _crossed(self, start: Floats, centres: Floats, points: Floats) -> Generator[float, None, Floats]:
        def posed(soft: FreeRun) -> FreeRun:
            return _Refits(_altered(self.target, soft, self._soft_step), centres, points)

        pace = self.pace._replace(step=self._soft_step)
        return crossing(self.target.free_run, posed, pace, start, _SOFT_SHARE)

    def _state(self, own: slice) -> State | None:
        return {"u": self.u[own], "settled": self.settled[own]} if self.done[own.start] else None

    def _restore(self, own: slice, kept: State) -> None:
        self.u[own], self.settled[own], self.done[own] = kept["u"], kept["settled"], True


def _missed(estimates: dict[str, Estimate], theta: Floats) -> list[str]:
    """The unknowns whose error in the fit, which takes in its rival optima, is far above the refits' spread."""
    values, errors = np.array([(own.value, own.error) for own in estimates.values()]).T
    spread = np.maximum(
        theta.std(axis=1), values * np.log(np.where(theta.min(axis=1, keepdims=True) > 0, theta, 1)).std(axis=1)
    )
    return [name for name, far in zip(estimates, errors > _FAR_WIDER * spread, strict=True) if far]


def sample(request: Request) -> Draws:
    count, runner = request.options.draws or _DRAWS, request.runner
    if count > _MOST_DRAWS:
        raise HfpnError(f"sample: draws={count:,} is not allowed. The bootstrap makes up to {_MOST_DRAWS:,} refits.")
    estimates, bootstrap = _first_estimates(request), _Bootstrap(request, count)
    anchored = bootstrap.anchor(np.array([own.value for own in estimates.values()]))
    size = int(
        np.clip(2**20 // (len(estimates) * max(len(estimates), len(request.problem.free_run.data.cell))), 1, 128)
    )
    runner.run_errands(
        [bootstrap.errand(slice(first, first + size)) for first in range(0, count, size)], "refitting", (_FITTING, 1.0)
    )

    usable, done = np.isfinite(bootstrap.u).all(axis=1), int(bootstrap.done.sum())
    u, stalled = bootstrap.u[usable], int((usable & ~bootstrap.settled).sum())
    if len(u) < 2:
        if runner.halted:
            raise Stopped
        raise HfpnError(f"sample: {done - len(u):,} of the {done:,} refits failed. Use another method, such as 'smc'.")
    counts, troubles = f"Of {done:,} refits, {done - len(u):,} failed and {stalled:,} had not settled", []
    if done - len(u) + stalled > _TOLERATED * done:
        troubles.append(f"{counts}, so the spread may be too narrow. Use another method, such as 'smc'.")
    notes = () if troubles else (f"{counts}.",)
    if not anchored:
        troubles.append("The fit that the data were simulated from had not converged.")
    if missed := _missed(estimates, bootstrap.target.coordinates.values(u).columns):
        troubles.append(
            f"The refits stalled or stayed near one optimum: the fit allows far more spread in "
            f"{', '.join(missed[:5])}. Use 'smc'."
        )
    if request.problem.free_run.averaged:
        troubles.append(
            "The refits ran stochastic processes at their mean rates, and miss their randomness. Use 'smc'."
        )
    return Draws(u, None, np.full(u.shape[1], float(len(u))), troubles=tuple(troubles), notes=notes)
