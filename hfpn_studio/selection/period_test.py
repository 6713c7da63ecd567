"""The paper's test of periodicity: run on for eight cycles after the data end, and list the intervals."""

from typing import Literal, NamedTuple

import numpy as np

from hfpn_studio.analysis.rhythms import peak_times
from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.free_run import Pace
from hfpn_studio.estimation.lasting_rhythm import rhythms_in_data
from hfpn_studio.estimation.result import Fit
from hfpn_studio.estimation.search import KEEPS_THE_RHYTHM
from hfpn_studio.selection.criteria import estimate_of

CYCLES = 8
_SAMPLES = 1_000  # in a cycle


class PeriodTest(NamedTuple):
    """`intervals` has up to eight for each series, and `series` names the most regular of those with the most.

    The period is "imposed" by `period=`, "sought" by a search that kept the data's rhythm, or "learnt".
    """

    intervals: dict[str, Floats]
    series: str
    origin: Literal["imposed", "sought", "learnt"]

    @property
    def lasts(self) -> bool:
        """Whether the rhythm went on for all eight cycles."""
        return len(self.intervals[self.series]) == CYCLES

    @property
    def period(self) -> float | None:
        """The mean interval, or None if the rhythm did not last."""
        return float(self.intervals[self.series].mean()) if self.lasts else None


def kept_rhythm(fit: Fit) -> str:
    """What the search said, if it passed over the closest fit for one with a lasting rhythm."""
    return next((note for note in fit.search.notes if KEEPS_THE_RHYTHM in note), "")


def period_test(fit: Fit) -> PeriodTest | None:
    """Of the first experiment. None if neither the data nor the net have a rhythm."""
    problem, free_run = fit.problem, fit.problem.free_run
    imposed, data = problem.settings.period, free_run.data
    rhythm = rhythms_in_data(free_run, imposed).get(0)
    cycle = max(fit.period or 0, imposed or (rhythm.period if rhythm else 0))
    if not cycle:
        return None
    times = data.times[0][-1] + cycle * np.arange((CYCLES + 3) * _SAMPLES) / _SAMPLES
    runs = free_run.sample(0, np.log(estimate_of(fit).columns.T), Pace(problem.model_step), times)[1][0]
    intervals = {name: np.diff(peak_times(times, run))[:CYCLES] for name, run in zip(data.series, runs, strict=True)}

    def irregularity(name: str) -> tuple[int, float]:
        own = intervals[name]
        return -len(own), round(float(own.std() / own.mean()), 2) if own.size else 0.0

    origin: Literal["imposed", "sought", "learnt"] = (
        "imposed" if imposed else "sought" if kept_rhythm(fit) else "learnt"
    )
    return PeriodTest(intervals, min(intervals, key=irregularity), origin)
