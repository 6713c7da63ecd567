"""Whether a normal distribution will do for the posterior. Each check gives a sentence for each fault it finds."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri, logsumexp, ndtr

from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.kalman.iteration import Estimate
from hfpn_studio.estimation.kalman.normal import Normal, standard_draws
from hfpn_studio.estimation.kalman.sweeps import Smoother
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.particles.weights import effective_size, normalised

_SHIFT = 0.5  # standard deviations by which a mean may be off
_RATIO = 1.35  # by which a standard deviation may be off
_LEAST_WORTH = 0.1  # the effective share of importance-weighted draws
_WIDENINGS = np.array([1.0, 1.0, 1.5, 2.5])  # of the groups of draws that are weighed, so that heavy tails show
_IN_A_GROUP = 1024
_OUTLIERS = 10
_AXES = 4
_RIVALS = 8
_STRAYS = 0.1  # the share of the posterior that may lie elsewhere, or beyond a bound
_INSTEAD = "Use the method 'smc'."
_ELSEWHERE = f"Values far outside the normal approximation explain the data about as well. {_INSTEAD}"


def innovations(estimate: Estimate) -> Iterator[str]:
    """If the model holds, the squares of the standardised innovations have a χ² distribution."""
    if not estimate.settled:
        yield f"The filter did not settle: one more sweep would move it by {estimate.change:.2g} standard deviations."
    visits = estimate.sweep.visits
    count, squares = sum(len(visit.rows.cells) for visit in visits), sum(visit.update.squares for visit in visits)
    if squares > max(chdtri(count, 1e-4), 2 * count):
        yield (
            f"The measurements are {np.sqrt(squares / count):.2g} times as far from the filter's predictions as it "
            "expects. It has lost track, or the net, the priors or the noise do not explain the data."
        )


def bounds(smoother: Smoother, estimate: Estimate) -> Iterator[str]:
    """Noise is turned back at a bound, which a normal distribution cannot show."""
    course = smoother.course
    x = slice(course.unknowns, smoother.point)
    measured = [own for link, own in zip(course.links, estimate.sweep.smoothed, strict=True) if link.cells.size]
    means = np.array([own.mean[x] for own in measured])
    spreads = np.array([np.linalg.norm(own.root[x], axis=1) for own in measured])
    with np.errstate(all="ignore"):
        beyond = ndtr((course.lower - means) / spreads) + ndtr((means - course.upper) / spreads)
    shares = np.where(spreads > 1e-6 * spreads.max(), beyond, 0).mean(axis=0)
    if shares.max() > _STRAYS:
        name = course.free_run.equations.state_names[int(shares.argmax())]
        yield f"The normal approximation puts {shares.max():.0%} of {name} beyond its bounds. {_INSTEAD}"


def importance(target: Target, posterior: Normal, explored: Floats, seed: int) -> Iterator[str]:
    """Weigh its draws by the true posterior, and see whether the `explored` u lie anywhere else."""
    size, names = len(posterior.mean), target.coordinates.names
    own = standard_draws(_IN_A_GROUP * len(_WIDENINGS), size, seed) * _WIDENINGS.repeat(_IN_A_GROUP)[:, None]
    u, squares = posterior.mean + own @ posterior.root.T, np.square(own).sum(axis=1)
    density = target.log_density(u)
    plain = slice(0, 2 * _IN_A_GROUP)
    ratios = density[plain] + squares[plain] / 2
    ratios = np.minimum(ratios, np.sort(ratios)[-_OUTLIERS])  # what lies in the tails is judged below
    worth = float(effective_size(normalised(ratios)[0])) / plain.stop
    if worth < _LEAST_WORTH or not np.isfinite(ratios).any():
        yield (
            f"The posterior is far from normal: weighed by the true one, {plain.stop:,} draws of the approximation "
            f"are worth {worth * plain.stop:.0f}. {_INSTEAD}"
        )
        return
    mixture = logsumexp(-squares[:, None] / (2 * _WIDENINGS**2) - size * np.log(_WIDENINGS), axis=1)
    weights = normalised(density - mixture)[0]
    both = np.hstack([u, target.coordinates.values(u).columns.T])  # near a bound, the values' own units show more
    standardised = (both - both[plain].mean(axis=0)) / (both[plain].std(axis=0) + 1e-300)
    shifts = weights @ standardised
    yield from _misjudged(names * 2, shifts, np.sqrt(weights @ np.square(standardised - shifts)))
    farthest = chdtri(size, 1e-4)
    strays = (posterior.distances(explored) > 2 * farthest) & (
        target.log_density(explored) > density.max() - farthest / 2
    )
    if strays.mean() > _STRAYS:
        yield _ELSEWHERE


def profiles(smoother: Smoother, estimate: Estimate, posterior: Normal, explored: Floats) -> Iterator[str]:
    """For random runs: two standard deviations out along each of the widest axes, the log-density should fall by 2.

    It should be far lower at those of the `explored` u that lie elsewhere.
    """
    (mean, root), count = estimate.sweep.smoothed[0], smoother.course.unknowns
    variances, axes = np.linalg.eigh(posterior.covariance)

    def height(vector: Floats) -> float:
        sweep = smoother.conditional(vector, estimate.about.noise)
        return -1e9 if sweep is None else sweep.log_evidence - float(vector[:count] @ vector[:count]) / 2

    names, shifts, ratios, top = [], [], [], height(mean)
    for variance, axis in zip(variances[-_AXES:], axes.T[-_AXES:], strict=True):
        move = 2 * root @ (root[:count].T @ axis) / np.sqrt(variance)
        above, below = height(mean + move), height(mean - move)
        curvature = max((2 * top - above - below) / 4, 1e-2)
        names.append(smoother.course.coordinates.names[int(np.abs(axis).argmax())])
        shifts.append((above - below) / 4 / curvature)
        ratios.append(curvature**-0.5)
    yield from _misjudged(names, np.array(shifts), np.array(ratios))
    farthest = chdtri(count, 1e-4)
    far = explored[posterior.distances(explored) > 2 * farthest]
    rivals = far[:: 1 + len(far) // _RIVALS]
    good = sum(height(np.append(u, mean[count:])) > top - farthest / 2 for u in rivals)
    if good * len(far) > _STRAYS * len(explored) * len(rivals):
        yield _ELSEWHERE


def _misjudged(names: list[str], shifts: Floats, ratios: Floats) -> Iterator[str]:
    faults = np.maximum(np.abs(shifts) / _SHIFT, np.abs(np.log(ratios)) / np.log(_RATIO))
    if faults.max(initial=0) > 1:
        worst = int(faults.argmax())
        yield (
            f"The normal approximation is poor: a check moves {names[worst]} by {abs(shifts[worst]):.2g} standard "
            f"deviations, and finds {ratios[worst]:.2g} times its spread. {_INSTEAD}"
        )
