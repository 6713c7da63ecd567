import math
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.gui.data_dialog import DataDialog

TIMES = np.arange(8.0)


def decay(name="decay", k=2.0):
    net = hs.Net(name, time_unit="h")
    net.add_parameter("k", k, prior=hs.LogNormal(1.0))
    net.add_entity("x", 8.0, genes=["Per2"])
    net.add_process("loss", rate="k * x", inputs={"x": 1})
    return net


def saved(thing, folder):
    hs.save(thing, folder / "own.hfpn")
    return folder / "own.hfpn"


@pytest.fixture
def halving(tmp_path):
    """A project whose data halve each hour, and whose net does not yet."""
    values = 8 * 0.5 ** TIMES[:, None] + [-0.01, 0.01]
    project = hs.Project.of(hs.Problem(decay(), hs.Table.from_arrays(TIMES, {"x": values})))
    project.fit_options = FitOptions(starts=2, seed=5)
    return saved(project, tmp_path)


@pytest.fixture
def long_fit(tmp_path, user, window):
    """A fit that is under way, and far from its end."""
    project = hs.load(examples()["clock"])
    project.fit_options = FitOptions(starts=2000)
    user.open(saved(project, tmp_path))
    user.press("fit")
    user.wait(lambda: window.toolbar.progress.value() >= 2)


def curve(window):
    (line,) = window.workspace.live.results.plot.panels[0].lines
    return line.times, line.values


def drop(window, path):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(str(path))])
    rest = Qt.DropAction.CopyAction, content, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(300, 300), *rest))
    QApplication.sendEvent(window, QDropEvent(QPointF(300, 300), *rest))


def test_an_example_opens_from_the_welcome_page_and_is_never_overwritten(user, window, tmp_path):
    before = examples()["clock"].read_bytes()
    user.click(window.welcome.cards["clock"])
    user.wait()
    titles = [panel.title.partition(" ")[0] for panel in window.workspace.live.results.plot.panels]
    assert titles == ["Per2", "Cry1", "Nr1d1", "Arntl"]
    assert window.minimumSizeHint().width() < 1366 and window.minimumSizeHint().height() < 700
    user.will_answer(tmp_path / "mine")
    user.press("save")
    assert hs.load(tmp_path / "mine.hfpn").layout == hs.load(examples()["clock"]).layout
    with pytest.raises(hs.HfpnError, match="one of the program's examples"):
        window.document.save(examples()["clock"])
    assert examples()["clock"].read_bytes() == before


def test_a_dropped_project_without_data_is_simulated_and_its_nets_can_be_chosen(user, window, qtbot, tmp_path):
    project = hs.Project(decay("fast", 2.0), decay("slow", 0.1))
    project.until = 3
    drop(window, saved(project, tmp_path))
    for rate in (2.0, 0.1):
        user.wait()
        times, values = curve(window)
        assert times[-1] == 3
        assert values == pytest.approx(8 * np.exp(-rate * times), rel=1e-3)
        qtbot.keyClick(window.toolbar.nets, Qt.Key.Key_Down)
    assert not window.commands.fit.isEnabled() and not window.isWindowModified()


def test_a_net_with_faults_opens_and_shows_them(user, window, tmp_path):
    net = decay()
    net.edit("loss", rate="kk * x")
    user.open(saved(net, tmp_path))
    assert window.drawer_buttons["Problems"].text() == "1 problem"
    user.click(window.drawer_buttons["Problems"])
    assert window.workspace.problems.isVisible()
    assert "unknown name 'kk'" in window.checks.of("loss")[0]
    assert user.canvas.scene.picture.nodes["loss"].marks[0].pen.colour == "poor"


def test_a_run_that_blows_up_says_where(user, window, tmp_path):
    net = decay()
    net.add_process("runaway", rate="x^3", outputs={"x": 1})
    user.open(saved(net, tmp_path))
    assert "'x'" in window.workspace.live.results.banner.text()
    assert not window.commands.export_plot.isEnabled()


