"""Which signs an expression can take, given those of its symbols."""

from collections.abc import Callable
from enum import Flag

from hfpn_studio.expressions.tree import COMPARISONS, LOGICAL, Expr, fold


class Sign(Flag):
    """The strict signs a value can have. It can always be zero."""

    ZERO = 0
    PLUS = 1
    MINUS = 2
    ANY = 3


def opposite(sign: Sign) -> Sign:
    return sign if sign in (Sign.ZERO, Sign.ANY) else ~sign


def product(a: Sign, b: Sign) -> Sign:
    return (b if Sign.PLUS in a else Sign.ZERO) | (opposite(b) if Sign.MINUS in a else Sign.ZERO)


def sign_of(tree: Expr, known: Callable[[Expr], Sign], memo: dict[Expr, Sign] | None = None) -> Sign:
    """The signs that `tree` can have where it is finite, when `known` gives those of its symbols."""

    def visit(part: Expr, args: list[Sign]) -> Sign:
        match part.op:
            case "symbol":
                return known(part)
            case "number":
                return Sign.PLUS if part.value > 0 else Sign.MINUS if part.value < 0 else Sign.ZERO
            case "+":
                return args[0] | args[1]
            case "-":
                return args[0] | opposite(args[1])
            case "neg":
                return opposite(args[0])
            case "*":
                return product(*args)
            case "/":
                return product(args[0], args[1] or Sign.ANY)
            case "^" if Sign.MINUS in args[0]:
                return Sign.ANY
            case "^":
                return args[0] if args[1] is Sign.PLUS else Sign.PLUS
            case "if":
                return args[1] | args[2]
            case "min":
                return ((args[0] | args[1]) & Sign.MINUS) | (args[0] & args[1])
            case "max":
                return ((args[0] | args[1]) & Sign.PLUS) | (args[0] & args[1])
            case "abs" | "sqrt":
                return Sign.PLUS if args[0] else Sign.ZERO
            case "floor" | "ceil" | "asin" | "atan" | "sinh" | "tanh":
                return args[0]
            case op if op in COMPARISONS or op in LOGICAL or op in ("exp", "cosh", "acos"):
                return Sign.PLUS
        return Sign.ANY

    return fold(tree, visit, memo)
