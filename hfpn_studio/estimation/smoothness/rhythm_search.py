"""The search for a fit that keeps the data's rhythm, where the closest one does not."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.native import LANES
from hfpn_studio.estimation.fits.lasting_rhythm import Rhythm, RhythmTest, idealised
from hfpn_studio.estimation.fits.polish import Extra, posterior
from hfpn_studio.estimation.problems.measurements import Cells
from hfpn_studio.estimation.smoothness.continuation import BOLD, CAUTIOUS
from hfpn_studio.estimation.smoothness.groundwork import Groundwork
from hfpn_studio.estimation.smoothness.starts import FINALISTS, Starts
from hfpn_studio.runner import Runner

_STAGE = "seeking a lasting rhythm"
_SHARES = (0.6, 0.7, 0.8, 0.88, 0.95)  # of the whole fit, between which each attempt runs
_NEAR, _FAR = (1,), (1, 3, 6)  # cycles after the data end; looking far ahead at once would trap a descent
_PRICE_OF_LASTING = 0.05  # the most R² given up in all
_PRICE_OF_PLAINNESS = 0.02  # the most R² given up for fewer peaks, or less drift, among lasting fits


class Candidate(NamedTuple):
    """A lasting fit."""

    z: Floats
    cost: float  # in −2 log posterior, over the closest fit
    r_squared: float
    plain: bool  # whether it has no more peaks than the data
    merit: float  # the cost, with the rhythm's residuals


class RhythmSearch:
    """The data allow a fit that is no further from the best of `first` than a typical draw from the posterior.

    That is the number of unknowns in −2 log posterior, or more where the noise is understated, but never more
    than a little of R².
    """

    def __init__(self, first: Starts, rhythms: dict[int, Rhythm], runner: Runner) -> None:
        self._first, self._runner, self._free_run = first, runner, first.free_run
        self._test = RhythmTest(first.free_run, first.pace, rhythms)
        self._best = first.z[first.ranked()[:1]]
        self._lowest, score = posterior(first.free_run, first.pace, self._best)
        self._excess = max(1.0, first.free_run.likelihood.excess(score))
        self.closest_r_squared = first.free_run.likelihood.r_squared(score, 0)[0]
        self._allowance = self._excess * len(first.free_run.unknowns)

    def run(self, groundwork_for: Callable[[Cells], Groundwork | None]) -> Candidate | None:
        """The fit to report in place of the closest one, if that needs replacing and can be replaced."""
        found = self._candidates(self._best)
        if found and found[0].plain:
            return None
        chosen = None
        for attempt, (begin, end) in enumerate(pairwise(_SHARES)):
            middle = (begin + 2 * end) / 3
            if attempt == 0:
                starts = self._nearest_at_hand()
                tasks = starts.further(np.arange(len(starts.z)), 12)
            else:
                starts = self._starts(min(self._first.options.starts, 4 * LANES), attempt)
                groundwork = groundwork_for(idealised(self._free_run.data.cells, self._test.rhythms))
                tasks = starts.from_priors(groundwork, (CAUTIOUS, CAUTIOUS, CAUTIOUS, BOLD), skip=attempt * 2**18)
            self._runner.run_errands(tasks, _STAGE, (begin, middle))
            finalists, starts.extra = starts.ranked()[:FINALISTS], self._residuals(_FAR)
            self._runner.run_errands(starts.further(finalists, 16), _STAGE, (middle, end))
            if self._runner.stopped:
                return None
            found += self._candidates(starts.z[finalists]) if finalists.size else []
            chosen = _choice(found)
            # The longer the search has gone on, the dearer a fit it settles for.
            if chosen is not None and chosen.plain and chosen.cost <= self._allowance * (1 + attempt) / 4:
                break
        return None if chosen is None or (chosen.z == self._best).all() else chosen

    def _residuals(self, cycles: tuple[int, ...]) -> Extra:
        return lambda z: self._excess**0.5 * self._test.residuals(z, cycles)

    def _starts(self, count: int, attempt: int = 0) -> Starts:
        options = replace(self._first.options, starts=count)
        return Starts(self._free_run, options, self._first.pace, self._residuals(_NEAR), f"rhythm {attempt}")

    def _nearest_at_hand(self) -> Starts:
        first, ranked = self._first, self._first.ranked()
        distance = first.objective[ranked] + np.square(self._residuals(_NEAR)(first.z[ranked])).sum(axis=1) / 2
        starts = self._starts(min(FINALISTS, len(ranked)))
        starts.z[:] = first.z[ranked[np.argsort(distance, kind="stable")[:FINALISTS]]]
        return starts

    def _candidates(self, z: Floats) -> list[Candidate]:
        objective, score = posterior(self._free_run, self._first.pace, z)
        costs, (lasting, plain) = objective - self._lowest, self._test.passes(z)
        merits = costs + np.square(self._residuals(_FAR)(z)).sum(axis=1)
        found = [
            Candidate(z[i], costs[i], self._free_run.likelihood.r_squared(score, i)[0], plain[i], merits[i])
            for i in np.flatnonzero(lasting & (costs <= self._allowance)).tolist()
        ]
        return [fit for fit in found if fit.r_squared >= self.closest_r_squared - _PRICE_OF_LASTING]


def _choice(found: list[Candidate]) -> Candidate | None:
    least = max((candidate.r_squared for candidate in found), default=0.0) - _PRICE_OF_PLAINNESS
    close = [candidate for candidate in found if candidate.r_squared >= least]
    return min(close, key=lambda candidate: (not candidate.plain, candidate.merit), default=None)
