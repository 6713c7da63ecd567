"""When an output is due, and its recording."""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import highest, if_less, lanes_less, load, magnitude, maximum, minimum, spread, store
from hfpn_studio.compiler.native import call, inner, unsigned
from hfpn_studio.simulation import workspace as ws
from hfpn_studio.simulation.ode import bdf, halts, tangents
from hfpn_studio.simulation.ode import layout as at
from hfpn_studio.simulation.ode.layout import Layout, place_of, put, set_lane
from hfpn_studio.simulation.workspace import Plan, fail

_SETTLING = 1e6  # lifetimes of the fastest state, before which no marking counts as steady
_LATE = 1e10
_CREEP = 1e-7  # of each state's peak


@inner
def notice_rest(lay: Layout, w: Floats, c: Floats, history: Floats, end: float) -> None:
    """A marking is steady if as long a run again, at its present pace, would leave it within the tolerance.

    Late in the run, when rounding keeps the steps from growing, a slow creep towards a limit is let pass.
    """
    creep = spread(0.0)
    for entry in range(len(history)):
        allowed = load(history, entry, at.TOLERANCE) + _CREEP * load(history, entry, at.PEAK)
        creep = maximum(magnitude(load(history, entry, 1)) / allowed, creep)
    store(highest(creep) if w.shape[1] == 1 else creep, c, at.LOW)
    for lane in range(w.shape[1]):
        now = c[at.AT, lane]
        if c[at.TAKEN, lane] != 0 and c[at.HALTED, lane] == 0 and w[ws.DUE, lane] == math.inf:
            lifetimes = math.inf if now >= end else now * halts.fastest_rate(lay, w, lane)
            still = c[at.LOW if lifetimes > _LATE else at.DRIFT, lane] * now < c[at.STEP, lane]
            if lifetimes > _SETTLING and still and not _has_far_to_go(lay, w, c, history, lane, end):
                set_lane(c, at.OUTPUT, w, lane, now)
                set_lane(c, at.LIMIT, w, lane, now)
                continue
        if now >= end:
            fail(w, lane, ws.TOO_MANY_STEPS, -1)
            set_lane(c, at.GOING, w, lane, 0.0)


@inner
def _has_far_to_go(lay: Layout, w: Floats, c: Floats, history: Floats, lane: int, end: float) -> bool:
    """Whether a state seems still only because the run is short beside its lifetime. That holds while steps grow."""
    now, step, far = c[at.AT, lane], c[at.STEP, lane], False
    for state in range(lay.unknowns):
        entry, place = place_of(w, state, lane)
        rate = abs(w[lay.diagonal + state, lane])
        allowed = history[entry, at.TOLERANCE, place] + _CREEP * history[entry, at.PEAK, place]
        far |= rate * now < 1 and rate * end > 100 and abs(history[entry, 1, place]) > allowed * rate * step
    return far and step > 1e-3 * now


@inner
def record(
    plan: Plan,
    lay: Layout,
    tape: np.ndarray,
    starts: Ints,
    w: Floats,
    v: Floats,
    c: Floats,
    history: Floats,
    times: Floats,
    recorded: Ints,
    out: Floats,
    followed: Ints,
    slopes: Floats,
    first: int,
) -> None:
    """Record the outputs up to the time `HIGH`."""
    now, reached = load(c, at.AT), load(c, at.HIGH)
    while True:
        due = lanes_less(0.5, if_less(reached, load(c, at.OUTPUT), 0.0, load(c, at.GOING)))
        if not due:
            return
        store(maximum(minimum(load(c, at.OUTPUT), now), load(c, at.PREVIOUS)), c, at.WHEN)
        bdf.read_marking(plan, lay, w, c, history)
        if lay.observe:
            put(load(c, at.WHEN), w, ws.TIME)
            call(lay.observe, w, 1)
        if v.shape[1]:
            tangents.read(plan, lay, v, c, history)
            tangents.play(tape, starts, at.OBSERVE, w, v)
            tangents.record(v, followed, slopes[first, int(w[ws.CURSOR, 0])])
        for lane in range(w.shape[1]):
            if due >> lane & 1:
                k = unsigned(w[ws.CURSOR, lane])
                for column in range(len(recorded)):
                    out[k, column, unsigned(first + lane)] = w[unsigned(plan.x + recorded[column]), lane]
                w[ws.CURSOR, lane] = following = int(k) + 1
                set_lane(c, at.OUTPUT, w, lane, times[following] if following < len(times) else math.inf)
                set_lane(c, at.GOING, w, lane, following < len(times))
