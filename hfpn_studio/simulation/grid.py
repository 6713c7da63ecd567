"""The native loop of the difference equations."""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import load, store
from hfpn_studio.compiler.native import (
    LANES,
    NO_DENORMALS,
    call,
    inlined,
    inner,
    native,
    prefetch,
    swap_float_mode,
    unsigned,
    with_lanes,
)
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.leaps import leap
from hfpn_studio.simulation.members import check_finite, load_defaults, load_members, start_jumps
from hfpn_studio.simulation.workspace import (
    ATTENTION,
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
ON_GRID = 1e-9  # of a step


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
    each_lane: tuple[int, ...],
) -> int:
    """Run `members` (from, to) into `out` (time, recorded state, member). Returns how many need a remark.

    `queue` is None for a net of flows alone, which spares it the compiling of all that fires.
    A `careful` run stops at the step in which lane 0 fails, with the last good marking in `before`.
    """
    w = with_lanes(w, each_lane)
    plan, lanes, remarks = plans[0], len(each_lane), 0
    mode = swap_float_mode(NO_DENORMALS)
    load_defaults(w, defaults)
    ticks, ticks_per_unit = as_ratio(step)
    for first in range(members[0], members[1], lanes):
        count, now = min(lanes, members[1] - first), round(begin / step)
        load_members(plan, w, rows, columns, first, step)
        fill_row(w, TICKS, ticks)
        fill_row(w, TICKS_PER_UNIT, ticks_per_unit)
        fill_row(w, NOW, now)
        for flow in range(plan.flows):
            fill_row(w, plan.coarse + flow, 0.0)
        if queue is not None:
            start_jumps(plan, table, w, queue, streams, seed, first)
            call(plan.watch, w, 1)
            jumps.fire_all_due(plan, table, w, queue, streams, step, stop)
        done = 0
        if lanes == 1 and queue is None and not careful and now == 0:
            done = _record_every_step(plan, w, step, times, recorded, out, first, stop)
            now = max(done - 1, 0)
        for k in range(done, len(times)):
            position = times[k] / step
            slack = ON_GRID + 1e-15 * abs(position)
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
                    advance_with_jumps(plan, table, w, queue, streams, step, steps, stop, careful)
                if careful:
                    check_finite(plan, w, 0)
                now += steps
            arrival = plan.arrival if queue is not None and short > slack else plan.x
            record(plan, table, w, arrival, short if short > slack else 0.0, recorded, out, k, first)
            if queue is not None:
                _blank_failed(w, out, k, first)
        for lane in range(count):
            check_finite(plan, w, lane)
            faults[first + lane] = w[FAULT, lane]
            remarks += w[FAULT, lane] != 0
        for flow in range(plan.flows):
            marked = 0
            for lane in range(lanes):
                marked += (w[unsigned(plan.coarse + flow), lane] != 0) & (lane < count)
            coarse[flow] += marked
            remarks += marked
    swap_float_mode(mode)
    return remarks


@inlined
def as_ratio(step: float) -> tuple[float, float]:
    """The step as it was meant, so that times are rounded once: 3 · 3 / 10 is 0.9, but 3 · 0.3 is less."""
    scale = 1.0
    while scale <= 1e12 and step * scale < 1e6:
        if np.rint(step * scale) / scale == step:
            return np.rint(step * scale), scale
        scale *= 10
    return (1.0, np.rint(1 / step)) if 1 / np.rint(1 / step) == step else (step, 1.0)


@native
def fill_grid_times(times: Floats, step: float, end: float) -> None:
    ticks, ticks_per_unit = as_ratio(step)
    for index in range(len(times)):
        times[index] = index * ticks
    if ticks_per_unit != 1:
        for index in range(len(times)):
            times[index] /= ticks_per_unit
    times[-1] = end


@inner
def advance_with_jumps(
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
def _record_every_step(
    plan: Plan, w: Floats, step: float, times: Floats, recorded: Ints, out: Floats, member: int, stop: Ints
) -> int:
    """The usual single run: record outputs for as long as they are the grid times. Returns how many were."""
    advance, x = plan.advance, plan.x
    for k in range(len(times)):
        if abs(times[k] - k * step) > ON_GRID * step or stop[0]:
            return k
        if k:
            call(advance, w, 1)
        for column in range(len(recorded)):
            out[k, column, unsigned(member)] = w[unsigned(x + recorded[column]), 0]
    return len(times)


@inlined
def record(
    plan: Plan, table: Ints, w: Floats, arrival: int, short: float, recorded: Ints, out: Floats, k: int, first: int
) -> None:
    """Record output `k`, which lies `short` steps before the rows at `arrival`, where nothing has fired yet.

    What flows is interpolated, and the rest holds.
    """
    for column in range(len(recorded)):
        state = recorded[column]
        early = plan.before + state
        late = arrival + state if short == 0 or table[unsigned(plan.kind + state)] & FLOWING else early
        if w.shape[1] == 1:
            out[k, column, first] = w[late, 0] + short * (w[early, 0] - w[late, 0]) if short else w[late, 0]
        else:
            value = load(w, late)
            store(value + short * (load(w, early) - value) if short else value, out[k, column, unsigned(first) :])
            prefetch(out, (k * len(recorded) + column) * out.shape[2] + first + 2 * LANES)


@inner
def _blank_failed(w: Floats, out: Floats, k: int, first: int) -> None:
    for lane in range(w.shape[1]):
        if w[FAULT, lane] != 0:
            for column in range(out.shape[1]):
                out[k, column, first + lane] = math.nan
