"""How many independent draws a sample is worth, and whether its parts agree."""

import numpy as np

from hfpn_studio.arrays import Floats

FEWEST_DRAWS = 100  # effective ones, below which a posterior is not to be trusted
LARGEST_R_HAT = 1.05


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
