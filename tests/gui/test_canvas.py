import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QTextDocumentFragment, QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel, QMenu

import hfpn_studio as hs
from hfpn_studio.gui.canvas.controls import TOOL_TYPE
from hfpn_studio.gui.canvas.painting import Layer
from hfpn_studio.gui.canvas.tools import TOOLS
from hfpn_studio.gui.canvas.tooltips import tip_of
from hfpn_studio.model import ArcKey

Modifier, Button = Qt.KeyboardModifier, Qt.MouseButton


@pytest.fixture
def pair(blank):
    """A → B, drawn by hand."""
    for name, point in {"A": -120 + 0j, "B": 120 + 0j}.items():
        blank.double_click_at(point)
        blank.type(name)
    blank.drag("A", "B")
    blank.wait()
    return blank


def positions(user):
    return user.document.project.layout.positions


def tip(user, part):
    text = tip_of(user.document.project, user.canvas.scene.picture, part, user.window.checks)
    return QTextDocumentFragment.fromHtml(text).toPlainText()


def pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(image.constBits(), np.uint8).astype(int)


def test_dropping_one_entity_on_another_joins_them_and_moves_neither(pair):
    assert positions(pair) == {"A": (-120, 0), "B": (120, 0), "A_to_B": (0, 0)}
    run = pair.window.workspace.live.run
    assert run["A"] == pytest.approx(np.exp(-0.1 * run.times), abs=1e-5)


def test_an_arc_from_the_ring_into_the_open_draws_a_decay(pair):
    pair.drag(142 + 0j, 120 + 100j)
    assert pair.document.project.net["decay_B"].rate == "k_decay_B * B"
    assert positions(pair)["decay_B"] == (120, 100)


def test_an_impossible_arc_is_refused_with_its_reason_before_and_after_the_drop(pair):
    pair.key("Shift+E")
    pair.click_at(-100j)
    pair.key("Esc")
    before = pair.document.project
    pair.key("F")
    pair.drag("X1", "A_to_B", release=False)
    assert "cannot move the discrete entity" in pair.canvas.notice.text() and pair.canvas.notice.isVisible()
    pair.qtbot.mouseRelease(pair.canvas, Button.LeftButton, pos=pair.point("A_to_B"))
    assert pair.canvas.notice.isVisible() and pair.document.project is before


def test_every_tool_that_places_leaves_a_net_that_runs(blank, window):
    placing = [key for key, tool in TOOLS.items() if tool.place]
    for index, key in enumerate(placing):
        blank.canvas.centre_on(point := 600j * index)
        blank.click(window.workspace.tools.buttons[key])
        blank.click_at(point)
    blank.wait()
    assert blank.document.history.count() == len(placing)
    assert not window.checks.faults and window.workspace.live.run is not None


def test_a_motif_is_dropped_from_the_palette_onto_an_entity(pair):
    content = QMimeData()
    content.setData(TOOL_TYPE, b"transport")
    rest = QPointF(pair.point("B")), Qt.DropAction.CopyAction, content, Button.LeftButton, Modifier.NoModifier
    QApplication.sendEvent(pair.canvas, QDragEnterEvent(*rest))
    QApplication.sendEvent(pair.canvas, QDropEvent(*rest))
    assert list(pair.document.project.net.entities) == ["A", "B", "B nuclear"]


def test_a_drag_snaps_unless_alt_is_held_and_escape_cancels_it(pair):
    pair.drag("B", 153 + 87j)
    assert positions(pair)["B"] == (160, 80)
    pair.drag("B", 133 + 67j, Modifier.AltModifier)
    assert positions(pair)["B"] == pytest.approx((133, 67), abs=1)
    pair.drag("A", -120 + 70j)
    assert positions(pair)["A"][1] == positions(pair)["B"][1]
    before = pair.document.project
    pair.drag("A", -200 - 100j, release=False)
    pair.key("Esc")
    pair.qtbot.mouseRelease(pair.canvas, Button.LeftButton, pos=pair.point(-200 - 100j))
    assert pair.document.project is before


def test_a_rubber_band_selects_what_is_then_moved_aligned_and_coloured(pair, window):
    pair.drag(-180 - 60j, 40 + 60j)
    assert set(pair.document.selection) == {"A", "A_to_B"}
    pair.drag("A", -120 + 80j)
    assert positions(pair) == {"A": (-120, 80), "A_to_B": (0, 80), "B": (120, 0)}
    pair.click_at("B", Modifier.ShiftModifier)
    pair.key("Shift+H")
    assert {y for _, y in positions(pair).values()} == {40}
    window.commands.canvas.colours["Green"].trigger()
    assert pair.document.project.layout.colours == dict.fromkeys(positions(pair), "#009E73")


