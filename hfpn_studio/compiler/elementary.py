"""exp, log and powers in plain arithmetic, so that they run on all lanes at once as the C library cannot.

exp and log are within a few units in the last place. Three operations on bits serve them:
`two_to(k)` is 2^k, and a positive x equals `mantissa(x)` · 2^`exponent(x)` with the mantissa in [1, 2).
"""

import math
from collections.abc import Sequence

from hfpn_studio.compiler.program import Assign, Statement, When, assign_all, fma, greater, lesser, symbols
from hfpn_studio.expressions.tree import ONE, ZERO, Expr, node, number, select, symbol

# log 2 in two parts, the first short enough that its product with an exponent is exact.
_LOG2_HIGH = math.ldexp(round(math.ldexp(math.log(2), 32)), -32)
_LOG2_LOW = (math.log(2) - _LOG2_HIGH) + 2.3190468138462996e-17
_TINY = 2.0**-1000

ARGUMENTS = _X, _Y = symbols("argument", 2)
RESULT = symbol("result")


def _polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """Estrin's scheme, whose chain of dependent steps is logarithmic in the degree."""
    terms = [number(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [terms[i : i + 2] for i in range(0, len(terms), 2)]
        terms = [fma(pair[1], x, pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
        x = x * x
    return terms[0]


def _exp_series() -> list[float]:
    """(e^r − 1) / r for |r| ≤ log(2) / 2. Chebyshev's economisation spares two of Taylor's terms."""
    reach, terms = 0.35, [1 / math.factorial(n + 1) for n in range(15)]
    while (degree := len(terms) - 1) > 10:
        top = terms.pop()
        for k in range(1, degree // 2 + 1):
            terms[degree - 2 * k] -= top * (-(reach**2) / 4) ** k * math.comb(degree - k, k) * degree / (degree - k)
    return terms


def _exp(x: Expr) -> Expr:
    x = lesser(number(710), greater(number(-746), x))
    k = node("floor", fma(x, 1 / math.log(2), 0.5))
    rest = fma(k, -_LOG2_LOW, fma(k, -_LOG2_HIGH, x))
    series = fma(rest, _polynomial(rest, _exp_series()), 1)
    half = node("floor", k * 0.5)  # 2^k alone would overflow at the ends of the range
    return series * node("two_to", half) * node("two_to", k - half)


def log_of_normal(x: Expr, halvings: Expr = ZERO) -> Expr:
    """log(x / 2^halvings), for an x that is positive, finite and not denormal."""
    mantissa, exponent = node("mantissa", x), node("exponent", x) - halvings
    high = mantissa > math.sqrt(2)
    mantissa, exponent = select(high, mantissa * 0.5, mantissa), select(high, exponent + 1, exponent)
    s = (mantissa - 1) / (mantissa + 1)  # log m = 2 artanh s
    series = s * _polynomial(s * s, [2 / (2 * n + 1) for n in range(11)])
    return fma(exponent, _LOG2_HIGH, fma(exponent, _LOG2_LOW, series))


def _log(x: Expr, odd: Expr) -> list[Statement]:
    """Of any x, into `RESULT`. Unless some lane is `odd`, all are taken to be normal numbers above 0."""
    normal, halvings = symbol("normal"), symbol("halvings")
    tiny = x < _TINY
    edge = select(x > 0, select(x < math.inf, RESULT, x), select(node("==", x, 0), -math.inf, math.nan))
    return [
        *assign_all((normal, halvings), (x, 0)),
        When(odd, assign_all((halvings, normal), (select(tiny, 100, 0), select(tiny, x * 2.0**100, x))), rare=True),
        Assign(RESULT, log_of_normal(normal, halvings)),
        When(odd, [Assign(RESULT, edge)], rare=True),
    ]


def _is_whole(x: Expr) -> Expr:
    return node("==", node("floor", x), x)


def _any_power(x: Expr, y: Expr) -> list[Statement]:
    odd = ~((x >= _TINY) & (node("floor", x) < x))
    size = select(node("==", node("abs", x), 1), 1, RESULT)
    # 2^20 must be exact, or comparisons and counts made from it go wrong.
    size = select(_is_whole(x) & _is_whole(y) & (y > 0) & (size < 2.0**50), node("floor", size + 0.5), size)
    undefined = select(x > -math.inf, math.nan, size)
    negative = select(_is_whole(y), select(_is_whole(y * 0.5), size, -size), undefined)
    edge = select(node("==", y, 0), 1, select(x < 0, negative, size))
    return [*_log(node("abs", x), odd), Assign(RESULT, _exp(y * RESULT)), When(odd, [Assign(RESULT, edge)], rare=True)]


def _power(x: Expr, y: Expr) -> list[Statement]:
    """Most Hill coefficients are small and whole, and those are multiplied out, bit by bit."""
    product, left = ONE, y
    for bit in (8, 4, 2, 1):
        product = select(left >= bit, product * product * x, product * product)
        left = select(left >= bit, left - bit, left)
    small = node("==", node("floor", lesser(number(15), node("abs", y))), y)
    return [
        Assign(RESULT, ZERO),
        When(~small, _any_power(x, y)),
        When(small, [Assign(RESULT, select(small, product, RESULT))]),
    ]


# Each sets `RESULT` from its `ARGUMENTS`. What a lane gets does not depend on the branches that the others take.
FUNCTIONS: dict[str, list[Statement]] = {
    "exp": [Assign(RESULT, _exp(_X))],
    "log": _log(_X, ~((_X >= _TINY) & (math.inf > _X))),
    "^": _power(_X, _Y),
}


def is_plain(y: float) -> bool:
    return (2 * y) % 1 == 0 and abs(y) <= 64


def plain_power(x: Expr, y: float) -> Expr | None:
    """x^y by multiplying and square roots, or None if y does not allow that."""
    if not is_plain(y):
        return None
    result, whole = node("sqrt", x) if y % 1 else ONE, int(abs(y))
    while whole:
        if whole % 2:
            result = result * x
        x, whole = x * x, whole // 2
    return result if y >= 0 else 1 / result
