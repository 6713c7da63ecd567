"""SBML, through libSBML: every level and version in, and Level 3 Version 2 out."""

from pathlib import Path

from hfpn_studio.formats.sbml.documents import opened
from hfpn_studio.formats.sbml.reading import net_of
from hfpn_studio.project import Project


def read(content: bytes, path: Path) -> Project:
    document = opened(content)
    project = Project(net_of(document.getModel(), path.stem))
    project.until = 100.0
    return project
