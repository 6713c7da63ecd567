"""SBML's events as generic processes."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import libsbml

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import Expr, number, symbol
from hfpn_studio.expressions.tree import ZERO, node, substitute
from hfpn_studio.formats.sbml.rules import Rules
from hfpn_studio.formats.sbml.symbols import Symbols, about, formula_of, title_of
from hfpn_studio.model import Element, Formula, Parameter, Process


def events_of(
    model: libsbml.Model,
    symbols: Symbols,
    rules: Rules,
    levels: dict[str, str],
    shown: Callable[[libsbml.SBase, str], dict[str, Any]],
) -> list[Element]:
    """`levels` names the entities that hold a species' concentration, and `shown` gives labels and annotations."""
    events = list(model.getListOfEvents())
    reader, elements = _Events(events, symbols, rules, levels), list[Element]()
    for position, event in enumerate(events):
        name = symbols.names.get(event.getId()) or symbols.fresh(f"event_{position + 1}")
        with about(event):
            elements.append(Process(name, "generic", **reader.fields(event, position), **shown(event, name)))
    return elements + reader.conversions()


def _math_of(part: libsbml.SBase | None) -> libsbml.ASTNode | None:
    return None if part is None else part.getMath()


def _assignments(event: libsbml.Event) -> list[libsbml.EventAssignment]:
    return [own for own in event.getListOfEventAssignments() if own.isSetMath()]


class _Events:
    """A concentration becomes an amount by its compartment's size just after the firing.

    Where that size may not be known when the value is computed, the event leaves the concentration in a parameter,
    and an event that outranks all others converts it. Formulas of events read the parameter in between.
    """

    def __init__(self, events: list[libsbml.Event], symbols: Symbols, rules: Rules, levels: dict[str, str]) -> None:
        self.symbols, self.rules, self.levels = symbols, rules, levels
        self.setters = Counter(own.getVariable() for event in events for own in _assignments(event))
        self.waiting: dict[str, tuple[str, str]] = {}  # the parameters for the value, and for whether there is one
        for event in events:
            for sid in (own.getVariable() for own in _assignments(event)):
                if sid not in self.waiting and self._size_is_unknown(event, sid):
                    self.waiting[sid] = symbols.fresh(f"{sid}_assigned"), symbols.fresh(f"{sid}_is_assigned")
        self.meanwhile: dict[Expr, Expr] = {}
        for sid, (value, flag) in self.waiting.items():
            self.meanwhile[symbols.value(sid)] = node("if", symbol(flag), symbol(value), symbols.value(sid))
        # SBML leaves their order open. Ours would be random, where other tools keep that of the file.
        unranked = [event for event in events if _math_of(event.getPriority()) is None]
        self.is_ordered = len(unranked) == len(events) > 1 and (
            max(self.setters.values(), default=0) > 1
            or not all(event.getUseValuesFromTriggerTime() and _is_persistent(event) for event in events)
        )

    def _size_is_unknown(self, event: libsbml.Event, sid: str) -> bool:
        space = self.symbols.sized.get(sid)
        if space is None or sid in self.levels or not self.rules.varies(space):
            return False
        is_delayed = _math_of(event.getDelay()) is not None and event.getUseValuesFromTriggerTime()
        return is_delayed or space in self.rules.assigned or space in self.setters

    def _tree(self, part: libsbml.SBase | None, default: Expr = ZERO) -> Expr:
        math = _math_of(part)
        return default if math is None else substitute(self.symbols.tree(math), self.meanwhile)

    def fields(self, event: libsbml.Event, position: int) -> dict[str, Any]:
        symbols, trigger, assignments = self.symbols, event.getTrigger(), dict[str, Formula]()
        given = _assignments(event)
        for own in given:
            sid, value = own.getVariable(), self._tree(own)
            variable = symbols.variable(sid)
            if sid in self.rules.assigned:
                raise HfpnError(f"it sets {title_of(variable)}, which an assignment rule sets too. Remove one.")
            if sid in self.waiting:
                assignments |= dict(zip(self.waiting[sid], (formula_of(value), 1.0), strict=True))
            elif sid in self.levels:
                assignments[self.levels[sid]] = formula_of(value)
            else:
                assignments[symbols.names[sid]] = formula_of(symbols.as_stored(sid, value))
        return {
            "condition": formula_of(self._tree(trigger, symbol("false"))),
            "assignments": assignments,
            "delay": formula_of(self._tree(event.getDelay())),
            "priority": formula_of(self._tree(event.getPriority(), number(-position * self.is_ordered))),
            "true_before_start": trigger is None or trigger.getInitialValue(),
            "persistent": _is_persistent(event),
            "evaluate_at": "trigger" if event.getUseValuesFromTriggerTime() else "firing",
        }

    def conversions(self) -> list[Element]:
        symbols, elements = self.symbols, list[Element]()
        for sid, (value, flag) in self.waiting.items():
            assignments = {symbols.names[sid]: formula_of(symbols.as_stored(sid, symbol(value))), flag: 0.0}
            first = formula_of(symbols.constant("inf"))
            name = symbols.fresh(f"assign_{sid}")
            event = Process(name, "generic", condition=f"{flag} > 0", assignments=assignments, priority=first)
            elements += [Parameter(value, 0.0), Parameter(flag, 0.0), event]
        return elements


def _is_persistent(event: libsbml.Event) -> bool:
    return event.getTrigger() is None or event.getTrigger().getPersistent()