def test_bends_and_labels_are_dragged_and_removed(pair):
    pair.drag(-60 + 0j, -60 - 80j)
    (route,) = pair.document.project.layout.routes
    assert (route.key, route.bends) == (("A_to_B", "input", "A"), ((-60, -80),))
    pair.drag(-60 - 80j, -80 - 100j)
    assert pair.document.project.layout.routes[0].bends == ((-80, -100),)
    pair.double_click_at(-80 - 100j)
    assert not pair.document.project.layout.routes
    pair.wait()
    label = complex(*pair.canvas.scene.picture.labels["B"].box.centre) + 5j
    pair.drag(label, label + 50)
    pair.wait()
    assert complex(*pair.canvas.scene.picture.labels["B"].box.centre) == pytest.approx(label + 50 - 5j, abs=1.5)


def test_a_name_that_is_taken_stays_to_be_corrected_and_a_click_elsewhere_confirms(pair):
    pair.double_click_at("B")
    pair.type("A")
    assert "already has an entity" in pair.canvas.notice.text() and pair.canvas.editor.isVisible()
    pair.qtbot.keyClicks(pair.canvas.editor, "/C")
    pair.click_at(100j)
    assert pair.document.project.net["A_to_B"].arcs[1].entity == "A/C"


def test_a_note_is_typed_in_place(blank):
    blank.key("N")
    blank.click_at(0j)
    blank.qtbot.keyClicks(blank.canvas.editor, "one")
    blank.key("Shift+Return")
    blank.type("two")
    assert blank.document.project.net["note1"].text == "one\ntwo"


def test_nodes_are_copied_into_another_project(pair, window):
    pair.key("Ctrl+A")
    pair.key("Ctrl+C")
    pair.will_answer("Discard")
    pair.open("repressilator")
    pair.refocus()
    pair.click_at(300 + 300j)
    pair.key("Ctrl+V")
    pair.wait()
    run = window.workspace.live.run
    assert run["A"] == pytest.approx(np.exp(-0.1 * run.times), abs=1e-5)
    assert positions(pair)["A_to_B"] == (300, 300)


def test_a_subnet_collapses_moves_as_one_and_keeps_its_outer_arcs(pair):
    pair.drag(-180 - 60j, 40 + 60j)
    pair.key("Ctrl+G")
    pair.type("Upstream")
    pair.key("C")
    (key,) = pair.document.selection
    picture = pair.canvas.scene.picture
    assert set(picture.nodes) == {key, "B"} and picture.labels[key].marks[0].text == "Upstream"
    assert [(arc.source, arc.target) for arc in picture.drawn.values()] == [(key, "B")]
    pair.drag(key, -60 + 100j)
    pair.double_click_at(key)
    assert positions(pair) == {"A": (-120, 100), "A_to_B": (0, 100), "B": (120, 0)}
    assert key in pair.canvas.scene.picture.frames


def test_an_alias_takes_an_arc_and_is_the_same_entity(pair):
    pair.click_at("A")
    pair.key("Ctrl+J")
    (alias,) = pair.document.selection
    pair.drag(alias, "A_to_B")
    assert pair.canvas.scene.picture.drawn[ArcKey("A_to_B", "input", "A")].source == alias
    pair.double_click_at(alias)
    pair.type("Source")
    assert list(pair.document.project.net.entities) == ["Source", "B"]
    pair.key("Del")
    assert pair.canvas.scene.picture.drawn[ArcKey("A_to_B", "input", "Source")].source == "Source"


def test_the_right_button_offers_what_applies(pair):
    pair.click_at(-60 + 0j, button=Button.RightButton)
    menu = next(menu for menu in pair.canvas.findChildren(QMenu) if menu.isVisible())
    offered = {action.text().replace("&", "") for action in menu.actions()}
    menu.close()
    assert {"Kind of arc", "Delete"} <= offered and "Ungroup" not in offered
    pair.window.commands.canvas.arc_kinds["modifier"].trigger()
    assert pair.document.selection == (("A_to_B", "modifier", "A"),)


