"""The result of a fit."""

from __future__ import annotations

import math
from functools import cached_property

from hfpn_studio.estimation.assessment import Curve
from hfpn_studio.estimation.problem import Problem
from hfpn_studio.estimation.search import Search, indifference
from hfpn_studio.estimation.summary import quality, quality_by_series, summarise, verdict
from hfpn_studio.simulation.trajectory import Trajectory


class Fit:
    """An estimate, with the figures of the free-running simulation at it.

    `values` has every parameter and initial value. `estimates` has the unknown ones, with their errors.
    `scales` and `noise` are by series. `problem` is a snapshot of the problem that was fitted.
    """

    def __init__(self, problem: Problem, search: Search) -> None:
        self.problem, self.search = problem, search
        self.options, self.estimates, self.stopped = search.options, search.estimates, search.stopped
        estimated = {name: estimate.value for name, estimate in search.estimates.items()}
        self.assessment = assessment = problem.assess(estimated)
        self.values = problem.free_run.equations.starting_values(estimated, problem.net.quantities) | estimated
        if [experiment.conditions.start for experiment in problem.experiments] == ["settled"]:
            self.values |= {name: float(self.trajectory[name][0]) for name in problem.net.entities}
        self.log_likelihood = assessment.log_likelihood
        self.r_squared, self.r_squared_by_series = assessment.r_squared, assessment.r_squared_by_series
        self.scales, self.noise = assessment.scales, assessment.noise

    @property
    def trajectory(self) -> Trajectory:
        """The run of the first experiment, in the net's units."""
        return self.trajectories[0]

    @property
    def trajectories(self) -> list[Trajectory]:
        return self.assessment.trajectories

    @property
    def curves(self) -> list[Curve]:
        return self.assessment.curves

    @property
    def period(self) -> float | None:
        """The period that the run settles to, or None if it has no lasting rhythm."""
        return self.assessment.period

    @property
    def errors(self) -> dict[str, float]:
        return {name: estimate.error for name, estimate in self.estimates.items()}

    @property
    def agreed(self) -> int:
        """How many starts ended as well as the best."""
        objectives = self.search.objectives
        return sum(objective <= objectives[0] + indifference(len(self.estimates)) for objective in objectives)

    @property
    def converged(self) -> bool:
        """Whether the search ran to its end, and ended where a local descent gains little."""
        return self.search.converged and not self.stopped

    @property
    def worst_series(self) -> str:
        return min(self.r_squared_by_series, key=lambda name: _or_best(self.r_squared_by_series[name]))

    @property
    def quality(self) -> str | None:
        """One of "good", "fair" and "poor"; None if the search has not converged or the data do not vary."""
        return quality(self)

    @property
    def quality_by_series(self) -> dict[str, str | None]:
        """The same for each series."""
        return quality_by_series(self)

    @cached_property
    def verdict(self) -> str:
        """How good the fit is, in a sentence or two."""
        return verdict(self)

    def summary(self) -> str:
        """The verdict, the figures and the estimates as text."""
        return summarise(self)

    __str__ = summary

    def __repr__(self) -> str:
        return f"<Fit of {self.problem.net.name!r}: {self.verdict}>"


def _or_best(r_squared: float) -> float:
    return math.inf if math.isnan(r_squared) else r_squared
