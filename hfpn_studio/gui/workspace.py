"""The canvas, and the docks around it."""

from collections.abc import Callable

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QDockWidget, QHBoxLayout, QMainWindow, QTabWidget, QToolButton, QVBoxLayout, QWidget

from hfpn_studio.gui.canvas.canvas import Canvas
from hfpn_studio.gui.canvas.palette import Palette
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.equations import Equations
from hfpn_studio.gui.inspector import Inspector
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.live import Live
from hfpn_studio.gui.problems import Problems
from hfpn_studio.gui.safekeeping import settings
from hfpn_studio.gui.structure import StructurePanel
from hfpn_studio.gui.tables import Tables
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import theme

Area = Qt.DockWidgetArea
DRAWERS = ("Tables", "Equations", "Problems", "Structure")  # under the canvas, one at a time


class _Dock(QDockWidget):
    """Its title bar is our own, since the buttons of Qt's cannot be seen in the dark theme."""

    def __init__(self, title: str, panel: QWidget, parent: QWidget) -> None:
        super().__init__(title, parent)
        self.setObjectName(title)
        self.setWidget(panel)
        self._bare, self._bar, close = QWidget(self), QWidget(self), QToolButton()
        self._bar.setObjectName("bar")
        self._bar.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        theme.decorate(close, "close")
        close.setIconSize(QSize(12, 12))
        close.setAccessibleName(f"Close {title}")
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        close.clicked.connect(self.close)
        row = QHBoxLayout(self._bar)
        row.setContentsMargins(12, 0, 2, 0)
        row.addWidget(plain_label(title, "muted", wrap=False), 1)
        row.addWidget(close)
        self._bare.hide()
        self.setTitleBarWidget(self._bar)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.isFloating():  # with a title bar of its own, it gets no frame from the system
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor(theme.colours.faint))
                painter.fillRect(self.widget().geometry(), QColor(theme.colours.paper))

    def set_titled(self, titled: bool) -> None:
        if self.titleBarWidget() is not (wanted := self._bar if titled else self._bare):
            self.setTitleBarWidget(wanted)


class Workspace(QMainWindow):
    def __init__(self, document: Document, jobs: Jobs, checks: Checks, report: Callable[[Exception], object]) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockOptions(
            self.DockOption.AllowTabbedDocks | self.DockOption.AllowNestedDocks | self.DockOption.GroupedDragging
        )
        self.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
        self.canvas, self.live = Canvas(document, jobs, checks), Live(document, jobs, report)
        self.tools, self.inspector = Palette(self.canvas), Inspector(document, checks)
        self.tables, self.problems = Tables(document, checks), Problems(document, checks)
        self.equations, self.structure = Equations(document, jobs), StructurePanel(document, jobs, self.canvas)
        centre = QWidget()
        column = QVBoxLayout(centre)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.canvas, 1)
        column.addWidget(self.live.player)
        self.setCentralWidget(centre)
        panels = {
            "Palette": self.tools,
            "Plots": self.live.results,
            "Inspector": self.inspector,
            "Sliders": self.live.sliders,
        }
        panels |= dict(zip(DRAWERS, (self.tables, self.equations, self.problems, self.structure), strict=True))
        self.docks = {title: self._dock(title, panel) for title, panel in panels.items()}
        self._arranged = self._drawer_sized = False
        self._titling = QTimer(self, singleShot=True, interval=0)
        self._titling.timeout.connect(self._update_titles)
        self.live.player.moment_changed.connect(self.canvas.show_moment)
        self.canvas.details_wanted.connect(self.edit_details)
        self.problems.jumped.connect(lambda: self.bring_up("Inspector"))
        self.arrange()

    def _dock(self, title: str, panel: QWidget) -> _Dock:
        dock = _Dock(title, panel, self)
        for signal in (dock.visibilityChanged, dock.topLevelChanged, dock.dockLocationChanged):
            signal.connect(lambda *_: self._titling.start())
        return dock

    def _update_titles(self) -> None:
        """A tab says what a title bar would, and the palette explains itself."""
        for title, dock in self.docks.items():
            tabbed = any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            dock.set_titled(dock.isFloating() or not (tabbed or title == "Palette"))

    def arrange(self) -> None:
        """Put the docks where they are at first."""
        docks = self.docks
        for title, dock in docks.items():
            dock.setFloating(False)
            self.removeDockWidget(dock)
            area = Area.LeftDockWidgetArea if title == "Palette" else Area.RightDockWidgetArea
            self.addDockWidget(Area.BottomDockWidgetArea if title in DRAWERS else area, dock)
            dock.setVisible(title not in DRAWERS)
        self.tabifyDockWidget(docks["Inspector"], docks["Sliders"])
        docks["Inspector"].raise_()
        for title in DRAWERS[1:]:
            self.tabifyDockWidget(docks[DRAWERS[0]], docks[title])
        for title in DRAWERS:
            docks[title].hide()
        size = self.size().expandedTo(QSize(900, 600))
        self.resizeDocks([docks["Plots"]], [round(0.36 * size.width())], Qt.Orientation.Horizontal)
        heights = [round(share * size.height()) for share in (0.6, 0.4)]
        self.resizeDocks([docks["Plots"], docks["Inspector"]], heights, Qt.Orientation.Vertical)

    def restore(self) -> None:
        """Call this once the workspace is on show. Docks need its size, and one floated any sooner never paints."""
        if not self._arranged:
            self._arranged = True
            state = settings().value("docks")
            if isinstance(state, QByteArray) and self.restoreState(state):
                self._drawer_sized = any(not self.docks[title].isHidden() for title in DRAWERS)
            else:
                self.arrange()

    def remember(self) -> None:
        if self._arranged:
            settings().setValue("docks", self.saveState())

    def is_up(self, title: str) -> bool:
        return self.docks[title].isVisible() and not self.docks[title].visibleRegion().isEmpty()

    def bring_up(self, title: str) -> None:
        dock = self.docks[title]
        for other in (self.docks[own] for own in DRAWERS if title in DRAWERS and own != title):
            if not (dock.isFloating() or other.isFloating()) and self.dockWidgetArea(other) == self.dockWidgetArea(
                dock
            ):
                other.hide()
        dock.show()
        dock.raise_()
        if title in DRAWERS and not self._drawer_sized:
            self._drawer_sized = True
            self.resizeDocks([dock], [self.height() // 3], Qt.Orientation.Vertical)

    def toggle(self, title: str) -> None:
        self.docks[title].hide() if self.is_up(title) else self.bring_up(title)

    def edit_details(self) -> None:
        self.bring_up("Inspector")
        self.inspector.focus_main_field()

    def commit_pending(self) -> None:
        """Take in whatever is typed but not yet confirmed."""
        self.canvas.editor.confirm()
        self.inspector.commit_pending()
        self.tables.commit_pending()
