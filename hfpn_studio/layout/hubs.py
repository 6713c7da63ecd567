"""Which arcs end at an alias: those of hubs such as ATP, and those that would cross the drawing."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import networkx as nx
import numpy as np

from hfpn_studio.layout.geometry import cross
from hfpn_studio.layout.shapes import shape_of

Pair = tuple[str, str]  # a process and an entity

_HUB = 8  # partners; an entity with more is drawn again wherever it is only a cofactor
_CROWD = 16  # and with more than this, wherever it meets anything else
_TOLERATED = 0.06  # crossings for each arc
_ROUNDS, _SWEEPS, _MOST_ARCS = 5, 40, 5_000


def aliased(pairs: Iterable[Pair]) -> list[tuple[str, list[str]]]:
    """An entity and the processes for each alias. Twins, such as the two directions of a reaction, share one."""
    entities, twins = defaultdict[str, dict[str, None]](dict), defaultdict[frozenset[str], list[str]](list)
    for process, entity in pairs:
        entities[process][entity] = None
    for process, own in entities.items():
        if len(own) > 1:
            twins[frozenset(own)].append(process)
    groups = {group[0]: group for group in twins.values()}
    kept = [(process, entity) for process in groups for entity in entities[process]]
    cut = _of_hubs(kept)
    for _ in range(_ROUNDS):
        kept = [pair for pair in kept if pair not in cut]
        if len(kept) > _MOST_ARCS or not (crossing := _crossing(kept)):
            break
        cut |= crossing
    return [(entity, groups[process]) for process, entity in cut]


def _of_hubs(pairs: list[Pair]) -> dict[Pair, None]:
    """The largest hubs go first, and each entity keeps one arc."""
    partners, left = Counter(entity for _, entity in pairs), Counter(process for process, _ in pairs)
    arcs, cut = partners.copy(), dict[Pair, None]()
    for process, entity in sorted(pairs, key=lambda pair: -partners[pair[1]]):
        if partners[entity] > (_HUB if left[process] > 2 else _CROWD) and left[process] > 1 and arcs[entity] > 1:
            cut[process, entity] = None
            left[process] -= 1
            arcs[entity] -= 1
    return cut


def _crossing(pairs: list[Pair]) -> dict[Pair, None]:
    """In a rough drawing, the arcs that cross most. Half of the crossings go, and nothing falls apart."""
    graph, cut = nx.Graph(pairs), dict[Pair, None]()
    component = {name: number for number, names in enumerate(nx.connected_components(graph)) for name in names}
    parts = defaultdict[int, list[Pair]](list)
    for pair in pairs:
        parts[component[pair[0]]].append(pair)
    for own in parts.values():
        if len(own) > len(part := nx.Graph(own)) + 3:
            cut |= _worst(part, own)
    return cut


def _worst(graph: nx.Graph, pairs: list[Pair]) -> dict[Pair, None]:
    points = dict(zip(graph, shape_of(graph, _SWEEPS, spread=False) @ (1, 1j), strict=True))
    starts, ends = np.array([(points[a], points[b]) for a, b in pairs], np.complex64).T
    crossings = np.concatenate(
        [cross(starts[n : n + 200, None], ends[n : n + 200, None], starts, ends) for n in range(0, len(pairs), 200)]
    )
    counts, cut = crossings.sum(axis=1), dict[Pair, None]()
    enough = max(counts.sum() / 4, 2 * (3 + _TOLERATED * len(pairs)))
    # An arc of an entity with few others is most likely the main path, and stays.
    reluctance = np.array([np.sqrt(graph.degree[entity]) * (graph.degree[entity] > 2) for _, entity in pairs])
    free = np.zeros(len(pairs))
    forest = nx.utils.UnionFind()
    for arc in np.argsort((counts + np.abs(ends - starts)) * reluctance, kind="stable"):
        free[arc] = reluctance[arc] * (forest[pairs[arc][0]] == forest[pairs[arc][1]])
        forest.union(*pairs[arc])
    while counts.sum() > enough and counts[arc := np.argmax(counts * free)] * free[arc]:
        cut[pairs[arc]], free[arc] = None, 0
        counts = np.maximum(counts - crossings[arc], 0)
        counts[arc] = 0
    return cut
