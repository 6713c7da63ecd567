"""Minimising J for eight starts, through stages that harden the switches and lower the system noise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.fits.polish import posterior
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.smoothness.coordinate_descent import CoordinateDescent
from hfpn_studio.estimation.smoothness.gauss_newton import GaussNewton
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.paths import Paths, Stage


class Schedule(NamedTuple):
    """Hidden states get less noise than measured ones, by the factor `hidden`.

    With as much, the search steers the measured states by nudging hidden ones that it holds at their
    thresholds. That is cheap at every stage, and the free run can do no such thing.
    """

    hidden: float
    stages: tuple[Stage, ...]


# One follows the data closely, and the other holds to the equations sooner. Each finds what the other misses.
BOLD = Schedule(
    0.01,
    (
        Stage(0.6, 1.0, 44),
        Stage(0.3, 0.3, 44),
        Stage(0.2, 0.1, 88),
        Stage(0.1, 0.02, 88, 1.2),
        Stage(0.05, 0.004, 176, 1.5),
        Stage(0.025, 0.001, 176, 2.0),
    ),
)
CAUTIOUS = Schedule(
    0.1,
    (
        Stage(0.6, 1.0, 44),
        Stage(0.4, 0.3, 44),
        Stage(0.3, 0.1, 44),
        Stage(0.2, 0.02, 88),
        Stage(0.1, 0.004, 88),
        Stage(0.05, 0.001, 176),
        Stage(0.025, 0.0002, 176, 1.2),
    ),
)
# For data so precise that the stages above weigh the priors too much. A descent on stairs cannot make up for that.
SHARP = Schedule(
    0.1,
    (
        Stage(0.05, 0.004, 88, sharpness=0.75),
        Stage(0.03, 5e-4, 176, sharpness=1.0),
        Stage(0.02, 5e-5, 176, sharpness=1.0),
    ),
)
# As far as it takes to tell which of several nearby points leads furthest.
BRIEF = Schedule(0.1, (Stage(0.1, 0.01, 88, sharpness=0.75), SHARP.stages[0], Stage(0.04, 0.001, 88, sharpness=1.0)))
_LONGEST_MOVE = 1.5  # of any z in one iteration
_SETTLED = 1e-3  # the share of J that an iteration must gain


class Continuation(Paths):
    def __init__(self, groundwork: Groundwork, starts: Floats, solver: str, schedule: Schedule) -> None:
        super().__init__(groundwork, starts, schedule.stages[0], schedule.hidden)
        self._factors, self.stages = solver == "gauss-newton", schedule.stages

    def __iter__(self) -> Iterator[float]:
        for stage in self._stage_by_stage():
            yield from stage

    def _stage_by_stage(self) -> Iterator[Iterator[float]]:
        work = np.cumsum([0, *(stage.intervals for stage in self.stages)])
        for index, stage in enumerate(self.stages):
            self.enter(stage)
            yield ((work[index] + done * stage.intervals) / work[-1] for done in self.minimise())

    def to_the_best_stage(self, free_run: FreeRun, pace: Pace) -> Iterator[float]:
        """As iterating, but each lane's `z` ends as it was after the stage whose free run fitted best.

        The sharpest stage misleads where a regulator hovers at its threshold, within the softening.
        """
        best, lowest = self.z, np.full(LANES, np.inf)
        for stage in self._stage_by_stage():
            yield from stage
            objective = posterior(free_run, pace, self.estimates)[0]
            best, lowest = np.where(objective < lowest, self.z, best), np.fmin(objective, lowest)
        self.z = best

    def minimise(self) -> Iterator[float]:
        """Levenberg-Marquardt steps with a line search, within one stage. J never rises."""
        kind = GaussNewton if self._factors and GaussNewton.suits(self.chain) else CoordinateDescent
        groundwork, solver = self.groundwork, kind(self.chain, len(self.z))
        d_z, damping = np.zeros(self.z.shape), np.ones((1, LANES))
        for iteration in range(solver.iterations):
            before, start = self.objective, self.z
            with np.errstate(all="ignore"):
                _, slope, curvature = groundwork.prior_terms(start)
                pinned = (groundwork.clip(start + 1e-9 * np.sign(d_z)) == start) & (d_z != 0)
                prior = np.ascontiguousarray([slope, curvature + damping + 1e9 * pinned])
                solver.direction(self.w, self.path, np.exp(start, order="C"), prior, damping, self.direction, d_z)
                lengths = np.minimum(1.0, _LONGEST_MOVE / np.abs(d_z).max(axis=0))
                for attempt in range(4):
                    z = groundwork.clip(start + lengths * d_z)
                    better = (objective := self.judge(z, lengths)) < before
                    if better.all() or attempt == 3:
                        break
                    lengths = np.where(better, lengths, lengths * 0.4)
                self.accept(z, objective, self.trial)
                damping = np.clip(damping * np.where(better, np.where(lengths == 1, 0.3, 2.0), 10.0), 1e-3, 1e9)
                settled = not (before - self.objective > _SETTLED * before).any()
            yield (iteration + 1) / solver.iterations
            if settled and iteration > 2:
                return
