"""The formulas of Snoopy, Marcie and PIPE, in our own language."""

import math
import re
from collections import ChainMap, Counter
from collections.abc import Callable, Mapping
from functools import partial, reduce
from operator import mul

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, identifier, number, parse, to_text
from hfpn_studio.expressions.parser import TOKEN
from hfpn_studio.expressions.tree import ONE, TIME, fold, node, postorder, rebuild, total
from hfpn_studio.model import Formula, Net

MOST_FACTORS = 64  # in a binomial coefficient whose lower number is not written out
_MOST_WRITTEN_FACTORS = 1_000

Call = tuple[int, Callable[..., Expr]]  # the number of arguments, and the meaning

_KEEP_WHOLE = {"symbol", "+", "-", "*", "/", "neg"}
_OPERATORS = {"=": "==", "&": "&&", "|": "||"}
_COMPARISONS = {"gt": ">", "lt": "<", "geq": ">=", "leq": "<=", "eq": "==", "neq": "!=", "and_": "and", "or_": "or"}
_BINOMIAL = " * ".join(f"if(min(k, n - k) > {j}, (n - {j}) / {j + 1}, 1)" for j in range(MOST_FACTORS))
# Functions that are added to a net which needs them.
_SUPPLIED = {
    "binomial": (("n", "k"), f"if(k > n, 0, if(min(k, n - k) > {MOST_FACTORS}, sqrt(-k), {_BINOMIAL}))"),
    # The product rounds to the double before x.
    "just_below": (("x",), "x - max(abs(x) * 2^-53, 1e-300)"),
    "next_slot": (
        ("begin", "period", "last"),
        "begin + period * max(0, ceil((time - begin) / period - 1e-9), floor((last - begin) / period + 1e-9) + 1)",
    ),
    "time_to": (("slot", "end"), "if(slot <= end + 1e-12 * abs(end), max(slot - time, 0), 1e300)"),
}


