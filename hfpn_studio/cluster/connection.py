"""One job's link to a Dask scheduler. Nothing here waits on the network without looking up."""

from __future__ import annotations

import asyncio
import logging
import sys
import time
import uuid
from array import array
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any

from distributed import Client
from distributed.comm import resolve_address

from hfpn_studio.cluster.packing import Parcel, Parcels
from hfpn_studio.errors import HfpnError
from hfpn_studio.runner import POLL_SECONDS, ClusterError
from hfpn_studio.version import __version__

CONNECT_SECONDS = 10.0
_CENSUS_SECONDS = 0.5  # between counts of the workers
_PATIENCE_SECONDS = 3.0  # after which a wait is worth telling of
_CLOSE_SECONDS = 0.5
_PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"
# Text, since a worker may lack this package, and the compiled code of one Python crashes another.
_GATE = """
import sys, distributed
wanted = f"HFPN Studio {version} on Python {python}"
try:
    from hfpn_studio.version import __version__
    found = f"HFPN Studio {__version__} on Python {sys.version_info[0]}.{sys.version_info[1]}"
except ImportError:
    found = "no HFPN Studio"
if found == wanted:
    from hfpn_studio.cluster.worker import serve
    answer = serve(*arguments)
else:
    address = distributed.get_worker().address
    answer = "unfit", f"The worker at {address} has {found}, and this is {wanted}. Install the same on each."
"""

_log = logging.getLogger("hfpn_studio")
# A client that is closed while it seeks a lost scheduler logs that as an error, with a traceback.
logging.getLogger("distributed.client").addFilter(lambda record: not isinstance(record.msg, asyncio.CancelledError))


class Cluster:
    """`workers` has the threads of each, by address. `waiting` says what holds the job up, if anything does."""

    def __init__(self, client: Any, silent: bool) -> None:
        """A job that is `silent` shows no progress, so a wait is logged."""
        self._is_own = isinstance(client, str) and bool(client.strip())
        if not (self._is_own or (isinstance(client, Client) and not client.asynchronous)):
            raise HfpnError(
                f"client={client!r:.60} is not allowed. Give a dask.distributed.Client that is not asynchronous, "
                "or the address of a scheduler, such as 'tcp://head:8786'."
            )
        self.client: Any = None if self._is_own else client
        self.address = client.strip() if self._is_own else getattr(client.scheduler, "address", "its old address")
        self.waiting, self._silent = "", silent
        self.workers: dict[str, int] = {}
        self.parcels: Parcels = {}
        self._sent: dict[str, Any] = {}
        self._connecting: Future[Any] | None = None
        self._census: Future[Any] | None = None
        self._asked, self._waiting_since = 0.0, 0.0

    @property
    def threads(self) -> int:
        return sum(self.workers.values())

    def open(self, look_up: Callable[[], None]) -> None:
        if self.client is None:
            self._connecting = _in_background(self._connect)
            while not wait([self._connecting], POLL_SECONDS).done:
                self._wait_for("a connection")
                look_up()
            if error := self._connecting.exception():
                reason = "" if isinstance(error, OSError) else f" ({error})"
                raise ClusterError(
                    f"No Dask scheduler answers at {self.address!r}{reason}. Give the address that the scheduler "
                    "printed, such as tcp://head:8786, and check that this machine can reach it."
                )
            self.client = self._connecting.result()
        self.check()
        while self._census is not None:
            wait([self._census], POLL_SECONDS)
            self.check()
            look_up()
        self.rest()

    def _connect(self) -> Any:
        resolve_address(self.address)  # a client that is made with a malformed one is slow to close
        return Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)

    def close(self) -> None:
        self.parcels.clear()
        self.forget(*self._sent)
        if (connecting := self._connecting) is not None:
            closing = _in_background(lambda: connecting.result().close())
            wait([closing], _CLOSE_SECONDS * connecting.done())

    def check(self) -> None:
        """Raises if the scheduler is gone, and keeps `workers` and `waiting` up to date."""
        if self.client.status != "running":
            raise self.lost()
        if self._census is None and time.monotonic() > self._asked + _CENSUS_SECONDS:
            self._asked, self._census = time.monotonic(), self.soon(self.client.nthreads)
        if self._census is not None and self._census.done():
            census, self._census = self._census, None
            if census.cancelled() or census.exception():
                raise self.lost()
            self.workers = census.result()
            self._wait_for("" if self.threads else "workers")
        elif self._census is not None and time.monotonic() > self._asked + _PATIENCE_SECONDS:
            self._wait_for("the scheduler")

    def rest(self) -> None:
        """The job goes on here, where nothing holds it up."""
        self.waiting = ""

    def lost(self) -> ClusterError:
        return ClusterError(
            f"The connection to the Dask scheduler at {self.address} is closed. Choose one that is running, "
            "or none. A job with a checkpoint goes on from there."
        )

    def _wait_for(self, what: str) -> None:
        if (stage := what and f"waiting for {what}") != self.waiting:
            self.waiting, self._waiting_since = stage, time.monotonic()
        elif stage and self._silent and time.monotonic() > self._waiting_since + _PATIENCE_SECONDS:
            _log.warning("HFPN Studio is %s (%s). Ctrl-C stops it.", stage, self.address)
            self._waiting_since = float("inf")

    def soon(self, call: Callable[[], Any]) -> Future[Any]:
        """On its own loop, a client's methods give something to await, and do not block.

        Never cancel it: Dask fetches results together, and a fetch that is cancelled fails all later ones.
        """

        async def awaited() -> Any:
            return await call()

        return asyncio.run_coroutine_threadsafe(awaited(), self.client.loop.asyncio_loop)

    def submit(self, function: Callable[..., Any], name: str, *arguments: Any, worker: str | None = None) -> Any:
        """The `worker` is a wish: another takes over if it is gone, or is busy while that one is idle."""
        where = {} if worker is None else {"workers": [worker], "allow_other_workers": True}
        try:
            return self.client.submit(function, *arguments, key=f"{name}-{uuid.uuid4().hex}", **where)
        except Exception:
            if self.client.status != "running":
                raise self.lost() from None
            raise

    def serve(self, worker: str | None, *arguments: Any) -> Any:
        """The task of `worker.serve`, behind a check of versions."""
        names = {"gate": _GATE, "version": __version__, "python": _PYTHON, "arguments": list(arguments)}
        return self.submit(eval, "hfpn-work", "exec(gate) or answer", names, worker=worker)

    def sent(self, parcel: Parcel) -> Any:
        """It is the result of a task, which the scheduler can repeat. What is scattered dies with its worker."""
        if parcel.name not in self._sent or self._sent[parcel.name].status in ("error", "cancelled"):
            self._sent[parcel.name] = self.submit(array, "hfpn-parcel", "B", parcel.content)
        return self._sent[parcel.name]

    def forget(self, *names: str) -> None:
        for name in names:
            if name in self._sent:
                self._sent.pop(name).release()


def _in_background(call: Callable[[], Any]) -> Future[Any]:
    """On a thread that does not keep the program from ending."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
