"""One job: plans its runs, shares them out in chunks, and keeps what is finished."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from typing import NamedTuple

import numpy as np

from hfpn_studio.analysis.scans import pilot
from hfpn_studio.analysis.scans.ensembles import AS_IT_IS, Design, Members, Simulator
from hfpn_studio.analysis.scans.notation import Output, items_in, outputs_in, values_in
from hfpn_studio.analysis.scans.readings import Reader, Readings, subjects_of
from hfpn_studio.analysis.scans.records import FAILED, NOT_RUN, UNSETTLED, RunOptions, Setup
from hfpn_studio.errors import HfpnError
from hfpn_studio.jobs import running
from hfpn_studio.model import Net
from hfpn_studio.model.knockouts import without
from hfpn_studio.runner import Client, Progress, Runner, Stopped
from hfpn_studio.simulation.simulate import engine_for, require_few_steps

_RANDOM_RUNS = 16
_MOST_NUMBERS = 2**26  # in a result


class Controls(NamedTuple):
    workers: int | None
    progress: Callable[[Progress], object] | None
    cancel: Event | None
    time_limit: float | None
    checkpoint: str | os.PathLike[str] | None
    client: Client


class Finished(NamedTuple):
    setup: Setup
    outputs: list[Output]
    readings: Readings
    failure: str  # why the net as it is fails, if it does
    seconds: float
    stopped: bool


def prepared(net: Net, options: RunOptions, verb: str) -> Net:
    """With the values and the stopped processes of the options. With none, the net itself, whose engine is kept."""
    if not isinstance(net, Net):
        raise HfpnError(f"{verb} needs a Net, not a {type(net).__name__}. For a project, pass project.net.")
    engine_for(net)  # a fault is told as the user wrote it
    if not (options.stop or options.values):
        return net
    net = without(net, items_in(options.stop))
    net.set_values(values_in(options.values))
    return net


def run(
    net: Net,
    options: RunOptions,
    controls: Controls,
    design_for: Callable[[Simulator], Design],
    extended: Callable[[list[Output]], list[Output]] = list,
) -> Finished:
    """Read the net as it is, and then each member of the design. `extended` may add to the outputs."""
    begin, notes, failure = time.perf_counter(), [], ""

    def reader_of(outputs: list[Output], until: float) -> Reader:
        return Reader(simulator, extended(outputs), until, runs, patient=options.until is None)

    def start(_: None) -> tuple[Reader, Readings, str]:
        reader, member = reader_of(*pilot.planned(simulator, design, asked)), AS_IT_IS._replace(seed=options.seed)
        own = reader.read(member)
        return reader, own, (reader.failure(member) or "Its run fails.") if own.endings[0] == FAILED else ""

    with running(lambda: [options, net.step, list(net)], **controls._asdict()) as runner:
        simulator, asked = Simulator(net, options, runner.flag), outputs_in(options.outputs)
        design, runs = design_for(simulator), options.runs or (_RANDOM_RUNS if simulator.is_random else 1)
        simulator.recorded(subjects_of(asked))
        if options.until and simulator.step:
            require_few_steps(options.until, simulator.step)
        try:
            runner.report("trial runs", 0.0)
            ((reader, own, failure),) = runner.map(start, [None])
        except Stopped:
            reader = reader_of(pilot.unplanned(net, asked), options.until or 2 * options.after + 1)
            own = _blank(reader, 1)
        readings = _blank(reader, design.size)
        with suppress(Stopped):
            runner.report("trial runs", 0.0)  # if those were cut short, the checkpoint has other outputs than these
            _fill(readings, reader, design, runner)
            notes += _failures(readings, reader, design, runner)
    notes += _warnings(readings, reader)
    reference, cycles = (tuple(None if math.isnan(x) else x for x in array[:, 0].tolist()) for array in own[:2])
    setup = Setup(tuple(map(str, reader.outputs)), reader.until, runs, reference, cycles, tuple(notes))
    return Finished(setup, list(reader.outputs), readings, failure, time.perf_counter() - begin, runner.halted)


def _blank(reader: Reader, members: int) -> Readings:
    if len(reader.outputs) * members > _MOST_NUMBERS:
        raise HfpnError(
            f"{len(reader.outputs):,} outputs of {members:,} runs are over the limit of {_MOST_NUMBERS:,} numbers. "
            "Ask for fewer of either."
        )
    values, cycles = np.full((2, len(reader.outputs), members), np.nan)
    coarse = np.zeros(len(reader.simulator.structure.flows), np.int64)
    return Readings(values, cycles, np.full(members, NOT_RUN, np.uint8), coarse)


def _members(design: Design, first: int, end: int, seed: int) -> Members:
    own = np.random.SeedSequence([seed, first + 1]).generate_state(1, np.uint64).item() // 2
    return Members(design.names, design.columns(np.arange(first, min(end, design.size))), own)


def _fill(readings: Readings, reader: Reader, design: Design, runner: Runner) -> None:
    size, seed = reader.chunk, reader.simulator.options.seed

    def work(first: int) -> Readings:
        return reader.read(_members(design, first, first + size, seed))

    def keep(first: int, found: Readings) -> None:
        for whole, part in zip(readings[:3], found[:3], strict=True):
            whole[..., first : first + size] = part
        readings.coarse[:] += found.coarse

    def save(first: int, found: Readings) -> None:
        keep(first, found)
        runner.checkpoint.put(str(first), found._asdict())

    waiting = []
    for first in range(0, design.size, size):
        if state := runner.checkpoint.get(str(first)):
            keep(first, Readings(**state))
        else:
            waiting.append(first)
    runner.report("simulating", done := 1 - len(waiting) / math.ceil(design.size / size))
    runner.each(work, waiting, save, "simulating", (done, 1.0))


def _failures(readings: Readings, reader: Reader, design: Design, runner: Runner) -> list[str]:
    if not (failed := np.flatnonzero(readings.endings == FAILED).tolist()):
        return []
    (reason,) = runner.map(reader.failure, [_members(design, failed[0], failed[0] + 1, reader.simulator.options.seed)])
    return [
        f"{len(failed):,} of {design.size:,} runs failed, and have no values." + f" The first: {reason}" * bool(reason)
    ]


def _warnings(readings: Readings, reader: Reader) -> list[str]:
    simulator, found = reader.simulator, []
    if unsettled := np.count_nonzero(readings.endings == UNSETTLED):
        advice = "" if simulator.options.until is None else " Run for longer, or leave the length to be chosen."
        found.append(f"{unsettled:,} of {len(readings.endings):,} runs were still changing when they ended.{advice}")
    if names := [repr(simulator.engine.equations.flow_names[flow]) for flow in np.flatnonzero(readings.coarse)]:
        found.append(
            f"In some runs the step {simulator.step:g} is too coarse for {', '.join(names[:12])}"
            f"{' and more' * (len(names) > 12)}. Use a smaller step, or the method 'ode'."
        )
    return found
