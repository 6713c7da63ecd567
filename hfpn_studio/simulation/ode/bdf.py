"""One step of the backward differentiation formulas of orders 1 to 6, with variable coefficients.

The history is kept as scaled divided differences (Krogh 1974; Brenan, Campbell and Petzold 1996, chapter 5), so each
lane changes its step and order freely. The exact Jacobian is factored at each prediction. One Newton iteration then
leaves an error of the order of the tolerance squared, the lanes never diverge, and tangents need one solution each.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.lanes import (
    Vector,
    fused,
    highest,
    if_less,
    lanes_less,
    load,
    magnitude,
    maximum,
    minimum,
    rough_exp2,
    rough_log2,
    spread,
    store,
)
from hfpn_studio.compiler.native import call, inlined, inner
from hfpn_studio.simulation.ode import layout as at
from hfpn_studio.simulation.ode.layout import TOP_ORDER, Layout, put
from hfpn_studio.simulation.workspace import Plan

_AIM = -1.7  # log₂ of the error that a step aims at
_RELUCTANCE = 0.05  # log₂ of the gain in the step that is worth another order
_DAMPING = 0.7  # of growth: uneven steps make uneven errors
_DEEPEST = 1e-200  # the share of its peak down to which a state is followed, since it may grow again
_YOUTH = 1e6  # shortest steps of a new history, which pass whatever their error. Later ones are closing in on a pole


@inlined
def shortest_step(now: Vector, span: float) -> Vector:
    return 1e-15 * magnitude(now) + 1e-24 * span


@inlined
def weigh(c: Floats) -> None:
    """The coefficients for a step of this length and order."""
    h, order = load(c, at.STEP), load(c, at.ORDER)
    beta = scale = below = own = above = spread(1.0)
    shift = reach = carry = spread(0.0)
    for j in range(1, TOP_ORDER + 2):
        back = h + load(c, at.BACK + j - 1)
        inverse = 1.0 / back
        store(back, c, at.NEW_BACK + j)
        store(inverse, c, at.NEW_INVERSE + j)
        beta = beta * (back * load(c, at.INVERSE + j))
        scale = scale * (max(j - 1, 1) * h * inverse)
        used = if_less(j - 0.5, order, beta, 0.0)
        shift = if_less(j - 0.5, order, shift + inverse, shift)
        below = if_less(j - 0.5, order, scale, below)
        own, above = if_less(j - 1.5, order, scale, own), if_less(j - 2.5, order, scale, above)
        carry, reach = if_less(j - 1.5, order, beta, carry), if_less(j - 1.5, order, inverse, reach)
        store(used, c, at.WEIGHT + j)
        store(used * shift, c, at.SLOPE_WEIGHT + j)
        store(if_less(order, j + 0.5, used, 0.0), c, at.TOP_WEIGHT + j)
    store(shift, c, at.SHIFT)
    store(maximum(h * reach, 1.0 / (order + 1.0)), c, at.REACH)
    store(carry, c, at.CARRY)
    store(below, c, at.SCALE_BELOW)
    store(own, c, at.SCALE)
    store(above, c, at.SCALE_ABOVE)


@inlined
def predicted(c: Floats, history: Floats, entry: int) -> tuple[Vector, Vector]:
    """The value and the slope at the end of the step, of the polynomial through the past points."""
    value = slope = spread(0.0)
    for j in range(TOP_ORDER, 0, -1):
        difference = load(history, entry, j)
        value += load(c, at.WEIGHT + j) * difference
        slope += load(c, at.SLOPE_WEIGHT + j) * difference
    value += load(history, entry, 0)
    store(value, history, entry, at.PREDICTED)
    return value, slope


@inlined
def errors(c: Floats, history: Floats, entry: int, gap: Vector, tolerance: Vector, worst: tuple) -> tuple:
    """The `worst` so far of the differences of three orders and of the change, with those of this entry."""
    store(gap, history, entry, at.GAP)
    store(tolerance, history, entry, at.TOLERANCE)
    weight, lower = 1.0 / tolerance, gap
    for j in range(1, TOP_ORDER + 1):
        lower += load(c, at.TOP_WEIGHT + j) * load(history, entry, j)
    higher = gap - load(c, at.CARRY) * load(history, entry, TOP_ORDER)
    change = load(history, entry, at.PREDICTED) + gap - load(history, entry, 0)
    return (
        maximum(magnitude(lower) * weight, worst[0]),
        maximum(if_less(magnitude(gap), 1e300, magnitude(gap) * weight, math.inf), worst[1]),
        maximum(magnitude(higher) * weight, worst[2]),
        maximum(magnitude(change) * weight, worst[3]),
    )


@inlined
def note_errors(c: Floats, worst: tuple, together: bool) -> None:
    store(highest(worst[0]) if together else worst[0], c, at.ERROR_BELOW)
    store(highest(worst[1]) if together else worst[1], c, at.ERROR)
    store(highest(worst[2]) if together else worst[2], c, at.ERROR_ABOVE)
    store(highest(worst[3]) if together else worst[3], c, at.DRIFT)


@inlined
def attempt(
    plan: Plan, lay: Layout, tape: np.ndarray, starts: np.ndarray, w: Floats, c: Floats, history: Floats
) -> None:
    """Predict, correct and measure the error. The rates are read within the bounds."""
    weigh(c)
    shift, x, residual = load(c, at.SHIFT), w[plan.x :], w[lay.residual :]
    lower, upper, slack = w[plan.lower :], w[plan.upper :], w[lay.slack :]
    put(shift, w, lay.shift)
    for entry in range(lay.vectors):
        value, slope = predicted(c, history, entry)
        point = minimum(load(upper, entry), maximum(load(lower, entry), value))
        # A state under a root that is below 0 by no more than its error is read as 0.
        point = if_less(load(slack, entry) * load(history, entry, at.TOLERANCE), point, maximum(point, 0.0), point)
        store(point, x, entry)
        store(slope + shift * (point - value), residual, entry)
    call(plan.advance, w, 1)
    if starts[at.SOLVE + 1] > 0:
        _play(tape, starts[at.SOLVE + 1], w)

    change, slopes, pushed = w[lay.change :], w[plan.slope :], spread(0.0)
    worst = pushed, pushed, pushed, pushed
    # Steps that dwindle are closing in on a moment at which a state reaches 0, and they must get past it.
    depth = if_less(1e-10 * magnitude(load(c, at.AT)), load(c, at.STEP), load(c, at.DEPTH), math.inf)
    for entry in range(lay.vectors):
        point, step = load(x, entry), load(change, entry)
        new, slope = point + step, load(slopes, entry)
        size, peak = maximum(magnitude(new), magnitude(load(history, entry, 0))), load(history, entry, at.PEAK)
        floor = minimum(load(c, at.SHARE) * peak, load(c, at.ATOL))
        floor = if_less(load(history, entry, at.UNSEEN), peak, minimum(depth * size + _DEEPEST * peak, floor), floor)
        tolerance = load(c, at.RTOL) * size + (floor + load(history, entry, at.PARDON))
        worst = errors(c, history, entry, point - load(history, entry, at.PREDICTED) + step, tolerance, worst)
        low, high = load(lower, entry), load(upper, entry)
        outward = if_less(low, point, if_less(point, high, 0.0, slope), 0.0 - slope)
        pushed = if_less(tolerance, maximum(low - new, new - high), if_less(0.0, outward, 1.0, pushed), pushed)
    note_errors(c, worst, w.shape[1] == 1)
    store(highest(pushed) if w.shape[1] == 1 else pushed, c, at.PUSHED)


@inner
def _play(tape: np.ndarray, steps: int, w: Floats) -> None:
    """The factorisation and solution of a net too large to have them in its kernel."""
    if w.shape[1] == 1:
        flat = w[:, 0]
        for k in range(steps):
            start, a = flat[tape[k, 1]], tape[k, 2]
            flat[tape[k, 0]] = fused(-flat[a], flat[tape[k, 3]], start) if a else -1.0 / start
    else:
        for k in range(steps):
            first, a = load(w, tape[k, 1]), tape[k, 2]
            store(first - load(w, a) * load(w, tape[k, 3]) if a else -1.0 / first, w, tape[k, 0])


@inlined
def _can_shrink(c: Floats, span: float) -> Vector:
    return if_less(1.5 * shortest_step(load(c, at.AT), span), load(c, at.STEP), 1.0, 0.0)


@inlined
def may_pass(c: Floats, span: float) -> bool:
    """Whether the errors so far leave any lane's step a chance."""
    return lanes_less(if_less(0.5, _can_shrink(c, span), load(c, at.ERROR) * load(c, at.REACH), 0.0), 1.0) != 0


