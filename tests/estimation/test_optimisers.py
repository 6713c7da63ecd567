import threading
from functools import cache

import numpy as np
import pytest
from msgspec.structs import asdict
from scipy.optimize import least_squares, minimize

import hfpn_studio as hs
from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.estimation.fits.entry import METHODS
from hfpn_studio.estimation.optimisers.lockstep import in_lockstep
from tests.estimation import cases, exact
from tests.estimation.cases import assert_recovered, gene, relaxation

EVERY = pytest.mark.parametrize("method", METHODS)
OTHERS = [method for method in METHODS if method != "smoothness-prior"]
TIMES, STEP = np.linspace(0, 10, 21), 0.1
NOISE = np.random.default_rng(0).normal(size=(2, len(TIMES)))
Y = relaxation(TIMES) + 0.3 * NOISE[0]


def table(**series):
    return hs.Table.from_arrays(TIMES, series, synthetic=True)


def curve(z, step=STEP):
    return exact.relaxation(TIMES, *np.exp(z), step)


def estimate(fit):
    return [fit.values["k"], fit.values["d"]]


@cache
def two_series():
    """A prior that misleads, and series of unlike noise, so that the three objectives have three optima."""
    a, b = relaxation(TIMES) + 0.05 * NOISE[0], relaxation(TIMES) + 0.8 * NOISE[1]
    net = gene(step=STEP)
    net.edit("k", prior=hs.LogNormal(1.5, 0.1))

    def deviance(z):
        return len(TIMES) * (np.log(np.sum((curve(z) - a) ** 2)) + np.log(np.sum((curve(z) - b) ** 2)))

    objectives = {
        "map": lambda z: deviance(z) + ((z[0] - np.log(1.5)) / 0.1) ** 2 + (z[1] / 1.5) ** 2,
        "maximum-likelihood": deviance,
        "least-squares": lambda z: np.sum((curve(z) - a) ** 2 + (curve(z) - b) ** 2),
    }
    optima = {
        name: np.exp(minimize(f, np.log([2, 0.5]), method="Nelder-Mead", tol=1e-10).x) for name, f in objectives.items()
    }
    return hs.Problem(net, table(a=a, b=b), {"a": "x", "b": "x"}), optima


@EVERY
@pytest.mark.parametrize("objective", ["map", "maximum-likelihood", "least-squares"])
def test_each_method_reaches_the_optimum_of_each_objective(method, objective):
    problem, optima = two_series()
    fit = hs.fit(problem, method=method, objective=objective, starts=4)
    assert estimate(fit) == pytest.approx(optima[objective], rel=2e-4)
    assert fit.converged and fit.agreed == 4
    assert sum(estimate(fit) == pytest.approx(other, rel=2e-3) for other in optima.values()) == 1
    assert fit.log_likelihood == problem.log_likelihood(fit.values)


@pytest.mark.parametrize("method", OTHERS)
def test_each_method_finds_the_optimum_unaided_and_with_no_step(method):
    best = least_squares(lambda z: [*(curve(z, None) - Y) / 0.3, *z / 1.5], [0, 0])
    fit = hs.fit(hs.Problem(gene(), table(x=Y), noise=0.3), method=method, starts=2, refine=False)
    gap = np.sum((best.jac @ (np.log(estimate(fit)) - best.x)) ** 2)  # in squared standard errors
    assert gap < (4 if method in ("grid", "random") else 0.02)
    assert fit.converged == (gap < 0.25)


@pytest.mark.parametrize("method", OTHERS)
def test_wide_uniform_priors(method):
    case = cases.michaelis_menten(lambda guess: hs.Uniform(0, 30 * guess))
    assert_recovered(hs.fit(hs.Problem(case.net, case.table(0.05)), method=method, starts=4), case.truth)


@pytest.mark.parametrize("method", OTHERS)
def test_a_lone_unknown(method):
    linear = exact.linear(0).exact
    fit = hs.fit(linear.problem, method=method, starts=2)
    assert (fit.values["k"], fit.errors["k"]) == pytest.approx((linear.means["k"], linear.stds["k"]), rel=1e-4)


