"""A run at one time, as the player shows it on the net."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.model import ArcKey, Entity, Net, Process, Signal

if TYPE_CHECKING:
    from hfpn_studio.simulation.trajectory import Trajectory

WAITING = 0.5  # the activity of a discrete process while its delay runs


class Moment(NamedTuple):
    """`levels` has each entity's and signal's value, and `fills` that as a share of its own peak in the run.

    `flux` has each process's activity from −1 to 1, for the width of its arcs. `above` says of each activator
    and inhibitor arc whether its entity is above the threshold. `blocked` names the processes that such arcs stop.
    """

    time: float
    levels: dict[str, float]
    fills: dict[str, float]
    flux: dict[str, float]
    above: dict[ArcKey, bool]
    blocked: frozenset[str]


class Film:
    """All the moments of one run of `net`. Making it reads the whole run, and after that a moment is quick.

    Shares are counted from the peaks of `like`, a film of the same net, wherever those are higher.
    """

    def __init__(self, net: Net, run: Trajectory, like: Film | None = None) -> None:
        self._times = run.times
        processes = net.processes
        tests = {
            ArcKey(name, arc.kind, net[arc.entity].name): arc.value
            for name, process in processes.items()
            for arc in process.arcs
            if arc.kind in ("activator", "inhibitor")
        }
        self._nodes, self._processes, self._tests = [*net.entities, *net.all(Signal)], list(processes), list(tests)
        rows = {name: row for row, name in enumerate(dict.fromkeys([*self._nodes, *(key.entity for key in tests)]))}
        self._values = self._table(run[name] for name in rows)
        self._flowing = np.array([getattr(net[name], "kind", "") == "continuous" for name in rows], bool)
        self._tested = np.array([rows[key.entity] for key in tests], int)
        self._thresholds = self._table(map(run.evaluate, tests.values()))
        readiness = run.readiness()
        self._activity = self._table((_activity(net, run, p, readiness) for p in processes.values()), np.float32)
        self._peaks: Floats = _peaks(self._values[: len(self._nodes)])
        self._fastest: Floats = _peaks(self._activity)
        self._fastest[[process.kind == "discrete" for process in processes.values()]] = 1 / WAITING
        if like is not None:
            self._peaks, self._fastest = np.fmax(self._peaks, like._peaks), np.fmax(self._fastest, like._fastest)

    def _table(self, rows: Iterable[Floats], dtype: type = np.float64) -> Floats:
        """(row, time)"""
        with np.errstate(over="ignore"):
            return np.array([np.ravel(row) for row in rows], dtype).reshape(-1, len(self._times))

    def at(self, time: float, fired: Iterable[str] = ()) -> Moment:
        """Between outputs, continuous entities are interpolated and all else holds. What `fired` has full flux."""
        index = max(0, int(np.searchsorted(self._times, time * (1 + 1e-12), "right")) - 1)
        values = self._values[:, index]
        if index + 1 < len(self._times) and time > self._times[index]:
            share = (time - self._times[index]) / (self._times[index + 1] - self._times[index])
            with np.errstate(invalid="ignore"):
                values = np.where(self._flowing, values + share * (self._values[:, index + 1] - values), values)
        levels = values[: len(self._nodes)]
        above = dict(zip(self._tests, (values[self._tested] > self._thresholds[:, index]).tolist(), strict=True))
        blocked = frozenset(key.process for key, is_above in above.items() if is_above == (key.kind == "inhibitor"))
        flux = dict(zip(self._processes, _shares(self._activity[:, index], self._fastest).tolist(), strict=True))
        return Moment(
            time,
            dict(zip(self._nodes, levels.tolist(), strict=True)),
            dict(zip(self._nodes, np.abs(_shares(levels, self._peaks)).tolist(), strict=True)),
            flux | dict.fromkeys(blocked, 0.0) | dict.fromkeys(fired, 1.0),
            above,
            blocked,
        )


def _activity(net: Net, run: Trajectory, process: Process, readiness: dict[str, Floats]) -> Floats:
    if process.kind != "continuous":
        return readiness[process.name] * (process.kind != "generic")
    # Whatever its formula says, nothing flows out of an empty entity or into a full one.
    rate = run[process.name]
    sides = {side: {net[arc.entity].name for arc in process.arcs if arc.kind == side} for side in ("input", "output")}
    for name in sides["input"] ^ sides["output"]:
        entity, gain = net[name], rate if name in sides["output"] else -rate
        if isinstance(entity, Entity) and not entity.boundary:
            for bound, pushed in ((entity.minimum, gain < 0), (entity.maximum, gain > 0)):
                if bound is not None:
                    rate = np.where(pushed & (run[name] == bound), 0.0, rate)
    return rate


def _peaks(table: Floats) -> Floats:
    return np.abs(table).max(axis=1, initial=0, where=np.isfinite(table))


def _shares(values: Floats, peaks: Floats) -> Floats:
    return np.clip(np.nan_to_num(values / np.where(peaks > 0, peaks, 1)), -1, 1)
