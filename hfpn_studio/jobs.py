"""What every job that can keep a checkpoint does before and after its own work."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

from threadpoolctl import threadpool_limits

from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.records import digest, positive
from hfpn_studio.runner import Client, Progress, Runner, Watch
from hfpn_studio.version import __version__


@contextmanager
def running(
    job: Callable[[], object],
    workers: int | None,
    progress: Callable[[Progress], object] | None,
    cancel: Event | None,
    time_limit: float | None,
    checkpoint: str | os.PathLike[str] | None,
    watch: Watch | None = None,
    client: Client = None,
) -> Iterator[Runner]:
    """`job` gives all that the result depends on, as records and plain values, to tell its checkpoint from others."""
    seconds = None if time_limit is None else positive("time_limit", time_limit)
    kept = Checkpoint(checkpoint, "" if checkpoint is None else digest([__version__, job()]))
    # The runner has the cores already.
    with threadpool_limits(1), Runner(workers, progress, cancel, seconds, kept, watch, client) as runner:
        yield runner
