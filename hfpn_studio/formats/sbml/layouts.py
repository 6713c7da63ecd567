"""Where a model's species and reactions are drawn: by the layout package, or by CellDesigner."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import libsbml
import numpy as np

from hfpn_studio.layout.placement import SPACING, Sheet
from hfpn_studio.model import Entity, Net, Process, arcs_of
from hfpn_studio.project import Layout
from hfpn_studio.project.records import Point, Route

_MOST_ZOOM = 4.0
_MOST_MEASURED = 500


class _Glyph(NamedTuple):
    """`key` is its own id, `sid` that of what it shows, and `ends` the keys of the glyphs that it is joined to."""

    key: str
    sid: str
    centre: Point | None
    ends: tuple[str, ...] = ()


def layout_of(model: libsbml.Model, net: Net) -> Layout | None:
    """A second glyph of a species is an alias. A reaction with no place of its own sits among its species."""
    plugin = model.getPlugin("layout")
    glyphs = list(_in_layout(plugin.getLayout(0)) if plugin and plugin.getNumLayouts() else _in_cell_designer(model))
    centres = {glyph.key: glyph.centre for glyph in glyphs if glyph.centre and _is_placed(glyph.centre)}
    positions, aliases, spots = dict[str, Point](), dict[str, str](), dict[str, str]()
    for key, sid, centre, ends in glyphs:
        element = net.find(sid)
        if not _is_placed(centre) and (around := [centres[end] for end in ends if end in centres]):
            x, y = np.mean(around, axis=0).tolist()
            centre = (x, y) if around[1:] else (x + SPACING, y + SPACING)
        if centre is None or not _is_placed(centre) or not isinstance(element, Entity | Process):
            continue
        if sid not in positions:
            positions[sid] = centre
        elif isinstance(element, Entity):
            alias = spots[key] = f"{sid} (alias {len(aliases) + 1})"
            positions[alias], aliases[alias] = centre, sid
    if len(set(positions.values())) < min(2, len(positions)) or not positions:
        return None
    routes, arcs = {}, arcs_of(net) if aliases else {}
    for glyph in glyphs:
        chosen = {aliases[spots[end]]: spots[end] for end in glyph.ends if end in spots}
        for arc in arcs.get(glyph.sid, ()) if chosen else ():
            if arc.entity in chosen:
                route = Route(glyph.sid, arc.kind, arc.entity, chosen[arc.entity])
                routes[route.key] = route
    guessed = positions.keys() - {glyph.sid for glyph in glyphs if _is_placed(glyph.centre)} - aliases.keys()
    return Layout(_spaced(positions, guessed), aliases=aliases, routes=tuple(routes.values()))


def _is_placed(centre: Point | None) -> bool:
    return centre is not None and math.hypot(*centre) < 1e7


def _spaced(positions: dict[str, Point], guessed: set[str]) -> dict[str, Point]:
    """Other tools leave no room for a reaction's box. A place that is taken or guessed may give way."""
    points = np.array(list(positions.values()))
    sample = points[:: 1 + len(points) // _MOST_MEASURED]
    gaps = [float(np.min(own, where=own > 0, initial=np.inf)) for own in (np.hypot(*(points - p).T) for p in sample)]
    zoom = min(max(SPACING / sorted(gaps)[len(gaps) // 4], 1.0), _MOST_ZOOM)
    sheet, taken = Sheet({}), set[Point]()
    for name in sorted(positions, key=guessed.__contains__):
        x, y = positions[name]
        spot = round(zoom * x, 2), round(zoom * y, 2)
        if spot in taken or (name in guessed and not sheet.has_room(spot)):
            spot = next(sheet.free_spots(spot))
        sheet.put(name, spot)
        taken.add(spot)
    return sheet.positions


def _centre_of(glyph: libsbml.GraphicalObject) -> Point:
    box = glyph.getBoundingBox()
    return box.getX() + box.getWidth() / 2, box.getY() + box.getHeight() / 2


def _in_layout(layout: libsbml.Layout) -> Iterator[_Glyph]:
    for glyph in layout.getListOfSpeciesGlyphs():
        yield _Glyph(glyph.getId(), glyph.getSpeciesId(), _centre_of(glyph))
    for glyph in layout.getListOfReactionGlyphs():
        centre: Point | None = _centre_of(glyph)
        if segments := list(glyph.getCurve().getListOfCurveSegments()):
            start, end = segments[0].getStart(), segments[-1].getEnd()
            centre = (start.getXOffset() + end.getXOffset()) / 2, (start.getYOffset() + end.getYOffset()) / 2
        elif centre == (0, 0) and not glyph.getBoundingBox().getWidth():
            centre = None
        ends = tuple(own.getSpeciesGlyphId() for own in glyph.getListOfSpeciesReferenceGlyphs())
        yield _Glyph(glyph.getId(), glyph.getReactionId(), centre, ends)
    for glyph in layout.getListOfAdditionalGraphicalObjects():
        if isinstance(glyph, libsbml.GeneralGlyph):
            yield _Glyph(glyph.getId(), glyph.getReferenceId(), _centre_of(glyph))


def _tagged(root: libsbml.XMLNode | None, *tags: str) -> Iterator[libsbml.XMLNode]:
    stack = [root] if root else []
    while stack:
        node = stack.pop()
        if node.getName() in tags:
            yield node
        else:
            stack += map(node.getChild, reversed(range(node.getNumChildren())))


def _in_cell_designer(model: libsbml.Model) -> Iterator[_Glyph]:
    aliases = list(_tagged(model.getAnnotation(), "speciesAlias", "complexSpeciesAlias"))
    for alias in aliases:
        with suppress(ValueError, StopIteration):
            x, y, width, height = map(float, map(next(_tagged(alias, "bounds")).getAttrValue, "xywh"))
            yield _Glyph(alias.getAttrValue("id"), alias.getAttrValue("species"), (x + width / 2, y + height / 2))
    for reaction in model.getListOfReactions() if aliases else ():
        annotation = reaction.getAnnotation()
        main = tuple(own.getAttrValue("alias") for own in _tagged(annotation, "baseReactant", "baseProduct"))
        yield _Glyph("", reaction.getId(), None, main)
        others = _tagged(annotation, "reactantLink", "productLink", "modification")
        keys = (own.getAttrValue("alias") or own.getAttrValue("aliases") for own in others)
        yield _Glyph("", reaction.getId(), None, tuple(key for own in keys for key in own.split(",")))
