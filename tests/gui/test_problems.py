import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import hfpn_studio as hs
from hfpn_studio.editing.removal import delete
from hfpn_studio.gui.problems import Problems


@pytest.fixture
def problems(bench, qtbot):
    net = hs.Net(step=-1)
    net.add_entity("A", -1)
    net.add_process("decay", rate="k * A", inputs={"A": 1})
    problems = Problems(bench.document, bench.checks)
    qtbot.addWidget(problems)
    problems.resize(300, 300)
    problems.show()
    bench.open(net)
    return problems


def test_a_click_or_enter_jumps_to_the_fault(problems, bench, qtbot):
    faults = problems.list
    with qtbot.waitSignals([bench.document.revealed, problems.jumped], order="strict"):
        QTest.mouseClick(
            faults.viewport(), Qt.MouseButton.LeftButton, pos=faults.visualItemRect(faults.item(1)).center()
        )
    assert bench.document.selection == ("A",)
    for key, selection in ((Qt.Key.Key_Down, ("decay",)), (Qt.Key.Key_Home, ())):
        QTest.keyClick(faults, key)
        with qtbot.waitSignal(problems.jumped):
            QTest.keyClick(faults, Qt.Key.Key_Return)
        assert bench.document.selection == selection


def test_faults_are_wrapped_and_leave_when_mended(problems, bench):
    row = problems.list.visualItemRect(problems.list.item(2))
    assert row.width() <= 300 and row.height() > 2 * problems.fontMetrics().height()

    def mend(project):
        delete(project, ["A", "decay"])
        project.net.step = None

    bench.document.edit("mending", mend)
    bench.wait()
    assert problems.calm.isVisible() and not problems.list.isVisible()
