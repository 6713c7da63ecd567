"""The layout that kernels and the native loops agree on."""

from typing import Any

import numpy as np

from hfpn_studio.compiler.native import inlined, unsigned

# The first rows of every workspace.
CONTROL = (
    "now",  # on a grid, the number of the grid time; otherwise the time at which the step starts
    "dt",
    "time",
    "ticks",  # on a grid, the step is this many ticks
    "ticks_per_unit",
    "due",  # the next `now` at which something is set to fire
    "attention",  # set by a kernel when the loop must look at this lane
    "fault",  # one of the codes below
    "culprit",  # the jump at fault
    "hazard",  # what is left of the summed propensity before the next random firing
    "hazard_before",
    "propensity",
    "stage",
    "error",  # of the step, as a multiple of the tolerance
    "switched",  # whether a threshold or a bound acted during the step
    "overdrawn",  # whether the step was too coarse for a flow
    "short_step",  # the longest step in which a threshold may switch
    "proposal",  # the next step that error control asks for
    "barrier",  # a time by which a condition is known to have changed
    "chatter",  # the recent share of steps in which a threshold switched
    "excused",  # a step this short may switch a threshold whatever its error
    "switchings",  # since the last review of progress
    "reviewed",  # the time at that review
    "crawl",  # how many attempts have been far too slow to finish
    "squeezed",  # how many steps in a row the error has kept close to the shortest
    "cursor",  # the next output
    "steps",
    "allowance",  # of firings at this instant
)
(
    NOW, DT, TIME, TICKS, TICKS_PER_UNIT, DUE, ATTENTION, FAULT, CULPRIT, HAZARD, HAZARD_BEFORE, PROPENSITY,
    STAGE, ERROR, SWITCHED, OVERDRAWN, SHORT_STEP, PROPOSAL, BARRIER, CHATTER, EXCUSED, SWITCHINGS, REVIEWED,
    CRAWL, SQUEEZED, CURSOR, STEPS, ALLOWANCE,
) = range(len(CONTROL))  # fmt: skip
INPUTS = len(CONTROL)

# Why a member failed.
NOT_FINITE, BAD_START, BAD_INPUT, ENDLESS_LOOP, BAD_JUMP, SPLIT_TOKEN, QUEUE_FULL, TOO_MANY_STEPS = range(1, 9)
# No failures: the implicit solver leaves the member to the explicit one, or to ramps if it is stiff as well.
HANDED_OVER, SLIDES_STIFFLY = -1, -2

# Where the rest is. Jumps are numbered events first, then timed, then random processes.
PLAN = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("start", "advance", "watch"),  # addresses of the kernels
            *("states", "events", "timed", "random", "switches", "flows"),  # counts
            *("x", "before", "arrival", "slope", "lower", "upper", "lowest", "highest"),  # first rows, by state
            *("active", "was_active"),  # by jump, and then by switch
            *("delay", "priority", "clock", "count"),  # by jump
            *("take", "give"),  # by change
            "tolerances",  # rtol and atol, for the explicit solver
            "coarse",  # by flow: whether the step was too coarse for it
            *("first_change", "flags", "target", "kind"),  # where these lists start in the table of integers
        )
    ]
)

# Bits of a jump's flags, and of a state's kind.
TRUE_BEFORE_START, PERSISTENT, EVALUATED_AT_FIRING = 1, 2, 4
WHOLE, FLOWING = 1, 2

Plan = Any  # one record of type PLAN


@inlined
def copy_rows(w: np.ndarray, source: int, target: int, count: int) -> None:
    for row in range(count):
        for lane in range(w.shape[1]):
            w[unsigned(target + row), lane] = w[unsigned(source + row), lane]


@inlined
def fill_row(w: np.ndarray, row: int, value: float) -> None:
    for lane in range(w.shape[1]):
        w[unsigned(row), lane] = value


@inlined
def fail(w: np.ndarray, lane: int, fault: int, culprit: int) -> None:
    if w[FAULT, lane] == 0:
        w[FAULT, lane] = fault
        w[CULPRIT, lane] = culprit
