"""What a picture is made of. Points are complex numbers here, so that turning one is a multiplication."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from hfpn_studio.figures.palettes import Palette
from hfpn_studio.layout import Box


class Tint(NamedTuple):
    """A colour thinned with that of the paper, so that ink can be read on it in either theme."""

    colour: str
    share: float


Paint = str | Tint  # a field of `Palette`, or "#rrggbb"


class Pen(NamedTuple):
    colour: Paint
    width: float = 1.5
    dashes: tuple[float, ...] = ()  # in widths


class Disc(NamedTuple):
    centre: complex
    radius: float
    pen: Pen | None
    fill: Paint | None = None


class Path(NamedTuple):
    """Closed if it is filled, or if it ends where it starts."""

    points: tuple[complex, ...]
    pen: Pen | None
    fill: Paint | None = None


class Font(NamedTuple):
    size: int
    bold: bool = False


class Text(NamedTuple):
    """One line, `width` wide about `centre`. In a font of another width it stays centred, or `flush` left."""

    centre: complex
    text: str
    font: Font
    colour: Paint
    width: float
    flush: bool = False

    @property
    def baseline(self) -> float:
        return self.centre.imag + 0.35 * self.font.size

    @property
    def box(self) -> Box:
        return box_about(self.centre, complex(self.width / 2, 0.6 * self.font.size))


Mark = Disc | Path | Text
Measure = Callable[[str, Font], float]  # the width of a text


class Symbol:
    """Marks, counted from `at`, and the `box` on the page that holds them. Equal only to itself."""

    __slots__ = ("at", "box", "marks")

    def __init__(self, marks: tuple[Mark, ...], box: Box, at: complex = 0j) -> None:
        self.marks, self.box, self.at = marks, box, at

    @classmethod
    def of(cls, *marks: Mark) -> "Symbol":
        return cls(marks, union(map(_box_of, marks)))


def _box_of(mark: Mark) -> Box:
    if isinstance(mark, Text):
        return mark.box
    reach = mark.pen.width / 2 if mark.pen else 0.0
    if isinstance(mark, Disc):
        return box_about(mark.centre, (mark.radius + reach) * (1 + 1j))
    xs, ys = [point.real for point in mark.points], [point.imag for point in mark.points]
    return Box(min(xs) - reach, min(ys) - reach, max(xs) + reach, max(ys) + reach)


def box_about(centre: complex, half: complex) -> Box:
    return Box(centre.real - half.real, centre.imag - half.imag, centre.real + half.real, centre.imag + half.imag)


def union(boxes: Iterable[Box]) -> Box:
    edges = [*chain.from_iterable(boxes)] or [0] * 4
    return Box(min(edges[::4]), min(edges[1::4]), max(edges[2::4]), max(edges[3::4]))


def outline_of(box: Box, radius: float = 0.0) -> tuple[complex, ...]:
    """The closed path round a box, with corners of this radius."""
    left, top, right, bottom = box.grown(-radius)
    corners = (complex(right, bottom), complex(left, bottom), complex(left, top), complex(right, top))
    steps = 4 if radius else 0
    points = [c + radius * 1j ** (turn + step / 4) for turn, c in enumerate(corners) for step in range(steps + 1)]
    return (*points, points[0])


def unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def distance_to(point: complex, line: Sequence[complex]) -> float:
    def to_segment(start: complex, end: complex) -> float:
        share = ((point - start) / (end - start)).real if end != start else 0.0
        return abs(point - start - min(max(share, 0.0), 1.0) * (end - start))

    return min(to_segment(start, end) for start, end in pairwise(line))


def colour_of(paint: Paint, palette: Palette) -> str:
    """As "#rrggbb"."""
    if isinstance(paint, str):
        return paint if paint.startswith("#") else getattr(palette, paint)
    own, paper = (bytes.fromhex(colour_of(colour, palette)[1:]) for colour in (paint.colour, "paper"))
    return "#" + bytes(round(a * paint.share + b * (1 - paint.share)) for a, b in zip(own, paper, strict=True)).hex()
