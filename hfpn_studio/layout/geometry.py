"""Points, boxes and straight arcs. Lengths are pixels at 100% zoom, and y grows downwards."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hfpn_studio.arrays import Mask
from hfpn_studio.project import Point

NODE_RADIUS = 16.0
SPACING = 60.0  # the least distance from a placed node to any other
GRID = 20.0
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

    def touches(self, box: "Box") -> bool:
        return self.left <= box.right and box.left <= self.right and self.top <= box.bottom and box.top <= self.bottom

    def grown(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


def touches(starts: Any, ends: Any, points: Any) -> Mask:
    """Whether each segment would touch a node at each point. All three are complex, and broadcast."""
    along, offset = ends - starts, points - starts
    share = (offset * np.conj(along)).real / np.maximum(along.real**2 + along.imag**2, 1e-12)
    gap = offset - np.minimum(np.maximum(share, 0), 1) * along
    return gap.real**2 + gap.imag**2 < _CLEARANCE**2


def cross(a: Any, b: Any, c: Any, d: Any) -> Mask:
    """Whether the segment from a to b crosses that from c to d. Those with a common end do not."""
    first, second = np.conj(b - a), np.conj(d - c)
    apart = ((c - a) * first).imag * ((d - a) * first).imag < 0
    return apart & (((a - c) * second).imag * ((b - c) * second).imag < 0) & (b != d) & (b != c) & (a != d)


def obstructions(positions: Mapping[str, Point], arcs: Iterable[tuple[str, str]]) -> list[tuple[str, str, str]]:
    """(from, to, node) wherever an arc runs through a node that is not one of its ends."""
    names, points = list(positions), np.array([complex(*point) for point in positions.values()])
    return [
        (start, end, names[index])
        for start, end in arcs
        for index in np.flatnonzero(touches(complex(*positions[start]), complex(*positions[end]), points))
        if names[index] not in (start, end)
    ]
