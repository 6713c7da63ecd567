import math
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
from click.testing import CliRunner
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

import hfpn_studio as hs
from hfpn_studio.cli.simulate import command as simulate_command
from hfpn_studio.editing.arrangement import move
from hfpn_studio.editing.elements import add_entity, add_note, update
from hfpn_studio.editing.names import rename
from hfpn_studio.editing.removal import delete
from hfpn_studio.figures.description import COLOURS
from hfpn_studio.gui.live import Live, outcomes
from hfpn_studio.gui.live.axes import Axis
from hfpn_studio.gui.live.scales import scale_for
from hfpn_studio.gui.live.strokes import thinned
from hfpn_studio.gui.theme import theme
from hfpn_studio.model import Compartment, Entity, Parameter

LEFT, Key = Qt.MouseButton.LeftButton, Qt.Key


@pytest.fixture
def live(bench, qtbot):
    live, panel = Live(bench.document, bench.jobs, bench.errors.append), QWidget()
    column = QVBoxLayout(panel)
    for widget, share in ((live.results, 380), (live.sliders, 270), (live.player, 0)):
        column.addWidget(widget, share)
    panel.addActions([action for action in live.run_actions + live.plot_actions if action])
    panel.resize(500, 720)
    qtbot.addWidget(panel)
    panel.show()
    with qtbot.waitActive(panel):
        panel.activateWindow()
    yield live
    live.player.stop()


def conversion():
    """a → b at rate k·a, so a = 4·exp(−k·t) and a + b = 4."""
    net = hs.Net(time_unit="h")
    net.add_parameter("k", 0.5, prior=hs.LogNormal(0.5))
    net.add_entity("a", 4)
    net.add_entity("b", 0)
    net.add_process("convert", rate="k * a", inputs={"a": 1}, outputs={"b": 1})
    project = hs.Project(net)
    project.until = 10.0
    return project


def with_data():
    project, times = conversion(), np.arange(6.0)
    table = hs.Table.from_arrays(times, {"a": 4 * np.exp(-0.3 * times) + 0.01 * (-1) ** times}, synthetic=True)
    project.use(hs.Problem(project.net, table))
    return project


def tokens(delay):
    net = hs.Net()
    net.add_entity("here", 1, kind="discrete")
    net.add_entity("there", 0, kind="discrete")
    net.add_process("go", kind="discrete", delay=delay, inputs={"here": 1}, outputs={"there": 1})
    net.add_process("return", kind="discrete", delay=delay, inputs={"there": 1}, outputs={"here": 1})
    return net


def curve(live, name, pinned=False):
    lines = (line for panel in live.results.plot.panels for line in panel.lines)
    return next(line for line in lines if line.name == name and line.pinned == pinned)


def decays_at(line, rate):
    return line.values == pytest.approx(4 * np.exp(-rate * line.times), rel=1e-3, abs=1e-5)


def row(live, name):
    return next(own for own in live.sliders.rows if own.name == name)


def hold(live, name, pixels):
    slider = row(live, name).slider
    QTest.mousePress(slider, LEFT, pos=slider.rect().center())
    QTest.mouseMove(slider, slider.rect().center() + QPoint(pixels, 0))
    return slider


def type_in(field, text):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Key.Key_Return)


