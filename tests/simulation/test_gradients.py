"""Forward sensitivities and steady states, against closed forms."""

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.compiler.equations import Equations
from hfpn_studio.simulation.engine import Batch, Engine
from hfpn_studio.simulation.gradients import Gradients
from tests.simulation.test_adaptive import flows, rules


def with_parameters(net, **values):
    for name, value in values.items():
        net.add_parameter(name, value)
    return net


def setting(net, names, formulas, times=(1.0,)):
    """Gradients by the logarithms of the named values, with a batch at the net's own."""
    equations = Equations(net, {formula: formula for formula in formulas})
    rows = np.array([equations.input_index[name] for name in names])
    values = equations.defaults[rows]
    batch = Batch(np.array(times, float), None, rows, values[:, None].copy(), rows[:0])
    return Gradients(Engine(equations), rows, list(equations.extras.values())), batch, np.diag(values)[None]


def by_logarithms(function, values):
    """Complex steps, which are exact to rounding."""
    moved = np.array(values) * (1 + 1e-20j * np.eye(len(values)))
    return np.moveaxis([np.imag(function(*own)) * 1e20 for own in moved], 0, -1)


def test_a_stiff_chain_with_an_initial_formula_and_an_observable():
    net = flows({"a": "2 * dose", "b": 0}, ("k * a", "a", "b"), ("fast * b", "b", ""))
    values, t = {"dose": 3, "k": 0.5, "fast": 1e6, "scale": 7}, np.array([0, 1e-6, 1, 5])
    gradients, batch, seeds = setting(with_parameters(net, **values), values, ["a", "scale * b^2"], t)

    def exact(dose, k, fast, scale):
        b = 2 * dose * k / (fast - k) * (np.exp(-k * t) - np.exp(-fast * t))
        return np.transpose([2 * dose * np.exp(-k * t), scale * b**2])

    found = gradients.run(batch, seeds)
    assert found.exact
    np.testing.assert_allclose(found.values[0], exact(*values.values()), rtol=1e-6)
    np.testing.assert_allclose(found.slopes[0], by_logarithms(exact, [*values.values()]), rtol=1e-5, atol=1e-20)
    np.testing.assert_allclose(gradients.run(batch, seeds[:, :, :0]).values, found.values, rtol=1e-6)


def test_more_directions_than_lanes_for_several_members():
    rates = {f"k{index}": 0.01 * (1 + index) for index in range(19)}
    gradients, batch, _ = setting(with_parameters(rules(x=(1, f"-({' + '.join(rates)}) * x")), **rates), rates, ["x"])
    columns = batch.columns * [1, 2, 3]
    found = gradients.run(batch._replace(columns=columns), columns.T[:, :, None] * np.eye(19))
    np.testing.assert_allclose(found.slopes[:, 0, 0], (-columns * np.exp(-columns.sum(axis=0))).T, rtol=1e-6)


@pytest.mark.parametrize(
    ("rate", "exact"),
    [
        ("if(time > a, b, 0) - x", lambda a, b: b * (1 - np.exp(a - 4))),
        ("if(x < a, b, 1)", lambda a, b: a + 4 - a / b),
        ("b * (mod(time, 2 * a) < a)", lambda a, b: b * (a + 4 - 2 * a)),
    ],
)
def test_switches_whose_times_move(rate, exact):
    gradients, batch, seeds = setting(with_parameters(rules(x=(0, rate)), a=1.5, b=3), "ab", ["x"], [4])
    found = gradients.run(batch, seeds)
    assert found.exact
    np.testing.assert_allclose(found.slopes[0, 0, 0], by_logarithms(exact, [1.5, 3]), rtol=1e-6)


@pytest.mark.parametrize(
    ("condition", "dose", "exact"),
    [
        ("time > a", "x + a * time", lambda k, a: np.exp(-4 * k) + a * a * np.exp(k * (a - 4))),
        ("x < 1 / a", "1", lambda k, a: a**2 * np.exp(-4 * k)),  # it fires twice
        ("a > 0", "a * x", lambda k, a: a * np.exp(-4 * k)),
    ],
)
def test_events_whose_times_and_assignments_move(condition, dose, exact):
    net = with_parameters(rules(x=(1, "-k * x")), k=0.5, a=2)
    net.add_process("dose", kind="generic", condition=condition, assignments={"x": dose}, true_before_start=False)
    gradients, batch, seeds = setting(net, "ka", ["x"], [4])
    found = gradients.run(batch, seeds)
    assert found.exact
    np.testing.assert_allclose(found.slopes[0, 0, 0], by_logarithms(exact, [0.5, 2]), rtol=1e-6)


