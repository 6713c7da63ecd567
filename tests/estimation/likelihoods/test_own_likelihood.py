"""A likelihood that the user writes, against closed forms and against the built-in normal one."""

import functools
import math
import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import gammaln, xlogy

import hfpn_studio as hs
from hfpn_studio.estimation.likelihoods.function_identity import identity_of
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from hfpn_studio.figures.gallery import views_of

TIMES = np.arange(1.0, 13.0)
COUNTS = np.random.default_rng(1).poisson(3 * TIMES[:, None], (12, 2))
WAITS = np.random.default_rng(2).exponential(1 / 3, 30)
RATE = COUNTS.sum() / (2 * TIMES.sum())


def source(name="source"):
    """X = k t, with a prior that is flat in log k."""
    net = hs.Net(name)
    net.add_parameter("k", 1.0, prior=hs.LogUniform(0.01, 100))
    net.add_entity("X", 0.0)
    net.add_process("make", rate="k", outputs={"X": 1})
    return net


def poisson(run, data):
    return xlogy(data["X"], run["X"]) - run["X"] - gammaln(data["X"] + 1)


def counted(likelihood=poisson, **options):
    return hs.Problem(source(), hs.Table.from_arrays(TIMES, {"X": COUNTS}), likelihood=likelihood, **options)


def at_random():
    problem = counted()
    problem.net.edit("X", kind="discrete")
    problem.net.edit("make", kind="stochastic")
    return problem


def waiting():
    """Each cell waits from time 0, at the hazard k, whose integral is X."""

    def density(run, data):
        return np.log(run["event"]) - run["X"]

    return hs.Problem(source(), hs.Table.from_arrays(WAITS, {"event": np.ones(30)}), {"event": "k"}, likelihood=density)


def decay(**options):
    net = hs.Net("decay")
    net.add_parameter("d", 0.5, prior=hs.LogNormal(0.5, 1))
    net.add_entity("X", 5.0, prior=hs.LogNormal(5, 1))
    net.add_process("decay", rate="d * X", inputs={"X": 1})
    values = 8 * np.exp(-0.25 * TIMES[:, None]) + np.random.default_rng(3).normal(0, 0.2, (12, 2))
    return hs.Problem(net, hs.Table.from_arrays(TIMES, {"X": values}), **options)


def normal(run, data):
    return stats.norm.logpdf(data["X"], run["X"], 0.2)


@pytest.fixture(scope="module")
def fit():
    return hs.fit(counted(), starts=8)


def test_the_log_likelihood_is_that_of_poisson_counts():
    expected = stats.poisson.logpmf(COUNTS, 2.5 * TIMES[:, None]).sum()
    assert counted().log_likelihood({"k": 2.5}) == pytest.approx(expected)
    assert counted(lambda run, data: poisson(run, data).sum(axis=1)).log_likelihood({"k": 2.5}) == pytest.approx(
        expected
    )


def test_the_default_fit_finds_the_poisson_rate_and_its_error(fit):
    assert fit.options.method == "gradient" and fit.converged
    assert fit.values["k"] == pytest.approx(RATE, rel=1e-5)
    assert fit.errors["k"] == pytest.approx(RATE / math.sqrt(COUNTS.sum()), rel=2e-3)


@pytest.mark.parametrize(
    "method", ["simplex", "annealing", "genetic", "differential-evolution", "cma-es", "grid", "random", "importance"]
)
def test_every_optimiser_without_derivatives_finds_it(method):
    brief = {"grid": {"levels": 500}, "random": {"points": 2000}}.get(method, {"iterations": 40, "starts": 2})
    found = hs.fit(counted(), method=method, refine=False, **brief)
    assert found.values["k"] == pytest.approx(RATE, rel=0.02)


def test_it_equals_the_built_in_normal_likelihood_throughout():
    own, built_in = decay(likelihood=normal), decay(noise=0.2)
    assert own.log_likelihood() == pytest.approx(built_in.log_likelihood(), rel=1e-12)
    fits = [hs.fit(problem, starts=8) for problem in (own, built_in)]
    assert fits[0].values == pytest.approx(fits[1].values, rel=1e-3)
    assert fits[0].errors == pytest.approx(fits[1].errors, rel=0.03)
    ranking = hs.compare(fits, runs=2048)
    for score in ("bic", "aic", "aicc", "monte_carlo_bic", "harsher"):
        assert getattr(ranking[0], score) == pytest.approx(getattr(ranking[1], score), abs=0.02)
    assert ranking[0].monte_carlo_bic > ranking[0].bic + 0.3
    assert "differ in their likelihoods" in ranking.summary()


