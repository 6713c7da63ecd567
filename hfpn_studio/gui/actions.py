"""Making actions, and menus of them."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from hfpn_studio.gui.text import keys_named
from hfpn_studio.gui.theme import theme

Key = QKeySequence.StandardKey
Entries = Iterable[QAction | QMenu | None]  # None is a separator


def make_action(
    parent: QObject, text: str, run: Callable[[], object], *keys: str | Key, tip: str = "", icon: str = ""
) -> QAction:
    action = QAction(text, parent, statusTip=tip)
    each = (QKeySequence.keyBindings(key) if isinstance(key, Key) else [QKeySequence(key)] for key in keys)
    action.setShortcuts(list({own.toString(): own for bindings in each for own in bindings}.values()))
    if keys:
        action.setToolTip(f"{action.iconText()} ({keys_named(action.shortcut())})")
    if icon:
        theme.decorate(action, icon)
    action.triggered.connect(lambda: run())
    return action


def fill(menu: QMenu, entries: Entries) -> QMenu:
    for entry in entries:
        if entry is None:
            menu.addSeparator()
        else:
            menu.addAction(entry.menuAction() if isinstance(entry, QMenu) else entry)
    return menu
