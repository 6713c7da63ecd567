"""Snoopy's files of plain, extended, stochastic, continuous and hybrid nets."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from hfpn_studio.errors import HfpnError
from hfpn_studio.formats.markup import tree_of
from hfpn_studio.formats.petri.source import (
    Definition,
    Edge,
    EdgeKind,
    Graphic,
    Page,
    Place,
    Sets,
    Source,
    Timing,
    Transition,
    Value,
    coloured,
    point_of,
)
from hfpn_studio.formats.petri.translation import project_of
from hfpn_studio.project import Project

# What a plain "Transition" is in each class of net.
_NET_CLASSES: dict[str, Timing] = {
    "Petri Net": "untimed",
    "Extended Petri Net": "untimed",
    "Stochastic Petri Net": "stochastic",
    "Continuous Petri Net": "continuous",
    "Hybrid Petri Net": "stochastic",
}
_PLACES = {"Place": False, "Discrete Place": False, "Place, Continuous": True, "Continuous Place": True}
_TRANSITIONS: dict[str, Timing] = {
    "Stochastic Transition": "stochastic",
    "Transition, Continuous": "continuous",
    "Continuous Transition": "continuous",
    "Immediate Transition": "immediate",
    "Deterministic Transition": "deterministic",
    "Scheduled Transition": "scheduled",
}
_FUNCTIONS = {  # the list that holds it, and the family of its sets
    "stochastic": ("FunctionList", "rates"),
    "continuous": ("FunctionList", "rates"),
    "immediate": ("FunctionList", "weights"),
    "deterministic": ("DelayList", "delays"),
    "scheduled": ("PeriodicList", "schedules"),
}
_EDGES: dict[str, EdgeKind] = {
    "Edge": "input",
    "Read Edge": "read",
    "Inhibitor Edge": "inhibitor",
    "Equal Edge": "equal",
    "Reset Edge": "reset",
    "Modifier Edge": "modifier",
}


def read(content: bytes, path: Path) -> Project:
    root = tree_of(content)
    kind = next((own.get("name", "") for own in root.iterfind("netclass")), "")
    if re.search("colou?red", kind, re.I):
        raise coloured(f"Snoopy's class {kind!r}")
    if kind not in _NET_CLASSES:
        raise HfpnError(f"Snoopy's class {kind!r:.60} is not read. Export it as one of: {', '.join(_NET_CLASSES)}.")
    return project_of(_Reader(root, path.stem, _NET_CLASSES[kind]).source)


def _members(root: Element, group: str) -> Iterator[tuple[str, Element]]:
    """Each node, edge or piece of metadata, with the name of its class."""
    for own in root.iterfind(f"{group}classes/{group}class"):
        yield from ((own.get("name", ""), member) for member in own.iterfind(group))


def _text(owner: Element, name: str) -> str:
    return (owner.findtext(f"attribute[@name='{name}']") or "").strip()


def _flag(owner: Element, name: str) -> bool:
    return _text(owner, name).lower() in ("1", "true")


def _rows(owner: Element, name: str) -> list[list[str]]:
    rows = owner.iterfind(f"attribute[@name='{name}']/colList/colList_body/colList_row")
    return [cells for row in rows if (cells := [(cell.text or "").strip() for cell in row])]


def _value(owner: Element, name: str, family: str, plain: str, columns: int = 1) -> Value:
    """The list of that name, or else the `plain` attribute that other versions have in its place."""
    table, rows = owner.find(f"attribute[@name='{name}']/colList"), _rows(owner, name)
    if table is None or not rows:
        return _text(owner, plain)
    active = {str(number): row[0] for number, row in enumerate(rows)}.get(table.get("active_row", ""), rows[0][0])
    return Sets(family, {row[0]: ", ".join(filter(None, row[1 : 1 + columns])) for row in rows}, active)


def _page(element: Element, field: str = "net") -> str:
    return "" if (page := element.get(field, "1")) == "1" else page


def _graphics(owner: Element) -> dict[str, Graphic]:
    """By id, with those on the node's own page first."""
    graphics = sorted(owner.iterfind("graphics/graphic"), key=lambda own: _page(own) != _page(owner))
    return {own.get("id", ""): Graphic(_page(own), point_of(own.get("x"), own.get("y"))) for own in graphics}


def _first_graphic(owner: Element) -> Graphic:
    return next(iter(_graphics(owner).values()), Graphic(_page(owner), None))


