"""A net and its layout as symbols."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable
from functools import cached_property
from typing import Any, NamedTuple

from hfpn_studio.figures.description import shortened
from hfpn_studio.figures.net.arcs import End, Style, arc_symbol, line_of
from hfpn_studio.figures.net.marks import Font, Measure, Path, Pen, Symbol, Text, Tint, box_about, outline_of, union
from hfpn_studio.figures.net.nodes import PLAIN, PROMINENT, Look, collapsed_look, look_of, note_look
from hfpn_studio.layout import Box, Diagram, Link, place_labels
from hfpn_studio.layout.detours import find_detours
from hfpn_studio.layout.grouping import centre_of, parents_of, with_members
from hfpn_studio.model import ArcKey, Formula, Process
from hfpn_studio.project import Layout

FRAME_TITLE = 24.0  # the height of the band that holds a subnet's title
_TWIN_BOW = 13.0  # between arcs that join the same two nodes
_TITLE = Font(12, bold=True)


class Tidying(NamedTuple):
    """What is chosen for the user: where labels sit, from their nodes, and how far arcs curve round other nodes."""

    labels: dict[str, complex]
    bows: dict[ArcKey, float]


UNTIDY = Tidying({}, {})


class DrawnArc(NamedTuple):
    link: Link
    source: str  # the spots that it is drawn between, which may be collapsed subnets
    target: str
    style: Style
    bends: tuple[complex, ...]
    bow: float


def written(formula: Formula) -> str:
    return formula if isinstance(formula, str) else f"{formula:.4g}"


class Picture:
    """`nodes`, `labels`, `frames` and `arcs` hold the symbols of all that is not hidden in a collapsed subnet.

    A symbol that would come out as it did in the `previous` picture is the same object.
    """

    def __init__(
        self,
        diagram: Diagram,
        layout: Layout,
        measure: Measure,
        tidying: Tidying = UNTIDY,
        faulty: Collection[str] = (),
        previous: Picture | None = None,
    ) -> None:
        self.diagram, self.layout, self.measure, self.tidying = diagram, layout, measure, tidying
        self._made: dict[Hashable, Symbol] = {}
        self._earlier: dict[Hashable, Symbol] = previous._made if previous else {}
        self.hidden = _hidden(layout)
        self.ends: dict[str, End] = {}
        self.nodes: dict[str, Symbol] = {}
        self.labels: dict[str, Symbol] = {}
        self.frames: dict[str, Symbol] = {}
        self._add_nodes(faulty)
        self.drawn = self._drawn_arcs()
        self.arcs = {
            key: self._symbol(arc_symbol, a.style, self.ends[a.source], self.ends[a.target], measure, a.bends, a.bow)
            for key, a in self.drawn.items()
        }
        self._add_frames()
        self._earlier = {}

    def _symbol(self, make: Callable[..., Symbol], *arguments: Any) -> Symbol:
        key = make, *arguments
        symbol = self._made[key] = self._earlier.get(key) or make(*arguments)
        return symbol

    def _add_nodes(self, faulty: Collection[str]) -> None:
        layout, measure = self.layout, self.measure
        copied = set(layout.aliases.values())
        for spot, node in self.diagram.nodes.items():
            if spot not in self.hidden:
                colour = layout.colours.get(spot) or layout.colours.get(node.name)
                look = look_of(node, measure, colour, node.name in faulty, node.name in copied)
                ink = "poor" if node.name in faulty else "muted" if isinstance(node, Process) else "ink"
                self._add(spot, complex(*layout.positions[spot]), look)
                self._label(spot, node.label or node.name, PLAIN if isinstance(node, Process) else PROMINENT, ink)
        for spot, note in self.diagram.notes.items():
            if spot not in self.hidden:
                self._add(
                    spot, complex(*layout.positions[spot]), note_look(note.text, layout.colours.get(spot), measure)
                )
        troubled = {self.hidden.get(name) for name in faulty}
        for key, subnet in layout.subnets.items():
            if subnet.collapsed and key not in self.hidden:
                self._add(
                    key, complex(*centre_of(layout, [key])), collapsed_look(layout.colours.get(key), key in troubled)
                )
                self._label(key, subnet.title, PROMINENT, "ink")

    def _add(self, spot: str, centre: complex, look: Look) -> None:
        self.ends[spot] = end = End(centre, look)
        self.nodes[spot] = self._symbol(_node_symbol, end)

    def _label(self, spot: str, text: str, font: Font, colour: str) -> None:
        centre, look = self.ends[spot]
        moved = self.layout.labels.get(spot)
        offset = (
            complex(*moved) if moved else self.tidying.labels.get(spot, 1j * (look.half.imag + 0.6 * font.size + 3))
        )
        self.labels[spot] = self._symbol(_label_symbol, centre + offset, text, font, colour, self.measure)

    def _drawn_arcs(self) -> dict[ArcKey, DrawnArc]:
        routes, drawn, seen = {route.key: route for route in self.layout.routes}, {}, set()
        for link in self.diagram.links:
            key, kind, (source, target) = link.key, link.arc.kind, link.ends
            route = routes.get(key)
            weight = written(link.arc.value) if kind in ("input", "output") and link.arc.value != 1 else ""
            style = Style(
                kind,
                kind == "inhibitor" or link.slows,
                route.colour if route else None,
                weight and shortened(weight, 20),
            )
            bends = tuple(complex(*bend) for bend in route.bends) if route else ()
            if source in self.hidden or target in self.hidden:
                source, target, bends = self.hidden.get(source, source), self.hidden.get(target, target), ()
                style = style._replace(kind="input" if kind == "output" else kind, weight="")
                if source == target or (source, target, style) in seen:
                    continue
                seen.add((source, target, style))
            drawn[key] = DrawnArc(link, source, target, style, bends, self.tidying.bows.get(key, 0.0))
        pairs = {key: (min(a.source, a.target), max(a.source, a.target)) for key, a in drawn.items() if not a.bends}
        twins, placed = Counter(pairs.values()), Counter[tuple[str, str]]()
        for key, pair in pairs.items():
            if twins[pair] > 1:
                aside = (placed[pair] - (twins[pair] - 1) / 2) * _TWIN_BOW * (1 if drawn[key].source == pair[0] else -1)
                drawn[key] = drawn[key]._replace(bow=drawn[key].bow + aside)
                placed[pair] += 1
        return drawn

    def _add_frames(self) -> None:
        layout, parents = self.layout, parents_of(self.layout)
        order = with_members(layout, (key for key in layout.subnets if key not in parents))
        frames: dict[str, Symbol] = {}
        for key in reversed(order):
            if key in layout.subnets and key not in self.hidden and key not in self.nodes:
                subnet = layout.subnets[key]
                inside = (own[m].box for m in subnet.members for own in (self.nodes, self.labels, frames) if m in own)
                frames[key] = self._symbol(
                    _frame_symbol, union(inside), subnet.title, layout.colours.get(key), self.measure
                )
        self.frames = dict(reversed(frames.items()))

    @cached_property
    def symbols(self) -> list[Symbol]:
        """In the order of painting."""
        return [*self.frames.values(), *self.arcs.values(), *self.nodes.values(), *self.labels.values()]

    @cached_property
    def bounds(self) -> Box:
        return union(symbol.box for symbol in self.symbols)

    def tidy(self) -> Tidying:
        """Curve arcs round the nodes in their way, then give each label the side where it hides least."""
        bodies = {spot: box_about(centre, look.half) for spot, (centre, look) in self.ends.items()}
        free = {key: (arc.source, arc.target) for key, arc in self.drawn.items() if not arc.bends}
        bows = find_detours(bodies, free)
        curved = Picture(self.diagram, self.layout, self.measure, Tidying({}, bows), previous=self)
        lines = [[(p.real, p.imag) for p in line_of(symbol).points] for symbol in curved.arcs.values()]
        fixed = [mark.box for symbol in curved.arcs.values() for mark in symbol.marks if isinstance(mark, Text)]
        fixed += [symbol.box for spot, symbol in self.labels.items() if spot in self.layout.labels]
        sizes = {
            spot: (symbol.box.right - symbol.box.left, symbol.box.bottom - symbol.box.top)
            for spot, symbol in sorted(
                self.labels.items(), key=lambda item: bodies[item[0]].left - bodies[item[0]].right
            )
            if spot not in self.layout.labels
        }
        boxes = place_labels(bodies, sizes, lines, fixed)
        return Tidying({spot: complex(*box.centre) - self.ends[spot].centre for spot, box in boxes.items()}, bows)


def _hidden(layout: Layout) -> dict[str, str]:
    """The outermost collapsed subnet of each spot that is in one."""
    hidden: dict[str, str] = {}
    for key, subnet in layout.subnets.items():
        if subnet.collapsed and key not in hidden:
            hidden |= dict.fromkeys(with_members(layout, [key])[1:], key)
    return hidden


def _node_symbol(end: End) -> Symbol:
    return Symbol(end.look.marks, box_about(end.centre, end.look.half).grown(4), end.centre)


def _label_symbol(centre: complex, text: str, font: Font, colour: str, measure: Measure) -> Symbol:
    text = shortened(text)
    return Symbol.of(Text(centre, text, font, colour, measure(text, font)))


def _frame_symbol(inside: Box, title: str, colour: str | None, measure: Measure) -> Symbol:
    title, (left, top, right, bottom) = shortened(title, 40), inside.grown(10)
    width, top = measure(title, _TITLE), top - FRAME_TITLE + 6
    box, corner = Box(left, top, max(right, left + width + 36), bottom), complex(left, top + FRAME_TITLE / 2)
    return Symbol.of(
        Path(outline_of(box, 8), Pen(Tint(colour or "accent", 0.55), 1.2), Tint(colour or "accent", 0.06)),
        Path((corner + 9, corner + 18), Pen("muted")),
        Text(corner + 25 + width / 2, title, _TITLE, "muted", width, flush=True),
    )
