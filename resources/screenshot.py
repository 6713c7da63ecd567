"""Fits the clock in a real window, plays it for a while, and saves docs/images/window.png.

With no display: xvfb-run -s "-screen 0 1366x768x24" python resources/screenshot.py
"""

import os
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from hfpn_studio.bundled import examples
from hfpn_studio.gui.application import prepare
from hfpn_studio.gui.window import Window

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "window.png"
HOUR = 9.0  # when Per and Cry are transcribed, and Bmal is repressed


def settle(window: Window) -> None:
    end = time.monotonic() + 0.3
    while not window.jobs.idle or time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.005)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HFPN_STUDIO_STATE"] = folder
        prepare(QApplication([]), "light")
        window = Window()
        window.resize(1366, 768)
        window.show()
        window.open(examples()["clock"], fit=True)
        settle(window)
        window.document.select(["transcribe_per"])
        bar = window.workspace.live.player.bar
        bar.setValue(round(bar.maximum() * HOUR / window.document.project.until))
        settle(window)
        saved = window.document.project.fits and window.grab().save(str(PICTURE))
        window.jobs.join()
    return 0 if saved else 1


if __name__ == "__main__":
    raise SystemExit(main())
