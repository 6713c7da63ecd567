import json

import numpy as np
import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from hfpn_studio.cli import hfpn
from hfpn_studio.estimation.sampling.entry import METHODS
from tests.estimation import exact


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hs.save(exact.curved().problem, "own.hfpn")
    return lambda *arguments: CliRunner().invoke(hfpn, ["sample", "own.hfpn", *arguments])


def test_the_command_gives_the_scripts_numbers_saves_them_and_plots(run, tmp_path):
    done = run("--seed", "3", "--json", "-o", "out.hfpn", "--plot", "bands.svg")
    scripted, report = hs.sample(exact.curved().problem, seed=3), json.loads(done.stdout)
    assert report["unknowns"]["k"]["mean"] == scripted.mean("k") and report["log_evidence"] == scripted.log_evidence
    assert hs.load("out.hfpn").last_posterior().sample.draws == scripted.sample.draws
    assert "90% of new measurements" in (tmp_path / "bands.svg").read_text()


def test_draws_go_to_a_table(run):
    assert run("--method", "particle-filter", "--system-noise", "x=0.1", "-o", "draws.csv").exit_code == 0
    scripted = hs.sample(exact.curved().problem, method="particle-filter", system_noise={"x": 0.1})
    assert np.loadtxt("draws.csv", delimiter=",", skiprows=1) == pytest.approx(scripted.draws)


def test_a_collapse_is_a_result_that_shows_no_spread(run):
    done = run("--method", "particle-filter", "--particles", "100", "--json")
    report = json.loads(done.stdout)
    assert done.exit_code == 0 and "collapsed" in report["verdict"] and report["unknowns"]["k"]["std"] is None


def test_chains_start_at_the_projects_fit_if_it_has_one(run):
    assert "has no fit" in run("--method", "metropolis", "--from-fit").stderr
    hs.save(hs.fit(exact.curved().problem), "own.hfpn")
    assert "is reliable" in run("--method", "metropolis", "--from-fit").stdout
    assert "--from-fit is for chains" in run("--from-fit").stderr


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_saved_and_printed_as_json(run, method):
    printed = json.loads(run("--method", method, "--json", "-o", "kept.hfpn").stdout)
    kept = hs.load("kept.hfpn").last_posterior()
    assert (kept.mean("k"), kept.log_evidence) == (printed["unknowns"]["k"]["mean"], printed["log_evidence"])
