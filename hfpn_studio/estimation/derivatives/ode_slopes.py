"""Exact slopes of the predictions under error control, through any rests before each experiment."""

from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.estimation.derivatives.readout import Readout, Tangents
from hfpn_studio.estimation.problems.conditions import laws_of, reached
from hfpn_studio.estimation.problems.free_run import FreeRun, Pace, Values
from hfpn_studio.simulation.engine import Batch
from hfpn_studio.simulation.gradients import Gradients


class _Rest(NamedTuple):
    markings: Floats  # (member, state)
    slopes: Floats  # (member, state, direction)
    unknowns: Ints


class OdeSlopes:
    """A run carries tangents only for the unknowns that act on it. Scales, offsets and noise levels need none.

    Safe to share among threads.
    """

    def __init__(self, free_run: FreeRun) -> None:
        self._free_run, self._readout = free_run, Readout(free_run)
        equations, names = free_run.equations, free_run.unknowns.names
        inputs, slot_of, laws = equations.structure.inputs, equations.input_index, laws_of(equations.structure)
        self._directions: list[list[Ints]] = []  # of each stage of each experiment
        varying: set[int] = set()
        for experiment, stages in enumerate(free_run.stages):
            acting: set[int] = set()
            self._directions.append([])
            for stage, fixed in enumerate(stages):
                sources = free_run.sources(experiment, names, stage)
                known = dict(zip(inputs, equations.defaults.tolist(), strict=True))
                known |= {inputs[slot_of[name]]: value for name, value in fixed.items()}
                read = reached(laws, known, {inputs[slot_of[name]] for name in sources})
                sources = {name: position for name, position in sources.items() if inputs[slot_of[name]] in read}
                varying |= {slot_of[name] for name in sources}
                acting |= set(sources.values())
                self._directions[-1].append(np.array(sorted(acting), np.int64))
        self._varying, self.exact = sorted(varying), True  # until differences have stood in
        states = [equations.structure.states[state].symbol for state in self._readout.recorded]
        self._gradients = Gradients(free_run.engine, self._varying, states)

    def __call__(self, z: Floats, pace: Pace) -> tuple[Floats, Floats]:
        """As `Readout`, for z (member, unknown). NaN in an experiment whose run fails."""
        free_run, theta, runs = self._free_run, self._free_run.unknowns.theta(z), []
        rests: dict[str, _Rest] = {}
        for experiment, stages in enumerate(free_run.stages):
            rest, directions = None, self._directions[experiment]
            for stage in range(len(stages) - 1):
                if (key := repr(stages[: stage + 1])) not in rests:
                    found = self._gradients.settle(*self._seeded(experiment, stage, theta, pace, rest), stop=pace.stop)
                    self.exact &= found.exact
                    rests[key] = _Rest(found.values, found.slopes, directions[stage])
                rest = rests[key]
            run = self._gradients.run(*self._seeded(experiment, -1, theta, pace, rest), stop=pace.stop)
            self.exact &= run.exact
            runs.append(Tangents(run.values, run.slopes, directions[-1]))
        return self._readout(theta, runs)

    def _seeded(
        self, experiment: int, stage: int, theta: Floats, pace: Pace, rest: _Rest | None
    ) -> tuple[Batch, Floats]:
        free_run, directions = self._free_run, self._directions[experiment][stage]
        names = free_run.unknowns.names
        batch = free_run.stage_batch(experiment, stage, Values(names, theta.T), pace)
        sources = np.array(list(free_run.sources(experiment, names, stage).values()), np.int64)
        along = (sources[:, None] == directions) & np.isin(batch.rows[: len(sources)], self._varying)[:, None]
        seeds = np.zeros((len(theta), len(batch.rows), len(directions)))
        seeds[:, : len(sources)] = along * free_run.unknowns.slopes(theta)[:, None, directions]
        if rest is None:
            return batch, seeds
        carried = np.flatnonzero(free_run.carried_into(experiment, stage))
        inherited = np.zeros((len(theta), len(carried), len(directions)))
        inherited[:, :, np.searchsorted(directions, rest.unknowns)] = rest.slopes[:, carried]
        rows = np.append(batch.rows, len(free_run.equations.defaults) + carried)
        columns = np.vstack([batch.columns, rest.markings.T[carried]])
        return batch._replace(rows=rows, columns=columns), np.hstack([seeds, inherited])
