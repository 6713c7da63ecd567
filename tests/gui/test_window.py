import math
import os
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.estimation.options import FitOptions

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
    assert window.document.project.net["k"].value == 2 and window.document.project.fits
    window.commands.redo.trigger()
    user.wait()

    user.will_answer("Cancel", "Cancel")
    assert not window.close()
    user.open("hybrid")
    assert window.document.path == halving and not hs.load(halving).fits
    user.will_answer("Save")
    assert window.close()
    assert hs.load(halving).last_fit().values == scripted.values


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
    done = subprocess.run([sys.executable, "-c", _COMMAND, halving, "--fit"], capture_output=True, timeout=120)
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
