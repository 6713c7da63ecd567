"""The drawn net, which an export carries in an annotation of our own.

The annotation is never trusted by itself. The net in it is exported again, and it stands only where that export
says what the file says now.
"""

import json
from contextlib import suppress
from typing import Any

import libsbml
import msgspec
from msgspec.structs import asdict, replace

from hfpn_studio.errors import HfpnError
from hfpn_studio.formats.sbml.documents import opened
from hfpn_studio.formats.sbml.glyphs import write_layout
from hfpn_studio.formats.sbml.layouts import layout_of
from hfpn_studio.formats.sbml.reading import net_of
from hfpn_studio.formats.sbml.writing import Writer
from hfpn_studio.layout.grouping import pruned
from hfpn_studio.model import Element, Net, require_valid
from hfpn_studio.model.references import references
from hfpn_studio.model.validation import range_rule
from hfpn_studio.project import Layout, Project
from hfpn_studio.project.records import SavedNet
from hfpn_studio.records import Record

NAMESPACE = "urn:hfpn-studio:project"
_SEPARATE = {"value", "label", "unit", "annotation"}  # an edit of these leaves the rest of an element as it was
_EDITED = "The SBML was edited after its export. Where it differs from the drawn net, it was followed."
_UNREAD = "The file holds a drawn net that this version cannot restore, so only its SBML was read."


class _Original(Record, frozen=True):
    net: SavedNet
    until: float | None = None


def exported(net: Net, layout: Layout | None) -> Writer:
    writer = Writer(net)
    write_layout(writer.draft, layout or Layout())
    return writer


def attach(model: libsbml.Model, project: Project) -> None:
    original = _Original(SavedNet.of(project.net, project.layouts.get(project.net)), project.until)
    text = json.dumps(msgspec.to_builtins(original), separators=(",", ":"))
    for character in "&<>":
        text = text.replace(character, f"\\u{ord(character):04x}")
    model.appendAnnotation(f'<hfpn:project xmlns:hfpn="{NAMESPACE}">{text}</hfpn:project>')


def restore(model: libsbml.Model, project: Project) -> None:
    """Put the drawn net in the place of the project's, which is what the SBML alone says."""
    annotation = model.getAnnotation()
    nodes = map(annotation.getChild, range(annotation.getNumChildren())) if annotation else ()
    if (node := next((own for own in nodes if own.getURI() == NAMESPACE), None)) is None:
        return
    text = "".join(node.getChild(index).getCharacters() for index in range(node.getNumChildren()))
    said, remark = project.net, ""
    try:
        original = msgspec.json.decode(text, type=_Original)
        net, layout = original.net.restored(), original.net.layout
        writer = exported(net, layout)
        expected, expected_layout = _as_read(writer)
    except (msgspec.DecodeError, HfpnError, RecursionError):
        said.description = f"{_UNREAD}\n\n{said.description}".strip()
        return
    header = [f for f in ("name", "time_unit", "description", "annotation") if getattr(said, f) != getattr(expected, f)]
    names = {sid: name for name, sid in writer.draft.ids.items()}
    if _elements(said) != _elements(expected):
        net, names, remark = *_merged(writer, expected, said), _EDITED
    for field in header:
        setattr(net, field, getattr(said, field))
    net.description = f"{remark}\n\n{net.description}".strip() if remark else net.description
    drawn = project.layouts.pop(said, None)
    if drawn != expected_layout or names.keys().isdisjoint(writer.draft.ids.values()):
        layout = drawn and _renamed(drawn, names)
    project.nets = [net]
    if layout is not None:
        project.layout = pruned(net, layout) if remark or drawn != expected_layout else layout
    project.until = original.until if original.until and original.until > 0 else project.until


def _as_read(writer: Writer) -> tuple[Net, Layout | None]:
    document = opened(libsbml.writeSBMLToString(writer.draft.document).encode())
    net = net_of(document.getModel(), "")
    return net, layout_of(document.getModel(), net)


