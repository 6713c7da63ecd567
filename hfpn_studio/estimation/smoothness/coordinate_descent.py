"""Block coordinate descent on J: one state's whole path is a move, and so is one unknown.

Each move is the exact minimum of J as linearised at the start of the iteration: a tridiagonal solve for a
path, a quotient for an unknown. Nesterov's momentum runs across the sweeps, and restarts in a lane
whenever that J would rise. Time and memory grow only with the number of arcs.
"""

from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import Vector, if_less, load, spread, store
from hfpn_studio.compiler.native import LANES, NO_DENORMALS, aligned_zeros, inner, native, swap_float_mode
from hfpn_studio.estimation.smoothness.objective import Chain, enter, run_link

SWEEPS = 100  # for each linearisation


class _Linear(NamedTuple):
    """The linearised problem. Its arrays have one more node than the path, which stays 0."""

    by_column: Ints  # the entries in order of column
    first_of_column: Ints
    slopes: Floats  # (entry, node, lane)
    now: Floats  # (residual and then state, node, lane): the residuals, and the change of path so far
    before: Floats  # the same after the previous sweep
    z_before: Floats
    tridiagonal: Floats  # (2, state, node, lane): the multipliers and inverse pivots of each state's LDLᵀ
    curvature: Floats  # (unknown, lane)
    work: Floats  # (node, lane)


class CoordinateDescent:
    iterations = 20  # at most, in each stage

    def __init__(self, chain: Chain, unknowns: int) -> None:
        nodes, states, rows = len(chain.links) + 1, len(chain.bounds), len(chain.first_entry) - 1
        order = np.argsort(chain.entries[:, 1], kind="stable")
        first = np.searchsorted(chain.entries[order, 1], np.arange(2 * states + len(chain.slots) + 1))
        shapes = [
            (len(order), nodes),
            *[(rows + states, nodes)] * 2,
            (unknowns,),
            (2, states, nodes),
            (unknowns,),
            (nodes,),
        ]
        self._chain, self._linear = (chain, _Linear(order, first, *(aligned_zeros(*shape, LANES) for shape in shapes)))

    def direction(
        self, w: Floats, path: Floats, theta: Floats, prior: Floats, damping: Floats, d_path: Floats, d_z: Floats
    ) -> None:
        """As `GaussNewton.direction`."""
        _direction(self._chain, self._linear, w, path, theta, prior, damping, d_path, d_z, SWEEPS)


@native
def _direction(
    chain: Chain,
    linear: _Linear,
    w: Floats,
    path: Floats,
    theta: Floats,
    prior: Floats,
    damping: Floats,
    d_path: Floats,
    d_z: Floats,
    sweeps: int,
) -> None:
    nodes, states, rows = len(path), path.shape[1], len(chain.first_entry) - 1
    mode = swap_float_mode(NO_DENORMALS)
    _linearise(chain, linear, w, path, theta)
    for state in range(states):
        _factor_path(chain, linear, state, load(damping, 0))
    for unknown in range(len(theta)):
        store(0.0, d_z, unknown)
        store(0.0, linear.z_before, unknown)
        store(load(prior, 1, unknown) + _products(chain, linear, unknown, True), linear.curvature, unknown)

    age, last = spread(0.0), spread(np.inf)
    for sweep in range(sweeps):
        if sweep:
            _extrapolate(linear, d_z, age / (age + 3.0))
        for state in range(states):
            _move_path(chain, linear, state, load(damping, 0))
        for unknown in range(len(theta)):
            _move_unknown(chain, linear, unknown, prior, d_z)
        value = _objective(chain, linear, prior, load(damping, 0), d_z)
        age, last = if_less(value, last, age + 1.0, 0.0), value
    for node in range(nodes):
        for state in range(states):
            store(load(linear.now, rows + state, node), d_path, node, state)
    swap_float_mode(mode)


@inner
def _linearise(chain: Chain, linear: _Linear, w: Floats, path: Floats, theta: Floats) -> None:
    plan = chain.plans[0]
    for experiment in range(len(chain.inputs)):
        enter(chain, w, theta, experiment)
        first = chain.first_node[experiment]
        for node in range(first, chain.first_node[experiment + 1]):
            run_link(chain, w, path, node, first, plan.slopes)
            for entry in range(len(chain.entries)):
                store(load(w, plan.entry + entry), linear.slopes, entry, node)
            for row in range(len(linear.now)):
                value = load(w, plan.residual + row) if row < plan.states + plan.series else spread(0.0)
                store(value, linear.now, row, node)
                store(value, linear.before, row, node)


@inner
def _factor_path(chain: Chain, linear: _Linear, state: int, damping: Vector) -> None:
    """A state's column as the current marking meets its column as the previous one in the rows that have both."""
    states, order, first, slopes = len(chain.bounds), linear.by_column, linear.first_of_column, linear.slopes
    inverse = spread(0.0)
    for node in range(len(chain.links)):
        diagonal, coupling = damping * chain.damping[node, state], spread(0.0)
        for earlier in order[first[state] : first[state + 1]]:
            diagonal += load(slopes, earlier, node + 1) * load(slopes, earlier, node + 1)
        for entry in order[first[states + state] : first[states + state + 1]]:
            diagonal += load(slopes, entry, node) * load(slopes, entry, node)
            for earlier in order[first[state] : first[state + 1]]:
                if chain.entries[earlier, 0] == chain.entries[entry, 0]:
                    coupling += load(slopes, earlier, node) * load(slopes, entry, node)
        multiplier = coupling * inverse
        inverse = 1.0 / (diagonal - multiplier * coupling)
        store(multiplier, linear.tridiagonal, 0, state, node)
        store(inverse, linear.tridiagonal, 1, state, node)


