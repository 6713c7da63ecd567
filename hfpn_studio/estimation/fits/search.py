"""What a method of estimation hands back, and a project saves."""

import math
from typing import NamedTuple

from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.records import Record


class Estimate(Record, frozen=True):
    """An estimated value. `error` is its standard error from the data and, for a MAP estimate, the prior.

    It is `determined` if that is under half the value and, for a MAP estimate, under half the prior's spread.
    """

    value: float
    error: float
    determined: bool = False


class Findings(NamedTuple):
    """What a method returns."""

    estimates: dict[str, Estimate]
    objectives: tuple[float, ...]
    notes: tuple[str, ...]
    converged: bool = True


KEEPS_THE_RHYTHM = "keeps the rhythm"  # the words by which a note, in any saved file too, tells of such a fit
ENDED_EARLY = "needed only its first starts"  # likewise


def indifference(unknowns: int) -> float:
    """The gap in −2 log posterior below which two fits are as good as each other.

    Draws from the posterior itself differ by the standard deviation of χ², which is √(2 · unknowns).
    """
    return max(4.0, math.sqrt(2 * unknowns))


class Search(Record, frozen=True):
    """What a search found. All other figures of a fit follow from this and its problem."""

    options: FitOptions
    estimates: dict[str, Estimate]
    objectives: tuple[float, ...]  # the objective where each start ended, best first; failed ones left out
    seconds: float
    stopped: bool = False
    notes: tuple[str, ...] = ()
    converged: bool = True  # unless a local descent from the estimate still gains

    @property
    def ended_early(self) -> bool:
        """Whether its first starts spared it the rest, which they never do if `starts` is asked for."""
        return any(ENDED_EARLY in note for note in self.notes)

    @property
    def planned(self) -> int:
        """How many starts the search meant to finish."""
        return len(self.objectives) if self.ended_early else self.options.starts