@inlined
def judge(c: Floats, span: float) -> Vector:
    """Accept or refuse each lane's step, and choose the next step and order. Returns 1 where no step will do."""
    h, order, age, going = load(c, at.STEP), load(c, at.ORDER), load(c, at.AGE), load(c, at.GOING)
    gap = load(c, at.ERROR)
    error = gap * load(c, at.REACH)
    can_shrink = _can_shrink(c, span)
    forced = if_less(load(c, at.AT) - load(c, at.BORN), _YOUTH * h, if_less(gap, math.inf, 1.0 - can_shrink, 0.0), 0.0)
    taken = going * if_less(error, 1.0, 1.0, forced)

    own = (_AIM - rough_log2(gap * load(c, at.SCALE))) * (1.0 / (order + 1.0))
    below = (_AIM - rough_log2(load(c, at.ERROR_BELOW) * load(c, at.SCALE_BELOW))) * (1.0 / order)
    above = (_AIM - rough_log2(load(c, at.ERROR_ABOVE) * load(c, at.SCALE_ABOVE))) * (1.0 / (order + 2.0))
    below = if_less(1.5, order, below - _RELUCTANCE, -math.inf)
    ripe = if_less(minimum(order, 0.25 * age + 0.5), load(c, at.KEPT), above - _RELUCTANCE, -math.inf)
    above = if_less(order, TOP_ORDER, ripe, -math.inf)
    move = if_less(own, below, -1.0, if_less(own, above, 1.0, 0.0))
    growth = if_less(own, below, below, maximum(above, own))
    most = if_less(0.0, load(c, at.REFUSALS), 0.0, 4.0 / order)
    growth = maximum(minimum(if_less(0.0, growth, growth * _DAMPING, growth), most), -1.0)

    refusals = (load(c, at.REFUSALS) + 1.0) * (1.0 - taken)
    cut = (_AIM - rough_log2(error)) * (1.0 / (order + 1.0)) * if_less(refusals, 1.5, 1.0, 1.5)
    cut = maximum(cut, if_less(age, 0.5, if_less(gap, math.inf, -20.0, -4.0), -3.0))
    retreat = if_less(1.5, order, if_less(refusals, 1.5, minimum(move, 0.0), -1.0), 0.0)
    move = if_less(0.5, taken, move, retreat * going)
    store(h * rough_exp2(if_less(0.5, taken, growth, cut * going)), c, at.PROPOSAL)
    store(if_less(0.5, taken, order, load(c, at.USED)), c, at.USED)
    store(order + move, c, at.ORDER)
    store(if_less(magnitude(move), 0.5, load(c, at.KEPT) + taken, minimum(load(c, at.KEPT), 0.0)), c, at.KEPT)
    store(refusals, c, at.REFUSALS)
    store(taken, c, at.TAKEN)
    return (going - taken) * (1.0 - can_shrink)


