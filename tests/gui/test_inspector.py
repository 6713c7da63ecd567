import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QGuiApplication, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit, QPushButton, QVBoxLayout, QWidget

import hfpn_studio as hs
from hfpn_studio.editing.arrangement import add_aliases, group
from hfpn_studio.editing.elements import update
from hfpn_studio.gui.inspector import Inspector
from hfpn_studio.model import Arc, ArcKey

Key, CONTROL, ALT = Qt.Key, Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.AltModifier
SWITCH = ArcKey("make", "inhibitor", "PER/CRY")


def small_net(name="net"):
    net = hs.Net(name)
    net.add_parameter("k", 0.123456789012345)
    net.add_parameter("s", 2.0)
    net.add_entity("A", 1.0)
    net.add_entity("PER/CRY", 2.0, label="Clock complex")
    net.add_process("make", rate="k", outputs={"A": 1}, inhibitors={"PER/CRY": "s"})
    net.add_process("decay", rate="k * A", inputs={"A": 1})
    net.add_process("dose", kind="generic", condition="time > 5", assignments={"A": 3})
    net.add_compartment("cell")
    net.add_derived("total", "A + PER_CRY")
    net.add_function("f", ["x"], "x")
    net.add_signal("light", hs.Pulse(1, 2))
    net.add_note("note", "Hello")
    return net


class Form:
    """The inspector in a window that has Undo and Redo, and another place for the focus."""

    def __init__(self, bench):
        self.document, self.bench, self.window = bench.document, bench, QWidget()
        self.inspector, self.elsewhere = Inspector(bench.document, bench.checks), QLineEdit()
        column = QVBoxLayout(self.window)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.inspector)
        column.addWidget(self.elsewhere)
        self.inspector.setFixedSize(480, 270)
        for keys, command in (("Ctrl+Z", self.document.undo), ("Ctrl+Y", self.document.redo)):
            self.window.addAction(QAction(self.window, shortcut=keys, triggered=command))
        bench.open(small_net())
        bench.qtbot.addWidget(self.window)
        self.window.show()
        with bench.qtbot.waitActive(self.window):
            self.window.activateWindow()

    net = property(lambda self: self.document.project.net)
    steps = property(lambda self: self.document.history.index())

    def __getitem__(self, key):
        return self.inspector.fields[key]

    def select(self, *parts):
        self.document.select(parts)
        QTest.qWait(1)

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.window.focusWidget(), key, modifier)

    def type(self, key, text, ending=Key.Key_Return):
        self[key].setFocus()
        self[key].selectAll()
        QTest.keyClicks(self[key], text) if text else self.press(Key.Key_Delete)
        if ending:
            self.press(ending)

    def choose(self, key, word):
        box = self[key]
        QTest.mouseClick(box, Qt.MouseButton.LeftButton)
        for _ in range(box.count()):
            QTest.keyClick(box.view(), Key.Key_Up)
        while box.view().currentIndex().data() != word:
            assert box.view().currentIndex().row() < box.count() - 1
            QTest.keyClick(box.view(), Key.Key_Down)
        QTest.keyClick(box.view(), Key.Key_Return)

    def click(self, text):
        buttons = self.inspector.findChildren(QPushButton)
        QTest.mouseClick(next(b for b in buttons if b.isVisible() and text in b.text()), Qt.MouseButton.LeftButton)

    def says(self, text):
        return any(label.isVisible() and text in label.text() for label in self.inspector.findChildren(QLabel))


@pytest.fixture
def form(bench):
    return Form(bench)


def test_renaming_updates_formulas_and_tab_moves_on(form):
    form.select("A")
    form.type("name", "Rev-erb", Key.Key_Tab)
    assert form.net["decay"].rate == "k * Rev_erb"
    assert (form.document.selection, form.steps) == (("Rev-erb",), 1)
    assert form["kind"].hasFocus()


def test_tab_reaches_a_field_that_the_edit_brought(form):
    form.select("decay")
    form.type("rate", "s * A", Key.Key_Tab)
    form.press(Key.Key_Tab)
    assert form["parameter.s"].hasFocus()
    assert "parameter.k" not in form.inspector.fields


def test_typed_text_goes_to_the_element_it_was_typed_for(form):
    form.select("A")
    form.type("value", "0,25", None)
    form.select("PER/CRY")
    assert (form.net["A"].value, form.net["PER/CRY"].value, form["value"].text()) == (0.25, 2, "2")
    form.type("name", "B", None)
    form.select(SWITCH)
    assert form.document.selection == (ArcKey("make", "inhibitor", "B"),)
    form.type("parameter.s", "7", None)
    QTest.mouseClick(form.elsewhere, Qt.MouseButton.LeftButton)
    form.type("threshold", "2 * s", None)
    form.inspector.commit_pending()
    assert (form.net["s"].value, form.net["make"].arcs[1].value, form.steps) == (7, "2 * s", 4)


