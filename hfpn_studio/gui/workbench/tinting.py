"""Keeps the colouring of the editor's canvas in step with the document."""

from typing import Literal

from PySide6.QtCore import QObject, Signal

from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.net.colouring import Colouring, by_determination, by_difference, by_misfit
from hfpn_studio.gui.canvas.canvas import Canvas
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.engine import load_engine
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.workbench.page import same_problem
from hfpn_studio.model import Net
from hfpn_studio.project import Project

Mode = Literal["nothing", "misfit", "determination", "differences"]


class Tinting(QObject):
    """`base` names the net that the others are variants of."""

    changed = Signal()

    def __init__(self, document: Document, jobs: Jobs, canvas: Canvas) -> None:
        super().__init__(document)
        self._document, self._jobs, self._canvas = document, jobs, canvas
        self.mode: Mode = "nothing"
        self.base = ""
        self._shown: Project | None = None
        document.opened.connect(lambda: self.choose("nothing", ""))
        document.changed.connect(self._follow)
        document.recorded.connect(self._colour)

    def choose(self, mode: Mode, base: str | None = None) -> None:
        self.mode, self.base = mode, self.base if base is None else base
        self._colour()
        self.changed.emit()

    def base_of(self, project: Project) -> Net:
        return next((net for net in project.nets if net.name == self.base), project.nets[0])

    def _follow(self) -> None:
        if not same_problem(self._document.project, self._shown):
            self._colour()

    def _colour(self) -> None:
        project = self._shown = self._document.project
        mode, base = self.mode, self.base_of(project)
        if mode == "nothing" or (mode == "differences" and base is project.net):
            self._jobs.drop("colouring")
            self._canvas.show_colouring(None)
        else:
            self._jobs.start("colouring", lambda _: _colouring(project, mode, base), self._canvas.show_colouring)


def _colouring(project: Project, mode: Mode, base: Net) -> Colouring:
    if mode == "differences":
        return by_difference(base, project.net)
    load_engine("project.history")
    try:
        fit, posterior = project.last_fit(), project.last_posterior()
    except HfpnError:
        fit = posterior = None
    sure = posterior if posterior is not None and posterior.reliable else None
    if result := (fit or posterior if mode == "misfit" else sure or fit or posterior):
        return by_misfit(result) if mode == "misfit" else by_determination(result)
    return Colouring("", {}, (), remark="No colours: the net as it is now has not been fitted.")
