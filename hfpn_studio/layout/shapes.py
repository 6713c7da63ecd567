"""The shape of one connected graph, in which the distance on the page follows the distance along arcs.

Pivot MDS (Brandes and Pich, 2007) gives the outline, and stress majorisation against the same pivots gives
the detail. Both take time linear in the nodes. In a small graph every node is a pivot.
In a large one, near nodes then push each other away, which keeps branches apart, and a long one is folded.
"""

import math

import networkx as nx
import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.layout.footprints import SCREEN

_PAIRS = 250_000  # of a node and a pivot
_FEWEST_PIVOTS = 30
_OUTLINE_PIVOTS = 16
_FEWEST_SPREAD = 40
_SLENDER = 4.0  # the ratio of sides beyond which a shape is folded
_SPREADING_SWEEPS, _NEIGHBOURS, _ELBOW_ROOM = 150, 14, 2.5


def shape_of(graph: nx.Graph, sweeps: int, spread: bool = True) -> Floats:
    """(node, 2) in the graph's order, about 0, with arcs of length near 1 and the long side level."""
    nodes = list(graph)
    if len(nodes) <= 2:
        return np.array([[-0.5, 0.0], [0.5, 0.0]])[: len(nodes)]
    index = {node: number for number, node in enumerate(nodes)}
    edges = np.array([(index[a], index[b]) for a, b in graph.edges])
    pivots, distances = _pivots(len(nodes), edges, _PAIRS if spread else _PAIRS // 5)
    points = _relaxed(_outline(distances[:, :_OUTLINE_PIVOTS]), pivots, distances, edges, sweeps)
    points = _on_main_axes(points - points.mean(axis=0))
    points /= np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1).mean()
    # A tangle is spread until there is about a unit square for each node.
    radius = math.sqrt((points**2).sum(axis=1).mean())
    points *= max(1.0, math.sqrt(len(nodes) / (2 * math.pi)) / radius)
    if spread and len(nodes) > _FEWEST_SPREAD:
        points = _folded(_spread(points, edges))
    # What was drawn first goes to the top left, where reading starts.
    return points * np.where(points[0] > 0, -1, 1)


def _pivots(count: int, edges: Ints, pairs: int) -> tuple[list[int], Floats]:
    """Nodes that are far from each other, and the number of arcs (node, pivot) to each."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import dijkstra

    own, other = np.concatenate([edges, edges[:, ::-1]]).T.astype(np.int32)
    graph = csr_matrix((np.ones(len(own)), (own, other)), shape=(count, count))
    wanted = min(count, max(_FEWEST_PIVOTS, pairs // count))
    table = dijkstra(graph) if count <= 3 * wanted else None
    pivots, columns, nearest = [], [], np.full(count, np.inf)
    for _ in range(wanted):
        pivots.append(int(nearest.argmax()))
        columns.append(dijkstra(graph, indices=pivots[-1]) if table is None else table[pivots[-1]])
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


def _folded(points: Floats) -> Floats:
    """A long shape, wound to and fro in rows that are joined by half circles."""
    length, breadth = np.ptp(points, axis=0)
    pitch = breadth + 1.5
    if length < _SLENDER * pitch or (rows := round(math.sqrt(length / pitch / SCREEN))) < 2:
        return points
    along, aside = (points - (points[:, 0].min(), (points[:, 1].min() + points[:, 1].max()) / 2)).T
    bend = math.pi * pitch / 3  # a turn stretches the shape, so that its inner side keeps some room
    straight = (length - (rows - 1) * bend) / rows
    row = np.minimum(along // (straight + bend), rows - 1)
    along, way = along - row * (straight + bend), 1 - 2 * (row % 2)
    angle, radius = math.pi * np.clip((along - straight) / bend, 0, 1), pitch / 2 - way * aside
    x = np.minimum(along, straight) + radius * np.sin(angle) - straight / 2
    return np.column_stack([way * x, pitch * (row + 0.5) - radius * np.cos(angle)])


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
