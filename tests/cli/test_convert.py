import json
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from hfpn_studio.cli import hfpn
from tests.formats.test_hfpn import assert_same, full_project


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hs.save(full_project(), "in.hfpn")


def run(line):
    return CliRunner().invoke(hfpn, line.split(), catch_exceptions=False)


def test_a_project_is_copied_whole():
    result = run("convert in.hfpn out.hfpn")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Wrote out.hfpn\n")
    assert_same(hs.load("out.hfpn"), full_project())


def test_the_chosen_net_is_exported():
    report = json.loads(run("convert in.hfpn out.py --net gene --json").stdout)
    assert report == {"output": "out.py", "net": "gene", "faults": []}
    assert runpy.run_path("out.py")["net"].same_as(hs.load("in.hfpn").nets[0])


def test_a_net_with_faults_is_written_with_a_warning():
    net = hs.Net()
    net.add_process("go", rate="unknown")
    hs.save(net, "in.hfpn")
    result = run("convert in.hfpn out.tex")
    assert (result.exit_code, "unknown name 'unknown'" in result.stderr) == (0, True)
    assert "The net has faults" in Path("out.tex").read_text()


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<svg"), ("pdf", b"%PDF"), ("PNG", b"\x89PNG")])
def test_the_net_is_drawn(suffix, start):
    assert run(f"convert in.hfpn out.{suffix}").exit_code == 0
    assert start in Path(f"out.{suffix}").read_bytes()[:400]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("convert in.hfpn out.doc", "Use .hfpn, .xml"),
        ("convert in.hfpn ./in.hfpn", "is the file to be converted"),
        ("convert in.hfpn nowhere/out.tex", "no folder"),
        ("convert missing.hfpn old.tex", "Cannot read"),
        ("convert old.tex out.hfpn", "only an export"),
        ("convert in.hfpn old.tex --net other", "no net named"),
        ("fit in.hfpn -o old.tex", "not that of a project"),
    ],
)
def test_a_refusal_changes_no_file(line, message):
    Path("old.tex").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
