"""`version_3.hfpn` is `studied_project()` with its runs, as first saved."""

from pathlib import Path

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.model import Annotation
from hfpn_studio.priors import BoundedLaplace, BoundedLogLaplace, BoundedLogNormal, BoundedNormal
from tests.formats.test_hfpn import assert_same

SAMPLE = Path(__file__).parent / "version_3.hfpn"


def studied_project():
    """With every field of nets, data and settings that version 3 adds."""
    note = Annotation("SBO:0000252", (("bqbiol:is", ("urn:synthetic:1",)),), "Synthetic.")
    net = hs.Net("turnover", annotation=note)
    net.add_parameter("k", 1.0, prior=BoundedLogNormal(1, 1, 0.1, 10, 1), annotation=note)
    net.add_parameter("d", 0.5, prior=BoundedLogLaplace(0.5, 1, 0.1, 10))
    net.add_parameter("offset", -0.1, prior=BoundedNormal(0, 1, -1, 1))
    net.add_parameter("load", 1.0, prior=BoundedLaplace(1, 1, 0.5, 2))
    net.add_signal("light", hs.LightDark())
    net.add_entity("x", 0.0, annotation=note)
    net.add_derived("valid", "x >= 0", constraint=True)
    net.add_process("make", rate="k * light", outputs={"x": 1}, reaction=True, annotation=note)
    net.add_process("decay", rate="d * x", inputs={"x": 1}, reaction=True)
    table = hs.Table.from_arrays([1, 2, 4, 8], {"y": [0.8, 1.2, 9.0, 2.0]}, synthetic=True).excluding("y", 4)
    experiments = [
        hs.Experiment(table, {"k": "2 * d"}, inputs={"light": hs.Pulse(0, 9)}, per_sample={"load": [(2, 1, 1.1)]}),
        hs.Experiment(table, before={"k": 0.0}, inputs={"light": 1.0}),
    ]
    how = {"method": "ode", "fit_method": "gradient", "guess": {"k": 1.0}, "start_priors": {"k": hs.Uniform(0.5, 2)}}
    problem = hs.Problem(net, experiments, {"y": "load * x + offset"}, noise=0.1, noise_model={"y": "normal"}, **how)
    return hs.Project.of(problem)


def test_a_file_of_version_3_opens_whole():
    project, expected = hs.load(SAMPLE), studied_project()
    assert_same(project, expected)
    assert project.net.annotation == expected.net.annotation
    assert [own.data.excluded for own in project.experiments] == [(("y", 4, 1, 9),)] * 2


def test_its_runs_open_as_they_were():
    earlier, chains, filtered, kalman, fit = hs.load(SAMPLE).runs()
    assert [bool(run.stale) for run in (earlier, chains, filtered, kalman, fit)] == [True] * 4 + [False]
    assert earlier.result.log_likelihood == pytest.approx(earlier.saved.log_likelihood, abs=1e-4)
    assert fit.result.log_likelihood == pytest.approx(fit.saved.log_likelihood, abs=1e-4)
    assert chains.start.estimates == earlier.result.estimates and chains.result.sample.traces.all_chains == 2
    assert filtered.result.sample.health.temperatures[-1] == 1
    assert np.isfinite(kalman.result.sample.innovations[0].values).all()
