"""A short digest that tells whether two problems are the same."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from hfpn_studio.estimation.problems.experiment import Settings
from hfpn_studio.model import Net, Note
from hfpn_studio.records import canonical, digest

if TYPE_CHECKING:
    from hfpn_studio.estimation.problems.problem import Problem

_ONLY_SHOWN = {"label", "unit", "role", "genes", "annotation", "constraint"}


def marked_unknowns(problem: Problem) -> list[str]:
    """The unknowns that are the net's own. A start that has no prior belongs to its experiment."""
    return [name for name in problem.unknowns if getattr(problem.net.find(name), "prior", None) is not None]


def fingerprint(problem: Problem, with_data: bool = True) -> str:
    """Covers all that a fit depends on, which is neither the labels nor the current values of its unknowns."""
    data, elements = problem.free_run.data, _elements(problem.net, "value", set(marked_unknowns(problem)))
    conditions = [
        replace(given.conditions, start="initial")
        if chosen.start == "initial"
        else given.conditions  # as "auto" may be
        for given, chosen in zip(problem.experiments, problem.free_run.experiments, strict=True)
    ]
    numbers = [array.tolist() for array in (data.values, data.cell, data.experiment, data.series_of, data.time)]
    settings: object = problem.settings
    if own := problem.free_run.own:  # which may read any column
        settings = [Settings(**{name: asdict(problem.settings)[name] for name in Settings.__struct_fields__}), own.mark]
        numbers += [
            data.count,
            *([table.names, table.times.tobytes(), table.values.tobytes()] for table in data.tables),
        ]
    parts = [elements, float(problem.model_step or 0), settings, data.observe, conditions, numbers]
    return digest(parts if with_data else parts[:-1])


def net_fingerprint(net: Net, with_priors: bool) -> str:
    """Covers all that a run of the net depends on, with its current values."""
    names = set() if with_priors else {element.name for element in net}
    return digest([_elements(net, "prior", names), float(net.step or 0), net.time_unit])


def hypothesis_fingerprint(net: Net) -> str:
    """Covers what a net claims, which is neither its name nor the current values of its unknowns."""
    unknowns = {name for name, own in net.quantities.items() if own.prior is not None}
    return digest([_elements(net, "value", unknowns), float(net.step or 0), net.time_unit])


def _elements(net: Net, field: str, of: Container[str]) -> dict[str, Any]:
    """Without what is only shown, and without one more `field` `of` the elements so named."""
    elements = {}
    for element in net:
        ignored = _ONLY_SHOWN | ({field} if element.name in of else set())
        if not isinstance(element, Note):
            elements[element.name] = {f: value for f, value in canonical(element).items() if f not in ignored}
    return elements


def in_order(problem: Problem) -> list[object]:
    """For a checkpoint, whose arrays depend on the order of the unknowns and the entities too."""
    return [fingerprint(problem), problem.unknowns, problem.free_run.equations.state_names]
