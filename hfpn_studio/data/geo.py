"""GEO series-matrix files, whose samples are described in lines that start with `!Sample_`."""

from dataclasses import replace

from hfpn_studio.data.cells import Grid, texts


def with_plain_headers(grid: Grid) -> Grid:
    """`grid` with each sample description as an ordinary header row, and GEO's other lines emptied."""
    tags = texts(grid.cells[:1000, 0])
    if not any(tag.startswith("!Sample_") for tag in tags):
        return grid
    cells = grid.cells.copy()
    homes: dict[str, int] = {}
    spare = [row for row, tag in enumerate(tags) if tag.startswith("!Sample_characteristics")]
    for row, tag in enumerate(tags):
        if tag.startswith("!"):
            cells[row] = ""
        if tag.startswith(("!Sample_title", "!Sample_source_name")):
            cells[row] = ["title", *grid.row(row)[1:]]
    # A sample that lacks a characteristic has its later ones moved up, so a line may mix several.
    for row in list(spare):
        for column, cell in enumerate(grid.row(row)[1:], 1):
            key, colon, value = cell.partition(": ")
            key, value = (key, value) if colon else (f"characteristic {row}", cell)
            if value and (key in homes or spare):
                if key not in homes:
                    homes[key] = spare.pop(0)
                cells[homes[key], [0, column]] = key, value
    return replace(grid, cells=cells)