def test_typed_text_stays_with_its_net_and_its_project(form):
    form.bench.open(hs.Project(small_net("one"), small_net("two")))
    form.select("A")
    form.type("value", "5", None)
    form.document.choose("two")
    assert [net["A"].value for net in form.document.project.nets] == [5, 1]
    assert form.net.name == "two"
    form.type("name", "stray", None)
    form.bench.open(small_net("two"))
    assert (form.net.name, form.steps) == ("two", 0)


def test_an_edit_elsewhere_keeps_the_typing_and_the_cursor(form):
    form.select("decay")
    form.type("rate", "2 * A", Key.Key_Left)
    form.document.edit("slide", lambda project: update(project, "k", value=3.0))
    assert (form["rate"].text(), form["rate"].cursorPosition(), form["parameter.k"].text()) == ("2 * A", 4, "3")
    form.press(Key.Key_Return)
    assert (form.net["decay"].rate, form["rate"].cursorPosition(), form["rate"].hasFocus()) == ("2 * A", 4, True)


def test_a_rounded_number_keeps_its_digits(form):
    form.select("k")
    form.inspector.focus_main_field()
    form.press(Key.Key_Return)
    assert (form["value"].text(), form.net["k"].value, form.steps) == ("0.123457", 0.123456789012345, 0)


def test_undo_is_the_fields_while_typing_and_else_the_windows(form):
    form.select("A")
    form.type("value", "5")
    form.press(Key.Key_7)
    form.press(Key.Key_Z, CONTROL)
    assert (form["value"].text(), form.net["A"].value) == ("5", 5)
    form.press(Key.Key_Z, CONTROL)
    assert (form["value"].text(), form.net["A"].value) == ("1", 1)
    form.press(Key.Key_Y, CONTROL)
    assert (form["value"].text(), form.net["A"].value) == ("5", 5)


def test_a_refusal_shows_beside_the_field(form):
    form.select("A")
    form.type("name", "k")
    assert form.says("already has") and form["name"].text() == "k" and form.steps == 0
    form.press(Key.Key_Escape)
    assert not form.says("already has") and form["name"].text() == "A"


def test_completion_finds_display_names_and_functions(form):
    form.select("decay")
    form.type("rate", "hill_r", Key.Key_Tab)
    assert form.says("hill_repression(x, K, n)")
    QTest.keyClicks(form["rate"], "clock")
    popup = form["rate"].popup
    QTest.mouseClick(popup.viewport(), Qt.MouseButton.LeftButton, pos=popup.visualItemRect(popup.item(0)).center())
    QTest.keyClicks(form["rate"], ", s, 2) * to")
    form.press(Key.Key_Down)
    form.press(Key.Key_Return)
    form.press(Key.Key_Return)
    assert form.net["decay"].rate == "hill_repression(PER_CRY, s, 2) * total"


def test_a_fault_shows_while_typing_and_is_stored(form):
    form.select("decay")
    form.type("rate", "k * (A", None)
    form.bench.qtbot.waitUntil(lambda: form.says("missing ')'"))
    assert form.steps == 0
    form.press(Key.Key_Return)
    assert form.net["decay"].rate == "k * (A"


@pytest.mark.parametrize("by_key", [True, False])
def test_unknown_names_become_parameters_in_one_step(form, by_key):
    form.select("decay")
    form.type("rate", "V * A / (Km + A)", None)
    if by_key:
        form.press(Key.Key_Return, ALT)
    else:
        form.bench.qtbot.waitUntil(lambda: form.says("'V' or 'Km'"))
        form.click("Create parameters")
    assert (form.net["decay"].rate, form.steps) == ("V * A / (Km + A)", 1)
    assert (form["parameter.V"].text(), form["parameter.Km"].text(), form["rate"].problem) == ("1", "1", "")


def test_a_functions_arguments_are_known_to_its_formula(form):
    form.select("f")
    form.type("arguments", "u, v")
    assert "'x'" in form["formula"].problem
    form.type("formula", "u * v * k")
    assert (form.net["f"].arguments, form["formula"].problem) == (("u", "v"), "")


def test_rate_laws(form):
    form.select("decay")
    form.choose("law", "Michaelis-Menten")
    form.click("Apply")
    assert form.net["decay"].rate == "k * michaelis_menten(A, K_decay)"
    form.choose("law", "Mass action")
    assert (form.net["decay"].rate, "K_decay" in form.net, form.steps) == ("k * A", False, 2)


