"""Every method of `sample`, with its default options, against posteriors that are known."""

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from hfpn_studio.estimation.sampling.entry import METHODS
from tests.estimation import cases, exact

CASES = {
    "linear": lambda: exact.linear(0).exact,
    "linear with system noise": lambda: exact.linear().exact,
    "curved": exact.curved,
    "curved with no step": lambda: exact.curved(None),
    "counted": exact.counted,
}
NOT_FOR = {"hmc": ("linear with system noise", "counted"), "bootstrap": ("linear with system noise", "counted")}
# In standard deviations, for the methods that are exact only where the posterior is normal.
BIAS = {"ekf": 0.2, "ukf": 0.2, "bootstrap": 0.1, "merging-particle-filter": 0.02}


@pytest.mark.parametrize(("method", "case"), [(m, c) for m in METHODS for c in CASES if c not in NOT_FOR.get(m, ())])
def test_mean_spread_and_evidence_are_within_monte_carlo_error(method, case):
    known = CASES[case]()
    posterior = hs.sample(known.problem, method=method, seed=1, **known.options)
    exact.assert_matches(posterior, known, bias=0.0 if case.startswith("linear") else BIAS.get(method, 0.0))


def test_the_default_finds_a_rhythms_narrow_posterior_that_no_draw_from_the_priors_comes_near():
    case = cases.hill()
    posterior = hs.sample(hs.Problem(case.net, case.table(0.05)), particles=2400, seed=1)
    assert posterior.reliable
    for name, value in case.truth.items():
        assert abs(posterior.mean(name) - value) < 4 * posterior.std(name) < 0.06 * value


def test_the_fourth_order_method_has_that_order_with_a_rate_that_depends_on_time():
    from hfpn_studio.estimation.likelihoods.target import Target
    from hfpn_studio.runner import Runner

    net = exact.gene(step=None)
    net.edit("make", rate="k * (2 + cos(time))")
    times = np.array([0.7, 2.0, 6.0])
    target = Target(hs.Problem(net, hs.Table.from_arrays(times, {"x": [1, 2, 3]}), noise=1.0), Runner())
    values = target.coordinates.values(np.zeros((1, 2)))
    k, d = values.columns[:, 0]

    def forced(t):
        return 2 * k / d + k * (d * np.cos(t) + np.sin(t)) / (1 + d * d)

    errors = []
    for target.step in (0.1 / 6, 0.05 / 6):
        errors.append(
            np.abs(target.predict(values)[0][:, 0] - forced(times) - (0.5 - forced(0)) * np.exp(-d * times)).max()
        )
    assert errors[0] / errors[1] == pytest.approx(16, rel=0.15)


@pytest.mark.parametrize("method", ["smc", "particle-filter", "metropolis"])
def test_unknown_noise_is_integrated_out_even_if_the_replicates_happen_to_agree(method, tmp_path):
    net, times = exact.gene(), np.array([1.0, 3, 6])
    net.edit("d", prior=None)
    measured = exact.relaxation(times, 2.0, 0.5)[:, None] + 0.3 * np.array([[0.9, 1.1], [-1, -0.7], [0.3, 0.5]])
    k = stats.lognorm(0.5, scale=1.5).ppf((np.arange(20_000) + 0.5) / 20_000)
    squares = np.square(measured - exact.relaxation(times[:, None], k[:, None, None], 0.5)).sum(axis=(1, 2))
    means, stds, _ = exact.moments({"k": k}, -3 * np.log(squares))
    problem = hs.Problem(net, hs.Table.from_arrays(times, {"x": measured}, synthetic=True))
    posterior = hs.sample(problem, method=method)
    assert posterior.mean("k") == pytest.approx(means["k"], abs=0.15 * stds["k"])
    assert posterior.std("k") == pytest.approx(stds["k"], rel=0.12)
    hs.save(posterior, tmp_path / "a.hfpn")
    assert hs.load(tmp_path / "a.hfpn").last_posterior().summary() == posterior.summary()


@pytest.mark.parametrize("method", ["ekf", "ukf"])
def test_a_normal_approximation_is_checked_in_the_values_own_units(method):
    net, times = exact.gene(k=hs.Uniform(0, 2)), np.arange(1.0, 9.0)
    net.edit("d", prior=None)
    table = hs.Table.from_arrays(times, {"x": exact.relaxation(times, 2.05, 0.5)}, synthetic=True)
    with pytest.warns(hs.HfpnWarning, match="approximation is poor"):
        hs.sample(hs.Problem(net, table, noise=0.3), method=method)


def test_merging_that_fills_the_gap_between_two_modes_is_not_trusted():
    net, times = exact.gene(k=hs.Uniform(0, 5)), np.arange(1.0, 9.0)
    net.edit("d", prior=None)
    net.edit("make", rate="(k - 2)^2")
    table = hs.Table.from_arrays(times, {"x": exact.relaxation(times, 1.0, 0.5)}, synthetic=True)
    with pytest.warns(hs.HfpnWarning, match="Merging makes"):
        hs.sample(hs.Problem(net, table, noise=0.1), method="merging-particle-filter")


def test_merging_that_is_biased_by_arbitrary_units_is_not_trusted():
    times = np.arange(1.0, 9.0)
    measured = 50 * (exact.relaxation(times, 2.0, 0.5) + 0.3 * np.random.default_rng(0).normal(size=8))
    problem = hs.Problem(exact.gene(), hs.Table.from_arrays(times, {"x": measured}, synthetic=True), relative=True)
    with pytest.warns(hs.HfpnWarning, match="a check moves d"):
        hs.sample(problem, method="merging-particle-filter")
