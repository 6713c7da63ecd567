"""Hands items to the workers in bundles that pay for their journey, and hands out again what is lost."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from queue import SimpleQueue
from typing import Any, NamedTuple

from distributed import KilledWorker

from hfpn_studio.cluster.connection import Cluster
from hfpn_studio.cluster.packing import Parcel, packed, unpacked
from hfpn_studio.cluster.worker import TOPIC
from hfpn_studio.errors import HfpnError
from hfpn_studio.runner import POLL_SECONDS, ClusterError, Runner

MOST_LOSSES = 24  # of workers under one bundle, which is then taken for their killer
_BUNDLE_SECONDS, _BUNDLE_BYTES = 0.25, 2**24  # of work, and of results
_UNPLACED = 8  # bundles that wait while there is no worker, by which an adaptive cluster knows to start some
_INLINE_BYTES = 2**16  # work that is larger is sent once, and not with each bundle

_mailboxes: dict[str, SimpleQueue[Any]] = {}  # by the key of a task. A client has one handler for all its jobs


def _deliver(event: tuple[float, Any]) -> None:
    if (mailbox := _mailboxes.get(event[1][0])) is not None:
        mailbox.put(event[1])


class _Bundle(NamedTuple):
    places: range
    losses: int
    worker: str | None  # that it was meant for
    task: Any  # Dask's future
    answer: Future[Any]


class Dispatch:
    """`keep(place, result, fraction)` gets each result with the fraction 1.

    Work `in_steps` also gives it results so far, as `worker.serve` describes. `seconds` is the cost of an item.
    """

    def __init__(
        self,
        runner: Runner,
        cluster: Cluster,
        work: Callable[[Any], Any],
        items: Sequence[Any],
        keep: Callable[[int, Any, float], object],
        in_steps: bool = False,
        seconds: float | None = None,
    ) -> None:
        self._runner, self._cluster, self._items, self._keep, self._in_steps = runner, cluster, items, keep, in_steps
        self._work, self.seconds, self._bytes = self._packed(work), seconds, 0.0
        self._out: dict[str, _Bundle] = {}
        self._news: SimpleQueue[Any] = SimpleQueue()
        self._next, self._failure = 0, (len(items), "")

    def _packed(self, thing: object) -> Parcel:
        try:
            return packed(thing, self._runner, self._cluster.parcels)
        except Exception as error:
            raise HfpnError(
                f"The job cannot be sent to the cluster: {error}. A function of your own travels with all that it "
                "refers to, so keep open files, locks and connections out of its reach."
            ) from error

    def run(self, look_up: Callable[[], None]) -> None:
        """Whatever ends this also calls off the tasks. Of several errors it raises the first item's, as threads do."""
        cluster = self._cluster
        try:
            cluster.check()
            if self._in_steps:
                cluster.client.subscribe_topic(TOPIC, _deliver)
            while self._next < self._failure[0] or any(own.places[0] < self._failure[0] for own in self._out.values()):
                while self._next < self._failure[0] and len(self._out) < (2 * cluster.threads or _UNPLACED):
                    self._send(range(self._next, self._next + self._size()), 0)
                    look_up()
                wait([own.answer for own in self._out.values()], POLL_SECONDS, FIRST_COMPLETED)
                self._read_news()
                for key in [key for key, own in self._out.items() if own.answer.done()]:
                    self._receive(self._recall(key))
                cluster.check()
                look_up()
        finally:
            for key in list(self._out):
                self._recall(key)
            cluster.forget(self._work.name)
            cluster.rest()
        if self._failure[1]:
            raise HfpnError(self._failure[1])

    def _size(self) -> int:
        if self._in_steps or self.seconds is None:
            return 1
        threads = max(1, self._cluster.threads)
        most = min(_BUNDLE_SECONDS / max(self.seconds, 1e-9), _BUNDLE_BYTES / max(self._bytes, 1))
        return max(1, min(int(most), math.ceil(len(self._items) / threads), len(self._items) - self._next))

    def _least_busy(self) -> str | None:
        """Left to itself, Dask queues a task where its parcels are, and only later moves some to idle workers."""
        threads, held = self._cluster.workers, Counter(own.worker for own in self._out.values())
        return min(threads, key=lambda worker: held[worker] / threads[worker], default=None)

    def _send(self, places: range, losses: int) -> None:
        cluster, items = self._cluster, self._packed([self._items[place] for place in places])
        parcels = {name: cluster.sent(own) for name, own in (self._work.needs | items.needs).items()}
        work = self._work.content if len(self._work.content) < _INLINE_BYTES else cluster.sent(self._work)
        task = cluster.serve(worker := self._least_busy(), work, items.content, parcels, self._in_steps)
        self._out[task.key] = _Bundle(places, losses, worker, task, cluster.soon(lambda: task))
        _mailboxes[task.key], self._next = self._news, max(self._next, places.stop)

    def _recall(self, key: str) -> _Bundle:
        bundle, _ = self._out.pop(key), _mailboxes.pop(key, None)
        bundle.task.release()
        return bundle

    def _read_news(self) -> None:
        while not self._news.empty():
            key, fraction, content = self._news.get()
            if key in self._out:
                self._keep(self._out[key].places[0], unpacked(content, self._runner), fraction)

    def _receive(self, bundle: _Bundle) -> None:
        try:
            ending, content = bundle.answer.result()
        except KilledWorker as error:  # Dask itself has tried so many workers
            return self._send_again(bundle, error.allowed_failures + 1)
        except CancelledError:
            return self._send_again(bundle, 1)
        except Exception:
            self._cluster.check()
            raise
        if ending == "stopped":
            return self._send_again(bundle, 1)
        if ending == "unfit":
            raise ClusterError(content)
        if ending == "failed" and self._in_steps:
            raise HfpnError(content)
        if ending == "failed":
            self._failure = min(self._failure, (bundle.places[0], content))
            return None
        results, seconds = unpacked(content, self._runner)
        self.seconds, self._bytes = seconds / len(results), len(content) / len(results)
        for place, result in zip(bundle.places, results, strict=True):
            self._keep(place, result, 1.0)
        return None

    def _send_again(self, bundle: _Bundle, losses: int) -> None:
        self._cluster.check()
        if (losses := bundle.losses + losses) >= MOST_LOSSES:
            raise ClusterError(
                f"{losses} workers died, or were restarted, while they held the same piece of this job. It may need "
                "more memory than they have: see their logs. A job with a checkpoint goes on from there."
            )
        self._send(bundle.places, losses)