def press(live, bench, key, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.keyClick(live.results, key, modifier)
    bench.wait()


def turn_wheel(widget, point, notches):
    """Through the window, so that an event which one widget ignores reaches the next."""
    window = widget.window()
    QTest.wheelEvent(window.windowHandle(), QPointF(widget.mapTo(window, point)), QPoint(0, 120 * notches))


def pixel_of(live, time, value, panel=0):
    frame = live.results.chart.frames[panel]
    return QPoint(round(float(frame.x(time))), round(float(frame.y(value))))


# Following edits


def test_the_plot_follows_edits_but_not_moves_or_notes(bench, live):
    assert (live.run, live.results.plot, live.values_csv()) == (None, None, None)
    assert live.results.notice.isVisible()
    bench.open(conversion())
    first = live.run
    assert decays_at(curve(live, "a"), 0.5)
    bench.document.edit("move", lambda project: move(project, ["a"], (40, 0)))
    bench.document.edit("note", lambda project: add_note(project, None))
    assert bench.jobs.get("simulate") is None
    assert live.run is first
    bench.document.edit("rate", lambda project: update(project, "convert", rate="2 * k * a"))
    assert live.results.plot is not None  # not greyed meanwhile
    bench.wait()
    assert decays_at(curve(live, "a"), 1.0)


def test_after_random_edits_the_run_is_that_of_the_project(bench, live):
    bench.open(conversion())
    document, draw = bench.document, random.Random(1)
    changes = [
        lambda project: update(project, "k", value=draw.uniform(0.1, 2)),
        lambda project: update(project, "a", value=draw.uniform(1, 5)),
        lambda project: update(project, "convert", rate=draw.choice(["k * a", "k * a / (1 + b)", "k * *"])),
        lambda project: setattr(project, "until", draw.choice([5.0, 20.0])),
        lambda project: setattr(project.net, "step", draw.choice([None, 0.1, 2.0])),
    ]
    compared = 0
    for _ in range(20):
        for _ in range(8):
            draw.choice([document.undo, document.redo, *[lambda: document.edit("edit", draw.choice(changes))] * 3])()
            QApplication.processEvents()
        bench.wait()
        if bench.checks.faults:
            assert live.run is None
        else:
            expected = hs.simulate(document.project.net.copy(), until=document.project.until, warn=False)
            assert np.array_equal(curve(live, "b").values, expected["b"])
            compared += 1
    assert 5 < compared < 20


def test_nothing_is_simulated_on_the_window_thread(bench, live, monkeypatch):
    threads, settle = set(), outcomes.View.settled
    monkeypatch.setattr(outcomes.View, "settled", lambda *given: threads.add(threading.get_ident()) or settle(*given))
    bench.open(with_data())
    QTest.mouseRelease(hold(live, "k", 30), LEFT)
    bench.wait()
    assert threads
    assert threading.get_ident() not in threads


def test_a_fault_greys_the_last_curves_and_a_failure_is_explained(bench, live):
    bench.open(conversion())
    height = live.results.banner.height()
    bench.document.edit("break", lambda project: update(project, "convert", rate="k *"))
    bench.wait()
    assert "cannot run yet. Process 'convert'" in live.results.banner.text()
    assert (live.run, live.results.plot) == (None, None)
    assert live.results.chart.greyed
    assert live.results.chart.plot is not None
    bench.document.edit("divide", lambda project: update(project, "convert", rate="b / b"))
    bench.wait()
    assert "'convert'" in live.results.banner.text()
    assert live.results.banner.height() == height


def test_an_entity_keeps_its_colour_and_its_pin_through_removal_and_renaming(bench, live):
    bench.open(conversion())
    colour = curve(live, "b").colour
    press(live, bench, Key.Key_P, Qt.KeyboardModifier.ControlModifier)
    for change in (lambda p: delete(p, ["a"]), lambda p: rename(p, "b", "c"), lambda p: add_entity(p, None)):
        bench.document.edit("edit", change)
    bench.wait()
    assert curve(live, "c").colour == colour != curve(live, "X1").colour
    assert curve(live, "c", pinned=True).values[-1] == pytest.approx(4 - 4 * math.exp(-5))


def test_the_data_are_compared_with_the_values_in_the_net_even_after_a_fit(bench, live):
    project = with_data()
    project.keep(fit := hs.fit(project.problem()))
    bench.open(project)
    assert (live.results.page, live.results.banner.text()) == ("data", fit.verdict)
    slider = hold(live, "k", 40)
    bench.wait()
    assert decays_at(curve(live, "a"), tried := float(row(live, "k").field.text()))
    QTest.mouseRelease(slider, LEFT)
    bench.wait()
    assert decays_at(curve(live, "a"), tried)
    assert "not those of the last fit" in live.results.banner.text()
    assert live.results.summary.toPlainText().endswith(fit.summary())


def test_a_slider_keeps_the_starts_that_a_fit_found_for_each_experiment(bench, live):
    project, times = conversion(), np.arange(6.0)
    experiments = [
        hs.Experiment(
            hs.Table.from_arrays(times, {"a": start * np.exp(-0.3 * times)}, synthetic=True), start="estimated"
        )
        for start in (2, 7)
    ]
    project.keep(hs.fit(hs.Problem(project.net, experiments, noise=0.001)))
    bench.open(project)
    QTest.mouseRelease(hold(live, "k", 40), LEFT)
    next(action for action in live.run_actions if action and "first experiment" in action.iconText()).trigger()
    bench.wait()
    left = math.exp(-5 * bench.document.project.net["k"].value)
    assert [line.values[-1] for line in live.results.plot.panels[0].lines] == pytest.approx(
        [2 * left, 7 * left], rel=0.01
    )
    assert live.run["a"][-1] == pytest.approx(2 * left, rel=0.01)


def test_data_that_do_not_suit_the_net_leave_its_time_course(bench, live):
    project = with_data()
    project.settings = project.settings.updated(observe={"a": "missing"})
    bench.open(project)
    assert "cannot be compared" in live.results.banner.text()
    assert decays_at(curve(live, "a"), 0.5)


def test_the_values_are_those_of_the_command(bench, live, tmp_path):
    project = conversion()
    project.net.add_entity("=1+1", 2)
    bench.open(project)
    hs.save(project, tmp_path / "a.hfpn")
    content = live.values_csv()()
    assert content.startswith(b"time,a,b,'=1+1\n0,4,0,2\n")
    assert content == CliRunner().invoke(simulate_command, [str(tmp_path / "a.hfpn")]).stdout_bytes


def test_a_random_run_keeps_its_seed_until_a_new_one_is_asked_for(bench, live):
    bench.open("hybrid")
    first = live.run["cyclin"]
    bench.document.edit("label", lambda project: update(project, "cyclin", label="Cyclin"))
    bench.wait()
    assert np.array_equal(live.run["cyclin"], first)
    press(live, bench, Key.Key_F8)
    assert not np.array_equal(live.run["cyclin"], first)


def test_importing_loads_no_heavy_library():
    code = "import sys, hfpn_studio.gui.live; print({'matplotlib', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


# Sliders


def test_a_drag_previews_on_steady_axes_and_makes_one_edit(bench, live):
    bench.open(conversion())
    live.results.turn_to("phase")
    axes = live.results.chart.frames[0].across
    slider = hold(live, "k", -90)
    bench.wait()
    tried = float(row(live, "k").field.text())
    assert tried < 0.2
    assert live.run["a"][-1] == pytest.approx(4 * math.exp(-10 * tried), rel=1e-4)
    assert (live.results.chart.frames[0].across, bench.document.history.count()) == (axes, 0)
    QTest.mouseRelease(slider, LEFT)
    bench.wait()
    assert (bench.document.project.net["k"].value, bench.document.history.count()) == (tried, 1)
    assert live.results.chart.frames[0].across.low > axes.low


def test_a_drag_that_is_escaped_is_taken_back(bench, live):
    bench.open(conversion())
    slider = hold(live, "k", 60)
    bench.wait()
    QTest.keyClick(slider, Key.Key_Escape)
    QTest.mouseRelease(slider, LEFT)
    bench.wait()
    assert decays_at(curve(live, "a"), 0.5)
    assert (row(live, "k").field.text(), slider.value(), len(bench.refusals)) == ("0.5", 500, 0)


def test_a_click_on_the_handle_keeps_every_digit(bench, live):
    project = conversion()
    project.net.set_values({"k": 0.123456789})
    bench.open(project)
    QTest.mouseRelease(hold(live, "k", 0), LEFT)
    row(live, "k").field.setFocus()
    QTest.keyClick(row(live, "k").field, Key.Key_Return)
    assert bench.document.history.count() == 0


def test_keys_step_whole_tokens_in_one_undo_step_and_typed_values_are_checked(bench, live):
    bench.open(tokens(1))
    for _ in range(14):
        QTest.keyClick(row(live, "there").slider, Key.Key_Right)
    assert (bench.document.project.net["there"].value, bench.document.history.count()) == (14, 1)
    for text in ("2.5", "-1", "many", "300"):
        type_in(row(live, "there").field, text)
    assert len(bench.refusals) == 3
    assert bench.document.project.net["there"].value == 300


def test_thousands_of_values_are_scrolled_filtered_and_led_by_the_selection(bench, live):
    project = conversion()
    for index in range(3000):
        project.net.add_parameter(f"p{index}", 1)
    bench.open(project)
    slider = live.sliders.rows[0].slider
    turn_wheel(slider, slider.rect().center(), -1)
    assert (live.sliders.rows[0].name, bench.document.history.count()) == ("p2", 0)
    assert len(live.sliders.rows) < 15
    bench.document.select(["b"])
    assert [own.name for own in live.sliders.rows[:3]] == ["b", "k", "p0"]
    QTest.keyClicks(live.sliders.filter, "P2999")
    assert [own.name for own in live.sliders.rows] == ["p2999"]


@pytest.mark.parametrize(
    ("quantity", "ends", "log"),
    [
        (Parameter("k", 0.02), (0.002, 0.2), True),
        (Parameter("k", -3.0), (-30, -0.3), True),
        (Parameter("k", 0.0), (0, 1), False),
        (Compartment("cell", 1e-15), (1e-16, 1e-14), True),
        (Entity("x", 0.0), (0, 100), False),
        (Entity("x", 0.3, minimum=0.25, maximum=2.0), (0.25, 2), False),
        (Entity("x", -2.0, minimum=None), (-5, 5), False),
        (Entity("n", 1.0, "discrete", maximum=1.0), (0, 1), False),
    ],
)
def test_a_slider_covers_a_sensible_range_in_rising_order(quantity, ends, log):
    scale = scale_for(quantity, quantity.value, typical=40)
    values = [scale.value(position) for position in range(scale.last + 1)]
    assert ((values[0], values[-1]), scale.log) == (ends, log)
    assert values == sorted(values)
    assert values[scale.position(quantity.value)] == pytest.approx(quantity.value, rel=0.01, abs=0)


# Plots


@pytest.mark.parametrize("look", ["dark", "light"])
def test_the_curve_is_painted_where_the_closed_form_lies(bench, live, application, look):
    bench.open(conversion())
    theme.apply(application, look)
    picture = live.results.chart.viewport().grab().toImage()
    spot = pixel_of(live, 3, 4 * math.exp(-1.5))
    column = [picture.pixelColor(spot + QPoint(0, down)) for down in range(-2, 3)]
    ink = QColor(theme.curve(COLOURS[0])).getRgb()
    assert min(math.dist(colour.getRgb(), ink) for colour in column) < 25
    assert picture.pixelColor(spot + QPoint(0, -12)).name().upper() == theme.colours.paper


def test_the_cursor_reads_values_and_the_legend_selects(bench, live):
    bench.open(conversion())
    chart = live.results.chart
    QTest.mouseMove(chart.viewport(), pixel_of(live, 2, 1))
    time, readings = chart.readout
    assert time == pytest.approx(2, abs=0.03)
    left = 4 * math.exp(-0.5 * time)
    assert {own.label: own.value for own in readings} == pytest.approx({"a": left, "b": 4 - left}, rel=1e-4)
    QTest.mouseClick(live.results.legend, LEFT, pos=live.results.legend.boxes[1][1].center().toPoint())
    assert (bench.document.selection, chart.highlighted) == (("b",), {"b"})


def test_the_exported_figure_has_the_zoom_the_log_axis_and_the_pins_in_view(bench, live):
    bench.open(conversion())
    press(live, bench, Key.Key_P, Qt.KeyboardModifier.ControlModifier)
    type_in(row(live, "k").field, "0,25")
    press(live, bench, Key.Key_L, Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
    chart = live.results.chart
    whole, spot = chart.frames[0].across, pixel_of(live, 5, 1)
    turn_wheel(chart.viewport(), spot, 3)
    assert (pixel_of(live, 5, 1) - spot).manhattanLength() <= 2
    spot = pixel_of(live, 5, 1)
    QTest.mousePress(chart.viewport(), LEFT, pos=spot)
    QTest.mouseMove(chart.viewport(), spot + QPoint(30, 20))
    QTest.mouseRelease(chart.viewport(), LEFT)
    assert pixel_of(live, 5, 1) == spot + QPoint(30, 20)
    figure = hs.plot(live.results.plot)
    (axes,), frame = figure.axes, chart.frames[0]
    assert (axes.get_yscale(), axes.get_xlim(), axes.get_ylim()) == ("log", frame.across.limits, frame.up.limits)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["a", "b", "pin 1: k = 0.5"]
    assert decays_at(curve(live, "a", pinned=True), 0.5)
    assert decays_at(curve(live, "a"), 0.25)
    QTest.mouseClick(live.results.whole, LEFT)
    assert chart.frames[0].across == whole


def test_rates_can_be_added_as_small_multiples_and_as_an_axis_of_the_phase_plane(bench, live):
    bench.open(conversion())
    results = live.results
    results.choose_action.trigger()
    listed = results.chooser.list
    QTest.mouseClick(listed.viewport(), LEFT, pos=listed.visualItemRect(listed.item(2)).topLeft() + QPoint(8, 8))
    results.chooser.close()
    results.multiples.trigger()
    bench.wait()
    assert [panel.title for panel in results.plot.panels] == ["a", "b", "convert rate"]
    assert live.values_csv()().startswith(b"time,a,b,convert\n0,4,0,2\n")
    QTest.mouseClick(results.tabs, LEFT, pos=results.tabs.tabRect(2).center())
    QTest.keyClick(results.up, Key.Key_Down)
    bench.wait()
    (orbit,) = results.plot.panels[0].lines
    assert orbit.values == pytest.approx(0.5 * orbit.times)


def test_a_large_net_shows_a_sample_and_whatever_is_selected(bench, live):
    project = conversion()
    for index in range(40):
        project.net.add_entity(f"x{index}", 1)
    bench.open(project)
    assert "12 of 42" in live.results.banner.text()
    assert decays_at(curve(live, "a"), 0.5)
    run = live.run
    bench.document.select(["x39"])
    bench.wait()
    assert (curve(live, "x39").values[0], live.run) == (1, run)


def test_ticks_are_round_and_thinning_keeps_every_extreme():
    assert [label for _, label in Axis(-0.31, 0.31).ticks(4)] == ["−0.2", "0", "0.2"]
    assert [label for _, label in Axis(1000.001, 1000.0041).ticks(3)][-1] == "1000.004"
    assert Axis(-6, 6, log=True).ticks(2) == [(0, "1e−6"), (0.5, "1"), (1, "1e6")]
    x, y = np.linspace(0, 50, 20_000, endpoint=False), np.random.default_rng(0).normal(size=20_000)
    columns = thinned(x, y, 0, 50, 1)[1].reshape(50, 4)
    assert columns.max(axis=1).tolist() == [y[np.floor(x) == column].max() for column in range(50)]


# The player


def test_the_player_plays_seeks_follows_a_slider_and_stops(bench, live, qtbot):
    bench.open(conversion())
    player, moments = live.player, []
    player.moment_changed.connect(moments.append)
    press(live, bench, Key.Key_F5)
    qtbot.waitUntil(lambda: len(moments) > 2)
    press(live, bench, Key.Key_F5)
    assert not player.playing
    assert moments[-1].time > moments[0].time
    QTest.mouseClick(player.bar, LEFT, pos=player.bar.rect().center())
    time = moments[-1].time
    assert time == live.results.chart.time == pytest.approx(5, abs=0.1)
    slider = hold(live, "k", -50)
    bench.wait()
    rate = float(row(live, "k").field.text())
    assert moments[-1].levels["a"] == pytest.approx(4 * math.exp(-rate * time), rel=1e-4)
    QTest.mouseRelease(slider, LEFT)
    bench.wait()
    press(live, bench, Key.Key_F7)
    assert moments[-1].time == pytest.approx(time + 0.1)
    press(live, bench, Key.Key_F5, Qt.KeyboardModifier.ShiftModifier)
    assert (moments[-1], live.results.chart.time) == (None, None)


@pytest.mark.parametrize("delay", [1.2345, 0])
def test_a_discrete_net_is_stepped_firing_by_firing(bench, live, delay):
    bench.open(tokens(delay))
    player, seen = live.player, []
    for key in [Key.Key_F7] * 3 + [Key.Key_F6] * 3:
        press(live, bench, key)
        seen.append((player.fired.text(), player.moment.levels["there"], round(player.moment.time, 5)))
    forward = [("go fired", 1, delay), ("return fired", 0, 2 * delay), ("go fired", 1, round(3 * delay, 5))]
    assert seen == [*forward, forward[1], forward[0], ("Initial marking", 0, 0)]
    for _ in range(4):
        QTest.keyClick(live.results, Key.Key_F7)
    bench.wait()
    assert (player.fired.text(), player.moment.flux["return"]) == ("return fired", 1)


def test_the_length_is_an_edit_that_is_checked(bench, live):
    bench.open(conversion())
    for text in ("0", "long", "25"):
        type_in(live.player.length, text)
    bench.wait()
    assert (len(bench.refusals), live.run.times[-1]) == (2, 25)
    bench.document.undo()
    assert live.player.length.text() == "10"
