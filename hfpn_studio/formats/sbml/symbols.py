"""What a model's identifiers are called in the net, and what they stand for in its formulas."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import libsbml

from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.expressions import Expr, identifier, number, symbol, symbol_of, to_text
from hfpn_studio.expressions.functions import BUILTINS, CONSTANTS
from hfpn_studio.expressions.tree import call, node
from hfpn_studio.formats.sbml.mathml import literal, tree_of
from hfpn_studio.model import Formula

_MOST_INLINED = 100_000
_SPELLED_OUT = {"pi": number(math.pi), "inf": node("/", 1, 0), "nan": node("/", 0, 0)}


def title_of(part: libsbml.SBase) -> str:
    kind = "".join(f" {letter.lower()}" if letter.isupper() else letter for letter in part.getElementName())
    return f"{kind} {part.getId()!r:.80}" if part.getId() else f"the {kind} at line {part.getLine()}"


@contextmanager
def about(part: libsbml.SBase) -> Iterator[None]:
    """Names the part in any error."""
    try:
        yield
    except HfpnError as error:
        raise HfpnError(f"{title_of(part)}: {error}") from None


def references_of(reaction: libsbml.Reaction) -> list[libsbml.SpeciesReference]:
    return [*reaction.getListOfReactants(), *reaction.getListOfProducts()]


def formula_of(tree: Expr) -> Formula:
    if tree.op == "neg" and tree.args[0].op == "number":
        return -tree.args[0].value
    return tree.value if tree.op == "number" else to_text(tree)


class Symbols:
    """An element is named by its id, unless that is `time`, a built-in function or spelled like another id.

    `rates` gathers the ids whose rates of change are read, with the names of the formulas that will give them.
    """

    def __init__(self, model: libsbml.Model) -> None:
        parts = [*model.getListOfCompartments(), *model.getListOfSpecies(), *model.getListOfParameters()]
        parts += [*model.getListOfFunctionDefinitions(), *model.getListOfReactions()]
        if nameless := next((part for part in parts if not part.getId()), None):
            raise HfpnError(f"{title_of(nameless)} has no id. Give it one.")
        parts += [event for event in model.getListOfEvents() if event.getId()]
        if model.getLevel() > 2:
            parts += [own for reaction in model.getListOfReactions() for own in references_of(reaction) if own.getId()]
        self.parts: dict[str, libsbml.SBase] = {}
        for part in parts:
            if (first := self.parts.setdefault(part.getId(), part)) is not part:
                raise HfpnError(f"{title_of(part)} has the id of a {first.getElementName()}. Rename one.")
        self._taken = {"time", *self.parts}
        self.names = {sid: self._name(sid, part) for sid, part in self.parts.items()}
        self.sized = {s.getId(): s.getCompartment() for s in model.getListOfSpecies() if self._is_concentration(s)}
        self.rates: dict[str, str] = {}
        self._inlined = 0
        self._reading_rates: dict[str, bool] = {}

    def _name(self, sid: str, part: libsbml.SBase) -> str:
        spelling = identifier(sid)
        hides = sid == "time" or (sid in BUILTINS and isinstance(part, libsbml.FunctionDefinition))
        if hides or (spelling != sid and spelling in self._taken):
            return self.fresh(f"{sid}_")
        self._taken.add(spelling)
        return sid

    def _is_concentration(self, species: libsbml.Species) -> bool:
        with about(species):
            space = self.part(species.getCompartment(), libsbml.Compartment)
        is_point = space.getSpatialDimensionsAsDouble() == 0 and (space.getLevel() < 3 or not space.isSetSize())
        return not species.getHasOnlySubstanceUnits() and not is_point

    def fresh(self, stem: str) -> str:
        """A name that nothing else has."""
        name, count = identifier(stem), 1
        while name in self._taken or name in CONSTANTS:
            name, count = f"{identifier(stem)}_{count + 1}", count + 1
        self._taken.add(name)
        return name

    def part(self, sid: str, *kinds: type) -> libsbml.SBase:
        if not isinstance(part := self.parts.get(sid), kinds):
            if part is not None:
                raise HfpnError(f"{title_of(part)} cannot be used here. Correct the id.")
            raise HfpnError(f"nothing has the id {sid!r:.80}.{did_you_mean(sid, self.parts)} Correct it, or add it.")
        return part

    def variable(self, sid: str) -> libsbml.SBase:
        return self.part(sid, libsbml.Species, libsbml.Parameter, libsbml.Compartment, libsbml.SpeciesReference)

    def stored(self, sid: str) -> Expr:
        """Of a species, this is its amount."""
        return symbol_of(self.names[sid])

    def as_stored(self, sid: str, value: Expr) -> Expr:
        return value * self.stored(self.sized[sid]) if sid in self.sized else value

    def tree(self, math: libsbml.ASTNode, own: Mapping[str, Expr] | None = None) -> Expr:
        """`own` gives the ids that mean something else in this formula."""
        return tree_of(math, _Local(self, own) if own else self)

    def number(self, value: float) -> Expr:
        return literal(value, self)

    def value(self, sid: str) -> Expr:
        if not isinstance(self.parts.get(sid), libsbml.Reaction):
            self.variable(sid)
        stored = self.stored(sid)
        return node("concentration", value=stored.value) if sid in self.sized else stored

    def rate(self, sid: str) -> Expr:
        self.variable(sid)
        if sid not in self.rates:
            self.rates[sid] = self.fresh(f"rate_of_{sid}")
        return symbol(self.rates[sid])

    def constant(self, name: str) -> Expr:
        return _SPELLED_OUT[name] if name in self.parts else symbol(name)

    def call(self, sid: str, arguments: list[Expr]) -> Expr:
        function = self.part(sid, libsbml.FunctionDefinition)
        if function.getBody() is None:
            raise HfpnError(f"it calls {title_of(function)}, which has no formula. Give it one.")
        if function.getNumArguments() != len(arguments):
            raise HfpnError(f"{title_of(function)} takes {function.getNumArguments()} argument(s). Correct the call.")
        if not self.is_inlined(function):
            return call(identifier(self.names[sid]), *arguments)
        if (meaning := _stated_meaning(function)) == "rate" and len(arguments) == 1:
            return self.rate_of(arguments[0])
        if meaning:
            raise HfpnError(f"{title_of(function)} stands for a random draw, which cannot be run. Give a value.")
        self._inlined += 1
        if self._inlined > _MOST_INLINED:
            raise HfpnError(f"functions that use rateOf are called over {_MOST_INLINED:,} times. Nest fewer calls.")
        return self.tree(function.getBody(), dict(zip(arguments_of(function), arguments, strict=True)))

    def rate_of(self, value: Expr) -> Expr:
        """The rate of what a function was given, or of a local parameter."""
        if value.op not in ("symbol", "concentration", "number"):
            raise HfpnError("rateOf takes one identifier. Correct the MathML.")
        sid = next((sid for sid, name in self.names.items() if identifier(name) == value.value), None)
        return number(value.value == "time") if sid is None else self.rate(sid)

    def is_inlined(self, function: libsbml.FunctionDefinition) -> bool:
        """Whether it means more than a formula of its arguments' values, as it does if it takes their rates."""
        if (sid := function.getId()) not in self._reading_rates:
            self._reading_rates[sid], stack = False, [function.getBody()]
            found = bool(_stated_meaning(function))
            while stack and not found:
                part = stack.pop()
                called = self.parts.get(part.getName()) if part.getType() == libsbml.AST_FUNCTION else None
                found = part.getType() == libsbml.AST_FUNCTION_RATE_OF or (
                    isinstance(called, libsbml.FunctionDefinition)
                    and bool(called.getBody())
                    and self.is_inlined(called)
                )
                stack += map(part.getChild, range(part.getNumChildren()))
            self._reading_rates[sid] = found
        return self._reading_rates[sid]


def arguments_of(function: libsbml.FunctionDefinition) -> list[str]:
    return [function.getArgument(position).getName() or "" for position in range(function.getNumArguments())]


def _stated_meaning(function: libsbml.FunctionDefinition) -> str:
    """Before SBML had rateOf and random draws, tools wrote a dummy function with an annotation."""
    text = function.getAnnotationString()
    if "sbml.org/annotations/symbols" in text and "wiki/Derivative" in text:
        return "rate"
    return "draw" if "sbml.org/annotations/distribution" in text else ""


class _Local:
    def __init__(self, symbols: Symbols, own: Mapping[str, Expr]) -> None:
        self._symbols, self._own = symbols, own
        self.call, self.constant = symbols.call, symbols.constant

    def value(self, sid: str) -> Expr:
        return self._own[sid] if sid in self._own else self._symbols.value(sid)

    def rate(self, sid: str) -> Expr:
        return self._symbols.rate_of(self._own[sid]) if sid in self._own else self._symbols.rate(sid)
