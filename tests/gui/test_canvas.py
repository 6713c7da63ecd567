from itertools import combinations

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QPainterPath, QPainterPathStroker, QTextDocumentFragment, QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.gui.canvas import drawing_of


def read(tooltip):
    return QTextDocumentFragment.fromHtml(tooltip).toPlainText()


@pytest.fixture
def draw(user, window):
    def draw(name):
        if window.document.path is None:
            user.open("repressilator")
        window.net_panel.show_drawing(drawing_of(hs.load(examples()[name])))
        return window.net_panel.canvas

    return draw


def test_no_label_of_an_example_touches_a_label_a_node_or_an_arc(draw):
    for name in examples():
        canvas = draw(name)
        labels = {node: symbol.label.sceneBoundingRect() for node, symbol in canvas.nodes.items()}
        bodies = [symbol.body.sceneBoundingRect().adjusted(2, 2, -2, -2) for symbol in canvas.nodes.values()]
        strokes = QPainterPath()
        for arc in canvas.arcs:
            strokes.addPath(QPainterPathStroker().createStroke(arc.line.path()))
        assert [(a, b) for a, b in combinations(labels, 2) if labels[a].intersects(labels[b])] == [], name
        assert [node for node, box in labels.items() if any(map(box.intersects, bodies))] == [], name
        assert [node for node, box in labels.items() if strokes.intersects(box)] == [], name


def test_every_kind_has_its_own_symbol(draw):
    canvas = draw("hybrid")
    kinds = ["size", "S", "divisions", "light", "growth", "start", "switch_on", "division"]
    looks = {
        (node.body.path().elementCount(), node.body.brush().color().name(), node.mark.path().elementCount())
        for node in map(canvas.nodes.get, kinds)
    }
    assert len(looks) == len(kinds)
    assert canvas.nodes["start"].body.brush().color().lightness() < 60
    assert canvas.nodes["growth"].body.brush().color().lightness() == 255
    arcs = {arc.link.ends: arc for arc in canvas.arcs}
    dash, dot = (arcs[ends].line.pen().dashPattern()[0] for ends in [("light", "growth"), ("division", "G1")])
    assert dash > 1 > dot
    assert arcs["growth", "size"].line.pen().style() == Qt.PenStyle.SolidLine
    assert [arcs[ends].head.polygon().count() for ends in [("S", "synthesis"), ("S", "replication")]] == [4, 3]


def test_tooltips_give_rates_thresholds_and_values(draw):
    nodes = draw("clock").nodes
    tip = read(nodes["transcribe_per"].body.toolTip())
    for line in ("Rate: k1", "Runs while CB > s1", "Blocked while PC > s2", "k1 = 1.05", "log-normal, median 1"):
        assert line in tip
    assert "Initial value: 0.45" in read(nodes["per"].body.toolTip())


def test_the_wheel_zooms_about_the_pointer_a_drag_pans_and_a_button_shows_all(draw, user, qtbot):
    canvas = draw("clock")
    view, node = canvas.viewport(), canvas.nodes["PER"].body.pos()
    whole, spot = canvas.magnification, canvas.mapFromScene(node)
    buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(view, QWheelEvent(QPointF(spot), QPointF(), QPoint(), QPoint(0, 480), *buttons))
    assert canvas.magnification == pytest.approx(whole * 1.2**4)
    assert (canvas.mapFromScene(node) - spot).manhattanLength() <= 3

    before = canvas.mapFromScene(node)
    qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(50, 50))
    qtbot.mouseMove(view, QPoint(90, 120))
    qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(90, 120))
    assert canvas.mapFromScene(node) - before == QPoint(40, 70)

    user.press("whole_net")
    assert all(view.rect().contains(canvas.mapFromScene(symbol.body.pos())) for symbol in canvas.nodes.values())


def test_names_stay_text(user, window, tmp_path):
    name = "<b>x</b>&amp;"
    net = hs.Net(name, description=name)
    net.add_entity(name, 1, unit=name)
    net.add_entity("y", 1, unit=name)
    hs.save(net, tmp_path / "marked.hfpn")
    user.open(tmp_path / "marked.hfpn")
    symbol = window.net_panel.canvas.nodes[name]
    assert symbol.label.text() == name
    assert read(symbol.body.toolTip()).startswith(name)
    labels = [label for label in window.findChildren(QLabel) if "x<" in label.text() or "x&lt" in label.text()]
    assert len(labels) == 3
    for label in labels:
        assert name in (label.text() if label.textFormat() == Qt.TextFormat.PlainText else read(label.text()))
    assert window.results.entities.panels[0].getAxis("left").label.toPlainText().strip() == name
