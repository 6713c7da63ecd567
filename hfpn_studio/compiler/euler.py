"""One step of the difference equations, with the limiter that forbids overdraft.

The usual path computes the unlimited step and makes one test. Only if some lane would cross a bound
does the limiter run, and it leaves the other lanes' results unchanged to the last bit.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.program import (
    Assign,
    Statement,
    When,
    assign_all,
    fma,
    greater,
    is_negative,
    lesser,
    signs_joined,
    symbols,
)
from hfpn_studio.expressions.signs import Sign, opposite, product, sign_of
from hfpn_studio.expressions.tree import (
    ONE,
    ZERO,
    Expr,
    balanced,
    dependents,
    fold,
    node,
    postorder,
    rebuild,
    select,
    symbol,
    total,
)

_COSTLY = frozenset({"/", "^", "exp", "log", "sqrt"})
_ROUNDING = 3e-16  # of one addition


class Portion(NamedTuple):
    """What one step moves: `coefficient` · `variable` where `gate` holds.

    The coefficient opens with the step and the constant factors, whose product is then computed only once.
    """

    gate: Expr
    coefficient: Expr
    variable: Expr


class Term(NamedTuple):
    """The non-negative amount per unit time that a flow drains from a state, or adds to it."""

    flow: int
    amount: Expr
    always: bool  # whether the flow acts on this side of the state whenever it runs at all
    vanishes: bool  # whether the amount is 0 when the state is
    portion: Portion


class Shortage(NamedTuple):
    """One bound of a state, which a step may be about to cross."""

    state: int
    bound: Expr
    short: Expr  # true in the lanes where the unlimited step would cross it
    room: Expr  # the distance to it
    terms: Sequence[Term]  # what pushes towards it, and is scaled down
    relief: Sequence[Term]  # what pulls away from it
    factor: Expr  # the variable that holds the scale


Report = Callable[[Shortage], list[Statement]]


class EulerStep:
    """The statements of a step of size `dt`. Unless `signed`, no input may be negative."""

    def __init__(self, structure: Structure, dt: Expr, signed: bool) -> None:
        self._states, self._dt = structure.states, dt
        self._constants = {*structure.inputs, *(part for part in postorder(dt) if part.op == "symbol")}
        self.following = symbols("next", len(self._states))
        free = {state.symbol for state in self._states if state.lower is None or (signed and state.lower is not ZERO)}
        unsigned = {state.symbol for state in self._states} - free | set(() if signed else structure.inputs)
        self._known = lambda variable: Sign.PLUS if variable in unsigned else Sign.ANY
        self._signs: dict[Expr, Sign] = {}
        self._varying: dict[Expr, bool] = {}
        self._multiplied: dict[Expr, Expr] = {}
        moved = (change.state for flow in structure.flows for change in flow.changes if change.take is not change.give)
        self._flowing = dependents([flow.rate for flow in structure.flows], {self._states[i].symbol for i in moved})
        self._rates: list[Statement] = []
        self._drains: dict[int, list[Term]] = {}
        self._fills: dict[int, list[Term]] = {}
        for index, flow in enumerate(structure.flows):
            rate = law = self._with_reciprocals(flow.rate)
            if not self._is_cheap(law):
                # A cheap rate is computed again in the limiter, which keeps registers free outside it.
                rate = symbol(f"rate{index}")
                self._rates.append(Assign(rate, law))
            for state, take, give in flow.changes:
                self._add_terms(index, state, give - take, flow.rate, rate)
        self.moved = sorted(self._drains)

    def _add_terms(self, flow: int, index: int, weight: Expr, law: Expr, rate: Expr) -> None:
        state = self._states[index]
        drains, fills = self._drains.setdefault(index, []), self._fills.setdefault(index, [])
        sign = product(*(sign_of(part, self._known, self._signs) for part in (weight, law)))
        gain, always = weight * rate, sign is not Sign.ANY and weight in (ONE, -ONE)
        if state.lower is None and state.upper is None:
            fills.append(Term(flow, gain, always, False, self._portion(weight, rate)))
            return

        def term(side: Sign, size: Expr, vanishes: bool) -> Term:
            if sign is side:
                return Term(flow, size * rate, always, vanishes, self._portion(size, rate))
            amount = greater(ZERO, size * rate)
            return Term(flow, amount, always, vanishes, Portion(ONE, self._dt, amount))

        if Sign.PLUS in sign:
            fills.append(term(Sign.PLUS, weight, vanishes=False))
        if Sign.MINUS in sign:
            when_empty = sign_of(weight * law, lambda v: Sign.ZERO if v is state.symbol else self._known(v))
            drains.append(term(Sign.MINUS, -weight, state.lower is ZERO and Sign.PLUS not in opposite(when_empty)))

    def _portion(self, weight: Expr, rate: Expr) -> Portion:
        gate, law = rate.args[:2] if rate.op == "if" and rate.args[2] is ZERO else (ONE, rate)
        constants, variables, pending = [], [], [law, weight]
        while pending:
            factor = pending.pop()
            if factor.op == "*" and len(pending) < 8:
                pending += reversed(factor.args)
            elif self._is_constant(factor):
                constants.append(factor)
            else:
                variables.append(factor)
        variable = variables.pop() if variables else ONE
        return Portion(gate, reduce(Expr.__mul__, constants + variables, self._dt), variable)

    def _is_constant(self, tree: Expr) -> bool:
        def varies(part: Expr, args: list[bool]) -> bool:
            return any(args) or (part.op == "symbol" and part not in self._constants)

        return not fold(tree, varies, self._varying)

    def _is_cheap(self, rate: Expr) -> bool:
        parts = list(islice(postorder(rate), 17))
        return len(parts) <= 16 and not any(part.op in _COSTLY and not self._is_constant(part) for part in parts)

    def _with_reciprocals(self, rate: Expr) -> Expr:
        """Divisions by constants as products, wherever the last digit cannot matter.

        It can in a test or a difference: `x / K` must be exactly 1 when x is K. It also can in a quotient that holds
        still, as one of tokens does: step after step, that may add up to a threshold exactly.
        """

        def visit(part: Expr, args: list[Expr]) -> Expr:
            if part not in self._flowing:
                return part
            match part.op:
                case "/" if self._is_constant(args[1]):
                    return args[0] * (1 / args[1])
                case "+" if sign_of(part, self._known, self._signs) is not Sign.ANY:
                    return rebuild(part, args)
                case "*" | "/" | "neg" | "exp" | "min" | "max":
                    return rebuild(part, args)
                case "if":
                    return rebuild(part, [part.args[0], *args[1:]])
                case "^":
                    return rebuild(part, [args[0], part.args[1]])
            return part

        return fold(rate, visit, self._multiplied)

    @property
    def seldom_limited(self) -> bool:
        """Whether it takes too coarse a step to cross any bound."""
        return all(
            (self._states[index].upper is None or not self._fills[index]) and all(term.vanishes for term in drains)
            for index, drains in self._drains.items()
        )

    def statements(self, on_shortage: Report, instead: Sequence[Statement] = ()) -> list[Statement]:
        """`on_shortage` gives further statements, which run when some lane is limited at that bound.

        Any statements given `instead` take the place of the limiter.
        """
        slack, following = symbol("slack"), self.following
        statements, margins, fixed_margins, tested = list(self._rates), [], [], False
        for index in self.moved:
            x, _, lower, upper, _ = self._states[index]
            drains, fills = self._drains[index], self._fills[index]
            left = _drained(x, drains)
            statements.append(Assign(following[index], _filled(left, fills)))
            portions = [term.portion for term in drains]
            if lower is ZERO and drains and all(p.variable is x and self._is_constant(p.coefficient) for p in portions):
                # First-order drains alone overdraw at every level or at none, so one test serves the whole run.
                fixed_margins.append(0.999999 - total(portion.coefficient for portion in portions))
            elif lower is not None and drains:
                margins.append(left - lower)
            if upper is not None and fills:
                margins.append(upper - _filled(x, fills))
            if index == self.moved[-1] and fixed_margins:
                margins.append(balanced(signs_joined, fixed_margins, ZERO))
            if margins and (len(margins) >= 16 or index == self.moved[-1]):
                statements.append(Assign(slack, balanced(signs_joined, margins + [slack] * tested, ZERO)))
                margins, tested = [], True
        if tested:
            statements.append(When(is_negative(slack), instead or self._limiter(on_shortage), rare=True))
        return statements + [Assign(self._states[index].symbol, following[index]) for index in self.moved]

    def shortages(self) -> Iterator[Shortage]:
        for index in self.moved:
            x, _, lower, upper, _ = self._states[index]
            drains, fills = self._drains[index], self._fills[index]
            if lower is not None and drains:
                short = _drained(x, drains) < lower
                yield Shortage(index, lower, short, x - lower, drains, fills, symbol(f"down{index}"))
            if upper is not None and fills:
                short = _filled(x, fills) > upper
                yield Shortage(index, upper, short, upper - x, fills, drains, symbol(f"up{index}"))

    def _factors(self, on_shortage: Report) -> tuple[list[Statement], dict[int, Expr]]:
        """The statements that set each bound's factor, and each limited flow's scale in terms of those."""
        statements: list[Statement] = []
        limits: dict[int, list[Expr]] = {}
        for shortage in self.shortages():
            _, _, short, room, terms, _, factor = shortage
            scaled = Assign(factor, select(short, room / (self._dt * _sum(terms)), 1))
            statements += [Assign(factor, ONE), When(short, [scaled, *on_shortage(shortage)], rare=True)]
            for term in terms:
                limit = factor if term.always else select(term.amount > 0, factor, 1)
                limits.setdefault(term.flow, []).append(limit)
        return statements, {flow: balanced(lesser, found, ONE) for flow, found in limits.items()}

    def _limiter(self, on_shortage: Report) -> list[Statement]:
        statements, limits = self._factors(on_shortage)
        return statements + self._limited_moves(limits)

    def _limited_moves(self, limits: Mapping[int, Expr]) -> list[Statement]:
        scales = {flow: symbol(f"scale{flow}") for flow in limits}
        statements = assign_all(scales.values(), limits.values())
        for index in self.moved:
            statements.append(Assign(self.following[index], self._landing(index, scales)))
        return statements

    def _landing(self, index: int, scales: Mapping[int, Expr]) -> Expr:
        """The limited step. Rounding must leave no debt, and no crumb that keeps a threshold of 0 open."""
        x, _, lower, upper, _ = self._states[index]
        drains, fills = self._drains[index], self._fills[index]
        left, rounding = _drained(x, drains, scales), _ROUNDING * (2 + len(drains) + len(fills))
        if lower is not None and drains:
            crumb = select(symbol(f"down{index}") < 1, (x - lower) * rounding, 0)
            left = select(left - lower <= crumb, lower, left)
        result = _filled(left, fills, scales)
        if upper is not None and fills:
            crumb = select(symbol(f"up{index}") < 1, (upper - x) * rounding, 0)
            result = select(upper - result <= crumb, upper, result)
        return result


class SlidingStep(EulerStep):
    """A step with the same limit for a vanishing size, which holds a state on its bound and not a step above.

    It lets a state spend what it is sure to receive in the same step. Raising a factor only adds to what
    others receive, so each such revision is as safe as the last. One sweep each way settles a chain of
    empty states. `on_shortage` runs last, and can read `following`.
    """

    def _limiter(self, on_shortage: Report) -> list[Statement]:
        statements, limits = self._factors(lambda _: [])
        shortages = list(self.shortages())
        sliding = [s for s in shortages if s.relief and not all(term.vanishes for term in s.terms)]
        for _, _, _, room, terms, relief, factor in sliding + sliding[-2::-1]:
            raised = (room / self._dt + _scaled(relief, limits)) / _sum(terms)
            statements.append(When(factor < 1, [Assign(factor, select(factor < 1, lesser(ONE, raised), 1))]))
        statements += self._limited_moves(limits)
        return statements + [When(s.factor < 1, on_shortage(s), rare=True) for s in shortages]

    def _landing(self, index: int, scales: Mapping[int, Expr]) -> Expr:
        x, _, lower, upper, _ = self._states[index]
        drains, fills = self._drains[index], self._fills[index]
        result = _filled(_drained(x, drains, scales), fills, scales)
        size = node("abs", x) + self._dt * _scaled(drains + fills, scales)
        crumb = size * (_ROUNDING * (2 + len(drains) + len(fills)))
        if lower is not None and drains:
            result = select(result - lower <= select(symbol(f"down{index}") < 1, crumb, 0), lower, result)
        if upper is not None and fills:
            result = select(upper - result <= select(symbol(f"up{index}") < 1, crumb, 0), upper, result)
        return result


def _scaled(terms: Sequence[Term], scales: Mapping[int, Expr]) -> Expr:
    return total(term.amount * scales.get(term.flow, ONE) for term in terms)


def _sum(terms: Sequence[Term]) -> Expr:
    return total(term.amount for term in terms)


def _filled(x: Expr, terms: Sequence[Term], scales: Mapping[int, Expr] = {}, sign: Expr = ONE) -> Expr:
    for term in terms:
        gate, coefficient, variable = term.portion
        coefficient = sign * (coefficient * scales.get(term.flow, ONE))
        x = select(gate, x + coefficient if variable is ONE else fma(coefficient, variable, x), x)
    return x


def _drained(x: Expr, terms: Sequence[Term], scales: Mapping[int, Expr] = {}) -> Expr:
    return _filled(x, terms, scales, -ONE)
