"""The call of the native loop, with the room that it needs."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import LANES, aligned_zeros
from hfpn_studio.simulation.ode import layout
from hfpn_studio.simulation.ode.halts import INSTANT
from hfpn_studio.simulation.ode.loop import integrate
from hfpn_studio.simulation.ode.programs import ImplicitNet
from hfpn_studio.simulation.workspace import SLIDES_STIFFLY

if TYPE_CHECKING:
    from hfpn_studio.simulation.engine import Batch, Engine

RTOL = 1e-9
_STEEPER = 1e-12, 1e-15, 1e-18  # instants, as shares of the run
_SAME = 1e-4  # of each entity's peak
_NO_QUEUE = np.zeros((0, 0, 0))


class Carried(NamedTuple):
    """The tangents of a run, in parts of eight directions."""

    v: Floats  # (row, part, lane)
    slots: Ints  # for each row of the batch, its row in `v`, or −1
    seeds: Floats  # (member, row, part, lane)
    followed: Ints  # for each recorded column, its row in `v`
    slopes: Floats  # (member, time, column, part, lane)


_NONE = tuple(
    Carried(np.zeros((0, 0, 0)), np.zeros(0, np.int64), np.zeros((0,) * 4), np.zeros(0, np.int64), np.zeros((0,) * 5))
)


def workspace_of(compiled: ImplicitNet) -> Floats:
    """One whose marking starts on a cache line."""
    rows, skip = compiled.kernels.rows, -compiled.places["x"] % LANES
    return aligned_zeros(rows + LANES, compiled.lanes)[skip : skip + rows]


def run_implicitly(
    engine: Engine,
    compiled: ImplicitNet,
    w: Floats,
    batch: Batch,
    members: tuple[int, int],
    out: Floats,
    faults: Ints,
    stop: Ints,
    carried: Carried | None = None,
    wanted: int = 0,
    instant: float = INSTANT,
) -> int:
    """Run the members whose fault is `wanted`. Returns the most steps that a member took."""
    queue, streams = engine.queue_for(compiled)
    entries = compiled.vectors + (len(engine.every_state) * carried.v.shape[1] if carried else 0)
    room = aligned_zeros(layout.CONTROL_ROWS + entries * layout.HISTORY_ROWS, LANES)
    history = room[layout.CONTROL_ROWS :].reshape(entries, layout.HISTORY_ROWS, LANES)
    tolerances = batch.rtol or RTOL, math.inf if batch.atol is None else batch.atol
    settings = float(batch.begin), *tolerances, batch.most_steps or engine.most_steps, batch.rest, wanted, instant
    return integrate(
        compiled.plan, compiled.layout, compiled.table, compiled.tape, compiled.starts, w, room[: layout.CONTROL_ROWS],
        history, _NO_QUEUE if queue is None else queue, streams, engine.equations.defaults, engine.volumes, batch.rows,
        batch.columns, members, batch.seed, settings, batch.times, batch.recorded, out, faults, stop,
        tuple(carried) if carried else _NONE,
    )  # fmt: skip


def run_on_ramps(
    engine: Engine, ramps: ImplicitNet, batch: Batch, members: tuple[int, int], out: Floats, faults: Ints, stop: Ints
) -> int:
    """Run the members that slide stiffly, on steeper and steeper ramps until that changes nothing or fails.

    An entity rests short of its bound by what flows in an instant, which in a long run can be much.
    """
    batch, w = batch._replace(rtol=min(batch.rtol or RTOL, RTOL), atol=None), workspace_of(ramps)
    results, own = out[:, :, members[0] : members[1]], faults[members[0] : members[1]]
    doubtful = own == SLIDES_STIFFLY
    steps = run_implicitly(engine, ramps, w, batch, members, out, faults, stop, wanted=SLIDES_STIFFLY)
    doubtful &= own == 0
    brief = batch._replace(most_steps=min(batch.most_steps or engine.most_steps, 10 * steps + 10_000))
    for instant in _STEEPER:
        if not doubtful.any():
            break
        before, own[doubtful] = results.copy(), SLIDES_STIFFLY
        run_implicitly(engine, ramps, w, brief, members, out, faults, stop, None, SLIDES_STIFFLY, instant)
        failed = doubtful & (own != 0)
        results[:, :, failed], own[failed] = before[:, :, failed], 0
        with np.errstate(invalid="ignore", over="ignore"):  # the other members may hold anything yet
            doubtful &= (np.abs(results - before) > _SAME * np.abs(results).max(axis=0)).any(axis=(0, 1))
    return steps
