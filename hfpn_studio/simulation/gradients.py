"""Runs under error control with their derivatives along many directions, for fits by Gauss-Newton."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.native import LANES, aligned_zeros
from hfpn_studio.expressions import Expr, evaluate
from hfpn_studio.simulation.engine import GO_ON, Batch, Engine
from hfpn_studio.simulation.ode.programs import compile_implicit
from hfpn_studio.simulation.ode.runs import RTOL, Carried, run_implicitly, workspace_of
from hfpn_studio.simulation.steady import at_rest, held_at, steady_markings
from hfpn_studio.simulation.trajectory import look_up
from hfpn_studio.simulation.workspace import HANDED_OVER

_SHIFT = 1e-3  # half the width of a difference, as a share of the value that moves most


class Derivatives(NamedTuple):
    """NaN for a member that failed. Unless they are `exact`, central differences stood in."""

    values: Floats
    slopes: Floats  # as `values`, with the direction last
    faults: Ints  # (member,)
    exact: bool


class Gradients:
    """Forward sensitivities of `trees` by the inputs `varying`, and by the states at the start.

    In each call, `seeds` (member, row, direction) says how the batch's columns change along each direction. The
    directions share the steps and the factorisation of the states, eight to a vector. Events and switches are
    differentiated, with their times. Differences stand in for timed and random processes, for events that are delayed
    or set each other off, and for a member that slides.

    Safe to share among threads.
    """

    def __init__(self, engine: Engine, varying: Sequence[int], trees: Sequence[Expr]) -> None:
        self._engine, self._trees = engine, tuple(trees)
        self._varying = tuple(map(int, varying))
        inputs, states = len(engine.equations.defaults), len(engine.every_state)
        self._slots = np.append(np.full(inputs, -1), engine.every_state)
        self._slots[list(self._varying)] = states + np.arange(len(self._varying))
        self._compiled, structure = {}, engine.equations.structure
        for own in {engine, held_at(engine, 0.0)} if not (structure.timed or structure.random) else ():
            self._compiled[own] = cache(
                partial(compile_implicit, own.equations.structure, 1, self._trees, self._varying)
            )

    def run(self, batch: Batch, seeds: Floats, stop: Ints = GO_ON) -> Derivatives:
        """Values are (member, time, tree)."""

        def plain(part: Batch) -> tuple[Floats, Ints]:
            part = part._replace(recorded=self._engine.every_state)
            outcome = self._engine.run(part, stop=stop)
            values = np.empty((*outcome.markings.shape[:2], len(self._trees)))
            for index, tree in enumerate(self._trees):
                values[:, :, index] = evaluate(tree, partial(look_up, self._engine, part, outcome.markings))
            return values, outcome.faults

        return self._follow(self._engine, batch._replace(step=None), seeds, stop, plain)

    def settle(self, batch: Batch, seeds: Floats, stop: Ints = GO_ON) -> Derivatives:
        """The steady state, with time held at 0. Values are (member, state)."""

        def plain(part: Batch) -> tuple[Floats, Ints]:
            outcome = steady_markings(self._engine, part._replace(rest=False, most_steps=batch.most_steps), stop)
            return outcome.markings, outcome.faults

        found = self._follow(held_at(self._engine, 0.0), at_rest(batch), seeds, stop, plain)
        return found._replace(values=found.values[:, 0], slopes=found.slopes[:, 0])

    def _follow(
        self, engine: Engine, batch: Batch, seeds: Floats, stop: Ints, plain: Callable[[Batch], tuple[Floats, Ints]]
    ) -> Derivatives:
        members, rows, directions = seeds.shape
        parts, width = -(-directions // LANES), len(engine.every_state if batch.rest else self._trees)
        out, faults = np.empty((len(batch.times), width, members)), np.zeros(members, np.int64)
        slopes = np.empty((members, len(batch.times), width, parts * LANES))
        if compiled := self._compiled.get(engine, lambda: None)():
            places, columns = compiled.places, np.arange(width)
            recorded = columns if batch.rest else columns + (places["observed"] - places["x"])
            padded = np.zeros((members, rows, parts * LANES))
            padded[:, :, :directions] = seeds
            carried = Carried(
                aligned_zeros(places["zero"] + 1, parts, LANES),
                self._slots[batch.rows],
                padded.reshape(members, rows, parts, LANES),
                columns if batch.rest else columns + places["followed"],
                slopes.reshape(members, len(batch.times), width, parts, LANES),
            )
            own = batch._replace(recorded=recorded, columns=np.ascontiguousarray(batch.columns))
            run_implicitly(engine, compiled, workspace_of(compiled), own, (0, members), out, faults, stop, carried)
        else:
            faults[:] = HANDED_OVER
        values, slopes = out.transpose(2, 0, 1), slopes[..., :directions]
        if not faults.any():
            return Derivatives(values, slopes, faults, True)
        if (lost := faults < 0).any():
            values[lost], slopes[lost], faults[lost] = _differences(batch, batch.columns[:, lost], seeds[lost], plain)
        values[faults != 0] = slopes[faults != 0] = np.nan
        return Derivatives(values, slopes, faults, not lost.any())


def _differences(
    batch: Batch, columns: Floats, seeds: Floats, plain: Callable[[Batch], tuple[Floats, Ints]]
) -> tuple[Floats, Floats, Ints]:
    """Central ones, or one-sided beside a run that fails."""
    members, rows, directions = seeds.shape
    sizes = np.abs(columns.T)[:, :, None]
    relative = (np.abs(seeds) / np.where(sizes > 0, sizes, np.inf)).max(axis=1, initial=0)
    shifts = _SHIFT / np.where(relative > 0, relative, 1)  # (member, direction)
    moves = (seeds * shifts[:, None]).transpose(1, 2, 0)
    points = columns[:, None] + np.concatenate([np.zeros((rows, 1, members)), moves, -moves], axis=1)
    count = 1 + 2 * directions
    moved = np.ascontiguousarray(points.reshape(rows, count * members))
    found, faults = plain(
        batch._replace(columns=moved, rtol=min(batch.rtol or RTOL, RTOL) if directions else batch.rtol)
    )
    found, faults = found.reshape(count, members, *found.shape[1:]), faults.reshape(count, members)
    usable = (faults[1:] == 0).reshape(2, directions, members, 1, 1)
    above, below = np.where(usable, found[1:].reshape(2, directions, *found.shape[1:]), found[0])
    with np.errstate(invalid="ignore"):
        slopes = (above - below) / (usable.sum(axis=0) * shifts.T[:, :, None, None])
    return found[0], np.moveaxis(slopes, 0, -1), faults[0]