def test_the_wheel_zooms_about_the_pointer_the_minimap_jumps_and_a_button_shows_all(user):
    user.open("clock")
    canvas, spot = user.canvas, user.point("PER")
    whole, rest = canvas.magnification, (Button.NoButton, Modifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
    assert not canvas.minimap.isVisible()
    QApplication.sendEvent(canvas, QWheelEvent(QPointF(spot), QPointF(), QPoint(), QPoint(0, 480), *rest))
    assert canvas.magnification == pytest.approx(whole * 1.2**4)
    assert (user.point("PER") - spot).manhattanLength() <= 3

    before, start = user.point("PER"), canvas.to_page(QPointF(50, 50))
    user.drag(start, canvas.to_page(QPointF(90, 120)), button=Button.MiddleButton)
    assert user.point("PER") - before == QPoint(40, 70)
    user.click(canvas.minimap)
    assert (user.point(complex(*canvas.bounds().centre)) - canvas.rect().center()).manhattanLength() < 30

    user.press("whole_net")
    assert all(canvas.rect().contains(user.point(spot)) for spot in canvas.scene.picture.nodes)


def test_find_goes_to_an_entity_by_its_gene(user):
    user.open("clock")
    user.canvas.centre_on(5000j)
    user.key("Ctrl+F")
    user.qtbot.keyClicks(user.window.finder, "arntl")
    user.qtbot.keyClick(user.window.finder.completer().popup(), Qt.Key.Key_Return)
    assert user.document.selection == ("bmal",) and user.canvas.rect().contains(user.point("bmal"))


def test_pixels_that_are_kept_through_pans_and_edits_equal_a_fresh_painting(user):
    user.open("clock")
    user.canvas.zoom(1.5)
    for step in (37 + 11j, -90j, -13):
        user.canvas.pan(step)
        user.canvas.repaint()
    user.drag("cry", user.canvas.scene.picture.ends["cry"].centre + 40 - 30j)
    user.key("Del")
    user.wait()
    kept = pixels(user.canvas)
    user.canvas.drawing = Layer(user.canvas.scene.picture.symbols)
    assert np.mean(np.abs(kept - pixels(user.canvas)) > 100) < 1e-4


def test_the_player_is_painted_on_the_net(user, window):
    user.open("hybrid")
    still = pixels(user.canvas)
    user.key("F7")
    user.wait()
    assert (pixels(user.canvas) != still).any()
    user.key("Shift+F5")
    assert (pixels(user.canvas) == still).all()


def test_tooltips_give_rates_thresholds_and_values(user):
    user.open("clock")
    for line in ("Rate: k1", "Runs while CB > s1", "Blocked while PC > s2", "k1 = 1.05", "log-normal, median 1"):
        assert line in tip(user, "transcribe_per")
    assert "Initial value: 0.45" in tip(user, "per")


def test_names_stay_text(user, window, tmp_path):
    name = "<b>x</b>&amp;"
    net = hs.Net(name, description=name)
    net.add_entity(name, 1, unit=name)
    net.add_entity("y", 1, unit=name)
    hs.save(net, tmp_path / "marked.hfpn")
    user.open(tmp_path / "marked.hfpn")
    assert user.canvas.scene.picture.labels[name].marks[0].text == name
    assert tip(user, name).startswith(name)
    user.double_click_at("y")
    user.type(name)
    labels = [label for label in window.findChildren(QLabel) if "x<" in label.text()]
    assert user.canvas.notice in labels
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)


def test_a_process_label_is_dragged_by_its_middle_and_draws_no_arc(pair):
    net, label = pair.document.project.net, complex(*pair.canvas.scene.picture.labels["A_to_B"].box.centre)
    pair.drag(label, label + 90j)
    assert pair.document.project.net is net and "A_to_B" in pair.document.project.layout.labels


def test_an_entity_that_is_cut_and_pasted_does_what_it_did(blank, window):
    blank.key("G")
    blank.click_at(0j)
    blank.type("Per")
    blank.wait()
    before = window.workspace.live.run["Per"]
    blank.click_at("Per mRNA")
    blank.key("Ctrl+X")
    blank.key("Ctrl+V")
    blank.wait()
    assert window.workspace.live.run["Per"] == pytest.approx(before, abs=1e-5)


def test_a_note_reaches_the_document_while_it_is_typed(blank):
    blank.key("N")
    blank.click_at(0j)
    blank.qtbot.keyClicks(blank.canvas.editor, "half a thought")
    blank.wait(lambda: blank.document.project.net["note1"].text == "half a thought")
    assert blank.canvas.editor.hasFocus()
