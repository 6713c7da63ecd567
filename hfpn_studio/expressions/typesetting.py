"""A tree as mathematics is written by hand, in any `Notation`.

Beside what the parser makes, a tree may hold `derivative`, `initial`, `mod`, `fault`, `nothing`, `pair`,
`list`, `→` and `←`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hfpn_studio.expressions.functions import BUILTINS
from hfpn_studio.expressions.notation import (
    FENCE_PENALTY,
    SIGNS,
    FenceSize,
    Notation,
    Piece,
    markup_of,
    text_width,
    width_of,
)
from hfpn_studio.expressions.printer import to_text
from hfpn_studio.expressions.symbols import Symbol
from hfpn_studio.expressions.tree import COMPARISONS, TIME, ZERO, Expr, node, postorder

# How tightly what has been set holds together. Up to COMPARISON it is a truth, and from there on a number.
OR, AND, NOT, COMPARISON, SUM, QUOTIENT, PRODUCT, POWER, ATOM = range(9)

_DEEPEST = 40  # TeX and Python both limit nesting, so what lies deeper is shown as it was typed
_MOST_CASES = 12  # a brace cannot run over the end of a page
_SCRIPT = 0.8  # the width of a subscript or superscript, against that of the same text on the line
_USUAL_NAMES = {"log": "ln", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "sign": "sgn"}


class _Set(NamedTuple):
    pieces: list[Piece]
    binding: int = ATOM
    short: bool = False  # a single letter, which needs no dot before or after it


class Typesetter:
    """`symbols` is keyed by a name as formulas spell it, with "(" after that of a function."""

    def __init__(self, notation: Notation, symbols: Mapping[str, Symbol]) -> None:
        self._notation, self._symbols = notation, symbols
        self._signs = {name: Piece(notation.sign(name), width, False, cost) for name, (width, cost) in SIGNS.items()}
        self._names: dict[tuple[str, bool], _Set] = {}
        self._depth = 0
        self._raised = False
        self._in_fraction = False

    def value(self, tree: Expr) -> list[Piece]:
        return self._number(tree).pieces

    def condition(self, tree: Expr) -> list[Piece]:
        return self._truth(tree).pieces

    def clause(self, words: str | None, tree: Expr | None, is_condition: bool) -> list[Piece]:
        """Some words and then a formula, either of which may be missing."""
        formula = [] if tree is None else self.condition(tree) if is_condition else self.value(tree)
        return self._joined(filter(None, [[self.words(words)] if words else [], formula]), " ")

    def words(self, text: str) -> Piece:
        return Piece(self._notation.words(text), text_width(text))

    # Brackets

    def _number(self, tree: Expr, tightest: int = SUM) -> _Set:
        found = self._set(tree)
        if found.binding <= COMPARISON:
            return _Set(self._fenced(found.pieces, "truth"))
        return self._bound(found, tightest)

    def _truth(self, tree: Expr, tightest: int = OR) -> _Set:
        found = self._set(tree)
        if found.binding > COMPARISON:
            found = _Set([*found.pieces, self._signs["!="], Piece("0", 5)], COMPARISON)
        return self._bound(found, tightest)

    def _bound(self, found: _Set, tightest: int) -> _Set:
        return found if found.binding >= tightest else _Set(self._fenced(found.pieces))

    def _fenced(self, pieces: list[Piece], kind: str = "round") -> list[Piece]:
        tall = any(piece.tall for piece in pieces)
        size: FenceSize = "plain" if not tall else "fitted" if self._fits(width_of(pieces) + 18) else "large"
        opening, closing = self._notation.fence(kind, size)
        if size == "fitted":
            return [Piece(opening + markup_of(pieces) + closing, width_of(pieces) + 18, tall)]
        side = 8 if tall else 4.4
        inner = (Piece(text, width, high, penalty + FENCE_PENALTY) for text, width, high, penalty in pieces)
        return [Piece(opening, side), *inner, Piece(closing, side)]

    def _fits(self, width: float) -> bool:
        return width <= self._notation.room

    def _stacks(self, width: float) -> bool:
        """A stack in an exponent or a fraction would be too small to read."""
        return self._fits(width) and not (self._raised or self._in_fraction)

    def _joined(self, parts: Iterable[list[Piece]], *signs: str) -> list[Piece]:
        pieces: list[Piece] = []
        for part in parts:
            if pieces:
                pieces += [self._signs[sign] for sign in signs]
            pieces += part
        return pieces

    # Nodes

    def _set(self, tree: Expr) -> _Set:
        if tree.args and self._depth >= _DEEPEST:
            return _Set(self._fenced(self._as_typed(to_text(tree))))
        self._depth += 1
        found = self._dispatch(tree)
        self._depth -= 1
        return found

    def _dispatch(self, tree: Expr) -> _Set:
        args = tree.args
        match tree.op:
            case "symbol":
                return self._name(tree.value)
            case "number":
                return self._numeral(tree.value)
            case "+" | "-" | "neg":
                return self._sum(tree)
            case "*" | "/":
                return self._sum(tree) if _leading_minus(tree) else self._product(tree)
            case "^":
                return self._power(*args)
            case "call":
                return self._call(tree.value, args)
            case "if":
                return self._cases(args[1], args[0], args[2])
            case "concentration":
                return _Set(self._fenced(self._name(tree.value).pieces, "square"), short=True)
            case op if op in COMPARISONS:
                return _Set(self._joined(map(self.value, args), op), COMPARISON)
            case "and" | "or":
                # "and" is bracketed inside "or" as well, since few readers know which binds tighter.
                parts = (self._truth(part, NOT).pieces for part in _operands(tree))
                return _Set(self._joined(parts, tree.op), AND if tree.op == "and" else OR)
            case "not":
                return _Set([self._signs["not"], *self._truth(args[0], ATOM).pieces], NOT)
            case "→" | "←":
                return _Set(self._joined(map(self.value, args), tree.op))
            case "mod":
                return _Set(self._joined((self._number(arg, POWER).pieces for arg in args), "mod"), SUM)
            case "initial":
                return self._applied(self.value(args[0]), [ZERO])
            case "derivative":
                return self._derivative(args[0])
            case "pair" | "list":
                pieces = self._joined(map(self.value, args), ",", " ")
                return _Set(self._fenced(pieces) if tree.op == "pair" else pieces)
            case "nothing":
                return _Set([self._signs["∅"]])
        return _Set(self._as_typed(tree.value), ATOM if len(tree.value) == 1 else SUM)

    def _as_typed(self, text: str) -> list[Piece]:
        parts = (word[at : at + 24] for word in text.split() or ["?"] for at in range(0, len(word), 24))
        return self._joined(([Piece(self._notation.fault(part), text_width(part) * 1.2)] for part in parts), " ")

    def _name(self, name: str) -> _Set:
        key = name, self._raised
        if key not in self._names:
            if (symbol := self._symbols.get(name)) is None:
                self._names[key] = _Set(self._as_typed(name.removesuffix("(")))
            else:
                width = text_width(symbol.base) + _SCRIPT * text_width(symbol.subscript) + 0.8
                piece = Piece(self._notation.symbol(symbol, self._raised), width)
                self._names[key] = _Set([piece], ATOM if symbol.is_word else PRODUCT, symbol.is_letter)
        return self._names[key]

    def _numeral(self, value: float) -> _Set:
        text = f"{abs(value):.12g}"
        if text.isdigit() and text.endswith("00000"):
            text = f"{text[0]}.{text[1:].rstrip('0')}".rstrip(".") + f"e{len(text) - 1}"
        digits, _, exponent = text.partition("e")
        found = _Set([Piece(digits, 5 * len(digits))])
        if exponent:
            scale = self._power(node("number", value=10.0), node("number", value=float(exponent)))
            found = scale if digits == "1" else _Set([*found.pieces, self._signs["×"], *scale.pieces], PRODUCT)
        return _Set([self._signs["neg"], *found.pieces], SUM) if value < 0 else found

    def _derivative(self, name: Expr) -> _Set:
        d, space = self.words("d"), self._signs["beside"]._replace(penalty=math.inf)
        found = self._number(name)
        above, below = ([d, *([] if part.short else [space]), *part.pieces] for part in (found, self._number(TIME)))
        if not self._stacks(width_of(above)) and found.binding < ATOM:
            above = [d, *self._fenced(found.pieces)]
        return self._fraction(_Set(above), _Set(below))

    def _sum(self, tree: Expr) -> _Set:
        pieces: list[Piece] = []
        stack = [(tree, False)]
        while stack:
            term, negative = stack.pop()
            if not negative and term.op in ("+", "-"):
                stack += [(term.args[1], term.op == "-"), (term.args[0], False)]
            elif not negative and (positive := _leading_minus(term)):
                stack.append((positive, True))
            else:
                if pieces or negative:
                    pieces.append(self._signs["neg" if not pieces else "-" if negative else "+"])
                pieces += self._number(term, QUOTIENT).pieces
        return _Set(pieces, SUM)

    def _product(self, tree: Expr) -> _Set:
        """Each run of factors, over the divisors that follow it."""
        steps = []
        while tree.op in ("*", "/"):
            steps.append((tree.op, tree.args[1]))
            tree = tree.args[0]
        runs: list[tuple[list[Expr], list[Expr]]] = [([tree], [])]
        for op, operand in reversed(steps):
            if op == "*" and runs[-1][1]:
                runs.append(([], []))
            runs[-1][op == "/"].append(operand)
        factors = []
        for above, below in runs:
            outer, self._in_fraction = self._in_fraction, self._in_fraction or bool(below)
            top, bottom = ([self._number(part) for part in side] for side in (above, below))
            self._in_fraction = outer
            factors += [self._fraction(self._times(top), self._times(bottom))] if below else top
        return self._times(factors)

    def _times(self, factors: list[_Set]) -> _Set:
        if len(factors) == 1:
            return factors[0]
        factors = [*(self._bound(factor, PRODUCT) for factor in factors[:-1]), self._bound(factors[-1], QUOTIENT)]
        pieces, brief = (
            list(factors[0].pieces),
            factors[0].short or factors[0].pieces[-1].text.replace(".", "").isdigit(),
        )
        for factor in factors[1:]:
            pieces += [self._signs["beside" if brief and factor.short else "*"], *factor.pieces]
            brief = factor.short
        return _Set(pieces, min(PRODUCT, factors[-1].binding), all(factor.short for factor in factors))

    def _fraction(self, above: _Set, below: _Set) -> _Set:
        width = max(width_of(above.pieces), width_of(below.pieces)) + 2.4
        if self._stacks(width):
            text = self._notation.fraction(markup_of(above.pieces), markup_of(below.pieces))
            return _Set([Piece(text, width, tall=True)], PRODUCT)
        sides = self._bound(above, PRODUCT).pieces, self._bound(below, POWER).pieces
        return _Set(self._joined(sides, "/"), QUOTIENT)

    def _power(self, base: Expr, exponent: Expr) -> _Set:
        below, was_raised = self._number(base, ATOM), self._raised
        if was_raised and not self._notation.nests_scripts:
            return _Set([*below.pieces, self._signs["^"], *self._number(exponent, ATOM).pieces], POWER)
        self._raised = True
        above = self.value(exponent)
        self._raised = was_raised
        width = _SCRIPT * width_of(above)
        if not was_raised and width > (self._notation.room or 200) / 2:
            return _Set([*below.pieces, self._signs["^"], *self._fenced(above)], POWER)
        return _Set([*below.pieces, Piece(self._notation.superscript(markup_of(above)), width)], POWER, below.short)

    def _cases(self, *args: Expr) -> _Set:
        """The arguments are those of `piecewise`."""
        values, conditions = [*args[::2], ZERO][: len(args) // 2 + 1], [*args[1::2]]
        while values[-1].op == "if":
            condition, *values[-1:] = values[-1].args
            conditions.append(condition)
        rows = [[self.words("if"), self._signs[" "]._replace(penalty=5), *self.condition(c)] for c in conditions]
        pairs = list(zip(map(self.value, values), [*rows, [self.words("otherwise")]], strict=True))
        width = max(width_of(value) for value, _ in pairs) + max(width_of(when) for _, when in pairs) + 22
        if self._stacks(width) and len(pairs) <= _MOST_CASES:
            text = self._notation.cases([(markup_of(value), markup_of(when)) for value, when in pairs])
            return _Set([Piece(text, width, tall=True)], SUM)
        gap = self._signs[" "]._replace(penalty=0.5)
        return _Set(self._fenced(self._joined(([*value, gap, *when] for value, when in pairs), ",", " ")))

    def _call(self, name: str, args: Sequence[Expr]) -> _Set:
        builtin = None if name + "(" in self._symbols else BUILTINS.get(name)
        if builtin is None or not builtin.fewest <= len(args) <= builtin.most:
            return self._applied(self._name(name + "(").pieces, args)
        match name, args:
            case "abs" | "floor" | "ceil", [x]:
                return _Set(self._fenced(self.value(x), name))
            case "sqrt", [x]:
                inner = self.value(x)
                if self._fits(width := width_of(inner) + 11):
                    return _Set(
                        [Piece(self._notation.root(markup_of(inner)), width, any(p.tall for p in inner))], POWER
                    )
                return _Set([self.words("√"), *self._fenced(inner)], POWER)
            case "pow", [x, y]:
                return self._power(x, y)
            case "mod", _:
                return self._set(node("mod", *args))
            case "piecewise", _:
                return self._cases(*args)
            case "log2" | "log10", _:
                return self._applied([Piece(self._notation.symbol(Symbol("log", name[3:]), self._raised), 22)], args)
            # These are written with an argument twice, so calls inside calls would double at each level.
            case "michaelis_menten", [x, k] if not _has_saturation(args):
                return self._set(node("/", x, node("+", k, x)))
            case "hill" | "hill_repression", [x, k, n] if not _has_saturation(args):
                return self._set(node("/", node("^", x if name == "hill" else k, n), node("^", k, n) + node("^", x, n)))
        return self._applied([self.words(_USUAL_NAMES.get(name, name))], args)

    def _applied(self, function: list[Piece], args: Sequence[Expr]) -> _Set:
        return _Set([*function, *self._fenced(self._joined(map(self.value, args), ",", " "))])


def _has_saturation(args: Sequence[Expr]) -> bool:
    return any(part.value in ("hill", "hill_repression", "michaelis_menten") for part in postorder(*args))


def _operands(tree: Expr) -> list[Expr]:
    """Of a chain of one operator, from left to right."""
    found, stack = [], [tree]
    while stack:
        part = stack.pop()
        if part.op == tree.op:
            stack += reversed(part.args)
        else:
            found.append(part)
    return found


def _leading_minus(tree: Expr) -> Expr | None:
    """The term without the minus sign that it starts with, if it starts with one."""
    spine = []
    while tree.op in ("*", "/"):
        spine.append(tree)
        tree = tree.args[0]
    if tree.op != "neg" and not (tree.op == "number" and tree.value < 0):
        return None
    tree = tree.args[0] if tree.args else node("number", value=-tree.value)
    for step in reversed(spine):
        tree = node(step.op, tree, step.args[1])
    return tree
