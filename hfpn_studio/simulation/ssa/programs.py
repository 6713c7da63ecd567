"""The kernels of an exact stochastic run, and those of the direct method (Gillespie 1977) across lanes.

`prepare` evaluates all that random firings leave alone. `look` draws the next firing's two numbers and sums
the propensities. `fire` makes that firing and draws for the next, with no branch: a lane that reaches its
limit, or changes a condition, rests until the loop has seen to it.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from hfpn_studio.compiler.bits import scrambled
from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.program import Assign, Hoister, Program, Statement, assign_all, greater, lesser, symbols
from hfpn_studio.expressions.tree import ONE, TIME, ZERO, Expr, any_of, dependents, node, postorder, select, symbol
from hfpn_studio.simulation import workspace
from hfpn_studio.simulation.programs import ATTENTION, NOW, GridWriter
from hfpn_studio.simulation.randomness import GOLDEN, MIXING
from hfpn_studio.simulation.ssa import layout
from hfpn_studio.simulation.ssa.propensities import shortened
from hfpn_studio.simulation.ssa.timing import time_switches

STREAM, WAIT, PICK, TOTAL, LIMIT, SPENT, RISKY, BROKEN, MOVED = (
    symbol(f"own_{name}") for name in ("stream", "wait", "pick", "total", "limit", "spent", "risky", "broken", "moved")
)
_HASH = [step for shift, factor in MIXING for step in (("xorshift", shift), ("mul", factor)) if step != ("mul", 1)]


def _advanced(draws: int) -> Expr:
    return scrambled(STREAM, [("add", draws * int(GOLDEN) % 2**64)])


def draw() -> list[Statement]:
    """The next two numbers of `simulation.randomness`, made from doubles between 1 and 2."""
    first, second = (scrambled(_advanced(n), [*_HASH, ("lshr", 12), ("or", 1023 << 52)]) for n in (1, 2))
    return assign_all((WAIT, PICK, STREAM), (-node("log", first - (1 - 2.0**-53)), second - 1, _advanced(2)))


class Writer(GridWriter):
    """What the two ways of choosing a firing share. The rows are the grid's, so that events fire by the same code."""

    def __init__(self, structure: Structure) -> None:
        super().__init__(structure, signed=False)
        self.own = {name: self.rows.add([symbol(f"own_{name}")]) for name in layout.ROWS}
        self.switches = time_switches(structure) or []
        self.switch, self.was_switch = (symbols(name, len(self.switches)) for name in ("own_switch", "own_was"))
        self.own |= {"switch": self.rows.add(self.switch), "was_switch": self.rows.add(self.was_switch)}

        self.scheduled = structure.events + structure.timed
        changed = (c.state for jump in structure.random for c in jump.changes if c.take is not c.give)
        self.moved = {structure.states[index].symbol: structure.states[index] for index in changed}
        self.hoist = Hoister({*structure.inputs, TIME, *self.x} - self.moved.keys(), self.rows)
        varying = dependents([jump.active for jump in structure.random], self.moved)
        self.propensities = [shortened(jump.active, self.moved, varying) for jump in structure.random]

        read = set(postorder(*self.switches)).intersection(self.x)
        relocates = layout.AFTER_FIRINGS if read & self.moved.keys() else layout.AFTER_HALTS if read else layout.NEVER
        self.own |= {"switches": len(self.switches), "relocates": relocates}

    def watch(self) -> list[Statement]:
        statements: list[Statement] = [Assign(ATTENTION, ZERO)]
        for index, jump in enumerate(self.scheduled):
            rows = self.active[index], self.delay[index], self.priority[index]
            statements += assign_all(rows, (jump.active, jump.delay, jump.priority))
            statements.append(Assign(ATTENTION, ATTENTION | node("!=", rows[0], self.was_active[index])))
        for index in range(sum(len(jump.changes) for jump in self.scheduled)):
            statements += assign_all((self.take[index], self.give[index]), self.changes[index][1:])
        return statements

    def compare(self) -> list[Statement]:
        pairs = zip(self.switch, self.was_switch, strict=True)
        moved = [Assign(MOVED, MOVED | (now < was) | (now > was)) for now, was in pairs]
        return [*assign_all(self.switch, self.switches), Assign(MOVED, ZERO), *moved]

    def compile(self, programs: dict[str, Program], lanes: int, patience: float) -> None:
        """Sets `kernels`, and the `plan`, `own_plan` and `table` that tell the native loops where things are."""
        shared = {"start": self.start(), "watch": self.watch(), "compare": self.compare()}
        self.kernels = Kernels(programs | {name: Program(body) for name, body in shared.items()}, self.rows, lanes)
        self.places |= self.own | self.kernels.addresses | {"patience": int(patience)}
        integers: list[int] = []
        for name, entries in self.lists().items():
            self.places[name] = len(integers)
            integers += entries
        self.table = np.array(integers, np.int64)
        self.plan, self.own_plan = (
            np.array([tuple(self.places.get(name, 0) for name in kind.names or ())], kind)
            for kind in (workspace.PLAN, layout.PLAN)
        )


