"""Rests, formulas for values, values for single samples, noise by series and signed unknowns. Data are synthetic."""

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from hfpn_studio.estimation.derivatives.sensitivities import Sensitivities
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.particles.dynamics import Dynamics, additive_noise
from hfpn_studio.estimation.problems.free_run import Pace, Values

TIMES = np.array([0.0, 1.0, 2.0, 4.0])
Y = np.array([1.1, 1.9, 2.6, 3.3])


def gene(**priors):
    net = hs.Net("gene")
    for name, value in {"k": 2.0, "d": 0.5, "k_low": 0.5, "gain": 1.0, "sd": 0.3, "offset": 0.0}.items():
        net.add_parameter(name, value, prior=priors.get(name))
    net.add_entity("x", 0.25)
    net.add_process("make", rate="k", outputs={"x": 1}, reaction=True)
    net.add_process("lose", rate="d * x", inputs={"x": 1}, reaction=True)
    return net


def course(start, k=2.0, d=0.5):
    return k / d + (start - k / d) * np.exp(-d * TIMES)


def table(**series):
    return hs.Table.from_arrays(TIMES, series or {"x": Y}, synthetic=True)


def normal(mean, sd=0.3):
    return stats.norm.logpdf(Y, mean, sd).sum()


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"values": {"k": "k_low"}}, course(0.25, k=0.5)),
        ({"values": {"x": "2 * k / d", "d": 1}}, course(4, d=1)),
        ({"before": {}}, course(4)),
        ({"before": {"k": "k_low"}}, course(1)),
        ({"before": {"k": 1}, "stop": ["make"]}, course(2, k=0)),
        ({"before": {"k": 1}, "values": {"x": "k_low"}}, course(0.5)),
        ({"before": [{"k": 1}, {"k": 0, "d": 0}]}, course(2)),
    ],
)
def test_where_an_experiment_starts(conditions, expected):
    problem = hs.Problem(gene(), hs.Experiment(table(), **conditions), noise=0.3)
    assert problem.log_likelihood() == pytest.approx(normal(expected), rel=1e-5)


def test_values_of_single_samples():
    twice = hs.Table.from_arrays(TIMES, {"x": np.column_stack([Y, 2 * Y])}, synthetic=True)
    own = {"gain": [(time, 2, "k") for time in TIMES], "sd": [(4, 1, 0.9)]}
    problem = hs.Problem(gene(), hs.Experiment(twice, per_sample=own), {"x": "gain * x"}, noise="sd")
    expected = normal(course(0.25), [0.3, 0.3, 0.3, 0.9]) + stats.norm.logpdf(2 * Y, 2 * course(0.25), 0.3).sum()
    assert problem.log_likelihood() == pytest.approx(expected, rel=1e-5)
    first, second = problem.assess().curves
    assert second.simulated == pytest.approx(2 * first.simulated)
    assert second.data == pytest.approx(2 * Y)


def test_each_series_has_its_own_noise_model():
    models = {"a": "lognormal", "b": "laplace", "c": "log-laplace"}
    problem = hs.Problem(
        gene(), table(a=Y, b=Y, c=Y, e=Y), dict.fromkeys("abce", "x"), noise={"a": 0.3, "b": "sd", "c": 0.3, "e": "sd"},
        noise_model=models,
    )  # fmt: skip
    x, b = course(0.25), 0.3 / np.sqrt(2)
    expected = stats.lognorm.logpdf(Y, 0.3, scale=x) + stats.laplace.logpdf(Y, x, b)
    expected = (expected + stats.loglaplace.logpdf(Y, 1 / b, scale=x)).sum() + normal(x)
    assert problem.log_likelihood() == pytest.approx(expected, rel=1e-5)
    tally = Tally(problem.free_run.likelihood, np.arange(16))
    sums = tally.sums(np.tile(x, 4)[:, None], np.full((16, 1), 0.3))
    assert tally.log_likelihood(sums)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: hs.Experiment(table(), values={"k": "2 * k"}), "'k'.*in terms of itself"),
        (lambda: hs.Experiment(table(), values={"k": "k_high"}), "unknown name 'k_high'"),
        (lambda: hs.Experiment(table(), before={"kk": 1}), "'kk'"),
        (lambda: hs.Experiment(table(), before={}, start="settled"), "Leave out one"),
        (lambda: hs.Experiment(table(), before={"d": 0}), "does not come to rest"),
        (lambda: hs.Experiment(table(), per_sample={"k": [(1, 1, 2.0)]}), "'k' acts on the net's processes"),
        (lambda: hs.Experiment(table(), per_sample={"sd": [(3, 1, 2.0)]}), "no replicate 1 at time 3"),
    ],
)
def test_bad_conditions_are_named(make, words):
    with pytest.raises(hs.HfpnError, match=words):
        hs.Problem(gene(), make(), noise="sd").log_likelihood()


