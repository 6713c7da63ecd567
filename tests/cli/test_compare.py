import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from hfpn_studio.cli import hfpn
from tests.selection.cases import gene, measured, repressed

DATA = measured(gene(), seed=2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = hs.Project(repressed(), gene())
    project.use(hs.Problem(gene(), DATA))
    hs.save(project, "both.hfpn")
    hs.save(hs.Problem(gene(), DATA), "gene.hfpn")
    hs.save(repressed().copy("gene"), "bare.hfpn")


def run(line):
    return CliRunner().invoke(hfpn, line.split(), catch_exceptions=False)


def test_it_gives_the_numbers_of_the_library_and_saves_them():
    before = Path("both.hfpn").read_bytes()
    result = run("compare both.hfpn --seed 3 --starts 8 --json -o out.hfpn --plot out.svg")
    ranking = hs.compare([hs.fit(hs.Problem(net, DATA), starts=8, seed=3) for net in (repressed(), gene())], seed=3)
    report = json.loads(result.stdout)
    assert [(row["name"], row["monte_carlo_bic"]) for row in report["rows"]] == [
        (row.name, row.monte_carlo_bic) for row in ranking
    ]
    assert report["verdict"] == hs.load("out.hfpn").last_comparison().verdict == ranking.verdict
    assert "repressed: x" in Path("out.svg").read_text("utf-8")
    assert Path("both.hfpn").read_bytes() == before


def test_saved_fits_are_used_while_they_are_current():
    first = run("compare both.hfpn --starts 8 -o out.hfpn")
    again = run("compare out.hfpn")
    assert (again.stdout, again.stderr.count("Using the saved fit")) == (first.stdout, 2)
    project = hs.load("out.hfpn")
    project.nets[0].edit("clear", rate="0.4 * P")
    hs.save(project, "out.hfpn")
    messages = run("compare out.hfpn").stderr
    assert "Fitting 'repressed'" in messages
    assert "Using the saved fit of 'gene'" in messages
    assert "Using" not in run("compare out.hfpn --refit").stderr
    assert "Using" not in run("compare out.hfpn --noise 0.1").stderr


def test_several_files_share_the_data_of_the_first():
    result = run("compare gene.hfpn bare.hfpn --starts 8 --cross-validation 2 -o out.hfpn")
    assert result.stdout.startswith("'gene' is hardly favoured over 'gene (2)'")
    project = hs.load("out.hfpn")
    assert [net.name for net in project.nets] == ["gene", "gene (2)"]
    assert all(row.cross_validation is not None for row in project.last_comparison())


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("compare", 2, "Missing argument"),
        ("compare gene.hfpn", 1, "only one net"),
        ("compare gene.hfpn other.hfpn", 1, "different values"),
        ("compare bare.hfpn gene.hfpn", 1, "bare.hfpn, net 'gene': The project has no data"),
        ("compare both.hfpn --perturbation 2", 1, "perturbation=2"),
        ("compare both.hfpn --plot out.bmp", 1, "out.bmp"),
    ],
)
def test_bad_input_is_refused_before_any_fit(line, status, message):
    hs.save(hs.Problem(repressed(), measured(gene(), seed=1)), "other.hfpn")
    result = run(line)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr
    assert "Fitting" not in result.stderr
