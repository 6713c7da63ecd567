"""Everything that keeps a net from running, found in one pass."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.expressions import identifier
from hfpn_studio.model.elements import Arc, Compartment, Derived, Element, Entity, Function, Process, Quantity, Signal
from hfpn_studio.model.net import Net, formulas_of, same_but_for_value
from hfpn_studio.model.scope import FormulaError, Scope, starting_order
from hfpn_studio.records import as_finite

MAX_ELEMENTS = 200_000
_MOST_LISTED = 10

_last_sound: list[Element] = []  # those of the last net that had no faults. One run checks its net several times


class Fault(NamedTuple):
    element: str | None  # the name of the element to mend; None for the net itself
    message: str


def find_faults(net: Net, most: int = 100) -> list[Fault]:
    """The net's faults in the order of its elements, up to `most` of them."""
    global _last_sound
    faults: dict[Fault, None] = {}
    for fault in _faults(net, elements := list(net)):
        faults[fault] = None
        if len(faults) == most:
            break
    if not faults:
        _last_sound = elements
    return list(faults)


def require_valid(net: Net) -> None:
    messages = [fault.message for fault in find_faults(net, _MOST_LISTED + 1)]
    if messages:
        more = ["There are more faults after these."] if len(messages) > _MOST_LISTED else []
        raise HfpnError("\n".join(messages[:_MOST_LISTED] + more))


def _faults(net: Net, elements: list[Element]) -> Iterator[Fault]:
    if len(elements) > MAX_ELEMENTS:
        yield Fault(None, f"Net {net.name!r} has over {MAX_ELEMENTS:,} elements. Split it into smaller nets.")
        return
    if net.step is not None and (as_finite(net.step) or 0) <= 0:
        yield Fault(None, f"Net {net.name!r}: the step is {net.step!r}. Make it a number above 0, or give none.")
    scope, revalued = Scope(net), _revalued(_last_sound, elements)
    for element in elements if revalued is None else revalued:
        rules = list(_broken_rules(net, element))
        yield from (Fault(element.name, f"{element.title}: {rule}") for rule in rules)
        for field, formula in formulas_of(element) if not isinstance(element, Function) else ():
            try:
                scope.field(element, field, formula)
            except FormulaError as error:
                yield Fault(error.element, str(error))
        try:
            if not rules and (isinstance(element, Derived | Function | Signal) or _has_rate(element)):
                scope.meaning(element)
        except FormulaError as error:
            yield Fault(error.element, str(error))
    if revalued is not None:
        return
    try:
        starting_order(net, scope)
    except FormulaError as error:
        yield Fault(error.element, str(error))


def _revalued(before: list[Element], after: list[Element]) -> list[Element] | None:
    """Those that have other numbers as values, which bears on no other element. None if anything else differs."""
    if len(before) != len(after):
        return None
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if old is not new]
    return [new for _, new in pairs] if all(same_but_for_value(*pair) for pair in pairs) else None


def _has_rate(element: Element) -> bool:
    return isinstance(element, Process) and element.kind in ("continuous", "stochastic")


def _broken_rules(net: Net, element: Element) -> Iterator[str]:
    compartment = getattr(element, "compartment", None)
    if compartment is not None and not isinstance(net.find(compartment), Compartment | Derived):
        hint = did_you_mean(compartment, net.all(Compartment))
        yield f"there is no compartment {compartment!r}.{hint} Correct the name, or add it."
    match element:
        case Entity():
            yield from _entity_rules(element)
        case Compartment(value=float(size)) if size <= 0:
            yield f"its size is {size:g}. Make it more than 0."
        case Function() if len(set(element.arguments)) < len(element.arguments):
            yield "two arguments have the same name. Rename one."
        case Function():
            for argument in element.arguments:
                if not argument or identifier(argument) != argument:
                    yield f"formulas cannot spell the argument {argument!r}. Use letters, digits and '_'."
        case Signal():
            yield from _signal_rules(element)
        case Process():
            yield from _process_rules(net, element)


