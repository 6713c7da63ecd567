"""How soon the plot follows a slider and a structural edit, on the clock example.

Run `python -m benchmarks.live`, under `xvfb-run -a` where there is no screen.
"""

import time
from functools import partial

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.editing.arrangement import complete_layouts
from hfpn_studio.editing.elements import place
from hfpn_studio.expressions import identifier
from hfpn_studio.gui.application import prepare
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.live import Live

SLIDER_TARGET, EDIT_TARGET = 16.7, 300.0  # milliseconds
MODES = {
    "against data": ("data", False),
    "overlaid": ("time", False),
    "small multiples": ("time", True),
    "phase plane": ("phase", False),
}


def measure(live, moves=200, edits=10):
    """The median and 95th percentile in milliseconds, from an input to the finished paint, by gesture and mode.

    `live` must have a project with data open, and its plots and sliders on screen. Every edit is undone.
    """
    figures, results = {}, live.results
    for number, (mode, (page, multiples)) in enumerate(MODES.items()):
        settle(live)
        results.turn_to("time")
        if results.multiples.isChecked() != multiples:
            results.multiples.trigger()
        results.turn_to(page)
        settle(live)
        for gesture, delays in (("slider", drag(live, moves)), ("structural edit", rewire(live, edits, number))):
            figures[gesture, mode] = tuple(np.percentile(delays, [50, 95]).tolist())
    return figures


def drag(live, moves):
    slider = live.sliders.rows[0].slider
    QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=slider.rect().center())
    settle(live)
    # To and fro over the middle half of the track, never twice on one spot.
    reach = slider.width() // 4
    sweep = [*range(3, reach, 3), *range(reach, -reach, -3), *range(-reach, 0, 3)]
    spots = (slider.rect().center() + QPoint(sweep[index % len(sweep)], 0) for index in range(moves))
    delays = [until_painted(live, partial(QTest.mouseMove, slider, spot)) for spot in spots]
    QTest.keyClick(slider, Qt.Key.Key_Escape)
    QTest.mouseRelease(slider, Qt.MouseButton.LeftButton)
    settle(live)
    return delays


def rewire(live, edits, round_number):
    """Each edit adds a process that no earlier net had, so that its kernels are compiled anew."""
    entities, delays = list(live.document.project.net.entities), []

    def add_process(number, project):
        count = len(entities)
        drained, catalyst = entities[number % count], entities[number // count % count]
        rate = f"0.01 * {identifier(drained)} * {identifier(catalyst)}"
        place(project, {project.net.add_process("added", rate=rate, inputs={drained: 1}).name: None})

    for number in range(round_number * edits, (round_number + 1) * edits):
        delays.append(until_painted(live, partial(live.document.edit, "add", partial(add_process, number))))
        live.document.undo()
        settle(live)
    return delays


def until_painted(live, act):
    """The event loop ends once the paint that shows the next outcome has been sent to the screen."""
    loop, chart, shown = QEventLoop(), live.results.chart, []
    links = live.changed.connect(lambda: shown.append(True)), chart.painted.connect(lambda: shown and loop.quit())
    watchdog = QTimer(singleShot=True, interval=60_000)
    watchdog.timeout.connect(lambda: loop.exit(1))
    watchdog.start()
    start = time.perf_counter()
    act()
    timed_out = loop.exec()
    delay = time.perf_counter() - start
    for link in links:
        live.disconnect(link)
    if timed_out:
        raise RuntimeError("The plot was not painted. Is it on screen?")
    return 1000 * delay


def settle(live):
    QTest.qWait(20)
    while not live.jobs.idle:
        QApplication.processEvents()
        time.sleep(0.005)
    QTest.qWait(20)


def show(figures):
    print("| Gesture | Plot | Median (ms) | 95th percentile (ms) | Target (ms) |\n|---|---|---|---|---|")
    for (gesture, mode), (median, tail) in sorted(figures.items()):
        target = SLIDER_TARGET if gesture == "slider" else EDIT_TARGET
        print(f"| {gesture} | {mode} | {median:.1f} | {tail:.1f} | {target:g} |")


def main():
    application = QApplication([])
    prepare(application)
    document = Document()
    jobs = Jobs(document, print)
    live, panel = Live(document, jobs, print), QWidget()
    column = QVBoxLayout(panel)
    column.setContentsMargins(0, 0, 0, 0)
    for widget, share in ((live.results, 380), (live.sliders, 270), (live.player, 0)):
        column.addWidget(widget, share)
    panel.resize(480, 700)
    panel.show()
    project = hs.load(examples()["clock"])
    complete_layouts(project)
    document.reset(project, None)
    show(measure(live))
    jobs.join()


if __name__ == "__main__":
    main()
