"""Runs with no step, against closed forms and SciPy. Effort is bounded in steps, not in seconds."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import lambertw

import hfpn_studio as hs
from hfpn_studio.simulation.engine import Engine
from tests.oracle.random_nets import RandomNet


@pytest.fixture(autouse=True)
def bounded_effort(monkeypatch):
    """No net here may need more than a second or two of steps."""
    run = Engine.run

    def counted(*args, **options):
        outcome = run(*args, **options)
        assert outcome.steps < 8_000_000
        return outcome

    monkeypatch.setattr(Engine, "run", counted)


def rules(minimum=0.0, **entities):
    """A net of rate rules, from name=(start, rate)."""
    net = hs.Net()
    for name, (start, rate) in entities.items():
        net.add_entity(name, start, rate=rate, minimum=minimum)
    return net


def flows(starts, *processes, **fields):
    """A net of processes, each (rate, input, output) or (rate, input, output, other fields)."""
    net = hs.Net()
    for name, start in starts.items():
        net.add_entity(name, start, **fields.get(name, {}))
    for index, (rate, taken, given, *more) in enumerate(processes):
        arcs = {"inputs": dict.fromkeys(taken, 1), "outputs": dict.fromkeys(given, 1)}
        net.add_process(f"p{index}", rate=rate, **arcs, **(more[0] if more else {}))
    return net


def assert_near(found, expected, share=1e-6):
    """Within a share of the largest expected value."""
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


def solved(slope, start, times):
    return solve_ivp(slope, (0, times[-1]), start, "LSODA", times, rtol=1e-11, atol=1e-15).y


@pytest.mark.parametrize(("amount", "tick"), [(1, 1), (1e-21, 1), (1e24, 1), (1, 1e-12), (1e-9, 1e12)])
def test_saturating_laws_in_any_units(amount, tick):
    net = flows(
        {"s": 5 * amount, "p": 0, "q": 0},
        (f"{amount / tick} * michaelis_menten(s, {amount})", "s", "p"),
        (f"{amount / tick} * hill(p, {2 * amount}, 20)", "", "q"),
    )
    run = hs.simulate(net, until=12 * tick)
    times = run.times / tick
    assert_near(run["s"] / amount, lambertw(5 * np.exp(5 - times)).real)
    expected = solved(lambda t, y: [(5 - y[0]) / (6 - y[0]), y[0] ** 20 / (2**20 + y[0] ** 20)], [0, 0], times)
    assert_near(run["q"] / amount, expected[1])
    assert run.step is None
    assert "error control" in run.method


@pytest.mark.parametrize(
    ("start", "rate", "until", "exact"),
    [
        (1, "-x", 10, lambda t: np.exp(-t)),
        (1, "-x", 1e5, lambda t: np.exp(-t)),
        (1e-6, "x * (1 - x)", 30, lambda t: 1 / (1 + (1e6 - 1) * np.exp(-t))),
        (1, "-sqrt(x)", 5, lambda t: np.maximum(1 - t / 2, 0) ** 2),
        (1, "-x^0.25", 5, lambda t: np.maximum(1 - 0.75 * t, 0) ** (4 / 3)),
        (0, "sqrt(1 - time)", 1, lambda t: (1 - (1 - t) ** 1.5) / 1.5),
        (0, "time^3", 5, lambda t: t**4 / 4),
        (0, "max(time - 2, 0)^3", 5, lambda t: np.maximum(t - 2, 0) ** 4 / 4),
        (0, "floor(time)", 4, lambda t: np.floor(t) * (t - (np.floor(t) + 1) / 2)),
    ],
)
def test_one_entity_against_its_closed_form(start, rate, until, exact):
    run = hs.simulate(rules(x=(start, rate)), until=until)
    assert_near(run["x"], exact(run.times), 2e-5)


def test_regrowth_after_a_fall_by_ten_orders_of_magnitude():
    run = hs.simulate(rules(x=(1, "x * (time - 7)")), until=14)
    np.testing.assert_allclose(run["x"], np.exp(run.times**2 / 2 - 7 * run.times), rtol=1e-4)


def test_a_net_at_rest_on_zero_stays_there():
    run = hs.simulate(flows({"a": 0, "b": 0}, ("a", "a", "b"), (1, "b", "a")), until=10)
    assert not run["a"].any()
    assert not run["b"].any()


def test_a_cascade_that_starts_from_nothing():
    run = hs.simulate(rules(a=(0, 1), b=(0, "a"), c=(0, "b"), d=(0, "c^2")), until=5)
    assert_near(run["d"], run.times**7 / 252)


def test_a_rate_of_rounding_noise_does_not_stall_the_run():
    run = hs.simulate(rules(None, y=(1, "cos(time)"), x=(0, "(y + 0.1) - y - 0.1")), until=10)
    assert_near(run["y"], 1 + np.sin(run.times))
    assert np.abs(run["x"]).max() < 1e-14


def test_a_small_oscillator_beside_a_huge_amount_over_a_hundred_cycles():
    run = hs.simulate(rules(None, x=(1e-9, "v"), v=(0, "-x"), huge=(1e12, "-1e-3 * huge")), until=200 * math.pi)
    assert_near(run["x"], 1e-9 * np.cos(run.times), 2e-5)


def test_predator_and_prey_over_forty_cycles():
    run = hs.simulate(rules(x=(10, "x * (1.1 - 0.4 * y)"), y=(5, "y * (0.1 * x - 0.4)")), until=400)
    x, _ = solved(lambda t, v: [v[0] * (1.1 - 0.4 * v[1]), v[1] * (0.1 * v[0] - 0.4)], [10, 5], run.times)
    assert_near(run["x"], x, 3e-4)


def test_a_relaxation_oscillator():
    run = hs.simulate(rules(None, x=(2, "y"), y=(0, "100 * (1 - x^2) * y - x")), until=400)
    assert_near(run["x"], solved(lambda t, v: [v[1], 100 * (1 - v[0] ** 2) * v[1] - v[0]], [2, 0], run.times)[0], 1e-3)


def test_rates_ten_thousand_times_apart():
    run = hs.simulate(flows({"a": 1, "b": 0, "c": 0}, ("a", "a", "b"), ("1e4 * b", "b", "c")), until=20)
    assert_near(run["b"], (np.exp(-run.times) - np.exp(-1e4 * run.times)) / 9999)
    assert_near(run["a"] + run["b"] + run["c"], 1, 1e-11)


def robertson():
    return flows({"a": 1, "b": 0, "c": 0}, ("0.04 * a", "a", "b"), ("3e7 * b^2", "b", "c"), ("1e4 * b * c", "b", "a"))


def test_robertsons_reaction():
    def slope(t, y):
        rates = np.array([0.04 * y[0], 3e7 * y[1] ** 2, 1e4 * y[1] * y[2]])
        return np.array([[-1, 0, 1], [1, -1, -1], [0, 1, 0]]) @ rates

    run = hs.simulate(robertson(), times=[0.01, 0.4, 4, 40])
    np.testing.assert_allclose([run[name] for name in "abc"], solved(slope, [1, 0, 0], run.times), rtol=1e-6)


def test_robertsons_reaction_to_the_end():
    """The values are those of the Test Set for IVP Solvers (Mazzia and Magherini)."""
    run = hs.simulate(robertson(), times=[1e11])
    expected = [0.2083340149701255e-7, 0.8333360770334713e-13, 0.9999999791665050]
    np.testing.assert_allclose([run[name][0] for name in "abc"], expected, rtol=1e-6)


def test_a_hopeless_run_is_refused_early():
    with pytest.raises(hs.HfpnError, match=r"too many steps.*Shorten the run"):
        hs.simulate(rules(None, x=(1, "v"), v=(0, "-x")), until=1e10)


@pytest.mark.parametrize(
    ("rate", "area"),
    [
        ("pulse", 1e-4),
        ("time > 503 and time < 503.001", 1e-3),
        ("abs(time - 503) < 0.001", 2e-3),
        ("max(0, 0.01 - abs(time - 503))", 1e-4),
        ("exp(-((time - 503) / 0.01)^2)", 0.01 * math.sqrt(math.pi)),
        ("(time - 503) * (time - 503.001) < 0", 1e-3),
        ("sin(6.283185307179586 * time) > 0.999", 1000 * math.acos(0.999) / math.pi),
        ("time > start and time < start + 0.001", 1e-3),
        ("abs(clock - 503) < 0.01", 0.02),
    ],
)
def test_short_pulses_in_a_long_run(rate, area):
    net = rules(x=(0, rate), clock=(0, 1))
    net.add_signal("pulse", hs.Pulse(503, 1e-4))
    net.add_entity("start", 503, kind="generic")
    assert hs.simulate(net, times=[1000])["x"][0] == pytest.approx(area, rel=2e-4)


def test_a_year_of_light_and_dark():
    net = rules(x=(0, "light - 0.1 * x"))
    net.add_signal("light", hs.LightDark(8, 24))
    run = hs.simulate(net, times=24 * np.arange(366))
    gain, kept = 10 * (1 - math.exp(-0.8)) * math.exp(-1.6), math.exp(-2.4)
    assert_near(run["x"], gain * (1 - kept ** np.arange(366)) / (1 - kept))


def test_a_table_with_a_spike():
    times, values = [0, 40, 40.001, 40.002, 70, 100], [0, 0, 1000, 0, 0, 1]
    net = rules(x=(0, "dose"))
    net.add_signal("dose", hs.Tabulated(times, values))
    assert_near(hs.simulate(net, times=[50, 100])["x"], [1, 16])


def autorepression(loss):
    return flows(
        {"m": 0.5, "P": 0},
        (1, "", "m", {"inhibitors": {"P": 2}}),
        ("0.3 * m", "", "P"),
        ("0.2 * m", "m", ""),
        (f"{loss} * P", "P", ""),
    )


@pytest.mark.parametrize("loss", [0, 0.3])
def test_autorepression_against_a_solver_restarted_at_each_switch(loss):
    run, expected = hs.simulate(autorepression(loss), until=20), []
    now, marking, on = 0, [0.5, 0], 1
    while now < 20:

        def crossing(t, y):
            return y[1] - 2

        crossing.terminal, crossing.direction = True, 1 if on else -1
        piece = solve_ivp(
            lambda t, y, on=on: [on - 0.2 * y[0], 0.3 * y[0] - loss * y[1]],
            *((now, 20), marking, "DOP853"),
            **{"events": crossing, "dense_output": True, "rtol": 1e-11, "atol": 1e-12, "max_step": 0.02},
        )
        expected += [piece.sol(t) for t in run.times[len(expected) :] if t <= piece.t[-1]]
        now, marking, on = piece.t[-1], piece.y[:, -1], 1 - on
    assert_near(np.transpose([run["m"], run["P"]]), expected, 1e-4)


def test_autorepression_settles_on_its_threshold():
    run = hs.simulate(autorepression(0.3), times=np.linspace(100, 1000, 50))
    assert_near(run["P"], 2, 1e-4)
    assert_near(run["m"], 2, 1e-2)  # it flickers as the gate does


@pytest.mark.parametrize(("rate", "until", "share"), [(1, 10, 5e-5), (1, 5000, 1e-3), (300, 20, 1e-3)])
def test_a_self_inhibiting_entity_slides_along_its_threshold(rate, until, share):
    net = flows({"x": 0, "y": 0}, (rate, "", "x", {"inhibitors": {"x": 1}}), ("0.3 * x", "x", "y"))
    run = hs.simulate(net, times=np.linspace(2, until, 30))
    reached = -math.log(1 - 0.3 / rate) / 0.3
    assert_near(run["x"], 1, share)
    assert_near(run["y"], rate * reached - 1 + 0.3 * (run.times - reached), share)


def test_sliding_along_a_threshold_of_zero():
    run = hs.simulate(flows({"x": 0, "y": 0}, (1, "", "x"), (3, "x", "y", {"activators": {"x": 0}})), until=10)
    assert run["x"].max() < 1e-4
    assert_near(run["y"], run.times, 1e-5)


def test_a_timed_process_that_watches_a_sliding_entity_never_stays_enabled():
    net = flows({"x": 0}, (1, "", "x", {"inhibitors": {"x": 1}}), ("0.3 * x", "x", ""))
    net.add_entity("n", 0, kind="discrete")
    net.add_process("count", kind="discrete", delay=0.1, activators={"x": 1}, outputs={"n": 1})
    run = hs.simulate(net, times=[5])
    assert (run["x"][0], run["n"][0]) == pytest.approx((1, 0), abs=1e-4)


@pytest.mark.parametrize("until", [10, 1e4])
@pytest.mark.parametrize("minimum", [0, 0.3])
def test_sliding_along_a_minimum_shares_the_inflow_by_demand(until, minimum):
    net = flows({"x": minimum + 3, "a": 0, "b": 0}, (1, "", "x"), (1, "x", "a"), (3, "x", "b"), x={"minimum": minimum})
    run = hs.simulate(net, until=until)
    assert_near(run["x"], minimum + 3 * np.maximum(1 - run.times, 0))
    assert_near(run["a"], np.minimum(run.times, 0.75 + run.times / 4))


@pytest.mark.parametrize("until", [10, 1e4])
def test_sliding_along_a_maximum(until):
    run = hs.simulate(flows({"x": 0, "y": 0}, (2, "", "x"), ("x", "x", "y"), x={"maximum": 1}), until=until)
    assert_near(run["x"], np.minimum(2 - 2 * np.exp(-run.times), 1))
    assert_near(run["y"][-1], until + math.log(2) - 1)


@pytest.mark.parametrize("order", ["abcd", "dcba", "cadb"])
def test_a_chain_of_empty_entities_passes_its_inflow_on(order):
    links = [(2, "a", "b"), (3, "b", "c"), (5, "c", "d"), (4, "d", "e")]
    run = hs.simulate(flows(dict.fromkeys(order + "e", 0), ("1 + sin(time)", "", "a"), *links), until=20)
    assert_near(run["e"], run.times + 1 - np.cos(run.times), 5e-5)


def test_a_process_that_two_empty_entities_hold_back():
    net = flows(dict.fromkeys("abcd", 0), (1, "", "a"), (0.2, "", "b"), (4, "ab", "c"), (2, "a", "d"))
    run = hs.simulate(net, until=10)
    assert_near([run["c"], run["d"]], [0.2 * run.times, 0.8 * run.times], 5e-5)


def test_leaving_a_minimum_again():
    run = hs.simulate(flows({"x": 0}, ("time", "", "x"), (2, "x", "")), until=5)
    assert_near(run["x"], np.maximum(run.times - 2, 0) ** 2 / 2)


def test_the_bounces_of_a_ball_are_located():
    net = rules(None, height=(1, "speed"), speed=(0, -2))
    net.add_parameter("when", 0)
    net.add_process(
        "bounce", kind="generic", condition="height < 0", assignments={"speed": "-0.5 * speed", "when": "time"}
    )
    assert_near(hs.simulate(net, times=[1.5, 2.2, 2.6, 2.8])["when"], [1, 2, 2.5, 2.75], 1e-8)


def test_what_fires_exactly_at_an_output_time_is_in_that_output():
    net = rules(x=(1, "-x"))
    net.add_entity("n", 0, kind="discrete")
    net.add_process("tick", kind="discrete", delay=0.1, outputs={"n": 1})
    net.add_process(
        "dose", kind="generic", condition="time >= 3", delay=2, assignments={"x": "x + 1"}, evaluate_at="firing"
    )
    run = hs.simulate(net, until=100)
    assert run["n"].tolist() == list(range(1001))
    assert_near(run["x"], np.exp(-run.times) + (run.times >= 5) * np.exp(5 - run.times))


def test_a_discrete_process_waits_for_a_flow_to_supply_it():
    net = flows({"x": 0}, (0.7, "", "x"))
    net.add_entity("n", 0, kind="discrete")
    net.add_process("pack", kind="discrete", delay=0.25, inputs={"x": 1}, outputs={"n": 1})
    firings = np.arange(1, 30) / 0.7 + 0.25
    run = hs.simulate(net, times=np.ravel([firings - 1e-6, firings + 1e-6], order="F"))
    assert run["n"].tolist() == [n + fired for n in range(29) for fired in (0, 1)]


def test_each_member_of_an_ensemble_takes_its_own_steps():
    net = rules(x=(1, "-k * x"))
    net.add_parameter("k", 1)
    rates = np.geomspace(1e-2, 1e3, 13)
    runs = hs.simulate(net, until=5, values={"k": rates})
    assert_near(runs["x"], np.exp(-np.outer(rates, runs.times)))
    np.testing.assert_array_equal(hs.simulate(net, until=5, values={"k": rates[9]})["x"], runs["x"][9])


@pytest.mark.filterwarnings("ignore:The step .* is too coarse")  # some run dry at any step
@pytest.mark.parametrize(("seed", "jumps"), [(2, False), (3, False), (4, False), (45, True), (46, True), (47, True)])
def test_it_is_the_limit_of_the_difference_equations_on_random_nets(seed, jumps):
    net, times = RandomNet(seed, size=2 + seed % 3, jumps=jumps).net, np.linspace(0.013, 3.913, 14)
    limit, fine = hs.simulate(net, times=times), hs.simulate(net, times=times, step=2e-5)
    np.testing.assert_allclose([limit[name] for name in limit], [fine[name] for name in limit], atol=2e-3)
