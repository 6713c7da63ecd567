"""The state of a long job on disk, from which it resumes as if it had never stopped."""

import io
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.errors import HfpnError
from hfpn_studio.files import read_bytes, require_writable, sealed, unsealed, write_atomically

SECONDS = 10.0  # between writings

State = dict[str, np.ndarray]

_held: "dict[Checkpoint, bool] | None" = None  # with whether its job has finished


class Checkpoint:
    """Named states, each a dictionary of arrays. With no path it keeps nothing.

    `job` tells this job from any other, whose file is refused and never overwritten.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, job: str = "") -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise HfpnError(f"checkpoint={path!r:.60} is not allowed. Give the path of a file.")
        self._path, self._job = None if path is None else Path(path), job
        self._states: dict[str, State] = {}
        self._lock, self._written = RLock(), time.monotonic()
        self._unwritten = False
        if self._path is not None:
            require_writable(self._path)
            if self._path.exists():
                self._read(self._path)
            if _held is not None:
                _held[self] = False

    def _read(self, path: Path) -> None:
        if (content := unsealed(read_bytes(path))) is None:  # an archive checks each member, but not that all are there
            raise HfpnError(f"{path} is not a checkpoint, or is damaged. Remove it, or name another file.")
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            job, arrays = str(file["job"]), {name: file[name] for name in file if name != "job"}
        if job != self._job:
            raise HfpnError(
                f"{path} is the checkpoint of another job: the net, the data, the options or the program's version "
                "differ. Remove it, or name another file."
            )
        for name, array in arrays.items():
            key, _, field = name.rpartition(".")
            self._states.setdefault(key, {})[field] = array

    def get(self, key: str) -> State | None:
        state = self._states.get(key)
        return state and {field: array.copy() for field, array in state.items()}

    def put(self, key: str, state: Mapping[str, ArrayLike]) -> None:
        """Safe on any thread. Put only what a finished step has left."""
        if self._path is not None:
            with self._lock:
                self._states[key] = {field: np.array(value) for field, value in state.items()}
                self._unwritten = True
                if time.monotonic() > self._written + SECONDS:
                    self.write()

    def write(self) -> None:
        with self._lock:
            if self._path is not None and self._unwritten:
                arrays = {f"{key}.{field}": array for key, own in self._states.items() for field, array in own.items()}
                np.savez(content := io.BytesIO(), allow_pickle=False, job=self._job, **arrays)
                write_atomically(self._path, sealed(content.getvalue()))
                self._written, self._unwritten = time.monotonic(), False

    def remove(self) -> None:
        if _held is not None and self in _held:
            _held[self] = True
        elif self._path is not None:
            self._path.unlink(missing_ok=True)


@contextmanager
def held() -> Iterator[None]:
    """For a command: a finished job keeps its checkpoint until all jobs have finished, and the result is delivered."""
    global _held
    own = _held = {}
    done = False
    try:
        yield
        done = all(own.values())
    finally:
        try:
            if not done:
                write_held()
        finally:
            _held = None
    for checkpoint in own if done else ():
        checkpoint.remove()


def write_held() -> None:
    """Safe on any thread, while the jobs still run."""
    for checkpoint in list(_held or ()):
        checkpoint.write()
