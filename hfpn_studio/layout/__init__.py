"""Where the nodes of a net, and their labels, are drawn."""

from hfpn_studio.layout.diagram import Diagram, Link, Node, Part, diagram_of
from hfpn_studio.layout.geometry import NODE_RADIUS, Box, Point, obstructions
from hfpn_studio.layout.labels import place_labels
from hfpn_studio.layout.placement import NOTE_WIDTH, arrange

__all__ = [
    "NODE_RADIUS",
    "NOTE_WIDTH",
    "Box",
    "Diagram",
    "Link",
    "Node",
    "Part",
    "Point",
    "arrange",
    "diagram_of",
    "obstructions",
    "place_labels",
]
