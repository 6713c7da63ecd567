"""Files at the edge of each limit, tried under a cap on memory: python -m tests.fuzzing.extremes [NAME ...]

It prints a line for each, and fails if one ends otherwise than is stated here. With no name it tries them all, which
takes some minutes.
"""

import gzip
import io
import json
import os
import resource
import sys
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import hfpn_studio as hs
from hfpn_studio import files
from hfpn_studio.analysis.scans import notation
from hfpn_studio.data import cells, layout
from hfpn_studio.expressions import parser
from hfpn_studio.formats import andl, markup
from hfpn_studio.formats.petab import tables
from hfpn_studio.formats.petri import translation
from hfpn_studio.formats.sbml import documents, screening
from hfpn_studio.model import require_valid, validation
from tests.formats.sbml import models
from tests.fuzzing import samples

MEMORY = 3 * 2**30
QUICK = 5  # seconds of the processor for a refusal. Most take milliseconds, and one without its guard takes minutes


class Extreme(NamedTuple):
    """`content` may be a count of empty bytes. `refusal` is part of the message, or empty if the file must open."""

    suffix: str
    content: Callable[[], str | bytes | int]
    refusal: str = ""
    slow: bool = False


def _project(formula: str = "1", **fields: object) -> str:
    net = {"name": "n", "parameters": [{"name": "k", "value": 1}], "derived": [{"name": "y", "formula": formula}]}
    return json.dumps({"format": "hfpn", "version": 4, "nets": [net | fields]})


def _brackets(depth: int) -> str:
    return "(" * (depth - 1) + "k" + ")" * (depth - 1)


def _doubling(depth: int) -> str:
    calls = [{"name": f"f{n + 1}", "arguments": ["x"], "formula": f"f{n}(f{n}(x))"} for n in range(depth)]
    return _project(f"f{depth}(k)", functions=[{"name": "f0", "arguments": ["x"], "formula": "x + 1"}, *calls])


def _parameters(count: int) -> str:
    return _project(parameters=[{"name": f"k{n}", "value": 1} for n in range(count - 1)])


def _andl(rate: str = "1", constants: str = "") -> str:
    return f"spn {{ constants: {constants} places: A = 1; transitions: t : : [A - 1] : {rate}; }}"


def _value_sets(count: int) -> str:
    return _andl(constants=f"double k = [{':'.join(map(str, range(count + 1)))}];")


def _pnml(inside: str, doctype: str = "") -> str:
    return f'{doctype}<pnml><net id="n"><place id="A"/>{inside}</net></pnml>'


def _pages(depth: int) -> str:
    return _pnml("".join(f'<page id="p{n}">' for n in range(depth - 3)) + '<place id="B"/>' + "</page>" * (depth - 3))


def _references(count: int) -> str:
    links = (f'<referencePlace id="r{n + 1}" ref="r{n}"/><arc source="r{count}" target="t"/>' for n in range(count))
    return _pnml(f'<place id="r0"/><transition id="t"/>{"".join(links)}')


def _sbml(formula: str) -> str:
    return models.document(models.parameters(k=1, y=0), models.listed("Rules", models.rule("assignment", "y", formula)))


def _terms(count: int) -> str:
    return _sbml(f"<apply><plus/>{'<ci>k</ci>' * (count - 1)}</apply>")


def _notes(depth: int) -> str:
    body = "<div>" * (depth - 4) + "</div>" * (depth - 4)
    return models.document(f'<notes><body xmlns="http://www.w3.org/1999/xhtml">{body}</body></notes>')


