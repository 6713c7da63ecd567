"""Everything the user can ask for, and its place in the menus."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QApplication, QMenu

from hfpn_studio.formats import FORMATS, OWN
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.actions import Entries, Key, fill, make_action
from hfpn_studio.gui.canvas.commands import CanvasCommands
from hfpn_studio.gui.canvas.tools import TOOLS
from hfpn_studio.gui.cluster import ClusterAction
from hfpn_studio.gui.safekeeping import settings
from hfpn_studio.gui.theme import theme
from hfpn_studio.gui.workbench.tinting import Mode
from hfpn_studio.version import __version__

if TYPE_CHECKING:
    from hfpn_studio.gui.tables import Tables
    from hfpn_studio.gui.welcome import Example
    from hfpn_studio.gui.window import Window

_PAGE_KEYS = "Ctrl+Alt" if sys.platform == "darwin" else "Alt"  # on a Mac, Alt and a digit type [, ] or |
_GUIDE = """To draw: pick a motif or a node in the palette and click the canvas, or drag it there. \
Double-click the canvas for an entity.

To connect: drag from the ring round a node, or drop one node on another. Two entities get a process between \
them. An arc into the open adds a decay or a product. For regulation, pick Activator or Inhibitor first, \
and for an enzyme, Modifier.

To change: select, and use the Inspector. Double-click a name to rename it. Drag an arc to bend it, and a label \
to move it. The right button has a menu.

To look around: the wheel zooms. Drag with the right or middle button, or with Space held, to pan.

