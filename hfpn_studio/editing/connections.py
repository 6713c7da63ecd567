"""Drawing arcs. A "flow" is an input or an output arc, by its direction."""

from typing import Literal, get_args

from msgspec.structs import replace

from hfpn_studio.editing.arrangement import reroute, route_of
from hfpn_studio.editing.elements import add_entity, add_process, room_near
from hfpn_studio.editing.factors import entities_in, keeping_mass_action, with_factor, without_factor
from hfpn_studio.editing.parts import arc_at, element_at, is_arc, process_named
from hfpn_studio.editing.rate_laws import new_threshold
from hfpn_studio.editing.sweeping import sweeping
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import identifier
from hfpn_studio.layout import Node, Part
from hfpn_studio.model import Arc, ArcKey, Entity, Formula, Net, Process, Signal
from hfpn_studio.model.elements import ArcKind, ProcessKind
from hfpn_studio.model.validation import arc_rule
from hfpn_studio.project import Point, Project

Connection = Literal["flow", "activator", "inhibitor", "modifier"]


def connect(project: Project, source: str, target: str, kind: Connection = "flow") -> Part:
    """Join two spots, and return the new arc or process.

    Two entities get a process between them. A regulator of an entity that just one process makes joins that one.
    """
    start, end = _node(project, source), _node(project, target)
    if isinstance(end, Signal):
        raise HfpnError(f"{end.name!r} is a signal, which depends on time alone. Draw the arc from it instead.")
    if isinstance(start, Process):
        if isinstance(end, Process):
            raise HfpnError("An arc cannot join two processes. Put an entity between them.")
        if kind != "flow":
            raise HfpnError(f"Each {kind} arc starts at an entity. Draw it the other way.")
        return _add_arc(project, start.name, "output", target)
    if isinstance(end, Process):
        if kind == "flow" and isinstance(start, Signal):
            kind = "modifier" if end.rate is not None else "activator"
        return _add_arc(project, end.name, "input" if kind == "flow" else kind, source)
    return _join_entities(project, source, target, "modifier" if kind == "flow" and isinstance(start, Signal) else kind)


def refusal(project: Project, source: str, target: str, kind: Connection) -> str | None:
    """Why `connect` would refuse, if it would."""
    try:
        connect(project.copy(), source, target, kind)
    except HfpnError as error:
        return str(error)
    return None


def extend(project: Project, source: str, at: Point, kind: Connection = "flow") -> Part:
    """An arc that ends in the open: a process gets a new product there, and an entity a new process."""
    start = _node(project, source)
    if isinstance(start, Process):
        entity_kind = {"continuous": "continuous", "generic": "generic"}.get(start.kind, "discrete")
        new = add_entity(project, at, entity_kind, value=0.0)  # type: ignore[arg-type]
    elif kind == "flow" and isinstance(start, Entity):
        new = add_process(project, at, _kind_for(start), f"decay_{identifier(start.name)}", label="decay")
    else:
        new = add_process(project, at)
    connect(project, source, new, kind)
    return new


def _node(project: Project, spot: str) -> Node:
    element = element_at(project, spot)
    if not isinstance(element, Node):
        what = "A subnet" if element is None else "A note"
        raise HfpnError(f"{what} cannot have arcs. Join an entity and a process" + " inside it." * (element is None))
    return element


def _kind_for(*moved: Node) -> ProcessKind:
    return "discrete" if any(isinstance(node, Entity) and node.kind == "discrete" for node in moved) else "continuous"


def _join_entities(project: Project, source: str, target: str, kind: Connection) -> Part:
    net, start, end = project.net, _node(project, source), _node(project, target)
    if kind != "flow":
        made = [name for name in net.processes if arc_at(net, ArcKey(name, "output", end.name))]
        if len(made) == 1 and not (kind == "modifier" and arc_at(net, ArcKey(made[0], kind, start.name))):
            return _add_arc(project, made[0], kind, source)
    elif start.name == end.name:
        raise HfpnError(f"A flow from {start.name!r} to itself changes nothing. Draw it to another entity.")
    (x0, y0), (x1, y1) = (project.layout.positions[spot] for spot in (source, target))
    middle = room_near(project, ((x0 + x1) / 2, (y0 + y1) / 2))
    if kind == "flow":
        name = add_process(
            project, middle, _kind_for(start, end), f"{identifier(start.name)}_to_{identifier(end.name)}"
        )
    else:
        timing = "stochastic" if kind == "modifier" and _kind_for(end) == "discrete" else _kind_for(end)
        name = add_process(project, middle, timing, f"make_{identifier(end.name)}")
    _add_arc(project, name, "input" if kind == "flow" else kind, source)
    _add_arc(project, name, "output", target)
    return name


