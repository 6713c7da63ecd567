"""Threads or a cluster, progress, cancelling and time limits for every long job."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from numbers import Integral, Real
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from hfpn_studio.checkpoints import Checkpoint, State
from hfpn_studio.errors import HfpnError

if TYPE_CHECKING:
    from hfpn_studio.cluster.connection import Cluster

POLL_SECONDS = 0.05
MOST_THREADS = 1024
WORTH_SENDING = 0.1  # seconds of work here: a few round trips to a cluster

A = TypeVar("A")
B = TypeVar("B")
Task = Iterable[float]  # does its work as it is iterated, and yields the fraction of it that is done
Watch = Callable[[dict[str, float]], object]
Client = Any  # a `dask.distributed.Client`, the address of a scheduler, or the `cluster` of an outer job's runner


class Errand(NamedTuple):
    """A task that can run on another machine, and whose end is kept in the checkpoint under its `key`.

    `state` reads all that the `work` has changed so far, or None if that is of no use yet, and `restore` puts it back.
    """

    key: str
    work: Callable[[], Task]
    state: Callable[[], State | None]
    restore: Callable[[State], object]


class Progress(NamedTuple):
    stage: str
    fraction: float  # of the whole job


def thread_count(workers: int | None) -> int:
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(workers, Integral) or workers < 1:
        raise HfpnError(f"workers={workers!r} is not allowed. Give a whole number from 1, or leave it out.")
    return min(int(workers), MOST_THREADS)


class Cancel(Event):
    """One that is set `for_good` spares the job the writing of its checkpoint."""

    for_good = False


class Stopped(Exception):
    """The job was cancelled or ran out of time, so the step that was under way has no result."""


class ClusterError(HfpnError):
    """The cluster failed the job, which could go on elsewhere."""


class Runner:
    """Runs the tasks of one job. A task keeps its own state, so a stopped job still has its partial results.

    The calling thread only watches: it reports `progress`, and stops the tasks when `cancel` is set,
    after `time_limit` seconds, or on Ctrl-C, which it passes on once they have stopped.
    Along with the progress, it gives `watch` each new best point that the job's `leader` names.
    A job that uses `map`, a `checkpoint` or a `client` runs inside `with runner:`.

    With a `client`, errands and the work of `spread` and `each` go to its `cluster`. That work must return its
    result and change nothing else, since it runs on a copy, and may run twice.
    """

    def __init__(
        self,
        workers: int | None = None,
        progress: Callable[[Progress], object] | None = None,
        cancel: Event | None = None,
        time_limit: float | None = None,
        checkpoint: Checkpoint | None = None,
        watch: Watch | None = None,
        client: Client = None,
    ) -> None:
        for name, given in (("progress", progress), ("watch", watch)):
            if given is not None and not callable(given):
                raise HfpnError(f"{name}={given!r} is not allowed. Give a function, such as print.")
        if cancel is not None and not hasattr(cancel, "is_set"):
            raise HfpnError(f"cancel={cancel!r} is not allowed. Give a threading.Event, and set it to cancel.")
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise HfpnError(f"time_limit={time_limit!r} is not allowed. Give a number of seconds.")
        self.workers = thread_count(workers)
        self.flag = np.zeros(1, np.int64)  # native loops read this between kernel calls
        self._progress = progress
        self._cancel = cancel
        self.watch = watch
        self.leader: Callable[[], dict[str, float]] = dict
        self._led: dict[str, float] = {}
        self._deadline = None if time_limit is None else time.monotonic() + time_limit
        self.checkpoint = checkpoint or Checkpoint()
        self._pool: ThreadPoolExecutor | None = None
        self._latest, self._reported = Progress("preparing", 0.0), 0.0
        self.cluster = None if client is None else _cluster_of(client, silent=progress is None)
        self._owned = None if self.cluster is client else self.cluster
        self._costs: dict[object, float] = {}  # the seconds that an item last took, by the code of its work

    def __enter__(self) -> Runner:
        try:
            with suppress(Stopped):
                if self._owned is not None:
                    self._owned.open(self._look_up)
        except BaseException:
            self._leave_cluster()
            raise
        return self

    def _leave_cluster(self) -> None:
        if self._owned is not None:
            self._owned.close()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """A job that did not finish leaves its checkpoint."""
        finished = kind is None and not self.halted
        self.flag[0] |= not finished
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        try:
            if finished:
                self.checkpoint.remove()
            elif not (isinstance(self._cancel, Cancel) and self._cancel.for_good):
                self.checkpoint.write()
        finally:
            self._leave_cluster()

    def report(self, stage: str, fraction: float) -> None:
        """For a job that steps on the calling thread. Raises `Stopped` if it should stop."""
        self._latest = Progress(stage, max(self._latest.fraction, min(fraction, 1.0)))
        self._look_up()

    def _look_up(self) -> None:
        if self.stopped:
            raise Stopped
        if time.monotonic() > self._reported + POLL_SECONDS:
            self._reported = time.monotonic()
            self._tell(self._latest)

    def _tell(self, progress: Progress) -> None:
        if self._progress is not None:
            waiting = self.cluster is not None and self.cluster.waiting
            self._progress(progress._replace(stage=waiting) if waiting else progress)
        if self.watch is not None and (best := self.leader()) and best != self._led:
            self._led = best
            self.watch(best)

    def map(self, work: Callable[[A], B], items: Iterable[A], brief: bool = False) -> list[B]:
        """The results in order, from all the threads, or from this one if the work is `brief`. May raise `Stopped`."""
        if brief:
            results = list(map(work, items))
        else:
            self._pool = self._pool or ThreadPoolExecutor(self.workers, "hfpn")
            futures = [self._pool.submit(lambda item: None if self.halted else work(item), item) for item in items]
            for future in futures:
                self._look_up()  # or a long run of short items would never be stopped
                while not wait([future], POLL_SECONDS).done:
                    self._look_up()
            results = [future.result() for future in futures]  # type: ignore[misc]
        self._look_up()
        return results

    def spread(self, work: Callable[[A], B], items: Iterable[A], brief: bool = False) -> list[B]:
        """As `map`, but on the cluster, unless the same code has proved too quick to gain from that."""
        if self.cluster is None or brief:
            return self.map(work, items, brief)
        every, code = list(items), _code_of(work)
        turns, cost = max(1, math.ceil(len(every) / self.workers)), self._costs.get(code, math.inf)
        if cost * turns > WORTH_SENDING * (1 if len(every) > 1 else 10):
            found: dict[int, B] = {}
            self._dispatch(work, every, lambda place, result, _: found.setdefault(place, result), self._look_up)
            return [found[place] for place in range(len(every))]
        begin, results = time.perf_counter(), self.map(work, every)
        self._costs[code] = (time.perf_counter() - begin) / turns
        return results

    def each(
        self,
        work: Callable[[A], B],
        items: Sequence[A],
        keep: Callable[[A, B], object],
        stage: str = "",
        share: tuple[float, float] = (0.0, 1.0),
    ) -> None:
        """Give `keep` each item with its result, one at a time, as they are finished. May raise `Stopped`."""
        done, lock, places = 0, Lock(), iter(range(len(items)))

        def kept(place: int, result: B, _: float = 1.0) -> None:
            nonlocal done
            with lock:
                keep(items[place], result)
                done += 1

        def task() -> Iterator[float]:
            for place in places:
                result = work(items[place])
                if not self.halted:
                    kept(place, result)
                yield done / len(items)

        if self.cluster is None:
            self.run([task() for _ in range(min(self.workers, len(items)))], stage, share)
        else:
            self._dispatch(work, items, kept, lambda: self.report(stage, _within(share, done / len(items))))
        self._look_up()

    def _dispatch(
        self,
        work: Callable[[Any], Any],
        items: Sequence[Any],
        keep: Callable[[int, Any, float], object],
        look_up: Callable[[], None],
        in_steps: bool = False,
    ) -> None:
        from hfpn_studio.cluster.dispatch import Dispatch

        assert self.cluster is not None
        if self.stopped:
            raise Stopped
        if items:
            dispatch = Dispatch(self, self.cluster, work, items, keep, in_steps, self._costs.get(_code_of(work)))
            dispatch.run(look_up)
            self._costs[_code_of(work)] = dispatch.seconds or 0.0

    @property
    def halted(self) -> bool:
        """Whether the work has been told to stop, so that a step may have been cut short."""
        return bool(self.flag[0])

    @property
    def stopped(self) -> bool:
        """As `halted`, but first halts the work if the job is cancelled or its time is up."""
        cancelled = self._cancel is not None and self._cancel.is_set()
        if cancelled or (self._deadline is not None and time.monotonic() > self._deadline):
            self.flag[0] = 1
        return self.halted

    def run_errands(self, errands: Sequence[Errand], stage: str = "", share: tuple[float, float] = (0.0, 1.0)) -> None:
        """As `run`, for those that are not in the checkpoint. From a cluster, their states come back as they go."""
        left = []
        for errand in errands:
            if kept := self.checkpoint.get(errand.key):
                errand.restore(kept)
            else:
                left.append(errand)
        share = _within(share, 1 - len(left) / max(1, len(errands))), share[1]
        done = [0.0] * len(left)

        def here(errand: Errand) -> Iterator[float]:
            yield from errand.work()
            if not self.halted and (state := errand.state()):
                self.checkpoint.put(errand.key, state)

        def keep(place: int, state: State | None, fraction: float) -> None:
            done[place] = max(done[place], fraction)
            if state:
                left[place].restore(state)
                if fraction == 1:
                    self.checkpoint.put(left[place].key, state)

        def look_up() -> None:
            self.report(stage, _within(share, sum(done) / len(done)))

        if self.cluster is None:
            self.run(list(map(here, left)), stage, share)
        else:
            with suppress(Stopped):
                self._dispatch(partial(_steps_of, left), range(len(left)), keep, look_up, in_steps=True)

    def run(self, tasks: Sequence[Task], stage: str = "", share: tuple[float, float] = (0.0, 1.0)) -> None:
        """Work through the tasks on this machine. They make up the `share` (from, to) of the job."""
        done = [0.0] * len(tasks)

        def work(index: int) -> None:
            steps = iter(tasks[index])
            while not self.stopped:
                fraction = next(steps, None)
                done[index] = 1.0 if fraction is None else fraction
                if fraction is None:
                    return

        with ThreadPoolExecutor(self.workers, "hfpn") as pool:
            try:
                waiting = {pool.submit(work, index) for index in range(len(tasks))}
                while waiting:
                    finished, waiting = wait(waiting, POLL_SECONDS, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    if not self.stopped:
                        self._tell(Progress(stage, _within(share, sum(done) / len(done))))
            except BaseException:
                self.flag[0] = 1
                raise


def _within(share: tuple[float, float], fraction: float) -> float:
    return share[0] + (share[1] - share[0]) * fraction


def _steps_of(errands: Sequence[Errand], place: int) -> Iterator[tuple[float, Callable[[], State | None]]]:
    errand = errands[place]
    for fraction in errand.work():
        yield fraction, errand.state
    yield 1.0, errand.state


def _code_of(work: Any) -> object:
    function = getattr(work, "func", work)
    return getattr(function, "__code__", type(function))


def _cluster_of(client: Client, silent: bool) -> Cluster:
    try:
        from hfpn_studio.cluster.connection import Cluster
    except ModuleNotFoundError:
        raise ClusterError(
            'Running on a cluster needs Dask. Install it with: pip install "hfpn-studio[cluster]"'
        ) from None
    return client if isinstance(client, Cluster) else Cluster(client, silent)
