"""The main window: it joins the document, the workspace and the commands."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QMimeData, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QToolButton, QVBoxLayout, QWidget

from hfpn_studio.formats import FORMATS
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.bars import FileBar, Toolbar
from hfpn_studio.gui.canvas.thumbnails import Thumbnails
from hfpn_studio.gui.canvas.tools import TOOLS
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.commands import Commands
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.filing import Filing
from hfpn_studio.gui.finder import Finder
from hfpn_studio.gui.fitting import Fitting
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.safekeeping import RecentFiles, RecoveryBar, settings
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import theme
from hfpn_studio.gui.welcome import WelcomePage, read_examples
from hfpn_studio.gui.workspace import DRAWERS, Workspace

_FRAME = 60  # room for the title bar that the system adds


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.document, self.jobs = Document(self), Jobs(self, self.report)
        self.checks, self.recent = Checks(self.document, self.jobs), RecentFiles(self.document)
        self.filing, self.fitting = Filing(self), Fitting(self.document, self.jobs, self.say, self.report)
        examples = read_examples()
        self.welcome = WelcomePage(examples, self.recent)
        self._thumbnails = Thumbnails(self.welcome, examples, self.jobs)
        self.workspace = Workspace(self.document, self.jobs, self.checks, self.report)
        self.finder, self.file_bar, self.recovery_bar = Finder(self.document), FileBar(), RecoveryBar()
        self.commands = Commands(self, examples)
        self.toolbar = Toolbar(self.commands, self.finder)
        self._lay_out()
        self._connect()
        self._update_controls()
        self.setAcceptDrops(True)
        self.resize(QSize(1500, 900).boundedTo(self.screen().availableSize()))
        if isinstance(geometry := settings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        elif self.height() + _FRAME > self.screen().availableSize().height():
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def _lay_out(self) -> None:
        self._pages, self._desk = QStackedWidget(), QWidget()
        column = QVBoxLayout(self._desk)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.recovery_bar)
        column.addWidget(self.file_bar)
        column.addWidget(self.workspace, 1)
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._desk)
        self.setCentralWidget(self._pages)
        self.addToolBar(self.toolbar)
        self._hint = plain_label(TOOLS["select"].hint, "muted", wrap=False)
        self._hint.setIndent(8)
        self._hint.setMinimumWidth(1)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(self._hint, 1)
        self.drawer_buttons = {title: QToolButton() for title in DRAWERS}
        for (title, button), icon in zip(self.drawer_buttons.items(), ("table", "function-variant", ""), strict=True):
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setDefaultAction(self.commands.panels[title])
            self.commands.panels[title].setIconVisibleInMenu(False)
            if icon:
                theme.decorate(self.commands.panels[title], icon)
            self.statusBar().addPermanentWidget(button)
        self._count_problems()

    def _connect(self) -> None:
        document, filing, canvas = self.document, self.filing, self.workspace.canvas
        for source in (self.welcome, self.recent):
            source.chosen.connect(self.open)
        for offer in (self.welcome, self.recovery_bar):
            offer.recover.connect(filing.recover)
        self.welcome.new_button.clicked.connect(filing.new)
        self.welcome.open_button.clicked.connect(filing.choose_project)
        self.toolbar.nets.textActivated.connect(self._choose_net)
        self.finder.done.connect(canvas.setFocus)
        canvas.tool_changed.connect(lambda key: self._hint.setText(TOOLS[key].hint))
        filing.autosave.failed.connect(self.file_bar.tell)
        filing.watch.changed_on_disk.connect(self._tell_of_change)
        self.file_bar.reload_button.clicked.connect(lambda: self.open(document.path) if document.path else None)
        self.file_bar.dismiss_button.clicked.connect(self._keep_own_version)
        document.opened.connect(self._show_desk)
        document.saved.connect(self.file_bar.hide)
        for signal in (self.checks.changed, theme.changed):
            signal.connect(self._count_problems)
        for signal in (document.selected, document.saved, self.jobs.changed, self.workspace.live.changed):
            signal.connect(self._update_controls)
        self.jobs.advanced.connect(lambda: self.toolbar.show_fit(self.jobs.get("fit")))

    def _show_desk(self) -> None:
        self.file_bar.hide()
        self._update_controls()
        self._pages.setCurrentWidget(self._desk)
        self.workspace.restore()
        self.workspace.canvas.setFocus()

    def _choose_net(self, name: str) -> None:
        self.workspace.commit_pending()
        self.document.choose(name)

    def _tell_of_change(self, message: str) -> None:
        there = self.document.path is not None and self.document.path.exists()
        self.file_bar.tell(message, reloadable=there)
        if not there:
            self._keep_own_version()

    def _keep_own_version(self) -> None:
        """What is in the window is then in no file."""
        if self.filing.watch.differs():
            self.document.mark_unsaved()

    def _count_problems(self) -> None:
        count, action = len(self.checks.faults), self.commands.panels["Problems"]
        action.setIconText(f"{count or 'No'} problem{'s' * (count != 1)}")
        action.setIcon(theme.icon(*("alert", theme.colours.poor) if count else ("check", theme.colours.good)))

    def _update_controls(self) -> None:
        document, commands, live = self.document, self.commands, self.workspace.live
        is_open, fit, history = document.is_open, self.jobs.get("fit"), document.history
        free = is_open and fit is None and self.jobs.get("open") is None
        needing_project = [commands.menus[title].menuAction() for title in ("Edit", "Insert", "Arrange", "Run", "Plot")]
        for action in (*needing_project, *commands.in_view, commands.save, commands.save_as):
            action.setEnabled(is_open)
        enabled = {
            commands.export_menu.menuAction(): is_open,
            commands.export_net: bool(document.project.layout.positions),
            commands.export_plot: live.results.plot is not None,
            commands.export_values: live.run is not None,
            commands.load_data: free,
            commands.fit: free and bool(document.project.experiments),
            commands.cancel: fit is not None and not fit.cancel.is_set(),
            commands.undo: free and history.canUndo(),
            commands.redo: free and history.canRedo(),
        }
        enabled |= dict.fromkeys((commands.cut, commands.copy, commands.delete), bool(document.selection))
        for action, state in enabled.items():
            action.setEnabled(state)
        commands.undo.setText(f"&Undo {history.undoText().replace('&', '&&')}")
        commands.redo.setText(f"&Redo {history.redoText().replace('&', '&&')}")
        self.toolbar.show_nets([net.name for net in document.project.nets], document.project.current)
        self.toolbar.nets.setEnabled(free)
        self.toolbar.show_fit(fit)
        self.toolbar.setVisible(is_open)
        self.statusBar().setVisible(is_open)
        self.setWindowTitle(f"{document.name}[*] – HFPN Studio" if is_open else "HFPN Studio[*]")
        self.setWindowModified(document.modified)

    def report(self, error: Exception) -> None:
        dialogs.show_error(self, error)

    def say(self, message: str) -> None:
        self.statusBar().showMessage(message, 6_000)

    def open(self, path: Path, fit: bool = False) -> None:
        self.filing.open(path, self.start_fit if fit else None)

    def start_fit(self) -> None:
        self.workspace.commit_pending()
        self.fitting.start()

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
            (self.open if path.suffix.lower() in FORMATS else self.filing.load_table)(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.filing.may_discard())
        if event.isAccepted():
            self.jobs.drop_all()
            self.filing.autosave.discard()
            self.workspace.remember()
            settings().setValue("geometry", self.saveGeometry())
