"""Frames a second on a net of 2,000 nodes, and the delays of live plots, in the real window.

Run `python -m benchmarks.editor`, under `xvfb-run -a -s "-screen 0 1920x1080x24"` where there is no screen.
"""

import cmath
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

import hfpn_studio as hs
from benchmarks import live
from hfpn_studio.bundled import examples
from hfpn_studio.editing.connections import connect
from hfpn_studio.gui.application import prepare
from hfpn_studio.gui.window import Window

GENES, FRAMES = 334, 120  # six nodes a gene
Button = Qt.MouseButton


def synthetic_net():
    """Each gene is repressed by a recent one, and one in ten is also activated by any other."""
    net, draws = hs.Net("Synthetic genes", step=0.1), random.Random(1)
    for gene in range(GENES):
        mrna, protein = f"mRNA{gene}", f"P{gene}"
        net.add_entity(mrna, 0.0, role="mRNA")
        net.add_entity(protein, draws.random(), role="protein")
        net.add_parameter(f"k{gene}", 1.0)
        gates = {"inhibitors": {f"P{(gene - draws.randint(1, 5)) % GENES}": 0.5}}
        gates |= {"activators": {f"P{draws.randrange(GENES)}": 0.01}} if gene % 10 == 0 else {}
        net.add_process(f"transcribe{gene}", rate=f"k{gene}", outputs={mrna: 1}, label="transcription", **gates)
        net.add_process(f"translate{gene}", rate=f"0.2 * {mrna}", outputs={protein: 1}, label="translation")
        for entity in (mrna, protein):
            net.add_process(f"decay_{entity}", rate=f"0.3 * {entity}", inputs={entity: 1}, label="decay")
    return net


def timed(act):
    """Milliseconds until the window is painted."""
    start = time.perf_counter()
    act()
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - start)


def drag(canvas, start, button):
    """The delays of a drag round a circle, at about 1,000 pixels a second if there are 60 frames in one."""

    def send(kind, point, pressed):
        QApplication.sendEvent(canvas, QMouseEvent(kind, point, point, pressed, button, Qt.KeyboardModifier.NoModifier))

    send(QEvent.Type.MouseButtonPress, start, button)
    path = (110 * (cmath.exp(0.15j * frame) - 1) for frame in range(1, FRAMES + 1))
    points = (start + QPointF(step.real, step.imag) for step in path)
    delays = [timed(lambda: send(QEvent.Type.MouseMove, point, Button.NoButton)) for point in points]  # noqa: B023
    send(QEvent.Type.MouseButtonPress, start, Button.RightButton)  # cancels
    return delays


def report(gesture, zoom, delays):
    rate, tail = 1000 / np.mean(delays), np.percentile(delays, 95)
    print(f"| {gesture} | {zoom:.0%} | {rate:.0f} | {tail:.1f} | {max(delays):.0f} |")


def large_net(window, folder):
    canvas, document, settle = window.workspace.canvas, window.document, lambda: live.settle(window.workspace.live)
    hs.save(synthetic_net(), path := folder / "large.hfpn")
    start = time.perf_counter()
    window.open(path)
    while not canvas.scene.picture.nodes:
        QApplication.processEvents()
        time.sleep(0.002)
    QApplication.processEvents()
    picture = canvas.scene.picture
    print(
        f"{len(picture.nodes):,} nodes and {len(picture.arcs):,} arcs, on {canvas.width()} × {canvas.height()} pixels."
    )
    print(f"Read, laid out and painted in {time.perf_counter() - start:.2f} s.\n")
    settle()
    spots, middle = list(picture.nodes), complex(*picture.bounds.centre)
    grabbed = min(spots, key=lambda spot: abs(picture.ends[spot].centre - middle))
    selections = {"one node": [], "every other node": spots[::2], "all nodes": spots}
    print("| Gesture | Zoom | Frames a second | 95th percentile (ms) | Slowest frame (ms) |\n|---|---|---|---|---|")
    for zoom in (canvas.magnification, 0.4, 1.0):
        for name, selection in {"pan": None, **selections}.items():
            document.select([grabbed, *(selection or ())])
            canvas.centre_on(picture.ends[grabbed].centre, zoom)
            settle()
            start = canvas.from_page(picture.ends[grabbed].centre)
            delays = drag(canvas, start, Button.MiddleButton if selection is None else Button.LeftButton)
            report(name if selection is None else f"drag {name}", zoom, delays)
    document.select([])
    canvas.show_all()
    settle()
    report("zoom", canvas.magnification, [timed(lambda: canvas.zoom(factor)) for factor in [1.2] * 15 + [1 / 1.2] * 15])  # noqa: B023
    canvas.centre_on(picture.ends[grabbed].centre, 1.0)
    edit = timed(lambda: document.edit("connection", lambda project: connect(project, "P1", "P200")))
    report("pan while it compiles", 1.0, drag(canvas, QPointF(300, 300), Button.MiddleButton))
    print(f"\nA new process is painted after {edit:.0f} ms.\n")
    document.undo()
    settle()


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HFPN_STUDIO_STATE"] = folder
        prepare(QApplication([]))
        window = Window()
        window.resize(1366, 768)
        window.show()
        large_net(window, Path(folder))
        window.open(examples()["clock"])
        window.workspace.bring_up("Sliders")
        live.show(live.measure(window.workspace.live))
        window.close()
        window.jobs.join()


if __name__ == "__main__":
    main()
