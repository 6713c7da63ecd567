"""Fits the clock in a real window and saves docs/images/window.png.

With no display: xvfb-run -s "-screen 0 1366x768x24" python resources/screenshot.py
"""

from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from hfpn_studio.bundled import examples
from hfpn_studio.gui.application import prepare
from hfpn_studio.gui.window import Window

PICTURE = Path(__file__).parent.parent / "docs" / "images" / "window.png"


def main() -> int:
    application = QApplication([])
    prepare(application)
    window = Window()
    window.resize(1366, 768)
    window.show()

    def shoot() -> None:
        saved = window.document.project.fits and window.grab().save(str(PICTURE))
        application.exit(0 if saved else 1)

    window.jobs.changed.connect(lambda: window.jobs.idle and QTimer.singleShot(500, shoot))
    window.open(examples()["clock"], fit=True)
    return application.exec()


if __name__ == "__main__":
    raise SystemExit(main())
