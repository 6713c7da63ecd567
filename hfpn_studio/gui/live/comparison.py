"""A project's net against its data, at its own values or at those of a slider. This runs in a job."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import Plot
from hfpn_studio.figures.fits import describe_fit, describe_problem
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.simulation.trajectory import Trajectory

_OUTDATED = "Values have been changed since this fit. It is described as it was.\n\n"


class Verdict(NamedTuple):
    """`run` is that of the first experiment."""

    headline: str
    tone: str
    plot: Plot | None = None
    run: Trajectory | None = None


class Comparison:
    def __init__(self, project: Project) -> None:
        self.summary, self._refusal = "", ""
        self._own: Verdict | None = None
        self._starts: dict[str, float] = {}
        self._fitted = False
        try:
            fit = project.last_fit()
            self._problem = project.copy().problem() if fit is None else fit.problem
        except HfpnError as error:
            self._refusal = str(error)
            return
        if fit is not None:
            # A fit outlives changes to the values of its unknowns, which the plot must follow all the same.
            net, self._fitted = project.net, True
            marked = {name for name in fit.estimates if getattr(net.find(name), "prior", None) is not None}
            self._starts = {name: estimate.value for name, estimate in fit.estimates.items() if name not in marked}
            if all(net.quantity(name).value == fit.values[name] for name in marked):
                self._own = Verdict(fit.verdict, fit.quality or "plain", describe_fit(fit), fit.trajectory)
            self.summary = _OUTDATED * (self._own is None) + fit.summary()

    def at(self, trial: Mapping[str, float]) -> Verdict:
        if trial:
            return self._assessed(trial)
        self._own = self._own or self._assessed({})
        return self._own

    def _assessed(self, trial: Mapping[str, float]) -> Verdict:
        try:
            if self._refusal:
                raise HfpnError(self._refusal)
            assessment = self._problem.assess({**self._starts, **trial})
            plot = describe_problem(self._problem, assessment)
        except HfpnError as error:
            return Verdict(f"The data cannot be compared. {error}", "poor")
        warnings = assessment.warnings
        headline = " ".join([plot.title, *(warnings or [self._advice()])])
        return Verdict(headline, "fair" if warnings else "plain", plot, assessment.trajectories[0])

    def _advice(self) -> str:
        if self._fitted:
            return "They are not those of the last fit."
        if count := len(self._problem.unknowns):
            return f"Fit estimates its {count} unknown{'s' * (count > 1)}."
        return "No value has a prior, so there is nothing to estimate."
