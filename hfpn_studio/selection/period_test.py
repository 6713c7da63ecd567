"""The paper's test of periodicity: run on for eight cycles after the data end, and list the intervals."""

from typing import Literal, NamedTuple

import numpy as np

from hfpn_studio.analysis.rhythms import is_sustained, peak_times, repeat_time
from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.free_run import Pace
from hfpn_studio.estimation.lasting_rhythm import rhythms_in_data
from hfpn_studio.estimation.result import Fit
from hfpn_studio.estimation.sampling.bands import read
from hfpn_studio.estimation.search import KEEPS_THE_RHYTHM
from hfpn_studio.estimation.target import seed_of
from hfpn_studio.selection.criteria import estimate_of
from hfpn_studio.selection.perturbation import PATHS, Perturbed
from hfpn_studio.selection.records import CompareOptions

CYCLES = 8
_SAMPLES, _PERTURBED_SAMPLES = 1_000, 64  # in a cycle
_FADING = 0.5  # the change of swing, from four cycles to the next four, at which a perturbed rhythm does not last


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


def data_period(fit: Fit) -> float | None:
    """That of the first experiment's measurements, if they repeat or were said to be one cycle."""
    imposed = fit.problem.settings.period
    rhythm = None if imposed else rhythms_in_data(fit.problem.free_run, None).get(0)
    return rhythm.period if rhythm else imposed


def _cycle(fit: Fit) -> float:
    return max(fit.period or 0, data_period(fit) or 0)


def perturbed_periods(fit: Fit, options: CompareOptions) -> Floats:
    """Of each of a hundred perturbed runs, over eight cycles after the data end. NaN where no rhythm lasts.

    Noise makes peaks of its own, so this is the lag after which all the series repeat, and not a count of peaks.
    """
    if not (cycle := _cycle(fit)):
        return np.full(PATHS, np.nan)
    perturbed, spacing = Perturbed(fit, options), cycle / _PERTURBED_SAMPLES
    free_run = perturbed.free_run
    times = free_run.data.times[0][-1] + spacing * np.arange(CYCLES * _PERTURBED_SAMPLES)
    move = perturbed.run(0, perturbed.members(PATHS), times, seed_of(options.seed, 0))
    with np.errstate(all="ignore"):
        values = np.stack([read(free_run, tree, move) for tree in free_run.observed], axis=1)
        return np.where(is_sustained(values, _FADING), repeat_time(values, spacing, tolerance=0.25), np.nan)


def period_test(fit: Fit) -> PeriodTest | None:
    """Of the first experiment. None if neither the data nor the net have a rhythm."""
    problem, free_run = fit.problem, fit.problem.free_run
    imposed, data = problem.settings.period, free_run.data
    if not (cycle := _cycle(fit)):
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
