"""A net of any size as formulas that are evaluated one at a time, and the graph of what each firing changes.

Formulas of the same shape share a kernel and products need none, so thousands of reactions compile like a few.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from hfpn_studio.arrays import Ints
from hfpn_studio.compiler.equations import Jump, Structure
from hfpn_studio.compiler.program import Assign, Program, Statement, assign_all, expressions_in, symbols
from hfpn_studio.expressions.tree import INEQUALITIES, ONE, ZERO, Expr, dependents, postorder, substitute, symbol
from hfpn_studio.simulation.ssa.layout import NARROW, WATCHED, WEIGHTS_VARY, Graph
from hfpn_studio.simulation.ssa.programs import TOTAL, Writer

_VALUE = symbol("shape_value")
_UNEVEN = {"==", "!=", "floor", "ceil", "abs", "sin", "cos", "tan"}


def leaves_for(structure: Structure) -> int:
    return 1 << (len(structure.random) - 1).bit_length()


class TreeWriter(Writer):
    """For members in lanes, `look` evaluates every propensity and the whole tree of their sums."""

    def programs(self) -> dict[str, Program]:
        leaves = leaves_for(self.structure)
        tree = symbols("tree", 2 * leaves)
        self.own |= {"tree": self.rows.add(tree), "leaves": leaves}

        def filled(at: int) -> list[Statement]:
            if at >= leaves:
                return [Assign(tree[at], own) for own in self.propensities[at - leaves :][:1]]
            left, right = filled(2 * at), filled(2 * at + 1)
            value = left and tree[2 * at] + (tree[2 * at + 1] if right else ZERO)
            return [*left, *right, Assign(tree[at], value)] if value else []

        varying = dependents(expressions_in(self.weights()), self.moved)
        fixed = [own for own in self.weights() if own.value not in varying]
        moving = [own for own in self.weights() if own.value in varying]
        look = self.hoist([*filled(1), Assign(TOTAL, tree[1]), *moving])
        return {"look": Program(look), "prepare": Program([*self.hoist.setup, *fixed])}


class GraphWriter(Writer):
    def __init__(self, structure: Structure) -> None:
        super().__init__(structure, lanes=1)
        formulas = self.hoist([*assign_all(self.active[self.first_random :], self.propensities), *self.weights()])
        self._formulas = [formula for formula in formulas + self.hoist.setup if isinstance(formula, Assign)]
        self._arguments: list[list[Expr]] = []
        self._shape_of: list[str | None] = []
        self._shapes: dict[Expr, str] = {}
        slots: list[Expr] = []
        for _, tree in self._formulas:
            factors = _factors(tree)
            self._arguments.append(_symbols_in(tree) if factors is None else factors)
            if factors is None:
                slots = slots if len(slots) >= len(self._arguments[-1]) else symbols("slot", len(self._arguments[-1]))
                shape = substitute(tree, dict(zip(self._arguments[-1], slots, strict=False)))
                self._shape_of.append(self._shapes.setdefault(shape, f"shape{len(self._shapes)}"))
            else:
                self._shape_of.append(None)
        self._slots = self.rows.add([_VALUE, *slots]) + 1
        self._readers: dict[Expr, set[int]] = {}
        for number, arguments in enumerate(self._arguments[: len(structure.random)]):
            for argument in arguments:
                self._readers.setdefault(argument, set()).add(number)
        self.affected = [
            sorted({number for x in self._moved_by(jump) for number in self._readers.get(x, ())})
            for jump in structure.random
        ]

    def programs(self) -> dict[str, Program]:
        return {name: Program([Assign(_VALUE, shape)]) for shape, name in self._shapes.items()}

    def _moved_by(self, jump: Jump) -> list[Expr]:
        return [self.x[index] for index, take, give in jump.changes if take is not give]

    def graph(self) -> Graph:
        """After `compile`. Each thread needs its own `sums`."""
        random, row, readers = self.structure.random, self.rows.index, self._readers
        watched = set(_symbols_in(*(jump.active for jump in self.scheduled)))
        traits = []
        for jump in random:
            moved = self._moved_by(jump)
            read = _symbols_in(*(weight for _, *weights in jump.changes for weight in weights))
            traits.append(
                WEIGHTS_VARY * any(x in self.moved for x in read) + WATCHED * bool(watched.intersection(moved))
            )
        narrow = _in_windows(self.structure)
        kernels = (self.places[name] if name else 0 for name in self._shape_of)
        return Graph(
            np.array(
                [(kernel, row[own.target]) for kernel, own in zip(kernels, self._formulas, strict=True)], np.int64
            ),
            *_packed([[row[argument] for argument in arguments] for arguments in self._arguments]),
            self._slots,
            *_packed(self.affected),
            np.array(traits, np.int64),
            np.array([NARROW if x in narrow else x in readers or x in watched for x in self.x], np.int64),
            np.zeros(2 * leaves_for(self.structure)),
        )


def _in_windows(structure: Structure) -> set[Expr]:
    """The symbols at some values of which a propensity or a condition may rise and fall again."""
    found: set[Expr] = set()
    for jump in structure.jumps:
        parts, thresholds = list(postorder(jump.active)), Counter[Expr]()
        needs = {
            state.symbol - state.lower >= take
            for state, take in ((structure.states[change.state], change.take) for change in jump.changes)
            if state.lower is not None
        }
        for part in parts:
            if part.op in INEQUALITIES and part not in needs and not (part.op == "<" and part.args[1] is ZERO):
                thresholds.update(_symbols_in(part))
            squared = part.op == "^" or (part.op == "*" and part.args[0] is part.args[1])
            if part.op in _UNEVEN or (squared and any(own.op == "-" for own in postorder(part.args[0]))):
                found.update(_symbols_in(part))
        found.update(own for own, count in thresholds.items() if count > 1)
    return found


def _symbols_in(*trees: Expr) -> list[Expr]:
    return [part for part in postorder(*trees) if part.op == "symbol"]


def _factors(tree: Expr) -> list[Expr] | None:
    """The symbols of which the tree is the product from left to right, if it is one."""
    factors = []
    while tree.op == "*" and tree.args[1].op == "symbol":
        tree, last = tree.args
        factors.append(last)
    return [] if tree is ONE else [tree, *reversed(factors)] if tree.op == "symbol" else None


def _packed(lists: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    return np.cumsum([0, *map(len, lists)], dtype=np.int64), np.fromiter(chain.from_iterable(lists), np.int64)
