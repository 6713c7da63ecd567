"""What a member takes from one piece of a run to the next: its states, its clocks and its pending events."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.native import inner, unsigned
from hfpn_studio.errors import HfpnError
from hfpn_studio.simulation.workspace import DUE, QUEUE_FULL, fail

_PENDING = (4, 16, 64, 256, 1024)  # rows of the queue


class Piece(NamedTuple):
    markings: Floats  # (member, time, recorded state); NaN for a member that has failed
    carried: Floats  # (row, member): the states first, and then the clocks and the pending events


def kept_rows(structure: Structure, places: Mapping[str, int], *more: int) -> Ints:
    timed = len(structure.events) + len(structure.timed)
    kept = [*range(places["x"], places["x"] + len(structure.states)), *[DUE] * bool(timed), *more]
    kept += [places[block] + jump for block in ("was_active", "clock") for jump in range(timed)]
    return np.array(kept, np.int64)


def rooms(structure: Structure, kept: Ints, before: Floats, faults: Ints) -> Iterator[Floats]:
    """Ever more room for what is carried, while the `faults` say that it was too little. Each run is the same."""
    slot = max((2 + len(event.changes) for event in structure.events), default=0)
    for slots in _PENDING:
        yield np.empty((max(len(kept) + slots * slot, len(before)), len(faults)))
        if not (faults == QUEUE_FULL).any():
            return
    raise HfpnError(f"Over {_PENDING[-1] - 1} firings of events were pending at a measurement. Shorten the delays.")


def finished(structure: Structure, out: Floats, after: Floats, faults: Ints) -> Piece:
    """From the outputs (time, state, member)."""
    if faults.any():
        out[:, :, np.flatnonzero(faults)] = after[: len(structure.states), faults != 0] = np.nan
    return Piece(out[:, :, : len(faults)].transpose(2, 0, 1), after)


@inner
def resume(w: Floats, queue: Floats | None, kept: Ints, before: Floats, first: int) -> None:
    """The waiting times of random processes have no memory, so each copy of a member draws its own."""
    last = before.shape[1] - 1
    for index in range(len(kept)):
        for lane in range(w.shape[1]):
            w[unsigned(kept[index]), lane] = before[index, unsigned(min(first + lane, last))]
    if queue is not None:
        for index in range(len(before) - len(kept)):
            for lane in range(w.shape[1]):
                slot, column = divmod(index, queue.shape[2])
                queue[lane, slot, column] = before[len(kept) + index, min(first + lane, last)]


@inner
def keep(w: Floats, queue: Floats | None, kept: Ints, after: Floats, first: int) -> None:
    count = min(w.shape[1], after.shape[1] - first)
    for index in range(len(kept)):
        for lane in range(count):
            after[index, unsigned(first + lane)] = w[unsigned(kept[index]), lane]
    if queue is not None:
        for lane in range(count * (len(after) > len(kept))):
            if (queue[lane, 0, 0] + 1) * queue.shape[2] > len(after) - len(kept):
                fail(w, lane, QUEUE_FULL, -1)
            for index in range(len(after) - len(kept)):
                slot, column = divmod(index, queue.shape[2])
                after[len(kept) + index, first + lane] = queue[lane, slot, column]
