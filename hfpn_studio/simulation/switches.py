"""What a step under error control must not pass over unseen."""

import math
from collections.abc import Collection, Iterable

from hfpn_studio.compiler.equations import Structure
from hfpn_studio.expressions.tree import COMPARISONS, TIME, Expr, dependents, node, postorder

_STRAIGHT = COMPARISONS | {"symbol", "+", "-", "neg", "*", "/", "abs", "floor", "ceil", "if", "and", "or", "not"}


class Switches:
    """The values that change in steps. Each comparison is one, or a step could pass over both ends of a pulse.

    The `timely` depend on time alone. The `marked` depend on flowing states: they are the `conditions` of jumps, and
    the `thresholds` of rate laws, which may chatter. A net is `wavy` if it has a curved function of time.
    """

    def __init__(self, structure: Structure) -> None:
        laws = [flow.rate for flow in structure.flows] + [jump.active for jump in structure.random]
        laws += [weight for flow in structure.flows for _, *weights in flow.changes for weight in weights]
        conditions = [jump.active for jump in structure.events + structure.timed]
        self._trees = laws + conditions
        self._flowing = {structure.states[change.state].symbol for flow in structure.flows for change in flow.changes}
        timed = self._foreseen(())
        self.timely = [part for part in timed if _is_step(part)]
        self.wavy = any(part.op not in _STRAIGHT for part in timed)
        self.conditions, self.thresholds = self._on_markings(conditions), self._on_markings(laws)
        self.marked = _distinct([*self.conditions, *self.thresholds])

    def _foreseen(self, clocks: Collection[Expr]) -> list[Expr]:
        moving = dependents(self._trees, self._flowing.difference(clocks))
        return [part for part in dependents(self._trees, {TIME, *clocks}) if part not in moving]

    def _on_markings(self, trees: list[Expr]) -> list[Expr]:
        """With the turns of what they compare, since abs(x - 5) < 0.01 is a window too."""
        moving = dependents(trees, self._flowing)
        steps = [part for part in moving if _is_step(part)]
        bends = (
            part
            for part in postorder(*steps)
            if part in moving
            and (part.op in ("abs", "sin", "cos") or all(arg.op in ("+", "-", "number") for arg in part.args))
        )
        return _distinct([*steps, *map(_turn_of, bends)])

    def turns(self, clocks: Collection[Expr]) -> list[Expr]:
        """Those of functions of time and of the `clocks`, which are states with a constant slope."""
        return _distinct(map(_turn_of, self._foreseen(clocks)))


def _distinct(parts: Iterable[Expr | None]) -> list[Expr]:
    return [part for part in dict.fromkeys(parts) if part is not None]


def _is_step(part: Expr) -> bool:
    return part.op in COMPARISONS or part.op in ("floor", "ceil")


def _turn_of(part: Expr) -> Expr | None:
    """A value that changes where `part` turns round or is steepest. A pulse made of smooth functions shows there."""
    match part.op, part.args:
        case "min" | "max", (a, b):
            return a < b
        case "abs" | "exp" | "tanh" | "atan", (a,):
            return a < 0
        case "^", (base, power) if power.op == "number":
            return base < 0
        case "^", (base, _):
            return (base < 0) + (base < 1)
        case "*", (a, b):
            return (a < 0) + 2 * (b < 0)
        case "sin" | "cos", (angle,):
            return node("floor", angle / math.pi + (0.5 if part.op == "sin" else 0))
    return None
