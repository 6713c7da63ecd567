"""The side of each node on which its label hides least."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from hfpn_studio.layout.geometry import Box, Point

_CELL = 6.0
_GAP = 3.0
_REACH = 900.0  # of a longer arc only the ends are marked, so that the cost stays linear in the arcs
# In order of preference. The last slide along the top or the bottom, to get out of an arc's way.
_SIDES = (
    *((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)),
    *((across * way, down) for across in (0.4, 0.8) for down in (1, -1) for way in (1, -1)),
)
_ARC, _SOLID = 1, 4  # what it costs to cover a cell


def place_labels(
    nodes: Mapping[str, Box], sizes: Mapping[str, Point], arcs: Iterable[Sequence[Point]], fixed: Iterable[Box] = ()
) -> dict[str, Box]:
    """A box for each label of (width, height) in `sizes`. Earlier labels have the first choice.

    `arcs` are lines through points, and `fixed` is any other text.
    """
    taken: Counter[tuple[int, int]] = Counter()
    for points in arcs:
        taken.update(dict.fromkeys((cell for ends in pairwise(points) for cell in _cells_along(*ends)), _ARC))
    for node in (*nodes.values(), *fixed):
        taken.update(dict.fromkeys(_cells_in(node), _SOLID))
    placed = {}
    for name, size in sizes.items():
        least, own = math.inf, _cells_in(nodes[name])
        for side in _SIDES:
            box = _beside(nodes[name], size, side)
            cost = sum(taken.get(cell, 0) for cell in _cells_in(box) - own)
            if cost < least:
                least, placed[name] = cost, box
            if not cost:
                break
        taken.update(dict.fromkeys(_cells_in(placed[name]), _SOLID))
    return placed


def _beside(node: Box, size: Point, side: Point) -> Box:
    (width, height), (across, down) = size, side
    # At a corner a label tucks in, and is then no further from the node than at a side.
    gap = 0.0 if abs(across * down) == 1 else _GAP
    x = (node.left + node.right) / 2 + across * ((node.right - node.left + width) / 2 + gap + 2)
    y = (node.top + node.bottom) / 2 + down * ((node.bottom - node.top + height) / 2 + gap)
    return Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def _cells_in(box: Box) -> set[tuple[int, int]]:
    left, top, right, bottom = (int(edge // _CELL) for edge in box)
    return {(x, y) for x in range(left, right + 1) for y in range(top, bottom + 1)}


def _cells_along(start: Point, end: Point) -> set[tuple[int, int]]:
    length = math.dist(start, end)
    count = max(1, int(length / _CELL * 2))
    steps = range(count + 1) if length <= _REACH else [*range(40), *range(count - 40, count + 1)]
    dx, dy = (end[0] - start[0]) / count, (end[1] - start[1]) / count
    return {(int((start[0] + dx * step) // _CELL), int((start[1] + dy * step) // _CELL)) for step in steps}
