"""What a drawing of a net consists of."""

from itertools import count
from typing import NamedTuple

from hfpn_studio.expressions import identifier
from hfpn_studio.expressions.trends import trend
from hfpn_studio.model import Arc, ArcKey, Entity, Net, Note, Process, Signal, arcs_of
from hfpn_studio.model.usage import drawn_in
from hfpn_studio.project import Layout

Node = Entity | Process | Signal
_FEWEST_LINKS = 40  # a net with fewer is read more easily without aliases

Part = str | ArcKey  # what can be selected: an element's name, the key of an alias or a subnet, or an arc


class Link(NamedTuple):
    """An arc with its process. `spot` is where its other end is drawn: at the entity, or at an alias of it.

    A modifier arc `assigns` if its event sets the entity, and `slows` if the rate plainly falls with the entity.
    """

    process: str
    arc: Arc
    spot: str
    assigns: bool = False
    slows: bool = False

    @property
    def key(self) -> ArcKey:
        return ArcKey(self.process, self.arc.kind, self.arc.entity)

    @property
    def ends(self) -> tuple[str, str]:
        """(from, to)"""
        outward = self.assigns or self.arc.kind == "output"
        return (self.process, self.spot) if outward else (self.spot, self.process)


class Diagram(NamedTuple):
    nodes: dict[str, Node]  # by name, and aliases by their keys
    links: list[Link]
    notes: dict[str, Note]
    ties: tuple[tuple[str, str], ...] = ()  # not drawn: from an entity with a rate rule to a node that the rule reads


def diagram_of(net: Net, layout: Layout | None = None, hubs: bool = True) -> Diagram:
    """Entities, processes, signals and aliases, with every arc between them. A net with faults has one too.

    If a layout is given that has placed nothing yet, `hubs` get aliases, which `arrange` then records in it.
    """
    hubs = hubs and layout is not None and not (layout.positions or layout.aliases or layout.subnets)
    layout = layout or Layout()
    nodes = {element.name: element for element in net if isinstance(element, Node)}
    nodes |= {key: nodes[name] for key, name in layout.aliases.items() if name in nodes and key not in net}
    spots = {r.key: r.alias for r in layout.routes if r.alias in nodes and nodes[r.alias].name == r.entity}
    links, processes = [], net.processes
    for name, arcs in arcs_of(net).items():
        process = processes[name]
        assigned = {net[target].name for target in process.assignments if target in net}
        for arc in arcs:
            spot = spots.get(ArcKey(name, arc.kind, arc.entity)) or arc.entity
            if arc.kind != "modifier":
                links.append(Link(name, arc, spot))
            else:
                slows = isinstance(process.rate, str) and trend(process.rate, identifier(arc.entity)) < 0
                links.append(Link(name, arc, spot, arc.entity in assigned, slows))
    if hubs and len(links) >= _FEWEST_LINKS:
        links = _at_aliases(net, nodes, links)
    linked = {link.spot for link in links}
    ruled = (own for own in net.entities.values() if own.rate is not None and own.name not in linked)
    ties = tuple((own.name, other) for own in ruled for other in drawn_in(net, own.rate or 0.0) if other != own.name)
    return Diagram(nodes, links, net.all(Note), ties)


def _at_aliases(net: Net, nodes: dict[str, Node], links: list[Link]) -> list[Link]:
    """Adds the aliases to `nodes`."""
    from hfpn_studio.layout.hubs import aliased

    keys, spots = (key for number in count(1) if (key := f"alias #{number}") not in net), dict[tuple[str, str], str]()
    for (entity, processes), key in zip(aliased(link.key for link in links), keys, strict=False):
        nodes[key] = nodes[entity]
        spots |= {(process, entity): key for process in processes}
    return [link._replace(spot=spots.get((link.process, link.spot), link.spot)) for link in links]
