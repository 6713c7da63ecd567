"""The faults of the current net, found anew after each change of it."""

from PySide6.QtCore import QObject, Signal

from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.model import Fault, Net, find_faults


class Checks(QObject):
    changed = Signal()

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document)
        self.faults: list[Fault] = []
        self._document, self._jobs = document, jobs
        self._net: Net | None = None
        document.changed.connect(self._check)

    def of(self, element: str) -> list[str]:
        return [fault.message for fault in self.faults if fault.element == element]

    def _check(self) -> None:
        net = self._document.project.net
        if net is not self._net:
            self._net = net
            self._jobs.start("check", lambda _: find_faults(net), self._show)

    def _show(self, faults: list[Fault]) -> None:
        if faults != self.faults:
            self.faults = faults
            self.changed.emit()
