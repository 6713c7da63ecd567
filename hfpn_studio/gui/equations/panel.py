"""Keeps the sheet of equations in step with the document."""

from itertools import takewhile

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QAction, QGuiApplication, QHideEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QToolButton, QVBoxLayout, QWidget

from hfpn_studio.editing.parts import elements_at
from hfpn_studio.formats import latex
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.equations.rows import rows_of
from hfpn_studio.gui.equations.sheet import Page, Sheet
from hfpn_studio.gui.jobs import Job, Jobs
from hfpn_studio.gui.text import plain_label
from hfpn_studio.gui.theme import theme
from hfpn_studio.model import ArcKey, Net

_PAUSE_MILLISECONDS = 200  # after each update, so that a dragged slider leaves the processor to the plots


class Equations(QWidget):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document, self._jobs = document, jobs
        self._net: Net | None = None  # the last that a job was given
        self._sought: list[str] = []  # selected, and not yet brought into view
        self._selecting = False
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._copied = QTimer(self, singleShot=True, interval=2_000)
        self.sheet, self.summary = Sheet(), plain_label(style="muted")
        self.sheet.setAccessibleName("Equations")
        self.copy_action = QAction("Copy equations as LaTeX", self, iconText="Copy as LaTeX")
        theme.decorate(self.copy_action, "content-copy")
        self.copy_button = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.copy_button.setDefaultAction(self.copy_action)
        self.sheet.addAction(self.copy_action)
        self.sheet.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

        header = QHBoxLayout()
        header.setContentsMargins(12, 2, 4, 2)
        header.addWidget(self.summary, 1)
        header.addWidget(self.copy_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(header)
        column.addWidget(self.sheet, 1)

        self.copy_action.triggered.connect(self._copy)
        self._copied.timeout.connect(lambda: self.copy_action.setIconText("Copy as LaTeX"))
        self.sheet.clicked.connect(self._select)
        self._pause.timeout.connect(self._follow)
        document.opened.connect(self._forget)
        document.changed.connect(self._follow)
        document.selected.connect(self._show_selection)
        document.revealed.connect(self._reveal_selection)

    def sizeHint(self) -> QSize:
        return QSize(720, 220)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()
        self._show_selection()

    def hideEvent(self, event: QHideEvent) -> None:
        self._pause.stop()
        if self._jobs.get("equations"):
            self._jobs.drop("equations")
            self._net = None

    def _forget(self) -> None:
        self._jobs.drop("equations")
        self._pause.stop()
        self._net = None
        self.sheet.show_page(Page())

    def _follow(self) -> None:
        net = self._document.project.net
        if net is self._net or not self.isVisible() or self._pause.isActive() or self._jobs.get("equations"):
            return

        def work(job: Job) -> Page:
            return Page(takewhile(lambda _: not job.cancel.is_set(), rows_of(net)))

        self._net = net
        self._jobs.start("equations", work, self._show)

    def _show(self, page: Page) -> None:
        assert self._net is not None
        self.summary.setText(_summary(self._net))
        self.sheet.show_page(page)
        self._seek()
        self._pause.start()

    def _show_selection(self) -> None:
        if self.isVisible() and set(self._selected()) != self.sheet.marked:
            self.sheet.mark(self._selected())
            self._reveal_selection()

    def _reveal_selection(self) -> None:
        if self.isVisible() and not self._selecting:
            self._sought = self._selected()
            self._seek()

    def _selected(self) -> list[str]:
        parts = (part.process if isinstance(part, ArcKey) else part for part in self._document.selection)
        return [element.name for element in elements_at(self._document.project, parts)]

    def _seek(self) -> None:
        """An element that was only just added is found once its equation is there."""
        if found := [name for name in self._sought if name in self.sheet.page.first_about]:
            self.sheet.reveal(min(found, key=self.sheet.page.first_about.__getitem__))
            self._sought = []

    def _select(self, link: str) -> None:
        if element := self._document.project.net.find(link):
            self._selecting = True  # what was clicked must not scroll away from under the pointer
            self._document.select([element.name], reveal=True)
            self._selecting = False

    def _copy(self) -> None:
        net = self._document.project.net
        self._jobs.start("copy equations", lambda _: latex.body(net), self._put_on_clipboard)

    def _put_on_clipboard(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.copy_action.setIconText("Copied")
        self._copied.start()


def _summary(net: Net) -> str:
    if net.step is not None:
        return f"Difference equations, with a step of {net.step:g} {net.time_unit:.20}".strip()
    return f"Continuous time, in {net.time_unit:.20}" if net.time_unit else "Continuous time"
