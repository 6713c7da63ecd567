"""The part that each row, column and cell of a file was given, for a preview."""

from dataclasses import dataclass, field

from hfpn_studio.data.cells import Grid, texts
from hfpn_studio.data.headers import Role, role_of
from hfpn_studio.data.keys import Keys
from hfpn_studio.data.reading import Reading

TIME, SERIES, REPLICATE, CONDITION, SAMPLE, VALUES = "time", "series", "replicate", "condition", "sample", "values"


@dataclass(frozen=True)
class Outline:
    """A row or column that is not listed was passed over. `labels` are the parts of texts outside the table proper."""

    grid: Grid
    header: int | None = None
    rows: dict[int, str] = field(default_factory=dict)
    columns: dict[int, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def has_one_value_column(self) -> bool:
        return list(self.columns.values()).count(VALUES) == 1

    def text(self, row: int, column: int) -> str:
        return texts(self.grid.cells[row, column : column + 1])[0]

    def part(self, row: int, column: int) -> str:
        across, down = self.rows.get(row, ""), self.columns.get(column, "")
        if across and down:
            return across if down == VALUES and across != "header" else down if down != VALUES else "header"
        return "" if across else self.labels.get(self.text(row, column), "")


def outline_of(reading: Reading) -> Outline | None:
    """As far as the reading got."""
    grid, layout, block = reading.grid, reading.layout, reading.block
    if grid is None:
        return None
    if layout is None:
        return Outline(grid)
    if block is None:
        in_rows = layout.genes_in == "rows"
        rows = dict.fromkeys(layout.below, VALUES) | {layout.row: TIME if in_rows else "header"}
        columns = dict.fromkeys(range(len(layout.header)), VALUES)
        return Outline(grid, layout.row, rows, columns | dict.fromkeys(layout.time_columns[: not in_rows], TIME))
    rows, columns = (dict.fromkeys(keys.positions, VALUES) for keys in (block.rows, block.columns))
    samples, beside = (block.columns, rows) if layout.genes_in == "rows" else (block.rows, columns)
    rows[layout.row] = SERIES if any(block.columns.series) else "header"
    for position, (header, cells) in block.descriptions.items():
        if part := TIME if position == block.timed_in else _part(header, cells, samples):
            beside[position] = part
    if block.rows.named_in is not None:
        columns[block.rows.named_in] = SERIES
    labels = dict.fromkeys((*block.rows.conditions, *block.columns.conditions), CONDITION)
    labels |= dict.fromkeys(block.columns.replicates, REPLICATE) | dict.fromkeys(block.columns.series, SERIES)
    return Outline(grid, layout.row, rows, columns, {text: part for text, part in labels.items() if text})


def _part(header: str, cells: list[str], samples: Keys) -> str:
    role = role_of(header)
    if role is Role.REPLICATE:
        return REPLICATE
    if role is Role.CONDITION or (samples.conditions and cells[0] and f" {cells[0]} " in f" {samples.conditions[0]} "):
        return CONDITION
    return "" if role is Role.NOTE else SAMPLE
