"""What interrupts the random firings: events, timed processes, the edges of signals, and reviews of progress."""

import math

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import call, inner
from hfpn_studio.simulation.ssa.layout import Own
from hfpn_studio.simulation.workspace import NOW, TIME, TOO_MANY_STEPS, copy_rows, fail

FIRST_REVIEW = 2.0**15
_LONGEST_WINDOW = 2.0**22
_SLOW_HALT = 200  # the firings that a halt may take as long as
_HOPELESS = 1e9  # times the most, at which a run is given no chance


@inner
def locate_edges(own: Own, w: Floats, horizon: float) -> None:
    """For each lane, the first time at which a switch changes, to the last bit; or infinity if none does in time."""
    lanes = w.shape[1]
    call(own.compare, w, 1)
    copy_rows(w, own.switch, own.was_switch, own.switches)
    for lane in range(lanes):
        w[own.early, lane], w[own.edge, lane], w[TIME, lane] = w[NOW, lane], math.inf, max(horizon, w[NOW, lane])
    searching = True
    while searching:
        call(own.compare, w, 1)
        searching = False
        for lane in range(lanes):
            w[own.edge if w[own.moved, lane] != 0 else own.early, lane] = w[TIME, lane]
            early, late = w[own.early, lane], w[own.edge, lane]
            middle = 0.5 * (early + late)
            if early < middle < late and late - early > 1e-100:
                w[TIME, lane], searching = middle, True
    copy_rows(w, NOW, TIME, 1)


@inner
def review(own: Own, w: Floats, lane: int, end: float, most: float) -> None:
    """Give up on a run that has spent the `most`, or that has had its chance and at its present pace will."""
    spent, now, total = w[own.spent, lane], w[NOW, lane], w[own.total, lane]
    window, fall = spent - w[own.then_spent, lane], w[own.then_total, lane] - total
    # A pulse ends at the next halt, and a stock that is being used up ends when the propensity has fallen to 0.
    reach = end if w[own.halted, lane] != 0 else min(end, w[own.halt, lane])
    ahead = window * (reach - now) / (now - w[own.then_time, lane])
    if fall > 0:
        ahead = min(ahead, window * total / fall)
    tried = spent + _SLOW_HALT * w[own.halts, lane] >= own.patience or spent >= most / 4
    judged = tried or (ahead > _HOPELESS * most and spent > FIRST_REVIEW)
    if spent >= most or (judged and spent + ahead > most):
        fail(w, lane, TOO_MANY_STEPS, -1)
    w[own.then_spent, lane], w[own.then_time, lane], w[own.then_total, lane] = spent, now, total
    w[own.review, lane], w[own.halted, lane] = min(spent + min(spent, _LONGEST_WINDOW), most), 0.0
