"""Symbolic derivatives in reverse mode: all partial derivatives for the cost of one."""

import math
from collections.abc import Container

from hfpn_studio.expressions.tree import ONE, ZERO, Expr, node, number, postorder, select


def gradient(tree: Expr, variables: Container[Expr]) -> dict[Expr, Expr]:
    """The non-zero partial derivatives by the symbols in `variables`. Steps and switches have slope 0."""
    varying: dict[Expr, None] = {}
    for part in postorder(tree):
        if part in variables or any(arg in varying for arg in part.args):
            varying[part] = None
    adjoints = {tree: ONE}
    for part in reversed(varying):
        adjoint = adjoints.get(part, ZERO)
        if adjoint is ZERO:
            continue
        for position, arg in enumerate(part.args):
            if arg in varying:
                adjoints[arg] = adjoints.get(arg, ZERO) + _chain(part, position, adjoint)
    return {
        part: adjoints[part] for part in varying if not part.args and adjoints.get(part, ZERO) is not ZERO
    }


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
            first_wins = a <= b if part.op == "min" else a >= b
            return select(first_wins, adjoint, 0) if first else select(first_wins, 0, adjoint)
        case "if" if not first:
            return select(a, adjoint, 0) if position == 1 else select(a, 0, adjoint)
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
