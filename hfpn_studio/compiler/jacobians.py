"""A net's flows as the slope of each state, with the sparse derivatives of those slopes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from hfpn_studio.compiler.elimination import TooDense
from hfpn_studio.compiler.equations import Flow
from hfpn_studio.compiler.program import Assign, Statement
from hfpn_studio.compiler.softening import or_zero
from hfpn_studio.expressions import gradient
from hfpn_studio.expressions.tree import (
    ONE,
    ZERO,
    Expr,
    dependents,
    fold,
    node,
    postorder,
    rebuild,
    select,
    symbol,
    total,
)

MOST_ENTRIES = 100_000
_WILD = frozenset({"sqrt", "asin", "acos", "exp", "sinh", "cosh"})  # may have a finite result and no finite slope


class Slopes:
    """`moving` are the symbols that change during a step. The parts in `held` are replaced first."""

    def __init__(self, flows: Sequence[Flow], moving: Collection[Expr], held: Mapping[Expr, Expr]) -> None:
        self._moving = moving
        self._memo = {part: (row, ONE) for part, row in held.items()}
        self._flows = [
            (self._tidied(rate), [(state, self._tidied(give - take)) for state, take, give in changes])
            for rate, changes in flows
        ]
        terms: dict[int, list[Expr]] = {}
        for rate, weights in self._flows:
            for state, weight in weights:
                terms.setdefault(state, []).append(weight * rate)
        self.of = {state: total(terms[state]) for state in sorted(terms)}

    def _tidied(self, tree: Expr) -> Expr:
        """The tree with the constant factors of each product gathered, so that they are multiplied once in a run."""
        fixed, moving = fold(tree, self._factors, self._memo)
        return fixed * moving

    def _factors(self, part: Expr, args: list[tuple[Expr, Expr]]) -> tuple[Expr, Expr]:
        if part in self._moving:
            return ONE, part
        if all(moving is ONE for _, moving in args):
            return rebuild(part, [fixed for fixed, _ in args]), ONE
        (a, x), (b, y) = args[0], args[-1]
        match part.op:
            case "*":
                return a * b, x * y
            case "/":
                return a / b, x / y
        return ONE, rebuild(part, [fixed * moving for fixed, moving in args])

    def by(self, variables: Collection[Expr]) -> dict[tuple[int, Expr], Expr]:
        """The derivatives that are not 0, by state and variable."""
        terms: dict[tuple[int, Expr], list[Expr]] = {}
        for rate, weights in self._flows:
            of_rate = partials(rate, variables)
            for state, weight in weights:
                for factor, found in ((weight, of_rate), (rate, partials(weight, variables))):
                    for variable, partial in found.items():
                        terms.setdefault((state, variable), []).append(factor * partial)
            if len(terms) > MOST_ENTRIES:
                raise TooDense
        return {place: total(own) for place, own in terms.items()}


def partials(tree: Expr, variables: Collection[Expr]) -> dict[Expr, Expr]:
    """As `gradient`, but with no second power where one will do, and with 0 for a slope that is not finite."""
    parts = dependents([tree], variables)
    if not any(part.op in _WILD or _is_root(part) for part in parts):
        return gradient(tree, variables)
    cheaper = {part: part for part in postorder(tree)}
    for power in (part for part in parts if part.op == "^" and part.args[1].op != "number"):
        base, exponent = power.args
        cheaper.setdefault(base ** (exponent - 1), select(node("==", base, 0), node("==", exponent, 1), power / base))
    return {variable: or_zero(fold(own, rebuild, cheaper)) for variable, own in gradient(tree, variables).items()}


def _is_root(part: Expr) -> bool:
    return part.op == "^" and (part.args[1].op != "number" or part.args[1].value % 1 != 0)


def under_roots(trees: Iterable[Expr]) -> set[Expr]:
    """All that is under a root, a fractional power or a logarithm."""
    return set(postorder(*(p.args[0] for p in postorder(*trees) if p.op in ("sqrt", "log") or _is_root(p))))


def with_shared_parts_named(statements: Sequence[Assign], prefix: str) -> list[Statement]:
    """The statements, with a variable for each part that they share. None may read what one of them assigns.

    A program that is cut into short functions would otherwise compute such a part in each. The emitter names
    only long ones, and in a factorisation even the shortest is worth it.
    """
    parts = list(postorder(*(value for _, value in statements)))
    uses = Counter(arg for part in parts for arg in part.args)
    targets: dict[Expr, list[Expr]] = {}
    for target, value in statements:
        targets.setdefault(value, []).append(target)
    result: list[Statement] = []
    trees: dict[Expr, Expr] = {ZERO: ZERO}
    for part in parts:
        trees[part] = tree = rebuild(part, [trees[arg] for arg in part.args])
        shared = uses[part] > 1 and bool(part.args) and part.op != "neg"
        own = targets.get(part, [symbol(f"{prefix}{len(result)}")] * shared)
        result += [Assign(target, tree) for target in own]
        if own and part.args:
            trees[part] = own[0]
    return result
