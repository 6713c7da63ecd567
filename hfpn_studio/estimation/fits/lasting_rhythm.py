"""Whether a fit keeps the rhythm of its data, and residuals that lead a search to one that does.

Two cycles of data can be matched while hidden entities drift, so that the net goes on to another period
or stops. They can also be matched by two pulses where the data show one broad peak. Nothing in the data
speaks for either, and with many unknowns the closest fit often does both.
"""

from typing import NamedTuple

import numpy as np

from hfpn_studio.analysis.rhythms import is_sustained, repeat_time
from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace
from hfpn_studio.estimation.problems.measurements import Cells

_SAME_PERIOD = 0.025
_PHASES = 6  # at which the states of later cycles are compared
_SAMPLES = 48  # in a cycle, to see its peaks
_DRIFT = 0.3  # the share of a state's level that costs as much as one standard deviation
_DIP = 0.04  # likewise, the depth of a dip that the data lack, as a share of the swing
_DAMPED = 1 / 3  # of another experiment's amplitude, below which a rhythm need not last


class Rhythm(NamedTuple):
    period: float
    peaks: Floats  # how many each series has in a cycle; infinite for one that was not measured


def rhythms_in_data(free_run: FreeRun, imposed: float | None) -> dict[int, Rhythm]:
    """The rhythm of each experiment whose measurements repeat, other than one such as a knockout that has lost it."""
    cells, rhythms = free_run.data.cells, {}
    amplitudes = [_amplitude(cells, index) for index in range(len(free_run.experiments))]
    for index, measured in enumerate(free_run.data.times):
        if free_run.experiments[index].start == "settled" or len(measured) < 8:
            continue
        if any(_is_damped(amplitudes[index], other) for other in amplitudes):
            continue
        masks = {s: (cells.experiment == index) & (cells.series_of == s) for s in range(len(free_run.observed))}
        series = {s: (cells.time[own], cells.means[own]) for s, own in masks.items() if own.any()}
        times, spacing = np.linspace(measured[0], measured[-1], 512, retstep=True)
        values = np.array([[np.interp(times, *own) for own in series.values()]])
        period = imposed or float(repeat_time(values, float(spacing), tolerance=0.3)[0])
        if period >= 3 * np.median(np.diff(measured)):
            peaks = np.full(len(masks), np.inf)
            peaks[list(series)] = [_swings(_mean_cycle(*own, period, most=8)[1]).round() for own in series.values()]
            rhythms[index] = Rhythm(period, peaks)
    return rhythms


def _amplitude(cells: Cells, experiment: int) -> dict[int, float]:
    """Of each series in one experiment, as a share of its level."""
    own = cells.experiment == experiment
    each = {series: cells.means[own & (cells.series_of == series)] for series in set(cells.series_of[own].tolist())}
    return {series: float(means.std() / (np.abs(means).mean() + 1e-300)) for series, means in each.items()}


def _is_damped(own: dict[int, float], other: dict[int, float]) -> bool:
    shared = own.keys() & other.keys()
    return sum(own[series] for series in shared) < _DAMPED * sum(other[series] for series in shared)


def _mean_cycle(times: Floats, means: Floats, period: float, most: int = 1000) -> tuple[Floats, Floats]:
    """A series averaged over its cycles, at evenly spaced phases."""
    gap = np.median(np.diff(times)) if len(times) > 1 else period
    phases = times[0] + np.linspace(0, period, np.clip(round(period / gap), 1, most), endpoint=False)
    distance = np.abs((times - phases[:, None] + period / 2) % period - period / 2)
    weights = np.maximum(1 - distance * len(phases) / period, 1e-9)
    return phases, weights @ means / weights.sum(axis=1)


def _swings(cycle: Floats) -> Floats:
    """The distance that values travel round a cycle (the last axis), in full swings: 1 for a single peak."""
    travel = np.abs(cycle - np.roll(cycle, 1, axis=-1)).sum(axis=-1)
    return travel / (2 * np.ptp(cycle, axis=-1) + 1e-300)


def idealised(cells: Cells, rhythms: dict[int, Rhythm]) -> Cells:
    """The cells with each rhythm averaged over its cycles, and carried on for one more."""
    parts = []
    for experiment, series in np.unique([cells.experiment, cells.series_of], axis=1).T:
        own = (cells.experiment == experiment) & (cells.series_of == series)
        times, means = cells.time[own], cells.means[own]
        if experiment in rhythms:
            period = rhythms[experiment].period
            phases, cycle = _mean_cycle(times, means, period)
            times = np.append(times, times[-1] + np.linspace(0, period, len(phases) + 1)[1:])
            means = np.interp(times, phases, cycle, period=period)
        parts.append((np.full(len(times), experiment), np.full(len(times), series), times, means))
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


class RhythmTest(NamedTuple):
    """Runs past the end of the data, for ensembles of z (member, unknown)."""

    free_run: FreeRun
    pace: Pace
    rhythms: dict[int, Rhythm]

    def _run(self, experiment: int, z: Floats, cycles: Floats) -> tuple[Floats, Floats]:
        """The markings (member, time, state) and series (member, series, time), `cycles` after the data end."""
        free_run = self.free_run
        times = np.maximum(0, free_run.data.times[experiment][-1] + self.rhythms[experiment].period * cycles)
        return free_run.sample(experiment, z, self.pace, times)

    def residuals(self, z: Floats, cycles: tuple[int, ...]) -> Floats:
        """The depth of extra dips in the last measured cycle, and how far each state has drifted `cycles` later."""
        last = np.arange(1 - _SAMPLES, 1) / _SAMPLES
        later = np.add.outer(cycles, last[:: _SAMPLES // _PHASES]).ravel()
        found = []
        for experiment, rhythm in self.rhythms.items():
            markings, series = self._run(experiment, z, np.append(last, later))
            with np.errstate(all="ignore"):
                before = np.tile(markings[:, : _SAMPLES : _SAMPLES // _PHASES], (1, len(cycles), 1))
                level = np.abs(markings).max(axis=1, keepdims=True) + 1e-300
                found.append(((markings[:, _SAMPLES:] - before) / (_DRIFT * level)).reshape(len(z), -1))
                found.append(np.maximum(0, _swings(series[:, :, :_SAMPLES]) - rhythm.peaks) / _DIP)
        return np.hstack(found)

    def passes(self, z: Floats) -> tuple[Mask, Mask]:
        """Whether each member has the data's period twenty cycles on, and whether it has no extra peaks too."""
        lasting, plain = np.ones(len(z), bool), np.ones(len(z), bool)
        for experiment, (_, peaks) in self.rhythms.items():
            series = self._run(experiment, z, np.arange(8 * _SAMPLES, 20 * _SAMPLES) / _SAMPLES)[1]
            with np.errstate(invalid="ignore"):
                lasting &= np.abs(repeat_time(series, 1 / _SAMPLES, tolerance=0.05) - 1) < _SAME_PERIOD
                lasting &= is_sustained(series, 0.1)
                plain &= (_swings(series[:, :, -_SAMPLES:]) < peaks + 3 * _DIP).all(axis=1)
        return lasting, lasting & plain
