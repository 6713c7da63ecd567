"""A file as grids of cells, one for each sheet."""

import csv
import gzip
import io
import itertools
import marshal
import subprocess
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hfpn_studio.data import workbooks
from hfpn_studio.data.messages import Ask, TableError
from hfpn_studio.errors import HfpnError
from hfpn_studio.listing import quoted

MAX_BYTES = 250_000_000
MAX_CELLS = 25_000_000
MAX_UNPACKED, WORKBOOK_MEMORY, WORKBOOK_SECONDS = 2**31, 2**32, 300
PASTED = "The pasted table"

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how zipped and old binary workbooks begin
_SAVE_AS = "Save the table as CSV, TSV or an Excel workbook."


@dataclass(frozen=True)
class Grid:
    """Cells where a spreadsheet would show them. Each is text or, in a workbook, may be a float."""

    cells: NDArray[np.object_]  # (row, column)
    source: str
    sheet: str = ""
    separator: str = ""

    @property
    def title(self) -> str:
        return f"{self.source}, sheet {self.sheet!r}" if self.sheet else self.source

    def row(self, row: int) -> list[str]:
        return texts(self.cells[row])

    def column(self, column: int, rows: list[int]) -> list[str]:
        return texts(self.cells[:, column].take(np.fromiter(rows, np.intp, len(rows))))

    def error(self, row: int, column: int, fault: str, ask: Ask | None = None) -> TableError:
        return TableError(f"{self.title}, cell {column_letters(column)}{row + 1}: {fault}", ask, (row, column))


def texts(cells: NDArray[np.object_]) -> list[str]:
    return [cell.strip() if type(cell) is str else _numeral(cell) for cell in cells.tolist()]


def _numeral(number: float) -> str:
    text = repr(number).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text  # 1.125 could be read as thousands


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def check_size(title: str, height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise HfpnError(
            f"{title} needs {height:,} by {width:,} cells, and the limit is {MAX_CELLS:,}. "
            "Save the genes and samples that you need in a smaller file."
        )


def read_grids(path: Path, sheet: str | int | None) -> list[Grid]:
    """The grid of a text file, or those of a workbook: the chosen sheet, or else every visible one."""
    content = file_content(path)
    if content.startswith(_WORKBOOKS):
        return _sheets(content, path.name, sheet)
    if sheet is not None:
        raise HfpnError(f"{path.name} is a text file and has no sheet {sheet!r}. Leave the sheet out.")
    return [_delimited(text_of(content, path.name), path.name)]


def pasted_grid(text: str) -> Grid:
    """Cells that were copied from a spreadsheet, or any delimited text."""
    if len(text) > MAX_BYTES:
        raise HfpnError(f"The pasted text is longer than the limit of {MAX_BYTES // 10**6} MB. Copy fewer cells.")
    # A spreadsheet puts a tab in every line, however many commas its cells have.
    return _delimited(text, PASTED, "\t" if all("\t" in line for line in text[:10_000].splitlines()[:2]) else "")


def file_content(path: Path) -> bytes:
    try:
        if path.stat().st_size <= MAX_BYTES:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
                content = stream.read(MAX_BYTES + 1)
            if len(content) <= MAX_BYTES:
                return content
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise HfpnError(f"Cannot read {path}: {reason}. Check the name and the file.") from None
    raise HfpnError(
        f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB. "
        "Save the genes and samples that you need in a smaller file."
    )


def text_of(content: bytes, source: str, remedy: str = _SAVE_AS) -> str:
    import chardet

    encodings = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
    encoding = chardet.detect(content, include_encodings=encodings)["encoding"]
    if encoding is None:
        raise HfpnError(f"{source} is not text. {remedy}")
    return content.decode(encoding, errors="replace")


def _delimited(text: str, source: str, separator: str = "") -> Grid:
    check_size(source, max(text.count("\n"), text.count("\r")), 1)
    lines = io.StringIO(text.replace("\0", ""), newline=None).readlines()
    separator = separator or _separator(lines)
    if separator == " ":
        lines = [line.strip() for line in lines]
    check_size(source, len(lines), 1 + text.count(separator) // max(len(lines), 1))
    rows: list[list[Any]] = []
    try:
        # Row by row, since one long native call would keep the window waiting for the interpreter's lock.
        rows.extend(row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        if '"' in text:
            raise _open_quote(source, len(rows)) from None
        most = f"the limit of {csv.field_size_limit():,} characters"
        raise HfpnError(f"{source}, row {len(rows) + 1}: a cell is over {most}. {_SAVE_AS}") from None
    if len(rows) < len(lines):
        for index, row in enumerate(rows):
            if any(separator in cell.partition("\n")[2] and len(row) < len(rows[index - 1]) for cell in row):
                raise _open_quote(source, index)
    return Grid(_rectangle(rows, source), source, separator=separator)


def _separator(lines: list[str]) -> str:
    import clevercsv

    # A few lines from the top, for the header, and a few from all over, since the top may be all titles.
    few = 2 if any(len(line) > 10_000 for line in lines[:10]) else 10
    sample = "".join(lines[:few] + lines[few :: len(lines) // few + 1])
    sample = "\n".join(
        line.rstrip(" ") for line in sample.split("\n")
    )  # a space after a last quote would be taken for it
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=list("\t;,| "))
    except clevercsv.Error:
        return ","
    return (dialect and dialect.delimiter) or ","


def _open_quote(source: str, row: int) -> HfpnError:
    return HfpnError(f"{source}, row {row + 1}: a quotation mark is never closed. Close or remove it.")


def _rectangle(rows: list[list[Any]], title: str) -> NDArray[np.object_]:
    width = max(map(len, rows), default=0)
    check_size(title, len(rows), width)
    for row in rows:
        if len(row) < width:
            row.extend([""] * (width - len(row)))
    cells = np.fromiter(itertools.chain.from_iterable(row for row in rows), dtype=object, count=len(rows) * width)
    return cells.reshape(len(rows), width)


def _unpacked_size(content: bytes) -> int:
    """As a zipped workbook states it. What is wrong with any other is for its reader to say."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return len(content)


def _sheets(content: bytes, source: str, wanted: str | int | None) -> list[Grid]:
    if _unpacked_size(content) > MAX_UNPACKED:
        raise HfpnError(f"{source} unpacks to over the limit of {MAX_UNPACKED // 2**30} GB. Save fewer cells in it.")
    key = str(wanted).strip().casefold().replace("\0", "")
    keys = [] if wanted is None else [f"'{key}", key] if isinstance(wanted, str) else [key]
    command = [sys.executable, "-P", workbooks.__file__, str(MAX_CELLS), str(WORKBOOK_MEMORY), *keys]
    too_large = (
        f"{source} is damaged, or is over the limit of {MAX_CELLS:,} cells, {WORKBOOK_MEMORY // 2**30} GB of memory or "
        f"{WORKBOOK_SECONDS} s. Delete any stray cell far from the table, or save the table as CSV."
    )
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=WORKBOOK_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise HfpnError(too_large) from None
    outcome, found = marshal.loads(done.stdout)
    if outcome == "sheets":
        return [Grid(_rectangle(rows, source), source, name) for name, rows in found.items()]
    if outcome == "size":
        check_size(source, *found)
        raise HfpnError(f"{source} has over {MAX_CELLS:,} cells in its sheets together. Save one sheet by itself.")
    if outcome == "names":
        raise HfpnError(f"{source} has no sheet {wanted!r}. Its sheets are {quoted(found, 20)}.")
    raise HfpnError(f"{source} cannot be opened as a workbook ({found:.200}). {_SAVE_AS}")
