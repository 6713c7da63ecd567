"""What an adaptive step must not pass over unseen."""

import math
from collections.abc import Iterable

from hfpn_studio.compiler.equations import Structure
from hfpn_studio.expressions.tree import COMPARISONS, TIME, Expr, dependents, node


def find_switches(structure: Structure) -> tuple[list[Expr], list[Expr]]:
    """The values whose changes are located in time, and those that only shorten the step they change in.

    The first come from the conditions of jumps, and from the parts of rate laws that depend on time alone.
    The others are the laws' thresholds on the marking, which may chatter and so cannot all be located.
    Each comparison is watched on its own, or a step could pass over both ends of a short pulse.
    """
    laws = [flow.rate for flow in structure.flows] + [jump.active for jump in structure.random]
    laws += [weight for flow in structure.flows for _, *weights in flow.changes for weight in weights]
    conditions = [jump.active for jump in structure.events + structure.timed]
    flowing = {structure.states[change.state].symbol for flow in structure.flows for change in flow.changes}
    moving = dependents(laws + conditions, flowing)
    timed = [part for part in dependents(laws + conditions, {TIME}) if part not in moving]
    located = [*map(_step_of, [*timed, *dependents(conditions, flowing)]), *map(_turn_of, timed)]
    return _distinct(located), _distinct(map(_step_of, dependents(laws, flowing)))


def _distinct(parts: Iterable[Expr | None]) -> list[Expr]:
    return [part for part in dict.fromkeys(parts) if part is not None]


def _step_of(part: Expr) -> Expr | None:
    if part.op == "abs":  # abs(x - 5) < 0.01 is a window too
        return part.args[0] < 0
    return part if part.op in COMPARISONS or part.op in ("floor", "ceil") else None


def _turn_of(part: Expr) -> Expr | None:
    """A value that changes where `part` turns round. A pulse made of smooth functions peaks there."""
    match part.op, part.args:
        case "min" | "max", (a, b):
            return a < b
        case "^", (base, _):
            return base < 0
        case "*", (a, b):
            return (a < 0) + 2 * (b < 0)
        case "sin" | "cos", (angle,):
            return node("floor", angle / math.pi + (0.5 if part.op == "sin" else 0))
    return None
