"""What there is to show for a project. This runs in a job, and is where Numba is first imported."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

import hfpn_studio as hs
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import Plot
from hfpn_studio.figures.views import Pin, View, is_random, left_out, phase_plane, time_course, with_pinned_curves
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.live.comparison import Comparison, Verdict
from hfpn_studio.model import Element, Entity, Fault, Net, Note, Signal, find_faults
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.simulation.trajectory import Trajectory

DEFAULT_UNTIL = 100.0
_MOST_OUTPUTS = 20_000
_MOST_NUMBERS = 10**7  # outputs times elements, beyond which a large net gets fewer outputs

Page = Literal["data", "time", "phase", "summary"]


class Request(NamedTuple):
    """`trial` holds the value of a slider that is being dragged.

    Without `compare`, a trial leaves out the data. With `as_compared`, the run is that of the first experiment.
    """

    project: Project
    seed: int
    view: View
    pins: tuple[Pin, ...]
    trial: Mapping[str, float]
    compare: bool
    as_compared: bool
    method: str | None = None  # of simulation


@dataclass(frozen=True, eq=False)
class Take:
    """One attempt to run a valid net. If it failed, it has no `run`. Its firings can be stepped if it has a `seed`."""

    net: Net
    until: float
    seed: int | None
    run: Trajectory | None = None
    failure: str = ""
    method: str | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    """`headline` comes first, in a `tone` of the theme. Any of the rest may be missing."""

    headline: str
    tone: str = "plain"
    take: Take | None = None
    view: View | None = None
    plots: Mapping[Page, Plot] = field(default_factory=dict)
    summary: str = ""
    is_trial: bool = False


NOTHING = Outcome("")


def simulated_elements(net: Net) -> list[Element]:
    return [element for element in net if not isinstance(element, Note)]


class Simulator:
    """Keeps what is compiled from one request to the next. One job at a time may use it."""

    def __init__(self) -> None:
        self._project: Project | None = None
        self._net = Net()  # the engine stays with a net for as long as that lives, and the history keeps its nets
        self._faults: list[Fault] = []
        self._comparison: Comparison | None = None
        self._take: Take | None = None

    def outcome(self, request: Request, cancel: Event) -> Outcome:
        project, trial = request.project, request.trial
        if not any(isinstance(element, Entity | Signal) for element in project.net):
            return NOTHING
        if project is not self._project:
            self._adopt(project)
        if self._faults:
            others = " Problems lists the others." * (len(self._faults) > 1)
            return Outcome(f"The net cannot run yet. {self._faults[0].message}{others}", "poor")
        load_engine()
        take, verdict = self._simulated(request, cancel), None
        if project.experiments and not cancel.is_set() and (request.compare or request.as_compared or not trial):
            self._comparison = self._comparison or Comparison(project)
            verdict = self._comparison.at(trial)
            if request.as_compared and verdict.run is not None:
                take = Take(verdict.run.net, verdict.run.times.item(-1), None, verdict.run)
        view = request.view if take.run is None else request.view.settled(take.run)
        headline, tone = _headline(take, view, verdict, trial)
        summary = self._comparison.summary if self._comparison else ""
        return Outcome(headline, tone, take, view, _plots(request, take, view, verdict), summary, bool(trial))

    def _adopt(self, project: Project) -> None:
        """Put changed elements into the private net where that will do, since new values need no new equations."""
        self._project = self._comparison = self._take = None
        net, elements, before = project.net, simulated_elements(project.net), list(self._net)
        self._faults = find_faults(net, most=2)
        if [element.name for element in elements] != [element.name for element in before]:
            self._net = Net()
        for element in elements:
            if self._net.find(element.name) is not element:
                self._net.put(element)
        for setting in ("name", "step", "time_unit", "description"):
            setattr(self._net, setting, getattr(net, setting))
        self._project = project

    def _simulated(self, request: Request, cancel: Event) -> Take:
        if (
            not request.trial
            and self._take is not None
            and (self._take.seed, self._take.method) == (request.seed, request.method)
        ):
            return self._take
        net = self._net
        method, until = request.method, request.project.until or DEFAULT_UNTIL
        take = Take(request.project.net, until, request.seed, method=method)
        span: dict[str, Any] = {"until": take.until}
        most = min(_MOST_OUTPUTS, max(1000, _MOST_NUMBERS // sum(1 for _ in net)))
        if method is None and net.step is not None and take.until / net.step > most:
            span = {"times": np.linspace(0, take.until, most + 1)}
        try:
            how = {"values": request.trial, "seed": request.seed, "method": method}
            take = replace(take, run=hs.simulate(net, **span, **how, cancel=cancel, warn=False))
            if method is not None and take.run is not None:  # the player must step through what was run
                take = replace(take, net=take.run.net.copy())
                take.net.step = None
        except HfpnError as error:
            if cancel.is_set():
                raise
            take = replace(take, failure=str(error))
        if not request.trial:
            self._take = take
        return take


def _headline(take: Take, view: View, verdict: Verdict | None, trial: Mapping[str, float]) -> tuple[str, str]:
    if take.run is None:
        instant = any(process.kind == "discrete" and process.delay == 0 for process in take.net.processes.values())
        hint = ", but the player can step through its firings" * instant
        return f"The simulation failed{hint}. {take.failure}", "poor"
    warnings = take.run.warnings
    if verdict is not None:
        unsaid = [warning for warning in warnings if warning not in verdict.headline]
        return " ".join([verdict.headline, *unsaid]), "fair" if unsaid and verdict.tone != "poor" else verdict.tone
    opening = f"One random run (seed {take.seed})" if is_random(take.net) else "A simulation"
    headline = f"{opening} to {'' if take.net.time_unit else 'time '}{take.until:g} {take.net.time_unit}".rstrip()
    headline += f", by {take.run.method}" * (take.method is not None)
    remarks = [f"Trying {name} = {value:g}. Let go to keep it." for name, value in trial.items()]
    remarks = warnings or remarks or [left_out(view) or "Load data to compare the net with them."]
    return " ".join([f"{headline}.", *remarks]), "fair" if warnings else "plain"


def _plots(request: Request, take: Take, view: View, verdict: Verdict | None) -> dict[Page, Plot]:
    pins = request.pins
    plots: dict[Page, Plot] = {}
    if take.run is not None:
        plots["phase"] = phase_plane(take.run, view, pins)
        if course := time_course(take.run, view, pins):
            plots["time"] = course
    if verdict is not None and verdict.plot is not None:
        plots["data"] = with_pinned_curves(verdict.plot, pins)
    keys = tuple(pin.key(take.net, request.trial) for pin in pins)
    return {page: replace(plot, legend=plot.legend + keys) for page, plot in plots.items()}
