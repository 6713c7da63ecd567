"""Making one entity of several."""

from collections.abc import Iterable

from msgspec.structs import replace

from hfpn_studio.editing.names import names_in_data, numbered, renamed_layout
from hfpn_studio.editing.parts import elements_at
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import identifier
from hfpn_studio.layout import Part, diagram_of
from hfpn_studio.layout.grouping import pruned
from hfpn_studio.model import Entity
from hfpn_studio.model.references import Renaming
from hfpn_studio.project import Project, Route


def merge(project: Project, parts: Iterable[Part]) -> str:
    """The first entity takes the place of the others in every arc and formula. They stay drawn, as its aliases."""
    names = [element.name for element in elements_at(project, parts) if isinstance(element, Entity)]
    if len(names) < 2:
        raise HfpnError("Select the entity to keep, and then with Shift the others.")
    for other in names[1:]:
        _absorb(project, names[0], other)
    return names[0]


def _absorb(project: Project, kept: str, other: str) -> None:
    net, layout, alias = project.net, project.layout, numbered(project, "alias #")
    if identifier(other) in names_in_data(project):
        raise HfpnError(f"The data's settings name {other!r}. Select it first, so that it is the one to stay.")
    routes = {route.key: route for route in layout.routes}
    for link in diagram_of(net, layout).links:
        if link.arc.entity == other:
            route = routes.pop(link.key, Route(*link.key))
            route = replace(route, entity=kept, alias=route.alias or alias)
            routes.setdefault(route.key, route)
    renaming = Renaming(net, {other: kept})
    net.remove(other)
    for element in list(net):
        net.put(renaming.element(element))
    aliases = {key: kept if name == other else name for key, name in layout.aliases.items()} | {alias: kept}
    project.layout = pruned(
        net, renamed_layout(replace(layout, aliases=aliases, routes=tuple(routes.values())), {other: alias})
    )
