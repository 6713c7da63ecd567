"""Numbers and gaps as people write them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from hfpn_studio.arrays import Floats

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "null", "none", "missing", "nd", "n.d.", "n.d", "n/d"}
    | {"-", "--", "---", "–", "—", ".", "?", "undetermined", "not detected", "#n/a", "#nv", "#div/0!"}
    | {"#value!", "#num!", "#ref!", "#name?", "#null!"}
)


def _numeral(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def normal(text: str) -> str:
    """`text` with typographic digits, spaces and minus signs made plain."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-").strip()


def is_gap(text: str) -> bool:
    return text.casefold() in GAPS


def is_number(text: str) -> bool:
    """Whether `text` is a number with either decimal mark."""
    text = normal(text)
    return bool(_NUMERALS["."].fullmatch(text) or _NUMERALS[","].fullmatch(text))


def decimal_mark(cells: Sequence[str], suspects: str) -> tuple[str, str]:
    """The mark that the first telling cell shows, and a cell that is left in doubt if none tells.

    A cell such as 1,234 is in doubt if its mark is among `suspects`.
    """
    joined = "".join(cells)
    doubtful = ""
    if any(mark in joined for mark in suspects):
        for cell in cells:
            if "," in cell or "." in cell:
                text = normal(cell.strip())
                marks = [mark for mark, numeral in _NUMERALS.items() if numeral.fullmatch(text)]
                if len(marks) == 1:
                    return marks[0], ""
                if not doubtful and _EITHER.fullmatch(text) and text[-4] in suspects:
                    doubtful = cell
    return ".", doubtful


@lru_cache(maxsize=1024)
def to_float(text: str, mark: str) -> float:
    """NaN for a gap, and infinity for whatever is not a finite number."""
    text = normal(text.strip())
    if is_gap(text):
        return math.nan
    if not _NUMERALS[mark].fullmatch(text):
        return math.inf
    return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))


def to_floats(cells: list[str | float], words: list[str], mark: str) -> Floats:
    """`to_float` of many cells, at the speed of `float` where that agrees. `words` are the text ones."""
    joined = "".join(words)
    # float() would take 1_2 for twelve, and a thousands point for a decimal one.
    if "_" in joined or (mark == "," and "." in joined):
        return np.array([to_float(cell, mark) if isinstance(cell, str) else cell for cell in cells])
    plain = iter(cells)
    if mark == ",":
        plain = (cell.replace(",", ".") if isinstance(cell, str) else cell for cell in cells)
    numbers: list[float] = []
    while len(numbers) < len(cells):
        try:
            numbers.extend(map(float, plain))
        except ValueError:
            numbers.append(to_float(str(cells[len(numbers)]), mark))
    return np.array(numbers)
