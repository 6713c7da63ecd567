"""Reading and writing projects. The suffix of a path picks its format."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from hfpn_studio.errors import HfpnError
from hfpn_studio.files import read_bytes, write_together
from hfpn_studio.formats.markup import root_of
from hfpn_studio.model import Net
from hfpn_studio.project import Project

if TYPE_CHECKING:
    from hfpn_studio.analysis.result import Analysis
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking


class Format(NamedTuple):
    """Its `module` has read(content, path) -> Project if it is read, and write(Project) -> bytes if it is written.

    One that writes several files has write_files(Project, path) -> dict[Path, bytes]. `root` is its outermost
    element, if it is XML.
    """

    title: str
    module: str
    suffixes: tuple[str, ...]
    is_read: bool = True
    is_written: bool = True
    root: str = ""

    def code(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module}")


_OLDER_SNOOPY = (".spped", ".spept", ".spstochpn", ".spcontped", ".sphybrid")
_NOT_MODELS = {
    (".colpn", ".colxpn", ".colspn", ".colcpn", ".colhpn", ".candl"): (
        "a coloured net, which cannot be run. Export it from Snoopy as an unfolded net."
    ),
    (".csv", ".tsv", ".xlsx", ".xls", ".ods"): (
        "a table, and a model is needed here. Give data with --data, or read them with hs.read_table."
    ),
    (".omex", ".zip", ".gz"): "an archive. Unpack it, and open the model that it holds.",
}
OWN = Format("Project", "hfpn", (".hfpn",))  # the only one that holds all of a project
FORMATS = (
    OWN,
    Format("SBML", "sbml", (".xml", ".sbml"), root="sbml"),
    Format("PEtab", "petab", (".yaml", ".yml")),
    Format("PNML", "pnml", (".pnml",), root="pnml"),
    Format(
        "Snoopy", "snoopy", (".pn", ".xpn", ".spn", ".cpn", ".hpn", *_OLDER_SNOOPY), is_written=False, root="Snoopy"
    ),
    Format("ANDL", "andl", (".andl",), is_written=False),
    Format("LaTeX", "latex", (".tex",), is_read=False),
    Format("Python", "script", (".py",), is_read=False),
    Format("Web page", "report", (".html",), is_read=False),
)
READ = {suffix: own for own in FORMATS if own.is_read for suffix in own.suffixes}
WRITTEN = {suffix: own for own in FORMATS if own.is_written for suffix in own.suffixes}


def project_format(path: Path) -> ModuleType:
    """The format for a whole project with its results."""
    if path.suffix.lower() not in OWN.suffixes:
        raise HfpnError(f"{path}: the suffix {path.suffix!r} is not that of a project, which holds results. Use .hfpn.")
    return OWN.code()


def load(path: str | os.PathLike[str]) -> Project:
    """Open a project, or import a model. A net with faults opens too, so that it can be mended."""
    path = Path(path)
    return decode(read_bytes(path), path)


def decode(content: bytes, path: Path) -> Project:
    """The project in what was read from `path`."""
    try:
        return _reader(content, path.suffix.lower()).code().read(content, path)
    except HfpnError as error:
        raise HfpnError(f"{path}: {error}") from None


def _reader(content: bytes, suffix: str) -> Format:
    """Tools differ in the suffixes that they give to XML, so there the outermost element decides."""
    if what := next((what for suffixes, what in _NOT_MODELS.items() if suffix in suffixes), ""):
        raise HfpnError(f"it is {what}")
    if (own := READ.get(suffix)) is None:
        what = "is only an export, and" if suffix in WRITTEN else "is of no known format, and"
        raise HfpnError(f"a file with the suffix {suffix!r} {what} cannot be opened. Use {', '.join(READ)}.")
    if not own.root:
        return own
    root = root_of(content)
    if (own := next((other for other in FORMATS if other.root.lower() == root.lower()), None)) is None:
        known = ", ".join(other.title for other in FORMATS if other.root)
        raise HfpnError(
            f"its outermost element is {root!r:.60}, which is not that of {known}. Export it as one of those."
        )
    return own


def save(thing: Project | Net | Problem | Fit | Posterior | Ranking | Analysis, path: str | os.PathLike[str]) -> None:
    """Write a project, or one made of a net, a problem or a result. The old file stays whole if this fails.

    Only `.hfpn` holds all of it. The other suffixes export the current net, its problem or the report.
    """
    path = Path(path)
    if (own := WRITTEN.get(path.suffix.lower())) is None:
        raise HfpnError(f"{path}: no format with the suffix {path.suffix!r} is written. Use {', '.join(WRITTEN)}.")
    code = own.code()
    project = (code.project_of if own.module == "report" else Project.of)(thing)  # a page shows more than is kept
    files = code.write_files(project, path) if hasattr(code, "write_files") else {path: code.write(project)}
    write_together(files)
