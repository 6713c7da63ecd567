"""Whether a formula plainly rises or falls with one of its names, when all its terms are positive."""

from functools import lru_cache

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions.parser import parse
from hfpn_studio.expressions.tree import Expr, fold

# How each operation follows its arguments. Any other argument may act either way.
_DIRECTIONS = {
    **dict.fromkeys(("+", "*", "min", "max", "and", "or"), (1, 1)),
    **dict.fromkeys(("-", "/", ">", ">=", "hill", "michaelis_menten", "goldbeter_koshland"), (1, -1)),
    **dict.fromkeys(("<", "<=", "hill_repression"), (-1, 1)),
    **dict.fromkeys(("exp", "log", "ln", "log2", "log10", "sqrt", "tanh", "floor", "ceil", "^", "pow"), (1,)),
    **dict.fromkeys(("neg", "not"), (-1,)),
}


@lru_cache(maxsize=1 << 16)
def trend(text: str, name: str) -> int:
    """1 if the formula only rises with the name, −1 if it only falls, and 0 if its form does not tell."""

    def visit(part: Expr, args: list[set[int]]) -> set[int]:
        if part.op in ("symbol", "concentration"):
            return {1} if part.value == name else set()
        operation = part.value if part.op == "call" else part.op
        directions = _DIRECTIONS.get(operation, ())
        if operation in ("^", "pow") and part.args[1:] and part.args[1].op == "neg":
            directions = (-1,)
        found: set[int] = set()
        for position, own in enumerate(args):
            found |= {sign * directions[position] if position < len(directions) else 0 for sign in own}
        return found

    try:
        signs = fold(parse(text), visit)
    except HfpnError:
        return 0
    return signs.pop() if len(signs) == 1 else 0