def _elements(net: Net) -> dict[str, Element]:
    return {element.name: element for element in net}


def _renamed(layout: Layout, names: dict[str, str]) -> Layout:
    def name(sid: str) -> str:
        return names.get(sid, sid)

    return Layout(
        {name(key): point for key, point in layout.positions.items()},
        aliases={key: name(entity) for key, entity in layout.aliases.items()},
        routes=tuple(replace(own, process=name(own.process), entity=name(own.entity)) for own in layout.routes),
    )


def _merged(writer: Writer, expected: Net, said: Net) -> tuple[Net, dict[str, str]]:
    """The drawn net with the edits, and its names by id. Failing that, the file's own net with the priors."""
    names = {sid: name for name, sid in writer.draft.ids.items()}
    with suppress(HfpnError):
        net = writer.net.copy()
        net.rename(writer.draft.ids)
        _take_edits(net, {sid: writer.draft.ids[name] for sid, name in writer.draft.owners.items()}, expected, said)
        if not writer.bounds.acting:
            _drop_acting_bounds(net)
        elif not _says_the_same(net, said):
            raise HfpnError("its bounds were written for the formulas as they were")
        net.rename({sid: name for sid, name in names.items() if sid in net})
        require_valid(net)
        return net, names
    for sid, name in names.items():
        if (new := said.find(sid)) is not None:
            said.put(_with_our_fields(new, writer.net[name]))
    return said, {}


def _with_our_fields(new: Element, drawn: Element | None) -> Element:
    kept = ("prior", "role", "genes") if type(new) is type(drawn) else ()
    return replace(new, **{field: own for field in kept if (own := getattr(drawn, field, None))})


def _take_edits(net: Net, owners: dict[str, str], expected: Net, said: Net) -> None:
    """An element that was edited is replaced by the file's, together with all that was written for it."""
    before, after, replaced = _elements(expected), _elements(said), dict[str, None]()
    for sid in before | after:
        old, new, drawn = before.get(sid), after.get(sid), net.find(sid)
        if old == new:
            continue
        changes = _changes(old, new) if type(old) is type(new) and old and new and drawn else None
        if drawn and changes is not None and changes.keys() <= _SEPARATE & set(drawn.__struct_fields__):
            net.put(replace(drawn, **changes))
        else:
            replaced[owners.get(sid, sid)] = None
    queue = [*replaced, *(sid for sid, owner in owners.items() if owner in replaced)]
    for sid in queue:
        if sid in after:
            net.put(_with_our_fields(after[sid], net.find(sid)))
            queue += [own.name for own in references(said, after[sid]) if own.name not in net and own.name not in queue]
        elif sid in net:
            net.remove(sid)
    # The drawn net has no compartment for the entities that were in none, so it cannot follow an edit of that one.
    if any(
        getattr(own, "compartment", None) in replaced and own.compartment in before for own in said.entities.values()
    ):
        for name, entity in net.entities.items():
            net.put(replace(entity, compartment=getattr(after.get(name), "compartment", None)))


def _changes(old: Element, new: Element) -> dict[str, Any]:
    return {field: value for field, value in asdict(new).items() if value != getattr(old, field)}


def _drop_acting_bounds(net: Net) -> None:
    """The file has no bounds, so one that the edits have made to matter must go."""
    acting = {name for name, own in net.entities.items() if isinstance(own.value, float) and range_rule(own, own.value)}
    while True:
        for name in acting:
            net.edit(name, minimum=None, maximum=None)
        if not (acting := Writer(net).bounds.acting):
            return


def _says_the_same(net: Net, said: Net) -> bool:
    def meaning(of: Net) -> dict[str, Element]:
        return {own.name: replace(own, label="") if hasattr(own, "label") else own for own in of}

    return meaning(_as_read(Writer(net))[0]) == meaning(said)
