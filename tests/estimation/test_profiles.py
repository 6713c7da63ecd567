"""Profiles against closed forms, and the combinations that synthetic data leave free."""

import math
import threading

import msgspec
import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import chi2

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA
from hfpn_studio.estimation.fits.search import Estimate, Search
from hfpn_studio.estimation.fits.standard_errors import estimates_at
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.estimation.profiles.records import Combination, Profiling
from hfpn_studio.estimation.profiles.result import Profiles
from hfpn_studio.estimation.profiles.words import formula
from hfpn_studio.figures.analyses.profiles import describe_trade_offs

TIMES = np.linspace(0.5, 6, 12)
NOISE = np.random.default_rng(4).normal(size=len(TIMES))
Q = chi2.ppf(0.95, 1)


def near(problem, **values):
    """A fit that only says where to begin."""
    estimates = {name: Estimate(values.get(name) or problem.net[name].value, 1.0) for name in problem.unknowns}
    return hs.Fit(problem, Search(FitOptions(), estimates, (0.0,), 0.0))


def table(values):
    return hs.Table.from_arrays(TIMES, {"x": values}, synthetic=True)


def decay(rate, values, prior=None, make=None, start=None, step=None):
    net = hs.Net("decay", step=step)
    for name, value in values.items():
        net.add_parameter(name, value, prior=prior or hs.LogNormal(1.0, 1.0))
    net.add_entity("x", 5.0, prior=start)
    net.add_process("lose", rate=f"({rate}) * x", inputs={"x": 1})
    if make:
        net.add_process("make", rate=make, outputs={"x": 1})
    return net


DECAYING = 5 * np.exp(-0.5 * TIMES) + 0.1 * NOISE


def rate_and_error():
    """Of the decay, by least squares on its closed form."""
    rate = minimize_scalar(lambda k: np.square(5 * np.exp(-k * TIMES) - DECAYING).sum(), (0.3, 0.7), tol=1e-12).x
    return rate, 0.1 / np.linalg.norm(5 * TIMES * np.exp(-rate * TIMES))


def line(noise, prior=None):
    net = hs.Net("line", step=0.5)
    net.add_parameter("slope", 1.0, prior=prior or hs.Uniform(-50, 50))
    net.add_entity("x", 10.0, prior=hs.LogNormal(1.0, 2.0))
    net.add_process("grow", rate="slope", outputs={"x": 1})
    measured = 10 - 0.4 * TIMES + 0.3 * NOISE
    design = np.column_stack([TIMES, np.ones(len(TIMES))])
    best, (squares,), *_ = np.linalg.lstsq(design, measured)
    problem = hs.Problem(net, table(measured), noise=noise)
    return near(problem), best, np.diag(np.linalg.inv(design.T @ design)), squares


@pytest.mark.parametrize("level", [0.68, 0.95])
def test_a_line_with_known_noise_has_parabolas(level):
    fit, best, variances, _ = line(0.3)
    profiles = hs.profile(fit, level=level)
    for own, centre, error in zip(profiles, best, 0.3 * np.sqrt(variances), strict=True):
        half = error * math.sqrt(chi2.ppf(level, 1))
        assert own.interval == pytest.approx((centre - half, centre + half), abs=2e-3 * half)
        assert own.rises == pytest.approx(np.square((own.values - centre) / error), abs=2e-3)
    assert profiles.verdict == "The data determine both unknowns."


def test_unknown_noise_is_profiled_out():
    fit, best, variances, squares = line(None)
    for own, centre, variance in zip(hs.profile(fit), best, variances, strict=True):
        expected = len(TIMES) * np.log1p(np.square(own.values - centre) / (variance * squares))
        assert own.rises == pytest.approx(expected, abs=3e-3)
        half = math.sqrt(variance * squares * math.expm1(Q / len(TIMES)))
        assert own.interval == pytest.approx((centre - half, centre + half), abs=3e-3 * half)


def test_a_prior_counts_only_when_asked_for():
    fit, best, variances, _ = line(0.3, hs.BoundedNormal(-0.3, 0.02, -50, 50))
    variance = 0.09 * variances[0]
    assert np.mean(hs.profile(fit, "slope").interval("slope")) == pytest.approx(best[0], abs=1e-3)
    both = 1 / (1 / variance + 1 / 0.02**2)
    centre, half = both * (best[0] / variance - 0.3 / 0.02**2), math.sqrt(Q * both)
    found = hs.profile(fit, "slope", priors=True)
    assert found.interval("slope") == pytest.approx((centre - half, centre + half), abs=1e-4)


def test_a_decay_rate_with_its_scale_profiled_out():
    def squares(k):
        shape = np.exp(-k * TIMES)
        return (DECAYING @ DECAYING - (shape @ DECAYING) ** 2 / (shape @ shape)) / 0.1**2

    best = minimize_scalar(squares, (0.3, 0.7), tol=1e-12)
    ends = [brentq(lambda k: squares(k) - best.fun - Q, best.x, far) for far in (0.1, 2)]
    profiles = hs.profile(near(hs.Problem(decay("k", {"k": 1.0}), table(DECAYING), noise=0.1, relative=True)))
    assert profiles.interval("k") == pytest.approx(ends, rel=1e-4)
    assert profiles.best["k"] == pytest.approx(best.x, rel=1e-4)


