"""The native loop for runs with no step: the limit of the difference equations, by error control.

Each lane keeps its own time and step. Steps end exactly where a timed or random process fires, a change
of a condition is located by halving, and outputs are interpolated, so they do not affect the steps.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import NO_DENORMALS, call, inlined, inner, native, swap_float_mode
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.jumps import SIMULTANEOUS
from hfpn_studio.simulation.members import load_defaults, load_members, start_jumps
from hfpn_studio.simulation.workspace import (
    ATTENTION,
    BARRIER,
    CHATTER,
    CURSOR,
    DT,
    DUE,
    ERROR,
    FAULT,
    FLOWING,
    HAZARD,
    HAZARD_BEFORE,
    NOT_FINITE,
    NOW,
    PROPENSITY,
    PROPOSAL,
    STEPS,
    SWITCHED,
    TIME,
    TOO_MANY_STEPS,
    Plan,
    copy_rows,
    fail,
    fill_row,
)

# Shares of the run's length.
_LONGEST_STEP = 1 / 512
_STEP_AT_SWITCH = 1e-5
_SHORTEST_STEP = 1e-18

_HAZARD_TOLERANCE = 1e-7
_CHATTER_TOLERANCE = 30.0  # errors do not add up while a state slides along a threshold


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
    times: Floats,
    recorded: Ints,
    out: Floats,
    faults: Ints,
    stop: Ints,
) -> int:
    """As `run_on_grid`. Returns the most steps that a member took. A failed lane keeps its last good marking."""
    plan, lanes, longest = plans[0], w.shape[1], 0
    span = max(times[-1] - begin, 1e-100)
    mode = swap_float_mode(NO_DENORMALS)
    for first in range(members[0], members[1], lanes):
        count = min(lanes, members[1] - first)
        for row in range(plan.x, len(w)):
            fill_row(w, row, 0.0)
        load_defaults(w, defaults)
        load_members(plan, w, rows, columns, first)
        for row, value in (
            (NOW, begin),
            (TIME, begin),
            (PROPOSAL, span * 1e-6),
            (DUE, math.inf),
            (BARRIER, math.inf),
        ):
            fill_row(w, row, value)
        for lane in range(count, lanes):
            w[CURSOR, lane] = len(times)
        call(plan.watch, w, 1)
        if queue is not None:
            start_jumps(plan, table, w, queue, streams, seed, first)
            fill_row(w, ATTENTION, 1.0)
            jumps.fire_all_due(plan, table, w, queue, streams, 0.0, stop)
        _remember_switches(plan, w)

        attempts = 0
        while _choose_steps(plan, w, len(times), span) and not stop[0]:
            attempts += 1
            call(plan.advance, w, 4)
            if plan.switches or queue is not None:
                for lane in range(lanes):
                    w[TIME, lane] = w[NOW, lane] + w[DT, lane]
                call(plan.watch, w, 1)
            for lane in range(lanes):
                moved = w[DT, lane] > 0 and _accepts(w, lane, span)
                if moved:
                    _record(plan, table, w, times, recorded, out[first + lane], lane, span)
                    w[NOW, lane] += w[DT, lane]
                    w[STEPS, lane] += 1
                    for switch in range(plan.switches):
                        row = plan.events + plan.timed + plan.random + switch
                        w[plan.was_active + row, lane] = w[plan.active + row, lane]
                else:
                    _go_back(plan, table, w, lane)
                if attempts > most_steps and w[CURSOR, lane] < len(times):
                    fail(w, lane, TOO_MANY_STEPS, -1)
                if queue is not None and moved and plan.random and w[HAZARD, lane] <= _HAZARD_TOLERANCE:
                    jumps.fire_one_random(plan, table, w, streams, lane)
            if queue is not None:
                copy_rows(w, NOW, TIME, 1)
                call(plan.watch, w, 1)
                for lane in range(lanes):
                    due = w[DUE, lane] <= w[NOW, lane] + SIMULTANEOUS * abs(w[NOW, lane])
                    w[ATTENTION, lane] = w[CURSOR, lane] < len(times) and (w[ATTENTION, lane] != 0 or due)
                jumps.fire_all_due(plan, table, w, queue, streams, 0.0, stop)
                _remember_switches(plan, w)
        for lane in range(count):
            faults[first + lane] = w[FAULT, lane]
            longest = max(longest, int(w[STEPS, lane]))
            for k in range(int(w[CURSOR, lane]), len(times)):
                for column in range(len(recorded)):
                    out[first + lane, k, column] = math.nan
    swap_float_mode(mode)
    return longest


@inlined
def _resolution(now: float, span: float) -> float:
    return SIMULTANEOUS * abs(now) + _SHORTEST_STEP * span


@inner
def _remember_switches(plan: Plan, w: Floats) -> None:
    first = plan.events + plan.timed + plan.random
    copy_rows(w, plan.active + first, plan.was_active + first, plan.switches)


@inner
def _choose_steps(plan: Plan, w: Floats, outputs: int, span: float) -> bool:
    """Set each lane's next step, which is 0 once it is done. Returns whether any lane goes on."""
    going = False
    for lane in range(w.shape[1]):
        if w[CURSOR, lane] >= outputs or w[FAULT, lane] != 0:
            w[DT, lane] = 0.0
            continue
        going, now = True, w[NOW, lane]
        resolution, gap = _resolution(now, span), w[BARRIER, lane] - now
        dt = min(w[PROPOSAL, lane], span * _LONGEST_STEP, gap if gap <= resolution else gap / 2)
        dt = min(max(dt, resolution / 2), w[DUE, lane] - now)
        if plan.random and w[PROPENSITY, lane] > 0:
            dt = min(dt, max(w[HAZARD, lane] / w[PROPENSITY, lane], 1e-300))
        w[DT, lane] = dt
    return going


