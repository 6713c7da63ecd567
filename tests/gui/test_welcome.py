import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPixmap
from PySide6.QtWidgets import QLabel

from hfpn_studio.bundled import examples
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.safekeeping import RecentFiles, RecoveryBar, recoverable
from hfpn_studio.gui.welcome import WelcomePage, read_examples
from tests.gui.test_safekeeping import left_behind


@pytest.fixture
def page(bench, qtbot, tmp_path, monkeypatch):
    monkeypatch.setenv("HFPN_STUDIO_STATE", str(tmp_path / "state"))
    page = WelcomePage(read_examples(), RecentFiles(bench.document))
    qtbot.addWidget(page)
    page.resize(1366, 690)
    page.show()
    return page


def test_examples_and_recent_files_open_with_a_click(page, bench, qtbot, tmp_path):
    bench.document.save(tmp_path / "<b>mine&.hfpn")
    (recent,) = page.recent_buttons
    assert recent.findChild(QLabel).text() == "<b>mine&.hfpn"
    for button, path in ((recent, tmp_path / "<b>mine&.hfpn"), (page.cards["clock"], examples()["clock"])):
        with qtbot.waitSignal(page.chosen) as chosen:
            qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        assert chosen.args == [path]


def test_a_thumbnail_appears_and_moves_nothing(page, qtbot):
    card, picture = page.cards["hybrid"], QPixmap(800, 500)
    qtbot.wait(10)
    before = card.geometry()
    picture.fill(QColor("red"))
    page.set_thumbnail("hybrid", picture)
    qtbot.wait(10)
    assert (card.geometry(), card.grab().toImage().pixelColor(140, 90)) == (before, QColor("red"))


@pytest.mark.parametrize("width", [1366, 1024, 700])
def test_no_text_is_clipped(width, page, bench, qtbot, tmp_path):
    for index in range(8):
        bench.document.save(tmp_path / f"{'long name ' * 15}{index}.hfpn")
    left_behind(1, bench.document.path)
    page.recovery_bar.refresh()
    page.resize(width, 690)
    qtbot.wait(30)
    assert page.horizontalScrollBar().maximum() == 0
    assert width < 1366 or page.verticalScrollBar().maximum() == 0
    for label in filter(QLabel.isVisible, page.findChildren(QLabel)):
        if label.wordWrap():
            assert label.heightForWidth(label.width()) <= label.height(), label.text()
        else:
            assert label.sizeHint().boundedTo(label.size()) == label.sizeHint(), label.text()
        assert label.parentWidget().rect().contains(label.geometry())


def test_unsaved_work_is_offered_and_discarded_only_on_request(page, qtbot, monkeypatch):
    bar = page.recovery_bar
    assert bar.isHidden()
    left_behind(1), left_behind(2)
    bar.refresh()
    other = RecoveryBar()
    assert bar.isVisible()
    assert "2 projects" in bar.message.text()
    bar.choice.setCurrentIndex(1)
    newer, older = (offer.folder for offer in recoverable())
    with qtbot.waitSignal(page.recover) as asked:
        bar.recover_button.click()
    assert asked.args[0].folder == older

    for answer, left in ((dialogs.Button.Cancel, [newer, older]), (dialogs.Button.Discard, [newer])):
        monkeypatch.setattr(dialogs, "ask", lambda *_, answer=answer: answer)
        bar.discard_button.click()
        assert [offer.folder for offer in recoverable()] == left
    assert "Untitled" in other.message.text()
    other.discard_button.click()
    assert bar.isHidden()
