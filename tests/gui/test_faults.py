"""The window with a rival on its file, with odd names, and after long use."""

import random
from pathlib import Path

from PySide6.QtCore import QAbstractItemModel, QEvent, QModelIndex, Qt
from PySide6.QtGui import QAction
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLabel, QTabBar, QWidget

import hfpn_studio as hs
from benchmarks import endurance
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.importing import DataDialog
from hfpn_studio.simulation.programs import compile_net
from tests.faults.odd_names import MARKUP, MNEMONIC, ODD, study


def test_a_save_asks_about_each_version_that_it_would_replace(user, window, tmp_path, monkeypatch):
    hs.save(hs.Net("first"), path := tmp_path / "shared.hfpn")
    user.open(path)
    monkeypatch.setattr(window.steps, "commit_pending", lambda: None if asked else hs.save(hs.Net("second"), path))
    asked = []

    def ask(*_):
        asked.append(hs.load(path).net.name)
        hs.save(hs.Net("third"), path)  # while the question is on the screen
        return dialogs.Button.Yes

    monkeypatch.setattr(dialogs, "ask", ask)
    assert window.filing.save()
    assert (asked, hs.load(path).net.name) == (["second", "third"], "first")


def test_another_save_straight_after_ours_is_not_taken_for_ours(user, window, tmp_path):
    hs.save(hs.Net("ours"), path := tmp_path / "shared.hfpn")
    user.open(path)
    window.document.mark_unsaved()
    window.document.history.cleanChanged.connect(
        lambda _: hs.save(hs.Net("theirs"), path), Qt.ConnectionType.SingleShotConnection
    )
    assert window.filing.save() and window.filing.watch.differs()


def tooltips_of(model, parent=QModelIndex()):  # noqa: B008
    for column in range(model.columnCount(parent) if not model.inherits("QAbstractListModel") else 1):
        yield model.headerData(column, Qt.Orientation.Horizontal, Qt.ItemDataRole.ToolTipRole)
        for row in range(model.rowCount(parent)):
            yield model.index(row, column, parent).data(Qt.ItemDataRole.ToolTipRole)


def misread(window):
    """The texts in which Qt would take a part of a name for markup or for a mnemonic."""
    widgets, actions = window.findChildren(QWidget), window.findChildren(QAction)
    guessed = [own.toolTip() for own in widgets]
    guessed += [tip for model in window.findChildren(QAbstractItemModel) for tip in tooltips_of(model) if tip]
    labels = window.findChildren(QLabel)
    guessed += [own.text() for own in labels if own.textFormat() != Qt.TextFormat.PlainText]
    keyed = [own.text() for own in (*actions, *window.findChildren(QAbstractButton))]
    keyed += [own.text() for own in labels if own.buddy()]
    keyed += [bar.tabText(at) for bar in window.findChildren(QTabBar) for at in range(bar.count())]
    found = {text for text in guessed if MARKUP in text and GuiQt.mightBeRichText(text)}
    return found | {text for text in keyed if MNEMONIC in text.replace("&&", "")}


def test_names_stay_text_on_every_page(user, window, tmp_path):
    hs.save(study()[0], path := tmp_path / "R&quest.hfpn")
    user.open(path)
    found, steps = set(), window.steps

    def look():
        user.wait()
        QApplication.processEvents()
        found.update(misread(window))

    for dock in window.workspace.docks.values():
        dock.show()
    for element in user.document.project.net:
        user.document.select([element.name])
        look()
    user.document.edit(f"rename {ODD}", lambda project: project.net.set_values({f"{ODD}k": 3}))
    for title in steps.pages:
        steps.turn_to(title)
        look()
    steps.turn_to("Results")
    for row in range(steps.results.runs.count()):
        steps.results.runs.setCurrentRow(row)
        look()
    window.filing.load_table(f"time\t{ODD}x\t{ODD}other\n0\t1\t1\n1\t2\t2\n")
    look()
    user.dialog(DataDialog).reject()
    assert not found
    QLabel(ODD, window)
    assert misread(window) == {ODD}


def test_a_name_that_holds_the_mark_of_unsaved_changes_is_shown_whole(user, window):
    window.document.reset(hs.Project(), Path("a[*]b.hfpn"), modified=True)
    assert window.windowHandle().title().startswith("a[*]b.hfpn")


def test_the_inspector_makes_no_combo_box_twice(user, window):
    user.open("frap")
    net, seen = user.document.project.net, []
    for _ in range(2):
        for names in (net.entities, net.processes, net.parameters):
            user.document.select(list(names)[:1])
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        seen.append(set(window.workspace.inspector.findChildren(QComboBox)))
    assert seen[0] and seen[0] == seen[1]


def test_edits_and_runs_leave_nothing_behind(user, window, tmp_path):
    hs.save(endurance.project(), tmp_path / "gene.hfpn")
    user.open(tmp_path / "gene.hfpn")
    counts, draws = [], random.Random(0)
    for _ in range(3):
        compiled = Kernels.compiled
        endurance.work(window, draws, 10, fit_every=10)
        compile_net.cache_clear()  # it keeps the last 64 by design
        counts.append(endurance.census(window))
    _, before, after = counts
    assert after.kernels - before.kernels <= 1 < Kernels.compiled - compiled  # the fit's are in a cache of their own
    assert (after.projects, after.qt_objects) == (before.projects, before.qt_objects)
    assert after.python_objects < before.python_objects + 500
