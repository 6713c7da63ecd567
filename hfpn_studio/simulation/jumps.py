"""The firing of events, timed processes and random processes, for both native loops.

A lane's `queue` holds its pending events: row 0 counts them, and each further row has an event's number,
when it is due, and the values that it will assign. `step` is 0 off the grid.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import call, inlined, inner
from hfpn_studio.simulation.randomness import exponential, uniform
from hfpn_studio.simulation.workspace import (
    ALLOWANCE,
    ATTENTION,
    BAD_JUMP,
    DUE,
    ENDLESS_LOOP,
    EVALUATED_AT_FIRING,
    FAULT,
    HAZARD,
    NOT_FINITE,
    NOW,
    PERSISTENT,
    PROPENSITY,
    QUEUE_FULL,
    SPLIT_TOKEN,
    TRUE_BEFORE_START,
    WHOLE,
    Plan,
    fail,
)

MAX_PENDING_EVENTS = 10_000
SPARE_FIRINGS = 100_000  # at one instant, on top of ten for each in stock, before a loop counts as endless
MOST_FIRINGS = 200_000_000
SIMULTANEOUS = 1e-11  # off the grid, times within this share of each other are one instant


@inner
def reset(plan: Plan, table: Ints, w: Floats, queue: Floats, streams: np.ndarray, lane: int) -> None:
    queue[lane, 0, 0] = 0
    w[DUE, lane] = math.inf
    w[HAZARD, lane] = exponential(streams, lane)
    for jump in range(plan.events + plan.timed + plan.random):
        w[plan.was_active + jump, lane] = (table[plan.flags + jump] & TRUE_BEFORE_START) != 0
        w[plan.clock + jump, lane] = math.inf if jump < plan.events + plan.timed else exponential(streams, lane)


@inner
def fire_all_due(
    plan: Plan, table: Ints, w: Floats, queue: Floats, streams: np.ndarray, step: float, stop: Ints
) -> None:
    """Fire what is due in the lanes that `watch` marked: events, then timed processes, one at a time.

    On a grid, events see what timed processes did at the next grid time. Off it, that is the same instant.
    """
    waiting = 0  # a bit for each lane
    for lane in range(w.shape[1]):
        if w[ATTENTION, lane] != 0 and w[FAULT, lane] == 0:
            waiting |= 1 << lane
    at_events, unseen, rounds = waiting, 0, 0
    while waiting and not stop[0]:
        rounds += 1
        for lane in range(w.shape[1]):
            bit = 1 << lane
            if not waiting & bit:
                continue
            fired = -1
            if at_events & bit:
                fired = _next_event(plan, table, w, queue[lane], streams, lane, step)
                if fired < 0:
                    at_events ^= bit
            if fired < 0:
                fired = _next_timed(plan, table, w, streams, lane, step)
                if fired >= 0 and step == 0 and plan.events:
                    unseen |= bit
            if fired >= 0:
                _count_firing(plan, table, w, lane, fired, rounds)
            if fired < 0 and unseen & bit and w[FAULT, lane] == 0:
                unseen ^= bit
                at_events |= bit
            elif fired < 0 or w[FAULT, lane] != 0:
                waiting ^= bit
                w[DUE, lane] = _next_due(plan, w, queue[lane], lane)
        if waiting:
            call(plan.watch, w, 1)


@inner
def _count_firing(plan: Plan, table: Ints, w: Floats, lane: int, jump: int, rounds: int) -> None:
    """Tell an endless loop from a long one. `count` keeps the round in which each process last fired."""
    if rounds < SPARE_FIRINGS // 2:
        return
    if rounds <= SPARE_FIRINGS // 2 + 1:  # one round may pass without a firing
        w[ALLOWANCE, lane] = min(SPARE_FIRINGS + 10 * _firings_in_stock(plan, table, w, lane), MOST_FIRINGS)
    w[plan.count + jump, lane] = rounds
    if rounds > w[ALLOWANCE, lane]:
        fail(w, lane, ENDLESS_LOOP, rounds)


@inner
def _firings_in_stock(plan: Plan, table: Ints, w: Floats, lane: int) -> float:
    """How often the timed processes could each fire before an input runs out or an output fills."""
    stock = 0.0
    for jump in range(plan.events, plan.events + plan.timed):
        firings = firings_possible(plan, table, w, lane, jump, plan.x, plan.x)
        if firings < math.inf:
            stock += firings
    return stock


@inner
def firings_possible(plan: Plan, table: Ints, w: Floats, lane: int, jump: int, lowest: int, highest: int) -> float:
    """How often a process can fire if it draws on the rows at `lowest` and adds to those at `highest`."""
    most = math.inf
    for change in range(table[plan.first_change + jump], table[plan.first_change + jump + 1]):
        state, take = table[plan.target + change], w[plan.take + change, lane]
        gain = w[plan.give + change, lane] - take
        if gain < 0:
            most = min(most, np.floor((w[lowest + state, lane] - w[plan.lower + state, lane] - take) / -gain) + 1)
        elif gain > 0:
            most = min(most, np.floor((w[plan.upper + state, lane] - w[highest + state, lane]) / gain))
    return max(most, 0.0)


@inlined
def _due_after(w: Floats, lane: int, jump: int, delay: float, step: float) -> float:
    if not delay >= 0:
        fail(w, lane, BAD_JUMP, jump)
    return w[NOW, lane] + (np.ceil(delay / step * (1 - 1e-12)) if step > 0 else delay)


@inlined
def is_due(due: float, now: float) -> bool:
    return due <= now + SIMULTANEOUS * abs(now)


@inlined
def _outranks(priority: float, best: float, ties: int, streams: np.ndarray, lane: int) -> tuple[bool, int]:
    """Whether a candidate replaces the best so far, and the new count of ties. Ties have equal chances."""
    if ties == 0 or priority > best:
        return True, 1
    if priority == best:
        return uniform(streams, lane) * (ties + 1) < 1, ties + 1
    return False, ties


@inner
def _next_event(plan: Plan, table: Ints, w: Floats, queue: Floats, streams: np.ndarray, lane: int, step: float) -> int:
    """Queue the events whose conditions have risen, and fire one that is due. Returns it, or −1."""
    for event in range(plan.events):
        active = w[plan.active + event, lane]
        if active == w[plan.was_active + event, lane]:
            continue
        w[plan.was_active + event, lane] = active
        if active != 0:
            _enqueue(plan, table, w, queue, lane, event, step)
        elif not table[plan.flags + event] & PERSISTENT:
            for slot in range(int(queue[0, 0]), 0, -1):
                if queue[slot, 0] == event:
                    _dequeue(queue, slot)
    chosen, best, ties = 0, 0.0, 0
    for slot in range(1, int(queue[0, 0]) + 1):
        if is_due(queue[slot, 1], w[NOW, lane]):
            priority = w[plan.priority + int(queue[slot, 0]), lane]
            wins, ties = _outranks(priority, best, ties, streams, lane)
            if wins:
                chosen, best = slot, priority
    if chosen == 0:
        return -1
    event = int(queue[chosen, 0])
    first = table[plan.first_change + event]
    for change in range(first, table[plan.first_change + event + 1]):
        late = table[plan.flags + event] & EVALUATED_AT_FIRING
        _set(
            plan,
            table,
            w,
            lane,
            event,
            change,
            w[plan.give + change, lane] if late else queue[chosen, 2 + change - first],
        )
    _dequeue(queue, chosen)
    return event


@inner
def _enqueue(plan: Plan, table: Ints, w: Floats, queue: Floats, lane: int, event: int, step: float) -> None:
    slot = int(queue[0, 0]) + 1
    if slot == len(queue):
        fail(w, lane, QUEUE_FULL, event)
        return
    queue[0, 0] = slot
    queue[slot, 0] = event
    queue[slot, 1] = _due_after(w, lane, event, w[plan.delay + event, lane], step)
    first = table[plan.first_change + event]
    for change in range(first, table[plan.first_change + event + 1]):
        queue[slot, 2 + change - first] = w[plan.give + change, lane]


@inner
def _dequeue(queue: Floats, slot: int) -> None:
    last = int(queue[0, 0])
    for column in range(queue.shape[1]):
        queue[slot, column] = queue[last, column]
    queue[0, 0] = last - 1


@inner
def _set(plan: Plan, table: Ints, w: Floats, lane: int, jump: int, change: int, value: float) -> None:
    state = table[plan.target + change]
    if not math.isfinite(w[plan.x + state, lane]):
        fail(w, lane, NOT_FINITE, -1)
    elif not math.isfinite(value):
        fail(w, lane, BAD_JUMP, jump)
    elif table[plan.kind + state] & WHOLE and value != np.floor(value):
        fail(w, lane, SPLIT_TOKEN, change)
    else:
        w[plan.x + state, lane] = min(max(value, w[plan.lower + state, lane]), w[plan.upper + state, lane])


@inner
def fire(plan: Plan, table: Ints, w: Floats, lane: int, jump: int, count: float) -> None:
    for change in range(table[plan.first_change + jump], table[plan.first_change + jump + 1]):
        gain = count * (w[plan.give + change, lane] - w[plan.take + change, lane])
        _set(plan, table, w, lane, jump, change, w[plan.x + table[plan.target + change], lane] + gain)


@inner
def _next_timed(plan: Plan, table: Ints, w: Floats, streams: np.ndarray, lane: int, step: float) -> int:
    """Start and reset the clocks of timed processes, and fire one that is due. Returns it, or −1."""
    chosen, best, ties = -1, 0.0, 0
    for jump in range(plan.events, plan.events + plan.timed):
        if w[plan.active + jump, lane] == 0:
            w[plan.clock + jump, lane] = math.inf
        elif w[plan.was_active + jump, lane] == 0:
            w[plan.clock + jump, lane] = _due_after(w, lane, jump, w[plan.delay + jump, lane], step)
        w[plan.was_active + jump, lane] = w[plan.active + jump, lane]
        if is_due(w[plan.clock + jump, lane], w[NOW, lane]):
            wins, ties = _outranks(w[plan.priority + jump, lane], best, ties, streams, lane)
            if wins:
                chosen, best = jump, w[plan.priority + jump, lane]
    if chosen >= 0:
        fire(plan, table, w, lane, chosen, 1.0)
        w[plan.was_active + chosen, lane] = 0
    return chosen


@inner
def _next_due(plan: Plan, w: Floats, queue: Floats, lane: int) -> float:
    due = math.inf
    for jump in range(plan.events, plan.events + plan.timed):
        due = min(due, w[plan.clock + jump, lane])
    for slot in range(1, int(queue[0, 0]) + 1):
        due = min(due, queue[slot, 1])
    return due


@inner
def fire_one_random(plan: Plan, table: Ints, w: Floats, streams: np.ndarray, lane: int) -> None:
    """Off the grid: fire one random process, chosen by propensity, and draw the next waiting time."""
    left, chosen = uniform(streams, lane) * w[PROPENSITY, lane], -1
    for jump in range(plan.events + plan.timed, plan.events + plan.timed + plan.random):
        if w[plan.active + jump, lane] > 0 and left >= 0:
            left -= w[plan.active + jump, lane]
            chosen = jump
    if chosen >= 0:
        fire(plan, table, w, lane, chosen, 1.0)
    w[HAZARD, lane] = exponential(streams, lane)
