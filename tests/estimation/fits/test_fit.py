import threading

import numpy as np
import pytest
from scipy.optimize import least_squares

import hfpn_studio as hs
from tests.estimation import cases
from tests.estimation.cases import assert_recovered, gene, relaxation

SOLVERS = pytest.mark.parametrize("solver", ["gauss-newton", "coordinate-descent"])
TIMES = np.linspace(0, 10, 21)


def noisy(exact, noise=0.05, seed=0):
    return exact + noise * np.random.default_rng(seed).normal(size=np.shape(exact))


def table(**series):
    return hs.Table.from_arrays(TIMES, series, synthetic=True)


@SOLVERS
@pytest.mark.parametrize("make", [cases.mass_action, cases.michaelis_menten, cases.hill])
def test_true_values_are_recovered_within_their_errors(make, solver):
    case = make()
    fit = hs.fit(hs.Problem(case.net, case.table(0.05), noise=0.05), solver=solver, seed=1)
    assert_recovered(fit, case.truth)
    assert fit.agreed > 10


@pytest.mark.parametrize(
    "prior",
    [
        lambda guess: hs.LogUniform(guess / 1000, guess * 1000),
        lambda guess: hs.Uniform(0, 30 * guess),
        lambda guess: hs.PositiveNormal(guess, 10 * guess),
    ],
    ids=["log-uniform", "uniform", "positive-normal"],
)
@pytest.mark.parametrize("make", [cases.mass_action, cases.michaelis_menten, cases.hill])
def test_wide_priors_and_unknown_noise(make, prior):
    case = make(prior)
    fit = hs.fit(hs.Problem(case.net, case.table(0.05)), seed=2)
    assert_recovered(fit, case.truth)
    assert list(fit.noise.values()) == pytest.approx([0.05, 0.05], rel=0.5)


@pytest.mark.parametrize("solver", ["gauss-newton", "coordinate-descent", "single-coordinate"])
def test_the_estimate_is_the_posterior_mode_and_the_errors_its_curvature(solver):
    y = noisy(relaxation(TIMES), 0.3)
    mode = least_squares(lambda z: [*(relaxation(TIMES, *np.exp(z)) - y) / 0.3, *z / 1.5], [0, 0], xtol=1e-14)
    errors = np.exp(mode.x) * np.sqrt(np.diag(np.linalg.inv(mode.jac.T @ mode.jac)))
    fit = hs.fit(hs.Problem(gene(), table(x=y), noise=0.3), solver=solver, starts=8)
    assert [fit.values["k"], fit.values["d"]] == pytest.approx(np.exp(mode.x), rel=2e-4)
    assert [fit.errors["k"], fit.errors["d"]] == pytest.approx(errors, rel=0.01)


def test_every_figure_is_that_of_the_free_run():
    net, y = gene(step=0.25), noisy(relaxation(TIMES), 0.3)
    problem = hs.Problem(net, table(x=y))
    fit = hs.fit(problem, starts=8)
    run = hs.simulate(net, times=TIMES, values=fit.values)["x"]
    assert fit.values.keys() == {"k", "d", "x"}
    assert np.interp(TIMES, fit.trajectory.times, fit.trajectory["x"]) == pytest.approx(run)
    assert fit.r_squared == pytest.approx(1 - np.sum((run - y) ** 2) / np.sum((y - y.mean()) ** 2))
    assert fit.log_likelihood == problem.log_likelihood(fit.values)
    assert net["k"].value == 2.0


def test_the_result_depends_on_the_seed_alone():
    case = cases.hill()
    problem = hs.Problem(case.net, case.table(0.1), step=0.1)
    one = hs.fit(problem, seed=3, starts=20, workers=1)
    case.net.set_values({"a": 77.0})
    other = hs.fit(problem, seed=3, starts=20, workers=3)
    assert (one.values, one.search.objectives) == (other.values, other.search.objectives)
    assert one.values != hs.fit(problem, seed=4, starts=20).values


def test_an_estimate_stays_within_its_prior():
    net = gene()
    net.edit("d", prior=hs.Uniform(0.1, 0.4))
    y = relaxation(TIMES)
    fit = hs.fit(hs.Problem(net, table(x=y), noise=0.05), starts=8)
    best = least_squares(lambda z: [*(relaxation(TIMES, np.exp(z[0]), 0.4) - y) / 0.05, z[0] / 1.5], [0]).x[0]
    assert 0.4 - 1e-9 < fit.values["d"] <= 0.4
    assert fit.values["k"] == pytest.approx(np.exp(best), rel=1e-4)


