"""The call of the native loop, with the room that it needs."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import LANES, aligned_zeros
from hfpn_studio.simulation.ode import layout
from hfpn_studio.simulation.ode.loop import integrate
from hfpn_studio.simulation.ode.programs import ImplicitNet

if TYPE_CHECKING:
    from hfpn_studio.simulation.engine import Batch, Engine

RTOL = 1e-9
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
) -> int:
    """Run the members whose fault is `wanted`. Returns the most steps that a member took."""
    queue, streams = engine.queue_for(compiled)
    entries = compiled.vectors + (len(engine.every_state) * carried.v.shape[1] if carried else 0)
    room = aligned_zeros(layout.CONTROL_ROWS + entries * layout.HISTORY_ROWS, LANES)
    history = room[layout.CONTROL_ROWS :].reshape(entries, layout.HISTORY_ROWS, LANES)
    tolerances = batch.rtol or RTOL, math.inf if batch.atol is None else batch.atol
    settings = float(batch.begin), *tolerances, batch.most_steps or engine.most_steps, batch.rest, wanted
    return integrate(
        compiled.plan, compiled.layout, compiled.table, compiled.tape, compiled.starts, w, room[: layout.CONTROL_ROWS],
        history, _NO_QUEUE if queue is None else queue, streams, engine.equations.defaults, engine.volumes, batch.rows,
        batch.columns, members, batch.seed, settings, batch.times, batch.recorded, out, faults, stop,
        tuple(carried) if carried else _NONE,
    )  # fmt: skip
