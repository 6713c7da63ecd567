"""The main window: it joins the document, the panels and the jobs."""

from pathlib import Path

from msgspec.structs import asdict
from PySide6.QtCore import QMimeData, QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QInputDialog, QMainWindow, QSplitter, QStackedWidget

import hfpn_studio as hs
from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import PLOT_FORMATS
from hfpn_studio.formats import FORMATS
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.canvas import NetPanel, drawing_of
from hfpn_studio.gui.commands import Commands, Toolbar
from hfpn_studio.gui.data_dialog import DataDialog
from hfpn_studio.gui.dialogs import Button
from hfpn_studio.gui.document import Document, is_example
from hfpn_studio.gui.jobs import Job, Jobs
from hfpn_studio.gui.outcomes import DEFAULT_UNTIL, Outcome, load_engine, outcome_of
from hfpn_studio.gui.results import ResultsPanel
from hfpn_studio.gui.welcome import WelcomePage, read_examples
from hfpn_studio.project import Project

_TABLES = "Tables (*.csv *.tsv *.txt *.xlsx *.xls *.ods *.gz);;All files (*)"
_WAITING = "Simulating… The first run on a computer takes longer, because the engine is compiled."


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.document = Document(self)
        self.jobs = Jobs(self, self._report)
        self._folder = Path.cwd()  # where file dialogs start

        examples = read_examples()
        self.welcome, self.net_panel, self.results = WelcomePage(examples), NetPanel(), ResultsPanel()
        self._workspace = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._workspace.addWidget(self.net_panel)
        self._workspace.addWidget(self.results)
        self._workspace.setSizes([5500, 4500])
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._workspace)
        self.setCentralWidget(self._pages)
        self.commands = Commands(self, examples)
        self.toolbar = Toolbar(self.commands)
        self.addToolBar(self.toolbar)
        self.statusBar().setSizeGripEnabled(False)
        self.setAcceptDrops(True)
        self.resize(QSize(1500, 900).boundedTo(self.screen().availableSize()))

        self.welcome.chosen.connect(self.open)
        self.welcome.open_button.clicked.connect(self.choose_project)
        self.toolbar.nets.textActivated.connect(self.document.choose)
        self.document.changed.connect(self._refresh)
        self.jobs.changed.connect(self._update_controls)
        self.jobs.advanced.connect(self._update_controls)
        self._update_controls()

    # Showing the document

    def _refresh(self) -> None:
        project = self.document.project.copy()  # a net's engine is not shared with an earlier job that still runs
        self._pages.setCurrentWidget(self._workspace)
        self.toolbar.show_nets([net.name for net in project.nets], project.current)
        self.results.show_waiting("Simulating…")
        self.jobs.start("draw", lambda _: drawing_of(project), self.net_panel.show_drawing)
        self.jobs.start(
            "simulate", lambda job: outcome_of(project, job.cancel), self.results.show_outcome, self._run_failed
        )

    def _run_failed(self, error: Exception) -> None:
        self.results.show_outcome(Outcome("The simulation failed.", "poor", faults=str(error)))
        if not isinstance(error, HfpnError):
            self._report(error)

    def _update_controls(self) -> None:
        document, commands, fit = self.document, self.commands, self.jobs.get("fit")
        is_open, has_data = document.path is not None, bool(document.project.experiments)
        # A fit ends by committing the project it began with, so that must not change meanwhile.
        free = is_open and fit is None and self.jobs.get("open") is None
        for command in (commands.save, commands.save_as, commands.zoom_in, commands.zoom_out, commands.whole_net):
            command.setEnabled(is_open)
        commands.load_data.setEnabled(free)
        commands.fit.setEnabled(free and has_data)
        commands.length.setEnabled(free and not has_data)
        commands.cancel.setEnabled(fit is not None and not fit.cancel.is_set())
        commands.export.setEnabled(self.results.plot is not None and self.jobs.get("simulate") is None)
        commands.undo.setEnabled(free and document.history.canUndo())
        commands.redo.setEnabled(free and document.history.canRedo())
        commands.undo.setText(f"&Undo {document.history.undoText()}")
        commands.redo.setText(f"&Redo {document.history.redoText()}")
        self.toolbar.nets.setEnabled(free)
        self.toolbar.show_fit(fit)
        self.toolbar.setVisible(is_open)
        self.setWindowTitle(f"{document.path.name}[*] – HFPN Studio" if document.path else "HFPN Studio[*]")
        self.setWindowModified(document.modified)

    def _report(self, error: Exception) -> None:
        dialogs.show_error(self, error)

    def _say(self, message: str) -> None:
        self.statusBar().showMessage(message, 10_000)

    # Files

    def choose_project(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in FORMATS)
        if path := dialogs.path_to_open(self, "Open a project", self._folder, f"Projects ({patterns})"):
            self.open(path)

    def open(self, path: Path, fit: bool = False) -> None:
        """The project in view gives way only once the new one has been read."""

        def opened(project: Project) -> None:
            if not self._may_discard():
                return
            self.jobs.drop("fit")
            if not is_example(path):
                self._folder = path.resolve().parent
            self.net_panel.clear()
            self.results.show_outcome(Outcome(""))
            self.document.reset(project, path)
            self.results.show_waiting(_WAITING)
            if fit:
                self.start_fit()

        self.jobs.start("open", lambda _: hs.load(path), opened)

    def save(self) -> bool:
        path = self.document.path
        return self.save_as() if path is None or is_example(path) else self._save_to(path)

    def save_as(self) -> bool:
        path = dialogs.path_to_save(self, "Save the project", self._suggestion(".hfpn"), {".hfpn": "Project"})
        return path is not None and self._save_to(path)

    def _save_to(self, path: Path) -> bool:
        try:
            self.document.save(path)
        except HfpnError as error:
            self._report(error)
            return False
        self._folder = path.resolve().parent
        self._update_controls()
        self._say(f"Saved {path}.")
        return True

    def _suggestion(self, suffix: str) -> Path:
        return self._folder / f"{self.document.path.stem if self.document.path else 'project'}{suffix}"

    def export_plot(self) -> None:
        plot, kinds = self.results.plot, {suffix: f"{suffix[1:].upper()} picture" for suffix in PLOT_FORMATS}
        if path := dialogs.path_to_save(self, "Export the plot", self._suggestion(".png"), kinds):
            self.jobs.start(f"export {path}", lambda _: hs.plot(plot, path), lambda _: self._say(f"Saved {path}."))

    def choose_table(self) -> None:
        if path := dialogs.path_to_open(self, "Load data", self._folder, _TABLES):
            self.load_table(path)

    def load_table(self, path: Path) -> None:
        self._folder = path.resolve().parent
        DataDialog(self, self.document, self.jobs, path).open()

    def _may_discard(self) -> bool:
        """Whether the user is content to lose a running fit and whatever is not saved."""
        if self.jobs.get("fit") is not None:
            answers = {Button.Cancel: "Keep fitting", Button.Discard: "Abandon the fit"}
            if dialogs.ask(self, "A fit is still running. Abandon it?", answers) != Button.Discard:
                return False
            self.jobs.drop("fit")
        if not self.document.modified:
            return True
        answers = {Button.Save: "Save", Button.Discard: "Discard", Button.Cancel: "Cancel"}
        answer = dialogs.ask(self, "This project has results or changes that are not saved. Save them?", answers)
        return self.save() if answer == Button.Save else answer == Button.Discard

    # Running

    def start_fit(self) -> None:
        draft = self.document.project.copy()

        def work(job: Job) -> Project:
            load_engine()
            options = asdict(draft.fit_options)
            draft.keep(hs.fit(draft.problem(), **options, progress=job.report, cancel=job.cancel))
            return draft

        def failed(error: Exception) -> None:
            if started is not None and started.cancel.is_set() and isinstance(error, HfpnError):
                self._say("The fit was cancelled before it had found anything. Nothing was changed.")
            else:
                self._report(error)

        self.jobs.start("fit", work, lambda fitted: self.document.commit("fit", fitted), failed)
        started = self.jobs.get("fit")

    def cancel_fit(self) -> None:
        if job := self.jobs.get("fit"):
            job.cancel.set()

    def ask_length(self) -> None:
        draft = self.document.project.copy()
        until, accepted = QInputDialog.getDouble(
            self, "Simulation length", "Simulate until time:", draft.until or DEFAULT_UNTIL, 0.001, 1e12, 3
        )
        if accepted and until != draft.until:
            draft.until = until
            self.document.commit("simulation length", draft)

    # Events

    def _dropped_file(self, content: QMimeData) -> Path | None:
        """The one file in a drag, if it is a project or could be loaded as data just now."""
        paths = [Path(url.toLocalFile()) for url in content.urls() if url.isLocalFile()]
        usable = len(paths) == 1 and (paths[0].suffix.lower() in FORMATS or self.commands.load_data.isEnabled())
        return paths[0] if usable else None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if self._dropped_file(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := self._dropped_file(event.mimeData()):
            (self.open if path.suffix.lower() in FORMATS else self.load_table)(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._may_discard())
        if event.isAccepted():
            self.jobs.drop_all()
