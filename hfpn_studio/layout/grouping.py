"""Subnets, and the upkeep of a layout whose net has changed."""

from collections.abc import Iterable

from msgspec.structs import replace

from hfpn_studio.layout.diagram import Node, Part
from hfpn_studio.model import Entity, Net, Note, Process, Signal
from hfpn_studio.project import Layout, Point, Route, Subnet

FARTHEST = 1e7  # pixels from the origin; what lies beyond could not be painted, and is placed anew


def parents_of(layout: Layout) -> dict[str, str]:
    """The subnet of each member that has one."""
    return {member: key for key, subnet in layout.subnets.items() for member in subnet.members}


def with_members(layout: Layout, spots: Iterable[str]) -> list[str]:
    """The spots and all that their subnets hold, each subnet before its members."""
    found = dict.fromkeys(spots)
    queue = list(found)
    for spot in queue:
        if spot in layout.subnets:
            inner = [member for member in layout.subnets[spot].members if member not in found]
            found.update(dict.fromkeys(inner))
            queue += inner
    return queue


def spots_in(layout: Layout, parts: Iterable[Part]) -> list[str]:
    """The parts that have a position, and such members of the subnets among them."""
    spots = with_members(layout, (part for part in parts if isinstance(part, str)))
    return [spot for spot in spots if spot in layout.positions]


def centre_of(layout: Layout, parts: Iterable[Part]) -> Point:
    xs, ys = zip(*(layout.positions[spot] for spot in spots_in(layout, parts)), strict=True)
    return (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2


def pruned(net: Net, layout: Layout) -> Layout:
    """Without whatever refers to nothing. Each member is then in one subnet, and no subnet is empty or in itself."""
    drawn = {element.name: element for element in net if isinstance(element, Node | Note)}
    aliases = {
        key: name
        for key, name in layout.aliases.items()
        if isinstance(drawn.get(name), Entity | Signal) and key not in net
    }
    spots = drawn.keys() | aliases.keys()
    subnets = _nested({key: subnet for key, subnet in layout.subnets.items() if key not in net}, spots)
    routes = (
        route if aliases.get(route.alias or "") == route.entity else replace(route, alias=None)
        for route in layout.routes
        if isinstance(drawn.get(route.process), Process) and route.entity in drawn and all(map(_near, route.bends))
    )
    return Layout(
        positions={spot: point for spot, point in layout.positions.items() if spot in spots and _near(point)},
        labels={spot: by for spot, by in layout.labels.items() if (spot in spots or spot in subnets) and _near(by)},
        colours={spot: colour for spot, colour in layout.colours.items() if spot in spots or spot in subnets},
        aliases=aliases,
        subnets=subnets,
        routes=tuple({route.key: route for route in routes if route != Route(*route.key)}.values()),
    )


def _near(point: Point) -> bool:
    return abs(point[0]) <= FARTHEST and abs(point[1]) <= FARTHEST


def _nested(subnets: dict[str, Subnet], spots: set[str]) -> dict[str, Subnet]:
    parents: dict[str, str] = {}
    for key, subnet in subnets.items():
        around = {key}
        outer = key
        while outer in parents:
            around.add(outer := parents[outer])
        for member in subnet.members:
            if member not in around and (member in spots or member in subnets):
                parents.setdefault(member, key)
    filled = set(spots)
    for spot in spots:
        while spot in parents and parents[spot] not in filled:
            filled.add(spot := parents[spot])
    return {
        key: replace(
            subnet, members=tuple(m for m in dict.fromkeys(subnet.members) if parents.get(m) == key and m in filled)
        )
        for key, subnet in subnets.items()
        if key in filled
    }