@pytest.mark.parametrize(
    "options",
    [
        {"method": "smc"},
        {"method": "particle-filter", "particles": 100_000},
        {"method": "metropolis"},
        {"method": "gibbs"},
    ],
    ids=lambda options: options["method"],
)
def test_exponential_waiting_times_have_their_conjugate_posterior(options):
    posterior, exact = hs.sample(waiting(), seed=1, **options), stats.gamma(30, scale=1 / WAITS.sum())
    assert posterior.mean("k") == pytest.approx(exact.mean(), rel=0.02)
    assert posterior.interval("k") == pytest.approx(exact.interval(0.9), rel=0.05)
    if options["method"] in ("smc", "particle-filter"):
        evidence = gammaln(30) - 30 * math.log(WAITS.sum()) - math.log(math.log(1e4))
        assert posterior.log_evidence == pytest.approx(evidence, abs=0.1)
    assert "bands hold" not in posterior.summary()


def test_the_integral_of_a_hazard_is_not_perturbed():
    """With noise of its own, the lucky runs would score better than the maximum of the likelihood."""
    row = hs.compare([hs.fit(waiting(), starts=4)], runs=2048)[0]
    assert row.bic == pytest.approx(math.log(30) - 2 * (30 * math.log(30 / WAITS.sum()) - 30), abs=1e-4)
    assert row.harsher == pytest.approx(row.bic, abs=1e-4)


def test_the_monte_carlo_bic_of_a_random_net_averages_the_likelihood_over_its_runs():
    problem = hs.Problem(at_random().net, hs.Table.from_arrays([2], {"X": [5]}), likelihood=poisson)
    found, made = hs.fit(problem, starts=4), np.arange(60)
    mean = stats.poisson.pmf(made, 2 * found.values["k"]) @ stats.poisson.pmf(5, made)
    assert hs.compare([found], runs=8192)[0].monte_carlo_bic == pytest.approx(-2 * math.log(mean), abs=0.05)


def test_other_columns_are_read_but_are_not_measurements():
    ended, seen = np.minimum(WAITS, 0.5), WAITS < 0.5
    table = hs.Table.from_arrays(ended, {"ended": np.ones(30), "seen": seen})

    def censored(run, data):
        return data["seen"] * np.log(run["k"]) - run["k"] * data.times

    problem = hs.Problem(source(), table, {"ended": "k"}, likelihood=censored)
    found = hs.fit(problem, starts=4)
    assert found.values["k"] == pytest.approx(seen.sum() / ended.sum(), rel=1e-3)
    assert hs.compare([found], runs=32)[0].measurements == 30
    by_events = hs.fit(
        hs.Problem(source(), table, {"ended": "k"}, likelihood=censored, sample_size=seen.sum()), starts=4
    )
    assert hs.compare([by_events], runs=32)[0].bic == pytest.approx(math.log(seen.sum()) - 2 * found.log_likelihood)
    with pytest.raises(hs.HfpnError, match="sample size of 30"):
        hs.compare([found, by_events])
    flipped = hs.Table.from_arrays(ended, {"ended": np.ones(30), "seen": ~seen})
    other = hs.fit(hs.Problem(source(), flipped, {"ended": "k"}, likelihood=censored), starts=4)
    assert fingerprint(other.problem) != fingerprint(problem)
    with pytest.raises(hs.HfpnError, match="column 'seen'"):
        hs.compare([found, other])


def test_each_experiment_is_given_its_own_values_times_and_gaps():
    net = source()
    net.time_unit = "h"
    first = hs.Table.from_arrays([180, 120, 240, 120], {"n": [5, 2, np.nan, 3]}, time_unit="min")
    second = hs.Experiment(hs.Table.from_arrays([3], {"n": [9]}), values={"k": 4}, name="induced")
    seen = {}

    def spy(run, data):
        seen[data.experiment] = [list(own) for own in (data.times, data["n"], run["n"][0], run["k + time"][0])]
        return -run["n"]

    assert hs.Problem(net, [first, second], {"n": "2 * X"}, origin=1, likelihood=spy).log_likelihood() == pytest.approx(
        -24
    )
    assert np.allclose(seen["1"], [[2, 2, 3], [2, 3, 5], [2, 2, 4], [2, 2, 3]])
    assert np.allclose(seen["induced"], [[3], [9], [16], [6]])


