"""One net that holds many revisions, so that they share their kernels and run side by side in an ensemble.

Parameters choose the revision of each member. With all of those at 0, it is the unrevised net.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.problems.settling import Settler
from hfpn_studio.expressions import identifier
from hfpn_studio.model import Derived, Entity, Net, Parameter, Process
from hfpn_studio.model.elements import Arc
from hfpn_studio.model.references import references
from hfpn_studio.priors import LogNormal
from hfpn_studio.selection.revision.records import Revision
from hfpn_studio.selection.revision.revisions import (
    FORMS,
    KINDS,
    SHAPES,
    Naming,
    Revised,
    factor,
    has_arc,
    hidden_chain,
    reading_instead,
    siblings_of,
    times,
)

_OPEN = {"activator": -1e30, "inhibitor": 1e30}  # thresholds that never block; infinity could not be softened
_TERMS = 64  # in one formula, well within its limit of nesting

Choice = Revision | None  # None is the unrevised net


class Point(NamedTuple):
    """A place in the search. `z` may end with the scales, and `path` (node, state) has NaN where it is unknown."""

    choice: Choice
    z: Floats
    path: Floats | None = None
    objective: float = np.inf


def with_net(problem: Problem, net: Net) -> Problem:
    other = copy(problem)
    other.net = net
    return other


class Switchboard:
    """Regulators are in units of their typical `levels` here, so all share one threshold and one hidden chain."""

    def __init__(
        self,
        problem: Problem,
        processes: Sequence[str],
        regulators: Sequence[str],
        steps: int,
        removals: Iterable[Revision],
        levels: Mapping[str, float],
    ) -> None:
        self._base, self.levels, self._net = problem.net, levels, problem.net.copy()
        self._name, self._switches = Naming(self._net), dict[object, str]()
        self.threshold = self._unknown("threshold", LogNormal(1.0, 1.0))
        self._shapes = {form: self._unknown(form, prior) for form, prior in SHAPES.items()}
        source = self._sum([f"{self._switch('from', own)} * {identifier(own)}" for own in regulators])
        self.chain = hidden_chain(source, steps, 1.0, problem.free_run.data.span, self._name)
        for element in (*self.chain.parameters, *self.chain.entities, *self.chain.processes):
            self._net.put(element)
        links = enumerate([source, *(own.name for own in self.chain.entities)])
        regulator = self._sum([f"{self._switch('steps', number)} * {own}" for number, own in links])
        laws = [
            f"if({self._switch('law', (form, kind))} == 1, "
            f"{factor(form, kind, regulator, self.threshold, self._shapes.get(form, ''))}, 0)"
            for form in FORMS
            for kind in KINDS
        ]
        law = self._sum(laws)
        for name in processes:
            self._net.put(self._regulated(self._base.processes[name], law))
        for own in removals:
            self._net.put(self._removable(own))
        self.problem = with_net(problem, self._net)
        self.free_run = copy(self.problem.free_run)
        self.free_run.likelihood = problem.free_run.likelihood  # whose floor of noise depends on the count of unknowns
        self.names, states = self.free_run.unknowns.names, self.free_run.equations.state_index
        self._unknowns = np.array([self.names.index(name) for name in problem.unknowns], np.int64)
        self.is_new = ~np.isin(self.names, problem.unknowns)
        self._states = [states[name] for name in problem.free_run.equations.state_names]
        self.hidden = [states[entity.name] for entity in self.chain.entities]

    def _unknown(self, stem: str, prior: LogNormal) -> str:
        self._net.put(Parameter(name := self._name(f"revision_{stem}"), prior.median, prior))
        return name

    def _switch(self, what: str, which: object) -> str:
        if (what, which) not in self._switches:
            self._switches[what, which] = name = self._name(f"revision_{what}_{len(self._switches)}")
            self._net.put(Parameter(name, 0.0))
        return self._switches[what, which]

    def _sum(self, terms: list[str]) -> str:
        if len(terms) > _TERMS:
            terms = [self._sum(terms[first : first + _TERMS]) for first in range(0, len(terms), _TERMS)]
        self._net.put(Derived(name := self._name("revision_sum"), " + ".join(terms) or 0.0))
        return name

    def _regulated(self, process: Process, law: str) -> Process:
        chosen = f"{self._switch('to', process.name)} == 1"
        if process.rate is not None:
            return replace(process, rate=times(process.rate, f"if({chosen}, {law}, 1)"))
        # A timed process has no rate to multiply, so a parameter that is 1 or 0 holds it back.
        self._net.put(Parameter(one := self._name("revision_gate"), 1.0))
        return replace(process, arcs=(*process.arcs, Arc("inhibitor", one, f"if({chosen}, 0.5 + {law}, 2)")))

    def _removable(self, revision: Revision) -> Process:
        process, chosen = self._net.processes[revision.process], f"{self._switch('off', revision)} == 1"
        if not has_arc(self._base, self._base.processes[revision.process], revision.kind, revision.entity):
            held = f"if({chosen}, {self.levels[revision.entity]!r}, {identifier(revision.entity)})"
            return reading_instead(process, revision.entity, held)

        def opened(arc: Arc) -> Arc:
            if (arc.kind, self._net[arc.entity].name) != (revision.kind, revision.entity):
                return arc
            return replace(arc, value=f"if({chosen}, {_OPEN[revision.kind]}, {arc.value})")

        return replace(process, arcs=tuple(map(opened, process.arcs)))

    def settings(self, choices: Sequence[Choice]) -> dict[str, Floats]:
        """The values (member,) of the switches that any of the choices turns on."""
        found: dict[str, Floats] = {}
        for member, own in enumerate(choices):
            if own is None:
                continue
            keys: dict[tuple[str, object], float] = {("off", own): 1.0}
            if own.change != "removal":
                keys = dict.fromkeys([("to", own.process), ("steps", own.steps), ("law", (own.form, own.kind))], 1.0)
                keys["from", own.entity] = 1 / self.levels[own.entity]
            for key, value in keys.items():
                found.setdefault(self._switches[key], np.zeros(len(choices)))[member] = value
        return found

    def choosing(self, choices: Sequence[Choice]) -> FreeRun:
        """A free run for ensembles that have equally many members of each choice, in this order."""
        return _Choosing(self.free_run, self.settings(choices))

    def settle_no_longer_than(self, unrevised: FreeRun, z: Floats, pace: Pace) -> None:
        """Give up on a settled start soon after the unrevised net has reached it, unless that takes very long.

        Under many a wrong revision an entity chatters or grows without end, and would be followed at great cost.
        """
        settling = (index for index, own in enumerate(unrevised.experiments) if own.start == "settled")
        batches = [unrevised.batch(index, unrevised.values_at(z[None]), pace, settle=False) for index in settling]
        for spans in (16, 64):
            settler = Settler(unrevised.engine, unrevised.data.span, spans)
            if not any(settler.approach(batch, pace.stop)[2].any() for batch in batches):
                self.free_run.settler = Settler(self.free_run.engine, unrevised.data.span, 4 * spans)
                return

    def nearby(self, choice: Choice) -> Mask:
        """The unknowns that a revision is likely to change: its own, and those of the processes beside it."""
        if choice is None:
            return np.zeros(len(self.names), bool)
        beside = (self._base[name] for name in siblings_of(self._base, choice.process))
        names = [
            own.name for process in beside for own in references(self._base, process) if isinstance(own, Parameter)
        ]
        if choice.change != "removal":
            names += [self.threshold, self._shapes.get(choice.form, "")]
            names += [own.name for own in self.chain.parameters[: choice.steps]]
        return np.isin(self.names, names)

    def started(self, choice: Choice, threshold: float | None, unrevised: Point) -> Point:
        """A point of the unrevised net as one of this, with any new values at their priors' medians."""
        z, path = self.free_run.unknowns.middle.copy(), None
        z[self._unknowns] = unrevised.z[: len(self._unknowns)]
        if choice is not None and threshold is not None:
            z[self.names.index(self.threshold)] = np.log(max(threshold / self.levels[choice.entity], 0.01))
        if unrevised.path is not None:
            path = np.full((len(unrevised.path), len(self.free_run.engine.every_state)), np.nan)
            path[:, self._states] = unrevised.path
        return Point(choice, np.append(z, unrevised.z[len(self._unknowns) :]), path)

    def unrevised(self, point: Point) -> Point:
        z = np.append(point.z[self._unknowns], point.z[len(self.names) :])
        return Point(None, z, None if point.path is None else point.path[:, self._states])

    def values_in(self, made: Revised, revision: Revision, z: Floats) -> dict[str, float]:
        """The values at z, by the names and in the units of the net that the revision has `made`."""
        values, level = self.free_run.unknowns.named(z), self.levels[revision.entity]
        if revision.change == "removal":
            return values
        new = {made.threshold: level * values[self.threshold]}
        new |= {made.shape: values[self._shapes[revision.form]]} if made.shape else {}
        for own, real in zip(self.chain.parameters[: revision.steps], made.patch.parameters, strict=False):
            new[real.name] = values[own.name]
        for entity, hidden in zip(self.chain.entities, made.patch.entities, strict=False):
            new |= {hidden.name + rest: level * values[entity.name + rest] for rest in _suffixes(entity, values)}
        return values | new


def _suffixes(entity: Entity, names: Iterable[str]) -> list[str]:
    """Of an initial value, and of those that experiments have for themselves."""
    return [name[len(entity.name) :] for name in names if name.partition("@")[0] == entity.name]


class _Choosing(FreeRun):
    def __init__(self, free_run: FreeRun, settings: dict[str, Floats]) -> None:
        vars(self).update(vars(free_run))
        self._names, self._columns = [*self.unknowns.names, *settings], np.array(list(settings.values()))

    def values_at(self, z: Floats) -> Values:
        own = super().values_at(z)
        if not self._columns.size:
            return own
        return Values(self._names, np.vstack([own.columns, self._columns.repeat(len(z) // self._columns.shape[1], 1)]))
