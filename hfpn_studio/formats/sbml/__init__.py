"""SBML, through libSBML: every level and version in, and Level 3 Version 2 out."""

from pathlib import Path

import libsbml

from hfpn_studio.formats.sbml import originals
from hfpn_studio.formats.sbml.composition import flattened
from hfpn_studio.formats.sbml.documents import opened, require_kinetics
from hfpn_studio.formats.sbml.durations import duration_of
from hfpn_studio.formats.sbml.layouts import layout_of
from hfpn_studio.formats.sbml.reading import net_of
from hfpn_studio.project import Project


def read(content: bytes, path: Path) -> Project:
    document = flattened(opened(content), path)
    require_kinetics(model := document.getModel())
    project = Project(net := net_of(model, path.stem))
    if layout := layout_of(model, net):
        project.layout = layout
    project.until = duration_of(net)
    originals.restore(model, project)
    return project


def write(project: Project) -> bytes:
    draft = originals.exported(project.net, project.layout).draft
    originals.attach(draft.model, project)
    return libsbml.writeSBMLToString(draft.document).encode()
