"""The state of a long job on disk, from which it resumes as if it had never stopped."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.errors import HfpnError
from hfpn_studio.files import read_bytes, require_writable, sealed, unsealed, write_atomically

SECONDS = 10.0  # between writings

State = dict[str, np.ndarray]
_Packed = dict[str, tuple[str, tuple[int, ...], bytes]]  # the type, shape and content of each array

_KIND = b"HFPN Studio checkpoint\n"

_held: "dict[Checkpoint, bool] | None" = None  # with whether its job has finished
_log = logging.getLogger("hfpn_studio")


class Checkpoint:
    """Named states, each a dictionary of arrays. With no path it keeps nothing.

    `job` tells this job from any other. It is in the file's heading, and a file with another is never read,
    overwritten or removed, even if it appears while the job runs.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, job: str = "") -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise HfpnError(f"checkpoint={path!r:.60} is not allowed. Give the path of a file.")
        self._path, self._heading = None if path is None else Path(path), _KIND + f"{job}\n".encode()
        self._states: dict[str, _Packed] = {}
        self._lock, self._tried = RLock(), time.monotonic()
        self._unwritten = self._failing = False
        if self._path is not None:
            require_writable(self._path)
            if self._is_on_disk(self._path):
                self._read(self._path)
            if _held is not None:
                _held[self] = False

    def _is_on_disk(self, path: Path) -> bool:
        """False for no file, or for an empty one, as `mktemp` makes. Raises if something else is there."""
        heading = b"?"
        with suppress(OSError):
            if not path.exists() or (path.is_file() and not path.stat().st_size):
                return False
            if path.is_file():
                with path.open("rb") as file:
                    heading = file.read(len(self._heading))
        if not heading.startswith(_KIND):
            raise HfpnError(f"{path} is not a checkpoint of this version, or is damaged. Name another file.")
        if heading != self._heading:
            raise HfpnError(
                f"{path} is the checkpoint of another job: the net, the data, the options or the program's version "
                "differ. Remove it, or name another file."
            )
        return True

    def _read(self, path: Path) -> None:
        if (content := unsealed(read_bytes(path, any_size=True))) is None:
            raise HfpnError(f"{path} is not a checkpoint, or is damaged. Remove it, or name another file.")
        self._states = msgspec.msgpack.decode(memoryview(content)[len(self._heading) :], type=dict[str, _Packed])

    def get(self, key: str) -> State | None:
        if (state := self._states.get(key)) is None:
            return None
        return {field: np.frombuffer(own, kind).reshape(shape).copy() for field, (kind, shape, own) in state.items()}

    def put(self, key: str, state: Mapping[str, ArrayLike]) -> None:
        """Safe on any thread. Put only what a finished step has left."""
        if self._path is not None:
            arrays = {field: np.asarray(value) for field, value in state.items()}
            with self._lock:
                self._states[key] = {field: (own.dtype.str, own.shape, own.tobytes()) for field, own in arrays.items()}
                self._unwritten = True
                if time.monotonic() > self._tried + SECONDS:
                    self._try_to_write()

    def drop(self, key: str) -> None:
        """For a state that a later one has made needless."""
        with self._lock:
            self._states.pop(key, None)

    def _try_to_write(self) -> None:
        """A full disk is no reason to end a job that may yet finish."""
        try:
            self.write()
        except HfpnError as error:
            if not self._failing:
                _log.warning("The job goes on, but its checkpoint is falling behind. %s", error)
            self._failing, self._tried = True, time.monotonic()

    def write(self) -> None:
        with self._lock:
            if self._path is not None and self._unwritten:
                self._is_on_disk(self._path)
                write_atomically(self._path, sealed(self._heading + msgspec.msgpack.encode(self._states)))
                self._tried, self._unwritten, self._failing = time.monotonic(), False, False

    def remove(self) -> None:
        if _held is not None and self in _held:
            _held[self] = True
            self._try_to_write()  # nothing more will be put, and the command may go on for long
        elif self._path is not None:
            with suppress(HfpnError, OSError):  # a result must not be lost over this
                self._is_on_disk(self._path)
                self._path.unlink()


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
