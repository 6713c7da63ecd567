"""No way of saving replaces another window's version unasked."""

import pytest

import hfpn_studio as hs
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.dialogs import Button
from tests.gui.conftest import application, own_state, user, window  # noqa: F401


@pytest.mark.parametrize(("answer", "left"), [(Button.Cancel, "theirs"), (Button.Yes, "first")])
def test_saving_under_the_open_files_own_name_asks_about_the_other_version(user, tmp_path, monkeypatch, answer, left):  # noqa: F811
    hs.save(hs.Net("first"), path := tmp_path / "own.hfpn")
    user.open(path)
    hs.save(hs.Net("theirs"), path)
    asked = []
    monkeypatch.setattr(dialogs, "path_to_save", lambda *_: path)
    monkeypatch.setattr(dialogs, "ask", lambda _, question, __: asked.append(question) or answer)
    user.window.filing.save_as()
    monkeypatch.undo()
    assert hs.load(path).net.name == left
    assert ["changed by another" in question for question in asked] == [True]
