"""The native loop of the implicit solver. Each lane keeps its own time, step and order, and outputs affect none."""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import if_less, lanes_less, load, magnitude, maximum, minimum, store
from hfpn_studio.compiler.native import LANES, NO_DENORMALS, call, inlined, inner, native, swap_float_mode
from hfpn_studio.simulation import jumps, step_control
from hfpn_studio.simulation import workspace as ws
from hfpn_studio.simulation.members import finish_member, load_defaults, load_members, start_jumps
from hfpn_studio.simulation.ode import bdf, halts, outputs, tangents
from hfpn_studio.simulation.ode import layout as at
from hfpn_studio.simulation.ode.layout import Layout, place_of, put, set_lane
from hfpn_studio.simulation.workspace import Plan, fail, fill_row

_LONGEST_STEP = 1 / 256  # of the run, if it has switches or rates that read the time
_FAINT = 1e4  # tolerances in a step
_ALL = 2**LANES - 1
_REVIEW_EVERY = step_control.REVIEW_EVERY


@native
def integrate(
    plans: np.ndarray,
    layouts: np.ndarray,
    table: Ints,
    tape: np.ndarray,
    starts: Ints,
    w: Floats,
    c: Floats,
    history: Floats,
    queue: Floats,
    streams: np.ndarray,
    defaults: Floats,
    volumes: Floats,
    rows: Ints,
    columns: Floats,
    members: tuple[int, int],
    seed: int,
    settings: tuple[float, float, float, int, bool, int, float],
    times: Floats,
    recorded: Ints,
    out: Floats,
    faults: Ints,
    stop: Ints,
    carried: tuple,
) -> int:
    """As `run_adaptively`, to which it leaves the members that it marks `HANDED_OVER`.

    `settings` are the first time, rtol, atol or ∞, the most steps, whether to stop at a steady state, the
    fault that marks the members to run, and the share of the run that is an instant.
    `carried` is for tangents: `v`, its slot for each row, the seeds, its row for each output, and their slopes.
    """
    plan, lay, lanes, longest = plans[0], layouts[0], w.shape[1], 0
    (begin, rtol, atol, most_steps, rests, wanted, instant), (v, slots, seeds, followed, slopes) = settings, carried
    end, halting = times[-1], plan.switches + plan.events + plan.timed + lay.cues > 0
    span = 1.0 if rests else max(end - begin, 1e-100)
    widest = math.inf if rests or lay.smooth else span * _LONGEST_STEP
    mode = swap_float_mode(NO_DENORMALS)
    load_defaults(w, defaults)
    for first in range(members[0], members[1], lanes):
        count = min(lanes, members[1] - first)
        chosen = 0  # a bit for each lane
        for lane in range(count):
            chosen |= (faults[first + lane] == wanted) << lane
        if not chosen:
            continue
        load_members(plan, w, rows, columns, first, 0.0)
        fill_row(w, lay.instant, instant * span)
        _open(plan, lay, w, c, history, volumes, chosen, begin, rtol, atol, times)
        if plan.events + plan.timed + plan.random:
            start_jumps(plan, table, w, queue, streams, seed, first)
        if v.shape[1]:
            tangents.start(plan, lay, tape, starts, w, v, rows, slots, seeds[first])

        attempts = 0
        while not stop[0]:
            if lanes_less(0.5, load(c, at.HALTED)):
                _halt(plan, lay, table, tape, starts, w, v, c, history, queue, streams, attempts == 0, span, end, stop)
                store(load(c, at.AT), c, at.PREVIOUS)
                store(if_less(0.5, load(c, at.HALTED), load(c, at.AT), -math.inf), c, at.HIGH)
                store(0.0, c, at.HALTED)
                outputs.record(plan, lay, tape, starts, w, v, c, history, times, recorded, out, followed, slopes, first)
            if not lanes_less(0.5, load(c, at.GOING)):
                break
            attempts += 1
            _choose_steps(plan, lay, w, c, history, widest, span)
            bdf.attempt(plan, lay, tape, starts, w, c, history)
            if v.shape[1] and bdf.may_pass(c, span):
                tangents.attempt(plan, lay, tape, starts, w, v, c, history)
            stuck = lanes_less(0.5, bdf.judge(c, span))
            taken = load(c, at.TAKEN)
            if lanes_less(taken, load(c, at.GOING)) or lanes_less(0.5, taken * load(c, at.PUSHED)):
                _troubles(plan, lay, table, w, c, history, stuck)
            if lanes_less(0.5, load(c, at.TAKEN)):
                bdf.advance(c, history)
                if halting:
                    halts.look_back(plan, lay, table, w, c, history, span)
                    if lay.cues and lanes_less(load(c, at.AT), load(c, at.CUE)) != _ALL:
                        _read_now(plan, lay, w, c, history)
                        halts.remember_cues(lay, w, c)
                if rests:
                    outputs.notice_rest(lay, w, c, history, end)
                now = load(c, at.AT)
                if lanes_less(now, load(c, at.OUTPUT)) != _ALL:
                    # An output at a halt waits for what fires there.
                    early = now - (4 * jumps.SIMULTANEOUS * magnitude(now) + 1e-300) if halting else now
                    store(
                        if_less(now, load(c, at.LIMIT), early, if_less(0.5, load(c, at.HALTED), early, now)), c, at.HIGH
                    )
                    outputs.record(
                        plan, lay, tape, starts, w, v, c, history, times, recorded, out, followed, slopes, first
                    )
            if attempts % _REVIEW_EVERY == 0:
                _review(plan, lay, w, c, history, span, end, attempts, most_steps, rests)

        if attempts:
            _read_now(plan, lay, w, c, history)
        for lane in range(count):
            if chosen >> lane & 1:
                faults[first + lane] = finish_member(plan, w, times, recorded, out[:, :, first + lane], lane, span)
                longest = max(longest, int(c[at.STEPS, lane]))
    swap_float_mode(mode)
    return longest


