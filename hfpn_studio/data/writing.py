"""CSV output."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from typing import TextIO

import numpy as np

from hfpn_studio.arrays import Floats

# A spreadsheet runs text that starts with one of the first six; the reader takes # for a comment.
_GUARDED = tuple("=+-@\t\r#'")


def write_csv(stream: TextIO, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Write floats in their shortest exact form, NaN and None as empty cells, and text as text."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def csv_text(header: Iterable[object], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    write_csv(text, header, rows)
    return text.getvalue().encode()


def csv_of_columns(columns: Mapping[str, Floats]) -> bytes:
    return csv_text(columns, zip(*(column.tolist() for column in columns.values()), strict=True))


def unguarded(text: str) -> str:
    """`text` without the apostrophe that `write_csv` may have put before it."""
    return text[1:] if text.startswith("'") and text.startswith(_GUARDED, 1) else text


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    if isinstance(value, str) and value.startswith(_GUARDED):
        return "'" + value
    return value
