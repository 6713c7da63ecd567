"""What the parts of a selection stand for."""

from collections.abc import Iterable
from typing import cast

from hfpn_studio.layout import Part
from hfpn_studio.model import Arc, ArcKey, Element, Net, Process
from hfpn_studio.model.references import arcs_of_process
from hfpn_studio.project import Project


def element_at(project: Project, part: Part) -> Element | None:
    """The element itself, or the entity of an alias. None for an arc or a subnet."""
    return project.net.find(project.layout.aliases.get(part, part)) if isinstance(part, str) else None


def elements_at(project: Project, parts: Iterable[Part]) -> list[Element]:
    """Each once."""
    return list({e.name: e for part in parts if (e := element_at(project, part)) is not None}.values())


def process_named(net: Net, name: str) -> Process:
    return cast(Process, net[name])


def arc_at(net: Net, key: ArcKey) -> Arc | None:
    """The arc as it is drawn, which may be a modifier that the process does not store."""
    process = net.find(key.process)
    arcs = (*process.arcs, *arcs_of_process(net, process)) if isinstance(process, Process) else ()
    return next((arc for arc in arcs if is_arc(net, arc, key)), None)


def is_arc(net: Net, arc: Arc, key: ArcKey) -> bool:
    return arc.kind == key.kind and getattr(net.find(arc.entity), "name", arc.entity) == key.entity


def exists(project: Project, part: Part) -> bool:
    if isinstance(part, ArcKey):
        return arc_at(project.net, part) is not None
    return element_at(project, part) is not None or part in project.layout.subnets
