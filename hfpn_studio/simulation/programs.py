"""The three kernels that run a net.

`start` sets the initial marking. `advance` moves it by one grid step, or by one stage of an adaptive
step. `watch` evaluates all that decides when discrete, stochastic and generic processes fire.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from hfpn_studio.arrays import one_record
from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.euler import EulerStep, Shortage, SlidingStep
from hfpn_studio.compiler.kernels import Kernels, register_width
from hfpn_studio.compiler.program import (
    Assign,
    Hoister,
    Program,
    Rows,
    Statement,
    When,
    assign_all,
    expressions_in,
    fma,
    greater,
    lesser,
    symbols,
)
from hfpn_studio.expressions.tree import TIME, ZERO, Expr, any_of, node, postorder, select, symbol, total
from hfpn_studio.simulation import workspace
from hfpn_studio.simulation.switches import Switches

_REGISTERS = 28  # of the 32 in AVX-512
_HAZARD_ERROR = 1e-5  # of one adaptive step, in expected firings

NOW, DT, DUE, ATTENTION = map(symbol, ("now", "dt", "due", "attention"))
HAZARD, HAZARD_BEFORE, PROPENSITY = map(symbol, ("hazard", "hazard_before", "propensity"))
STAGE, ERROR, SWITCHED = map(symbol, ("stage", "error", "switched"))
OVERDRAWN, SHORT_STEP = map(symbol, ("overdrawn", "short_step"))
GRID_TIME = NOW * symbol("ticks") / symbol("ticks_per_unit")


class CompiledNet:
    """The kernels of a structure, with the `plan` and `table` that tell the native loops where things are.

    The limiter is most of the code of a grid's step, and most nets never need it. `hopeful` kernels leave it out,
    and call the step too coarse where it would have run. They are then `outgrown`, and the run must be made again.
    """

    hopeful = outgrown = False

    def __init__(self, structure: Structure, adaptive: bool, signed: bool, lanes: int, hopeful: bool = False) -> None:
        writer = (AdaptiveWriter if adaptive else GridWriter)(structure, signed)
        if hopeful and isinstance(writer, GridWriter):
            self.hopeful = writer.hopeful = writer.step.seldom_limited
        self._compile(writer, lanes)

    def _compile(self, writer: "AdaptiveWriter | GridWriter", lanes: int) -> None:
        structure, adaptive = writer.structure, isinstance(writer, AdaptiveWriter)
        hoist = Hoister({*structure.inputs, *[DT] * (not adaptive)}, writer.rows)
        advance, watch = hoist(writer.advance()), hoist(writer.watch())
        carried = writer.carried
        if 1 < lanes <= register_width() and not adaptive:
            # A small net's step waits on loads, so the registers that its states leave free hold constants.
            usual = postorder(*(statement.value for statement in advance if isinstance(statement, Assign)))
            fixed = hoist.fixed_rows()
            carried = [*carried, *(part for part in usual if part in fixed)][: max(_REGISTERS, len(carried))]
        programs = {
            "start": Program(hoist.setup + writer.start(), rare=lanes == 1),
            "advance": Program(advance, carried),
            "watch": Program(watch),
        }
        self.kernels = Kernels(programs, writer.rows, lanes, apart=isinstance(writer, GridWriter))
        self.lanes = lanes
        self.places, self.table, self.plan = writer.directory(self.kernels.addresses)


compile_net = lru_cache(maxsize=64)(CompiledNet)


def accumulate(target: Expr, first: Expr, conditions: Sequence[Expr]) -> list[Statement]:
    """Set `target` if `first` or any condition holds, in statements short enough to be cut apart."""
    groups = [any_of(conditions[i : i + 16]) for i in range(0, len(conditions), 16)] or [ZERO]
    return [Assign(target, first | groups[0]), *(Assign(target, target | group) for group in groups[1:])]


class NetWriter:
    """What the kernels of every method share."""

    def __init__(self, structure: Structure, flowing: Sequence[int], switches: int) -> None:
        self.structure = structure
        self.flowing = flowing
        self.rows = Rows([*map(symbol, workspace.CONTROL), *structure.inputs])
        counted = ("states", "events", "timed", "random", "flows")
        self.places = {name: len(getattr(structure, name)) for name in counted} | {
            "switches": switches,
            "tolerances": 0,
        }
        self.changes = [change for jump in structure.jumps for change in jump.changes]
        states, jumps = len(structure.states), len(structure.jumps)
        self.x, self.before, self.slope = (self._block(name, states) for name in ("x", "before", "slope"))
        self.lower, self.upper, *_ = (
            self._block(name, states if jumps else 0) for name in ("lower", "upper", "lowest", "highest", "arrival")
        )
        self.active, self.was_active = (self._block(name, jumps + switches) for name in ("active", "was_active"))
        self.delay, self.priority, self.clock, _ = (
            self._block(name, jumps) for name in ("delay", "priority", "clock", "count")
        )
        self.take, self.give = (self._block(name, len(self.changes)) for name in ("take", "give"))
        self.coarse = self._block("coarse", len(structure.flows))
        self.first_random = jumps - len(structure.random)
        self.carried = [NOW, TIME, *(self.x[index] for index in flowing)]

    def _block(self, name: str, count: int) -> list[Expr]:
        block = symbols(name, count)
        self.places[name] = self.rows.add(block)
        return block

    def directory(self, addresses: dict[str, int]) -> tuple[dict[str, int], np.ndarray, np.ndarray]:
        """Where things are: by name, the table of integers, and the plan."""
        places, integers = self.places | addresses, list[int]()
        for name, entries in self.lists().items():
            places[name] = len(integers)
            integers += entries
        return places, np.array(integers, np.int64), one_record(workspace.PLAN, places)

    def lists(self) -> dict[str, list[int]]:
        jumps, moved = self.structure.jumps, set(self.flowing)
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
            wrong.append(any_of([*tests, node("floor", x) < x if whole else ZERO, ~(node("abs", x) < math.inf)]))
        return statements + accumulate(ATTENTION, ZERO, wrong)

    def _jump_values(self) -> list[Statement]:
        jumps = self.structure.jumps
        statements = assign_all(self.active[: len(jumps)], (jump.active for jump in jumps))
        for index, jump in enumerate(jumps[: self.first_random]):
            statements += [Assign(self.delay[index], jump.delay), Assign(self.priority[index], jump.priority)]
        statements += assign_all(self.take, (change.take for change in self.changes))
        return statements + assign_all(self.give, (change.give for change in self.changes))

    def _changed(self, indices: Iterable[int]) -> list[Expr]:
        return [node("!=", self.active[index], self.was_active[index]) for index in indices]


class GridWriter(NetWriter):
    hopeful = False

    def __init__(self, structure: Structure, signed: bool) -> None:
        self.step = EulerStep(structure, DT, signed)
        super().__init__(structure, self.step.moved, switches=0)

    def advance(self) -> list[Statement]:
        statements: list[Statement] = []
        if self.structure.random:
            # Each process spends an exponential waiting time at its propensity, so most steps draw nothing.
            clocks = self.clock[self.first_random :]
            spent = (
                fma(-DT, active, clock) for active, clock in zip(self.active[self.first_random :], clocks, strict=True)
            )
            statements += assign_all(clocks, spent) + assign_all(self.before, self.x)
            statements += accumulate(ATTENTION, ZERO, [~(clock >= 0) for clock in clocks])
        # Nothing fires in a lane that has failed. On what an overdraft leaves, firings could go on for hours.
        alarm = assign_all((self.coarse[0], symbol("fault")), (1, 1)) if self.hopeful and self.coarse else []
        return _timed([*statements, *self.step.statements(self._note_coarse, alarm), Assign(NOW, NOW + 1)])

    def _note_coarse(self, shortage: Shortage) -> list[Statement]:
        cut = {term.flow: (shortage.factor < 1) & (term.amount > 0) for term in shortage.terms if term.vanishes}
        return [Assign(self.coarse[flow], select(was, 1, self.coarse[flow])) for flow, was in cut.items()]

    def watch(self) -> list[Statement]:
        changed = accumulate(ATTENTION, NOW >= DUE, self._changed(range(self.first_random)))
        return _timed([*self._jump_values(), *changed])


def _timed(statements: list[Statement]) -> list[Statement]:
    """The statements after one that sets the time, whose division most nets can do without."""
    if any(part is TIME for part in postorder(*expressions_in(statements))):
        return [Assign(TIME, GRID_TIME), *statements]
    return statements


class AdaptiveWriter(NetWriter):
    """The third-order strong-stability-preserving Runge-Kutta method in four stages, SSPRK(4,3).

    Its stages are Euler steps of half the size, mixed with positive weights, so it keeps every bound and
    every conserved sum that the difference equations keep. Its third stage gives a second-order result,
    and the difference of the two is the error.
    """

    def __init__(self, structure: Structure, signed: bool) -> None:
        found = Switches(structure)
        self.located, self.thresholds = [*found.timely, *found.conditions, *found.turns({})], found.thresholds
        switches = len(self.located) + len(self.thresholds)
        self.step: EulerStep = SlidingStep(structure, DT * 0.5, signed)
        super().__init__(structure, self.step.moved, switches)
        self.rtol, self.atol = self._block("tolerances", 2)
        self.low, self.peak, self.leeway = (self._block(name, len(self.x)) for name in ("low", "peak", "leeway"))
        self.summit = self._block("summit", 1)[0]

    def advance(self) -> list[Statement]:
        stage = [node("==", STAGE, number) for number in range(4)]
        begin = assign_all((ERROR, SWITCHED, OVERDRAWN, HAZARD_BEFORE), (0, 0, 0, HAZARD))
        first: list[Statement] = []
        third: list[Statement] = []
        last: list[Statement] = []
        for index in self.step.moved:
            x, before, low, peak = (block[index] for block in (self.x, self.before, self.low, self.peak))
            begin += [Assign(before, x), Assign(peak, greater(node("abs", x), peak))]
            begin += [Assign(self.summit, greater(peak, self.summit)), Assign(self.leeway[index], ZERO)]
            first.append(Assign(self.slope[index], (x - before) * 2))
            third += [Assign(low, fma(x - before, 2 / 3, before)), Assign(x, fma(x - before, 1 / 3, before))]
            last.append(Assign(ERROR, node("max", ERROR, node("abs", x - low) / self._tolerance(index))))
        statements: list[Statement] = [When(stage[0], begin)]
        statements.append(Assign(TIME, fma(DT, select(stage[3], 0.5, STAGE * 0.5), NOW)))
        if self.structure.random:
            low = self._block("hazard_low", 1)[0]
            statements.append(Assign(HAZARD, fma(DT * -0.5, total(j.active for j in self.structure.random), HAZARD)))
            spent = HAZARD - HAZARD_BEFORE
            third += [Assign(low, fma(spent, 2 / 3, HAZARD_BEFORE)), Assign(HAZARD, fma(spent, 1 / 3, HAZARD_BEFORE))]
            last.append(Assign(ERROR, node("max", ERROR, node("abs", HAZARD - low) / _HAZARD_ERROR)))
        statements += self._note_switched() + self.step.statements(self._note_bound)
        statements += [When(stage[0], first), When(stage[2], third), When(stage[3], last)]
        return [*statements, Assign(STAGE, select(stage[3], 0, STAGE + 1))]

    def _tolerance(self, index: int) -> Expr:
        """Relative to the value, down to a small part of its own highest, so that units do not matter.

        A value that is all rounding noise can never meet that. So once steps are short, what is lost in
        the rounding of the net's highest value is let pass.
        """
        noise = select(DT <= SHORT_STEP, 1e-11, 1e-30) * self.summit
        floor = lesser(1e-7 * self.rtol * self.peak[index], self.atol)
        return self.rtol * (node("abs", self.x[index]) + noise) + floor + self.leeway[index] + 1e-300

    def _note_bound(self, shortage: Shortage) -> list[Statement]:
        """A limited state may be left off its bound by a step's flow, which the error estimate cannot see.

        If the flow would vanish at the bound, that gap is an error. If not, it is how the state slides: it
        shrinks with the step, so the step is kept short, and the state is not asked to be smooth.
        """
        index, limited = shortage.state, shortage.factor < 1
        gap = node("abs", self.step.following[index] - shortage.bound)
        lasting = any_of(term.amount > 0 for term in shortage.terms if not term.vanishes)
        moving = node("!=", self.step.following[index], self.x[index]) | any_of(
            term.amount > 0 for term in shortage.relief
        )
        hovers, coarse = limited & lasting & moving & (gap > 0), limited & ~lasting
        demand = DT * total(term.amount for term in shortage.terms)
        return [
            Assign(SWITCHED, SWITCHED | hovers),
            Assign(self.leeway[index], select(hovers, demand, self.leeway[index])),
            Assign(OVERDRAWN, OVERDRAWN | coarse),
            Assign(ERROR, greater(select(coarse, gap / self._tolerance(index), 0), ERROR)),
        ]

    def _note_switched(self) -> list[Statement]:
        were = self.was_active[len(self.was_active) - len(self.thresholds) :]
        changed = [node("!=", now, was) for now, was in zip(self.thresholds, were, strict=True)]
        return accumulate(SWITCHED, SWITCHED, changed)

    def watch(self) -> list[Statement]:
        jumps = len(self.structure.jumps)
        located = range(jumps, jumps + len(self.located))
        return [
            *self._jump_values(),
            *assign_all(self.active[jumps:], [*self.located, *self.thresholds]),
            Assign(PROPENSITY, total(self.active[self.first_random : jumps])),
            *accumulate(ATTENTION, ZERO, self._changed([*range(self.first_random), *located])),
            *self._note_switched(),
        ]
