"""What the palette offers."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from hfpn_studio.editing import elements
from hfpn_studio.editing.connections import Connection
from hfpn_studio.editing.motifs import MOTIFS, add_motif
from hfpn_studio.figures.net.picture import Picture
from hfpn_studio.gui.canvas.painting import measure
from hfpn_studio.layout import diagram_of
from hfpn_studio.project import Point, Project


class Tool(NamedTuple):
    """A tool that can `place` gets the project, a point and any node there, and returns what it drew.

    The others select and move, and draw arcs of their `connection`.
    """

    group: str
    title: str
    key: str
    hint: str
    place: Callable[[Project, Point, str | None], list[str]] | None = None
    connection: Connection = "flow"

    @property
    def noun(self) -> str:
        endings = {"Entities": " entity", "Processes": " process", "Arcs": " arc"}
        return self.title.lower() + endings.get(self.group, "") * (self.title != "Event")


def _node(add: Callable[..., str], *arguments: str) -> Callable[[Project, Point, str | None], list[str]]:
    return lambda project, at, _: [add(project, at, *arguments)]


def _motif(key: str, project: Project, at: Point, onto: str | None) -> list[str]:
    return add_motif(project, key, at, onto)


_entity, _process = partial(_node, elements.add_entity), partial(_node, elements.add_process)
_MOTIF_KEYS = {"gene": "G", "binding": "B", "enzyme": "Z", "phosphorylation": "K", "transport": "T"}

TOOLS = {
    "select": Tool(
        "", "Select", "V", "Drag a node to move it. Drag from the ring round it, or onto another, to connect"
    ),
    **{
        key: Tool("Motifs", motif.title, _MOTIF_KEYS.get(key, ""), motif.summary, partial(_motif, key))
        for key, motif in MOTIFS.items()
    },
    "entity": Tool(
        "Entities", "Continuous", "E", "An amount, such as that of an mRNA or a protein", _entity("continuous")
    ),
    "discrete entity": Tool("Entities", "Discrete", "Shift+E", "A count of tokens or molecules", _entity("discrete")),
    "generic entity": Tool("Entities", "Generic", "", "A value that events assign", _entity("generic")),
    "process": Tool("Processes", "Continuous", "P", "A flow with a rate", _process("continuous")),
    "discrete process": Tool("Processes", "Discrete", "Shift+P", "Fires after a delay", _process("discrete")),
    "stochastic process": Tool(
        "Processes", "Stochastic", "R", "Fires at random, at a mean rate", _process("stochastic")
    ),
    "event": Tool("Processes", "Event", "", "Assigns values when its condition turns true", _process("generic")),
    "flow": Tool("Arcs", "Flow", "F", "Drag from what is used up, or to what is made"),
    "activator": Tool(
        "Arcs", "Activator", "A", "Drag from an entity that must be above a threshold", None, "activator"
    ),
    "inhibitor": Tool("Arcs", "Inhibitor", "I", "Drag from an entity that blocks above a threshold", None, "inhibitor"),
    "modifier": Tool(
        "Arcs", "Modifier", "M", "Drag from an entity that speeds a process, and is not used up", None, "modifier"
    ),
    "signal": Tool("Other", "Signal", "S", "An input: a pulse, a light cycle or a table", _node(elements.add_signal)),
    "note": Tool("Other", "Note", "N", "Free text on the drawing", _node(elements.add_note)),
}


@cache
def sample_of(key: str) -> Picture:
    """What a tool that places would draw about the point 0."""
    project, place = Project(), TOOLS[key].place
    assert place is not None
    place(project, (0.0, 0.0), None)
    return Picture(diagram_of(project.net), project.layout, measure)
