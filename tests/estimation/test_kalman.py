"""The Kalman filters against exact conditioning and quadrature. All the data are synthetic."""

from threading import Event

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from benchmarks.clock_data import GENES
from examples.clock_nets import clock
from hfpn_studio import runner
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.estimation.sampling.posterior import Posterior
from tests.estimation import cases, exact

pytestmark = pytest.mark.parametrize("method", ["ekf", "ukf"])

TIMES = np.arange(1, 25) / 2


def table(times=TIMES, replicates=1, unit=1.0, seed=0):
    errors = 0.15 * np.random.default_rng(seed).normal(size=(len(times), replicates))
    return hs.Table.from_arrays(times, {"x": unit * (cases.relaxation(times)[:, None] + errors)}, synthetic=True)


def gene():
    return exact.gene(d=hs.LogNormal(0.5, 0.5))


def by_quadrature(problem, posterior, points=25):
    """Of the problem's own likelihood, on a grid that reaches seven of the filter's standard deviations."""
    free_run = problem.for_sampling().free_run
    coordinates = Coordinates(free_run.unknowns)
    draws, size = coordinates.of(posterior.draws), len(coordinates)
    root, axis = np.linalg.cholesky(np.atleast_2d(np.cov(draws.T))), np.linspace(-7, 7, points)
    u = draws.mean(axis=0) + np.stack(np.meshgrid(*[axis] * size), axis=-1).reshape(-1, size) @ root.T
    values = coordinates.values(u)
    log_mass = stats.norm.logpdf(u).sum(axis=1) + np.log(np.linalg.det(root * (axis[1] - axis[0])))
    log_likelihood = free_run.likelihood.score(free_run.predict(values, Pace(problem.model_step))).log_likelihood
    return exact.Exact(problem, *exact.moments(dict(zip(*values, strict=True)), log_likelihood + log_mass))


def assert_band(band, means, stds, within=1e-3):
    np.testing.assert_allclose(band.mean, means, atol=within * np.max(stds))
    np.testing.assert_allclose(band.std, stds, rtol=within)


@pytest.mark.parametrize("system_noise", [0.4, 0])
def test_a_linear_net_is_exact_also_when_loaded(method, system_noise):
    linear = exact.linear(system_noise)
    posterior = hs.sample(linear.exact.problem, method=method, **linear.exact.options)
    exact.assert_matches(posterior, linear.exact)
    assert posterior.effective_size is None and posterior.log_evidence is not None
    for own, names in ((posterior, "mpk"), (Posterior(posterior.problem, posterior.sample), "m")):
        for name in names:
            assert_band(own.filtered(name), *linear.filtered[name])
            assert_band(own.smoothed(name), *linear.smoothed[name])
    means, stds = linear.smoothed["m"]
    np.testing.assert_allclose(posterior.smoothed("m").upper, means + 1.645 * stds, atol=0.05 * stds.max())
    np.testing.assert_allclose(posterior.smoothed("m^2").mean, means**2 + stds**2, rtol=1e-6)


def test_it_goes_on_with_new_measurements_or_starts_at_a_fit(method):
    whole = exact.linear(0).exact
    for start in (hs.sample(exact.linear(0, 4).exact.problem, method=method), hs.fit(whole.problem, starts=2)):
        exact.assert_matches(hs.sample(whole.problem, method=method, start=start), whole)


@pytest.mark.parametrize("known", [exact.curved, lambda: exact.curved(None), exact.counted])
def test_it_is_close_on_curved_and_counted_problems(method, known):
    exact.assert_matches(hs.sample(known().problem, method=method), known(), bias=0.2)


@pytest.mark.parametrize("case", [cases.mass_action, cases.michaelis_menten, cases.hill])
def test_wide_priors_and_unknown_noise(method, case):
    own = case()
    problem = hs.Problem(own.net, own.table(0.1), step=0.05)
    posterior = hs.sample(problem, method=method)
    exact.assert_matches(posterior, by_quadrature(problem, posterior, 13), bias=0.3)