@pytest.mark.parametrize("prior", [hs.LogNormal(1.0, 0.2), hs.LogUniform(0.2, 3), hs.Uniform(0, 10)])
def test_a_product_is_undetermined_whatever_the_priors(prior):
    problem = hs.Problem(decay("k1 * k2", {"k1": 1.0, "k2": 0.6}, prior), table(DECAYING), noise=0.1)
    profiles, (rate, error) = hs.profile(near(problem)), rate_and_error()
    assert [own.finding for own in profiles] == ["flat", "flat"]
    assert [own.interval for own in profiles] == [(-math.inf, math.inf)] * 2
    fixed = profiles.combinations["k1 · k2"]
    assert (fixed.value, fixed.error) == pytest.approx((rate, error), rel=1e-3)
    assert f"fix only k1 · k2 = {rate:.3f} ± {error:.3f}; raising k1 and lowering k2 by the same" in profiles.verdict


@pytest.mark.parametrize(
    ("rate", "fixed"),
    [("a + b + 0 * c", "a + b"), ("a + 2 * b + c / 2", "2 a + 4 b + c"), ("a * b^2 / c", "a · b² / c")],
)
def test_sums_powers_and_groups_of_three(rate, fixed):
    net = decay(rate, {"a": 0.3, "b": 0.2, "c": 0.1})
    profiles = hs.profile(near(hs.Problem(net, table(DECAYING), noise=0.1)))
    assert [own.finding for own in profiles] == ["flat"] * 3
    ((name, found),) = profiles.combinations.items()
    assert name == fixed
    assert (found.value, found.error) == pytest.approx(np.multiply(rate_and_error(), found.terms["a"]), rel=2e-3)
    assert ("c has no effect" in profiles.verdict) == ("0 * c" in rate)


def test_a_freedom_that_is_no_product_or_sum_is_still_flat():
    net = decay("a * b + c", {"a": 0.5, "b": 0.5, "c": 0.2})
    profiles = hs.profile(near(hs.Problem(net, table(DECAYING), noise=0.1)))
    assert [own.finding for own in profiles] == ["flat"] * 3
    assert "at most one combination of the 3 values a, b and c" in profiles.verdict


def test_arbitrary_units_leave_a_ratio():
    net = decay("d", {"k": 1.0, "d": 0.5}, make="k", start=hs.LogNormal(5.0, 1.0))
    measured = 40 * (2 + 3 * np.exp(-0.5 * TIMES))
    profiles = hs.profile(near(hs.Problem(net, table(measured), noise=2.0, relative=True)))
    assert profiles.undetermined == ["k", "x"]
    assert profiles.combinations["k / x"].value == pytest.approx(0.2, rel=1e-3)
    assert "the ratio k / x" in profiles.verdict


@pytest.mark.parametrize("prior", [hs.LogNormal(100.0, 2.0), hs.LogUniform(1, 3000)])
def test_an_enzyme_far_from_saturation_fixes_a_ratio_and_lower_limits(prior):
    net = decay("V / (K + x)", {"V": 50.0, "K": 100.0}, prior)
    measured = 5 * np.exp(-0.5 * TIMES)
    profiles = hs.profile(near(hs.Problem(net, table(measured), noise=0.1)))
    assert [own.finding for own in profiles] == ["bounded below"] * 2
    assert profiles.combinations["V / K"].value == pytest.approx(0.5, rel=0.02)
    assert "too little" in profiles.verdict


def test_a_better_optimum_is_told_and_used():
    """The rate has a shallow local minimum at a = 1, and fits exactly at a = 2."""
    net = decay("0.5 + (a - 2)^2 * ((a - 1)^2 + 0.03) / 4", {"a": 1.0})
    profiles = hs.profile(near(hs.Problem(net, table(5 * np.exp(-0.5 * TIMES)), noise=0.1)))
    assert profiles.best["a"] == pytest.approx(2, abs=0.15)
    assert "better optimum" in profiles.verdict


def test_a_likelihood_of_ones_own():
    net = decay("k1 * k2", {"k1": 1.0, "k2": 0.6})
    problem = hs.Problem(net, table(DECAYING), likelihood=lambda run, data: -50 * (run["x"] - data["x"]) ** 2)
    fixed = hs.profile(near(problem)).combinations["k1 · k2"]
    assert (fixed.value, fixed.error) == pytest.approx(rate_and_error(), rel=0.05)


