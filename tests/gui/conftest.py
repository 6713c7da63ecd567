import gc
import os
import sys

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence, QMouseEvent
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit, QMessageBox

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.editing.arrangement import complete_layouts
from hfpn_studio.gui.application import prepare
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.window import Window

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE = int(os.environ.get("HFPN_TEST_PATIENCE", 300_000))  # milliseconds; the first run compiles the engine


class User:
    """Works the window with the mouse and the keyboard."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.canvas, self.document = window.workspace.canvas, window.document
        self.questions = []
        self.actions = 0  # clicks, drags, keys and typed words
        self._answers = []
        self._timer = QTimer(interval=5)
        self._timer.timeout.connect(self._answer)

    def wait(self, until=None):
        self.qtbot.waitUntil(until or (lambda: self.window.jobs.idle), timeout=PATIENCE)

    def click(self, widget):
        self.actions += 1
        self.qtbot.mouseClick(widget, LEFT)

    def point(self, where):
        """On the canvas: of a node by its name, or of a point on the page."""
        page = self.canvas.scene.picture.ends[where].centre if isinstance(where, str) else where
        return self.canvas.from_page(page).toPoint()

    def click_at(self, where, modifier=PLAIN, button=LEFT):
        self.actions += 1
        self.qtbot.mouseMove(self.canvas, self.point(where))
        self.qtbot.mouseClick(self.canvas, button, modifier, self.point(where))

    def double_click_at(self, where):
        """The four events that a real one sends."""
        point = self.point(where)
        self.click_at(where)
        self.qtbot.mouseDClick(self.canvas, LEFT, PLAIN, point)
        self.qtbot.mouseRelease(self.canvas, LEFT, PLAIN, point)

    def drag(self, start, end, modifier=PLAIN, button=LEFT, release=True):
        self.actions += 1
        start, end = self.point(start), self.point(end)
        self.qtbot.mousePress(self.canvas, button, modifier, start)
        for point in ((start + end) / 2, end):
            move = QMouseEvent(QEvent.Type.MouseMove, point, point, Qt.MouseButton.NoButton, button, modifier)
            QApplication.sendEvent(self.canvas, move)
            self.canvas.repaint()
        if release:
            self.qtbot.mouseRelease(self.canvas, button, modifier, end)

    def key(self, keys):
        self.actions += 1
        chord = QKeySequence(keys)[0]
        self.qtbot.keyClick(QApplication.focusWidget(), chord.key(), chord.keyboardModifiers())

    def type(self, text):
        """And confirm it."""
        self.actions += 1
        self.qtbot.keyClicks(QApplication.focusWidget(), text)
        self.key("Return")

    def refocus(self):
        """After a dialog, as a window manager would."""
        with self.qtbot.waitActive(self.window):
            self.window.activateWindow()

    def press(self, command):
        self.click(self.window.toolbar.widgetForAction(getattr(self.window.commands, command)))

    def turn_to(self, title, tabs=None):
        tabs = tabs or self.window.steps.tabs
        QApplication.processEvents()
        index = [tabs.tabText(at) for at in range(tabs.count())].index(title)
        self.actions += 1
        self.qtbot.mouseClick(tabs, LEFT, pos=tabs.tabRect(index).center())
        QApplication.processEvents()

    def click_item(self, view, row, column=0, tick=False):
        QApplication.processEvents()
        box = view.visualRect(view.model().index(row, column))
        self.actions += 1
        self.qtbot.mouseClick(
            view.viewport(), LEFT, pos=QPoint(box.left() + 8, box.center().y()) if tick else box.center()
        )

    def fill(self, entry, text):
        QApplication.processEvents()
        self.click(entry)
        entry.selectAll()
        self.type(text) if text else (self.key("Del"), self.key("Return"))

    def pick(self, box, start):
        """The choice of a list whose words start so."""
        QApplication.processEvents()
        self.click(box)
        view, row = box.view(), next(at for at in range(box.count()) if box.itemText(at).startswith(start))
        view.setCurrentIndex(view.model().index(row, 0))
        self.actions += 1
        self.qtbot.keyClick(view, Qt.Key.Key_Return)
        self.refocus()

    def open(self, project):
        self.window.open(examples().get(project, project))
        self.wait()

    def dialog(self, kind):
        return next((found for found in self.window.findChildren(kind) if found.isVisible()), None)

    def message(self):
        """The text of the message box that appears, which is then dismissed."""
        self.wait(lambda: self.dialog(QMessageBox) is not None)
        box = self.dialog(QMessageBox)
        text = box.text()
        self.click(box.button(QMessageBox.StandardButton.Ok))
        return text

    def will_answer(self, *answers):
        """Answers for the next dialogs: the label of a button, or a path to type."""
        self._answers += answers
        self._timer.start()

    def _answer(self):
        wanted = self._answers[0]
        dialog = self.dialog(QMessageBox if isinstance(wanted, str) else QFileDialog)
        if dialog is None:
            return
        del self._answers[0]
        if not self._answers:
            self._timer.stop()
        if isinstance(wanted, str):
            self.questions.append(dialog.text())
            self.click(next(button for button in dialog.buttons() if button.text() == wanted))
        else:
            field = dialog.findChild(QLineEdit, "fileNameEdit")
            field.setText(str(wanted))
            self.qtbot.keyClick(field, Qt.Key.Key_Return)


@pytest.fixture(autouse=True)
def own_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HFPN_STUDIO_STATE", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="module")
def application(qapp):
    interval = sys.getswitchinterval()
    prepare(qapp, "light")
    yield qapp
    sys.setswitchinterval(interval)
    gc.unfreeze()
    gc.collect()
    gc.enable()


class Bench:
    """What a panel needs, without the window."""

    def __init__(self, qtbot):
        self.qtbot, self.errors, self.refusals = qtbot, [], []
        self.document = Document()
        self.jobs = Jobs(self.document, self.errors.append)
        self.checks = Checks(self.document, self.jobs)
        self.document.refused.connect(self.refusals.append)

    def open(self, thing):
        """An example's name, a net or a project."""
        project = hs.load(examples()[thing]) if isinstance(thing, str) else hs.Project.of(thing).copy()
        complete_layouts(project)
        self.document.reset(project, None)
        self.wait()

    def wait(self):
        self.qtbot.waitUntil(lambda: self.jobs.idle, timeout=PATIENCE)


@pytest.fixture
def bench(application, qtbot):
    bench = Bench(qtbot)
    yield bench
    bench.jobs.join()
    assert not bench.errors


@pytest.fixture
def window(application, qtbot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    window = Window()
    window.resize(1366, 740)
    window.show()
    with qtbot.waitActive(window):
        window.activateWindow()
    yield window
    window.jobs.join()
    left_open = [dialog for dialog in window.findChildren(QDialog) if dialog.isVisible()]
    texts = [dialog.text() for dialog in left_open if isinstance(dialog, QMessageBox)]
    window.deleteLater()
    application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not left_open, texts


@pytest.fixture
def blank(user, window):
    """A user at an empty canvas."""
    user.click(window.welcome.new_button)
    user.wait()
    QApplication.processEvents()
    return user


@pytest.fixture
def user(qtbot, window):
    user = User(qtbot, window)
    yield user
    user._timer.stop()
    assert not user._answers
