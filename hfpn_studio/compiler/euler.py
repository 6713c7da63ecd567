"""One step of the difference equations, with the limiter that forbids overdraft.

The usual path computes the unlimited step and makes one test. Only if some lane would cross a bound
does the limiter run, and it leaves the other lanes' results unchanged to the last bit.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.program import Assign, Statement, When, assign_all, fma, greater, lesser, symbols
from hfpn_studio.expressions.signs import Sign, opposite, product, sign_of
from hfpn_studio.expressions.tree import ONE, ZERO, Expr, balanced, postorder, select, symbol, total

_COSTLY = frozenset({"/", "^", "exp", "log", "sqrt"})


class Term(NamedTuple):
    """The non-negative amount per unit time that a flow drains from a state, or adds to it."""

    flow: int
    amount: Expr
    always: bool  # whether the flow acts on this side of the state whenever it runs at all
    vanishes: bool  # whether the amount is 0 when the state is


class Shortage(NamedTuple):
    """A state that the step would take past a bound, as told to the engine inside the limiter."""

    state: int
    short: Expr  # true in the lanes where that is so
    terms: Sequence[Term]  # what is scaled down
    relief: Expr  # the amount per unit time on the other side, which the limiter ignores


class EulerStep:
    """The statements of a step of size `dt`. Unless `signed`, no input may be negative."""

    def __init__(self, structure: Structure, dt: Expr, signed: bool) -> None:
        self._states, self._dt = structure.states, dt
        free = {
            state.symbol
            for state in self._states
            if state.lower is None or (signed and state.lower is not ZERO)
        }
        unsigned = {state.symbol for state in self._states} - free | set(() if signed else structure.inputs)
        self._known = lambda variable: Sign.PLUS if variable in unsigned else Sign.ANY
        self._signs: dict[Expr, Sign] = {}
        self._rates: list[Statement] = []
        self._drains: dict[int, list[Term]] = {}
        self._fills: dict[int, list[Term]] = {}
        for index, flow in enumerate(structure.flows):
            rate = flow.rate
            if not _is_cheap(rate):
                # A cheap rate is computed again in the limiter, which keeps registers free outside it.
                rate = symbol(f"rate{index}")
                self._rates.append(Assign(rate, flow.rate))
            for state, take, give in flow.changes:
                self._add_terms(index, state, give - take, flow.rate, rate)
        self.moved = sorted(self._drains)

    def _add_terms(self, flow: int, index: int, weight: Expr, law: Expr, rate: Expr) -> None:
        state = self._states[index]
        drains, fills = self._drains.setdefault(index, []), self._fills.setdefault(index, [])
        sign = product(*(sign_of(part, self._known, self._signs) for part in (weight, law)))
        gain, always = weight * rate, sign is not Sign.ANY and weight in (ONE, -ONE)
        if state.lower is None and state.upper is None:
            fills.append(Term(flow, gain, always, vanishes=False))
            return
        if Sign.PLUS in sign:
            fills.append(
                Term(flow, gain if sign is Sign.PLUS else greater(ZERO, gain), always, vanishes=False)
            )
        if Sign.MINUS in sign:
            when_empty = sign_of(weight * law, lambda v: Sign.ZERO if v is state.symbol else self._known(v))
            vanishes = state.lower is ZERO and Sign.PLUS not in opposite(when_empty)
            drains.append(Term(flow, -gain if sign is Sign.MINUS else greater(ZERO, -gain), always, vanishes))

    def statements(self, on_shortage: Callable[[Shortage], list[Statement]]) -> list[Statement]:
        dt, slack = self._dt, symbol("slack")
        following = symbols("next", len(self._states))
        statements, margins, tested = list(self._rates), [], False
        for index in self.moved:
            x, _, lower, upper, _ = self._states[index]
            drain, fill = _sum(self._drains[index]), _sum(self._fills[index])
            left = _move(x, -dt, drain)
            statements.append(Assign(following[index], _move(left, dt, fill)))
            if lower is not None and drain is not ZERO:
                margins.append(left - lower)
            if upper is not None and fill is not ZERO:
                margins.append(upper - _move(x, dt, fill))
            if margins and (len(margins) >= 16 or index == self.moved[-1]):
                statements.append(Assign(slack, balanced(lesser, margins + [slack] * tested, ZERO)))
                margins, tested = [], True
        if tested:
            statements.append(When(slack < 0, self._limiter(following, on_shortage), rare=True))
        return statements + [Assign(self._states[index].symbol, following[index]) for index in self.moved]

    def _limiter(
        self, following: list[Expr], on_shortage: Callable[[Shortage], list[Statement]]
    ) -> list[Statement]:
        dt = self._dt
        statements: list[Statement] = []
        limits: dict[int, list[Expr]] = {}
        for index in self.moved:
            x, _, lower, upper, _ = self._states[index]
            drains, fills = self._drains[index], self._fills[index]
            sides = []
            if lower is not None and drains:
                sides.append((f"down{index}", _move(x, -dt, _sum(drains)) < lower, x - lower, drains, fills))
            if upper is not None and fills:
                sides.append((f"up{index}", _move(x, dt, _sum(fills)) > upper, upper - x, fills, drains))
            for name, short, room, terms, others in sides:
                factor = symbol(name)
                scaled = Assign(factor, select(short, room / (dt * _sum(terms)), 1))
                report = on_shortage(Shortage(index, short, terms, _sum(others)))
                statements += [Assign(factor, ONE), When(short, [scaled, *report], rare=True)]
                for term in terms:
                    limit = factor if term.always else select(term.amount > 0, factor, 1)
                    limits.setdefault(term.flow, []).append(limit)

        scales = {flow: symbol(f"scale{flow}") for flow in limits}
        statements += assign_all(scales.values(), (balanced(lesser, found, ONE) for found in limits.values()))
        for index in self.moved:
            x, _, lower, upper, _ = self._states[index]
            drain, fill = (
                total(term.amount * scales.get(term.flow, ONE) for term in terms)
                for terms in (self._drains[index], self._fills[index])
            )
            # Rounding must leave neither a debt nor a crumb that keeps a threshold of 0 open.
            left = _move(x, -dt, drain)
            if lower is not None and drain is not ZERO:
                crumb = select(symbol(f"down{index}") < 1, (x - lower) * 1e-15, 0)
                left = select(left - lower <= crumb, lower, left)
            result = _move(left, dt, fill)
            if upper is not None and fill is not ZERO:
                crumb = select(symbol(f"up{index}") < 1, (upper - x) * 1e-15, 0)
                result = select(upper - result <= crumb, upper, result)
            statements.append(Assign(following[index], result))
        return statements


def _sum(terms: Sequence[Term]) -> Expr:
    return total(term.amount for term in terms)


def _move(x: Expr, dt: Expr, amount: Expr) -> Expr:
    return x if amount is ZERO else fma(dt, amount, x)


def _is_cheap(rate: Expr) -> bool:
    parts = list(islice(postorder(rate), 17))
    return len(parts) <= 16 and not any(part.op in _COSTLY for part in parts)
