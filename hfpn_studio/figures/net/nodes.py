"""The looks of entities, processes, signals, notes and subnets, each about the point 0."""

from functools import lru_cache
from typing import NamedTuple

from hfpn_studio.figures.net.marks import (
    Disc,
    Font,
    Mark,
    Measure,
    Paint,
    Path,
    Pen,
    Text,
    Tint,
    box_about,
    outline_of,
    unit,
)
from hfpn_studio.layout import NODE_RADIUS, NOTE_WIDTH, Node
from hfpn_studio.model import Entity, Process

PROCESS_RADIUS = 10.0
PROMINENT, PLAIN = Font(14, bold=True), Font(12)
ROLES = ("mrna", "protein", "complex")
_MOST_NOTE_LINES = 60


class Look(NamedTuple):
    marks: tuple[Mark, ...]
    half: complex  # of its width and its height
    round: bool

    def rim(self, direction: complex) -> complex:
        """Where a line from the centre leaves it."""
        way = unit(direction)
        if self.round:
            return way * (self.half.real + 1)
        return way / max(abs(way.real) / (self.half.real + 1), abs(way.imag) / (self.half.imag + 1))


def look_of(
    node: Node, measure: Measure, colour: str | None = None, faulty: bool = False, copied: bool = False
) -> Look:
    """A node that is `copied` has aliases, and is drawn as a stack."""
    pen = Pen("poor", 3) if faulty else Pen("ink")
    if isinstance(node, Process):
        return _process(node.kind, pen, colour)
    if not isinstance(node, Entity):
        return _signal(pen, colour, copied)
    fill = Tint(colour, 0.45) if colour else role if (role := node.role.casefold()) in ROLES else "paper"
    tokens = node.value if node.kind == "discrete" and isinstance(node.value, float) else 0
    return _entity(node.kind, pen, fill, copied, token_marks(tokens, measure))


@lru_cache(maxsize=1024)
def token_marks(tokens: float, measure: Measure) -> tuple[Mark, ...]:
    """Up to four as dots, and more as their number."""
    if tokens in (0, 1, 2, 3, 4):
        count = int(tokens)
        first = {1: 0, 2: 5, 3: -6j, 4: 4.5 + 4.5j}.get(count, 0)
        return tuple(Disc(first * 1j ** (4 * at / count), 4 if count == 1 else 3.2, None, "ink") for at in range(count))
    text = f"{tokens:.0f}" if abs(tokens) < 1e4 else f"{tokens:.0e}".replace("e+0", "e").replace("e+", "e")
    font = Font(12 if len(text) < 4 else 10)
    return (Text(0j, text, font, "ink", measure(text, font)),)


@lru_cache(maxsize=1024)
def _entity(kind: str, pen: Pen, fill: Paint, copied: bool, tokens: tuple[Mark, ...]) -> Look:
    thin = pen._replace(width=1.2)
    inside = {"continuous": (Disc(0j, NODE_RADIUS - 4, thin),), "generic": _cross(0.707 * NODE_RADIUS, thin)}
    behind = (Disc(3.5 + 3.5j, NODE_RADIUS, Pen("faint", 1), "rule"),) * copied
    return Look((*behind, Disc(0j, NODE_RADIUS, pen, fill), *inside.get(kind, tokens)), NODE_RADIUS * (1 + 1j), True)


@lru_cache(maxsize=256)
def _process(kind: str, pen: Pen, colour: str | None) -> Look:
    half = PROCESS_RADIUS * (1 + 1j)
    fill = (colour or pen.colour) if kind == "discrete" else Tint(colour, 0.3) if colour else "paper"
    inside: dict[str, tuple[Mark, ...]] = {
        "generic": _cross(0.95 * PROCESS_RADIUS, pen._replace(width=1.2)),
        "stochastic": tuple(Disc(complex(pip, -pip), 2, None, pen.colour) for pip in (-5, 0, 5)),
    }
    return Look((Path(outline_of(box_about(0j, half)), pen, fill), *inside.get(kind, ())), half, False)


@lru_cache(maxsize=256)
def _signal(pen: Pen, colour: str | None, copied: bool) -> Look:
    corners = tuple(NODE_RADIUS * 1j ** (turn / 1.5) for turn in range(6))
    behind = (Path(tuple(corner + 3.5 + 3.5j for corner in corners), Pen("faint", 1), "rule"),) * copied
    pulse = Path((-9 + 5j, -4 + 5j, -4 - 5j, 4 - 5j, 4 + 5j, 9 + 5j), pen._replace(width=1.2))
    body = Path(corners, pen, Tint(colour, 0.45) if colour else "paper")
    return Look((*behind, body, pulse), NODE_RADIUS * (1 + 1j), True)


def _cross(reach: float, pen: Pen) -> tuple[Mark, ...]:
    return tuple(Path((-reach * corner, reach * corner), pen) for corner in (1 + 1j, 1 - 1j))


@lru_cache(maxsize=256)
def collapsed_look(colour: str | None, faulty: bool) -> Look:
    """A box in a box, as coarse nodes are drawn in other Petri net tools."""
    half, pen = 26 + 19j, Pen("poor", 3) if faulty else Pen("ink")
    outer = Path(outline_of(box_about(0j, half), 6), pen, Tint(colour or "accent", 0.18))
    inner = Path(outline_of(box_about(0j, 9 + 9j), 2), Pen("ink", 1.2), "paper")
    return Look((outer, inner, Path((-5, 5), Pen("ink")), Path((-5j, 5j), Pen("ink"))), half, False)


@lru_cache(maxsize=1024)
def note_look(text: str, colour: str | None, measure: Measure) -> Look:
    lines = _wrapped(text, NOTE_WIDTH - 16, measure)
    widths = [measure(line, PLAIN) for line in lines]
    half = complex(max(*widths, 24) / 2 + 8, 8 * len(lines) + 6)
    edge = colour or "fair"
    sheet = Path(outline_of(box_about(0j, half), 3), Pen(edge, 1), Tint(edge, 0.14))
    texts = (
        Text(complex(8 + width / 2, 14 + 16 * row) - half, line, PLAIN, "ink", width, flush=True)
        for row, (line, width) in enumerate(zip(lines, widths, strict=True))
    )
    return Look((sheet, *texts), half, False)


def _wrapped(text: str, width: float, measure: Measure) -> list[str]:
    lines: list[str] = []
    for paragraph in text[: 100 * _MOST_NOTE_LINES].splitlines() or [""]:
        lines.append("")
        for word in paragraph.split():
            if lines[-1] and measure(f"{lines[-1]} {word}", PLAIN) > width:
                lines.append("")
            for piece in [word] if measure(word, PLAIN) <= width else word:
                if piece is not word and measure(lines[-1] + piece, PLAIN) > width:
                    lines.append("")
                lines[-1] += " " * bool(piece is word and lines[-1]) + piece
    return lines if len(lines) <= _MOST_NOTE_LINES else [*lines[:_MOST_NOTE_LINES], "…"]
