"""Derivatives in forward mode: beside each variable, its tangent along one direction.

The code grows by a constant factor, however many unknowns there are, since each lane takes its own direction.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from hfpn_studio.compiler.program import Assign, Statement, When, symbols
from hfpn_studio.compiler.softening import or_zero
from hfpn_studio.expressions import gradient
from hfpn_studio.expressions.tree import ZERO, Expr, fold, rebuild, select, substitute, symbol, total

_STEEP = frozenset({"^", "sqrt", "asin", "acos"})  # finite at a point where their slope is not
_ARGUMENTS = symbols("argument", 3)


def tangents_of(trees: Iterable[Expr], tangents: Mapping[Expr, Expr]) -> list[Expr]:
    """`tangents` has those of the symbols that vary."""
    memo = dict(tangents)
    return [fold(tree, _tangent, memo) for tree in trees]


def _tangent(part: Expr, slopes: list[Expr]) -> Expr:
    if all(slope is ZERO for slope in slopes):
        return ZERO
    match part.op, part.args:
        case "if", (condition, floor, value) if floor is ZERO and condition is (floor > value):
            # A reversible flow is split into its two directions. At rest, each has half of its tangent.
            return select(condition, 0, select(value > 0, slopes[2], 0.5 * slopes[2]))
        case "if", (condition, _, _):
            return select(condition, slopes[1], slopes[2])
        case "min" | "max", (a, b):
            return select(a <= b if part.op == "min" else a >= b, *slopes)
        case "fma", (a, b, _):
            return slopes[2] + (slopes[0] * b + a * slopes[1])
    varying = {name: slope for name, slope in zip(_ARGUMENTS, slopes, strict=False) if slope is not ZERO}
    named = list(zip(_ARGUMENTS, part.args, strict=False))
    pattern = rebuild(part, [arg if arg.op == "number" else name for name, arg in named])
    partials = {name: substitute(partial, dict(named)) for name, partial in gradient(pattern, varying).items()}
    return total((or_zero(own) if part.op in _STEEP else own) * varying[name] for name, own in partials.items())


def with_tangents(
    statements: Sequence[Statement], tangents: Mapping[Expr, Expr], passive: Container[Expr]
) -> list[Statement]:
    """The statements, with each assignment to what varies after one to its tangent. `passive` targets get none."""
    known = dict(tangents)
    memo = dict(known)
    for target, value in _assignments(statements):
        if target not in known and target not in passive and fold(value, _tangent, memo) is not ZERO:
            known[target] = memo[target] = symbol(f"tangent_{target.value}")
    memo = dict(known)

    def extended(body: Sequence[Statement]) -> Iterator[Statement]:
        for statement in body:
            if isinstance(statement, When):
                yield statement._replace(body=list(extended(statement.body)))
                continue
            if statement.target in known:
                yield Assign(known[statement.target], fold(statement.value, _tangent, memo))
            yield statement

    return list(extended(statements))


def _assignments(statements: Iterable[Statement]) -> Iterator[Assign]:
    for statement in statements:
        if isinstance(statement, When):
            yield from _assignments(statement.body)
        else:
            yield statement
