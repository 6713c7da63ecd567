"""Reading a table: cells, then their layout, then what rows and columns mean, then values."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path, PurePath
from typing import Any

from hfpn_studio.data import genes_in_columns, genes_in_rows
from hfpn_studio.data.assembly import assemble
from hfpn_studio.data.cells import PASTED, Grid, read_grids
from hfpn_studio.data.conditions import by_condition, one_condition, with_conditions_from_names
from hfpn_studio.data.geo import with_plain_headers
from hfpn_studio.data.keys import Block
from hfpn_studio.data.layout import Layout, find_layout
from hfpn_studio.data.messages import Ask, TableError, option
from hfpn_studio.data.options import Options
from hfpn_studio.data.qpcr.levels import levels_of
from hfpn_studio.data.qpcr.plates import Plate
from hfpn_studio.data.qpcr.recognition import prepared, recognised, without_controls
from hfpn_studio.data.qpcr.wells import Samples, samples_of
from hfpn_studio.data.table import Table
from hfpn_studio.errors import HfpnError, HfpnWarning, did_you_mean
from hfpn_studio.listing import counted, quoted

_READERS = {"rows": genes_in_rows.read_block, "columns": genes_in_columns.read_block}
_UNNAMED_SHEET = re.compile(r"sheet ?1|results|data", re.I)
_SAYS_NOTHING = re.compile(r"gs[em]\d+|log\d*|ln|d*c[tq]", re.I)  # of which experiment a file holds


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
    qpcr: str | None = None,
    reference: Sequence[str] = (),
    calibrator: str | float | None = None,
    efficiency: float | Mapping[str, float] | None = None,
    undetermined: float | None = None,
    technical: bool | None = None,
) -> Table:
    """Read time courses from a CSV, TSV or Excel file. What is ambiguous is an error that names an option.

    log: 2, 10 or "e" if the values are logarithms, which are then undone.
    series: the genes to keep, whatever their case or probe suffix.
    sheet: a workbook's sheet, by name or by number from 1.
    condition: the genotype, tissue or treatment to keep, such as "WT" or "KO liver".
    pool: True makes replicates of all that shares a series and a time; False reads no suffix as a replicate.
    genes_in: "rows" or "columns".
    decimal: "." or ",".
    time_unit: "ms", "s", "min", "h", "d" or "wk", for times written without a unit.
    time_column, name_column, value_column: where times, names and values are, by header or by letter.
    ignore: columns to leave out, by header or by letter.
    qpcr: "ct", "dct", "ddct" or "-dct" for cycles that the file does not declare; "no" for values that are none.
    reference: the reference gene or genes of a table of Ct; "none" to go without.
    calibrator: the samples whose level is 1, by time, condition or name, such as 0 or "WT ZT0".
    efficiency: the factor of one cycle (2) or a percentage (100), for all genes or by gene.
    undetermined: the cycle of a target that amplified in no well of a sample. It is a gap if left out.
    technical: True if all wells of a time and condition are one sample; False if each is a sample of its own.
    """
    given = locals()
    reading = Reading.of(path, {field.name: given[field.name] for field in fields(Options)})
    table = reading.table()
    reading.warn()
    return table


class Reading:
    """One attempt at a table. What it has understood stays in its attributes, also after an error."""

    def __init__(self, grids: list[Grid], options: Options) -> None:
        self._grids, self.options = [with_plain_headers(grid) for grid in grids if grid.cells.size], options
        self.grid = max(self._grids, key=lambda grid: grid.cells.size, default=None)
        self.layout: Layout | None = None
        self.block: Block | None = None
        self.kind = ""  # of qPCR cycles
        self.samples: Samples | None = None  # of qPCR
        self.notes: list[str] = []
        self._losses: list[str] = []
        self._source = grids[0].source if grids else "The workbook"

    @classmethod
    def of(cls, path: str | PathLike[str], options: Mapping[str, Any]) -> "Reading":
        known = [field.name for field in fields(Options)]
        for name in options.keys() - known:
            raise HfpnError(f"A table has no option {name!r}.{did_you_mean(name, known)}")
        chosen = Options(**options)
        return cls(read_grids(Path(path), chosen.sheet), chosen)

    def table(self) -> Table:
        """The only condition, or the chosen one, or all of them pooled."""
        whole = self.options.series if self.options.condition else None
        return assemble(one_condition(self._values(whole), self.options), self.options)

    def tables(self, whole: Collection[str] = (), pooled: bool | None = None) -> dict[str, Table]:
        """A table for each condition, by name, unless they are `pooled`, as they are by default with `pool`.

        Series such as Per2_WT and Per2_KO are one series in two conditions, unless one of them is named in `whole`.
        """
        block, options = self._values([*whole, *(self.options.series or ())]), self.options
        # Each sheet of a workbook may be an experiment of its own.
        sheet = block.grid.sheet if options.sheet is not None and not _UNNAMED_SHEET.fullmatch(block.grid.sheet) else ""
        usual = f"{name_from(self._source)} {sheet}".strip()
        if options.pool if pooled is None else pooled:
            options = replace(options, pool=True)
            return {usual: assemble(one_condition(block, options), options)}
        parts = by_condition(block, options.condition)
        return {name or usual: assemble(part, options) for name, part in parts.items()}

    def warn(self) -> None:
        if self._losses:
            warnings.warn(f"{self._source}: {' '.join(self._losses)}", HfpnWarning, stacklevel=3)

    def _values(self, whole: Collection[str] | None) -> Block:
        """Cycles become levels before any condition is chosen, so that all share one calibrator."""
        options = self.options
        grid, plate, layout = self._only_table()
        self.grid, self.layout = grid, layout
        if plate.grid is not grid:
            plate, layout = without_controls(plate, layout)
        placed = options if plate.columns is None else replace(options, name_column=None, value_column="value")
        block = _READERS[layout.genes_in](plate.grid, layout, placed)
        self.block = block = replace(block, grid=grid, columns=plate.columns or block.columns)
        block, self.kind = recognised(block, layout, plate, options)
        if plate.columns and not self.kind:
            block = replace(block, columns=replace(plate.columns, series=[]))
        if whole is not None or self.kind:
            block = with_conditions_from_names(block, whole or ())
        self.block = block
        if not self.kind:
            return block
        self.samples = samples_of(block, plate, self.kind, options)
        block, method, self._losses = levels_of(block, self.samples, self.kind, options)
        controls = f"Left out as controls or omitted: {counted(plate.left_out, 'well')}." * bool(plate.left_out)
        self.notes = list(filter(None, [method, controls, *self._losses]))
        return block

    def _only_table(self) -> tuple[Grid, Plate, Layout]:
        plates = [(grid, prepared(grid, self.options)) for grid in self._grids]
        found, failures = [], []
        # An instrument's workbook has sheets of settings and curves beside its results.
        for grid, plate in [own for own in plates if own[1].exported] or plates:
            try:
                layout = find_layout(plate.grid, self.options)
                if plate.columns and layout.genes_in == "rows":  # the times head other columns than the cycles
                    raise _untimed(grid)
                found.append((grid, plate, layout))
            except HfpnError as error:
                failures.append((grid, _untimed(grid) if plate.kind and getattr(error, "ask", None) else error))
        if len(found) > 1:
            sheets = [grid.sheet for grid, _, _ in found]
            ask = Ask("sheet", f"Use {option('sheet', sheets[0])}.", sheets)
            raise TableError(f"{self._source} has tables on the sheets {quoted(sheets, 20)}.", ask)
        if found:
            return found[0]
        if failures:
            self.grid, failure = max(failures, key=lambda own: own[0].cells.size)
            raise failure
        raise HfpnError(f"{self._source} is empty. Save or export the table again.")


def _untimed(grid: Grid) -> TableError:
    return TableError(
        f"{grid.title} has qPCR wells but no times. Put the time in each sample's name, as in WT_ZT4_1 or 30min_2, "
        "or add a column 'time'.",
        Ask("time_column", f"If another column has them, use {option('time_column', 'NAME')}."),
    )


def name_from(source: str) -> str:
    """An experiment's name from its file's: "liver wt" from gse34018_liver_wt_log2.csv."""
    if source == PASTED:
        return "pasted"
    stem = PurePath(source.removesuffix(".gz")).stem.encode(errors="replace").decode()
    return " ".join(word for word in re.split(r"[_\s]+", stem) if not _SAYS_NOTHING.fullmatch(word)).strip() or stem
