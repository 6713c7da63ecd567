"""Forward sensitivities of a single member, with the directions across the lanes.

They obey a linear equation with the states' own matrix, so a step costs one solution with the factors at hand.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import lanes_less, load, magnitude, minimum, store
from hfpn_studio.compiler.native import call, inner
from hfpn_studio.simulation.ode import bdf
from hfpn_studio.simulation.ode import layout as at
from hfpn_studio.simulation.ode.layout import Layout, place_of
from hfpn_studio.simulation.workspace import DUE, HANDED_OVER, INPUTS, Plan, copy_rows, fail

_SLACK = 30.0  # how many times a state's tolerance its tangents have


@inner
def play(tape: np.ndarray, starts: Ints, which: int, w: Floats, v: Floats) -> None:
    for k in range(starts[which], starts[which + 1]):
        target, start, a, b = tape[k, 0], tape[k, 1], w[tape[k, 2], 0], tape[k, 3]
        for part in range(v.shape[1]):
            store(load(v, start, part) - a * load(v, b, part), v, target, part)


@inner
def start(
    plan: Plan,
    lay: Layout,
    tape: np.ndarray,
    starts: Ints,
    w: Floats,
    v: Floats,
    rows: Ints,
    slots: Ints,
    seeds: Floats,
) -> None:
    """`seeds` (row, part, lane) are the tangents of what `rows` replace, and go to the `slots` of `v`."""
    for row in range(lay.zero):
        for part in range(v.shape[1]):
            store(0.0, v, row, part)
    for states in (False, True):
        for index in range(len(rows)):
            if slots[index] >= 0 and (INPUTS + rows[index] >= plan.x) == states:
                for part in range(v.shape[1]):
                    store(load(seeds, index, part), v, slots[index], part)
        if not states:
            call(lay.origins, w, 1)
            play(tape, starts, at.START, w, v)


@inner
def attempt(
    plan: Plan, lay: Layout, tape: np.ndarray, starts: Ints, w: Floats, v: Floats, c: Floats, history: Floats
) -> None:
    """After the states' attempt. Tangents are under error control too: they may move while the states rest."""
    parts = v.shape[1]
    for state in range(plan.states):
        for part in range(parts):
            value, slope = bdf.predicted(c, history, lay.vectors + state * parts + part)
            store(value, v, state, part)
            store(slope - load(c, at.SHIFT) * value, v, lay.rates + state, part)
    play(tape, starts, at.FORCE, w, v)
    play(tape, starts, at.SOLVE_TANGENTS, w, v)
    worst = load(c, at.ERROR_BELOW), load(c, at.ERROR), load(c, at.ERROR_ABOVE), load(c, at.DRIFT)
    for state in range(plan.states):
        own, lane = place_of(w, state, 0)
        for part in range(parts):
            entry, new = lay.vectors + state * parts + part, load(v, state, part)
            floor = minimum(load(c, at.SHARE) * load(history, entry, at.PEAK), load(c, at.ATOL))
            tolerance = _SLACK * (load(c, at.RTOL) * magnitude(new) + floor + history[own, at.TOLERANCE, lane])
            worst = bdf.errors(c, history, entry, new - load(history, entry, at.PREDICTED), tolerance, worst)
    bdf.note_errors(c, worst, True)


@inner
def read(plan: Plan, lay: Layout, v: Floats, c: Floats, history: Floats) -> None:
    """Put the tangents into `v`, at the time at which the marking was last read."""
    for state in range(plan.states):
        for part in range(v.shape[1]):
            store(bdf.interpolated(c, history, lay.vectors + state * v.shape[1] + part), v, state, part)


@inner
def before_halt(
    plan: Plan, lay: Layout, table: Ints, tape: np.ndarray, starts: Ints, w: Floats, v: Floats, opening: bool
) -> None:
    """Turn the tangents into those of the marking at the halt, whose time τ may move, and pass them through events.

    `before` gets the marking that the events whose conditions rose should leave.
    """
    call(plan.advance, w, 1)
    call(lay.edges, w, 1)
    play(tape, starts, at.EDGES, w, v)
    _note_delay(plan, lay, w, v, opening)
    _carry(plan, lay, w, v, 1.0)
    play(tape, starts, at.ASSIGN, w, v)
    copy_rows(w, plan.x, plan.before, plan.states)
    for event in range(plan.events):
        if w[plan.active + event, 0] > w[plan.was_active + event, 0]:
            for change in range(table[plan.first_change + event], table[plan.first_change + event + 1]):
                state = table[plan.target + change]
                w[plan.before + state, 0] = w[plan.give + change, 0]
                for part in range(v.shape[1]):
                    store(load(v, lay.given + change, part), v, state, part)


@inner
def _note_delay(plan: Plan, lay: Layout, w: Floats, v: Floats, opening: bool) -> None:
    """dτ, from the switches that flip. If they would part as the parameters move, no one τ serves."""
    first, known = plan.events + plan.timed + plan.random, False
    for part in range(v.shape[1]):
        store(0.0, v, lay.moment, part)
    for switch in range(0 if opening else plan.switches):
        rate = w[lay.edge_rate + switch, 0]
        if w[plan.active + first + switch, 0] != w[plan.was_active + first + switch, 0] and rate != 0:
            for part in range(v.shape[1]):
                delay = load(v, lay.edge + switch, part) / -rate
                if known and lanes_less(1e-6 * magnitude(delay), magnitude(delay - load(v, lay.moment, part))):
                    fail(w, 0, HANDED_OVER, -1)
                store(delay, v, lay.moment, part)
            known = True


@inner
def _carry(plan: Plan, lay: Layout, w: Floats, v: Floats, sign: float) -> None:
    for state in range(plan.states):
        slope = sign * w[plan.slope + state, 0]
        for part in range(v.shape[1] * (abs(slope) < math.inf)):
            store(load(v, state, part) + slope * load(v, lay.moment, part), v, state, part)


@inner
def after_halt(plan: Plan, lay: Layout, w: Floats, v: Floats) -> None:
    """With the new slopes in `w`. An event that was delayed, cut by a bound or set off by another is not followed."""
    _carry(plan, lay, w, v, -1.0)
    foreseen = w[DUE, 0] == math.inf
    for state in range(plan.states):
        foreseen &= w[plan.x + state, 0] == w[plan.before + state, 0]
    if not foreseen:
        fail(w, 0, HANDED_OVER, -1)


@inner
def restart(
    plan: Plan, lay: Layout, tape: np.ndarray, starts: Ints, w: Floats, v: Floats, c: Floats, history: Floats
) -> None:
    """Begin the history with the tangents in `v` and their slopes, after that of the states."""
    for state in range(plan.states):
        for part in range(v.shape[1]):
            store(0.0, v, lay.rates + state, part)
    play(tape, starts, at.FORCE, w, v)
    play(tape, starts, at.SPREAD, w, v)
    for state in range(plan.states):
        for part in range(v.shape[1]):
            entry = lay.vectors + state * v.shape[1] + part
            store(load(v, state, part), history, entry, 0)
            store(load(v, lay.rates + state, part) * -c[at.BACK + 1, 0], history, entry, 1)
            for j in range(2, at.TOP_ORDER + 1):
                store(0.0, history, entry, j)


@inner
def record(v: Floats, followed: Ints, slopes: Floats) -> None:
    """`slopes` is (column, part, lane)."""
    for column in range(len(followed)):
        for part in range(v.shape[1]):
            store(load(v, followed[column], part), slopes, column, part)
