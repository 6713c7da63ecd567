"""Runs ensembles of one net's equations: picks the kernels, and shares the members among threads."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints, Mask
from hfpn_studio.compiler.equations import Equations
from hfpn_studio.compiler.native import LANES, aligned_zeros
from hfpn_studio.runner import Runner
from hfpn_studio.simulation.adaptive import run_adaptively
from hfpn_studio.simulation.grid import run_on_grid
from hfpn_studio.simulation.jumps import MAX_PENDING_EVENTS
from hfpn_studio.simulation.ode.easing import eased
from hfpn_studio.simulation.ode.programs import ImplicitNet, compile_implicit
from hfpn_studio.simulation.ode.runs import run_implicitly, run_on_ramps, workspace_of
from hfpn_studio.simulation.programs import CompiledNet, compile_net
from hfpn_studio.simulation.shares import share_of, witnesses
from hfpn_studio.simulation.ssa.runs import StochasticNet, compile_stochastic
from hfpn_studio.simulation.ssa.timing import stands_still
from hfpn_studio.simulation.workspace import (
    BAD_INPUT,
    BAD_START,
    HANDED_OVER,
    NOT_FINITE,
    SLIDES_STIFFLY,
    TOO_MANY_STEPS,
)

GO_ON = np.zeros(1, np.int64)
_NO_STREAMS = np.zeros(0, np.uint64)
_TASK_WORK = 4e7  # entities times steps in one task: some tens of milliseconds
_ADAPTIVE_WORK = 1e9  # entities times steps, after which a run with no step gives up
_BRIEF_FIRINGS = 2**17
_EXPLICIT_RTOL = 1e-7

Compiled = CompiledNet | ImplicitNet | StochasticNet


class Batch(NamedTuple):
    """What to run. `columns` (row, member) replaces the `rows`, which number the inputs, then the states."""

    times: Floats
    step: float | None
    rows: Ints
    columns: Floats
    recorded: Ints
    seed: int = 0
    begin: float = 0.0
    most_steps: int = 0  # for a run with no step, in place of the engine's own limit
    asked: str = ""  # the stochastic method that the user named, if any
    leap: float = 0.0  # the tolerance of stochastic leaps; 0 for exact firings
    rtol: float | None = None
    atol: float | None = None
    rest: bool = False  # stop at a steady state, which is then the one output; see `simulation.steady`


class Outcome(NamedTuple):
    markings: Floats  # (member, time, recorded state); NaN once a member has failed
    faults: Ints  # (member,)
    coarse: Ints  # (flow,): in how many members the step was too coarse for it
    steps: int  # with no step, the most that a member took
    clean: bool  # no faults, and no step too coarse


class Engine:
    """Safe to share among threads."""

    sent_once = True  # to a cluster, for a whole job

    def __init__(self, equations: Equations) -> None:
        self.equations = equations
        self.every_state = np.arange(len(equations.state_names))
        structure = equations.structure
        self.flowing = np.isin(self.every_state, [c.state for flow in structure.flows for c in flow.changes])
        self.stands_still = stands_still(structure)  # if so, runs with no step are those of `ssa`
        self._flows = len(structure.flows)
        self._size = 4 + len(structure.states) + len(structure.jumps) + self._flows // 2
        self._signed = bool((equations.defaults < 0).any())
        self._queue_shape = None
        if structure.jumps:
            widest = max((len(event.changes) for event in structure.events), default=0)
            self._queue_shape = (1 + MAX_PENDING_EVENTS * bool(structure.events), 2 + widest)
        self._stochastic = cache(partial(compile_stochastic, structure))
        self._implicit = cache(partial(compile_implicit, structure))
        self._compiled: dict[tuple[bool, bool, int], CompiledNet] = {}

    def __getstate__(self) -> dict[str, object]:
        """Another machine compiles its own kernels."""
        return vars(self) | {"_compiled": {}}

    @property
    def most_steps(self) -> int:
        return int(_ADAPTIVE_WORK / self._size)

    @cached_property
    def volumes(self) -> Floats:
        """The size of each state's compartment at the start, or 1."""
        equations = self.equations
        homes = [getattr(equations.net[name], "compartment", None) for name in equations.state_names]
        known = {home: equations.net[home].name for home in homes if home}
        sizes = equations.starting_values({}, set(known.values()) & equations.input_index.keys())
        found = np.array([sizes.get(known[home], 1.0) if home else 1.0 for home in homes])
        return np.where(found > 0, found, 1.0)

    def solver(self, batch: Batch, lanes: int) -> Compiled:
        """What runs the batch, or at least starts on it."""
        if batch.step is None and self.stands_still and not batch.rest:
            return self._stochastic(batch.leap > 0, lanes)
        return (batch.step is None and self._implicit(lanes)) or self.compiled(batch, lanes)

    def compiled(self, batch: Batch, lanes: int) -> CompiledNet:
        """The kernels of the difference equations, for the grid or for the explicit solver."""
        key = (batch.step is None, self._is_signed(batch), lanes)
        if key not in self._compiled:
            # A single run is soon over, so most of the wait for it is compiling.
            made = compile_net(self.equations.structure, *key, lanes == 1 and batch.step is not None)
            self._compiled.setdefault(key, made)  # threads must share one, for each to see that it is outgrown
        if self._compiled[key].outgrown:
            self._compiled[key] = compile_net(self.equations.structure, *key, False)
        return self._compiled[key]

    def is_brief(self, batch: Batch) -> bool:
        """Whether a batch on a grid will be over too soon to be worth a thread."""
        if batch.step is None or self._queue_shape is not None:
            return False
        return self.work(batch) * batch.columns.shape[1] < _TASK_WORK

    def run_if_brief(self, batch: Batch, lanes: int) -> Outcome | None:
        """Run on this thread, which is deaf to Ctrl-C meanwhile, if that takes under some tenths of a second.

        Under error control only a trial can tell.
        """
        if batch.step is not None:
            return self.run(batch, lanes=lanes) if self.is_brief(batch) else None
        members, structure = batch.columns.shape[1], self.equations.structure
        if members > lanes:
            return None
        compiled = self.solver(batch, lanes)
        if isinstance(compiled, StochasticNet):
            # One firing may change every propensity, and timed processes fire without being counted.
            most, run = min(_BRIEF_FIRINGS, int(_TASK_WORK / (self._size * members))), partial(compiled.run, self)
            outputs = len(batch.times) * len(batch.recorded) * members
            if batch.leap or structure.timed or outputs > _TASK_WORK or 4 * compiled.last_firings >= most:
                return None
        elif isinstance(compiled, ImplicitNet) and not (structure.timed or structure.random):
            most = 1 + int(_TASK_WORK / (self._size + len(compiled.tape) // 4))
            run = partial(run_implicitly, self, compiled)
        else:
            return None
        out, faults = np.empty((len(batch.times), len(batch.recorded), lanes)), np.zeros(members, np.int64)
        steps = run(self.workspace(compiled), batch._replace(most_steps=most), (0, members), out, faults, GO_ON)
        if any(faults.tolist()):
            return None
        return Outcome(out[:, :, :members].transpose(2, 0, 1), faults, np.zeros(self._flows, np.int64), steps, True)

    def work(self, batch: Batch) -> float:
        """Of one member, in entities times steps."""
        steps = 1e4 if batch.step is None else (batch.times.item(-1) - batch.begin) / batch.step
        return self._size * (steps + 8 * len(batch.times))

    def run(self, batch: Batch, runner: Runner | None = None, *, lanes: int = LANES, stop: Ints = GO_ON) -> Outcome:
        """Run on the runner's threads or its cluster, or with no runner on this one until `stop` is set."""
        members = batch.columns.shape[1]
        # Members come last, in whole vectors, so that a vector is stored in one piece.
        out = np.empty((len(batch.times), len(batch.recorded), members + -members % lanes))
        faults = np.zeros(members, np.int64)
        if runner is None:
            compiled, coarse = self.solver(batch, lanes), np.zeros(self._flows, np.int64)
            report = self.call(compiled, self.workspace(compiled), batch, (0, members), out, faults, coarse, stop)
        elif runner.cluster is not None and members > lanes and not self.is_brief(batch):
            coarse, report = self._run_on_cluster(batch, runner, lanes, out, faults)
        else:
            compiled, spans = self.solver(batch, lanes), self._spans(batch, lanes, runner.workers)
            counts, reports = np.zeros((len(spans), self._flows), np.int64), []

            def task(span: tuple[int, int], coarse: Ints) -> Iterator[float]:
                w = self.workspace(compiled)
                reports.append(self.call(compiled, w, batch, span, out, faults, coarse, runner.flag))
                yield 1.0

            runner.run(list(map(task, spans, counts)), "simulating")
            coarse, report = counts.sum(axis=0), max(reports, default=0)
        markings = (out[:, :, :members] if members % lanes else out).transpose(2, 0, 1)
        clean = report == 0 if batch.step is not None else not faults.any()
        if not clean:
            # On a grid, a value that is not recorded can turn non-finite unseen, at a time unknown.
            unseen = batch.step is not None and not np.isin(self.every_state, batch.recorded).all()
            _blank_failed(markings, faults, (BAD_START, BAD_INPUT, *[NOT_FINITE] * unseen))
        return Outcome(markings, faults, coarse, report if batch.step is None else 0, clean)

    def _spans(self, batch: Batch, lanes: int, threads: int) -> list[tuple[int, int]]:
        members = batch.columns.shape[1]
        size = max(1, min(int(_TASK_WORK / self.work(batch)), members // (4 * threads)) // lanes) * lanes
        return [(first, min(first + size, members)) for first in range(0, members, size)]

    def _run_on_cluster(self, batch: Batch, runner: Runner, lanes: int, out: Floats, faults: Ints) -> tuple[Ints, int]:
        """Each worker gets the values of its own members alone."""
        assert runner.cluster is not None
        before, bare = witnesses(batch, lanes), batch._replace(columns=np.zeros((0, 0)))
        counts, reports = np.zeros(self._flows, np.int64), [0]

        def work(share: tuple[int, Floats]) -> tuple[Floats, Ints, Ints, int]:
            own, end = share_of(bare, *share, before), lanes + share[1].shape[1]
            compiled, part = self.solver(own, lanes), np.empty((len(own.times), len(own.recorded), end + -end % lanes))
            failed, coarse = np.zeros(end, np.int64), np.zeros(self._flows, np.int64)
            report = self.call(compiled, self.workspace(compiled), own, (lanes, end), part, failed, coarse, runner.flag)
            return part[:, :, lanes:end], failed[lanes:], coarse, report

        def keep(share: tuple[int, Floats], found: tuple[Floats, Ints, Ints, int]) -> None:
            own = slice(share[0], share[0] + len(found[1]))
            out[:, :, own], faults[own], counts[:] = found[0], found[1], counts + found[2]
            reports.append(found[3])

        spans = self._spans(batch, lanes, max(1, runner.cluster.threads))
        runner.each(work, [(first, batch.columns[:, first:end]) for first, end in spans], keep, "simulating")
        return counts, max(reports)

    def workspace(self, compiled: Compiled) -> Floats:
        if isinstance(compiled, ImplicitNet):
            return workspace_of(compiled)
        rows = compiled.kernels.rows
        return np.zeros((rows, 1)) if compiled.lanes == 1 else aligned_zeros(rows, compiled.lanes)

    def queue_for(self, compiled: Compiled) -> tuple[Floats | None, np.ndarray]:
        """Room for each lane's pending events and its random stream, if anything in the net fires."""
        if self._queue_shape is None:
            return None, _NO_STREAMS
        return np.empty((compiled.lanes, *self._queue_shape)), np.empty(compiled.lanes, np.uint64)

    def call(
        self,
        compiled: Compiled,
        w: Floats,
        batch: Batch,
        members: tuple[int, int],
        out: Floats,
        faults: Ints,
        coarse: Ints,
        stop: Ints = GO_ON,
        careful: bool = False,
    ) -> int:
        """If `careful`, a member that fails is left in `w` as it was then, and none is handed to another solver."""
        if isinstance(compiled, StochasticNet):
            return compiled.run(self, w, batch, members, out, faults, stop)
        if isinstance(compiled, ImplicitNet):
            steps = run_implicitly(self, compiled, w, batch, members, out, faults, stop)
            if careful or batch.rest or faults[members[0] : members[1]].min() >= 0:
                return steps
            return max(steps, self._slide(compiled.lanes, batch, members, out, faults, stop))
        if batch.step is None:
            faults[members[0] : members[1]] = HANDED_OVER
        if batch.rest:
            return 0
        report = self._step_through(compiled, w, batch, members, out, faults, coarse, stop, careful)
        if report and compiled.hopeful and coarse.any():
            compiled.outgrown, coarse[:] = True, 0
            whole = self.compiled(batch, compiled.lanes)
            return self._step_through(whole, self.workspace(whole), batch, members, out, faults, coarse, stop, careful)
        return report

    def _slide(self, lanes: int, batch: Batch, members: tuple[int, int], out: Floats, faults: Ints, stop: Ints) -> int:
        """Run the members that the implicit solver left: explicitly, or on ramps if that takes too many steps."""
        own, steps = faults[members[0] : members[1]], [0]

        def on_ramps(chosen: Mask, otherwise: int) -> None:
            if not chosen.any():
                return
            own[chosen] = SLIDES_STIFFLY
            if ramps := self._on_ramps(self._is_signed(batch), lanes):
                steps.append(run_on_ramps(self, ramps, batch, members, out, faults, stop))
            own[chosen & (own != 0)] = otherwise

        untried = own == HANDED_OVER
        on_ramps(own == SLIDES_STIFFLY, HANDED_OVER)
        if (own == HANDED_OVER).any():
            explicit = self.compiled(batch, lanes)
            steps.append(self._step_through(explicit, self.workspace(explicit), batch, members, out, faults, own, stop))
        on_ramps(untried & (own == TOO_MANY_STEPS), TOO_MANY_STEPS)
        return max(steps)

    def _on_ramps(self, signed: bool, lanes: int) -> ImplicitNet | None:
        return compile_implicit(eased(self.equations.structure, signed), lanes)

    def _is_signed(self, batch: Batch) -> bool:
        return self._signed or (len(batch.rows) > 0 and bool(np.fmin.reduce(batch.columns, axis=None) < 0))

    def _step_through(
        self,
        compiled: CompiledNet,
        w: Floats,
        batch: Batch,
        members: tuple[int, int],
        out: Floats,
        faults: Ints,
        coarse: Ints,
        stop: Ints,
        careful: bool = False,
    ) -> int:
        times, step, rows, columns, recorded, seed, begin, most_steps, *_ = batch
        queue, streams = self.queue_for(compiled)
        shared = (
            compiled.plan,
            compiled.table,
            w,
            queue,
            streams,
            self.equations.defaults,
            rows,
            columns,
            members,
            seed,
            begin,
        )
        if step is None:
            tolerances = max(batch.rtol or _EXPLICIT_RTOL, 1e-10), math.inf if batch.atol is None else batch.atol
            return run_adaptively(
                *shared, most_steps or self.most_steps, tolerances, times, recorded, out, faults, stop
            )
        return run_on_grid(*shared, step, times, recorded, out, faults, coarse, stop, careful, (0,) * compiled.lanes)


def _blank_failed(markings: Floats, faults: Ints, from_the_start: tuple[int, ...]) -> None:
    failed = np.flatnonzero(faults)
    broken = np.logical_or.accumulate(~np.isfinite(markings[failed]).all(axis=2), axis=1)
    broken |= np.isin(faults[failed], from_the_start)[:, None]
    markings[failed] = np.where(broken[:, :, None], np.nan, markings[failed])
