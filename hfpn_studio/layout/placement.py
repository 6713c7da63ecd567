"""Positions for whatever a layout lacks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.layout.diagram import Diagram
from hfpn_studio.layout.geometry import Point, passes_near
from hfpn_studio.project import Layout

if TYPE_CHECKING:
    import networkx as nx

SPACING = 60.0  # the least distance from a placed node to any other
NOTE_WIDTH = 260.0
GRID = 20.0
_ARC_LENGTH = 105.0
_SMALL = 300  # nodes; up to here, arcs are moved off nodes, which takes quadratic time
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

    def has_room(self, spot: Point) -> bool:
        column, row = _square(spot)
        for across in (0, -1, 1):
            for down in (0, -1, 1):
                others = self._squares.get((column + across, row + down))
                if others and any(math.dist(spot, other) < SPACING for other in others.values()):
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
            height = 20.0 + 18.0 * sum(1 + len(line) // 30 for line in note.text.split("\n"))
            sheet.put(name, (left + NOTE_WIDTH / 2, top + height / 2))
            top += height + GRID
    return replace(layout, positions=sheet.positions)


def _place_nodes(diagram: Diagram, sheet: Sheet, missing: list[str]) -> None:
    import networkx as nx

    from hfpn_studio.layout.shapes import shape_of

    graph = nx.Graph()
    graph.add_nodes_from(diagram.nodes)
    graph.add_edges_from(link.ends for link in diagram.links)
    small, order, loose = len(graph) <= _SMALL, {name: n for n, name in enumerate(graph)}, []
    for members in nx.connected_components(graph):
        names = sorted(members, key=order.__getitem__)
        anchors = [name for name in names if name in sheet.positions]
        if 2 * len(anchors) >= len(names):
            _grow(graph, sheet, anchors)
            continue
        # A subgraph view would list its nodes in the order of a set, which changes from run to run.
        part = nx.Graph()
        part.add_nodes_from(names)
        part.add_edges_from(graph.edges(names))
        shape = dict(zip(names, _ARC_LENGTH * shape_of(part, 300 if small else min(100, 2 * len(part))), strict=True))
        if anchors:
            _put_shape(sheet, shape, np.mean([sheet.positions[a] - shape[a] for a in anchors], axis=0))
        else:
            loose.append(shape)
    _shelve(sheet, loose)
    if small and graph.number_of_edges():
        _clear_arcs(graph, sheet, missing)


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


def _shelve(sheet: Sheet, shapes: list[dict[str, Floats]]) -> None:
    """Set unconnected parts in rows, tallest first, on a page a little wider than it is tall."""
    points = [np.array(list(shape.values())) for shape in shapes]
    sizes = [np.ptp(own, axis=0) + _ARC_LENGTH for own in points]
    page = math.sqrt(1.3 * sum(width * height for width, height in sizes))
    left, y = sheet.corner()
    x, row_height = left, 0.0
    for index in sorted(range(len(shapes)), key=lambda index: -round(sizes[index][1])):
        width, height = sizes[index]
        if x > left and x + width > left + page:
            x, y, row_height = left, y + row_height, 0.0
        _put_shape(sheet, shapes[index], (x, y) - points[index].min(axis=0))
        x, row_height = x + width, max(row_height, height)


def _clear_arcs(graph: nx.Graph, sheet: Sheet, movable: list[str]) -> None:
    """Move a node that lies on an arc, or whose arc runs through a node, to a nearby spot where less does."""
    index = {name: number for number, name in enumerate(graph)}
    points = np.array([sheet.positions[name] for name in graph])
    edges = np.array([(index[a], index[b]) for a, b in graph.edges])
    for name in movable * 2:
        own, neighbours = index[name], [index[other] for other in graph[name]]
        foreign, others = edges[(edges != own).all(axis=1)], np.delete(points, own, axis=0)
        spot, least = sheet.lift(name), math.inf
        for candidate in chain([spot], islice(sheet.free_spots(spot), 16)):
            here = np.array(candidate)
            lies_on = passes_near(points[foreign[:, 0]], points[foreign[:, 1]], here).sum()
            runs_through = passes_near(here, points[neighbours, None], others).sum() - len(neighbours)
            if lies_on + runs_through < least:
                spot, least = candidate, lies_on + runs_through
            if not least:
                break
        sheet.put(name, spot)
        points[own] = spot
