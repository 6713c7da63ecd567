"""Positions for whatever a layout lacks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.layout.diagram import Diagram
from hfpn_studio.layout.footprints import NOTE_WIDTH, SCREEN, shelved, size_of, widths_of
from hfpn_studio.layout.geometry import GRID, SPACING, Point
from hfpn_studio.layout.untangling import untangled
from hfpn_studio.project import Layout, Route

if TYPE_CHECKING:
    import networkx as nx

_ARC_LENGTH = 105.0
_SMALL = 150  # nodes in a part whose shape is refined at length
_MOST_TIES = 3
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Sheet:
    """The nodes placed so far, filed by square so that a spot is checked in constant time."""

    def __init__(self, given: dict[str, Point]) -> None:
        self.positions: dict[str, Point] = {}
        self._squares: dict[tuple[int, int], dict[str, Point]] = {}
        self._crowds: dict[tuple[int, int], float] = {}  # how far the last search from a square had to go
        for name, point in given.items():
            self.put(name, point)

    def put(self, name: str, point: Point) -> None:
        self.positions[name] = point
        self._squares.setdefault(_square(point), {})[name] = point

    def lift(self, name: str) -> Point:
        return self._squares[_square(self.positions[name])].pop(name)

    def free_spots(self, near: Point | Floats) -> Iterator[Point]:
        """Grid points with room for a node, along a spiral whose stride grows to get out of a crowd."""
        x, y, turn = float(near[0]), float(near[1]), 0.0
        # Each search has its own phase, or all from one point would try the same few spots.
        square, angle = _square((x, y)), len(self.positions) * _GOLDEN_ANGLE
        while True:
            radius, angle = 0.6 * GRID * math.sqrt(turn), angle + _GOLDEN_ANGLE
            spot = snapped(x + radius * math.cos(angle)), snapped(y + radius * math.sin(angle))
            if self.has_room(spot):
                self._crowds[square] = turn
                yield spot
            turn = max(1 + 1.08 * turn, 0.6 * self._crowds.get(square, 0.0))

    def has_room(self, spot: Point, spacing: float = SPACING) -> bool:
        column, row = _square(spot)
        for across in (0, -1, 1):
            for down in (0, -1, 1):
                others = self._squares.get((column + across, row + down))
                if others and any(math.dist(spot, other) < spacing for other in others.values()):
                    return False
        return True

    def corner(self) -> Point:
        """Where something new can start: under everything, at the left."""
        xs, ys = zip(*self.positions.values() or [(0.0, -_ARC_LENGTH)], strict=True)
        return min(xs), max(ys) + _ARC_LENGTH


def _square(point: Point) -> tuple[int, int]:
    return int(point[0] // SPACING), int(point[1] // SPACING)


def snapped(coordinate: float) -> float:
    return round(coordinate / GRID) * GRID


def arrange(diagram: Diagram, layout: Layout | None = None) -> Layout:
    """A layout with every node and note of the diagram. What `layout` has placed stays where it is."""
    layout, names = layout or Layout(), {*diagram.nodes, *diagram.notes}
    sheet = Sheet({name: point for name, point in layout.positions.items() if name in names})
    if missing := [name for name in diagram.nodes if name not in sheet.positions]:
        _place_nodes(diagram, sheet, missing)
    left, top = sheet.corner()
    for name, note in diagram.notes.items():
        if name not in sheet.positions:
            height = size_of(note)[1]
            sheet.put(name, (left + NOTE_WIDTH / 2, top + height / 2))
            top += height + GRID
    return _with_aliases(diagram, replace(layout, positions=sheet.positions))


def _with_aliases(diagram: Diagram, layout: Layout) -> Layout:
    """Record those that the diagram gave to hubs."""
    new = {spot: node.name for spot, node in diagram.nodes.items() if spot != node.name and spot not in layout.aliases}
    routes = {route.key: route for route in layout.routes}
    for link in diagram.links:
        if link.spot in new:
            routes[link.key] = replace(routes.get(link.key, Route(*link.key)), alias=link.spot)
    return replace(layout, aliases=layout.aliases | new, routes=tuple(routes.values())) if new else layout


def _place_nodes(diagram: Diagram, sheet: Sheet, missing: list[str]) -> None:
    import networkx as nx

    from hfpn_studio.layout.shapes import shape_of

    graph = nx.Graph()
    graph.add_nodes_from(diagram.nodes)
    graph.add_edges_from(link.ends for link in diagram.links)
    order, loose = {name: number for number, name in enumerate(graph)}, []
    arcs = np.array([(order[a], order[b]) for a, b in graph.edges], int).reshape(-1, 2)
    for name, other in diagram.ties:
        if max(graph.degree[name], graph.degree[other] - 2) < _MOST_TIES or not graph.degree[name]:
            graph.add_edge(name, other)
    widths = dict(zip(graph, widths_of(diagram.nodes.values()), strict=True))
    # Long labels need longer arcs.
    length = max(_ARC_LENGTH, 60 + 0.42 * float(np.quantile(list(widths.values()), 0.75)))
    linked, alone = {end for link in diagram.links for end in link.ends}, []
    for members in nx.connected_components(graph):
        names = sorted(members, key=order.__getitem__)
        anchors = [name for name in names if name in sheet.positions]
        if 2 * len(anchors) >= len(names):
            _grow(graph, sheet, anchors)
            continue
        if len(names) == 1:
            alone += names
            continue
        # A subgraph view would list its nodes in the order of a set, which changes from run to run.
        part = nx.Graph()
        part.add_nodes_from(names)
        part.add_edges_from(graph.edges(names))
        sweeps = 300 if len(part) <= _SMALL and len(graph) <= 2 * _SMALL else min(80, 2 * len(part))
        points = length * _for_a_screen(shape_of(part, sweeps), 1.6 if length > _ARC_LENGTH else 1.0)
        shape = dict(zip(names, points, strict=True))
        if linked.isdisjoint(names):
            heights = dict(zip(names, points[:, 1], strict=True))
            shape = _table([names[n] for n in np.argsort(points[:, 0])], widths, heights)
        if anchors:
            _put_shape(sheet, shape, np.mean([sheet.positions[a] - shape[a] for a in anchors], axis=0))
        else:
            loose.append(shape)
    _shelve(sheet, [*loose, _table(alone, widths, order)] if alone else loose, widths)
    points, movable = np.array([sheet.positions[name] for name in graph]), [order[name] for name in missing]
    points = untangled(points, np.array(list(widths.values())), arcs, movable, length)
    for name in missing:
        sheet.lift(name)
        sheet.put(name, tuple(points[order[name]].tolist()))


def _for_a_screen(points: Floats, most: float) -> Floats:
    """Stretched from side to side, where labels need the room, unless it is wide already."""
    width, height = np.ptp(points, axis=0) + 1
    stretch = math.sqrt(min(max(1.3 * SCREEN * height / width, 1.0), most))
    return points * (stretch, 1 / stretch)


def _table(names: list[str], widths: dict[str, float], heights: Mapping[str, float]) -> dict[str, Floats]:
    """Nodes without arcs, column by column, each column in the order of `heights`."""
    across = GRID * math.ceil(max(_ARC_LENGTH, *(widths[name] + GRID for name in names)) / GRID)
    down = SPACING + GRID
    rows = max(1, round(math.sqrt(len(names) * across / down / SCREEN)))
    return {
        name: np.array([first // rows * across, row * down])
        for first in range(0, len(names), rows)
        for row, name in enumerate(sorted(names[first : first + rows], key=heights.__getitem__))
    }


def _grow(graph: nx.Graph, sheet: Sheet, anchors: list[str]) -> None:
    """Put each new node among its placed neighbours, working outwards."""
    queue = list(anchors)
    for placed in queue:
        for name in graph[placed]:
            if name not in sheet.positions:
                around = [sheet.positions[other] for other in graph[name] if other in sheet.positions]
                sheet.put(name, next(sheet.free_spots(np.mean(around, axis=0))))
                queue.append(name)


def _put_shape(sheet: Sheet, shape: dict[str, Floats], shift: Floats) -> None:
    for name, point in shape.items():
        if name not in sheet.positions:
            sheet.put(name, next(sheet.free_spots(point + shift)))


def _shelve(sheet: Sheet, shapes: list[dict[str, Floats]], widths: dict[str, float]) -> None:
    """Set unconnected parts in rows, tallest first."""
    boxes = []
    for shape in shapes:
        points, reach = np.array(list(shape.values())), np.array([(widths[name] / 2, 0) for name in shape])
        corner = (points - reach).min(axis=0)
        boxes.append((shape, corner, (points + reach).max(axis=0) - corner + (SPACING, _ARC_LENGTH)))
    boxes.sort(key=lambda box: -round(box[2][1] / GRID))
    origin = sheet.corner()
    for (shape, corner, _), at in zip(boxes, shelved([tuple(size) for *_, size in boxes]), strict=True):
        _put_shape(sheet, shape, GRID * np.round((np.add(origin, at) - corner) / GRID))
