"""The commands that act on the canvas and its selection. Their keys work while the canvas has the focus."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from PySide6.QtCore import QMimeData, QObject, QPoint, Qt
from PySide6.QtGui import QAction, QColor, QGuiApplication, QIcon, QPixmap
from PySide6.QtWidgets import QColorDialog, QMenu

from hfpn_studio.editing import arrangement, clipboard
from hfpn_studio.editing.connections import change_arc_kind
from hfpn_studio.editing.merging import merge
from hfpn_studio.editing.parts import elements_at
from hfpn_studio.editing.removal import delete, erase, with_processes
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.description import COLOURS
from hfpn_studio.formats import hfpn
from hfpn_studio.gui.actions import Entries, Key, fill, make_action
from hfpn_studio.gui.canvas.canvas import Canvas
from hfpn_studio.gui.canvas.gestures import point_of
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.layout import Part
from hfpn_studio.layout.grouping import parents_of
from hfpn_studio.model import ArcKey, Entity, Signal
from hfpn_studio.model.elements import ArcKind
from hfpn_studio.project import Layout, Project

CLIP_TYPE = "application/x-hfpn-clip"
_COLOURS = dict(zip(("Blue", "Vermilion", "Green", "Pink", "Orange", "Sky blue"), COLOURS, strict=False))


class CanvasCommands(QObject):
    def __init__(self, canvas: Canvas, jobs: Jobs) -> None:
        super().__init__(canvas)
        self._canvas, self._document, self._jobs = canvas, canvas.document, jobs
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self._in_view = True
        action, edit, document = self._action, self._edit, canvas.document

        def spots(least: int = 1) -> bool:
            return sum(isinstance(part, str) for part in document.selection) >= least

        self.rename = action("Re&name", canvas.rename, "F2", "Return", when=lambda: len(document.selection) == 1)
        self.duplicate = action("D&uplicate", self._duplicate, "Ctrl+D", when=spots)
        self.alias = action(
            "Make an a&lias",
            self._alias,
            "Ctrl+J",
            when=self._copiable,
            tip="Draw an entity once more, to shorten long arcs",
        )
        self.merge = action(
            "&Merge entities", partial(edit, "merging", merge, True), when=lambda: len(self._copiable()) > 1,
            tip="Make the selected entities one: the first that was selected",
        )  # fmt: skip
        self.group = action("&Group as a subnet", self._group, "Ctrl+G", when=spots)
        self.ungroup = action("&Ungroup", self._ungroup, "Ctrl+Shift+G", when=self._subnets)
        self.fold = action("&Collapse or expand", self._fold, "C", when=self._subnets)
        self.straighten = action(
            "&Reset bends and labels", partial(edit, "reset of bends and labels", arrangement.straighten)
        )
        self.lay_out = action(
            "Lay out &automatically", self._lay_out, "Ctrl+Shift+A", when=lambda: canvas.bounds(), icon="graph-outline",
            tip="Place the selected nodes anew, or all if fewer than two are selected",
        )  # fmt: skip
        edges: dict[arrangement.Edge, str] = {"left": "Left", "centre": "Centres in a column", "right": "Right"}
        edges |= {"top": "Top", "middle": "Centres in a row", "bottom": "Bottom"}
        keys = {"centre": ["Shift+V"], "middle": ["Shift+H"]}
        self.align = {
            edge: action(
                text,
                partial(edit, "alignment", partial(arrangement.align, edge=edge)),
                *keys.get(edge, ()),
                when=partial(spots, 2),
            )
            for edge, text in edges.items()
        }
        self.distribute = [
            action(text, partial(edit, "spacing", partial(arrangement.distribute, axis=axis)), when=partial(spots, 3))
            for axis, text in enumerate(("Space evenly across", "Space evenly down"))
        ]
        self.colours = {name: action(name, partial(self._paint, colour)) for name, colour in _COLOURS.items()}
        for name, colour in _COLOURS.items():
            swatch = QPixmap(14, 14)
            swatch.fill(QColor(colour))
            self.colours[name].setIcon(QIcon(swatch))
        others = action("Other…", self._choose_colour), action("None", partial(self._paint, None))
        self.arc_kinds = {
            kind: action(kind.capitalize(), partial(self._change_arcs, kind), when=self._arcs)
            for kind in get_args(ArcKind)
        }
        self.align_menu = fill(QMenu("Ali&gn", canvas), [*self.align.values(), None, *self.distribute])
        self.colour_menu = fill(QMenu("C&olour", canvas), [*self.colours.values(), None, *others])
        self.arc_menu = fill(QMenu("&Kind of arc", canvas), self.arc_kinds.values())
        document.selected.connect(self._enable)
        self._enable()

    def _action(
        self,
        text: str,
        run: Callable[[], object],
        *keys: str | Key,
        when: Callable[[], object] | None = None,
        **looks: str,
    ) -> QAction:
        action = make_action(self, text, run, *keys, **looks)
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._canvas.addAction(action)
        self._conditions[action] = when or (lambda: self._document.selection)
        return action

    def set_in_view(self, in_view: bool) -> None:
        """No command acts on a canvas that the user cannot see."""
        self._in_view = in_view
        self._enable()

    def _enable(self) -> None:
        answers = {condition: self._in_view and bool(condition()) for condition in set(self._conditions.values())}
        for action, condition in self._conditions.items():
            action.setEnabled(answers[condition])
        for menu in (self.align_menu, self.colour_menu, self.arc_menu):
            menu.menuAction().setEnabled(
                any(action.isEnabled() for action in menu.actions() if not action.isSeparator())
            )

    def _edit(self, description: str, change: Callable[[Project, tuple[Part, ...]], Any], select: bool = False) -> bool:
        selection = self._document.selection
        return self._document.edit(description, lambda project: change(project, selection), select=select)

    def _arcs(self) -> list[ArcKey]:
        return [part for part in self._document.selection if isinstance(part, ArcKey)]

    def _copiable(self) -> list[Part]:
        """The arcs, entities and signals."""
        nodes = self._canvas.scene.picture.diagram.nodes
        return [
            p for p in self._document.selection if isinstance(p, ArcKey) or isinstance(nodes.get(p), Entity | Signal)
        ]

    def _subnets(self) -> list[str]:
        """Those that are selected, or else those that hold what is."""
        layout, spots = (
            self._document.project.layout,
            [part for part in self._document.selection if isinstance(part, str)],
        )
        parents = parents_of(layout)
        return [s for s in spots if s in layout.subnets] or list(
            dict.fromkeys(parents[s] for s in spots if s in parents)
        )

    def show_menu(self, point: QPoint, standard: Entries) -> None:
        """Of the commands that apply just now."""
        entries = [
            self.rename,
            self.arc_menu.menuAction(),
            self.alias,
            self.merge,
            None,
            *standard,
            self.duplicate,
            None,
        ]
        entries += [self.colour_menu.menuAction(), self.align_menu.menuAction(), self.straighten, self.lay_out, None]
        entries += [self.group, self.fold, self.ungroup]
        menu = fill(QMenu(self._canvas), (entry for entry in entries if entry is None or entry.isEnabled()))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(point)

    # The Edit menu calls these, unless a table has the focus.

    def copy(self) -> bool:
        project, selection, content = self._document.project, self._document.selection, QMimeData()
        try:
            content.setData(CLIP_TYPE, hfpn.write(clipboard.copy(project, selection)))
        except HfpnError as error:
            self._document.refused.emit(str(error))
            return False
        content.setText("\n".join(element.name for element in elements_at(project, selection)))
        QGuiApplication.clipboard().setMimeData(content)
        return True

    def cut(self) -> None:
        """An entity takes its processes along, so that pasting it restores what the net did."""
        self._document.select(with_processes(self._document.project, self._document.selection))
        if self.copy():
            self._canvas.shows_all = False
            self._edit("cut", delete)

    def paste(self) -> None:
        content, pointer = QGuiApplication.clipboard().mimeData(), self._canvas.controls.pointer

        def paste(project: Project) -> list[str]:
            if content is None or not content.hasFormat(CLIP_TYPE):
                raise HfpnError("The clipboard holds no nodes. Copy some first, or paste a spreadsheet into Tables.")
            clip = hfpn.read(bytes(content.data(CLIP_TYPE).data()))
            return clipboard.paste(project, clip, None if pointer is None else point_of(pointer))

        if self._document.edit("paste", paste, select=True):
            self._canvas.reveal(legible=0.0)

    def delete(self) -> None:
        self._canvas.shows_all = False
        self._edit("deletion", erase)

    def select_all(self) -> None:
        picture = self._canvas.scene.picture
        self._document.select([*picture.nodes, *picture.frames])

    # Arranging

    def _duplicate(self) -> None:
        if self._edit(
            "duplication", lambda project, parts: clipboard.paste(project, clipboard.copy(project, parts)), True
        ):
            self._canvas.reveal(legible=0.0)

    def _alias(self) -> None:
        parts = self._copiable()
        self._document.edit("new alias", lambda project: arrangement.add_aliases(project, parts), select=True)

    def _group(self) -> None:
        if self._edit("grouping", arrangement.group, select=True):
            self._canvas.rename()

    def _ungroup(self) -> None:
        keys = self._subnets()
        self._edit(
            "ungrouping", lambda project, _: [m for key in keys for m in arrangement.ungroup(project, key)], True
        )

    def _fold(self) -> None:
        self._canvas.fold(*self._subnets())

    def _paint(self, colour: str | None) -> None:
        self._edit("colouring", partial(arrangement.paint, colour=colour))

    def _choose_colour(self) -> None:
        if (colour := QColorDialog.getColor(QColor(COLOURS[0]), self._canvas, "Colour")).isValid():
            self._paint(colour.name())

    def _change_arcs(self, kind: Any) -> None:
        keys = self._arcs()
        self._edit("change of arc", lambda project, _: [change_arc_kind(project, key, kind) for key in keys], True)

    def _lay_out(self) -> None:
        project, spots = self._document.project, [part for part in self._document.selection if isinstance(part, str)]
        parts = spots if len(spots) > 1 or set(spots) & project.layout.subnets.keys() else None

        def apply(layout: Layout) -> None:
            now = self._document.project
            if now.net is not project.net or now.layout is not project.layout:
                self._document.refused.emit("The net was edited while it was being laid out. Ask again.")
            elif self._document.edit("automatic layout", lambda draft: setattr(draft, "layout", layout)):
                self._canvas.reveal(legible=0.0) if parts else self._canvas.show_all()

        self._jobs.start("layout", lambda _: arrangement.laid_out(project, parts), apply)