def test_two_switches_that_happen_to_flip_together():
    gradients, batch, seeds = setting(
        with_parameters(rules(x=(0, "(time > a) + 3 * (time > b)")), a=2, b=2), "ab", ["x"], [4]
    )
    np.testing.assert_allclose(gradients.run(batch, seeds).slopes[0, 0, 0], [-2, -6], rtol=1e-5)


def test_differences_stand_in_for_delays_and_for_sliding():
    fires = with_parameters(rules(x=(1, "-k * x")), k=0.5, a=2)
    fires.add_process(
        "dose", kind="generic", condition="time > 1", delay="a - 1", assignments={"x": "x + 1"}, evaluate_at="firing"
    )
    slides = with_parameters(flows({"y": "a", "x": 0}, ("k", "", "y"), (3, "y", "x")), k=0.5, a=2)
    for net, exact in ((fires, lambda k, a: np.exp(-4 * k) + np.exp(k * (a - 4))), (slides, lambda k, a: a + 4 * k)):
        gradients, batch, seeds = setting(net, "ka", ["x"], [4])
        found = gradients.run(batch, seeds)
        assert not found.exact
        np.testing.assert_allclose(found.slopes[0, 0, 0], by_logarithms(exact, [0.5, 2]), rtol=1e-3)


def exchange():
    net = flows({"a": "total", "b": 0}, ("on * a", "a", "b"), ("off * b", "b", "a"))
    return with_parameters(net, on=3, off=1, total=8)


def test_a_run_from_a_steady_state_carries_its_slopes():
    gradients, batch, seeds = setting(exchange(), ["on", "off", "total"], ["b"], [0.3])
    rest = gradients.settle(batch, seeds)
    columns, washed = np.vstack([batch.columns, rest.values.T]), np.concatenate([seeds, rest.slopes], axis=1)
    columns[0] = washed[:, 0] = 0
    rows = np.append(batch.rows, len(Equations(exchange()).defaults) + np.arange(2))
    found = gradients.run(batch._replace(rows=rows, columns=columns), washed)
    expected = by_logarithms(lambda on, off, total: total * on / (on + off) * np.exp(-0.3 * off), [3, 1, 8])
    assert rest.exact
    np.testing.assert_allclose(found.slopes[0, 0, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("tick", [1e-9, 1, 1e9])
def test_a_steady_state_keeps_conserved_sums_in_any_unit_of_time(tick):
    found = hs.steady_state(exchange(), values={"on": 3 * tick, "off": tick})
    assert found == pytest.approx({"a": 2, "b": 6}, rel=1e-8)


def test_a_slow_leak_beside_a_fast_exchange_is_waited_for():
    net = exchange()
    net.add_process("leak", rate="1e-9 * (b - 3)", inputs={"b": 1})
    assert hs.steady_state(net) == pytest.approx({"a": 1, "b": 3}, rel=1e-6)


def test_steady_states_that_are_reached_slowly():
    assert hs.steady_state(rules(x=(1, "-x^2")))["x"] < 1e-7
    ringing = rules(None, x=(1, "v + 1"), v=(0, "-x - 0.01 * v"))
    assert hs.steady_state(ringing) == pytest.approx({"x": 0.01, "v": -1}, rel=1e-7)


def test_each_start_reaches_its_own_stable_state():
    found = hs.steady_state(rules(x=(1, "x * (x - 1) * (3 - x)")), values={"x": [0.999, 1.001, 9]})
    np.testing.assert_allclose(found["x"], [0, 3, 3], atol=1e-8)


def test_signals_are_held_and_processes_stopped():
    net = flows({"x": 0}, ("1 + light", "", "x"), ("x", "x", ""), ("x", "x", ""))
    net.add_signal("light", hs.LightDark())
    found = [hs.steady_state(net, **options)["x"] for options in ({}, {"time": 13}, {"stop": ["p2"]})]
    assert found == pytest.approx([1, 0.5, 2])


def test_a_steady_state_on_a_bound():
    net = flows({"x": 0, "y": 0}, (2, "", "x"), ("x", "x", "y"), ("0.01 * y", "y", ""), x={"maximum": 1})
    assert hs.steady_state(net) == pytest.approx({"x": 1, "y": 100}, rel=1e-5)


@pytest.mark.parametrize("entities", [{"x": (1, "v"), "v": (0, "-x")}, {"x": (0, 1)}, {"x": (0, "1 / (1 + x)")}])
def test_a_net_that_never_settles(entities):
    with pytest.raises(hs.HfpnError, match="reaches no steady state"):
        hs.steady_state(rules(None, **entities))
