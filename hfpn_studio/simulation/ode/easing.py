"""Bounds and thresholds as steep ramps, along which the implicit solver can slide a stiff net.

A bound acts as it does in the difference equations with the step `INSTANT`. A threshold opens over a millionth of its
level or, if that is 0, over what the flows that it gates move in an instant.
"""

from functools import lru_cache

from hfpn_studio.compiler.equations import Change, Flow, Structure
from hfpn_studio.compiler.euler import EulerStep
from hfpn_studio.compiler.softening import Softener
from hfpn_studio.expressions import gradient
from hfpn_studio.expressions.tree import (
    ONE,
    ZERO,
    Expr,
    balanced,
    dependents,
    larger,
    node,
    number,
    postorder,
    select,
    smaller,
    substitute,
    total,
)
from hfpn_studio.simulation.ode.programs import INSTANT
from hfpn_studio.simulation.switches import Switches

_WIDTH = 1e-6
_TINY = 1e-150


@lru_cache(maxsize=16)
def eased(structure: Structure, signed: bool) -> Structure:
    found, states = Switches(structure), {state.symbol for state in structure.states}
    flows = structure.flows
    # What fires on a sliding state must see it flicker about its threshold, not rest just past it.
    if not states & set(postorder(*found.conditions)) & set(postorder(*found.thresholds)):
        soften = _Ramps(structure, found.thresholds).at({})
        flows = tuple(
            Flow(soften(rate), tuple(Change(state, soften(take), soften(give)) for state, take, give in changes))
            for rate, changes in flows
        )
    return structure._replace(flows=_limited(structure, flows, signed))


class _Ramps(Softener):
    def __init__(self, structure: Structure, thresholds: list[Expr]) -> None:
        shut, opened = dict.fromkeys(thresholds, ZERO), dict.fromkeys(thresholds, ONE)
        self._gated: dict[Expr, list[Expr]] = {}
        for rate, changes in structure.flows:
            for state, take, give in changes:
                gain = rate * (give - take)
                gated = self._gated.setdefault(structure.states[state].symbol, [])
                if (leap := substitute(gain, opened) - substitute(gain, shut)) is not ZERO:
                    gated.append(node("abs", leap))
        super().__init__(set(self._gated), number(_WIDTH))

    def _rise(self, a: Expr, b: Expr, strict: bool) -> Expr:
        width, moving = self._width * (node("abs", a) + node("abs", b)), dependents([a, b], self._variables)
        for level, other in ((a, b), (b, a)):
            if level not in moving:
                slopes = gradient(other, self._variables).items()
                speed = total(node("abs", slope) * total(self._gated[x]) for x, slope in slopes)
                width = select(node("==", level, 0), INSTANT * speed + _WIDTH * node("abs", other), width)
        ramp = larger(ZERO, smaller(ONE, (a - b if strict else b - a) / (width + 1e-300)))
        return ramp if strict else 1 - ramp


def _limited(structure: Structure, flows: tuple[Flow, ...], signed: bool) -> tuple[Flow, ...]:
    """A flow that vanishes at a bound needs no limit there, and must not be slowed."""
    forward: dict[int, list[Expr]] = {}
    backward: dict[int, list[Expr]] = {}
    for shortage in EulerStep(structure, INSTANT, signed).shortages():
        side = -ONE if shortage.bound is structure.states[shortage.state].lower else ONE
        pushes = {
            term.flow: side * total(c.give - c.take for c in flows[term.flow].changes if c.state == shortage.state)
            for term in shortage.terms
            if not term.vanishes
        }
        demand = total(larger(push * flows[flow].rate, ZERO) for flow, push in pushes.items())
        factor = smaller(ONE, shortage.room / (INSTANT * demand + _TINY))
        for flow, push in pushes.items():
            forward.setdefault(flow, []).append(select(push > 0, factor, 1))
            backward.setdefault(flow, []).append(select(push < 0, factor, 1))
    limited = list(flows)
    for index in forward:
        rate, (on, back) = flows[index].rate, (balanced(smaller, own[index], ONE) for own in (forward, backward))
        positive = larger(rate, ZERO)
        limited[index] = flows[index]._replace(rate=positive * on + (rate - positive) * back)
    return tuple(limited)
