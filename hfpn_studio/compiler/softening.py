"""Smooth stand-ins for switches, whose own slope is 0 wherever they have one."""

from collections.abc import Callable

from hfpn_studio.compiler.program import lesser
from hfpn_studio.expressions.tree import INEQUALITIES, Expr, fold, node, number, rebuild, select


class Softener:
    """Replaces each comparison that depends on `variables` by a smooth step of relative `width`."""

    def __init__(self, variables: set[Expr], width: Expr) -> None:
        self._variables, self._width = variables, width

    def at(self, replacements: dict[Expr, Expr]) -> Callable[[Expr], Expr]:
        """Softens trees, and makes the replacements in them."""
        memo = {old: (new, old in self._variables, False) for old, new in replacements.items()}
        return lambda tree: fold(tree, self._visit, memo)[0]

    def _rise(self, a: Expr, b: Expr, strict: bool) -> Expr:
        """The degree to which a > b, or unless `strict` a ≥ b."""
        u = (a - b) / (self._width * (node("abs", a) + node("abs", b)) * 0.5 + 1e-150)
        return 1 / (1 + node("exp", lesser(-2 * u, number(60))))  # (1 + tanh u) / 2

    def _visit(self, part: Expr, args: list[tuple[Expr, bool, bool]]) -> tuple[Expr, bool, bool]:
        """The new tree, whether it depends on the variables, and whether it is a degree of truth."""
        trees = [tree for tree, _, _ in args]
        varies = part in self._variables or any(varies for _, varies, _ in args)
        if varies and part.op in INEQUALITIES:
            a, b = trees if part.op[0] == ">" else reversed(trees)
            return self._rise(a, b, strict=len(part.op) == 1), True, True
        if part.op == "if" and args[0][2]:
            # Both branches now count, also where the condition kept one from being undefined.
            yes, no = (or_zero(tree) if tree.args else tree for tree in trees[1:])
            return trees[0] * yes + (1 - trees[0]) * no, True, False
        if part.op in ("and", "or", "not") and any(soft for _, _, soft in args):
            a, b = (tree if soft else node("!=", tree, 0) for tree, _, soft in (args[0], args[-1]))
            return {"and": a * b, "or": a + b - a * b, "not": 1 - a}[part.op], True, True
        return rebuild(part, trees), varies, False


def or_zero(tree: Expr) -> Expr:
    return select(node("abs", tree) < 1e150, tree, 0)