@inlined
def advance(c: Floats, history: Floats) -> None:
    """Add the new point to the history, in the lanes whose step was taken. The rows above the order get the gap."""
    taken = load(c, at.TAKEN)
    for entry in range(len(history)):
        difference = load(history, entry, at.GAP)
        for j in range(TOP_ORDER, 0, -1):
            old = load(history, entry, j)
            difference += load(c, at.WEIGHT + j) * old
            store(if_less(0.5, taken, difference, old), history, entry, j)
        old = load(history, entry, 0)
        new = if_less(0.5, taken, old + difference, old)
        store(new, history, entry, 0)
        store(maximum(magnitude(new), load(history, entry, at.PEAK)), history, entry, at.PEAK)
    for j in range(1, TOP_ORDER + 2):
        store(if_less(0.5, taken, load(c, at.NEW_BACK + j), load(c, at.BACK + j)), c, at.BACK + j)
        store(if_less(0.5, taken, load(c, at.NEW_INVERSE + j), load(c, at.INVERSE + j)), c, at.INVERSE + j)
    now = if_less(0.5, taken, load(c, at.END), load(c, at.AT))
    store(load(c, at.AT), c, at.PREVIOUS)
    store(now, c, at.AT)
    store(now, c, at.NEWEST)
    store(load(c, at.AGE) + taken, c, at.AGE)
    store(load(c, at.STEPS) + taken, c, at.STEPS)


@inlined
def interpolated(c: Floats, history: Floats, entry: int) -> Vector:
    """At the time that `read_marking` was last given."""
    value = spread(0.0)
    for j in range(TOP_ORDER, 0, -1):
        value += load(c, at.BASIS + j) * load(history, entry, j)
    return value + load(history, entry, 0)


@inner
def read_marking(plan: Plan, lay: Layout, w: Floats, c: Floats, history: Floats) -> None:
    """Put the marking at the time `WHEN`, which is within the last step, into the workspace."""
    since, basis = load(c, at.WHEN) - load(c, at.NEWEST), spread(1.0)
    for j in range(1, TOP_ORDER + 1):
        basis = basis * ((since + load(c, at.BACK + j - 1)) * load(c, at.INVERSE + j))
        store(if_less(j - 0.5, load(c, at.USED), basis, 0.0), c, at.BASIS + j)
    x, lower, upper = w[plan.x :], w[plan.lower :], w[plan.upper :]
    for entry in range(lay.vectors):
        value = interpolated(c, history, entry)
        store(minimum(load(upper, entry), maximum(load(lower, entry), value)), x, entry)
