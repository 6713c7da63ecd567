"""Where a step of the player leads. The steps themselves are made in a job."""

from __future__ import annotations

from functools import cached_property
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from hfpn_studio.figures.moments import Film, Moment
from hfpn_studio.gui.live.outcomes import Take
from hfpn_studio.model import Process

if TYPE_CHECKING:
    from hfpn_studio.simulation.firings import Firings, Step

STRIDES = 100  # in a whole run, where something flows


class Stride(NamedTuple):
    """`step` is None between firings."""

    moment: Moment
    step: Step | None = None
    words: str = ""


class Stepper:
    """Steps go to the next firing, but where anything flows they cover at most a share of the run."""

    def __init__(self, take: Take) -> None:
        self._take = take
        processes = [element for element in take.net if isinstance(element, Process)]
        self.fires = take.seed is not None and any(process.kind != "continuous" for process in processes)
        self.untimed = self.fires and all(p.kind == "discrete" and p.delay == 0 for p in processes) and not self._flows

    @cached_property
    def _flows(self) -> bool:
        rated = (element for element in self._take.net if getattr(element, "rate", None) is not None)
        return any(getattr(element, "kind", "") != "stochastic" for element in rated)

    @cached_property
    def film(self) -> Film:
        assert self._take.run is not None
        return Film(self._take.net, self._take.run)

    @cached_property
    def _firings(self) -> Firings:
        from hfpn_studio.simulation.firings import Firings

        return Firings(self._take.net, self._take.until, self._take.seed or 0)

    def stride(self, time: float | None, step: Step | None, forward: bool, cancel: Event) -> Stride | None:
        """From `step`, or else from `time`, or else from before the start. None if nothing more fires."""
        from hfpn_studio.simulation.firings import Step

        take = self._take
        if step is None:
            step = Step(0.0, 0) if time is None or take.run is None else Step(time)
        reach = take.until / STRIDES
        goal = min(max(step.time + (reach if forward else -reach), 0.0), take.until)
        if not self.fires:
            return Stride(self.film.at(goal))
        self._firings.cancel = cancel
        found = self._firings.after(step) if forward else self._firings.before(step)
        if self._flows and take.run is not None and (found is None or abs(found.time - step.time) > reach * 1.000001):
            return Stride(self.film.at(goal))
        if found is None:
            return None
        film = Film(take.net, self._firings.state(found), like=None if take.run is None else self.film)
        return Stride(film.at(found.time, found.fired), found, _words(found.fired))


def _words(fired: tuple[str, ...]) -> str:
    return f"{', '.join(fired)} fired" if fired else "Initial marking"
