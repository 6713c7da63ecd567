"""What sets a variant of a net apart from the net that it came from."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec

from hfpn_studio.errors import HfpnError
from hfpn_studio.expressions import parse
from hfpn_studio.expressions.printer import to_text
from hfpn_studio.model.elements import ArcKey, Compartment, Element, Entity, Formula, Note, Process, Quantity
from hfpn_studio.model.net import Net

# Only shown, or compared in their own way.
_APART = {"name", "label", "unit", "role", "annotation", "constraint", "arcs", "assignments", "prior"}
_FORMULAS = {"value", "rate", "formula", "delay", "priority", "condition"}
_FIELDS = {
    "arguments": "list of arguments",
    "boundary": "setting 'not moved by arcs'",
    "evaluate_at": "moment of evaluation",
    "genes": "list of genes",
    "persistent": "setting 'persistent'",
    "reaction": "setting 'reaction'",
    "true_before_start": "setting 'true before the start'",
}
_VALUES: dict[type, str] = {Entity: "initial value", Compartment: "size"}
_MOST_LISTED = 8


class Difference(NamedTuple):
    """`text` has no capital and no full stop of its own, since it may start with a name."""

    kind: Literal["added", "removed", "changed"]
    part: str | ArcKey
    text: str


def differences(base: Net, variant: Net) -> list[Difference]:
    """One for each element and arc that differs: the elements first, in the variant's order.

    Labels, units, roles, notes, annotations, the spacing of formulas and the values of unknowns do not count.
    """
    old, new = ({e.name: e for e in net if not isinstance(e, Note)} for net in (base, variant))
    found = []
    for name, element in new.items():
        if name not in old:
            found.append(Difference("added", name, f"{name} is new"))
        elif element != old[name] and (changes := list(_changes(old[name], element))):
            found.append(Difference("changed", name, "; ".join(changes)))
    found += [Difference("removed", name, f"{name} was removed") for name in old if name not in new]

    before, after = _arcs(base), _arcs(variant)
    for key, value in after.items():
        if key not in before:
            found.append(Difference("added", key, f"{arc_title(key)} is new"))
        elif not _same(before[key], value):
            noun = "weight" if key.kind in ("input", "output") else "threshold"
            found.append(Difference("changed", key, _instead(f"the {noun} of {arc_title(key)}", before[key], value)))
    return found + [Difference("removed", key, f"{arc_title(key)} was removed") for key in before if key not in after]


def arc_title(key: ArcKey) -> str:
    source, target = (key.process, key.entity) if key.kind == "output" else (key.entity, key.process)
    return f"the {key.kind} arc from {source} to {target}"


def in_words(value: Any, digits: int = 6) -> str:
    """The value of a field as a reader would write it, such as "log-normal (median 1, sigma 0.5)"."""
    match value:
        case bool():
            return "on" if value else "off"
        case float():
            return f"{value:.{digits}g}"
        case msgspec.Struct():
            fields = ((name, own) for name, own in msgspec.structs.asdict(value).items() if own is not None)
            listed = ", ".join(f"{name} {in_words(own, digits)}" for name, own in fields)
            return f"{value.__struct_config__.tag} ({listed})"
        case (_, *_):
            return ", ".join(in_words(own, digits) for own in value[:_MOST_LISTED]) + ", …" * (
                len(value) > _MOST_LISTED
            )
    return "none" if value in (None, ()) else str(value)


def _changes(old: Element, new: Element) -> Iterator[str]:
    name = new.name
    if type(old) is not type(new):
        yield _instead(f"the type of {name}", type(old).__name__.lower(), type(new).__name__.lower())
        return
    skipped = _APART
    if isinstance(old, Quantity) and isinstance(new, Quantity) and (old.prior or new.prior):
        skipped = skipped | {"value"}
        if old.prior is None:
            yield f"{name} is estimated, not fixed at {in_words(old.value)}"
        elif new.prior is None:
            yield f"{name} is fixed at {in_words(new.value)}, not estimated"
        elif old.prior != new.prior:
            yield _instead(f"the prior of {name}", old.prior, new.prior)
    for field in new.__struct_fields__:
        before, after = getattr(old, field), getattr(new, field)
        if field not in skipped and not (_same(before, after) if field in _FORMULAS else before == after):
            noun = _VALUES.get(type(new), field) if field == "value" else _FIELDS.get(field, field)
            yield _instead(f"the {noun} of {name}", before, after)
    if isinstance(old, Process) and isinstance(new, Process):
        for target in new.assignments | old.assignments:
            before, after = old.assignments.get(target), new.assignments.get(target)
            if not _same(before, after):
                yield _instead(f"the value that {name} gives {target}", before, after)


def _instead(subject: str, before: object, after: object) -> str:
    for digits in (6, 12, 17):
        if (new := in_words(after, digits)) != (old := in_words(before, digits)):
            return f"{subject} is {new}, not {old}"
    return f"{subject} has changed"


def _arcs(net: Net) -> dict[ArcKey, Formula]:
    return {
        ArcKey(name, arc.kind, getattr(net.find(arc.entity), "name", arc.entity)): arc.value
        for name, process in net.processes.items()
        for arc in process.arcs
    }


def _same(first: Formula | None, second: Formula | None) -> bool:
    if first == second or first is None or second is None:
        return first == second
    with suppress(HfpnError):
        return to_text(parse(str(first))) == to_text(parse(str(second)))
    return False
