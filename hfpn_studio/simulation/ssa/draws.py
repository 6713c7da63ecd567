"""The random numbers of the next firings, made ahead of them and eight at a time, however few lanes there are.

A firing takes two numbers of `simulation.randomness`: its wait at a propensity of 1, and one that picks its
process. They follow from the member's key and from how much it has `spent`, so any of them can be made again.
A workspace keeps a vector of streams, a vector that counts, a list of waits and a list of picks, in that order.
"""

from functools import cache

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.bits import row_at, scrambled
from hfpn_studio.compiler.elementary import log_of_normal
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.native import LANES, call, inlined
from hfpn_studio.compiler.program import Program, Rows, assign_all, symbols
from hfpn_studio.expressions.tree import Expr, symbol
from hfpn_studio.simulation.randomness import GOLDEN, MIXING
from hfpn_studio.simulation.ssa.layout import Own

AHEAD = 1024  # numbers in each list, of all lanes together
_HASH = [step for shift, factor in MIXING for step in (("xorshift", shift), ("mul", factor)) if step != ("mul", 1)]


def add_draws(rows: Rows, lanes: int) -> dict[str, int]:
    """Give the draws their rows, from the start of a cache line. The lists begin at `wait0` and `pick0`."""
    rows.add(symbols("unused", -len(rows) % LANES))
    counts = {"stream": 2 * LANES // lanes, "wait": AHEAD // lanes, "pick": AHEAD // lanes}
    return {name: rows.add(symbols(name, count)) for name, count in counts.items()}


@cache
def draw_kernel(lanes: int) -> Kernels:
    """It sees the rows of a workspace with so many lanes as whole vectors."""
    rows = Rows()
    add_draws(rows, LANES)
    stream, count, wait, pick = map(symbol, ("stream0", "stream1", "wait0", "pick0"))

    def advanced(draws: int) -> Expr:
        return scrambled(stream, [("add", draws * int(GOLDEN) % 2**64)])

    first, second = (scrambled(advanced(n), [*_HASH, ("lshr", 12), ("or", 1023 << 52)]) for n in (1, 2))  # 1 to 2
    targets = row_at(wait, count), row_at(pick, count), stream, count
    values = -log_of_normal(first - (1 - 2.0**-53)), second - 1, advanced(2 * LANES // lanes), count + 1
    return Kernels({"draw": Program(assign_all(targets, values), (stream, count))}, rows, LANES)


@inlined
def draw(own: Own, w: Floats, bits: np.ndarray, keys: np.ndarray, firings: int) -> None:
    """`bits` is the workspace as integers."""
    lanes = w.shape[1]
    for ahead in range(LANES // lanes):
        for lane in range(lanes):
            bits[own.stream + ahead, lane] = keys[lane] + GOLDEN * np.uint64(2 * (int(w[own.spent, lane]) + ahead))
            bits[own.stream + LANES // lanes + ahead, lane] = 0
    call(own.draw, w[own.stream :], (firings * lanes + LANES - 1) // LANES)
