"""Runs that carry a tangent beside each state. The step itself is differentiated, with its limiter.

To the native loops the tangents are further states, which follow the net's own, and further inputs.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache, lru_cache

import numpy as np

from hfpn_studio.compiler.equations import Change, Equations, Flow, State, Structure
from hfpn_studio.compiler.euler import EulerStep, Report, Shortage
from hfpn_studio.compiler.program import Assign, Statement
from hfpn_studio.compiler.tangents import tangents_of, with_tangents
from hfpn_studio.expressions.tree import ONE, ZERO, Expr, node, select, symbol
from hfpn_studio.simulation.engine import Batch, Engine
from hfpn_studio.simulation.ode.easing import eased
from hfpn_studio.simulation.ode.programs import ImplicitNet, compile_implicit
from hfpn_studio.simulation.programs import STAGE, AdaptiveWriter, CompiledNet, GridWriter

_SLACK = 10.0  # how many times a state's tolerance its tangent has
_LIMITED = symbol("limited")

Pairs = tuple[tuple[Expr, Expr], ...]  # each symbol that varies, and its tangent


class TangentEngine(Engine):
    """For a net of flows alone. The tangents of the inputs `varying` are further inputs, in that order."""

    sent_once = True  # to a cluster, for a whole job

    def __init__(self, equations: Equations, varying: Sequence[int]) -> None:
        structure, inputs, states = equations.structure, len(equations.defaults), len(equations.state_names)
        seeds = {structure.inputs[index]: symbol(f"u{inputs + place}") for place, index in enumerate(varying)}
        moving = {state.symbol: symbol(f"x{states + index}") for index, state in enumerate(structure.states)}
        starts = tangents_of((state.start for state in structure.states), seeds)
        added = (State(x, start, None, None, False) for x, start in zip(moving.values(), starts, strict=True))
        doubled = copy(equations)
        doubled.structure = structure._replace(
            states=(*structure.states, *added), inputs=(*structure.inputs, *seeds.values())
        )
        doubled.defaults = np.append(equations.defaults, np.zeros(len(seeds)))
        doubled.state_names = equations.state_names * 2
        super().__init__(doubled)
        self.tangents, self._inputs = seeds | moving, inputs
        self._implicit = cache(lambda lanes: compile_implicit(_with_flows(doubled.structure, self.tangents), lanes))

    def _on_ramps(self, signed: bool, lanes: int) -> ImplicitNet | None:
        return compile_implicit(_with_flows(eased(self.equations.structure, signed), self.tangents), lanes)

    def _is_signed(self, batch: Batch) -> bool:
        return self._signed or bool((batch.columns[batch.rows < self._inputs] < 0).any())

    def compiled(self, batch: Batch, lanes: int) -> CompiledNet:
        key = (batch.step is None, self._is_signed(batch), lanes)
        if key not in self._compiled:
            self._compiled[key] = _compile(self.equations.structure, tuple(self.tangents.items()), *key)
        return self._compiled[key]


def _with_flows(structure: Structure, tangents: Mapping[Expr, Expr]) -> Structure:
    """For the implicit solver, the tangents have flows of their own."""
    gains = [(state, rate * (give - take)) for rate, changes in structure.flows for state, take, give in changes]
    slopes = zip(gains, tangents_of((gain for _, gain in gains), tangents), strict=True)
    added = (Flow(slope, (Change(len(structure.states) // 2 + state, ZERO, ONE),)) for (state, _), slope in slopes)
    return structure._replace(flows=(*structure.flows, *added))


class _TangentStep(EulerStep):
    """Another step, and its derivative."""

    def __init__(self, step: EulerStep, tangents: Mapping[Expr, Expr]) -> None:
        self._step, self._tangents, self.following = step, tangents, step.following
        self.moved = [*step.moved, *(index + len(step.following) // 2 for index in step.moved)]

    def statements(self, on_shortage: Report, instead: Sequence[Statement] = ()) -> list[Statement]:
        reported: set[Expr] = set()

        def report(shortage: Shortage) -> list[Statement]:
            found = on_shortage(shortage)
            reported.update(own.target for own in found if isinstance(own, Assign))
            return found

        return with_tangents(self._step.statements(report, instead), self._tangents, reported)


class _AdaptiveTangentWriter(AdaptiveWriter):
    """Tangents are under error control too, or steps at a stiff steady state would be too long for them.

    They jump where the limiter acts, so such a step is judged by the states alone.
    """

    def advance(self) -> list[Statement]:
        self.rows.add([_LIMITED])
        return [Assign(_LIMITED, select(STAGE > 0, _LIMITED, 0)), *super().advance()]

    def _note_bound(self, shortage: Shortage) -> list[Statement]:
        return [*super()._note_bound(shortage), Assign(_LIMITED, _LIMITED | (shortage.factor < 1))]

    def _tolerance(self, index: int) -> Expr:
        own, state = super()._tolerance(index), index - len(self.x) // 2
        if state < 0:
            return own
        return select(node("!=", _LIMITED, 0), math.inf, _SLACK * (own + super()._tolerance(state)))


class _CompiledTangents(CompiledNet):
    def __init__(self, structure: Structure, tangents: Pairs, adaptive: bool, signed: bool, lanes: int) -> None:
        writer = (_AdaptiveTangentWriter if adaptive else GridWriter)(structure, signed)
        writer.step = _TangentStep(writer.step, dict(tangents))
        writer.flowing = writer.step.moved
        writer.carried = [*writer.carried[:2], *(writer.x[index] for index in writer.step.moved)]
        self._compile(writer, lanes)


_compile = lru_cache(maxsize=16)(_CompiledTangents)
