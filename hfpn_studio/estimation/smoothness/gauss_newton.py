"""The Gauss-Newton direction for J, in time linear in the number of nodes.

The normal equations are block-tridiagonal in time with a border for the unknowns. Each node's rows form a
panel with the columns [this node | next node | slots | right-hand side]. Panels are factored in turn, and
what they leave in the border is the Schur complement. Blocks are padded to a multiple of four.
"""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.lanes import load, load4, maximum, root, spread, store
from hfpn_studio.compiler.native import LANES, NO_DENORMALS, aligned_zeros, inlined, inner, native, swap_float_mode
from hfpn_studio.estimation.smoothness.objective import Chain, enter, run_link

MAX_BYTES = 2 * 2**30  # for one thread's panels
_SWEEPS_COST = 12_000  # for each entry of the Jacobian, in the units of rows × columns² of a panel


def _padded(size: int) -> int:
    return (size + 3) // 4 * 4


def _sizes(chain: Chain) -> tuple[int, int]:
    """Of a node's block, and of the border."""
    return _padded(len(chain.bounds)), _padded(len(chain.slots) + 1)


class GaussNewton:
    iterations = 12  # at most, in each stage

    @staticmethod
    def suits(chain: Chain) -> bool:
        """Whether the factor fits in memory, and costs less than twice what sweeps of coordinate descent would."""
        states, border = _sizes(chain)
        panel = states * (2 * states + border)
        cheap = panel * (2 * states + border) < _SWEEPS_COST * len(chain.entries)
        return cheap and 8 * LANES * panel * len(chain.links) <= MAX_BYTES

    def __init__(self, chain: Chain, unknowns: int) -> None:
        states, border = _sizes(chain)
        self._chain, self._panels = chain, aligned_zeros(len(chain.links), states, 2 * states + border, LANES)
        self._border = aligned_zeros(border, border, LANES)
        self._schur = aligned_zeros(unknowns, _padded(unknowns + 1), LANES)
        self._solution = aligned_zeros(2 * states + border, LANES)

    def direction(
        self, w: Floats, path: Floats, theta: Floats, prior: Floats, damping: Floats, d_path: Floats, d_z: Floats
    ) -> None:
        """`prior` (2, unknown, lane) has the slope and curvature that the priors and the damping add."""
        scratch = self._panels, self._border, self._schur, self._solution
        _direction(self._chain, w, path, theta, prior, damping, d_path, d_z, *scratch)


@native
def _direction(
    chain: Chain,
    w: Floats,
    path: Floats,
    theta: Floats,
    prior: Floats,
    damping: Floats,
    d_path: Floats,
    d_z: Floats,
    panels: Floats,
    border: Floats,
    schur: Floats,
    solution: Floats,
) -> None:
    plan, unknowns, block = chain.plans[0], len(theta), panels.shape[1]
    mode = swap_float_mode(NO_DENORMALS)
    _clear(schur)
    for unknown in range(unknowns):
        store(load(prior, 1, unknown), schur, unknown, unknown)
        store(load(prior, 0, unknown), schur, unknown, unknowns)
    for experiment in range(len(chain.inputs)):
        first, end = chain.first_node[experiment], chain.first_node[experiment + 1]
        enter(chain, w, theta, experiment)
        _clear(border)
        for node in range(first, end):
            run_link(chain, w, path, node, first, plan.slopes)
            _clear(panels[node])
            for state in range(plan.states):
                store(load(damping, 0) * chain.damping[node, state], panels, node, state, state)
            _add_link(chain, w, panels[max(node - 1, first)], panels[node], border)
            if node > first:
                _factor(panels[node - 1], plan.states)
                _subtract(panels[node - 1], plan.states, block, block, block, 2 * block, panels[node], 0)
                _subtract(
                    panels[node - 1], plan.states, block, block, 2 * block, panels.shape[2], panels[node], 2 * block
                )
                _subtract(panels[node - 1], plan.states, 2 * block, len(border), 2 * block, panels.shape[2], border, 0)
        _factor(panels[end - 1], plan.states)
        _subtract(panels[end - 1], plan.states, 2 * block, len(border), 2 * block, panels.shape[2], border, 0)
        _gather(border, chain.sources[experiment], schur)

    _factor(schur, unknowns)
    for unknown in range(unknowns - 1, -1, -1):
        total = load(schur, unknown, unknowns)
        for other in range(unknown + 1, unknowns):
            total += load(schur, unknown, other) * load(d_z, other)
        store((0.0 - total) / load(schur, unknown, unknown), d_z, unknown)
    for experiment in range(len(chain.inputs)):
        _substitute(chain, experiment, panels, d_z, solution, d_path)
    swap_float_mode(mode)


@inner
def _clear(matrix: Floats) -> None:
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            store(0.0, matrix, row, column)


@inlined
def _is_zero(w: Floats, row: int) -> bool:
    zero = True
    for lane in range(LANES):
        zero &= w[row, lane] == 0
    return zero


