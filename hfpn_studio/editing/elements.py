"""Adding elements, and changing their fields."""

import math
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict, replace

from hfpn_studio.editing.factors import keeping_mass_action
from hfpn_studio.editing.names import free_name, numbered
from hfpn_studio.editing.rate_laws import RATE_CONSTANT, new_parameter
from hfpn_studio.editing.sweeping import sweeping
from hfpn_studio.errors import HfpnError
from hfpn_studio.layout.placement import Sheet
from hfpn_studio.model import Element, Entity, Formula, Net, Process, Pulse
from hfpn_studio.model.elements import EntityKind, ProcessKind
from hfpn_studio.project import Point, Project
from hfpn_studio.records import build

# 0,5 is no formula, so it is a decimal comma. 1,000 could be either of two numbers, and stays text.
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d+,(?!\d{3}$)\d+)(?:[eE][-+]?\d+)?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def formula_from(text: str) -> Formula:
    """What the user typed: a number if it is one, and else the text, even if it cannot be read as a formula."""
    text = text.strip()
    plain = text.replace("−", "-")
    if _DECIMAL_COMMA.fullmatch(plain):
        plain = plain.replace(",", ".")
    return float(plain) if _NUMBER.fullmatch(plain) and math.isfinite(float(plain)) else text


def place(project: Project, spots: Mapping[str, Point | None]) -> None:
    """Set positions. A spot with none goes to a free place under the drawing."""
    positions = project.layout.positions | {spot: at for spot, at in spots.items() if at is not None}
    if loose := [spot for spot, at in spots.items() if at is None]:
        sheet = Sheet(positions)
        (left, top), across = sheet.corner(), math.isqrt(2 * len(loose))
        for index, spot in enumerate(loose):
            sheet.put(spot, next(sheet.free_spots((left + 120 * (index % across), top + 100 * (index // across)))))
        positions = sheet.positions
    project.layout = replace(project.layout, positions=positions)


def room_near(project: Project, point: Point) -> Point:
    """The nearest point of the grid that no node crowds."""
    return next(Sheet(project.layout.positions).free_spots(point))


def add_entity(
    project: Project,
    at: Point | None,
    kind: EntityKind = "continuous",
    name: str = "",
    value: float = 1.0,
    **fields: Any,
) -> str:
    name = project.net.add_entity(name or numbered(project, "X"), value, kind=kind, **fields).name
    place(project, {name: at})
    return name


def add_process(
    project: Project,
    at: Point | None,
    kind: ProcessKind = "continuous",
    name: str = "",
    constant: float = RATE_CONSTANT,
    label: str = "",
) -> str:
    """One that can run as it is. `constant` is the value of its new rate constant."""
    name = free_name(project, name) if name else numbered(project, "process")
    put_process(project, name, kind, constant, label)
    place(project, {name: at})
    return name


def put_process(
    project: Project, name: str, kind: ProcessKind = "continuous", constant: float = RATE_CONSTANT, label: str = ""
) -> None:
    """As `add_process`, but it is left to the caller to place it."""
    project.net.put(Process(name, kind, label=label))
    project.net.put(_completed(project, Process(name, kind, label=label), constant))


def add_signal(project: Project, at: Point | None) -> str:
    name = project.net.add_signal(numbered(project, "signal"), Pulse(start=10.0, duration=20.0)).name
    place(project, {name: at})
    return name


def add_note(project: Project, at: Point | None, text: str = "Note") -> str:
    name = project.net.add_note(numbered(project, "note"), text).name
    place(project, {name: at})
    return name


def add_parameter(project: Project, name: str = "", value: Formula = 1.0) -> str:
    name = project.net.add_parameter(name or numbered(project, "k"), 1.0).name
    update(project, name, value=value)
    return name


def update(project: Project, name: str, /, **fields: Any) -> None:
    """Change fields. A formula is kept even if it cannot be read, and is then one of the net's faults.

    A new `kind` brings the fields that it needs, and drops those that it cannot have.
    """
    net = project.net
    element = net[name]
    changed = build(type(element), element.title, **asdict(element) | fields)
    _require_finite(changed)
    if isinstance(element, Process) and isinstance(changed, Process) and changed.kind != element.kind:
        with sweeping(project, [element]):
            net.put(keeping_mass_action(net, element, lambda _: _completed(project, changed, RATE_CONSTANT)))
    elif isinstance(element, Entity) and isinstance(changed, Entity) and changed.kind != element.kind:
        net.put(replace(changed, **_suited(changed, element) | {field: getattr(changed, field) for field in fields}))
    else:
        net.put(changed)


def follow_discrete_entities(project: Project, before: Net) -> None:
    """A flow cannot move tokens, so one that moves an entity that has become discrete fires at random instead."""
    net = project.net
    kinds = {name: entity.kind for name, entity in before.entities.items()}
    turned = {
        e.name
        for e in net.entities.values()
        if e.kind == "discrete" != kinds.get(e.name, "discrete") and not e.boundary
    }
    for process in net.processes.values() if turned else ():
        moved = (net.find(arc.entity) for arc in process.arcs if arc.kind in ("input", "output"))
        if process.kind == "continuous" and any(entity is not None and entity.name in turned for entity in moved):
            update(project, process.name, kind="stochastic")


def _require_finite(element: Element) -> None:
    for field, value in asdict(element).items():
        if isinstance(value, float) and not math.isfinite(value):
            raise HfpnError(f"{element.title}, {field}: {value} is not a finite number. Give one.")


def _suited(entity: Entity, before: Entity) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if entity.kind == "discrete" and isinstance(entity.value, float):
        fields["value"] = float(round(entity.value))
    if entity.kind == "generic" and entity.minimum == 0:
        fields["minimum"] = None
    if before.kind == "generic" and entity.minimum is None and isinstance(entity.value, float) and entity.value >= 0:
        fields["minimum"] = 0.0
    return fields


def _completed(project: Project, process: Process, constant: float) -> Process:
    """With just the fields of its kind."""
    bare = Process(process.name, process.kind, arcs=process.arcs, label=process.label, annotation=process.annotation)
    match process.kind:
        case "discrete":
            return replace(bare, delay=process.delay or 1.0, priority=process.priority)
        case "generic":
            return replace(process, rate=None, condition=process.condition or "time >= 10")
    if process.rate is not None:
        return replace(bare, rate=process.rate, reaction=process.reaction)
    unconnected = replace(bare, rate=new_parameter(project, "k", process.name, constant), arcs=())
    return keeping_mass_action(project.net, unconnected, lambda own: replace(own, arcs=process.arcs))
