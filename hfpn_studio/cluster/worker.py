"""What happens on a Dask worker."""

import time
from array import array
from collections.abc import Iterator
from contextlib import suppress
from threading import RLock
from typing import Any
from weakref import finalize

from distributed import get_worker
from threadpoolctl import threadpool_limits

from hfpn_studio.cluster.packing import packed, unpacked
from hfpn_studio.errors import HfpnError
from hfpn_studio.runner import Runner, Stopped

TOPIC = "hfpn-studio"  # of the events that bring news of unfinished work
_NEWS_SECONDS = 0.2

_opened: dict[str, object] = {}  # each parcel, for as long as Dask keeps its bytes on this worker
_opening = RLock()


class _Unwanted:
    """Dask cannot interrupt a task. It marks one as cancelled when its client lets go of it, or goes away."""

    def __init__(self) -> None:
        self.worker = get_worker()
        self.key = self.worker.get_current_task()

    def is_set(self) -> bool:
        state = getattr(self.worker.state.tasks.get(self.key), "state", None)
        return state != "executing" or self.worker.status.name in ("closing", "closed")


def serve(work: bytes | array, items: bytes, parcels: dict[str, array], in_steps: bool) -> tuple[str, Any]:
    """Either ("done", the results and the seconds that they took, packed), ("failed", why), ("unfit", what the
    worker lacks) or ("stopped", None).

    Work `in_steps` yields the fraction done, with a function that gives its result so far.
    """
    task: Any = _Unwanted()
    runner, results, seconds = Runner(1, cancel=task), [], 0.0

    def parcel(name: str) -> object:
        with _opening:
            if name not in _opened:
                _opened[name] = unpacked(parcels[name].tobytes(), Runner(1), parcel)
                finalize(parcels[name], _opened.pop, name, None)
                threadpool_limits(1)  # as at home. It is never undone, since the worker's other threads rely on it
            return _opened[name]

    def followed(steps: Iterator[tuple[float, Any]]) -> Iterator[float]:
        due = 0.0
        for fraction, so_far in steps:
            if time.monotonic() > due and fraction < 1 and not runner.halted:
                task.worker.log_event(TOPIC, [task.key, float(fraction), packed(so_far(), runner).content])
                due = time.monotonic() + _NEWS_SECONDS
            yield fraction
        results.append(so_far())

    def through(function: Any, each: list[Any]) -> Iterator[float]:
        for item in each:
            if in_steps:
                yield from followed(function(item))
            else:
                results.append(function(item))
                yield 0.0

    try:
        function, each = (unpacked(bytes(own), runner, parcel) for own in (work, items))
    except (ImportError, AttributeError) as error:
        return "unfit", f"The worker at {task.worker.address} lacks what the job needs: {error}. Install it there."
    try:
        with runner, suppress(Stopped):
            begin = time.perf_counter()
            runner.run([through(function, each)])
            seconds = time.perf_counter() - begin
    except HfpnError as error:
        return "failed", str(error)
    return ("stopped", None) if runner.halted else ("done", packed((results, seconds), runner).content)
