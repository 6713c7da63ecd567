"""Where a smooth stretch ends, and how the next begins.

A step reads each switch as it stood at the last halt, so its equations are smooth. A switch on time alone is found
before the step, which then ends there. Any other is found afterwards, on the step's polynomial.
"""

import math

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import if_less, lanes_less, load, magnitude, store
from hfpn_studio.compiler.native import call, inner
from hfpn_studio.simulation import workspace as ws
from hfpn_studio.simulation.ode import bdf
from hfpn_studio.simulation.ode import layout as at
from hfpn_studio.simulation.ode.layout import Layout, get, place_of, put, set_lane
from hfpn_studio.simulation.workspace import Plan, fail

INSTANT = 1e-9  # of the run
_STIFF = 1e6  # the fastest rate times the length of the run
_REVIEW_EVERY = 32  # restarts
_NOT_STIFF = 100.0  # the fastest rate times the time between restarts, up to which explicit steps cost less
_UNSEEN = 1e-16  # the share of the net's highest amount that counts as the peak of a state that was always 0


@inner
def _look(plan: Plan, lay: Layout, w: Floats, c: Floats, history: Floats, ahead: bool) -> None:
    """Set `HIGH` to `WHEN` where something has changed by then, and `LOW` elsewhere, in the lanes still in doubt."""
    when, low, high = load(c, at.WHEN), load(c, at.LOW), load(c, at.HIGH)
    put(when, w, ws.TIME)
    if not ahead:
        bdf.read_marking(plan, lay, w, c, history)
    call(lay.cue if ahead else plan.watch, w, 1)
    changed = get(w, lay.cue_moved if ahead else ws.ATTENTION)
    store(if_less(low, when, if_less(0.5, changed, when, high), high), c, at.HIGH)
    store(if_less(low, when, if_less(0.5, changed, low, when), low), c, at.LOW)


@inner
def _halve(plan: Plan, lay: Layout, w: Floats, c: Floats, history: Floats, ahead: bool, span: float) -> None:
    while True:
        low, high = load(c, at.LOW), load(c, at.HIGH)
        middle = low + 0.5 * (high - low)
        middle = if_less(middle, high, if_less(1e-22 * span, high - low, middle, low), low)
        if not lanes_less(low, middle):
            return
        store(middle, c, at.WHEN)
        _look(plan, lay, w, c, history, ahead)


@inner
def look_ahead(plan: Plan, lay: Layout, w: Floats, c: Floats, history: Floats, span: float) -> None:
    """Find the first cue before `END`, in the lanes that know of none."""
    now, cue = load(c, at.AT), load(c, at.CUE)
    end = if_less(cue, math.inf, now, if_less(0.5, load(c, at.GOING), load(c, at.END), now))
    if lanes_less(now, end):
        store(now, c, at.LOW)
        store(end, c, at.HIGH)
        store(end, c, at.WHEN)
        _look(plan, lay, w, c, history, True)
        _halve(plan, lay, w, c, history, True, span)
        low, high = load(c, at.LOW), load(c, at.HIGH)
        store(if_less(low, high, high, cue), c, at.CUE)
        store(if_less(low, high, low, load(c, at.EVE)), c, at.EVE)


@inner
def _look_at_peaks(plan: Plan, lay: Layout, table: Ints, w: Floats, c: Floats, history: Floats) -> None:
    """A state may pass a threshold and come back within a step, so look where each that is watched turns round."""
    for state in range(plan.states):
        if table[plan.kind + state] & at.GATING:
            found = False
            for lane in range(w.shape[1]):
                entry, place = place_of(w, state, lane)
                when, bend = c[at.PREVIOUS, lane], history[entry, 2, place]
                if abs(bend) > history[entry, at.TOLERANCE, place]:
                    back = c[at.BACK + 1, lane] + history[entry, 1, place] / bend * c[at.BACK + 2, lane]
                    if when < c[at.NEWEST, lane] - 0.5 * back < c[at.HIGH, lane]:
                        when, found = c[at.NEWEST, lane] - 0.5 * back, True
                set_lane(c, at.WHEN, w, lane, when)
            if found:
                _look(plan, lay, w, c, history, False)
                store(load(c, at.PREVIOUS), c, at.LOW)


