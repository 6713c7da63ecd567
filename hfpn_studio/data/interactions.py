"""Tables of known interactions: SIF, or columns for the regulator, the target and the sign."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from hfpn_studio.data.cells import Grid, file_content, read_grids, text_of
from hfpn_studio.errors import HfpnError
from hfpn_studio.records import Record

Kind = Literal["activator", "inhibitor"]

# Words are matched by how they begin, and in this order, since "inactivates" holds "activates".
_SIGNS: dict[Kind | None, str] = {
    "inhibitor": r"inhib|repress|suppress|inactiv|deactiv|down|neg|block|decreas|degrad|-+(\||1(\.0*)?)?$|⊣",
    "activator": r"activ|stimul|induc|promot|enhanc|up|pos|increas|\+(1(\.0*)?)?$|1(\.0*)?$|-+>|→",
    None: r"unknown|dual|both|n/?a$|nan$|none$|regul|control|interact|bind|p[dp]$|\?$|\+[-/]+$|±|0(\.0*)?$|$",
}
_OF_A_LOSS = r"[a-z]+s[ _-](its |the )?(degrad|decay|repress|inhib|inactiv)"  # promotes degradation
_HEADERS = {
    "regulator": r"regulator|source|tf|transcription factor|from|factor|parent|(gene|node|entity) ?(1|a)",
    "target": r"target( gene)?|regulated( gene)?|to|child|(gene|node|entity) ?(2|b)",
    "sign": r"sign|effect|mode( of regulation)?|mor|kind|(interaction|regulation)( type)?|type|relation|direction",
    "weight": r"weight|confidence|score|probability|likelihood",
    "stimulation": r"(is|consensus) stimulation",
    "inhibition": r"(is|consensus) inhibition",
}
_SYMBOL = r"[A-Za-z]\d|[A-Z]{2}"  # what a gene's name has, and a sign seldom does
_ABSENT = r"|#?n/?a|nan|none|null"
_TITLE_ROWS = 20


class Interaction(Record, frozen=True):
    """A known regulation. `kind` is None where its sign is unknown, and `weight` is the confidence in it."""

    regulator: str
    target: str
    kind: Kind | None = None
    weight: float = 1.0


def _kinds(text: str) -> list[Kind | None]:
    """The one that the text means, or none."""
    text = re.sub("[−–]", "-", text.strip().casefold()).removeprefix("'")
    if re.match(_OF_A_LOSS, text):
        return []
    return [kind for kind, words in _SIGNS.items() if re.match(words, text)][:1]


def interactions_of(rows: Iterable[Sequence[object] | Interaction]) -> list[Interaction]:
    """From (regulator, target), with a sign and a weight after them if they are known, or from a data frame."""
    if hasattr(rows, "columns") and hasattr(rows, "to_numpy"):
        cells = [list(map(_text, own)) for own in (rows.columns, *rows.to_numpy().tolist())]
        named = {"regulator", "target"} <= _columns(cells[0]).keys()
        return list(_table("known=", list(enumerate(cells, -1))[0 if named else 1 :]))
    found = []
    for row in rows:
        if isinstance(row, Interaction):
            found.append(row)
            continue
        if isinstance(row, str) or not isinstance(row, Sequence | np.ndarray) or not 2 <= len(row) <= 4:
            raise HfpnError(f"known= holds {row!r:.60}. Give a file, or rows such as ('PER', 'Cry1', 'inhibitor').")
        try:
            found.append(_interaction(*map(_text, row)))
        except HfpnError as error:
            raise HfpnError(f"known= holds {row!r:.80}: {error}") from None
    return found


def _text(cell: object) -> str:
    return "" if cell is None or (isinstance(cell, float) and math.isnan(cell)) else str(cell).strip()


def _interaction(regulator: str, target: str, sign: str = "", weight: str = "") -> Interaction:
    if not (regulator and target):
        raise HfpnError("a regulator or a target is missing. Name both.")
    if not (kinds := _kinds(sign)):
        raise HfpnError(
            f"{sign!r:.40} is not a sign. Write + or activator, − or inhibitor, or nothing if it is unknown."
        )
    try:
        number = 1.0 if re.fullmatch(_ABSENT, weight.casefold()) else float(weight.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number < 1e100:
        raise HfpnError(f"{weight!r:.40} is not a weight. Give a number from 0, or nothing.")
    return Interaction(regulator, target, kinds[0], number)


def read_interactions(path: Path) -> list[Interaction]:
    """A file is SIF if its name says so, and otherwise a table in any form that measurements may have."""
    if ".sif" in (suffix.lower() for suffix in path.suffixes):
        found = list(_sif(text_of(file_content(path), path.name)))
    else:
        found = [own for grid in read_grids(path, None) for own in _table(grid.title, _rows_of(grid))]
    if not found:
        raise HfpnError(f"{path.name} lists no interactions. Give SIF, or columns named regulator, target and sign.")
    return found


def _sif(text: str) -> Iterator[Interaction]:
    """A line is a node, a relation and its targets. Names may hold spaces if any line has a tab."""
    separator = "\t" if "\t" in text.strip() and re.search(r"\S\t+\S", text) else None
    for line in text.splitlines():
        words = [word for own in line.split(separator) if (word := own.strip().strip('"'))]
        words = line.split() if len(words) == 1 else words
        if len(words) > 2 and not words[0].startswith("#"):
            kind = next(iter(_kinds(words[1])), None)  # the relation is free text
            yield from (Interaction(words[0], target, kind) for target in words[2:])


def _columns(cells: list[str]) -> dict[str, int]:
    """Gene symbols are preferred to the identifiers that a database lists before them."""
    found: dict[str, int] = {}
    for column, cell in enumerate(cells):
        title = re.sub(r"[\W_]+", " ", cell.casefold()).strip()
        bare = re.sub(r" (gene ?)?(symbol|name)$", "", title)
        for role, words in _HEADERS.items():
            if re.fullmatch(words, bare) and (role not in found or bare != title):
                found[role] = column
    return found


def _rows_of(grid: Grid) -> list[tuple[int, list[str]]]:
    return [(number, grid.row(number)) for number in range(len(grid.cells))]


def _unnamed_columns(rows: list[list[str]]) -> dict[str, int]:
    """The sign is third, unless only the second column can hold it. A gene such as UPF1 begins like a sign."""
    used = [column for column in range(len(rows[0])) if any(cells[column] for cells in rows)]
    texts = [[cells[column] for cells in rows] for column in used[1:3]]
    signs = [all(cell and _kinds(cell) for cell in own) for own in texts]
    if signs == [True, True]:
        signs = [not re.search(_SYMBOL, " ".join(own)) for own in texts]
    roles = ("regulator", "sign", "target") if signs == [True, False] else ("regulator", "target", "sign")
    return dict(zip(roles, used, strict=False))


def _table(title: str, rows: list[tuple[int, list[str]]]) -> Iterator[Interaction]:
    rows = [(number, cells) for number, cells in rows if sum(map(bool, cells)) > 1]
    headers = ((at, _columns(cells)) for at, (_, cells) in enumerate(rows[:_TITLE_ROWS]))
    at, columns = next(((at, own) for at, own in headers if {"regulator", "target"} <= own.keys()), (-1, {}))
    rows = [(number, cells) for number, cells in rows[at + 1 :] if not cells[0].startswith("#")]
    if rows and not columns:
        if len(titled := _columns(rows[0][1])) > 1 and not any(cell and _kinds(cell) for cell in rows[0][1][1:]):
            lacking = " or the ".join(role for role in ("regulator", "target") if role not in titled)
            raise HfpnError(f"{title}, row {rows[0][0] + 1}: no column is for the {lacking}. Name one so.")
        columns = _unnamed_columns([cells for _, cells in rows])
    for number, cells in rows:
        own = {role: cells[column] for role, column in columns.items()}
        flags = [own.pop(role, "").casefold() in ("1", "true") for role in ("stimulation", "inhibition")]
        own.setdefault("sign", str(flags[0] - flags[1]))
        if re.fullmatch("[A-E]", grade := own.get("weight", "")):  # a grade of confidence, with A the best
            own["weight"] = str(0.5 ** "ABCDE".index(grade))
        try:
            yield _interaction(**own)
        except HfpnError as error:
            raise HfpnError(f"{title}, row {number + 1}: {error}") from None
