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
