"""A matrix with a row for each gene and a column for each sample."""

import re
from dataclasses import replace

from hfpn_studio.data.cells import Grid, column_letters
from hfpn_studio.data.headers import Role, is_summary, is_time, role_of, unit_of
from hfpn_studio.data.keys import Block, Keys, filled_forward, unmerged
from hfpn_studio.data.labels import time_label
from hfpn_studio.data.layout import Layout, find_column, is_row_count
from hfpn_studio.data.messages import option
from hfpn_studio.data.naming import name_column, series_names, split_replicates
from hfpn_studio.data.numerals import is_gap, is_number
from hfpn_studio.data.options import Options
from hfpn_studio.data.times import with_times
from hfpn_studio.data.units import known_unit
from hfpn_studio.data.values import settle_decimal_mark
from hfpn_studio.errors import HfpnError

_SAMPLE_LIKE = re.compile(
    r"(?<![a-z])(?:control|ctrl|ctl|untreated|unstim\w*|baseline|basal|mock|vehicle|pre|zt|ct)(?![a-z])", re.I
)
_DESCRIBING = (Role.TIME, Role.REPLICATE, Role.CONDITION, Role.SAMPLE)


def read_block(grid: Grid, layout: Layout, options: Options) -> Block:
    ignored = {find_column(grid, layout.header, name) for name in options.ignore}
    columns, labels = _samples(grid, layout, ignored)
    taken = ignored | set(columns)
    notes = [column for column in range(len(layout.header)) if column not in taken]
    start = next(
        (index for index, row in enumerate(layout.below) if not _is_header(grid.row(row), columns)),
        len(layout.below),
    )
    rows = _gene_rows(grid, layout, layout.below[start:], columns)
    if not rows or not notes or not columns:
        raise HfpnError(f"{grid.title} has times in row {layout.row + 1} but no named genes under them.")
    described = {row: _field(grid.row(row), columns) for row in (*layout.above, *layout.below[:start])}
    corner = " ".join(layout.header[: columns[0]])
    units = [unit_of(cell) for cell in layout.header[: columns[0]] if "time" in cell.lower() or is_time(cell)]
    units += [unit_of(cell) for row in layout.above[-2:] for cell in grid.row(row) if is_time(cell)]
    units += [known_unit(cells[0]) for _, cells in described.values() if len(set(cells)) == 1]
    mark = settle_decimal_mark(grid, rows, columns, labels, options)
    samples, unit = with_times(
        Keys("column", columns),
        labels,
        next(filter(None, units), ""),
        mark,
        options,
        lambda index, message: grid.error(layout.row, columns[index], message),
    )
    fields = [field for field in described.values() if sum(map(bool, field[1])) > 1 and field[0] != corner]
    samples = samples.described_by(fields + [field for field in described.values() if field[0] == corner])
    return Block(grid, _genes(grid, layout.header, rows, notes, options), samples, unit, mark)


def _samples(grid: Grid, layout: Layout, ignored: set[int]) -> tuple[list[int], list[str]]:
    """The columns of values and their time labels. Any other column of numbers is an annotation."""
    header, timed = layout.header, set(layout.time_columns)
    under = layout.below[:50]
    merged = any(not header[column] for column in range(min(timed), max(timed)))
    labels: dict[int, str] = {}
    for column, cell in enumerate(header):
        if column in ignored:
            continue
        if column in timed:
            labels[column] = cell
        elif any(map(is_number, grid.column(column, under if cell else layout.below))):
            if not cell and merged and column - 1 in labels and _is_filled(grid.column(column, under)):
                labels[column] = labels[column - 1]
            elif _SAMPLE_LIKE.search(cell) or (
                column > min(timed)
                and (
                    not cell or (column < max(timed) and not is_summary(cell) and role_of(cell) is Role.OTHER)
                )
            ):
                raise grid.error(
                    layout.row,
                    column,
                    f"there are numbers under {repr(cell) if cell else 'this empty header'}, which is not a "
                    "time. Head them with a time such as 0h, or leave them out with "
                    f"{option('ignore', cell or column_letters(column))}.",
                )
    return list(labels), list(labels.values())


def _is_filled(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) >= len(cells)


def _field(cells: list[str], columns: list[int]) -> tuple[str, list[str]]:
    name = next((cell for cell in reversed(cells[: columns[0]]) if cell), "")
    return name, [cells[column] for column in columns]


def _is_header(cells: list[str], columns: list[int]) -> bool:
    """Whether a row under the times still describes the samples."""
    name, own = _field(cells, columns) if columns else ("", [])
    if role_of(name) in (*_DESCRIBING, Role.NOTE) or name.casefold() in ("zt", "day", "age"):
        return True
    if not any(map(is_number, own)):
        return True
    return (not name or role_of(name) is Role.GENE) and all(cell.isdigit() and len(cell) < 3 for cell in own)


def _gene_rows(grid: Grid, layout: Layout, rows: list[int], columns: list[int]) -> list[int]:
    """`rows` without comments, repeats of the header and the footer."""
    firsts = grid.column(0, rows)
    kept = []
    for row, first in zip(rows, firsts, strict=True):
        if first.startswith(("#", "!")):
            continue
        if first == layout.header[0] or (first[:1].isalpha() and first.casefold() in ("gene", "time")):
            cells = grid.row(row)
            if cells == layout.header:
                continue
            if first:
                raise grid.error(row, 0, "a second table begins here. Move it to a file or sheet of its own.")
        kept.append(row)
    while kept and columns:
        name, own = _field(grid.row(kept[-1]), columns)
        few = 2 * sum(map(bool, own)) <= len(own) or " " in name
        if not (is_summary(name) and name.casefold() not in ("max", "sd", "n", "min")) and (
            any(map(is_number, own)) or not (few or all(map(is_gap, own)))
        ):
            break
        kept.pop()
    return kept


def _genes(grid: Grid, header: list[str], rows: list[int], notes: list[int], options: Options) -> Keys:
    columns = {column: (header[column], grid.column(column, rows)) for column in notes}
    fields = [
        columns.pop(column)
        for column in notes
        if role_of(header[column]) in (Role.REPLICATE, Role.CONDITION, Role.SAMPLE) and len(columns) > 1
    ]
    columns = {column: own for column, own in columns.items() if not is_row_count(own[1])} or columns
    if options.name_column:
        symbols = grid.column(named := find_column(grid, header, options.name_column), rows)
    else:
        symbols = columns[named := name_column(columns)][1]
    others = [own for column, own in columns.items() if column != named]
    ids = next(
        (
            cells
            for name, cells in others
            if role_of(name) in (Role.PROBE, Role.NAME, Role.GENE) or (not name and all(cells))
        ),
        [],
    )
    if fields:
        symbols = (
            filled_forward(symbols) if any(time_label(cell) for cell in fields[0][1]) else unmerged(symbols)
        )
    names, replicates = split_replicates(series_names(symbols, ids), options.pool, bare=False)
    keys = Keys("row", rows, series=names, aliases=ids, replicates=replicates)
    if not all(names):
        keys = replace(keys, series=[name or keys.place(index) for index, name in enumerate(names)])
    return keys.described_by(fields)
