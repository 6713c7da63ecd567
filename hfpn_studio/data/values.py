"""The cells of a block as values on a linear scale."""

import math
from typing import Any

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.data.cells import Grid
from hfpn_studio.data.messages import Ask, option
from hfpn_studio.data.numerals import decimal_mark, is_number, to_floats
from hfpn_studio.data.options import Options

_PIECE = 20_000  # cells


def settle_decimal_mark(grid: Grid, rows: list[int], columns: list[int], labels: list[str], options: Options) -> str:
    """The decimal mark of these cells and of the time labels above them."""
    if options.decimal:
        return options.decimal
    cells = grid.cells[np.ix_(rows, columns)].ravel().tolist()
    # Semicolons come from the countries that write a thousand as 1.000.
    mark, doubtful = decimal_mark(
        _words(grid, cells) + ([] if grid.sheet else labels), ",." if grid.separator == ";" else ","
    )
    if doubtful:
        row, column = np.argwhere(grid.cells == doubtful)[0].tolist()
        own = doubtful.strip()[-4]
        raise grid.error(
            row,
            column,
            f"{doubtful!r} may be a decimal number or have a thousands separator.",
            Ask(
                "decimal", f"Use {option('decimal', own)} for the first, or {option('decimal', '.,'.replace(own, ''))}."
            ),
        )
    return mark


def read_values(grid: Grid, rows: list[int], columns: list[int], mark: str, log: float | str | None) -> Floats:
    """Shape (row, column), with NaN for gaps."""
    cells = grid.cells[np.ix_(rows, columns)]
    # In pieces, between which the window gets the interpreter's lock.
    pieces = (piece.tolist() for piece in np.array_split(cells.ravel(), cells.size // _PIECE + 1))
    values = np.concatenate([to_floats(flat, _words(grid, flat), mark) for flat in pieces]).reshape(cells.shape)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        cell = str(cells[row, column]).strip()
        if is_number(cell) and "e" not in cell.lower():
            fault = f"does not fit the decimal mark {mark!r} of the other cells. Use one mark throughout"
        else:
            fault = "is not a finite number. Correct it, or empty the cell to leave a gap"
        raise grid.error(rows[row], columns[column], f"{cell[:60]!r} {fault}.")
    if log is None:
        return values
    with np.errstate(over="ignore"):
        linear = np.power(math.e if log == "e" else float(log), values)
    if np.isinf(linear).any():
        row, column = np.argwhere(np.isinf(linear))[0]
        fault = f"{values[row, column]:g} is too large for a logarithm."
        raise grid.error(rows[row], columns[column], fault, Ask("log", "Leave log out."))
    return linear


def _words(grid: Grid, cells: list[Any]) -> list[str]:
    """The cells that are text, as all are outside workbooks."""
    return [cell for cell in cells if isinstance(cell, str)] if grid.sheet else cells