@inner
def _move_path(chain: Chain, linear: _Linear, state: int, damping: Vector) -> None:
    nodes, states, now, work = len(chain.links), len(chain.bounds), linear.now, linear.work
    order, first, slopes, own = (linear.by_column, linear.first_of_column, linear.slopes, len(now) - states + state)
    for node in range(nodes):
        store(damping * chain.damping[node, state] * load(now, own, node), work, node)
    for column, ahead in ((state, 1), (states + state, 0)):
        for entry in order[first[column] : first[column + 1]]:
            row = chain.entries[entry, 0]
            for node in range(nodes):
                store(load(work, node) + load(slopes, entry, node + ahead) * load(now, row, node + ahead), work, node)
    carried = spread(0.0)
    for node in range(nodes):
        carried = load(work, node) - load(linear.tridiagonal, 0, state, node) * carried
        store(carried, work, node)
    for node in range(nodes - 1, -1, -1):
        solved = load(work, node) * load(linear.tridiagonal, 1, state, node)
        carried = solved - load(linear.tridiagonal, 0, state, node + 1) * carried
        store(carried, work, node)
        store(load(now, own, node) - carried, now, own, node)
    for column, ahead in ((state, 1), (states + state, 0)):
        for entry in order[first[column] : first[column + 1]]:
            row = chain.entries[entry, 0]
            for node in range(ahead, nodes):
                store(load(now, row, node) - load(slopes, entry, node) * load(work, node - ahead), now, row, node)


@inner
def _products(chain: Chain, linear: _Linear, unknown: int, with_itself: bool) -> Vector:
    """The product of an unknown's column of the Jacobian with the residuals, or with itself."""
    total = spread(0.0)
    for experiment in range(len(chain.inputs)):
        begin, end = _entries_of(chain, linear, experiment, unknown)
        for entry in linear.by_column[begin:end]:
            other, row = (linear.slopes, entry) if with_itself else (linear.now, chain.entries[entry, 0])
            for node in range(chain.first_node[experiment], chain.first_node[experiment + 1]):
                total += load(linear.slopes, entry, node) * load(other, row, node)
    return total


@inner
def _entries_of(chain: Chain, linear: _Linear, experiment: int, unknown: int) -> tuple[int, int]:
    slot = chain.slot_of[experiment, unknown]
    column = 2 * len(chain.bounds) + slot
    return linear.first_of_column[column], linear.first_of_column[column + (slot >= 0)]


@inner
def _move_unknown(chain: Chain, linear: _Linear, unknown: int, prior: Floats, d_z: Floats) -> None:
    slope = load(prior, 0, unknown) + load(prior, 1, unknown) * load(d_z, unknown)
    move = (slope + _products(chain, linear, unknown, False)) / load(linear.curvature, unknown)
    store(load(d_z, unknown) - move, d_z, unknown)
    for experiment in range(len(chain.inputs)):
        begin, end = _entries_of(chain, linear, experiment, unknown)
        for entry in linear.by_column[begin:end]:
            row = chain.entries[entry, 0]
            for node in range(chain.first_node[experiment], chain.first_node[experiment + 1]):
                store(load(linear.now, row, node) - load(linear.slopes, entry, node) * move, linear.now, row, node)


@inner
def _extrapolate(linear: _Linear, d_z: Floats, momentum: Vector) -> None:
    """The residuals are linear in the changes, so they are carried forward in the same way."""
    for row in range(len(linear.now)):
        for node in range(linear.now.shape[1]):
            value = load(linear.now, row, node)
            store(value + momentum * (value - load(linear.before, row, node)), linear.now, row, node)
            store(value, linear.before, row, node)
    for unknown in range(len(d_z)):
        value = load(d_z, unknown)
        store(value + momentum * (value - load(linear.z_before, unknown)), d_z, unknown)
        store(value, linear.z_before, unknown)


@inner
def _objective(chain: Chain, linear: _Linear, prior: Floats, damping: Vector, d_z: Floats) -> Vector:
    states, total = len(chain.bounds), spread(0.0)
    rows = len(linear.now) - states
    for node in range(len(chain.links)):
        squares, change = spread(0.0), spread(0.0)
        for row in range(rows):
            squares += load(linear.now, row, node) * load(linear.now, row, node)
        for state in range(states):
            value = load(linear.now, rows + state, node)
            change += chain.damping[node, state] * value * value
        total += squares + damping * change
    for unknown in range(len(d_z)):
        value = load(d_z, unknown)
        total += value * (2.0 * load(prior, 0, unknown) + load(prior, 1, unknown) * value)
    return total
