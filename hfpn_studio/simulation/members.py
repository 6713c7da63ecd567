"""Loading ensemble members into the lanes of a workspace, and reading how they ended."""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import call, inlined, inner, prefetch, unsigned
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.randomness import seed_lane
from hfpn_studio.simulation.step_control import resolution
from hfpn_studio.simulation.workspace import (
    ATTENTION,
    BAD_INPUT,
    BAD_START,
    CURSOR,
    DT,
    FAULT,
    INPUTS,
    NOT_FINITE,
    NOW,
    Plan,
    fail,
    fill_row,
)


@inner
def load_defaults(w: Floats, defaults: Floats) -> None:
    for index in range(len(defaults)):
        fill_row(w, INPUTS + index, defaults[index])


@inlined
def load_members(plan: Plan, w: Floats, rows: Ints, columns: Floats, first: int, step: float) -> None:
    """Start the members from `first` on. `columns` (row, member) overrides inputs, and then states.

    Spare lanes repeat the last member.
    """
    last = columns.shape[1] - 1
    for control in range(INPUTS):
        fill_row(w, control, 0.0)
    fill_row(w, DT, step)
    for index in range(len(rows)):
        row, finite = unsigned(INPUTS + rows[index]), True
        for lane in range(w.shape[1]):
            w[row, lane] = value = columns[index, unsigned(min(first + lane, last))]
            finite &= abs(value) < math.inf
        prefetch(columns, index * (last + 1) + first + 15)
        for lane in range(0 if finite else w.shape[1]):
            if not math.isfinite(w[row, lane]):
                w[FAULT, lane] = BAD_INPUT
    call(plan.start, w, 1)
    for index in range(len(rows)):
        if INPUTS + rows[index] >= plan.x:
            for lane in range(w.shape[1]):
                w[INPUTS + rows[index], lane] = columns[index, min(first + lane, last)]
    for lane in range(w.shape[1]):
        if w[ATTENTION, lane] != 0:
            fail(w, lane, BAD_START, -1)


@inner
def start_jumps(plan: Plan, table: Ints, w: Floats, queue: Floats, streams: np.ndarray, seed: int, first: int) -> None:
    for lane in range(w.shape[1]):
        seed_lane(streams, lane, seed, first + lane)
        jumps.reset(plan, table, w, queue, streams, lane)


@inlined
def check_finite(plan: Plan, w: Floats, lane: int) -> None:
    finite = True
    for state in range(plan.states):
        finite &= abs(w[unsigned(plan.x + state), lane]) < math.inf
    if not finite:
        fail(w, lane, NOT_FINITE, -1)


@inner
def finish_member(plan: Plan, w: Floats, times: Floats, recorded: Ints, out: Floats, lane: int, span: float) -> int:
    """Under error control: fill the outputs that a lane did not reach, and return its fault.

    A rate need not exist after the last output: sqrt(1 - time) can run until 1.
    """
    fault = 0
    for k in range(int(w[CURSOR, lane]), len(times)):
        reached = w[FAULT, lane] == NOT_FINITE and times[k] <= w[NOW, lane] + 4 * resolution(times[k], span)
        fault = 0 if reached else int(w[FAULT, lane])
        for column in range(len(recorded)):
            out[k, column] = w[plan.x + recorded[column], lane] if reached else math.nan
    return fault
