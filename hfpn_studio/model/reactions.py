"""Reactions, which are flows or jumps according to the method of simulation."""

import math
from collections.abc import Callable, Container
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from hfpn_studio.expressions import Expr, identifier, names_in
from hfpn_studio.expressions.printer import to_text
from hfpn_studio.expressions.signs import Sign, sign_of
from hfpn_studio.expressions.tree import ZERO, node, select, symbol, total
from hfpn_studio.model.elements import Compartment, Derived, Entity, Parameter, Process
from hfpn_studio.model.net import Net
from hfpn_studio.model.scope import Scope
from hfpn_studio.model.validation import require_valid

ROUNDING = 0.01  # the most that making an initial amount whole may change it, as a share of it
AS_WRITTEN = " (as written)"  # ends the name of the parameter that holds an amount before it is made whole

_DEEPEST = 50  # factors, inside which a difference is looked for
_OPPOSITE = {"input": "output", "output": "input"}
_converted: WeakKeyDictionary[Net, tuple[int, Net]] = WeakKeyDictionary()

Halves = tuple[Expr, Expr]  # forward and backward


def with_jumps(net: Net) -> Net:
    """The net with each reaction as a stochastic process. It is the net itself if it has none. Do not edit it.

    A rate that is forward minus backward makes two processes, and the reaction's name reads their difference.
    What reactions move is counted in molecules: it starts whole, or its start is NaN, and it stays at 0 or above.
    """
    known = _converted.get(net)
    if known is not None and known[0] == net.revision:
        return known[1]
    reactions = [own for own in net.processes.values() if own.reaction and own.kind == "continuous"]
    if not reactions:
        return net
    require_valid(net)
    jumping, scope = net.copy(), Scope(net, lambda quantity: symbol(identifier(quantity.name)))
    sizes = {identifier(name) for name in net.all(Compartment)}
    for reaction in reactions:
        assert reaction.rate is not None
        halves = _Splitter(net, reaction, sizes).halves(scope.field(reaction, "rate", reaction.rate))
        for element in _directions(net, reaction, halves) if halves else [replace(reaction, kind="stochastic")]:
            jumping.put(element)
    fractional = _moved_by_fractions(jumping)
    for entity in counted_entities(jumping).values():
        _count(jumping, entity, entity.name not in fractional)
    _converted[net] = net.revision, jumping
    return jumping


def counted_entities(net: Net) -> dict[str, Entity]:
    """In a net `with_jumps`: the entities that reactions move, and that nothing makes flow."""
    moved: dict[str, Entity] = {}
    flowing = set()
    for process in net.processes.values():
        for arc in process.arcs:
            entity = net[arc.entity]
            if arc.kind in _OPPOSITE and isinstance(entity, Entity) and not entity.boundary and entity.rate is None:
                if process.kind == "continuous":
                    flowing.add(entity.name)
                elif process.reaction:
                    moved[entity.name] = entity
    return {name: entity for name, entity in moved.items() if name not in flowing}


def not_a_count(entity: Entity, amount: float) -> str:
    return (
        f"{entity.title}: its initial amount is {amount:.6g}, and a stochastic run counts molecules. Give a whole "
        "number. If the model is in moles or in concentrations, convert it to molecules, or use method='ode'."
    )


def _moved_by_fractions(net: Net) -> set[str]:
    """The entities to which an event, or a weight that is not a whole number, may give a part of a molecule."""
    found = set()
    for process in net.processes.values():
        found |= {net[target].name for target in process.assignments}
        moving = (arc for arc in process.arcs if arc.kind in _OPPOSITE)
        found |= {net[arc.entity].name for arc in moving if isinstance(arc.value, str) or arc.value % 1}
    return found


def _count(net: Net, entity: Entity, stays_whole: bool) -> None:
    value = entity.value
    if isinstance(value, str) or value % 1 or value < 0:
        written = Parameter(entity.name + AS_WRITTEN, value)
        net.put(written)
        amount = identifier(written.name)
        value = f"if(abs(round({amount}) - {amount}) <= {ROUNDING} * {amount}, round({amount}), sqrt(-1))"
    lower, upper = max(entity.minimum or 0.0, 0.0), entity.maximum
    if stays_whole:
        lower, upper = float(math.ceil(lower)), upper and float(math.floor(upper))
    kind = "discrete" if stays_whole else entity.kind
    net.put(replace(entity, value=value, kind=kind, minimum=lower, maximum=upper))


