import os
import shutil
import subprocess
import sys
import threading

import pytest

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.formats import hfpn
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.safekeeping import (
    Autosave,
    FileWatch,
    RecentFiles,
    autosave,
    file_watch,
    recoverable,
    settings,
)
from hfpn_studio.gui.safekeeping.copies import Copy

# Opens a file and edits it every 20 ms for ever, or recovers the newest work and dies at once.
EDITOR = """
import os, signal, sys, time
from pathlib import Path
from PySide6.QtCore import QCoreApplication, QTimer
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.safekeeping import Autosave, FileWatch, recoverable

application, document = QCoreApplication([]), Document()
watch = FileWatch(document)
keeper = Autosave(document, Jobs(document, print), watch)
if len(sys.argv) == 1:
    recovery = recoverable()[0]
    document.reset(recovery.load(), recovery.path, modified=True)
    keeper.adopt(recovery)
    os.kill(os.getpid(), signal.SIGKILL)
project, stamp = FileWatch.read(Path(sys.argv[1]))
document.reset(project, Path(sys.argv[1]))
watch.expect(stamp)

def edit():
    count = document.project.net["k"].value + 1
    document.edit("count", lambda project: project.net.set_values({"k": count}))
    print(count, flush=True)

timer = QTimer(interval=20)
timer.timeout.connect(edit)
timer.start()
application.exec()
"""


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("HFPN_STUDIO_STATE", str(tmp_path / "state"))
    monkeypatch.setattr(autosave, "DELAY_MILLISECONDS", 10)
    monkeypatch.setattr(file_watch, "POLL_MILLISECONDS", 10)
    return tmp_path / "state"


def project_with(k):
    net = hs.Net()
    net.add_parameter("k", k)
    return hs.Project(net)


@pytest.fixture
def file(tmp_path):
    hs.save(project_with(0), tmp_path / "mine.hfpn")
    return tmp_path / "mine.hfpn"


@pytest.fixture
def watch(bench, file):
    watch = FileWatch(bench.document)
    watch.notices = []
    watch.changed_on_disk.connect(watch.notices.append)
    project, stamp = FileWatch.read(file)
    bench.document.reset(project, file)
    watch.expect(stamp)
    yield watch
    bench.document.reset(hs.Project(), None)


@pytest.fixture
def keeper(bench, watch):
    keeper = Autosave(bench.document, bench.jobs, watch)
    yield keeper
    keeper.discard()


def edit(bench, k):
    bench.document.edit("k", lambda project: project.net.set_values({"k": k}))


def kept(state):
    return [hs.load(path).net["k"].value for path in state.glob("unsaved/*/work.hfpn")]


def left_behind(k, path=None):
    copy = Copy()
    copy.write(hfpn.write(project_with(k)), path, FileWatch.read(path)[1] if path else "")
    copy.release()
    return copy


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_during_a_stream_of_edits_loses_only_the_last_and_a_second_kill_nothing(
    bench, keeper, watch, file, state
):
    with subprocess.Popen([sys.executable, "-c", EDITOR, file], stdout=subprocess.PIPE) as child:
        try:
            while (edits := float(child.stdout.readline())) < 200:
                pass
            assert len(kept(state)) == 1
            assert recoverable() == []
        finally:
            child.kill()
    (first,) = recoverable()
    k = first.load().net["k"].value
    assert edits - k <= 150  # three seconds of edits
    assert (first.path, first.name, hs.load(file).net["k"].value) == (file, "mine.hfpn", 0)

    assert subprocess.run([sys.executable, "-c", EDITOR]).returncode == -9
    hs.save(project_with(-1), file)
    (second,) = recoverable()
    bench.document.reset(second.load(), second.path, modified=True)
    keeper.adopt(second)
    assert (bench.document.project.net["k"].value, kept(state), recoverable()) == (k, [k], [])
    assert watch.differs()
    bench.document.save(file)
    bench.jobs.join()
    assert list(state.glob("unsaved/*")) == []


@pytest.mark.parametrize("ending", ["save", "undo", "open", "close"])
def test_the_copy_goes_once_it_is_not_needed(ending, bench, keeper, file, state, qtbot):
    edit(bench, 1)
    qtbot.waitUntil(lambda: kept(state) == [1])
    document = bench.document
    {
        "save": lambda: document.save(file),
        "undo": document.undo,
        "open": lambda: document.reset(project_with(5), None),
        "close": keeper.discard,
    }[ending]()
    assert list(state.glob("unsaved/*")) == []
    edit(bench, 2)
    qtbot.waitUntil(lambda: kept(state) == [2])


def test_work_that_is_marked_unsaved_without_an_edit_is_kept(bench, keeper, state, qtbot):
    bench.document.history.resetClean()
    qtbot.waitUntil(lambda: kept(state) == [0])


def test_encoding_is_off_the_gui_thread_and_a_late_write_leaves_no_copy(bench, keeper, state, qtbot, monkeypatch):
    threads, go_on, write = [], threading.Event(), hfpn.write

    def slow_write(project):
        threads.append(threading.current_thread())
        go_on.wait(10)
        return write(project)

    monkeypatch.setattr(hfpn, "write", slow_write)
    edit(bench, 1)
    qtbot.waitUntil(lambda: bool(threads))
    keeper.discard()
    go_on.set()
    bench.jobs.join()
    assert threads != [threading.main_thread()]
    assert list(state.glob("unsaved/*")) == []


