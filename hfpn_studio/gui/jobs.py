"""Work off the GUI thread. A worker touches no widget: a timer on the GUI thread collects what it leaves."""

from collections.abc import Callable
from threading import Event, Thread
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from hfpn_studio.runner import Progress

_POLL_MILLISECONDS = 20


class Job:
    """`work(job)` on a thread of its own. The work may pass on `job.report` and `job.cancel`."""

    def __init__(
        self, work: Callable[["Job"], Any], done: Callable[[Any], object], failed: Callable[[Exception], object]
    ) -> None:
        self.cancel = Event()
        self.progress: Progress | None = None
        self._done, self._failed = done, failed
        self._result: Any = None
        self._error: Exception | None = None
        self.thread = Thread(target=self._run, args=(work,), name="hfpn-window")
        self.thread.start()

    def report(self, progress: Progress) -> None:
        self.progress = progress

    def _run(self, work: Callable[["Job"], Any]) -> None:
        try:
            self._result = work(self)
        except Exception as error:
            self._error = error

    def deliver(self) -> None:
        if self._error is None:
            self._done(self._result)
        else:
            self._failed(self._error)


class Jobs(QObject):
    """At most one job of each name. A newer one replaces it, so a stale result never reaches the screen."""

    changed = Signal()  # a job started, ended or may have advanced

    def __init__(self, parent: QObject, failed: Callable[[Exception], object]) -> None:
        super().__init__(parent)
        self._failed = failed
        self._wanted: dict[str, Job] = {}
        self._dropped: list[Job] = []
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._collect)

    def start(
        self,
        name: str,
        work: Callable[[Job], Any],
        done: Callable[[Any], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        self.drop(name)
        self._wanted[name] = Job(work, done, failed or self._failed)
        self._timer.start()
        self.changed.emit()

    def get(self, name: str) -> Job | None:
        return self._wanted.get(name)

    @property
    def idle(self) -> bool:
        return not self._wanted

    def drop(self, *names: str) -> None:
        """Cancel the named jobs and ignore whatever they return."""
        for name in names:
            if job := self._wanted.pop(name, None):
                job.cancel.set()
                self._dropped.append(job)

    def drop_all(self) -> None:
        self.drop(*self._wanted)

    def join(self) -> None:
        """Drop every job and wait for its thread, which must not outlive the interpreter's native code."""
        self.drop_all()
        for job in self._dropped:
            job.thread.join()

    def _collect(self) -> None:
        self._dropped = [job for job in self._dropped if job.thread.is_alive()]
        for name, job in list(self._wanted.items()):
            if self._wanted.get(name) is job and not job.thread.is_alive():
                self._wanted.pop(name).deliver()
        if self.idle and not self._dropped:
            self._timer.stop()
        self.changed.emit()
