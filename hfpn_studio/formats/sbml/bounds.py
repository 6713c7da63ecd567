"""Minima and maxima, which SBML lacks, as formulas. One that is sure never to act is left out."""

import math
from collections.abc import Mapping
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, NoReturn

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, as_tree, number, symbol, symbol_of
from hfpn_studio.expressions.intervals import ANYTHING, FALSE, NOT_NEGATIVE, Interval, hull, interval_of
from hfpn_studio.expressions.tree import ONE, TIME, ZERO, all_of, larger, node, select, smaller, total
from hfpn_studio.formats.sbml.drafts import Draft
from hfpn_studio.formats.sbml.notation import written
from hfpn_studio.model import Element, Entity, Formula, Net, Process, Scope
from hfpn_studio.model.scope import starting_order

_MOST_TRIED = 8  # markings below an input's weight at which a propensity is shown to vanish


def moves_of(net: Net, process: Process) -> dict[str, tuple[Formula, Formula]]:
    """What a firing takes from each entity and gives to it. A boundary entity gets back what was taken."""
    moves: dict[str, tuple[Formula, Formula]] = {}
    for arc in process.arcs:
        if arc.kind in ("input", "output") and isinstance(entity := net[arc.entity], Entity):
            take, give = moves.get(entity.name, (0.0, 0.0))
            take, give = (arc.value, give) if arc.kind == "input" else (take, arc.value)
            moves[entity.name] = take, take if entity.boundary else give
    return moves


def gain(take: Expr, give: Expr) -> Expr:
    return number(give.value - take.value) if take.op == give.op == "number" else give - take


class Flow(NamedTuple):
    """A continuous process, or an entity's rate rule, with what it gives each entity for a unit of its rate."""

    rate: Expr
    gains: dict[str, Expr]


class _Bound(NamedTuple):
    entity: str
    side: int  # −1 for the minimum
    value: float

    @property
    def word(self) -> str:
        return "minimum" if self.side < 0 else "maximum"


class Bounds:
    """Judges by the net's present values. `acting` gathers the entities whose bounds went into a formula."""

    def __init__(self, net: Net) -> None:
        self.net, self.scope = net, Scope(net)
        self.acting: set[str] = set()
        self.assigned = {net[target].name for process in net.processes.values() for target in process.assignments}
        self.ranges: dict[Expr, Interval] = {TIME: NOT_NEGATIVE}
        self._fractional = {name for name, entity in net.entities.items() if not self._starts_whole(entity)}
        self.changing = {TIME}
        for name, quantity in net.quantities.items():
            own = hull([quantity.value]) if isinstance(quantity.value, float) else ANYTHING
            if isinstance(quantity, Entity):
                ends = (quantity.minimum, -math.inf), (quantity.maximum, math.inf)
                own = Interval(*(far if end is None else end for end, far in ends))
            elif quantity.rate is not None or name in self.assigned:
                own = ANYTHING
            if isinstance(quantity, Entity) or quantity.rate is not None or name in self.assigned:
                self.changing.add(symbol(name))
            self.ranges[symbol(name)] = own
        for quantity in starting_order(net, self.scope):
            if symbol(quantity.name) not in self.changing:
                self.ranges[symbol(quantity.name)] = self.range_of(quantity.value)
        self._narrow_the_assigned()
        for process in net.processes.values():
            for name, weights in moves_of(net, process).items():
                if process.kind == "continuous" or not all(isinstance(w, float) and w % 1 == 0 for w in weights):
                    self._fractional.add(name)

    def _starts_whole(self, entity: Entity) -> bool:
        is_moved_otherwise = entity.rate is not None or entity.name in self.assigned
        return isinstance(entity.value, float) and entity.value % 1 == 0 and not is_moved_otherwise

    def _narrow_the_assigned(self) -> None:
        """What only events change stays within the values that they give it."""
        given: dict[str, list[Formula]] = {}
        for process in self.net.processes.values():
            for target, formula in process.assignments.items():
                given.setdefault(self.net[target].name, []).append(formula)
        for name, formulas in given.items():
            quantity = self.net.quantity(name)
            if quantity.rate is None and getattr(quantity, "kind", "generic") == "generic":
                trials = [{symbol(name): own} for own in (self.ranges[symbol(name)], NOT_NEGATIVE)]
                free, signed = (
                    hull(e for f in (quantity.value, *formulas) for e in self.range_of(f, t)) for t in trials
                )
                if self.ranges[symbol(name)] == ANYTHING:
                    self.ranges[symbol(name)] = signed if free.low < 0 <= signed.low else free

    def resolved(self, formula: Formula | Expr) -> Expr:
        return formula if isinstance(formula, Expr) else self.scope.resolve(formula, "A formula")

    def range_of(self, formula: Formula | Expr, given: Mapping[Expr, Interval] | None = None) -> Interval:
        """A tree must be resolved. `given` narrows the ranges of some of its symbols."""
        return interval_of(self.resolved(formula), self.ranges.__getitem__, dict(given or {}))

    def clamped(self, target: str, formula: Formula) -> Expr:
        """An event's assignment."""
        value, entity = as_tree(formula), self.net[target]
        for bound in _bounds_of(entity):
            if max(bound.side * (end - bound.value) for end in self.range_of(formula)) > 0:
                value = (larger if bound.side < 0 else smaller)(value, number(bound.value))
                self.acting.add(entity.name)
        return value

    def possible(self, process: Process) -> Expr:
        """True while there is enough, and room enough, for a firing. A propensity may see to that itself."""
        tests = []
        for name, (take, give) in moves_of(self.net, process).items():
            for bound in _bounds_of(entity := self.net[name]):
                if (take if bound.side < 0 else give) == 0 or self._vanishes(process, entity, bound, take):
                    continue
                self.acting.add(name)
                if bound.side < 0:
                    tests.append(symbol_of(name) - bound.value >= as_tree(take))
                else:
                    tests.append(symbol_of(name) + gain(as_tree(take), as_tree(give)) <= bound.value)
        return all_of(tests)

    def _vanishes(self, process: Process, entity: Element, bound: _Bound, take: Formula) -> bool:
        is_whole = getattr(entity, "kind", "") == "discrete" or entity.name not in self._fractional
        if process.rate is None or bound.side > 0 or not is_whole or bound.value % 1 or isinstance(take, str):
            return False
        counts = ({symbol(entity.name): hull([bound.value + count])} for count in range(math.ceil(take)))
        return take <= _MOST_TRIED and all(self.range_of(self.scope.meaning(process), own) == FALSE for own in counts)