def test_an_arc_changes_its_kind_and_becomes_smooth(form):
    form.select(SWITCH)
    form.choose("kind", "activator")
    assert form.document.selection == (SWITCH._replace(kind="activator"),)
    form.click("Hill")
    assert (form.net["make"].rate, form.net["make"].arcs) == ("k * hill(PER_CRY, s, n_make)", (Arc("output", "A"),))
    assert set(form.net.parameters) == {"k", "s", "n_make"}


def test_a_weight_keeps_mass_action(form):
    form.select("decay")
    form.type("input.A", "2")
    assert form["rate"].text() == "k * A^2"


def test_an_event(form):
    form.select("dose")
    form.choose("new_assignment", "s")
    form.type("assignment.s", "2 * s")
    form.type("assignment.A", "")
    QTest.mouseClick(form.inspector.more, Qt.MouseButton.LeftButton)
    form["persistent"].setFocus()
    form.press(Key.Key_Space)
    assert (form.net["dose"].assignments, form.net["dose"].persistent) == ({"s": "2 * s"}, False)
    assert form.inspector.more.text() == "More (persistent)"


def test_a_prior(form):
    form.select("s")
    form.choose("prior", "log-normal")
    form.type("prior.sigma", "0.5")
    form.type("prior.median", "-1")
    assert form.net["s"].prior == hs.LogNormal(2, 0.5) and form.says("above 0")


def test_points_are_pasted_typed_and_deleted(form):
    form.select("light")
    form.choose("waveform", "table")
    points = form["points"]
    points.setFocus()
    QGuiApplication.clipboard().setText("time\tlux\r\n0\t0,5\r\n6\t2\r\n")
    form.press(Key.Key_V, CONTROL)
    points.setCurrentIndex(points.model().index(2, 0))
    for key in (Key.Key_3, Key.Key_Tab, Key.Key_9, Key.Key_Return):
        form.press(key)
    assert form.net["light"].waveform == hs.Tabulated((0, 3, 6), (0.5, 9, 2))
    form.press(Key.Key_Delete)
    form.press(Key.Key_8)
    form.select("A")
    assert form.net["light"].waveform == hs.Tabulated((0, 3, 4), (0.5, 9, 8))


def test_a_note_is_stored_at_each_pause_and_undone_at_once(form):
    form.select("note")
    form.type("text", "<b>One", Key.Key_Return)
    form.bench.qtbot.waitUntil(lambda: form.net["note"].text == "<b>One\n")
    QTest.keyClicks(form["text"], "two")
    form.inspector.commit_pending()
    assert form.net["note"].text == "<b>One\ntwo"
    form.press(Key.Key_Z, CONTROL)
    assert form["text"].text() == "Hello"


def test_several_parts_are_set_at_once(form):
    form.select("A", "PER/CRY")
    assert (form["value"].placeholderText(), "name" in form.inspector.fields) == ("various", False)
    form.type("value", "4")
    form.select("A", "PER/CRY", "make", "decay")
    form.choose("process.kind", "stochastic")
    assert (form.net["A"].value, form.net["PER/CRY"].value, form.steps) == (4, 4, 2)
    assert (form.net["make"].kind, form.net["decay"].kind) == ("stochastic", "stochastic")


def test_the_net_an_alias_and_a_subnet(form):
    form.type("step", "0.1")
    form.type("time_unit", "min")
    form.document.edit("alias", lambda project: add_aliases(project, ["A"])[0], select=True)
    form.type("name", "B")
    assert form.document.project.layout.aliases[form.document.selection[0]] == "B"
    form.document.edit("group", lambda project: group(project, ["B", "decay"]), select=True)
    form.type("title", "Core")
    assert (form.net.step, form.net.time_unit) == (0.1, "min")
    assert [subnet.title for subnet in form.document.project.layout.subnets.values()] == ["Core"]


def test_an_elements_faults_show(form):
    form.select("A")
    form.type("value", "-1")
    form.bench.wait()
    assert form.says("below its minimum")
    form.select("k")
    assert not form.says("below its minimum")


def test_the_wheel_changes_no_choice(form):
    form.select("A")
    at, none = QPointF(5, 5), Qt.KeyboardModifier.NoModifier
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, -120), Qt.MouseButton.NoButton, none, Qt.ScrollPhase(0), False)
    QGuiApplication.sendEvent(form["kind"], wheel)
    assert (form["kind"].currentText(), form.steps) == ("continuous", 0)


def test_every_stored_field_has_an_editor_and_no_form_is_too_wide(form):
    form.inspector.setFixedWidth(280)
    form.inspector.more.setChecked(True)
    offered = {}
    for element in form.net:
        form.select(element.name)
        offered.setdefault(type(element), set()).update(form.inspector.fields)
        assert form.inspector.widget().width() <= form.inspector.viewport().width()
    for kind, keys in offered.items():
        assert set(kind.__struct_fields__) - keys <= {"arcs", "assignments"}
