"""The lines and heads of arcs."""

from typing import NamedTuple

from hfpn_studio.figures.net.marks import Mark, Measure, Path, Pen, Symbol, Text, unit
from hfpn_studio.figures.net.nodes import PLAIN, Look
from hfpn_studio.model.elements import ArcKind

_DASHES = {"activator": (4.0, 3.0), "modifier": (1.0, 2.0)}
# With the tip at 0, pointing along the real axis.
_ARROW = (0, -9 + 3.6j, -9 - 3.6j)
_BAR = (-2 + 6j, -2 - 6j, -4.4 - 6j, -4.4 + 6j)
_CORNER = 12.0  # how far from a bend its rounding starts
_CURVE_STEPS = 20


class Style(NamedTuple):
    kind: ArcKind
    barred: bool = False
    colour: str | None = None
    weight: str = ""


class End(NamedTuple):
    centre: complex
    look: Look


def curve(start: complex, control: complex, end: complex, steps: int) -> list[complex]:
    shares = (step / steps for step in range(steps + 1))
    return [(1 - t) ** 2 * start + 2 * t * (1 - t) * control + t * t * end for t in shares]


def arc_symbol(
    style: Style, source: End, target: End, measure: Measure, bends: tuple[complex, ...] = (), bow: float = 0.0
) -> Symbol:
    """Its marks are the line, the head and any weight. With no bends, `bow` is how far it curves to its right."""
    colour = style.colour or (
        "flow" if style.kind in ("input", "output") else "inhibitor" if style.barred else style.kind
    )
    normal = 1j * unit(target.centre - source.centre)
    guides = bends or ((source.centre + target.centre) / 2 + 2 * bow * normal,)
    start = source.centre + source.look.rim(guides[0] - source.centre)
    tip = target.centre + target.look.rim(guides[-1] - target.centre)
    heading = unit(target.centre - guides[-1])
    end = tip - heading * (4 if style.barred else 8)
    if bends:
        points = _rounded([start, *bends, end])
    else:
        points = curve(start, guides[0], end, _CURVE_STEPS) if bow else [start, end]
    marks: list[Mark] = [
        Path(tuple(points), Pen(colour, 1.5 if style.kind == "modifier" else 1.3, _DASHES.get(style.kind, ()))),
        Path(tuple(tip + heading * corner for corner in (_BAR if style.barred else _ARROW)), None, colour),
    ]
    if style.weight:
        width, side = measure(style.weight, PLAIN), normal * (1 if bow > 0 else -1)
        middle = (points[(len(points) - 1) // 2] + points[len(points) // 2]) / 2
        marks.append(
            Text(middle + complex(side.real * (width / 2 + 4), side.imag * 9), style.weight, PLAIN, "ink", width)
        )
    return Symbol.of(*marks)


def _rounded(corners: list[complex]) -> list[complex]:
    points = [corners[0]]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        reach = min(_CORNER, abs(before - corner) / 2, abs(after - corner) / 2)
        points += curve(corner + reach * unit(before - corner), corner, corner + reach * unit(after - corner), 4)
    return [*points, corners[-1]]


def line_of(symbol: Symbol) -> Path:
    line = symbol.marks[0]
    assert isinstance(line, Path)
    return line