@pytest.mark.parametrize(
    "data, settings",
    [
        (table(), {}),
        (table(np.arange(1.0, 9.0)), {}),
        (table(replicates=3), {}),
        (table(), {"period": 12, "noise": 1.0}),
        (table(replicates=2), {"noise_model": "lognormal"}),
        (table(unit=1e3), {"relative": True}),
        (table(unit=1e-3), {"relative": True, "noise_model": "lognormal"}),
        (table(), {"noise": "s * x"}),
        (table(unit=10), {"noise": "s * x", "relative": True}),
        ([hs.Experiment(table()), hs.Experiment(table(seed=1), name="b", start="estimated")], {"noise": 0.15}),
        (hs.Experiment(table(TIMES + 10), start="settled"), {"noise": 2.0}),
    ],
)
def test_each_observation_model(method, data, settings):
    net = gene()
    if isinstance(settings.get("noise"), str):
        net.add_parameter("s", 0.1, prior=hs.LogNormal(0.1, 1.0))
    problem = hs.Problem(net, data, **settings)
    posterior = hs.sample(problem, method=method)
    exact.assert_matches(posterior, by_quadrature(problem, posterior), bias=0.35)


@pytest.mark.parametrize("rate", [0.5, 200.0])
def test_states_alone_in_two_experiments_of_a_net_with_no_step(method, rate):
    """The Ornstein-Uhlenbeck process, whose covariance is known, slow and stiff."""
    net, times, spread = hs.Net("wander"), np.array([0.3, 1.0, 2.7, 3.0]), np.sqrt(2 * rate)
    net.add_entity("x", 50.0)
    net.add_process("return", rate=f"{rate} * (50 - x)", outputs={"x": 1})
    measured = 50 + np.random.default_rng(0).normal(size=(2, 4))
    problem = hs.Problem(net, [hs.Table.from_arrays(times, {"x": own}) for own in measured], noise=0.5)
    posterior = hs.sample(problem, method=method, system_noise=spread)
    prior = np.exp(-rate * np.abs(times - times[:, None])) - np.exp(-rate * (times + times[:, None]))
    total = prior + 0.25 * np.eye(4)
    gain, evidence = prior @ np.linalg.inv(total), stats.multivariate_normal(np.full(4, 50), total).logpdf(measured)
    assert posterior.reliable and posterior.log_evidence == pytest.approx(evidence.sum(), abs=5e-3)
    stds = np.sqrt(np.diag(prior - gain @ prior))
    assert_band(posterior.smoothed("x", experiment=1), 50 + gain @ (measured[1] - 50), stds, 3e-3)


def test_measurements_between_the_times_of_the_grid(method):
    """A random walk with a step of 1, read by interpolation a quarter of the way through its fourth step."""
    net = hs.Net("walk", step=1.0)
    net.add_entity("x", 50.0)
    net.add_process("drift", rate=2.0, outputs={"x": 1})
    problem = hs.Problem(net, hs.Table.from_arrays([3.25], {"x": [58.0]}), noise=0.5)
    expected = stats.norm.logpdf(58, 56.5, np.sqrt(3 + 0.25**2 + 0.5**2))
    assert hs.sample(problem, method=method, system_noise=1.0).log_evidence == pytest.approx(expected, abs=1e-6)


def test_with_no_unknowns_and_no_noise_the_evidence_is_the_likelihood(method):
    net = gene()
    for name in "kd":
        net.edit(name, prior=None)
    problem = hs.Problem(net, table(TIMES - 0.03))
    posterior = hs.sample(problem, method=method)
    assert posterior.log_evidence == pytest.approx(problem.log_likelihood(), abs=1e-4)
    np.testing.assert_allclose(posterior.filtered("x").mean, hs.simulate(net, times=TIMES - 0.03)["x"])


def test_stochastic_processes_add_their_linear_noise(method):
    """Each of 400 molecules converts on its own, so the counts are binomial, and their sum is certain."""
    net, times = hs.Net("conversion"), np.array([0.5, 1.0, 2.0])
    net.add_entity("a", 400, kind="discrete")
    net.add_entity("b", 0, kind="discrete")
    net.add_process("convert", kind="stochastic", rate="0.7 * a", inputs={"a": 1}, outputs={"b": 1})
    left = np.exp(-0.7 * times)
    posterior = hs.sample(hs.Problem(net, hs.Table.from_arrays(times, {"a": 400 * left}), noise=1e4), method=method)
    assert_band(posterior.filtered("b"), 400 * (1 - left), np.sqrt(400 * left * (1 - left)), 2e-3)
    assert posterior.smoothed("a + b").std.max() < 1e-4


