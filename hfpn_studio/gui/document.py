"""The open project, its file and its history."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from hfpn_studio.bundled import examples
from hfpn_studio.errors import HfpnError
from hfpn_studio.formats import save
from hfpn_studio.project import Project


class Document(QObject):
    """`project` is never changed in place, so jobs can read it. Change a copy, and `commit` that."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = Project()
        self.path: Path | None = None
        self.history = QUndoStack(self)

    @property
    def modified(self) -> bool:
        return not self.history.isClean()

    def reset(self, project: Project, path: Path) -> None:
        self.path = path
        self.history.clear()
        self._show(project)

    def commit(self, description: str, draft: Project) -> None:
        self.history.push(_Revision(self, description, draft))
        self.changed.emit()

    def undo(self) -> None:
        self.history.undo()
        self.changed.emit()

    def redo(self) -> None:
        self.history.redo()
        self.changed.emit()

    def choose(self, net: str) -> None:
        """Look at another net, which is no change to undo or save."""
        draft = self.project.copy()
        draft.choose(net)
        self._show(draft)

    def _show(self, project: Project) -> None:
        self.project = project
        self.changed.emit()

    def save(self, path: Path) -> None:
        if is_example(path):
            raise HfpnError(f"{path.name} is one of the program's examples. Save your work in another place.")
        save(self.project, path)
        self.path = path
        self.history.setClean()


class _Revision(QUndoCommand):
    def __init__(self, document: Document, description: str, after: Project) -> None:
        super().__init__(description)
        self._document, self._before, self._after = document, document.project, after

    def redo(self) -> None:
        self._document.project = self._after

    def undo(self) -> None:
        self._document.project = self._before


def is_example(path: Path) -> bool:
    return path.resolve() in {example.resolve() for example in examples().values()}
