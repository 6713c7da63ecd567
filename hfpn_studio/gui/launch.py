"""The `hfpn-studio` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from hfpn_studio.version import __version__

# The Makefile installs these too.
QT_LIBRARIES = (
    "libegl1 libgl1 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 "
    "libxcb-keysyms1 libxcb-shape0 libxcb-randr0 libglib2.0-0 fonts-dejavu-core"
)
_SYSTEM_LIBRARIES = sys.platform not in ("darwin", "win32")  # on those, PySide brings all that it needs
_INSTALL = (
    f"install Qt's libraries (on Debian or Ubuntu: sudo apt install {QT_LIBRARIES})"
    if _SYSTEM_LIBRARIES
    else "run pip install --force-reinstall PySide6-Essentials"
)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="hfpn-studio", description="Open the HFPN Studio window.")
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a project to open")
    parser.add_argument("--fit", action="store_true", help="start fitting the project at once")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    options = parser.parse_args(arguments)
    if options.fit and options.file is None:
        parser.error("--fit needs a FILE")
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        print(f"hfpn-studio cannot load Qt ({error}): {_INSTALL}.", file=sys.stderr)
        return 1

    def leave_if_fatal(kind: QtMsgType, _context: object, message: str) -> None:
        # Qt aborts the process when this returns, and its own message blames the wrong library.
        if kind == QtMsgType.QtFatalMsg:
            print(_why_no_window(message), file=sys.stderr, flush=True)
            os._exit(1)

    qInstallMessageHandler(leave_if_fatal)
    application = QApplication(["hfpn-studio"])
    qInstallMessageHandler(None)

    from hfpn_studio.gui.application import run

    return run(application, options.file, options.fit)


def _why_no_window(message: str) -> str:
    if not _SYSTEM_LIBRARIES:
        return f"hfpn-studio cannot open a window. {message}"
    if display := os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return f"hfpn-studio cannot open a window on display {display}: check that it is running, or {_INSTALL}."
    return "hfpn-studio needs a display, and there is none. Without one, use: hfpn fit FILE --plot OUT.png"
