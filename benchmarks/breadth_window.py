"""Large projects in the real window: how long each action holds it up, and how long until all has followed.

Both are CPU time: of the window's own thread in its longest turn of the event loop, and of the whole process.
Run `python -m benchmarks.breadth_window [CASE...]` to see every action.
"""

import sys
import time
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

import hfpn_studio as hs
from benchmarks.breadth_problems import SPAN, measured
from benchmarks.rows import Row
from benchmarks.synthetic_nets import pathway
from benchmarks.table import show
from benchmarks.window import opened
from hfpn_studio.editing import arrangement, elements
from hfpn_studio.editing.connections import connect
from hfpn_studio.editing.removal import delete
from hfpn_studio.editing.titles import retitle
from hfpn_studio.gui.importing import DataDialog
from hfpn_studio.gui.workspace import DRAWERS

CASES = {
    "300 entities": {"entities": 300},
    "3,000 entities": {"entities": 3000},
    "10,000 steps": {"steps": 10_000},
    "50 experiments": {"experiments": 50},
}
GENES = 50_000
LISTED = ("open", "change a value", "move a node", "add an arc", "read")
Flag = QEventLoop.ProcessEventsFlag


class Cost(NamedTuple):
    held: float
    whole: float


def study(entities=30, steps=480, experiments=1):
    """Every entity is measured, and five rates have been fitted."""
    net = pathway(entities, "hill()")
    net.step = SPAN / steps
    data = measured(net, list(net.entities), experiments)
    for name in (f"k{index}" for index in range(5)):
        net.edit(name, prior=hs.LogNormal(net[name].value, 0.5))
    project = hs.Project.of(hs.fit(hs.Problem(net, data), method="random", points=8))
    project.until = SPAN
    return project


def write_genome(path, net, genes):
    """Noise for the net's entities and many other genes, at 13 times in two replicates."""
    names = [*net.entities, *(f"Gene{number}" for number in range(genes - len(net.entities)))]
    samples = [f"{hour}h_r{replicate}" for hour in range(0, 26, 2) for replicate in (1, 2)]
    values = np.random.default_rng(0).uniform(1, 9, (genes, len(samples))).round(3).tolist()
    lines = [["gene", *samples], *([name, *own] for name, own in zip(names, values, strict=True))]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines), "utf-8")


def edits(window):
    document = window.document
    changes = {
        "change a value": lambda p: elements.update(p, "k1", value=1.01 * p.net["k1"].value),
        "move a node": lambda p: arrangement.move(p, ["x1"], (20.0, 0.0)),
        "add an arc": lambda p: connect(p, "x9", "turn1"),
        "rename": lambda p: retitle(p, "turn2", "renamed"),
        "delete": lambda p: delete(p, ["turn3"]),
    }
    yield "select", partial(document.select, ["x7"], reveal=True)
    for name, change in changes.items():
        yield name, partial(document.edit, name, change)
        yield f"undo {name}", document.undo


def on_the_net(window):
    workspace, document = window.workspace, window.document
    yield from edits(window)
    yield "zoom out", workspace.canvas.show_all
    yield "zoom in", partial(workspace.canvas.zoom, 1.2)
    yield "select all", lambda: document.select(workspace.canvas.scene.picture.nodes)
    yield "select none", partial(document.select, [])
    yield "find", window.finder.start
    for page in ("time", "phase", "summary", "data"):
        yield f"plot {page}", partial(workspace.live.results.turn_to, page)
    for title in ("Sliders", *DRAWERS):
        yield title, partial(workspace.bring_up, title)
        yield from ((f"{title}: {name}", act) for name, act in edits(window) if "value" in name or "arc" in name)
        for tab in range(workspace.tables.tabs.count() * (title == "Tables")):
            yield f"Tables: {workspace.tables.tabs.tabText(tab)}", partial(workspace.tables.tabs.setCurrentIndex, tab)
    yield "hide the drawer", partial(workspace.toggle, title)


def on_the_pages(window):
    steps = window.steps
    for title in list(steps.pages)[1:]:
        yield title, partial(steps.turn_to, title)
        yield from ((f"{title}: {name}", act) for name, act in edits(window) if "value" in name)
        tabs = steps.results.result.tabs
        for tab in range(tabs.count() * (title == "Results")):
            yield f"Results: {tabs.tabText(tab)}", partial(tabs.setCurrentIndex, tab)
    yield "Net", partial(steps.turn_to, "Net")


def session(window, path):
    """Each action is named, and must be done before the next is asked for."""
    yield "open", partial(window.open, path)
    yield from on_the_net(window)
    yield from on_the_pages(window)
    yield "save", window.filing.save


def loading(window, path):
    yield "read", partial(window.filing.load_table, path)
    dialog = window.findChild(DataDialog)
    yield "search", partial(dialog.series.search.textEdited.emit, "e")
    yield "choose a series", partial(next(iter(dialog.series.boxes.values())).setCurrentIndex, 0)
    yield "load", dialog.load_button.click
    yield "Data", partial(window.steps.turn_to, "Data")
    yield "save", window.filing.save


def settle(window):
    """The seconds of each turn of the event loop, which sleeps while it waits for jobs."""
    turns, calm = [], 0
    while calm < 3:
        start, calm = time.thread_time(), (calm + 1) * window.jobs.idle
        QApplication.processEvents(Flag.AllEvents if calm else Flag.WaitForMoreEvents)
        turns.append(time.thread_time() - start)
    return turns


def timed(window, case, actions):
    found = {}
    for name, act in actions:
        own, whole = time.thread_time(), time.process_time()
        act()
        acting, (painting, *later) = time.thread_time() - own, settle(window)
        found[name] = cost = Cost(max(acting + painting, *later), time.process_time() - whole)
        print(f"{case}, {name}: {1000 * cost.held:.0f} ms, and {cost.whole:.2f} s in all", flush=True)
    return found


def cases(window, folder, names, tiny):
    for name in names:
        hs.save(project := study(**{"entities": 12} if tiny else CASES.get(name, {})), path := folder / "study.hfpn")
        if name in CASES:
            yield name, session(window, path)
            continue
        window.open(path)
        settle(window)
        write_genome(table := folder / "genes.csv", project.net, 100 if tiny else GENES)
        yield name, loading(window, table)


def rows(tiny=False, names=(*CASES, "50,000 genes")):
    with opened() as (window, folder):
        for case, actions in cases(window, folder, names[-2:] if tiny else names, tiny):
            found = timed(window, case, actions)
            for name in (own for own in LISTED if own in found):
                yield Row(f"{case}: {name}", found[name].held, note=f"{found[name].whole:.2g} s with its jobs")
            rest = {name: own for name, own in found.items() if name not in LISTED}
            worst = max(rest, key=rest.get)
            yield Row(f"{case}: the slowest of {len(rest)} other actions", rest[worst].held, note=worst)


if __name__ == "__main__":
    show(rows(names=sys.argv[1:]) if sys.argv[1:] else rows())