def test_a_truncated_file_is_a_message_and_the_open_project_stays(user, window, halving, tmp_path):
    user.open(halving)
    (tmp_path / "cut.hfpn").write_bytes(halving.read_bytes()[:200])
    user.will_answer(tmp_path / "cut.hfpn")
    user.press("open")
    assert "ends early" in user.message()
    assert window.document.path == halving


def test_an_unexpected_error_keeps_the_window(user, window, halving, monkeypatch):
    user.open(halving)
    monkeypatch.setattr(hs, "fit", lambda *_, **__: 1 / 0)
    user.press("fit")
    assert "ZeroDivisionError" in user.message()
    assert window.isVisible() and window.commands.fit.isEnabled()


def test_a_fit_gives_the_scripts_numbers_and_can_be_exported_undone_and_saved(user, window, halving, qtbot):
    user.open(halving)
    user.press("fit")
    user.wait()
    scripted = hs.fit(hs.load(halving).problem(), starts=2, seed=5)
    assert window.document.project.net["k"].value == scripted.values["k"] == pytest.approx(math.log(2), rel=0.01)
    assert window.workspace.live.results.banner.text() == scripted.verdict
    assert window.workspace.live.results.summary.toPlainText().startswith(scripted.verdict)
    times, values = curve(window)
    assert values == pytest.approx(8 * 0.5**times, abs=0.02)

    user.will_answer(halving.with_suffix(".svg"))
    window.commands.export_plot.trigger()
    user.wait()
    assert "The fit is good" in halving.with_suffix(".svg").read_text()

    user.refocus()
    user.key("Ctrl+Z")
    assert window.document.project.net["k"].value == 2 and not window.document.modified
    window.commands.redo.trigger()
    user.wait()

    user.will_answer("Cancel", "Cancel")
    assert not window.close()
    user.open("hybrid")
    assert window.document.path == halving and not hs.load(halving).fits
    user.will_answer("Save")
    assert window.close()
    assert hs.load(halving).last_fit().values == scripted.values


def test_the_event_loop_turns_during_a_fit_and_cancel_keeps_the_best_so_far(long_fit, user, window):
    turns, timer = [], QTimer(interval=1)
    timer.timeout.connect(lambda: turns.append(window.jobs.get("fit").thread.is_alive()))
    timer.start()
    user.wait(lambda: len(turns) >= 50)
    timer.stop()
    assert all(turns) and not window.commands.load_data.isEnabled()
    user.press("cancel")
    user.wait()
    assert window.workspace.live.results.banner.text().startswith("The search was stopped early")
    assert window.document.project.fits[-1].search.stopped


def test_during_a_fit_the_drawing_can_change_and_the_net_cannot(long_fit, user, window):
    user.click_at("PER")
    user.key("Del")
    assert "A fit is running" in user.canvas.notice.text() and "PER" in window.document.project.net
    user.key("Up")
    moved = window.document.project.layout
    user.press("cancel")
    user.wait()
    assert (
        window.document.project.fits and window.document.project.layout == moved != hs.load(examples()["clock"]).layout
    )


def test_closing_in_the_middle_of_a_fit_asks_and_leaves_no_thread(long_fit, user, window):
    user.click_at("PER")
    user.key("Up")
    user.will_answer("Keep fitting", "Abandon the fit", "Cancel", "Abandon the fit", "Discard")
    assert not window.close() and not window.close() and window.jobs.get("fit")
    assert window.close()
    window.jobs.join()
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("hfpn")] == []


def load_table(user, path, text):
    path.write_text(text)
    user.will_answer(path)
    user.press("load_data")
    user.wait()
    return user.dialog(DataDialog)


