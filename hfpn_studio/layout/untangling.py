"""The last touches to a drawing: each node that is in the way moves to the nearby spot where it is least so."""

import math

import numpy as np
from numpy.typing import NDArray

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.layout.footprints import HEIGHT
from hfpn_studio.layout.geometry import GRID, SPACING, cross, touches

Points = NDArray[np.complex128]

_SWEEPS, _MOST_MOVES = 5, 2_500
_THROUGH, _COVERED, _CROSSED = 4.0, 2.0, 1.0  # an arc through a node, a label on another, and two arcs crossing
_TURNS = np.arange(1, 37)
_SPIRAL = np.sqrt(_TURNS / len(_TURNS)) * np.exp(1j * math.pi * (3 - math.sqrt(5)) * _TURNS)


def untangled(start: Floats, widths: Floats, arcs: Ints, movable: list[int], length: float) -> Floats:
    """(node, 2), on the grid where they moved. `length` is that of a good arc."""
    points, neighbours = start @ (1, 1j), [list[int]() for _ in start]
    for a, b in arcs.tolist():
        neighbours[a].append(b)
        neighbours[b].append(a)
    waiting, moves = [own for own in movable if neighbours[own]], 0
    for sweep in range(_SWEEPS):
        troubled = []
        for own in waiting:
            if moves < _MOST_MOVES and _improve(
                points, widths, arcs, own, neighbours[own], length, 1j ** (0.7 * sweep)
            ):
                troubled.append(own)
                moves += 1
        waiting = troubled
    return np.column_stack([points.real, points.imag])


def _improve(
    points: Points, widths: Floats, arcs: Ints, own: int, neighbours: list[int], length: float, turn: complex
) -> bool:
    """Whether the node was in the way."""
    here, ends = points[own], points[neighbours]
    if not _faults(points, widths, arcs, own, ends, points[own : own + 1])[0]:
        return False
    # Half of the spots are among its neighbours, which may be on the other side of an arc.
    spots = np.concatenate([here + 0.9 * length * turn * _SPIRAL[::2], ends.mean() + 1.4 * length * turn * _SPIRAL])
    spots = np.concatenate([[here], np.round(spots / GRID) * GRID])
    stretch = ((np.abs(spots[:, None] - ends) / length - 1) ** 2).sum(axis=1)
    points[own] = spots[np.argmin(_faults(points, widths, arcs, own, ends, spots) + stretch)]
    return True


def _faults(points: Points, widths: Floats, arcs: Ints, own: int, ends: Points, spots: Points) -> Floats:
    """What the node would spoil at each spot."""
    reach, x, y = np.concatenate([spots, ends]), points.real, points.imag
    margin = (widths + widths[own]) / 2 + SPACING
    # A bit for each side on which a node lies outside all that matters here.
    sides = (x < reach.real.min() - margin) + 2 * (x > reach.real.max() + margin)
    sides += 4 * (y < reach.imag.min() - SPACING) + 8 * (y > reach.imag.max() + SPACING)
    sides[own] = 15
    first, second = arcs.T
    foreign = ((sides[first] & sides[second]) == 0) & (first != own) & (second != own)
    starts, stops, near = points[first[foreign]], points[second[foreign]], np.flatnonzero(sides == 0)
    offsets, spots, ends = spots[:, None] - points[near], spots[:, None, None], ends[:, None]
    covered = (np.abs(offsets.real) < margin[near] - SPACING) & (np.abs(offsets.imag) < HEIGHT)
    through = touches(starts, stops, spots).sum(axis=(1, 2))
    through += (touches(spots, ends, points[near]) & (ends != points[near])).sum(axis=(1, 2))
    crossed = cross(spots, ends, starts, stops).sum(axis=(1, 2))
    faults = _THROUGH * through + _COVERED * covered.sum(axis=1) + _CROSSED * crossed
    return faults + 1e6 * (np.abs(offsets) < SPACING).any(axis=1)
