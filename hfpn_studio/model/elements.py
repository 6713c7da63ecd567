"""The immutable parts of a net. Formulas are kept as the user wrote them, so a broken one can be saved."""

from typing import Literal, NamedTuple

from hfpn_studio.model.waveforms import Waveform
from hfpn_studio.priors import Prior
from hfpn_studio.records import Record

Formula = float | str

EntityKind = Literal["continuous", "discrete", "generic"]
ProcessKind = Literal["continuous", "discrete", "stochastic", "generic"]
ArcKind = Literal["input", "output", "activator", "inhibitor", "modifier"]


class Annotation(Record, frozen=True):
    """What an imported file says about an element or a net. No simulation or fit reads it.

    `sbo` is a term of the Systems Biology Ontology. Each of the `terms` is a MIRIAM qualifier, such as
    "bqbiol:is", with the addresses of the database entries that it relates to.
    """

    sbo: str = ""
    terms: tuple[tuple[str, tuple[str, ...]], ...] = ()
    notes: str = ""


class Element(Record, frozen=True):
    """Anything with a name. The name is free text and unique in its net; `label` is drawn in its place."""

    name: str

    @property
    def title(self) -> str:
        """How messages refer to the element."""
        return f"{type(self).__name__} {self.name!r}"


class Entity(Element, frozen=True):
    """An amount (continuous), a count of tokens (discrete), or a value that events assign (generic).

    Arcs do not move a `boundary` entity. `rate` is a rate rule: a flow of its own, outside any process.
    `genes` lists the names under which tables may hold its measurements.
    """

    value: Formula
    kind: EntityKind = "continuous"
    prior: Prior | None = None
    minimum: float | None = 0.0
    maximum: float | None = None
    boundary: bool = False
    compartment: str | None = None
    rate: Formula | None = None
    role: str = ""
    genes: tuple[str, ...] = ()
    unit: str = ""
    label: str = ""
    annotation: Annotation | None = None


class Parameter(Element, frozen=True):
    """A constant, unless a rate rule or an event changes it. A formula is evaluated once, at time 0."""

    value: Formula
    prior: Prior | None = None
    rate: Formula | None = None
    unit: str = ""
    label: str = ""
    annotation: Annotation | None = None


class Compartment(Element, frozen=True):
    """A space whose size, `value`, turns the amounts in it into concentrations."""

    value: Formula
    prior: Prior | None = None
    rate: Formula | None = None
    unit: str = ""
    label: str = ""
    annotation: Annotation | None = None


class Derived(Element, frozen=True):
    """A named formula that holds at all times. A `constraint` is a condition under which the model is valid."""

    formula: Formula
    compartment: str | None = None
    unit: str = ""
    label: str = ""
    annotation: Annotation | None = None
    constraint: bool = False


class Function(Element, frozen=True):
    """A formula of its arguments, called by name from other formulas."""

    arguments: tuple[str, ...]
    formula: Formula
    annotation: Annotation | None = None


class Signal(Element, frozen=True):
    """An input that depends on time alone."""

    waveform: Waveform
    unit: str = ""
    label: str = ""
    annotation: Annotation | None = None


class Note(Element, frozen=True):
    """Free text on the drawing."""

    text: str


class Arc(Record, frozen=True):
    """Links a process to an entity. `value` is a weight, or a threshold on an activator or inhibitor."""

    kind: ArcKind
    entity: str
    value: Formula = 1.0


class ArcKey(NamedTuple):
    """Tells an arc from all others in its net."""

    process: str
    kind: ArcKind
    entity: str


class Process(Element, frozen=True):
    """A flow (continuous), a timed firing (discrete), a random firing (stochastic) or an event (generic).

    An event makes its `assignments`, `delay` after its `condition` turns true. `true_before_start` is the
    condition's value before time 0. A `persistent` event fires even if the condition falls during the
    delay. `evaluate_at` says when the assigned values are computed. A continuous process that is a `reaction`
    fires one event at a time in an exact stochastic simulation.
    """

    kind: ProcessKind = "continuous"
    rate: Formula | None = None
    arcs: tuple[Arc, ...] = ()
    delay: Formula = 0.0
    priority: Formula = 0.0
    condition: Formula | None = None
    assignments: dict[str, Formula] = {}  # noqa: RUF012 (msgspec copies an empty default)
    true_before_start: bool = False
    persistent: bool = True
    evaluate_at: Literal["trigger", "firing"] = "trigger"
    label: str = ""
    reaction: bool = False
    annotation: Annotation | None = None

    def formulas(self) -> list[tuple[str, Formula]]:
        """Each formula, with the words that a message uses for it."""
        own = {"rate": self.rate, "delay": self.delay, "priority": self.priority, "condition": self.condition}
        return [
            *((field, formula) for field, formula in own.items() if formula is not None),
            *((f"{arc.kind} arc of {arc.entity!r}", arc.value) for arc in self.arcs),
            *((f"assignment to {target!r}", formula) for target, formula in self.assignments.items()),
        ]


Quantity = Entity | Parameter | Compartment  # what has a value of its own, and can be set or estimated