def test_a_table_of_logarithms_is_loaded_with_its_origin_and_period(user, window, halving, qtbot, tmp_path):
    user.open(halving)
    dialog = load_table(user, tmp_path / "own.csv", "gene,ZT2,ZT3,ZT4\nper2,3,2,1\nActb,9,9,9\n")
    assert dialog.series.pairs == {"per2": "x"}
    qtbot.keyClick(dialog.scale, Qt.Key.Key_Down)
    dialog.origin.selectAll()
    qtbot.keyClicks(dialog.origin, "2\t")
    qtbot.keyClick(dialog.repeats, Qt.Key.Key_Space)
    user.wait()
    user.click(dialog.load_button)
    user.wait()
    settings = window.document.project.settings
    assert (settings.origin, settings.period, settings.observe) == (2, 24, None)
    measured, repeated = window.workspace.live.results.plot.panels[0].points
    assert measured.values.tolist() == [8, 4, 2]
    assert repeated.times.tolist() == [26, 27, 28]
    assert window.isWindowModified()


def test_an_ambiguous_match_is_left_to_the_user(user, window, halving, qtbot, tmp_path):
    user.open(halving)
    dialog = load_table(user, tmp_path / "own.csv", "time,Per2_1417602_at,Per2_1417603_at\n0,1,4\n1,2,5\n2,3,6\n")
    user.click(dialog.load_button)
    assert dialog.series.pairs == {} and "Choose" in dialog.message.text()
    qtbot.keyClick(dialog.series.boxes["Per2_1417603_at"], Qt.Key.Key_Down)
    user.click(dialog.load_button)
    user.wait()
    assert window.workspace.live.results.plot.panels[0].points[0].values.tolist() == [4, 5, 6]


def test_a_series_of_a_large_table_is_found_by_typing(user, window, halving, qtbot, tmp_path):
    user.open(halving)
    rows = "".join(f"Gene{n}a,{n},1,2\n" for n in range(300))
    dialog = load_table(user, tmp_path / "own.csv", f"gene,0h,1h,2h\n{rows}")
    qtbot.keyClicks(dialog.series.search, "ne271")
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        qtbot.keyClick(dialog.series.search.completer().popup(), key)
    user.wait(lambda: "Gene271a" in dialog.series.boxes)
    qtbot.keyClick(dialog.series.boxes["Gene271a"], Qt.Key.Key_Down)
    user.click(dialog.load_button)
    user.wait()
    assert window.document.project.experiments[0].data.values.tolist() == [[271, 1, 2]]


def test_a_table_that_needs_a_choice_says_so_and_takes_it(user, window, halving, qtbot, tmp_path):
    user.open(halving)
    rows = "".join(f"{time},{kind},{time + len(kind)}\n" for kind in ("WT", "mutant") for time in range(3))
    dialog = load_table(user, tmp_path / "own.csv", f"time,genotype,Per2\n{rows}")
    assert "mixes the conditions" in dialog.message.text() and not dialog.load_button.isEnabled()
    qtbot.keyClicks(dialog.reading["condition"], "mutant")
    qtbot.keyClick(dialog.reading["condition"], Qt.Key.Key_Return)
    user.wait()
    user.click(dialog.load_button)
    user.wait()
    assert window.document.project.experiments[0].data.values.tolist() == [[6, 7, 8]]


_COMMAND = """
import sys
from hfpn_studio.gui import main
from hfpn_studio.gui.window import Window

def shown(window, event):
    print("numba" in sys.modules)
    window.document.changed.connect(lambda: window.document.modified and window.filing.save() and window.close())

Window.showEvent = shown
sys.exit(main(sys.argv[1:]))
"""


def test_the_command_shows_the_window_before_numba_and_fits_at_once(halving):
    done = subprocess.run([sys.executable, "-c", _COMMAND, halving, "--fit"], capture_output=True, timeout=300)
    assert (done.returncode, done.stdout.strip()) == (0, b"False"), done.stderr
    assert hs.load(halving).net["k"].value == pytest.approx(math.log(2), rel=0.01)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_the_command_says_so_in_one_line():
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run([sys.executable, "-m", "hfpn_studio.gui"], env=environment, capture_output=True)
    assert done.returncode == 1
    (line,) = done.stderr.decode().splitlines()
    assert "needs a display" in line