@pytest.mark.parametrize("fires, system_noise", [(False, None), (True, None), (False, {"x": 1e-3})])
def test_a_threshold_is_learnt(method, fires, system_noise):
    net = hs.Net("switched", step=0.002)
    net.add_parameter("level", 1.0, prior=hs.LogNormal(2.0, 0.5))
    net.add_entity("x", 0.0)
    net.add_entity("y", 0.0)
    net.add_process("rise", rate=1.0, outputs={"x": 1})
    if fires:
        net.add_parameter("on", 0.0)
        net.add_process("open", kind="generic", condition="x > level", assignments={"on": 1})
    net.add_process("count", rate="on" if fires else "if(x > level, 1, 0)", outputs={"y": 1})
    times = np.arange(4.0, 8.0)
    problem = hs.Problem(net, hs.Table.from_arrays(times, {"y": times - 2.5}), noise=0.2)
    posterior = hs.sample(problem, method=method, system_noise=system_noise)
    # Between two measurements, the unscented filter counts the kink at a switch as system noise.
    bias = 0.15 if system_noise and method == "ukf" else 0.1
    exact.assert_matches(posterior, by_quadrature(problem, posterior, 201), bias)


def assert_distrusted(problem, reason, **options):
    with pytest.warns(hs.HfpnWarning, match=reason):
        posterior = hs.sample(problem, **options)
    assert not posterior.reliable and np.isfinite(posterior.draws).all()


@pytest.mark.parametrize("system_noise", [None, 0.05])
def test_two_modes_do_not_pass_as_one(method, system_noise):
    net = hs.Net("either", step=0.1)
    net.add_parameter("k", 1.0, prior=hs.LogNormal(1.0, 1.0))
    net.add_entity("x", 0.0)
    net.add_process("make", rate="k + 1 / k", outputs={"x": 1})
    problem = hs.Problem(net, hs.Table.from_arrays(TIMES, {"x": 4 * TIMES}), noise=0.3)
    assert_distrusted(problem, "far outside", method=method, system_noise=system_noise)


def test_data_that_the_net_does_not_explain(method):
    assert_distrusted(hs.Problem(gene(), table(), noise=0.01), "as far from the filter's predictions", method=method)


def test_noise_that_presses_on_a_bound(method):
    net = gene()
    net.add_entity("empty", 0.0)
    assert_distrusted(hs.Problem(net, table(), noise=0.15), "empty beyond its bounds", method=method, system_noise=0.1)


def test_the_clock_is_not_normal(method):
    times, generator = np.arange(0, 48, 4.0), np.random.default_rng(5)
    run = hs.simulate(clock(), times=times)
    values = {gene: run[entity] + 0.2 * generator.normal(size=12) for gene, entity in GENES.items()}
    problem = hs.Problem(clock(), hs.Table.from_arrays(times, values, synthetic=True), noise=0.2)
    assert_distrusted(problem, "far from normal", method=method)


def test_refusals_give_the_reason(method):
    with pytest.raises(hs.HfpnError, match="Laplace"):
        hs.sample(hs.Problem(gene(), table(), noise_model="laplace"), method=method)
    with pytest.raises(hs.HfpnError, match="above 0"):
        hs.sample(hs.Problem(gene(), table(), {"x": "-x"}, noise_model="lognormal"), method=method)
    net = gene()
    net.add_process("reset", kind="generic", condition="x > 3", assignments={"x": 1})
    with pytest.raises(hs.HfpnError, match="'reset' fires"):
        hs.sample(hs.Problem(net, table()), method=method, system_noise=0.1)


def test_a_cancelled_filter_resumes_to_the_same_result(method, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "POLL_SECONDS", 0.0001)
    problem, cancel, path = hs.Problem(gene(), table()), Event(), tmp_path / "filter.checkpoint"

    def progress(own):
        if own.stage == "filtering" and own.fraction > 0:
            cancel.set()

    assert_distrusted(problem, "stopped early", method=method, progress=progress, cancel=cancel, checkpoint=path)
    assert path.exists()
    resumed = hs.sample(problem, method=method, checkpoint=path, workers=2)
    assert resumed.sample.draws == hs.sample(problem, method=method, workers=1).sample.draws and not path.exists()
