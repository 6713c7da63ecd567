"""Removing the parameters that an edit has left without a use."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hfpn_studio.editing.names import names_in_data
from hfpn_studio.expressions import identifier
from hfpn_studio.model import Entity, Parameter, Process, Signal
from hfpn_studio.model.references import references, users
from hfpn_studio.project import Project

_unswept: ContextVar[set[str] | None] = ContextVar("unswept", default=None)


@contextmanager
def sweeping(project: Project, elements: Iterable[Process | Entity | Signal]) -> Iterator[None]:
    """On leaving, remove the parameters that these elements used and nothing uses any longer."""
    net = project.net
    used = {other.name for element in elements for other in references(net, element) if isinstance(other, Parameter)}
    yield
    if (later := _unswept.get()) is None:
        _sweep(project, used)
    else:
        later |= used


@contextmanager
def sweeping_once(project: Project) -> Iterator[None]:
    """Put off all sweeping to the end. Each sweep reads the whole net, which is too slow to do for every row."""
    used: set[str] = set()
    token = _unswept.set(used)
    try:
        yield
    finally:
        _unswept.reset(token)
    _sweep(project, used)


def _sweep(project: Project, used: set[str]) -> None:
    if used:
        net, needed, in_data = project.net, users(project.net, used), names_in_data(project)
        for name in used:
            if name in net and name not in needed and identifier(name) not in in_data:
                net.remove(name)
