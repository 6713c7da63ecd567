"""The state-space model of the Kalman filters: a chain of links, each a run of the net from one point.

A point is (u, x). If runs are not random then x follows from u, and is left out: each experiment is one link.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.kalman.normal import root_of
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.particles.dynamics import additive_noise
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace
from hfpn_studio.estimation.problems.problem import Problem
from hfpn_studio.estimation.sampling.options import SampleOptions
from hfpn_studio.expressions import Expr, evaluate
from hfpn_studio.expressions.tree import node
from hfpn_studio.simulation.engine import GO_ON, Batch
from hfpn_studio.simulation.segments import grid_number
from hfpn_studio.simulation.trajectory import look_up

_LINKS = 32  # at least, in an experiment: along each, noise spreads by one Jacobian
_TICKS = 256  # in a link of a net that has no step
_MOST_NUMBERS = 3 * 10**7  # links times the square of a point's length


class Link(NamedTuple):
    """It `opens` an experiment if it runs from the net's own start. Noise is added over so many `ticks`."""

    experiment: int
    opens: bool
    cells: Ints
    times: Floats  # of the outputs: where it begins, where it is measured, and where it ends
    ticks: int = 0
    after_tick: int = 0  # the output one tick from the beginning


class Course:
    def __init__(self, problem: Problem, options: SampleOptions, stop: Ints = GO_ON) -> None:
        self.free_run = free_run = problem.free_run
        self.coordinates, self.pace = Coordinates(free_run.unknowns), Pace(problem.model_step, stop, TRIAL_STEPS)
        equations, noise = free_run.equations, additive_noise(free_run, options.system_noise)
        states = equations.structure.states
        self.random = bool(free_run.averaged or noise.states.size)
        self.unknowns, self.states = len(self.coordinates), len(states)
        self.carried = self.states * self.random  # the length of x in a point
        self.lower = np.array([-math.inf if s.lower is None else equations.value_of(s.lower) for s in states])
        self.upper = np.array([math.inf if s.upper is None else equations.value_of(s.upper) for s in states])
        self._additive = np.zeros(self.states)
        self._additive[noise.states] = np.square(noise.additive)
        flows = zip(equations.flow_names, equations.structure.flows, strict=True)
        self._firings = [flow for name, flow in flows if name in free_run.stochastic]
        self.links = [link for index in range(len(free_run.experiments)) for link in self._links(index)]
        self._require_suitable()

    def _require_suitable(self) -> None:
        free_run, size = self.free_run, self.unknowns + self.carried
        if free_run.likelihood.laplace.any():
            raise HfpnError(
                "A Kalman filter needs normal or log-normal noise, not Laplace noise. Use the method 'smc'."
            )
        if free_run.per_sample.columns:
            raise HfpnError("A Kalman filter cannot take values that differ by sample. Use the method 'smc'.")
        if self.random and free_run.has_jumps:
            raise HfpnError(
                f"Process {free_run.equations.jump_names[0]!r} fires at instants, and in a net whose runs are random "
                "a Kalman filter cannot follow whether it has. Use the method 'particle-filter' or 'smc'."
            )
        if self.random and len(self.links) * size**2 > _MOST_NUMBERS:
            raise HfpnError(
                f"A Kalman filter of {size:,} states and unknowns at {len(self.links):,} times needs too much memory. "
                "Use the method 'particle-filter', or fewer measured times."
            )

    def _links(self, experiment: int) -> Iterator[Link]:
        data, step, cells = self.free_run.data, self.pace.step, self.free_run.cells[experiment]
        if not self.random:
            yield Link(experiment, True, cells, data.times[experiment])
            return
        yield Link(experiment, True, cells[:0], np.zeros(1))
        # A time between two of the grid is read from a run that begins at the earlier.
        begins = np.array([t if step is None else abs(grid_number(-t, step)) * step for t in data.time[cells]])
        marks = np.unique(np.append(begins, 0.0))
        nodes = np.concatenate(
            [marks, *(np.linspace(a, b, math.ceil(_LINKS * (b - a) / marks[-1]) + 1) for a, b in pairwise(marks))]
        )
        nodes = np.unique(nodes if step is None else np.rint(nodes / step) * step)
        for begin, end in zip(nodes, [*nodes[1:], nodes[-1] + (step or 0)], strict=True):
            own, ticks = (
                cells[begins == begin],
                _TICKS * int(end > begin) if step is None else round((end - begin) / step),
            )
            tick = end if ticks <= 1 else begin + (end - begin) / ticks
            times = np.unique([begin, tick, end, *np.maximum(data.time[own], begin)])
            yield Link(experiment, False, own, times, ticks, int(np.searchsorted(times, tick)))

    def trees(self, free_run: FreeRun) -> list[Expr]:
        """What a link puts out: the states, the series on the scale where noise adds, and log noise formulas."""
        series = zip(free_run.observed, free_run.likelihood.logged, strict=True)
        return [
            *(state.symbol for state in free_run.equations.structure.states),
            *(node("log", tree) if logged else tree for tree, logged in series),
            *(node("log", tree) for tree in free_run.noise or ()),
        ]

    def within_bounds(self, points: Floats) -> Floats:
        inside, count = points.copy(), self.carried
        inside[..., self.unknowns :] = np.clip(points[..., self.unknowns :], self.lower[:count], self.upper[:count])
        return inside

    def batch(self, free_run: FreeRun, link: Link, points: Floats) -> Batch:
        values, states = self.coordinates.values(points[:, : self.unknowns]), free_run.engine.every_state
        batch = free_run.batch(link.experiment, values, self.pace, settle=link.opens)
        batch = batch._replace(times=link.times, recorded=states)
        if link.opens:
            return batch
        return batch._replace(
            rows=np.append(batch.rows, len(free_run.equations.defaults) + states),
            columns=np.ascontiguousarray(np.vstack([batch.columns, points[:, self.unknowns :].T])),
            begin=float(link.times[0]),
        )

    def run(self, link: Link, points: Floats) -> Floats:
        """(point, tree, time), for points within bounds."""
        free_run, batch = self.free_run, self.batch(self.free_run, link, points)
        return free_run.read(self.trees(free_run), batch, free_run.run(batch, self.pace))

    def shocks(self, link: Link, point: Floats, markings: Floats, one_tick: Floats) -> tuple[Floats, Floats]:
        """Roots of the covariance that x gains in one tick, and over the whole link.

        `markings` (state, time) is the link's run, and `one_tick` the Jacobian of its first tick. A stochastic
        process adds its propensity times the outer product of what it moves: the linear-noise approximation.
        """
        if not link.ticks:
            return np.zeros((self.carried, 0)), np.zeros((self.carried, 0))
        rate, on_grid = np.diag(self._additive), self.pace.step is not None
        if self._firings:
            batch = self.batch(self.free_run, link, point[None])
            ends = np.clip(markings.T[None], self.lower, self.upper)
            late = 0.5 - 0.5 * on_grid / link.ticks

            def along(tree: Expr) -> float:
                found = np.ravel(evaluate(tree, lambda name: look_up(self.free_run.engine, batch, ends, name)))
                return float((1 - late) * found[0] + late * found[-1])

            for propensity, changes in self._firings:
                moved, states = np.array([along(c.give - c.take) for c in changes]), [c.state for c in changes]
                rate[np.ix_(states, states)] += max(along(propensity), 0.0) * np.outer(moved, moved)
        rate *= (link.times[-1] - link.times[0]) / link.ticks
        each = rate if on_grid else (rate + one_tick @ rate @ one_tick.T) / 2
        return root_of(each), root_of(_accumulated(each, one_tick, link.ticks))


def _accumulated(each: Floats, matrix: Floats, count: int) -> Floats:
    """Σ matrixʲ · each · matrixʲᵀ for j below `count`, by doubling."""
    found = np.zeros_like(each)
    while count:
        if count % 2:
            found = each + matrix @ found @ matrix.T
        each, matrix, count = each + matrix @ each @ matrix.T, matrix @ matrix, count // 2
    return found