@inner
def _add_link(chain: Chain, w: Floats, before: Floats, after: Floats, border: Floats) -> None:
    """Add the link's JᵀJ and Jᵀr to the panels of its two nodes and to the border."""
    plan, entries, block = chain.plans[0], chain.entries, len(before)
    states = plan.states
    for row in range(states + plan.series):
        residual, end = load(w, plan.residual + row), chain.first_entry[row + 1]
        for entry in range(chain.first_entry[row], end):
            if _is_zero(w, plan.entry + entry):  # as nearly all are in a net that holds many revisions
                continue
            slope, column = load(w, plan.entry + entry), entries[entry, 1]
            # Where this column's row is, and how far the current node's and the slots' columns shift in it.
            if column < states:
                matrix, at, node_shift, slot_shift = before, column, block - states, 2 * (block - states)
            elif column < 2 * states:
                matrix, at, node_shift, slot_shift = after, column - states, -states, 2 * (block - states)
            else:
                matrix, at, node_shift, slot_shift = border, column - 2 * states, 0, -2 * states
            for other in range(entry, end):
                to = entries[other, 1]
                to += slot_shift if to >= 2 * states else node_shift if to >= states else 0
                store(load(matrix, at, to) + slope * load(w, plan.entry + other), matrix, at, to)
            to = 2 * states + plan.slots + slot_shift
            store(load(matrix, at, to) + slope * residual, matrix, at, to)


@inner
def _factor(panel: Floats, rows: int) -> None:
    """Turn the first rows of a symmetric matrix, upper part, into those of its Cholesky factor."""
    for row in range(rows):
        diagonal = pivot = load(panel, row, row)
        for above in range(row):
            pivot -= load(panel, above, row) * load(panel, above, row)
        scale = 1.0 / root(maximum(pivot, 1e-14 * diagonal))
        for column in range(row // 4 * 4, panel.shape[1], 4):
            rest = load4(panel, row, column)
            for above in range(row):
                rest -= load(panel, above, row) * load4(panel, above, column)
            store(rest * scale, panel, row, column)


@inner
def _subtract(panel: Floats, rows: int, top: int, height: int, left: int, right: int, target: Floats, at: int) -> None:
    """Subtract the upper part of panel[:, top:][:, :height]ᵀ · panel[:, left:right] from target[:, at:]."""
    for i in range(0, height, 4):
        for j in range(max(left, top + i), right, 4):
            to = at + j - left
            a, b = load4(target, i, to), load4(target, i + 1, to)
            c, d = load4(target, i + 2, to), load4(target, i + 3, to)
            for row in range(rows):
                four = load4(panel, row, j)
                a -= load(panel, row, top + i) * four
                b -= load(panel, row, top + i + 1) * four
                c -= load(panel, row, top + i + 2) * four
                d -= load(panel, row, top + i + 3) * four
            store(a, target, i, to)
            store(b, target, i + 1, to)
            store(c, target, i + 2, to)
            store(d, target, i + 3, to)


@inlined
def _add(value: Floats, matrix: Floats, row: int, column: int) -> None:
    store(load(matrix, row, column) + value, matrix, row, column)


@inner
def _gather(border: Floats, sources: np.ndarray, schur: Floats) -> None:
    """Add one experiment's border, which is by slot, to the Schur complement, which is by unknown."""
    for slot in range(len(sources)):
        if sources[slot] >= 0:
            _add(load(border, slot, len(sources)), schur, sources[slot], len(schur))
            for other in range(slot, len(sources)):
                if sources[other] >= 0:
                    low, high = min(sources[slot], sources[other]), max(sources[slot], sources[other])
                    _add(load(border, slot, other), schur, low, high)


@inner
def _substitute(chain: Chain, experiment: int, panels: Floats, d_z: Floats, solution: Floats, d_path: Floats) -> None:
    """Solve for the path from its last node back. `solution` is laid out as a panel's columns."""
    states, block, sources = d_path.shape[1], panels.shape[1], chain.sources[experiment]
    for column in range(len(solution)):
        store(0.0, solution, column)
    for slot in range(len(sources)):
        if sources[slot] >= 0:
            store(load(d_z, sources[slot]), solution, 2 * block + slot)
    store(1.0, solution, 2 * block + len(sources))
    for node in range(chain.first_node[experiment + 1] - 1, chain.first_node[experiment] - 1, -1):
        for state in range(states):
            total, other = spread(0.0), spread(0.0)
            for column in range(block, len(solution), 2):
                total += load(panels, node, state, column) * load(solution, column)
                other += load(panels, node, state, column + 1) * load(solution, column + 1)
            store(total + other, d_path, node, state)
        for state in range(states - 1, -1, -1):
            total = load(d_path, node, state)
            for later in range(state + 1, states):
                total += load(panels, node, state, later) * load(d_path, node, later)
            change = (0.0 - total) / load(panels, node, state, state)
            store(change, d_path, node, state)
            store(change, solution, block + state)
