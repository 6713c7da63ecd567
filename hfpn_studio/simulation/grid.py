"""The native loop of the difference equations."""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import NO_DENORMALS, call, inlined, inner, native, swap_float_mode
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.leaps import leap
from hfpn_studio.simulation.members import check_finite, load_defaults, load_members, start_jumps
from hfpn_studio.simulation.workspace import (
    ATTENTION,
    DT,
    FAULT,
    FLOWING,
    NOW,
    TICKS,
    TICKS_PER_UNIT,
    Plan,
    copy_rows,
    fill_row,
)

_LONGEST_CALL = 1 << 14  # steps between looks at the stop flag
_ON_GRID = 1e-9  # of a step


@native
def run_on_grid(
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
    step: float,
    times: Floats,
    recorded: Ints,
    out: Floats,
    faults: Ints,
    coarse: Ints,
    stop: Ints,
    careful: bool,
) -> int:
    """Run `members` (from, to) into `out` (member, time, recorded state). Returns how many need a remark.

    `queue` is None for a net of flows alone, which spares it the compiling of all that fires.
    A `careful` run stops at the step in which lane 0 fails, with the last good marking in `before`.
    """
    plan, lanes, remarks = plans[0], w.shape[1], 0
    mode = swap_float_mode(NO_DENORMALS)
    load_defaults(w, defaults)
    ticks, ticks_per_unit = _as_ratio(step)
    for first in range(members[0], members[1], lanes):
        count, now = min(lanes, members[1] - first), round(begin / step)
        load_members(plan, w, rows, columns, first)
        fill_row(w, DT, step)
        fill_row(w, TICKS, ticks)
        fill_row(w, TICKS_PER_UNIT, ticks_per_unit)
        fill_row(w, NOW, now)
        for flow in range(plan.flows):
            fill_row(w, plan.coarse + flow, 0.0)
        if queue is not None:
            start_jumps(plan, table, w, queue, streams, seed, first)
            call(plan.watch, w, 1)
            jumps.fire_all_due(plan, table, w, queue, streams, step, stop)
        for k in range(len(times)):
            position = times[k] / step
            slack = _ON_GRID + 1e-15 * abs(position)
            target = math.ceil(position - slack)
            short = target - position  # how far the output lies before its grid time
            while now < target and not stop[0] and not (careful and w[FAULT, 0] != 0):
                steps = min(target - now - (short > slack), _LONGEST_CALL)
                if steps == 0 or careful:
                    steps = 1
                    copy_rows(w, plan.x, plan.before, plan.states)
                if queue is None:
                    call(plan.advance, w, steps)
                else:
                    _advance_with_jumps(plan, table, w, queue, streams, step, steps, stop, careful)
                if careful:
                    check_finite(plan, w, 0)
                now += steps
            if short > slack:
                arrival = plan.x if queue is None else plan.arrival
                _record_between(plan, table, w, arrival, recorded, out, first, count, k, short)
            else:
                for lane in range(count):
                    for column in range(len(recorded)):
                        out[np.uint64(first + lane), np.uint64(k), np.uint64(column)] = w[
                            np.uint64(plan.x + recorded[column]), np.uint64(lane)
                        ]
            if queue is not None:
                _blank_failed(w, out, first, count, k)
        for lane in range(count):
            check_finite(plan, w, lane)
            faults[first + lane] = w[FAULT, lane]
            remarks += w[FAULT, lane] != 0
        for flow in range(plan.flows):
            for lane in range(count):
                coarse[flow] += w[plan.coarse + flow, lane] != 0
                remarks += w[plan.coarse + flow, lane] != 0
    swap_float_mode(mode)
    return remarks


@inlined
def _as_ratio(step: float) -> tuple[float, float]:
    """The step as it was meant, so that times are rounded once: 3 · 3 / 10 is 0.9, but 3 · 0.3 is less."""
    scale = 1.0
    while scale <= 1e12 and step * scale < 1e6:
        if np.rint(step * scale) / scale == step:
            return np.rint(step * scale), scale
        scale *= 10
    return (1.0, np.rint(1 / step)) if 1 / np.rint(1 / step) == step else (step, 1.0)


@native
def fill_grid_times(times: Floats, step: float, end: float) -> None:
    ticks, ticks_per_unit = _as_ratio(step)
    for index in range(len(times)):
        times[index] = index * ticks
    if ticks_per_unit != 1:
        for index in range(len(times)):
            times[index] /= ticks_per_unit
    times[-1] = end


@inner
def _advance_with_jumps(
    plan: Plan,
    table: Ints,
    w: Floats,
    queue: Floats,
    streams: np.ndarray,
    step: float,
    steps: int,
    stop: Ints,
    careful: bool,
) -> None:
    for left in range(steps, 0, -1):
        call(plan.advance, w, 1)
        if plan.random:
            for lane in range(w.shape[1]):
                if w[ATTENTION, lane] != 0 and w[FAULT, lane] == 0:
                    leap(plan, table, w, streams, lane)
        if careful:
            check_finite(plan, w, 0)
        if left == 1:
            copy_rows(w, plan.x, plan.arrival, plan.states)
        call(plan.watch, w, 1)
        if _wants_attention(w):
            jumps.fire_all_due(plan, table, w, queue, streams, step, stop)


@inlined
def _wants_attention(w: Floats) -> bool:
    wanted = False
    for lane in range(w.shape[1]):
        wanted |= w[ATTENTION, lane] != 0
    return wanted


@inner
def _record_between(
    plan: Plan,
    table: Ints,
    w: Floats,
    arrival: int,
    recorded: Ints,
    out: Floats,
    first: int,
    count: int,
    k: int,
    short: float,
) -> None:
    """Interpolate what flows towards the rows at `arrival`, where nothing has fired yet. Hold the rest."""
    for column in range(len(recorded)):
        state = recorded[column]
        flowing = table[plan.kind + state] & FLOWING
        for lane in range(count):
            before, after = w[plan.before + state, lane], w[arrival + state, lane]
            out[first + lane, k, column] = after + short * (before - after) if flowing else before


@inner
def _blank_failed(w: Floats, out: Floats, first: int, count: int, k: int) -> None:
    for lane in range(count):
        if w[FAULT, lane] != 0:
            for column in range(out.shape[2]):
                out[first + lane, k, column] = math.nan
