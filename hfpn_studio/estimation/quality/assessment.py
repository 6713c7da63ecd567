"""How one set of values compares with the data. Every figure is that of the free-running simulation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hfpn_studio.analysis.rhythms import settled_period
from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace, Values
from hfpn_studio.expressions import evaluate, names_in
from hfpn_studio.simulation.engine import Batch
from hfpn_studio.simulation.trajectory import Trajectory, look_up

_MOST_OUTPUTS = 20_000
_PERIOD_SPANS = 20  # how far the run goes on, in spans of the data, to show whether it has a rhythm


@dataclass(frozen=True, eq=False)
class Curve:
    """One series in one experiment, in the table's units and the table's time."""

    series: str
    observes: str
    experiment: str
    data_times: Floats  # (point,): one for each replicate
    data: Floats
    repeated: Mask  # (point,): the copies that `period` adds
    times: Floats
    simulated: Floats


class Assessment:
    def __init__(self, free_run: FreeRun, values: dict[str, float], step: float | None, origin: float) -> None:
        self._free_run, self._origin, self._pace = free_run, origin, Pace(step)
        given = Values(list(values), np.array(list(values.values()), float).reshape(-1, 1))
        self._batches = free_run.batches(given, self._pace)
        self._given = given
        prediction = free_run.predict_from(self._batches, self._pace)
        if not np.isfinite(prediction.values).all():
            self._refuse(prediction.values[0])
        data, score = free_run.data, free_run.likelihood.score(prediction)
        self.score, self.log_likelihood = score, float(score.log_likelihood[0])
        self.r_squared, each = free_run.likelihood.r_squared(score, 0)
        self.r_squared_by_series = dict(zip(data.series, each.tolist(), strict=True))
        self.scales = dict(zip(data.series, score.scales[0].tolist(), strict=True))
        levels = np.bincount(data.series_of, score.noise[0]) / np.bincount(data.series_of)
        self.noise = dict(zip(data.series, levels.tolist(), strict=True))

    def _refuse(self, predicted: Floats) -> None:
        free_run = self._free_run
        cell = int(np.argmin(np.isfinite(predicted)))
        index = int(free_run.data.experiment[cell])
        batch = free_run.batch(index, self._given, self._pace, settle=False)
        if free_run.experiments[index].start == "settled":
            batch = free_run.settler.lead_in(batch)
        elif free_run.experiments[index].before:
            batch = self._batches[index]
        failure = (
            (self._restless(index) if free_run.experiments[index].before else "")
            or self._run(batch, batch.times).failure(0)
            or (
                f"What series {free_run.data.series[free_run.data.series_of[cell]]!r} observes is not finite at time "
                f"{free_run.data.time[cell]:g}. Check its formula for a division by zero or the logarithm of 0."
            )
        )
        several = len(free_run.experiments) > 1
        raise HfpnError(f"In experiment {free_run.experiments[index].name!r}: {failure}" if several else failure)

    def _restless(self, index: int) -> str:
        batch = self._batches[index]
        if not np.isnan(batch.columns[batch.rows >= len(self._free_run.equations.defaults)]).any():
            return ""
        return "The net does not come to rest under the conditions before the experiment. Check those, and its rates."

    def _run(self, batch: Batch, times: Floats, only_measured: bool = False) -> Trajectory:
        engine = self._free_run.engine
        batch = batch._replace(times=times, recorded=batch.recorded if only_measured else engine.every_state)
        outcome = self._free_run.run(batch, self._pace)
        markings = np.ascontiguousarray(outcome.markings)  # or it would hold on to a whole vector of members
        return Trajectory(engine, batch, outcome._replace(markings=markings), is_ensemble=False)

    @cached_property
    def trajectories(self) -> list[Trajectory]:
        """Each experiment's run, in the net's units, from time 0 to its last measurement."""
        runs, step = [], self._pace.step
        for batch, conditions in zip(self._batches, self._free_run.experiments, strict=True):
            end = batch.times[-1] or self._free_run.data.span * bool(conditions.before)  # so that a rest has a line
            if step is not None and end / step < _MOST_OUTPUTS:
                times = np.append(np.arange(math.ceil(end / step * (1 - 1e-12))) * step, end)
            else:
                times = np.union1d(np.linspace(0, end, 1001), batch.times)
            runs.append(self._run(batch, times))
        return runs

    @property
    def warnings(self) -> list[str]:
        """Those of the runs, each once."""
        return list(dict.fromkeys(warning for run in self.trajectories for warning in run.warnings))

    @cached_property
    def curves(self) -> list[Curve]:
        data, curves = self._free_run.data, []
        for index, (run, conditions) in enumerate(zip(self.trajectories, self._free_run.experiments, strict=True)):
            for number, series in enumerate(data.series):
                cells = np.flatnonzero((data.experiment == index) & (data.series_of == number))
                for alike, values in self._readings(index, number, cells):
                    own = np.isin(data.cell, alike)
                    measured = data.time[data.cell[own]] + self._origin, data.values[own], data.repeated[own]
                    simulated = run.times + self._origin, values * self.scales[series]
                    curves.append(Curve(series, str(data.observe[series]), conditions.name, *measured, *simulated))
        return curves

    def _readings(self, index: int, series: int, cells: Ints) -> Iterator[tuple[Ints, Floats]]:
        """The series along the experiment's run, once for each set of cells whose own values make it differ."""
        free_run, run = self._free_run, self.trajectories[index]
        data, columns = free_run.data, free_run.per_sample.columns
        tree = free_run.per_sample.applied(free_run.observed[series])
        if tree is free_run.observed[series] or not cells.size:
            yield from [(cells, run.evaluate(data.formulas[series]))] if cells.size else ()
            return
        batch = self._batches[index]._replace(times=run.times, recorded=free_run.engine.every_state)
        along = partial(look_up, free_run.engine, batch, free_run.run(batch, self._pace).markings)
        names = [name for name in names_in(tree) if name in columns]
        kinds, kind_of = np.unique([columns[name][cells] for name in names], axis=1, return_inverse=True)
        for number, kind in enumerate(kinds.T):
            own = dict(zip(names, kind, strict=True))
            values = evaluate(tree, lambda name: own[name] if name in own else along(name))  # noqa: B023
            yield cells[kind_of == number], np.broadcast_to(values, (1, len(run.times)))[0]

    @cached_property
    def period(self) -> float | None:
        """The period that the first experiment settles to if it runs on, or None if it has no lasting rhythm."""
        times = np.linspace(0, _PERIOD_SPANS * self._free_run.data.span, 4001)
        run = self._run(self._batches[0], times, only_measured=not self._free_run.per_sample.columns)
        if run.failed[0]:
            return None
        return settled_period(run, *self._free_run.data.formulas)

    @cached_property
    def unsettled(self) -> list[str]:
        """The experiments that should start settled, but whose runs were still drifting."""
        free_run, names = self._free_run, []
        for index, conditions in enumerate(free_run.experiments):
            if conditions.start == "settled":
                batch = free_run.batch(index, self._given, self._pace, settle=False)
                names += [conditions.name] * bool(free_run.settler.approach(batch, self._pace.stop)[2][0])
        return names