class _Reader:
    def __init__(self, root: Element, name: str, timing: Timing) -> None:
        self.source, self._timing = Source(name), timing
        self._graphics: dict[str, dict[str, int]] = {}  # by node, the number of each graphic's id
        self._comments: list[str] = []
        for kind, own in _members(root, "metadata"):
            self._metadata(kind, own)
        for kind, own in _members(root, "node"):
            self._node(kind, own)
        for kind, own in _members(root, "edge"):
            self._edge(kind, own)
        if self._comments:
            self.source.remarks.append("\n".join(["Comments in the file:", *self._comments]))

    def _comment(self, owner: Element, subject: str) -> None:
        if comment := _text(owner, "Comment"):
            self._comments.append(f"{subject}: {comment}")

    def _metadata(self, kind: str, own: Element) -> None:
        source, name = self.source, _text(own, "Name")
        if kind == "General":
            source.name = name or source.name
            source.remarks += filter(None, [_text(own, "Description")])
            fields = ("Authors", "Keywords", "References")
            source.remarks += [f"{field}: {text}" for field in fields if (text := _text(own, field))]
        elif kind == "Comment":
            source.notes += [(text, _first_graphic(own)) for text in [_text(own, "Comment")] if text]
        elif kind == "Simulation Properties":
            start, until = point_of(_text(own, "interval start") or "0", "0"), _text(own, "interval end")
            if start and re.fullmatch(r"\d{1,15}(\.\d*)?([eE][-+]?\d\d?)?", until) and float(until):
                source.start, source.until = start[0], float(until)
        elif name and (definition := _definition(kind, name, own)):
            source.definitions.append(definition)
            self._comment(own, name)

    def _node(self, kind: str, own: Element) -> None:
        source, key, name = self.source, own.get("id", ""), _text(own, "Name")
        if key in self._graphics:
            raise HfpnError(f"two nodes have the id {key!r:.60}. Save the net again in Snoopy.")
        self._graphics[key] = {graphic: number for number, graphic in enumerate(_graphics(own))}
        if kind in _PLACES:
            source.places[key] = Place(
                name or f"P{len(source.places)}",
                _value(own, "MarkingList", "markings", "Marking"),
                continuous=_PLACES[kind] or self._timing == "continuous",
                fixed=_flag(own, "Fixed"),
                graphics=list(_graphics(own).values()),
            )
        elif kind in _TRANSITIONS or kind == "Transition":
            transition = Transition(name or f"T{len(source.transitions)}", _TRANSITIONS.get(kind, self._timing))
            if transition.timing != "untimed":
                columns = 3 if transition.timing == "scheduled" else 1
                transition.function = _value(own, *_FUNCTIONS[transition.timing], "Equation", columns)
            transition.reversible, transition.graphic = _flag(own, "Reversible"), _first_graphic(own)
            source.transitions[key] = transition
        elif kind.startswith("Coarse "):
            if page := _page(own, "coarse"):
                source.pages[page] = Page(name, _page(own))
        elif kind == "Parameter":
            source.definitions.append(Definition(name, "real", _value(own, "ParameterList", "parameters", "Value")))
        elif kind == "LookupTable":
            cases = "".join(f"{row[1]}, x == {row[0]}, " for row in _rows(own, "MapList") if len(row) > 1 and row[0])
            default = _text(own, "DefaultValue") or "0"
            body = f"piecewise({cases}{default})" if cases else default
            source.definitions.append(Definition(name, "function", body, ("x",)))
        else:
            raise HfpnError(f"node {name or key!r:.60} is of the class {kind!r:.60}, which is not read. Remove it.")
        self._comment(own, name or kind)

    def _edge(self, kind: str, own: Element) -> None:
        source = self.source
        if kind not in _EDGES:
            raise HfpnError(f"it has an arc of the class {kind!r:.60}, which is not read. Replace it.")
        place, transition, meaning = source.oriented(own.get("source", ""), own.get("target", ""), _EDGES[kind])
        edge = Edge(place, transition, meaning, _text(own, "Multiplicity") or _text(own, "Equation"))
        # An arc into a subnet is drawn on each page that it passes. Ours is the one at the transition itself.
        for graphic in own.iterfind("graphics/graphic"):
            ends = [graphic.get("source", ""), graphic.get("target", "")][:: -1 if meaning == "output" else 1]
            if ends[0] in self._graphics[place] and self._graphics[transition].get(ends[1]) == 0:
                points = [point_of(point.get("x"), point.get("y")) for point in graphic.iterfind("points/point")]
                edge = edge._replace(graphic=self._graphics[place][ends[0]], bends=tuple(filter(None, points[1:-1])))
        source.edges.append(edge)
        self._comment(own, f"{source.places[place].name} and {source.transitions[transition].name}")


def _definition(kind: str, name: str, own: Element) -> Definition | None:
    if kind.startswith("Constant Class"):
        value = _value(own, "ValueList", _text(own, "Group") or "constants", "Value")
        return Definition(name, "whole" if _text(own, "Type") == "int" else "real", value)
    if kind == "Function Class":
        arguments = tuple(words[-1] for part in _text(own, "Parameter").split(",") if (words := part.split()))
        return Definition(name, "function", _text(own, "Body"), arguments)
    if kind in ("Oberserver Class", "Observer Class"):  # the first is Snoopy's own spelling
        return Definition(name, "observer", _text(own, "Body"))
    return None
