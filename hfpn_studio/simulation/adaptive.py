"""The explicit solver, for members that slide along a bound or a threshold, or that fire at random too often.

Each lane keeps its own time and step. Steps end exactly where a timed or random process fires, a change
of a condition is located by halving, and outputs are interpolated, so they do not affect the steps.
"""

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import NO_DENORMALS, call, inner, native, swap_float_mode
from hfpn_studio.simulation import jumps, step_control
from hfpn_studio.simulation.members import finish_member, load_defaults, load_members, start_jumps
from hfpn_studio.simulation.step_control import HAZARD_TOLERANCE, REVIEW_EVERY, resolution
from hfpn_studio.simulation.workspace import (
    ATTENTION,
    CURSOR,
    DT,
    DUE,
    FLOWING,
    HANDED_OVER,
    HAZARD,
    HAZARD_BEFORE,
    NOW,
    STEPS,
    TIME,
    Plan,
    copy_rows,
    fill_row,
)


@native
def run_adaptively(
    plans: np.ndarray,
    table: Ints,
    w: Floats,
    queue: Floats | None,
    streams: np.ndarray,
    defaults: Floats,
    rows: Ints,
    columns: Floats,
    members: tuple[int, int],
    seed: int,
    begin: float,
    most_steps: int,
    tolerances: tuple[float, float],
    times: Floats,
    recorded: Ints,
    out: Floats,
    faults: Ints,
    stop: Ints,
) -> int:
    """As `run_on_grid`, for the members marked `HANDED_OVER`. Returns the most steps that one took.

    A failed lane keeps its last good marking.
    """
    plan, lanes, longest = plans[0], w.shape[1], 0
    span = max(times[-1] - begin, 1e-100)
    mode = swap_float_mode(NO_DENORMALS)
    for first in range(members[0], members[1], lanes):
        count = min(lanes, members[1] - first)
        wanted = False
        for lane in range(count):
            wanted |= faults[first + lane] == HANDED_OVER
        if not wanted:
            continue
        for row in range(plan.x, len(w)):
            fill_row(w, row, 0.0)
        load_defaults(w, defaults)
        load_members(plan, w, rows, columns, first, 0.0)
        step_control.start(w, begin, span)
        fill_row(w, plan.tolerances, tolerances[0])
        fill_row(w, plan.tolerances + 1, tolerances[1])
        for lane in range(lanes):
            if lane >= count or faults[first + lane] != HANDED_OVER:
                w[CURSOR, lane] = len(times)
        call(plan.watch, w, 1)
        if queue is not None:
            start_jumps(plan, table, w, queue, streams, seed, first)
            fill_row(w, ATTENTION, 1.0)
            jumps.fire_all_due(plan, table, w, queue, streams, 0.0, stop)
        _remember_switches(plan, w)

        attempts = 0
        while step_control.choose_steps(plan, w, len(times), span) and not stop[0]:
            attempts += 1
            call(plan.advance, w, 4)
            if plan.switches or queue is not None:
                for lane in range(lanes):
                    w[TIME, lane] = w[NOW, lane] + w[DT, lane]
                call(plan.watch, w, 1)
            for lane in range(lanes):
                moved = w[DT, lane] > 0 and step_control.accepts(w, lane, span)
                if moved:
                    _record(plan, table, w, times, recorded, out[:, :, first + lane], lane, span)
                    w[NOW, lane] += w[DT, lane]
                    w[STEPS, lane] += 1
                    for switch in range(plan.switches):
                        row = plan.events + plan.timed + plan.random + switch
                        w[plan.was_active + row, lane] = w[plan.active + row, lane]
                else:
                    _go_back(plan, table, w, lane)
                if attempts % REVIEW_EVERY == 0 and w[CURSOR, lane] < len(times):
                    step_control.review(plan, w, lane, span, times[-1], attempts, most_steps)
                if queue is not None and moved and plan.random and w[HAZARD, lane] <= HAZARD_TOLERANCE:
                    jumps.fire_one_random(plan, table, w, streams, lane)
            if queue is not None:
                copy_rows(w, NOW, TIME, 1)
                call(plan.watch, w, 1)
                for lane in range(lanes):
                    due = jumps.is_due(w[DUE, lane], w[NOW, lane])
                    w[ATTENTION, lane] = w[CURSOR, lane] < len(times) and (w[ATTENTION, lane] != 0 or due)
                jumps.fire_all_due(plan, table, w, queue, streams, 0.0, stop)
                _remember_switches(plan, w)
        for lane in range(count):
            if faults[first + lane] == HANDED_OVER:
                faults[first + lane] = finish_member(plan, w, times, recorded, out[:, :, first + lane], lane, span)
                longest = max(longest, int(w[STEPS, lane]))
    swap_float_mode(mode)
    return longest


@inner
def _remember_switches(plan: Plan, w: Floats) -> None:
    first = plan.events + plan.timed + plan.random
    copy_rows(w, plan.active + first, plan.was_active + first, plan.switches)


@inner
def _go_back(plan: Plan, table: Ints, w: Floats, lane: int) -> None:
    w[HAZARD, lane] = w[HAZARD_BEFORE, lane]
    for state in range(plan.states):
        if table[plan.kind + state] & FLOWING:
            w[plan.x + state, lane] = w[plan.before + state, lane]


@inner
def _record(
    plan: Plan, table: Ints, w: Floats, times: Floats, recorded: Ints, out: Floats, lane: int, span: float
) -> None:
    """Record the outputs that this step passed. One at the very end waits for what fires there."""
    now, dt, k = w[NOW, lane], w[DT, lane], int(w[CURSOR, lane])
    while k < len(times) and times[k] + 4 * resolution(times[k], span) < now + dt:
        share = max(0.0, (times[k] - now) / dt)
        for column in range(len(recorded)):
            state = recorded[column]
            value = w[plan.x + state, lane]
            if table[plan.kind + state] & FLOWING:
                before, slope = w[plan.before + state, lane], w[plan.slope + state, lane]
                # The parabola through both ends with the first slope, kept between the ends and that slope.
                guide = before + slope / 2
                bend = before + share * (slope + share * (value - before - slope))
                value = min(max(bend, min(before, guide, value)), max(before, guide, value))
            out[k, column] = value
        k += 1
    w[CURSOR, lane] = k
