"""How the conditions of experiments reach one compiled net: formulas for values, and values for single samples."""

import math
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from hfpn_studio.arrays import Floats
from hfpn_studio.compiler.equations import Equations, Structure
from hfpn_studio.errors import HfpnError
from hfpn_studio.estimation.problems.measurements import Measurements
from hfpn_studio.expressions import Expr, identifier
from hfpn_studio.expressions.tree import ZERO, node, postorder, select, substitute, symbol
from hfpn_studio.model import Formula, Net


def with_formulas(net: Net, sets: Sequence[Mapping[str, Formula]]) -> tuple[Net, list[dict[str, float]]]:
    """One net for all these sets of values, so that they share their kernels, and the numbers that select each set.

    A quantity that some set gives a formula chooses among those, and follows that choice while its input is NaN.
    """
    switched, selections = net.copy(), [{n: v for n, v in own.items() if not isinstance(v, str)} for own in sets]
    for name, quantity in net.quantities.items():
        given = {index: formula for index, own in enumerate(sets) if isinstance(formula := own.get(name), str)}
        if not given:
            continue
        choice = switched.add_parameter(f"{name} (choice of value)", 0.0).name
        numbers = {formula: number for number, formula in enumerate(dict.fromkeys(given.values()), 1)}
        pieces = (f"{formula}, {identifier(choice)} == {number}, " for formula, number in numbers.items())
        switched.put(replace(quantity, value=f"piecewise({''.join(pieces)}{quantity.value})"))
        for index, formula in given.items():
            selections[index] |= {name: math.nan, choice: numbers[formula]}
    return switched, selections


def laws_of(structure: Structure) -> list[Expr]:
    """Every tree that a run depends on."""
    found = [tree for state in structure.states for tree in (state.start, state.lower, state.upper) if tree is not None]
    found += [flow.rate for flow in structure.flows]
    found += [tree for jump in structure.jumps for tree in (jump.active, jump.delay, jump.priority)]
    changes = [*(flow.changes for flow in structure.flows), *(jump.changes for jump in structure.jumps)]
    return found + [weight for own in changes for change in own for weight in (change.take, change.give)]


def reached(trees: Sequence[Expr], inputs: Mapping[Expr, float], unknown: Container[Expr]) -> set[Expr]:
    """The parts of the trees that are read, given inputs that settle choices. Those `unknown` settle none."""
    seen, stack = set[Expr](), list(trees)
    while stack:
        if (part := stack.pop()) not in seen:
            seen.add(part)
            test = part.args[0] if part.op == "if" else part
            if (
                part is not test
                and test.op == "=="
                and all(side in inputs and side not in unknown for side in test.args)
            ):
                stack.append(part.args[1 if inputs[test.args[0]] == inputs[test.args[1]] else 2])
            else:
                stack += part.args
    return seen


class PerSample:
    """Parameters that take other values in single cells. `columns` has the value of a symbol in each cell."""

    def __init__(self, equations: Equations, data: Measurements, names: Sequence[str]) -> None:
        self.columns: dict[str, Floats] = {}
        replacements = {}
        acting = set(postorder(*laws_of(equations.structure))) if names else ()
        for name in dict.fromkeys(names):
            slot, given = equations.input_index[name], [own.get(name) for own in data.variants]
            if (plain := equations.structure.inputs[slot]) in acting:
                raise HfpnError(
                    f"{name!r} acts on the net's processes, so it cannot differ from sample to sample. "
                    "Give those samples an experiment of their own."
                )
            formulas = list(dict.fromkeys(own for own in given if isinstance(own, str)))
            choices = [0 if own is None else formulas.index(own) + 1 if isinstance(own, str) else -1 for own in given]
            numbers = [own if isinstance(own, float) else 0.0 for own in given]
            self.columns[f"choice{slot}"] = np.array(choices, float)[data.variant]
            self.columns[f"number{slot}"] = np.array(numbers)[data.variant]
            choice, tree = symbol(f"choice{slot}"), symbol(f"number{slot}")
            for number, formula in enumerate(formulas, 1):
                tree = select(node("==", choice, number), equations.extras[place_of(formula)], tree)
            replacements[plain] = select(node("==", choice, ZERO), plain, tree)
        self.applied = lru_cache(maxsize=None)(lambda tree: substitute(tree, replacements) if names else tree)


def place_of(formula: str) -> str:
    return f"The value {formula!r} of a sample"
