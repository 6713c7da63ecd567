"""A hybrid functional Petri net."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import asdict, replace

from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.expressions import identifier, parse
from hfpn_studio.expressions.functions import BUILTINS, CONSTANTS
from hfpn_studio.model.elements import (
    Annotation,
    Compartment,
    Derived,
    Element,
    Entity,
    EntityKind,
    Formula,
    Function,
    Note,
    Parameter,
    Process,
    ProcessKind,
    Quantity,
    Signal,
)
from hfpn_studio.model.references import Renaming, mentioned_by
from hfpn_studio.model.waveforms import Waveform
from hfpn_studio.notebook import Displayed
from hfpn_studio.priors import Prior
from hfpn_studio.records import as_finite, build

E = TypeVar("E", bound=Element)

Arcs = Mapping[str, Formula]

_key_of = lru_cache(maxsize=1 << 16)(identifier)


class Net(Displayed):
    """Named elements, in the order they were added. `step`, if set, is part of the model.

    Elements may refer to names that are added later; the net is checked as a whole before it runs.
    """

    def __init__(
        self,
        name: str = "net",
        *,
        step: float | None = None,
        time_unit: str = "",
        description: str = "",
        annotation: Annotation | None = None,
    ) -> None:
        self.revision = 0  # counts every edit
        self.structure_revision = 0  # counts those that did more than replace one value by another
        self.name = name
        self.step = step
        self.time_unit = time_unit
        self.description = description
        self.annotation = annotation
        self._elements: dict[str, Element] = {}  # by identifier

    def __setattr__(self, field: str, value: object) -> None:
        super().__setattr__(field, value)
        if field in ("name", "step", "time_unit", "description", "annotation"):
            self.revision += 1

    def add_entity(
        self,
        name: str,
        value: Formula = 0.0,
        *,
        kind: EntityKind = "continuous",
        prior: Prior | None = None,
        **fields: Any,
    ) -> Entity:
        """Add an entity with an initial value. `fields` are the other fields of `Entity`."""
        if kind == "generic":
            fields.setdefault("minimum", None)
        if isinstance(fields.get("genes"), str):
            fields["genes"] = [fields["genes"]]
        return self._add(Entity, name, value=_formula(value), kind=kind, prior=prior, **fields)

    def add_parameter(self, name: str, value: Formula, *, prior: Prior | None = None, **fields: Any) -> Parameter:
        """Add a parameter. A prior marks its value as unknown."""
        return self._add(Parameter, name, value=_formula(value), prior=prior, **fields)

    def add_compartment(self, name: str, size: Formula = 1.0, **fields: Any) -> Compartment:
        """Add a size, by which `[name]` of an entity in it is a concentration."""
        return self._add(Compartment, name, **{"value": size} | fields)

    def add_derived(self, name: str, formula: Formula, **fields: Any) -> Derived:
        """Add a formula that holds at all times."""
        return self._add(Derived, name, formula=formula, **fields)

    def add_function(self, name: str, arguments: Sequence[str], formula: Formula, **fields: Any) -> Function:
        """Add a function for other formulas to call."""
        return self._add(Function, name, arguments=arguments, formula=formula, **fields)

    def add_signal(self, name: str, waveform: Waveform, **fields: Any) -> Signal:
        """Add an input that follows time: a `Pulse`, `LightDark` or `Tabulated`."""
        return self._add(Signal, name, waveform=waveform, **fields)

    def add_note(self, name: str, text: str) -> Note:
        """Add text to the drawing."""
        return self._add(Note, name, text=text)

    def add_process(
        self,
        name: str,
        *,
        kind: ProcessKind = "continuous",
        rate: Formula | None = None,
        inputs: Arcs | None = None,
        outputs: Arcs | None = None,
        activators: Arcs | None = None,
        inhibitors: Arcs | None = None,
        **fields: Any,
    ) -> Process:
        """Add a process. `inputs` and `outputs` map entities to weights, the other two to thresholds.

        A continuous or stochastic process takes `rate`, a discrete one `delay` and `priority`, and a
        generic one `condition`, `assignments` and the other fields of `Process`.
        """
        arcs = []
        given = {"input": inputs, "output": outputs, "activator": activators, "inhibitor": inhibitors}
        if "arcs" in fields:
            raise HfpnError(f"Process {name!r}: give its arcs as inputs=, outputs=, activators= or inhibitors=.")
        for arc_kind, entities in given.items():
            if not isinstance(entities, Mapping | None):
                raise HfpnError(f"Process {name!r}: give {arc_kind}s as a dictionary, such as {{'mRNA': 1}}.")
            arcs += [{"kind": arc_kind, "entity": e, "value": value} for e, value in (entities or {}).items()]
        if isinstance(fields.get("assignments"), Mapping):
            fields["assignments"] = {target: _formula(value) for target, value in fields["assignments"].items()}
        return self._add(Process, name, kind=kind, rate=rate, arcs=arcs, **fields)

    def _add(self, element_type: type[E], name: str, /, **fields: Any) -> E:
        element = _checked(element_type, name=name, **fields)
        if name in self:
            raise HfpnError(f"{element.title}: the net already has {self[name].title}. Choose another name.")
        self.put(element)
        return element

    def put(self, element: Element) -> None:
        """Add an element, or replace the one of the same name, without reading its formulas."""
        key = _key_of(element.name)
        if not element.name.strip() or key == "time":
            raise HfpnError(f"{element.title}: a name cannot be blank or 'time'. Choose another name.")
        old = self._elements.get(key)
        if old is not None and old.name != element.name:
            raise HfpnError(f"{element.title}: formulas spell it {key}, as they do {old.title}. Rename one.")
        self._elements[key] = element
        self.revision += 1
        self.structure_revision += not same_but_for_value(old, element)

    def edit(self, name: str, /, **changes: Any) -> None:
        """Change fields of an element: `net.edit("k", value=2.0, prior=None)`."""
        if "name" in changes:
            raise HfpnError(
                f"{self[name].title}: edit cannot rename. Use rename, or set label= to change what is drawn."
            )
        if "value" in changes:
            changes["value"] = _formula(changes["value"])
        self.put(_checked(type(self[name]), **asdict(self[name]) | changes))

    def rename(self, names: Mapping[str, str]) -> Renaming:
        """Give elements new names, `{old: new}`, in every formula and arc too. If one is refused, none is given."""
        if not isinstance(names, Mapping) or not all(isinstance(new, str) for new in names.values()):
            raise HfpnError("Give the names as a dictionary, such as {'old': 'new'}.")
        renaming, renamed = Renaming(self, names), Net()
        for old, new in renaming.names.items():
            self._require_no_capture(self[old], identifier(new))
        for element in self:
            changed = renaming.element(element)
            if changed.name in renamed and renamed[changed.name].name == changed.name:
                raise HfpnError(f"The net already has an element named {changed.name!r}. Choose another name.")
            renamed.put(changed)
        self._elements = renamed._elements
        self.revision += 1
        self.structure_revision += 1
        return renaming

    def _require_no_capture(self, element: Element, spelling: str) -> None:
        """A new name must not change what any formula means."""
        called, old = isinstance(element, Function), identifier(element.name)
        built_in = spelling in BUILTINS if called else spelling in CONSTANTS
        for other in self if spelling != old else ():
            if built_in and (spelling, called) in mentioned_by(other):
                raise HfpnError(f"{other.title} uses the built-in {spelling}. Choose another name.")
            if not called and spelling in getattr(other, "arguments", ()) and (old, False) in mentioned_by(other):
                raise HfpnError(f"{other.title} has an argument named {spelling}. Choose another name.")

    def remove(self, name: str) -> None:
        """Remove an element. What still refers to it is a fault when the net is checked."""
        del self._elements[identifier(self[name].name)]
        self.revision += 1
        self.structure_revision += 1

    def set_values(self, values: Mapping[str, float]) -> None:
        """Set parameters, compartment sizes and initial values. If one is refused, none is set."""
        if not isinstance(values, Mapping):
            raise HfpnError("Give the values as a dictionary, such as {'k': 2.0}.")
        for name, value in values.items():
            if as_finite(value) is None:
                raise HfpnError(f"{self.quantity(name).title}: {value!r} is not a finite number. Give one.")
        for element in [replace(self.quantity(name), value=float(value)) for name, value in values.items()]:
            self.put(element)

    def quantity(self, name: str) -> Quantity:
        element = self[name]
        if not isinstance(element, Quantity):
            raise HfpnError(f"{element.title} has no value to set. Name a parameter, entity or compartment.")
        return element

    def find(self, name: str) -> Element | None:
        """The element with this name or identifier."""
        if not isinstance(name, str):
            return None
        element = self._elements.get(name)
        if element is None:
            element = self._elements.get(_key_of(name))
            return element if element is not None and element.name == name else None
        return element

    @property
    def called_time(self) -> Element | None:
        """What had the id `time` in an imported file. It answers to that everywhere but in formulas."""
        element = self._elements.get("time_")
        return element if getattr(element, "label", "") == "time" else None

    def __getitem__(self, name: str) -> Element:
        element = self.find(name) or (self.called_time if isinstance(name, str) and name == "time" else None)
        if element is None:
            hint = did_you_mean(name, (element.name for element in self)) or " Check the spelling."
            raise HfpnError(f"Net {self.name!r} has nothing named {name!r}.{hint}")
        return element

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def __iter__(self) -> Iterator[Element]:
        return iter(self._elements.values())

    def all(self, element_type: type[E]) -> dict[str, E]:
        """The elements of one type, by name."""
        return {element.name: element for element in self if isinstance(element, element_type)}

    @property
    def entities(self) -> dict[str, Entity]:
        """By name."""
        return self.all(Entity)

    @property
    def parameters(self) -> dict[str, Parameter]:
        """By name."""
        return self.all(Parameter)

    @property
    def processes(self) -> dict[str, Process]:
        """By name."""
        return self.all(Process)

    @property
    def quantities(self) -> dict[str, Quantity]:
        """Entities, parameters and compartments: all that can be set or estimated."""
        return {element.name: element for element in self if isinstance(element, Quantity)}

    def copy(self, name: str | None = None) -> Net:
        """An independent net with the same elements."""
        twin = Net(name or self.name, step=self.step, time_unit=self.time_unit, description=self.description)
        twin.annotation, twin._elements = self.annotation, dict(self._elements)
        return twin

    def same_as(self, other: Net) -> bool:
        """Whether the two would be saved alike."""
        fields = ("name", "step", "time_unit", "description", "annotation", "_elements")
        alike = all(getattr(self, field) == getattr(other, field) for field in fields)
        return alike and list(self._elements) == list(other._elements)

    __copy__ = copy  # the default would share the elements but not the count of edits

    def __repr__(self) -> str:
        counts = len(self.entities), len(self.processes), len(self.parameters)
        return "<Net {!r}: {} entities, {} processes, {} parameters>".format(self.name, *counts)


def _formula(value: Formula) -> Formula:
    return float(value) if isinstance(value, bool | np.bool_) else value


def formulas_of(element: Element) -> list[tuple[str, Formula]]:
    """Each formula of an element, with the words that a message uses for it."""
    if isinstance(element, Process):
        return element.formulas()
    fields = ((field, getattr(element, field, None)) for field in ("value", "rate", "formula"))
    return [(field, formula) for field, formula in fields if formula is not None]


def _checked(element_type: type[E], /, **fields: Any) -> E:
    """An element whose fields have the right types and whose formulas can be read."""
    for bound, unbounded in (("minimum", -math.inf), ("maximum", math.inf)):
        if fields.get(bound) == unbounded:
            fields[bound] = None
    element = build(element_type, f"{element_type.__name__} {fields['name']!r}", **fields)
    for field, formula in formulas_of(element):
        try:
            if isinstance(formula, str):
                parse(formula)
            elif not math.isfinite(formula):
                raise HfpnError(f"{formula} is not a finite number. Give one.")
        except HfpnError as error:
            raise HfpnError(f"{element.title}, {field}: {error}") from None
    return element


def same_but_for_value(old: Element | None, new: Element) -> bool:
    if not (isinstance(old, Quantity) and isinstance(new, Quantity)):
        return False
    numeric = isinstance(old.value, float) and isinstance(new.value, float)
    return numeric and replace(old, value=new.value) == new
