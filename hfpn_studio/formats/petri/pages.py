"""The pages of another tool's drawing, side by side on ours. Each page but the top one becomes a subnet."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from hfpn_studio.formats.petri.source import EdgeKind, Graphic, Page, Source
from hfpn_studio.layout import Diagram, arrange, diagram_of
from hfpn_studio.layout.grouping import pruned
from hfpn_studio.layout.scaling import packed, to_scale
from hfpn_studio.model import ArcKey, Net
from hfpn_studio.model.elements import ArcKind
from hfpn_studio.project import Layout, Route, Subnet

_LOTTERY = "\0"  # a page that no file has
_MOST_DEPTH = 100
_DRAWN_AS: dict[EdgeKind, tuple[ArcKind, ...]] = {
    "input": ("input",),
    "reset": ("input",),
    "output": ("output",),
    "read": ("activator",),
    "above": ("activator",),
    "inhibitor": ("inhibitor",),
    "at most": ("inhibitor",),
    "equal": ("activator", "inhibitor"),
    "modifier": ("modifier",),
}


def layout_of(source: Source, net: Net, names: dict[str, str], notes: list[str], lottery: list[str]) -> Layout:
    """Empty if the file has neither coordinates nor pages. `names` has the element for the key of each node."""
    drawing = _Drawing(source, net, names)
    drawing.spots |= {name: graphic for name, (_, graphic) in zip(notes, source.notes, strict=True)}
    drawing.spots |= dict.fromkeys(lottery, Graphic(_LOTTERY, None))
    if not any(graphic.page or graphic.at for graphic in drawing.spots.values()):
        return Layout()
    drawing.keep_arcs_on_their_pages()
    return drawing.layout(source.pages | {_LOTTERY: Page("Choice by weight", "")})


class _Drawing:
    def __init__(self, source: Source, net: Net, names: dict[str, str]) -> None:
        self._net, self._alias_keys = net, _free_keys(net, "alias")
        self.spots = {names[key]: transition.graphic for key, transition in source.transitions.items()}
        self._aliases: dict[str, str] = {}
        self._routes: dict[ArcKey, Route] = {}
        used = defaultdict[str, set[int]](set)
        for edge in source.edges:
            used[edge.place].add(edge.graphic)
        copies: dict[tuple[str, int], str] = {}
        for key, place in source.places.items():
            # A copy without arcs is most often the border of a page, which has no meaning here.
            first, *others = sorted(used[key]) or [0]
            self.spots[names[key]] = place.graphics[first] if place.graphics else Graphic("", None)
            copies |= {(key, other): self._add_alias(names[key], place.graphics[other]) for other in others}
        for edge in source.edges:
            for kind in _DRAWN_AS[edge.kind]:
                alias = copies.get((edge.place, edge.graphic))
                route = Route(names[edge.transition], kind, names[edge.place], alias, edge.bends)
                self._routes.setdefault(route.key, route)

    def _add_alias(self, entity: str, graphic: Graphic) -> str:
        key = next(self._alias_keys)
        self._aliases[key], self.spots[key] = entity, graphic
        return key

    def _diagram(self) -> Diagram:
        return diagram_of(self._net, Layout(aliases=self._aliases, routes=tuple(self._routes.values())), hubs=False)

    def keep_arcs_on_their_pages(self) -> None:
        """An arc that would leave the page of its process ends at an alias there."""
        copies = {(self._aliases.get(spot, spot), graphic.page): spot for spot, graphic in self.spots.items()}
        for link in self._diagram().links:
            page, entity = self.spots[link.process].page, link.arc.entity
            if self.spots.setdefault(link.spot, Graphic(page, None)).page != page:
                if (entity, page) not in copies:
                    copies[entity, page] = self._add_alias(entity, Graphic(page, None))
                spot = copies[entity, page]
                self._routes[link.key] = Route(*link.key, alias=None if spot == entity else spot)

    def layout(self, pages: dict[str, Page]) -> Layout:
        whole, members = self._diagram(), defaultdict[str, list[str]](list)
        for spot, graphic in self.spots.items():
            members[graphic.page].append(spot)
        if list(members) == [""]:
            drawn = self._page(whole, members[""])
            if not drawn.positions:
                return Layout()
            drawn = arrange(whole, drawn)
            return pruned(self._net, replace(drawn, aliases=self._aliases))
        sheets = {}
        for page, spots in members.items():
            nodes = {spot: whole.nodes[spot] for spot in spots if spot in whole.nodes}
            notes = {spot: whole.notes[spot] for spot in spots if spot in whole.notes}
            part = Diagram(nodes, [link for link in whole.links if link.process in nodes], notes)
            sheets[page] = arrange(part, self._page(part, spots))
        inner = defaultdict[str, list[str]](list)
        for page, (_, parent) in pages.items():
            inner[parent].append(page)
        subnets: dict[str, Subnet] = {}
        keys = dict(zip(pages, _free_keys(self._net, "subnet"), strict=False))

        def gathered(page: str, depth: int) -> Layout:
            """The page, followed by those under it. What lies deeper, or under no page, is placed on opening."""
            below = inner[page] if depth < _MOST_DEPTH else []
            if page:
                held = (*members.get(page, ()), *(keys[other] for other in below))
                subnets[keys[page]] = Subnet(pages[page].title or "subnet", held, collapsed=page == _LOTTERY)
            return packed([sheets.get(page, Layout()), *(gathered(other, depth + 1) for other in below)])

        drawn = gathered("", 0)
        return pruned(self._net, replace(drawn, aliases=self._aliases, subnets=subnets))

    def _page(self, diagram: Diagram, spots: list[str]) -> Layout:
        positions = {spot: at for spot in spots if (at := self.spots[spot].at)}
        routes = tuple(route for route in self._routes.values() if route.process in diagram.nodes)
        return to_scale(diagram, Layout(positions, routes=routes))


def _free_keys(net: Net, stem: str) -> Iterator[str]:
    return (key for number in count(1) if (key := f"{stem} #{number}") not in net)
