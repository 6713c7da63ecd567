"""Periods of oscillation."""

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.model import Formula
from hfpn_studio.simulation.trajectory import Trajectory

_FLAT = 1e-3  # a swing below this share of the level is no rhythm
_LONGEST_LAG = 0.7  # of the window
_PROMINENT = 0.3  # the share of the whole swing by which a peak stands out, and a shoulder does not


def repeat_time(values: Floats, spacing: float, tolerance: float) -> Floats:
    """The shortest lag after which evenly spaced `values` (member, series, time) repeat; NaN if none does.

    They repeat where the mean square of their change over the lag has a minimum below `tolerance` times
    its mean over the shorter lags (the YIN rule). Unlike counting peaks, this is not fooled by a shoulder.
    """
    count = values.shape[2]
    lags = np.arange(int(_LONGEST_LAG * count))
    with np.errstate(all="ignore"):
        centred = values - values.mean(axis=2, keepdims=True)
        centred /= centred.std(axis=2, keepdims=True) + 10 * _FLAT * np.abs(values).max(axis=2, keepdims=True) + 1e-300
        spectrum = np.square(np.abs(np.fft.rfft(centred, 2 * count))).sum(axis=1)
        energy = np.cumsum(np.square(centred).sum(axis=1), axis=1)
        ends = energy[:, count - 1 - lags] + energy[:, -1:] - np.where(lags > 0, energy[:, lags - 1], 0)
        change = (ends - 2 * np.fft.irfft(spectrum)[:, lags]) / (count - lags)
        usual = np.cumsum(change, axis=1) / (lags + 1)
        before, at, after = change[:, :-2], change[:, 1:-1], change[:, 2:]
        shift = (before - after) / (2 * (before + after - 2 * at))
        dips = (at < before) & (at <= after) & (at - (before - after) * shift / 4 < tolerance * usual[:, 1:-1])
        first = dips.argmax(axis=1)
        return np.where(dips.any(axis=1), (first + 1 + shift[np.arange(len(values)), first]) * spacing, np.nan)


def is_sustained(values: Floats, tolerance: float) -> Mask:
    """Whether each member of `values` (member, series, time) swings as widely in its second half as in its first."""
    level = np.abs(values).max(axis=2) + 1e-300
    early, late = ((np.ptp(half, axis=2) / level).sum(axis=1) for half in np.array_split(values, 2, axis=2))
    return (late > _FLAT) & (np.abs(late - early) <= tolerance * late)


def peak_times(times: Floats, values: Floats) -> Floats:
    """When evenly spaced values have their main peaks. Those of a rhythm that has faded do not count."""
    from scipy.signal import find_peaks  # slow to import

    if not np.isfinite(values).all() or np.ptp(values) <= _FLAT * np.abs(values).max():
        return times[:0]
    return times[find_peaks(values, prominence=_PROMINENT * np.ptp(values))[0]]


def settled_period(run: Trajectory, *names: Formula) -> float | None:
    """The period over the second half of a single run, or None if it has no lasting rhythm there.

    It is read from all entities together, or from the entities and formulas in `names`.
    """
    if run.is_ensemble:
        raise HfpnError("settled_period reads a single run. Simulate one member at a time.")
    times, spacing = np.linspace(run.times[-1] / 2, run.times[-1], max(16, len(run.times) // 2), retstep=True)
    each = [run[name] if isinstance(name, str) and name in run else run.evaluate(name) for name in names or run.names]
    values = np.array([[np.interp(times, run.times, own) for own in each]]).reshape(1, -1, len(times))
    period = repeat_time(values, float(spacing), tolerance=0.25)[0]
    return float(period) if np.isfinite(period) and is_sustained(values, 0.1)[0] else None
