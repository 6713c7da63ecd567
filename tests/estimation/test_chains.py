"""Metropolis, Gibbs and HMC, against quadrature. All the data are synthetic."""

from threading import Event

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from hfpn_studio.estimation.chains import rounds
from hfpn_studio.estimation.chains.kernel import Kernel
from hfpn_studio.estimation.chains.mixture import Mixture
from tests.estimation import exact

METHODS = ["metropolis", "gibbs", "hmc"]
SHARES = (np.arange(1500) + 0.5) / 1500


def static(formula, measured, noise, **priors):
    """A problem whose prediction is a formula of the unknowns."""
    net = hs.Net("static", step=0.5)
    net.add_entity("x", 1.0)
    net.add_process("rest", rate="0 * x", inputs={"x": 1})
    for name, prior in priors.items():
        net.add_parameter(name, 1.0, prior=prior)
    table = hs.Table.from_arrays([1.0], {"y": [measured]}, synthetic=True)
    return hs.Problem(net, table, {"y": formula}, noise=noise)


def by_quadrature(problem, log_likelihood, **priors):
    grids = dict(zip(priors, np.meshgrid(*(prior.ppf(SHARES) for prior in priors.values())), strict=True))
    return exact.Exact(problem, *exact.moments(grids, log_likelihood(**grids)))


def two_modes():
    problem = static("(a - 2)^2", 1.0, 0.03, a=hs.LogNormal(1.0, 1.0))
    return by_quadrature(problem, lambda a: stats.norm.logpdf(1.0, (a - 2) ** 2, 0.03), a=stats.lognorm(1.0))


@pytest.fixture
def no_leaps(monkeypatch):
    """Leaves each kind of step to do all the work."""
    monkeypatch.setattr(Kernel, "leap", lambda self, chains: None)


@pytest.mark.parametrize("method", METHODS)
def test_each_kind_of_step_is_right_by_itself(method, no_leaps):
    exact.assert_matches(hs.sample(exact.curved().problem, method=method), exact.curved())


@pytest.mark.parametrize("method", ["metropolis", "gibbs"])
def test_separate_modes_get_their_weights(method):
    exact.assert_matches(hs.sample(two_modes().problem, method=method), two_modes())


@pytest.mark.parametrize("method", METHODS)
def test_chains_that_keep_to_their_modes_are_not_trusted(method, no_leaps):
    with pytest.warns(hs.HfpnWarning, match="have not mixed"):
        posterior = hs.sample(two_modes().problem, method=method, draws=30, warmup=10)
    assert posterior.r_hat > 1.1


def test_a_start_in_one_mode_does_not_hide_the_other():
    problem = two_modes().problem
    with pytest.warns(hs.HfpnWarning, match="missed a region .* a is about"):
        posterior = hs.sample(problem, method="metropolis", start=hs.fit(problem, starts=2))
    assert posterior.r_hat < 1.02


def test_a_curved_ridge():
    problem, prior = static("a * b", 3.0, 0.1, a=hs.Uniform(0.5, 5), b=hs.Uniform(0.5, 5)), stats.uniform(0.5, 4.5)
    truth = by_quadrature(problem, lambda a, b: stats.norm.logpdf(3.0, a * b, 0.1), a=prior, b=prior)
    exact.assert_matches(hs.sample(problem, method="metropolis"), truth)


def test_a_funnel_is_followed_into_its_neck():
    problem = static("a", 1.2, "s", a=hs.Uniform(0.1, 3), s=hs.LogUniform(0.005, 1))
    priors = {"a": stats.uniform(0.1, 2.9), "s": stats.loguniform(0.005, 1)}
    truth = by_quadrature(problem, lambda a, s: stats.norm.logpdf(1.2, a, s), **priors)
    exact.assert_matches(hs.sample(problem, method="gibbs"), truth)


def test_gibbs_draws_a_truncated_conditional_exactly(no_leaps):
    posterior = hs.sample(static("2 * a", 2.2, 0.6, a=hs.Uniform(1, 4)), method="gibbs")
    assert "exact conditionals: a" in posterior.sample.notes[0] and "100% of moves" in posterior.sample.notes[1]
    assert stats.kstest(posterior["a"], stats.truncnorm(-1 / 3, 29 / 3, 1.1, 0.3).cdf).pvalue > 1e-3


def test_hmc_accepts_on_the_hard_switch(no_leaps):
    """y counts the steps on which x is above s, so the likelihood is a staircase in s."""
    net = hs.Net("switch", step=0.25)
    net.add_parameter("s", 2.0, prior=hs.LogNormal(2.0, 0.4))
    net.add_entity("x", 0.0)
    net.add_entity("y", 0.0)
    net.add_process("rise", rate=1, outputs={"x": 1})
    net.add_process("count", rate=1, outputs={"y": 1}, activators={"x": "s"})
    problem = hs.Problem(net, hs.Table.from_arrays([5.0], {"y": [2.6]}, synthetic=True), noise=0.2)

    def log_likelihood(s):
        return stats.norm.logpdf(2.6, 0.25 * (0.25 * np.arange(20) > s[:, None]).sum(axis=1), 0.2)

    truth = by_quadrature(problem, log_likelihood, s=stats.lognorm(0.4, scale=2.0))
    exact.assert_matches(hs.sample(problem, method="hmc", draws=100), truth)


