"""Whether a net stands still between firings, and the values that tell when time alone changes it."""

from collections.abc import Iterable

from hfpn_studio.compiler.equations import Structure
from hfpn_studio.expressions.tree import COMPARISONS, LOGICAL, TIME, Expr, dependents, node


def stands_still(structure: Structure) -> bool:
    """Whether it has random processes, no flows, and rates and conditions that follow time only in steps."""
    flows = any(flow.changes for flow in structure.flows)
    return bool(structure.random) and not flows and time_switches(structure) is not None


def time_switches(structure: Structure) -> list[Expr] | None:
    """Values that all hold while no propensity or condition changes with time, or None if one changes smoothly.

    While they hold, every part of a formula is linear in time. So they never come back to what they were,
    and halving finds their first change however short a pulse is.
    """
    laws = [jump.active for jump in structure.jumps]
    laws += [weight for jump in structure.random for _, *weights in jump.changes for weight in weights]
    sloping: set[Expr] = set()
    switches: dict[Expr, None] = {}
    for part in dependents(laws, {TIME}):
        slopes = [arg in sloping for arg in part.args]
        if part is not TIME and not any(slopes):
            continue
        tests = _tests(part, slopes)
        if tests is None:
            return None
        switches |= dict.fromkeys(tests)
        if part.op not in (*COMPARISONS, *LOGICAL, "floor", "ceil") and (part.op != "if" or any(slopes[1:])):
            sloping.add(part)
    return None if sloping.intersection(laws) else list(switches)


def _tests(part: Expr, slopes: list[bool]) -> Iterable[Expr] | None:
    match part.op:
        case "symbol" | "+" | "-" | "neg":
            return ()
        case "*":
            return None if all(slopes) else ()
        case "/":
            return None if slopes[1] else ()
        case ">" | ">=" | "<" | "<=" | "floor" | "ceil":
            return (part,)
        case "==" | "!=" | "min" | "max":
            return node("<", *part.args), node(">", *part.args)
        case "abs" | "and" | "or" | "not":
            return [test for arg in part.args for test in (arg < 0, arg > 0)]
        case "if":
            return (part.args[0] < 0, part.args[0] > 0) if slopes[0] else ()
    return None
