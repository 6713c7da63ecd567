"""The script of a run gives that run's numbers."""

import numpy as np
import pytest
from msgspec.structs import replace

import hfpn_studio as hs
from hfpn_studio.formats.script import script_of
from tests.selection.cases import TIMES, fit_at, gene, measured, repressed

NAMES = ('a"b', "<b>", "=1+1", '"""\nraise SystemExit(3)')


def awkward_problem():
    net = gene(NAMES[3])
    net.add_signal("light", hs.LightDark())
    net.edit("make", rate="k * (1 + light)")
    net.add_parameter("boost", 1.0)
    net.edit("decay", rate="d * x * boost")
    wild = measured(net)
    net.rename({"k": NAMES[0], "x": NAMES[1], "make": NAMES[2]})
    values = np.vstack([wild.values, np.ones((300, wild.values.shape[1]))])
    names = (NAMES[2], *(f"unused{number}" for number in range(300)))
    table = hs.Table(names, wild.times * 60 + 120, wild.replicates, values, "min", NAMES[3], True)
    conditions = {"values": {"boost": 2.0}, "stop": [NAMES[2]], "start": "estimated", "name": NAMES[0]}
    experiments = [
        table.excluding(NAMES[2], 240, 2),
        hs.Experiment(table, **conditions, inputs={"light": hs.Pulse(1, 2)}),
        hs.Experiment(table, inputs={"light": 0.5}, start="initial"),
    ]
    net.time_unit = "h"
    return hs.Problem(net, experiments, {NAMES[2]: NAMES[1]}, noise={NAMES[2]: 2.0}, relative=True, origin=2)


def rerun(result, capsys, start=None):
    scope = {}
    exec(compile(script_of(result, start).encode(), "script.py", "exec"), scope)
    assert capsys.readouterr().out.startswith(result.verdict)
    return scope


def timeless(record):
    return replace(record, seconds=0)


def test_a_fit_with_awkward_names_and_every_condition(capsys):
    problem = awkward_problem()
    fit = hs.fit(problem, method="simplex", starts=2, iterations=30, seed=2**63 - 1)
    again = rerun(fit, capsys)["fit"]
    assert (timeless(again.search), again.log_likelihood) == (timeless(fit.search), fit.log_likelihood)
    assert again.problem.net.same_as(problem.net)
    assert [own.conditions for own in again.problem.experiments] == [own.conditions for own in problem.experiments]
    assert again.problem.experiments[0].data.excluded == problem.experiments[0].data.excluded
    assert "unused" not in script_of(fit)


def test_a_saved_posterior_that_started_from_a_fit(capsys, tmp_path):
    net = gene(NAMES[0])
    net.rename({"k": NAMES[1], "d": NAMES[2]})
    problem = hs.Problem(net, measured(gene()), noise=0.1)
    fit = hs.fit(problem, starts=8, seed=3)
    posterior = hs.sample(problem, method="metropolis", start=fit, seed=4)
    project = hs.Project.of(fit)
    project.keep(posterior)
    hs.save(project, tmp_path / "kept.hfpn")
    run = hs.load(tmp_path / "kept.hfpn").runs()[-1]
    assert np.array_equal(rerun(run.result, capsys, run.start)["posterior"].draws, posterior.draws)
    assert script_of(posterior) == script_of(posterior, fit)


def test_a_ranking_states_its_data_once(capsys):
    data = measured(gene())
    nets = [gene().copy(NAMES[1]), repressed().copy(NAMES[2])]
    ranking = hs.compare([hs.fit(hs.Problem(net, data), starts=8, seed=5) for net in nets], runs=64, seed=6)
    assert timeless(rerun(ranking, capsys)["ranking"].comparison) == timeless(ranking.comparison)
    assert script_of(ranking).count("hs.Table(") == 1


def test_series_that_differ_only_in_case_keep_their_entities(capsys):
    net = repressed()
    net.rename({"x": "per", "P": "PER"})
    run = hs.simulate(net, times=TIMES)
    tables = [hs.Table.from_arrays(TIMES, {name: run[name]}, synthetic=True) for name in ("per", "PER")]
    fit = hs.fit(hs.Problem(net, tables, noise=0.1), method="random", points=20, starts=2)
    assert rerun(fit, capsys)["fit"].estimates == fit.estimates


def test_the_published_procedure_is_repeated_as_such():
    problem = hs.Problem(gene(), measured(gene()), noise=0.1)
    script = script_of(hs.fit_as_published(problem, system_variance=0.25, starts=1, seed=2))
    assert "hs.fit_as_published(problem, system_variance=0.25, starts=1, seed=2)" in script


def test_a_stopped_run_says_that_it_cannot_be_reproduced():
    fit = fit_at(hs.Problem(gene(), measured(gene())))
    assert "stopped early" not in script_of(fit)
    assert "stopped early" in script_of(hs.Fit(fit.problem, replace(fit.search, stopped=True)))
    with pytest.raises(hs.HfpnError, match="not a run"):
        script_of(fit.problem)
