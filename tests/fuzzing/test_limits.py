"""`docs/limits.md` states the limits that the code has, and they hold under a cap on memory and time."""

import csv
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from hfpn_studio.data import cells, read_table
from hfpn_studio.errors import HfpnError

ROOT = Path(__file__).parents[2]

CONSTANTS = {
    "Characters in a formula": "expressions.parser:MAX_LENGTH",
    "Depth of nesting in a formula": "expressions.parser:MAX_NESTING",
    "Terms in a function, with its calls written out": "model.scope:MAX_FUNCTION_TERMS",
    "Terms in all of a net's calls, written out": "model.scope:MAX_EXPANDED_TERMS",
    "Characters in a formula that an import or export writes out": "expressions.printer:MAX_PRINTED",
    "Elements in a net": "model.validation:MAX_ELEMENTS",
    "Points in a tabulated signal": "model.waveforms:MAX_POINTS",
    "A project": "files:MAX_FILE_BYTES",
    "Any XML file": "formats.markup:MOST_BYTES",
    "Tags in an XML file": "formats.markup:MOST_TAGS",
    "Depth of an XML file": "formats.markup:MOST_DEPTH",
    "An SBML file, and its submodels' files together": "formats.sbml.documents:MOST_BYTES",
    "Terms in one sum, product or `piecewise` of SBML": "formats.sbml.screening:MOST_TERMS",
    "Characters in a formula of SBML Level 1": "formats.sbml.screening:MOST_CHARACTERS",
    "Calls of SBML functions that use `rateOf`": "formats.sbml.symbols:_MOST_INLINED",
    "Files of submodels": "formats.sbml.composition:MOST_FILES",
    "Copies of submodels": "formats.sbml.composition:MOST_SUBMODELS",
    "Levels of submodels": "formats.sbml.composition:MOST_LEVELS",
    "Parts in all submodels": "formats.sbml.composition:MOST_PARTS",
    "Time to join the submodels": "formats.sbml.composition:MOST_SECONDS",
    "The YAML file of a PEtab problem": "formats.petab.tables:MAX_YAML_BYTES",
    "PEtab tables of one kind": "formats.petab.tables:MAX_FILES",
    "Rows in the PEtab tables of one kind": "formats.petab.tables:MAX_ROWS",
    "An ANDL file": "formats.andl:MOST_BYTES",
    "Further value sets of a Petri net": "formats.petri.translation:MOST_VALUE_SETS",
    "Nodes of a Petri net, counted once for each value set": "formats.petri.translation:MAX_ELEMENTS",
    "A table's file, unpacked if it is `.gz`": "data.cells:MAX_BYTES",
    "Cells, counted from A1 and over all the sheets that are read": "data.cells:MAX_CELLS",
    "Filled rows down to the header": "data.layout:MAX_PREAMBLE",
    "A workbook, unpacked": "data.cells:MAX_UNPACKED",
    "Memory to unpack a workbook": "data.cells:WORKBOOK_MEMORY",
    "Time to unpack a workbook": "data.cells:WORKBOOK_SECONDS",
    "Characters pasted into the tables of a net": "editing.cells:MOST_CHARACTERS",
    "Rows pasted into the tables of a net": "editing.cells:MOST_ROWS",
    "Grid steps in a run": "simulation.simulate:MAX_STEPS",
    "Size of a result": "simulation.simulate:MAX_RESULT_BYTES",
    "Pending events in a member": "simulation.jumps:MAX_PENDING_EVENTS",
    'Firings in a member under `"ssa"` or `"leap"`': "simulation.ssa.reports:MOST_FIRINGS",
    "Points in a scan": "analysis.scans.notation:MAX_POINTS",
    "Threads": "runner:MOST_THREADS",
    "Unknowns in a fit": "estimation.problems.snapshot:MAX_UNKNOWNS",
    "Unknowns with a likelihood of your own": "estimation.likelihoods.own_likelihood:MOST_UNKNOWNS",
    "Points of a grid search": "estimation.optimisers.grid:_MOST_UNASKED",
    "Points of a grid search, if you give `levels`": "estimation.options:MAX_POINTS",
    "Particles": "estimation.sampling.options:MAX_PARTICLES",
    "Entities and signals in a search for revisions": "selection.revision.entry:MOST_REGULATORS",
    "Processes in a search for revisions": "selection.revision.entry:MOST_PROCESSES",
}
UNITS = {"": 1, "s": 1, "bytes": 1, "MB": 2**20, "GB": 2**30}


def test_the_page_states_the_limits_of_the_code():
    rows = re.findall(r"^\| (.*) \| (\S+) ?(\w*) \|$", (ROOT / "docs" / "limits.md").read_text("utf-8"), re.M)
    stated = {what: int(most.replace(",", "")) * UNITS[unit] for what, most, unit in rows if what != "What"}
    actual = {what: resolve_name(f"hfpn_studio.{name}") for what, name in CONSTANTS.items()}
    assert stated == actual | {"Characters in a cell of a text file": csv.field_size_limit()}


def test_files_inside_the_limits_open_and_those_past_them_are_refused_quickly():
    pytest.importorskip("resource", reason="the cap on memory needs it")
    from tests.fuzzing.extremes import EXTREMES

    names = [name for name, extreme in EXTREMES.items() if not extreme.slow]
    command = [sys.executable, "-m", "tests.fuzzing.extremes", *names]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=400)
    assert [line for line in done.stdout.splitlines() if not line.startswith("ok")] == []
    assert (done.returncode, len(done.stdout.splitlines())) == (0, len(names)), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems may not enforce a cap on memory")
def test_a_workbook_that_aborts_its_reader_is_refused(tmp_path, monkeypatch):
    from tests.fuzzing.extremes import EXTREMES

    monkeypatch.setattr(cells, "WORKBOOK_MEMORY", 2**29)
    (tmp_path / "a.xlsx").write_bytes(EXTREMES["costly stray cell"].content())
    with pytest.raises(HfpnError, match="Delete any stray cell"):
        read_table(tmp_path / "a.xlsx")
