"""Keeps a copy of the document for as long as it has changes that are not saved."""

from PySide6.QtCore import QObject, QTimer, Signal

from hfpn_studio.formats import hfpn
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.gui.safekeeping.copies import Copy
from hfpn_studio.gui.safekeeping.file_watch import FileWatch
from hfpn_studio.gui.safekeeping.recovery import Recovery, offers

DELAY_MILLISECONDS = 1_500  # from the first edit that the copy lacks; later edits do not put the writing off
RETRY_MILLISECONDS = 20_000


class Autosave(QObject):
    failed = Signal(str)  # once, until a copy has been written again

    def __init__(self, document: Document, jobs: Jobs, watch: FileWatch) -> None:
        super().__init__(document)
        self._document, self._jobs, self._watch = document, jobs, watch
        self._copy = Copy()
        self._failing = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._write)
        document.opened.connect(self.discard)
        document.saved.connect(self.discard)
        document.changed.connect(self._follow)
        document.recorded.connect(self._follow)
        document.history.cleanChanged.connect(self._follow_mark)

    def discard(self) -> None:
        """Remove the copy, and any that is on its way. The next edit starts a new one."""
        self._timer.stop()
        self._jobs.drop("autosave")
        self._copy.remove()
        self._copy = Copy()

    def adopt(self, recovery: Recovery) -> None:
        """Carry on with the copy that the document was just recovered from, so the work is never off the disk."""
        self.discard()
        self._watch.expect(recovery.stamp)
        if (copy := Copy(recovery.folder)).claim():
            self._copy = copy
        self._write()  # another window may have taken or discarded it since it was read
        offers.changed.emit()

    def _follow(self) -> None:
        if not self._document.modified:
            self.discard()
        elif not self._timer.isActive() or self._timer.interval() != DELAY_MILLISECONDS:
            self._timer.start(DELAY_MILLISECONDS)

    def _follow_mark(self, clean: bool) -> None:
        """Work can become unsaved with no edit, as when its file is gone. A history also turns clean as it dies."""
        if not clean:
            self._follow()

    def _write(self) -> None:
        copy, project, path, stamp = self._copy, self._document.project, self._document.path, self._watch.stamp
        self._jobs.start(
            "autosave", lambda _: copy.write(hfpn.write(project), path, stamp), self._written, self._fail, patient=True
        )

    def _written(self, _: None) -> None:
        self._failing = False

    def _fail(self, error: Exception) -> None:
        if not self._timer.isActive():
            self._timer.start(RETRY_MILLISECONDS)
        if not self._failing:
            self._failing = True
            reason = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else error
            self.failed.emit(f"Autosave is not working, so save your work often. {reason}")
