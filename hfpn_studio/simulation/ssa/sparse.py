"""The direct method for a large net, with a tree of partial sums that finds the next process (Gibson and Bruck 2000).

One member evaluates again only the propensities that a firing changes, at a cost of the logarithm of their number.
Members in lanes sweep the whole tree. Each sum is made anew from its two parts, so rounding never builds up, and
both ways give the same run.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import call, inlined, inner, unsigned
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.ssa.layout import WATCHED, WEIGHTS_VARY, Graph, Own
from hfpn_studio.simulation.workspace import ATTENTION, FAULT, NOW, Plan

_ONE = unsigned(1)


@inlined
def evaluate(graph: Graph, w: Floats, formula: int) -> float:
    at = unsigned(formula)
    kernel, first, last = graph.formulas[at, 0], graph.first_argument[at], graph.first_argument[at + unsigned(1)]
    value = 1.0
    if kernel == 0:
        for argument in range(first, last):
            value *= w[unsigned(graph.arguments[unsigned(argument)]), 0]
    else:
        for argument in range(first, last):
            w[unsigned(graph.slots + argument - first), 0] = w[unsigned(graph.arguments[unsigned(argument)]), 0]
        call(kernel, w, 1)
        value = w[unsigned(graph.slots - 1), 0]
    w[unsigned(graph.formulas[at, 1]), 0] = value
    return value


@inner
def evaluate_all(graph: Graph, w: Floats, first: int, last: int) -> None:
    for formula in range(first, last):
        evaluate(graph, w, formula)


@inlined
def _first_weight(plan: Plan, table: Ints, process: int) -> int:
    changes = plan.first_change + plan.events + plan.timed
    return plan.random + 2 * (table[changes + process] - table[changes])


@inner
def prepare(plan: Plan, table: Ints, graph: Graph, w: Floats) -> None:
    fixed = _first_weight(plan, table, plan.random)
    evaluate_all(graph, w, fixed, len(graph.formulas))
    evaluate_all(graph, w, plan.random, fixed)
    refresh(plan, graph, w)


@inner
def refresh(plan: Plan, graph: Graph, w: Floats) -> None:
    sums, leaves = graph.sums, len(graph.sums) // 2
    for process in range(plan.random):
        sums[leaves + process] = evaluate(graph, w, process)
    for node in range(leaves - 1, 0, -1):
        sums[node] = sums[2 * node] + sums[2 * node + 1]


@inlined
def fire_one(plan: Plan, table: Ints, graph: Graph, w: Floats, process: int) -> None:
    if graph.traits[process] & WEIGHTS_VARY:
        evaluate_all(graph, w, _first_weight(plan, table, process), _first_weight(plan, table, process + 1))
    jumps.fire(plan, table, w, 0, plan.events + plan.timed + process, 1.0)


@inlined
def _descended(node: np.uint64, point: float, left: float, right: float) -> tuple[np.uint64, float]:
    """The child of the node in whose sum the point lies, and the point within that."""
    further = (point >= left) & (right > 0)
    return node + node + unsigned(further), point - left * further


@inlined
def _waited(own: Own, w: Floats, lane: int, fired: int, total: float) -> bool:
    """Move the lane to the time of its next firing, unless that is past its limit."""
    wait = w[unsigned(own.wait + fired), lane]
    going = wait < (w[own.limit, lane] - w[NOW, lane]) * total and total < math.inf and w[FAULT, lane] == 0
    if going:
        w[NOW, lane] += wait / total
        w[own.spent, lane] += 1
    return going


@inner
def fire_in_lanes(plan: Plan, own: Own, table: Ints, w: Floats, bits: np.ndarray, repeats: int) -> None:
    """A lane that has had to stop rests for the rest of the call. `bits` is the workspace as integers."""
    nodes, points = bits[own.node], w[own.point]
    for fired in range(repeats):
        for lane in range(w.shape[1]):
            nodes[lane], points[lane] = 1, w[unsigned(own.pick + fired), lane] * w[own.total, lane]
        while nodes[0] < unsigned(own.leaves):
            for lane in range(w.shape[1]):
                row = unsigned(own.tree) + nodes[lane] + nodes[lane]
                nodes[lane], points[lane] = _descended(nodes[lane], points[lane], w[row, lane], w[row + _ONE, lane])
        going = False
        for lane in range(w.shape[1]):
            if _waited(own, w, lane, fired, w[own.total, lane]):
                jumps.fire(plan, table, w, lane, plan.events + plan.timed + np.int64(nodes[lane]) - own.leaves, 1.0)
                going = True
            else:
                w[own.limit, lane] = -math.inf
        if not going:
            return
        call(own.look, w, 1)
        if plan.events + plan.timed:
            call(plan.watch, w, 1)
            for lane in range(w.shape[1]):
                if w[ATTENTION, lane] != 0:
                    w[own.limit, lane] = -math.inf


@inner
def fire(plan: Plan, own: Own, table: Ints, graph: Graph, w: Floats, repeats: int) -> None:
    """As the kernel `fire` of a small net."""
    sums, leaves, one = graph.sums, unsigned(len(graph.sums) // 2), unsigned(1)
    for fired in range(repeats):
        if not _waited(own, w, 0, fired, sums[1]):
            return
        node, point = one, w[unsigned(own.pick + fired), 0] * sums[1]
        while node < leaves:
            node, point = _descended(node, point, sums[node + node], sums[node + node + one])
        process = int(node - leaves)
        fire_one(plan, table, graph, w, process)
        first, last = graph.first_affected[process], graph.first_affected[process + 1]
        if 2 * (last - first) > plan.random:
            refresh(plan, graph, w)
        else:
            for entry in range(first, last):
                affected = graph.affected[unsigned(entry)]
                node = leaves + unsigned(affected)
                sums[node] = value = evaluate(graph, w, affected)
                while node > one:
                    value += sums[node ^ one]
                    node >>= one
                    sums[node] = value
        if graph.traits[process] & WATCHED:
            call(plan.watch, w, 1)
            if w[ATTENTION, 0] != 0:
                return
