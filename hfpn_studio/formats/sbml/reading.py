"""An SBML model as a net."""

import math
from collections import defaultdict
from typing import Any

import libsbml
from msgspec.structs import replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, identifier, number, symbol
from hfpn_studio.expressions.tree import ONE, ZERO, node, total
from hfpn_studio.formats.sbml.annotations import annotation_of, biology_of, credit_of, text_of
from hfpn_studio.formats.sbml.events import events_of
from hfpn_studio.formats.sbml.rules import Rules
from hfpn_studio.formats.sbml.symbols import Symbols, about, arguments_of, formula_of, references_of, title_of
from hfpn_studio.formats.sbml.units import UnitLabels
from hfpn_studio.model import (
    Arc,
    Compartment,
    Derived,
    Element,
    Entity,
    Function,
    Net,
    Parameter,
    Process,
    require_valid,
)
from hfpn_studio.model.elements import ArcKind

_MOST_LISTED = 8


def net_of(model: libsbml.Model, name: str) -> Net:
    try:
        net = _Reader(model).net(name)
    except RecursionError:
        raise HfpnError("its functions call each other in a circle, or hundreds deep. Nest fewer calls.") from None
    require_valid(net)
    return net


class _Reader:
    def __init__(self, model: libsbml.Model) -> None:
        self.model, self.symbols = model, Symbols(model)
        self.rules = Rules(model, self.symbols)
        self.units = UnitLabels(model)
        self.elements: list[Element] = []
        self.remarks: dict[str, list[str]] = defaultdict(list)  # each with the ids that it is about
        self.fluxes: dict[str, list[Expr]] = defaultdict(list)  # of amounts, by species
        self.levels: dict[str, str] = {}  # the entities that hold concentrations, by species

    def net(self, name: str) -> Net:
        model, symbols = self.model, self.symbols
        for add, parts in (
            (self.compartment, model.getListOfCompartments()),
            (self.parameter, model.getListOfParameters()),
            (self.species, model.getListOfSpecies()),
            (self.function, model.getListOfFunctionDefinitions()),
            (self.reaction, model.getListOfReactions()),
            (self.constraint, model.getListOfConstraints()),
        ):
            for part in parts:
                with about(part):
                    add(part)
        self.elements += events_of(model, symbols, self.rules, self.levels, self.about)
        done: set[str] = set()
        while pending := [sid for sid in symbols.rates if sid not in done]:
            self.elements += [Derived(symbols.rates[sid], formula_of(self.rate_of(sid))) for sid in pending]
            done.update(pending)
        for sid, own in symbols.names.items():
            if own != sid:
                self.remarks["These ids mean something else in formulas, and were changed"].append(f"{sid} to {own}")
        net = Net(model.getName() or model.getId() or name, description=self.description())
        net.time_unit, net.annotation = self.units.time, annotation_of(model, with_notes=False)
        for element in self.elements:
            net.put(element)
        return net

    def description(self) -> str:
        paragraphs = []
        for remark, ids in self.remarks.items():
            more = f" and {len(ids) - _MOST_LISTED:,} more" if ids[_MOST_LISTED:] else ""
            paragraphs.append(f"{remark}: {', '.join(ids[:_MOST_LISTED])}{more}.")
        return "\n\n".join(filter(None, [*paragraphs, text_of(self.model.getNotesString()), credit_of(self.model)]))

    def about(self, part: libsbml.SBase, name: str) -> dict[str, Any]:
        """The fields that are only shown."""
        sid = part.getId() if self.symbols.names.get(part.getId()) == name else ""
        label = sid if sid == "time" else " ".join(part.getName().split()) or sid
        fields = {"label": "" if label == name else label, "annotation": annotation_of(part)}
        return fields | ({"unit": unit} if (unit := self.units.of(part)) else {})

    def quantity(self, kind: Any, part: libsbml.SBase, value: float | None, default: float) -> None:
        sid, rules = part.getId(), self.rules
        name = self.symbols.names[sid]
        if sid in rules.assigned:
            self.elements.append(Derived(name, formula_of(rules.assigned[sid]), **self.about(part, name)))
            return
        start = rules.starts.get(sid) or self.given(name, value, default)
        rate = formula_of(rules.rates[sid]) if sid in rules.rates else None
        self.elements.append(kind(name, formula_of(start), rate=rate, **self.about(part, name)))

    def given(self, name: str, value: float | None, default: float) -> Expr:
        if value is None:
            taken = "are undefined until you give one" if math.isnan(default) else f"were given {default:g}"
            self.remarks[f"These have no value in the file, and {taken}"].append(name)
        return self.symbols.number(default if value is None else value)

    def compartment(self, space: libsbml.Compartment) -> None:
        is_point = space.getSpatialDimensionsAsDouble() == 0
        size = space.getSize() if space.isSetSize() or space.getLevel() == 1 else 1.0 if is_point else None
        self.quantity(Compartment, space, size, 1.0)
        if isinstance(made := self.elements[-1], Compartment) and isinstance(made.value, float) and made.value <= 0:
            # As a formula, it passes the check that keeps a slip of the hand out of a drawn net.
            self.elements[-1] = replace(made, value=repr(made.value))

    def parameter(self, parameter: libsbml.Parameter) -> None:
        self.quantity(Parameter, parameter, parameter.getValue() if parameter.isSetValue() else None, math.nan)

    def species(self, species: libsbml.Species) -> None:
        sid, symbols, rules = species.getId(), self.symbols, self.rules
        name, space = symbols.names[sid], species.getCompartment()
        size, fields = symbols.stored(space), self.about(species, name)
        fields["compartment"] = symbols.names[space]
        if sid in rules.assigned:
            amount = node("*", rules.assigned[sid], size) if sid in symbols.sized else rules.assigned[sid]
            self.elements.append(Derived(name, formula_of(amount), **fields))
            return
        if sid in rules.starts:
            start = symbols.as_stored(sid, rules.starts[sid])
        elif species.isSetInitialConcentration():
            start = symbols.number(species.getInitialConcentration()) * size
        else:
            start = self.given(name, species.getInitialAmount() if species.isSetInitialAmount() else None, 0.0)
        rate = rules.rates.get(sid)
        if rate is not None and sid in symbols.sized and space in rules.assigned and rules.varies(space):
            # The size may have no derivative, so the concentration is what is stored.
            level = self.levels[sid] = symbols.fresh(f"{sid}_concentration")
            first = start.args[0] if start.op == "*" and start.args[1] is size else start / size
            self.elements.append(Entity(level, formula_of(first), minimum=None, rate=formula_of(rate)))
            self.elements.append(Derived(name, formula_of(symbol(level) * size), **fields))
            return
        if rate is not None and sid in symbols.sized:
            rate = rate * size + symbols.value(sid) * rules.rates.get(space, ZERO)
        fields |= {"boundary": _is_fixed(species), "rate": None if rate is None else formula_of(rate)}
        self.elements.append(Entity(name, formula_of(start), minimum=None, **fields, **biology_of(species)))

    def function(self, function: libsbml.FunctionDefinition) -> None:
        if function.getBody() is None or self.symbols.is_inlined(function):
            return
        given = arguments_of(function)
        spelled = {own: identifier(own) for own in given}
        for own in given:
            if spelled[own] != own or own in ("time", "pi", "inf", "nan"):
                spelled[own] = f"{own}_"
                while spelled[own] in given:
                    spelled[own] += "_"
        body = self.symbols.tree(function.getBody(), {own: symbol(name) for own, name in spelled.items()})
        name = self.symbols.names[function.getId()]
        self.elements.append(
            Function(name, tuple(spelled[own] for own in given), formula_of(body), annotation_of(function))
        )

    def constraint(self, constraint: libsbml.Constraint) -> None:
        if constraint.isSetMath():
            name = self.symbols.fresh(constraint.getIdAttribute() or "constraint")
            label = " ".join(text_of(constraint.getMessageString()).split())
            formula = formula_of(self.symbols.tree(constraint.getMath()))
            self.elements.append(
                Derived(name, formula, label=label, annotation=annotation_of(constraint), constraint=True)
            )
            self.remarks["A run is valid only while these constraints are 1, and goes on if one is not"].append(name)

    def reaction(self, reaction: libsbml.Reaction) -> None:
        sid, symbols, law = reaction.getId(), self.symbols, reaction.getKineticLaw()
        if reaction.isSetFast() and reaction.getFast():
            raise HfpnError(
                "it is a fast reaction, held at equilibrium, and those cannot be run here. "
                'Give it large rate constants, and remove fast="true".'
            )
        if law is None or not law.isSetMath():
            self.remarks["These reactions have no rate law in the file, and were given the rate 0"].append(sid)
        local = {own.getId(): self.local(sid, own) for own in _local_parameters(law)}
        rate = symbols.tree(law.getMath(), local) if law is not None and law.isSetMath() else ZERO
        weights: dict[tuple[ArcKind, str], Expr] = {}
        for position, reference in enumerate(references_of(reaction)):
            species = symbols.part(reference.getSpecies(), libsbml.Species)
            weight, is_input = self.weight(reference, species), position < reaction.getNumReactants()
            if weight.op == "number" and weight.value < 0:
                weight, is_input = number(-weight.value), not is_input
            own = species.getId()
            if not _is_fixed(species):
                if own in self.rules.assigned or own in self.rules.rates:
                    raise HfpnError(f"it moves {title_of(species)}, which a rule sets. Make that a boundary species.")
                self.fluxes[own].append((-weight if is_input else weight) * symbols.stored(sid))
            if own in self.rules.assigned or own in self.levels:
                weights["modifier", own] = ONE
                continue
            kind: ArcKind = "input" if is_input else "output"
            before = weights.get((kind, own), ZERO)
            weights[kind, own] = (
                number(before.value + weight.value) if before.op == weight.op == "number" else before + weight
            )
        for reference in reaction.getListOfModifiers():
            own = symbols.part(reference.getSpecies(), libsbml.Species).getId()
            if ("input", own) not in weights and ("output", own) not in weights:
                weights["modifier", own] = ONE
        arcs = tuple(Arc(kind, symbols.names[own], formula_of(weight)) for (kind, own), weight in weights.items())
        name = symbols.names[sid]
        self.elements.append(
            Process(name, rate=formula_of(rate), arcs=arcs, reaction=True, **self.about(reaction, name))
        )

    def local(self, reaction: str, parameter: libsbml.Parameter) -> Expr:
        name = self.symbols.fresh(f"{reaction}_{parameter.getId()}")
        value = self.given(name, parameter.getValue() if parameter.isSetValue() else None, math.nan)
        self.elements.append(Parameter(name, formula_of(value), **self.about(parameter, name)))
        return symbol(name)

    def weight(self, reference: libsbml.SpeciesReference, species: libsbml.Species) -> Expr:
        symbols, sid = self.symbols, reference.getId()
        given = reference.getStoichiometry() if reference.getLevel() < 3 or reference.isSetStoichiometry() else None
        if reference.isSetStoichiometryMath() and reference.getStoichiometryMath().isSetMath():
            weight = symbols.tree(reference.getStoichiometryMath().getMath())
        elif sid and reference.getLevel() > 2:
            self.quantity(Parameter, reference, given, 1.0)
            weight = symbols.stored(sid)
        elif given is None:
            self.remarks["These have no stoichiometry in some reaction, and were given 1"].append(species.getId())
            weight = ONE
        else:
            weight = symbols.number(given / (reference.getDenominator() or math.nan))
        if factor := species.getConversionFactor() or self.model.getConversionFactor():
            symbols.part(factor, libsbml.Parameter)
            return weight * symbols.stored(factor)
        return weight

    def rate_of(self, sid: str) -> Expr:
        symbols, rules = self.symbols, self.rules
        if sid in rules.rates:
            return rules.rates[sid]
        space = symbols.sized.get(sid)
        if ruled := next((own for own in (sid, space) if own in rules.assigned and rules.varies(own)), None):
            raise HfpnError(
                f"rateOf({sid}) is not allowed, since an assignment rule sets {ruled!r}. Write the rate out."
            )
        change = total(self.fluxes[sid])
        if space is None:
            return change
        return (change - symbols.value(sid) * rules.rates.get(space, ZERO)) / symbols.stored(space)


def _is_fixed(species: libsbml.Species) -> bool:
    return species.getBoundaryCondition() or species.getConstant()


def _local_parameters(law: libsbml.KineticLaw | None) -> list[libsbml.Parameter]:
    if law is None:
        return []
    return list(law.getListOfLocalParameters() if law.getLevel() > 2 else law.getListOfParameters())
