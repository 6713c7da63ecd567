"""The kernels of an exact stochastic run, and those of the direct method (Gillespie 1977) across lanes.

`prepare` evaluates all that random firings leave alone, and `look` sums the propensities. `fire` makes one firing
in each lane, on copies of the states. When a lane reaches its limit or changes a condition, the copies are written
back, and whatever it does for the rest of the call is ignored. So no firing waits for the test of the one before.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

from hfpn_studio.arrays import one_record
from hfpn_studio.compiler.bits import row_at
from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.program import Assign, Hoister, Program, Statement, When, assign_all, greater, lesser, symbols
from hfpn_studio.expressions.tree import (
    ONE,
    TIME,
    ZERO,
    Expr,
    any_of,
    dependents,
    fold,
    node,
    postorder,
    rebuild,
    select,
    symbol,
)
from hfpn_studio.simulation.programs import ATTENTION, NOW, GridWriter
from hfpn_studio.simulation.ssa import layout
from hfpn_studio.simulation.ssa.draws import add_draws, draw_kernel
from hfpn_studio.simulation.ssa.propensities import shortened
from hfpn_studio.simulation.ssa.timing import time_switches

TOTAL, LIMIT, BURST, FIRED, SPENT, RISKY, BROKEN, MOVED = (
    symbol(f"own_{name}") for name in ("total", "limit", "burst", "fired", "spent", "risky", "broken", "moved")
)


class Writer(GridWriter):
    """What the ways of choosing a firing share. The rows are the grid's, so that events fire by the same code."""

    def __init__(self, structure: Structure, lanes: int) -> None:
        super().__init__(structure, signed=False)
        self.lanes = lanes
        self.own = {name: self.rows.add([symbol(f"own_{name}")]) for name in layout.ROWS}
        self.own |= add_draws(self.rows, lanes) | draw_kernel(lanes).addresses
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

    def programs(self) -> dict[str, Program]:
        raise NotImplementedError

    def watch(self) -> list[Statement]:
        statements: list[Statement] = [Assign(ATTENTION, ZERO)]
        for index, jump in enumerate(self.scheduled):
            rows = self.active[index], self.delay[index], self.priority[index]
            statements += assign_all(rows, (jump.active, jump.delay, jump.priority))
            statements.append(Assign(ATTENTION, ATTENTION | node("!=", rows[0], self.was_active[index])))
        for index in range(sum(len(jump.changes) for jump in self.scheduled)):
            statements += assign_all((self.take[index], self.give[index]), self.changes[index][1:])
        return statements

    def weights(self) -> list[Assign]:
        """Of the random processes."""
        first = sum(len(jump.changes) for jump in self.scheduled)
        rows = list(zip(self.take, self.give, self.changes, strict=True))[first:]
        return [own for take, give, change in rows for own in (Assign(take, change.take), Assign(give, change.give))]

    def compare(self) -> list[Statement]:
        pairs = zip(self.switch, self.was_switch, strict=True)
        moved = [Assign(MOVED, MOVED | (now < was) | (now > was)) for now, was in pairs]
        return [*assign_all(self.switch, self.switches), Assign(MOVED, ZERO), *moved]

    def compile(self, programs: dict[str, Program]) -> None:
        """Sets `kernels`, and the `plan`, `own_plan` and `table` that tell the native loops where things are."""
        shared = {"start": self.start(), "watch": self.watch(), "compare": self.compare()}
        self.kernels = Kernels(programs | {name: Program(body) for name, body in shared.items()}, self.rows, self.lanes)
        absent = dict.fromkeys(("advance", *(layout.PLAN.names or ())), 0)
        self.places, self.table, self.plan = self.directory(absent | self.own | self.kernels.addresses)
        self.own_plan = one_record(layout.PLAN, self.places)


class DirectWriter(Writer):
    def programs(self) -> dict[str, Program]:
        sums = _running_sums(self.propensities)
        summed = symbols("sum", len(sums))
        conditions = dependents([jump.active for jump in self.scheduled], self.moved)
        watched = zip(self.scheduled, self.was_active, strict=False)
        changed = any_of(node("!=", jump.active, was) for jump, was in watched if jump.active in conditions)
        wait, pick = (row_at(symbol(first), FIRED) for first in ("wait0", "pick0"))
        following, broken = self._following([pick * summed[-1] < below for below in summed])
        following[NOW] = NOW + wait / summed[-1]
        copies = dict(zip(following, symbols("copy", len(following)), strict=True))
        self.rows.add(copies.values())
        memo = dict(copies)

        def copied(tree: Expr) -> Expr:
            return fold(tree, rebuild, memo)

        going = (wait < (LIMIT - NOW) * summed[-1]) & (summed[-1] < math.inf) & (BURST > FIRED)
        ends = copied(~going | changed | broken)
        ends, ending, after = ends & (-math.inf < LIMIT), symbol("ending"), symbols("after", len(following))
        back: list[Statement] = [
            Assign(ending, ends),
            *(Assign(x, select(ending, copy, x)) for x, copy in copies.items()),
        ]
        back += assign_all((SPENT, LIMIT), (select(ending, SPENT + FIRED, SPENT), select(ending, -math.inf, LIMIT)))
        fire = [*assign_all(summed, map(copied, sums)), When(ends, back, rare=True)]
        # Every weight is read before any state is written.
        fire += assign_all(after, map(copied, following.values())) + assign_all(copies.values(), after)
        look = assign_all((TOTAL, BROKEN, FIRED, *copies.values()), (sums[-1], broken, 0, *copies))
        programs = {
            "fire": Program(self.hoist([*fire, Assign(FIRED, FIRED + 1)]), [FIRED, *copies.values()]),
            "look": Program(self.hoist(look)),
        }
        return programs | {"prepare": Program(self.hoist.setup)}

    def _following(self, chosen: Sequence[Expr]) -> tuple[dict[Expr, Expr], Expr]:
        """Each state after the firing, `risky` among them, and whether a state is now not allowed."""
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
        results |= {RISKY: risky} if weighted else {}
        return {x: _one_of(values, chosen) for x, values in results.items()}, broken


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
