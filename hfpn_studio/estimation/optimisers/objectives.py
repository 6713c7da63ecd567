"""Maximum likelihood and least squares, each as a problem whose −2 log posterior is that objective."""

import copy

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.likelihoods.likelihood import Likelihood, Prediction, Score, noise_of_each
from hfpn_studio.estimation.options import Objective
from hfpn_studio.estimation.problems.experiment import LOGGED, NoiseModel, Settings
from hfpn_studio.estimation.problems.free_run import FreeRun
from hfpn_studio.estimation.problems.measurements import Measurements
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.problems.unknowns import Unweighted
from hfpn_studio.model import Formula


class LeastSquares(Likelihood):
    """A normal likelihood that falls as the weighted sum of squares S rises.

    Unless every series' noise is given, one noise level for all follows from S. Then −2 log likelihood is
    n log S plus a constant, and its differences mean what they do in the other objectives.
    """

    def __init__(self, data: Measurements, settings: Settings, unknowns: int) -> None:
        levels = zip(data.series, noise_of_each(data.series, settings.noise), strict=True)
        given: dict[str, Formula] = {name: level for name, level in levels if isinstance(level, float)}
        logged: dict[str, NoiseModel] = {s: "lognormal" for s in data.series if settings.noise_model_of(s) in LOGGED}
        settings = replace(settings, noise=given, noise_model=logged)
        super().__init__(data, settings, unknowns)
        self.unweighted = Likelihood(data, settings, unknowns)  # in which each series has its own noise
        self._pooled = len(given) < len(data.series)
        if self._pooled:
            sizes = np.abs(np.bincount(data.series_of, data.means) / np.bincount(data.series_of))
            self.fixed_noise = np.where((sizes > 0) & self.relative & (self.model == "normal"), sizes, 1.0)
            self.from_residuals = np.zeros(len(sizes), bool)

    def score(self, prediction: Prediction) -> Score:
        score = super().score(prediction)
        if not self._pooled:
            return score
        count, least = self.weights.sum(), np.min(self.floor / self.fixed_noise)
        with np.errstate(all="ignore"):
            squares = (self._misfit(score.fitted) / score.noise**2).sum(axis=1)
            level = np.maximum(np.sqrt(squares / count), least)
            total = -squares / (2 * level**2) - count * np.log(level)
        return Score(
            np.where(np.isfinite(total), total, -np.inf), score.fitted, score.noise * level[:, None], score.scales
        )

    def variance_of_pulls(self, score: Score) -> Floats:
        """Of each cell, under the noise that its series really has."""
        values = self.on_own_scale(score.fitted, self.data.series_of)
        return np.square(self.information(score)) / self.information(self.unweighted.score(Prediction(values, None)))


class _Restated(Problem):
    """A snapshot, with another free run in place of its own."""

    sent_once = True  # to a cluster, for a whole job

    def __init__(self, problem: Problem, free_run: FreeRun) -> None:
        vars(self).update(vars(problem))
        self._restated = free_run

    @property
    def free_run(self) -> FreeRun:
        return self._restated


def with_objective(problem: Problem, objective: Objective) -> Problem:
    if objective == "map":
        return problem
    free_run = copy.copy(problem.free_run)
    free_run.unknowns = Unweighted(free_run.unknowns)
    if objective == "least-squares":
        if free_run.own:
            free_run.own.refuse("fit: the objective 'least-squares'", "Use 'map' or 'maximum-likelihood'")
        free_run.likelihood = LeastSquares(free_run.data, problem.settings, len(free_run.unknowns))
        free_run.noise = None
    return _Restated(problem, free_run)