def test_the_gradient_finds_a_hard_threshold():
    net = gene(step=0.02)
    net.add_parameter("s", 1.0, prior=hs.LogNormal(1.0, 1.0))
    net.add_entity("y", 0.0)
    net.add_process("respond", rate=1, outputs={"y": 1}, activators={"x": "s"})
    data = table(x=relaxation(TIMES) + 0.05 * NOISE[0], y=np.maximum(0, TIMES - 2 * np.log(3.5)) + 0.05 * NOISE[1])
    fit = hs.fit(hs.Problem(net, data, noise=0.05), method="gradient", starts=8, refine=False)
    assert_recovered(fit, {"k": 2, "d": 0.5, "s": 3})


@pytest.mark.parametrize("objective", ["maximum-likelihood", "least-squares"])
def test_without_priors_the_errors_are_those_of_regression(objective):
    net = gene(step=STEP)
    net.edit("k", prior=hs.LogNormal(1.0, 0.05))
    net.add_parameter("idle", 1.0, prior=hs.LogNormal(1.0, 0.01))
    best = least_squares(lambda z: curve(z) - Y, [0, 0], xtol=1e-14)
    variances = np.diag(np.linalg.inv(best.jac.T @ best.jac)) * 2 * best.cost / (len(Y) - 2)
    fit = hs.fit(hs.Problem(net, table(x=Y)), method="gradient", objective=objective, starts=4)
    assert [fit.errors["k"], fit.errors["d"]] == pytest.approx(np.exp(best.x) * np.sqrt(variances), rel=0.01)
    assert [own.determined for own in fit.estimates.values()] == [True, True, False]
    assert fit.errors["idle"] > 50
    assert "owe much to their priors" not in fit.summary()
    assert f"Method gradient, {objective.replace('-', ' ')}" in fit.summary()


def test_the_errors_of_least_squares_allow_for_unlike_noise():
    problem, optima = two_series()
    fit, z = hs.fit(problem, objective="least-squares", starts=4), np.log(optima["least-squares"])
    slopes = np.array([(curve(z + h) - curve(z - h)) / 2e-6 for h in 1e-6 * np.eye(2)])
    # The estimate is the fit to the mean of the two series.
    variance = (fit.noise["a"] ** 2 + fit.noise["b"] ** 2) / 4 * 42 / 40
    expected = np.exp(z) * np.sqrt(np.diag(np.linalg.inv(slopes @ slopes.T)) * variance)
    assert [fit.errors["k"], fit.errors["d"]] == pytest.approx(expected, rel=0.01)


def test_least_squares_in_arbitrary_units_maximises_r_squared():
    data = table(a=1000 * Y, b=relaxation(TIMES, d=0.9) + 0.02 * NOISE[1])
    problem = hs.Problem(gene(step=STEP), data, {"a": "x", "b": "x"}, relative=True)
    fit = hs.fit(problem, method="simplex", objective="least-squares", starts=4)
    best = minimize(lambda z: -problem.assess({"k": np.exp(z[0]), "d": np.exp(z[1])}).r_squared, [0.5, -0.5], tol=1e-9)
    assert estimate(fit) == pytest.approx(np.exp(best.x), rel=1e-3)


def test_a_bound_holds_and_is_named():
    net = gene(step=STEP)
    net.edit("d", prior=hs.Uniform(0.1, 0.3))
    fit = hs.fit(hs.Problem(net, table(x=Y)), method="cma-es", objective="maximum-likelihood", starts=2)
    assert fit.values["d"] == pytest.approx(0.3) and fit.values["d"] <= 0.3
    assert "may lie beyond: d." in fit.summary()


@pytest.mark.parametrize("options", [{"method": "random", "points": 20}, {"method": "simplex", "iterations": 2}])
def test_a_search_that_has_not_converged_says_so(options):
    fit = hs.fit(hs.Problem(gene(step=STEP), table(x=Y), noise=0.01), starts=2, refine=False, **options)
    assert not fit.converged and fit.quality is None
    assert "has not converged" in fit.verdict


