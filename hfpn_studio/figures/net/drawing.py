"""A net as a Matplotlib figure."""

from functools import cache

from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, Patch, Polygon
from matplotlib.textpath import text_to_path

from hfpn_studio.errors import HfpnError
from hfpn_studio.figures.net.colouring import Colouring, legend_symbols, overlay
from hfpn_studio.figures.net.marks import Disc, Font, Path, Symbol, Text, colour_of, union
from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.figures.palettes import LIGHT
from hfpn_studio.layout import arrange, diagram_of
from hfpn_studio.layout.grouping import pruned
from hfpn_studio.project import Project

_POINTS_PER_PIXEL = 0.75
_LONGEST_SIDE = 200 * 72  # points; PDF allows no larger page


@cache
def _properties(font: Font) -> FontProperties:
    return FontProperties(size=font.size, weight="bold" if font.bold else "normal")


def _measure(text: str, font: Font) -> float:
    return text_to_path.get_text_width_height_descent(text, _properties(font), ismath=False)[0]


def picture_of(project: Project) -> Picture:
    """Of the current net, with whatever its layout lacks placed automatically."""
    layout = pruned(project.net, project.layout)
    diagram = diagram_of(project.net, layout)
    picture = Picture(diagram, arrange(diagram, layout), _measure)
    return Picture(diagram, picture.layout, _measure, picture.tidy(), previous=picture)


def symbols_of(picture: Picture, colouring: Colouring | None = None) -> list[Symbol]:
    """In the order of painting, with any colouring's legend below the net."""
    if colouring is None:
        return picture.symbols
    corner = complex(picture.bounds.left, picture.bounds.bottom + 24)
    return [*picture.symbols, *overlay(picture, colouring), *legend_symbols(colouring, picture.measure, corner)]


def draw_net(project: Project, colouring: Colouring | None = None) -> Figure:
    """On white, cropped to the drawing."""
    picture = picture_of(project)
    if not picture.nodes:
        raise HfpnError(f"Net {project.net.name!r} has nothing to draw. Add an entity.")
    symbols = symbols_of(picture, colouring)
    left, top, right, bottom = union(symbol.box for symbol in symbols).grown(8)
    scale = min(_POINTS_PER_PIXEL, _LONGEST_SIDE / max(right - left, bottom - top))
    figure = Figure(figsize=((right - left) * scale / 72, (bottom - top) * scale / 72), facecolor="white")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    patches = []
    for symbol in symbols:
        for mark in symbol.marks:
            if not isinstance(mark, Text):
                patches.append(_patch(mark, symbol.at, scale))
                continue
            axes.text(
                symbol.at.real + mark.centre.real - mark.flush * mark.width / 2,
                symbol.at.imag + mark.baseline,
                mark.text,
                size=max(mark.font.size * scale, 1),
                weight="bold" if mark.font.bold else "normal",
                color=colour_of(mark.colour, LIGHT),
                ha="left" if mark.flush else "center",
                parse_math=False,
            )
    collection = PatchCollection(patches, match_original=True)
    collection.set(capstyle="butt", joinstyle="miter", snap=False)
    axes.add_collection(collection, autolim=False)
    return figure


def _patch(mark: Disc | Path, at: complex, scale: float) -> Patch:
    patch: Patch
    if isinstance(mark, Disc):
        patch = Circle(((at + mark.centre).real, (at + mark.centre).imag), mark.radius)
    else:
        closed = mark.fill is not None or mark.points[0] == mark.points[-1]
        patch = Polygon([((at + point).real, (at + point).imag) for point in mark.points], closed=closed)
    patch.set(facecolor=colour_of(mark.fill, LIGHT) if mark.fill else "none", edgecolor="none", linewidth=0)
    if mark.pen:
        dashes = (0, mark.pen.dashes) if mark.pen.dashes else "solid"
        patch.set(edgecolor=colour_of(mark.pen.colour, LIGHT), linewidth=mark.pen.width * scale, linestyle=dashes)
    return patch
