"""What each row or column of values stands for: its series, time, replicate and condition."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from hfpn_studio.arrays import Floats
from hfpn_studio.data.cells import Grid, column_letters
from hfpn_studio.data.headers import Role, role_of
from hfpn_studio.data.labels import is_replicate, replicates_and_conditions, time_labels
from hfpn_studio.data.numerals import is_gap, normal

Fields = dict[int, tuple[str, list[str]]]  # column or row -> (header, cells)


@dataclass(frozen=True)
class Keys:
    """One axis of a block of values. A list is empty if the axis does not tell."""

    axis: str  # "row" or "column"
    positions: list[int]  # in the grid
    series: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    replicates: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)  # in the block's `levels`
    named_in: int | None = None  # the column that names the series of rows

    def place(self, index: int) -> str:
        position = self.positions[index]
        return f"row {position + 1}" if self.axis == "row" else f"column {column_letters(position)}"

    def take(self, kept: Sequence[int]) -> "Keys":
        lists = {name: own for name, own in vars(self).items() if isinstance(own, list) and own}
        return replace(self, **{name: [own[index] for index in kept] for name, own in lists.items()})  # type: ignore[arg-type]

    def described_by(self, fields: Sequence[tuple[str, list[str]]]) -> "Keys":
        """These keys with the replicates and conditions that further (header, cells) reveal."""
        places: Sequence[object] = self.times or self.series
        replicates, conditions = [], [self.conditions] if self.conditions else []
        hinted = [self.replicates] if any(self.replicates) else []
        for header, cells in fields:
            role = role_of(header)
            if role is Role.NOTE or not any(cells):
                continue
            cells = unmerged(cells)
            if role is Role.CONDITION:
                conditions.append(cells)
                continue
            if role is Role.REPLICATE:
                replicates.append(_mapped(lambda cell: "" if is_gap(cell) else normal(cell), cells))
                groups = _mapped(lambda cell: found[1] if (found := _GROUPED.fullmatch(cell)) else "", cells)
            else:
                rests = _without_times(cells, places)
                counted, groups = replicates_and_conditions(rests, places)
                recurring = len(set(zip(counted, places, strict=True))) > len(set(counted))
                if all(counted) and recurring and (role is not Role.OTHER or not header):
                    hinted.append(counted)
                if header and role is Role.OTHER and not _splits(groups, places) and not is_replicate(cells[0]):
                    groups = rests  # A and B may be two strains
            if _splits(groups, places):
                conditions.append(groups)
        if not replicates and hinted and not _repeats(hinted[0], places, self.series, _joined(conditions)):
            replicates = hinted[:1]
        elif not replicates and any(self.replicates):
            replicates = [self.replicates]
        return replace(self, replicates=_joined(replicates), conditions=_joined(conditions))


@dataclass(frozen=True)
class Block:
    """The cells that hold values, and what their rows and columns mean.

    `timed_in` is the column or row that gives the samples' times, and `descriptions` has it and those beside it.
    `levels` are values that were worked out from the cells, and take their place.
    """

    grid: Grid
    rows: Keys
    columns: Keys
    time_unit: str
    decimal_mark: str
    timed_in: int
    descriptions: Fields
    levels: Floats | None = None


_GROUPED = re.compile(r"([^\W\d_]{2,})[ _-]?\d+")  # the animals WT1 and KO1


def filled_forward(cells: list[str]) -> list[str]:
    filled = list(cells)
    for index in range(1, len(filled)):
        filled[index] = filled[index] or filled[index - 1]
    return filled


def unmerged(cells: list[str]) -> list[str]:
    """A merged cell leaves its text in its first cell only. Text that recurs was not merged."""
    written = [cell for cell in cells if cell]
    return filled_forward(cells) if len(set(written)) == len(written) else cells


def _without_times(cells: list[str], places: Sequence[object]) -> list[str]:
    """Times that differ between the samples of one place are not theirs, but an age or a pretreatment."""
    labels = {cell: label for cell, label in time_labels(cells).items() if label and not label.bare}
    stated = {
        (place, label.number, label.unit)
        for cell, place in set(zip(cells, places, strict=True))
        if (label := labels.get(cell)) and label.unit != "clock"
    }
    if len(stated) > len({place for place, _, _ in stated}) and len({own[1:] for own in stated}) < len(stated):
        return [re.sub(r"(?<=\d) (?=[^\W\d_])|(?<=[^\W\d_]) (?=\d)", "", cell) for cell in cells]
    return [labels[cell].rest if cell in labels else cell for cell in cells]


def _mapped(function: Callable[[str], str], cells: list[str]) -> list[str]:
    """The long form of a genome has millions of cells in a column, and few that differ."""
    return list(map({cell: function(cell) for cell in set(cells)}.__getitem__, cells))


def _joined(fields: list[list[str]]) -> list[str]:
    if len(fields) == 1:
        return fields[0]
    return [" ".join(filter(None, parts)) for parts in zip(*fields, strict=True)]


def _repeats(*fields: Sequence[object]) -> bool:
    keys = list(zip(*filter(None, fields), strict=True))
    return len(set(keys)) < len(keys)


def _splits(groups: list[str], places: Sequence[object]) -> bool:
    """Whether `groups` divides the samples as conditions do: into courses that run side by side."""
    courses: dict[str, set[object]] = {}
    for group, place in set(zip(groups, places, strict=True)):
        courses.setdefault(group.casefold(), set()).add(place)
    total = len(set(places))
    long = [course for course in courses.values() if len(course) >= min(total, max(2, total // 2))]
    return sum(map(len, long)) > len(set().union(*long))
