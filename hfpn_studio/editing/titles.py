"""The text that is drawn for a spot: an element's label if it has one, else its name; a note; a subnet's title."""

from hfpn_studio.editing.arrangement import update_subnet
from hfpn_studio.editing.elements import update
from hfpn_studio.editing.names import rename
from hfpn_studio.editing.parts import element_at, exists
from hfpn_studio.errors import HfpnError
from hfpn_studio.model import Note
from hfpn_studio.project import Project


def title_of(project: Project, spot: str) -> str:
    element = element_at(project, spot)
    if element is None:
        return project.layout.subnets[spot].title
    return element.text if isinstance(element, Note) else getattr(element, "label", "") or element.name


def retitle(project: Project, spot: str, text: str) -> str:
    """Return the spot, which a new name changes."""
    element, line = element_at(project, spot), " ".join(text.split())
    if not exists(project, spot):
        raise HfpnError(f"{spot!r} is no longer in the net.")
    if element is None:
        update_subnet(project, spot, title=line or "Subnet")
    elif isinstance(element, Note):
        update(project, spot, text=text)
    elif getattr(element, "label", ""):
        update(project, element.name, label=line)
    else:
        name = rename(project, element.name, line)
        return name if spot == element.name else spot
    return spot
