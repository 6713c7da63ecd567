"""Stepping through a run from one firing to the next.

A run records markings, not firings. So a copy of the net gets a counter for each process that fires, and a gate
that lets only so many discrete firings happen. Neither changes the run up to there, and the gate parts the firings
of one instant, even those of a loop that would never end.
"""

from collections.abc import Callable
from threading import Event
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.expressions import identifier
from hfpn_studio.model import Arc, Net
from hfpn_studio.simulation.simulate import simulate
from hfpn_studio.simulation.trajectory import Trajectory

_NO_LIMIT = 1e15
_OUTPUTS, _ROUNDS = 1001, 3  # each round finds a firing's time to a thousandth of the last
_INSTANT = 1e-8  # of the run


class Step(NamedTuple):
    """The state at `time`, after at most `limit` discrete firings. `fired` names what led to it."""

    time: float
    limit: float | None = None
    fired: tuple[str, ...] = ()


class _Change(NamedTuple):
    """The counters on both sides of an instant. `before` is None if the search began with that instant."""

    before: float | None
    earlier: Floats
    time: float
    counts: Floats


class Firings:
    """The firings of the run that `simulate(net, until=until, seed=seed)` makes."""

    def __init__(self, net: Net, until: float, seed: int) -> None:
        self._net, self._until, self._seed = net.copy(), until, seed
        firing = [process for process in net.processes.values() if process.kind != "continuous"]
        self._names = [process.name for process in firing]
        self.cancel: Event | None = None
        prefix = "fired"
        while any(identifier(element.name).startswith(prefix) for element in net):
            prefix += "x"
        self._limit, total = f"{prefix}_limit", f"{prefix}_total"
        self._counters = [total, *(f"{prefix}_{number}" for number in range(len(self._names)))]
        self._net.add_parameter(self._limit, _NO_LIMIT)
        self._net.add_entity(total, kind="discrete")
        gate = Arc("inhibitor", total, f"{self._limit} - 0.5")
        for process, counter in zip(firing, self._counters[1:], strict=True):
            if process.kind == "generic":
                # Pending firings read the counter when they are triggered, so adding 1 would not tell them apart.
                self._net.add_entity(counter, kind="generic")
                assignments = process.assignments | {counter: f"{counter} + 1 + time"}
                self._net.put(replace(process, arcs=(*process.arcs, gate), assignments=assignments))
            else:
                self._net.add_entity(counter, kind="discrete")
                limited = (gate, Arc("output", total)) * (process.kind == "discrete")
                self._net.put(replace(process, arcs=(*process.arcs, Arc("output", counter), *limited)))

    def after(self, step: Step) -> Step | None:
        """The next firing, or None if nothing more fires."""
        counts = self._counts_at(step)
        limit = counts[0] + 1
        change = self._first(lambda later: np.abs(later - counts).sum(axis=1) > 0, step.time, self._until, limit)
        return change and Step(change.time, limit, self._fired(counts, change.counts))

    def before(self, step: Step) -> Step:
        """The firing before this state or, if it is that of a firing, before that. At first, the initial marking."""
        change = self._last(step)
        if change is not None and step.time - change.time <= _INSTANT * self._until:
            if change.counts[0] - change.earlier[0] > 1:
                step = Step(change.time, change.counts[0] - 1)
            else:
                step = Step(0.0, 0) if change.before is None else Step(change.before, change.earlier[0] + 1)
            change = self._last(step)
        if change is None:
            return Step(0.0, 0)
        earlier = change.earlier
        if change.counts[0] - earlier[0] > 1:
            earlier = self._counts_at(Step(change.time, change.counts[0] - 1))
        return Step(change.time, step.limit, self._fired(earlier, change.counts))

    def state(self, step: Step) -> Trajectory:
        """A run of one member, whose first output is the step's state."""
        return self._run(np.array([step.time]), step.limit)

    def _run(self, times: Floats, limit: float | None) -> Trajectory:
        if self._net.step is None:  # error control chooses its steps by the length of the run
            times = np.append(times, self._until)
        values = {self._limit: _NO_LIMIT if limit is None else limit}
        return simulate(self._net, times=times, values=values, runs=1, seed=self._seed, cancel=self.cancel, warn=False)

    def _counts(self, times: Floats, limit: float | None) -> Floats:
        """(time, counter), with the total of discrete firings first. NaN once the run has failed."""
        run = self._run(times, limit)
        return np.column_stack([run[counter][0, : len(times)] for counter in self._counters])

    def _counts_at(self, step: Step) -> Floats:
        return np.nan_to_num(self._counts(np.array([step.time]), step.limit)[0])

    def _last(self, step: Step) -> _Change | None:
        counts = self._counts_at(step)
        if not counts.any():
            return None
        return self._first(lambda others: (others == counts).all(axis=1), 0.0, step.time, step.limit)

    def _first(self, reached: Callable[[Floats], Mask], low: float, high: float, limit: float | None) -> _Change | None:
        for _ in range(_ROUNDS):
            times = np.linspace(low, high, _OUTPUTS)
            counts = self._counts(times, limit)
            if not (hits := np.flatnonzero(reached(counts))).size:
                return None
            if (index := hits[0]) == 0:
                return _Change(None, np.zeros_like(counts[0]), low, counts[0])
            low, high = times[index - 1].item(), times[index].item()
        if (grid := self._net.step) is not None:
            high = min(round(high / grid) * grid, self._until)
        return _Change(low, counts[index - 1], high, counts[index])

    def _fired(self, earlier: Floats, later: Floats) -> tuple[str, ...]:
        return tuple(self._names[index] for index in np.flatnonzero(earlier[1:] != later[1:]))
