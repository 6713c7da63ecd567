"""Whole files in and out, with the system's errors put in the user's terms."""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NewType

from hfpn_studio.errors import HfpnError

MAX_FILE_BYTES = 2**29
_TURN_POLLS = 200

Stamp = NewType("Stamp", str)  # a digest of a file's content
NO_FILE = Stamp("")

drafts: set[Path] = set()  # those that this process is writing just now


class ChangedMeanwhile(HfpnError):
    """A file was left as it is, since it holds something that its writer has not seen."""


def read_bytes(path: Path, any_size: bool = False) -> bytes:
    try:
        with path.open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES and not any_size:
                raise HfpnError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Split the project.")
            return file.read(-1 if size else MAX_FILE_BYTES)  # a pipe or a device tells no size
    except OSError as error:
        raise HfpnError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def stamp_of(content: bytes) -> Stamp:
    return Stamp(hashlib.sha256(content).hexdigest())


def stamp_on_disk(path: Path | None) -> Stamp:
    try:
        return stamp_of(read_bytes(path)) if path and path.is_file() else NO_FILE
    except (HfpnError, OSError):
        return NO_FILE


def sealed(content: bytes, origin: bytes = b"") -> bytes:
    """With a digest at its end, for a file that native code will trust. `origin` is what else must be the same."""
    (digest := hashlib.sha256(origin)).update(content)
    return content + digest.digest()


def unsealed(whole: bytes, origin: bytes = b"") -> bytes | None:
    """The content, or None if it is damaged or of another origin."""
    content = whole[: -hashlib.sha256().digest_size]
    return content if sealed(content, origin) == whole else None


def require_writable(path: Path) -> None:
    """Refuse a path that cannot be written, before the work that would be lost.

    It tries, since permissions do not tell of Windows' access lists, and a file is replaced through its folder.
    """
    with _explained(path):
        if _is_replaced(path):
            with _draft_of(path) as draft:
                draft.touch(exist_ok=False)


def write_atomically(path: Path, content: bytes, replacing: Stamp | None = None) -> None:
    """The file has either its old content or all of the new, whatever happens meanwhile.

    With `replacing`, any other content there raises `ChangedMeanwhile`.
    """
    write_together({path: content}, {} if replacing is None else {path: replacing})


def write_together(files: Mapping[Path, bytes], replacing: Mapping[Path, Stamp] | None = None) -> None:
    """As `write_atomically`, and no file is replaced until all are on the disk."""
    with ExitStack() as stack:
        ready = {}
        for path, content in files.items():
            with _explained(path):
                if _is_replaced(path):
                    ready[path] = stack.enter_context(_draft_of(path))
                    _fill(ready[path], content, path)
                else:
                    path.write_bytes(content)
        for folder in {path.resolve().parent for path in replacing or ()}:
            stack.enter_context(_turn_in(folder))
        for path, expected in (replacing or {}).items():  # last, to leave a writer that takes no turn next to no time
            if path.is_file() and not stamp_on_disk(path) == expected != NO_FILE:
                raise ChangedMeanwhile(f"{path} was changed by another program or window meanwhile.")
        for path, draft in ready.items():
            with _explained(path):
                draft.replace(path.resolve())


@contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    """Of two writers that compare and replace at the same moment, one waits. A lock dies with its process.

    Where folders cannot be locked, as on Windows and some shared drives, the comparison has to do alone.
    """
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            for _ in range(_TURN_POLLS):  # not for ever, since another program may lock the folder for its own ends
                with suppress(BlockingIOError):
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.01)
        yield


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HfpnError(f"Cannot write {path}: {error.strerror}. It was not changed; choose another place.") from None


def _is_replaced(path: Path) -> bool:
    """A pipe or a device is written to instead."""
    with suppress(FileNotFoundError):
        path.stat()  # fails on a name that is too long, or a loop of links
    if not path.resolve().parent.is_dir():
        raise HfpnError(f"Cannot write {path}: there is no folder {path.parent}. Create it, or choose another.")
    if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
        raise HfpnError(f"Cannot write {path}: it is a folder, or is write-protected. Choose another path.")
    return path.is_file() or not path.exists()


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.resolve().with_name(f".{secrets.token_hex(6)}.hfpn-draft")
    try:
        drafts.add(draft)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()
        drafts.discard(draft)


def _fill(draft: Path, content: bytes, original: Path) -> None:
    with draft.open("xb") as file:
        if original.exists():
            _copy_access(original, draft)  # first, so that private content is never open to others
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    with suppress(OSError):
        os.utime(draft)  # it took the original's times too


def _copy_access(original: Path, draft: Path) -> None:
    """As far as the user's rights and the file system go: a memory stick has neither owners nor modes."""
    if hasattr(os, "chown"):
        status = original.stat()
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(original, draft)
