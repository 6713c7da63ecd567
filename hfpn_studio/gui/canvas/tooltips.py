"""What a node or an arc says about itself."""

from typing import Any

from msgspec.structs import asdict

from hfpn_studio.expressions.spelling import mentions
from hfpn_studio.figures.net.picture import Picture, written
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.text import tooltip
from hfpn_studio.layout import Link, Node, Part
from hfpn_studio.layout.grouping import spots_in
from hfpn_studio.model import Arc, ArcKey, Entity, Formula, Net, Parameter, Process, Quantity
from hfpn_studio.project import Project

_MOST_VALUES = 12


def tip_of(project: Project, picture: Picture, part: Part, checks: Checks) -> str:
    if isinstance(part, ArcKey):
        return _link_tip(project.net, picture.drawn[part].link)
    if node := picture.diagram.nodes.get(part):
        return _node_tip(project.net, node, checks.of(node.name))
    if subnet := picture.layout.subnets.get(part):
        advice = "Double-click to expand it." if subnet.collapsed else "Click − to collapse it."
        return tooltip(subnet.title, f"A subnet of {len(spots_in(picture.layout, [part]))} nodes. {advice}")
    return ""


def _node_tip(net: Net, node: Node, faults: list[str]) -> str:
    if isinstance(node, Entity):
        lines = _entity_lines(node)
    elif isinstance(node, Process):
        lines = _process_lines(node) + _parameter_lines(net, [formula for _, formula in node.formulas()])
    else:
        lines = [f"Signal: {_record(node.waveform)}"]
    return tooltip(f"{node.label} ({node.name})" if node.label else node.name, *lines, *faults)


def _link_tip(net: Net, link: Link) -> str:
    arc = link.arc
    match arc.kind:
        case "input" | "output":
            line = f"Weight: {written(arc.value)}"
        case "modifier":
            line = f"{link.process} {'assigns' if link.assigns else 'reads'} {arc.entity}"
        case _:
            line = _test(arc)
    heading = f"{arc.kind.capitalize()} arc: {' → '.join(arc.entity if end == link.spot else end for end in link.ends)}"
    return tooltip(heading, line, *_parameter_lines(net, [arc.value]))


def _entity_lines(entity: Entity) -> list[str]:
    return [
        f"{entity.kind.capitalize()} entity" + (f", {entity.role}" if entity.role else ""),
        f"Initial value: {_value(entity)}",
        f"Genes: {', '.join(entity.genes)}" if entity.genes else "",
        f"Rate rule: {written(entity.rate)}" if entity.rate is not None else "",
        "On the boundary: arcs do not move it" if entity.boundary else "",
    ]


def _process_lines(process: Process) -> list[str]:
    timed = process.kind == "discrete" or process.delay != 0
    return [
        f"{process.kind.capitalize()} process",
        f"Rate: {written(process.rate)}" if process.rate is not None else "",
        f"When: {written(process.condition)}" if process.condition is not None else "",
        f"Delay: {written(process.delay)}" if timed else "",
        *(f"Sets {target} to {written(formula)}" for target, formula in process.assignments.items()),
        *(_test(arc) for arc in process.arcs if arc.kind in ("activator", "inhibitor")),
    ]


def _test(arc: Arc) -> str:
    return f"{'Runs' if arc.kind == 'activator' else 'Blocked'} while {arc.entity} > {written(arc.value)}"


def _parameter_lines(net: Net, formulas: list[Formula]) -> list[str]:
    names = [mention.name for formula in formulas if isinstance(formula, str) for mention in mentions(formula)]
    used = [element for element in map(net.find, dict.fromkeys(names)) if isinstance(element, Parameter)]
    return [f"{parameter.name} = {_value(parameter)}" for parameter in used[:_MOST_VALUES]]


def _value(quantity: Quantity) -> str:
    text = f"{written(quantity.value)} {quantity.unit}".rstrip()
    return text if quantity.prior is None else f"{text}  (prior: {_record(quantity.prior)})"


def _record(record: Any) -> str:
    """A prior or waveform by the name it has in a file, with those of its fields that are single values."""
    fields = [f"{name} {written(value)}" for name, value in asdict(record).items() if isinstance(value, Formula)]
    return ", ".join([record.__struct_config__.tag, *fields])