def test_hmc_refuses_a_random_net():
    with pytest.raises(hs.HfpnError, match="needs the gradient"):
        hs.sample(exact.counted().problem, method="hmc")


def test_chains_start_at_a_fit_or_a_posterior():
    truth = exact.curved()
    first = hs.sample(truth.problem, method="metropolis", start=hs.fit(truth.problem, starts=2))
    exact.assert_matches(first, truth)
    assert "says nothing of modes elsewhere" in first.summary()
    exact.assert_matches(hs.sample(truth.problem, method="gibbs", start=first), truth)
    with pytest.raises(hs.HfpnError, match=r"other unknowns .* d"):
        hs.sample(exact.linear(0).exact.problem, method="metropolis", start=first)


@pytest.mark.filterwarnings("ignore::hfpn_studio.HfpnWarning")
@pytest.mark.parametrize(
    ("method", "case"), [*((method, exact.curved) for method in METHODS), ("metropolis", exact.counted)]
)
def test_a_resumed_run_equals_an_uninterrupted_one(method, case, tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "_BLOCK_SECONDS", 0.002)
    monkeypatch.setattr("hfpn_studio.runner.POLL_SECONDS", 1e-4)
    problem, options, cancel = case().problem, {"method": method, "chains": 8, "warmup": 40, "draws": 60}, Event()

    def watch(progress):
        if progress.fraction > 0.55:
            cancel.set()

    stopped = hs.sample(problem, checkpoint=tmp_path / "kept", progress=watch, cancel=cancel, **options)
    assert stopped.stopped and not stopped.reliable and (tmp_path / "kept").exists()
    resumed = hs.sample(problem, checkpoint=tmp_path / "kept", workers=1, **options)
    assert np.array_equal(resumed.draws, hs.sample(problem, workers=3, **options).draws)


def test_long_chains_are_thinned(monkeypatch):
    monkeypatch.setattr(rounds, "_KEPT_DRAWS", 1024)
    posterior = hs.sample(exact.curved().problem, method="metropolis", chains=8, draws=2560)
    assert len(posterior.draws) == 1024
    exact.assert_matches(posterior, exact.curved())


def test_the_budget_ends_a_run_that_does_not_mix(no_leaps, monkeypatch):
    monkeypatch.setattr(rounds, "BUDGET_SECONDS", 0.3)
    problem = static("abs(log(a))", 1.0, 1e-4, a=hs.LogNormal(1.0, 1.0))
    with pytest.warns(hs.HfpnWarning, match="have not mixed"):
        assert "budget is spent" in hs.sample(problem, method="metropolis").summary()


def test_the_effective_size_is_that_of_an_autoregression():
    noise = np.random.default_rng(0).normal(size=(2000, 16, 1))
    for index in range(1, len(noise)):
        noise[index] = 0.8 * noise[index - 1] + 0.6 * noise[index]
    size, r_hat = rounds.diagnose(noise)
    assert size == pytest.approx(32_000 * 0.2 / 1.8, rel=0.15) and r_hat < 1.01
    assert rounds.diagnose(noise * np.repeat([1, 4], 8)[:, None])[1] > 1.1


def test_a_mixture_draws_from_its_own_density():
    generator = np.random.default_rng(0)
    u = generator.normal(size=(2000, 2))
    mixture = Mixture.fitted(u + np.square(u[:, ::-1]) * [0.3, 0])
    drawn = mixture.draw(100_000, generator)
    weights = np.exp(mixture.log_weights(drawn))
    assert np.cov(drawn.T, aweights=weights) == pytest.approx(np.eye(2), abs=0.03)


@pytest.mark.parametrize("method", ["metropolis", "gibbs"])
def test_chains_reach_the_tail_of_a_ridge_along_which_a_sum_of_rates_is_fixed(method):
    """Synthetic data. In the samplers' coordinates the ridge is long and straight, and its last tenth bends away."""
    net = hs.Net(step=1)
    net.add_parameter("a", 0.5, prior=hs.LogUniform(1e-8, 10))
    net.add_parameter("b", 1, prior=hs.Uniform(0, 10))
    for name, rate in {"both": "a + b", "one": "a"}.items():
        net.add_entity(name, 1)
        net.add_process(f"make_{name}", rate=rate, outputs={name: 1})
    table = hs.Table.from_arrays([1], {"both": [3.0], "one": [0.9]})
    problem = hs.Problem(net, table, {name: name for name in net.entities}, noise={"both": 1e-3, "one": 0.1})
    a = np.geomspace(1e-8, 1.9, 100_001)
    expected = np.average(a, weights=np.exp(-0.5 * np.square((a + 0.1) / 0.1)))
    means = [hs.sample(problem, method=method, seed=seed).mean("a") for seed in (1, 3)]
    assert means == pytest.approx([expected] * 2, rel=0.2)