def test_slopes_pass_through_rests_formulas_and_samples():
    wide = hs.LogNormal(1, 1)
    net = gene(k=wide, d=wide, k_low=wide, gain=wide, sd=wide, offset=hs.Uniform(-1, 1))
    experiments = [
        hs.Experiment(table(), before={"k": "k_low"}, per_sample={"gain": [(2, 1, "3 * k_low")]}),
        hs.Experiment(table(), before={"k": "k_low"}, values={"x": "k_low + 1", "d": 0.2}),
    ]
    problem = hs.Problem(net, experiments, {"x": "gain * x + offset"}, noise="sd * (1 + x)")
    z = np.log([2, 0.5, 0.4, 1.2, 0.3, 1]) - 0.1

    def exact(z):
        k, d, low, gain, sd, offset = problem.free_run.unknowns.theta(z)
        first, second = course(low / d, k, d), course(low + 1, k, 0.2)
        gains = np.where(TIMES == 2, 3 * low, gain)
        return normal(gains * first + offset, sd * (1 + first)) + normal(gain * second + offset, sd * (1 + second))

    differences = [(exact(z + h) - exact(z - h)) / 2e-6 for h in 1e-6 * np.eye(6)]
    for step, tolerance in ((None, 1e-4), (1e-3, 1e-2)):
        value, slopes = Sensitivities(problem.free_run).gradient(z[None], Pace(step))
        assert value[0] == pytest.approx(exact(z), rel=tolerance)
        assert slopes[0] == pytest.approx(differences, rel=tolerance, abs=tolerance)


@pytest.mark.parametrize(
    ("prior", "whole"),
    [
        (hs.Uniform(-3, -1), stats.uniform(-3, 2)),
        (hs.BoundedNormal(1, 2, -1, 2), stats.norm(1, 2)),
        (hs.BoundedLaplace(-1, 0.5, -2, 3), stats.laplace(-1, 0.5)),
        (hs.BoundedLogNormal(2, 0.5, 3, 9), stats.lognorm(0.5, scale=2)),
        (hs.BoundedLogLaplace(2, 0.5, 0.1, 9, jacobian=1), stats.loglaplace(2, scale=2)),
        (hs.BoundedLogNormal(2, 0.5, 0.1, 9, jacobian=1), stats.lognorm(0.5, scale=2)),
    ],
)
def test_bounded_priors(prior, whole):
    shares, unknowns = np.array([0.02, 0.3, 0.6, 0.97]), hs.Problem(gene(offset=prior), table()).free_run.unknowns
    low, high = whole.cdf([prior.lower, prior.upper])
    theta, u, coordinates = (
        whole.ppf(low + shares * (high - low)),
        stats.norm.ppf(shares)[:, None],
        Coordinates(unknowns),
    )
    assert prior.quantile(shares) == pytest.approx(theta)
    assert coordinates.values(u).columns[0] == pytest.approx(theta)
    assert coordinates.of(theta[:, None]) == pytest.approx(u)
    assert coordinates.log_slopes(u) == pytest.approx((coordinates.z(u + 1e-6) - coordinates.z(u - 1e-6)) / 2e-6)
    of_logarithm = prior.penalty().on_log_scale and not prior.jacobian
    z, cost = unknowns.z_of(theta[:, None]), -2 * (whole.logpdf(theta) + (np.log(theta) if of_logarithm else 0))
    assert np.diff(unknowns.penalty(z)) == pytest.approx(np.diff(cost))
    slopes = (unknowns.penalty(z + 1e-6) - unknowns.penalty(z - 1e-6)) / 2e-6
    assert 2 * np.prod(unknowns.residuals(z), axis=0)[:, 0] == pytest.approx(slopes)