def _add_arc(project: Project, name: str, kind: ArcKind, spot: str) -> ArcKey:
    net, entity = project.net, _node(project, spot).name
    process, key = process_named(net, name), ArcKey(name, kind, entity)
    if arc_at(net, key) is not None and (route_of(project.layout, key).alias or entity) != spot:
        reroute(project, key, alias=None if spot == entity else spot, bends=())  # drawn again, at another alias
        return key
    if process.kind == "generic" and kind == "output":
        if any(net.find(target) is net[entity] for target in process.assignments):
            raise HfpnError(f"{process.title} already assigns {entity!r}. Select it to change the formula.")
        key = key._replace(kind="modifier")
        net.put(replace(process, assignments=process.assignments | {entity: f"{identifier(entity)} + 1"}))
    elif arc_at(net, key) is not None:
        raise HfpnError(f"{process.title} already has this {kind} arc of {entity!r}. Select the arc to change it.")
    elif kind == "modifier":
        changed = with_factor(net, process, Arc(kind, entity))
        if process.rate is None:
            raise HfpnError(f"{process.title} has no rate to modify. Draw an activator or inhibitor arc instead.")
        if changed is process:
            raise HfpnError(f"The rate of {name!r} already reads {entity!r}, or has a fault. Edit its formula.")
        net.put(changed)
    else:
        arc = Arc(kind, entity, 1.0 if kind in ("input", "output") else new_threshold(project, name, entity))
        if rule := arc_rule(net, process, arc):
            raise HfpnError(rule[0].upper() + rule[1:])
        arcs = tuple(sorted((*process.arcs, arc), key=lambda own: get_args(ArcKind).index(own.kind)))
        net.put(keeping_mass_action(net, process, lambda own: replace(own, arcs=arcs)))
    reroute(project, key, alias=None if spot == entity else spot, bends=(), colour=None)
    return key


def set_arc_value(project: Project, key: ArcKey, value: Formula) -> None:
    """Set a weight or a threshold."""
    net = project.net
    if key.kind == "modifier":
        raise HfpnError("A modifier arc has no weight or threshold. Edit the formulas of its process.")
    process = process_named(net, key.process)
    arcs = tuple(replace(arc, value=value) if is_arc(net, arc, key) else arc for arc in process.arcs)
    net.put(keeping_mass_action(net, process, lambda own: replace(own, arcs=arcs)))


def detach(net: Net, process: Process, key: ArcKey) -> Process:
    """The process without the arc, and without the factor or assignment that it stood for."""
    arcs = tuple(arc for arc in process.arcs if not is_arc(net, arc, key))
    process = replace(process, arcs=arcs)
    if key.kind == "modifier":
        kept = {target: f for target, f in process.assignments.items() if net.find(target) is not net.find(key.entity)}
        process = replace(process, assignments=kept)
    return without_factor(net, process, key.entity) if key.kind in ("input", "modifier") else process


def disconnect(project: Project, key: ArcKey) -> None:
    net = project.net
    process = process_named(net, key.process)
    with sweeping(project, [process]):
        net.put(detach(net, process, key))
    if key.kind == "modifier" and arc_at(net, key) is not None:
        raise HfpnError(
            f"This arc shows that {key.process!r} reads {key.entity!r}. Take it out of the formula instead."
        )
    reroute(project, key, alias=None, bends=(), colour=None)


def change_arc_kind(project: Project, key: ArcKey, kind: ArcKind) -> ArcKey:
    """A weight carries over between input and output, and a threshold between activator and inhibitor."""
    net, route = project.net, route_of(project.layout, key)
    arc, process = arc_at(net, key), process_named(net, key.process)
    if arc is None or kind == key.kind:
        return key
    alike = {kind, key.kind} in ({"input", "output"}, {"activator", "inhibitor"})
    # Whether an entity is used up is no reason to change how the rate depends on it.
    keeps_rate = {kind, key.kind} == {"input", "modifier"} and key.entity in entities_in(net, str(process.rate))
    with sweeping(project, [process]):
        net.put(replace(detach(net, process, key), rate=1.0) if keeps_rate else detach(net, process, key))
        reroute(project, key, alias=None, bends=(), colour=None)
        new = _add_arc(project, key.process, kind, route.alias or key.entity)
        if keeps_rate:
            net.put(replace(process_named(net, key.process), rate=process.rate))
        if alike and new.kind == kind:
            with sweeping(project, [process_named(net, key.process)]):
                set_arc_value(project, new, arc.value)
    turned = "output" in (kind, key.kind)
    reroute(project, new, bends=route.bends[::-1] if turned else route.bends, colour=route.colour)
    return new
