"""The fields of processes and of their arcs."""

import re
from collections.abc import Iterator
from typing import Any, cast, get_args

from msgspec.structs import replace

from hfpn_studio.editing.arrangement import reroute, route_of
from hfpn_studio.editing.connections import change_arc_kind, set_arc_value
from hfpn_studio.editing.factors import keeping_mass_action
from hfpn_studio.editing.fields import Field, choice, flag, formula
from hfpn_studio.editing.notation import choice_from, typed_formula, written
from hfpn_studio.editing.parts import arc_at, process_named
from hfpn_studio.editing.rate_laws import new_threshold, with_hill_form
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import identifier, parse, to_text
from hfpn_studio.layout import Part
from hfpn_studio.model import Arc, ArcKey, Formula, Net, Process
from hfpn_studio.model.elements import ArcKind
from hfpn_studio.model.validation import arc_rule
from hfpn_studio.project import Project


def has_rate(process: Process) -> bool:
    return process.kind in ("continuous", "stochastic")


def _is_event(process: Process) -> bool:
    return process.kind == "generic"


# A field that the kind does not have still applies while it holds something, so that it can be emptied.
PROCESS_KIND = choice(
    "kind", "Kind",
    "A continuous process flows at its rate, a stochastic one fires at random, a discrete one fires after a delay, "
    "and an event sets values when its condition turns true.",
    {"continuous": "continuous", "stochastic": "stochastic", "discrete": "discrete", "generic": "event"},
    headings=("type",),
)  # fmt: skip
RATE = formula(
    "rate", "Rate", "How much flows, or how often it fires, per unit of time: a number or a formula.",
    blank="", applies=lambda p: has_rate(p) or p.rate is not None, headings=("rate law", "formula", "propensity"),
)  # fmt: skip
DELAY = formula(
    "delay", "Delay", "How long it waits before it fires.", 0.0,
    blank="0", applies=lambda p: not has_rate(p) or p.delay != 0,
)  # fmt: skip
PRIORITY = formula(
    "priority", "Priority", "Of processes that are due together, the highest fires first.", 0.0,
    blank="0", applies=lambda p: not has_rate(p) or p.priority != 0,
)  # fmt: skip
CONDITION = formula(
    "condition", "When", "The event happens each time this turns true, as time >= 24 does once.",
    blank="", applies=lambda p: _is_event(p) or p.condition is not None, headings=("trigger",),
)  # fmt: skip
TRUE_BEFORE_START = flag(
    "true_before_start", "Skip at start", "A condition that already holds at time 0 does not set the event off.",
    applies=_is_event,
)  # fmt: skip
PERSISTENT = flag(
    "persistent", "Persistent", "The event still happens if its condition turns false during the delay.",
    applies=_is_event,
)  # fmt: skip
REACTION = flag(
    "reaction", "Random in SSA", "A reaction: in a stochastic simulation it fires one event at a time.",
    applies=lambda process: process.kind == "continuous",
)  # fmt: skip
EVALUATE_AT = choice(
    "evaluate_at", "Values from", "Whether the new values are worked out before the delay or after it.",
    {"trigger": "before delay", "firing": "after delay"}, applies=_is_event,
)  # fmt: skip


def _set_assignments(project: Project, name: str, text: str) -> None:
    net, assignments = project.net, {}
    for item in filter(str.strip, text.split(";")):
        target, _, value = map(str.strip, item.partition("="))
        if not value or net.quantity(target).name in assignments:
            raise HfpnError(f"Cannot read {item.strip()!r:.60}. Set each name once, as in: A = A + 5; k = 0.5")
        assignments[net[target].name] = typed_formula(value)
    net.put(replace(process_named(net, name), assignments=assignments))


ASSIGNMENTS = Field(
    "assignments", "Sets", "The new values that the event gives, as in: A = A + 5; k = 0.5", "text",
    lambda p: "; ".join(f"{identifier(target)} = {written(value)}" for target, value in p.assignments.items()),
    _set_assignments, blank="", applies=lambda p: _is_event(p) or bool(p.assignments),
)  # fmt: skip


def assignment(target: str) -> Field:
    def write(project: Project, name: str, text: str) -> None:
        process = process_named(project.net, name)
        changed = process.assignments | {target: typed_formula(text)}
        project.net.put(replace(process, assignments={own: new for own, new in changed.items() if new != ""}))

    return Field(
        f"assignment.{target}", "New value", f"What the event sets {target} to. Empty it to leave {target} alone.",
        "formula", lambda process: written(process.assignments.get(target)), write, blank="",
    )  # fmt: skip


def _add_assignment(project: Project, name: str, text: str) -> None:
    target = project.net.quantity(text).name
    if target not in process_named(project.net, name).assignments:
        assignment(target).write(project, name, identifier(target))


NEW_ASSIGNMENT = Field(
    "new_assignment", "Add", "An entity, parameter or compartment that the event should set.", "choice",
    lambda _: "", _add_assignment, blank="something to set…", offers=lambda net: net.quantities, applies=_is_event,
)  # fmt: skip

_SUM = re.compile(r"(?<![\w.])([0-9.]+) +(?=[^\W\d])")  # chemists write 2 A for 2 * A