def _directions(net: Net, reaction: Process, halves: Halves) -> list[Process | Derived]:
    names = [f"{reaction.name} ({direction})" for direction in ("forward", "backward")]
    while any(identifier(name) in net for name in names):
        names = [f"{name} again" for name in names]
    turned = tuple(replace(arc, kind=_OPPOSITE.get(arc.kind, arc.kind)) for arc in reaction.arcs)
    return [
        Derived(reaction.name, " - ".join(map(identifier, names))),
        *(
            replace(reaction, name=name, kind="stochastic", rate=to_text(rate), arcs=arcs)
            for name, rate, arcs in zip(names, halves, (reaction.arcs, turned), strict=True)
        ),
    ]


class _Splitter:
    """Finds a difference whose first part stops without the reactants, and whose second without the products.

    That tells the two directions of a reaction from a factor such as X − 1, which counts pairs.
    """

    def __init__(self, net: Net, reaction: Process, sizes: Container[str]) -> None:
        self._sizes = sizes
        self._sides: dict[str, dict[str, float | str]] = {"input": {}, "output": {}}
        for arc in reaction.arcs:
            if arc.kind in self._sides:
                self._sides[arc.kind][identifier(net[arc.entity].name)] = arc.value
        self._reactants, self._products = (
            {name for name, weight in own.items() if _exceeds(weight, other.get(name, 0.0))}
            for own, other in (self._sides.values(), reversed(self._sides.values()))
        )
        self._seen: dict[tuple[Expr, bool], Halves | None] = {}

    def halves(self, rate: Expr, bare: bool = True, depth: int = 0) -> Halves | None:
        """`bare` says that nothing but the sizes of compartments multiplies this part of the rate."""
        if (rate, bare) not in self._seen:
            self._seen[rate, bare] = self._search(rate, bare, depth + 1) if depth < _DEEPEST else None
        return self._seen[rate, bare]

    def _search(self, rate: Expr, bare: bool, depth: int) -> Halves | None:
        def within(part: Expr, beside: Expr, rebuilt: Callable[[Expr], Expr]) -> Halves | None:
            found = self.halves(part, bare and all(name in self._sizes for name in names_in(beside)), depth)
            return found and (rebuilt(found[0]), rebuilt(found[1]))

        match rate.op, rate.args:
            case "*", (a, b):
                return within(a, b, lambda half: half * b) or within(b, a, lambda half: a * half)
            case "/", (a, b):
                return within(a, b, lambda half: half / b)
            case "if", (condition, a, b):
                yes, no = (self.halves(branch, bare, depth) for branch in (a, b))
                if yes or no:
                    yes, no = yes or (a, ZERO), no or (b, ZERO)
                    return select(condition, yes[0], no[0]), select(condition, yes[1], no[1])
            case "+" | "-" | "neg", _:
                terms = [self._term(term, bare, depth) for term in _terms(rate)]
                forward, backward = (total(side) for side in zip(*terms, strict=True))
                return (forward, backward) if self._are_directions(forward, backward, bare) else None
        return None

    def _term(self, term: Expr, bare: bool, depth: int) -> Halves:
        if _sign(term, ()) is Sign.MINUS:
            return ZERO, -term
        if term.op == "neg":
            return ZERO, term.args[0]
        return self.halves(term, bare, depth) or (term, ZERO)

    def _are_directions(self, forward: Expr, backward: Expr, bare: bool) -> bool:
        if ZERO in (forward, backward) or not (self._reactants or self._products):
            return False
        # With one side empty, k * (N - P) usually stands for a reactant that is left out. k1 - k2 * P does not.
        if not (bare or (self._reactants and self._products)):
            return False
        sides = (forward, self._reactants), (backward, self._products)
        return all(not absent or _sign(half, absent) is Sign.ZERO for half, absent in sides)


def _exceeds(weight: float | str, other: float | str) -> bool:
    return weight != other if isinstance(weight, str) or isinstance(other, str) else weight > other


def _sign(tree: Expr, absent: Container[str]) -> Sign:
    return sign_of(tree, lambda name: Sign.ZERO if name.value in absent else Sign.PLUS)


def _terms(tree: Expr) -> list[Expr]:
    """The terms of a sum, each with its sign."""
    found, waiting = [], [(tree, False)]
    while waiting:
        part, negated = waiting.pop()
        if part.op in ("+", "-", "neg"):
            last = negated != (part.op != "+")
            waiting += [(part.args[-1], last), *((first, negated) for first in part.args[:-1])]
        else:
            found.append(node("neg", part) if negated else part)
    return found
