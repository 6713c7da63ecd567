"""Work off the GUI thread. A worker touches no widget: what it returns is delivered on the GUI thread."""

from collections.abc import Callable
from threading import Thread
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from hfpn_studio.runner import Cancel, Progress

_PROGRESS_MILLISECONDS = 40


class Job:
    """`work(job)` on a thread of its own. The work may pass on `job.report` and `job.cancel`."""

    def __init__(
        self, work: Callable[["Job"], Any], done: Callable[[Any], object], failed: Callable[[Exception], object]
    ) -> None:
        self.cancel = Cancel()
        self.progress: Progress | None = None
        self.wanted = True
        self.thread: Thread | None = None
        self._work, self._done, self._failed = work, done, failed
        self._result: Any = None
        self._error: Exception | None = None

    def report(self, progress: Progress) -> None:
        self.progress = progress

    def begin(self, ended: Callable[[], object]) -> None:
        def run() -> None:
            try:
                self._result = self._work(self)
            except Exception as error:
                self._error = error
            ended()

        self.thread = Thread(target=run, name="hfpn-window")
        self.thread.start()

    def deliver(self) -> None:
        if self._error is None:
            self._done(self._result)
        else:
            self._failed(self._error)


class Jobs(QObject):
    """Of each name one job runs and at most one waits, so that quick edits never pile up threads."""

    changed = Signal()  # a job started or ended
    advanced = Signal()  # time has passed while a job ran
    _ended = Signal(str)

    def __init__(self, parent: QObject | None, failed: Callable[[Exception], object]) -> None:
        super().__init__(parent)
        self._failed = failed
        self._running: dict[str, Job] = {}
        self._waiting: dict[str, Job] = {}
        self._timer = QTimer(self, interval=_PROGRESS_MILLISECONDS)
        self._timer.timeout.connect(self.advanced)
        self._ended.connect(self._collect, Qt.ConnectionType.QueuedConnection)

    def start(
        self,
        name: str,
        work: Callable[[Job], Any],
        done: Callable[[Any], object],
        failed: Callable[[Exception], object] | None = None,
        *,
        patient: bool = False,
    ) -> None:
        """A running job of this name is cancelled, so that a stale result never reaches the screen.

        A `patient` job lets it finish and deliver instead, as the frames of a slider must.
        """
        if not patient:
            self.drop(name)
        self._waiting[name] = Job(work, done, failed or self._failed)
        self._advance(name)
        self.changed.emit()

    def _advance(self, name: str) -> None:
        if name in self._waiting and name not in self._running:
            self._running[name] = self._waiting.pop(name)
            self._running[name].begin(lambda: self._ended.emit(name))
            if not self._timer.isActive():
                self._timer.start()

    def get(self, name: str) -> Job | None:
        """The latest job of this name whose result is still wanted."""
        job = self._waiting.get(name) or self._running.get(name)
        return job if job is not None and job.wanted else None

    @property
    def idle(self) -> bool:
        return not self._waiting and not any(job.wanted for job in self._running.values())

    def drop(self, *names: str) -> None:
        """Cancel the named jobs and ignore whatever they return."""
        for name in names:
            self._waiting.pop(name, None)
            if job := self._running.get(name):
                job.wanted = False
                job.cancel.set()

    def drop_all(self) -> None:
        """A job that runs on regardless, as an export does, still finishes."""
        self.drop(*self._running, *self._waiting)

    def join(self) -> None:
        """Drop every job and wait for its thread, which must not outlive the interpreter's native code."""
        self.drop_all()
        for job in self._running.values():
            if job.thread is not None:
                job.thread.join()

    def _collect(self, name: str) -> None:
        job = self._running.pop(name)
        self._advance(name)
        if not self._running:
            self._timer.stop()
        try:
            if job.wanted:
                job.deliver()
        finally:
            self.changed.emit()
