"""How well the data determine each unknown at an estimate."""

import math

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.polish import Polisher, posterior
from hfpn_studio.estimation.fits.search import Estimate, indifference
from hfpn_studio.estimation.optimisers.objectives import LeastSquares
from hfpn_studio.estimation.problems.free_run import TRIAL_STEPS, FreeRun, Pace
from hfpn_studio.estimation.problems.problem import FINE_GRID

_DETERMINED = 0.5  # the largest error of log θ, both in itself and as a share of the prior's spread
_SHIFT = 0.02  # the largest move of any z in a second difference
_FOLDED = 9.0  # how many times the true curvature along an axis must exceed Gauss and Newton's, to be looked into
_MOST_FOLDS, _ITERATIONS = 2, 8
_MOST_WORK = 4_000  # runs times states times unknowns, beyond which those iterations would hold up a stopped fit


def estimates_at(free_run: FreeRun, step: float | None, z: Floats, rivals: Floats, gaps: Floats) -> dict[str, Estimate]:
    """The errors come from the curvature at z, and are widened to take in the `rivals` that fit about as well.

    `gaps` is how far each rival's −2 log posterior lies above the best.
    """
    covariance, prior = covariance_at(free_run, step, z)
    # Were the posterior normal, a point at most g above the best would lie within √g errors of it.
    close = gaps <= indifference(len(z))
    distances = np.abs(rivals[close] - z) / np.sqrt(indifference(len(z)))
    spread = np.maximum(np.sqrt(np.diag(covariance)), distances.max(axis=0))
    determined = spread < _DETERMINED * np.minimum(1, np.sqrt(prior))
    theta = free_run.unknowns.theta(z)
    columns = theta.tolist(), (free_run.unknowns.slopes(theta) * spread).tolist(), determined.tolist()
    return dict(zip(free_run.unknowns.names, map(Estimate, *columns), strict=True))


def covariance_at(free_run: FreeRun, step: float | None, z: Floats) -> tuple[Floats, Floats]:
    """That of z from the curvature there, and the variances under the prior."""
    if step and free_run.has_switches and not free_run.has_jumps:
        step = min(step, free_run.data.span / FINE_GRID)  # or the stairs would pass for information
    covariance, prior = Polisher(free_run, Pace(step), z[None], [[0]]).covariance()
    return _across_folds(free_run, Pace(step, most_steps=TRIAL_STEPS), z, covariance, prior), prior


def _across_folds(free_run: FreeRun, pace: Pace, z: Floats, covariance: Floats, prior: Floats) -> Floats:
    """The covariance, narrowed along any principal axis where the objective is far steeper than its slopes suggest.

    Where two rates could swap their roles, the best fit often lies on the fold between the two choices. There no
    prediction has a slope along one axis, so Gauss and Newton's curvature is 0, yet the residuals rise on both sides.
    """
    work = sum(map(len, free_run.stages)) * len(free_run.equations.state_names) * len(z)
    kinked = free_run.has_switches or free_run.has_jumps or free_run.own or free_run.likelihood.laplace.any()
    if kinked or work > _MOST_WORK or isinstance(free_run.likelihood, LeastSquares):
        return covariance
    variances, turns = np.linalg.eigh(covariance / np.sqrt(np.outer(prior, prior)))
    errors = np.sqrt(np.maximum(variances, 1e-30))[:, None]
    axes, duals = turns.T * np.sqrt(prior) * errors, turns.T / np.sqrt(prior) / errors  # one error long, and inverse
    lengths = np.abs(axes).max(axis=1)
    if not (weak := np.flatnonzero(lengths > _DETERMINED / 2)).size:
        return covariance
    shifts = _SHIFT * axes[weak] / lengths[weak, None]
    with np.errstate(all="ignore"):
        centre, *others = posterior(free_run, pace, np.vstack([z, z + shifts, z - shifts]))[0]
        bends = (np.reshape(others, (2, -1)).mean(axis=0) - centre) * np.square(lengths[weak] / _SHIFT)
        folded = np.isfinite(bends) & (bends > _FOLDED) & (lengths[weak] < _DETERMINED * np.sqrt(bends))
    for axis, bend in sorted(zip(weak[folded], bends[folded], strict=True), key=lambda own: -own[1])[:_MOST_FOLDS]:
        bend = min(bend, _along_the_floor(free_run, pace, z, axes[axis], duals[axis], 2 / math.sqrt(bend)))
        covariance = covariance - np.outer(axes[axis], axes[axis]) * (1 - 1 / max(bend, 1.0))
    return covariance


def _along_the_floor(free_run: FreeRun, pace: Pace, z: Floats, axis: Floats, dual: Floats, distance: float) -> float:
    """The curvature on the gentler side, from fits at this distance along the axis; 0 if those do not settle.

    A straight line leaves a valley that bends, so a second difference alone may show curvature where there is none.
    """
    places = np.array([0.0, distance, -distance])

    def pinned(points: Floats) -> Floats:
        return (30 / distance * (((points - z) @ dual).reshape(3, -1) - places[:, None])).reshape(-1, 1)

    polisher = Polisher(free_run, pace, free_run.unknowns.clip(z + np.outer(places, axis)), [[0]] * 3, pinned)
    before = polisher.objective
    for _ in polisher.steps(_ITERATIONS):
        settled, before = np.isclose(polisher.objective, before, rtol=0, atol=0.01), polisher.objective
    reached, objectives = (polisher.z - z) @ dual, polisher.objective - np.square(pinned(polisher.z))[:, 0]
    if not (settled.all() and np.isfinite(before).all()) or (np.abs(reached[1:]) < distance / 2).any():
        return 0.0
    return float(((objectives[1:] - objectives[0]) / np.square(reached[1:])).min())
