"""A net compiled for stochastic runs, as the `Engine` calls it."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.emitter import SMALL_PROGRAM, is_small
from hfpn_studio.compiler.equations import Structure
from hfpn_studio.compiler.kernels import register_width
from hfpn_studio.compiler.native import aligned_zeros
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions.tree import postorder
from hfpn_studio.simulation.carrying import Piece, finished, kept_rows, rooms
from hfpn_studio.simulation.ssa.graph import GraphWriter, TreeWriter
from hfpn_studio.simulation.ssa.leaping import Leaps
from hfpn_studio.simulation.ssa.loop import run_members
from hfpn_studio.simulation.ssa.programs import DirectWriter, Writer
from hfpn_studio.simulation.ssa.reports import MOST_FIRINGS, runaway
from hfpn_studio.simulation.workspace import NOW

if TYPE_CHECKING:
    from hfpn_studio.simulation.engine import Batch, Engine

MOST_DIRECT = 100  # random processes, beyond which a tree of sums finds a firing sooner than comparisons do
WORTH_SWEEPING = 0.5  # of the graph's time. A sweep takes longer to compile, and may have idle lanes
_PATIENCE = 7e8  # nanoseconds, roughly. It is turned into firings, so that no clock decides a result
_NANOSECONDS = {"/": 1.0, "exp": 3.0, "log": 3.0, "^": 8.0}
_NOTHING = np.zeros((0, 0))
_NO_CARRY = np.zeros(0, np.int64), _NOTHING, _NOTHING


class StochasticNet:
    """How it picks a firing depends on the net alone, so an ensemble's size changes no member."""

    last_firings = MOST_FIRINGS  # the most that a member took, the last time it ran

    def __init__(self, structure: Structure, leaps: bool, lanes: int) -> None:
        # One run is faster in two lanes than in one, for which LLVM moves each comparison through a flag.
        # Without AVX-512, eight lanes do not fit the registers.
        alone, lanes = lanes == 1 or leaps, min(max(lanes, 2), register_width())
        writer: Writer | None = None if leaps or len(structure.random) > MOST_DIRECT else DirectWriter(structure, lanes)
        programs, self.graph = writer.programs() if writer else {}, None
        if writer and is_small(programs["fire"].statements, SMALL_PROGRAM):
            writer.compile(programs)
            nanoseconds = 5 + 0.6 * len(structure.random)
        else:
            writer = by_graph = GraphWriter(structure)
            nanoseconds = 50 + 20 * sum(map(len, by_graph.affected)) / len(structure.random)
            if not alone and _sweep_nanoseconds(writer, lanes) < WORTH_SWEEPING * nanoseconds:
                writer = TreeWriter(structure, lanes)
            writer.compile(writer.programs())
            self.graph = by_graph.graph() if writer is by_graph else None
        writer.own_plan["patience"] = _PATIENCE / nanoseconds
        self.lanes = writer.lanes
        self.kernels, self.places = writer.kernels, writer.places
        self._plans = writer.plan, writer.own_plan, writer.table

    def run_piece(self, engine: Engine, batch: Batch, carried: Floats | None, stop: Ints) -> Piece:
        """For a net with events or timed processes, from `batch.begin` with what the last piece `carried`."""
        structure, members = engine.equations.structure, batch.columns.shape[1]
        w = aligned_zeros(self.kernels.rows, self.lanes)
        kept, faults = kept_rows(structure, self.places, NOW), np.zeros(members, np.int64)
        before = _NOTHING if carried is None else np.ascontiguousarray(carried)
        out = np.empty((len(batch.times), len(batch.recorded), members))
        for after in rooms(structure, kept, before, faults):
            self.run(engine, w, batch, (0, members), out, faults, stop, (kept, before, after))
        return finished(structure, out, after, faults)

    def run(
        self,
        engine: Engine,
        w: Floats,
        batch: Batch,
        members: tuple[int, int],
        out: Floats,
        faults: Ints,
        stop: Ints,
        carry: tuple[Ints, Floats, Floats] = _NO_CARRY,
    ) -> int:
        """Returns the most firings that a member took."""
        equations, structure = engine.equations, engine.equations.structure
        # Only the sweep gains from a loop without a queue, and each version takes seconds to compile.
        scheduled = self.graph or structure.events or structure.timed
        queue = engine.queue_for(self)[0] if scheduled else None
        graph = self.graph and self.graph._replace(sums=self.graph.sums.copy())
        leaps = Leaps.sized(batch.leap, len(structure.random), len(structure.states)) if batch.leap else None

        def attempt(all_or_none: bool) -> int:
            return run_members(
                *self._plans, w, w.view(np.uint64), queue, np.empty(2 * self.lanes + 1, np.uint64), graph, leaps,
                equations.defaults, batch.rows, batch.columns, members, batch.seed, float(batch.begin),
                float(batch.most_steps or MOST_FIRINGS), all_or_none, batch.times, batch.recorded, carry, out, faults,
                stop,
            )  # fmt: skip

        # Runs of one net without those that ran away would be a biased sample, and slow to come by.
        report = attempt(not batch.most_steps and bool((batch.columns[:, 0] == batch.columns[:, -1]).all()))
        if report < 0 and (batch.columns == batch.columns[:, :1]).all():
            raise HfpnError(runaway(equations, batch, w[:, -1 - report], self.places))
        self.last_firings = report = attempt(False) if report < 0 else report
        return report


def _sweep_nanoseconds(writer: Writer, lanes: int) -> float:
    """Of one member's firing, roughly."""
    terms = sum(_NANOSECONDS.get(term.op, 0.1) for term in postorder(*writer.propensities))
    return 25 + (terms + 0.4 * len(writer.propensities)) / lanes


compile_stochastic = lru_cache(maxsize=64)(StochasticNet)
