"""The machine code of native functions on disk. Whatever is wrong with it costs a compilation, and nothing else.

Numba's own cache fails on a damaged file, a full disk or with no writable folder, and overlooks a change to a
callee in another file. It also writes an index before the code that the index names, so a kill or a second processor
can pair the two wrongly. Here each entry is one file, sealed with a digest of its content and of the sources.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from hfpn_studio.compiler.progress import count_functions
from hfpn_studio.errors import HfpnError
from hfpn_studio.files import read_bytes, sealed, unsealed, write_atomically
from hfpn_studio.version import __version__


class CodeCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _store(self) -> Any:
        """Numba picks the folder, and turns code into data and back. None if no folder is writable."""
        with suppress(RuntimeError):
            return CompileResultCacheImpl(self._function)
        return None

    def _path(self, signature: Any, codegen: Any) -> Path:
        captured = [cell.cell_contents for cell in self._function.__closure__ or ()]
        variant = self._function.__module__, captured, signature, codegen.magic_tuple(), sys.implementation.cache_tag
        # Someone who debugs with these settings must not leave slow code for all who share the folder.
        digest = hashlib.sha256(repr((variant, numba.config.OPT, numba.config.BOUNDSCHECK)).encode()).hexdigest()
        return Path(self._store.locator.get_cache_path(), f"{self._function.__name__}-{digest:.20}.code")

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._store is not None:
            with suppress(HfpnError):
                path = self._path(signature, context.codegen())
                if code := unsealed(read_bytes(path), _origin_of(path)):
                    if b"NRT_" in code:  # only Numba's runtime needs the compiler set up, which takes 0.3 s
                        context.refresh()
                    return self._store.rebuild(context, pickle.loads(code))
        count_functions()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._store is not None and self._store.check_cachable(compiled):
            path, code = self._path(signature, compiled.codegen), dumps(self._store.reduce(compiled))
            with suppress(HfpnError, OSError):
                if path.exists() and not os.access(path, os.W_OK):  # another user's, in a shared folder
                    path.unlink()
                write_atomically(path, sealed(code, _origin_of(path)))


def _origin_of(path: Path) -> bytes:
    return _digest_of_origin() + path.name.encode()


def native_sources() -> dict[Path, bytes]:
    """The files with native functions, and each `layout.py`, whose constants those compile in."""
    package = Path(__file__).parent.parent
    folders = (package / name for name in ("compiler", "simulation", "analysis", "estimation", "selection"))
    sources = {path: path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))}
    return {
        path: text
        for path, text in sources.items()
        if path.name in ("native.py", "layout.py") or b"compiler.native import" in text
    }


@cache
def _digest_of_origin() -> bytes:
    versions = f"{__version__} {numba.__version__} {llvmlite.__version__}".encode()
    return hashlib.sha256(b"".join([versions, *native_sources().values()])).digest()
