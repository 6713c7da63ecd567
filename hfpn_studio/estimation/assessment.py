"""How one set of values compares with the data. Every figure is that of the free-running simulation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hfpn_studio.analysis.rhythms import settled_period
from hfpn_studio.arrays import Floats, Mask
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.free_run import FreeRun, Pace, Values
from hfpn_studio.simulation.engine import Batch
from hfpn_studio.simulation.trajectory import Trajectory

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
        self._batches = [free_run.batch(index, given, self._pace) for index in range(len(free_run.experiments))]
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
        failure = self._run(batch, batch.times).failure(0) or (
            f"What series {free_run.data.series[free_run.data.series_of[cell]]!r} observes is not finite at time "
            f"{free_run.data.time[cell]:g}. Check its formula for a division by zero or the logarithm of 0."
        )
        several = len(free_run.experiments) > 1
        raise HfpnError(f"In experiment {free_run.experiments[index].name!r}: {failure}" if several else failure)

    def _run(self, batch: Batch, times: Floats) -> Trajectory:
        engine = self._free_run.engine
        batch = batch._replace(times=times, recorded=engine.every_state)
        return Trajectory(engine, batch, self._free_run.run(batch, self._pace), is_ensemble=False)

    @cached_property
    def trajectories(self) -> list[Trajectory]:
        """Each experiment's run, in the net's units, from time 0 to its last measurement."""
        runs, step = [], self._pace.step
        for batch in self._batches:
            end = batch.times[-1]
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
            for number, (series, formula) in enumerate(zip(data.series, data.formulas, strict=True)):
                own = ((data.experiment == index) & (data.series_of == number))[data.cell]
                if own.any():
                    measured = data.time[data.cell[own]] + self._origin, data.values[own], data.repeated[own]
                    simulated = run.times + self._origin, run.evaluate(formula) * self.scales[series]
                    curves.append(Curve(series, str(data.observe[series]), conditions.name, *measured, *simulated))
        return curves

    @cached_property
    def period(self) -> float | None:
        """The period that the first experiment settles to if it runs on, or None if it has no lasting rhythm."""
        run = self._run(self._batches[0], np.linspace(0, _PERIOD_SPANS * self._free_run.data.span, 4001))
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
