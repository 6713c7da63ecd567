"""Settled starts: the steady state of a net, or the point on its limit cycle that fits an experiment best.

The net runs through negative times up to 0, so a light/dark cycle entrains it and a later pulse has not begun.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from hfpn_studio.analysis.rhythms import is_sustained, repeat_time
from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.expressions import evaluate
from hfpn_studio.expressions.tree import TIME, dependents
from hfpn_studio.simulation.engine import Batch, Engine
from hfpn_studio.simulation.trajectory import look_up

_LENGTHS = [4**power for power in range(2, 12)]  # in spans of the data, tried in turn until a member has settled
_PATIENCE = 1024  # spans, beyond which only a slow creep is followed, and on a grid only for so many steps:
_MOST_STEPS = 2**19
_WINDOW = 6  # spans in which that is judged
_SAMPLES = 1024
_STEADY = 1e-6
_PHASES = 16
_MOST_NUMBERS = 2**24  # in the windows held at once
_CACHED = 16  # members judged at once, which is several times faster while their windows fit in the cache


class Settler:
    def __init__(self, engine: Engine, span: float, longest: int = _LENGTHS[-1]) -> None:
        self._engine, self._span = engine, span
        self._lengths = [length for length in _LENGTHS if length <= longest]
        self._times = np.linspace(-_WINDOW * span, 0, _SAMPLES)
        self._state_rows = len(engine.equations.defaults) + engine.every_state
        structure = engine.equations.structure
        laws = [flow.rate for flow in structure.flows] + [jump.active for jump in structure.jumps]
        timed = dependents(laws, {TIME})
        self._timed_laws = [law for law in laws if law in timed]

    def is_driven(self, batch: Batch, window: Floats) -> Mask:
        """Whether an input acts on each member before time 0. It then sets the phase, which is not estimated."""
        driven, batch = np.zeros(len(window), bool), batch._replace(recorded=self._engine.every_state)
        times = self._times[:-1]
        for law in self._timed_laws:
            now, other = (
                evaluate(law, partial(look_up, self._engine, batch._replace(times=moments), window[:, :-1]))
                for moments in (times, times[::-1])
            )
            driven |= (now != other).any(axis=-1)
        return driven

    def settled(self, batch: Batch, stop: Ints, mismatch: Callable[[Batch], Floats]) -> Batch:
        """The batch, started from where each member settles. `mismatch` judges trial phases."""
        members = batch.columns.shape[1]
        size = max(1, _MOST_NUMBERS // (_SAMPLES * max(1, len(self._state_rows))))
        markings = []
        for first in range(0, members, size):
            part = batch._replace(columns=np.ascontiguousarray(batch.columns[:, first : first + size]))
            window, periods, _ = self.approach(part, stop)
            marking = window[:, -1].copy()
            cycling = np.flatnonzero(np.isfinite(periods) & ~self.is_driven(part, window))
            if cycling.size:
                rhythmic = part._replace(columns=part.columns[:, cycling])
                marking[cycling] = self._best_phase(rhythmic, window[cycling], periods[cycling], mismatch)
            markings.append(marking)
        return self.started(batch, np.concatenate(markings))

    def approach(self, batch: Batch, stop: Ints) -> tuple[Floats, Floats, Mask]:
        """The markings (member, time, state) just before time 0, their periods, and which members never settled."""
        members = batch.columns.shape[1]
        window, periods = np.empty((members, _SAMPLES, len(self._state_rows))), np.full(members, np.nan)
        unsettled, moving = np.ones(members, bool), np.ones(members, bool)  # moving: still being followed
        for length in self._lengths:
            columns = np.ascontiguousarray(batch.columns[:, moving])
            run = batch._replace(
                times=self._times, columns=columns, recorded=self._engine.every_state, begin=-length * self._span
            )
            window[moving] = found = self._engine.run(run, stop=stop).markings
            judged = [self._ending(found[first : first + _CACHED]) for first in range(0, len(found), _CACHED)]
            periods[moving], unsettled[moving] = map(np.concatenate, zip(*judged, strict=True))
            moving &= unsettled
            if length >= _PATIENCE:
                creeping = (
                    np.ptp(window, axis=1) <= 1.01 * np.abs(window[:, -1] - window[:, 0]) + 1e-6 * np.abs(window[:, 0])
                ).all(axis=1)
                moving &= creeping & (batch.step is None or 4 * length * self._span / batch.step <= _MOST_STEPS)
            if not moving.any() or stop[0]:
                break
        return window, periods, unsettled

    def _ending(self, window: Floats) -> tuple[Floats, Mask]:
        """Each member's period, or NaN, and whether it has neither that nor a steady state."""
        series, periods = np.ascontiguousarray(window.transpose(0, 2, 1)), np.full(len(window), np.nan)
        with np.errstate(all="ignore"):
            low, high = series.min(axis=2), series.max(axis=2)
            level = np.maximum(high, -low)
            swing = (high - low) / (level + 1e-6 * level.max(axis=1, keepdims=True, initial=0) + 1e-300)
            if (sustained := is_sustained(series, 0.01)).any():
                periods[sustained] = repeat_time(series[sustained], self._times[1] - self._times[0], tolerance=0.01)
        return periods, np.isnan(periods) & (swing.max(axis=1, initial=0) > _STEADY)

    def lead_in(self, batch: Batch) -> Batch:
        """The batch as one run from long before time 0."""
        return batch._replace(begin=-_PATIENCE * self._span)

    def started(self, batch: Batch, markings: Floats) -> Batch:
        return batch._replace(
            rows=np.append(batch.rows, self._state_rows), columns=np.vstack([batch.columns, markings.T])
        )

    def _at(self, window: Floats, bounds: tuple[Floats, Floats], moments: Floats) -> Floats:
        """The markings (member, trial, state) at `moments` (member, trial), by cubic interpolation."""
        position = np.clip((moments - self._times[0]) / (self._times[1] - self._times[0]), 1, _SAMPLES - 2.000001)
        index, members = position.astype(np.int64), np.arange(len(window))[:, None]
        s = (position - index)[:, :, None]
        a, b, c, d = (window[members, index + shift] for shift in (-1, 0, 1, 2))
        cubic = b + s * (c - a / 3 - b / 2 - d / 6 + s * ((a + c) / 2 - b + s * ((b - c) / 2 + (d - a) / 6)))
        smooth = np.clip(cubic, *bounds)
        return np.where(self._engine.flowing, smooth, b)

    def _best_phase(self, batch: Batch, window: Floats, periods: Floats, mismatch: Callable[[Batch], Floats]) -> Floats:
        """Scan one cycle, and then close in on the best phase with parabolas."""
        members, bounds = np.arange(len(window)), (window.min(axis=1, keepdims=True), window.max(axis=1, keepdims=True))

        def judge(moments: Floats) -> Floats:
            trials = batch._replace(columns=np.repeat(batch.columns, moments.shape[1], axis=1))
            markings = self._at(window, bounds, moments).reshape(moments.size, -1)
            return mismatch(self.started(trials, markings)).reshape(moments.shape)

        moments = -periods[:, None] * (0.25 + np.arange(_PHASES) / _PHASES)
        best, gap = moments[members, judge(moments).argmin(axis=1)], periods / _PHASES / 2
        for _ in range(3):
            before, at, after = judge(best[:, None] + gap[:, None] * np.array([-1, 0, 1])).T
            bend = before + after - 2 * at
            shift = np.where(bend > 0, (before - after) / (2 * np.where(bend > 0, bend, 1)), np.sign(before - after))
            best, gap = best + gap * np.clip(shift, -1.5, 1.5), gap / 4
        return self._at(window, bounds, best[:, None])[:, 0]
