"""Edits of the drawing alone: places, bends, labels, colours, aliases and subnets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from hfpn_studio.editing.names import free_names, numbered
from hfpn_studio.editing.parts import element_at
from hfpn_studio.errors import HfpnError
from hfpn_studio.layout import Part, arrange, diagram_of
from hfpn_studio.layout.grouping import centre_of, parents_of, pruned, spots_in, with_members
from hfpn_studio.layout.placement import Sheet, snapped
from hfpn_studio.model import ArcKey, Entity, Signal
from hfpn_studio.project import Layout, Point, Project, Route, Subnet

Edge = Literal["left", "centre", "right", "top", "middle", "bottom"]


def route_of(layout: Layout, key: ArcKey) -> Route:
    return next((route for route in layout.routes if route.process == key.process and route.key == key), Route(*key))


def reroute(project: Project, key: ArcKey, **changes: Any) -> None:
    layout = project.layout
    new, routes = replace(old := route_of(layout, key), **changes), list(layout.routes)
    at = routes.index(old) if old in routes else len(routes)
    routes[at : at + 1] = [new] * (new != Route(*key))
    project.layout = replace(layout, routes=tuple(routes))


def shifted(layout: Layout, parts: Iterable[Part], by: Point) -> Layout:
    """An arc's bends move too, if both of its ends do."""

    def moved(point: Point) -> Point:
        return round(point[0] + by[0], 2), round(point[1] + by[1], 2)

    positions = {spot: moved(layout.positions[spot]) for spot in spots_in(layout, parts)}
    routes = (
        replace(route, bends=tuple(map(moved, route.bends)))
        if route.process in positions and (route.alias or route.entity) in positions
        else route
        for route in layout.routes
    )
    return replace(layout, positions=layout.positions | positions, routes=tuple(routes))


def move(project: Project, parts: Iterable[Part], by: Point) -> None:
    project.layout = shifted(project.layout, parts, by)


def _centres(layout: Layout, parts: Iterable[Part], least: int) -> dict[str, Point]:
    """Of the outermost parts: a member goes with its subnet."""
    spots = [part for part in parts if isinstance(part, str) and spots_in(layout, [part])]
    inner = {member for spot in spots for member in with_members(layout, [spot])[1:]}
    centres = {spot: centre_of(layout, [spot]) for spot in spots if spot not in inner}
    if len(centres) < least:
        raise HfpnError(f"Select at least {least} nodes first.")
    return centres


def _put(project: Project, centres: Mapping[str, Point], axis: int, coordinates: Mapping[str, float]) -> None:
    layout, positions = project.layout, {}
    for part, coordinate in coordinates.items():
        for spot in spots_in(layout, [part]):
            point = list(layout.positions[spot])
            point[axis] = round(point[axis] + coordinate - centres[part][axis], 2)
            positions[spot] = point[0], point[1]
    project.layout = replace(layout, positions=layout.positions | positions)


def align(project: Project, parts: Iterable[Part], edge: Edge) -> None:
    """Line up centres, so that the arcs between them run straight."""
    centres, axis = _centres(project.layout, parts, 2), int(edge in ("top", "middle", "bottom"))
    low, high = (extreme(point[axis] for point in centres.values()) for extreme in (min, max))
    line = {"left": low, "top": low, "right": high, "bottom": high}.get(edge, snapped((low + high) / 2))
    _put(project, centres, axis, dict.fromkeys(centres, line))


def distribute(project: Project, parts: Iterable[Part], axis: int) -> None:
    """Space evenly between the two outermost, across (0) or down (1)."""
    centres = _centres(project.layout, parts, 3)
    order = sorted(centres, key=lambda part: centres[part][axis])
    low, high = centres[order[0]][axis], centres[order[-1]][axis]
    _put(project, centres, axis, {part: low + (high - low) * at / (len(order) - 1) for at, part in enumerate(order)})


def move_label(project: Project, spot: str, offset: Point | None) -> None:
    """With no offset, the label finds its own place again."""
    project.layout = replace(project.layout, labels=_set(project.layout.labels, [spot], offset))