def test_a_negative_unknown_is_fitted_and_sampled():
    data = table(x=course(0.25) - 1.5)
    problem = hs.Problem(gene(offset=hs.Uniform(-5, 5)), data, {"x": "x + offset"}, noise=0.3)
    estimate = hs.fit(problem, starts=4).estimates["offset"]
    assert (estimate.value, estimate.error) == pytest.approx((-1.5, 0.15), abs=2e-3)
    posterior = hs.sample(problem, method="metropolis", seed=1)
    assert (posterior.mean("offset"), posterior.std("offset")) == pytest.approx((-1.5, 0.15), abs=0.02)


def test_the_engine_is_part_of_the_problem():
    net = gene()
    net.step = 0.5
    net.edit("x", value=1)
    assert hs.Problem(net, table(), noise=0.3).log_likelihood() != pytest.approx(normal(course(1)), rel=0.01)
    for method in ("ode", "ssa"):
        problem = hs.Problem(net, table(), noise=0.3, method=method)
        assert problem.log_likelihood() == pytest.approx(normal(course(1)), rel=1e-5)
        assert problem.free_run.averaged == (method == "ssa")
    with pytest.raises(hs.HfpnError, match="its own steps"):
        hs.Problem(net, table(), method="ode", step=0.1)


@pytest.fixture(scope="module")
def stiff():
    """A and B are in an equilibrium a million times faster than B's decay, so their sum decays at d / 2."""
    net = hs.Net("stiff")
    net.add_parameter("d", 1.0, prior=hs.LogNormal(1, 1))
    net.add_entity("A", 4.0, minimum=None)
    net.add_entity("B", 4.0, minimum=None)
    net.add_process("swap", rate="1e6 * (A - B)", inputs={"A": 1}, outputs={"B": 1})
    net.add_process("lose", rate="d * B", inputs={"B": 1})
    return hs.Problem(net, table(A=4 * np.exp(-0.3 * TIMES)), noise=0.05)


@pytest.mark.parametrize("method", ["smoothness-prior", "gradient", "simplex"])
def test_a_stiff_net_is_fitted(stiff, method):
    assert stiff.needs_error_control
    assert hs.fit(stiff, method=method, starts=4).values["d"] == pytest.approx(0.6, rel=1e-3)


def test_a_stiff_net_is_sampled(stiff):
    posterior, slopes = hs.sample(stiff, method="smc", particles=256, seed=1), 2 * TIMES * np.exp(-0.3 * TIMES)
    assert posterior.mean("d") == pytest.approx(0.6, abs=0.003)
    assert posterior.std("d") == pytest.approx(0.05 / np.linalg.norm(slopes), rel=0.2)


def test_noise_reaches_a_stiff_net(stiff):
    """Noise on A and B alike moves their mean by half its variance, and that decays at d / 2."""
    dynamics = Dynamics(stiff, additive_noise(stiff.free_run, 0.1))
    found = dynamics.run(0, Values(["d"], np.full((1, 2000), 0.6)), TIMES, 1).markings[:, :, 0]
    assert found.mean(axis=0) == pytest.approx(4 * np.exp(-0.3 * TIMES), abs=0.01)
    assert found.var(axis=0) == pytest.approx(0.1**2 / 2 * (1 - np.exp(-0.6 * TIMES)) / 0.6, rel=0.1)


def test_stiff_fits_are_compared(stiff):
    fit = hs.fit(stiff, starts=4)
    row = hs.compare([fit], seed=1, perturbation=1e-4, runs=512)[0]
    assert row.monte_carlo_bic == pytest.approx(row.bic, abs=0.05)


def test_descents_in_arbitrary_units_find_the_same_estimate_as_a_grid():
    net, found = gene(k=hs.LogNormal(1, 1), d=hs.LogNormal(1, 1)), []
    for method in (None, "ode"):
        found.append(hs.fit(hs.Problem(net, table(x=40 * Y), relative=True, method=method), starts=4).values)
    assert found[1] == pytest.approx(found[0], rel=0.01)
