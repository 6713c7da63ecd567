"""Ten thousand edits in one window, each followed by its run, with what is alive and in memory along the way.

Run `python -m benchmarks.endurance [EDITS]`. Steps of undo, kept runs and the bounded caches of formulas hold
objects by design, so all are let go before each census. Memory is the process's peak, which a leak raises without end.
"""

import gc
import random
import sys
import threading
import time
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication

import hfpn_studio as hs
from benchmarks.peers import peak_megabytes
from benchmarks.rows import Row
from benchmarks.table import show
from benchmarks.window import opened
from hfpn_studio.editing import arrangement, elements
from hfpn_studio.editing.removal import delete
from hfpn_studio.expressions import parse
from hfpn_studio.expressions.spelling import mentions
from hfpn_studio.expressions.trends import trend
from hfpn_studio.model import Note

EDITS, ROUND = 10_000, 500


class Census(NamedTuple):
    kernels: int
    projects: int
    qt_objects: int
    threads: int
    python_objects: int


def project():
    """A relaxing gene, with synthetic data."""
    net, times = hs.Net("Gene", step=0.1), np.arange(11.0)
    net.add_parameter("k", 2.0, prior=hs.LogNormal(2.0, 1.0))
    net.add_entity("x", 0.0)
    net.add_process("make", rate="k", outputs={"x": 1})
    net.add_process("lose", rate="0.5 * x", inputs={"x": 1})
    values = 6 * (1 - np.exp(-times / 2)) + 0.1 * np.random.default_rng(0).normal(size=11)
    return hs.Project.of(hs.Problem(net, hs.Table.from_arrays(times, {"x": values}, synthetic=True)))


def settle(window):
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if window.jobs.idle and window.running.state == "idle":
            return
        time.sleep(0.001)


def new_law(draws):
    """One of 3¹² structures, so that it needs kernels of its own."""
    terms = (draws.choice(["x", "k", "x * k"]) for _ in range(12))
    return f"0.5 * x + 0.001 * ({' + '.join(terms)})"


def work(window, draws, edits, fit_every=100, law_every=50):
    """Edits of ten kinds. Now and then one brings a new rate law, or a fit is made and the pages are turned."""
    document = window.document
    changes = [
        lambda p: p.net.edit("make", rate=f"{draws.uniform(0.9, 1.1):.6f} * k"),
        lambda p: elements.update(p, "k", value=draws.uniform(1, 3)),
        lambda p: elements.add_note(p, (200.0, 200.0)),
        lambda p: delete(p, [own.name for own in p.net if isinstance(own, Note)]),
        lambda p: arrangement.move(p, ["x"], (draws.choice([-20.0, 20.0]), 0.0)),
        lambda p: elements.update(p, "x", value=draws.random()),
        lambda p: elements.add_entity(p, (300.0, 100.0), "continuous"),
        lambda p: delete(p, [name for name in p.net.entities if name != "x"]),
        lambda p: elements.update(p, "k", value=draws.uniform(1, 3)),
        lambda p: elements.update(p, "x", label=f"x {draws.randrange(10)}"),
    ]
    for number in range(edits):
        change = changes[number % 10] if number % law_every else lambda p: p.net.edit("lose", rate=new_law(draws))
        assert document.edit("edit", change)
        document.select([draws.choice(["x", "k", "lose"])])
        settle(window)
        if (number + 1) % fit_every == 0:
            document.undo()
            window.start_fit()
            settle(window)
            assert document.project.fits
            for title in (*window.steps.pages, "Net"):
                window.steps.turn_to(title)
                settle(window)


def census(window):
    from hfpn_studio.compiler.kernels import Kernels

    window.document.record(lambda own: [own.remove_run(run.number) for run in own.saved_runs()])
    window.document.history.clear()
    window.document.select(["x"])
    settle(window)
    for cache in (parse, mentions, trend):
        cache.cache_clear()
    gc.unfreeze()
    gc.collect()
    alive = gc.get_objects()
    kernels, projects = (sum(type(own) is kind for own in alive) for kind in (Kernels, hs.Project))
    qt_objects = sum(1 + len(own.findChildren(QObject)) for own in QApplication.topLevelWidgets() if not own.parent())
    return Census(kernels, projects, qt_objects, threading.active_count(), len(alive))


def rows(tiny=False, edits=EDITS):
    """The first half fills the caches and the allocator's pools, and is the baseline."""
    from hfpn_studio.compiler.kernels import Kernels

    edits, each = (20, 10) if tiny else (edits, min(ROUND, edits // 5))
    with opened() as (window, folder):
        hs.save(project(), folder / "gene.hfpn")
        window.open(folder / "gene.hfpn")
        settle(window)
        draws, found = random.Random(1), []
        for done in range(each, edits + 1, each):
            work(window, draws, each, min(each, 100))
            found.append((census(window), peak_megabytes()))
            print(f"{done:,} edits, {Kernels.compiled:,} compiled, {found[-1][1]:.0f} MB, {found[-1][0]}", flush=True)
    (before, low), (after, high) = found[len(found) // 2 - 1], found[-1]
    span = f"in the second half of {edits:,} edits and runs"
    yield Row(f"Memory gained {span}", high - low, "MB", at_most=30)
    yield Row(f"Python objects gained {span}", after.python_objects - before.python_objects, "", at_most=500)
    yield Row(f"Kernels gained {span}", after.kernels - before.kernels, "", at_most=8, note=f"{after.kernels} alive")


if __name__ == "__main__":
    show(rows(edits=int(sys.argv[1]) if sys.argv[1:] else EDITS))
