"""The last touches to a drawing: each node that is in the way moves to the nearby spot where it is least so."""

import math

import numpy as np
from numpy.typing import NDArray

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.layout.footprints import HEIGHT
from hfpn_studio.layout.geometry import GRID, SPACING, cross, touches

Points = NDArray[np.complex128]

_SWEEPS, _MOST_NEIGHBOURS = 5, 30
_MOST_TESTS = 30_000_000  # of an arc against a node or another arc; a hopeless tangle is left as it is
_THROUGH, _COVERED, _CROSSED = 4.0, 2.0, 1.0  # an arc through a node, a label on another, and two arcs crossing
_TURNS = np.arange(1, 37)
_SPIRAL = np.sqrt(_TURNS / len(_TURNS)) * np.exp(1j * math.pi * (3 - math.sqrt(5)) * _TURNS)


def untangled(start: Floats, widths: Floats, arcs: Ints, movable: list[int], length: float) -> Floats:
    """(node, 2), on the grid where they moved. `length` is that of a good arc."""
    points: Points = (start[:, 0] + 1j * start[:, 1]).astype(np.complex128)
    neighbours = [list[int]() for _ in start]
    for a, b in arcs.tolist():
        neighbours[a].append(b)
        neighbours[b].append(a)
    drawing = _Drawing(points, widths, arcs)
    waiting = [own for own in movable if 0 < len(neighbours[own]) <= _MOST_NEIGHBOURS]
    for sweep in range(_SWEEPS):
        spiral = length * 1j ** (0.7 * sweep) * _SPIRAL
        waiting = [
            own
            for own in waiting
            if drawing.tests < _MOST_TESTS and drawing.improve(own, neighbours[own], spiral, length)
        ]
    return np.column_stack([points.real, points.imag])


class _Drawing:
    def __init__(self, points: Points, widths: Floats, arcs: Ints) -> None:
        self._points, self._widths, self._arcs = points, widths, arcs
        self.tests = 0

    def improve(self, own: int, neighbours: list[int], spiral: Points, length: float) -> bool:
        """Whether the node was in the way."""
        here, ends = self._points[own], self._points[neighbours]
        if not self._faults(own, ends, np.array([here]))[0]:
            return False
        # Most of the spots are among its neighbours, which may be on the other side of an arc.
        spots = np.concatenate([here + 0.9 * spiral[::2], ends.mean() + 1.4 * spiral])
        spots = np.concatenate([[here], np.round(spots / GRID) * GRID])
        stretch = ((np.abs(spots[:, None] - ends) / length - 1) ** 2).sum(axis=1)
        self._points[own] = spots[np.argmin(self._faults(own, ends, spots) + stretch)]
        return True

    def _faults(self, own: int, ends: Points, spots: Points) -> Floats:
        """What the node would spoil at each spot."""
        points, (first, second) = self._points, self._arcs.T
        reach, x, y = np.concatenate([spots, ends]), points.real, points.imag
        margin = (self._widths + self._widths[own]) / 2 + SPACING
        # A bit for each side on which a node lies outside all that matters here.
        sides = (x < reach.real.min() - margin) + 2 * (x > reach.real.max() + margin)
        sides += 4 * (y < reach.imag.min() - SPACING) + 8 * (y > reach.imag.max() + SPACING)
        sides[own] = 15
        foreign = ((sides[first] & sides[second]) == 0) & (first != own) & (second != own)
        starts, stops, near = points[first[foreign]], points[second[foreign]], np.flatnonzero(sides == 0)
        self.tests += len(points) + len(spots) * (1 + len(ends)) * (len(starts) + len(near))
        offsets, spots, ends = spots[:, None] - points[near], spots[:, None, None], ends[:, None]
        covered = (np.abs(offsets.real) < margin[near] - SPACING) & (np.abs(offsets.imag) < HEIGHT)
        through = touches(starts, stops, spots).sum(axis=(1, 2))
        through += (touches(spots, ends, points[near]) & (ends != points[near])).sum(axis=(1, 2))
        crossed = cross(spots, ends, starts, stops).sum(axis=(1, 2))
        faults = _THROUGH * through + _COVERED * covered.sum(axis=1) + _CROSSED * crossed
        return faults + 1e6 * (np.abs(offsets) < SPACING).any(axis=1)
