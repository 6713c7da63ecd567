"""A net as an SBML model."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

import libsbml

from hfpn_studio.expressions import Expr, as_tree, symbol_of, to_text
from hfpn_studio.expressions.signs import Sign, sign_of
from hfpn_studio.expressions.tree import ONE, ZERO, larger, node, postorder, select
from hfpn_studio.formats.sbml import units
from hfpn_studio.formats.sbml.annotations import annotate, attribute, xhtml
from hfpn_studio.formats.sbml.bounds import Bounds, Flow, gain, limited_rates, moves_of
from hfpn_studio.formats.sbml.drafts import Draft
from hfpn_studio.formats.sbml.firings import write_firings
from hfpn_studio.formats.sbml.notation import gate_of, storable
from hfpn_studio.model import (
    Compartment,
    Derived,
    Entity,
    Formula,
    Function,
    Net,
    Parameter,
    Process,
    Quantity,
    Signal,
    arcs_of,
    require_valid,
)
from hfpn_studio.model.net import formulas_of
from hfpn_studio.model.references import references, users

_DISCRETE_FRAMEWORK = "SBO:0000063"


class Writer:
    """`draft` is the finished model, and `bounds.acting` the entities whose bounds are part of its formulas."""

    def __init__(self, net: Net) -> None:
        require_valid(net)
        self.net, self.draft, self.bounds = net, Draft(net), Bounds(net)
        self._model, self._used = self.draft.model, users(net)
        self._species = {
            own.name: own for own in net if isinstance(own, Entity) or (isinstance(own, Derived) and own.compartment)
        }
        self._spaces = {net[own.compartment].name for own in self._species.values() if own.compartment}
        self._everywhere = ""
        self.draft.notation.concentrations = self._concentrations()
        self._describe()
        functions = net.all(Function)
        calls = {name: [o.name for o in references(net, own) if o.name in functions] for name, own in functions.items()}
        for name in TopologicalSorter(calls).static_order():
            self.draft.present(definition := self._model.createFunctionDefinition(), functions[name])
            definition.setMath(self.draft.notation.function(functions[name]))
        flows = self._flows()
        rates = {name: flow.rate for name, flow in flows.items()} | self._propensities()
        rates |= limited_rates(self.draft, self.bounds, flows)
        for element in net:
            if isinstance(element, Quantity | Derived | Signal):
                self._variable(element)
        self._changes(rates)
        write_firings(self.draft, self.bounds)

    def _describe(self) -> None:
        net, model = self.net, self._model
        model.setId(self.draft.notation.fresh(net.name))
        model.setName(attribute(net.name))
        annotate(model, net.annotation)
        if net.description.strip():
            model.setNotes(xhtml(net.description, "notes"))
        kinds = {process.kind for process in net.processes.values()}
        if "stochastic" in kinds and "continuous" not in kinds and not model.isSetSBOTerm():
            model.setSBOTerm(_DISCRETE_FRAMEWORK)
        if unit := units.define(model, net.time_unit):
            model.setTimeUnits(unit)

    def _concentrations(self) -> set[str]:
        """The species that no formula reads as an amount. In a changing space, only reactions may change them."""
        net, amounts = self.net, set[str | None]()
        for element in net:
            trees = [as_tree(formula) for _, formula in formulas_of(element)]
            trees += [gate_of(element)] if isinstance(element, Process) else []
            read = (net.find(part.value) for part in postorder(*trees) if part.op == "symbol")
            amounts.update(own.name for own in read if own)
        return {
            name
            for name, own in self._species.items()
            if own.compartment and name not in amounts and getattr(own, "kind", "") != "discrete"
            if self._is_constant(symbol_of(own.compartment).value)
            or not (getattr(own, "rate", None) is not None or name in self.bounds.assigned)
            if self.bounds.range_of(symbol_of(own.compartment).value).high > 0
        }

    def _is_constant(self, formula: Formula) -> bool:
        return self.bounds.changing.isdisjoint(postorder(self.bounds.resolved(formula)))

    def _flows(self) -> dict[str, Flow]:
        flows = {}
        for element in self.net:
            if isinstance(element, Process) and element.kind == "continuous":
                moves = moves_of(self.net, element).items()
                gains = {name: gain(as_tree(take), as_tree(give)) for name, (take, give) in moves if take != give}
                flows[element.name] = Flow(_gated(element), gains)
            elif isinstance(element, Quantity) and element.rate is not None:
                flows[element.name] = Flow(as_tree(element.rate), {element.name: ONE})
        return flows

    def _propensities(self) -> dict[str, Expr]:
        rates = {}
        for name, process in self.net.processes.items():
            if process.kind == "stochastic":
                plain, possible = _gated(process), self.bounds.possible(process)
                may_be_negative = self.bounds.range_of(symbol_of(name).value).low < 0
                if name in self._used and (may_be_negative or possible is not ONE):
                    plain = self.draft.derived(self.draft.extra(name, "unlimited"), plain)
                    self.draft.notation.meanings[name] = plain
                rates[name] = select(possible, larger(plain, ZERO) if may_be_negative else plain, 0)
        return rates

    def _variable(self, element: Quantity | Derived | Signal) -> None:
        draft, model, name = self.draft, self._model, element.name
        sid = draft.ids[name]
        if name in self._species:
            part = self._new_species(self._species[name])
        elif isinstance(element, Compartment) or name in self._spaces:
            part = self._new_compartment()
        elif isinstance(element, Derived) and element.constraint and name not in self._used:
            constraint = model.createConstraint()
            constraint.setMath(draft.notation.math(as_tree(element.formula), is_truth=True))
            draft.present(constraint, element)
            if element.label:
                constraint.setMessage(xhtml(element.label, "message"))
            return
        else:
            part = model.createParameter()
        draft.present(part, element)
        part.setConstant(isinstance(element, Parameter | Compartment) and self._is_constant(symbol_of(name).value))
        if isinstance(element, Signal):
            draft.rule(sid, element.waveform.expression(as_tree))
        elif isinstance(element, Derived):
            draft.rule(sid, draft.as_symbol(name, as_tree(element.formula)))
        elif not isinstance(element, Entity):
            draft.start(part.setValue if isinstance(element, Parameter) else part.setSize, sid, as_tree(element.value))
        elif isinstance(element.value, float):
            part.setInitialAmount(storable(element.value))
        elif element.compartment and (level := draft.per_size(name, as_tree(element.value))).op == "number":
            part.setInitialConcentration(storable(level.value))
        else:
            draft.start(part.setInitialAmount, sid, draft.as_symbol(name, as_tree(element.value)))

    def _new_compartment(self) -> libsbml.Compartment:
        space = self._model.createCompartment()
        space.setSpatialDimensions(3)
        return space

    def _new_species(self, element: Entity | Derived) -> libsbml.Species:
        if not element.compartment and not self._everywhere:
            space, self._everywhere = self._new_compartment(), self.draft.notation.fresh("cell")
            space.setId(self._everywhere)
            space.setSize(1.0)
            space.setConstant(True)
        species, space = self._model.createSpecies(), element.compartment
        species.setCompartment(self.draft.ids[self.net[space].name] if space else self._everywhere)
        species.setHasOnlySubstanceUnits(element.name not in self.draft.notation.concentrations)
        species.setBoundaryCondition(getattr(element, "boundary", True))
        return species

    def _changes(self, rates: dict[str, Expr]) -> None:
        net, draft, drawn = self.net, self.draft, arcs_of(self.net)
        moved = {arc.entity for name in rates for arc in drawn.get(name, ()) if arc.kind in ("input", "output")}
        for name, rate in rates.items():
            element = net[name]
            if isinstance(element, Process):
                reaction = self._model.createReaction()
                draft.present(reaction, element)
                linked = [net[arc.entity].name for arc in element.arcs]
                for (kind, entity), weight in self._weights(element).items():
                    self._reference(reaction, kind, entity, weight, element)
                self._law(reaction, rate, linked, self._is_reversible(element))
            elif name in moved and isinstance(element, Entity) and not element.boundary:
                # No species may have both a rate rule and reactions.
                reaction = self._model.createReaction()
                reaction.setId(draft.extra(name, "rate_rule"))
                self._reference(reaction, "output", name, 1.0, Process(name))
                self._law(reaction, rate, [], True)
            else:
                draft.rule(draft.ids[name], draft.as_symbol(name, rate), is_rate=True)

    def _weights(self, process: Process) -> dict[tuple[str, str], Formula]:
        """Changing weights of one entity on both sides are netted, since libRoadRunner fails on them."""
        arcs = (arc for arc in process.arcs if arc.kind in ("input", "output"))
        weights: dict[tuple[str, str], Formula] = {(arc.kind, self.net[arc.entity].name): arc.value for arc in arcs}
        for name in [name for kind, name in weights if kind == "input" and ("output", name) in weights]:
            take, give = weights["input", name], weights["output", name]
            if any(isinstance(own, str) and not self._is_constant(own) for own in (take, give)):
                del weights["input", name]
                weights["output", name] = to_text(node("-", as_tree(give), as_tree(take)))
        return weights

    def _is_reversible(self, process: Process) -> bool:
        """Whether the law itself has a backward term, as it would be read if no amount or constant were negative."""
        if process.kind != "continuous":
            return False
        rate = self.bounds.scope.meaning(process)
        return Sign.MINUS in sign_of(rate, lambda own: Sign.MINUS if self.bounds.ranges[own].high < 0 else Sign.PLUS)

    def _reference(self, reaction: libsbml.Reaction, kind: str, name: str, weight: Formula, owner: Process) -> None:
        draft = self.draft
        reference = reaction.createReactant() if kind == "input" else reaction.createProduct()
        reference.setSpecies(draft.ids[name])
        reference.setConstant(is_constant := isinstance(weight, float) or self._is_constant(weight))
        if isinstance(weight, float):
            reference.setStoichiometry(storable(weight))
            return
        reference.setId(sid := draft.extra(owner.name, f"{kind}_{draft.ids[name]}"))
        if is_constant:
            draft.start(reference.setStoichiometry, sid, as_tree(weight))
        else:
            draft.rule(sid, select(gate_of(owner), as_tree(weight), 0))  # a gate may keep it from being undefined

    def _law(self, reaction: libsbml.Reaction, rate: Expr, linked: Iterable[str], is_reversible: bool) -> None:
        reaction.setReversible(is_reversible)
        reaction.createKineticLaw().setMath(self.draft.notation.math(rate))
        named = [*linked, *self.draft.notation.read_by(rate)]
        for sid in dict.fromkeys(self.draft.ids[name] for name in named if name in self._species):
            if reaction.getReactant(sid) is None and reaction.getProduct(sid) is None:
                reaction.createModifier().setSpecies(sid)


def _gated(process: Process) -> Expr:
    return select(gate_of(process), as_tree(process.rate or 0.0), 0)
