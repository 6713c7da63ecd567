"""Among fits that the data cannot tell apart, the preference for one whose rhythm lasts.

Two cycles of data can be matched while hidden entities drift, so that the net goes on to another period
or stops. Nothing in the data speaks for that drift. These residuals measure it, so that a search can
remove it where that costs next to nothing in the posterior.
"""

import numpy as np

from hfpn_studio.analysis.rhythms import is_sustained, repeat_time
from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.estimation.free_run import FreeRun, Pace, Values
from hfpn_studio.estimation.measurements import Cells

_PHASES = 6
_SAME_PERIOD = 0.025
_TOLERANCE = 0.3  # of each state's level


def rhythms_in_data(free_run: FreeRun, imposed: float | None) -> dict[int, float]:
    """For each experiment whose measurements repeat, the time after which they do."""
    data, periods = free_run.data, {}
    for index, measured in enumerate(data.times):
        if free_run.experiments[index].start == "settled" or len(measured) < 8:
            continue
        times, spacing = np.linspace(measured[0], measured[-1], 512, retstep=True)
        cells = [
            (data.experiment == index) & (data.series_of == series) for series in range(len(data.series))
        ]
        values = np.array([[np.interp(times, data.time[own], data.means[own]) for own in cells if own.any()]])
        period = imposed or repeat_time(values, float(spacing), tolerance=0.3)[0]
        if period >= 3 * np.median(np.diff(measured)):
            periods[index] = float(period)
    return periods


def idealised(cells: Cells, periods: dict[int, float]) -> Cells:
    """The cells with each rhythm averaged over its cycles, and carried on for one more."""
    parts = []
    for experiment, series in np.unique([cells.experiment, cells.series], axis=1).T:
        own = (cells.experiment == experiment) & (cells.series == series)
        times, means = cells.time[own], cells.mean[own]
        if experiment in periods:
            period, gap = periods[experiment], np.median(np.diff(times)) if len(times) > 1 else np.inf
            carried = np.append(times, times[-1] + gap * np.arange(1, 1 + period / gap))
            phases = np.linspace(0, period, 1 + max(1, round(period / gap)))[:-1] + times[0]
            distance = np.abs((times - phases[:, None] + period / 2) % period - period / 2)
            weights = np.maximum(1 - distance * len(phases) / period, 1e-9)
            times, means = (
                carried,
                np.interp(carried, phases, weights @ means / weights.sum(axis=1), period=period),
            )
        parts.append((np.full(len(times), experiment), np.full(len(times), series), times, means))
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


class Drift:
    """How far each state is, `cycles` periods on, from where it was in the last measured cycle."""

    def __init__(
        self, free_run: FreeRun, pace: Pace, periods: dict[int, float], cycles: tuple[int, ...], weight: float
    ) -> None:
        self._tolerance = _TOLERANCE / weight**0.5
        self._free_run, self._pace, self._periods, self._cycles = free_run, pace, periods, cycles

    def __call__(self, values: Values) -> Floats:
        free_run, residuals = self._free_run, []
        for index, period in self._periods.items():
            phases = np.add.outer((0, *self._cycles), np.arange(1 - _PHASES, 1) / _PHASES)
            times = np.maximum(0, free_run.data.times[index][-1] + period * phases.ravel())
            batch = free_run.batch(index, values, self._pace)._replace(
                times=times, recorded=free_run.engine.every_state
            )
            markings = free_run.run(batch, self._pace).markings
            markings = markings.reshape(len(markings), *phases.shape, -1)
            with np.errstate(all="ignore"):
                level = np.abs(markings).max(axis=(1, 2), keepdims=True) + 1e-300
                residuals.append(
                    ((markings[:, 1:] - markings[:, :1]) / (self._tolerance * level)).reshape(
                        len(markings), -1
                    )
                )
        return np.hstack(residuals)


def lasts(free_run: FreeRun, pace: Pace, periods: dict[int, float], z: Floats) -> Mask:
    """Whether the run at each z (member, unknown) still has the data's rhythm twenty cycles after they end."""
    values, lasting = Values(free_run.unknowns.names, np.exp(z).T), np.ones(len(z), bool)
    for index, period in periods.items():
        times, spacing = np.linspace(8 * period, 20 * period, 12 * 48, retstep=True)
        batch = free_run.batch(index, values, pace)._replace(times=free_run.data.times[index][-1] + times)
        observed = free_run.read(free_run.observed, batch, free_run.run(batch, pace))
        with np.errstate(invalid="ignore"):
            lasting &= (
                np.abs(repeat_time(observed, float(spacing), tolerance=0.05) / period - 1) < _SAME_PERIOD
            )
            lasting &= is_sustained(observed, 0.1) & (np.ptp(observed, axis=2) > 0).all(axis=1)
    return lasting
