"""The random firings of one grid step.

What the step brings in cannot yet be spent, nor can the room it makes be filled: the rows `lowest` and
`highest` track what each state counts as. `count` holds the firings that each process has left.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import inner
from hfpn_studio.simulation.jumps import fire, firings_possible
from hfpn_studio.simulation.randomness import exponential, poisson
from hfpn_studio.simulation.workspace import BAD_JUMP, Plan, fail

_BATCHES = 1024  # a process with more firings in reach than this takes them in batches


@inner
def leap(plan: Plan, table: Ints, w: Floats, streams: np.ndarray, lane: int) -> None:
    """Fire each random process whose clock ran out in this step a Poisson number of times."""
    first = plan.events + plan.timed
    _open_accounts(plan, w, lane)
    for jump in range(first, first + plan.random):
        overrun = -w[plan.clock + jump, lane]
        if not overrun < 1e18:
            fail(w, lane, BAD_JUMP, jump)
            return
        w[plan.count + jump, lane] = 0
        if overrun > 0:
            w[plan.count + jump, lane] = 1 + poisson(streams, lane, overrun)
            w[plan.clock + jump, lane] = exponential(streams, lane)
            _book(plan, table, w, lane, jump, w[plan.count + jump, lane])
    if not _all_fit(plan, table, w, lane):
        _open_accounts(plan, w, lane)
        _race(plan, table, w, streams, lane)
        return
    for jump in range(first, first + plan.random):
        if w[plan.count + jump, lane] > 0:
            fire(plan, table, w, lane, jump, w[plan.count + jump, lane])


@inner
def _open_accounts(plan: Plan, w: Floats, lane: int) -> None:
    for state in range(plan.states):
        before, after = w[plan.before + state, lane], w[plan.x + state, lane]
        w[plan.lowest + state, lane], w[plan.highest + state, lane] = min(before, after), max(before, after)


@inner
def _book(plan: Plan, table: Ints, w: Floats, lane: int, jump: int, count: float) -> None:
    for change in range(table[plan.first_change + jump], table[plan.first_change + jump + 1]):
        gain = count * (w[plan.give + change, lane] - w[plan.take + change, lane])
        w[(plan.lowest if gain < 0 else plan.highest) + table[plan.target + change], lane] += gain


@inner
def _all_fit(plan: Plan, table: Ints, w: Floats, lane: int) -> bool:
    """With everything booked: whether each process could have fired even if it came last."""
    first = plan.events + plan.timed
    for jump in range(first, first + plan.random):
        if w[plan.count + jump, lane] > 0:
            for change in range(table[plan.first_change + jump], table[plan.first_change + jump + 1]):
                state, give = table[plan.target + change], w[plan.give + change, lane]
                gain = give - w[plan.take + change, lane]
                if gain < 0 and w[plan.lowest + state, lane] - give < w[plan.lower + state, lane]:
                    return False
                if gain > 0 and w[plan.highest + state, lane] > w[plan.upper + state, lane]:
                    return False
    return True


@inner
def _race(plan: Plan, table: Ints, w: Floats, streams: np.ndarray, lane: int) -> None:
    """Spread each process's firings at random over the step, and take them in order while they fit.

    So what is scarce is shared by propensity, whatever the order of drawing. A random process has no
    delay or priority, so those rows hold the moment and the size of its next batch.
    """
    first = plan.events + plan.timed
    for jump in range(first, first + plan.random):
        w[plan.delay + jump, lane] = 0.0
        _plan_batch(plan, table, w, streams, lane, jump)
    while True:
        chosen = first
        for jump in range(first, first + plan.random):
            if w[plan.delay + jump, lane] < w[plan.delay + chosen, lane]:
                chosen = jump
        if w[plan.delay + chosen, lane] == math.inf:
            return
        possible = firings_possible(plan, table, w, lane, chosen, plan.lowest, plan.highest)
        count = min(w[plan.priority + chosen, lane], possible)
        fire(plan, table, w, lane, chosen, count)
        _book(plan, table, w, lane, chosen, count)
        w[plan.count + chosen, lane] -= w[plan.priority + chosen, lane]
        _plan_batch(plan, table, w, streams, lane, chosen)


@inner
def _plan_batch(plan: Plan, table: Ints, w: Floats, streams: np.ndarray, lane: int, jump: int) -> None:
    left, moment = w[plan.count + jump, lane], w[plan.delay + jump, lane]
    reach = min(left, firings_possible(plan, table, w, lane, jump, plan.lowest, plan.highest)) if left else 0.0
    if not reach >= 1:
        w[plan.delay + jump, lane] = math.inf
        return
    batch = 1 + np.floor(reach / _BATCHES)
    # The earliest of `left` uniform points, and then the mean spacing for the rest of the batch.
    share = -math.expm1(-exponential(streams, lane) / left) + (batch - 1) / left
    w[plan.delay + jump, lane], w[plan.priority + jump, lane] = moment + (1 - moment) * share, batch
