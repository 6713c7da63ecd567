"""A standard place/transition net for other tools, with the whole net in a block that only we read."""

from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

from hfpn_studio.formats import hfpn
from hfpn_studio.formats.markup import NOT_XML
from hfpn_studio.formats.pnml.skeleton import Skeleton, skeleton_of
from hfpn_studio.layout import arrange, diagram_of
from hfpn_studio.layout.grouping import pruned
from hfpn_studio.project import Layout, Point, Project

TOOL = "HFPN Studio"

_GRAMMAR = "http://www.pnml.org/version-2009/grammar"
_MARGIN = 60.0


def write(project: Project) -> bytes:
    skeleton = skeleton_of(project.net)
    root = Element("pnml", xmlns=f"{_GRAMMAR}/pnml")
    root.append(Comment(_notice(skeleton)))
    net = SubElement(root, "net", id="net.1", type=f"{_GRAMMAR}/ptnet")
    _add_label(net, "name", project.net.name)
    layout = pruned(project.net, project.layout)
    _add_nodes(SubElement(net, "page", id="page.1"), skeleton, arrange(diagram_of(project.net, layout, False), layout))
    alone = Project(project.net)
    alone.layouts, alone.until = project.layouts, project.until
    block = SubElement(SubElement(net, "toolspecific", tool=TOOL, version="1"), "project")
    block.text = "\n" + NOT_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", hfpn.write(alone).decode())
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True) + b"\n"


def _notice(skeleton: Skeleton) -> str:
    lines = [
        "Other tools see an untimed place/transition net, without rates, delays or priorities.",
        *(f"{loss}." for loss in skeleton.losses),
        f"The toolspecific block holds the whole net, for {TOOL}.",
    ]
    return "".join(f"\n    {line}" for line in lines) + "\n  "


def _add_label(owner: Element, tag: str, text: object) -> None:
    SubElement(SubElement(owner, tag), "text").text = NOT_XML.sub(" ", str(text))


def _add_nodes(page: Element, skeleton: Skeleton, layout: Layout) -> None:
    routes = [route for route in layout.routes if route.bends and not route.alias]
    points = [*layout.positions.values(), *(bend for route in routes for bend in route.bends)]
    left, top = (min((point[axis] for point in points), default=0) - _MARGIN for axis in (0, 1))

    def add_graphics(owner: Element, *positions: Point) -> None:
        graphics = SubElement(owner, "graphics")
        for x, y in positions:
            SubElement(graphics, "position", x=f"{x - left:.0f}", y=f"{y - top:.0f}")

    for name, key in skeleton.ids.items():
        node = SubElement(page, "place" if key in skeleton.markings else "transition", id=key)
        _add_label(node, "name", name)
        add_graphics(node, layout.positions[name])
        if skeleton.markings.get(key):
            _add_label(node, "initialMarking", skeleton.markings[key])
    bends = {}
    for route in routes:
        place, transition = skeleton.ids.get(route.entity), skeleton.ids.get(route.process)
        bends[(transition, place) if route.kind == "output" else (place, transition)] = route.bends
    for number, (ends, weight) in enumerate(skeleton.weights.items(), 1):
        arc = SubElement(page, "arc", id=f"arc.{number}", source=ends[0], target=ends[1])
        if ends in bends:
            add_graphics(arc, *bends[ends])
        if weight != 1:
            _add_label(arc, "inscription", weight)