class DirectWriter(Writer):
    def programs(self) -> dict[str, Program]:
        sums = _running_sums(self.propensities)
        summed = symbols("sum", len(sums))
        conditions = dependents([jump.active for jump in self.scheduled], self.moved)
        watched = zip(self.scheduled, self.was_active, strict=False)
        changed = any_of(node("!=", jump.active, was) for jump, was in watched if jump.active in conditions)
        chosen = [PICK * summed[-1] < below for below in summed]
        following, risky, broken = self._following(chosen)

        going, after = symbol("going"), symbols("after", len(following))
        in_time = ((LIMIT - NOW) * summed[-1] > WAIT) & (summed[-1] < math.inf)
        fire = [*assign_all(summed, sums), Assign(going, in_time & ~(changed | broken))]
        # Every weight is read before any state is written.
        fire += assign_all(after, (select(going, value, x) for x, value in following.items()))
        fire += assign_all(
            (RISKY, NOW, SPENT, LIMIT),
            (
                select(going, risky, RISKY),
                select(going, NOW + WAIT / summed[-1], NOW),
                select(going, SPENT + 1, SPENT),
                select(going, LIMIT, -math.inf),
            ),
        )
        fire += assign_all(following, after)
        look = [Assign(TOTAL, sums[-1]), Assign(BROKEN, broken)]
        carried = [NOW, STREAM, WAIT, PICK, LIMIT, SPENT, *following]
        programs = {"fire": Program(self.hoist(fire) + draw(), carried), "look": Program(self.hoist(look) + draw())}
        return programs | {"prepare": Program(self.hoist.setup)}

    def _following(self, chosen: Sequence[Expr]) -> tuple[dict[Expr, Expr], Expr, Expr]:
        """Each state after the firing, the new value of `risky`, and whether a state is now not allowed."""
        states, count = self.structure.states, len(chosen)
        results = {x: [x] * count for x in self.moved}
        risky, weighted = [RISKY] * count, dict[Expr, None]()
        for number, jump in enumerate(self.structure.random):
            for index, take, give in jump.changes:
                if take is not give:
                    x, _, lower, upper, _ = states[index]
                    value = x + (give - take)
                    if not {take, give} <= {ZERO, ONE}:
                        value = value if lower is None else greater(lower, value)
                        value = value if upper is None else lesser(upper, value)
                        risky[number], weighted[x] = node("number", value=float(number)), None
                    results[x][number] = value
        broken = any_of(
            ~(node("abs", x) < math.inf) | (node("floor", x) < x if self.moved[x].whole else ZERO) for x in weighted
        )
        return {x: _one_of(values, chosen) for x, values in results.items()}, _one_of(risky, chosen), broken


def _running_sums(terms: Sequence[Expr]) -> list[Expr]:
    """By halves, for a short chain of steps. Even after rounding, a term of 0 leaves the sum as it was."""
    if len(terms) <= 3:
        return list(accumulate(terms))
    left, right = _running_sums(terms[: len(terms) // 2]), _running_sums(terms[len(terms) // 2 :])
    return left + [left[-1] + own for own in right]


def _one_of(values: Sequence[Expr], chosen: Sequence[Expr]) -> Expr:
    """The value at the first position whose condition holds. Once one holds, all later ones do."""

    def among(ends: list[int]) -> Expr:
        half = len(ends) // 2
        return select(chosen[ends[half - 1]], among(ends[:half]), among(ends[half:])) if half else values[ends[0]]

    return among([at for at, value in enumerate(values) if at + 1 == len(values) or values[at + 1] is not value])
