"""A length of run for a model that states none."""

import math

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.expressions import Expr, evaluate
from hfpn_studio.expressions.tree import COMPARISONS, TIME, postorder, total
from hfpn_studio.model import Entity, Net, Scope
from hfpn_studio.model.scope import starting_order

_USUAL = 100.0
_MOST_PROBED = 64
_RELAXATIONS = 10  # enough for a few cycles of most oscillators


def duration_of(net: Net) -> float:
    """A round time in which the slower variables relax, and which is well past those that the model names."""
    scope, quantities = Scope(net), net.quantities
    values: dict[str, float | Floats] = {name: q.value for name, q in quantities.items() if isinstance(q.value, float)}
    values["time"], memo = 0.0, dict[Expr, Floats]()
    for quantity in starting_order(net, scope):
        values[quantity.name] = evaluate(scope.field(quantity, "value", quantity.value), values.__getitem__, memo)

    changes = {name: [scope.field(q, "rate", q.rate)] for name, q in quantities.items() if q.rate is not None}
    laws = [law for (law,) in changes.values()]
    for process in net.processes.values():
        laws.append(scope.field(process, "formula", process.condition or process.rate or 0.0))
        for arc in process.arcs if process.rate is not None else ():
            if arc.kind in ("input", "output") and isinstance(end := net[arc.entity], Entity) and not end.boundary:
                flow = scope.field(process, "arc", arc.value) * laws[-1]
                changes.setdefault(end.name, []).append(flow if arc.kind == "output" else -flow)
    sides = (part.args for part in postorder(*laws) if part.op in COMPARISONS and TIME in part.args)
    marks = [float(evaluate(side, values.__getitem__, memo)) for pair in sides for side in pair]

    slow = _slow_rate({name: total(flows) for name, flows in changes.items()}, values)
    duration = min(max(_RELAXATIONS / slow, 1e-9), 1e9) if slow else _USUAL
    if marks := [mark for mark in marks if 0 < mark < 1000 * max(duration, _USUAL)]:  # a later one means "never"
        duration = min(max(duration, 1.5 * max(marks)), 20 * max(marks))
    decade = 10.0 ** math.floor(math.log10(duration))
    return float(f"{next(decade * lead for lead in (1, 2, 5, 10, 20) if decade * lead >= 0.99 * duration):.0e}")


def _slow_rate(changes: dict[str, Expr], values: dict[str, float | Floats]) -> float:
    """The lower quartile of the Jacobian's diagonal. What starts empty is given a little, or much would be still."""
    probed = list(changes)[:: 1 + len(changes) // _MOST_PROBED]
    sizes = [abs(float(values[name])) for name in changes if values[name] != 0]
    little = 0.1 * float(np.median(sizes)) if sizes else 1.0
    start = {name: float(values[name]) or little for name in changes}
    nudged, memo = values | start, dict[Expr, Floats]()
    with np.errstate(all="ignore"):
        for index, name in enumerate(probed):
            nudged[name] = start[name] * (1 + 1e-6 * (np.arange(len(probed) + 1) == index))
        flows = [np.broadcast_to(evaluate(changes[name], nudged.__getitem__, memo), len(probed) + 1) for name in probed]
        rates = [abs((flow[i] - flow[-1]) / (1e-6 * start[probed[i]])) for i, flow in enumerate(flows)]
    rates = [rate for rate in rates if 0 < rate < math.inf]
    return float(np.quantile(rates, 0.25, method="lower")) if rates else 0.0