def test_a_spread_that_only_the_function_reads_is_estimated():
    problem = decay(likelihood=lambda run, data: stats.laplace.logpdf(data["X"], run["X"], run["b"]))
    problem.net.add_parameter("b", 1.0, prior=hs.LogNormal(0.3, 1))
    found, series = hs.fit(problem, objective="maximum-likelihood", starts=8), problem.experiments[0].data["X"]
    times, values = series.times, series.values
    least = optimize.minimize(
        lambda p: np.abs(values - p[0] * np.exp(-p[1] * times)).mean(), [8, 0.25], method="Nelder-Mead"
    )
    assert found.values["b"] == pytest.approx(least.fun, rel=0.01)
    assert found.errors["b"] == pytest.approx(least.fun / math.sqrt(24), rel=0.05)


def test_a_net_with_a_switch_is_searched_without_derivatives():
    net = source()
    net.add_parameter("cap", 10.0, prior=hs.LogNormal(10, 1))
    net.remove("make")
    net.add_process("make", rate="k", outputs={"X": 1}, inhibitors={"X": "cap"})
    counts = np.random.default_rng(4).poisson(np.minimum(30 * TIMES, 150))
    found = hs.fit(hs.Problem(net, hs.Table.from_arrays(TIMES, {"X": counts}), step=0.01, likelihood=poisson), starts=2)
    assert found.options.method == "differential-evolution"
    assert found.values["cap"] == pytest.approx(counts[5:].mean(), rel=0.02)
    assert found.errors["cap"] == pytest.approx(math.sqrt(150 / 7.5), rel=0.3)


def test_the_phase_of_a_settled_rhythm_is_chosen_by_the_function():
    net = hs.Net()
    net.add_entity("x", 1.0, minimum=None, rate="x * (1 - x^2 - y^2) - y")
    net.add_entity("y", 0.0, minimum=None, rate="y * (1 - x^2 - y^2) + x")
    experiment = hs.Experiment(hs.Table.from_arrays(TIMES, {"x": np.cos(TIMES + 1)}), start="settled")
    opposed = hs.Problem(net, experiment, likelihood=lambda run, data: -np.square(run["x"] + data["x"]))
    assert opposed.log_likelihood() == pytest.approx(0, abs=0.01)


def test_a_run_that_fails_never_reaches_the_function():
    net = source()
    net.edit("make", rate="k * (1 + X^2)")

    def strict(run, data):
        assert np.isfinite(run["X"]).all()
        return stats.norm.logpdf(data["X"], run["X"], 0.01)

    table = hs.Table.from_arrays(TIMES, {"X": np.tan(0.1 * TIMES)})
    assert hs.fit(hs.Problem(net, table, likelihood=strict), starts=4).values["k"] == pytest.approx(0.1, rel=1e-4)


