"""The result of a fit."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.fits.search import Search, indifference
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.quality.assessment import Curve
from hfpn_studio.estimation.quality.judgement import QUALITY, Judgement
from hfpn_studio.estimation.quality.summary import summarise
from hfpn_studio.estimation.quality.verdict import verdict
from hfpn_studio.extras import extra
from hfpn_studio.notebook import Displayed
from hfpn_studio.simulation.trajectory import Trajectory


class Fit(Displayed):
    """An estimate, with the figures of the free-running simulation at it.

    `values` has every parameter and initial value. `estimates` has the unknown ones, with their errors.
    `scales` and `noise` are by series. `problem` is a snapshot of the problem that was fitted.
    With a likelihood of the user's own, R² and the noise are NaN, and there is no quality.
    """

    def __init__(self, problem: Problem, search: Search) -> None:
        if not search.estimates.keys() >= set(problem.free_run.unknowns.names):
            raise HfpnError("A saved fit is not of the net's unknowns. Fit again.")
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
        """The run of each experiment."""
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
        """The standard error of each unknown."""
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

    @cached_property
    def judgement(self) -> Judgement:
        """The statistics behind the verdict. It simulates once for each unknown."""
        if own := self.problem.free_run.own:
            own.refuse("Judging how good a fit is", "Rank the net against rivals with compare")
        estimated = {name: estimate.value for name, estimate in self.estimates.items()}
        return Judgement(self.problem, estimated, self.assessment, priors=self.options.objective == "map")

    @property
    def worst_series(self) -> str:
        """That of the lowest quality, and then of the lowest R². One that cannot be judged comes last."""
        if own := self.problem.free_run.own:
            own.refuse("Naming the worst series", "Look at the plot of the fit")
        qualities, order = self.quality_by_series, ["poor", "fair", "good", None]
        return min(qualities, key=lambda name: (order.index(qualities[name]), _or_best(self.r_squared_by_series[name])))

    @property
    def quality(self) -> str | None:
        """One of "good", "fair" and "poor"; None if the search has not converged or the data cannot test the net."""
        return QUALITY[self.judgement.finding] if self.converged and not math.isnan(self.r_squared) else None

    @property
    def quality_by_series(self) -> dict[str, str | None]:
        """The same for each series. One without a clear signal has None, unless the net plainly misses it."""
        judged = self.converged and not self.problem.free_run.own
        return dict(self.judgement.quality_by_series) if judged else dict.fromkeys(self.r_squared_by_series)

    @cached_property
    def verdict(self) -> str:
        """What can be concluded from the fit, in a few sentences."""
        return verdict(self)

    def summary(self) -> str:
        """The verdict, the figures and the estimates as text."""
        return summarise(self)

    __str__ = summary

    def to_pandas(self) -> Any:
        """A data frame of `value`, `error` and `determined`, indexed by the unknown."""
        rows = [(name, own.value, own.error, own.determined) for name, own in self.estimates.items()]
        return extra("pandas").DataFrame(rows, columns=["unknown", "value", "error", "determined"]).set_index("unknown")

    def __repr__(self) -> str:
        return f"<Fit of {self.problem.net.name!r}: {self.verdict}>"


def _or_best(r_squared: float) -> float:
    return math.inf if math.isnan(r_squared) else r_squared
