"""Coordinates from other tools, whose nodes and labels are smaller than ours."""

import cmath
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.layout.diagram import Diagram
from hfpn_studio.layout.footprints import HEIGHT, shelved, widths_of
from hfpn_studio.layout.geometry import NODE_RADIUS
from hfpn_studio.layout.placement import SPACING, Sheet
from hfpn_studio.project import Layout, Point

_WIDEST_GAP = 130.0  # between usual neighbours; long labels do not spread a drawing further
_NEAREST = 2 * NODE_RADIUS + 8
_SHARPEST = 0.75 * cmath.pi
_PAGE_MARGIN = 260.0, 160.0


def to_scale(diagram: Diagram, layout: Layout) -> Layout:
    """Scaled so that its nodes and labels have room. Nodes that were drawn on each other are moved apart.

    Where most nodes share their positions, as in files that a program wrote, there is no drawing to keep.
    """
    spots = [spot for spot in layout.positions if spot in diagram.nodes]
    distinct = list({layout.positions[spot]: spot for spot in spots}.values())
    if not spots or 3 * len(distinct) < 2 * len(spots):
        return replace(layout, positions={}, routes=tuple(replace(route, bends=()) for route in layout.routes))
    points = np.array([layout.positions[spot] for spot in distinct])
    layout = moved(layout, _factor(points, widths_of(diagram.nodes[spot] for spot in distinct)), (0, 0))
    sheet = Sheet({})
    crowded = []
    for spot in spots:
        if sheet.has_room(layout.positions[spot], _NEAREST):
            sheet.put(spot, layout.positions[spot])
        else:
            crowded.append(spot)
    for spot in crowded:
        sheet.put(spot, next(sheet.free_spots(layout.positions[spot])))
    positions, routes = layout.positions | sheet.positions, []
    for route in layout.routes:
        ends = [complex(*positions[end]) for end in (route.process, route.alias or route.entity) if end in positions]
        clear = [bend for bend in route.bends if all(abs(complex(*bend) - end) > _NEAREST for end in ends)]
        start, end = ends[:: 1 if route.kind == "output" else -1] if len(ends) == 2 else (0j, 0j)
        sound = start != end and not _doubles_back([start, *(complex(*bend) for bend in clear), end])
        routes.append(replace(route, bends=tuple(clear) if sound else ()))
    return replace(layout, positions=positions, routes=tuple(routes))


def _doubles_back(path: list[complex]) -> bool:
    """Such bends were left behind when their nodes were moved."""
    steps = [b - a for a, b in pairwise(path) if a != b]
    return any(abs(cmath.phase(b / a)) > _SHARPEST for a, b in pairwise(steps))


def _factor(points: Floats, widths: Floats) -> float:
    from scipy.spatial import KDTree

    if len(points) < 2:
        return 1.0
    distances, near = (own[:, 1:] for own in KDTree(points).query(points, min(len(points), 6)))
    across, down = np.moveaxis(np.abs(points[near] - points[:, None]), -1, 0)
    with np.errstate(divide="ignore"):
        for_labels = np.minimum((widths[near] + widths[:, None]) / 2 / across, HEIGHT / down)
    needed = np.maximum(for_labels, SPACING / distances).max(axis=1)
    enough, widest = float(np.quantile(needed, 0.85)), _WIDEST_GAP / float(np.median(distances[:, 0]))
    return min(enough, max(widest, 1.0)) if enough > 1 else max(enough, min(widest, 1.0))


def moved(layout: Layout, factor: float, shift: Point) -> Layout:
    def place(point: Point) -> Point:
        return round(point[0] * factor + shift[0], 1), round(point[1] * factor + shift[1], 1)

    return replace(
        layout,
        positions={spot: place(point) for spot, point in layout.positions.items()},
        routes=tuple(replace(route, bends=tuple(map(place, route.bends))) for route in layout.routes),
    )


def packed(layouts: Sequence[Layout]) -> Layout:
    """The positions and routes of several pages, with room for a frame round each."""
    layouts = [layout for layout in layouts if layout.positions]
    points = [
        np.array([*layout.positions.values(), *(bend for route in layout.routes for bend in route.bends)])
        for layout in layouts
    ]
    corners = shelved([tuple(np.ptp(own, axis=0) + _PAGE_MARGIN) for own in points])
    pages = [
        moved(layout, 1, tuple((corner - own.min(axis=0)).tolist()))
        for layout, own, corner in zip(layouts, points, corners, strict=True)
    ]
    positions = {spot: point for page in pages for spot, point in page.positions.items()}
    return Layout(positions, routes=tuple(route for page in pages for route in page.routes))