def test_nothing_is_said_or_drawn_that_needs_a_noise(fit):
    assert math.isnan(fit.r_squared) and fit.quality is None and fit.quality_by_series == {"X": None}
    assert "'poisson'" in fit.summary() and "R²" not in fit.summary() and "Noise" not in fit.summary()
    posterior, ranking = hs.sample(fit.problem, method="particle-filter", particles=50_000), hs.compare([fit], runs=32)
    assert "R²" not in ranking.summary()
    assert posterior.smoothed("X").mean == pytest.approx(RATE * TIMES, rel=0.01)
    for thing in (fit.problem, fit, posterior, ranking):
        views = views_of(thing)
        assert not {"residuals", "prior-predictive", "health"} & views.keys()
        for plot in (view.describe() for view in views.values()):
            words = " ".join([plot.title, *(own.title for own in plot.panels), *(key.label for key in plot.legend)])
            assert "R²" not in words and "measurements" not in words
    for ask in (lambda: posterior.band("X", noise=True), lambda: posterior.filtered("X"), lambda: fit.worst_series):
        with pytest.raises(hs.HfpnError, match="likelihood of its own, 'poisson'"):
            ask()


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: hs.fit(fit.problem, method="smoothness-prior"),
        lambda fit: hs.fit(fit.problem, objective="least-squares"),
        lambda fit: hs.sample(fit.problem, system_noise=0.1),
        lambda fit: hs.sample(at_random()),
        lambda fit: hs.compare([fit], cross_validation=3),
        lambda fit: hs.compare([fit], as_published=True),
        *(
            lambda fit, method=method: hs.sample(fit.problem, method=method)
            for method in ("merging-particle-filter", "hmc", "abc", "ekf", "ukf", "bootstrap")
        ),
    ],
)
def test_what_cannot_use_it_refuses(fit, call):
    with pytest.raises(hs.HfpnError, match="likelihood of its own, 'poisson'"):
        call(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"likelihood": "poisson"}, "Give a function"),
        ({"noise": 0.1}, "noise= is for"),
        ({"noise_model": "laplace"}, "noise_model= is for"),
        ({"relative": True}, "relative= is for"),
        ({"period": 24}, "period= is for"),
        ({"sample_size": 0.5}, "whole number"),
        ({"sample_size": 5, "likelihood": None}, "Give likelihood="),
    ],
)
def test_options_that_it_would_ignore_are_refused(options, message):
    with pytest.raises(hs.HfpnError, match=message):
        counted(**options)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda run, data: 1 / 0, r"failed in line \d+: ZeroDivisionError"),
        (lambda run: run, "takes 1 positional argument"),
        (lambda run, data: run["Y"], "Y"),
        (lambda run, data: data["x2"], "x2"),
        (lambda run, data: None, "returned None"),
        (lambda run, data: run["X"] > 0, "array of bool"),
        (lambda run, data: poisson(run, data).sum(), "one number"),
        (lambda run, data: poisson(run, data).sum(axis=0), r"shape \(24,\)"),
        (lambda run, data: -np.square(run["X"] - run["X"].mean()), "alone than among others"),
        (lambda run, data: np.log(run["X"] - 1e9), "NaN at time 1, where the net has k = "),
        (lambda run, data: run["X"] / 0, r"\+∞"),
        (lambda run, data: np.log(0 * run["X"]), "zero from every start"),
        (lambda run, data: data["X"].__isub__(1), "read-only"),
    ],
)
def test_a_faulty_function_is_told_clearly(function, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.fit(counted(function), starts=2)


def test_it_is_never_saved_as_another_problem(fit, tmp_path):
    project = hs.Project(source())
    for thing in (fit.problem, fit, hs.compare([fit], runs=32)):
        for name in ("a.hfpn", "a.yaml", "a.py"):
            with pytest.raises(hs.HfpnError, match="never runs code"):
                hs.save(thing, tmp_path / name)
    with pytest.raises(hs.HfpnError, match="never runs code"):
        project.keep(fit)
    assert not list(tmp_path.iterdir()) and project.net["k"].value == 1
    project.use(counted(None))
    assert project.problem(likelihood=poisson).log_likelihood() == counted().log_likelihood()


def test_a_report_names_the_function_and_holds_no_script(fit, tmp_path):
    hs.report(fit, tmp_path / "fit.html")
    hs.save(hs.compare([fit], runs=32), tmp_path / "ranking.html")
    for path in tmp_path.iterdir():
        page = path.read_text(encoding="utf-8")
        assert f"{fit.log_likelihood:.6g}" in page and "poisson" in page
        assert not any(text in page for text in ("Noise model", "import hfpn_studio", ">nan<", "Stale."))


def tempered(power):
    return lambda run, data: power * poisson(run, data)


def test_a_checkpoint_is_for_one_function_alone(tmp_path):
    cancel, how = threading.Event(), {"checkpoint": tmp_path / "kept", "method": "genetic", "starts": 2}
    assert hs.fit(counted(tempered(1.0)), cancel=cancel, watch=lambda _: cancel.set(), **how).stopped
    with pytest.raises(hs.HfpnError, match="checkpoint"):
        hs.fit(counted(tempered(0.5)), **how)
    assert hs.fit(counted(tempered(1.0)), **how).values["k"] == pytest.approx(RATE, rel=1e-4)


SCRIPT = """
import numpy as np
from scipy import stats
from scipy.stats import norm
LIMIT, SPREADS, TAIL = 1.0, np.ones(3), stats.t(4)
def inner(x): return x * 2
class Noise:
    def __init__(self, size): self.size = size
    def __call__(self, x): return x + self.size
noise = Noise(7)
def function(run, data, power=5):
    return [inner(LIMIT) for _ in {"a", "b"}], SPREADS, TAIL, norm, noise, np.log(9)
"""


def test_a_function_is_known_by_its_code_and_by_all_that_it_refers_to():
    def mark(old="", new=""):
        exec(SCRIPT.replace(old, new), names := {"__name__": "__main__"})
        return identity_of(names["function"])

    changes = {"1.0": "1.5", "ones": "zeros", "t(4)": "t(3)", "* 2": "* 3", "x + ": "x - ", "(7)": "(8)", "=5": "=6"}
    changes |= {"log(9)": "log(8)", "np.log": "np.exp", "import norm": "import cauchy as norm"}
    assert len({mark(), *map(mark, changes, changes.values())}) == 1 + len(changes)
    assert identity_of(functools.partial(tempered, 1)) != identity_of(functools.partial(tempered, 2))
    ending = (
        "from hfpn_studio.estimation.likelihoods.function_identity import identity_of; print(identity_of(function))"
    )
    assert subprocess.check_output([sys.executable, "-c", SCRIPT + ending], text=True).strip() == mark()
