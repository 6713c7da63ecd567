"""Curves for the arcs that would run through other nodes."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.layout.geometry import Box

K = TypeVar("K", bound=Hashable)

_CLEARANCE = 5.0
_LABEL_ROOM = 22.0
_BOWS = np.array([0, *(side * bow for bow in (16, 26, 38, 52, 70, 95, 125, 160) for side in (-1, 1))], float)
_MOST_IN_THE_WAY = 12  # an arc through a tangle has no better path


def find_detours(nodes: Mapping[str, Box], arcs: Mapping[K, tuple[str, str]]) -> dict[K, float]:
    """For each arc that needs one, how far its middle lies to the right of the straight line between its nodes."""
    index = {spot: number for number, spot in enumerate(nodes)}
    left, top, right, bottom = np.array(list(nodes.values())).reshape(-1, 4).T
    centres, halves = (left + right + 1j * (top + bottom)) / 2, (right - left + 1j * (bottom - top)) / 2
    order, widest = np.argsort(centres.real, kind="stable"), np.abs(halves).max(initial=0)
    across, margin, bows = centres.real[order], _BOWS[-1] + widest + _CLEARANCE, {}
    for key, (source, target) in arcs.items():
        start, span = centres[index[source]], centres[index[target]] - centres[index[source]]
        if (length := abs(span)) == 0:
            continue
        first, last = across.searchsorted(
            (start.real + min(span.real, 0) - margin, start.real + max(span.real, 0) + margin)
        )
        own, way = order[first:last], span / length
        seen, half = (centres[own] - start) / way, halves[own]  # along the arc, and to its right
        reach = np.maximum(half.real * abs(way.imag), half.imag * abs(way.real))
        reach = np.maximum(reach, np.minimum(half.real, half.imag)) + _CLEARANCE
        near = (seen.real > 0) & (seen.real < length) & (np.abs(seen.imag) < _BOWS[-1] + reach)
        near &= (own != index[source]) & (own != index[target])
        if 0 < np.count_nonzero(np.abs(seen.imag[near]) < reach[near]) <= _MOST_IN_THE_WAY:
            tried = _BOWS[np.abs(_BOWS) < 0.45 * length]
            if bow := tried[np.argmin(_cost(tried[:, None], length, seen[near], reach[near]))]:
                bows[key] = float(bow)
    return bows


def _cost(bows: Floats, length: float, seen: Floats, reach: Floats) -> Floats:
    """The arc is a parabola, so its distance from a node follows from its height and slope there.

    Running through a node costs most, then leaving no room for its label, then the size of the curve.
    """
    share = seen.real / length
    gaps = np.abs(4 * bows * share * (1 - share) - seen.imag) / np.hypot(1, 4 * bows * (1 - 2 * share) / length)
    return (10 * (gaps < reach) + (gaps < reach + _LABEL_ROOM)).sum(axis=1) + np.abs(bows[:, 0]) / 80
