"""Reactions, which are flows or jumps according to the method of simulation."""

import math
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from hfpn_studio.expressions import identifier, symbol_of
from hfpn_studio.expressions.printer import to_text
from hfpn_studio.model.directions import Halves, directions_of
from hfpn_studio.model.elements import Derived, Entity, Parameter, Process
from hfpn_studio.model.net import Net
from hfpn_studio.model.scope import Scope
from hfpn_studio.model.validation import require_valid

ROUNDING = 0.01  # the most that making an initial amount whole may change it, as a share of it
AS_WRITTEN = " (as written)"  # ends the name of the parameter that holds an amount before it is made whole

_OPPOSITE = {"input": "output", "output": "input"}
_converted: WeakKeyDictionary[Net, tuple[int, Net]] = WeakKeyDictionary()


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
    jumping, scope = net.copy(), Scope(net, lambda quantity: symbol_of(quantity.name))
    for reaction in reactions:
        assert reaction.rate is not None
        halves = directions_of(net, reaction, scope.field(reaction, "rate", reaction.rate))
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
