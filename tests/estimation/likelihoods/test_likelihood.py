import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

import hfpn_studio as hs
from tests.estimation.cases import gene, relaxation

TIMES = np.array([0, 1, 2.5, 4, 7, 10])
EXACT = relaxation(TIMES)
Y = EXACT[:, None] * np.exp(0.1 * np.random.default_rng(1).normal(size=(6, 2)))


def problem(values=Y, times=TIMES, **options):
    return hs.Problem(gene(), hs.Table.from_arrays(times, {"g": values}), {"g": "x"}, **options)


def density(model, y, mean, noise):
    if model == "lognormal":
        return stats.lognorm.logpdf(y, noise, scale=mean).sum()
    if model == "laplace":
        return stats.laplace.logpdf(y, mean, noise / np.sqrt(2)).sum()
    return stats.norm.logpdf(y, mean, noise).sum()


def maximum(function, bounds):
    return -minimize_scalar(lambda x: -function(x), bounds=bounds, options={"xatol": 1e-10}).fun


MODELS = pytest.mark.parametrize("model", ["normal", "lognormal", "laplace"])


@MODELS
def test_given_noise(model):
    expected = density(model, Y, EXACT[:, None], 0.3)
    assert problem(noise=0.3, noise_model=model).log_likelihood() == pytest.approx(expected, abs=1e-4)


@MODELS
def test_the_scale_is_the_most_likely_one(model):
    noise = 0.2 if model == "lognormal" else 30
    expected = maximum(lambda c: density(model, 100 * Y, c * EXACT[:, None], noise), (50, 200))
    found = problem(100 * Y, noise=noise, noise_model=model, relative=True).log_likelihood()
    assert found == pytest.approx(expected, abs=1e-4)


@MODELS
def test_noise_without_replicates_is_the_most_likely_one(model):
    expected = maximum(lambda noise: density(model, Y[:, 0], EXACT, noise), (0.01, 5))
    assert problem(Y[:, 0], noise_model=model).log_likelihood() == pytest.approx(expected, abs=1e-4)


def test_noise_comes_from_replicates():
    assert problem().assess().noise["g"] == pytest.approx(np.sqrt(Y.var(axis=1, ddof=1).mean()))


def test_noise_may_be_a_formula():
    expected = density("normal", Y, EXACT[:, None], 0.1 + 0.05 * EXACT[:, None])
    assert problem(noise="0.1 + 0.05 * x").log_likelihood() == pytest.approx(expected, abs=1e-4)


def test_a_step_is_part_of_the_model():
    grid = np.arange(11)
    expected = density("normal", Y, np.interp(TIMES, grid, 4 - 3.5 * 0.5**grid)[:, None], 0.3)
    assert problem(noise=0.3, step=1).log_likelihood() == pytest.approx(expected)


def test_without_a_step_the_problem_names_an_accurate_grid():
    case = problem(noise=0.3)
    assert f"step {case.step:g}" in repr(case)
    assert hs.simulate(case.net, times=TIMES, step=case.step)["x"] == pytest.approx(EXACT, rel=0.01)


def test_values_and_later_edits_are_followed():
    case, expected = problem(noise=0.3), density("normal", Y, relaxation(TIMES, k=3, start=1)[:, None], 0.3)
    assert case.log_likelihood({"k": 3, "x": 1}) == pytest.approx(expected, rel=1e-5)
    case.net.set_values({"k": 3, "x": 1})
    assert case.log_likelihood() == pytest.approx(expected, rel=1e-5)


def test_origin_and_gaps():
    gappy = Y.copy()
    gappy[2, 1] = gappy[4] = np.nan
    expected = np.nansum(stats.norm.logpdf(gappy, EXACT[:, None], 0.3))
    assert problem(gappy, TIMES + 18, noise=0.3, origin=18).log_likelihood() == pytest.approx(expected, abs=1e-4)


def test_a_repeated_cycle_counts_each_measurement_once():
    cycles = [density("normal", Y, relaxation(TIMES + shift)[:, None], 0.3) for shift in (0, 12)]
    assert problem(noise=0.3, period=12).log_likelihood() == pytest.approx(np.mean(cycles), rel=1e-5)


def test_times_are_converted_to_the_unit_of_the_net():
    net = gene()
    net.time_unit = "h"
    table = hs.Table.from_arrays(60 * TIMES, {"x": Y}, time_unit="min")
    assert hs.Problem(net, table, noise=0.3).log_likelihood() == pytest.approx(problem(noise=0.3).log_likelihood())