def range_rule(entity: Entity, value: float) -> str | None:
    """Why `value` cannot be the entity's initial value, if it cannot."""
    if entity.minimum is not None and value < entity.minimum:
        return f"its initial value {value:g} is below its minimum {entity.minimum:g}. Change one of them."
    if entity.maximum is not None and value > entity.maximum:
        return f"its initial value {value:g} is above its maximum {entity.maximum:g}. Change one of them."
    if entity.kind == "discrete" and value % 1:
        return f"it is discrete, so it cannot hold {value:g} tokens. Give a whole number, or make it continuous."
    return None


def _entity_rules(entity: Entity) -> Iterator[str]:
    bounds = [bound for bound in (entity.minimum, entity.maximum) if bound is not None]
    if not all(map(math.isfinite, bounds)) or bounds != sorted(bounds):
        yield "its minimum and maximum must be finite and in that order. Correct them, or remove one."
    elif isinstance(entity.value, float) and (rule := range_rule(entity, entity.value)):
        yield rule
    if entity.kind == "discrete" and any(bound % 1 for bound in bounds):
        yield "it is discrete. Make its minimum and maximum whole numbers."
    if entity.rate is not None and entity.kind != "continuous":
        yield f"a {entity.kind} entity cannot have a rate rule. Make it continuous, or remove the rate."


def _signal_rules(signal: Signal) -> Iterator[str]:
    for field in ("period", "duration", "light"):
        length = getattr(signal.waveform, field, None)
        if isinstance(length, float) and (length <= 0 if field == "period" else length < 0):
            yield f"its {field} is {length:g}. Make it more than 0."


def _process_rules(net: Net, process: Process) -> Iterator[str]:
    kind = process.kind
    if _has_rate(process):
        if process.rate is None:
            yield f"a {kind} process needs a rate. Give it one."
        if process.delay != 0 or process.priority != 0:
            yield f"a {kind} process has no delay or priority. Remove it, or make the process discrete."
    elif process.rate is not None:
        yield f"a {kind} process has no rate. Give it a delay instead, or make it continuous or stochastic."
    if isinstance(process.delay, float) and process.delay < 0:
        yield f"its delay is {process.delay:g}. Make it 0 or more."
    if kind == "generic":
        if process.condition is None and not process.arcs:
            yield "an event needs a condition. Give it one, such as 'time >= 10'."
        for target in process.assignments:
            if not isinstance(net.find(target), Quantity):
                hint = did_you_mean(target, net.quantities)
                yield f"it assigns to {target!r}, which has no value.{hint} Name an entity or parameter."
    elif process.condition is not None or process.assignments:
        yield "only a generic process has a condition and assignments. Remove them, or make it one (an event)."
    for arc in process.arcs:
        if rule := arc_rule(net, process, arc):
            yield rule
    links = Counter((arc.kind, net[arc.entity].name) for arc in process.arcs if arc.entity in net)
    for (arc_kind, entity), count in links.items():
        if count > 1:
            yield f"it has {count} {arc_kind} arcs of {entity!r}. Merge them into one."


def arc_rule(net: Net, process: Process, arc: Arc) -> str | None:
    """Why the arc cannot join the process to its entity, if it cannot."""
    entity, moves = net.find(arc.entity), arc.kind in ("input", "output")
    if not moves and isinstance(entity, Quantity | Derived | Signal):
        return None
    if not isinstance(entity, Entity):
        hint = did_you_mean(arc.entity, net.entities)
        return f"its {arc.kind} arc names {arc.entity!r}, which is not an entity.{hint} Correct it, or add it."
    if process.kind == "generic":
        return f"an event cannot have an {arc.kind} arc. Change {entity.name!r} by an assignment."
    if entity.kind == "generic":
        return f"{entity.name!r} is generic, so arcs cannot move it. Assign it in an event, or change its kind."
    if entity.kind == "discrete" and process.kind == "continuous" and not entity.boundary:
        return (
            f"a continuous process cannot move the discrete entity {entity.name!r}. "
            "Test it with an activator arc, or change the kind of one of them."
        )
    if isinstance(arc.value, float):
        if arc.value < 0:
            return f"its {arc.kind} arc of {entity.name!r} has weight {arc.value:g}. Turn the arc round instead."
        if entity.kind == "discrete" and arc.value % 1:
            return f"{entity.name!r} is discrete, so its arc cannot have weight {arc.value:g}. Make it whole."
    return None
