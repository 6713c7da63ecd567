"""Tables with a column of times: a column for each gene, or the long form with a column of gene names."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from hfpn_studio.data.cells import Grid, column_letters
from hfpn_studio.data.headers import Role, cycles_in, is_summary, is_time, is_total, role_of, unit_of
from hfpn_studio.data.keys import Block, Fields, Keys, filled_forward, unmerged
from hfpn_studio.data.labels import is_replicate, time_label
from hfpn_studio.data.layout import Layout, find_column, is_row_count
from hfpn_studio.data.matching import folded
from hfpn_studio.data.messages import Ask, option
from hfpn_studio.data.naming import name_column, series_names, split_replicates
from hfpn_studio.data.numerals import is_gap, is_number, to_float
from hfpn_studio.data.options import Options
from hfpn_studio.data.table import occurrences
from hfpn_studio.data.times import with_times
from hfpn_studio.data.units import known_unit
from hfpn_studio.data.values import settle_decimal_mark
from hfpn_studio.data.writing import unguarded
from hfpn_studio.errors import HfpnError
from hfpn_studio.listing import quoted

_NOT_VALUES = (Role.REPLICATE, Role.CONDITION, Role.SAMPLE, Role.GENE, Role.PROBE, Role.NOTE)
_MAY_BE_SERIES = (Role.REPLICATE, Role.CONDITION, Role.GENE, Role.PROBE)
_ENOUGH = 1_000  # cells, to judge a column by
_SPOILED_NUMBER = re.compile(r"[<>~≈]? ?[-+]?[\d.,]+(?:e[-+]?\d+)?(?: .*|[%*])|-?inf", re.I)


def read_block(grid: Grid, layout: Layout, options: Options) -> Block:
    header = layout.header
    ignored = {find_column(grid, header, name) for name in options.ignore}
    timed = _likely_time_columns(header, [c for c in layout.time_columns if c not in ignored] or layout.time_columns)
    rows, subheaders, sections = _sample_rows(grid, layout, timed[0])
    time = _time_column(grid, layout, timed, rows)
    fields: Fields = {}
    numeric, times = [], grid.column(time, rows)
    for column, name in enumerate(header):
        if column in ignored or column in timed or (options.time_column and _is_surely_time(name)):
            continue
        if _holds_values(header, column, cells := grid.column(column, rows)) or _is_measured(name, cells, times):
            numeric.append(column)
        elif any(cells):
            fields[column] = name, cells
    cells = times
    if any(role_of(name) is Role.REPLICATE for name, _ in fields.values()):
        cells = filled_forward(cells)
    factors = {column: own for column in numeric if _is_factor(own := grid.column(column, rows), cells)}
    if len(factors) < len(numeric) and not options.pool:
        fields |= {column: ("condition", own) for column, own in factors.items()}
        numeric = [column for column in numeric if column not in factors]
    series, named = _long_form_names(grid, layout, rows, fields, numeric, options)
    if series:
        columns = _value_columns(grid, layout, numeric, options)
    else:
        columns = _series_columns(grid, layout, subheaders, numeric, options)
    units = [unit_of(header[time]), *(known_unit(grid.row(row)[time]) for row in subheaders)]
    for name, own in fields.values():
        if name.casefold().startswith("time") and len(set(own)) == 1:
            units.append(known_unit(own[0]))
    mark = settle_decimal_mark(grid, rows, [*columns.positions, time], [], options)
    samples, unit = with_times(
        Keys("row", rows, series=series, named_in=named),
        cells,
        next(filter(None, units), ""),
        mark,
        options,
        lambda index, fault, ask: grid.error(rows[index], time, fault, ask),
    )
    samples = samples.described_by([*fields.values(), ("", sections)])
    if named is not None and options.pool is not False:
        _require_one_spelling(grid, samples, named, options)
    return Block(grid, samples, columns, unit, mark, time, fields | {time: (header[time], cells)})


def _is_surely_time(name: str) -> bool:
    """Unlike T, h or Ct, which also name series."""
    return is_time(name) and len(name) > 1 and name not in ("Ct", "ct", "TP", "tp", "min", "Min", "Sec")


def _likely_time_columns(header: list[str], columns: list[int]) -> list[int]:
    sure = [column for column in columns if _is_surely_time(header[column])]
    columns = sure or [column for column in columns if header[column] == "t"] or columns[:1]
    return sorted(columns, key=lambda column: role_of(header[column]) is not Role.TIME)


def _sample_rows(grid: Grid, layout: Layout, time: int) -> tuple[list[int], list[int], list[str]]:
    """The rows of samples, the rows between them and the header, and the title that each sample is under."""
    rows: list[int] = []
    subheaders, sections = [], []
    section = next((cell for row in layout.above[-1:] for cell in grid.row(row) if cell), "")
    firsts, times = grid.column(0, layout.below), grid.column(time, layout.below)
    commented = not all(first.startswith("#") for first in firsts)  # unless the samples are #1, #2, #3
    for row, first, cell in zip(layout.below, firsts, times, strict=True):
        comment = commented and first.startswith("#") and not is_gap(first)
        if comment or not time_label(cell) or not (first == cell or cell[0].isdigit()) or not rows:
            cells = grid.row(row)
            written = [own for own in cells if own]
            timed = not comment and time_label(cell) is not None
            measured = any(is_number(own) for column, own in enumerate(cells) if column != time)
            if cells == layout.header or (not timed and (is_summary(written[0]) or is_summary(cell))):
                continue
            if rows and not comment and is_time(cell) and len(written) > 1:
                raise grid.error(row, time, "a second table begins here. Move it to a file or sheet of its own.")
            if not (rows or comment or timed) and _is_subheader(cell, written, measured):
                subheaders.append(row)
                continue
            if comment or not (timed or measured):
                section = section if measured or all(map(is_gap, written)) else written[0].lstrip("# ")
                continue
        rows.append(row)
        sections.append(section)
    if rows and is_total(last := grid.row(rows[-1])[0]) and firsts.count(last) == 1 < len(rows) - 1:
        del rows[-1], sections[-1]  # a spreadsheet's total adds up the times too
    if not rows:
        raise HfpnError(f"{grid.title} has no samples under its header in row {layout.row + 1}.")
    return rows, subheaders, sections


def _is_subheader(time: str, written: list[str], measured: bool) -> bool:
    """Whether a row under the header gives units, conditions or the numbers of replicate columns."""
    if not measured or role_of(time) is Role.REPLICATE:
        return len(written) > 1 or bool(known_unit(time))
    numbers = [cell for cell in written if cell != time]
    return (not time or bool(known_unit(time))) and numbers[:2] == ["1", "2"] and all(map(str.isdigit, numbers))


def _time_column(grid: Grid, layout: Layout, columns: list[int], rows: list[int]) -> int:
    """Of several, the one that tells all: time beside ZT, but neither of day and ZT."""
    if len(columns) == 1:
        return columns[0]
    times = {}
    for column in columns:
        labels = map(time_label, filled_forward(grid.column(column, rows)))
        times[column] = np.array([to_float(own.number.replace(",", "."), ".") if own else 0 for own in labels])
    names = [layout.header[column] for column in columns]
    if len(set(names)) < len(names) and any((times[columns[0]] != own).any() for own in times.values()):
        raise grid.error(
            layout.row,
            columns[1],
            "a second table with other times begins here. Put all series beside one column of times.",
        )

    def tells(own: np.ndarray, other: np.ndarray) -> bool:
        pairs = np.unique(np.column_stack([own, other]), axis=0)
        rising = (np.diff(pairs[:, 1]) >= 0).all() or np.ptp((own - other) % 24) == 0
        return len(pairs) == len(set(own)) and bool(rising)

    for column in columns:
        if all(tells(times[column], other) for other in times.values()):
            return column
    raise grid.error(
        layout.row,
        columns[0],
        f"the columns {quoted(names)} hold different times. Add them up in one column, or choose one.",
        Ask("time_column", f"Use {option('time_column', names[0])}."),
    )


def _holds_values(header: list[str], column: int, cells: list[str]) -> bool:
    name, role = header[column], role_of(header[column])
    if role is Role.GENE and name != "series":
        # A net may well have an entity named gene. Numbers are gene ids only beside a column of values.
        return all(map(is_number, cells)) and not any(role_of(other) is Role.VALUE for other in header)
    if role in _NOT_VALUES or name.casefold() in ("id", "no", "no.", "#"):
        return False
    if column == 0 and (not name or (name in ("X", "...1") and is_row_count(cells))):
        return False
    spoiled = bool(name) and role is not Role.NAME
    return any(is_number(cell) or (spoiled and _SPOILED_NUMBER.fullmatch(cell)) for cell in cells)


def _is_measured(name: str, cells: list[str], times: list[str]) -> bool:
    """Whether a header that usually describes samples names a series: NO, plant, donor or tissue."""
    role = role_of(name)
    if name.casefold().startswith("dose") or not (name == "NO" or role in _MAY_BE_SERIES):
        return False
    numbers = {cell for cell in set(cells[:_ENOUGH]) if not is_gap(cell)}
    if 2 * len(numbers) <= len(cells[:_ENOUGH]) or len(set(times)) < 3 or not all(map(is_number, numbers)):
        return False
    if name == "NO" or role is Role.CONDITION:
        return not is_row_count(cells)
    # Whole numbers may be those of animals or probes, and 1.1, 1.2, 2.1 their repeats.
    return not all(re.fullmatch(r"\d+(?:[.,]0+|\.[1-4])?", cell) for cell in numbers)


def _require_one_spelling(grid: Grid, samples: Keys, column: int, options: Options) -> None:
    """A stray PER2 among Per2 would become a series of its own, and be lost to a fit. Yet per and PER may be two."""
    counts, spelt = Counter(samples.series), dict[str, list[str]]()
    for name, _ in counts.most_common():
        spelt.setdefault(folded(name).rstrip("."), []).append(name)
    wanted = set(map(folded, map(str, options.series or ())))
    strays = [
        (usual, stray)
        for key, (usual, *others) in spelt.items()
        for stray in others
        if 2 * counts[stray] < counts[usual] and (key in wanted or not wanted)
    ]
    taken: dict[str, set[object]] = {name: set() for pair in strays for name in pair}
    for index, name in enumerate(samples.series if strays else ()):
        if name in taken:
            taken[name].add(tuple(own[index] for own in (samples.times, samples.replicates, samples.conditions) if own))
    for usual, stray in strays:
        if counts[stray] == 1 or taken[usual].isdisjoint(taken[stray]):
            raise grid.error(
                samples.positions[samples.series.index(stray)],
                column,
                f"{stray!r} may be a slip for {usual!r}. If so, spell them alike.",
                Ask("pool", "If they are two series, use pool=False (--no-pool)."),
            )


def _is_factor(cells: list[str], times: list[str]) -> bool:
    """Whether numbers are settings, such as 30 and 37 degrees, each of which has the whole time course."""
    levels = set(cells)
    if not 1 < len(levels) <= len(cells) // 3 or any(map(is_gap, levels)):
        return False
    counts = levels == {str(count + 1) for count in range(len(levels))}
    moments = len(set(times))
    return not counts and moments > 2 and len(set(zip(cells, times, strict=True))) == len(levels) * moments


def _long_form_names(
    grid: Grid, layout: Layout, rows: list[int], fields: Fields, numeric: list[int], options: Options
) -> tuple[list[str], int | None]:
    """Each row's series and their column, if the table has the long form. The columns that name them leave `fields`."""
    header = layout.header
    naming = {column: own for column, own in fields.items() if role_of(own[0]) in (Role.GENE, Role.PROBE)}
    if options.name_column:
        named = find_column(grid, header, options.name_column)
        naming[named] = header[named], grid.column(named, rows)
        numeric[:] = [column for column in numeric if column != named]
    else:
        if options.value_column or any(role_of(header[c]) is Role.VALUE or is_replicate(header[c]) for c in numeric):
            for role in (Role.NAME, Role.OTHER):
                naming = naming or {
                    column: (name, cells)
                    for column, (name, cells) in fields.items()
                    if name and role_of(name) is role and len(set(cells)) < len(cells) and cells[0]
                }
        if not naming:
            return [], None
        named = name_column(naming)
    ids = next((cells for c, (name, cells) in naming.items() if c != named and role_of(name) is Role.PROBE), [])
    for column in naming:
        if column == named or role_of(header[column]) is Role.PROBE:
            fields.pop(column, None)
    names = series_names(naming[named][1] if ids else unmerged(naming[named][1]), ids)
    if not all(names):
        raise grid.error(rows[names.index("")], named, "the name of the series is missing. Fill it in.")
    return names, named