Shift adds to a selection, and keeps a tool. Alt turns snapping off. Esc cancels."""
_COLOURS: dict[Mode, str] = {
    "nothing": "&Nothing",
    "misfit": "&Misfit",
    "determination": "How well values are &determined",
    "differences": "D&ifferences from the base net",
}


class Commands:
    def __init__(self, window: Window, examples: list[Example]) -> None:
        self._window = window
        self.canvas = CanvasCommands(window.workspace.canvas, window.jobs)
        self._action = partial(make_action, window)
        self.examples = {
            example.path.stem: self._action(example.name, partial(window.open, example.path), tip=example.description)
            for example in examples
        }
        menus = {"&File": self._file(), "&Edit": self._edit(), "&Insert": self._insert(), "&Arrange": self._arrange()}
        menus |= {"&View": self._view(), "&Run": self._run(), "&Plot": window.workspace.live.plot_actions}
        menus |= {"E&xamples": self.examples.values(), "&Help": self._help()}
        self.menus = {
            title.replace("&", ""): fill(window.menuBar().addMenu(title), own) for title, own in menus.items()
        }

    def _submenu(self, title: str, entries: Entries) -> QMenu:
        return fill(QMenu(title, self._window), entries)

    def _file(self) -> Entries:
        action, filing = self._action, self._window.filing
        self.new = action("&New", filing.new, Key.New, tip="Start an empty net", icon="file-outline")
        self.open = action(
            "&Open…",
            filing.choose_project,
            Key.Open,
            tip="Open a project, or a model from another tool",
            icon="folder-open-outline",
        )
        self.save = action(
            "&Save", filing.save, Key.Save, tip="Save the nets, data and fits in one file", icon="content-save-outline"
        )
        self.save_as = action("Save &as…", filing.save_as, "Ctrl+Shift+S")
        self.load_data = action(
            "&Load data…",
            filing.choose_table,
            "Ctrl+L",
            tip="Compare the net with a table of your own",
            icon="table-arrow-down",
        )
        self.paste_data = action("&Paste data…", filing.paste_table, "Ctrl+Shift+V", tip="Cells from a spreadsheet")
        self.report = action(
            "&Report…", filing.export_report, tip="One HTML page with the nets, data, results and ranking"
        )
        self.export_net = action("&Net as a picture…", filing.export_net, "Ctrl+Shift+E", tip="As PNG, SVG or PDF")
        self.export_plot = action("&Plot as a picture…", filing.export_plot, "Ctrl+E", tip="As PNG, SVG or PDF")
        self.export_values = action("&Values as CSV…", filing.export_values)
        self.export_latex = action(
            "&Equations as LaTeX…", partial(filing.export_text, "Export the equations", {".tex": "LaTeX"})
        )
        self.export_script = action(
            "Net as a Python &script…", partial(filing.export_text, "Export a script", {".py": "Python"})
        )
        self.export_models = {
            own.title: action(f"{own.title}…", partial(filing.export_model, own))
            for own in FORMATS
            if own.is_read and own.is_written and own is not OWN
        }
        self.quit = action("&Quit", self._window.close, "Ctrl+Q")
        exports = [self.export_net, self.export_plot, self.export_values, self.export_latex, self.export_script]
        self.captions = self._option("Plots with &title and caption", "captions", lambda _: None)
        self.export_menu = self._submenu("&Export", [*self.export_models.values(), None, *exports, None, self.captions])
        opening: Entries = [self.new, self.open, self._window.recent.menu]
        exchange: Entries = [self.load_data, self.paste_data, None, self.report, self.export_menu]
        return [*opening, None, self.save, self.save_as, None, *exchange, None, self.quit]

    def _target(self) -> CanvasCommands | Tables:
        tables, focus = self._window.workspace.tables, QApplication.focusWidget()
        return tables if focus is not None and tables.isAncestorOf(focus) else self.canvas

    def _step(self, forward: bool) -> None:
        document = self._window.document
        self._window.steps.commit_pending()
        document.redo() if forward else document.undo()
        self._window.workspace.canvas.reveal(legible=0.0)

    def _edit(self) -> Entries:
        action, window = self._action, self._window
        self.undo = action("&Undo", partial(self._step, False), Key.Undo, icon="undo")
        self.redo = action("&Redo", partial(self._step, True), Key.Redo, "Ctrl+Shift+Z", "Ctrl+Y", icon="redo")
        self.cut = action("Cu&t", lambda: self._target().cut(), Key.Cut)
        self.copy = action("&Copy", lambda: self._target().copy(), Key.Copy)
        self.paste = action("&Paste", lambda: self._target().paste(), Key.Paste)
        self.delete = action("&Delete", lambda: self._target().delete(), "Del", "Backspace")
        self.select_all = action("Select &all", lambda: self._target().select_all(), Key.SelectAll)
        self.find = action("&Find by name", window.finder.start, Key.Find)
        clipboard, canvas = [self.cut, self.copy, self.paste, self.delete], window.workspace.canvas
        for own in (*clipboard, self.select_all):  # a field or a table has these keys for itself
            own.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            canvas.addAction(own)
        canvas.menu_wanted.connect(lambda point: self.canvas.show_menu(point, clipboard))
        changes: Entries = [self.canvas.duplicate, self.canvas.rename, self.canvas.merge, self.canvas.arc_menu]
        self.on_the_net = [*clipboard, self.select_all, self.find]
        latex = window.workspace.equations.copy_action
        return [self.undo, self.redo, None, *clipboard, *changes, None, self.select_all, self.find, None, latex]

    def _insert(self) -> Entries:
        workspace = self._window.workspace
        entries: list[QAction | None] = []
        for _, keys in groupby(TOOLS, lambda key: TOOLS[key].group):
            entries += [*(workspace.tools.tools[key] for key in keys), None]
        for action in workspace.tables.add_actions:
            action.triggered.connect(lambda: workspace.bring_up("Inspector"))
        return [*entries, *workspace.tables.add_actions]

    def _arrange(self) -> Entries:
        own = self.canvas
        self.snap = self._option(
            "&Snap to the grid and to other nodes", "snap", partial(setattr, self._window.workspace.canvas, "snaps")
        )
        placing: Entries = [own.align_menu, own.straighten, own.lay_out, self.snap]
        return [*placing, None, own.colour_menu, own.alias, None, own.group, own.ungroup, own.fold]

    def _option(self, text: str, name: str, apply: Callable[[bool], object]) -> QAction:
        """One that is on at first, and is remembered."""
        action = QAction(text, self._window, checkable=True, checked=bool(settings().value(name, True, bool)))
        action.toggled.connect(lambda on: settings().setValue(name, on))
        action.toggled.connect(lambda on: apply(on))
        apply(action.isChecked())
        return action

    def _view(self) -> Entries:
        action, workspace = self._action, self._window.workspace
        canvas = workspace.canvas
        self.zoom_in = action("Zoom &in", lambda: canvas.zoom(1.25), Key.ZoomIn, "Ctrl+=", icon="magnify-plus-outline")
        self.zoom_out = action("Zoom &out", lambda: canvas.zoom(0.8), Key.ZoomOut, icon="magnify-minus-outline")
        self.whole_net = action("&Whole net", canvas.show_all, "Ctrl+0", icon="fit-to-screen-outline")
        selection = action("Go to the &selection", lambda: canvas.reveal(legible=1.0), "Ctrl+9")
        self.minimap = self._option("&Minimap", "minimap", canvas.minimap.set_wanted)
        self.panels = {}
        for number, title in enumerate(workspace.docks, 1):
            self.panels[title] = panel = action(title, partial(workspace.toggle, title), f"Ctrl+{number}")
            panel.setCheckable(True)
            workspace.docks[title].visibilityChanged.connect(panel.setChecked)
        self.reset_panels = action("&Reset the panels", workspace.arrange)
        group, chosen = QActionGroup(self._window), settings().value("theme", "system")
        self.themes = {}
        for choice, text in {"system": "As the &system", "light": "&Light", "dark": "&Dark"}.items():
            self.themes[choice] = own = group.addAction(action(text, partial(_choose_theme, choice)))
            own.setCheckable(True)
            own.setChecked(choice == chosen)
        self.in_view = [self.zoom_in, self.zoom_out, self.whole_net, selection, self.minimap]
        self.in_view += [*self.panels.values(), self.reset_panels]
        themes = self._submenu("&Theme", self.themes.values())
        return [*self.in_view[:5], None, *self.in_view[5:], None, self._colours(), themes]

    def _colours(self) -> QMenu:
        tinting, group = self._window.steps.tinting, QActionGroup(self._window)
        self.colours = {
            mode: group.addAction(self._action(text, partial(tinting.choose, mode))) for mode, text in _COLOURS.items()
        }
        for own in self.colours.values():
            own.setCheckable(True)
        tinting.changed.connect(lambda: self.colours[tinting.mode].setChecked(True))
        return self._submenu("&Colour the net by", self.colours.values())

    def _run(self) -> Entries:
        action, window = self._action, self._window
        steps, running = window.steps, window.running
        self.fit = action("&Fit", window.start_fit, "Ctrl+R", tip="Estimate the unknowns from the data")
        self.pause = action("&Pause", running.pause)
        self.resume = action("&Resume", running.resume)
        self.stop = action("&Stop and keep", running.stop, "Ctrl+.", tip="Stop, and keep what has been found so far")
        self.variant = action("New &variant", steps.hypotheses.duplicate, tip="Duplicate this net, and edit the copy")
        self.pages = {
            title: action(title, partial(steps.turn_to, title), f"{_PAGE_KEYS}+{number}")
            for number, title in enumerate(steps.pages, 1)
        }
        self.cluster = ClusterAction(window)
        methods: Entries = [self.fit, self.pause, self.resume, self.stop, self.cluster, None, self.variant]
        return [*methods, self._submenu("&Go to", self.pages.values()), None, *window.workspace.live.run_actions]

    def _help(self) -> Entries:
        about = f"HFPN Studio {__version__}\n\nDraw, simulate and fit hybrid functional Petri nets."
        self.guide = self._action("&How to draw", partial(dialogs.tell, self._window, _GUIDE), "F1")
        return [self.guide, self._action("&About", partial(dialogs.tell, self._window, about))]


def _choose_theme(choice: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    settings().setValue("theme", choice)
    theme.apply(application, choice)
