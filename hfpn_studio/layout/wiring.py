"""The arcs that a drawing shows, worked out again only where a net has changed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hfpn_studio.expressions import identifier
from hfpn_studio.expressions.trends import trend
from hfpn_studio.model import Arc, ArcKey, Element, Net, Process, Quantity
from hfpn_studio.model.references import arcs_of_process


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


Spots = Mapping[tuple[str, str, str], str]  # the alias at which an arc is drawn, by the fields of its key


class _Watched(Net):
    """A net that notes which names are looked up in it."""

    def __init__(self, net: Net) -> None:
        vars(self).update(vars(net))
        self.asked: set[str] = set()

    def find(self, name: str) -> Element | None:
        self.asked.add(name)
        return super().find(name)


class Wiring:
    """Given one version of a net after another, it returns the very same links for each process that is unaffected."""

    def __init__(self) -> None:
        self._elements: dict[str, Element] = {}
        self._spots: Spots = {}
        self._found: dict[str, tuple[tuple[str, ...], list[Link]]] = {}  # the names that they rest on, and the links

    def links(self, net: Net, spots: Spots) -> list[Link]:
        elements, watched, found = {element.name: element for element in net}, _Watched(net), {}
        changed = {spelling for name in self._changes(elements) for spelling in (name, identifier(name))}
        rerouted = set() if spots == self._spots else {key[0] for key, _ in spots.items() ^ self._spots.items()}
        for name, process in elements.items():
            if isinstance(process, Process):
                own = self._found.get(name)
                if own is None or name in rerouted or not changed.isdisjoint(own[0]):
                    watched.asked.clear()
                    links = list(_links_of(watched, process, spots))
                    own = (name, *watched.asked), links
                found[name] = own
        self._elements, self._spots, self._found = elements, spots, found
        return [link for _, links in found.values() for link in links]

    def _changes(self, elements: dict[str, Element]) -> Iterator[str]:
        """No arc depends on the fields of a quantity."""
        yield from self._elements.keys() - elements.keys()
        for name, new in elements.items() if self._found else ():
            if (old := self._elements.get(name)) is not new and not (
                type(old) is type(new) and isinstance(new, Quantity)
            ):
                yield name


def _links_of(net: Net, process: Process, spots: Spots) -> Iterator[Link]:
    assigned = {net[target].name for target in process.assignments if target in net}
    for arc in arcs_of_process(net, process):
        spot = spots.get((process.name, arc.kind, arc.entity)) or arc.entity
        if arc.kind != "modifier":
            yield Link(process.name, arc, spot)
        else:
            slows = isinstance(process.rate, str) and trend(process.rate, identifier(arc.entity)) < 0
            yield Link(process.name, arc, spot, arc.entity in assigned, slows)
