"""Nets in which processes can be stopped."""

from collections.abc import Iterable

from msgspec.structs import replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.model.elements import Arc, Parameter, Process
from hfpn_studio.model.net import Net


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
