"""The engine's first import, which the window leaves to a job so that it appears before Numba loads."""

from importlib import import_module
from threading import Lock

_IMPORTING = Lock()


def load_engine(*more: str) -> None:
    """Call this first in any job that simulates. Two threads that import Numba at once can break it.

    `more` are other modules of the package that the job needs.
    """
    with _IMPORTING:
        for module in ("estimation.fits.entry", *more):
            import_module(f"hfpn_studio.{module}")
