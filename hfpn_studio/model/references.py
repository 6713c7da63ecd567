"""How elements name each other: in formulas, arcs, assignments and compartments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import asdict, replace

from hfpn_studio.expressions import identifier
from hfpn_studio.expressions.spelling import Mention, mentions, respelled
from hfpn_studio.model.elements import Arc, Element, Entity, Formula, Function, Note, Process, Quantity, Signal

if TYPE_CHECKING:
    from hfpn_studio.model.net import Net

E = TypeVar("E", bound=Element)

_FORMULA_FIELDS = ("value", "rate", "formula", "delay", "priority", "condition")


@cache
def _formula_fields(kind: type) -> list[str]:
    return [field for field in _FORMULA_FIELDS if hasattr(kind, field)]


def _waveform_formulas(signal: Signal) -> dict[str, str]:
    fields = asdict(signal.waveform).items()
    return {field: text for field, text in fields if isinstance(text, str) and field != "interpolation"}


def _formulas(element: Element) -> list[str]:
    formulas = [getattr(element, field) for field in _formula_fields(type(element))]
    if isinstance(element, Process):
        formulas += [*[arc.value for arc in element.arcs], *element.assignments.values()]
    elif isinstance(element, Signal):
        formulas += _waveform_formulas(element).values()
    return [formula for formula in formulas if isinstance(formula, str)]


def mentioned_by(element: Element) -> list[Mention]:
    """The names in all of an element's formulas, other than a function's own arguments."""
    own = element.arguments if isinstance(element, Function) else ()
    found = (mention for formula in _formulas(element) for mention in mentions(formula))
    return [mention for mention in found if mention.called or mention.name not in own]


def named_in(net: Net, found: Iterable[Mention]) -> list[Element]:
    """The elements that these mentions stand for. Only a function can be called."""
    elements = ((net.find(name), called) for name, called in found)
    return [e for e, called in elements if e and isinstance(e, Function) == called and not isinstance(e, Note)]


def references(net: Net, element: Element) -> list[Element]:
    """The elements that this one names itself, each once."""
    names = [getattr(element, "compartment", None) or ""]
    if isinstance(element, Process):
        names = [*(arc.entity for arc in element.arcs), *element.assignments]
    found = [*filter(None, map(net.find, filter(None, names))), *named_in(net, mentioned_by(element))]
    return list({other.name: other for other in found}.values())


def may_name(element: Element, spellings: Set[str]) -> bool:
    """A quick test, which looks nothing up. Give each name along with its identifier."""
    if getattr(element, "compartment", None) in spellings:
        return True
    if isinstance(element, Process) and not spellings.isdisjoint(
        [*(arc.entity for arc in element.arcs), *element.assignments]
    ):
        return True
    return any(mention.name in spellings for formula in _formulas(element) for mention in mentions(formula))


def users(net: Net, of: Iterable[str] | None = None) -> dict[str, list[str]]:
    """For each element that is named anywhere, the other elements that name it. With `of`, only those are in full."""
    found: dict[str, list[str]] = {}
    spellings = {spelling for name in of or () for spelling in (name, identifier(name))}
    for element in net if of is None else [own for own in net if spellings and may_name(own, spellings)]:
        for other in references(net, element):
            if other is not element:
                found.setdefault(other.name, []).append(element.name)
    return found


class Renaming:
    """New names for some of a net's elements, applied to whatever refers to them."""

    def __init__(self, net: Net, names: Mapping[str, str]) -> None:
        self.names = {net[old].name: new for old, new in names.items()}
        self._spellings = {
            Mention(identifier(old), isinstance(net[old], Function)): identifier(new) for old, new in self.names.items()
        }
        self._references = {identifier(old): new for old, new in self.names.items()} | self.names

    def name(self, name: str) -> str:
        """For a reference, which is a name or its spelling in formulas."""
        return self._references.get(name, name)

    def formula(self, formula: Formula, arguments: tuple[str, ...] = ()) -> Formula:
        def spell(mention: Mention) -> str:
            own = not mention.called and mention.name in arguments
            return mention.name if own else self._spellings.get(mention, mention.name)

        return respelled(formula, spell) if isinstance(formula, str) else formula

    def element(self, element: E) -> E:
        """The same object, if nothing in it changes."""
        if element.name not in self.names and not may_name(element, self._references.keys()):
            return element
        arguments = element.arguments if isinstance(element, Function) else ()
        changes: dict[str, object] = {"name": self.names.get(element.name, element.name)}
        for field in _FORMULA_FIELDS:
            if isinstance(formula := getattr(element, field, None), str):
                changes[field] = self.formula(formula, arguments)
        if compartment := getattr(element, "compartment", None):
            changes["compartment"] = self.name(compartment)
        if isinstance(element, Process):
            changes["arcs"] = tuple(Arc(a.kind, self.name(a.entity), self.formula(a.value)) for a in element.arcs)
            changes["assignments"] = {self.name(name): self.formula(f) for name, f in element.assignments.items()}
        elif isinstance(element, Signal):
            formulas = {field: self.formula(text) for field, text in _waveform_formulas(element).items()}
            changes["waveform"] = replace(element.waveform, **formulas)
        changed = replace(element, **changes)
        return element if changed == element else changed


def arcs_of(net: Net) -> dict[str, list[Arc]]:
    """Each process's arcs of entities and signals, with a modifier arc for every other that it reads or assigns.

    This is what a drawing shows, so that it never hides a dependency.
    """
    return {name: arcs_of_process(net, process) for name, process in net.processes.items()}


def arcs_of_process(net: Net, process: Process) -> list[Arc]:
    arcs = []
    for arc in process.arcs:
        if isinstance(end := net.find(arc.entity), Entity | Signal):
            arcs.append(arc if arc.entity == end.name else Arc(arc.kind, end.name, arc.value))
    queue, linked = references(net, process), {arc.entity for arc in arcs}
    seen = {process.name, *(element.name for element in queue)}
    for element in queue:
        if isinstance(element, Entity | Signal) and element.name not in linked:
            arcs.append(Arc("modifier", element.name))
        if not isinstance(element, Quantity):  # a quantity's own formula is read once, at time 0
            further = [other for other in _read_through(net, element) if other.name not in seen]
            seen.update(other.name for other in further)
            queue += further
    return arcs


def _read_through(net: Net, element: Element) -> list[Element]:
    if not isinstance(element, Process):
        return references(net, element)
    tests = tuple(arc for arc in element.arcs if arc.kind in ("activator", "inhibitor"))
    return references(net, Process(element.name, rate=element.rate, arcs=tests))
