"""CSV output."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from itertools import chain
from types import SimpleNamespace
from typing import TextIO

import msgspec
import numpy as np

from hfpn_studio.arrays import Floats

# A spreadsheet runs text that starts with one of the first six; the reader takes # for a comment.
_GUARDED = tuple("=+-@\t\r#'")


def write_rows(stream: TextIO, rows: Iterable[Iterable[object]], dialect: str = "excel") -> None:
    """Lines end in LF. `csv` quotes only what is in its own line ending, and a bare CR would begin a row."""
    csv.writer(SimpleNamespace(write=lambda line: stream.write(line[:-2] + "\n")), dialect).writerows(rows)


def csv_text(header: Iterable[object], rows: Iterable[Iterable[object]]) -> bytes:
    """With floats in their shortest exact form, NaN and None as empty cells, and text as text."""
    write_rows(text := io.StringIO(), (map(_cell, row) for row in chain([header], rows)))
    return text.getvalue().encode()


def csv_of_columns(columns: Mapping[str, Floats]) -> bytes:
    """msgspec writes the same digits as `repr`, ten times as fast. It has no infinity, and `csv` quotes a lone gap."""
    table = np.column_stack(list(columns.values()))
    if table.shape[1] == 1 or np.isinf(table).any():
        return csv_text(columns, (row.tolist() for row in table))
    content, rows = io.BytesIO(), 1 + 100_000 // table.shape[1]
    content.write(csv_text(columns, ()))
    for first in range(0, len(table), rows):
        lines = msgspec.json.encode(table[first : first + rows].tolist())[2:-2].replace(b"],[", b"\n") + b"\n"
        content.write(lines.replace(b".0,", b",").replace(b".0\n", b"\n").replace(b"null", b""))
    return content.getvalue()


def unguarded(text: str) -> str:
    """`text` without the apostrophe that `csv_text` may have put before it."""
    return text[1:] if text.startswith("'") and text.startswith(_GUARDED, 1) else text


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, str) and value.startswith(_GUARDED):
        return "'" + value
    return value