@inner
def _accepts(w: Floats, lane: int, span: float) -> bool:
    """Judge the step just tried, and propose the next."""
    now, dt = w[NOW, lane], w[DT, lane]
    shortest, switched = dt <= _resolution(now, span), w[SWITCHED, lane] != 0
    w[CHATTER, lane] += 0.02 * (switched - w[CHATTER, lane])
    error = w[ERROR, lane] / (_CHATTER_TOLERANCE if w[CHATTER, lane] > 0.45 else 1.0)
    if not math.isfinite(error):
        if shortest:
            fail(w, lane, NOT_FINITE, -1)
        w[PROPOSAL, lane] = dt / 10
        return False
    growth = 5.0 if error < 0.005 else max(0.2, 0.85 * error ** (-1 / 3))
    if not shortest:
        if w[ATTENTION, lane] != 0:
            w[BARRIER, lane] = now + dt
            return False
        if switched and dt > span * _STEP_AT_SWITCH:
            w[PROPOSAL, lane] = max(dt / 4, span * _STEP_AT_SWITCH)
            return False
        if w[HAZARD, lane] < -_HAZARD_TOLERANCE:
            growth = min(growth, w[HAZARD_BEFORE, lane] / (w[HAZARD_BEFORE, lane] - w[HAZARD, lane]))
        if error > 1 or w[HAZARD, lane] < -_HAZARD_TOLERANCE:
            w[PROPOSAL, lane] = dt * growth
            return False
    if w[ATTENTION, lane] != 0 or now + dt >= w[BARRIER, lane]:
        w[BARRIER, lane] = math.inf
    # A step that was cut short says nothing against the longer one proposed.
    w[PROPOSAL, lane] = max(dt * growth, w[PROPOSAL, lane]) if growth > 1 else dt * growth
    if switched:
        w[PROPOSAL, lane] = min(w[PROPOSAL, lane], span * _STEP_AT_SWITCH)
    return True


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
    while k < len(times) and times[k] + 4 * _resolution(times[k], span) < now + dt:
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
