"""The slope and the curvature of a likelihood of the user's own, by central differences over ensembles."""

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace

_FIRST, _FINEST, _WIDEST = 0.01, 1e-6, 0.1  # differences in z
_FINEST_ON_STAIRS = 0.02
DESCENT, ERRORS = 0.1, 0.5  # in standard errors. The wider ones span a kink, which would pass for information


class Curvature:
    """Each call fits the next one's differences to the curvature that it found, so they suit any amount of data."""

    def __init__(self, free_run: FreeRun, pace: Pace, shape: tuple[int, ...], rough: bool) -> None:
        self._free_run, self._pace = free_run, pace
        self._finest = _FINEST_ON_STAIRS if rough else _FINEST
        self._widest = np.minimum(_WIDEST, (free_run.unknowns.upper - free_run.unknowns.lower) / 2.5)
        self._h = np.minimum(np.full(shape, max(_FIRST, self._finest)), self._widest)
        axes, self._pairs = np.eye(shape[1]), np.triu_indices(shape[1], 1)
        forward = np.vstack([axes, axes[self._pairs[0]] + axes[self._pairs[1]]])
        self._stencil = np.vstack([np.zeros(shape[1]), forward, -forward])

    def _costs(self, z: Floats) -> Floats:
        free_run, flat = self._free_run, z.reshape(-1, z.shape[-1])
        parts = np.split(flat, range(size := free_run.most_members, len(flat), size))
        found = [free_run.log_likelihood(free_run.values_at(own), self._pace) for own in parts]
        return -np.concatenate(found).reshape(z.shape[:-1])

    def at(self, z: Floats, reach: float) -> tuple[Floats, Floats]:
        """The gradient (member, unknown) and the Hessian of −log-likelihood. An entry that is not finite is 0."""
        unknowns, h, count = self._free_run.unknowns, self._h, z.shape[1]
        centre = np.clip(z, unknowns.lower + h, unknowns.upper - h)
        costs = self._costs(centre[:, None] + self._stencil * h[:, None])
        up, down = np.split(costs[:, 1:] - costs[:, :1], 2, axis=1)
        bend, (rows, columns) = up + down, self._pairs
        hessian = np.empty((len(z), count, count))
        hessian[:, range(count), range(count)] = bend[:, :count]
        hessian[:, rows, columns] = hessian[:, columns, rows] = (bend[:, count:] - bend[:, rows] - bend[:, columns]) / 2
        hessian /= h[:, :, None] * h[:, None]
        gradient = (up - down)[:, :count] / (2 * h)

        suited = np.where(np.isfinite(bend[:, :count]), h * reach / np.sqrt(np.abs(bend[:, :count])), h / 4)
        self._h = np.minimum(np.maximum(suited, self._finest), self._widest)
        gradient, hessian = (np.where(np.abs(own) < 1e150, own, 0.0) for own in (gradient, hessian))
        return gradient + (hessian @ (z - centre)[:, :, None])[:, :, 0], hessian


def downhill(hessian: Floats) -> Floats:
    """With every curvature made positive, so that Newton's step leaves a saddle and does not seek it."""
    strengths, axes = np.linalg.eigh(hessian)
    return (axes * np.abs(strengths)[:, None]) @ axes.swapaxes(1, 2)
