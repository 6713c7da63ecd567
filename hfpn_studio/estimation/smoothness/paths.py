"""The point that a solver moves: paths and unknowns for eight starts, and J there."""

from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import LANES, aligned_zeros
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.objective import try_move

_TRUST = 1.5 ** np.linspace(-1, 1, LANES)  # the lanes differ in how far they trust the data


class Stage(NamedTuple):
    """The constants of J."""

    width: float  # of the switches, relative to their thresholds
    noise: float  # the variance that system noise adds over the data's span, relative to the level squared
    intervals: int  # of the grid, over that span
    trust: float = 1.0  # multiplies the residuals of the data


class Paths:
    """`z` is (unknown, lane), `path` is (node, state, lane), and `objective` is J in each lane.

    Hidden states get `hidden` times the system noise of measured ones.
    """

    def __init__(self, groundwork: Groundwork, starts: Floats, stage: Stage, hidden: float) -> None:
        self.groundwork, self._hidden = groundwork, hidden
        self.grids = groundwork.nodes(stage.intervals)
        self.path, self.z = groundwork.first_guess(self.grids, starts.T)
        self.w = aligned_zeros(groundwork.kernels.kernels.rows, LANES)
        self.enter(stage)

    @property
    def estimates(self) -> Floats:
        """(lane, unknown), without the scales."""
        return self.z[: len(self.groundwork.free_run.unknowns)].T

    def enter(self, stage: Stage) -> None:
        groundwork, kernels = self.groundwork, self.groundwork.kernels
        self._regrid(groundwork.nodes(stage.intervals))
        self.chain = groundwork.chain(self.grids)
        self.w[kernels.width_row], self.w[kernels.trust_row] = stage.width, stage.trust * _TRUST
        weights = 1 / (groundwork.units * np.sqrt(stage.noise * np.where(groundwork.measured, 1.0, self._hidden)))
        self.w[kernels.weight_row :][: len(weights)] = weights[:, None]
        self.direction, self.trial = aligned_zeros(*self.path.shape), aligned_zeros(*self.path.shape)
        self.objective = self.judge(self.z)

    def _regrid(self, grids: list[Floats]) -> None:
        pieces, offset = [], 0
        for old, new in zip(self.grids, grids, strict=True):
            position = offset + np.interp(new, old, np.arange(len(old)))
            offset += len(old)
            below = position.astype(np.int64)
            share = (position - below)[:, None, None]
            pieces.append(self.path[below] * (1 - share) + self.path[np.minimum(below + 1, offset - 1)] * share)
        self.grids, self.path = grids, aligned_zeros(sum(map(len, grids)), *self.path.shape[1:])
        np.concatenate(pieces, out=self.path)

    def judge(self, z: Floats, lengths: Floats | float = 0.0) -> Floats:
        """J at `z` and at `trial`, which is set to the path moved by `lengths` times `direction`."""
        squares, lengths = np.zeros((1, LANES)), np.ones((1, LANES)) * lengths
        try_move(self.chain, self.w, self.path, self.direction, lengths, np.exp(z, order="C"), self.trial, squares)
        return squares[0] + self.groundwork.prior_terms(z)[0]

    def move(self, z: Floats, lengths: Floats | float = 0.0) -> Floats:
        """As `judge`, and go there in the lanes where J falls."""
        objective = self.judge(z, lengths)
        better = objective < self.objective
        if np.any(lengths):
            np.copyto(self.path, self.trial, where=better)
        self.z, self.objective = np.where(better, z, self.z), np.where(better, objective, self.objective)
        return objective
