"""The unsaved work that killed processes left behind."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from hfpn_studio.errors import HfpnError
from hfpn_studio.formats import load
from hfpn_studio.gui.safekeeping.copies import Copy, copies_folder
from hfpn_studio.project import Project


class _Offers(QObject):
    changed = Signal()  # this process recovered or discarded some work


offers = _Offers()


class Recovery:
    """`path` and `stamp` are those of the file that the work was based on."""

    def __init__(self, copy: Copy) -> None:
        self.folder, self._file = copy.folder, copy.file
        self.path, self.stamp = copy.origin()
        self.saved_at = datetime.fromtimestamp(copy.file.stat().st_mtime).astimezone()

    @property
    def name(self) -> str:
        return self.path.name if self.path else "Untitled"

    def load(self) -> Project:
        try:
            return load(self._file)
        except HfpnError as error:
            raise HfpnError(f"The unsaved work on {self.name} cannot be recovered. {error}") from None

    def discard(self) -> None:
        """Delete the work, unless another window has recovered it meanwhile."""
        copy = Copy(self.folder)
        if copy.claim():
            copy.remove()
        offers.changed.emit()


def recoverable() -> list[Recovery]:
    """Newest first."""
    found = []
    with suppress(OSError):
        for copy in map(Copy, filter(Path.is_dir, copies_folder().iterdir())):
            if copy.claim():
                try:
                    found.append(Recovery(copy))
                except FileNotFoundError:  # killed before its first write was whole
                    copy.remove()
                except OSError:
                    continue
                finally:
                    copy.release()
    return sorted(found, key=lambda recovery: recovery.saved_at, reverse=True)
