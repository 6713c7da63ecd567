"""The three kernels that run a net.

`start` sets the initial marking. `advance` moves it by one grid step, or by one stage of an adaptive
step. `watch` evaluates all that decides when discrete, stochastic and generic processes fire.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.euler import EulerStep, Shortage
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.program import (
    Assign,
    Hoister,
    Program,
    Rows,
    Statement,
    When,
    assign_all,
    fma,
    greater,
    symbols,
)
from hfpn_studio.expressions.tree import (
    COMPARISONS,
    TIME,
    ZERO,
    Expr,
    any_of,
    node,
    postorder,
    select,
    symbol,
    total,
)
from hfpn_studio.simulation import workspace

TOLERANCE = 1e-6  # of one adaptive step, relative to each value

NOW, DT, DUE, ATTENTION = map(symbol, ("now", "dt", "due", "attention"))
HAZARD, HAZARD_BEFORE, PROPENSITY = map(symbol, ("hazard", "hazard_before", "propensity"))
STAGE, ERROR, SWITCHED = map(symbol, ("stage", "error", "switched"))


class CompiledNet:
    """The kernels of a structure, with the `plan` and `table` that tell the native loops where things are."""

    def __init__(self, structure: Structure, adaptive: bool, signed: bool, lanes: int) -> None:
        writer = (_AdaptiveWriter if adaptive else _GridWriter)(structure, signed)
        hoist = Hoister(set(structure.inputs), writer.rows)
        advance, watch = hoist(writer.advance()), hoist(writer.watch())
        programs = {
            "start": Program(hoist.setup + writer.start()),
            "advance": Program(advance, writer.carried),
            "watch": Program(watch),
        }
        self.kernels = Kernels(programs, writer.rows, lanes)
        self.lanes = lanes
        self.places = writer.places | self.kernels.addresses
        integers: list[int] = []
        for name, entries in writer.lists().items():
            self.places[name] = len(integers)
            integers += entries
        self.table = np.array(integers, np.int64)
        self.plan = np.array(
            [tuple(self.places[name] for name in workspace.PLAN.names or ())], workspace.PLAN
        )


compile_net = lru_cache(maxsize=64)(CompiledNet)


def _accumulate(target: Expr, first: Expr, conditions: Sequence[Expr]) -> list[Statement]:
    """Set `target` if `first` or any condition holds, in statements short enough to be cut apart."""
    groups = [any_of(conditions[i : i + 16]) for i in range(0, len(conditions), 16)] or [ZERO]
    return [Assign(target, first | groups[0]), *(Assign(target, target | group) for group in groups[1:])]


class _Writer:
    """What the grid and the adaptive kernels share."""

    def __init__(self, structure: Structure, signed: bool, dt: Expr, switches: int) -> None:
        self.structure = structure
        self.step = EulerStep(structure, dt, signed)
        self.rows = Rows([*map(symbol, workspace.CONTROL), *structure.inputs])
        counted = ("states", "events", "timed", "random", "flows")
        self.places = {name: len(getattr(structure, name)) for name in counted} | {"switches": switches}
        self.changes = [change for jump in structure.jumps for change in jump.changes]
        states, jumps = len(structure.states), len(structure.jumps)
        self.x, self.before, self.slope = (self._block(name, states) for name in ("x", "before", "slope"))
        self.lower, self.upper, _, _ = (
            self._block(name, states if jumps else 0) for name in ("lower", "upper", "lowest", "highest")
        )
        self.active, self.was_active = (
            self._block(name, jumps + switches) for name in ("active", "was_active")
        )
        self.delay, self.priority, self.clock, _ = (
            self._block(name, jumps) for name in ("delay", "priority", "clock", "count")
        )
        self.take, self.give = (self._block(name, len(self.changes)) for name in ("take", "give"))
        self.coarse = self._block("coarse", len(structure.flows))
        self.first_random = jumps - len(structure.random)
        self.carried = [NOW, TIME, *(self.x[index] for index in self.step.moved)]

    def _block(self, name: str, count: int) -> list[Expr]:
        block = symbols(name, count)
        self.places[name] = self.rows.add(block)
        return block

    def lists(self) -> dict[str, list[int]]:
        jumps, moved = self.structure.jumps, set(self.step.moved)
        return {
            "first_change": np.cumsum([0, *(len(jump.changes) for jump in jumps)]).tolist(),
            "flags": [
                jump.true_before_start * workspace.TRUE_BEFORE_START
                + jump.persistent * workspace.PERSISTENT
                + jump.evaluated_at_firing * workspace.EVALUATED_AT_FIRING
                for jump in jumps
            ],
            "target": [change.state for change in self.changes],
            "kind": [
                state.whole * workspace.WHOLE + (index in moved) * workspace.FLOWING
                for index, state in enumerate(self.structure.states)
            ],
        }

    def start(self) -> list[Statement]:
        states, wrong = self.structure.states, []
        statements = assign_all(self.x, (state.start for state in states))
        if self.structure.jumps:
            statements += assign_all(self.lower, (state.lower or -math.inf for state in states))
            statements += assign_all(self.upper, (state.upper or math.inf for state in states))
        for x, _, lower, upper, whole in states:
            tests = [ZERO if lower is None else x < lower, ZERO if upper is None else x > upper]
            wrong.append(
                any_of([*tests, node("floor", x) < x if whole else ZERO, ~(node("abs", x) < math.inf)])
            )
        return statements + _accumulate(ATTENTION, ZERO, wrong)

    def _jump_values(self) -> list[Statement]:
        jumps = self.structure.jumps
        statements = assign_all(self.active[: len(jumps)], (jump.active for jump in jumps))
        for index, jump in enumerate(jumps[: self.first_random]):
            statements += [Assign(self.delay[index], jump.delay), Assign(self.priority[index], jump.priority)]
        statements += assign_all(self.take, (change.take for change in self.changes))
        return statements + assign_all(self.give, (change.give for change in self.changes))

    def _changed(self, indices: Iterable[int]) -> list[Expr]:
        return [node("!=", self.active[index], self.was_active[index]) for index in indices]


class _GridWriter(_Writer):
    def __init__(self, structure: Structure, signed: bool) -> None:
        super().__init__(structure, signed, DT, switches=0)

    def advance(self) -> list[Statement]:
        statements: list[Statement] = [Assign(TIME, NOW * DT)]
        if self.structure.random:
            # Each process spends an exponential waiting time at its propensity, so most steps draw nothing.
            clocks = self.clock[self.first_random :]
            spent = (
                fma(-DT, active, clock)
                for active, clock in zip(self.active[self.first_random :], clocks, strict=True)
            )
            statements += assign_all(clocks, spent) + assign_all(self.before, self.x)
            statements += _accumulate(ATTENTION, ZERO, [~(clock >= 0) for clock in clocks])
        return [*statements, *self.step.statements(self._note_coarse), Assign(NOW, NOW + 1)]

    def _note_coarse(self, shortage: Shortage) -> list[Statement]:
        return [
            Assign(
                self.coarse[term.flow], select(shortage.short & (term.amount > 0), 1, self.coarse[term.flow])
            )
            for term in shortage.terms
            if term.vanishes
        ]

    def watch(self) -> list[Statement]:
        changed = _accumulate(ATTENTION, NOW >= DUE, self._changed(range(self.first_random)))
        return [Assign(TIME, NOW * DT), *self._jump_values(), *changed]


class _AdaptiveWriter(_Writer):
    """The third-order strong-stability-preserving Runge-Kutta method in four stages, SSPRK(4,3).

    Its stages are Euler steps of half the size, mixed with positive weights, so it keeps every bound and
    every conserved sum that the difference equations keep. Its third stage gives a second-order result,
    and the difference of the two is the error.
    """

    def __init__(self, structure: Structure, signed: bool) -> None:
        # A step could pass over a short pulse, so every comparison is watched on its own.
        moving = {state.symbol for state in structure.states}
        laws = [flow.rate for flow in structure.flows] + [jump.active for jump in structure.random]
        laws += [weight for flow in structure.flows for _, *weights in flow.changes for weight in weights]
        conditions = [jump.active for jump in structure.events + structure.timed]
        flowing = {
            structure.states[change.state].symbol for flow in structure.flows for change in flow.changes
        }
        self.located = _switches(conditions, flowing | {TIME}) | _switches(laws, {TIME}, but_not=moving)
        self.thresholds = [part for part in _switches(laws, flowing | {TIME}) if part not in self.located]
        super().__init__(structure, signed, DT * 0.5, len(self.located) + len(self.thresholds))
        self.low, self.peak = self._block("low", len(self.x)), self._block("peak", len(self.x))
        self.summit = self._block("summit", 1)[0]

    def advance(self) -> list[Statement]:
        moved = [
            (self.x[i], self.before[i], self.slope[i], self.low[i], self.peak[i]) for i in self.step.moved
        ]
        stage = [node("==", STAGE, number) for number in range(4)]
        begin = [Assign(ERROR, ZERO), Assign(SWITCHED, ZERO), Assign(HAZARD_BEFORE, HAZARD)]
        first: list[Statement] = []
        third: list[Statement] = []
        last: list[Statement] = []
        for x, before, slope, low, peak in moved:
            begin += [Assign(before, x), Assign(peak, greater(node("abs", x), peak))]
            begin.append(Assign(self.summit, greater(peak, self.summit)))
            first.append(Assign(slope, (x - before) * 2))
            third += [Assign(low, fma(x - before, 2 / 3, before)), Assign(x, fma(x - before, 1 / 3, before))]
            last.append(Assign(ERROR, node("max", ERROR, node("abs", x - low) / self._tolerance(x, peak))))
        statements = [When(stage[0], begin), Assign(TIME, fma(DT, select(stage[3], 0.5, STAGE * 0.5), NOW))]
        if self.structure.random:
            low = self._block("hazard_low", 1)[0]
            statements.append(
                Assign(HAZARD, fma(DT * -0.5, total(j.active for j in self.structure.random), HAZARD))
            )
            spent = HAZARD - HAZARD_BEFORE
            third += [
                Assign(low, fma(spent, 2 / 3, HAZARD_BEFORE)),
                Assign(HAZARD, fma(spent, 1 / 3, HAZARD_BEFORE)),
            ]
            last.append(Assign(ERROR, node("max", ERROR, node("abs", HAZARD - low) / (10 * TOLERANCE))))
        statements += self.step.statements(self._note_bound)
        statements += [When(stage[0], first), When(stage[2], third), When(stage[3], last)]
        return [*statements, Assign(STAGE, select(stage[3], 0, STAGE + 1))]

    def _tolerance(self, x: Expr, peak: Expr) -> Expr:
        """Relative to the value, down to a small part of its own and the net's highest: units do not matter."""
        return TOLERANCE * (node("abs", x) + 1e-4 * peak + 1e-12 * self.summit) + 1e-300

    def _note_bound(self, shortage: Shortage) -> list[Statement]:
        """The limiter leaves a state off its bound by one step's inflow, and the error estimate cannot see it."""
        if shortage.relief is ZERO:
            return []
        lasting = any_of(term.amount > 0 for term in shortage.terms if not term.vanishes)
        offset = DT * shortage.relief / self._tolerance(self.x[shortage.state], self.peak[shortage.state])
        return [
            Assign(SWITCHED, SWITCHED | (shortage.short & lasting & (shortage.relief > 0))),
            Assign(ERROR, greater(select(shortage.short & ~lasting, offset, 0), ERROR)),
        ]

    def watch(self) -> list[Statement]:
        jumps = len(self.structure.jumps)
        located = range(jumps, jumps + len(self.located))
        return [
            *self._jump_values(),
            *assign_all(self.active[jumps:], [*self.located, *self.thresholds]),
            Assign(PROPENSITY, total(self.active[self.first_random : jumps])),
            *_accumulate(ATTENTION, ZERO, self._changed([*range(self.first_random), *located])),
            *_accumulate(SWITCHED, SWITCHED, self._changed(range(located.stop, len(self.active)))),
        ]


def _switches(trees: list[Expr], variables: set[Expr], but_not: Iterable[Expr] = ()) -> dict[Expr, None]:
    """The comparisons and roundings in the trees that depend on some of `variables` and on none of `but_not`."""
    varying, excluded, found = set(variables), set(but_not), dict[Expr, None]()
    for part in postorder(*trees):
        for group in (varying, excluded):
            if not group.isdisjoint(part.args):
                group.add(part)
        if (
            (part.op in COMPARISONS or part.op in ("floor", "ceil"))
            and part in varying
            and part not in excluded
        ):
            found[part] = None
    return found