@SOLVERS
def test_a_knockout_shares_its_scale_with_the_wild_type(solver):
    net = gene(start=4.0)
    net.add_parameter("extra", 1.0, prior=hs.LogNormal(1.0, 1.5))
    net.add_process("induce", rate="extra", outputs={"x": 1})
    experiments = [
        hs.Experiment(table(g=noisy(300 * relaxation(TIMES, k=5, start=4), 15))),
        hs.Experiment(table(g=noisy(300 * relaxation(TIMES, k=0.5, start=4), 15, 1)), stop=["induce"]),
    ]
    fit = hs.fit(hs.Problem(net, experiments, {"g": "x"}, relative=True), solver=solver, starts=16)
    assert_recovered(fit, {"k": 0.5, "extra": 4.5, "d": 0.5})
    assert fit.scales["g"] == pytest.approx(300, rel=0.03)
    assert fit.trajectories[1]["induce"].max() == 0


@SOLVERS
def test_experiments_estimate_their_own_starts(solver):
    experiments = [
        hs.Experiment(table(x=noisy(relaxation(TIMES, start=start), seed=seed)), start="estimated", name=name)
        for seed, (name, start) in enumerate({"low": 1.0, "high": 9.0}.items())
    ]
    problem = hs.Problem(gene(), experiments, noise=0.05)
    fit = hs.fit(problem, solver=solver, starts=16)
    assert_recovered(fit, {"k": 2, "d": 0.5, "x": 1, "x@high": 9})
    assert problem.log_likelihood(fit.values) == fit.log_likelihood
    assert hs.simulate(problem.net, times=[0], values=fit.values)["x"][0] == fit.values["x"]


def test_a_settled_start_with_a_stimulus():
    net = gene()
    net.edit("make", rate="k * if(time >= 2, 3, 1)")
    exact = np.where(TIMES < 2, 4, relaxation(TIMES - 2, k=6, start=4))
    fit = hs.fit(hs.Problem(net, [hs.Experiment(table(x=noisy(exact)), start="settled")], noise=0.05), starts=8)
    assert_recovered(fit, {"k": 2, "d": 0.5})


def test_a_settled_oscillator():
    case = cases.hill()
    late = case.times >= 20
    data = hs.Table.from_arrays(case.times[late], {name: noisy(y[late]) for name, y in case.exact.items()})
    problem = hs.Problem(case.net, [hs.Experiment(data, start="settled")], noise=0.05, origin=20, step=0.01)
    fit = hs.fit(problem, starts=8)
    assert fit.r_squared > 0.995
    assert [fit.values[name] for name in case.truth] == pytest.approx(list(case.truth.values()), rel=0.15)


def test_laplace_noise_shrugs_off_an_outlier():
    y = noisy(relaxation(TIMES), 0.02)
    y[5] += 5
    fit = hs.fit(hs.Problem(gene(), table(x=y), noise_model="laplace"), starts=8)
    assert [fit.values["k"], fit.values["d"]] == pytest.approx([2, 0.5], rel=0.03)


def test_lognormal_noise_uses_the_small_values():
    net = gene(start=1000.0)
    y = np.exp(noisy(np.log(relaxation(TIMES, k=0.1, d=2, start=1000))))
    assert_recovered(hs.fit(hs.Problem(net, table(x=y), noise_model="lognormal"), starts=16), {"k": 0.1, "d": 2})


def test_a_parameter_of_the_noise_is_estimated():
    net, exact = gene(), np.repeat(relaxation(TIMES)[:, None], 10, axis=1)
    net.add_parameter("cv", 1.0, prior=hs.LogUniform(1e-3, 10))
    fit = hs.fit(hs.Problem(net, table(x=exact * noisy(np.ones(exact.shape), 0.1)), noise="cv * x"), starts=8)
    assert_recovered(fit, {"k": 2, "d": 0.5, "cv": 0.1})


@SOLVERS
def test_a_threshold_is_recovered(solver):
    net = gene(step=0.01)
    net.add_parameter("s", 1.0, prior=hs.LogNormal(1.0, 1.0))
    net.add_entity("y", 0.0)
    net.add_process("respond", rate=1, outputs={"y": 1}, activators={"x": "s"})
    exact = np.maximum(0, TIMES - 2 * np.log(3.5))  # x passes 3
    data = table(x=noisy(relaxation(TIMES)), y=noisy(exact, seed=1))
    assert_recovered(hs.fit(hs.Problem(net, data, noise=0.05), solver=solver, starts=16), {"k": 2, "d": 0.5, "s": 3})


def test_a_net_with_an_event_is_fitted_by_its_free_run():
    net = gene(step=0.01)
    net.add_parameter("wash", 2.0, prior=hs.Uniform(1, 9))
    net.add_process("washout", kind="generic", condition="time >= wash", assignments={"x": 0})
    exact = np.where(TIMES < 5.2, relaxation(TIMES), relaxation(TIMES - 5.2, start=0))
    fit = hs.fit(hs.Problem(net, table(x=noisy(exact)), noise=0.05), starts=8)
    assert [fit.values[name] for name in ("k", "d", "wash")] == pytest.approx([2, 0.5, 5.2], rel=0.04)
    assert "free run alone" in fit.summary()


