"""The two directions of a reaction whose rate is written as forward minus backward.

Not every difference is that: X − 1 counts pairs, and N − P is what is left of a stock. So the first part must rest
on the reactants, and the second on the products.
"""

from collections import Counter
from collections.abc import Container
from functools import reduce
from typing import NamedTuple

from hfpn_studio.expressions import Expr, identifier, names_in
from hfpn_studio.expressions.signs import Sign, sign_of
from hfpn_studio.expressions.tree import ONE, ZERO, select, total
from hfpn_studio.model.elements import Compartment, Formula, Process
from hfpn_studio.model.net import Net

_DEEPEST = 20  # sums within sums
_MOST_PARTS = 1000  # of one sum or product

Halves = tuple[Expr, Expr]  # forward and backward


def directions_of(net: Net, reaction: Process, rate: Expr) -> Halves | None:
    """None if the reaction goes one way. The symbols of `rate` are the net's identifiers."""
    return _Splitter(net, reaction, names_in(rate)).halves(rate, False, 0)


class _Product(NamedTuple):
    negated: bool
    above: list[Expr]
    below: list[Expr]

    @classmethod
    def of(cls, tree: Expr) -> "_Product":
        negated, sides, waiting = False, (list[Expr](), list[Expr]()), [(tree, False)]
        while waiting:
            part, divides = waiting.pop()
            if part.op in ("*", "/", "neg") and len(waiting) + sum(map(len, sides)) < _MOST_PARTS:
                negated ^= part.op == "neg"
                waiting += [(part.args[-1], divides != (part.op == "/")), *((arg, divides) for arg in part.args[:-1])]
            elif part.op == "number" and part.value < 0:
                negated = not negated
                sides[divides].append(ONE * -part.value)
            else:
                sides[divides].append(part)
        return cls(negated, *sides)

    def times(self, half: Expr) -> Expr:
        """Without the sign. Factors cancel, or the second half of S * (1 - P / (K * S)) would be 0 / 0 without S."""
        other = _Product.of(half)
        above, below = Counter(self.above + other.above), Counter(self.below + other.below)
        top, bottom = (reduce(Expr.__mul__, own.elements(), ONE) for own in (above - below, below - above))
        return (-top if other.negated else top) / bottom


class _Splitter:
    def __init__(self, net: Net, reaction: Process, read: Container[str]) -> None:
        self._net = net
        taken, given = dict[str, Formula](), dict[str, Formula]()
        for arc in reaction.arcs:
            name, is_sink = identifier(net[arc.entity].name), getattr(net[arc.entity], "boundary", False)
            if arc.kind in ("input", "output") and (name in read or not is_sink):
                (taken if arc.kind == "input" else given)[name] = arc.value
        self._reactants, self._products = (
            {name for name, weight in own.items() if _exceeds(weight, other.get(name, 0.0))}
            for own, other in ((taken, given), (given, taken))
        )
        self._used_up = taken.keys() - given.keys()
        self._seen: dict[tuple[Expr, bool], Halves | None] = {}

    def halves(self, rate: Expr, negated: bool, depth: int) -> Halves | None:
        if (rate, negated) not in self._seen:
            self._seen[rate, negated] = self._search(rate, negated, depth + 1) if depth < _DEEPEST else None
        return self._seen[rate, negated]

    def _search(self, rate: Expr, negated: bool, depth: int) -> Halves | None:
        product = _Product.of(rate)
        negated ^= product.negated
        for at, factor in enumerate(product.above):
            rest = product._replace(above=product.above[:at] + product.above[at + 1 :])
            if factor.op in ("+", "-"):
                terms = [self._term(term, negated != minus, depth) for term, minus in _terms(factor)]
                forward, backward = (total(side) for side in zip(*terms, strict=True))
                if self._are_directions(forward, backward, rest):
                    return rest.times(forward), rest.times(backward)
            elif factor.op == "if" and any(self.halves(branch, negated, depth) for branch in factor.args[1:]):
                yes, no = (self._term(branch, negated, depth) for branch in factor.args[1:])
                forward, backward = (rest.times(select(factor.args[0], *pair)) for pair in zip(yes, no, strict=True))
                return forward, backward
        return None

    def _term(self, term: Expr, negated: bool, depth: int) -> Halves:
        product = _Product.of(term)
        size = product.times(ONE)
        return self.halves(term, negated, depth) or ((ZERO, size) if negated != product.negated else (size, ZERO))

    def _are_directions(self, forward: Expr, backward: Expr, rest: _Product) -> bool:
        reactants, products = self._reactants, self._products
        if ZERO in (forward, backward) or (products and products.isdisjoint(names_in(backward))):
            return False
        unaided = not _stops(rest.times(backward), self._used_up)  # k * X^2 - k * X counts pairs
        if reactants and products:
            whole = rest.times(forward)
            return _stops(forward, reactants) or (unaided and not reactants.isdisjoint(names_in(whole)))
        # With one side empty, k * (N - P) usually stands for a reactant that is left out. k1 - k2 * P does not.
        bare = all(isinstance(self._net.find(name), Compartment) for name in names_in(*rest.above, *rest.below))
        return bare and unaided and (_stops(forward, reactants) or _stops(backward, products))


def _exceeds(weight: Formula, other: Formula) -> bool:
    return weight != other if isinstance(weight, str) or isinstance(other, str) else weight > other


def _stops(tree: Expr, absent: Container[str]) -> bool:
    return sign_of(tree, lambda name: Sign.ZERO if name.value in absent else Sign.PLUS) is Sign.ZERO


def _terms(tree: Expr) -> list[tuple[Expr, bool]]:
    """The terms of a sum, and whether each is subtracted."""
    found, waiting = list[tuple[Expr, bool]](), [(tree, False)]
    while waiting:
        part, minus = waiting.pop()
        if part.op in ("+", "-") and len(found) + len(waiting) < _MOST_PARTS:
            waiting += [(part.args[1], minus != (part.op == "-")), (part.args[0], minus)]
        else:
            found.append((part, minus))
    return found
