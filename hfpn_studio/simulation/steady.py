"""Steady states, found by running until nothing changes.

So the result is the one that the net reaches from its start, with its conserved sums and its bounds, and never an
unstable one that Newton's method might find. Near it the implicit steps double, and become Newton's own.
"""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hfpn_studio.arrays import Floats, Ints
from hfpn_studio.compiler.equations import Change
from hfpn_studio.compiler.native import LANES
from hfpn_studio.errors import HfpnError, HfpnWarning
from hfpn_studio.expressions.tree import TIME, Expr, fold, number, rebuild
from hfpn_studio.model import Net
from hfpn_studio.model.knockouts import without
from hfpn_studio.records import as_finite
from hfpn_studio.simulation.engine import GO_ON, Batch, Engine, Outcome
from hfpn_studio.simulation.failures import explain
from hfpn_studio.simulation.simulate import engine_for, members_of, with_tolerances
from hfpn_studio.simulation.workspace import HANDED_OVER, TOO_MANY_STEPS

_HORIZON = np.array([1e18])
_MOST_STEPS = 200_000
_LENGTHS = 8.0 ** np.arange(-2, 12)  # of the runs of a member that slides
_STILL = 1e-4  # the share of its whole way that such a member may still move in the second half of a run


def steady_state(
    net: Net,
    *,
    values: Mapping[str, ArrayLike] | None = None,
    stop: Sequence[str] = (),
    time: float = 0.0,
    rtol: float | None = None,
    atol: float | None = None,
) -> dict[str, Any]:
    """The amount of each entity at the steady state that the net reaches from its start.

    Signals and formulas keep the value that they have at `time`. The other options are those of `simulate`; arrays
    in `values` give arrays, with NaN for a member that does not settle. The result can be the `values` of a run.
    """
    if not isinstance(net, Net):
        raise HfpnError(f"steady_state needs a Net, not a {type(net).__name__}. For a project, pass project.net.")
    if (moment := as_finite(time)) is None:
        raise HfpnError(f"time={time!r} is not allowed. Give a finite number.")
    engine = engine_for(without(net, stop) if isinstance(stop, np.ndarray) or stop else net)
    equations = engine.equations
    if equations.structure.random:
        title = equations.net[equations.jump_names[-1]].title
        raise HfpnError(f"{title} fires at random, so the net has no steady state. Stop it, or make it continuous.")
    rows, columns, is_ensemble = members_of(engine, values, None)
    batch = with_tolerances(Batch(_HORIZON, None, rows, columns, engine.every_state), rtol, atol)
    outcome = steady_markings(engine, batch, time=moment)
    if (failed := np.flatnonzero(outcome.faults)).size:
        if outcome.faults[failed[0]] == TOO_MANY_STEPS:
            reason = f"Net {net.name!r} reaches no steady state: it keeps oscillating, firing or growing. Simulate it."
        else:
            reason = explain(held_at(engine, moment), at_rest(batch), int(failed[0]))
        if not is_ensemble:
            raise HfpnError(reason)
        message = f"{len(failed):,} of {columns.shape[1]:,} members are NaN. The first is member {failed[0]}. {reason}"
        warnings.warn(message, HfpnWarning, stacklevel=2)
    markings = outcome.markings[:, 0]
    return dict(zip(equations.state_names, markings.T if is_ensemble else markings[0].tolist(), strict=True))


def at_rest(batch: Batch) -> Batch:
    return batch._replace(times=_HORIZON, step=None, begin=0.0, rest=True, most_steps=batch.most_steps or _MOST_STEPS)


def steady_markings(engine: Engine, batch: Batch, stop: Ints = GO_ON, time: float = 0.0) -> Outcome:
    """Every state of each member, as one output. One that never settles has the fault `TOO_MANY_STEPS`."""
    engine, batch = held_at(engine, time), batch._replace(recorded=engine.every_state)
    outcome = engine.run(at_rest(batch), lanes=LANES if batch.columns.shape[1] > 1 else 1, stop=stop)
    for length in _LENGTHS:
        if not (sliding := np.flatnonzero(outcome.faults < 0)).size:
            return outcome._replace(clean=not outcome.faults.any())
        times, columns = np.linspace(0, length, 65), np.ascontiguousarray(batch.columns[:, sliding])
        found = engine.run(batch._replace(times=times, step=None, begin=0.0, columns=columns), stop=stop)
        still = _is_still(found.markings)
        outcome.markings[sliding[still], 0] = found.markings[still, -1]
        outcome.faults[sliding] = np.where(still | (found.faults != 0), found.faults, HANDED_OVER)
    outcome.faults[outcome.faults < 0] = TOO_MANY_STEPS
    return outcome


def _is_still(markings: Floats) -> np.ndarray:
    late = np.ptp(markings[:, markings.shape[1] // 2 :], axis=1)
    return (late <= _STILL * np.ptp(markings, axis=1) + 1e-12 * np.abs(markings[:, -1])).all(axis=1)


@lru_cache(maxsize=16)
def held_at(engine: Engine, time: float) -> Engine:
    """The engine of the net whose formulas all read this time."""
    structure, memo = engine.equations.structure, {TIME: number(time)}

    def held(*trees: Expr) -> list[Expr]:
        return [fold(tree, rebuild, memo) for tree in trees]

    def changes(element: Any) -> tuple[Change, ...]:
        return tuple(Change(state, *held(take, give)) for state, take, give in element.changes)

    flows = tuple(flow._replace(rate=held(flow.rate)[0], changes=changes(flow)) for flow in structure.flows)
    events, timed, random = (
        tuple(jump._replace(active=held(jump.active)[0], changes=changes(jump)) for jump in kind)
        for kind in (structure.events, structure.timed, structure.random)
    )
    equations = copy(engine.equations)
    equations.structure = structure._replace(flows=flows, events=events, timed=timed, random=random)
    return engine if equations.structure == structure else Engine(equations)
