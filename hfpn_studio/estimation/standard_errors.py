"""How well the data determine each unknown at an estimate."""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.free_run import FreeRun, Pace
from hfpn_studio.estimation.polish import Polisher
from hfpn_studio.estimation.problem import FINE_GRID
from hfpn_studio.estimation.search import Estimate, indifference

_DETERMINED = 0.5  # the largest error of log θ, both in itself and as a share of the prior's spread


def estimates_at(free_run: FreeRun, step: float | None, z: Floats, rivals: Floats, gaps: Floats) -> dict[str, Estimate]:
    """The errors come from the curvature at z, and are widened to take in the `rivals` that fit about as well.

    `gaps` is how far each rival's −2 log posterior lies above the best.
    """
    if step and free_run.has_switches and not free_run.has_jumps:
        step = min(step, free_run.data.span / FINE_GRID)  # or the stairs would pass for information
    covariance, prior = Polisher(free_run, Pace(step), z[None], [[0]]).covariance()
    # Were the posterior normal, a point at most g above the best would lie within √g errors of it.
    close = gaps <= indifference(len(z))
    distances = np.abs(rivals[close] - z) / np.sqrt(indifference(len(z)))
    spread = np.maximum(np.sqrt(np.diag(covariance)), distances.max(axis=0))
    determined = spread < _DETERMINED * np.minimum(1, np.sqrt(prior))
    theta = free_run.unknowns.theta(z)
    columns = theta.tolist(), (free_run.unknowns.slopes(theta) * spread).tolist(), determined.tolist()
    return dict(zip(free_run.unknowns.names, map(Estimate, *columns), strict=True))
