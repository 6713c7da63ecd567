"""The report: one HTML page that needs no other file, no network and no script."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import date
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, NamedTuple

from hfpn_studio.errors import HfpnError
from hfpn_studio.files import require_writable, write_atomically
from hfpn_studio.model import Net
from hfpn_studio.project import Project
from hfpn_studio.runner import Progress, Runner, Stopped
from hfpn_studio.version import __version__

if TYPE_CHECKING:
    from hfpn_studio.analysis.result import Analysis
    from hfpn_studio.estimation.fits.result import Fit
    from hfpn_studio.estimation.problems.problem import Problem
    from hfpn_studio.estimation.sampling.posterior import Posterior
    from hfpn_studio.selection.ranking import Ranking


class Page(NamedTuple):
    """`verdicts` are those at its top, and `omissions` say what it leaves out."""

    content: bytes
    verdicts: list[str]
    omissions: list[str]


class _Shown(Project):
    """It is never saved, and so may hold a likelihood of the user's own."""

    def admit(self, problem: Problem) -> None:
        pass


project_of = _Shown.of


def report(
    thing: Project | Net | Problem | Fit | Posterior | Ranking | Analysis,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
) -> None:
    """Write a project, or a result with its nets and data, as one self-contained HTML page.

    It runs no fit. If it fails or is cancelled, it raises an `HfpnError` and the old file stays whole.
    """
    require_page_path(Path(path))
    write_atomically(Path(path), page_of(project_of(thing), title=title, progress=progress, cancel=cancel).content)


def require_page_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise HfpnError(f"{path}: a report is a web page. Name a .html file.")
    require_writable(path)


def write(project: Project) -> bytes:
    return page_of(project).content


def page_of(
    project: Project,
    *,
    title: str | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: Event | None = None,
) -> Page:
    """It works on a copy of the project, on any thread. The default `title` is the name of the first net."""
    from hfpn_studio.figures.palettes import LIGHT
    from hfpn_studio.formats.report.blocks import Folded, Omission, Verdict
    from hfpn_studio.formats.report.contents import Contents
    from hfpn_studio.formats.report.templating import TEMPLATES, legible

    project = project.copy()
    try:
        sections = Contents(project, Runner(1, progress, cancel)).sections()
    except Stopped:
        raise HfpnError("The report was cancelled, and nothing was written.") from None
    text = TEMPLATES.get_template("page.html").render(
        title=title or project.nets[0].name, sections=sections, version=__version__, date=date.today(), palette=LIGHT
    )
    blocks = [block for section in sections for block in section.blocks]
    blocks += [inner for block in blocks if isinstance(block, Folded) for inner in block.blocks]
    return Page(
        legible(text).encode(),
        [f"{block.subject}: {block.text}" for block in sections[0].blocks if isinstance(block, Verdict)],
        list(dict.fromkeys(block.text for block in blocks if isinstance(block, Omission))),
    )
