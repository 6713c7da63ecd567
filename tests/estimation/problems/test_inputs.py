"""Each experiment's own inputs, against separate nets that have those inputs built in. All data are synthetic."""

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.editing.names import rename
from hfpn_studio.editing.removal import delete
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from tests.estimation.cases import assert_recovered

TIMES, TRUTH, NOISE = np.arange(0, 25, 2.0), {"k": 2.0, "d": 0.4}, 0.05
INPUTS = [
    {},
    {"light": hs.LightDark(8), "drug": hs.Pulse(4, 2, height="dose")},
    {"light": 0.0, "drug": hs.Tabulated((0, 10, 20), (0, 2, 1))},
    {"light": 0.5, "drug": 3},
]


def lit_gene(step=None, light=hs.LightDark(), drug=hs.Pulse(10, 5)):  # noqa: B008 (records are immutable)
    net = hs.Net("lit gene", step=step)
    for name, value in TRUTH.items():
        net.add_parameter(name, value, prior=hs.LogNormal(1.0, 1.0))
    net.add_parameter("dose", 4.0)
    for name, given in {"light": light, "drug": drug}.items():
        (net.add_derived if isinstance(given, int | float) else net.add_signal)(name, given)
    net.add_entity("x", 1.0)
    net.add_process("make", rate="k * (0.1 + light)", outputs={"x": 1})
    net.add_process("lose", rate="d * (1 + drug) * x", inputs={"x": 1})
    return net


def joint(step=None):
    rng, experiments = np.random.default_rng(1), []
    for inputs in INPUTS:
        noisy = hs.simulate(lit_gene(step, **inputs), times=TIMES)["x"] + NOISE * rng.normal(size=len(TIMES))
        experiments.append(hs.Experiment(hs.Table.from_arrays(TIMES, {"x": noisy}, synthetic=True), inputs=inputs))
    return hs.Problem(lit_gene(step), experiments, noise=NOISE)


@pytest.mark.parametrize("start", ["initial", "settled"])
@pytest.mark.parametrize("step", [None, 0.05])
def test_each_experiment_runs_as_a_net_with_its_inputs_built_in(step, start):
    tables = [experiment.data for experiment in joint(step).experiments]
    experiments = [hs.Experiment(table, start=start, inputs=own) for table, own in zip(tables, INPUTS, strict=True)]
    together, total = hs.Problem(lit_gene(step), experiments, noise=NOISE).assess(), 0
    for table, inputs, run, curve in zip(tables, INPUTS, together.trajectories, together.curves, strict=True):
        net = lit_gene(step, **inputs)
        alone = hs.Problem(net, hs.Experiment(table, start=start), noise=NOISE).assess()
        total += alone.log_likelihood
        assert curve.simulated == pytest.approx(alone.curves[0].simulated, rel=1e-4)
        for signal in ("light", "drug"):
            assert np.array_equal(run[signal], alone.trajectories[0][signal])
    assert together.log_likelihood == pytest.approx(total, rel=1e-4)


@pytest.mark.parametrize(
    ("step", "method"), [(None, "smoothness-prior"), (0.05, "smoothness-prior"), (0.05, "gradient"), (0.05, "cma-es")]
)
def test_a_fit_recovers_the_values(step, method):
    assert_recovered(hs.fit(joint(step), method=method, starts=4, seed=1), TRUTH, within=0.03)


def test_an_unknown_in_one_experiments_waveform_is_estimated():
    problem = joint(0.05)
    problem.net.edit("dose", value=1.0, prior=hs.LogNormal(1.0, 1.0))
    assert_recovered(hs.fit(problem, starts=4, seed=1), TRUTH | {"dose": 4.0}, within=0.1)


@pytest.mark.parametrize("method", ["smc", "ekf"])
def test_a_posterior_and_its_bands_follow_the_inputs(method):
    posterior = hs.sample(joint(0.05), method=method, seed=1)
    assert abs(posterior.mean("k") - 2) < 4 * posterior.std("k") < 0.3
    for index, inputs in enumerate(INPUTS):
        exact = hs.simulate(lit_gene(0.05, **inputs), times=TIMES)["x"]
        assert posterior.band("x", times=TIMES, experiment=index).mean == pytest.approx(exact, rel=0.05)


def test_inputs_are_saved_and_belong_to_the_model_in_a_comparison(tmp_path):
    problem = joint(0.05)
    plain = hs.Problem(problem.net, [experiment.data for experiment in problem.experiments], noise=NOISE)
    assert fingerprint(problem) != fingerprint(plain)
    wrong, right = (hs.fit(own, starts=4, seed=1) for own in (plain, problem))
    best = hs.compare([wrong, right], seed=1, runs=256)[0]
    assert best.fit is right and best.monte_carlo_bic == pytest.approx(best.bic, abs=15)
    hs.save(right, tmp_path / "inputs.hfpn")
    assert fingerprint(hs.load(tmp_path / "inputs.hfpn").problem()) == fingerprint(problem)


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        ({"ligth": 1}, "Experiment '1'.*'light'"),
        ({"k": 1}, "not a signal.*values="),
        ({"light": float("nan")}, "'light'.*finite"),
        ({"light": "bright"}, "inputs="),
        ({"light": hs.LightDark(period=0)}, "'light'.*period is 0"),
        ({"drug": hs.Pulse("onset", 2)}, "'drug'.*unknown name 'onset'"),
        ({"drug": hs.Tabulated((1, 0), (0, 1))}, "'drug'.*rising order"),
    ],
)
def test_a_bad_input_is_named(inputs, reason):
    with pytest.raises(hs.HfpnError, match=reason):
        hs.Problem(lit_gene(), hs.Experiment(hs.Table.from_arrays([0, 1], {"x": [1, 2]}), inputs=inputs))


def test_experiments_follow_renaming_and_deleting():
    problem = joint(0.05)
    project = hs.Project(problem.net.copy())
    project.use(problem)
    rename(project, "drug", "KL-001")
    rename(project, "dose", "strength")
    assert project.experiments[1].conditions.inputs["KL-001"] == hs.Pulse(4, 2, height="strength")
    assert project.problem().log_likelihood() == problem.log_likelihood()

    project.nets.append(project.net.copy("rival"))
    delete(project, ["light"])
    assert "light" in project.experiments[1].conditions.inputs
    project.choose("rival")
    delete(project, ["light"])
    assert list(project.experiments[1].conditions.inputs) == ["KL-001"]