@EVERY
def test_a_resumed_fit_equals_an_uninterrupted_one(method, tmp_path, monkeypatch):
    problem, file, cancel = hs.Problem(gene(), table(x=Y)), tmp_path / "fit.checkpoint", threading.Event()
    options = {"method": method, "starts": 3 if method != "smoothness-prior" else 17, "seed": 5}
    options |= {"iterations": 200} if method == "annealing" else {}
    whole, put = hs.fit(problem, workers=1, **options), Checkpoint.put

    def put_and_cancel(checkpoint, key, state):
        assert key not in finished  # no finished work is done again
        finished.update([key] * (not key.startswith("group")))
        put(checkpoint, key, state)
        cancel.set()

    monkeypatch.setattr(Checkpoint, "put", put_and_cancel)
    finished, parts = set(), []
    for _ in range(100):
        cancel.clear()
        try:
            parts.append(hs.fit(problem, workers=2, cancel=cancel, checkpoint=file, **options))
        except hs.HfpnError as error:
            assert "stopped before" in str(error)
        if not file.exists():
            break
    assert len(parts) > 2 and all(part.stopped and not part.converged for part in parts[:-1])
    assert not parts[-1].stopped
    assert (parts[-1].estimates, parts[-1].search.objectives) == (whole.estimates, whole.search.objectives)


def test_a_time_limit_keeps_the_best_so_far():
    seen, problem = [], hs.Problem(gene(step=STEP), table(x=Y))
    fit = hs.fit(problem, method="random", points=1e9, time_limit=1, progress=lambda now: seen.append(now.fraction))
    assert fit.stopped and fit.r_squared > 0.8
    assert seen and seen == sorted(seen)


def test_a_fit_is_saved_with_its_method(tmp_path):
    fit = hs.fit(
        two_series()[0], method="genetic", objective="least-squares", population=16, iterations=2, refine=False
    )
    hs.save(fit, tmp_path / "fit.hfpn")
    project = hs.load(tmp_path / "fit.hfpn")
    assert project.fits[-1].search == fit.search
    assert "used all its 2 iterations" in fit.summary()
    assert hs.fit(project.problem(), **asdict(project.fit_options)).values == fit.values


def test_what_cannot_be_done_is_refused():
    net = gene(step=STEP)
    for options, words in (
        ({"method": "grid", "levels": 10**5}, "about 1e10 points"),
        ({"method": "simplex", "population": 50}, "no option 'population'"),
        ({"method": "genetic", "population": 1}, "population=1 is not allowed"),
        ({"objective": "best"}, "least-squares"),
    ):
        with pytest.raises(hs.HfpnError, match=words):
            hs.fit(hs.Problem(net, table(x=Y)), **options)
    net.edit("x", value=0.0)
    net.edit("make", rate="k / x")
    for method in OTHERS:
        with pytest.raises(hs.HfpnError, match=r"every start.*'make'"):
            hs.fit(hs.Problem(net, table(x=Y)), method=method, starts=1)
    for index in range(60):
        net.add_parameter(f"spare{index}", 1.0, prior=hs.LogNormal(1, 1))
    with pytest.raises(hs.HfpnError, match="3 levels of 62 unknowns"):
        hs.fit(hs.Problem(net, table(x=Y)), method="grid")


def test_searches_in_lockstep_share_evaluations_and_pass_on_errors():
    sizes = []

    def doubled(points):
        sizes.append(len(points))
        return 2 * points

    assert in_lockstep(lambda i, ask: sum(ask(np.array([i]))[0] for _ in range(i)), 4, doubled) == [0, 2, 8, 18]
    assert sizes == [3, 2, 1]
    with pytest.raises(ZeroDivisionError):
        in_lockstep(lambda _, ask: ask(np.ones(1)), 4, lambda _: 1 / 0)
