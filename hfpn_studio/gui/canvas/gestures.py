"""Each drag of the mouse is one object. It previews while it moves, and edits the document only when it finishes."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from hfpn_studio.editing import arrangement
from hfpn_studio.editing.connections import Connection, connect, extend, refusal
from hfpn_studio.figures.net.arcs import End, Style, arc_symbol
from hfpn_studio.figures.net.marks import Path, Pen, Symbol, box_about, distance_to, outline_of
from hfpn_studio.figures.net.nodes import Look
from hfpn_studio.gui.canvas.painting import Layer, measure
from hfpn_studio.gui.canvas.scene import RING
from hfpn_studio.gui.theme import theme
from hfpn_studio.layout import Box, Part
from hfpn_studio.layout.grouping import with_members
from hfpn_studio.layout.placement import snapped
from hfpn_studio.model import ArcKey, Process
from hfpn_studio.project import Point

if TYPE_CHECKING:
    from hfpn_studio.gui.canvas.canvas import Canvas

_GUIDE = Pen("accent", 1, (4.0, 4.0))
_POINTER = Look((), 0j, True)
_MOST_REDRAWN = 40  # arcs; more than these are stretched as plain lines
_SHORTEST_ARC = 50.0


def point_of(point: complex) -> Point:
    return round(point.real, 2), round(point.imag, 2)


class Snapper:
    """Draws a point to the line through another node in view, or else to the grid."""

    def __init__(self, canvas: Canvas, ignored: set[str] | frozenset[str] = frozenset()) -> None:
        self._canvas = canvas
        picture = canvas.scene.picture
        spots = (spot for spot in canvas.scene.parts_in(canvas.view().page_box()) if spot not in ignored)
        self._centres = np.array([picture.ends[spot].centre for spot in spots if spot in picture.ends], complex)
        self.guides: list[Symbol] = []

    def __call__(self, point: complex) -> complex:
        self.guides = []
        if not self._canvas.snapping:
            return point
        offsets, reach, coordinates, lined_up = self._centres - point, min(6 / self._canvas.magnification, 9), [], []
        for own, gaps in ((point.real, offsets.real), (point.imag, offsets.imag)):
            near = np.flatnonzero(np.abs(gaps) < reach)
            nearest = near[np.argmin(np.abs(offsets[near]))] if near.size else None
            coordinates.append(snapped(own) if nearest is None else own + gaps[nearest])
            lined_up += [] if nearest is None else [complex(self._centres[nearest])]
        point = complex(*coordinates)
        self.guides = [Symbol.of(Path((other, point), _GUIDE)) for other in lined_up]
        return point


class Gesture:
    """`start` is where the button went down. `sketch` is painted over the canvas."""

    cursor = Qt.CursorShape.ArrowCursor
    scrolls = True  # whether the view follows it past the edge

    def __init__(self, canvas: Canvas, start: complex) -> None:
        self.canvas, self.start = canvas, start
        self.document, self.picture = canvas.document, canvas.scene.picture
        self.sketch: list[Symbol] = []

    def move(self, point: complex) -> None:
        raise NotImplementedError

    def finish(self, point: complex) -> None:
        pass

    def paint(self, painter: QPainter) -> None:
        pass


class Pan(Gesture):
    cursor, scrolls = Qt.CursorShape.ClosedHandCursor, False

    def move(self, point: complex) -> None:
        self.canvas.pan((point - self.start) * self.canvas.magnification)


class RubberBand(Gesture):
    def __init__(self, canvas: Canvas, start: complex, adding: bool) -> None:
        super().__init__(canvas, start)
        self._kept = list(self.document.selection) if adding else []
        self._chosen: list[Part] = self._kept
        self._halos: dict[Part, Symbol] = {}

    def move(self, point: complex) -> None:
        span, scene = point - self.start, self.canvas.scene
        box = box_about((point + self.start) / 2, complex(abs(span.real), abs(span.imag)) / 2)
        self.sketch = [Symbol.of(Path(outline_of(box), _GUIDE._replace(width=1.2 / self.canvas.magnification)))]
        if (chosen := self._kept + scene.parts_in(box)) != self._chosen:
            self._chosen = chosen
            self._halos = {part: self._halos.get(part) or scene.halo(part) for part in scene.shown_for(chosen)}
            self.canvas.highlights.show(self._halos.values())

    def finish(self, point: complex) -> None:
        self.document.select(self._chosen)


class Connect(Gesture):
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, canvas: Canvas, start: complex, source: str, kind: Connection) -> None:
        super().__init__(canvas, start)
        self._source, self._kind = source, kind
        self._target: str | None = None
        self._refusal: str | None = None

    def move(self, point: complex) -> None:
        scene, ends = self.canvas.scene, self.picture.ends
        target = scene.node_at(point, RING, other_than=[self._source])
        if target != self._target:
            self._target = target
            self._refusal = target and refusal(self.document.project, self._source, target, self._kind)
            self.canvas.notice.hold(self._refusal or "")
        kind = "input" if self._kind == "flow" else self._kind
        style = Style(kind, kind == "inhibitor", "poor" if self._refusal else "accent")
        self.sketch = [arc_symbol(style, ends[self._source], ends[target] if target else End(point, _POINTER), measure)]
        self.sketch += [scene.halo(target, Pen("poor" if self._refusal else "good", 3))] if target else []

    def finish(self, point: complex) -> None:
        source, target, kind = self._source, self._target, self._kind
        if target is not None:
            self.document.edit("connection", lambda project: connect(project, source, target, kind), select=True)
        elif abs(point - self.picture.ends[source].centre) > _SHORTEST_ARC:
            at = point_of(Snapper(self.canvas)(point))
            drawn = self.document.edit("connection", lambda project: extend(project, source, at, kind), select=True)
            if drawn and isinstance(self.picture.diagram.nodes[source], Process):
                self.canvas.rename()


class Move(Gesture):
    """Moves the selection. One node that is dropped on another goes back, and the two are connected."""

    cursor = Qt.CursorShape.SizeAllCursor

    def __init__(self, canvas: Canvas, start: complex, grabbed: str) -> None:
        super().__init__(canvas, start)
        picture = self.picture
        self._parts = [part for part in self.document.selection if isinstance(part, str)]
        self._moving = moving = set(with_members(picture.layout, self._parts))
        self._anchor = picture.ends[
            next(spot for spot in with_members(picture.layout, [grabbed]) if spot in picture.ends)
        ].centre
        self._snap, self._shift = Snapper(canvas, moving), 0j
        ends_moved = {key: (arc.source in moving) + (arc.target in moving) for key, arc in picture.drawn.items()}
        self._stretched = [picture.drawn[key] for key, count in ends_moved.items() if count == 1]
        carried = {
            own[spot] for own in (picture.frames, picture.nodes, picture.labels) for spot in moving if spot in own
        }
        carried |= {picture.arcs[key] for key, count in ends_moved.items() if count == 2}
        lifted = carried | {picture.arcs[arc.link.key] for arc in self._stretched}
        self._resting = [symbol for symbol in picture.symbols if symbol not in lifted]
        halos = canvas.scene.halos(self._parts) if len(moving) < 200 else []
        self._carried = Layer([*(symbol for symbol in picture.symbols if symbol in carried), *halos])
        self._joining = (
            Connect(canvas, start, grabbed, "flow") if moving == {grabbed} <= picture.diagram.nodes.keys() else None
        )
        self._joins: bool | None = None
        canvas.highlights.show(())

    def move(self, point: complex) -> None:
        canvas = self.canvas
        joins = self._joining is not None and canvas.scene.node_at(point, 0, self._moving) in self.picture.diagram.nodes
        if joins != self._joins:
            self._joins = joins
            canvas.drawing.show(self.picture.symbols if joins else self._resting)
        if self._joining is not None:
            self._joining.move(point if joins else self.start)
            if joins:
                self.sketch = self._joining.sketch
                return
        self._shift = self._snap(self._anchor + point - self.start) - self._anchor
        self.sketch = [*self._snap.guides]
        for arc in self._stretched if len(self._stretched) <= _MOST_REDRAWN else ():
            self.sketch.append(
                arc_symbol(arc.style, self._end(arc.source), self._end(arc.target), measure, arc.bends, arc.bow)
            )

    def _end(self, spot: str) -> End:
        end = self.picture.ends[spot]
        return End(end.centre + self._shift, end.look) if spot in self._moving else end

    def paint(self, painter: QPainter) -> None:
        if self._joins:
            return
        if len(self._stretched) > _MOST_REDRAWN:
            ends = ((self._end(arc.source).centre, self._end(arc.target).centre) for arc in self._stretched)
            painter.save()
            painter.setTransform(self.canvas.page_transform())
            painter.setPen(QPen(QColor(theme.colours.faint), 0))
            painter.drawLines([QLineF(a.real, a.imag, b.real, b.imag) for a, b in ends])
            painter.restore()
        self._carried.paint(painter, self.canvas.view(self._shift))

    def finish(self, point: complex) -> None:
        if self._joins and self._joining is not None:
            self._joining.finish(point)
        else:
            self.document.edit("move", lambda project: arrangement.move(project, self._parts, point_of(self._shift)))


class MoveLabel(Gesture):
    cursor = Qt.CursorShape.SizeAllCursor

    def __init__(self, canvas: Canvas, start: complex, spot: str) -> None:
        super().__init__(canvas, start)
        self._spot, self._label = spot, self.picture.labels[spot]
        canvas.drawing.show(symbol for symbol in self.picture.symbols if symbol is not self._label)

    def _centre(self, point: complex) -> complex:
        return complex(*self._label.box.centre) + point - self.start

    def move(self, point: complex) -> None:
        leash = Path((self.picture.ends[self._spot].centre, self._centre(point)), _GUIDE)
        self.sketch = [Symbol.of(leash), Symbol(self._label.marks, Box(0, 0, 0, 0), point - self.start)]

    def finish(self, point: complex) -> None:
        offset = point_of(self._centre(point) - self.picture.ends[self._spot].centre)
        self.document.edit("move of a label", lambda project: arrangement.move_label(project, self._spot, offset))


class Bend(Gesture):
    """Drags a bend, or with no `index` pulls a new one out of the arc. A bend that is dragged straight goes."""

    cursor = Qt.CursorShape.SizeAllCursor

    def __init__(self, canvas: Canvas, start: complex, key: ArcKey, index: int | None) -> None:
        super().__init__(canvas, start)
        self._key, self._arc, self._snap = key, self.picture.drawn[key], Snapper(canvas)
        self._ends = source, target = self.picture.ends[self._arc.source], self.picture.ends[self._arc.target]
        corners = [source.centre, *self._arc.bends, target.centre]
        if index is None:
            gaps = [distance_to(start, ends) for ends in pairwise(corners)]
            corners.insert((index := gaps.index(min(gaps))) + 1, start)
        self._before, self._after = corners[: index + 1], corners[index + 2 :]
        self._bends = self._arc.bends
        canvas.drawing.show(symbol for symbol in self.picture.symbols if symbol is not self.picture.arcs[key])
        canvas.highlights.show(())

    def move(self, point: complex) -> None:
        straight = distance_to(point, (self._before[-1], self._after[0])) < 6 / self.canvas.magnification
        self._bends = (*self._before[1:], *[self._snap(point)] * (not straight), *self._after[:-1])
        style = self._arc.style._replace(colour="accent")
        self.sketch = [*self._snap.guides, arc_symbol(style, *self._ends, measure, self._bends)]

    def finish(self, point: complex) -> None:
        bends = tuple(map(point_of, self._bends))
        self.document.edit("bend", lambda project: arrangement.reroute(project, self._key, bends=bends))
