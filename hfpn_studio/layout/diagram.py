"""What a drawing of a net consists of."""

from itertools import count
from typing import NamedTuple

from hfpn_studio.layout.wiring import Link, Wiring
from hfpn_studio.model import ArcKey, Entity, Net, Note, Process, Signal
from hfpn_studio.model.usage import drawn_in
from hfpn_studio.project import Layout

Node = Entity | Process | Signal
_FEWEST_LINKS = 40  # a net with fewer is read more easily without aliases

Part = str | ArcKey  # what can be selected: an element's name, the key of an alias or a subnet, or an arc


class Diagram(NamedTuple):
    nodes: dict[str, Node]  # by name, and aliases by their keys
    links: list[Link]
    notes: dict[str, Note]
    ties: tuple[tuple[str, str], ...] = ()  # not drawn: from an entity with a rate rule to a node that the rule reads


def diagram_of(net: Net, layout: Layout | None = None, hubs: bool = True, wiring: Wiring | None = None) -> Diagram:
    """Entities, processes, signals and aliases, with every arc between them. A net with faults has one too.

    If a layout is given that has placed nothing yet, `hubs` get aliases, which `arrange` then records in it.
    To draw one version of a net after another, pass the same `wiring` each time.
    """
    hubs = hubs and layout is not None and not (layout.positions or layout.aliases or layout.subnets)
    layout = layout or Layout()
    nodes = {element.name: element for element in net if isinstance(element, Node)}
    nodes |= {key: nodes[name] for key, name in layout.aliases.items() if name in nodes and key not in net}
    routes = (own for own in layout.routes if own.alias in nodes and nodes[own.alias].name == own.entity)
    links = (wiring or Wiring()).links(net, {(own.process, own.kind, own.entity): own.alias or "" for own in routes})
    if hubs and len(links) >= _FEWEST_LINKS:
        links = _at_aliases(net, nodes, links)
    ruled = [own for own in net.entities.values() if own.rate is not None]
    linked = {link.spot for link in links} if ruled else ()
    ruled = [own for own in ruled if own.name not in linked]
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
