"""Follows docs/tutorial.md in a real window, and saves the pictures of docs/images.

With no display: xvfb-run -s "-screen 0 1366x768x24" python resources/screenshot.py
"""

import os
import re
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication, QWidget

from hfpn_studio.bundled import examples
from hfpn_studio.editing.connections import connect
from hfpn_studio.editing.unknowns import guessed, set_unknown
from hfpn_studio.gui.application import prepare
from hfpn_studio.gui.importing import DataDialog
from hfpn_studio.gui.window import Window

DOCS = Path(__file__).parent.parent / "docs"
HOUR = 9.0  # when Per and Cry are transcribed, and Bmal is repressed


def settle(window: Window) -> None:
    end = time.monotonic() + 0.3
    while not window.jobs.idle or time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.005)


def save(window: Window, name: str, part: QWidget | None = None) -> None:
    settle(window)
    window.statusBar().clearMessage()
    assert (part or window).grab().save(str(DOCS / "images" / f"{name}.png"))


def editor(window: Window) -> None:
    window.open(examples()["clock"], fit=True)
    settle(window)
    window.document.select(["transcribe_per"])
    bar = window.workspace.live.player.bar
    bar.setValue(round(bar.maximum() * HOUR / window.document.project.until))
    save(window, "window")


def tutorial(window: Window) -> None:
    steps, document = window.steps, window.document
    window.open(examples()["clock"])
    settle(window)
    steps.turn_to("Data")
    window.filing.load_table(re.search(r"```csv\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.S)[1])
    dialog = window.findChild(DataDialog)
    save(window, "import", dialog)
    dialog.load_button.click()
    settle(window)
    steps.turn_to("Unknowns")
    save(window, "unknowns")
    window.start_fit()
    save(window, "fit")
    steps.hypotheses.duplicate()
    document.edit("new arc", lambda project: connect(project, "REV", "basal_clock", "inhibitor"))
    save(window, "variant")
    document.edit("unknowns", lambda project: set_unknown(project.net, guessed(*project.nets), True))
    steps.turn_to("Hypotheses")
    steps.hypotheses.compare()
    save(window, "ranking")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HFPN_STUDIO_STATE"] = folder
        prepare(QApplication([]), "light")
        for follow in (editor, tutorial):
            window = Window()
            window.resize(1366, 768)
            window.show()
            follow(window)
            window.jobs.join()
            window.hide()


if __name__ == "__main__":
    main()
