"""Common pieces of pathways, each drawn in one gesture and ready to run."""

from collections.abc import Callable
from typing import Any, NamedTuple

from hfpn_studio.editing.connections import Connection, connect
from hfpn_studio.editing.elements import add_entity, add_process
from hfpn_studio.editing.names import free_name, numbered
from hfpn_studio.editing.parts import element_at
from hfpn_studio.editing.rate_laws import apply_law
from hfpn_studio.expressions import identifier
from hfpn_studio.model import Entity
from hfpn_studio.project import Point, Project


class _Sketch:
    """Draws about an origin, in steps of one arc. `subject` is the entity that the motif is about."""

    _STEP = 80.0

    def __init__(self, project: Project, origin: Point, subject: str | None) -> None:
        self.project, self._origin, self._subject = project, origin, subject
        self.drawn: list[str] = []

    def _at(self, x: float, y: float) -> Point:
        return self._origin[0] + self._STEP * x, self._origin[1] + self._STEP * y

    def entity(self, name: str, x: float, y: float, value: float, **fields: Any) -> str:
        at, name = self._at(x, y), free_name(self.project, name)
        self.drawn.append(add_entity(self.project, at, name=name, value=value, **fields))
        return name

    def subject(self, stem: str, value: float, **fields: Any) -> tuple[str, str]:
        """The spot and the name of the entity at the origin, which is drawn unless it was there."""
        if self._subject is None:
            self._subject = self.entity(numbered(self.project, stem), 0, 0, value, **fields)
        return self._subject, self.project.layout.aliases.get(self._subject, self._subject)

    def process(self, name: str, label: str, x: float, y: float, constant: float, **arcs: list[str]) -> str:
        name = add_process(self.project, self._at(x, y), name=identifier(name), constant=constant, label=label)
        self.drawn.append(name)
        kinds: dict[str, Connection] = {"inputs": "flow", "modifiers": "modifier"}
        for role, spots in arcs.items():
            for spot in spots:
                connect(self.project, *((spot, name, kinds[role]) if role in kinds else (name, spot)))
        return name


def _gene(sketch: _Sketch) -> None:
    protein, name = sketch.subject("Gene", 0.0, role="protein")
    mrna = sketch.entity(f"{name} mRNA", -2, 0, 0.0, role="mRNA")
    sketch.process(f"transcribe_{name}", "transcription", -3, 0, 1.0, outputs=[mrna])
    sketch.process(f"translate_{name}", "translation", -1, 0, 0.2, modifiers=[mrna], outputs=[protein])
    sketch.process(f"decay_{mrna}", "decay", -2, 1, 0.5, inputs=[mrna])
    sketch.process(f"decay_{name}", "decay", 0, 1, 0.2, inputs=[protein])


def _binding(sketch: _Sketch) -> None:
    first, name = sketch.subject("X", 1.0, role="protein")
    second = sketch.entity(numbered(sketch.project, "X"), 0, 1.5, 1.0, role="protein")
    bound = sketch.entity(f"{name}:{second}", 3, 0.75, 0.0, role="complex")
    sketch.process(f"bind_{bound}", "binding", 1.5, 0, 0.2, inputs=[first, second], outputs=[bound])
    sketch.process(f"release_{bound}", "release", 1.5, 1.5, 0.05, inputs=[bound], outputs=[first, second])


def _enzyme(sketch: _Sketch) -> None:
    substrate, name = sketch.subject("S", 1.0)
    product = sketch.entity(numbered(sketch.project, "P"), 2, 0, 0.0)
    enzyme = sketch.entity(numbered(sketch.project, "E"), 1, -1, 1.0, role="protein")
    arcs = {"inputs": [substrate], "modifiers": [enzyme], "outputs": [product]}
    process = sketch.process(f"convert_{name}", "catalysis", 1, 0, 0.05, **arcs)
    apply_law(sketch.project, process, "michaelis-menten", [name])


def _phosphorylation(sketch: _Sketch) -> None:
    plain, name = sketch.subject("X", 1.0, role="protein")
    marked = sketch.entity(f"{name}-P", 2.5, 0, 0.0, role="protein")
    kinase = sketch.entity(f"{name} kinase", 1.25, -1.5, 1.0, role="protein")
    arcs = {"inputs": [plain], "modifiers": [kinase], "outputs": [marked]}
    sketch.process(f"phosphorylate_{name}", "phosphorylation", 1.25, -0.5, 0.1, **arcs)
    sketch.process(f"dephosphorylate_{name}", "dephosphorylation", 1.25, 0.5, 0.05, inputs=[marked], outputs=[plain])


def _transport(sketch: _Sketch) -> None:
    outside, name = sketch.subject("X", 1.0, role="protein")
    inside = sketch.entity(f"{name} nuclear", 2.5, 0, 0.0, role=getattr(sketch.project.net[name], "role", ""))
    sketch.process(f"import_{name}", "import", 1.25, -0.5, 0.1, inputs=[outside], outputs=[inside])
    sketch.process(f"export_{name}", "export", 1.25, 0.5, 0.05, inputs=[inside], outputs=[outside])


class Motif(NamedTuple):
    title: str
    summary: str
    draw: Callable[[_Sketch], None]


MOTIFS = {
    "gene": Motif("Gene", "Transcription, mRNA, translation, protein, and the decay of both", _gene),
    "binding": Motif("Binding", "Two partners form a complex, which falls apart again", _binding),
    "enzyme": Motif("Enzyme", "A substrate becomes a product, at a Michaelis-Menten rate", _enzyme),
    "phosphorylation": Motif("Phosphorylation", "A kinase marks a protein, and the mark is lost", _phosphorylation),
    "transport": Motif("Transport", "Import into the nucleus, and export from it", _transport),
}


def add_motif(project: Project, key: str, at: Point, onto: str | None = None) -> list[str]:
    """Draw a motif, and return its new nodes, with its main entity first. `onto` is an entity to use as that one."""
    if onto is not None and not isinstance(element_at(project, onto), Entity):
        onto = None
    sketch = _Sketch(project, at if onto is None else project.layout.positions[onto], onto)
    MOTIFS[key].draw(sketch)
    return sketch.drawn
