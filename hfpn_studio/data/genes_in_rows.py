"""A matrix with a row for each gene and a column for each sample."""

import re
from dataclasses import replace

from hfpn_studio.data.cells import Grid, column_letters
from hfpn_studio.data.headers import Role, is_summary, is_time, is_total, role_of, unit_of
from hfpn_studio.data.keys import Block, Keys, unmerged
from hfpn_studio.data.layout import Layout, find_column, is_row_count
from hfpn_studio.data.messages import Ask, option
from hfpn_studio.data.naming import name_column, series_names, split_replicates
from hfpn_studio.data.numerals import is_gap, is_number
from hfpn_studio.data.options import Options
from hfpn_studio.data.times import with_times
from hfpn_studio.data.units import known_unit
from hfpn_studio.data.values import settle_decimal_mark
from hfpn_studio.errors import HfpnError

_SAMPLE_LIKE = re.compile(
    r"(?<![a-z])(?:control|ctrl|ctl|untreated|unstim\w*|baseline|basal|mock|vehicle|pre|zt|ct)(?![a-z])"
    r"|(?<![a-z\d])\d|\d(?:h|hrs?|min)(?![a-z\d])",
    re.I,
)
_DESCRIBING = (Role.REPLICATE, Role.CONDITION, Role.SAMPLE)


def read_block(grid: Grid, layout: Layout, options: Options) -> Block:
    ignored = {find_column(grid, layout.header, name) for name in options.ignore}
    columns, labels = _samples(grid, layout, ignored)
    taken = ignored | set(columns)
    notes = [column for column in range(len(layout.header)) if column not in taken]
    start = next(
        (index for index, row in enumerate(layout.below) if not _is_header(grid.row(row), columns)), len(layout.below)
    )
    rows = _gene_rows(grid, layout, layout.below[start:], columns)
    if not rows or not notes or not columns:
        raise HfpnError(f"{grid.title} has times in row {layout.row + 1} but no named genes under them.")
    described = {row: _field(grid.row(row), columns) for row in (*layout.above, *layout.below[:start])}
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
        lambda index, fault, ask: grid.error(layout.row, columns[index], fault, ask),
    )
    described = {row: field for row, field in described.items() if sum(map(bool, field[1])) > 1}
    genes, samples = _genes(grid, layout.header, rows, notes, options), samples.described_by([*described.values()])
    return Block(grid, genes, samples, unit, mark, layout.row, described | {layout.row: ("sample", labels)})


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
            elif _may_be_sample(cell, column, min(timed), max(timed)):
                raise grid.error(
                    layout.row,
                    column,
                    f"there are numbers under {repr(cell) if cell else 'this empty header'}, which is not a "
                    "time. Head them with a time such as 0h.",
                    Ask("ignore", f"To leave them out, use {option('ignore', cell or column_letters(column))}."),
                )
    return list(labels), list(labels.values())


def _may_be_sample(name: str, column: int, first: int, last: int) -> bool:
    """Whether a column of numbers could be a sample whose time is lost, and so must not be passed over."""
    if role_of(name) not in (Role.OTHER, Role.UNIT, Role.SAMPLE) or is_summary(name):
        return False
    return bool(_SAMPLE_LIKE.search(name)) or first < column < last or (is_gap(name) and column > 0)


def _is_filled(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) >= len(cells)


def _field(cells: list[str], columns: list[int]) -> tuple[str, list[str]]:
    name = next((cell for cell in reversed(cells[: columns[0]]) if cell), "")
    return name, [cells[column] for column in columns]


def _is_header(cells: list[str], columns: list[int]) -> bool:
    """Whether a row under the times still describes the samples."""
    name, own = _field(cells, columns) if columns else ("", [])
    role, numbers = role_of(name), [cell for cell in own if is_number(cell)]
    if role is Role.TIME:
        return True
    if role in (*_DESCRIBING, Role.NOTE) or name.casefold() in ("zt", "day", "age"):
        return all(map(str.isdigit, numbers))  # else it is a gene with such a name
    if not numbers:
        return not name or role is not Role.OTHER or len(set(own)) < len(own) or all(map(is_gap, own))
    return (not name or role_of(name) is Role.GENE) and all(cell.isdigit() and len(cell) < 3 for cell in own)


def _gene_rows(grid: Grid, layout: Layout, rows: list[int], columns: list[int]) -> list[int]:
    """`rows` without comments, repeats of the header and the footer."""
    kept = []
    for row, first in zip(rows, grid.column(0, rows), strict=True):
        if first.startswith(("#", "!")) and not is_gap(first):
            continue
        if first == layout.header[0] and grid.row(row) == layout.header:
            continue
        if first and first == layout.header[0]:
            raise grid.error(row, 0, "a second table begins here. Move it to a file or sheet of its own.")
        kept.append(row)
    end = len(kept)
    for index in reversed(range(len(kept) if columns else 0)):
        name, cells = _field(grid.row(kept[index]), columns)
        prose = " " in name or 2 * sum(map(bool, cells)) <= len(cells)
        if is_total(name) or (prose and end == index + 1 and not any(map(is_number, cells))):
            end = index
        elif not is_summary(name):
            break
    return kept[:end]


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
        symbols = unmerged(symbols)
    if not any(symbols) and not any(ids):
        raise grid.error(rows[0], named, "the genes have no names. Name each in a column before the values.")
    names, replicates = split_replicates(series_names(symbols, ids), options.pool, bare=False)
    keys = Keys("row", rows, series=names, aliases=ids, replicates=replicates, named_in=named)
    if not all(names):
        keys = replace(keys, series=[name or keys.place(index) for index, name in enumerate(names)])
    return keys.described_by(fields)
