"""The engine's first import, which the window leaves to a job so that it appears before Numba loads."""

from importlib import import_module
from threading import Lock

_IMPORTING = Lock()


def load_engine() -> None:
    """Call this first in any job that simulates. Two threads that import Numba at once can break it."""
    with _IMPORTING:
        import_module("hfpn_studio.estimation.fitting")