@pytest.mark.parametrize("relative", [False, True])
def test_r_squared_is_on_replicate_means_over_all_series(relative):
    data = {"g": Y, "h": 50 * Y[::-1] ** 0.5}
    case = hs.Problem(gene(), hs.Table.from_arrays(TIMES, data), {"g": "x", "h": "80 - x^2"}, relative=relative)
    left, about, assessment = {}, {}, case.assess()
    for name, model in {"g": EXACT, "h": 80 - EXACT**2}.items():
        means = data[name].mean(axis=1)
        scale, unit = (model @ means / (model @ model), means.mean()) if relative else (1, 1)
        left[name], about[name] = np.sum((scale * model - means) ** 2) / unit**2, 6 * means.var() / unit**2
        assert assessment.r_squared_by_series[name] == pytest.approx(1 - left[name] / about[name], abs=1e-5)
    assert assessment.r_squared == pytest.approx(1 - sum(left.values()) / sum(about.values()), abs=1e-5)


def test_experiments_have_their_own_conditions():
    table = hs.Table.from_arrays(TIMES, {"x": Y})
    experiments = {
        hs.Experiment(table): EXACT,
        hs.Experiment(table, values={"d": 1.0, "x": 3.0}): relaxation(TIMES, d=1, start=3),
        hs.Experiment(table, stop=["make"]): relaxation(TIMES, k=0),
        hs.Experiment(table, values={"k": 1.0}, start="settled"): np.full(6, 2.0),
    }
    expected = sum(density("normal", Y, exact[:, None], 0.3) for exact in experiments.values())
    assert hs.Problem(gene(), list(experiments), noise=0.3).log_likelihood() == pytest.approx(expected, rel=1e-5)


def test_a_settled_start_precedes_a_pulse_and_follows_the_light():
    times, net = np.linspace(0, 48, 25), gene()
    net.add_signal("dose", hs.Pulse(start=6, duration=100))
    net.edit("make", rate="k * (1 + dose)")
    exact = np.where(times < 6, 4, relaxation(times - 6, k=4, start=4))
    dosed = hs.Problem(net, [hs.Experiment(hs.Table.from_arrays(times, {"x": exact}), start="settled")])
    assert dosed.assess().r_squared == pytest.approx(1, abs=1e-8)

    net.edit("make", rate="k * (1 + sin(time))")
    exact = 4 + 2 * (0.5 * np.sin(times) - np.cos(times)) / 1.25
    driven = hs.Problem(net, [hs.Experiment(hs.Table.from_arrays(times, {"x": exact}), start="settled")])
    assert driven.assess().r_squared == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("phase", [0.0, 2.0, 5.5])
def test_a_settled_oscillator_starts_on_its_cycle_at_the_best_phase(phase):
    net, times = hs.Net(), np.linspace(0, 10, 21)
    net.add_entity("u", 0.1, minimum=None, rate="u * (1 - u^2 - v^2) - v")
    net.add_entity("v", 0.0, minimum=None, rate="v * (1 - u^2 - v^2) + u")
    table = hs.Table.from_arrays(times, {"u": np.cos(times + phase)})
    assert hs.Problem(net, [hs.Experiment(table, start="settled")]).assess().r_squared > 1 - 1e-5


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: problem(noise=0), "noise=0"),
        (lambda: problem(noise="sd"), "noise of series 'g'.*unknown name 'sd'"),
        (lambda: problem(noise={"h": 1}), "'h'.*not an observed series"),
        (lambda: problem(noise_model="cauchy"), "laplace"),
        (lambda: problem(origin=1), "before the simulation starts.*origin=0"),
        (lambda: problem(period=5), "more than one period"),
        (lambda: problem(step=-1), "step=-1"),
        (lambda: problem(Y - 1, noise_model="lognormal"), "'g'.*at time 0.*above 0"),
        (lambda: problem().log_likelihood({"kk": 1}), "'kk'.*Did you mean 'k'"),
        (lambda: problem().log_likelihood({"k": np.nan}), "'k'.*finite"),
        (lambda: problem(step=0.1).log_likelihood({"d": -1e300}), "'lose'.*'x'.*time"),
        (lambda: hs.Problem(gene(), "liver.csv"), "read_table"),
        (lambda: hs.Problem(gene(), []), "needs data"),
        (lambda: hs.Problem(gene(), hs.Table.from_arrays(TIMES, {"g": Y})), "observe"),
        (lambda: hs.Problem(gene(), hs.Table.from_arrays(TIMES, {"g": Y}), {"h": "x"}), "no series 'h'"),
        (lambda: hs.Problem(gene(), hs.Table.from_arrays(TIMES, {"g": Y}), {"g": "y"}), "'g'.*unknown name 'y'"),
        (lambda: hs.Problem(gene(), hs.Experiment(hs.Table.from_arrays(TIMES, {"x": Y}), stop=["k"])), "processes"),
        (lambda: hs.Experiment(hs.Table.from_arrays(TIMES, {"x": Y}), start="steady"), "settled"),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(hs.HfpnError, match=words):
        make()


