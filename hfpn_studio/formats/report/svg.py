"""Nets and plots as SVG that can stand inside a page, beside others."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from markupsafe import Markup

from hfpn_studio.figures import Plot, render
from hfpn_studio.figures.net.colouring import Colouring
from hfpn_studio.figures.net.drawing import symbols_of
from hfpn_studio.figures.net.ghosts import ghosts_of, haunted
from hfpn_studio.figures.net.marks import Disc, Mark, Path, Symbol, Text, colour_of, union
from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.figures.palettes import LIGHT
from hfpn_studio.formats.report.templating import legible
from hfpn_studio.layout import Part

if TYPE_CHECKING:
    from hfpn_studio.selection.revision.result import Candidate

_PIXELS_PER_POINT = 4 / 3
_EXCESS_DIGITS = re.compile(r"(?<=\.\d\d)\d+")
_FONT_FAMILY = re.compile(r"font-family:[^;]*;?")


def plot_svg(plot: Plot, title: str, prefix: str) -> Markup:
    """Its ids start with `prefix`. The page's own style sheet takes the place of Matplotlib's."""
    root = ElementTree.fromstring(legible(render(plot, ".svg").decode()))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
        element.attrib = dict(_attribute(name, value, prefix) for name, value in element.items())
        element.tail = None
        if element.tag == "g":
            element.attrib.pop("id", None)
        if element.tag not in ("text", "tspan"):
            element.text = None
    return _inline(root, _PIXELS_PER_POINT * float(root.attrib["viewBox"].split()[2]), title)


def _attribute(name: str, value: str, prefix: str) -> tuple[str, str]:
    name = name.rpartition("}")[2]
    if name == "id":
        return name, prefix + value
    if name in ("d", "x", "y"):
        return name, " ".join(_EXCESS_DIGITS.sub("", value).split())
    if name == "href" and value.startswith("#"):
        return name, f"#{prefix}{value[1:]}"
    return name, _FONT_FAMILY.sub("", value).replace("url(#", f"url(#{prefix}")


def net_svg(picture: Picture, colouring: Colouring | None, title: str) -> Markup:
    """The colouring's notes are its tooltips."""
    notes = colouring.notes if colouring else {}
    targets: list[tuple[Part, Mark, complex]] = [(key, symbol.marks[0], 0j) for key, symbol in picture.arcs.items()]
    targets += [
        (node.name, Disc(0j, abs(end.look.half), None), end.centre)
        for spot, node in picture.diagram.nodes.items()
        if (end := picture.ends.get(spot))
    ]
    tips = [(notes[part], mark, at) for part, mark, at in targets if part in notes]
    return _drawing(symbols_of(picture, colouring), tips, title)


def ghosts_svg(picture: Picture, candidates: "Sequence[Candidate]", title: str) -> Markup:
    ghosts = ghosts_of(picture, candidates)
    tips: list[tuple[str, Mark, complex]] = []
    for ghost in ghosts:
        marks: list[Mark] = [*(Path(line, None) for line in ghost.lines), Disc(ghost.at, 12, None)]
        tips += [(candidates[ghost.place].text, mark, 0j) for mark in marks]
    return _drawing(haunted(picture, ghosts), tips, title)


def _drawing(symbols: list[Symbol], tips: list[tuple[str, Mark, complex]], title: str) -> Markup:
    left, top, right, bottom = union(symbol.box for symbol in symbols).grown(8)
    root = Element("svg", {"class": "net", "viewBox": f"{left:.0f} {top:.0f} {right - left:.0f} {bottom - top:.0f}"})
    root.extend(_element(mark, symbol.at) for symbol in symbols for mark in symbol.marks)
    for note, mark, at in tips:
        root.append(target := _element(mark, at))
        target.set("class", "tip")
        SubElement(target, "title").text = note
    return _inline(root, right - left, title)


def _element(mark: Mark, at: complex) -> Element:
    if isinstance(mark, Text):
        x, y = at.real + mark.centre.real - mark.flush * mark.width / 2, at.imag + mark.baseline
        element = Element("text", x=f"{x:.1f}", y=f"{y:.1f}", fill=colour_of(mark.colour, LIGHT))
        element.set("font-size", str(mark.font.size))
        element.attrib |= ({"font-weight": "bold"} if mark.font.bold else {}) | (
            {} if mark.flush else {"text-anchor": "middle"}
        )
        element.text = mark.text
        return element
    if isinstance(mark, Disc):
        centre = at + mark.centre
        element = Element("circle", cx=f"{centre.real:.1f}", cy=f"{centre.imag:.1f}", r=f"{mark.radius:.3g}")
    else:
        closed = mark.fill is not None or mark.points[0] == mark.points[-1]
        points = " ".join(f"{(at + point).real:.1f},{(at + point).imag:.1f}" for point in mark.points)
        element = Element("polygon" if closed else "polyline", points=points)
    element.set("fill", colour_of(mark.fill, LIGHT) if mark.fill else "none")
    if pen := mark.pen:
        element.attrib |= {"stroke": colour_of(pen.colour, LIGHT), "stroke-width": f"{pen.width:g}"}
        if pen.dashes:
            element.set("stroke-dasharray", " ".join(f"{dash * pen.width:.3g}" for dash in pen.dashes))
    return element


def _inline(root: Element, width: float, title: str) -> Markup:
    kept = {name: value for name, value in root.items() if name in ("viewBox", "class")}
    root.attrib = kept | {"role": "img", "aria-label": title, "style": f"max-width: {width:.0f}px"}
    return Markup(ElementTree.tostring(root, "unicode"))
