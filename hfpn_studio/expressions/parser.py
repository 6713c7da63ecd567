"""Text to tree, by precedence climbing. Nothing here executes what it reads."""

import math
import re
from functools import lru_cache
from typing import NamedTuple, NoReturn

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions.tree import COMPARISONS, Expr, call, node, number, symbol

MAX_LENGTH = 1_000_000
MAX_NESTING = 200

KEYWORDS = frozenset({"and", "or", "not", "if", "else", "true", "false"})

# How tightly each operator binds. The printer reads the same table.
CONDITIONAL, NOT, COMPARISON, NEGATION, POWER, ATOM = 1, 4, 5, 8, 9, 10
BINDING = {"or": 2, "and": 3, "+": 6, "-": 6, "*": 7, "/": 7, "^": POWER} | dict.fromkeys(COMPARISONS, COMPARISON)

_SPELLINGS = {
    "**": "^", "&&": "and", "||": "or", "!": "not",
    "−": "-", "·": "*", "×": "*", "≤": "<=", "≥": ">=", "≠": "!=",
}  # fmt: skip
TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*)"
    r"|(?P<operator>\*\*|&&|\|\||[<>=!]=|\S)"
)


def identifier(name: str) -> str:
    """How formulas spell a free-text name: `PER/CRY` is `PER_CRY`, and `14-3-3` is `_14_3_3`."""
    spelled = re.sub(r"\W", "_", name)
    if re.match(r"\d", spelled):
        return "_" + spelled
    return spelled + "_" if spelled in KEYWORDS else spelled


def symbol_of(name: str) -> Expr:
    return symbol(identifier(name))


@lru_cache(maxsize=1 << 16)
def parse(text: str) -> Expr:
    """Read a formula. Calls stay unresolved, and each written number is a node of its own."""
    if len(text) > MAX_LENGTH:
        raise HfpnError(f"the formula is over {MAX_LENGTH:,} characters long. Split it into derived quantities.")
    parser = _Parser(text)
    tree = parser.expression()
    if parser.next.kind != "end":
        parser.fail_after_value()
    return tree


def as_tree(formula: str | float) -> Expr:
    return parse(formula) if isinstance(formula, str) else number(formula)


def _literal(value: float) -> Expr:
    # Not shared with equal numbers, so that the compiler can give each its own slot.
    return Expr("number", (), value)


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.depth = 0
        self.matches = TOKEN.finditer(text)
        self.next = _Token("start", "", 0)
        self.advance()

    def advance(self) -> _Token:
        taken, match = self.next, next(self.matches, None)
        if match is None:
            self.next = _Token("end", "", len(self.text))
        else:
            self.next = _Token(str(match.lastgroup), _SPELLINGS.get(match[0], match[0]), match.start())
        return taken

    def fail(self, remedy: str) -> NoReturn:
        column = self.next.column
        start, end = max(0, column - 40), column + 40
        excerpt = ("…" if start else "") + self.text[start:end] + ("…" if end < len(self.text) else "")
        place = "at its end" if self.next.kind == "end" else f"at character {column + 1}"
        raise HfpnError(f"cannot read the formula {excerpt!r} {place}: {remedy}.")

    def fail_after_value(self) -> NoReturn:
        found = self.next.text
        remedies = {
            ")": "this ')' closes nothing; remove it or add a '('",
            "=": "write '==' to compare",
            ",": "write decimals with a point, as in 0.5",
        }
        if self.next.kind == "operator" and found not in ("(", "["):
            self.fail(remedies.get(found, f"{found!r} is not an operator; use + - * / ^ or a comparison"))
        self.fail(f"put an operator such as '*' before {found!r}")

    def expect(self, text: str) -> None:
        if self.next.text != text:
            if text == ")" and self.next.kind != "end":
                self.fail_after_value()
            self.fail(f"add the missing {text!r}")
        self.advance()

    def expression(self, tightest: int = CONDITIONAL) -> Expr:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"it is nested more than {MAX_NESTING} deep; split it into derived quantities")
        left = self.operand()
        compared: Expr | None = None
        while BINDING.get(self.next.text, 0) >= tightest:
            op = self.advance().text
            right = self.expression(NEGATION if op == "^" else BINDING[op] + 1)
            if op in COMPARISONS and compared is not None:  # a < b < c means a < b and b < c
                left = node("and", left, node(op, compared, right))
            else:
                left = node(op, left, right)
            compared = right if op in COMPARISONS else None
        if tightest == CONDITIONAL and self.next.text in ("?", "if"):
            left = self.conditional(left)
        self.depth -= 1
        return left

    def conditional(self, left: Expr) -> Expr:
        condition_first = self.advance().text == "?"
        middle = self.expression()
        self.expect(":" if condition_first else "else")
        condition, if_true = (left, middle) if condition_first else (middle, left)
        return node("if", condition, if_true, self.expression())

    def operand(self) -> Expr:
        kind, text, _ = self.next
        if kind == "number":
            if math.isinf(float(text)):
                self.fail(f"{text} is too large; numbers end near 1e308")
            return _literal(float(self.advance().text))
        if text in ("-", "+", "not"):
            self.advance()
            inner = self.expression(NOT if text == "not" else NEGATION)
            return inner if text == "+" else node("neg" if text == "-" else "not", inner)
        if text == "(":
            self.advance()
            inner = self.expression()
            self.expect(")")
            return inner
        if text == "[":
            self.advance()
            if self.next.kind != "name":
                self.fail("put an entity's name between '[' and ']' for its concentration")
            name = self.advance().text
            self.expect("]")
            return node("concentration", value=name)
        if text in ("true", "false"):
            return _literal(float(self.advance().text == "true"))
        if kind != "name" or text in KEYWORDS - {"if"}:
            self.fail("a number, a name or '(' must come here")
        self.advance()
        return self.call(text) if self.next.text == "(" or text == "if" else symbol(text)

    def call(self, function: str) -> Expr:
        self.expect("(")
        arguments = [] if self.next.text == ")" else [self.expression()]
        while self.next.text == ",":
            self.advance()
            arguments.append(self.expression())
        self.expect(")")
        if function == "if" and len(arguments) == 3:  # one tree for all three ways to write a choice
            return node("if", *arguments)
        return call(function, *arguments)
