"""Ensembles of smooth nets in the limit of a vanishing step, on a fixed grid that keeps the lanes together.

The method is Ketcheson's (2008) strong-stability-preserving Runge-Kutta method of order four in ten stages.
Each stage is an Euler step of a sixth of the length, and the stages mix with positive weights. So it runs on
the kernels of the difference equations, and keeps their bounds and conserved sums.
"""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.lanes import load, store
from hfpn_studio.compiler.native import LANES, NO_DENORMALS, call, native, swap_float_mode, unsigned, with_lanes
from hfpn_studio.simulation.engine import GO_ON, Batch, Engine
from hfpn_studio.simulation.members import check_finite, load_defaults, load_members
from hfpn_studio.simulation.workspace import DT, FAULT, NOW, TICKS, TICKS_PER_UNIT, copy_rows, fill_row

STAGES_IN_A_STEP = 6  # in length; there are ten in number


def run_to_fourth_order(engine: Engine, batch: Batch, stop: Ints = GO_ON) -> Floats:
    """The markings (member, time, recorded state) of a net of flows, with NaN for a member that fails.

    No stage is longer than `batch.step`, and the steps land on the output times.
    """
    assert batch.step is not None and not engine.equations.structure.jumps
    compiled, members = engine.compiled(batch, LANES), batch.columns.shape[1]
    out = np.empty((len(batch.times), len(batch.recorded), members + -members % LANES))
    _run(
        compiled.plan, engine.workspace(compiled), engine.equations.defaults, batch.rows, batch.columns,
        STAGES_IN_A_STEP * batch.step, batch.times, batch.recorded, out, stop, (0,) * LANES,
    )  # fmt: skip
    return out[:, :, :members].transpose(2, 0, 1)


@native
def _run(
    plans: np.ndarray,
    w: Floats,
    defaults: Floats,
    rows: Ints,
    columns: Floats,
    longest: float,
    times: Floats,
    recorded: Ints,
    out: Floats,
    stop: Ints,
    each_lane: tuple[int, ...],
) -> None:
    w, plan, mode = with_lanes(w, each_lane), plans[0], swap_float_mode(NO_DENORMALS)
    load_defaults(w, defaults)
    for first in range(0, columns.shape[1], LANES):
        begin, stage = 0.0, longest
        load_members(plan, w, rows, columns, first, stage)
        fill_row(w, TICKS_PER_UNIT, 1.0)
        for k in range(len(times)):
            steps = math.ceil((times[k] - begin) / longest - 1e-9) + (0 < times[k] - begin <= 1e-9 * longest)
            length = (times[k] - begin) / (STAGES_IN_A_STEP * max(steps, 1))
            if (
                steps and abs(length - stage) > 1e-13 * stage
            ):  # the kernel that starts a run also folds Δt into the rates
                stage = length
                fill_row(w, DT, stage)
                fill_row(w, TICKS, stage)
                copy_rows(w, plan.x, plan.before, plan.states)
                call(plan.start, w, 1)
                copy_rows(w, plan.before, plan.x, plan.states)
            for step in range(steps):
                if stop[0]:
                    break
                now = begin / stage + STAGES_IN_A_STEP * step
                copy_rows(w, plan.x, plan.before, plan.states)
                fill_row(w, NOW, now)
                call(plan.advance, w, 5)
                for state in range(plan.states):
                    start, x = load(w, plan.before + state), load(w, plan.x + state)
                    store(start + 0.4 * (x - start), w, plan.x + state)
                    store(start + 0.9 * (x - start), w, plan.before + state)
                fill_row(w, NOW, now + 2)
                call(plan.advance, w, 5)
                for state in range(plan.states):
                    early = load(w, plan.before + state)
                    store(early + 0.6 * (load(w, plan.x + state) - early), w, plan.x + state)
            begin = times[k]
            for column in range(len(recorded)):
                store(load(w, plan.x + recorded[column]), out[k, column, unsigned(first) :])
        for lane in range(LANES):
            check_finite(plan, w, lane)
            for k in range(len(times) * (w[FAULT, lane] != 0)):
                for column in range(len(recorded)):
                    out[k, column, first + lane] = math.nan
    swap_float_mode(mode)
