"""Ctrl-C, the closing of the terminal, and the request to end that a scheduler sends."""

import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from threading import Thread

from hfpn_studio import files
from hfpn_studio.cli import last_resort

GRACE_SECONDS = 0.4  # for the command to end by itself. `subprocess` takes 0.25 s to give up on a child
LAST_SECONDS = 0.8  # for any Python to run at all

before_leaving: Callable[[], object] = tuple  # keeps the work of one that did not

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_MESSAGE = b"\nAborted!\n"


def end_on_signals() -> None:
    """From now on a signal ends the process within a second, with status 1 and no traceback.

    It raises `KeyboardInterrupt`, so that a job keeps its checkpoint. But Python runs a handler only between native
    calls, a library may swallow the exception, and a job waits for a thread that is compiling. So a thread that
    the signal itself wakes ends whatever is left, once no file is being written. If not even that can run, the
    `last_resort` does.
    """
    listening, ringing = socket.socketpair()  # Windows wakes through no other kind of file
    ringing.setblocking(False)
    signal.set_wakeup_fd(ringing.fileno(), warn_on_full_buffer=False)
    ringing.detach()  # it stays open to the very end
    Thread(target=_enforce, args=(listening,), name="hfpn-signals", daemon=True).start()
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as a shell leaves it for a command in the background
            signal.signal(number, _interrupt)
    try:
        if os.name == "posix":
            last_resort.stand_by(os.dup(listening.fileno()), _SIGNALS, LAST_SECONDS, _MESSAGE)
    finally:
        if interrupted():
            leave()


def interrupted() -> bool:
    return signal.getsignal(signal.SIGINT) is _disregard


def leave() -> None:
    """At once: an orderly exit would wait for threads, and for a reader of standard output."""
    try:
        os.write(2, _MESSAGE)
    finally:
        os._exit(1)


def _interrupt(*_: object) -> None:
    for number in _SIGNALS:
        signal.signal(number, _disregard)  # a second one would cut the writing of the checkpoint short
    sys.excepthook = sys.unraisablehook = _disregard
    raise KeyboardInterrupt


def _disregard(*_: object) -> None:
    pass


def _enforce(listening: socket.socket) -> None:
    while listening.recv(1, socket.MSG_PEEK)[0] not in _SIGNALS:  # which stays there for the last resort to see
        listening.recv(1)
    time.sleep(GRACE_SECONDS)
    last_resort.called_off.value = True
    try:
        before_leaving()
        while files.drafts:
            time.sleep(0.01)
    finally:
        leave()
