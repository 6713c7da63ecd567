"""Symbolic derivatives in reverse mode: all partial derivatives for the cost of one."""

import math
from collections.abc import Container
from typing import NamedTuple

from hfpn_studio.expressions.tree import ONE, ZERO, Expr, dependents, node, number, select


class _Adjoint(NamedTuple):
    """`value` where `guard` holds, and 0 elsewhere.

    A branch that is not taken may be undefined, as in if(x > 0, sqrt(x), 0). Multiplying its slope by 0
    would give NaN, so the choice is made last.
    """

    guard: Expr
    value: Expr


def gradient(tree: Expr, variables: Container[Expr]) -> dict[Expr, Expr]:
    """The non-zero partial derivatives by the symbols in `variables`. Steps and switches have slope 0."""
    varying = dependents([tree], variables)
    adjoints = {tree: _Adjoint(ONE, ONE)}
    for part in reversed(varying):
        if part not in adjoints:
            continue
        guard, adjoint = adjoints[part]
        for position, arg in enumerate(part.args):
            if arg in varying and (value := _chain(part, position, adjoint)) is not ZERO:
                passed = _Adjoint(guard & _is_chosen(part, position), value)
                adjoints[arg] = _merged(adjoints[arg], passed) if arg in adjoints else passed
    partials = {part: select(*adjoints[part], 0) for part in varying if not part.args and part in adjoints}
    return {part: partial for part, partial in partials.items() if partial is not ZERO}


def _merged(a: _Adjoint, b: _Adjoint) -> _Adjoint:
    if a.guard is b.guard:
        return _Adjoint(a.guard, a.value + b.value)
    guard = ONE if a.guard is ONE or b.guard is ONE else a.guard | b.guard
    return _Adjoint(guard, select(*a, 0) + select(*b, 0))


def _is_chosen(part: Expr, position: int) -> Expr:
    """True where `part` takes its value from the argument at `position`, if it chooses among them."""
    match part.op, part.args:
        case "if", (condition, _, _):
            return condition if position == 1 else ~condition
        case "min" | "max", (a, b):
            first_wins = a <= b if part.op == "min" else a >= b
            return ~first_wins if position else first_wins
    return ONE


def _chain(part: Expr, position: int, adjoint: Expr) -> Expr:
    """`adjoint` times the derivative of `part` by its argument at `position`."""
    first = position == 0
    a, b = part.args[0], part.args[-1]
    match part.op:
        case "+":
            return adjoint
        case "-":
            return adjoint if first else -adjoint
        case "*":
            return adjoint * (b if first else a)
        case "/":
            return adjoint / b if first else -(adjoint / b * part)
        case "^" if first:
            return adjoint * (b * a ** (number(b.value - 1) if b.op == "number" else b - 1))
        case "^":
            return adjoint * select(a > 0, part * node("log", a), 0)
        case "min" | "max":
            return adjoint
        case "if":
            return ZERO if first else adjoint
    return adjoint * _slope(part, a)


def _slope(part: Expr, x: Expr) -> Expr:
    match part.op:
        case "neg":
            return -ONE
        case "abs":
            return select(x < 0, -1, 1)
        case "sqrt":
            return 0.5 / part
        case "exp":
            return part
        case "log":
            return 1 / x
        case "log2" | "log10":
            return 1 / (x * math.log(2 if part.op == "log2" else 10))
        case "sin":
            return node("cos", x)
        case "cos":
            return -node("sin", x)
        case "tan":
            return 1 + part * part
        case "asin":
            return 1 / node("sqrt", 1 - x * x)
        case "acos":
            return -(1 / node("sqrt", 1 - x * x))
        case "atan":
            return 1 / (1 + x * x)
        case "sinh":
            return node("cosh", x)
        case "cosh":
            return node("sinh", x)
        case "tanh":
            return 1 - part * part
    return ZERO
