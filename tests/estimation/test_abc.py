"""ABC, against exact posteriors and against plain rejection written out here. All the data are synthetic."""

from threading import Event

import numpy as np
import pytest

import hfpn_studio as hs
from tests.estimation import exact

pytestmark = pytest.mark.filterwarnings("ignore::hfpn_studio.HfpnWarning")
TIMES = np.arange(1.0, 9.0)
NORMS = {
    "euclidean": lambda gaps: np.sqrt(np.square(gaps).mean(axis=-1)),
    "manhattan": lambda gaps: np.abs(gaps).mean(axis=-1),
    "maximum": lambda gaps: np.abs(gaps).max(axis=-1),
}


def abc(problem, **options):
    return hs.sample(problem, method="abc", **options)


@pytest.mark.parametrize(("distance", "tolerance"), [("euclidean", 0.6), ("manhattan", 0.5), ("maximum", 1.1)])
def test_it_equals_rejection_at_the_same_tolerance(distance, tolerance):
    problem, generator = exact.curved().problem, np.random.default_rng(0)
    k, d = generator.lognormal(np.log(1.5), 0.5, (200_000, 1)), generator.uniform(0.1, 1.2, (200_000, 1))
    measured, tables = problem.free_run.data.values, exact.relaxation(TIMES, k, d)
    near = NORMS[distance]((tables + 0.3 * generator.normal(size=tables.shape) - measured) / measured.std()) < tolerance
    means, stds = ({"k": moment(k[near]), "d": moment(d[near])} for moment in (np.mean, np.std))
    posterior = abc(problem, distance=distance, tolerance=tolerance, adjust=False, particles=3000)
    assert f"tolerance of {tolerance}" in posterior.sample.notes[0]
    for name in "kd":
        assert posterior.mean(name) == pytest.approx(means[name], abs=0.1 * stds[name])
        assert posterior.std(name) == pytest.approx(stds[name], rel=0.08)


def test_adjustment_removes_what_a_wide_tolerance_adds():
    truth = exact.linear(0).exact
    plain = abc(truth.problem, tolerance=0.6, adjust=False)
    assert plain.std("k") > 3 * truth.stds["k"] and "far from converged" in plain.verdict
    adjusted = abc(truth.problem, tolerance=0.6)
    assert adjusted.std("k") == pytest.approx(truth.stds["k"], rel=0.08)
    assert adjusted.mean("k") == pytest.approx(truth.means["k"], abs=0.4 * truth.stds["k"])


def test_units_do_not_matter():
    measured = exact.curved().problem.free_run.data.values

    def posterior(unit):
        table = hs.Table.from_arrays(TIMES, {"x": unit * measured}, synthetic=True)
        return abc(hs.Problem(exact.gene(), table, relative=True, noise=0.3 * unit), particles=500, generations=3)

    assert posterior(1024.0).draws == pytest.approx(posterior(1.0).draws, rel=1e-6)


def test_replicates_with_log_normal_noise_in_a_repeated_day_agree_with_smc():
    measured = exact.relaxation(TIMES, 2.0, 0.5)[:, None] * np.random.default_rng(3).lognormal(0, 0.3, (8, 3))
    table = hs.Table.from_arrays(TIMES, {"x": measured}, synthetic=True)
    problem = hs.Problem(exact.gene(), table, noise=0.3, noise_model="lognormal", period=8)
    posterior, other = abc(problem, particles=6000), hs.sample(problem)
    for name in "kd":
        assert posterior.mean(name) == pytest.approx(other.mean(name), abs=0.25 * other.std(name))
        assert posterior.std(name) == pytest.approx(other.std(name), rel=0.15)


def test_a_distance_of_ones_own_for_one_table_or_for_all():
    def last(simulated, observed):
        return np.abs(simulated["n"][..., -1] - observed["n"][-1])

    problem, options = exact.counted().problem, {"tolerance": 0.5, "particles": 1500}
    singly = abc(problem, distance=last, **options)
    last.vectorized = True
    assert np.array_equal(singly.draws, abc(problem, distance=last, **options).draws)
    # The last count all but suffices for a constant rate.
    assert singly.mean("k") == pytest.approx(exact.counted().means["k"], abs=0.2 * exact.counted().stds["k"])
    assert singly.std("k") == pytest.approx(exact.counted().stds["k"], rel=0.1)


@pytest.mark.parametrize("value", [-1.0, "far", None, [1.0, 2.0]])
def test_a_distance_must_be_a_number(value):
    with pytest.raises(hs.HfpnError, match="must return one number"):
        abc(exact.curved().problem, distance=lambda simulated, observed: value, particles=16)


def test_a_distance_that_is_never_finite():
    with pytest.raises(hs.HfpnError, match="finite distance"):
        abc(exact.curved().problem, distance=lambda simulated, observed: np.nan, particles=16)


def test_a_distance_with_ties_stops_at_its_least():
    posterior = abc(
        exact.counted().problem, distance=lambda a, b: round(abs(a["n"][-1] - b["n"][-1]) / 4), particles=200
    )
    assert "tolerance of 0 " in posterior.sample.notes[0]


def test_a_tolerance_out_of_reach_is_a_trouble():
    posterior = abc(exact.curved().problem, tolerance=1e-9, particles=16)
    assert not posterior.reliable and "not the 1e-09 asked for" in posterior.verdict


def test_data_that_the_net_cannot_explain_are_a_trouble():
    table = hs.Table.from_arrays(TIMES, {"x": [1.0, 4.0] * 4}, synthetic=True)
    assert "does not explain the data" in abc(hs.Problem(exact.gene(), table, noise=0.1), particles=300).verdict


@pytest.mark.parametrize("case", [exact.curved, exact.counted])
def test_a_resumed_run_equals_an_uninterrupted_one(case, tmp_path, monkeypatch):
    monkeypatch.setattr("hfpn_studio.runner.POLL_SECONDS", 1e-5)
    problem, options, cancel = case().problem, {"particles": 2000, "generations": 4}, Event()

    def watch(progress):
        if progress.stage == "generation 3":
            cancel.set()

    stopped = abc(problem, checkpoint=tmp_path / "kept", progress=watch, cancel=cancel, **options)
    assert stopped.stopped and not stopped.reliable and (tmp_path / "kept").exists()
    resumed = abc(problem, checkpoint=tmp_path / "kept", workers=1, **options)
    assert np.array_equal(resumed.draws, abc(problem, workers=3, **options).draws)


def test_too_many_particles_are_refused():
    with pytest.raises(hs.HfpnError, match="holds up to"):
        abc(exact.curved().problem, particles=10**9)
