"""Runs in pieces, with system noise: between two pieces a particle filter reorders the members."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import load, maximum, minimum, spread, store
from hfpn_studio.compiler.native import (
    LANES,
    NO_DENORMALS,
    aligned_zeros,
    call,
    inlined,
    inner,
    native,
    swap_float_mode,
    unsigned,
    with_lanes,
)
from hfpn_studio.errors import HfpnError
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.engine import GO_ON, Batch, Engine
from hfpn_studio.simulation.grid import ON_GRID, advance_with_jumps, as_ratio, record
from hfpn_studio.simulation.members import check_finite, load_defaults, load_members, start_jumps
from hfpn_studio.simulation.normals import WIDTH, fill_normals, stream_of
from hfpn_studio.simulation.workspace import (
    DUE,
    FAULT,
    NOW,
    QUEUE_FULL,
    TICKS,
    TICKS_PER_UNIT,
    Plan,
    copy_rows,
    fail,
    fill_row,
)

_PENDING = (4, 16, 64, 256, 1024)  # rows of the queue that a member takes from one piece to the next
_DRAWN_AT_ONCE = 256  # vectors of normal numbers


class SystemNoise(NamedTuple):
    """What is done to each of the `states` after each step of length Δt, with z standard normal.

    It gains `additive` · √Δt · z and is reflected at its bounds, or is multiplied by exp(`relative` · √Δt · z).
    At time 0 it is multiplied by exp(`initial` · z).
    """

    states: Ints = np.zeros(0, np.int64)
    additive: Floats = np.zeros(0)  # for each of the states
    relative: float = 0.0
    initial: float = 0.0


class Piece(NamedTuple):
    markings: Floats  # (member, time, recorded state); NaN for a member that has failed
    carried: Floats  # (row, member): the states first, and then the clocks and the pending events


def grid_number(time: float, step: float) -> int:
    """Of the first grid time that is not before this time."""
    return math.ceil(time / step - (ON_GRID + 1e-15 * abs(time / step)))


def run_piece(engine: Engine, batch: Batch, noise: SystemNoise, carried: Floats | None, stop: Ints = GO_ON) -> Piece:
    """From the grid time `batch.begin`, or from the start if nothing is `carried`, to that of the last output."""
    assert batch.step is not None
    equations, members, compiled = engine.equations, batch.columns.shape[1], engine.compiled(batch, LANES)
    structure, places, root = equations.structure, compiled.places, math.sqrt(batch.step)
    timed = len(structure.events) + len(structure.timed)
    kept = [*range(places["x"], places["x"] + len(structure.states)), *[DUE] * bool(timed)]
    kept += [places[block] + jump for block in ("was_active", "clock") for jump in range(timed)]
    queue, streams = engine.queue_for(compiled)
    bounds = [
        [
            default if bound is None else equations.value_of(bound)
            for bound, default in zip((state.lower, state.upper), (-math.inf, math.inf), strict=True)
        ]
        for state in (structure.states[index] for index in noise.states)
    ]
    shakes = np.column_stack([noise.additive * root, np.reshape(bounds, (-1, 2))])
    out = np.empty((len(batch.times), len(batch.recorded), members + -members % LANES))
    before, faults = np.zeros((0, 0)) if carried is None else np.ascontiguousarray(carried), np.zeros(members, np.int64)
    slot = queue.shape[2] if queue is not None and structure.events else 0
    for slots in _PENDING:  # the run is the same each time, with more room for its pending events
        now = np.empty((max(len(kept) + slots * slot, len(before)), members))
        _run_piece(
            compiled.plan, compiled.table, engine.workspace(compiled), queue, streams, equations.defaults,
            batch.rows, batch.columns, batch.seed, batch.begin, batch.step, batch.times, batch.recorded,
            np.array(kept, np.int64), before, now, out, faults, noise.states, shakes, noise.relative * root,
            noise.initial, aligned_zeros(max(_DRAWN_AT_ONCE, len(bounds)) + WIDTH, LANES), stop, (0,) * LANES,
        )  # fmt: skip
        if not (faults == QUEUE_FULL).any():
            break
    else:
        raise HfpnError(f"Over {_PENDING[-1] - 1} firings of events were pending at a measurement. Shorten the delays.")
    if faults.any():
        out[:, :, np.flatnonzero(faults)] = now[: len(structure.states), faults != 0] = np.nan
    return Piece(out[:, :, :members].transpose(2, 0, 1), now)


@native
def _run_piece(
    plans: np.ndarray,
    table: Ints,
    w: Floats,
    queue: Floats | None,
    streams: np.ndarray,
    defaults: Floats,
    rows: Ints,
    columns: Floats,
    seed: int,
    begin: float,
    step: float,
    times: Floats,
    recorded: Ints,
    kept: Ints,
    before: Floats,
    after: Floats,
    out: Floats,
    faults: Ints,
    shaken: Ints,
    shakes: Floats,
    relative: float,
    initial: float,
    normals: Floats,
    stop: Ints,
    each_lane: tuple[int, ...],
) -> None:
    """`before` and `after` hold the workspace's `kept` rows. `shakes` has each shaken state's spread and bounds."""
    w, normals = with_lanes(w, each_lane), with_lanes(normals, each_lane)
    plan, members, mode = plans[0], columns.shape[1], swap_float_mode(NO_DENORMALS)
    ticks, ticks_per_unit = as_ratio(step)
    load_defaults(w, defaults)
    for first in range(0, members, LANES):
        now, stream, drawn, used, ready = round(begin / step), stream_of(seed, first), 0, 0, 0
        load_members(plan, w, rows, columns, first, step)
        fill_row(w, TICKS, ticks)
        fill_row(w, TICKS_PER_UNIT, ticks_per_unit)
        fill_row(w, NOW, now)
        if queue is not None:
            start_jumps(plan, table, w, queue, streams, seed, first)
        if before.shape[1]:
            _resume(w, queue, kept, before, first)
        elif initial:
            drawn = fill_normals(normals, LANES * len(shaken), stream, drawn)
            _shake(plan, w, shaken, shakes, initial, normals, 0)
        if queue is not None:
            call(plan.watch, w, 1)
            jumps.fire_all_due(plan, table, w, queue, streams, step, stop)
        last = math.ceil(times[-1] / step)
        for k in range(len(times)):
            position = times[k] / step
            slack = ON_GRID + 1e-15 * abs(position)
            target = math.ceil(position - slack)
            short = target - position if target - position > slack else 0.0
            while now < target and not stop[0]:
                steps = 1 if len(shaken) else max(1, min(target - now - (short > 0), 1 << 14))
                if now + 1 == target:
                    copy_rows(w, plan.x, plan.before, plan.states)
                if queue is None:
                    call(plan.advance, w, steps)
                else:
                    advance_with_jumps(plan, table, w, queue, streams, step, steps, stop, False)
                if len(shaken):
                    if used == ready:
                        used, ready = 0, len(shaken) * max(1, min(last - now, _DRAWN_AT_ONCE // len(shaken)))
                        drawn = fill_normals(normals, LANES * ready, stream, drawn)
                    _shake(plan, w, shaken, shakes, relative, normals, used)
                    used += len(shaken)
                now += steps
            record(
                plan, table, w, plan.arrival if queue is not None and short else plan.x, short, recorded, out, k, first
            )
        _keep(w, queue, kept, after, first)
        for lane in range(min(LANES, members - first)):
            check_finite(plan, w, lane)
            faults[first + lane] = w[FAULT, lane]
    swap_float_mode(mode)


@inlined
def _shake(plan: Plan, w: Floats, shaken: Ints, shakes: Floats, relative: float, normals: Floats, first: int) -> None:
    for index in range(len(shaken)):
        row, lower, upper = plan.x + shaken[index], shakes[index, 1], shakes[index, 2]
        x, z = load(w, row), load(normals, first + index)
        if relative:
            e = z * (relative / 16)
            factor = 1.0 + e * (1.0 + e * (0.5 + e * (1 / 6 + e * (1 / 24))))
            for _ in range(4):
                factor = factor * factor
            x = x * factor
        else:
            x = x + shakes[index, 0] * z
            x = maximum(2.0 * lower - x, x)  # of two, a NaN in second place is kept
        if upper < math.inf or 0 < abs(lower) < math.inf:
            x = maximum(spread(lower), minimum(2.0 * upper - x, x))
        store(x, w, row)


@inner
def _resume(w: Floats, queue: Floats | None, kept: Ints, before: Floats, first: int) -> None:
    """The waiting times of random processes have no memory, so each copy of a member draws its own."""
    last = before.shape[1] - 1
    for index in range(len(kept)):
        for lane in range(LANES):
            w[unsigned(kept[index]), lane] = before[index, unsigned(min(first + lane, last))]
    if queue is not None:
        for index in range(len(before) - len(kept)):
            for lane in range(LANES):
                slot, column = divmod(index, queue.shape[2])
                queue[lane, slot, column] = before[len(kept) + index, min(first + lane, last)]


@inner
def _keep(w: Floats, queue: Floats | None, kept: Ints, after: Floats, first: int) -> None:
    count = min(LANES, after.shape[1] - first)
    for index in range(len(kept)):
        for lane in range(count):
            after[index, unsigned(first + lane)] = w[unsigned(kept[index]), lane]
    if queue is not None:
        for lane in range(count * (len(after) > len(kept))):
            if (queue[lane, 0, 0] + 1) * queue.shape[2] > len(after) - len(kept):
                fail(w, lane, QUEUE_FULL, -1)
            for index in range(len(after) - len(kept)):
                slot, column = divmod(index, queue.shape[2])
                after[len(kept) + index, first + lane] = queue[lane, slot, column]
