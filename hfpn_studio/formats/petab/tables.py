"""The files of a PEtab problem: the YAML that lists them, and the rows of its tables."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from hfpn_studio.data.cells import text_of
from hfpn_studio.errors import HfpnError, did_you_mean
from hfpn_studio.files import read_bytes
from hfpn_studio.model import Formula

MAX_YAML_BYTES = 2**20
MAX_ROWS = 1_000_000  # in the tables of one kind
MAX_FILES = 10_000  # of one kind

ID = re.compile(r"[A-Za-z_][A-Za-z0-9_]*\Z")
_NUMBER = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)\Z", re.IGNORECASE)
GAPS = frozenset({"", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL"})  # as pandas reads them

# The columns that each kind of table must have, and those that it may.
_COLUMNS = {
    "condition": (("conditionId",), ("conditionName",)),
    "observable": (
        ("observableId", "observableFormula", "noiseFormula"),
        ("observableName", "observableTransformation", "noiseDistribution"),
    ),
    "measurement": (
        ("observableId", "simulationConditionId", "measurement", "time"),
        ("preequilibrationConditionId", "observableParameters", "noiseParameters"),
    ),
    "parameter": (
        ("parameterId", "parameterScale", "estimate"),
        (
            *("parameterName", "lowerBound", "upperBound", "nominalValue"),
            *(f"{use}Prior{part}" for use in ("objective", "initialization") for part in ("Type", "Parameters")),
        ),
    ),
}


class Row(NamedTuple):
    """`cells` has no entry for a gap."""

    place: str
    cells: dict[str, str]

    def error(self, message: str) -> HfpnError:
        return HfpnError(f"{self.place}: {message}")

    def text(self, column: str) -> str:
        if column not in self.cells:
            raise self.error(f"{column} is empty. Fill it in.")
        return self.cells[column]

    def name(self, column: str) -> str:
        if not ID.match(text := self.text(column)):
            raise self.error(f"{column} is {text!r:.60}. An id has letters, digits and _ only, and no digit first.")
        return text

    def number(self, column: str, text: str | None = None, finite: bool = True) -> float:
        text = self.text(column) if text is None else text
        if not _NUMBER.match(text) or (finite and math.isinf(float(text))):
            raise self.error(f"{column} is {text!r:.60}. Give a {'finite ' * finite}number, such as 0.5 or 2e-3.")
        return float(text)

    def value(self, column: str, text: str) -> Formula:
        """A number, or a parameter's id."""
        return text if ID.match(text) and not _NUMBER.match(text) else self.number(column, text)

    def items(self, column: str) -> list[str]:
        return [item.strip() for item in self.cells[column].split(";")] if column in self.cells else []

    def choice(self, column: str, choices: Sequence[str]) -> str:
        """The first is the default."""
        if (text := self.cells.get(column, choices[0])) not in choices:
            raise self.error(f"{column} is {text!r:.60}. Use one of {', '.join(choices)}.")
        return text


class Files(NamedTuple):
    model: Path
    conditions: dict[str, Row]
    observables: dict[str, Row]
    parameters: dict[str, Row]
    measurements: list[Row]


def files_of(content: bytes, path: Path) -> Files:
    listed = _parsed(content)
    problems = listed.get("problems")
    if not isinstance(problems, list) or not problems or not all(isinstance(own, dict) for own in problems):
        raise HfpnError("it lists no problem. A PEtab file names its model and its tables under 'problems'.")

    def paths(key: str, holders: Sequence[Mapping[str, Any]] = problems) -> list[Path]:
        lists = (own[key] if isinstance(own.get(key), list) else [own.get(key)] for own in holders)
        # YAML's aliases can repeat a long list many times.
        names: list[Any] = list(islice((name for own in lists for name in own), MAX_FILES + 1))
        if len(names) > MAX_FILES:
            raise HfpnError(f"it names over {MAX_FILES:,} {key}. Join the tables.")
        if not names or not all(isinstance(name, str) for name in names):
            raise HfpnError(f"it names no {key}. List them, as in '{key}: [name]'.")
        for name in names:
            if "://" in name or not _is_file(path.parent / name):
                raise HfpnError(f"its {key} has {name!r:.200}, which is not a file in {path.parent}. Put it there.")
        return list(dict.fromkeys(path.parent / name for name in names))

    def rows(kind: str, own: Iterable[Path]) -> list[Row]:
        found: list[Row] = []
        for each in own:
            found += _rows(each, kind, MAX_ROWS - len(found))
        return found

    if len(models := paths("sbml_files")) > 1:
        raise HfpnError(f"it has {len(models)} models, and a problem is fitted to one. Give each a file of its own.")
    return Files(
        models[0],
        _by_id(rows("condition", paths("condition_files")), "conditionId"),
        _by_id(rows("observable", paths("observable_files")), "observableId"),
        _by_id(rows("parameter", paths("parameter_file", [listed])), "parameterId"),
        rows("measurement", paths("measurement_files")),
    )


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # a name that is too long
        return False


