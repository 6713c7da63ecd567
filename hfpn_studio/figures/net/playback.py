"""What the player lays over a picture: levels in the entities, flux on the arcs, and the state of each switch."""

import cmath
import math
from collections.abc import Collection

from hfpn_studio.figures.moments import Moment
from hfpn_studio.figures.net.arcs import line_of
from hfpn_studio.figures.net.marks import Disc, Font, Mark, Path, Pen, Symbol, Text, Tint, box_about, outline_of
from hfpn_studio.figures.net.nodes import ROLES, token_marks
from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.layout import NODE_RADIUS, Node
from hfpn_studio.model import Entity, Process

_LEVEL = Font(10, bold=True)
_FLUX = Tint("accent", 0.75)


def overlay(picture: Picture, moment: Moment, shown: Collection[Symbol], detailed: bool) -> list[Symbol]:
    """For the `shown` symbols of the picture alone. From afar, with no detail, there are just the levels."""
    found = []
    for key, symbol in picture.arcs.items() if detailed else ():
        if symbol in shown and (
            marks := _arc_marks(symbol, moment.above.get(key), key.kind, moment.flux.get(key.process))
        ):
            found.append(Symbol(marks, symbol.box))
    for spot, node in picture.diagram.nodes.items():
        if spot in picture.hidden or (symbol := picture.nodes[spot]) not in shown:
            continue
        marks = ()
        if isinstance(node, Process):
            marks = _process_marks(picture, node, spot, moment) if detailed else ()
        elif node.name in moment.levels:
            level, share = moment.levels[node.name], moment.fills.get(node.name, 0.0)
            marks = _level_marks(picture, node, level, share, detailed)
        found.append(Symbol(marks, symbol.box, symbol.at))
    return found


def _arc_marks(symbol: Symbol, above: bool | None, kind: str, flux: float | None) -> tuple[Mark, ...]:
    line, head = line_of(symbol), symbol.marks[1]
    assert isinstance(head, Path) and line.pen is not None
    if above:
        return (line._replace(pen=line.pen._replace(width=3, dashes=(2.2, 0.8) if line.pen.dashes else ())), head)
    if above is not None:
        faded = Tint(str(line.pen.colour), 0.25)
        wiped = line._replace(pen=Pen("paper", 2.4))
        return wiped, line._replace(pen=line.pen._replace(colour=faded)), Path(head.points, Pen(faded, 1), faded)
    if kind in ("input", "output") and flux and abs(flux) > 0.01:
        # A flow against the arrow is dashed.
        share, tip = min(abs(flux), 1), head.points[0]
        wide = Path(tuple(tip + (1 + 0.5 * share) * (point - tip) for point in head.points), None, _FLUX)
        return line._replace(pen=Pen(_FLUX, 1.3 + 3.5 * share, (1.5, 0.7) if flux < 0 else ())), wide
    return ()


def _process_marks(picture: Picture, process: Process, spot: str, moment: Moment) -> tuple[Mark, ...]:
    outline = outline_of(box_about(0j, picture.ends[spot].look.half))
    if process.name in moment.blocked:
        return Path(outline, Pen("faint", 1.8), "chrome"), Path((-5.5, 5.5), Pen("inhibitor", 3))
    activity = min(abs(moment.flux.get(process.name, 0.0)), 1)
    if not activity > 0.01:
        return ()
    fill = "accent" if process.kind == "discrete" else Tint("accent", round(0.1 + 0.35 * activity, 1))
    return Path(outline, Pen("ink"), fill), *picture.ends[spot].look.marks[1:]


def _level_marks(picture: Picture, node: Node, level: float, share: float, detailed: bool) -> tuple[Mark, ...]:
    radius = NODE_RADIUS - (0.8 if isinstance(node, Entity) else 3)
    fill = role if (role := getattr(node, "role", "").casefold()) in ROLES else "paper"
    marks: list[Mark] = [Disc(0j, radius, None, fill)]
    if isinstance(node, Entity) and node.kind == "discrete" and detailed:
        return (*marks, *token_marks(level, picture.measure))
    if share > 0.005:
        angle = math.acos(1 - 2 * min(share, 1))
        points = tuple(radius * 1j * cmath.exp(1j * angle * step / 6) for step in range(-6, 7))
        marks.append(Path(points, None, Tint("accent", 0.45)))
    if detailed:
        text = _brief(level)
        marks.append(Text(0j, text, _LEVEL, "ink", picture.measure(text, _LEVEL)))
    return tuple(marks)


def _brief(level: float) -> str:
    """In the four letters that an entity has room for."""
    if level == 0 or 10 <= abs(level) < 9999.5:
        return f"{level:z.0f}"
    if 0.005 <= abs(level) < 10:
        return f"{level:z.2f}" if abs(level) < 1 else f"{level:z.1f}"
    mantissa, _, exponent = f"{level:.0e}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa
