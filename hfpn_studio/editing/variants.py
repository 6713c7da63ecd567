"""Adding and removing the rival nets of a project."""

from itertools import count

from hfpn_studio.errors import HfpnError
from hfpn_studio.model import Net
from hfpn_studio.project import Layout, Project


def _add(project: Project, net: Net, layout: Layout, name: str) -> None:
    """A copy, under `name` if that is free. It becomes the current net."""
    taken = {own.name for own in project.nets}
    free = next(own for number in count(1) if (own := f"{name} {number}" if number > 1 else name) not in taken)
    project.nets.append(net.copy(free))
    project.current = len(project.nets) - 1
    project.layout = layout


def add_nets(project: Project, other: Project) -> None:
    for net in other.nets:
        _add(project, net, other.layouts[net], net.name)


def duplicate_net(project: Project) -> None:
    stem = project.net.name.partition(", variant")[0]
    _add(project, project.net, project.layout, f"{stem}, variant")


def remove_net(project: Project) -> None:
    if len(project.nets) == 1:
        raise HfpnError("A project needs a net, so its only one cannot be removed.")
    project.layouts.pop(project.nets.pop(project.current), None)
    project.current = max(project.current - 1, 0)
