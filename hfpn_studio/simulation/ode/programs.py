"""The kernels and tapes of the implicit solver.

`advance` works out the slopes and their Jacobian and, for a small net, the Newton step as well. A large net has its
factorisation on a tape, which compiles in no time. `cue` reads the switches that can be foreseen.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from hfpn_studio.arrays import one_record
from hfpn_studio.compiler.elimination import Elimination, Step, TooDense, in_waves, unrolled
from hfpn_studio.compiler.emitter import SMALL_PROGRAM, is_small
from hfpn_studio.compiler.equations import Change, Flow, Structure
from hfpn_studio.compiler.jacobians import Slopes, partials, under_roots, with_shared_parts_named
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.native import LANES
from hfpn_studio.compiler.program import Assign, Hoister, Program, Rows, Statement, assign_all, symbols
from hfpn_studio.expressions.tree import (
    ONE,
    TIME,
    ZERO,
    Expr,
    dependents,
    fold,
    node,
    postorder,
    rebuild,
    select,
    symbol,
    total,
)
from hfpn_studio.simulation.ode import layout
from hfpn_studio.simulation.programs import ATTENTION, PROPENSITY, NetWriter, accumulate
from hfpn_studio.simulation.switches import Switches

MOST_UNROLLED = 7000  # steps of a factorisation and solution that are written into the kernel
_FRAGILE = -100.0  # tolerances below 0 within which a state under a root is read as 0
_IN_VECTORS = ("x", "before", "slope", "lower", "upper", "residual", "change", "diagonal", "slack")
INSTANT = symbol("instant")  # a time that is very short beside the run
_NOUGHT, _UNITY = symbol("nought"), symbol("unity")


class ImplicitNet:
    """A compiled structure. It can record `observed` trees, and with `varying` inputs it can carry tangents."""

    def __init__(
        self, structure: Structure, lanes: int, observed: tuple[Expr, ...] = (), varying: tuple[int, ...] | None = None
    ) -> None:
        writer = _Writer(structure, observed, varying)
        hoist = Hoister(set(structure.inputs), writer.rows)
        bodies = {name: hoist(body) for name, body in writer.bodies.items()}
        for name in bodies.keys() & {"advance", "observe"}:
            if not is_small(bodies[name], SMALL_PROGRAM):
                bodies[name] = with_shared_parts_named(bodies[name], name)  # type: ignore[arg-type]
        programs = {name: Program(body) for name, body in bodies.items()}
        programs["start"] = Program(hoist.setup + writer.start(), rare=True)
        self.kernels = Kernels(programs, writer.rows, lanes)
        self.lanes = lanes
        self.places, self.table, self.plan = writer.directory(self.kernels.addresses)
        self.vectors = -(-writer.unknowns * lanes // LANES)
        own = dict.fromkeys(("cue", "observe", "edges", "origins"), 0) | self.places | {"vectors": self.vectors}
        self.layout = one_record(layout.LAYOUT, own)
        self.tape, self.starts = writer.tapes_in_numbers()


@lru_cache(maxsize=64)
def compile_implicit(
    structure: Structure, lanes: int, observed: tuple[Expr, ...] = (), varying: tuple[int, ...] | None = None
) -> ImplicitNet | None:
    """None for a net whose factorisation would cost more than explicit steps are likely to."""
    try:
        return ImplicitNet(structure, lanes, observed, varying)
    except TooDense:
        return None


class _Writer(NetWriter):
    """What is left of the hazard before the next random firing is one more unknown, after the states."""

    def __init__(self, structure: Structure, observed: Sequence[Expr], varying: Sequence[int] | None) -> None:
        states, flows = len(structure.states), list(structure.flows)
        self.unknowns = states + bool(structure.random)
        x, found = symbols("x", self.unknowns), Switches(structure)
        self.switches = [*found.timely, *found.marked]
        if structure.random:
            flows += [Flow(jump.active, (Change(states, ONE, ZERO),)) for jump in structure.random]
            self.switches.append(x[-1] <= 0)
        moved = sorted({change.state for flow in flows for change in flow.changes})
        super().__init__(structure, [index for index in moved if index < states], len(self.switches))
        self.held = dict(zip(self.switches, self.was_active[len(structure.jumps) :], strict=True))
        self.moving = {x[index]: index for index in moved}
        self.slopes = Slopes(flows, {*self.moving, TIME}, self.held)
        self.tapes: list[list[Step]] = [[] for _ in layout.TAPES]
        self.v = Rows(self.x)
        for name in ("residual", "change", "diagonal", "slack"):
            self._block(name, 0)
        self.places["shift"] = self.rows.add([symbol("shift"), _NOUGHT, _UNITY])
        self.places["instant"] = self.rows.add([INSTANT])

        self.bodies = {"advance": self._advance(keep=varying is not None), "watch": self._watch()}
        self._cue(found)
        self._outputs(observed, varying)
        timed = TIME in postorder(*self.slopes.of.values())
        self.places |= {"unknowns": self.unknowns, "timely": len(found.timely)}
        self.places["smooth"] = not (timed or found.marked or found.wavy)

    def _block(self, name: str, count: int) -> list[Expr]:
        if name not in _IN_VECTORS:
            return super()._block(name, count)
        return super()._block(name, self.unknowns + -self.unknowns % LANES)[: len(self.structure.states)]

    def _row(self, name: str, tree: Expr, statements: list[Statement]) -> Expr:
        self.rows.add([row := symbol(f"{name}{len(self.rows)}")])
        statements.append(Assign(row, tree))
        return row

    def lists(self) -> dict[str, list[int]]:
        found, gating = super().lists(), set(postorder(*self.switches))
        found["kind"] = [kind + layout.GATING * (x in gating) for kind, x in zip(found["kind"], self.x, strict=True)]
        return found

    def start(self) -> list[Statement]:
        fragile = under_roots(self.slopes.of.values())
        statements = [*super().start(), *assign_all((_NOUGHT, _UNITY), (0, 1))]
        for index, state in enumerate(self.structure.states):
            if not self.structure.jumps:
                statements += assign_all((self.lower[index],), (state.lower or -math.inf,))
                statements += assign_all((self.upper[index],), (state.upper or math.inf,))
            if state.symbol in fragile and state.symbol in self.moving:
                statements += assign_all((symbol(f"slack{index}"),), (_FRAGILE,))
        if self.structure.random:
            hazard = (symbol(f"{name}{self.unknowns - 1}") for name in ("x", "lower", "upper"))
            statements += assign_all(hazard, (0, -math.inf, math.inf))
        return statements

    def _advance(self, keep: bool) -> list[Statement]:
        """With `keep`, the Jacobian and its factors are left in rows."""
        slope, residual, change, diagonal = (
            symbols(n, self.unknowns) for n in ("slope", "residual", "change", "diagonal")
        )
        jacobian = {(i, self.moving[x]): tree for (i, x), tree in self.slopes.by(self.moving).items()}
        self.entries = {(i, j): diagonal[i] if i == j else symbol(f"entry{i}_{j}") for i, j in jacobian}
        self.elimination = Elimination(list(self.moving.values()), self.entries, symbol("shift"))
        factor, solve = self.elimination.steps, self.elimination.solution(change, change)
        trees = {slope[i]: tree for i, tree in self.slopes.of.items()}
        trees |= {self.entries[place]: tree for place, tree in jacobian.items()}
        trees |= {change[i]: residual[i] - tree for i, tree in self.slopes.of.items()}
        if len(factor) + len(solve) <= MOST_UNROLLED:
            trees = unrolled([*factor, *solve], trees)
        else:
            self.tapes[layout.FACTOR], self.tapes[layout.SOLVE], keep = in_waves(factor), in_waves(solve), True
        if keep:
            made = dict.fromkeys([*self.entries.values(), *(step.target for step in factor)])
            self.rows.add(row for row in made if row not in self.rows.index)
        return [Assign(row, tree) for row, tree in trees.items() if row in self.rows.index]

    def _watch(self) -> list[Statement]:
        jumps = len(self.structure.jumps)
        return [
            *self._jump_values(),
            *assign_all(self.active[jumps:], self.switches),
            Assign(PROPENSITY, total(self.active[self.first_random : jumps])),
            *accumulate(ATTENTION, ZERO, _moved(self.active[: self.first_random], self.was_active)),
            *accumulate(ATTENTION, ATTENTION, _moved(self.active[jumps:], self.was_active[jumps:])),
        ]

    def _cue(self, found: Switches) -> None:
        """A state with a constant slope is a clock too. `before` has its value at time 0."""
        changing = dependents(self.slopes.of.values(), {*self.moving, TIME})
        steady = [i for i, slope in self.slopes.of.items() if slope not in changing and i < len(self.x)]
        clocks = {self.x[i]: self.before[i] + self.slopes.of[i] * TIME for i in steady}
        cues = [*found.timely, *(fold(turn, rebuild, clocks.copy()) for turn in found.turns(clocks))]
        now, then = (self._block(name, len(cues)) for name in ("cued", "was_cued"))
        self.places |= {"cues": len(cues), "cue_moved": self.rows.add([moved := symbol("cue_moved")])}
        if cues:
            self.bodies["cue"] = [*assign_all(now, cues), *accumulate(moved, ZERO, _moved(now, then))]

    def _outputs(self, observed: Sequence[Expr], varying: Sequence[int] | None) -> None:
        inputs = [self.structure.inputs[index] for index in varying or ()]
        rates, edges = symbols("rate_of", len(self.x)), symbols("edge", len(self.switches))
        values, edge_rates = self._block("observed", len(observed)), self._block("edge_rate", len(edges))
        named = {"inputs": inputs, "rates": rates, "edge": edges, "moment": [TIME], "given": self.give}
        named |= {"followed": values, "zero": [ZERO]}
        self.places |= {name: self.v.add(rows) for name, rows in named.items()}
        if observed:
            self.bodies["observe"] = assign_all(values, observed)
        if varying is None:
            return
        sources = {*self.x, *inputs}
        forces = self.slopes.by(sources - self.moving.keys())
        self.tapes[layout.FORCE] = [
            Step(rates[i], rates[i], self._row("force", tree, self.bodies["advance"]), source)
            for (i, source), tree in forces.items()
        ]
        self.tapes[layout.SPREAD] = [Step(rates[i], rates[i], row, self.x[j]) for (i, j), row in self.entries.items()]
        self.tapes[layout.SOLVE_TANGENTS] = self.elimination.solution(rates, self.x)
        starts = (state.start for state in self.structure.states)
        self._differentiate(layout.START, "origins", dict(zip(self.x, starts, strict=True)), set(inputs))
        self._differentiate(layout.OBSERVE, "observe", dict(zip(values, observed, strict=True)), sources)
        assigned = {row: change.give for row, change in zip(self.give, self.changes, strict=True)}
        self._differentiate(layout.ASSIGN, "edges", assigned, {*sources, TIME})
        sides = [self._sides_of(switch) for switch in self.switches]
        gaps = [a - b for a, b in sides]
        self._differentiate(layout.EDGES, "edges", dict(zip(edges, gaps, strict=True)), sources)
        speeds = {x: self.slope[index] for x, index in self.moving.items()} | {TIME: ONE}
        for row, (a, b) in zip(edge_rates, sides, strict=True):
            # A switch that is not at its level flips only because one within it does.
            speed = total(speeds[x] * own for x, own in partials(a - b, speeds).items())
            near = node("abs", a - b) <= 1e-6 * node("abs", speed * TIME) + 1e-12 * node("abs", a)
            self.bodies["edges"].append(Assign(row, select(near, speed, 0)))

    def _sides_of(self, switch: Expr) -> tuple[Expr, Expr]:
        """The two values that meet where the switch flips."""
        args = [fold(arg, rebuild, self.held.copy()) for arg in switch.args]
        if switch.op in ("floor", "ceil"):
            return args[0], node("floor", args[0] + 0.5)
        return (args[0], args[1]) if len(args) == 2 else (ZERO, ZERO)

    def _differentiate(self, tape: int, kernel: str, trees: Mapping[Expr, Expr], sources: set[Expr]) -> None:
        """A tape that gives each tree's tangent to its row of `v`, once the kernel has run."""
        body = self.bodies.setdefault(kernel, [])
        for target, tree in trees.items():
            for count, (source, own) in enumerate(partials(tree, sources).items()):
                self.tapes[tape].append(Step(target, target if count else ZERO, self._row(kernel, -own, body), source))

    def tapes_in_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        w = self.rows.index | {ZERO: self.rows.index[_NOUGHT], ONE: self.rows.index[_UNITY], None: 0}
        steps = [
            (rows[target], rows[start], w[a], rows[b])
            for kind, tape in enumerate(self.tapes)
            for rows in [w if kind <= layout.SOLVE else self.v.index]
            for target, start, a, b in tape
        ]
        return np.array(steps, np.uint32).reshape(-1, 4), np.cumsum([0, *map(len, self.tapes)])


def _moved(now: Iterable[Expr], then: Iterable[Expr]) -> list[Expr]:
    """Tests that fail for a value that is NaN, which would otherwise change for ever."""
    return [node("abs", a - b) > 0 for a, b in zip(now, then, strict=False)]
