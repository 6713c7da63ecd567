"""The paper's test of periodicity: run on for eight cycles after the data end, and list the intervals."""

from typing import Literal, NamedTuple

import numpy as np

from hfpn_studio.analysis.rhythms import peak_times
from hfpn_studio.arrays import Floats
from hfpn_studio.estimation.fits.lasting_rhythm import rhythms_in_data
from hfpn_studio.estimation.fits.result import Fit
from hfpn_studio.estimation.fits.search import KEEPS_THE_RHYTHM
from hfpn_studio.estimation.likelihoods.target import seed_of
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.sampling.bands import read
from hfpn_studio.selection.criteria import coordinates_of
from hfpn_studio.selection.perturbation import PATHS, Perturbed
from hfpn_studio.selection.records import CompareOptions

CYCLES = 8
_SAMPLES, _PERTURBED_SAMPLES = 1_000, 64  # in a cycle
_FADED = 0.2  # the share of its swing over the data below which a perturbed rhythm has faded
_IRREGULAR = 0.25  # the spread of its intervals, as a share of their mean, above which it is no rhythm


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


def perturbed_periods(fit: Fit, test: PeriodTest | None, options: CompareOptions) -> Floats:
    """Of the test's series in each of a hundred perturbed runs, over eight cycles after the data end.

    It is NaN for a run whose rhythm fades or becomes irregular.
    """
    if test is None:
        return np.full(PATHS, np.nan)
    perturbed, cycle = Perturbed(fit, options), _cycle(fit)
    free_run, series = perturbed.free_run, perturbed.free_run.data.series.index(test.series)
    times = free_run.data.times[0][-1] + cycle * np.arange(CYCLES * _PERTURBED_SAMPLES) / _PERTURBED_SAMPLES
    move = perturbed.run(0, perturbed.members(PATHS), times, seed_of(options.seed, 0))
    least = _FADED * float(np.ptp(fit.trajectory.evaluate(free_run.data.formulas[series])))
    return np.array([_mean_interval(times, run, least) for run in read(free_run, free_run.observed[series], move)])


def _mean_interval(times: Floats, values: Floats, least_swing: float) -> float:
    """Between rises from the lowest third of the swing to the highest. Noise would make peaks of its own."""
    late = values[len(values) // 2 :]
    if not np.isfinite(values).all() or np.ptp(late) <= least_swing:
        return np.nan
    low, high = late.min() + np.ptp(late) * np.array([1, 2]) / 3
    outer = np.flatnonzero((values < low) | (values > high))
    after = outer[1:][np.diff(values[outer] > high) & (values[outer[1:]] > high)]
    rises = times[after] - (times[1] - times[0]) * (values[after] - high) / (values[after] - values[after - 1])
    if len(intervals := np.diff(rises)) < CYCLES // 2 or intervals.std() > _IRREGULAR * intervals.mean():
        return np.nan
    return float(intervals.mean()) if times[-1] - rises[-1] < 2 * intervals.mean() else np.nan


def period_test(fit: Fit) -> PeriodTest | None:
    """Of the first experiment. None if neither the data nor the net have a rhythm."""
    problem, free_run = fit.problem, fit.problem.free_run
    imposed, data = problem.settings.period, free_run.data
    if not (cycle := _cycle(fit)):
        return None
    times = data.times[0][-1] + cycle * np.arange((CYCLES + 3) * _SAMPLES) / _SAMPLES
    runs = free_run.sample(0, coordinates_of(fit)[None], Pace(problem.model_step), times)[1][0]
    intervals = {name: np.diff(peak_times(times, run))[:CYCLES] for name, run in zip(data.series, runs, strict=True)}

    def irregularity(name: str) -> tuple[int, float]:
        own = intervals[name]
        return -len(own), round(float(own.std() / own.mean()), 2) if own.size else 0.0

    origin: Literal["imposed", "sought", "learnt"] = (
        "imposed" if imposed else "sought" if kept_rhythm(fit) else "learnt"
    )
    return PeriodTest(intervals, min(intervals, key=irregularity), origin)
