"""Leaps against closed forms and exact runs."""

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from tests.simulation.ssa.nets import counted, imported
from tests.simulation.test_stochastic import assert_follows, source


def leaps(net, times, runs, **options):
    return hs.simulate(net, times=times, method="leap", runs=runs, seed=1, **options)


def test_a_large_stock_decays_with_the_binomial_mean_and_spread_and_ends_at_zero():
    runs = leaps(imported({"x": 1e12}, ("x", {"x": 1}, {})), [1e-4, 1, 28, 60], 1000)
    assert runs.method.startswith("stochastic leaping (tolerance 0.03)")
    left = np.exp(-runs.times[:2])
    np.testing.assert_allclose(runs["x"][:, :2].mean(axis=0), 1e12 * left, rtol=3e-4)
    np.testing.assert_allclose(runs["x"][:, :2].std(axis=0), np.sqrt(1e12 * left * (1 - left)), rtol=0.1)
    assert_follows(runs["x"][:, 2], stats.poisson(1e12 * np.exp(-28)))
    assert not runs["x"][:, 3].any()


def test_the_error_of_the_mean_is_of_second_order():
    net = imported({"x": 1e15}, ("1e-15 * x^2", {"x": 1}, {}))
    errors = [leaps(net, np.linspace(5, 6, 30), None, rtol=rtol) for rtol in (0.04, 0.01)]
    coarse, fine = (np.abs(run["x"] * (1 + run.times) / 1e15 - 1).mean() for run in errors)
    assert 12 < coarse / fine < 20


def test_the_spread_at_an_equilibrium_of_large_counts_is_right():
    x = leaps(imported({"x": 1e8}, (1e8, {}, {"x": 1}), ("x", {"x": 1}, {})), [6], 3000)["x"]
    assert abs(x.mean() - 1e8) < 800
    assert x.std() == pytest.approx(1e4, rel=0.06)


def test_a_scarce_gene_switches_exactly_beside_its_plentiful_product():
    net = counted(
        {"off": 1, "on": 0, "p": 0},
        ("2 * off", {"off": 1}, {"on": 1}),
        ("3 * on", {"on": 1}, {"off": 1}),
        ("1e7 * on", {}, {"p": 1}),
        ("p", {"p": 1}, {}),
    )
    runs = leaps(net, [9], 1000)
    assert (runs["on"] + runs["off"] == 1).all()
    assert_follows(runs["p"] / 1e7, stats.beta(2, 3))


def test_outputs_within_a_leap_are_those_of_a_poisson_process_and_change_nothing():
    times = np.linspace(0, 1, 41)
    n = leaps(source(400), times, 1500)["n"]
    assert_follows(np.diff(n), stats.poisson(10))
    np.testing.assert_array_equal(leaps(source(400), times[[3, 17]], 9)["n"], n[:9, [3, 17]])


def test_bounds_thresholds_and_events_hold():
    net = counted(
        {"a": 1e6, "b": 0, "c": 0},
        (1e6, {"a": 1}, {"b": 1}),
        (1e6, {}, {"c": 1}, {"inhibitors": {"c": 123_456}}),
        b={"maximum": 7e5},
    )
    net.add_entity("seen", 0, kind="generic")
    net.add_process("half", kind="generic", condition="a < 5e5", assignments={"seen": "a"})
    net.add_process("refill", kind="generic", condition="time >= 2", assignments={"a": "a + 10"})
    runs = leaps(net, [0.3, 1.999, 2], 50)
    np.testing.assert_array_equal(runs["a"] + runs["b"], np.tile([1e6, 1e6, 1e6 + 10], (50, 1)))
    assert (runs["b"][:, 1] == 7e5).all()
    np.testing.assert_allclose(runs["c"][:, 1], 123_457, rtol=2e-3)
    np.testing.assert_allclose(runs["seen"][:, 1], 5e5, rtol=1e-3)


def test_with_low_counts_every_firing_is_exact():
    net = imported({"x": 0}, (10, {}, {"x": 1}), ("x", {"x": 1}, {}))
    exact = hs.simulate(net, until=50, method="ssa", runs=20, seed=1)
    np.testing.assert_array_equal(leaps(net, exact.times, 20)["x"], exact["x"])


def test_a_net_with_flows_says_that_it_did_not_leap():
    net = source("x")
    net.add_entity("x", 20, rate="-x")
    assert "no leaps, since the net has flows" in leaps(net, [1], None).method


@pytest.mark.parametrize("rtol", [0, 0.5, "fine"])
def test_a_bad_tolerance_is_refused(rtol):
    with pytest.raises(hs.HfpnError, match="rtol"):
        leaps(source(1), [1], None, rtol=rtol)


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ({"rate": 100, "activators": {"x": 50_000}, "inhibitors": {"x": 51_000}}, 10),
        ({"rate": "100 * exp(-((x - 50000) / 300)^2)"}, 3 * np.sqrt(np.pi)),
    ],
)
def test_no_leap_passes_a_narrow_window(window, expected):
    net = hs.Net()
    net.add_entity("x", 45_000, kind="discrete")
    net.add_entity("y", 0, kind="discrete")
    net.add_process("grow", kind="stochastic", rate=1e4, outputs={"x": 1})
    net.add_process("mark", kind="stochastic", outputs={"y": 1}, **window)
    assert leaps(net, [1], 200)["y"].mean() == pytest.approx(expected, abs=0.8)
