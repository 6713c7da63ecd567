"""The native loop of a stochastic run. Each lane has its own time.

A lane that rests at an output takes up the same wait again, so neither outputs nor other lanes change its course.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import NO_DENORMALS, call, inlined, native, swap_float_mode, unsigned
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.carrying import keep, resume
from hfpn_studio.simulation.members import load_defaults, load_members
from hfpn_studio.simulation.randomness import mix, seed_lane
from hfpn_studio.simulation.ssa import leaping, sparse
from hfpn_studio.simulation.ssa.draws import AHEAD, draw
from hfpn_studio.simulation.ssa.halts import FIRST_REVIEW, locate_edges, review
from hfpn_studio.simulation.ssa.layout import AFTER_FIRINGS, AFTER_HALTS, Graph, Own
from hfpn_studio.simulation.workspace import (
    ATTENTION,
    BAD_JUMP,
    DUE,
    FAULT,
    NOT_FINITE,
    NOW,
    SPLIT_TOKEN,
    TIME,
    TOO_MANY_STEPS,
    WHOLE,
    Plan,
    copy_rows,
    fail,
    fill_row,
)

_HALT_COST = 32  # in firings


@native
def run_members(
    plans: np.ndarray,
    owns: np.ndarray,
    table: Ints,
    w: Floats,
    bits: np.ndarray,
    queue: Floats | None,
    streams: np.ndarray,
    graph: Graph | None,
    leaps: leaping.Leaps | None,
    defaults: Floats,
    rows: Ints,
    columns: Floats,
    members: tuple[int, int],
    seed: int,
    begin: float,
    most: float,
    all_or_none: bool,
    times: Floats,
    recorded: Ints,
    carry: tuple[Ints, Floats, Floats],
    out: Floats,
    faults: Ints,
    stop: Ints,
) -> int:
    """Returns the most that a member spent or, with `all_or_none`, −1 − the lane of the first that runs away.

    `bits` is the workspace as integers. `streams` has each lane's stream for conflicts and leaps, then its key.
    `carry` holds the rows that are kept from piece to piece, and their values before and after; or nothing.
    """
    plan, own, lanes, longest = plans[0], owns[0], w.shape[1], 0
    kept, before, after = carry
    end, mode = times[-1], swap_float_mode(NO_DENORMALS)
    horizon = end + 2 * jumps.SIMULTANEOUS * abs(end)
    if leaps is not None:
        horizon += 1e6 * (end - begin)  # the last leap runs past the end, as it would in a longer run
    load_defaults(w, defaults)
    for first in range(members[0], members[1], lanes):
        count = min(lanes, members[1] - first)
        load_members(plan, w, rows, columns, first, 0.0)
        _start(own, w, streams, seed, first, begin, most)
        for lane in range(count, lanes):
            w[own.output, lane] = len(times)
        if queue is not None:
            for lane in range(lanes):
                jumps.reset(plan, table, w, queue, streams, lane)
            if len(before):
                resume(w, queue, kept, before, first)
                for lane in range(lanes):  # a halt at the last output may have been a hair after it
                    w[NOW, lane] = max(w[NOW, lane], begin)
        repeats, unsettled, opening = 1, True, True
        while repeats and not stop[0]:
            if queue is not None:
                unsettled |= _fire_scheduled(plan, own, table, w, queue, streams, len(times), opening, stop)
            if unsettled or own.relocates == AFTER_FIRINGS:
                _settle(own, w, horizon)
                if graph is None:
                    call(own.prepare, w, 1)
                if graph is not None:
                    sparse.prepare(plan, table, graph, w)
            draw(own, w, bits, streams[lanes:], 1)
            if graph is None:
                call(own.look, w, 1)
            if graph is not None:
                w[own.total, 0] = graph.sums[1]

            repeats, unsettled, opening = 0, False, False
            room, soonest, latest = AHEAD // lanes - 1.0, math.inf, 0.0
            for lane in range(lanes):
                w[own.limit, lane] = -math.inf
                if w[own.output, lane] == len(times) or w[FAULT, lane] != 0:
                    continue
                if w[own.broken, lane] != 0 or not w[own.total, lane] < math.inf:
                    _blame(plan, own, table, w, lane)
                elif w[own.spent, lane] >= w[own.review, lane]:
                    review(own, w, lane, end, most)
                if w[FAULT, lane] != 0:
                    if all_or_none and w[FAULT, lane] == TOO_MANY_STEPS:
                        swap_float_mode(mode)
                        return -1 - lane
                    continue
                room = min(room, w[own.review, lane] - w[own.spent, lane])
                if leaps is not None:
                    if w[own.spent, 0] >= w[own.exact_until, 0] and leaping.leap(
                        plan, own, table, graph, leaps, w, streams, times, recorded, out, first
                    ):
                        repeats, unsettled = 1, True
                        continue
                    room = min(room, w[own.exact_until, 0] - w[own.spent, 0])
                if _record(plan, own, w, lane, times, recorded, out, first + lane):
                    w[NOW, lane] = max(w[NOW, lane], w[own.halt, lane])
                    w[own.spent, lane] += _HALT_COST
                    w[own.halts, lane] += 1
                    w[own.halted, lane], unsettled = 1.0, True
                elif w[own.output, lane] == len(times):
                    continue
                expected = max(0.0, (w[own.limit, lane] - w[NOW, lane]) * w[own.total, lane])
                latest = max(latest, expected)
                if w[own.limit, lane] < end:
                    soonest = min(soonest, expected)
                repeats = 1
            if repeats and not unsettled:
                # Lanes may rest for about as long as it takes to see to them.
                wanted = min(soonest + _HALT_COST, latest + 2.5 * math.sqrt(latest) + 2)
                burst = 1 if own.relocates == AFTER_FIRINGS else max(1, int(min(room, wanted)))
                draw(own, w, bits, streams[lanes:], burst)
                if graph is None:
                    if own.leaves:
                        sparse.fire_in_lanes(plan, own, table, w, bits, burst)
                    else:
                        fill_row(w, own.burst, burst)
                        call(own.fire, w, burst + 1)
                if graph is not None:
                    sparse.fire(plan, own, table, graph, w, burst)
        if queue is not None and len(after):
            keep(w, queue, kept, after, first)
        for lane in range(count):
            faults[first + lane] = w[FAULT, lane]
            longest = max(longest, int(w[own.spent, lane]))
            for k in range(int(w[own.output, lane]), len(times)):
                for column in range(len(recorded)):
                    out[k, column, first + lane] = math.nan
    swap_float_mode(mode)
    return longest


@inlined
def _start(own: Own, w: Floats, streams: np.ndarray, seed: int, first: int, begin: float, most: float) -> None:
    for row in range(own.total, own.halted + 1):
        fill_row(w, row, 0.0)
    for lane in range(w.shape[1]):
        seed_lane(streams, lane, seed, first + lane)
        streams[w.shape[1] + lane] = mix(streams[lane])
        w[NOW, lane] = w[own.then_time, lane] = w[own.edge, lane] = begin
        w[DUE, lane], w[own.review, lane] = math.inf, min(FIRST_REVIEW, most)


@inlined
def _fire_scheduled(
    plan: Plan,
    own: Own,
    table: Ints,
    w: Floats,
    queue: Floats,
    streams: np.ndarray,
    outputs: int,
    opening: bool,
    stop: Ints,
) -> bool:
    """Fire the events and timed processes that are due. Returns whether any lane needed seeing to."""
    copy_rows(w, NOW, TIME, 1)
    call(plan.watch, w, 1)
    needed = False
    for lane in range(w.shape[1]):
        due = opening | (w[ATTENTION, lane] != 0) | (w[DUE, lane] <= w[NOW, lane])
        due &= (w[own.output, lane] < outputs) & (w[FAULT, lane] == 0)
        w[ATTENTION, lane] = due
        needed |= due
    if needed:
        jumps.fire_all_due(plan, table, w, queue, streams, 0.0, stop)
    return needed


@inlined
def _settle(own: Own, w: Floats, horizon: float) -> None:
    copy_rows(w, NOW, TIME, 1)
    stale = own.relocates >= AFTER_HALTS
    for lane in range(w.shape[1]):
        stale |= w[own.edge, lane] <= w[NOW, lane]
    if not own.switches:
        fill_row(w, own.edge, math.inf)
    elif stale:
        locate_edges(own, w, horizon)
    for lane in range(w.shape[1]):
        w[own.halt, lane] = min(w[DUE, lane], w[own.edge, lane])


@inlined
def _record(
    plan: Plan, own: Own, w: Floats, lane: int, times: Floats, recorded: Ints, out: Floats, member: int
) -> bool:
    """Record the outputs before the next firing, and set the limit. Returns whether the halt comes first."""
    now, halt, k = w[NOW, lane], w[own.halt, lane], int(w[own.output, lane])
    while k < len(times):
        waits = jumps.is_due(halt, times[k])  # an output at a halt shows what happens there
        limit = halt if waits else times[k]
        if w[own.wait, lane] < (limit - now) * w[own.total, lane]:
            w[own.limit, lane] = limit
            return False
        if waits:
            return True
        for column in range(len(recorded)):
            out[unsigned(k), unsigned(column), unsigned(member)] = w[unsigned(plan.x + recorded[column]), lane]
        k += 1
        w[own.output, lane] = k
    return False


@inlined
def _blame(plan: Plan, own: Own, table: Ints, w: Floats, lane: int) -> None:
    jump = plan.events + plan.timed + int(w[own.risky, lane])
    for change in range(table[plan.first_change + jump], table[plan.first_change + jump + 1]):
        state = table[plan.target + change]
        value = w[plan.x + state, lane]
        if w[own.broken, lane] != 0 and not math.isfinite(value):
            fail(w, lane, BAD_JUMP, jump)
        elif w[own.broken, lane] != 0 and table[plan.kind + state] & WHOLE and value != np.floor(value):
            fail(w, lane, SPLIT_TOKEN, change)
    fail(w, lane, NOT_FINITE, -1)
