"""Nets in which processes can be stopped."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr
from hfpn_studio.expressions.signs import Sign, opposite, sign_of
from hfpn_studio.model.elements import Arc, Entity, Parameter, Process
from hfpn_studio.model.net import Net
from hfpn_studio.model.scope import Scope


def switch_of(process: str) -> str:
    """The name of the parameter that is 1 while the process may run, and 0 while it is stopped."""
    return f"{process} (not stopped)"


def with_switches(net: Net, processes: Iterable[str], value: float = 1.0) -> Net:
    """A copy in which each named process is gated by its switch, so that knockouts share their kernels."""
    switched = net.copy()
    for name in dict.fromkeys(net[name].name for name in processes):
        process = net[name]
        if not isinstance(process, Process):
            raise HfpnError(f"{process.title} cannot be stopped. Name the processes that the knockout removes.")
        switched.put(Parameter(switch_of(name), value))
        switched.put(replace(process, arcs=(*process.arcs, Arc("activator", switch_of(name), 0.5))))
    return switched


def without(net: Net, processes: Iterable[str]) -> Net:
    """A copy in which the named processes never run."""
    several = isinstance(processes, Iterable) and not isinstance(processes, str)
    return with_switches(net, processes if several else [str(processes)], 0.0)


def lost_entities(net: Net, stop: Iterable[str], values: Mapping[str, float]) -> list[str]:
    """The entities that run out in a knockout, and not in the net as drawn. All names are the net's own."""
    anyway = _running_out(net, set(), {})
    return [name for name in _running_out(net, set(stop), values) if name not in anyway]


def _running_out(net: Net, stopped: set[str], values: Mapping[str, float]) -> list[str]:
    """The entities that something removes and nothing can make, once those before them are gone."""
    scope, running = Scope(net), [process for process in net.processes.values() if process.name not in stopped]
    assigned = {net[target].name for process in running for target in process.assignments}
    quantities = net.quantities
    plain = {name for name, quantity in quantities.items() if quantity.rate is None and name not in assigned}
    gone: list[str] = []

    def known(symbol: Expr) -> Sign:
        quantity = quantities.get(symbol.value)
        if isinstance(quantity, Entity) and not quantity.boundary:
            return Sign.ZERO if quantity.name in gone else Sign.PLUS if quantity.minimum == 0 else Sign.ANY
        if quantity is None or quantity.name not in plain:
            return Sign.ANY
        value = values.get(quantity.name, 1.0 if quantity.prior else quantity.value)
        return Sign.ANY if isinstance(value, str) or value < 0 else Sign.PLUS if value else Sign.ZERO

    while True:
        changes = dict.fromkeys(net.entities, Sign.ZERO)
        for process in running:
            rate = Sign.PLUS if process.rate is None else sign_of(scope.meaning(process), known)
            for arc in process.arcs:
                if arc.kind in ("input", "output"):
                    changes[net[arc.entity].name] |= rate if arc.kind == "output" else opposite(rate)
        found = [
            name
            for name, entity in net.entities.items()
            if changes[name] is Sign.MINUS and name in plain and entity.minimum == 0 and not entity.boundary
        ]
        if not (found := [name for name in found if name not in gone]):
            return gone
        gone += found
