"""Reading a table: cells, then their layout, then what rows and columns mean, then values."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from hfpn_studio.data import genes_in_columns, genes_in_rows
from hfpn_studio.data.assembly import assemble
from hfpn_studio.data.cells import Grid, read_grids
from hfpn_studio.data.conditions import one_condition
from hfpn_studio.data.geo import with_plain_headers
from hfpn_studio.data.layout import Layout, find_layout
from hfpn_studio.data.messages import listing, option
from hfpn_studio.data.options import Options
from hfpn_studio.data.table import Table
from hfpn_studio.errors import HfpnError

_READERS = {"rows": genes_in_rows.read_block, "columns": genes_in_columns.read_block}


def read_table(
    path: str | PathLike[str],
    *,
    log: float | str | None = None,
    series: Sequence[str] | None = None,
    sheet: str | int | None = None,
    condition: str | None = None,
    pool: bool | None = None,
    genes_in: str | None = None,
    decimal: str | None = None,
    time_unit: str | None = None,
    time_column: str | None = None,
    name_column: str | None = None,
    value_column: str | None = None,
    ignore: Sequence[str] = (),
) -> Table:
    """Read time courses from a CSV, TSV or Excel file. What is ambiguous is an error that names an option.

    log: 2, 10 or "e" if the values are logarithms, which are then undone.
    series: the genes to keep, whatever their case or probe suffix.
    sheet: a workbook's sheet, by name or by number from 1.
    condition: the genotype, tissue or treatment to keep, such as "WT" or "KO liver".
    pool: True makes replicates of all that shares a series and a time; False reads no suffix as a replicate.
    genes_in: "rows" or "columns".
    decimal: "." or ",".
    time_unit: "s", "min", "h" or "d", for times written without a unit.
    time_column, name_column, value_column: where times, names and values are, by header or by letter.
    ignore: columns to leave out, by header or by letter.
    """
    options = Options(
        log=log,
        series=series,
        sheet=sheet,
        condition=condition,
        pool=pool,
        genes_in=genes_in,
        decimal=decimal,
        time_unit=time_unit,
        time_column=time_column,
        name_column=name_column,
        value_column=value_column,
        ignore=[ignore] if isinstance(ignore, str) else ignore or (),
    )
    file = Path(path)
    grid, layout = _only_table(read_grids(file, options.sheet), options, file.name)
    block = _READERS[layout.genes_in](grid, layout, options)
    return assemble(one_condition(block, options), options)


def _only_table(grids: list[Grid], options: Options, source: str) -> tuple[Grid, Layout]:
    found, failures = [], []
    for grid in [with_plain_headers(grid) for grid in grids if grid.cells.size]:
        try:
            found.append((grid, find_layout(grid, options)))
        except HfpnError as error:
            failures.append((grid.cells.size, error))
    if len(found) > 1:
        sheets = [grid.sheet for grid, _ in found]
        raise HfpnError(f"{source} has tables on the sheets {listing(sheets, 20)}. Use {option('sheet', sheets[0])}.")
    if found:
        return found[0]
    if failures:
        raise max(failures, key=lambda failure: failure[0])[1]
    raise HfpnError(f"{source} is empty. Save or export the table again.")
