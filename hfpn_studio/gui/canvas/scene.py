"""The picture of the document as it is now, and what lies where in it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from PySide6.QtCore import QObject, Signal

from hfpn_studio.figures.net.arcs import line_of
from hfpn_studio.figures.net.marks import Disc, Path, Pen, Symbol, box_about, distance_to, outline_of
from hfpn_studio.figures.net.picture import FRAME_TITLE, Picture, Tidying
from hfpn_studio.gui.canvas.painting import Symbols, measure
from hfpn_studio.gui.checks import Checks
from hfpn_studio.gui.document import Document
from hfpn_studio.gui.jobs import Jobs
from hfpn_studio.layout import Box, Diagram, Part, diagram_of
from hfpn_studio.layout.wiring import Wiring
from hfpn_studio.model import ArcKey, Net
from hfpn_studio.model.references import users
from hfpn_studio.project import Layout

RING = 11.0  # the width of the band round a node from which arcs are drawn
_REACH = 5.0  # pixels, within which a line or a handle is hit
_SELECTED = Pen("accent", 2)


class Hit(NamedTuple):
    what: Literal["bend", "node", "ring", "label", "arc", "frame", "fold"]
    part: Part
    bend: int = 0


class Scene(QObject):
    changed = Signal()

    def __init__(self, document: Document, jobs: Jobs, checks: Checks) -> None:
        super().__init__(document)
        self._document, self._jobs, self._checks = document, jobs, checks
        self._users: dict[str, list[str]] = {}  # of what was last asked about
        self._found: dict[str, tuple[list, Symbols]] = {}  # by the picture's attribute, once it is first searched
        self._forget()
        document.opened.connect(self._forget)
        document.changed.connect(self._follow)
        checks.changed.connect(self._mark_faults)

    def _forget(self) -> None:
        self._jobs.drop("tidy")
        self._shown, self._wiring = (Net(), Layout()), Wiring()
        self._tidy: list[Symbol] = []  # of the last picture that was tidy
        self.picture, self._found = Picture(diagram_of(Net()), Layout(), measure), {}

    def _follow(self) -> None:
        (net, layout), project = self._shown, self._document.project
        if project.net is net and project.layout is layout:
            return
        self._shown = project.net, project.layout
        before, diagram = self.picture, self.picture.diagram
        if project.net is not net or (project.layout.aliases, project.layout.routes) != (layout.aliases, layout.routes):
            diagram, self._users = diagram_of(project.net, project.layout, wiring=self._wiring), {}
        self._draw(diagram, project.layout, before.tidying)
        if self.picture.symbols != before.symbols:
            picture, tidy = self.picture, self._tidy
            self._jobs.start("tidy", lambda _: picture.tidy(since=tidy), self._tidied)

    def _tidied(self, tidying: Tidying) -> None:
        if tidying != self.picture.tidying:
            self._draw(self.picture.diagram, self.picture.layout, tidying)
        self._tidy = self.picture.symbols

    def _mark_faults(self) -> None:
        self._draw(self.picture.diagram, self.picture.layout, self.picture.tidying)

    def _draw(self, diagram: Diagram, layout: Layout, tidying: Tidying) -> None:
        faulty = {fault.element or "" for fault in self._checks.faults}
        before, self.picture = self.picture, Picture(diagram, layout, measure, tidying, faulty, self.picture)
        if self.picture.symbols == before.symbols:
            self.picture.bounds = before.bounds
        else:
            self._found = {}
        self.changed.emit()

    def _near(self, what: str, box: Box) -> list:
        """Topmost first."""
        if what not in self._found:
            own = getattr(self.picture, what)
            self._found[what] = list(own), Symbols(own.values())
        parts, symbols = self._found[what]
        return [parts[index] for index in symbols.indices(box)[::-1]]

    def node_at(self, point: complex, margin: float = 0.0, other_than: Iterable[str] = ()) -> str | None:
        """The nearest whose outline is within the margin."""

        def gap(spot: str) -> float:
            centre, look = self.picture.ends[spot]
            return max(abs(point - centre) - abs(look.rim(point - centre)), 0)

        near = [spot for spot in self._near("nodes", box_about(point, margin * (1 + 1j))) if spot not in other_than]
        nearest = min(near, key=gap, default=None)
        return nearest if nearest is not None and gap(nearest) <= margin else None

    def hit(self, point: complex, magnification: float) -> Hit | None:
        picture, reach = self.picture, _REACH / magnification
        around = box_about(point, reach * (1 + 1j))
        arcs = [
            key for key in self._near("arcs", around) if distance_to(point, line_of(picture.arcs[key]).points) <= reach
        ]
        for key in [*(part for part in self._document.selection if part in picture.drawn), *arcs]:
            for index, bend in enumerate(picture.drawn[key].bends):
                if abs(bend - point) <= 1.5 * reach:
                    return Hit("bend", key, index)
        if (spot := self.node_at(point, max(0.0, 4 / magnification - 10))) is not None:
            return Hit("node", spot)
        for spot in self._near("labels", box_about(point, 0j)):
            return Hit("label", spot)
        if (spot := self.node_at(point, RING)) in picture.diagram.nodes and spot is not None:
            return Hit("ring", spot)
        for key in sorted(arcs, key=lambda key: distance_to(point, line_of(picture.arcs[key]).points)):
            return Hit("arc", key)
        for key in self._near("frames", around):
            left, top, right, bottom = picture.frames[key].box.grown(-reach)
            if point.imag < top + FRAME_TITLE and point.real < left + 18:
                return Hit("fold", key)
            if not (left < point.real < right and top + FRAME_TITLE - reach < point.imag < bottom):
                return Hit("frame", key)
        return None

    def parts_in(self, box: Box) -> list[Part]:
        """The nodes that the box touches, and the subnets that it holds whole."""
        frames = [key for key in self._near("frames", box) if box.holds(self.picture.frames[key].box)]
        return [*self._near("nodes", box)[::-1], *frames]

    def shown_for(self, parts: Iterable[Part]) -> list[Part]:
        """What stands for the parts on the page. For a parameter or the like, that is whatever uses it."""
        picture, shown, unseen = self.picture, list[Part](), list[Part]()
        for part in parts:
            part = part.process if isinstance(part, ArcKey) and part not in picture.arcs else part
            part = picture.hidden.get(part, part)  # type: ignore[arg-type]
            (shown if part in picture.nodes or part in picture.arcs or part in picture.frames else unseen).append(part)
        if unseen:
            if not (names := set(map(str, unseen))) <= self._users.keys():
                found = users(self._shown[0], names)
                self._users = {name: found.get(name, []) for name in names}
            using = (picture.hidden.get(name, name) for part in unseen for name in self._users[str(part)])
            shown += [spot for spot in using if spot in picture.nodes]
        return list(dict.fromkeys(shown))

    def symbol_of(self, part: Part) -> Symbol:
        if isinstance(part, ArcKey):
            return self.picture.arcs[part]
        return self.picture.nodes.get(part) or self.picture.frames[part]

    def halo(self, part: Part, pen: Pen = _SELECTED) -> Symbol:
        """The outline that marks a part on the page."""
        picture = self.picture
        if isinstance(part, ArcKey):
            line, head = line_of(picture.arcs[part]), picture.arcs[part].marks[1]
            assert isinstance(head, Path) and line.pen is not None
            handles = (Disc(bend, 4, Pen(pen.colour), "paper") for bend in picture.drawn[part].bends)
            line = line._replace(pen=Pen(pen.colour, 2.6, tuple(dash / 2 for dash in line.pen.dashes)))
            return Symbol.of(line, Path(head.points, Pen(pen.colour, 1), pen.colour), *handles)
        if part in picture.frames:
            return Symbol.of(Path(outline_of(picture.frames[part].box, 8), pen))
        centre, look = picture.ends[part]
        mark = (
            Disc(0j, look.half.real + 4, pen)
            if look.round
            else Path(outline_of(box_about(0j, look.half).grown(4), 3), pen)
        )
        return Symbol((mark,), box_about(centre, look.half).grown(8), centre)

    def halos(self, parts: Iterable[Part]) -> list[Symbol]:
        """Solid for the parts themselves. Dashed for their other aliases, and for whatever else stands for them."""
        parts, nodes = dict.fromkeys(parts), self.picture.diagram.nodes
        names = {nodes[part].name for part in parts if part in nodes}
        aliases = self.picture.layout.aliases
        twins = [spot for key, name in aliases.items() if name in names for spot in (key, name)]
        dashed = _SELECTED._replace(width=1.5, dashes=(2.5, 2.0))
        return [self.halo(part, _SELECTED if part in parts else dashed) for part in self.shown_for([*parts, *twins])]
