"""The room that nodes take with their labels, and rows of things that each need a box of their own."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.model import Element, Note, Process
from hfpn_studio.project import Point

NOTE_WIDTH = 260.0
HEIGHT = 56.0  # of a node with its label under it
SCREEN = 1.6  # its width over its height
_LONGEST_LABEL = 28


def widths_of(nodes: Iterable[Element]) -> Floats:
    """A guess from the length of each label, since a layout does not depend on the fonts of a machine."""
    lengths = ((len(getattr(node, "label", "") or node.name), isinstance(node, Process)) for node in nodes)
    return np.array([max(44.0, 10 + min(length, _LONGEST_LABEL) * (6.6 if plain else 9)) for length, plain in lengths])


def size_of(note: Note) -> Point:
    lines = note.text.split("\n")
    return min(NOTE_WIDTH, 24 + 7.0 * max(map(len, lines))), 20 + 18.0 * sum(1 + len(line) // 30 for line in lines)


def shelved(sizes: Sequence[Point]) -> list[Point]:
    """The top left corner of each box, in order, on the page that can be shown largest on a screen."""
    side = math.sqrt(SCREEN * sum(width * height for width, height in sizes))
    pages = [_on_shelves(sizes, side * share) for share in (1.0, 0.85, 1.15, 1.3, 1.5, 1.8)]
    return min(pages, key=lambda page: page[0])[1]


def _on_shelves(sizes: Sequence[Point], page: float) -> tuple[float, list[Point]]:
    """Low boxes are stacked in a column as high as their shelf."""
    corners: list[Point] = []
    top = shelf = left = column = filled = right = 0.0
    for width, height in sizes:
        if filled + height > shelf or left + width > max(page, right):
            left, column, filled = left + column, 0.0, 0.0
            if left and left + width > max(page, right):
                top, shelf, left = top + shelf, 0.0, 0.0
        corners.append((left, top + filled))
        filled, column, shelf, right = filled + height, max(column, width), max(shelf, height), max(right, left + width)
    return max(right / SCREEN, top + shelf), corners
