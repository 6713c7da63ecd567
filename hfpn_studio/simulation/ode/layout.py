"""What the kernels and the native code of the implicit solver agree on.

Beside the workspace `w` there are three arrays of vectors. The control `c` has a lane for each member, and a single
member fills them all. The `history` has an entry for each vector of the marking, and then for each vector of tangents:
a vector holds one state of eight members, eight states of a single member, or eight directions of one state. `v` has
the rows that tapes work on when there are tangents.
"""

from typing import Any

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.lanes import Vector, first_lane, load, spread, store
from hfpn_studio.compiler.native import LANES, inlined, unsigned

TOP_ORDER = 6

# Rows of the control. Truth is 1 or 0.
(
    AT,  # the time that the lane has reached
    NEWEST,  # that of the newest point of the history, which is later if the step was cut at a switch
    PREVIOUS,
    END,  # of the step being tried
    STEP,
    PROPOSAL,
    ORDER,
    USED,  # the order of the last step taken
    KEPT,  # steps since the order changed
    BORN,  # the time at which the history began
    AGE,  # steps since then
    REFUSALS,  # in a row
    TAKEN,  # whether the step was accepted
    STEPS,
    GOING,
    LIMIT,  # no step may pass it: the end of the run, or a firing that is due
    CUE,  # the first time at which a switch on time is known to have changed
    EVE,  # the last at which it has not
    OUTPUT,  # the time of the next
    LOW, HIGH, WHEN,  # of a search in time
    HALTED,  # whether something may fire or switch at `AT`
    RESTARTS,  # those that a marking caused, since the last review of them
    REVIEWED,  # the time of that review
    SHIFT,  # the slope of the new point's derivative by its value
    ERROR,  # as a multiple of the tolerance
    ERROR_BELOW, ERROR_ABOVE,  # what the next lower and higher orders would have made
    DRIFT,  # the change over the step, as a multiple of the tolerance
    PUSHED,  # whether a flow has pushed a state past its bound
    REACH,  # turns the gap between prediction and result into this step's error
    SCALE_BELOW, SCALE, SCALE_ABOVE,  # turn differences into the errors of even steps, for the three orders
    CARRY,  # takes the last step's gap to this step
    RTOL, ATOL, SHARE, DEPTH,  # the tolerance is RTOL · |x| + min(ATOL, SHARE · peak, DEPTH · |x|)
    _BY_ORDER,
) = range(41)  # fmt: skip
# By order: the distance back to each point and its inverse, the same after the step, and the weights of differences.
BACK, INVERSE, NEW_BACK, NEW_INVERSE, WEIGHT, SLOPE_WEIGHT, TOP_WEIGHT, BASIS, CONTROL_ROWS = (
    _BY_ORDER + block * (TOP_ORDER + 2) for block in range(9)
)

# Rows of an entry of the history, after its scaled divided differences. A state at 0 has yet to show its size,
# and its peak is the guess UNSEEN. RISEN is the last time at which such a state had a step refused.
PREDICTED, GAP, TOLERANCE, PEAK, PARDON, VOLUME, UNSEEN, RISEN, HISTORY_ROWS = range(TOP_ORDER + 1, TOP_ORDER + 10)

# Lists of steps `target = start − a · b`. The first two work on `w`. The others work on `v`, with `a` from `w`.
TAPES = FACTOR, SOLVE, START, FORCE, SPREAD, SOLVE_TANGENTS, OBSERVE, EDGES, ASSIGN = range(9)

LAYOUT = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("cue", "observe", "edges", "origins"),  # addresses of further kernels
            *("unknowns", "vectors", "cues", "timely", "smooth"),  # counts; `timely` switches come first
            *("residual", "change", "diagonal", "slack", "cued", "was_cued", "edge_rate", "shift", "cue_moved"),
            "instant",  # these too are rows
            *("inputs", "rates", "edge", "moment", "given", "zero"),  # rows of `v`, which opens with the states
        )
    ]
)
Layout = Any  # one record of that type

GATING = 4  # a further bit of a state's kind: a threshold reads it


@inlined
def get(w: Floats, row: int) -> Vector:
    """A row of the workspace, as the control would hold it."""
    return spread(w[unsigned(row), 0]) if w.shape[1] == 1 else load(w, row)


@inlined
def put(value: Vector, w: Floats, row: int) -> None:
    if w.shape[1] == 1:
        w[unsigned(row), 0] = first_lane(value)
    else:
        store(value, w, row)


@inlined
def set_lane(c: Floats, row: int, w: Floats, lane: int, value: float) -> None:
    if w.shape[1] == 1:
        store(value, c, row)
    else:
        c[row, lane] = value


@inlined
def place_of(w: Floats, state: int, lane: int) -> tuple[int, int]:
    """The entry and the lane of the history that hold a member's state."""
    flat = unsigned(state * w.shape[1] + lane)
    return int(flat // unsigned(LANES)), int(flat % unsigned(LANES))
