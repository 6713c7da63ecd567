"""Adding and removing the rival nets of a project."""

from itertools import count

from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.fingerprint import hypothesis_fingerprint
from hfpn_studio.layout import arrange, diagram_of
from hfpn_studio.layout.grouping import pruned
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


def layout_for(net: Net, like: Layout) -> Layout:
    """What the two nets share stays where it is, and the rest is placed beside it. It can be slow."""
    kept = pruned(net, like)
    return arrange(diagram_of(net, kept), kept)


def add_revision(project: Project, net: Net, layout: Layout) -> None:
    """Make a revised net the current one. It is added unless the project has it, under any name and at any fit."""
    mark = hypothesis_fingerprint(net)
    for index, own in enumerate(project.nets):
        if hypothesis_fingerprint(own) == mark:
            project.current = index
            return
    _add(project, net, layout, net.name)


def remove_net(project: Project) -> None:
    if len(project.nets) == 1:
        raise HfpnError("A project needs a net, so its only one cannot be removed.")
    project.layouts.pop(project.nets.pop(project.current), None)
    project.current = max(project.current - 1, 0)
