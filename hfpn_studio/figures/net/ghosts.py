"""Suggested revisions, drawn over the picture of the net that they would revise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import TYPE_CHECKING, NamedTuple

from hfpn_studio.figures.net.arcs import End, Style, arc_symbol, line_of
from hfpn_studio.figures.net.marks import (
    Disc,
    Font,
    Mark,
    Measure,
    Paint,
    Path,
    Pen,
    Symbol,
    Text,
    Tint,
    box_about,
    distance_to,
    outline_of,
    union,
    unit,
)
from hfpn_studio.figures.net.nodes import PLAIN, Look
from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.layout import NODE_RADIUS, Box
from hfpn_studio.layout.placement import Sheet

if TYPE_CHECKING:
    from hfpn_studio.selection.revision.result import Candidate

ABOUT = (
    "Suggestions are blue, and tagged with their ranks. An arrow activates, a bar inhibits, a cross removes an arc, "
    "and ? is a hidden intermediate."
)
_TAG = Font(12, bold=True)
_DASHES = (3.2, 2.0)
_BOWS = (0.0, *(side * bow for bow in (18, 25, 32, 41, 50, 60, 72, 86, 100, 117, 135, 155, 175) for side in (1, -1)))
_ON_A_NODE, _ON_WORDS = 12.0, 1.2  # the costs of crossing, where that of the widest bow is 2.2
_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)  # of the way along a line, where its tag may sit
_HIDDEN = Look((), NODE_RADIUS * (1 + 1j), True)


class Ghost(NamedTuple):
    """`place` is that of its candidate in the list, from 0. Its `tag` sits at `at`.

    `shapes` are its arcs and any new node, or the strokes through the arc that it would remove. `lines` are
    what a pointer can pick. Where those found no way round a label of the net, they pass `under` it.
    """

    place: int
    tag: str
    recommended: bool
    at: complex
    shapes: tuple[Mark, ...]
    lines: tuple[tuple[complex, ...], ...]
    under: tuple[Symbol, ...]

    def distance(self, point: complex) -> float:
        """A tag counts as nearer than any line that passes under it."""
        return min(abs(point - self.at) - 12, *(distance_to(point, line) for line in self.lines))


def tags_of(candidates: Sequence[Candidate]) -> list[str]:
    """The rank of each, and a letter that it shares with those that the data cannot tell it from."""
    sizes = Counter(candidate.group for candidate in candidates)
    groups = (group for group, size in sizes.items() if size > 1)
    letters = dict(zip(groups, ascii_uppercase, strict=False))
    return [f"{rank} {letters.get(own.group, '')}".strip() for rank, own in enumerate(candidates, 1)]


def most_ghosts(picture: Picture) -> int:
    """More would bury the net."""
    return min(max(len(picture.diagram.nodes) // 4, 3), 6)


def ghosts_of(picture: Picture, candidates: Sequence[Candidate], chosen: int | None = None) -> list[Ghost]:
    """Of the best candidates, and of the `chosen` one. The choice moves none of the others."""
    room, tags = _Room(picture), tags_of(candidates)

    def placed(places: Sequence[int]) -> Iterator[Ghost]:
        """All their lines come before their tags, so that no line runs over a tag."""
        for place, (shapes, lines) in [(place, room.draft(candidates[place])) for place in places]:
            at = room.tag_spot(lines, picture.measure(tags[place], _TAG), candidates[place].change == "removal")
            pieces = [ends for line in lines for ends in pairwise(line)]
            reach = union(box_about(point, 5 + 5j) for line in lines for point in line)
            near = (own for own in picture.labels.values() if own.box.touches(reach))
            under = tuple(own for own in near if any(_cuts(own.box.grown(3), *ends) for ends in pieces))
            yield Ghost(place, tags[place], candidates[place].recommended, at, shapes, lines, under)

    best = range(min(len(candidates), most_ghosts(picture)))
    return [*placed(best), *placed([] if chosen is None or chosen in best else [chosen])]


def ghost_symbols(ghosts: Sequence[Ghost], measure: Measure, chosen: int | None = None) -> list[Symbol]:
    """In the order of painting: the best and the chosen come out on top."""
    order = sorted(ghosts, key=lambda ghost: (ghost.place == chosen, -ghost.place))
    bodies = [Symbol.of(*_inked(ghost, ghost.place == chosen)) for ghost in order]
    tags = (_tag(ghost.at, ghost.tag, ghost.recommended, measure, ghost.place == chosen) for ghost in order)
    crossed = dict.fromkeys(label for ghost in order for label in ghost.under)
    labels = (Symbol.of(Path(outline_of(own.box), None, "paper"), *own.marks) for own in crossed)
    heads = [mark for body in bodies for mark in body.marks if isinstance(mark, Path) and mark.pen is None]
    return [*bodies, *labels, *(Symbol.of(head) for head in heads if crossed), *tags]


def haunted(picture: Picture, ghosts: Sequence[Ghost]) -> list[Symbol]:
    """The net with its ghosts, and their key below."""
    symbols = [*picture.symbols, *ghost_symbols(ghosts, picture.measure)]
    bounds = union(symbol.box for symbol in symbols)
    return [*symbols, *ghost_key(ghosts, picture.measure, complex(bounds.left, bounds.bottom + 24))]


def ghost_key(ghosts: Sequence[Ghost], measure: Measure, start: complex = 0j) -> list[Symbol]:
    """One row, which runs to the right from `start`, with an entry for each look that is on show."""
    entries = [(own.tag.split()[0], True, "recommended") for own in ghosts if own.recommended][:1]
    entries += [(own.tag.split()[0], False, "not recommended") for own in ghosts if not own.recommended][:1]
    alike = "the data cannot tell those with one letter apart"
    entries += [(own.tag.split()[1], own.recommended, alike) for own in ghosts if " " in own.tag][:1]
    found: list[Symbol] = []
    for tag, recommended, words in entries:
        width = measure(words, PLAIN)
        found.append(_tag(start + 11, tag, recommended, measure))
        found.append(Symbol.of(Text(start + 27 + width / 2, words, PLAIN, "ink", width, flush=True)))
        start = complex(union(symbol.box for symbol in found).right + 16, start.imag)
    return found


def _inked(ghost: Ghost, chosen: bool) -> Iterator[Mark]:
    """In the accent, which no arc of a net has."""
    bold = ghost.recommended or chosen
    colour: Paint = "accent" if bold else Tint("accent", 0.75)
    if chosen:
        yield from (Path(line, Pen(Tint("accent", 0.3), 9)) for line in ghost.lines)
    for mark in ghost.shapes:
        if isinstance(mark, Text):
            yield mark._replace(colour=colour)
        elif mark.pen is None:
            yield mark._replace(fill=colour)
        else:
            yield mark._replace(pen=Pen(colour, mark.pen.width * (2.4 if bold else 1.5), mark.pen.dashes))


def _tag(centre: complex, text: str, recommended: bool, measure: Measure, chosen: bool = False) -> Symbol:
    """Filled if it is recommended, which shows in grey too."""
    width, pen = measure(text, _TAG), Pen("ink", 2) if chosen else Pen("accent", 1.2)
    pill = Path(outline_of(_pill(centre, width), 9), pen, "accent" if recommended else "paper")
    return Symbol.of(pill, Text(centre, text, _TAG, "paper" if recommended else "ink", width))


def _pill(centre: complex, width: float) -> Box:
    return box_about(centre, complex(max(width / 2 + 6, 10), 9.5))


class _Room:
    """What is on the page so far, so that each ghost goes where it hides least."""

    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._bodies = {spot: box_about(end.centre, end.look.half) for spot, end in picture.ends.items()}
        self._words = [symbol.box for symbol in picture.labels.values()]
        self._lines = [line_of(symbol).points for symbol in picture.arcs.values()]
        self._sheet = Sheet({spot: (end.centre.real, end.centre.imag) for spot, end in picture.ends.items()})

    def draft(self, candidate: Candidate) -> tuple[tuple[Mark, ...], tuple[tuple[complex, ...], ...]]:
        """Its shapes, which are yet to be inked, and its lines."""
        picture = self._picture
        if candidate.change == "removal":
            return self._struck(candidate)
        target = picture.ends[picture.hidden.get(candidate.process, candidate.process)]
        copies = (spot for spot, node in picture.diagram.nodes.items() if node.name == candidate.entity)
        ends = (picture.ends[picture.hidden.get(spot, spot)] for spot in copies)
        source, inhibits = min(ends, key=lambda end: abs(end.centre - target.centre)), candidate.kind == "inhibitor"
        if source is target:  # both are inside one collapsed subnet
            ring = outline_of(box_about(target.centre, target.look.half).grown(5), 8)
            return (Path(ring, Pen("faint", 1, _DASHES)),), (ring,)
        if candidate.change != "intermediate":
            line, head = self._arc(source, target, inhibits)
            return (line, head), (line.points,)
        node = self._new_node(source.centre, target.centre)
        first, second = self._arc(source, node, False), self._arc(node, target, inhibits)
        disc = Disc(node.centre, NODE_RADIUS, Pen("faint", 1, (2.0, 1.5)), "paper")
        mark = Text(node.centre, "?", _TAG, "faint", picture.measure("?", _TAG))
        return (*first, *second, disc, mark), (first[0].points, (node.centre, node.centre), second[0].points)

    def _struck(self, candidate: Candidate) -> tuple[tuple[Mark, ...], tuple[tuple[complex, ...], ...]]:
        """An arc that is hidden in a collapsed subnet is struck out on that."""
        picture = self._picture
        keys = [key for key in picture.arcs if (key.process, key.entity) == (candidate.process, candidate.entity)]
        regulations = [key for key in keys if key.kind not in ("input", "output")] or keys
        inhibits = candidate.kind == "inhibitor"
        own = next((key for key in regulations if picture.drawn[key].style.barred == inhibits), None)
        if (key := own or next(iter(regulations), None)) is None:
            centre = picture.ends[picture.hidden.get(candidate.process, candidate.process)].centre
            return _cross(centre, 1), ((centre - 30, centre + 30),)
        points = line_of(picture.arcs[key]).points
        way = unit(_along(points, 0.55) - _along(points, 0.45))
        return _cross(_along(points, 0.5), way), (points,)

    def _new_node(self, source: complex, target: complex) -> End:
        aside = 1j * unit(target - source)
        nears = ((source + target) / 2 + reach * aside for reach in (0, 45, -45, 80, -80, 120, -120))
        spots = [complex(*next(self._sheet.free_spots((near.real, near.imag)))) for near in nears]

        def cost(spot: complex) -> float:
            box = box_about(spot, NODE_RADIUS * (1 + 1j)).grown(4)
            return self._covered(box) + (abs(spot - source) + abs(spot - target)) / 150

        centre = min(spots, key=cost)
        self._sheet.put(name := f"ghost #{len(self._bodies)}", (centre.real, centre.imag))
        self._bodies[name] = box_about(centre, _HIDDEN.half)
        return End(centre, _HIDDEN)

    def _arc(self, source: End, target: End, inhibits: bool) -> tuple[Path, Mark]:
        """Bowed so that it keeps clear of nodes and labels, and does not run along another arc."""
        length, style = abs(target.centre - source.centre), Style("activator", inhibits, "faint")
        region = union([box_about(source.centre, 0j), box_about(target.centre, 0j)]).grown(_BOWS[-2] + 20)
        bodies = [box for box in self._bodies.values() if complex(*box.centre) not in (source.centre, target.centre)]
        boxes = [(box.grown(2), _ON_A_NODE) for box in bodies] + [(box.grown(2), _ON_WORDS) for box in self._words]
        boxes = [(box, weight) for box, weight in boxes if box.touches(region)]
        lines = [line for line in self._lines if any(_holds(region, point) for point in line)]
        steps = min(max(round(length / 12), 8), 64)

        def drawn(bow: float) -> Symbol:
            return arc_symbol(style, source, target, self._picture.measure, bow=bow)

        def cost(bow: float) -> float:
            points = line_of(drawn(bow)).points
            probes = [_along(points, step / steps) for step in range(1, steps + 1)]
            hits = sum(weight for box, weight in boxes if any(_cuts(box, *ends) for ends in pairwise(points)))
            shared = sum(any(distance_to(own, line) < 7 for line in lines) for own in probes)
            return hits + shared / 5 + 2 * _ON_A_NODE * (shared > 0.8 * steps) + abs(bow) / 80

        symbol = drawn(min((bow for bow in _BOWS if abs(bow) <= max(0.6 * length, 25)), key=cost))
        line = line_of(symbol)
        self._lines.append(line.points)
        return line._replace(pen=Pen("faint", 1, _DASHES)), symbol.marks[1]

    def tag_spot(self, lines: Sequence[tuple[complex, ...]], width: float, beside: bool) -> complex:
        """On its line or, where a cross is there already, `beside` it."""
        if beside:
            middle = _along(lines[0], 0.5)
            spots = [middle + (width / 2 + 20) * 1j ** (turn / 2) for turn in range(8)]
        else:
            spots = [_along(line, share) for share in _SHARES for line in (lines[-1], lines[0])]
        at = min(spots, key=lambda spot: self._covered(_pill(spot, width).grown(2)))
        self._words.append(_pill(at, width))
        return at

    def _covered(self, box: Box) -> float:
        hidden = sum(box.touches(other) for other in (*self._bodies.values(), *self._words))
        centre, reach = complex(*box.centre), (box.bottom - box.top) / 2
        return 4 * hidden + sum(distance_to(centre, line) < reach for line in self._lines)


def _cross(centre: complex, way: complex) -> tuple[Path, ...]:
    return tuple(Path((centre - 8 * way * arm, centre + 8 * way * arm), Pen("faint", 1.8)) for arm in (1 + 1j, 1 - 1j))


def _holds(box: Box, point: complex) -> bool:
    return box.left <= point.real <= box.right and box.top <= point.imag <= box.bottom


def _cuts(box: Box, start: complex, end: complex) -> bool:
    """Whether their bounds overlap, and the box has corners on both sides of the segment."""
    (left, right), (top, bottom) = sorted((start.real, end.real)), sorted((start.imag, end.imag))
    if not box.touches(Box(left, top, right, bottom)):
        return False
    sides = [((corner - start) * (end - start).conjugate()).imag for corner in outline_of(box)]
    return min(sides) <= 0 <= max(sides)


def _along(points: Sequence[complex], share: float) -> complex:
    left = share * sum(abs(end - start) for start, end in pairwise(points))
    for start, end in pairwise(points):
        if left <= (length := abs(end - start)):
            return start + unit(end - start) * left
        left -= length
    return points[-1]
