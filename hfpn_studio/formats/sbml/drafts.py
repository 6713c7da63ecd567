"""An SBML document while it is written, with a record of what in it stands for which element."""

from collections.abc import Callable

import libsbml
from msgspec.structs import replace

from hfpn_studio.expressions import Expr, symbol_of
from hfpn_studio.expressions.tree import node
from hfpn_studio.formats.sbml import units
from hfpn_studio.formats.sbml.annotations import ROLES, annotate, attribute
from hfpn_studio.formats.sbml.notation import Notation, storable, written
from hfpn_studio.model import Annotation, Element, Net

_TERMS = {role: term for term, role in ROLES.items()}


class Draft:
    """`owners` gives, for each id that is not an element's own, the name of the element that it was added for."""

    def __init__(self, net: Net) -> None:
        self.net, self.notation = net, Notation(net)
        self.ids = self.notation.ids
        self.owners: dict[str, str] = {}
        self.document = libsbml.SBMLDocument(3, 2)
        self.model = self.document.createModel()

    def extra(self, owner: str, purpose: str) -> str:
        sid = self.notation.fresh(f"{self.ids[owner]}_{purpose}")
        self.owners[sid] = owner
        return sid

    def present(self, part: libsbml.SBase, element: Element) -> None:
        sid, shown = self.ids[element.name], getattr(element, "label", "") or element.name
        part.setIdAttribute(sid)
        if shown != sid:
            part.setName(attribute(shown))
        annotation = getattr(element, "annotation", None) or Annotation()
        if term := not annotation.sbo and _TERMS.get(getattr(element, "role", "")):
            annotation = replace(annotation, sbo=term)
        annotate(part, annotation)
        if hasattr(part, "setUnits") and (unit := units.define(self.model, getattr(element, "unit", ""))):
            part.setUnits(unit)

    def variable(self, sid: str, start: Expr) -> Expr:
        """A parameter that events change."""
        self.start(self._parameter(sid).setValue, sid, start)
        return written(sid)

    def derived(self, sid: str, formula: Expr) -> Expr:
        self._parameter(sid)
        self.rule(sid, formula)
        return written(sid)

    def _parameter(self, sid: str) -> libsbml.Parameter:
        parameter = self.model.createParameter()
        parameter.setId(sid)
        parameter.setConstant(False)
        return parameter

    def start(self, set_number: Callable[[float], object], sid: str, value: Expr) -> None:
        if value.op == "number":
            set_number(storable(value.value))
        else:
            assignment = self.model.createInitialAssignment()
            assignment.setSymbol(sid)
            assignment.setMath(self.notation.math(value))

    def rule(self, sid: str, formula: Expr, is_rate: bool = False) -> None:
        rule = self.model.createRateRule() if is_rate else self.model.createAssignmentRule()
        rule.setVariable(sid)
        rule.setMath(self.notation.math(formula))

    def as_symbol(self, name: str, amount: Expr) -> Expr:
        """What the element's id must be given, for it to have this amount."""
        return self.per_size(name, amount) if name in self.notation.concentrations else amount

    def per_size(self, name: str, amount: Expr) -> Expr:
        size = symbol_of(getattr(self.net[name], "compartment", ""))
        if amount is size or (amount.op == "number" and amount.value == 0):
            return node("number", value=float(amount is size))
        return amount.args[0] if amount.op == "*" and amount.args[1] is size else node("/", amount, size)