@inner
def look_back(plan: Plan, lay: Layout, table: Ints, w: Floats, c: Floats, history: Floats, span: float) -> None:
    """Cut each step that was taken where something first changed in it, and mark the lanes that halt."""
    now, taken = load(c, at.AT), load(c, at.TAKEN)
    store(load(c, at.PREVIOUS), c, at.LOW)
    store(now, c, at.HIGH)
    if plan.switches > lay.timely:
        _look_at_peaks(plan, lay, table, w, c, history)
    store(load(c, at.HIGH), c, at.WHEN)
    _look(plan, lay, w, c, history, False)
    low = load(c, at.LOW)
    if lanes_less(low, now):
        store(if_less(load(c, at.HIGH), load(c, at.CUE), low, load(c, at.EVE)), c, at.WHEN)
        _look(plan, lay, w, c, history, False)
        _halve(plan, lay, w, c, history, False, span)
        store(load(c, at.HIGH), c, at.AT)
    due = if_less(now + 1e-11 * magnitude(now), get(w, ws.DUE), 0.0, if_less(now, load(c, at.LIMIT), 0.0, taken))
    store(if_less(low, now, 1.0, due), c, at.HALTED)


@inner
def remember_cues(lay: Layout, w: Floats, c: Floats) -> None:
    """Read the cues afresh in the lanes that have halted or reached one. `w` has the marking at `AT`."""
    call(lay.cue, w, 1)
    for lane in range(w.shape[1]):
        if c[at.HALTED, lane] != 0 or c[at.AT, lane] >= c[at.CUE, lane]:
            set_lane(c, at.CUE, w, lane, math.inf)
            for cue in range(lay.cues):
                w[lay.was_cued + cue, lane] = w[lay.cued + cue, lane]


@inner
def fastest_rate(lay: Layout, w: Floats, lane: int) -> float:
    fastest = 0.0
    for state in range(lay.unknowns):
        rate = abs(w[lay.diagonal + state, lane])
        fastest = max(fastest, rate if rate < math.inf else 0.0)
    return fastest


@inner
def is_on_a_bound(plan: Plan, table: Ints, w: Floats, history: Floats, lane: int, kind: int) -> bool:
    """Whether error has carried a state of this kind past its minimum, which it may only ever approach."""
    found = False
    for state in range(plan.states):
        entry, place = place_of(w, state, lane)
        found |= table[plan.kind + state] & kind != 0 and history[entry, 0, place] < w[plan.lower + state, lane]
    return found


@inner
def hand_over(plan: Plan, lay: Layout, w: Floats, lane: int) -> None:
    stiff = fastest_rate(lay, w, lane) * w[lay.instant, lane] > _STIFF * INSTANT and not plan.random
    fail(w, lane, ws.SLIDES_STIFFLY if stiff else ws.HANDED_OVER, -1)


@inner
def review(plan: Plan, lay: Layout, table: Ints, w: Floats, c: Floats, history: Floats, lane: int, end: float) -> None:
    """At a halt, before anything fires: hand a member whose switches chatter to the explicit method."""
    first, flipped = plan.events + plan.timed + plan.random, False
    for row in range(first + lay.timely, first + plan.switches):
        flipped |= w[plan.active + row, lane] != w[plan.was_active + row, lane]
    if not flipped:
        return
    if is_on_a_bound(plan, table, w, history, lane, at.GATING):
        hand_over(plan, lay, w, lane)
    now, count = c[at.AT, lane], c[at.RESTARTS, lane] + 1
    if count == _REVIEW_EVERY:
        interval = (now - c[at.REVIEWED, lane]) / count
        many = 100 if plan.random else 20_000
        if end - now > interval * (many if interval * fastest_rate(lay, w, lane) < _NOT_STIFF else 1e7):
            hand_over(plan, lay, w, lane)
        count = 0
        set_lane(c, at.REVIEWED, w, lane, now)
    set_lane(c, at.RESTARTS, w, lane, count)