def test_stochastic_processes_are_fitted_at_their_mean_rates():
    net = gene(start=0)
    net.edit("x", kind="discrete")
    for name in ("make", "lose"):
        net.edit(name, kind="stochastic")
    fit = hs.fit(hs.Problem(net, table(x=noisy(relaxation(TIMES, start=0))), noise=0.05), starts=8)
    assert_recovered(fit, {"k": 2, "d": 0.5})
    assert "mean rates" in fit.summary()


def test_the_summary_owns_up_to_a_poor_fit_and_to_free_values():
    net = gene()
    net.add_parameter("idle", 1.0, prior=hs.LogNormal(1.0, 1.0))
    data = table(steady=noisy(relaxation(TIMES)), wavy=3 + 3 * np.sin(3 * TIMES))
    fit = hs.fit(hs.Problem(net, data, {"steady": "x", "wavy": "x"}), starts=8)
    assert fit.quality == "poor"
    assert "poor" in fit.verdict
    assert "worst series is wavy" in fit.verdict
    assert [estimate.determined for estimate in fit.estimates.values()] == [True, True, False]
    assert fit.errors["idle"] == pytest.approx(1.0, rel=0.02)
    for words in (f"{fit.r_squared_by_series['steady']:.3f}", "of 8 starts agreed", "2 of the 3 unknowns", "synthetic"):
        assert words in fit.summary()


def test_progress_rises_and_cancelling_keeps_the_best_so_far():
    case, cancel, seen = cases.hill(), threading.Event(), []

    def watch(progress):
        seen.append(progress.fraction)
        if progress.fraction > 0.002:
            cancel.set()

    problem = hs.Problem(case.net, case.table(0.05), noise=0.05)
    fit = hs.fit(problem, starts=10_000, progress=watch, cancel=cancel)
    assert fit.stopped
    assert "stopped early" in fit.verdict
    assert seen == sorted(seen)
    assert 0 < len(fit.search.objectives) < 5_000
    assert fit.log_likelihood == problem.log_likelihood(fit.values)
    with pytest.raises(hs.HfpnError, match="stopped before"):
        hs.fit(problem, cancel=cancel)


def test_a_fit_that_cannot_be_made_says_why():
    net, data = gene(), table(x=relaxation(TIMES))
    for options, words in (
        ({"solver": "newton"}, "gauss-newton"),
        ({"method": "magic"}, "smoothness-prior"),
        ({"starts": 0}, "starts=0"),
        ({"sead": 1}, "Did you mean 'seed'"),
    ):
        with pytest.raises(hs.HfpnError, match=words):
            hs.fit(hs.Problem(net, data), **options)
    net.edit("x", value=0.0)
    with pytest.raises(hs.HfpnError, match="'x' has zero likelihood at time 0"):
        hs.fit(hs.Problem(net, data, noise_model="lognormal"), starts=8)
    net.edit("make", rate="k / x")
    with pytest.raises(hs.HfpnError, match=r"every start.*'make'"):
        hs.fit(hs.Problem(net, data), starts=8)
    for name in ("k", "d"):
        net.edit(name, prior=None)
    with pytest.raises(hs.HfpnError, match=r"nothing to estimate.*prior"):
        hs.fit(hs.Problem(net, data))


@pytest.mark.parametrize("level", [1e-6, 1, 1e6])
def test_an_estimated_start_needs_no_prior_in_any_unit(level):
    net = gene(k=2 * level, start=0.0)
    net.edit("k", prior=None)
    data = hs.Experiment(table(g=noisy(50 * relaxation(TIMES, start=9), 1)), start="estimated")
    assert_recovered(hs.fit(hs.Problem(net, [data], {"g": "x"}, relative=True), starts=8), {"d": 0.5, "x": 9 * level})


def test_a_count_of_tokens_is_not_estimated():
    net = gene(start=3)
    net.edit("x", kind="discrete", prior=hs.Uniform(0, 9))
    for name in ("make", "lose"):
        net.edit(name, kind="stochastic")
    with pytest.raises(hs.HfpnError, match="'x' holds whole tokens"):
        hs.Problem(net, table(x=relaxation(TIMES)))


@pytest.mark.parametrize("times", [[0], [0, 0.1, 0.2, 0.3]])
def test_a_slow_net_is_given_the_time_to_settle(times):
    net = gene(k=1.0, d=0.001, start=3.0)
    net.edit("d", prior=None)
    net.edit("k", prior=hs.LogNormal(0.01, 1))
    steady = hs.Experiment(hs.Table.from_arrays(times, {"x": [4.0] * len(times)}), start="settled")
    fit = hs.fit(hs.Problem(net, [steady], noise=0.01), starts=8)
    assert (fit.values["k"], fit.values["x"]) == pytest.approx((0.004, 4), rel=2e-3)


def test_too_many_unknowns_are_refused_before_the_search():
    net = gene(step=0.5)
    for index in range(2_000):
        net.add_parameter(f"spare{index}", 1.0, prior=hs.LogNormal(1, 1))
    with pytest.raises(hs.HfpnError, match="2,002 unknowns"):
        hs.fit(hs.Problem(net, table(x=relaxation(TIMES))))
