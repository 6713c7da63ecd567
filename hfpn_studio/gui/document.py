"""The open project, its file, its history and what is selected in it."""

from collections.abc import Callable, Hashable, Iterable
from copy import copy
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from hfpn_studio.bundled import examples
from hfpn_studio.editing.consequences import side_effects
from hfpn_studio.editing.parts import exists
from hfpn_studio.errors import HfpnError
from hfpn_studio.files import NO_FILE, Stamp, stamp_of, write_atomically
from hfpn_studio.formats import project_format
from hfpn_studio.layout import Part
from hfpn_studio.model import ArcKey
from hfpn_studio.project import Project

MOST_UNDO_STEPS = 10_000
_MOST_REMEMBERED = 2 * 10**7  # steps times elements, which is some hundreds of megabytes
_SETTINGS = ("current", "until", "experiments", "settings")
_RUNS = ("fits", "posteriors", "comparisons", "analyses", "snapshots", "fit_options")


class Document(QObject):
    """`project` is never changed in place, so jobs can read it. Every change goes through `edit` or `commit`.

    A net or a layout that an edit leaves as it was stays the same object, so a view tells what changed by `is`.
    Every node has a position. Runs change only through `record`, and no edit or undo takes one away.
    """

    opened = Signal()  # another project took the place of the last; `changed` follows
    changed = Signal()
    recorded = Signal()  # the runs have changed, and nothing else
    saved = Signal()
    selected = Signal()
    revealed = Signal()  # the selection should be brought into view
    refused = Signal(str)  # why an edit was not made
    remarked = Signal(str)  # what else an edit changed

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = Project()
        self.path: Path | None = None
        self.last_saved = NO_FILE
        self.is_open = False
        self.selection: tuple[Part, ...] = ()
        self.history = QUndoStack(self)

    @property
    def modified(self) -> bool:
        return not self.history.isClean()

    @property
    def name(self) -> str:
        return self.path.name if self.path else "Untitled"

    def reset(self, project: Project, path: Path | None, modified: bool = False) -> None:
        self.project, self.path, self.is_open, self.selection = project, path, True, ()
        self.history.clear()
        size = 1 + sum(1 for net in project.nets for _ in net)
        self.history.setUndoLimit(max(1_000, min(MOST_UNDO_STEPS, _MOST_REMEMBERED // size)))
        if modified:
            self.history.resetClean()
        self.opened.emit()
        self._announce(())

    def mark_unsaved(self) -> None:
        self.history.resetClean()
        self._announce(self.selection)

    def edit(
        self, description: str, change: Callable[[Project], Any], *, select: bool = False, merge: Hashable = None
    ) -> bool:
        """Make `change` on a copy, as one step to undo. If it raises an `HfpnError`, say so and return False.

        With `select`, what it returns is selected: a part, or a list of parts. Edits in a row with the same
        `merge` are undone together.
        """
        draft = self.project.copy()
        try:
            result = change(draft)
        except HfpnError as error:
            self.refused.emit(str(error))
            return False
        chosen = ([result] if isinstance(result, str | ArcKey) else result) if select else self.selection
        before = self.project.net
        self.commit(description, draft, chosen, merge)
        if self.project.net is not before and (remark := side_effects(before, self.project.net)):
            self.remarked.emit(remark)
        return True

    def commit(
        self, description: str, draft: Project, selection: Iterable[Part] | None = None, merge: Hashable = None
    ) -> None:
        before, chosen = self.project, self.selection if selection is None else tuple(selection)
        draft = _sharing(draft, before)
        if _same_but_for_layouts(draft, before) and draft.layouts == before.layouts:
            self.select(chosen)
            return
        self.history.push(_Revision(self, description, (before, self.selection), (draft, chosen), merge))
        self._announce(self.selection)

    def record(self, change: Callable[[Project], Any]) -> None:
        draft = copy(self.project)
        change(draft)  # the methods that change runs replace their lists, and leave the old ones whole
        self.project = _with_runs_of(draft, self.project)
        self.history.resetClean()
        self.recorded.emit()

    def undo(self) -> None:
        self.history.undo()
        self._announce(self.selection)

    def redo(self) -> None:
        self.history.redo()
        self._announce(self.selection)

    def choose(self, net: str) -> None:
        """Look at another net, which is no change to undo or save."""
        draft = self.project.copy()
        draft.choose(net)
        self.project = _sharing(draft, self.project)
        self._announce(())

    def _announce(self, selection: Iterable[Part]) -> None:
        self.selection = self._existing(selection)
        self.changed.emit()
        self.selected.emit()

    def _existing(self, parts: Iterable[Part]) -> tuple[Part, ...]:
        return tuple(part for part in dict.fromkeys(parts) if exists(self.project, part))

    def select(self, parts: Iterable[Part], reveal: bool = False) -> None:
        if (chosen := self._existing(parts)) != self.selection:
            self.selection = chosen
            self.selected.emit()
        if reveal:
            self.revealed.emit()

    def save(self, path: Path, replacing: Stamp | None = None) -> None:
        """With `replacing`, any other content there raises `ChangedMeanwhile`."""
        if is_example(path):
            raise HfpnError(f"{path.name} is one of the program's examples. Save your work in another place.")
        write_atomically(path, content := project_format(path).write(self.project), replacing)
        self.path, self.last_saved = path, stamp_of(content)
        self.history.setClean()
        self.saved.emit()


def _sharing(draft: Project, before: Project) -> Project:
    """The draft, with the very nets and layouts of `before` wherever it has equal ones."""
    for index, (new, old) in enumerate(zip(draft.nets, before.nets, strict=False)):
        layout = draft.layouts.pop(new, None)
        kept = draft.nets[index] = old if new is old or new.same_as(old) else new
        if layout is not None:
            draft.layouts[kept] = before.layouts[old] if before.layouts.get(old) == layout else layout
    return draft


def _with_runs_of(source: Project, project: Project) -> Project:
    if all(getattr(source, field) == getattr(project, field) for field in _RUNS):
        return project
    twin = copy(project)
    vars(twin).update({field: getattr(source, field) for field in _RUNS})
    return twin


def _same_but_for_layouts(draft: Project, before: Project) -> bool:
    return all(getattr(draft, field) == getattr(before, field) for field in ("nets", *_SETTINGS))


_State = tuple[Project, tuple[Part, ...]]


class _Revision(QUndoCommand):
    def __init__(self, document: Document, description: str, before: _State, after: _State, merge: Hashable) -> None:
        super().__init__(description)
        self._document, self._before, self.after, self.merge = document, before, after, merge

    def id(self) -> int:
        return -1 if self.merge is None else 0

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Revision) or other.merge != self.merge:
            return False
        self.after = other.after
        return True

    def redo(self) -> None:
        self._restore(*self.after)

    def undo(self) -> None:
        self._restore(*self._before)

    def _restore(self, project: Project, selection: tuple[Part, ...]) -> None:
        document = self._document
        document.project, document.selection = _with_runs_of(document.project, project), selection


def is_example(path: Path) -> bool:
    return path.resolve() in {example.resolve() for example in examples().values()}
