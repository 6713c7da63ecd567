"""The place/transition net that other tools see of one of ours."""

import math
import re
from collections import Counter
from typing import NamedTuple

from hfpn_studio.expressions import evaluate
from hfpn_studio.model import Entity, Formula, Net, Process
from hfpn_studio.model.scope import Scope, starting_order
from hfpn_studio.model.validation import require_valid


class Skeleton(NamedTuple):
    """`ids` is by name. `markings` is by id, and `weights` by the ids of source and target."""

    ids: dict[str, str]
    markings: dict[str, int]
    weights: dict[tuple[str, str], int]
    losses: list[str]  # how it differs from the net, other than in time


def skeleton_of(net: Net) -> Skeleton:
    require_valid(net)
    start, entities = _Start(net), net.entities
    processes = [process for process in net.processes.values() if process.kind != "generic"]
    ids = _ids([*entities, *(process.name for process in processes)])
    markings = {ids[name]: start.whole(entity.value, "markings", 0) for name, entity in entities.items()}
    weights: dict[tuple[str, str], int] = {}
    for process in processes:
        for name, (taken, given) in _moves(net, process, start).items():
            weights |= {(ids[name], ids[process.name]): taken, (ids[process.name], ids[name]): given}
    lost = {
        "Continuous entities are shown as places of whole tokens": any(e.kind != "discrete" for e in entities.values()),
        "Maxima are left out": any(entity.maximum is not None for entity in entities.values()),
        "Rate rules are left out": any(own.rate is not None for own in net.quantities.values()),
        "Events are left out": len(processes) < len(net.processes),
    }
    losses = [*(loss for loss, holds in lost.items() if holds), *start.losses]
    return Skeleton(ids, markings, {ends: weight for ends, weight in weights.items() if weight}, losses)


def _ids(names: list[str]) -> dict[str, str]:
    """The names themselves where XML allows. The file's other ids have a '.', which these never do."""
    ids, counts = {}, Counter[str]()
    for name in names:
        plain = re.sub(r"^(?=\d)|\W", "_", name, flags=re.A)
        counts[plain] += 1
        ids[name] = plain if counts[plain] == 1 else f"{plain}-{counts[plain]}"
    return ids


class _Start:
    """The values of formulas at time 0."""

    def __init__(self, net: Net) -> None:
        self._scope, self.losses = Scope(net), dict[str, None]()
        self._values = {name: own.value for name, own in net.quantities.items() if not isinstance(own.value, str)}
        for quantity in starting_order(net, self._scope):
            self._values[quantity.name] = self.value(quantity.value)

    def value(self, formula: Formula) -> float:
        if not isinstance(formula, str):
            return formula
        value = float(evaluate(self._scope.resolve(formula, "PNML"), lambda name: self._values.get(name, 0.0)))
        return value if math.isfinite(value) else 0.0

    def whole(self, formula: Formula, what: str, least: int) -> int:
        value = self.value(formula)
        if isinstance(formula, str):
            self.losses[f"Formulas for {what} are given by their values at time 0"] = None
        if (count := max(round(value), least if value > 0 else 0)) != value:
            self.losses[f"Some {what} are rounded"] = None
        return count


def _moves(net: Net, process: Process, start: _Start) -> dict[str, tuple[int, int]]:
    """What it takes from each place and gives to it. An activator takes the tokens it needs, and gives them back."""
    taken, given, needed = Counter[str](), Counter[str](), Counter[str]()
    for arc in process.arcs:
        entity = net[arc.entity]
        if arc.kind in ("input", "output"):
            (taken if arc.kind == "input" else given)[entity.name] = start.whole(arc.value, "weights", 1)
        elif arc.kind == "activator" and isinstance(entity, Entity):
            needed[entity.name] = math.floor(start.value(arc.value)) + 1
        elif arc.kind != "modifier":
            start.losses["Inhibitor arcs, and tests of what is not a place, are left out"] = None
    moves = {}
    for name in {**taken, **given, **needed}:
        least, fixed = max(taken[name], needed[name]), getattr(net[name], "boundary", False)
        moves[name] = least, least if fixed else least - taken[name] + given[name]
    return moves
