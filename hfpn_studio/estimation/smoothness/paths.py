"""The point that a solver moves: paths and unknowns for eight starts, and J there."""

from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import LANES, aligned_zeros
from hfpn_studio.estimation.fits.polish import posterior
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.objective import try_move

_TRUST = 1.5 ** np.linspace(-1, 1, LANES)  # the lanes differ in how far they trust the data


class Stage(NamedTuple):
    """The constants of J."""

    width: float  # of the switches, relative to their thresholds
    noise: float  # the variance that system noise adds over the data's span, relative to the level squared
    intervals: int  # of the grid, over that span
    trust: float = 1.0  # multiplies the residuals of the data
    sharpness: float = 0.0  # moves σ from that which steers the search, at 0, to the data's own, at 1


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
        grids = groundwork.nodes(stage.intervals)
        self.grids, self.path = grids, regridded(self.path, self.grids, grids)
        self.chain = groundwork.chain(self.grids, stage.sharpness)
        trust = stage.trust * (1.0 if stage.sharpness else _TRUST)
        self.w[kernels.width_row], self.w[kernels.trust_row] = stage.width, trust
        weights = 1 / (groundwork.units * np.sqrt(stage.noise * np.where(groundwork.measured, 1.0, self._hidden)))
        self.w[kernels.weight_row :][: len(weights)] = weights[:, None]
        self.direction, self.trial = aligned_zeros(*self.path.shape), aligned_zeros(*self.path.shape)
        self.objective = self.judge(self.z)

    def follow_the_free_run(self, pace: Pace) -> None:
        """Before the first stage, put the paths and the scales where the estimates' own runs have them."""
        groundwork, own = self.groundwork, self.estimates.shape[1]
        path = groundwork.simulated(self.grids, self.estimates, pace)
        np.copyto(self.path, path, where=np.isfinite(path).all(axis=(0, 1)))
        scales = posterior(groundwork.free_run, pace, self.estimates)[1].scales.T[: len(self.z) - own]
        self.z[own:] = np.where(scales > 0, np.log(np.maximum(scales, 1e-300)), self.z[own:])

    def judge(self, z: Floats, lengths: Floats | float = 0.0) -> Floats:
        """J at `z` and at `trial`, which is set to the path moved by `lengths` times `direction`."""
        squares, lengths = np.zeros((1, LANES)), np.ones((1, LANES)) * lengths
        try_move(self.chain, self.w, self.path, self.direction, lengths, np.exp(z, order="C"), self.trial, squares)
        return squares[0] + self.groundwork.prior_terms(z)[0]

    def move(self, z: Floats, lengths: Floats | float = 0.0) -> Floats:
        """As `judge`, and go there in the lanes where J falls."""
        objective = self.judge(z, lengths)
        self.accept(z, objective, self.trial if np.any(lengths) else None)
        return objective

    def accept(self, z: Floats, objective: Floats, path: Floats | None) -> None:
        """Go to a point that has been judged, in the lanes where J falls."""
        better = objective < self.objective
        if path is not None:
            np.copyto(self.path, path, where=better)
        self.z, self.objective = np.where(better, z, self.z), np.where(better, objective, self.objective)


def regridded(path: Floats, grids: list[Floats], others: list[Floats]) -> Floats:
    """A path (node, state, lane), interpolated from each experiment's grid to another."""
    pieces, offset = [], 0
    for old, new in zip(grids, others, strict=True):
        position = offset + np.interp(new, old, np.arange(len(old)))
        offset += len(old)
        below = position.astype(np.int64)
        share = (position - below)[:, None, None]
        pieces.append(path[below] * (1 - share) + path[np.minimum(below + 1, offset - 1)] * share)
    return np.concatenate(pieces, out=aligned_zeros(sum(map(len, others)), *path.shape[1:]))
