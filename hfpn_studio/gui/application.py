"""What holds for the whole process while a window is open."""

import gc
import signal
import sys
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from hfpn_studio.gui.dialogs import show_error
from hfpn_studio.gui.safekeeping import settings
from hfpn_studio.gui.theme import theme
from hfpn_studio.gui.window import Window


class _Collector(GarbageCollector):
    """What an import brings lives for ever, and to look through it again and again would stall the window."""

    modules = 0

    def check(self) -> None:
        if len(sys.modules) > self.modules + 20:
            self.modules = len(sys.modules)
            gc.freeze()
        super().check()


def prepare(application: QApplication, look: str | None = None) -> None:
    """`look` is a theme to use in place of the one that the user chose."""
    application.setApplicationName("HFPN Studio")
    theme.apply(application, look or str(settings().value("theme", "system")))
    # Python would collect garbage on whichever thread is running, and a widget must die on its own thread.
    application.setProperty("garbage collector", _Collector(interval=0.25))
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