def test_a_hard_switch_on_a_grid():
    """A hidden ramp turns x on at time s / r, and x then grows at the rate k."""
    net = hs.Net("switch", step=0.01)
    for name, value in {"r": 1.0, "s": 2.2, "k": 1.0}.items():
        net.add_parameter(name, value, prior=hs.LogNormal(1.0, 1.0))
    net.add_entity("ramp", 0.0)
    net.add_entity("x", 0.0)
    net.add_process("rise", rate="r", outputs={"ramp": 1})
    net.add_process("make", rate="k", outputs={"x": 1}, activators={"ramp": "s"})
    late = TIMES[TIMES > 2.25]
    profiles = hs.profile(near(hs.Problem(net, table(np.maximum(TIMES - 2.25, 0)), noise=0.1)))
    half = 0.1 * math.sqrt(Q / np.square(late - late.mean()).sum())
    assert profiles.interval("k") == pytest.approx((1 - half, 1 + half), abs=0.1 * half)
    assert profiles.undetermined == ["r", "s"]
    assert profiles.combinations["r / s"].value == pytest.approx(1 / 2.25, rel=0.02)


def test_errors_on_a_fold_agree_with_the_profiles():
    """Two steps in a row can swap their rates, and data that are a little too sharp put both on the same value."""
    net = hs.Net("chain")
    for name in "ab":
        net.add_parameter(name, 1.0, prior=hs.LogUniform(0.01, 100))
    for name, value in {"first": 1.0, "second": 0.0, "x": 0.0}.items():
        net.add_entity(name, value)
    net.add_process("one", rate="a * first", inputs={"first": 1}, outputs={"second": 1})
    net.add_process("two", rate="b * second", inputs={"second": 1}, outputs={"x": 1})
    problem = hs.Problem(net, table(chi2.cdf(3 * TIMES, 6)), noise=0.01)
    profiles = hs.profile(near(problem))
    z = np.log(list(profiles.best.values()))
    for name, own in estimates_at(problem.free_run, None, z, z[None], np.zeros(1)).items():
        low, high = profiles.interval(name)
        assert own.determined
        assert own.error / own.value == pytest.approx(math.log(high / low) / 3.92, rel=0.2)


def test_boehm_has_seven_determined_values():
    if not (folder := REFERENCE_DATA / "petab-benchmark" / "Boehm_JProteomeRes2014").is_dir():
        pytest.skip("no reference data")
    problem = hs.load(next(folder.glob("*.yaml"))).problem()
    profiles = hs.profile(near(problem))
    assert profiles.log_likelihood == pytest.approx(-138.222, abs=1e-3)
    assert profiles.undetermined == ["k_exp_hetero", "k_imp_homo"]
    z = np.log(list(profiles.best.values()))
    for name, own in estimates_at(problem.free_run, None, z, z[None], np.zeros(1)).items():
        assert own.determined == profiles[name].determined
        if own.determined:
            low, high = profiles.interval(name)
            assert own.error / own.value == pytest.approx(math.log(high / low) / 3.92, rel=0.3)


def test_the_clock_cannot_know_the_units_of_its_proteins():
    problem = hs.load("examples/clock.hfpn").problem()
    profiles = hs.profile(hs.fit(problem, seed=1), ["t3", "d1"])
    assert [own.finding for own in profiles] == ["flat", "determined"]
    assert "Raising t3, s5, s8 and REV by the same factor changes nothing." in profiles.summary()
    assert "only as far as the search came" in profiles.verdict


def test_the_legend_of_the_trade_offs_names_every_line():
    """The window draws only the legend of the whole plot."""
    net = decay("k1 * k2", {"k1": 1.0, "k2": 0.6})
    plot = describe_trade_offs(hs.profile(near(hs.Problem(net, table(DECAYING), noise=0.1))))
    names = {(key.colour, key.dash): key.label for key in plot.legend}
    lines = [line for panel in plot.panels for line in panel.lines]
    assert {"k1", "k2"} <= {line.label for line in lines}
    assert [names[line.colour, line.dash] for line in lines] == [line.label for line in lines]


def test_stopping_resuming_and_saving(tmp_path):
    fit, cancel, path = line(0.3)[0], threading.Event(), tmp_path / "kept"
    whole = hs.profile(fit, workers=1)
    cancel.set()
    stopped = hs.profile(fit, cancel=cancel, checkpoint=path)
    assert stopped.stopped
    assert {own.finding for own in stopped} == {"unfinished"}
    assert "nothing can be concluded" in stopped.summary()
    assert hs.profile(fit, checkpoint=path, workers=2).record.curves == whole.record.curves
    for own in (whole, stopped):
        saved = msgspec.json.decode(msgspec.json.encode(own.record), type=Profiling)
        assert Profiles(fit.problem, saved).summary() == own.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unknowns": "slop"}, "Did you mean 'slope'"),
        ({"unknowns": []}, "is empty"),
        ({"level": 95}, "level=95"),
        ({"prior": True}, "no option 'prior'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.profile(line(0.3)[0], **options)


def test_formulas():
    assert formula(Combination("product", {"a": 1, "b": -1, "c": -0.5}, 1)) == "a / (b · c^0.5)"
    assert formula(Combination("sum", {"a": 1, "b": -0.25}, 1)) == "a − 0.25 b"
