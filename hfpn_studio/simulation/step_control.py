"""The choice of each lane's steps in a run with no given step. `span` is the length of the run."""

import math

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import inlined, inner
from hfpn_studio.simulation.jumps import SIMULTANEOUS
from hfpn_studio.simulation.workspace import (
    ATTENTION,
    BARRIER,
    CHATTER,
    CRAWL,
    CURSOR,
    DT,
    DUE,
    ERROR,
    EXCUSED,
    FAULT,
    HAZARD,
    HAZARD_BEFORE,
    NOT_FINITE,
    NOW,
    OVERDRAWN,
    PROPENSITY,
    PROPOSAL,
    REVIEWED,
    SHORT_STEP,
    SQUEEZED,
    SWITCHED,
    SWITCHINGS,
    TIME,
    TOO_MANY_STEPS,
    Plan,
    fail,
    fill_row,
)

# Shares of the span.
_LONGEST_STEP = 1 / 512
_STEP_AT_SWITCH = 1e-5
_SHORTEST_STEP = 1e-18

HAZARD_TOLERANCE = 1e-7
REVIEW_EVERY = 1024  # attempted steps
_CHATTER_TOLERANCE = 200.0  # errors do not add up while a state slides along a threshold
_SLIDING_STEPS = 1e7  # what a run that slides from end to end may take


@inlined
def resolution(now: float, span: float) -> float:
    return SIMULTANEOUS * abs(now) + _SHORTEST_STEP * span


@inner
def start(w: Floats, begin: float, span: float) -> None:
    for row in (NOW, TIME, REVIEWED):
        fill_row(w, row, begin)
    fill_row(w, DUE, math.inf)
    fill_row(w, BARRIER, math.inf)
    fill_row(w, PROPOSAL, span * 1e-6)
    fill_row(w, SHORT_STEP, span * _STEP_AT_SWITCH)


@inner
def choose_steps(plan: Plan, w: Floats, outputs: int, span: float) -> bool:
    """Set each lane's next step, which is 0 once it is done. Returns whether any lane goes on."""
    going = False
    for lane in range(w.shape[1]):
        if w[CURSOR, lane] >= outputs or w[FAULT, lane] != 0:
            w[DT, lane] = 0.0
            continue
        going, now = True, w[NOW, lane]
        shortest, gap = resolution(now, span), w[BARRIER, lane] - now
        dt = min(w[PROPOSAL, lane], span * _LONGEST_STEP, gap if gap <= shortest else gap / 2)
        dt = min(max(dt, shortest / 2), w[DUE, lane] - now)
        if plan.random and w[PROPENSITY, lane] > 0:
            dt = min(dt, max(w[HAZARD, lane] / w[PROPENSITY, lane], 1e-300))
        w[DT, lane] = dt
    return going


@inner
def accepts(w: Floats, lane: int, span: float) -> bool:
    """Judge the step just tried, and propose the next."""
    now, dt, switched = w[NOW, lane], w[DT, lane], w[SWITCHED, lane] != 0
    shortest = dt <= resolution(now, span)
    error = w[ERROR, lane] / (_CHATTER_TOLERANCE if switched and w[CHATTER, lane] > 0.45 else 1.0)
    # Steps that dwindle smoothly to nothing are closing in on a pole, which the next would jump over.
    at_pole = shortest and error > 1 and w[SQUEEZED, lane] > 100 and not switched
    if at_pole or not math.isfinite(error):
        if shortest:
            fail(w, lane, NOT_FINITE, -1)
        w[PROPOSAL, lane] = dt / 10
        return False
    growth = 5.0 if error < 0.005 else max(0.2, 0.85 * error ** (-1 / 3))
    excused = w[EXCUSED, lane] if switched and w[OVERDRAWN, lane] == 0 else 0.0
    if not shortest:
        if w[ATTENTION, lane] != 0 and dt > excused:
            w[BARRIER, lane] = now + dt
            return False
        if switched and dt > w[SHORT_STEP, lane]:
            w[PROPOSAL, lane] = max(dt / 4, w[SHORT_STEP, lane])
            return False
        if w[HAZARD, lane] < -HAZARD_TOLERANCE:
            share = w[HAZARD_BEFORE, lane] / (w[HAZARD_BEFORE, lane] - w[HAZARD, lane])
            w[PROPOSAL, lane] = dt * min(growth, share)
            return False
        if error > 1 and dt > excused:
            w[PROPOSAL, lane] = max(dt * growth, excused)
            return False
    if w[ATTENTION, lane] != 0 or now + dt >= w[BARRIER, lane]:
        w[BARRIER, lane] = math.inf
    # A step that was cut short says nothing against the longer one proposed.
    w[PROPOSAL, lane] = max(dt * growth, w[PROPOSAL, lane] if growth > 1 else excused)
    if switched:
        w[PROPOSAL, lane] = min(w[PROPOSAL, lane], w[SHORT_STEP, lane])
    w[SWITCHINGS, lane] += switched
    w[CHATTER, lane] += 0.02 * (switched - w[CHATTER, lane])
    if switched or w[PROPOSAL, lane] > 1000 * resolution(now, span):
        w[SQUEEZED, lane] = 0
    elif error <= 1 and growth < 1:
        w[SQUEEZED, lane] += 1
    return True


@inner
def review(plan: Plan, w: Floats, lane: int, span: float, end: float, attempts: int, most: int) -> None:
    """Judge the pace of the last attempts: ease a slide that takes too many, and end a hopeless run."""
    pace = (w[NOW, lane] - w[REVIEWED, lane]) / REVIEW_EVERY
    affordable = span / min(_SLIDING_STEPS, most / 4)
    if w[SWITCHINGS, lane] < REVIEW_EVERY / 200 or pace > 2 * affordable:
        w[EXCUSED, lane] /= 2
    elif pace < affordable:
        w[EXCUSED, lane] = min(max(2 * w[EXCUSED, lane], affordable / 4096), 2 * affordable)
    w[REVIEWED, lane], w[SWITCHINGS, lane] = w[NOW, lane], 0

    patience = 1000 if plan.random else 5  # a burst of random firings ends when its tokens run out
    hopeless = end - w[NOW, lane] > patience * most * pace
    w[CRAWL, lane] = w[CRAWL, lane] + REVIEW_EVERY if hopeless else 0
    if attempts > most or w[CRAWL, lane] > max(most / 50, 50_000):
        fail(w, lane, TOO_MANY_STEPS, -1)
