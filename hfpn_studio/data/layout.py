"""Where in a grid the table begins, and which way round it lies."""

import re
from dataclasses import dataclass
from itertools import pairwise

from hfpn_studio.data.cells import Grid, column_letters, texts
from hfpn_studio.data.headers import Role, is_time, role_of
from hfpn_studio.data.labels import time_label
from hfpn_studio.data.messages import Ask, TableError, option
from hfpn_studio.data.numerals import is_gap, is_number, to_float
from hfpn_studio.data.options import Options
from hfpn_studio.errors import HfpnError
from hfpn_studio.listing import quoted

MAX_PREAMBLE = 500  # filled rows above the header
_LOOKAHEAD = 24  # rows that decide what lies under a header
_NAMING = (Role.GENE, Role.PROBE, Role.NAME)


@dataclass(frozen=True)
class Layout:
    genes_in: str  # "rows", or "columns", which includes the long form
    row: int  # of the header
    header: list[str]
    time_columns: list[int]  # headed by a time if genes are in rows, else those that may hold the times
    above: list[int]  # the filled rows on either side of the header
    below: list[int]


def find_layout(grid: Grid, options: Options) -> Layout:
    filled = [row for row, first in enumerate(texts(grid.cells[:, 0])) if first or any(grid.row(row))]
    if not filled:
        raise HfpnError(f"{grid.title} is empty. Save or export the table again.")
    rows = [grid.row(row) for row in filled[:_LOOKAHEAD]]
    best: tuple[tuple[int, bool, bool, int], Layout] | None = None
    for index, row in enumerate(filled[:MAX_PREAMBLE]):
        if index + _LOOKAHEAD < len(filled):
            rows.append(grid.row(filled[index + _LOOKAHEAD]))
        if best and _holds_data(rows[index], best[1]):
            break
        under = [cells for cells in rows[index + 1 :] if _width(cells) > 1 and not cells[0].startswith("# ")]
        header = _aligned([rows[index][0].lstrip("# "), *rows[index][1:]], under)
        if _width(header) < 2 or not under:
            continue
        first = all(_width(cells) < _width(header) for cells in rows[:index])
        across, down = _times_across(header, under, first, options), _times_down(header, under, options)
        if (best or down) and _counts_up([header[column] for column in across]):
            across = []  # replicate numbers, under a merged row of times or genes
        if best and down and _gives_units(header, down[0], best[1]):
            continue
        if across and down:
            across, down = _settle(grid, row, header, across, down)
        if across or down:
            # Titles can look like headers, so the fullest one above the data wins, and the last of equals.
            is_age = bool(across) and _is_age(header, across)
            score = (len(across) or 1, not is_age, any(map(is_time, header)), sum(map(bool, header)))
            if not best or score >= best[0]:
                genes_in = "rows" if across else "columns"
                best = score, Layout(genes_in, row, header, across or down, filled[:index], [])
    if not best:
        if options.time_column:
            find_column(grid, max(rows, key=_width), options.time_column)
        raise _unreadable_time(grid, filled, rows) or _no_times(grid, rows)
    best[1].below.extend(filled[len(best[1].above) + 1 :])
    return best[1]


def find_column(grid: Grid, header: list[str], wanted: str) -> int:
    """The column that a user means by its header or by its spreadsheet letter."""
    if (column := _column(header, wanted)) is None:
        raise HfpnError(f"{grid.title} has no column {wanted!r}. It has {quoted(filter(None, header), 12)}.")
    return column


def is_row_count(cells: list[str]) -> bool:
    return any(cells == [str(start + step) for step in range(len(cells))] for start in (0, 1))


def _column(header: list[str], wanted: str) -> int | None:
    for names in (header, [cell.casefold() for cell in header], map(column_letters, range(len(header)))):
        for column, name in enumerate(names):
            if name in (wanted, wanted.casefold()):
                return column
    return None


def _width(cells: list[str]) -> int:
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)


