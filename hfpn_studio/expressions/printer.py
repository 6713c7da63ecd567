"""Tree to text that parses back to the same values, with only the brackets it needs."""

from hfpn_studio.expressions.parser import ATOM, BINDING, COMPARISON, NEGATION, NOT, POWER
from hfpn_studio.expressions.tree import Expr, fold

_Printed = tuple[str, int]  # the text, and how tightly its outermost operator binds


def to_text(tree: Expr) -> str:
    return fold(tree, _print)[0]


def _bracket(printed: _Printed, tightest: int) -> str:
    text, binding = printed
    return text if binding >= tightest else f"({text})"


def _print(part: Expr, args: list[_Printed]) -> _Printed:
    match part.op:
        case "number":
            return repr(part.value).removesuffix(".0"), NEGATION if part.value < 0 else ATOM
        case "symbol":
            return part.value, ATOM
        case "concentration":
            return f"[{part.value}]", ATOM
        case "neg":
            return "-" + _bracket(args[0], NEGATION), NEGATION
        case "not":
            return "not " + _bracket(args[0], NOT), NOT
        case "^":
            return f"{_bracket(args[0], ATOM)}^{_bracket(args[1], NEGATION)}", POWER
        case op if op in BINDING:
            binding = BINDING[op]
            left = _bracket(args[0], binding + 1 if binding == COMPARISON else binding)
            return f"{left} {op} {_bracket(args[1], binding + 1)}", binding
    return f"{part.value or part.op}({', '.join(text for text, _ in args)})", ATOM
