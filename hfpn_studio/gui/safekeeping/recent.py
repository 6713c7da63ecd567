"""The files that were last opened or saved, in any window."""

import json
import os
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu

from hfpn_studio.gui.document import Document, is_example
from hfpn_studio.gui.safekeeping.state import settings
from hfpn_studio.gui.text import tooltip

MOST_RECENT = 10
_KEY = "recent_files"


def folder_text(path: Path) -> str:
    """The folder of a file, as short as it can be written."""
    home = Path.home()
    return str("~" / path.parent.relative_to(home) if path.parent.is_relative_to(home) else path.parent)


class RecentFiles(QObject):
    chosen = Signal(Path)
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._settings = settings()
        self.menu = QMenu("Open &recent", toolTipsVisible=True)
        self.destroyed.connect(self.menu.deleteLater)
        self.menu.aboutToShow.connect(self._fill)
        self.changed.connect(self._fill)
        document.opened.connect(self._note)
        document.saved.connect(self._note)
        self._fill()

    def paths(self) -> list[Path]:
        """Newest first. A file that is missing is left out but not forgotten: its drive may come back."""
        return [path for path in self._stored() if os.path.isfile(path)]  # noqa: PTH113 (it never raises)

    def clear(self) -> None:
        self._store([])

    def _stored(self) -> list[Path]:
        self._settings.sync()
        try:
            return list(map(Path, json.loads(str(self._settings.value(_KEY, "[]")))))
        except (ValueError, TypeError):
            return []

    def _store(self, paths: list[Path]) -> None:
        self._settings.setValue(_KEY, json.dumps(list(map(str, paths))))
        self._settings.sync()
        self.changed.emit()

    def _note(self) -> None:
        path = self._document.path
        if path is not None and not is_example(path):
            self._store(list(dict.fromkeys([path.resolve(), *self._stored()]))[:MOST_RECENT])

    def _fill(self) -> None:
        for action in self.menu.actions():  # one of them may be running just now
            self.menu.removeAction(action)
            action.deleteLater()
        paths = self.paths()
        names = [path.name for path in paths]
        for path in paths:
            text = path.name if names.count(path.name) == 1 else f"{path.name} – {folder_text(path)}"
            action = self.menu.addAction(text.replace("&", "&&").replace("\t", " "))
            action.setToolTip(tooltip(path.name, folder_text(path)))
            action.triggered.connect(lambda _=False, path=path: self.chosen.emit(path))
        if not paths:
            self.menu.addAction("No recent files").setEnabled(False)
        self.menu.addSeparator()
        clear = self.menu.addAction("&Clear")
        clear.setEnabled(bool(paths))
        clear.triggered.connect(self.clear)