def _value_columns(grid: Grid, layout: Layout, numeric: list[int], options: Options) -> Keys:
    """The long form's one column of values, or its column for each replicate."""
    header = layout.header
    if options.value_column:
        return Keys("column", [find_column(grid, header, options.value_column)])
    _check_headed(grid, layout, numeric)
    numeric = [column for column in numeric if not cycles_in(header[column])] or numeric
    if counted := [c for c in numeric if is_replicate(header[c]) or re.fullmatch(r"(?i)(value[ _]?)?\d+", header[c])]:
        return Keys("column", counted, replicates=[header[column] for column in counted])
    for likely in (
        [column for column in numeric if header[column].casefold() == "value"],
        [column for column in numeric if role_of(header[column]) is Role.VALUE],
        [column for column in numeric if not is_summary(header[column])],
    ):
        if len(likely) == 1:
            return Keys("column", likely)
    names = [header[column] for column in numeric]
    raise grid.error(
        layout.row,
        numeric[0],
        f"any of {quoted(names)} may hold the values.",
        Ask("value_column", f"Choose with {option('value_column', names[0])}."),
    )


def _series_columns(grid: Grid, layout: Layout, subheaders: list[int], numeric: list[int], options: Options) -> Keys:
    def cells_of(row: int) -> list[str]:
        cells = grid.row(row)
        return [cells[column] for column in numeric]

    names = [unguarded(layout.header[column]) for column in numeric]
    bands = [cells_of(row) for row in (*layout.above[-2:], *subheaders)]
    bands = [band for band in bands if any(band)]
    # Under a merged row of genes, the header itself may only count the replicates.
    if bands and all(is_replicate(name) or re.fullmatch(r"\d\d?|Y\d", name) for name in names) and bands[0][0]:
        nearest = max(range(len(bands)), key=lambda index: (sum(map(bool, bands[index])), index))
        names, bands[nearest] = filled_forward(bands[nearest]), names
        repeated = True
    else:
        spans = np.diff([*np.flatnonzero([bool(name) for name in names]), len(names)])
        even = len(set(spans)) == 1 and (len(spans) > 1 or bool(subheaders))
        if names and names[0] and not all(names) and (even or options.pool):
            names, repeated = filled_forward(names), True
        else:
            _check_headed(grid, layout, numeric)
            counts = {names.count(name) for name in names} if len(set(names)) * 2 <= len(names) else set()
            repeated = len(counts) == 1 and (len(set(names)) > 1 or bool(subheaders))
    series, replicates = split_replicates(names, options.pool, bare=True)
    if not bands and all(map(is_replicate, names)) and not re.fullmatch(r"[A-Za-z]\d+", names[0]):
        series, replicates = ["value"] * len(names), names
    keys = Keys("column", numeric, series=series, replicates=replicates).described_by([("", band) for band in bands])
    if repeated and options.pool is not False and not keys.replicates:
        keys = replace(keys, replicates=[f"copy {index}" for index in _copies(keys)])
    return keys


def _copies(keys: Keys) -> list[int]:
    return occurrences(zip(keys.series, keys.conditions or keys.series, strict=True))


def _check_headed(grid: Grid, layout: Layout, numeric: list[int]) -> None:
    if not numeric:
        raise HfpnError(f"{grid.title} has times but no column of numbers beside them. Add the measurements.")
    for column in numeric:
        if not layout.header[column]:
            raise grid.error(
                layout.row,
                column,
                "a column of numbers has no name. If no decimal comma has split a number in two, name the column.",
                Ask("ignore", f"To leave it out, use {option('ignore', column_letters(column))}."),
            )
