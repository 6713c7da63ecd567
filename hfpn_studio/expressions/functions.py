"""The built-in functions. Most are spelled out in a few primitives, which is all that later stages know."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from hfpn_studio.expressions.tree import ZERO, Expr, larger, node, number, select, smaller

PRIMITIVES = (
    "abs", "sqrt", "exp", "log", "log2", "log10", "floor", "ceil",
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
)  # fmt: skip

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}  # an element of the same name takes their place


class Builtin(NamedTuple):
    usage: str
    fewest: int
    most: float
    build: Callable[..., Expr]


def _piecewise(*args: Expr) -> Expr:
    result = args[-1] if len(args) % 2 else ZERO
    for value, condition in reversed(list(zip(args[::2], args[1::2], strict=False))):
        result = select(condition, value, result)
    return result


def modulo(a: Expr, b: Expr) -> Expr:
    return a - b * node("floor", a / b)


def _quotient(a: Expr, b: Expr) -> Expr:
    return select(a / b < 0, node("ceil", a / b), node("floor", a / b))


def _asinh(x: Expr) -> Expr:
    size = node("abs", x)
    value = node("log", size + node("sqrt", x * x + 1))
    return select(size < 1e-3, x * (1 - x * x / 6), select(x < 0, -value, value))


def _factorial(x: Expr) -> Expr:
    """Γ(x + 1) by Stirling's series, taken ten further on, where it is good to 13 digits. Whole for a whole x."""
    z = x + 10
    series = ZERO
    for coefficient in (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12):
        series = coefficient + series / (z * z)
    logarithm = (z + 0.5) * node("log", z) - z + series / z + math.log(2 * math.pi) / 2
    half = node("exp", logarithm / 2)
    value = half / reduce(Expr.__mul__, (x + shift for shift in range(1, 11))) * half
    return select(node("==", x, node("floor", x)), node("floor", value + 0.5), value)


def _odds(x: Expr, k: Expr, n: Expr) -> Expr:
    """(x / K)^n. The two powers apart would overflow or vanish in large or small units."""
    return smaller((x / k) ** n, number(1e150))


def _goldbeter_koshland(v1: Expr, v2: Expr, j1: Expr, j2: Expr) -> Expr:
    b = v2 - v1 + j1 * v2 + j2 * v1
    return 2 * v1 * j2 / (b + node("sqrt", b * b - 4 * (v2 - v1) * v1 * j2))


def _fixed(usage: str, build: Callable[..., Expr]) -> Builtin:
    count = usage.count(",") + 1
    return Builtin(usage, count, count, build)


BUILTINS = {
    builtin.usage.partition("(")[0]: builtin
    for builtin in (
        *(_fixed(f"{name}(x)", partial(node, name)) for name in PRIMITIVES),
        _fixed("ln(x)", partial(node, "log")),
        _fixed("pow(x, y)", partial(node, "^")),
        _fixed("round(x)", lambda x: node("floor", x + 0.5)),
        _fixed("sign(x)", lambda x: (x > 0) - (x < 0)),
        _fixed("mod(x, y)", modulo),
        _fixed("quotient(x, y)", _quotient),
        _fixed("rem(x, y)", lambda a, b: a - b * _quotient(a, b)),
        _fixed("factorial(n)", _factorial),
        _fixed("asinh(x)", _asinh),
        _fixed("acosh(x)", lambda x: node("log", x + node("sqrt", x * x - 1))),
        _fixed("atanh(x)", lambda x: node("log", (1 + x) / (1 - x)) / 2),
        _fixed("xor(a, b)", lambda a, b: node("!=", ~a, ~b)),
        _fixed("if(condition, then, otherwise)", select),
        _fixed("michaelis_menten(x, K)", lambda x, k: x / (k + x)),
        _fixed("hill(x, K, n)", lambda *args: _odds(*args) / (1 + _odds(*args))),
        _fixed("hill_repression(x, K, n)", lambda *args: 1 / (1 + _odds(*args))),
        _fixed("goldbeter_koshland(v1, v2, J1, J2)", _goldbeter_koshland),
        Builtin("min(a, b, ...)", 1, math.inf, lambda *args: reduce(smaller, args)),
        Builtin("max(a, b, ...)", 1, math.inf, lambda *args: reduce(larger, args)),
        Builtin("piecewise(value, condition, ..., otherwise)", 2, math.inf, _piecewise),
    )
}