def test_a_failure_is_told_once_and_writing_resumes_by_itself(bench, keeper, state, qtbot, monkeypatch):
    monkeypatch.setattr(autosave, "RETRY_MILLISECONDS", 30)
    state.write_text("a file in the way")
    failures = []
    keeper.failed.connect(failures.append)
    for k in (1, 2, 3):
        edit(bench, k)
        qtbot.wait(40)
    qtbot.waitUntil(lambda: bool(failures))
    assert recoverable() == []
    state.unlink()
    qtbot.waitUntil(lambda: kept(state) == [3])
    assert len(failures) == 1
    assert str(state) in failures[0]


def test_offers_are_newest_first_and_a_damaged_one_is_reported_and_kept(application, file):
    old, new = left_behind(1, file), left_behind(2)
    os.utime(old.file, (1e9, 1e9))
    new.file.write_bytes(new.file.read_bytes()[:40])
    assert [(offer.name, offer.path) for offer in recoverable()] == [("Untitled", None), ("mine.hfpn", file)]
    with pytest.raises(hs.HfpnError, match="cannot be recovered") as raised:
        recoverable()[0].load()
    assert str(new.file) in str(raised.value)
    (old.folder / "origin.json").write_text("{")
    assert recoverable()[1].load().net["k"].value == 1
    recoverable()[0].discard()
    assert [offer.folder for offer in recoverable()] == [old.folder]


def test_work_that_one_window_recovered_is_safe_from_a_stale_offer_in_another(bench, keeper, state):
    left_behind(7)
    (mine,), (stale,) = recoverable(), recoverable()
    bench.document.reset(mine.load(), None, modified=True)
    keeper.adopt(mine)
    stale.discard()
    assert kept(state) == [7]


def test_work_that_was_discarded_while_it_was_read_is_written_again(bench, keeper, state):
    left_behind(7)
    (offer,) = recoverable()
    project = offer.load()
    offer.discard()
    bench.document.reset(project, None, modified=True)
    keeper.adopt(offer)
    bench.wait()
    assert kept(state) == [7]


def test_each_change_by_another_program_is_noticed_once(watch, file, qtbot):
    changes = [
        lambda: hs.save(project_with(1), file),
        lambda: hs.save(project_with(2), file),
        lambda: file.write_bytes(hfpn.write(project_with(3))),
        file.unlink,
        lambda: hs.save(project_with(4), file),
    ]
    for change in changes:
        with qtbot.waitSignal(watch.changed_on_disk):
            change()
        assert watch.differs()
    qtbot.wait(80)
    assert ["removed" in notice for notice in watch.notices] == [False, False, False, True, False]
    assert all(notice.startswith("mine.hfpn") for notice in watch.notices)


def test_own_saves_and_a_touch_are_no_change(bench, watch, file, qtbot):
    edit(bench, 1)
    for harmless in (lambda: bench.document.save(file), file.touch, lambda: hs.save(hs.load(file), file)):
        harmless()
        qtbot.wait(80)
        assert not watch.differs()
    bench.document.save(file.with_name("other.hfpn"))
    file.unlink()
    qtbot.wait(80)
    assert (watch.notices, watch.differs()) == ([], False)


def test_a_change_between_reading_and_showing_is_noticed(bench, watch, file, qtbot):
    project, stamp = FileWatch.read(file)
    hs.save(project_with(1), file)
    bench.document.reset(project, file)
    with qtbot.waitSignal(watch.changed_on_disk):
        watch.expect(stamp)
    assert watch.differs()


def texts(menu):
    return [action.text() for action in menu.actions() if not action.isSeparator()]


def test_recent_files_are_shared_between_windows(bench, file, qtbot):
    other = Document()
    recent, elsewhere = RecentFiles(bench.document), RecentFiles(other)
    bench.document.reset(hs.Project(), examples()["clock"])
    assert texts(recent.menu) == ["No recent files", "&Clear"]
    bench.document.reset(hs.Project(), file)
    other.save(second := file.with_name("R&D, <b>.hfpn"))
    assert recent.paths() == elsewhere.paths() == [second, file]
    bench.document.save(file)
    assert texts(recent.menu) == ["mine.hfpn", "R&&D, <b>.hfpn", "&Clear"]
    with qtbot.waitSignal(recent.chosen) as chosen:
        recent.menu.actions()[1].trigger()
    assert chosen.args == [second]
    with qtbot.waitSignal(recent.changed):
        recent.menu.actions()[-1].trigger()
    assert elsewhere.paths() == []


def test_recent_files_are_few_distinct_and_present(bench, tmp_path):
    settings().setValue("recent_files", "damaged")
    recent = RecentFiles(bench.document)
    for index in range(12):
        (tmp_path / str(index)).mkdir()
        bench.document.save(tmp_path / str(index) / "same.hfpn")
    shutil.rmtree(tmp_path / "10")
    assert [path.parent.name for path in recent.paths()] == ["11", *"98765432"]
    recent.menu.aboutToShow.emit()
    assert len(set(texts(recent.menu))) == 10


def test_these_modules_load_no_heavy_library():
    code = "import sys, hfpn_studio.gui.welcome, hfpn_studio.gui.equations; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "matplotlib", "networkx"} & set(loaded)
