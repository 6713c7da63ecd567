"""Points, boxes and straight arcs. Lengths are pixels at 100% zoom, and y grows downwards."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.project import Point

NODE_RADIUS = 16.0
_CLEARANCE = NODE_RADIUS + 6


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, box: "Box") -> bool:
        return self.left <= box.left and self.top <= box.top and box.right <= self.right and box.bottom <= self.bottom

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


def passes_near(starts: Floats, ends: Floats, points: Floats) -> Mask:
    """Whether each segment would touch a node at each point. All three broadcast, with (x, y) last."""
    along, offset = ends - starts, points - starts
    share = (offset * along).sum(axis=-1) / np.maximum((along * along).sum(axis=-1), 1e-12)
    gap = offset - np.clip(share, 0, 1)[..., None] * along
    return (gap * gap).sum(axis=-1) < _CLEARANCE**2


def obstructions(positions: Mapping[str, Point], arcs: Iterable[tuple[str, str]]) -> list[tuple[str, str, str]]:
    """(from, to, node) wherever an arc runs through a node that is not one of its ends."""
    names, points = list(positions), np.array(list(positions.values()))
    return [
        (start, end, names[index])
        for start, end in arcs
        for index in np.flatnonzero(passes_near(np.array(positions[start]), np.array(positions[end]), points))
        if names[index] not in (start, end)
    ]
