"""What the pages share: they follow the document only while they are in view."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QPushButton,
    QScrollArea,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from hfpn_studio.errors import HfpnError
from hfpn_studio.figures import Plot
from hfpn_studio.gui.dialogs import show_error
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.formula_field import Entry
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.live.chart import Chart
from hfpn_studio.project import Project

L = TypeVar("L", bound=QBoxLayout)


class Page(QSplitter):
    """Controls on the left, and what they lead to on the right."""

    hint = ""  # for the status bar

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self.document, self.jobs = document, jobs
        self._shown: Project | None = None
        for signal in (document.changed, document.recorded):
            signal.connect(self._follow)

    def split(self, left: QWidget, right: QWidget, width: int) -> None:
        self.addWidget(left)
        self.addWidget(right)
        self.setStretchFactor(1, 1)
        self.setSizes([width, 1300 - width])

    @property
    def plot(self) -> Plot | None:
        """The one in view."""
        return next((chart.plot for chart in self.findChildren(Chart) if chart.isVisible()), None)

    def show_project(self, before: Project | None) -> None:
        """Show the document's project. `before` was on show until now."""
        raise NotImplementedError

    def _follow(self) -> None:
        if self.isVisible() and self.document.project is not self._shown:
            before, self._shown = self._shown, self.document.project
            self.show_project(before)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow()

    def change(self, description: str, change: Callable[[Project], object]) -> None:
        """One step to undo. Unlike `Document.edit`, it lets an error through, to be shown where it was made."""
        draft = self.document.project.copy()
        change(draft)
        self.document.commit(description, draft)

    def attempt(self, description: str, change: Callable[[Project], object]) -> None:
        try:
            self.change(description, change)
        except HfpnError as error:
            show_error(self.window(), error)

    def commit_pending(self) -> bool:
        """Take in whatever is typed but not yet confirmed. Returns whether all of it was sound."""
        for entry in self.findChildren(Entry):
            entry.confirm()
        return not any(entry.pending and entry.isVisible() for entry in self.findChildren(Entry))


def same_problem(one: Project, other: Project | None) -> bool:
    if other is None:
        return False
    return one.net is other.net and (one.experiments, one.settings) == (other.experiments, other.settings)


def push(text: str, pressed: Callable[[], object], tip: str = "", style: str = "") -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    button.setObjectName(style)
    button.clicked.connect(lambda: pressed())
    return button


def _filled(layout: L, parts: tuple[QWidget | QLayout | None, ...], margin: int, gap: int) -> L:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        else:
            layout.addWidget(part) if isinstance(part, QWidget) else layout.addLayout(part)
    return layout


def row(*parts: QWidget | QLayout | None, margin: int = 0, gap: int = 6) -> QHBoxLayout:
    """None is a stretch."""
    return _filled(QHBoxLayout(), parts, margin, gap)


def column(*parts: QWidget | QLayout | None, margin: int = 0, gap: int = 6) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, gap)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(holding(layout))
    area.setMinimumWidth(260)
    return area
