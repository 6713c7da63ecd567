"""All that the canvas needs, worked out in a job: positions, labels, tooltips and faults."""

from dataclasses import dataclass

from PySide6.QtGui import QFont, QFontMetricsF

from hfpn_studio.figures.description import shortened
from hfpn_studio.gui.canvas.tooltips import node_tip
from hfpn_studio.layout import NODE_RADIUS, Box, Diagram, Node, Point, arrange, diagram_of, place_labels
from hfpn_studio.model import Net, Process, find_faults
from hfpn_studio.project import Project

PROCESS_RADIUS = 10.0


@dataclass(frozen=True)
class Drawing:
    net: Net
    diagram: Diagram
    positions: dict[str, Point]
    labels: dict[str, Box]
    tips: dict[str, str]
    faulty: set[str]


def radius_of(node: Node) -> float:
    return PROCESS_RADIUS if isinstance(node, Process) else NODE_RADIUS


def label_of(node: Node) -> str:
    return shortened(node.label or node.name)


def label_font(prominent: bool) -> QFont:
    font = QFont()
    font.setPixelSize(14 if prominent else 12)
    font.setBold(prominent)
    # Hinted letters change their spacing with the zoom.
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


def drawing_of(project: Project) -> Drawing:
    net, diagram = project.net, diagram_of(project.net)
    positions = arrange(diagram, project.layout).positions
    faults: dict[str, list[str]] = {}
    for element, message in find_faults(net):
        faults.setdefault(element or "", []).append(message)
    tips = {name: node_tip(net, node, faults.get(name, [])) for name, node in diagram.nodes.items()}
    return Drawing(net, diagram, positions, _labels(diagram, positions), tips, set(faults))


def _labels(diagram: Diagram, positions: dict[str, Point]) -> dict[str, Box]:
    metrics = {prominent: QFontMetricsF(label_font(prominent)) for prominent in (True, False)}
    boxes, sizes = {}, {}
    for node in sorted(diagram.nodes.values(), key=lambda node: isinstance(node, Process)):
        (x, y), radius, ruler = positions[node.name], radius_of(node), metrics[not isinstance(node, Process)]
        boxes[node.name] = Box(x - radius, y - radius, x + radius, y + radius)
        sizes[node.name] = ruler.horizontalAdvance(label_of(node)), ruler.height()
    return place_labels(boxes, sizes, [(positions[link.process], positions[link.arc.entity]) for link in diagram.links])
