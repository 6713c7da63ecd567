"""Sparse LU factorisation, planned once for a pattern as a list of steps `target = start − a · b`.

Pivots are taken from the diagonal in the order of Markowitz (1957), which keeps the fill small. The matrix is a
Jacobian less a multiple of the identity that grows as the step shrinks, so a poor pivot only costs a shorter step.
"""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hfpn_studio.compiler.program import fma
from hfpn_studio.expressions.tree import ONE, ZERO, Expr, symbol

MOST_STEPS = 2_000_000


class TooDense(Exception):
    """The matrix has too many entries, or its factorisation too many steps."""


class Step(NamedTuple):
    """With no `a`, the target is −1 / `start`."""

    target: Expr
    start: Expr
    a: Expr | None
    b: Expr


class Elimination:
    """Of the matrix with these `entries`, less `shift` on the diagonal of the `unknowns`. It leaves the entries be."""

    def __init__(self, unknowns: Sequence[int], entries: Mapping[tuple[int, int], Expr], shift: Expr) -> None:
        self.steps: list[Step] = []
        self._held, self._made = dict(entries), dict[tuple[int, int], Expr]()
        self._pivots = _ordered(unknowns, entries)
        for index in unknowns:
            self._change(index, index, self._held.get((index, index), ZERO), shift, ONE)
        for pivot in self._pivots:
            self._eliminate(*pivot)

    def _change(self, i: int, j: int, start: Expr, a: Expr | None, b: Expr) -> None:
        if (i, j) not in self._made:
            self._held[i, j] = self._made[i, j] = symbol(f"factor{i}_{j}")
        self.steps.append(Step(self._held[i, j], start, a, b))

    def _eliminate(self, k: int, below: list[int], after: list[int]) -> None:
        held = self._held
        self._change(k, k, held[k, k], None, ONE)
        for i in below:
            self._change(i, k, ZERO, held[i, k], held[k, k])
            for j in after:
                self._change(i, j, held.get((i, j), ZERO), held[i, k], held[k, j])

    def solution(self, x: Sequence[Expr], result: Sequence[Expr]) -> list[Step]:
        """The steps that use up the right-hand side `x` to make the `result`. Each `a` is a part of the factors."""
        held = self._held
        steps = [Step(x[i], x[i], held[i, k], x[k]) for k, below, _ in self._pivots for i in below]
        for k, _, after in reversed(self._pivots):
            steps += [Step(x[k], x[k], held[k, j], result[j]) for j in after]
            steps.append(Step(result[k], ZERO, held[k, k], x[k]))
        return steps


def _ordered(unknowns: Sequence[int], pattern: Iterable[tuple[int, int]]) -> list[tuple[int, list[int], list[int]]]:
    """The pivots, each with the rows below it and the columns after it."""
    rows: dict[int, set[int]] = {index: set() for index in unknowns}
    columns: dict[int, set[int]] = {index: set() for index in unknowns}
    for i, j in pattern:
        if i != j:
            rows[i].add(j)
            columns[j].add(i)

    def cost(index: int) -> tuple[int, int]:
        return len(rows[index]) * len(columns[index]), index

    pivots, waiting, steps = [], sorted(map(cost, unknowns)), 0
    while waiting:
        fill, k = heapq.heappop(waiting)
        if k not in rows or (fill, k) != cost(k):
            continue
        if (steps := steps + fill) > MOST_STEPS:
            raise TooDense
        below, after = sorted(columns.pop(k)), sorted(rows.pop(k))
        pivots.append((k, below, after))
        for others, lines, added in ((below, rows, after), (after, columns, below)):
            for index in others:
                lines[index].update(added)
                lines[index] -= {index, k}
        for index in {*below, *after}:
            heapq.heappush(waiting, cost(index))
    return pivots


def in_waves(steps: Sequence[Step]) -> list[Step]:
    """The same work, with each step as early as its operands allow. Neighbours then seldom wait for each other."""
    written, touched, keys = dict[Expr | None, int](), dict[Expr | None, int](), []
    for target, *operands in steps:
        written[target] = wave = 1 + max(touched.get(target, 0), *(written.get(own, 0) for own in operands))
        for own in (target, *operands):
            touched[own] = max(touched.get(own, 0), wave)
        keys.append((wave, operands[1] is None))
    return [steps[at] for at in sorted(range(len(steps)), key=keys.__getitem__)]


def unrolled(steps: Iterable[Step], known: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    """The tree that each variable holds after the steps, from those that the `known` ones held before."""
    trees = dict(known)
    for target, *operands in steps:
        start, a, b = (own and trees.get(own, own) for own in operands)
        assert start is not None and b is not None
        trees[target] = -1 / start if a is None else start - a * b if start is ZERO or b is ONE else fma(-a, b, start)
    return trees
