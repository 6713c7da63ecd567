"""Deleting parts, with all that only they needed."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

from msgspec.structs import asdict, replace

from hfpn_studio.editing.connections import detach, disconnect
from hfpn_studio.editing.names import renamed_layout
from hfpn_studio.editing.parts import arc_at
from hfpn_studio.editing.sweeping import sweeping
from hfpn_studio.estimation.problems.experiment import Experiment
from hfpn_studio.expressions import identifier
from hfpn_studio.layout import Node, Part
from hfpn_studio.layout.grouping import pruned, with_members
from hfpn_studio.model import ArcKey, Process
from hfpn_studio.model.elements import ArcKind
from hfpn_studio.model.references import arcs_of, arcs_of_process, users
from hfpn_studio.project import Project


def delete(project: Project, parts: Iterable[Part]) -> None:
    """A subnet goes with its members. An alias goes alone, and its arcs return to its entity.

    An entity takes its arcs and aliases with it, and its own factors out of rates. Any other formula that
    names it stays as it is, and shows as a fault. Experiments stop naming what no rival net has either.
    """
    net, parts = project.net, list(parts)
    spots = set(with_members(project.layout, (part for part in parts if isinstance(part, str))))
    doomed = {element.name: element for element in net if element.name in spots}
    naming = users(net, doomed)
    others = {name for gone in doomed for name in naming.get(gone, ()) if name not in doomed}
    touched = [process for process in net.processes.values() if process.name in others]
    with sweeping(project, [*touched, *(element for element in doomed.values() if isinstance(element, Node))]):
        for process in touched:
            net.put(_freed(project, process, doomed.keys()))
        for name in doomed:
            net.remove(name)
        for key in parts:
            if isinstance(key, ArcKey) and arc_at(net, key) is not None:
                disconnect(project, key)
        _drop_conditions(project, {identifier(name) for name in doomed if not any(name in own for own in project.nets)})
    aliases = {key: name for key, name in project.layout.aliases.items() if key not in spots}
    project.layout = pruned(net, replace(project.layout, aliases=aliases))


def erase(project: Project, parts: Iterable[Part]) -> None:
    """As `delete`, but of the drawing's copies: an entity stays for as long as one of them does."""
    parts, layout = list(parts), project.layout
    spots = with_members(layout, (part for part in parts if isinstance(part, str)))
    gone, swaps = set(spots), dict[str, str]()
    for alias, name in layout.aliases.items():
        if name in gone and alias not in gone and name not in swaps:
            swaps |= {name: alias, alias: name}
    if swaps:
        swapped = renamed_layout(layout, swaps)
        routes = tuple(replace(route, alias=None) if route.alias in swaps else route for route in layout.routes)
        project.layout = replace(swapped, aliases=layout.aliases, routes=routes, colours=layout.colours)
    delete(project, [*(swaps.get(spot, spot) for spot in spots), *(part for part in parts if isinstance(part, ArcKey))])


def with_processes(project: Project, parts: Iterable[Part]) -> list[Part]:
    """The parts, and each process that has an arc of one of their entities, which could not stay as it is without."""
    parts, net = list(parts), project.net
    spots = set(with_members(project.layout, (part for part in parts if isinstance(part, str))))
    return [*parts, *(name for name, arcs in arcs_of(net).items() if any(arc.entity in spots for arc in arcs))]


def _drop_conditions(project: Project, gone: set[str]) -> None:
    def kept(members: Mapping[str, Any]) -> dict[str, Any]:
        return {name: member for name, member in members.items() if identifier(name) not in gone}

    for index, experiment in enumerate(project.experiments):
        own = experiment.conditions
        left = replace(
            own,
            values=kept(own.values),
            stop=tuple(name for name in own.stop if identifier(name) not in gone),
            inputs=kept(own.inputs),
            before=tuple(map(kept, own.before)),
            per_sample=kept(own.per_sample),
        )
        if left != own:
            project.experiments[index] = Experiment(experiment.data, **asdict(left))


def _freed(project: Project, process: Process, gone: Iterable[str]) -> Process:
    net, gone = project.net, set(gone)
    for entity in {arc.entity for arc in arcs_of_process(net, process)} & gone:
        for kind in get_args(ArcKind):
            process = detach(net, process, ArcKey(process.name, kind, entity))
    return process
