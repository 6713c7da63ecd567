"""What a markup language must offer to set formulas, and the breaking of a set formula into lines."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal, NamedTuple

from hfpn_studio.expressions.symbols import Symbol

# "fitted" brackets grow with what they hold, but must be on one line. "large" ones may be on two.
FenceSize = Literal["plain", "fitted", "large"]


class Piece(NamedTuple):
    """Markup that stays on one line. `width` is an estimate, in points at a type size of 10."""

    text: str
    width: float
    tall: bool = False
    penalty: float = math.inf  # for a break before it


class Notation(ABC):
    """Anything wider than `room` is written along the line, where it can break, and is not stacked."""

    room: float = 0.0
    nests_scripts = False

    @abstractmethod
    def sign(self, name: str) -> str:
        """An operator or a mark, with the space around it. `SIGNS` names them."""

    @abstractmethod
    def words(self, text: str) -> str: ...

    @abstractmethod
    def fault(self, text: str) -> str:
        """What cannot be read, or names nothing."""

    @abstractmethod
    def symbol(self, symbol: Symbol, raised: bool) -> str:
        """`raised` says that it is in an exponent."""

    @abstractmethod
    def superscript(self, markup: str) -> str: ...

    @abstractmethod
    def fence(self, kind: str, size: FenceSize) -> tuple[str, str]:
        """The two sides of "round", "square", "truth", "abs", "floor" or "ceil" brackets."""

    # Only a notation that has room is asked for these.

    def fraction(self, above: str, below: str) -> str:
        raise NotImplementedError

    def root(self, markup: str) -> str:
        raise NotImplementedError

    def cases(self, rows: list[tuple[str, str]]) -> str:
        raise NotImplementedError


# Each sign's width, and the penalty for a break before it.
SIGNS = {
    **dict.fromkeys(("→", "←"), (16.0, 0.0)),
    "or": (20.0, 1.0),
    "and": (26.0, 2.0),
    **dict.fromkeys(("=", "<", "<=", ">", ">=", "==", "!="), (13.4, 3.0)),
    **dict.fromkeys(("+", "-"), (12.3, 4.0)),
    "mod": (26.0, 5.0),
    "/": (8.0, 5.0),
    "*": (7.3, 6.0),
    "beside": (1.7, 6.0),
    "×": (12.3, math.inf),
    "neg": (7.8, math.inf),
    "not": (18.0, math.inf),
    "^": (5.0, math.inf),
    "∅": (5.0, math.inf),
    ",": (4.5, math.inf),
    " ": (3.4, 0.0),
}
FENCE_PENALTY = 10.0


def text_width(text: str) -> float:
    if not text.isascii():
        return sum(text_width(c) if c.isascii() else 7.0 if ord(c) < 0x400 else 45.0 for c in text)
    return sum(
        9.5 if c in "MWm%@" else 7.6 if c.isupper() or c in "w<>+=&#" else 3.9 if c in "fijlrst " else 5.3 for c in text
    )


def width_of(pieces: Iterable[Piece]) -> float:
    return sum(piece.width for piece in pieces)


def markup_of(pieces: Iterable[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def break_lines(pieces: list[Piece], room: float) -> list[list[Piece]]:
    """Lines no wider than `room` wherever that can be, broken at the loosest operators."""
    least = min((piece.penalty for piece in pieces[1:]), default=math.inf)
    if least == math.inf or width_of(pieces) <= room:
        return [pieces]
    starts = [0, *(index for index, piece in enumerate(pieces) if index and piece.penalty == least)]
    lines: list[list[Piece]] = []
    used = math.inf
    for start, end in zip(starts, [*starts[1:], len(pieces)], strict=True):
        for part in break_lines(pieces[start:end], room):
            if used + width_of(part) > room:
                lines.append([])
                used = 0.0
            lines[-1] += part
            used += width_of(part)
    return lines