def _terms(text: str) -> Iterator[tuple[str, Formula | None]]:
    """The entities and weights of a sum such as 2 * A + B."""
    waiting = [parse(_SUM.sub(r"\1 * ", text))] if text else []
    while waiting:
        tree = waiting.pop()
        if tree.op == "+":
            waiting += reversed(tree.args)
        elif tree.op == "symbol":
            yield tree.value, 1.0
        elif tree.op == "*" and tree.args[1].op == "symbol":
            yield tree.args[1].value, typed_formula(to_text(tree.args[0]))
        else:
            raise HfpnError(f"Cannot read {text!r:.60}. Write the entities as formulas spell them, as in: 2 A + B")


def _tests(text: str) -> Iterator[tuple[str, Formula | None]]:
    for item in filter(str.strip, text.split(";")):
        entity, _, threshold = map(str.strip, item.partition(">"))
        yield entity, typed_formula(threshold) if threshold else None


def _arc_text(arc: Arc) -> str:
    name, value = identifier(arc.entity), written(arc.value)
    if arc.kind not in ("input", "output"):
        return f"{name} > {value}"
    if isinstance(arc.value, float):
        return name if arc.value == 1 else f"{value} * {name}"
    return f"{value} * {name}" if value.isidentifier() else f"({value}) * {name}"


def _arcs(kind: ArcKind, help: str, **more: Any) -> Field:
    """All of a process's arcs of one kind."""
    moves = kind in ("input", "output")

    def show(process: Process) -> str:
        return (" + " if moves else "; ").join(_arc_text(arc) for arc in process.arcs if arc.kind == kind)

    def write(project: Project, name: str, text: str) -> None:
        net, process, arcs = project.net, process_named(project.net, name), dict[str, Arc]()
        for spelled, value in _terms(text) if moves else _tests(text):
            entity = net[spelled].name
            if entity in arcs:
                raise HfpnError(f"{entity!r} is named twice. Name it once" + ", as in: 2 A" * moves + ".")
            arcs[entity] = Arc(kind, entity, new_threshold(project, name, entity) if value is None else value)
            if rule := arc_rule(net, process, arcs[entity]):
                raise HfpnError(f"{process.title}: {rule}")
        for arc in process.arcs:
            if arc.kind == kind and arc.entity not in arcs:
                reroute(project, ArcKey(name, kind, arc.entity), alias=None, bends=(), colour=None)
        changed = (*(arc for arc in process.arcs if arc.kind != kind), *arcs.values())
        net.put(keeping_mass_action(net, process, lambda own: replace(own, arcs=changed)))

    def applies(process: Process) -> bool:
        return not (moves and _is_event(process)) or bool(show(process))

    return Field(f"{kind}s", f"{kind.capitalize()}s", help, "text", show, write, "none", applies=applies, **more)


INPUTS = _arcs("input", "What it uses up, as in: 2 A + B", headings=("reactants", "substrates"))
OUTPUTS = _arcs("output", "What it makes, as in: 2 A + B", headings=("products",))
ACTIVATORS = _arcs("activator", "It runs only while all of these hold, as in: A > 0.5; B > K")
INHIBITORS = _arcs("inhibitor", "It stops while any of these holds, as in: R > 0.5; S > K")

_ARC_KINDS = {kind: kind for kind in get_args(ArcKind)}


def _set_arc_kind(project: Project, key: ArcKey, text: str) -> dict[Part, Part]:
    return {key: change_arc_kind(project, key, cast(ArcKind, choice_from(text, _ARC_KINDS)))}


def _arc_value(title: str, help: str, *kinds: ArcKind) -> Field:
    return Field(
        title.casefold(), title, help, "formula", lambda arc: written(arc.value),
        lambda project, key, text: set_arc_value(project, key, typed_formula(text)),
        applies=lambda arc: arc.kind in kinds,
    )  # fmt: skip


ARC_KIND = Field(
    "kind", "Kind",
    "An input is used up and an output is made. An activator switches the process on, and an inhibitor off. "
    "A modifier is a factor of the rate.",
    "choice", lambda arc: arc.kind, _set_arc_kind, offers=lambda _: _ARC_KINDS,
)  # fmt: skip
WEIGHT = _arc_value("Weight", "How much is used or made for each firing, or each unit of flow.", "input", "output")
THRESHOLD = _arc_value("Threshold", "The arc acts while its entity is above this level.", "activator", "inhibitor")


def can_smooth(net: Net, key: ArcKey) -> bool:
    return key.kind in ("activator", "inhibitor") and has_rate(process_named(net, key.process))


def smooth(project: Project, key: ArcKey) -> str:
    """Turn a switch into a Hill factor of the rate, with half its effect at the threshold. Returns the process."""
    net, route, drawn = project.net, route_of(project.layout, key), key._replace(kind="modifier")
    had_modifier = arc_at(net, drawn) is not None
    net.put(with_hill_form(project, process_named(net, key.process), key))
    reroute(project, key, alias=None, bends=(), colour=None)
    if not had_modifier and arc_at(net, drawn) is not None:
        reroute(project, drawn, alias=route.alias, bends=route.bends, colour=route.colour)
    return key.process
