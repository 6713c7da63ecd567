"""How many independent draws a sample is worth, whether its parts agree, and what is kept to show why."""

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.sampling.records import Traces, Walks

FEWEST_DRAWS = 100  # effective ones, below which a posterior is not to be trusted
LARGEST_R_HAT = 1.05
KEPT_STAGES = 200  # of a trace, or of the health of a filter
_KEPT_CHAINS = 6


def between_runs(u: Floats) -> tuple[Floats, Floats | None]:
    """The effective size and R-hat of each unknown, from independent runs (run, draw, unknown) of equal weight.

    Both the centres and the spreads of the runs must agree.
    """
    runs, draws, unknowns = u.shape
    if runs < 2:
        return np.full(unknowns, float(draws)), None
    ratios = [
        own.mean(axis=1).var(axis=0, ddof=1) / (own.var(axis=1).mean(axis=0) + 1e-300)
        for own in (u, np.abs(u - u.mean(axis=(0, 1))))
    ]
    size = np.minimum(runs * draws, runs * (1 + 1 / (ratios[0] + 1e-300)))
    return size, np.minimum(np.sqrt(1 + np.maximum(*ratios)), 1e6)


def thinned(count: int, most: int = KEPT_STAGES) -> Ints:
    """Evenly spread positions among so many, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def rounded(values: Floats) -> tuple[float, ...]:
    """To the four digits that a plot needs. A file cannot hold what is not finite."""
    return tuple(float(f"{value:.4g}") for value in np.clip(np.nan_to_num(values), -1e300, 1e300).tolist())


def traces_of(walks: Walks, coordinates: Coordinates) -> Traces:
    """Half of the chains that are kept are those farthest from the rest, so that one which went astray is seen."""
    u, every = walks.u, -(-len(walks.u) // KEPT_STAGES)
    centres = u.mean(axis=0)
    distances = (np.abs(centres - np.median(centres, axis=0)) / (u.std(axis=(0, 1)) + 1e-300)).max(axis=1)
    farthest = np.argsort(-distances, kind="stable")[: _KEPT_CHAINS // 2].tolist()
    chains = sorted(list(dict.fromkeys([*farthest, *range(u.shape[1])]))[:_KEPT_CHAINS])
    kept = u[every - 1 :: every, chains]
    logarithms = coordinates.z(kept.reshape(-1, u.shape[2])).astype("<f4").tobytes()
    numbers = tuple(chain + 1 for chain in chains)
    return Traces(numbers, u.shape[1], walks.stride * every, len(kept), logarithms, walks.warming_up)
