"""PNML (ISO/IEC 15909-2): place/transition nets, in the standard's form and in those of common tools."""

from pathlib import Path

from hfpn_studio.formats.markup import tree_of
from hfpn_studio.formats.petri.translation import project_of
from hfpn_studio.formats.pnml.originals import restored
from hfpn_studio.formats.pnml.reading import nets_in, source_of
from hfpn_studio.formats.pnml.writing import TOOL, write
from hfpn_studio.project import Project

__all__ = ["read", "write"]


def read(content: bytes, path: Path) -> Project:
    nets = nets_in(tree_of(content))
    sources = [source_of(net, path.stem) for net in nets]
    if len(nets) == 1 and (block := nets[0].findtext(f"toolspecific[@tool='{TOOL}']/project")):
        return restored(block, sources[0])
    return project_of(*sources)
