"""Everything the user can ask for, and its place in the menus and the toolbar."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QComboBox, QProgressBar, QSizePolicy, QToolBar, QWidget

from hfpn_studio.gui.jobs import Job
from hfpn_studio.gui.text import plain_label

if TYPE_CHECKING:
    from hfpn_studio.gui.welcome import Example
    from hfpn_studio.gui.window import Window

Key = QKeySequence.StandardKey


class Commands:
    def __init__(self, window: Window, examples: list[Example]) -> None:
        def action(text: str, run: Callable[[], object], *keys: str | Key, tip: str = "") -> QAction:
            made = QAction(text, window)
            made.setShortcuts([QKeySequence(key) for key in keys])
            made.setStatusTip(tip)
            made.triggered.connect(lambda: run())
            return made

        def opener(example: Example) -> QAction:
            return action(example.name, lambda: window.open(example.path), tip=example.description)

        document, canvas = window.document, window.net_panel.canvas
        self.open = action("&Open…", window.choose_project, Key.Open, tip="Open a project")
        self.save = action("&Save", window.save, Key.Save, tip="Save the nets, data and fits in one file")
        self.save_as = action("Save &as…", window.save_as, "Ctrl+Shift+S")
        self.load_data = action(
            "&Load data…", window.choose_table, "Ctrl+L", tip="Compare the net with a table of your own"
        )
        self.export = action(
            "&Export plot…", window.export_plot, "Ctrl+E", tip="Save the plot in view as PNG, SVG or PDF"
        )
        self.quit = action("&Quit", window.close, "Ctrl+Q")
        self.undo = action("&Undo", document.undo, Key.Undo)
        self.redo = action("&Redo", document.redo, Key.Redo)
        self.zoom_in = action("Zoom &in", lambda: canvas.zoom(1.25), Key.ZoomIn, "Ctrl+=")
        self.zoom_out = action("Zoom &out", lambda: canvas.zoom(0.8), Key.ZoomOut)
        self.whole_net = action("&Whole net", canvas.show_all, "Ctrl+0", tip="Zoom to show the whole net")
        self.fit = action("&Fit", window.start_fit, "Ctrl+R", tip="Estimate the unknowns from the data")
        self.cancel = action("&Cancel", window.cancel_fit, "Esc", tip="Stop the fit, and keep the best so far")
        self.length = action("Simulation &length…", window.ask_length, tip="How long a net with no data runs")
        self.examples = {example.path.stem: opener(example) for example in examples}

        menus: dict[str, Sequence[QAction | None]] = {
            "&File": [self.open, self.save, self.save_as, None, self.load_data, self.export, None, self.quit],
            "&Edit": [self.undo, self.redo],
            "&View": [self.zoom_in, self.zoom_out, self.whole_net],
            "&Run": [self.fit, self.cancel, None, self.length],
            "E&xamples": list(self.examples.values()),
        }
        for title, entries in menus.items():
            menu = window.menuBar().addMenu(title)
            for entry in entries:
                menu.addSeparator() if entry is None else menu.addAction(entry)


class Toolbar(QToolBar):
    def __init__(self, commands: Commands) -> None:
        super().__init__("Toolbar", movable=False)
        self.toggleViewAction().setVisible(False)
        self.addActions([commands.open, commands.save])
        self.addSeparator()
        self.addActions([commands.load_data, commands.export])
        self.addSeparator()
        self.addAction(commands.whole_net)
        self.nets = QComboBox(minimumContentsLength=24)
        self.nets.setAccessibleName("Net")
        self.nets.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._net_choice = [self.addSeparator(), self.addWidget(self.nets)]
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(spacer)
        self._stage = plain_label(style="muted", wrap=False)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(220)
        self._while_fitting = [self.addWidget(self._stage), self.addWidget(self.progress), commands.cancel]
        self.addActions([commands.cancel, commands.fit])
        self.widgetForAction(commands.cancel).setObjectName("cancel")
        self.widgetForAction(commands.fit).setObjectName("fit")

    def show_nets(self, names: list[str], current: int) -> None:
        self.nets.clear()
        self.nets.addItems(names)
        self.nets.setCurrentIndex(current)
        for part in self._net_choice:
            part.setVisible(len(names) > 1)

    def show_fit(self, job: Job | None) -> None:
        for part in self._while_fitting:
            part.setVisible(job is not None)
        if job is None:
            return
        stage, fraction = job.progress or ("Preparing", 0.0)
        self._stage.setText("Stopping…" if job.cancel.is_set() else f"{stage[:1].upper()}{stage[1:]}…")
        # Until there is a fraction to show, the bar sweeps to and fro.
        self.progress.setMaximum(1000 if fraction else 0)
        self.progress.setValue(round(1000 * fraction))
