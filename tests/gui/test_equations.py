import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QGuiApplication

import hfpn_studio as hs
from hfpn_studio.formats import latex
from hfpn_studio.gui.equations import Equations
from hfpn_studio.gui.equations.sheet import Sheet
from hfpn_studio.model import Arc, Process


@pytest.fixture
def panel(bench, qtbot):
    panel = Equations(bench.document, bench.jobs)
    qtbot.addWidget(panel)
    panel.show()
    return panel


def lines(panel):
    """What is in view."""
    texts = (panel.sheet.text(index).toPlainText() for index, _ in panel.sheet.in_view())
    return [" ".join(text.split()) for text in texts]


def chain(size):
    net = hs.Net()
    net.add_parameter("k1", 1)
    for index in range(size):
        net.add_entity(f"x{index}")
        net.add_process(f"p{index}", rate=f"k1 * x{index}", inputs={f"x{index}": 1})
    return net


def show(bench, net):
    bench.document.reset(hs.Project(net), None)
    bench.wait()


def test_equations_are_typeset(bench, panel):
    bench.open("repressilator")
    assert lines(panel)[0] == "d lacI / dt = leak + α / (1 + (CI / K)n) − mRNA_decay · lacI"
    assert "vertical-align:super" in panel.sheet.text(0).toHtml()


def test_it_follows_edits_only_while_visible(bench, panel, qtbot):
    show(bench, chain(1))
    for rate in (2, 3, 4):
        bench.document.edit("rate", lambda project, rate=rate: project.net.edit("p0", rate=rate))
    qtbot.waitUntil(lambda: lines(panel)[0] == "d x0 / dt = −4")
    panel.hide()
    bench.document.undo()
    qtbot.wait(300)
    assert (bench.jobs.get("equations"), lines(panel)[0]) == (None, "d x0 / dt = −4")
    panel.show()
    qtbot.waitUntil(lambda: lines(panel)[0] == "d x0 / dt = −3")


def test_names_stay_text_and_faults_leave_the_rest(bench, panel):
    net = hs.Net()
    net.add_entity("<b>&amp;", unit="<i>")
    net.add_process("good", rate=2, outputs={"<b>&amp;": 1})
    net.put(Process("bad", rate="<img src=x>", arcs=(Arc("input", "<b>&amp;"),)))
    show(bench, net)
    assert "has faults" in lines(panel)[0]
    assert lines(panel)[1] == "d(<b>&amp;) / dt = 2 − (<img src=x>)"
    assert lines(panel)[-1] == "<b>&amp;(0) = 0 <i>"


def test_a_click_on_a_name_selects_it_and_scrolls_nothing(bench, panel, qtbot):
    show(bench, chain(50))
    _, box = next(panel.sheet.in_view())
    points = (QPointF(x, box.center().y()) for x in range(600))
    point = next(point for point in points if panel.sheet.link_at(point) == "k1") + QPointF(2, 0)
    with qtbot.waitSignal(bench.document.revealed):
        qtbot.mouseClick(panel.sheet.viewport(), Qt.MouseButton.LeftButton, pos=point.toPoint())
    assert (bench.document.selection, panel.sheet.verticalScrollBar().value()) == (("k1",), 0)


def test_a_large_net_is_laid_out_only_where_it_is_seen_and_keeps_its_place(bench, panel, qtbot, monkeypatch):
    laid_out, typeset = [], Sheet._typeset
    monkeypatch.setattr(Sheet, "_typeset", lambda sheet, row: laid_out.append(row) or typeset(sheet, row))
    show(bench, chain(3_000))
    bench.document.select(["x2000"])
    assert lines(panel)[0] == "d x2000 / dt = −k1 · x2000"
    page = panel.sheet.page
    bench.document.edit("remove", lambda project: [project.net.remove(name) for name in ("x5", "p5")])
    qtbot.waitUntil(lambda: panel.sheet.page is not page, timeout=60_000)
    assert lines(panel)[0].startswith("d x2000 ")
    bar = panel.sheet.verticalScrollBar()
    bar.setValue(bar.maximum())
    assert lines(panel)[-1] == "x2999(0) = 0"
    assert len(laid_out) < 100


def test_a_new_entity_is_brought_into_view_once_it_has_an_equation(bench, panel, qtbot):
    show(bench, chain(50))
    bench.document.edit("add", lambda project: project.net.add_entity("new").name, select=True)
    qtbot.waitUntil(lambda: "d new / dt = 0" in lines(panel))


def test_copying_gives_latex_even_while_hidden(bench, panel):
    panel.hide()
    bench.open("clock")
    panel.copy_button.click()
    bench.wait()
    assert QGuiApplication.clipboard().text() == latex.body(bench.document.project.net)
