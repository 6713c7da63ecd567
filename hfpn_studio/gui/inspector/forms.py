"""Which fields the inspector shows for a selection, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from hfpn_studio.editing import element_fields as of
from hfpn_studio.editing import process_fields as process
from hfpn_studio.editing import signal_fields as signal
from hfpn_studio.editing.fields import Field, Subject, Target, subject_at
from hfpn_studio.editing.parts import arc_at
from hfpn_studio.editing.rate_laws import parameters_of
from hfpn_studio.expressions.spelling import mentions
from hfpn_studio.layout import Part
from hfpn_studio.model import (
    Arc,
    ArcKey,
    Compartment,
    Derived,
    Element,
    Entity,
    Function,
    Net,
    Note,
    Parameter,
    Process,
    Signal,
)
from hfpn_studio.model.references import named_in
from hfpn_studio.project import Project, Subnet
from hfpn_studio.records import record_fields

MOST_ROWS = 40  # of parameters or arcs; the tables list them all


class Row(NamedTuple):
    """One field of one or more parts. `subjects` are what the `targets` stand for."""

    key: str
    title: str
    field: Field
    targets: tuple[Target, ...]
    subjects: tuple[Any, ...]
    wide: bool = False


class Tool(NamedTuple):
    """A control that is no field: "law" or "smooth"."""

    key: str
    targets: tuple[Any, ...]


class Section(NamedTuple):
    title: str
    items: list[Row | Tool]
    folded: bool = False

    @property
    def rows(self) -> list[Row]:
        return [item for item in self.items if isinstance(item, Row)]


class _Plan(NamedTuple):
    noun: str
    plural: str
    first: tuple[Field, ...]
    more: tuple[Field, ...] = ()


_PRIOR = (of.PRIOR_SHAPE, *of.PRIOR_NUMBERS)
_RULED = (of.RATE_RULE, of.ANNOTATION)
_PLANS: dict[type, _Plan] = {
    Entity: _Plan(
        "Entity", "entities", (of.NAME, of.ENTITY_KIND, of.INITIAL_VALUE, of.UNIT, of.ROLE, of.GENES, *_PRIOR),
        (of.MINIMUM, of.MAXIMUM, of.COMPARTMENT, of.BOUNDARY, of.RATE_RULE, of.LABEL, of.ANNOTATION),
    ),
    Process: _Plan(
        "Process", "processes",
        (of.NAME, process.PROCESS_KIND, process.RATE, process.CONDITION, process.DELAY, process.PRIORITY),
        (process.PERSISTENT, process.TRUE_BEFORE_START, process.EVALUATE_AT, process.REACTION, of.LABEL,
         process.INPUTS, process.OUTPUTS, process.ACTIVATORS, process.INHIBITORS, of.ANNOTATION),
    ),
    Parameter: _Plan("Parameter", "parameters", (of.NAME, of.LABEL, of.VALUE, of.UNIT, *_PRIOR), _RULED),
    Compartment: _Plan("Compartment", "compartments", (of.NAME, of.LABEL, of.SIZE, of.UNIT, *_PRIOR), _RULED),
    Derived: _Plan(
        "Derived quantity", "derived quantities", (of.NAME, of.LABEL, of.FORMULA, of.UNIT, of.COMPARTMENT),
        (of.CONSTRAINT, of.ANNOTATION),
    ),
    Function: _Plan("Function", "functions", (of.NAME, of.ARGUMENTS, of.FORMULA), (of.ANNOTATION,)),
    Signal: _Plan(
        "Signal", "signals", (of.NAME, signal.SHAPE, *signal.WAVEFORM_NUMBERS, signal.POINTS, signal.INTERPOLATION),
        (of.UNIT, of.LABEL, of.ANNOTATION),
    ),
    Note: _Plan("Note", "notes", (of.NOTE_TEXT,), (of.NAME,)),
    Arc: _Plan("Arc", "arcs", (process.ARC_KIND, process.WEIGHT, process.THRESHOLD)),
    Subnet: _Plan("Subnet", "subnets", (of.SUBNET_TITLE, of.COLLAPSED)),
    Net: _Plan("Net", "nets", (of.NET_NAME, of.TIME_UNIT, of.STEP, of.DESCRIPTION)),
}  # fmt: skip
_WIDE = {process.RATE, process.CONDITION, of.FORMULA, of.RATE_RULE, of.PRIOR_SHAPE, of.NET_NAME, of.SUBNET_TITLE}
_WIDE |= {of.NOTE_TEXT, of.ANNOTATION, of.DESCRIPTION, signal.POINTS, process.NEW_ASSIGNMENT}
_WIDE |= {process.ARC_KIND, process.WEIGHT, process.THRESHOLD}
_ARC_TITLES = {"input": "Uses {}", "output": "Makes {}", "activator": "On if {} >", "inhibitor": "Off if {} >"}


def form_for(project: Project, selection: Sequence[Part]) -> list[Section]:
    """Several parts are grouped by what they are. If they differ in that, keys start with it, as in entity.value."""
    groups: dict[type, dict[Target, Any]] = {}
    for part in selection or (None,):
        if (subject := subject_at(project, part)) is not None:
            groups.setdefault(type(subject), {})[subject.name if isinstance(subject, Element) else part] = subject
    sections, more = [], list[Row | Tool]()
    for kind, plan in _PLANS.items():
        if members := groups.get(kind):
            prefix = f"{kind.__name__.casefold()}." if len(groups) > 1 else ""
            rows: list[Row | Tool] = [*_rows(plan.first, members, prefix), *_tools(project.net, members)]
            if rows:
                sections.append(Section(_heading(project, plan, members, selection), rows))
            if len(groups) == 1:
                more += _rows(plan.more, members, prefix)
                if len(members) == 1:
                    sections += _dependants(project.net, *next(iter(members.items())))
    return [section for section in (*sections, Section(_more(more), more, folded=True)) if section.items]


def _more(items: list[Row | Tool]) -> str:
    """Names what is folded away and not at its default, so that nothing acts unseen."""
    changed = []
    for row in (item for item in items if isinstance(item, Row)):
        defaults = {own.name: own.default for own in record_fields(row.subjects[0].__class__) if not own.required}
        if row.key in defaults and any(getattr(own, row.key) != defaults[row.key] for own in row.subjects):
            changed.append(row.title.casefold())
    return f"More ({', '.join(changed[:2])}{'…' * (len(changed) > 2)})" if changed else "More"


def _heading(project: Project, plan: _Plan, members: dict[Target, Any], selection: Sequence[Part]) -> str:
    target = next(iter(members))
    if len(members) > 1:
        return f"{len(members):,} {plan.plural}"
    if isinstance(target, ArcKey):
        ends = (target.process, target.entity) if target.kind == "output" else (target.entity, target.process)
        return "Arc from {} to {}".format(*ends)
    return plan.noun + " (an alias of it)" * (len(selection) == 1 and selection[0] in project.layout.aliases)


def _rows(fields: Iterable[Field], members: dict[Target, Any], prefix: str) -> Iterator[Row]:
    targets, subjects = tuple(members), tuple(members.values())
    for field in fields:
        if (field is not of.NAME or len(members) == 1) and all(map(field.applies, subjects)):
            wide = field in _WIDE or (field is of.ENTITY_KIND and len(members) > 1)
            yield Row(prefix + field.key, field.title, field, targets, subjects, wide)


def _tools(net: Net, members: dict[Target, Any]) -> Iterator[Tool]:
    if all(isinstance(own, Process) and process.has_rate(own) for own in members.values()):
        yield Tool("law", tuple(members))
    elif all(isinstance(key, ArcKey) and process.can_smooth(net, key) for key in members):
        yield Tool("smooth", tuple(members))


def _dependants(net: Net, target: Target, subject: Subject) -> Iterator[Section]:
    """What is worth editing in place, though it belongs to other parts."""
    if isinstance(subject, Process):
        name = subject.name
        if process.ASSIGNMENTS.applies(subject):
            fields = [(own, process.assignment(own)) for own in subject.assignments]
            sets: list[Row | Tool] = [Row(f.key, f"{own} =", f, (name,), (subject,), True) for own, f in fields]
            yield Section("New values", [*sets, *_rows([process.NEW_ASSIGNMENT], {name: subject}, "")])
        yield _parameters(parameters_of(net, subject))
        yield Section("Weights and thresholds", [*_arcs(net, subject)][:MOST_ROWS])
    elif isinstance(subject, Arc) and isinstance(target, ArcKey) and subject.kind == "modifier":
        owner = net[target.process]
        assert isinstance(owner, Process)
        yield Section(
            "Its process", [*_rows([process.RATE, process.CONDITION, process.ASSIGNMENTS], {owner.name: owner}, "")]
        )
        yield _parameters(parameters_of(net, owner))
    elif isinstance(subject, Arc):
        named = named_in(net, mentions(subject.value)) if isinstance(subject.value, str) else []
        yield _parameters([own for own in named if isinstance(own, Parameter)])
    elif isinstance(subject, Entity | Derived | Function | Signal):
        yield _parameters(parameters_of(net, subject))


def _parameters(parameters: list[Parameter]) -> Section:
    rows = (Row(f"parameter.{own.name}", own.name, of.VALUE, (own.name,), (own,)) for own in parameters[:MOST_ROWS])
    return Section("Parameters", list(rows))


def _arcs(net: Net, owner: Process) -> Iterator[Row | Tool]:
    ends = ((arc.kind, getattr(net.find(arc.entity), "name", arc.entity)) for arc in owner.arcs)
    for kind, entity in dict.fromkeys(end for end in ends if end[0] != "modifier"):
        key, field = ArcKey(owner.name, kind, entity), process.WEIGHT if "put" in kind else process.THRESHOLD
        arc = arc_at(net, key)
        long = arc is not None and isinstance(arc.value, str) and len(arc.value) > 10
        yield Row(f"{kind}.{entity}", _ARC_TITLES[kind].format(entity), field, (key,), (arc,), long)
