"""What the results panel shows for a project. This runs in a job, and is where Numba is first imported."""

from __future__ import annotations

from dataclasses import dataclass, replace
from threading import Event
from typing import TYPE_CHECKING

import hfpn_studio as hs
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import Plot
from hfpn_studio.figures.fits import describe_fit, describe_problem
from hfpn_studio.figures.runs import describe_run
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.model import find_faults
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.estimation.assessment import Assessment
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit

DEFAULT_UNTIL = 100.0
_MOST_OUTPUTS = 20_000


@dataclass(frozen=True)
class Outcome:
    """`headline` comes first, in a `tone` of the theme. Any of the rest may be missing."""

    headline: str
    tone: str = "plain"
    against_data: Plot | None = None
    entities: Plot | None = None
    summary: str = ""
    faults: str = ""


def outcome_of(project: Project, cancel: Event) -> Outcome:
    if faults := find_faults(project.net):
        count = "a fault" if len(faults) == 1 else "faults"
        listed = "\n\n".join(fault.message for fault in faults)
        return Outcome(f"The net has {count}, so it cannot run yet.", "poor", faults=listed)
    load_engine()
    if not project.experiments:
        return _simulated(project, cancel)
    try:
        fit = project.last_fit()
        return _unfitted(project) if fit is None else _fitted(fit)
    except HfpnError as error:
        # Data that do not suit the net need not hide what the net itself does.
        return replace(_simulated(project, cancel), headline=f"The data cannot be compared. {error}", tone="poor")


def _simulated(project: Project, cancel: Event) -> Outcome:
    net, until = project.net, project.until or DEFAULT_UNTIL
    if not net.entities:
        return Outcome("The net has no entities, so there is nothing to simulate.")
    span: dict[str, object] = {"until": until}
    if net.step is not None and until / net.step > _MOST_OUTPUTS:
        span = {"times": [until * index / _MOST_OUTPUTS for index in range(_MOST_OUTPUTS + 1)]}
    run = hs.simulate(net, **span, seed=project.fit_options.seed, cancel=cancel)
    random = any(process.kind == "stochastic" for process in net.processes.values())
    opening = "One random run" if random else "A simulation"
    headline = f"{opening} to {until:g} {net.time_unit}".rstrip() + ". Load data to compare the net with them."
    return Outcome(" ".join([headline, *run.warnings]), "fair" if run.warnings else "plain", None, describe_run(run))


def _unfitted(project: Project) -> Outcome:
    problem = project.problem()
    assessment = problem.assess()
    plot, count = describe_problem(problem, assessment), len(problem.unknowns)
    advice = [f"Fit estimates its {count} unknown{'s' * (count > 1)}."]
    if not count:
        advice = ["No value has a prior, so there is nothing to estimate."]
    warnings = assessment.warnings
    headline = " ".join([plot.title, *advice, *warnings])
    return Outcome(headline, "fair" if warnings else "plain", plot, _entities(problem, assessment))


def _fitted(fit: Fit) -> Outcome:
    entities = _entities(fit.problem, fit.assessment)
    return Outcome(fit.verdict, fit.quality or "plain", describe_fit(fit), entities, fit.summary())


def _entities(problem: Problem, assessment: Assessment) -> Plot:
    plot = describe_run(assessment.trajectories[0], problem.settings.origin)
    which = "the first experiment" if len(problem.experiments) > 1 else "the comparison"
    return replace(plot, caption=f"The run behind {which}, in the net's own units. {plot.caption}")
