"""The direct method for one member of a large net. A firing costs the logarithm of the number of processes.

Only the propensities that it changes are evaluated again, and a tree of partial sums finds the next
process (Gibson and Bruck 2000). Each sum is made anew from its two parts, so rounding never builds up.
"""

import math

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import call, inlined, inner, unsigned
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.ssa.layout import WATCHED, WEIGHTS_VARY, Graph, Own
from hfpn_studio.simulation.workspace import ATTENTION, FAULT, NOW, Plan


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


@inner
def fire(plan: Plan, own: Own, table: Ints, graph: Graph, w: Floats, repeats: int) -> None:
    """As the kernel `fire` of a small net."""
    sums, leaves, one = graph.sums, unsigned(len(graph.sums) // 2), unsigned(1)
    for fired in range(repeats):
        total, wait = sums[1], w[unsigned(own.wait + fired), 0]
        if not (wait < (w[own.limit, 0] - w[NOW, 0]) * total and total < math.inf) or w[FAULT, 0] != 0:
            return
        w[NOW, 0] += wait / total
        w[own.spent, 0] += 1
        point, node = w[unsigned(own.pick + fired), 0] * total, one
        while node < leaves:
            node += node
            left = sums[node]
            right = (point >= left) & (sums[node + one] > 0)
            point -= left * right
            node += unsigned(right)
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
