"""Which of the drawn parts of a net use each value."""

from msgspec.structs import replace

from hfpn_studio.expressions.spelling import mentions
from hfpn_studio.model.elements import ArcKey, Element, Entity, Formula, Process, Signal
from hfpn_studio.model.net import Net
from hfpn_studio.model.references import named_in, references

_DRAWN = Entity | Process | Signal


class Usage:
    """A weight or a threshold is used by its arc, and not by its process."""

    def __init__(self, net: Net) -> None:
        self._net = net
        self._readers: dict[str, dict[str | ArcKey, None]] = {}
        for element in net:
            if isinstance(element, Process):
                for arc in (arc for arc in element.arcs if arc.entity in net):
                    self._add(ArcKey(element.name, arc.kind, net[arc.entity].name), _named(net, arc.value))
                element = replace(element, arcs=())
            self._add(element.name, references(net, element))

    def _add(self, reader: str | ArcKey, named: list[Element]) -> None:
        for element in named:
            self._readers.setdefault(element.name, {})[reader] = None

    def users(self, name: str) -> list[str | ArcKey]:
        """All that uses an element, directly or not, up to the first parts that are drawn. Those have no users."""
        queue: list[str | ArcKey] = [name]
        seen = set(queue)
        for part in queue:
            if not self.is_drawn(part):
                further = [user for user in self._readers.get(str(part), ()) if user not in seen]
                seen.update(further)
                queue += further
        return queue[1:]

    def is_drawn(self, part: str | ArcKey) -> bool:
        return isinstance(part, ArcKey) or isinstance(self._net[part], _DRAWN)


def drawn_in(net: Net, formula: Formula) -> list[str]:
    """The entities, processes and signals that a name or a formula reads, through any derived quantities."""
    queue = [net[formula]] if isinstance(formula, str) and formula in net else _named(net, formula)
    seen = {element.name for element in queue}
    for element in queue:
        if not isinstance(element, _DRAWN):
            further = [other for other in references(net, element) if other.name not in seen]
            seen.update(other.name for other in further)
            queue += further
    return [element.name for element in queue if isinstance(element, _DRAWN)]


def _named(net: Net, formula: Formula) -> list[Element]:
    return named_in(net, mentions(formula)) if isinstance(formula, str) else []
