"""The main window: it joins the document, the workspace and the commands."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QMimeData, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QToolButton, QVBoxLayout, QWidget

from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import Plot
from hfpn_studio.formats import READ
from hfpn_studio.gui import dialogs
from hfpn_studio.gui.bars import FileBar, Toolbar
from hfpn_studio.gui.canvas.thumbnails import Thumbnails
from hfpn_studio.gui.canvas.tools import TOOLS
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.commands import Commands
from hfpn_studio.gui.compiling import CompilingLabel
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.filing import Filing
from hfpn_studio.gui.finder import Finder
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.safekeeping import RecentFiles, RecoveryBar, settings
from hfpn_studio.gui.text import plain_label, window_title
from hfpn_studio.gui.theme import theme
from hfpn_studio.gui.welcome import WelcomePage, read_examples
from hfpn_studio.gui.workbench.orders import Order
from hfpn_studio.gui.workbench.run_page import lack_of
from hfpn_studio.gui.workbench.running import Running
from hfpn_studio.gui.workbench.steps import Steps
from hfpn_studio.gui.workspace import DRAWERS, Workspace

_FRAME = 60  # room for the title bar that the system adds


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.document, self.jobs = Document(self), Jobs(self, self.report)
        self.checks, self.recent = Checks(self.document, self.jobs), RecentFiles(self.document)
        self.filing, self.running = Filing(self), Running(self.document, self.jobs, self.say, self.report)
        examples = read_examples()
        self.welcome = WelcomePage(examples, self.recent)
        self._thumbnails = Thumbnails(self.welcome, examples, self.jobs)
        self.workspace = Workspace(self.document, self.jobs, self.checks, self.report)
        self.steps = Steps(self)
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
        column.addWidget(self.steps, 1)
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._desk)
        self.setCentralWidget(self._pages)
        self.addToolBar(self.toolbar)
        self._hint = plain_label(TOOLS["select"].hint, "muted", wrap=False)
        self._hint.setIndent(8)
        self._hint.setMinimumWidth(1)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(self._hint, 1)
        self.statusBar().addPermanentWidget(CompilingLabel())
        self.drawer_buttons = {title: QToolButton() for title in DRAWERS}
        icons = "table", "function-variant", "", "sync"
        for (title, button), icon in zip(self.drawer_buttons.items(), icons, strict=True):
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
        self.steps.turned.connect(lambda: self.commands.canvas.set_in_view(self.steps.page is None))
        self.finder.done.connect(canvas.setFocus)
        self.finder.textEdited.connect(lambda: self.steps.turn_to("Net"))
        for signal in (canvas.tool_changed, self.steps.turned):
            signal.connect(self._show_hint)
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
        for signal in (document.recorded, self.running.changed, self.steps.turned):
            signal.connect(self._update_controls)

    def _show_hint(self) -> None:
        page = self.steps.page
        self._hint.setText(TOOLS[self.workspace.canvas.tool].hint if page is None else page.hint)

    @property
    def plot(self) -> Plot | None:
        """The one in view."""
        page = self.steps.page
        return self.workspace.live.results.plot if page is None else page.plot

    def _show_desk(self) -> None:
        self.file_bar.hide()
        self._update_controls()
        self._pages.setCurrentWidget(self._desk)
        self.workspace.restore()
        self.workspace.canvas.setFocus()

    def _choose_net(self, name: str) -> None:
        self.steps.commit_pending()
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
        is_open, state, history = document.is_open, self.running.state, document.history
        free, drawing = is_open and self.jobs.get("open") is None, is_open and self.steps.page is None
        menus = {title: menu.menuAction() for title, menu in commands.menus.items()}
        enabled = dict.fromkeys((menus["Edit"], menus["Run"], commands.save, commands.save_as), is_open)
        enabled |= dict.fromkeys((commands.export_menu.menuAction(), commands.report), is_open)
        on_the_net = menus["Insert"], menus["Arrange"], menus["Plot"], *commands.in_view, *commands.on_the_net
        enabled |= dict.fromkeys(on_the_net, drawing)
        enabled |= dict.fromkeys((commands.cut, commands.copy, commands.delete), drawing and bool(document.selection))
        enabled |= {
            commands.export_net: bool(document.project.layout.positions),
            commands.export_plot: self.plot is not None,
            commands.export_values: live.run is not None,
            commands.load_data: free,
            commands.paste_data: free,
            commands.fit: free and state == "idle" and bool(document.project.experiments),
            commands.pause: state == "running",
            commands.resume: state == "paused",
            commands.stop: state not in ("idle", "stopping"),
            commands.undo: free and history.canUndo(),
            commands.redo: free and history.canRedo(),
        }
        for button in self.drawer_buttons.values():
            button.setVisible(drawing)
        for action, on in enabled.items():
            action.setEnabled(on)
        commands.undo.setText(f"&Undo {history.undoText().replace('&', '&&')}")
        commands.redo.setText(f"&Redo {history.redoText().replace('&', '&&')}")
        self.toolbar.show_nets([net.name for net in document.project.nets], document.project.current)
        self.toolbar.nets.setEnabled(free)
        self.toolbar.setVisible(is_open)
        self.statusBar().setVisible(is_open)
        self.setWindowTitle(f"{window_title(document.name)}[*] – HFPN Studio" if is_open else "HFPN Studio[*]")
        self.setWindowModified(document.modified)

    def report(self, error: Exception) -> None:
        dialogs.show_error(self, error)

    def say(self, message: str) -> None:
        self.statusBar().showMessage(message, 6_000)

    def open(self, path: Path, fit: bool = False) -> None:
        self.filing.open(path, self.start_fit if fit else None)

    def start_fit(self) -> None:
        """From the Net page, the fit is followed there."""
        if not self.steps.commit_pending():
            return
        project = self.document.project
        if lack := lack_of(project, needs_unknowns=True):
            self.steps.turn_to("Unknowns" if project.experiments else "Data")
            self.report(HfpnError(lack))
            return
        self.running.start(Order.fit(project, self.steps.run.fit_options))
        if self.steps.page is not None:
            self.steps.turn_to("Run")

    def _dropped_file(self, content: QMimeData) -> Path | None:
        """The one file in a drag, if it is a project or could be loaded as data just now."""
        paths = [Path(url.toLocalFile()) for url in content.urls() if url.isLocalFile()]
        usable = len(paths) == 1 and (paths[0].suffix.lower() in READ or self.commands.load_data.isEnabled())
        return paths[0] if usable else None

    def _dropped_cells(self, content: QMimeData) -> str:
        usable = self.commands.load_data.isEnabled() and not content.hasUrls() and "\n" in content.text().strip()
        return content.text() if usable else ""

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if self._dropped_file(event.mimeData()) or self._dropped_cells(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := self._dropped_file(event.mimeData()):
            (self.open if path.suffix.lower() in READ else self.filing.load_table)(path)
        elif cells := self._dropped_cells(event.mimeData()):
            self.filing.load_table(cells)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.filing.may_discard())
        if event.isAccepted():
            self.jobs.drop_all()
            self.filing.autosave.discard()
            self.workspace.remember()
            settings().setValue("geometry", self.saveGeometry())
