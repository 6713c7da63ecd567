"""The state-space model: how particles move from one measurement to the next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import LANES
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.particles.kicks import run_with_kicks
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace, Values
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.expressions import Expr, names_in
from hfpn_studio.simulation.engine import GO_ON, Batch
from hfpn_studio.simulation.segments import SystemNoise, grid_number, run_piece
from hfpn_studio.simulation.ssa.runs import StochasticNet


class Stage(NamedTuple):
    """The measurements of one experiment that fall in one step of the grid."""

    experiment: int
    cells: Ints
    times: Floats
    begin: float  # where the last stage left off
    opens: bool  # whether it is the experiment's first
    read: Sequence[Expr] | None = None  # all that will be read of its markings, if nothing goes on from them


class Move(NamedTuple):
    predicted: Floats  # (cell, member)
    noise: Floats | None  # likewise, if that of some series is a formula
    carried: Floats  # (row, member), with the states first
    batch: Batch
    markings: Floats  # (member, time, state)


def noisy_states(free_run: FreeRun) -> Ints:
    """The continuous entities that processes move."""
    net, names = free_run.equations.net, free_run.equations.state_names
    own = [net.entities.get(name) for name in names]
    return np.flatnonzero([e is not None and e.kind == "continuous" and not e.boundary for e in own])


def additive_noise(free_run: FreeRun, levels: float | Mapping[str, float] | None) -> SystemNoise:
    """From the option `system_noise`: one standard deviation for each √time, or one for each entity named."""
    equations, states = free_run.equations, noisy_states(free_run)
    spread = np.zeros(len(equations.state_names))
    if isinstance(levels, Mapping):
        for name, level in levels.items():
            if (state := equations.state_index.get(equations.net[name].name)) not in states.tolist():
                raise HfpnError(f"system_noise names {name!r}, which is not a continuous entity that moves. Name one.")
            spread[state] = level
    else:
        spread[states] = levels or 0.0
    if not (np.isfinite(spread) & (spread >= 0)).all() or (
        levels and not isinstance(levels, Mapping) and not states.size
    ):
        raise HfpnError(
            f"system_noise={levels!r} is not allowed. Give standard deviations from 0, for continuous entities."
        )
    return SystemNoise(np.flatnonzero(spread), spread[spread > 0])


class Dynamics:
    """The net with its stochastic processes as they are, unless it is to be `averaged`, and with any `noise`."""

    def __init__(
        self, problem: Problem, noise: SystemNoise | None = None, stop: Ints = GO_ON, averaged: bool = False
    ) -> None:
        self.problem, self.noise, self._stop = problem, noise or SystemNoise(), stop
        self.free_run = smooth = problem.free_run
        if smooth.averaged and not averaged:
            self.free_run = FreeRun(problem.net, smooth.data, smooth.experiments, problem.settings, random=True)
        structure = self.free_run.equations.structure
        self.random = bool(structure.random or self.noise.states.size)
        # Error control can take up a run from its marking alone, but not from clocks, nor with noise on every step.
        self._has_clocks = bool(structure.events or structure.timed)
        stiff = self.noise.states.size and not structure.jumps and problem.needs_error_control
        inexact = (self.noise.states.size and not stiff) or (self._has_clocks and not self.free_run.engine.stands_still)
        on_grid = problem.model_step is not None or inexact
        self.step = problem.step if on_grid else None
        self.stages = [stage for experiment in range(len(smooth.experiments)) for stage in self._stages(experiment)]

    def _end(self, time: float) -> float:
        return time if self.step is None else grid_number(time, self.step) * self.step

    def _stages(self, experiment: int) -> list[Stage]:
        data, cells, stages, begin = self.free_run.data, self.free_run.cells[experiment], list[Stage](), 0.0
        for end, own in groupby(data.times[experiment].tolist(), self._end):
            times = np.array(list(own))
            stages.append(Stage(experiment, cells[np.isin(data.time[cells], times)], times, begin, not stages))
            begin = end
        return stages

    def _recorded(self, stage: Stage) -> Ints:
        """Every state, if the run is made of pieces or a likelihood of the user's own may read anything."""
        every_state, in_pieces = self.free_run.engine.every_state, self._has_clocks or self.noise.states.size
        if stage.read is None or self.free_run.own or (self.step is None and in_pieces):
            return every_state
        states = sorted(int(name[1:]) for name in names_in(*stage.read) if name[0] == "x")
        return np.array(states, np.int64) if states else every_state[:1]

    def _batch(self, stage: Stage, values: Values, carried: Floats | None, seed: int) -> Batch:
        free_run, smooth, pace = self.free_run, self.problem.free_run, Pace(self.step, self._stop, TRIAL_STEPS)
        engine, batch = free_run.engine, smooth.batch(stage.experiment, values, pace, settle=carried is None)
        rows, columns, inputs = batch.rows, batch.columns, len(free_run.equations.input_index)
        if (settled := rows >= inputs).any():  # at the mean rates, so tokens must be made whole
            whole = [state.whole for state in free_run.equations.structure.states]
            rows = np.append(rows[~settled], len(free_run.equations.defaults) + engine.every_state)
            columns[settled] = np.where(np.array(whole)[:, None], np.rint(columns[settled]), columns[settled])
        if carried is not None and self.step is None:
            rows = np.append(rows, len(free_run.equations.defaults) + engine.every_state)
            columns = np.vstack([columns, carried[: len(engine.every_state)]])
        return batch._replace(
            times=stage.times, rows=rows, columns=columns, recorded=self._recorded(stage), seed=seed, begin=stage.begin
        )

    def advance(self, stage: Stage, values: Values, carried: Floats | None, seed: int) -> Move:
        """`carried` is what the experiment's last stage left, and None for its first. A failed run predicts NaN."""
        free_run, batch = self.free_run, self._batch(stage, values, carried, seed)
        if self.step is None and self._has_clocks:
            compiled = free_run.engine.solver(batch, LANES)
            assert isinstance(compiled, StochasticNet)
            markings, carried = compiled.run_piece(free_run.engine, batch, carried, self._stop)
        elif self.step is None and self.noise.states.size:
            markings = run_with_kicks(free_run.engine, batch, self.noise, free_run.data.span, stage.opens, self._stop)
            carried = markings[:, -1].T
        elif self.step is None:
            markings = free_run.engine.run(batch, stop=self._stop).markings
            carried = markings[:, -1].T
        else:
            markings, carried = run_piece(free_run.engine, batch, self.noise, carried, self._stop)
        predicted = free_run.at_cells(stage.cells, free_run.observed, batch, markings)
        noise = free_run.at_cells(stage.cells, free_run.noise, batch, markings) if free_run.noise else None
        return Move(predicted, noise, carried, batch, markings)

    @property
    def measured(self) -> list[Expr]:
        """The trees of the series, and of any formulas for their noise."""
        return [*self.free_run.observed, *(self.free_run.noise or ())]

    def run(
        self, experiment: int, values: Values, times: Floats, seed: int, read: Sequence[Expr] | None = None
    ) -> Move:
        """One experiment from its start, with outputs at any times, and no predictions.

        The markings hold the states in `read`, which by default is what is measured.
        """
        stage = Stage(experiment, np.zeros(0, np.int64), times, 0.0, True, self.measured if read is None else read)
        return self.advance(stage, values, None, seed)
