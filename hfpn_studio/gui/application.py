"""What holds for the whole process while a window is open."""

import gc
import signal
import sys
import time
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from hfpn_studio.gui.dialogs import show_error
from hfpn_studio.gui.safekeeping import settings
from hfpn_studio.gui.theme import theme
from hfpn_studio.gui.window import Window

_SHARE_FOR_GARBAGE = 0.01  # of the time, for looking through all objects, which stalls a window with a large net


class _Collector(QTimer):
    """Python would collect garbage on whichever thread is running, and a widget must die on its own thread."""

    def __init__(self, application: QApplication) -> None:
        super().__init__(application, interval=250)
        self._modules, self._next_whole = 0, 0.0
        self.timeout.connect(self._collect)
        self.start()

    def _collect(self) -> None:
        if len(sys.modules) > self._modules + 20:  # what an import brings lives for ever
            self._modules = len(sys.modules)
            gc.freeze()
        young, middle, old = (count > most for count, most in zip(gc.get_count(), gc.get_threshold(), strict=True))
        if young and old and (start := time.monotonic()) > self._next_whole:
            gc.collect()
            self._next_whole = start + (time.monotonic() - start) / _SHARE_FOR_GARBAGE
        elif young:
            gc.collect(1 if middle else 0)


def prepare(application: QApplication, look: str | None = None) -> None:
    """`look` is a theme to use in place of the one that the user chose."""
    application.setApplicationName("HFPN Studio")
    theme.apply(application, look or str(settings().value("theme", "system")))
    if application.findChild(_Collector) is None:
        _Collector(application)
    gc.disable()
    # A repaint waits for the interpreter's lock many times, and a busy thread keeps it this long each time.
    sys.setswitchinterval(0.0002)


def run(application: QApplication, path: Path | None, fit: bool) -> int:
    prepare(application)
    window = Window()
    sys.excepthook = lambda _kind, error, _traceback: show_error(window, error)
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    if path is not None:
        QTimer.singleShot(0, lambda: window.open(path, fit=fit))
    status = application.exec()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window.jobs.join()
    return status