def _bounds_of(element: Element) -> list[_Bound]:
    ends = (-1, getattr(element, "minimum", None)), (1, getattr(element, "maximum", None))
    return [_Bound(element.name, side, value) for side, value in ends if value is not None]


def limited_rates(draft: Draft, bounds: Bounds, flows: dict[str, Flow]) -> dict[str, Expr]:
    """The rates of the flows that a bound may slow. On a bound, those that press on it share what relieves it."""
    net, scope = draft.net, bounds.scope
    touching: dict[str, list[str]] = {}
    for name, flow in flows.items():
        for entity in flow.gains:
            touching.setdefault(entity, []).append(name)

    def push(name: str, bound: _Bound) -> Interval:
        """How fast the flow moves the entity past the bound, when it is there."""
        if isinstance(owner := net[name], Process):
            change = gain(*map(bounds.resolved, moves_of(net, owner)[bound.entity])) * scope.meaning(owner)
        else:
            change = bounds.resolved(net.quantity(name).rate or 0.0)
        return bounds.range_of(change if bound.side > 0 else -change, {symbol(bound.entity): hull([bound.value])})

    pushes = {b: {name: push(name, b) for name in names} for e, names in touching.items() for b in _bounds_of(net[e])}
    pressing = {b: names for b, own in pushes.items() if (names := [name for name in own if own[name].high > 0])}
    relieving = {bound: [name for name, own in pushes[bound].items() if own.low < 0] for bound in pressing}
    limits: dict[str, list[_Bound]] = {}
    for bound, names in pressing.items():
        for name in names:
            limits.setdefault(name, []).append(bound)
    _require_explicit(pressing, relieving, limits)

    raw = {name: draft.derived(draft.extra(name, "unlimited"), flows[name].rate) for name in limits}
    draft.notation.meanings |= {name: rate for name, rate in raw.items() if isinstance(net[name], Process)}
    shares = {bound: written(draft.extra(bound.entity, f"share_at_{bound.word}")) for bound in pressing}

    def outward(name: str, bound: _Bound, rate: Expr) -> Expr:
        change = flows[name].gains[bound.entity] * rate
        return change if bound.side > 0 else -change

    def limited(name: str, but: str = "") -> Expr:
        factors = [
            shares[bound]
            if pushes[bound][name].low >= 0
            else select(outward(name, bound, raw[name]) > 0, shares[bound], 1)
            for bound in limits.get(name, ())
            if bound.entity != but
        ]
        return raw.get(name, flows[name].rate) * reduce(smaller, factors or [ONE])

    for bound, names in pressing.items():
        demand = total(larger(outward(name, bound, raw[name]), ZERO) for name in names)
        supply = total(larger(-outward(name, bound, limited(name, bound.entity)), ZERO) for name in relieving[bound])
        is_clear = node("<" if bound.side > 0 else ">", symbol_of(bound.entity), bound.value)
        draft.derived(shares[bound].value, select(is_clear | (demand <= supply), 1, supply / demand))
        bounds.acting.add(bound.entity)
    return {name: limited(name) for name in limits}


def _require_explicit(
    pressing: dict[_Bound, list[str]], relieving: dict[_Bound, list[str]], limits: dict[str, list[_Bound]]
) -> None:
    """Otherwise the shares are the solution of equations, and have no formula."""

    def refuse(bound: _Bound, reason: str) -> NoReturn:
        raise HfpnError(
            f"Entity {bound.entity!r}: SBML has no {bound.word}, and this one cannot be put into the rate of "
            f"{pressing[bound][0]!r}, since {reason}. Make that rate vanish at the {bound.word}, or remove the "
            f"{bound.word}."
        )

    needs = {}
    for bound, names in pressing.items():
        rival = next((own for name in names for own in limits[name] if own.entity != bound.entity), None)
        if rival and names[1:]:
            refuse(bound, f"several processes share it and the {rival.word} of {rival.entity!r} may hold one back")
        needs[bound] = [own for name in relieving[bound] for own in limits.get(name, ()) if own.entity != bound.entity]
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        first, second = error.args[1][:2]
        refuse(first, f"it and the {second.word} of {second.entity!r} each depend on the other")
