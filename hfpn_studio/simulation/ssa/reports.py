"""How a stochastic run was asked for and made, and why it failed, in the user's terms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.equations import Equations
from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, evaluate
from hfpn_studio.expressions.tree import ZERO
from hfpn_studio.model.reactions import AS_WRITTEN, ROUNDING, counted_entities, not_a_count
from hfpn_studio.records import as_finite
from hfpn_studio.simulation import workspace as ws
from hfpn_studio.simulation.ssa.leaping import TOLERANCE

if TYPE_CHECKING:
    from hfpn_studio.simulation.engine import Batch, Engine

METHODS = ("ssa", "leap")
MOST_FIRINGS = 10**10
_LOOSEST = 0.2


def as_asked(engine: Engine, batch: Batch, method: str, rtol: float | None) -> Batch:
    """The batch of a call with one of the `METHODS`. Amounts in `values` follow the rule of `with_jumps`."""
    if len(batch.rows):
        names, counted = list(engine.equations.input_index), counted_entities(engine.equations.net)
        for row, given in zip(batch.rows, batch.columns, strict=True):
            if names[row] in counted:
                with np.errstate(invalid="ignore"):
                    whole = np.floor(given + 0.5)
                    far = abs(whole - given) > ROUNDING * given
                if far.any():
                    raise HfpnError(not_a_count(counted[names[row]], given[far][0]))
                given[:] = whole
    tolerance = TOLERANCE if rtol is None else as_finite(rtol) or 0.0
    if method == "leap" and not 0 < tolerance <= _LOOSEST:
        raise HfpnError(f"rtol={rtol!r} is not allowed for leaps. Give a number above 0, and up to {_LOOSEST}.")
    return batch._replace(asked=method, leap=tolerance if method == "leap" and engine.stands_still else 0.0)


def described(engine: Engine, batch: Batch, otherwise: str) -> str:
    """How a run with no step was made. `otherwise` says how its flows were integrated."""
    structure = engine.equations.structure
    if batch.leap:
        return f"stochastic leaping (tolerance {batch.leap:g}), with exact firings where counts are low"
    if engine.stands_still:
        return "exact stochastic simulation"
    if structure.random:
        flows = any(flow.changes for flow in structure.flows)
        reason = "the net has flows" if flows else "a formula varies smoothly in time"
        unleapt = f"; there were no leaps, since {reason}" * (batch.asked == "leap")
        return f"exact random firing times, and between them {otherwise}{unleapt}"
    return otherwise + f"; {batch.asked!r} found no reaction or stochastic process, so no rate is random" * bool(
        batch.asked
    )


def _value(tree: Expr, w: Floats, places: Mapping[str, int]) -> float:
    def lookup(name: str) -> float:
        return w[ws.NOW] if name == "time" else w[(ws.INPUTS if name[0] == "u" else places["x"]) + int(name[1:])]

    return float(evaluate(tree, lookup))


def _random_names(equations: Equations) -> list[str]:
    return equations.jump_names[len(equations.jump_names) - len(equations.structure.random) :]


def runaway(equations: Equations, batch: Batch, w: Floats, places: Mapping[str, int]) -> str:
    """`w` is the failed member's column of the workspace."""
    structure = equations.structure
    paces = [_value(jump.active, w, places) for jump in structure.random]
    for jump in structure.timed:
        delay = _value(jump.delay, w, places)
        paces.append(_value(jump.active, w, places) / delay if delay > 0 else 0.0)
    names = _random_names(equations) + equations.jump_names[len(structure.events) :]
    fastest = int(np.argmax(paces))
    pace, halts = paces[fastest], w[places["halts"]] / max(w[ws.NOW] - batch.begin, 1e-300)
    opening = f"Net {equations.net.name!r} needs too many steps, and stopped at time {w[ws.NOW]:.6g}"
    if halts > 2 * pace:
        return f"{opening}: its signals or events switch {halts:.3g} times in a unit of time. Slow them."
    remedy = "method='ode'" if batch.leap else "method='leap' or 'ode' for large counts"
    return (
        f"{opening}: {names[fastest]!r} fires {pace:.3g} times in a unit of time, and a run may take "
        f"{batch.most_steps or MOST_FIRINGS:.0e} firings. Look for growth without bound, shorten the run, "
        f"or use {remedy}."
    )


def failure(equations: Equations, batch: Batch, w: Floats, places: Mapping[str, int]) -> str | None:
    """Why a member failed, if the reason is particular to random firings."""
    fault, structure = int(w[ws.FAULT]), equations.structure
    if fault == ws.TOO_MANY_STEPS and "spent" in places:
        return runaway(equations, batch, w, places)
    if fault == ws.BAD_START:
        for name, entity in counted_entities(equations.net).items():
            if math.isnan(w[places["x"] + equations.state_index[name]]):
                written = equations.net.find(name + AS_WRITTEN)
                return not_a_count(
                    entity, _value(equations.reader.meaning(written), w, places) if written else math.nan
                )
    if fault == ws.NOT_FINITE and batch.step is None:
        for name, jump in zip(_random_names(equations), structure.random, strict=True):
            process = equations.net.processes[name]
            rate = _value(equations.reader.meaning(process), w, places)
            if process.reaction and rate < 0:
                return (
                    f"{process.title}: its rate is {rate:.6g} at time {w[ws.NOW]:.6g}, and the chance of a firing "
                    "cannot be negative. Write it as two reactions, one for each direction, or use method='ode'."
                )
            if not math.isfinite(_value(jump.active, w, places)) and not any(
                change.give - change.take is not ZERO for change in jump.changes
            ):
                return f"{process.title}: its rate is {rate:g} at time {w[ws.NOW]:.6g}. Look for a division by zero."
    return None
