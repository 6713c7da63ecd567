"""The PEtab test suite and the benchmark problems: their likelihoods, also after export and import.

    python -m benchmarks.petab_problems [--fit] [PROBLEM ...]

`--fit` also fits each benchmark problem with no start at its nominal values, which takes some minutes. If
HFPN_PEER_PYTHON names an interpreter that has the package petab, its linter checks every export.
"""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA

LINT = """
import sys, petab.v1 as petab
faulty = [path for path in sys.argv[1:] if petab.lint_problem(petab.Problem.from_yaml(path))]
print(f"The linter passes {len(sys.argv) - 1 - len(faulty)} of {len(sys.argv) - 1} exports.", *faulty)
"""


def likelihoods(path, folder):
    project = hs.load(path)
    hs.save(project, folder / path.name)
    return project.problem().log_likelihood(), hs.load(folder / path.name).problem().log_likelihood()


def suite(folder):
    cases, failed = sorted((REFERENCE_DATA / "petab-test-suite" / "v1.0.0").iterdir()), []
    for case in cases:
        solution = yaml.safe_load((case / f"_{case.name}_solution.yaml").read_text())
        found = likelihoods(case / f"_{case.name}.yaml", folder)
        failed += [case.name] * any(abs(own - solution["llh"]) > solution["tol_llh"] for own in found)
    print(f"Test suite: {len(cases) - len(failed)} of {len(cases)} pass.", *failed)


def problems(folder, names, fit):
    root = REFERENCE_DATA / "petab-benchmark"
    print(
        f"{'problem':26}{'published':>12}{'ours':>12}{'error':>9}{'exported':>12}", f"{'fitted':>11}{'CPU s':>7}" * fit
    )
    for row in csv.DictReader((root / "index.tsv").read_text().splitlines(), delimiter="\t"):
        name, published = row["problem"], float(row["nllh_nominal"])
        if names and name not in names:
            continue
        ours, again = (-own for own in likelihoods(root / name / f"{name}.yaml", folder))
        line = f"{name:26}{published:12.4f}{ours:12.4f}{abs(ours / published - 1):9.0e}{again:12.4f}"
        if fit:
            begin = time.process_time()
            found = hs.fit(hs.load(root / name / f"{name}.yaml").problem(guess={}))
            line += f"{-found.log_likelihood:12.4f}{time.process_time() - begin:7.1f}"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        suite(folder := Path(name))
        problems(folder, options.problems, options.fit)
        if python := os.environ.get("HFPN_PEER_PYTHON"):
            subprocess.run([python, "-c", LINT, *folder.glob("*.yaml")], check=True)


if __name__ == "__main__":
    main()
