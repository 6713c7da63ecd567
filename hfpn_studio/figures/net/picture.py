"""A net and its layout as symbols."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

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
_MOST_TIDIED_WHOLE = 500  # nodes
_NEAR = 200.0  # beyond this, a change has no bearing on a label or a curve
K = TypeVar("K")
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

    A symbol that would come out as it did in the `previous` picture is the same object, and the work of a picture
    follows what has changed since that one.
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
        self.faulty, self.hidden = frozenset(faulty), _hidden(layout)
        self.ends: dict[str, End] = {}
        self.nodes: dict[str, Symbol] = {}
        self.labels: dict[str, Symbol] = {}
        self.frames: dict[str, Symbol] = {}
        self.drawn: dict[ArcKey, DrawnArc] = {}
        self.arcs: dict[ArcKey, Symbol] = {}
        self._previous = previous or self  # which is empty so far
        self._add_nodes()
        self._add_arcs()
        self._add_frames()
        del self._previous

    def _changed_nodes(self) -> set[str]:
        """Spots, and names of elements, that may look different now."""
        old, now, was = self._previous, self.layout, self._previous.layout
        changed = _changed(self.diagram.nodes, old.diagram.nodes) | (self.faulty ^ old.faulty)
        for pair in (now.positions, was.positions), (now.labels, was.labels), (now.colours, was.colours):
            changed |= _changed(*pair)
        if now.aliases != was.aliases:
            changed |= set(now.aliases.values()) ^ set(was.aliases.values())
        return changed | _changed(self.tidying.labels, old.tidying.labels) | _changed(self.hidden, old.hidden)

    def _add_nodes(self) -> None:
        layout, measure, faulty, old = self.layout, self.measure, self.faulty, self._previous
        copied, changed = set(layout.aliases.values()), self._changed_nodes()
        for spot, node in self.diagram.nodes.items():
            if spot in old.ends and spot not in changed and node.name not in changed:
                self.ends[spot], self.nodes[spot], self.labels[spot] = old.ends[spot], old.nodes[spot], old.labels[spot]
            elif spot not in self.hidden:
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
        self.nodes[spot] = _kept(_node_symbol(end), self._previous.nodes.get(spot))

    def _label(self, spot: str, text: str, font: Font, colour: str) -> None:
        centre, look = self.ends[spot]
        moved = self.layout.labels.get(spot)
        offset = (
            complex(*moved) if moved else self.tidying.labels.get(spot, 1j * (look.half.imag + 0.6 * font.size + 3))
        )
        symbol = _label_symbol(centre + offset, text, font, colour, self.measure)
        self.labels[spot] = _kept(symbol, self._previous.labels.get(spot))

    def _changed_processes(self) -> set[str]:
        """Those of which any arc may look different now. Arcs affect each other only there, or in collapsed subnets."""
        old, links = self._previous, self.diagram.links
        moved = _changed(self.ends, old.ends) | self.hidden.keys() | old.hidden.keys()
        changed = moved | {key.process for key in _changed(self.tidying.bows, old.tidying.bows)}
        changed.update(link.process for link in links if link.spot in moved)
        if links != old.diagram.links:
            for own, other in (links, old.diagram.links), (old.diagram.links, links):
                same = set(map(id, other))
                changed.update(link.process for link in own if id(link) not in same)
        if self.layout.routes != old.layout.routes:
            changed.update(route.process for route in set(self.layout.routes) ^ set(old.layout.routes))
        return changed

    def _add_arcs(self) -> None:
        old = self._previous
        changed = set(self.diagram.nodes) if old is self else self._changed_processes()
        self.drawn, self.arcs = dict(old.drawn), dict(old.arcs)
        for key in [key for key in old.arcs if key.process in changed]:
            del self.drawn[key], self.arcs[key]
        for key, arc in self._drawn_arcs(changed).items():
            symbol = arc_symbol(
                arc.style, self.ends[arc.source], self.ends[arc.target], self.measure, arc.bends, arc.bow
            )
            self.drawn[key], self.arcs[key] = arc, _kept(symbol, old.arcs.get(key))

    def _drawn_arcs(self, processes: set[str]) -> dict[ArcKey, DrawnArc]:
        routes, drawn, seen = {own.key: own for own in self.layout.routes if own.process in processes}, {}, set()
        for link in [link for link in self.diagram.links if link.process in processes]:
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
                symbol = _frame_symbol(union(inside), subnet.title, layout.colours.get(key), self.measure)
                frames[key] = _kept(symbol, self._previous.frames.get(key))
        self.frames = dict(reversed(frames.items()))

    @cached_property
    def symbols(self) -> list[Symbol]:
        """In the order of painting."""
        return [*self.frames.values(), *self.arcs.values(), *self.nodes.values(), *self.labels.values()]

    @cached_property
    def bounds(self) -> Box:
        return union([symbol.box for symbol in self.symbols])

    def tidy(self, since: Sequence[Symbol] = ()) -> Tidying:
        """Curve arcs round the nodes in their way, then give each label the side where it hides least.

        A large picture is tidied only near what has changed `since` an earlier, tidy one had these symbols.
        """
        inner = self.bounds
        if since and len(self.nodes) > _MOST_TIDIED_WHOLE:
            if not (changed := set(self.symbols).symmetric_difference(since)):
                return self.tidying
            inner = union(symbol.box for symbol in changed).grown(_NEAR)
        again = _touching(self.arcs, inner)
        outer = union([inner, *(self.arcs[key].box for key in again)]).grown(2 * _NEAR)
        bodies = {
            spot: box_about(self.ends[spot].centre, self.ends[spot].look.half) for spot in _touching(self.nodes, outer)
        }
        free = {key: (arc.source, arc.target) for key in again if not (arc := self.drawn[key]).bends}
        bows = {key: bow for key, bow in self.tidying.bows.items() if key in self.arcs and key not in again}
        bows |= find_detours(bodies, free)
        curved = Picture(self.diagram, self.layout, self.measure, self.tidying._replace(bows=bows), self.faulty, self)
        arcs = _touching(curved.arcs, outer).values()
        lines = [[(p.real, p.imag) for p in line_of(symbol).points] for symbol in arcs]
        loose = {
            spot for spot in _touching(self.nodes, inner) if spot in self.labels and spot not in self.layout.labels
        }
        labels = {spot: self.labels[spot].box for spot in bodies if spot in self.labels}
        fixed = [mark.box for symbol in arcs for mark in symbol.marks if isinstance(mark, Text)]
        fixed += [box for spot, box in labels.items() if spot not in loose]
        sizes = {
            spot: (box.right - box.left, box.bottom - box.top)
            for spot, box in sorted(labels.items(), key=lambda item: bodies[item[0]].left - bodies[item[0]].right)
            if spot in loose
        }
        offsets = {
            spot: own
            for spot, own in self.tidying.labels.items()
            if spot in self.labels and spot not in self.layout.labels
        }
        for spot, box in place_labels(bodies, sizes, lines, fixed).items():
            offsets[spot] = complex(*box.centre) - self.ends[spot].centre
        return Tidying(offsets, bows)


def _touching(symbols: dict[K, Symbol], box: Box) -> dict[K, Symbol]:
    return {key: own for key, own in symbols.items() if own.box.touches(box)}


def _changed(new: Mapping[Any, object], old: Mapping[Any, object]) -> set[Any]:
    if new is old or new == old:
        return set()
    return {key for key, own in new.items() if (was := old.get(key)) is not own and was != own} | (
        old.keys() - new.keys()
    )


def _kept(new: Symbol, old: Symbol | None) -> Symbol:
    return old if old is not None and (old.at, old.marks) == (new.at, new.marks) else new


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
