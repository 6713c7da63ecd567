"""Loading ensemble members into the lanes of a workspace, and reading how they ended."""

import math

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import call, inner
from hfpn_studio.simulation import jumps
from hfpn_studio.simulation.randomness import seed_lane
from hfpn_studio.simulation.workspace import (
    ATTENTION,
    BAD_INPUT,
    BAD_START,
    FAULT,
    INPUTS,
    NOT_FINITE,
    Plan,
    fail,
    fill_row,
)


@inner
def load_defaults(w: Floats, defaults: Floats) -> None:
    for index in range(len(defaults)):
        fill_row(w, INPUTS + index, defaults[index])


@inner
def load_members(plan: Plan, w: Floats, rows: Ints, columns: Floats, first: int) -> None:
    """Start the members from `first` on. `columns` (row, member) overrides inputs, and then states.

    Spare lanes repeat the last member.
    """
    last = columns.shape[1] - 1
    for row in range(INPUTS):
        fill_row(w, row, 0.0)
    for index in range(len(rows)):
        for lane in range(w.shape[1]):
            value = columns[index, min(first + lane, last)]
            w[INPUTS + rows[index], lane] = value
            if not math.isfinite(value):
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
def start_jumps(
    plan: Plan, table: Ints, w: Floats, queue: Floats, streams: np.ndarray, seed: int, first: int
) -> None:
    for lane in range(w.shape[1]):
        seed_lane(streams, lane, seed, first + lane)
        jumps.reset(plan, table, w, queue, streams, lane)


@inner
def check_finite(plan: Plan, w: Floats, lane: int) -> None:
    for state in range(plan.states):
        if not math.isfinite(w[plan.x + state, lane]):
            fail(w, lane, NOT_FINITE, -1)