def _parsed(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_YAML_BYTES:
        raise HfpnError("it is over 1 MB, and so is not the list of a PEtab problem's files. Open that list.")
    try:
        listed = yaml.load(content, yaml.BaseLoader)  # which leaves every value as text
    except (yaml.YAMLError, RecursionError) as error:
        fault = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise HfpnError(f"it cannot be read as YAML: {fault:.200}") from None
    if not isinstance(listed, dict) or not isinstance(version := listed.get("format_version"), str):
        raise HfpnError("it is not a PEtab problem: it has no format_version. Open the file that lists the tables.")
    if version.partition(".")[0] != "1":
        raise HfpnError(
            f"it is in PEtab version {version:.20}, and only version 1 is read. Use the problem's version 1."
        )
    if listed.get("extensions"):
        names = ", ".join(name for name in listed["extensions"] if isinstance(name, str))
        raise HfpnError(f"it uses the extensions {names:.200}, which cannot be run. Give a problem without them.")
    return listed


def _rows(path: Path, kind: str, most: int) -> list[Row]:
    content = read_bytes(path)
    if max(content.count(b"\n"), content.count(b"\r")) > most + 1:
        raise HfpnError(f"with {path.name} it is over the limit of {MAX_ROWS:,} rows. Fit a part of the problem.")
    reader = csv.reader(
        io.StringIO(text_of(content, path.name, "Save it with tabs between its cells."), newline=""),
        delimiter="\t",
        strict=True,
    )
    try:
        lines = [(reader.line_num, own) for cells in reader if any(own := [cell.strip() for cell in cells])]
    except csv.Error as error:
        raise HfpnError(f"{path.name}, line {reader.line_num}: {error}. Check its quotation marks.") from None
    header = _header(lines[0][1] if lines else [], path.name, kind)
    rows = []
    for number, cells in lines[1:]:
        pairs = zip(header, cells, strict=False)
        rows.append(row := Row(f"{path.name}, line {number}", {c: own for c, own in pairs if c and own not in GAPS}))
        if any(cells[len(header) :]):
            raise row.error("it has more cells than the first line has columns. Remove the extra ones.")
        if not row.cells:
            rows.pop()
    return rows


def _header(header: list[str], file: str, kind: str) -> list[str]:
    needed, optional = _COLUMNS[kind]
    # Passing over "NoiseParameters" as a column of the author's own would change the problem unseen.
    spelled = {_letters(column): column for column in (*needed, *optional) if column not in header}
    header = [spelled.get(_letters(column), column) for column in header]
    for column in needed:
        if column not in header:
            hint = did_you_mean(column, header) if len(header) > 1 else " Its columns must be separated by tabs."
            raise HfpnError(f"{file} has no column {column}, which each {kind} table needs in its first line.{hint}")
    for column, count in Counter(filter(None, header)).items():
        if count > 1:
            raise HfpnError(f"{file} has {count} columns named {column!r:.60}. Keep one.")
    return header


def _letters(column: str) -> str:
    return re.sub(r"[\s_]", "", column).casefold()


def _by_id(rows: Iterable[Row], column: str) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        if (first := found.setdefault(row.name(column), row)).cells != row.cells:
            raise row.error(f"{row.text(column)!r} is defined otherwise in {first.place}. Keep one.")
    return found


def table_of(rows: Sequence[Mapping[str, Formula]]) -> bytes:
    """With the columns in order of first use."""
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
