"""A net in the terms of the tool that drew it. Each reader fills one in, and knows only its own syntax."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hfpn_studio.errors import HfpnError
from hfpn_studio.project import Point

Timing = Literal["untimed", "stochastic", "continuous", "immediate", "deterministic", "scheduled"]
# The tests are read (≥), inhibitor (<), equal, above (>) and at most (≤).
EdgeKind = Literal["input", "output", "read", "inhibitor", "equal", "above", "at most", "reset", "modifier"]
Choice = tuple[str, str]  # a family of value sets, such as the markings, and one of its sets


class Sets(NamedTuple):
    """A formula that has a version for each value set of its `family`. A blank version means the first."""

    family: str
    versions: dict[str, str]
    active: str


Value = str | Sets


def version_of(value: Value, choice: Choice | None) -> str:
    if isinstance(value, str):
        return value
    name = choice[1] if choice and choice[0] == value.family else value.active
    return value.versions.get(name) or next(iter(value.versions.values()), "")


class Graphic(NamedTuple):
    """One appearance of a node. The page '' is the top one."""

    page: str
    at: Point | None


@dataclass
class Place:
    name: str
    marking: Value = "0"
    continuous: bool = False
    fixed: bool = False
    capacity: str = ""
    graphics: list[Graphic] = field(default_factory=list)


@dataclass
class Transition:
    """`function` is a rate, a weight, a delay, or the 'begin, repetition, end' of a schedule."""

    name: str
    timing: Timing = "untimed"
    function: Value = "1"
    priority: str = "1"
    reversible: bool = False
    infinite_server: bool = False
    graphic: Graphic = Graphic("", None)  # noqa: RUF009 (a tuple)


class Edge(NamedTuple):
    """Joins two nodes by their keys, at the place's graphic of number `graphic`."""

    place: str
    transition: str
    kind: EdgeKind
    weight: str = "1"
    graphic: int = 0
    bends: tuple[Point, ...] = ()


class Definition(NamedTuple):
    name: str
    kind: Literal["real", "whole", "function", "observer"]
    value: Value
    arguments: tuple[str, ...] = ()


class Page(NamedTuple):
    title: str
    parent: str


@dataclass
class Source:
    """`places`, `transitions` and `pages` are keyed by the file's ids."""

    name: str
    remarks: list[str] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)
    transitions: dict[str, Transition] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    pages: dict[str, Page] = field(default_factory=dict)
    notes: list[tuple[str, Graphic]] = field(default_factory=list)
    start: float = 0.0
    until: float = 100.0

    def values(self) -> Iterator[Value]:
        yield from (definition.value for definition in self.definitions)
        yield from (place.marking for place in self.places.values())
        yield from (transition.function for transition in self.transitions.values())

    def oriented(self, source: str, target: str, kind: EdgeKind) -> tuple[str, str, EdgeKind]:
        """(place, transition, kind) of an arc between two keys. An ordinary arc is given as an input."""
        if source in self.places and target in self.transitions:
            return source, target, kind
        if source in self.transitions and target in self.places and kind in ("input", "read"):
            return target, source, "output" if kind == "input" else kind
        nodes = self.places | self.transitions
        ends = " to ".join(f"{nodes[key].name or key if key in nodes else key!r:.60}" for key in (source, target))
        if source not in nodes or target not in nodes:
            raise HfpnError(f"the arc from {ends} ends at a node that the file lacks. Export the net again.")
        rule = "join a place and a transition" if kind == "input" else f"lead from a place to a transition ({kind})"
        raise HfpnError(f"the arc from {ends} must {rule}. Correct it in the tool that made it.")


def coloured(sign: str) -> HfpnError:
    return HfpnError(
        f"it is a coloured net ({sign:.100}), and those are not read. Unfold it in the tool that made it, "
        "and open the uncoloured net."
    )


def point_of(x: str | None, y: str | None) -> Point | None:
    """A position that cannot be read is left to the automatic layout."""
    try:
        point = float(x or ""), float(y or "")
    except ValueError:
        return None
    return point if all(abs(coordinate) < 1e6 for coordinate in point) else None
