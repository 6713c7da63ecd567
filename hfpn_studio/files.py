"""Whole files in and out, with the system's errors put in the user's terms."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from hfpn_studio.errors import HfpnError

MAX_FILE_BYTES = 2**29


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise HfpnError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB. Split the project.")
            return file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise HfpnError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def require_writable(path: Path) -> None:
    """Refuse a path that cannot be written, before the work that would be lost."""
    folder = Path(os.path.realpath(path)).parent
    try:
        with suppress(FileNotFoundError):
            path.stat()  # fails on a name that is too long, or a loop of links
        if not folder.is_dir():
            raise HfpnError(f"Cannot write {path}: there is no folder {path.parent}. Create it, or choose another.")
        if path.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise HfpnError(f"Cannot write {path}: it is a folder, or is write-protected. Choose another path.")
    except OSError as error:
        raise HfpnError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def write_atomically(path: Path, content: bytes) -> None:
    """The file has either its old content or all of the new, whatever happens meanwhile."""
    require_writable(path)
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.hfpn-draft")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device is written to, and never replaced
            path.write_bytes(content)
            return
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise HfpnError(f"Cannot write {path}: {error.strerror}. It was not changed; choose another place.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
