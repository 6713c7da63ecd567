"""Which Monte Carlo BICs get another round of runs: those that could still change what the ranking says."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from hfpn_studio.selection.monte_carlo import FEWEST, GROWTH, Estimator, score_of
from hfpn_studio.selection.records import Integral

APART = 3.0  # standard errors, at which two scores differ
_PRECISE, _TIED = 0.25, 0.1  # errors: enough for any score, and for a gap that is still in doubt
_IMMATERIAL = 0.5  # a gap, which makes weights of 56% and 44%
_OUT_OF_THE_RUNNING = 20.0  # a gap to the first, which leaves a weight below 10⁻⁴


def are_apart(first: Integral, second: Integral, gap: float) -> bool:
    """Whether this gap between their scores is more than chance. It is NaN if neither has a score."""
    return abs(gap) > APART * 2 * math.hypot(first.error, second.error) + 1e-6


class _Standing:
    """A score, and the lowest that the rounds to come could make it.

    While a few lucky runs decide it, a score falls with every round, by about the scatter of its groups.
    Twice that is allowed for, and a round to spare.
    """

    def __init__(self, estimator: Estimator, penalty: float) -> None:
        assert estimator.latest is not None
        self.estimator, self.integral = estimator, estimator.latest
        self.score, self.error = score_of(self.integral, penalty), 2 * self.integral.error
        self.reliable = self.integral.effective_size >= FEWEST
        self.scatter = float(estimator.groups.std(ddof=1)) if np.isfinite(estimator.groups).all() else math.inf
        self.lowest = self.score
        if not self.reliable:
            fall = 2 * 2 * self.scatter * (estimator.rounds_left + 1)
            self.lowest = self.score - fall if math.isfinite(fall) else -math.inf

    def is_wanted(self, best: float | None) -> bool:
        """For its own sake, whatever its place. `best` is the first's score, or None if this is only a check."""
        in_the_running = best is not None and self.lowest < best + _OUT_OF_THE_RUNNING
        if self.reliable:
            return in_the_running and self.error > _PRECISE
        if in_the_running and best is not None and self.score > best:  # its gap says how firmly the first is favoured
            return True
        # At best, the variance of a group falls as its runs grow.
        curable = math.isinf(self.scatter) or self.scatter**2 <= GROWTH ** (self.estimator.rounds_left + 1)
        nearly = best is not None and GROWTH * self.integral.effective_size >= FEWEST
        return curable and (in_the_running or nearly or self.estimator.next_is_cheap)


def _in_doubt(first: _Standing, second: _Standing, was_ahead: float | None) -> bool:
    """`was_ahead` is the first's lead in the ranking that is being checked. Only a reversal of it then matters."""
    lead = second.score - first.score
    if (second.lowest < first.score) if lead > 0 else (first.lowest < second.score):
        return True
    if are_apart(first.integral, second.integral, lead):
        return False
    if not (first.reliable and second.reliable):
        return True
    at_stake = -lead * math.copysign(1, was_ahead) if was_ahead else abs(lead)
    return at_stake + APART * 2 * first.estimator.error_against(second.estimator) > _IMMATERIAL


def settle(
    estimators: Sequence[Estimator],
    penalties: Sequence[float],
    checked: Sequence[float] | None = None,
    thorough: bool = False,
) -> Iterator[float]:
    """Draw until each pair is apart or tied and each score that counts is precise, or until the runs give out.

    With the `checked` scores of another size of perturbation, the question is only whether their order holds.
    To be `thorough` is to want every score reliable and precise, however little it counts.
    """
    due, rounds = set(range(len(estimators))), 0
    while due:
        for at in sorted(due):
            estimators[at].refine()
        rounds += 1
        yield 1 - 1 / (1 + rounds)
        standings = list(map(_Standing, estimators, penalties))
        best = min(own.score for own in standings) if checked is None else None
        due = {at for at, own in enumerate(standings) if own.is_wanted(best)}
        due |= {at for at, own in enumerate(standings) if thorough and (not own.reliable or own.error > _PRECISE)}
        for a, b in combinations(range(len(standings)), 2):
            if _in_doubt(standings[a], standings[b], None if checked is None else checked[b] - checked[a]):
                due |= {at for at in (a, b) if not standings[at].reliable or math.sqrt(2) * standings[at].error > _TIED}
        due = {at for at in due if estimators[at].rounds_left}