def paint(project: Project, parts: Iterable[Part], colour: str | None) -> None:
    spots = []
    for part in parts:
        if isinstance(part, ArcKey):
            reroute(project, part, colour=colour)
        elif part in project.layout.positions or part in project.layout.subnets:
            spots.append(part)
    project.layout = replace(project.layout, colours=_set(project.layout.colours, spots, colour))


def _set(mapping: dict[str, Any], keys: Sequence[str], value: object) -> dict[str, Any]:
    return {key: own for key, own in (mapping | dict.fromkeys(keys, value)).items() if own is not None}


def straighten(project: Project, parts: Iterable[Part]) -> None:
    """Drop the bends of these arcs, and let these nodes' labels find their own places."""
    for part in parts:
        if isinstance(part, ArcKey):
            reroute(project, part, bends=())
        else:
            move_label(project, part, None)


def add_aliases(project: Project, parts: Iterable[Part]) -> list[str]:
    """Draw entities and signals once more, and return the keys of the copies.

    For an arc, the copy is drawn beside its process and takes the arc, which is then short.
    """
    layout, aliases = project.layout, dict[str, str]()
    sheet, routes, keys = (
        Sheet(layout.positions),
        {route.key: route for route in layout.routes},
        free_names(project, "alias #"),
    )
    for part, key in zip(parts, keys, strict=False):
        spot = part.entity if isinstance(part, ArcKey) else part
        if not isinstance(element := element_at(project, spot), Entity | Signal):
            raise HfpnError("Only an entity or a signal can be drawn in several places. Select one.")
        near = complex(*layout.positions[spot]) + 60 + 60j
        if isinstance(part, ArcKey):
            process = complex(*layout.positions[part.process])
            way = complex(*layout.positions[spot]) - process or 1
            near = process + 80 * way / abs(way)
            routes[part] = replace(routes.get(part, Route(*part)), alias=key, bends=())
        aliases[key] = element.name
        sheet.put(key, next(sheet.free_spots((near.real, near.imag))))
    project.layout = replace(
        layout, positions=sheet.positions, aliases=layout.aliases | aliases, routes=tuple(routes.values())
    )
    return list(aliases)


def group(project: Project, parts: Iterable[Part], title: str = "") -> str:
    """Make a subnet of the parts, inside the one that holds them all, and return its key."""
    layout = project.layout
    members, parents = tuple(_centres(layout, parts, 1)), parents_of(layout)
    key, around = numbered(project, "subnet #"), {parents.get(member) for member in members}
    subnets = {
        own: replace(s, members=tuple(m for m in s.members if m not in members) + (key,) * (around == {own}))
        for own, s in layout.subnets.items()
    }
    subnets[key] = Subnet(title or f"Subnet {key.rpartition('#')[2]}", members)
    project.layout = pruned(project.net, replace(layout, subnets=subnets))
    return key


def ungroup(project: Project, key: str) -> tuple[str, ...]:
    """Dissolve a subnet, and return its members."""
    subnets = dict(project.layout.subnets)
    members = subnets.pop(key).members
    for own, subnet in subnets.items():
        if key in subnet.members:
            subnets[own] = replace(subnet, members=(*subnet.members, *members))
    project.layout = pruned(project.net, replace(project.layout, subnets=subnets))
    return members


def update_subnet(project: Project, key: str, **changes: Any) -> None:
    subnets = project.layout.subnets
    project.layout = replace(project.layout, subnets=subnets | {key: replace(subnets[key], **changes)})


def complete_layouts(project: Project) -> None:
    """Place whatever lacks a position, in every net. The editor relies on that."""
    for net in project.nets:
        layout = pruned(net, project.layouts.get(net, Layout()))
        project.layouts[net] = arrange(diagram_of(net, layout), layout)


def laid_out(project: Project, parts: Iterable[Part] | None = None) -> Layout:
    """The layout with these parts, or all, placed automatically."""
    layout = project.layout
    free = set(layout.positions if parts is None else spots_in(layout, parts))
    rest = replace(
        layout,
        positions={spot: point for spot, point in layout.positions.items() if spot not in free},
        labels={spot: offset for spot, offset in layout.labels.items() if spot not in free},
        routes=tuple(replace(r, bends=()) if {r.process, r.alias or r.entity} & free else r for r in layout.routes),
    )
    return pruned(project.net, arrange(diagram_of(project.net, rest), rest))