def test_the_scale_is_the_most_likely_one_with_a_noise_formula():
    mean = EXACT[:, None]
    expected = maximum(lambda c: density("normal", 100 * Y, c * mean, c * (0.3 + 0.2 * mean)), (20, 200))
    found = problem(100 * Y, noise="0.3 + 0.2 * x", relative=True).log_likelihood()
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_series_that_cannot_be_explained_leaves_the_others_alone():
    table = hs.Table.from_arrays(TIMES, {"good": 2 * EXACT, "bad": EXACT})
    observe = {"good": "x", "bad": "x - 0.5"}
    assessment = hs.Problem(gene(), table, observe, relative=True, noise_model="lognormal").assess()
    assert assessment.log_likelihood == -np.inf
    assert (assessment.scales["good"], assessment.r_squared_by_series["good"]) == pytest.approx((2, 1), rel=1e-5)


def test_times_that_differ_by_rounding_are_one_time():
    (curve,) = problem(Y[:3], np.array([8.2, 20.2, 32.2]), origin=8.2, period=24).assess().curves
    assert len(np.unique(curve.data_times)) == 5
    late = problem(times=TIMES + 2 / 3, noise=0.3, origin=0.666667)
    assert late.log_likelihood() == pytest.approx(problem(noise=0.3).log_likelihood(), abs=1e-3)


def test_an_experiment_that_turns_the_light_off_has_a_free_phase():
    net, times = hs.Net(), np.linspace(0, 10, 21)
    net.add_parameter("light", 0.5)
    net.add_entity("u", 0.1, minimum=None, rate="u * (1 - u^2 - v^2) - v + v * light * sin(time)")
    net.add_entity("v", 0.0, minimum=None, rate="v * (1 - u^2 - v^2) + u")
    dark = hs.Experiment(hs.Table.from_arrays(times, {"u": np.cos(times + 2)}), {"light": 0}, start="settled")
    assert hs.Problem(net, [dark]).assess().r_squared > 1 - 1e-5


@pytest.mark.parametrize("unit", [1e-4, 1, 3600, 1e7])
def test_a_steady_state_measured_at_time_0_alone_is_found_in_any_unit(unit):
    steady = hs.Experiment(hs.Table.from_arrays([0], {"x": [4.0]}), start="settled")
    net = gene(2 / unit, 0.5 / unit)
    for name in ("k", "d"):
        net.edit(name, prior=hs.LogNormal(1 / unit, 1))
    assert hs.Problem(net, [steady]).assess().trajectories[0]["x"][0] == pytest.approx(4, rel=1e-5)


def test_tables_in_different_units_meet_in_the_first():
    tables = [hs.Table.from_arrays(k * TIMES, {"x": EXACT}, time_unit=unit) for k, unit in ((1, "h"), (60, "min"))]
    assert hs.Problem(gene(), tables).assess().r_squared == pytest.approx(1, abs=1e-8)


def test_a_constant_series_has_no_r_squared():
    assert np.isnan(problem(np.full(3, 0.1), TIMES[:3]).assess().r_squared)


def test_a_gene_of_a_genome_is_not_taken_for_a_complex():
    net = gene()
    net.edit("x", genes=["Per2"])
    net.add_entity("PC", 1.0, role="complex")
    genome = dict.fromkeys(("Per2", "Pc", *(f"Gm{index}" for index in range(300))), EXACT)
    assert hs.Problem(net, hs.Table.from_arrays(TIMES, genome)).observe == {"Per2": "x"}
