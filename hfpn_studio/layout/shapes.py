"""The shape of one connected graph, in which the distance on the page follows the distance along arcs.

Pivot MDS (Brandes and Pich, 2007) gives the outline, and stress majorisation against the same pivots gives
the detail. Both take time linear in the nodes. In a small graph every node is a pivot.
In a large one, near nodes then push each other away, since the pivots cannot keep branches apart.
"""

import math

import networkx as nx
import numpy as np

from hfpn_studio.arrays import Floats, Ints

_PAIRS = 250_000  # of a node and a pivot
_FEWEST_PIVOTS = 30
_OUTLINE_PIVOTS = 16
_SPREADING_SWEEPS, _NEIGHBOURS, _ELBOW_ROOM = 150, 14, 2.5


def shape_of(graph: nx.Graph, sweeps: int) -> Floats:
    """(node, 2) in the graph's order, about 0, with arcs of length near 1 and the long side level."""
    nodes = list(graph)
    if len(nodes) <= 2:
        return np.array([[-0.5, 0.0], [0.5, 0.0]])[: len(nodes)]
    index = {node: number for number, node in enumerate(nodes)}
    edges = np.array([(index[a], index[b]) for a, b in graph.edges])
    pivots, distances = _pivots(graph, nodes)
    points = _relaxed(_outline(distances[:, :_OUTLINE_PIVOTS]), pivots, distances, edges, sweeps)
    points = _on_main_axes(points - points.mean(axis=0))
    points /= np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1).mean()
    # A tangle is spread until there is about a unit square for each node.
    radius = math.sqrt((points**2).sum(axis=1).mean())
    points *= max(1.0, math.sqrt(len(nodes) / (2 * math.pi)) / radius)
    if len(pivots) < len(nodes):
        points = _spread(points, edges)
    # What was drawn first goes to the top left, where reading starts.
    return points * np.where(points[0] > 0, -1, 1)


def _pivots(graph: nx.Graph, nodes: list[str]) -> tuple[list[int], Floats]:
    """Nodes that are far from each other, and the number of arcs (node, pivot) to each."""
    pivots, columns, nearest = [], [], np.full(len(nodes), np.inf)
    for _ in range(min(len(nodes), max(_FEWEST_PIVOTS, _PAIRS // len(nodes)))):
        pivots.append(int(nearest.argmax()))
        lengths = nx.single_source_shortest_path_length(graph, nodes[pivots[-1]])
        columns.append(np.array([lengths[node] for node in nodes], float))
        nearest = np.minimum(nearest, columns[-1])
    return pivots, np.column_stack(columns)


def _outline(distances: Floats) -> Floats:
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    points = _on_main_axes(centred)
    points *= distances.max() / np.ptp(points[:, 0])
    # Twin nodes start on one spot, where nothing would part them.
    return points + np.random.default_rng(0).normal(0, 0.1, points.shape)


def _on_main_axes(centred: Floats) -> Floats:
    """The first two principal components. BLAS is passed by, since its threads crawl on a busy machine."""
    _, axes = np.linalg.eigh(np.einsum("ni,nj->ij", centred, centred))
    return np.einsum("ni,ij->nj", centred, axes[:, :-3:-1])


def _relaxed(start: Floats, pivots: list[int], distances: Floats, edges: Ints, sweeps: int) -> Floats:
    """Move each node to the weighted mean of where its neighbours and the pivots would have it."""
    points, count = start[:, 0] + 1j * start[:, 1], len(start)
    own, other = np.concatenate([edges, edges[:, ::-1]]).T
    # A far pivot stands for the nodes around it. A neighbour is counted among the edges.
    weights = (distances > 1) * np.minimum(count / len(pivots), distances) / np.maximum(distances, 1) ** 2
    total = weights.sum(axis=1) + np.bincount(own)
    for _ in range(sweeps):
        offsets = points[:, None] - points[pivots]
        pull = (weights * (distances / (np.abs(offsets) + 1e-9) - 1) * offsets).sum(axis=1)
        along = points[own] - points[other]
        np.add.at(pull, own, (1 / (np.abs(along) + 1e-9) - 1) * along)
        # All move at once, so a whole step would overshoot.
        points += 0.9 * pull / total
    return np.column_stack([points.real, points.imag])


def _spread(start: Floats, edges: Ints) -> Floats:
    from scipy.spatial import KDTree

    points = start[:, 0] + 1j * start[:, 1]
    own, other = np.concatenate([edges, edges[:, ::-1]]).T
    degrees = np.bincount(own)
    for sweep in range(_SPREADING_SWEEPS):
        if sweep % 4 == 0:
            plane = np.column_stack([points.real, points.imag])
            near = KDTree(plane).query(plane, _NEIGHBOURS + 1)[1][:, 1:]
        offsets = points[:, None] - points[near]
        gaps = np.abs(offsets) + 1e-9
        push = (0.25 * np.maximum(1 - gaps / _ELBOW_ROOM, 0) ** 2 * offsets / gaps).sum(axis=1)
        along = points[own] - points[other]
        # An arc that had to be long pulls no harder than one that is a little too long.
        np.add.at(push, own, 0.5 * np.maximum(0.9 - np.abs(along), -1) * along / (np.abs(along) + 1e-9) / degrees[own])
        points += push
    return np.column_stack([points.real, points.imag])
