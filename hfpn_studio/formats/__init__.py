"""Reading and writing projects. The suffix of a path picks its format."""

from __future__ import annotations

import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from hfpn_studio.errors import HfpnError
from hfpn_studio.files import read_bytes, write_atomically
from hfpn_studio.formats import hfpn, latex, report, script
from hfpn_studio.model import Net
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.estimation.problem import Problem
    from hfpn_studio.estimation.result import Fit
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking

FORMATS = {".hfpn": hfpn}  # each has read(bytes) -> Project and write(Project) -> bytes
EXPORTS = {".tex": latex, ".py": script, ".html": report}  # each has only write


def format_of(path: Path) -> ModuleType:
    """The format of a file that holds a whole project, and can be opened again."""
    if export := EXPORTS.get(path.suffix.lower()):
        what = "a report. It" if export is report else "an export of a net. It holds no data or fits, and"
        raise HfpnError(
            f"{path}: a {path.suffix} file is only {what} cannot be opened as a project. Use {', '.join(FORMATS)}."
        )
    if path.suffix.lower() not in FORMATS:
        raise HfpnError(f"{path}: the suffix {path.suffix!r} is not that of a project. Use {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def load(path: str | os.PathLike[str]) -> Project:
    """Open a project. A net with faults opens too, so that it can be mended; it is checked when it runs."""
    path = Path(path)
    return decode(read_bytes(path), path)


def decode(content: bytes, path: Path) -> Project:
    """The project in what was read from `path`."""
    reader = format_of(path)
    try:
        return reader.read(content)
    except HfpnError as error:
        raise HfpnError(f"{path}: {error}") from None


def save(thing: Project | Net | Problem | Fit | Posterior | Ranking, path: str | os.PathLike[str]) -> None:
    """Write a project, or one made of a net, a problem or a result. The old file stays whole if this fails.

    `.tex` writes the current net's equations, `.py` a script that rebuilds it, and `.html` the report.
    """
    path, writers = Path(path), FORMATS | EXPORTS
    if path.suffix.lower() not in writers:
        raise HfpnError(
            f"{path}: the suffix {path.suffix!r} is not that of a project. Use {', '.join(FORMATS)}, "
            f"or {' or '.join(EXPORTS)} for an export."
        )
    write_atomically(path, writers[path.suffix.lower()].write(Project.of(thing)))