def _workbook(rows: Iterable[str]) -> bytes:
    (sample,) = samples.workbooks()[0].values()
    with (
        zipfile.ZipFile(io.BytesIO(sample)) as old,
        zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            sheet = ("<worksheet><sheetData>", *rows, "</sheetData></worksheet>") if "worksheets/" in name else ()
            with new.open(name, "w", force_zip64=True) as member:
                for piece in map(str.encode, sheet) if sheet else [old.read(name)]:
                    member.write(piece)
    return packed.getvalue()


def _stray(cell: str) -> bytes:
    return _workbook([f'<row><c r="A1"><v>1</v></c></row><row><c r="{cell}"><v>1</v></c></row>'])


def _matrix(genes: int, samples: int) -> str:
    header, values = "".join(f",ZT{time}" for time in range(samples)), ",1" * samples
    return f"gene{header}\n" + "".join(f"g{gene}x{values}\n" for gene in range(genes))


_TABLE = "time,A\n0,1\n4,2\n"
_LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
_LAUGHS = f'<!DOCTYPE x [<!ENTITY e0 "ha">{_LAUGHS}]>'
_ALIASES = f"a: &a {{sbml_files: [{'m,' * 2_000}]}}\nformat_version: 1\nproblems: [{'*a,' * 2_000}]"

EXTREMES = {
    "nested formula": Extreme(".hfpn", lambda: _project(_brackets(parser.MAX_NESTING))),
    "overnested formula": Extreme(".hfpn", lambda: _project(_brackets(parser.MAX_NESTING + 1)), "nested more than"),
    "long formula": Extreme(".hfpn", lambda: _project("k" + "+k" * (parser.MAX_LENGTH // 2 - 1)), slow=True),
    "overlong formula": Extreme(".hfpn", lambda: _project("k" + "+k" * (parser.MAX_LENGTH // 2)), "characters long"),
    "long printed formula": Extreme(".andl", lambda: _andl("A" + "+A" * 60_000), slow=True),
    "doubling comparisons": Extreme(".andl", lambda: _andl("1 < (" * 60 + "A" + ") < 2" * 60), "written out"),
    "doubling functions": Extreme(".hfpn", lambda: _doubling(12)),
    "overdoubling functions": Extreme(".hfpn", lambda: _doubling(60), "terms"),
    "many elements": Extreme(".hfpn", lambda: _parameters(validation.MAX_ELEMENTS), slow=True),
    "too many elements": Extreme(".hfpn", lambda: _parameters(validation.MAX_ELEMENTS + 1), "elements", slow=True),
    "nested JSON": Extreme(".hfpn", lambda: '{"nets": ' + "[" * 10**6, "project"),
    "large project": Extreme(".hfpn", lambda: files.MAX_FILE_BYTES + 1, "over the limit"),
    "many points": Extreme(".range", lambda: f"k=1:2:{notation.MAX_POINTS + 1}", "whole number from 2"),
    "many points in all": Extreme(
        ".range", lambda: f"k=1:2:{notation.MAX_POINTS}; d=1:2:{notation.MAX_POINTS}", "4,000,000"
    ),
    "nested XML": Extreme(".pnml", lambda: _pages(markup.MOST_DEPTH)),
    "overnested XML": Extreme(".pnml", lambda: _pages(markup.MOST_DEPTH + 1), "nest over"),
    "many tags": Extreme(".pnml", lambda: _pnml("<a/>" * (markup.MOST_TAGS - 5)), slow=True),
    "too many tags": Extreme(".pnml", lambda: _pnml("<a/>" * markup.MOST_TAGS), "tags for XML"),
    "chained references": Extreme(".pnml", lambda: _references(10_000)),
    **{
        f"entities in {root}": Extreme(".xml", lambda root=root: f"{_LAUGHS}<{root}>&e9;</{root}>", "XML entity")
        for root in ("sbml", "pnml", "Snoopy")
    },
    "entity of a file": Extreme(
        ".pnml", lambda: _pnml("&e;", '<!DOCTYPE x [<!ENTITY e SYSTEM "case.pnml">]>'), "entity"
    ),
    "value sets": Extreme(".andl", lambda: _value_sets(translation.MOST_VALUE_SETS)),
    "too many value sets": Extreme(".andl", lambda: _value_sets(translation.MOST_VALUE_SETS + 1), "value sets"),
    "large ANDL": Extreme(".andl", lambda: andl.MOST_BYTES + 1, "over the limit"),
    "SBML terms": Extreme(".xml", lambda: _terms(screening.MOST_TERMS)),
    "too many SBML terms": Extreme(".xml", lambda: _terms(screening.MOST_TERMS + 1), "terms in a row"),
    "nested MathML": Extreme(
        ".xml", lambda: _sbml("<apply><abs/>" * 1_990 + "<cn>1</cn>" + "</apply>" * 1_990), "nested"
    ),
    "nested notes": Extreme(".xml", lambda: _notes(markup.MOST_DEPTH), slow=True),
    "large SBML": Extreme(".xml", lambda: models.document() + " " * documents.MOST_BYTES, "over the limit", slow=True),
    "nested YAML": Extreme(".yaml", lambda: "[" * 10**5, "YAML"),
    "large YAML": Extreme(".yaml", lambda: tables.MAX_YAML_BYTES + 1, "over 1 MB"),
    "YAML aliases": Extreme(".yaml", lambda: _ALIASES, "names over"),
    "long preamble": Extreme(".csv", lambda: "Title\n" * (layout.MAX_PREAMBLE - 1) + _TABLE),
    "overlong preamble": Extreme(".csv", lambda: "Title\n" * layout.MAX_PREAMBLE + _TABLE, "first 500 filled rows"),
    "large table": Extreme(".csv", lambda: cells.MAX_BYTES + 1, "larger than the limit"),
    "swelling gzip": Extreme(".gz", lambda: gzip.compress(bytes(10**6)) * 10_000, "larger than the limit"),
    "many cells": Extreme(".csv", lambda: _matrix(cells.MAX_CELLS // 500 - 1, 499), slow=True),
    "too many lines": Extreme(".csv", lambda: _TABLE + "\n" * cells.MAX_CELLS, "the limit is"),
    "too many columns": Extreme(".csv", lambda: _TABLE + "," * cells.MAX_CELLS, "the limit is"),
    "ragged table": Extreme(".csv", lambda: _TABLE * 5_000 + "," * 5_000, "the limit is"),
    "long cell": Extreme(".csv", lambda: _TABLE + "8," + "1" * 200_000, "a cell is over the limit"),
    "long label": Extreme(".csv", lambda: f"time,{'1' * 50_000}x\n0,1\n4,2\n"),
    "stray cell": Extreme(".xlsx", lambda: _stray("XFD1048576"), "limit"),
    "costly stray cell": Extreme(".xlsx", lambda: _stray("CQ1048576"), "limit", slow=True),
    "nearer stray cell": Extreme(".xlsx", lambda: _stray("Z1048576"), "the limit is", slow=True),
    "swelling workbook": Extreme(".xlsx", lambda: _workbook([" " * 2**24] * 130), "unpacks to", slow=True),
}


def _open(path: Path) -> None:
    if path.suffix in (".csv", ".gz", ".xlsx"):
        hs.read_table(path)
    elif path.suffix == ".range":
        hs.scan(samples.gene().net, path.read_text(), outputs="A", until=1)
    else:
        require_valid(hs.load(path).net)


def _holds(name: str, folder: Path) -> bool:
    extreme = EXTREMES[name]
    path, content, message = folder / f"case{extreme.suffix}", extreme.content(), ""
    with path.open("wb") as file:
        if isinstance(content, int):
            file.truncate(content)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    began = sum(os.times()[:4])  # with that of its children
    try:
        _open(path)
    except hs.HfpnError as error:
        message = str(error)
    took = sum(os.times()[:4]) - began
    holds = extreme.refusal in message and took < QUICK if extreme.refusal else not message
    print(f"{'ok' if holds else 'WRONG':5} {took:5.2f} s  {name}: {message[-110:] or 'opens'}", flush=True)
    return holds


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    with TemporaryDirectory() as scratch:
        outcomes = [_holds(name, Path(scratch)) for name in sys.argv[1:] or EXTREMES]
    sys.exit(not all(outcomes))
