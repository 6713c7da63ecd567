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
    native,
    swap_float_mode,
    with_lanes,
)
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.carrying import Piece, finished, keep, kept_rows, resume, rooms
from hfpn_studio.simulation.engine import GO_ON, Batch, Engine
from hfpn_studio.simulation.grid import ON_GRID, advance_with_jumps, as_ratio, record
from hfpn_studio.simulation.members import check_finite, load_defaults, load_members, start_jumps
from hfpn_studio.simulation.normals import WIDTH, fill_normals, stream_of
from hfpn_studio.simulation.workspace import (
    FAULT,
    NOW,
    TICKS,
    TICKS_PER_UNIT,
    Plan,
    copy_rows,
    fill_row,
)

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


def grid_number(time: float, step: float) -> int:
    """Of the first grid time that is not before this time."""
    return math.ceil(time / step - (ON_GRID + 1e-15 * abs(time / step)))


def run_piece(engine: Engine, batch: Batch, noise: SystemNoise, carried: Floats | None, stop: Ints = GO_ON) -> Piece:
    """From the grid time `batch.begin`, or from the start if nothing is `carried`, to that of the last output."""
    assert batch.step is not None
    equations, members, compiled = engine.equations, batch.columns.shape[1], engine.compiled(batch, LANES)
    structure, places, root = equations.structure, compiled.places, math.sqrt(batch.step)
    kept = kept_rows(structure, places)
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
    for now in rooms(structure, kept, before, faults):
        _run_piece(
            compiled.plan, compiled.table, engine.workspace(compiled), queue, streams, equations.defaults,
            batch.rows, batch.columns, batch.seed, batch.begin, batch.step, batch.times, batch.recorded,
            kept, before, now, out, faults, noise.states, shakes, noise.relative * root,
            noise.initial, aligned_zeros(max(_DRAWN_AT_ONCE, len(bounds)) + WIDTH, LANES), stop, (0,) * LANES,
        )  # fmt: skip
    return finished(structure, out, now, faults)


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
            resume(w, queue, kept, before, first)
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
        keep(w, queue, kept, after, first)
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
