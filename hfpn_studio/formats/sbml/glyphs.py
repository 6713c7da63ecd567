"""A drawing as the SBML package `layout`."""

from itertools import pairwise

import libsbml

from hfpn_studio.formats.sbml.drafts import Draft
from hfpn_studio.layout.diagram import diagram_of
from hfpn_studio.model import Entity
from hfpn_studio.project import Layout
from hfpn_studio.project.records import Point

_MARGIN, _SPECIES, _OTHER = 60.0, 40.0, 20.0
_ROLES = {"input": "substrate", "output": "product"}


def write_layout(draft: Draft, layout: Layout) -> None:
    """Other tools show only what is right of and below the origin, so the drawing is moved there."""
    diagram = diagram_of(draft.net, layout)
    placed = {key: point for key, point in layout.positions.items() if key in diagram.nodes}
    if not placed:
        return
    left, top = (min(0.0, min(own) - _MARGIN) for own in zip(*placed.values(), strict=True))
    centres = {key: (x - left, y - top) for key, (x, y) in placed.items()}
    draft.document.enablePackage(libsbml.LayoutExtension.getXmlnsL3V1V1(), "layout", True)
    draft.document.setPackageRequired("layout", False)
    drawing, fresh = draft.model.getPlugin("layout").createLayout(), draft.notation.fresh
    drawing.setId(fresh("drawing"))
    _size(drawing.getDimensions(), *(max(own) + _MARGIN for own in zip(*centres.values(), strict=True)))

    glyphs: dict[str, libsbml.GraphicalObject] = {}
    for key in sorted(centres, key=layout.aliases.__contains__):
        element = diagram.nodes[key]
        sid, is_species = draft.ids[element.name], isinstance(element, Entity)
        if is_species:
            (glyph := drawing.createSpeciesGlyph()).setSpeciesId(sid)
        elif getattr(element, "rate", None) is not None:
            (glyph := drawing.createReactionGlyph()).setReactionId(sid)
        else:
            (glyph := drawing.createGeneralGlyph()).setReferenceId(sid)
        glyphs[key] = _placed(glyph, fresh(f"glyph_{sid}"), centres[key], _SPECIES if is_species else _OTHER)
        if is_species:
            text = _placed(drawing.createTextGlyph(), fresh(f"label_{sid}"), centres[key], _SPECIES)
            text.setGraphicalObjectId(glyph.getId())
            text.setOriginOfTextId(sid)

    bends = {route.key: [(x - left, y - top) for x, y in route.bends] for route in layout.routes}
    for link in diagram.links:
        reaction, species = glyphs.get(link.process), glyphs.get(link.spot)
        if isinstance(reaction, libsbml.ReactionGlyph) and isinstance(species, libsbml.SpeciesGlyph):
            arc = reaction.createSpeciesReferenceGlyph()
            arc.setId(fresh(f"arc_{reaction.getReactionId()}_{species.getSpeciesId()}"))
            arc.setSpeciesGlyphId(species.getId())
            arc.setRole(_ROLES.get(link.arc.kind, link.arc.kind))
            points = [centres[link.ends[0]], *bends.get(link.key, ()), centres[link.ends[1]]]
            for start, end in pairwise(points):
                segment = arc.createLineSegment()
                segment.setStart(*start)
                segment.setEnd(*end)


def _size(box: libsbml.BoundingBox | libsbml.Dimensions, width: float, height: float) -> None:
    box.setWidth(width)
    box.setHeight(height)


def _placed(glyph: libsbml.GraphicalObject, sid: str, centre: Point, width: float) -> libsbml.GraphicalObject:
    glyph.setId(sid)
    box = glyph.getBoundingBox()
    box.setX(centre[0] - width / 2)
    box.setY(centre[1] - width / 2)
    _size(box, width, width)
    return glyph