@inner
def _open(
    plan: Plan,
    lay: Layout,
    w: Floats,
    c: Floats,
    history: Floats,
    volumes: Floats,
    chosen: int,
    begin: float,
    rtol: float,
    atol: float,
    times: Floats,
) -> None:
    """An `atol` is scaled down with a state's first amount or else its compartment, if that is below 1."""
    for row in range(len(c)):
        store(0.0, c, row)
    for row in (at.AT, at.NEWEST, at.PREVIOUS, at.REVIEWED):
        store(begin, c, row)
    for row in (at.CUE, at.EVE, at.PROPOSAL):
        store(math.inf, c, row)
    store(rtol, c, at.RTOL)
    store(atol, c, at.ATOL)
    store(math.inf if atol < math.inf else min(1e3 * rtol, 1e-2), c, at.DEPTH)
    store(atol if atol < math.inf else 1e-7 * rtol, c, at.SHARE)
    for entry in range(len(history)):
        for row in range(at.HISTORY_ROWS):
            store(1e-300 if row == at.PARDON else 0.0, history, entry, row)
    step_control.start(w, begin, 1.0)
    for lane in range(w.shape[1]):
        set_lane(c, at.GOING, w, lane, (chosen >> lane & 1) != 0 and w[ws.FAULT, lane] == 0)
        for state in range(lay.unknowns):
            entry, place = place_of(w, state, lane)
            history[entry, 0, place] = w[plan.x + state, lane]
            history[entry, at.VOLUME, place] = volumes[state] if state < plan.states else 1.0
    store(if_less(0.5, load(c, at.GOING), times[0], math.inf), c, at.OUTPUT)
    store(load(c, at.GOING), c, at.HALTED)


@inlined
def _choose_steps(plan: Plan, lay: Layout, w: Floats, c: Floats, history: Floats, widest: float, span: float) -> None:
    """A limit that is under two steps away is reached in even ones, which leave no sliver."""
    now = load(c, at.AT)
    h = maximum(minimum(load(c, at.PROPOSAL), widest), bdf.shortest_step(now, span))
    if lay.cues:
        store(minimum(now + 2.0 * h, load(c, at.LIMIT)), c, at.END)
        halts.look_ahead(plan, lay, w, c, history, span)
    cue = load(c, at.CUE)
    limit = minimum(load(c, at.LIMIT), cue)
    end = if_less(1.05 * h, limit - now, now + minimum(h, 0.5 * (limit - now)), limit)
    end = if_less(now, end, end, limit)
    store(end, c, at.END)
    store(if_less(0.5, load(c, at.GOING), end - now, h), c, at.STEP)
    put(if_less(end, cue, end, load(c, at.EVE)), w, ws.TIME)  # a held branch need not exist at the cue itself


@inner
def _read_now(plan: Plan, lay: Layout, w: Floats, c: Floats, history: Floats) -> None:
    store(load(c, at.AT), c, at.WHEN)
    put(load(c, at.AT), w, ws.NOW)
    put(load(c, at.AT), w, ws.TIME)
    bdf.read_marking(plan, lay, w, c, history)


