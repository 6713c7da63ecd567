"""Which arcs end at an alias: those of hubs such as ATP, and those that would cross the drawing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

import networkx as nx
import numpy as np

from hfpn_studio.arrays import Ints
from hfpn_studio.layout.geometry import cross
from hfpn_studio.layout.shapes import shape_of
from hfpn_studio.model import ArcKey

Pair = tuple[str, str]  # a process and an entity

_HUB = 4  # partners; an entity with more is drawn again wherever it is only a cofactor or a regulator
_CROWD = 16  # and with more than this, wherever it meets anything else
_TOLERATED = 8, 0.05  # crossings, and more for each arc
_ROUNDS, _SWEEPS, _MOST_ARCS = 5, 40, 5_000


def aliased(arcs: Iterable[ArcKey]) -> list[tuple[str, list[str]]]:
    """An entity and the processes for each alias. Twins, such as the two directions of a reaction, share one."""
    kinds = defaultdict[str, dict[str, set[str]]](dict)
    for process, kind, entity in arcs:
        kinds[process].setdefault(entity, set()).add(kind)
    groups = _twins({process: own for process, own in kinds.items() if len(own) > 1})
    sides = {(process, entity): _side(own) for process in groups for entity, own in kinds[process].items()}
    cut = _of_hubs(sides)
    for _ in range(_ROUNDS):
        kept = {pair: side for pair, side in sides.items() if pair not in cut}
        if len(kept) > _MOST_ARCS or not (crossing := _crossing(kept)):
            break
        cut |= crossing
    return [(entity, groups[process]) for process, entity in cut]


def _twins(entities: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """By the first of each group. The arcs within a larger group would cross each other."""
    alike = defaultdict[frozenset[str], list[str]](list)
    for process, own in entities.items():
        alike[frozenset(own)].append(process)
    sizes = {own: 4 if len(own) == 2 else 2 if len(own) <= 4 else 1 for own in alike}
    return {
        group[n]: group[n : n + sizes[own]] for own, group in alike.items() for n in range(0, len(group), sizes[own])
    }


def _side(kinds: set[str]) -> str:
    """Empty for a regulator or a catalyst."""
    moves = kinds & {"input", "output"}
    return moves.pop() if len(moves) == 1 else ""


def _of_hubs(sides: dict[Pair, str]) -> dict[Pair, None]:
    """The largest hubs go first. Each entity keeps one arc, and each process its main substrate and product."""
    partners, left = Counter(entity for _, entity in sides), Counter(process for process, _ in sides)
    beside = Counter((process, side) for (process, _), side in sides.items())
    arcs, cut = partners.copy(), dict[Pair, None]()
    for (process, entity), side in sorted(sides.items(), key=lambda item: (-partners[item[0][1]], bool(item[1]))):
        minor = left[process] > 2 and (not side or beside[process, side] > 1)
        if partners[entity] > (_HUB if minor else _CROWD) and left[process] > 1 and arcs[entity] > 1:
            cut[process, entity] = None
            left[process] -= 1
            beside[process, side] -= 1
            arcs[entity] -= 1
    return cut


def _crossing(sides: dict[Pair, str]) -> dict[Pair, None]:
    """In a rough drawing, the arcs that cross most. Half of the crossings go, and nothing falls apart."""
    graph, cut = nx.Graph(list(sides)), dict[Pair, None]()
    component = {name: number for number, names in enumerate(nx.connected_components(graph)) for name in names}
    parts = defaultdict[int, list[Pair]](list)
    for pair in sides:
        parts[component[pair[0]]].append(pair)
    for own in parts.values():
        if len(own) > len(part := nx.Graph(own)) + 3:
            cut |= _worst(part, own, np.array([1 if sides[pair] else 3 for pair in own]))
    return cut


def _worst(graph: nx.Graph, pairs: list[Pair], minor: Ints) -> dict[Pair, None]:
    points = dict(zip(graph, shape_of(graph, _SWEEPS, spread=False) @ (1, 1j), strict=True))
    starts, ends = np.array([(points[a], points[b]) for a, b in pairs], np.complex64).T
    crossings = np.concatenate(
        [cross(starts[n : n + 200, None], ends[n : n + 200, None], starts, ends) for n in range(0, len(pairs), 200)]
    )
    counts, cut = crossings.sum(axis=1), dict[Pair, None]()
    enough = max(counts.sum() / 4, 2 * (_TOLERATED[0] + _TOLERATED[1] * len(pairs)))
    # An arc of an entity with few others is most likely the main path, and stays.
    readiness = minor * np.array([graph.degree[entity] * (graph.degree[entity] > 2) for _, entity in pairs])
    free = np.zeros(len(pairs))
    forest = nx.utils.UnionFind()
    for arc in np.argsort((counts + np.abs(ends - starts)) * readiness, kind="stable"):
        free[arc] = readiness[arc] * (forest[pairs[arc][0]] == forest[pairs[arc][1]])
        forest.union(*pairs[arc])
    while counts.sum() > enough and counts[arc := np.argmax(counts * free)] * free[arc]:
        cut[pairs[arc]], free[arc] = None, 0
        counts = np.maximum(counts - crossings[arc], 0)
        counts[arc] = 0
    return cut