class Dialect:
    """Gives out the names of a net, and reads formulas that use the file's names."""

    def __init__(self, net: Net) -> None:
        self.net = net
        self.symbols: dict[str, Expr] = {"_SimTime": TIME}
        self.functions: dict[str, str] = {}
        self.reals: set[Expr] = set()  # the names whose values need not be whole
        self._taken, self._repeats = {"time", "pi"}, Counter[str]()
        self._supplied: dict[str, str] = {}
        self._calls: dict[str, Call] = {
            **{name: (2, partial(node, op)) for name, op in _COMPARISONS.items()},
            "not_": (1, partial(node, "not")),
            "sqr": (1, lambda x: x**2),
            "binomial": (2, self.binomial),
            "BinomialCoefficient": (2, self.binomial),
            "LigandBindingPotential": (2, lambda n, x: (1 + x) ** n),
            "Read": (2, lambda weight, x: x >= weight),
            "Inhibit": (2, lambda weight, x: x < weight),
            "Equal": (2, lambda weight, x: node("==", x, weight)),
        }

    def claim(self, wanted: str) -> str:
        """The name, with a number if it is taken."""
        name = wanted = " ".join(wanted.split())
        while identifier(name) in self._taken:
            self._repeats[wanted] += 1
            name = f"{wanted}_{self._repeats[wanted] + 1}"
        self._taken.add(identifier(name))
        return name

    def supplied(self, function: str, *arguments: Expr) -> Expr:
        if function not in self._supplied:
            self._supplied[function] = self.net.add_function(self.claim(function), *_SUPPLIED[function]).name
        return node("call", *arguments, value=self._supplied[function])

    def binomial(self, n: Expr, k: Expr) -> Expr:
        if k.op != "number" or k.value > _MOST_WRITTEN_FACTORS:
            return self.supplied("binomial", n, k)
        if k.value % 1:
            raise HfpnError(f"there is no binomial coefficient for the weight {k.value:g}. Make it whole.")
        return reduce(lambda product, j: product * (n - j) / (j + 1), range(int(k.value)), ONE)

    def read(self, text: str, local: Mapping[str, Expr] = {}, calls: Mapping[str, Call] = {}) -> Expr:
        """`local` names come before the net's, and `calls` are the functions of one transition."""
        names = ChainMap(dict(local), self.symbols)

        def visit(part: Expr, args: list[Expr]) -> Expr:
            if part.op == "number":
                return number(part.value)
            if part.op == "neg" and args[0].op == "number":
                return number(-args[0].value)
            if part.op in ("symbol", "concentration") or (part.op == "call" and not args):
                if part.value not in names and part.value not in ("time", "pi"):
                    raise HfpnError(f"the file does not define {part.value!r:.60}. Define it, or correct the name.")
                return names.get(part.value) or part
            if part.op == "call" and part.value in self.functions:
                return node("call", *args, value=self.functions[part.value])
            if part.op == "call" and (known := calls.get(part.value) or self._calls.get(part.value)):
                if len(args) != known[0]:
                    raise HfpnError(f"{part.value} takes {known[0]} argument(s), not {len(args)}. Correct it.")
                return known[1](*args)
            return rebuild(part, args)

        return fold(parse(TOKEN.sub(_respelled, text.replace("<>", "!="))), visit)

    def rate_laws(self, reactants: Mapping[Expr, Expr], counted: bool) -> dict[str, Call]:
        """Snoopy's patterns, over the weight of each place that has an input or read arc to the transition."""

        def powers() -> list[Expr]:
            return [amount**weight for amount, weight in reactants.items()]

        def mass_action(k: Expr) -> Expr:
            return reduce(mul, [self.binomial(*pair) for pair in reactants.items()] if counted else powers(), k)

        def levels(k: Expr, n: Expr) -> Expr:
            return reduce(mul, (amount / n for amount in reactants), k * n)

        def saturation(top: Expr, half: Expr) -> Expr:
            substrate = reduce(mul, powers(), ONE)
            return top * substrate / (half + substrate)

        def multiplicity(place: Expr) -> Expr:
            if place not in reactants:
                raise HfpnError(f"Multiplicity names {to_text(place)!r:.60}, which is not an input. Name one.")
            return reactants[place]

        return {
            **dict.fromkeys(("MassAction", "BioMassAction"), (1, mass_action)),
            **dict.fromkeys(("LevelInterpretation", "BioLevelInterpretation"), (2, levels)),
            "MichaelisMenten": (2, saturation),
            "Multiplicity": (1, multiplicity),
        }

    def truncated(self, tree: Expr) -> Expr:
        """As an integer of Snoopy's: a quotient of integers drops its remainder, and any other value its fraction."""

        def quotient(*args: Expr) -> Expr:
            return node("call", *args, value="quotient")

        if tree.op == "number":
            return number(int(tree.value))
        for part in postorder(tree):
            if part in self.reals or (part.value % 1 if part.op == "number" else part.op not in _KEEP_WHOLE):
                return quotient(tree, ONE)
        return fold(tree, lambda part, args: quotient(*args) if part.op == "/" else rebuild(part, args))

    def just_below(self, weight: Expr, whole: bool) -> Expr:
        """The threshold at which our `value > threshold` is the classical `value ≥ weight`."""
        if weight.op != "number":
            return node("ceil", weight) - 1 if whole else self.supplied("just_below", weight)
        if whole:
            return number(math.ceil(weight.value) - 1)
        return number(math.nextafter(weight.value, -math.inf) if weight.value else -1e-300)


def _respelled(token: re.Match[str]) -> str:
    if token.lastgroup == "name":
        return token[0] if token[0] in ("true", "false", "if") else identifier(token[0])
    return _OPERATORS.get(token[0], token[0])


def by_id(key: str) -> str:
    """How a formula names a place by its id, since names may repeat."""
    return identifier(f"_place_{key}")


def written(tree: Expr) -> Formula:
    return tree.value if tree.op == "number" else to_text(tree)


def combined(op: str, terms: list[Expr]) -> Expr:
    """The sum, 'min' or 'max' of the terms, as a number if they all are."""
    if all(term.op == "number" for term in terms):
        values = [term.value for term in terms]
        return number(sum(values) if op == "+" else min(values) if op == "min" else max(values))
    return total(terms) if op == "+" else reduce(partial(node, op), dict.fromkeys(terms))
