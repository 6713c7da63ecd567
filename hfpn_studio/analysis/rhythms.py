"""Periods of oscillation."""

import numpy as np

from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.model import Formula
from hfpn_studio.simulation.trajectory import Trajectory

_FLAT = 1e-3  # a swing below this share of the level is no rhythm


def mean_period(times: Floats, values: Floats) -> Floats:
    """The mean length of the cycles in `values` (member, time).

    A cycle runs from one rise through the upper quarter of the range to the next, with a fall through the
    lower quarter between, so a shoulder does not count as a peak. It is NaN with fewer than two rises.
    """
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    top = high - (high - low) / 4
    side = (values > top).astype(np.int8) - (values < low + (high - low) / 4)
    index = np.arange(values.shape[1])
    last_side = np.take_along_axis(side, np.maximum.accumulate(np.where(side != 0, index, 0), axis=1), axis=1)
    rises = (side[:, 1:] == 1) & (last_side[:, :-1] == -1)
    members, count = np.arange(len(values)), rises.sum(axis=1)

    def moment(at: np.ndarray) -> Floats:
        before, after = values[members, at], values[members, at + 1]
        return times[at] + (times[at + 1] - times[at]) * (top[:, 0] - before) / (after - before)

    with np.errstate(all="ignore"):
        first, last = moment(rises.argmax(axis=1)), moment(rises.shape[1] - 1 - rises[:, ::-1].argmax(axis=1))
        return np.where(count > 1, (last - first) / (count - 1), np.nan)


def is_sustained(values: Floats, tolerance: float) -> Mask:
    """Whether each member swings as widely in the second half of its run as in the first."""
    early, late = (np.ptp(half, axis=1) for half in np.array_split(values, 2, axis=1))
    return (late > _FLAT * np.abs(values).max(axis=1)) & (np.abs(late - early) <= tolerance * late)


def settled_period(run: Trajectory, *names: Formula) -> float | None:
    """The period over the second half of a single run, or None if it has no lasting rhythm there.

    It is read from the entity, or the one of `names` (entities or formulas), that swings most for its level.
    """
    if run.is_ensemble:
        raise HfpnError("settled_period reads a single run. Simulate one member at a time.")
    late = run.times >= run.times[-1] / 2
    each = [
        run[name] if isinstance(name, str) and name in run else run.evaluate(name)
        for name in names or run.names
    ]
    if not each or late.sum() < 4:
        return None
    values = max(each, key=lambda own: np.ptp(own[late]) / (np.abs(own).max() or 1.0))[None, late]
    period = mean_period(run.times[late], values)[0]
    return float(period) if is_sustained(values, 0.5)[0] and np.isfinite(period) else None