def _mostly(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells go 1, 2, 1, 2."""
    period = len(set(cells))
    return period < len(cells) and cells == [str(index % period + 1) for index in range(len(cells))]


def _is_age(header: list[str], across: list[int]) -> bool:
    """Such a row gives the times only if no other does."""
    return len({header[column] for column in across}) == 1 or any(cell.casefold() == "age" for cell in header)


def _gives_units(cells: list[str], time: int, layout: Layout) -> bool:
    """Whether a row such as `h, nM, nM` belongs to the header above it."""
    fuller = sum(map(bool, cells)) > sum(map(bool, layout.header))
    return is_time(layout.header[time]) and role_of(cells[time]) is Role.UNIT and not fuller


def _holds_data(cells: list[str], layout: Layout) -> bool:
    if layout.genes_in == "columns":
        return any(time_label(cells[column]) for column in layout.time_columns) and any(map(is_number, cells))
    role = role_of(cells[0])
    heads = role is Role.TIME or (role in _NAMING and _width(cells) > _width(layout.header))
    return not heads and _mostly([is_number(cells[column]) for column in layout.time_columns])


def _aligned(header: list[str], under: list[list[str]]) -> list[str]:
    """R writes no header cell above its row names, which leaves the header one cell short."""
    width = _width(header)
    if not all(header[:width]) or not _mostly([_width(cells) == width + 1 for cells in under]):
        return header
    first = [cells[0] for cells in under]
    if is_row_count(first) or time_label(header[0]):
        return ["", *header[:-1]]
    numeric = [_mostly([is_number(cells[column]) for cells in under]) for column in (0, 1, width)]
    heads_names = role_of(header[0]) in (*_NAMING, Role.SAMPLE) and numeric[1]
    return header if numeric[0] or heads_names or not numeric[2] else ["", *header[:-1]]


def _times_across(header: list[str], under: list[list[str]], first: bool, options: Options) -> list[int]:
    """The columns that are headed by a time. `first` says that no earlier row is as wide."""
    if options.genes_in == "columns" or options.time_column:
        return []
    labels = {column: label for column, cell in enumerate(header) if (label := time_label(cell))}
    columns = [
        column
        for column in labels
        if any(is_number(cells[column]) for cells in under) or all(is_gap(cells[column]) for cells in under)
    ]
    if len(columns) < 2:
        return []
    labels = {column: label for column, label in labels.items() if column >= columns[0]}
    if not options.genes_in and all(header[column] == f"X{count}" for count, column in enumerate(columns, 1)):
        return []  # R's names for columns that had none
    if options.genes_in or sum(not labels[column].bare for column in columns) > 1:
        return list(labels)
    # Bare numbers could as well be a gene's values, unless the cell before them or their course says not.
    corner = [cell for cell in header[: columns[0]] if cell]
    if any(is_time(cell) or is_time(cell.replace("\\", "/").split("/")[-1]) for cell in corner):
        return list(labels)
    times = [to_float(labels[column].number.replace(",", "."), ".") for column in columns]
    rising = times == sorted(times) and times[0] < times[-1]
    if any(role_of(cell) in _NAMING for cell in corner) or (rising and not corner and columns[0] > 0):
        return list(labels)
    named = first and not any(char.isdigit() for cell in corner for char in cell) and columns[0] > 0
    return list(labels) if named and rising and times[0] == 0 and len(set(times)) > 2 else []


def _times_down(header: list[str], under: list[list[str]], options: Options) -> list[int]:
    """The columns that may hold the times."""
    if options.genes_in == "rows":
        return []

    def timed(column: int, bare: bool) -> bool:
        labels = [time_label(cells[column]) for cells in under if cells[column] and any(map(is_number, cells))]
        flags = [label is not None and (bare or not label.bare) for label in labels]
        return _mostly(flags) or flags[:2] == [True, True]

    if options.time_column:
        column = _column(header, options.time_column)
        return [column] if column is not None and not is_number(header[column]) and timed(column, True) else []
    width = _width(header)
    if is_time(header[width - 1]) and sum(map(is_number, under[0][width - 1 : width + 1])) == 2:
        return []  # a merged cell, Time, over a row of times
    if named := [column for column, cell in enumerate(header) if is_time(cell) and timed(column, True)]:
        return named
    if any(map(is_number, header)) and not options.genes_in:
        return []
    for column, cell in enumerate(header[:50]):
        unlikely = role_of(cell) in (Role.GENE, Role.PROBE, Role.NOTE) or time_label(cell)
        if not unlikely and timed(column, False) and _varies(column, under):
            return [column]
    first = [cells[0] for cells in under]
    if options.genes_in and not is_number(header[0]) and timed(0, True):
        return [0]
    if not header[0] and all(map(is_number, first)) and not is_row_count(first):
        times = [to_float(cell.replace(",", "."), ".") for cell in first]
        return [0] if times == sorted(times) and (times[0] == 0 or len(set(times)) < len(times)) else []
    return []


def _varies(column: int, under: list[list[str]]) -> bool:
    """False of a column such as an age of 60 d throughout."""
    return len({cells[column] for cells in under}) > 1 or len(under) >= _LOOKAHEAD


def _settle(grid: Grid, row: int, header: list[str], across: list[int], down: list[int]) -> tuple[list[int], list[int]]:
    """Choose between times in the header and times in a column."""
    if role_of(header[down[0]]) in _NAMING:
        return across, []
    if is_time(header[down[0]]) and not any(is_number(header[column]) for column in across):
        return [], down  # series named T1 or X2
    raise grid.error(
        row,
        down[0],
        "both this row and this column look like times.",
        Ask(
            "genes_in", f"Say where the genes are with {option('genes_in', 'rows')} or {option('genes_in', 'columns')}."
        ),
    )


def _unreadable_time(grid: Grid, filled: list[int], rows: list[list[str]]) -> HfpnError | None:
    """If a column is headed as times, but holds such as dates."""
    for (header, cells), row in zip(pairwise(rows), filled[1:], strict=False):
        for column, name in enumerate(header if any(map(is_number, cells)) else ()):
            if role_of(name) is Role.TIME and re.search(r"\d", cells[column]) and not time_label(cells[column]):
                fault = f"{cells[column]!r:.60} is not a time. Write the time since the start, such as 4, 30min or ZT4."
                return grid.error(row, column, fault)
    return None


def _no_times(grid: Grid, rows: list[list[str]]) -> HfpnError:
    header = max(rows[:_LOOKAHEAD], key=_width)
    start = quoted(cell[:30] for cell in header if cell)
    if len(rows) > MAX_PREAMBLE:
        start += f", and its header must be among the first {MAX_PREAMBLE} filled rows"
    if not any(is_number(cell) for cells in rows if cells is not header for cell in cells):
        return HfpnError(f"{grid.title} has no numbers under {start}. Save or export the whole table again.")
    return TableError(
        f"{grid.title} has no times: the table begins with {start}. Head a column of times with 'time', or "
        "head each sample with its time, such as ZT4, 2h or 30min.",
        Ask(
            "time_column",
            f"If the times are there as plain numbers, use {option('time_column', 'NAME')} for a column or "
            f"{option('genes_in', 'rows')} for the top row.",
        ),
    )
