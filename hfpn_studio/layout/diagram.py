"""What a drawing of a net consists of."""

from contextlib import suppress
from typing import NamedTuple

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import names_in, parse
from hfpn_studio.model import Arc, Entity, Net, Note, Process, Signal, arcs_of

Node = Entity | Process | Signal


class Link(NamedTuple):
    """An arc with its process. It `assigns` if it is the modifier arc of an event that sets the entity."""

    process: str
    arc: Arc
    assigns: bool = False

    @property
    def ends(self) -> tuple[str, str]:
        """(from, to)"""
        outward = self.assigns or self.arc.kind == "output"
        return (self.process, self.arc.entity) if outward else (self.arc.entity, self.process)


class Diagram(NamedTuple):
    nodes: dict[str, Node]
    links: list[Link]
    notes: dict[str, Note]


def diagram_of(net: Net) -> Diagram:
    """Entities, processes and signals, with every arc between them. A net with faults has one too."""
    links, processes, signals = [], net.processes, net.all(Signal)
    for name, arcs in arcs_of(net).items():
        process = processes[name]
        assigned = {net[target].name for target in process.assignments if target in net}
        links += [Link(name, arc, arc.kind == "modifier" and arc.entity in assigned) for arc in arcs]
        links += [Link(name, arc) for arc in _signal_arcs(net, process)] if signals else []
    return Diagram({e.name: e for e in net if isinstance(e, Node)}, links, net.all(Note))


def _signal_arcs(net: Net, process: Process) -> list[Arc]:
    arcs = list(process.arcs)
    for _, formula in process.formulas():
        with suppress(HfpnError):
            arcs += [Arc("modifier", name) for name in names_in(parse(str(formula)))]
    found: list[Arc] = []
    for arc in arcs:
        signal = net.find(arc.entity)
        if isinstance(signal, Signal) and not (
            arc.kind == "modifier" and any(other.entity == signal.name for other in found)
        ):
            found.append(Arc(arc.kind, signal.name, arc.value))
    return found
