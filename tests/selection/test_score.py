"""The Monte Carlo BIC against closed forms."""

import math

import numpy as np
import pytest
from scipy.stats import binom, multivariate_normal, norm

import hfpn_studio as hs
from tests.selection.cases import TIMES, WIDE, decay, fit_at, gene, measured, picks_the_truth, repressed


def decay_case(noise, size, step=0.05):
    """Under relative noise, log x is a line plus a Brownian motion, so log-normal data are jointly normal."""
    mean = math.log(5) + (TIMES / step * math.log(1 - 0.2 * step) if step else -0.2 * TIMES)
    covariance = size**2 * (1 + np.minimum.outer(TIMES, TIMES) / TIMES[-1]) + noise**2 * np.eye(len(TIMES))
    logs = np.random.default_rng(3).multivariate_normal(mean, covariance)
    table = hs.Table.from_arrays(TIMES, {"x": np.exp(logs)}, synthetic=True)
    fit = fit_at(hs.Problem(decay(step), table, noise=noise, noise_model="lognormal"))

    def exact(factor=1.0):
        shared = (covariance - noise**2 * np.eye(len(TIMES))) * factor**2 + noise**2 * np.eye(len(TIMES))
        return math.log(len(TIMES)) - 2 * (multivariate_normal(mean, shared).logpdf(logs) - logs.sum())

    return fit, exact


@pytest.mark.parametrize(("noise", "step", "filtered"), [(0.05, 0.05, False), (0.05, None, False), (0.003, 0.05, True)])
def test_the_score_of_a_linear_net_is_its_closed_form(noise, step, filtered):
    fit, exact = decay_case(noise, 0.02, step)
    (row,) = hs.compare([fit], seed=1, runs=32_768)
    assert (row.filtered, row.reliable) == (filtered, True)
    assert 0 < row.error < 0.3
    assert row.monte_carlo_bic == pytest.approx(exact(), abs=4 * row.error)
    if filtered:  # these data are far out in the tails at ε/3, and the effective size says so
        assert row.scores.gentler.effective_size < 50
        assert "a few runs decide a score at ε/3" in hs.compare([fit, fit], seed=1, runs=8192).verdict
    else:
        assert row.gentler == pytest.approx(exact(1 / 3), abs=8 * row.scores.gentler.error)
    assert row.harsher == pytest.approx(exact(3), abs=8 * row.scores.harsher.error)
    assert abs(exact() - row.bic) > 8 * row.error


@pytest.mark.parametrize("noise", [0.05, 0.003])
def test_the_error_is_the_spread_over_seeds(noise):
    fit, exact = decay_case(noise, 0.02)
    rows = [hs.compare([fit], seed=seed, runs=8192)[0] for seed in range(10)]
    assert 0.5 < np.sqrt(np.mean([((row.monte_carlo_bic - exact()) / row.error) ** 2 for row in rows])) < 1.7


@pytest.mark.parametrize("step", [0.05, None])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"noise": 0.01},
        {"relative": True},
        {"relative": True, "noise_model": "lognormal"},
        {"relative": True, "noise_model": "laplace"},
        {"relative": True, "noise": "0.05 + 0.02 * x"},
        {"noise": "0.05 + 0.02 * x", "noise_model": "lognormal"},
        {"period": 12.0},
    ],
    ids=str,
)
def test_it_tends_to_bic(settings, step):
    fit = fit_at(hs.Problem(gene(step=step), measured(gene()), **settings), k=3.1)
    (row,) = hs.compare([fit], perturbation=1e-9, runs=64)
    assert row.monte_carlo_bic == pytest.approx(row.bic, abs=1e-3)


@pytest.mark.parametrize("step", [0.05, None])
def test_it_tends_to_bic_over_knockouts_and_settled_starts(step):
    data = measured(gene())
    experiments = [hs.Experiment(data), hs.Experiment(data, start="settled"), hs.Experiment(data, stop=["make"])]
    (row,) = hs.compare([fit_at(hs.Problem(gene(step=step), experiments, noise=1.0))], perturbation=1e-9, runs=64)
    assert row.monte_carlo_bic == pytest.approx(row.bic, abs=1e-3)


def test_it_tends_to_bic_on_the_clock():
    project = hs.load("examples/clock.hfpn")
    (row,) = hs.compare([fit_at(project.problem())], perturbation=1e-10, runs=64)
    assert row.monte_carlo_bic == pytest.approx(row.bic, abs=1e-3)


