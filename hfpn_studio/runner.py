"""Threads, progress, cancelling and time limits for every long job."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from numbers import Integral, Real
from threading import Event
from typing import NamedTuple, TypeVar

import numpy as np

from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.errors import HfpnError

POLL_SECONDS = 0.05
MOST_THREADS = 1024

A = TypeVar("A")
B = TypeVar("B")
Task = Iterable[float]  # does its work as it is iterated, and yields the fraction of it that is done
Watch = Callable[[dict[str, float]], object]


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


class Runner:
    """Runs the tasks of one job. A task keeps its own state, so a stopped job still has its partial results.

    The calling thread only watches: it reports `progress`, and stops the tasks when `cancel` is set,
    after `time_limit` seconds, or on Ctrl-C, which it passes on once they have stopped.
    Along with the progress, it gives `watch` each new best point that the job's `leader` names.
    A job that uses `map` or a `checkpoint` runs inside `with runner:`.
    """

    def __init__(
        self,
        workers: int | None = None,
        progress: Callable[[Progress], object] | None = None,
        cancel: Event | None = None,
        time_limit: float | None = None,
        checkpoint: Checkpoint | None = None,
        watch: Watch | None = None,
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

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """A job that did not finish leaves its checkpoint."""
        finished = kind is None and not self.flag[0]
        self.flag[0] |= not finished
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
        if finished:
            self.checkpoint.remove()
        elif not (isinstance(self._cancel, Cancel) and self._cancel.for_good):
            self.checkpoint.write()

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
            self._progress(progress)
        if self.watch is not None and (best := self.leader()) and best != self._led:
            self._led = best
            self.watch(best)

    def map(self, work: Callable[[A], B], items: Iterable[A], brief: bool = False) -> list[B]:
        """The results in order, from all the threads, or from this one if the work is `brief`. May raise `Stopped`."""
        if brief:
            results = list(map(work, items))
        else:
            self._pool = self._pool or ThreadPoolExecutor(self.workers, "hfpn")
            futures = [self._pool.submit(lambda item: None if self.flag[0] else work(item), item) for item in items]
            for future in futures:
                while not wait([future], POLL_SECONDS).done:
                    self._look_up()
            results = [future.result() for future in futures]  # type: ignore[misc]
        self._look_up()
        return results

    @property
    def stopped(self) -> bool:
        cancelled = self._cancel is not None and self._cancel.is_set()
        if cancelled or (self._deadline is not None and time.monotonic() > self._deadline):
            self.flag[0] = 1
        return bool(self.flag[0])

    def run(self, tasks: Sequence[Task], stage: str = "", share: tuple[float, float] = (0.0, 1.0)) -> None:
        """Work through the tasks, which make up the `share` (from, to) of the job."""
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
                        self._tell(Progress(stage, share[0] + (share[1] - share[0]) * sum(done) / len(done)))
            except BaseException:
                self.flag[0] = 1
                raise