@inner
def restart(plan: Plan, lay: Layout, w: Floats, c: Floats, history: Floats, lane: int, span: float) -> None:
    """Begin a history with the marking and the slopes in `w`, as two points that are next to no time apart."""
    scale = min(span, 1.0 / fastest_rate(lay, w, lane))
    proposal = min(1e-3 * scale, c[at.PROPOSAL, lane])
    back, summit = max(proposal, 1e-24 * span) * 2.0**-40, 0.0
    for state in range(lay.unknowns):
        if not abs(w[plan.slope + state, lane]) < math.inf:
            w[plan.slope + state, lane] = 0.0
        w[plan.before + state, lane] = w[plan.x + state, lane] - w[plan.slope + state, lane] * c[at.AT, lane]
        if state < plan.states:
            summit = max(summit, abs(w[plan.x + state, lane]), abs(w[plan.slope + state, lane]) * scale)
    for state in range(lay.unknowns):
        entry, place = place_of(w, state, lane)
        for j in range(2, at.TOP_ORDER + 1):
            history[entry, j, place] = 0.0
        history[entry, 0, place] = x = w[plan.x + state, lane]
        history[entry, 1, place] = back * w[plan.slope + state, lane]
        peak = max(history[entry, at.PEAK, place], abs(x))
        if x == 0 and c[at.ATOL, lane] == math.inf:
            history[entry, at.UNSEEN, place] = peak = max(summit * _UNSEEN, 1e-7 * peak)
        history[entry, at.PEAK, place] = peak if peak > 0 else min(summit, history[entry, at.VOLUME, place])
    for j in range(1, at.TOP_ORDER + 2):
        set_lane(c, at.BACK + j, w, lane, back)
        set_lane(c, at.INVERSE + j, w, lane, 1 / back)
    for row in (at.KEPT, at.AGE, at.REFUSALS):
        set_lane(c, row, w, lane, 0.0)
    set_lane(c, at.ORDER, w, lane, 1.0)
    set_lane(c, at.USED, w, lane, 1.0)
    set_lane(c, at.PROPOSAL, w, lane, proposal)
    set_lane(c, at.NEWEST, w, lane, c[at.AT, lane])
    set_lane(c, at.BORN, w, lane, c[at.AT, lane])


@inner
def excuse_nascent(lay: Layout, w: Floats, c: Floats, history: Floats, lane: int) -> bool:
    """After a refusal: no step is short enough for a state that rises from nothing, so a very short one is let pass.

    Returns whether that was done for any state.
    """
    now, excused = c[at.AT, lane], False
    for state in range(lay.unknowns):
        entry, place = place_of(w, state, lane)
        gap = abs(history[entry, at.GAP, place])
        if history[entry, at.TOLERANCE, place] < gap < 1e300:
            if history[entry, 0, place] == 0 or history[entry, at.PEAK, place] <= history[entry, at.UNSEEN, place]:
                history[entry, at.RISEN, place] = now
            if abs(now - history[entry, at.RISEN, place]) < 1e-6 * abs(now) and c[at.STEP, lane] < 1e-11 * abs(now):
                history[entry, at.PARDON, place], excused = 2 * gap, True
    return excused


@inner
def pardon(lay: Layout, w: Floats, history: Floats, lane: int) -> None:
    """After a refusal at a low order: a state that is all rounding noise can meet no relative tolerance.

    So the tolerance of those at fault grows, up to the rounding of the net's highest amount.
    """
    summit = 0.0
    for state in range(lay.unknowns):
        entry, place = place_of(w, state, lane)
        summit = max(summit, history[entry, at.PEAK, place])
    for state in range(lay.unknowns):
        entry, place = place_of(w, state, lane)
        tolerance, gap = history[entry, at.TOLERANCE, place], abs(history[entry, at.GAP, place])
        x = history[entry, 0, place]
        foreseen = abs(history[entry, at.PREDICTED, place] - x) > max(1e-4 * abs(x), 10 * gap)
        if tolerance < min(gap, 1e-16 * summit) and not foreseen:
            history[entry, at.PARDON, place] = 1.5 * tolerance


@inner
def forget_pardons(lay: Layout, w: Floats, history: Floats, lane: int, progress: float) -> None:
    """They last only while the run is slow. `progress` is the share of it made since the last call."""
    for state in range(lay.unknowns):
        entry, place = place_of(w, state, lane)
        history[entry, at.PARDON, place] = max(history[entry, at.PARDON, place] / (1 + 1e3 * progress) ** 2, 1e-300)