def test_it_prefers_the_robust_of_two_nets_that_fit_equally_well():
    """Both rest at x = 2, which attracts in one and repels in the other."""
    fragile = hs.Net("fragile", step=0.05)
    fragile.add_parameter("k", 0.5, prior=WIDE)
    fragile.add_parameter("d", 1.0, prior=WIDE)
    fragile.add_entity("x", 2.0)
    fragile.add_process("grow", rate="k * x", outputs={"x": 1})
    fragile.add_process("drain", rate="d", inputs={"x": 1})
    robust = gene("robust", k=1.0, d=0.5, start=2.0)
    data = measured(robust)
    ranking = hs.compare([fit_at(hs.Problem(net, data, noise=0.1)) for net in (fragile, robust)], seed=1)
    assert [row.name for row in ranking] == ["robust", "fragile"]
    assert ranking[0].bic == pytest.approx(ranking[1].bic)
    assert ranking[0].weight > 0.9
    assert ranking.holds
    assert not ranking.tied


def test_it_picks_the_true_one_of_nested_nets():
    assert sum(picks_the_truth(seed, starts=1, runs=512) for seed in range(100, 120)) >= 18


def test_a_stochastic_net_is_scored_with_its_own_randomness():
    net = hs.Net("deaths")
    net.add_parameter("d", 0.5, prior=WIDE)
    net.add_entity("x", 20, kind="discrete")
    net.add_process("die", rate="d * x", inputs={"x": 1}, kind="stochastic")
    table = hs.Table.from_arrays([1.0, 2.0], {"x": [14.2, 6.1]}, synthetic=True)
    (row,) = hs.compare([fit_at(hs.Problem(net, table, noise=0.5))], seed=1)
    first, second = np.ogrid[:21, :21]
    paths = binom.pmf(first, 20, math.exp(-0.5)) * binom.pmf(second, first, math.exp(-0.5))
    exact = (paths * norm.pdf(14.2, first, 0.5) * norm.pdf(6.1, second, 0.5)).sum()
    assert row.monte_carlo_bic == pytest.approx(math.log(2) - 2 * math.log(exact), abs=4 * row.error)


def test_the_published_setting_scales_all_variances_alike():
    """With additive noise the states of a linear net are jointly normal."""
    times, variance, keep = np.array([1.0, 2.0]), 1e-3, 1 - 0.2 * 0.05
    counts = np.rint(times / 0.05)
    shared = np.minimum.outer(counts, counts)
    covariance = 10 * variance * keep ** np.add.outer(counts, counts) + variance * np.eye(2)
    covariance += (
        0.1 * variance * 0.05 * keep ** np.abs(np.subtract.outer(counts, counts)) * (1 - keep ** (2 * shared))
    ) / (1 - keep**2)
    y = 5 * keep**counts + [0.1, 0.05]
    fit = fit_at(hs.Problem(decay(), hs.Table.from_arrays(times, {"x": y}, synthetic=True), noise=1.0))
    (row,) = hs.compare([fit], as_published=True, observation_variance=variance, runs=100_000)
    exact = math.log(2) - 2 * multivariate_normal(5 * keep**counts, covariance).logpdf(y)
    assert row.monte_carlo_bic == pytest.approx(exact, abs=4 * row.error)
    assert row.error < 0.02

    ranking = hs.compare([fit], as_published=True)
    assert (ranking[0].runs, ranking[0].filtered, ranking[0].reliable, ranking.holds) == (100, False, False, None)
    assert "lucky runs" in ranking.verdict


@pytest.mark.parametrize(
    ("settings", "m"), [({"noise": 0.1}, 3), ({}, 4), ({"relative": True}, 5), ({"noise": 0.1, "period": 12.0}, 3)]
)
def test_what_counts_in_the_penalties(settings, m):
    fit = fit_at(hs.Problem(repressed(), measured(gene()), **settings))
    (row,) = hs.compare([fit], runs=32)
    deviance = -2 * fit.log_likelihood
    assert (row.estimated, row.measurements) == (m, 22)
    assert (row.bic, row.aic) == pytest.approx((deviance + m * math.log(22), deviance + 2 * m))
    assert row.aicc == pytest.approx(deviance + 2 * m * 22 / (22 - m - 1))


def test_the_phase_of_a_settled_rhythm_counts():
    project = hs.load("examples/repressilator.hfpn")
    table = project.experiments[0].data
    problems = (project.problem([hs.Experiment(table, start=start)], step=0.5) for start in ("initial", "settled"))
    counts = [hs.compare([fit_at(problem)], runs=32)[0].estimated for problem in problems]
    assert counts[1] == counts[0] + 1


def test_aicc_is_undefined_with_too_few_measurements():
    data = measured(gene(), times=TIMES[:4], replicates=1)
    ranking = hs.compare([fit_at(hs.Problem(net, data, noise=0.1)) for net in (gene(), repressed())], runs=32)
    assert {row.name: row.aicc is None for row in ranking} == {"gene": False, "repressed": True}
    assert [row.aicc_weight for row in ranking] == [None, None]