@inner
def _halt(
    plan: Plan,
    lay: Layout,
    table: Ints,
    tape: np.ndarray,
    starts: Ints,
    w: Floats,
    v: Floats,
    c: Floats,
    history: Floats,
    queue: Floats,
    streams: np.ndarray,
    opening: bool,
    span: float,
    end: float,
    stop: Ints,
) -> None:
    """In the lanes that have halted: fire what is due, flip the switches, and begin a new history."""
    firing, hazard = plan.events + plan.timed + plan.random, plan.x + plan.states
    _read_now(plan, lay, w, c, history)
    call(plan.watch, w, 1)
    for lane in range(w.shape[1]):
        if c[at.HALTED, lane] != 0 and not opening:
            halts.review(plan, lay, table, w, c, history, lane, end)
        if c[at.HALTED, lane] != 0 and plan.random and w[hazard, lane] <= 0:
            if not opening:
                jumps.fire_one_random(plan, table, w, streams, lane)
            w[hazard, lane] = w[ws.HAZARD, lane]
    if v.shape[1]:
        if not opening:
            tangents.read(plan, lay, v, c, history)
        tangents.before_halt(plan, lay, table, tape, starts, w, v, opening)
    if firing:
        call(plan.watch, w, 1)
        put(load(c, at.HALTED), w, ws.ATTENTION)
        jumps.fire_all_due(plan, table, w, queue, streams, 0.0, stop)
    for lane in range(w.shape[1]):
        for row in range(firing, firing + plan.switches * (c[at.HALTED, lane] != 0)):
            w[plan.was_active + row, lane] = w[plan.active + row, lane]
    call(plan.advance, w, 1)
    if v.shape[1]:
        tangents.after_halt(plan, lay, w, v)
    for lane in range(w.shape[1]):
        if c[at.HALTED, lane] != 0:
            halts.restart(plan, lay, w, c, history, lane, span)
            set_lane(c, at.LIMIT, w, lane, min(w[ws.DUE, lane], end))
        if w[ws.FAULT, lane] != 0:
            set_lane(c, at.GOING, w, lane, 0.0)
    if lay.cues:
        halts.remember_cues(lay, w, c)
    if v.shape[1]:
        tangents.restart(plan, lay, tape, starts, w, v, c, history)


@inner
def _troubles(plan: Plan, lay: Layout, table: Ints, w: Floats, c: Floats, history: Floats, stuck: int) -> None:
    for lane in range(w.shape[1]):
        if c[at.TAKEN, lane] != 0 and c[at.PUSHED, lane] != 0:
            halts.hand_over(plan, lay, w, lane)
        elif c[at.GOING, lane] == c[at.TAKEN, lane] or halts.excuse_nascent(lay, w, c, history, lane):
            continue
        elif stuck >> lane & 1:
            # A held branch may not exist past its threshold, nor a rate on a bound that explicit steps never reach.
            doubt = plan.switches > lay.timely or halts.is_on_a_bound(plan, table, w, history, lane, ws.FLOWING)
            fail(w, lane, ws.HANDED_OVER if doubt else ws.NOT_FINITE, -1)
        elif c[at.ORDER, lane] < 2.5 and c[at.AGE, lane] > 8:
            halts.pardon(lay, w, history, lane)
        if w[ws.FAULT, lane] != 0:
            set_lane(c, at.GOING, w, lane, 0.0)
            set_lane(c, at.TAKEN, w, lane, 0.0)


@inner
def _review(
    plan: Plan,
    lay: Layout,
    w: Floats,
    c: Floats,
    history: Floats,
    span: float,
    end: float,
    attempts: int,
    most: int,
    rests: bool,
) -> None:
    for lane in range(w.shape[1]):
        if c[at.GOING, lane] != 0:
            w[ws.NOW, lane] = now = c[at.AT, lane]
            halts.forget_pardons(lay, w, history, lane, (now - w[ws.REVIEWED, lane]) / max(span, abs(now)))
            if rests and c[at.DRIFT, lane] < _FAINT and c[at.ORDER, lane] > 2:
                # Higher orders keep a faint ringing alive at their limit of stability. The second lets it die.
                set_lane(c, at.ORDER, w, lane, 2.0)
                set_lane(c, at.KEPT, w, lane, -attempts)
            step_control.review(plan, w, lane, span, now if rests else end, attempts, most)
            set_lane(c, at.GOING, w, lane, w[ws.FAULT, lane] == 0)
