"""The value of a tree in NumPy, for reading results. Runs use compiled kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats
from hfpn_studio.expressions.functions import PRIMITIVES
from hfpn_studio.expressions.tree import Expr, fold

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "neg": np.negative,
    ">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal,
    "==": np.equal, "!=": np.not_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not, "if": np.where,
    "min": np.minimum, "max": np.maximum,
    **{name: getattr(np, name) for name in PRIMITIVES},
}  # fmt: skip


def evaluate(tree: Expr, lookup: Callable[[str], ArrayLike], memo: dict[Expr, Floats] | None = None) -> Floats:
    """The value of a tree whose calls are resolved. The values of its symbols broadcast. `memo` keeps earlier work."""

    def visit(part: Expr, args: list[Floats]) -> Floats:
        if part.op == "number":
            return np.asarray(part.value)
        value = lookup(part.value) if part.op == "symbol" else _OPERATIONS[part.op](*args)
        return np.asarray(value, dtype=np.float64)

    with np.errstate(all="ignore"):
        return fold(tree, visit, memo)
