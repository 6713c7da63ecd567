"""What sets and changes each of a model's variables."""

import libsbml

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, names_in
from hfpn_studio.expressions.tree import TIME
from hfpn_studio.formats.sbml.symbols import Symbols, about, title_of


class Rules:
    """The formulas by the ids that they are for, in SBML's terms: most species are concentrations there."""

    def __init__(self, model: libsbml.Model, symbols: Symbols) -> None:
        self._symbols = symbols
        self.assigned: dict[str, Expr] = {}
        self.rates: dict[str, Expr] = {}
        self.starts: dict[str, Expr] = {}
        for rule in model.getListOfRules():
            if not rule.isAlgebraic():
                self._add(rule, rule.getVariable(), self.rates if rule.isRate() else self.assigned, self.rates)
            elif rule.isSetMath():
                raise HfpnError(
                    f"it has the algebraic rule 0 = {libsbml.formulaToL3String(rule.getMath()):.100}, and those cannot "
                    "be run here. Solve it for its variable, and make it an assignment rule."
                )
        for start in model.getListOfInitialAssignments():
            self._add(start, start.getSymbol(), self.starts, self.starts)
        events = model.getListOfEvents()
        self.set_by_events = {own.getVariable() for event in events for own in event.getListOfEventAssignments()}

    def _add(self, rule: libsbml.SBase, sid: str, formulas: dict[str, Expr], rivals: dict[str, Expr]) -> None:
        if not rule.isSetMath():
            return
        with about(rule):
            variable = self._symbols.variable(sid)
            if sid in self.assigned or sid in rivals or (formulas is self.assigned and sid in self.starts):
                raise HfpnError(f"{title_of(variable)} is already set by a rule or an assignment. Remove one.")
            formulas[sid] = self._symbols.tree(rule.getMath())

    def behind(self, sid: str) -> list[str]:
        """The id, and all that it reads through assignment rules. Time is among them as it is spelled."""
        queue = [sid]
        for own in queue:
            names = names_in(self.assigned[own]) if own in self.assigned else []
            queue += [name for name in names if name not in queue and name not in ("true", "false", "pi")]
        return queue

    def varies(self, sid: str) -> bool:
        """False only if it is sure to keep its first value."""
        return any(
            own in self.rates
            or own in self.set_by_events
            or own == TIME.value
            or not isinstance(self._symbols.parts.get(own), libsbml.Parameter | libsbml.Compartment)
            for own in self.behind(sid)
        )
