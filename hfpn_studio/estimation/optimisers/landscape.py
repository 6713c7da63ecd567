"""The objective as a function of z = log θ, for whole populations at once."""

import numpy as np
from scipy.special import ndtri

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.polish import Polisher
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.likelihoods.likelihood import Prediction
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.optimisers.objectives import LeastSquares
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.runner import Runner

FAILED = 1e100  # the objective where a run fails; finite, since the libraries subtract and square it

_GRIDS = [2**power for power in range(8, 14)]  # steps over the data's span
_WITNESSES = 8
_AT_LAST = 0.02  # the error that the finest grid may have, before slow error control takes over
CLOSE, ROUGH = 1e-3, 0.1  # a grid's error, as a share of each series' largest value


class _Logarithms(Coordinates):
    def values(self, u: Floats) -> Values:
        return Values(self.names, np.ascontiguousarray(self.unknowns.theta(u).T))


class OnGrid(FreeRun):
    """A free run that predicts as a target does, by a method of fourth order if the model has no step."""

    def __init__(self, target: Target) -> None:
        vars(self).update(vars(target.free_run))
        self._target = target

    def predict(self, values: Values, pace: Pace) -> Prediction:
        return self._target.prediction(values)

    def log_likelihood(self, values: Values, pace: Pace) -> Floats:
        return self._target.scored(values)


class Landscape(Target):
    """`centre` and `spread` are those of the starts. `best` is the lowest point yet evaluated, with its objective."""

    def __init__(self, problem: Problem, runner: Runner) -> None:
        super().__init__(problem, runner)
        self.unknowns, self._priors = self.free_run.unknowns, self.coordinates
        self.coordinates = _Logarithms(self.unknowns)
        if isinstance(self.free_run.likelihood, LeastSquares):
            self.tally = None
        self.best = self.unknowns.middle, FAILED
        self._pilot = self.draw(np.random.default_rng(0), 256)
        self.centre, self.spread = self._pilot.mean(axis=0), np.maximum(self._pilot.std(axis=0), 1e-12)

    def _follow(self, u: Floats, log_likelihood: Floats) -> None:
        """`best` is kept anyway, and with the true objective."""

    def _leader(self) -> dict[str, float]:
        z, objective = self.best
        return self._named(z) if objective < FAILED else {}

    @property
    def pace(self) -> Pace:
        return Pace(self.step, self.runner.flag, TRIAL_STEPS)

    def draw(self, generator: np.random.Generator, *shape: int) -> Floats:
        """z (*shape, unknown) from the priors, as `Unknowns.starts` draws them."""
        uniforms = generator.uniform(1e-9, 1 - 1e-9, (int(np.prod(shape)), len(self)))
        z = self._priors.z(ndtri(uniforms))
        return self.unknowns.widened(z, uniforms, generator.random(len(z)) < 0.5).reshape(*shape, -1)

    def __call__(self, z: Floats) -> Floats:
        """For z (..., unknown) within the bounds. May raise `Stopped`."""
        flat = z.reshape(-1, len(self))
        objective = np.minimum(self.unknowns.penalty(flat) - 2 * self.log_likelihood(flat), FAILED)
        self.note(flat, objective)
        return objective.reshape(z.shape[:-1])

    def note(self, z: Floats, objective: Floats) -> None:
        if objective[lowest := objective.argmin()] < self.best[1]:
            self.best = z[lowest].copy(), objective[lowest]

    def choose_first_grid(self, tolerance: float) -> None:
        """By where a brief descent from the best of some draws ends. The search itself does not start there."""
        if not self.in_the_limit:
            return
        if not (kept := self.runner.checkpoint.get("pilot")):
            self.step = self.free_run.data.span / _GRIDS[2]
            draws = self._pilot[np.argsort(self(self._pilot), kind="stable")[:_WITNESSES]]
            polisher = Polisher(OnGrid(self), self.pace, draws, [[0, index] for index in range(len(draws))])
            for _ in polisher.steps(10):
                self.runner.report("choosing a grid", 0.0)
            kept = {"z": np.vstack([polisher.z[polisher.objective.argmin()], draws])}
            self.runner.checkpoint.put("pilot", kept)
        self.choose_grid(kept["z"], tolerance)

    def choose_grid(self, z: Floats, tolerance: float) -> None:
        """The coarsest that is within `tolerance` at the first z, and is rough at worst at half of the others."""
        if not self.in_the_limit:
            return
        data, values = self.free_run.data, self.coordinates.values(z)
        self.step, self.best = None, (self.unknowns.middle, FAILED)
        exact = self.predict(values)[0]
        # A likelihood of the user's own may read more than the series.
        judged = self.evaluate(z[:1])[0] if self.free_run.own else -np.inf
        usable = np.isfinite(exact).all(axis=0)
        largest = np.full((len(data.series), usable.sum()), 1e-300)
        np.maximum.at(largest, data.series_of, np.abs(exact[:, usable]))
        for size in _GRIDS:
            self.step = data.span / size
            with np.errstate(over="ignore"):
                gaps = np.abs(self.predict(values)[0][:, usable] - exact[:, usable]) / largest[data.series_of]
            allowed = max(tolerance, _AT_LAST * (size == _GRIDS[-1]))
            good = (gaps[:, :1] <= allowed).all()
            if good and np.isfinite(judged):
                good = abs(self.evaluate(z[:1])[0] - judged) <= allowed * (100 + abs(judged) / 10)
            if good and 2 * (gaps <= ROUGH).all(axis=0).sum() >= usable.sum():
                return
        self.step, self.in_the_limit = None, False
