"""Leaps over many firings at once, with the step of Cao, Gillespie and Petzold (2006).

A process that would change a scarce count is critical: it fires once at a time, and ends the leap. The others
fire Poisson numbers of times. Three things are added to the published method:

- The step is also a small part of each count's turnover time. Without that, it grows near an equilibrium until
  it is unstable, and the variance comes out far too large.
- The propensities are evaluated again at the leap's expected end. The step is halved until none has changed much
  and no condition has, and the means of both ends are used, so that the error of the mean is of second order.
- An output within a leap shows the firings before it, which are found by halving. So outputs cut no leap short.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import call, inlined, inner
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.randomness import GOLDEN, exponential, mix, poisson, uniform
from hfpn_studio.simulation.ssa import sparse
from hfpn_studio.simulation.ssa.layout import NARROW, WEIGHTS_VARY, Graph, Own
from hfpn_studio.simulation.workspace import ATTENTION, FAULT, NOW, Plan, copy_rows

TOLERANCE = 0.03  # the share by which a propensity may change in one leap
_WORTHWHILE = 10  # firings in a leap, at least
_EXACT_FIRINGS = 100  # before a leap is tried again, at least
_UNSENSED = 1000.0  # by this much, at least, a count may change if nothing reads it
_HALVINGS = 16  # of a leap, to place an output in it
_SPARE = 2  # the stream that does so

RATE, LATER_RATE, CRITICAL, COUNT = range(4)  # rows of `by_process`
DRIFT, VARIANCE, TURNOVER, ORDER, LOWEST, HIGHEST = range(6)  # rows of `by_state`


class Leaps(NamedTuple):
    tolerance: float
    by_process: Floats
    by_state: Floats

    @staticmethod
    def sized(tolerance: float, processes: int, states: int) -> "Leaps":
        return Leaps(tolerance, np.zeros((4, processes)), np.zeros((6, states)))


@inner
def leap(
    plan: Plan,
    own: Own,
    table: Ints,
    graph: Any,
    leaps: Leaps,
    w: Floats,
    streams: np.ndarray,
    times: Floats,
    recorded: Ints,
    out: Floats,
    member: int,
) -> bool:
    """Make one leap and record the outputs in it, or return False if exact firings would cost less."""
    now, halt, total, by_process = w[NOW, 0], w[own.halt, 0], w[own.total, 0], leaps.by_process
    seldom = _classify(plan, table, graph, leaps, w)
    longest = min(_longest_step(plan, graph, leaps, w), halt - now)
    copy_rows(w, plan.x, plan.before, plan.states)
    while True:
        if not (longest < math.inf and min(longest, 1 / seldom) * total >= max(_WORTHWHILE, plan.random)):
            w[own.exact_until, 0] = w[own.spent, 0] + max(_EXACT_FIRINGS, 4 * plan.random)
            return False
        if _is_smooth(plan, graph, leaps, w, longest):
            step, critical = _draw(plan, leaps, streams, longest)
            if _fits(plan, table, leaps, w):
                break
        longest /= 2

    k, key = int(w[own.output, 0]), streams[0]
    while k < len(times) and times[k] < now + step and not jumps.is_due(halt, times[k]):
        for process in range(plan.random):
            if by_process[COUNT, process] > 0:
                stream = mix(key ^ mix(np.uint64(process + 1)))
                count = _count_before(streams, stream, by_process[COUNT, process], (times[k] - now) / step)
                jumps.fire(plan, table, w, 0, plan.events + plan.timed + process, count)
        if w[FAULT, 0] != 0:
            return True
        for column in range(len(recorded)):
            out[k, column, member] = w[plan.x + recorded[column], 0]
        copy_rows(w, plan.before, plan.x, plan.states)
        k += 1
        w[own.output, 0] = k
    for process in range(plan.random):
        if by_process[COUNT, process] > 0:
            jumps.fire(plan, table, w, 0, plan.events + plan.timed + process, by_process[COUNT, process])
    if critical >= 0 and sparse.evaluate(graph, w, critical) > 0:
        sparse.fire_one(plan, table, graph, w, critical)
    w[NOW, 0] = halt if step == halt - now else now + step
    w[own.spent, 0] += _WORTHWHILE + 2 * plan.random
    return True


@inlined
def _changes(plan: Plan, table: Ints, process: int) -> range:
    first = plan.first_change + plan.events + plan.timed + process
    return range(table[first], table[first + 1])


@inlined
def _room(plan: Plan, w: Floats, state: int) -> float:
    x = w[plan.x + state, 0]
    return min(abs(x), x - w[plan.lower + state, 0], w[plan.upper + state, 0] - x)


@inlined
def _classify(plan: Plan, table: Ints, graph: Graph, leaps: Leaps, w: Floats) -> float:
    """Mark the critical processes, sum what the others do to each state, and return the former's propensity."""
    by_process, by_state, seldom = leaps.by_process, leaps.by_state, 0.0
    for state in range(plan.states):
        by_state[DRIFT, state] = by_state[VARIANCE, state] = by_state[TURNOVER, state] = 0.0
        by_state[ORDER, state] = 1.0
    for process in range(plan.random):
        by_process[RATE, process] = rate = graph.sums[len(graph.sums) // 2 + process]
        critical, order = graph.traits[process] & WEIGHTS_VARY != 0, 0.0
        for change in _changes(plan, table, process):
            state, gain = table[plan.target + change], w[plan.give + change, 0] - w[plan.take + change, 0]
            critical |= graph.sensed[state] != 0 and not abs(gain) <= leaps.tolerance * _room(plan, w, state)
            critical |= graph.sensed[state] == NARROW and gain != 0
            order += w[plan.take + change, 0]
        by_process[CRITICAL, process] = critical
        seldom += rate * critical
        for change in _changes(plan, table, process):
            state, gain = table[plan.target + change], w[plan.give + change, 0] - w[plan.take + change, 0]
            if rate > 0 and w[plan.take + change, 0] > 0:
                by_state[ORDER, state] = max(by_state[ORDER, state], min(order, 4.0))
            if rate > 0 and not critical:
                by_state[DRIFT, state] += gain * rate
                by_state[VARIANCE, state] += gain * gain * rate
                by_state[TURNOVER, state] += 0.5 * abs(gain) * rate
    return seldom


@inlined
def _longest_step(plan: Plan, graph: Graph, leaps: Leaps, w: Floats) -> float:
    longest, by_state = math.inf, leaps.by_state
    for state in range(plan.states):
        if by_state[TURNOVER, state] > 0:
            allowed = leaps.tolerance * _room(plan, w, state) / by_state[ORDER, state]
            allowed = max(allowed, 1.0 if graph.sensed[state] else _UNSENSED)
            speed = max(abs(by_state[DRIFT, state]), by_state[TURNOVER, state])
            longest = min(longest, allowed / speed, allowed**2 / by_state[VARIANCE, state])
    return longest


@inlined
def _is_smooth(plan: Plan, graph: Graph, leaps: Leaps, w: Floats, step: float) -> bool:
    """Whether little has changed at the step's expected end. This looks at no draw, so it biases none."""
    for state in range(plan.states):
        w[plan.x + state, 0] += step * leaps.by_state[DRIFT, state]
    call(plan.watch, w, 1)
    smooth = w[ATTENTION, 0] == 0
    for process in range(plan.random):
        rate, later = leaps.by_process[RATE, process], sparse.evaluate(graph, w, process)
        smooth &= abs(later - rate) <= 2 * leaps.tolerance * rate
        leaps.by_process[LATER_RATE, process] = later
    copy_rows(w, plan.before, plan.x, plan.states)
    return smooth


@inlined
def _draw(plan: Plan, leaps: Leaps, streams: np.ndarray, longest: float) -> tuple[float, int]:
    """Draw the counts. Returns the step, and the critical process that ends it or −1."""
    by_process, step, critical = leaps.by_process, longest, -1
    for process in range(plan.random):
        rate = by_process[RATE, process]
        if by_process[CRITICAL, process] and rate > 0:
            # The time at which a propensity that changes linearly has spent an exponential wait.
            slope, wait = (by_process[LATER_RATE, process] / rate - 1) / longest, exponential(streams, 0) / rate
            wait = 2 * wait / (1 + math.sqrt(max(0.0, 1 + 2 * slope * wait)))
            if wait < step:
                step, critical = wait, process
    for process in range(plan.random):
        rate, later = by_process[RATE, process], by_process[LATER_RATE, process]
        mean = step * (rate + 0.5 * (later - rate) * step / longest)
        by_process[COUNT, process] = 0.0 if by_process[CRITICAL, process] else poisson(streams, 0, mean)
    return step, critical


@inlined
def _fits(plan: Plan, table: Ints, leaps: Leaps, w: Floats) -> bool:
    """Whether the counts keep every state within its bounds, in whatever order they are fired."""
    by_state, fits = leaps.by_state, True
    for state in range(plan.states):
        by_state[LOWEST, state] = by_state[HIGHEST, state] = w[plan.x + state, 0]
    for process in range(plan.random):
        if leaps.by_process[COUNT, process] > 0:
            for change in _changes(plan, table, process):
                gain = leaps.by_process[COUNT, process] * (w[plan.give + change, 0] - w[plan.take + change, 0])
                by_state[LOWEST if gain < 0 else HIGHEST, table[plan.target + change]] += gain
    for state in range(plan.states):
        fits &= not (by_state[LOWEST, state] < w[plan.lower + state, 0])
        fits &= not (by_state[HIGHEST, state] > w[plan.upper + state, 0])
    return fits


@inner
def _count_before(streams: np.ndarray, key: np.uint64, count: float, share: float) -> float:
    """How many of so many uniform points lie below `share`. The key fixes the points, whatever the share."""
    before = 0.0
    for _ in range(_HALVINGS):
        streams[_SPARE] = key
        if count > 32:  # the binomial distribution with a chance of ½ is then as good as normal
            normal = math.sqrt(2 * exponential(streams, _SPARE)) * math.cos(2 * math.pi * uniform(streams, _SPARE))
            early = min(max(np.floor(0.5 * count + math.sqrt(0.25 * count - 1 / 12) * normal + 0.5), 0.0), count)
        else:
            coins, early = mix(key + GOLDEN), 0.0
            for coin in range(int(count)):
                early += (coins >> np.uint64(coin)) & np.uint64(1)
        late = share >= 0.5
        before, count, share = (before + early, count - early, 2 * share - 1) if late else (before, early, 2 * share)
        key = mix(key ^ np.uint64(1 + late))
    return before + np.floor(count * share + 0.5)
