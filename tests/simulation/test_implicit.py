"""The implicit solver: its order, its tolerances, its sparse algebra, and stiff nets that switch, fire and slide."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import expm

import hfpn_studio as hs
from hfpn_studio.compiler import elimination
from hfpn_studio.simulation.ode import programs
from tests.simulation.test_adaptive import assert_near, flows, rules


def steps_of(run):
    return run._outcome.steps


def stiffened(net):
    """With an exchange beside it that no explicit method could afford."""
    net.add_entity("bound", 1)
    net.add_entity("free", 0)
    net.add_process("release", rate="1e9 * bound", inputs={"bound": 1}, outputs={"free": 1})
    net.add_process("binding", rate="1e9 * free", inputs={"free": 1}, outputs={"bound": 1})
    return net


def test_the_error_falls_as_the_sixth_power_of_the_steps():
    net = rules(None, x=(4, "y - 3"), y=(3, "3 - x"))
    runs = [hs.simulate(net, until=200, rtol=rtol) for rtol in (1e-6, 1e-8, 1e-10, 1e-12)]
    errors = [np.abs(run["x"] - 3 - np.cos(run.times)).max() for run in runs]
    order = -np.polyfit(np.log([*map(steps_of, runs)]), np.log(errors), 1)[0]
    assert order == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize("stiffness", [1, 1e4, 1e12])
def test_stiffness_costs_no_steps(stiffness):
    """The equation of Prothero and Robinson."""
    run = hs.simulate(rules(x=(2, f"cos(time) - {stiffness} * (x - 2 - sin(time))")), until=20)
    assert_near(run["x"], 2 + np.sin(run.times), 1e-8)
    assert steps_of(run) < 800


def test_van_der_pols_oscillator_as_the_ivp_test_set_has_it():
    run = hs.simulate(rules(None, x=(2, "y"), y=(0, "1e6 * ((1 - x^2) * y - x)")), times=[2])
    assert (run["x"][0], run["y"][0]) == pytest.approx((1.706167732170483, -0.8928097010247975), rel=1e-7)


def test_an_atol_shrinks_with_small_units():
    net = flows({"a": 1e-18, "b": 0}, ("a", "a", "b"), ("2 * b", "b", ""))
    run = hs.simulate(net, until=5, rtol=1e-8, atol=1e-12)
    assert_near(run["b"], 1e-18 * (np.exp(-run.times) - np.exp(-2 * run.times)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rtol": 0}, "rtol=0 is not allowed"),
        ({"rtol": 2}, "below 1"),
        ({"atol": -1}, "atol=-1 is not allowed"),
        ({"atol": "small"}, "atol='small' is not allowed"),
        ({"rtol": 1e-6, "step": 0.1}, "this run has a step"),
    ],
)
def test_tolerances_that_are_not_allowed(options, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.simulate(rules(x=(1, "-x")), until=1, **options)


def test_regrowth_after_a_fall_by_forty_orders_of_magnitude():
    run = hs.simulate(rules(x=(1, "x * (time - 14)")), until=28)
    np.testing.assert_allclose(run["x"], np.exp(run.times**2 / 2 - 14 * run.times), rtol=1e-3)


@pytest.mark.parametrize("rtol", [1e-2, 1e-4])
@pytest.mark.parametrize("rate", ["x^2", "1 / (1.1 - time)"])
def test_a_loose_tolerance_does_not_pass_a_pole(rate, rtol):
    with pytest.raises(hs.HfpnError, match="non-finite"):
        hs.simulate(rules(None, x=(1, rate)), until=3, rtol=rtol)


@pytest.mark.parametrize(
    ("entities", "area"),
    [({"x": (0, "max(time - 4.5, 0)^3")}, 0.5**4 / 4), ({"x": (0, "1e30 * max(y - 4.5, 0)"), "y": (1, "y")}, None)],
)
def test_a_state_that_starts_from_nothing_late_in_the_run(entities, area):
    area = area or 1e30 * (math.exp(5) - 4.5 - 4.5 * (5 - math.log(4.5)))
    assert hs.simulate(rules(**entities), times=[5])["x"][0] == pytest.approx(area, rel=1e-6)


def test_a_root_of_what_decays_to_nothing_with_no_minimum():
    run = hs.simulate(rules(None, a=(1, "-a"), x=(0, "a^1.5")), times=[1e4], rtol=1e-6, atol=1e-9)
    assert run["x"][0] == pytest.approx(1 / 1.5, rel=1e-5)


@pytest.mark.parametrize(
    ("rate", "area"),
    [
        ("1 / (1 + exp(1000 * (503 - time))) - 1 / (1 + exp(1000 * (503.1 - time)))", 0.1),
        ("exp(-((clock - 503) / 0.01)^2)", 0.01 * math.sqrt(math.pi)),
        ("if(time < 4, sqrt(4 - time), 0)", 16 / 3),
    ],
)
def test_smooth_pulses(rate, area):
    assert hs.simulate(rules(x=(0, rate), clock=(0, 1)), times=[1000])["x"][0] == pytest.approx(area, rel=1e-6)


@pytest.mark.parametrize("way", ["unrolled", "on a tape", "too dense"])
def test_a_tangled_linear_net_against_its_matrix_exponential(way, monkeypatch):
    monkeypatch.setattr(programs, "MOST_UNROLLED", 10**6 * (way == "unrolled"))
    monkeypatch.setattr(elimination, "MOST_STEPS", 10**6 * (way != "too dense"))
    random, size = np.random.default_rng(len(way)), 11
    links = [(*random.choice(size, 2, replace=False), 10 ** random.uniform(-1, 2)) for _ in range(3 * size)]
    net = flows(
        {f"x{i}": i % 3 for i in range(size)}, *((f"{k} * pace * x{i}", [f"x{i}"], [f"x{j}"]) for i, j, k in links)
    )
    net.add_parameter("pace", 1)
    matrix = np.zeros((size, size))
    for i, j, k in links:
        matrix[[i, j], i] += -k, k
    run, runs = (hs.simulate(net, times=[0.01, 0.1, 3], values={"pace": pace}) for pace in (1, [2, 1]))
    assert_near(
        [run[name] for name in run], np.transpose([expm(matrix * t) @ (np.arange(size) % 3) for t in run.times])
    )
    np.testing.assert_array_equal(runs["x3"][1], run["x3"])


def test_members_that_halt_and_slide_at_their_own_times_match_single_runs():
    net = flows({"x": 1, "y": 0}, ("k * (1 + light)", "x", "y"), (1, "", "x"), ("y", "y", ""))
    net.add_parameter("k", 1)
    net.add_signal("light", hs.LightDark("k", 3))
    net.add_process("skim", kind="generic", condition="y > 0.3", delay="k", assignments={"y": 0.1})
    rates = np.linspace(0.2, 1.4, 11)
    runs = hs.simulate(net, until=10, values={"k": rates})
    np.testing.assert_array_equal(runs["y"], [hs.simulate(net, until=10, values={"k": k})["y"] for k in rates])


def test_outputs_do_not_change_the_steps():
    net = rules(x=(10, "x * (1.1 - 0.4 * y)"), y=(5, "y * (0.1 * x - 0.4)"))
    dense = hs.simulate(net, until=50)
    np.testing.assert_array_equal(hs.simulate(net, times=dense.times[[7, 500, -1]])["x"], dense["x"][[7, 500, -1]])


@pytest.mark.parametrize(
    ("net", "expected"),
    [
        (flows({"x": 3.3, "y": 0}, (1, "", "x"), (1, "x", "y"), (3, "x", ""), x={"minimum": 0.3}), 3.25),
        (flows({"x": 0, "y": 0}, (2, "", "x"), ("x", "x", "y"), x={"maximum": 1}), 9 + math.log(2)),
        (flows(dict.fromkeys("aby", 0), (1, "", "a"), (0.2, "", "b"), (4, "ab", ""), (2, "a", "y")), 8),
        (flows({"x": 0, "y": 0}, (1, "", "x"), (3, "x", "y", {"activators": {"x": 0}})), 10),
        (flows({"x": 0, "y": 0}, (1, "", "x", {"inhibitors": {"x": 1}}), ("x / 2", "x", "y")), 4 + math.log(2)),
    ],
)
def test_a_stiff_net_slides(net, expected):
    run = hs.simulate(stiffened(net), times=[10])
    assert run["y"][0] == pytest.approx(expected, rel=1e-5)
    assert steps_of(run) < 5000


def test_a_stiff_net_fires_at_exact_random_times():
    net = stiffened(rules(protein=(0, "gene - protein")))
    net.add_entity("gene", 0, kind="discrete")
    net.add_process("on", kind="stochastic", rate="4 * free * (1 - gene)", outputs={"gene": 1})
    net.add_process("off", kind="stochastic", rate="3 * gene", inputs={"gene": 1})
    runs = hs.simulate(net, times=[10], runs=1000, seed=1)
    assert stats.kstest(runs["protein"][:, 0], stats.beta(2, 3).cdf).pvalue > 1e-3


def test_a_stiff_net_stays_on_its_bound_however_long_the_run():
    net = stiffened(flows({"x": 1, "y": 0}, ("1000", "x", ""), ("500", "", "x")))
    net.add_process("mark", rate=1, outputs={"y": 1}, activators={"x": 0.01})
    run = hs.simulate(net, times=[10, 86_400])
    assert run["x"].max() < 1e-4 and run["y"] == pytest.approx([0.99 / 500] * 2, rel=1e-4)


def test_a_slow_entity_beside_fast_ones_comes_to_rest_too():
    assert hs.steady_state(stiffened(rules(x=(1, "1e-7 * (2 - x)"))))["x"] == pytest.approx(2, rel=1e-5)


@pytest.mark.parametrize(("threshold", "fired"), [(0.3678, 1), (0.367879, 1), (0.36788, 0)])
def test_an_event_just_under_a_peak_fires(threshold, fired):
    """b = t·exp(−t) peaks at 0.3678794."""
    net = flows({"a": 1, "b": 0, "seen": 0}, ("a", "a", "b"), ("b", "b", ""))
    net.add_parameter("level", 1.0)
    net.add_process("notice", kind="generic", condition="b > level", assignments={"seen": 1})
    assert hs.simulate(net, until=100, values={"level": threshold})["seen"][-1] == fired
    assert hs.simulate(net, until=100, values={"level": [0.5, threshold]})["seen"][:, -1].tolist() == [0, fired]
