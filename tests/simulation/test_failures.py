"""A run that cannot go on says where, when and what to change."""

import numpy as np
import pytest

import hfpn_studio as hs

both_ways = pytest.mark.parametrize("step", [0.25, None], ids=["grid", "no step"])


def filled_at(rate, **fields):
    net = hs.Net()
    net.add_parameter("k", 1)
    net.add_entity("bystander", 1, rate="-0.1 * bystander")
    net.add_entity("x", 1, **fields)
    net.add_process("culprit", rate=rate, outputs={"x": 1})
    return net


@both_ways
@pytest.mark.parametrize(
    ("rate", "cause"),
    [("sqrt(1.99999999 - time)", "undefined"), ("1 / (2 - time)", "division by zero"), ("0 / (time < 2)", "undefined")],
)
def test_a_non_finite_value_names_its_process_entity_and_time(step, rate, cause):
    with pytest.raises(hs.HfpnError, match=rf"Process 'culprit' makes 'x' non-finite at time 2: .*{cause}"):
        hs.simulate(filled_at(rate), until=5, step=step)


def test_growth_without_bound_is_stopped_at_its_pole():
    with pytest.raises(hs.HfpnError, match=r"'culprit' makes 'x' non-finite at time 1: .*unbounded growth"):
        hs.simulate(filled_at("x^2"), until=2)


@both_ways
@pytest.mark.parametrize("bounds", [{}, {"maximum": 1e9}, {"minimum": None}])
def test_only_the_member_at_fault_fails(step, bounds):
    net, limits = filled_at("sqrt(k - time)", **bounds), np.full(11, 9.0)
    limits[4] = 1.1
    with pytest.warns(hs.HfpnWarning, match=r"1 of 11 members failed.*member 4.*'culprit'"):
        runs = hs.simulate(net, times=[0, 1, 2, 3], step=step, values={"k": limits})
    assert np.flatnonzero(runs.failed).tolist() == [4]
    assert np.isnan(runs["bystander"][4]).tolist() == [False, False, True, True]
    assert runs.failure(3) is None
    assert "'culprit' makes 'x'" in runs.failure(4)
    alone = hs.simulate(net, times=[0, 1, 2, 3], step=step, values={"k": 9})
    assert (runs["x"][~runs.failed] == alone["x"]).all()


@both_ways
def test_a_failure_shows_even_if_its_entity_is_not_recorded(step):
    with pytest.warns(hs.HfpnWarning, match="1 of 2 members failed"):
        runs = hs.simulate(
            filled_at("sqrt(k - time)"), times=[3], step=step, values={"k": [9, 1]}, record=["bystander"]
        )
    assert np.isnan(runs["bystander"][:, 0]).tolist() == [False, True]


@both_ways
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"k": np.nan}, "Parameter 'k': nan is not a finite number"),
        ({"x": -1}, "Entity 'x': its initial value -1 is below its minimum 0"),
        ({"x": 8}, "Entity 'x': its initial value 8 is above its maximum 5"),
    ],
)
def test_a_start_that_is_not_allowed(step, values, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.simulate(filled_at("k", maximum=5), until=1, step=step, values=values)


def test_an_initial_formula_with_no_value():
    net = filled_at("k")
    net.edit("x", value="log(-k)")
    with pytest.raises(hs.HfpnError, match="Entity 'x': its initial value comes to nan"):
        hs.simulate(net, until=1, step=1)


def with_tokens():
    net = hs.Net()
    net.add_entity("plenty", 1e15)
    for name, count in {"a": 0, "b": 0}.items():
        net.add_entity(name, count, kind="discrete")
    return net


@both_ways
def test_an_endless_loop_names_its_processes_and_no_others(step):
    net = with_tokens()
    net.add_process("start", kind="discrete", delay=1, outputs={"a": 1})
    net.add_process("there", kind="discrete", inputs={"a": 1}, outputs={"b": 1})
    net.add_process("back", kind="discrete", inputs={"b": 1}, outputs={"a": 1})
    with pytest.raises(hs.HfpnError, match=r"firing of 'there', 'back' at time 1\. Give .* a delay"):
        hs.simulate(net, until=2, step=step)


@both_ways
def test_events_that_set_each_other_off(step):
    net = with_tokens()
    net.add_process("up", kind="generic", condition="a == 0", assignments={"a": 1})
    net.add_process("down", kind="generic", condition="a == 1", assignments={"a": 0})
    with pytest.raises(hs.HfpnError, match="firing of 'up', 'down' at time 0"):
        hs.simulate(net, until=2, step=step)


@both_ways
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind": "discrete", "delay": "a - 1"}, "Process 'p': its delay is -1 at time 0"),
        (
            {"kind": "discrete", "delay": 1, "outputs": {"a": "1 / 2"}},
            "'p' would leave a part of a token in 'a' at time 1",
        ),
        (
            {"kind": "generic", "condition": "time >= 1", "assignments": {"a": "1 / b"}},
            "'p' would change 'a' .* time 1",
        ),
        ({"kind": "stochastic", "rate": "0 / b", "outputs": {"a": 1}}, "Process 'p' .*'a'"),
        ({"kind": "stochastic", "rate": "1 / b", "outputs": {"a": 1}}, "Process 'p' .*'a'"),
        ({"kind": "stochastic", "rate": "b - 1", "outputs": {"a": 1}}, None),
    ],
)
def test_a_firing_that_cannot_be_made(step, fields, message):
    net = with_tokens()
    net.add_process("p", **fields)
    if message is None:  # a negative propensity counts as none
        assert not hs.simulate(net, until=2, step=step)["a"].any()
        return
    with pytest.raises(hs.HfpnError, match=message):
        hs.simulate(net, until=2, step=step)


def test_too_many_pending_events():
    net = with_tokens()
    net.add_process("p", kind="generic", condition="mod(time, 2) < 1", delay=1e6, assignments={"a": 1})
    with pytest.raises(hs.HfpnError, match="Process 'p': over 10,000 events are pending"):
        hs.simulate(net, times=[30_000], step=1)


@pytest.mark.parametrize("rate", ["5 * x", "5 * x^2", "5 * hill(x, 1, 2)", "5 * sqrt(x)", "5 * x - 0.1"])
def test_too_coarse_a_step_names_the_process_whose_rate_would_have_vanished(rate):
    net = filled_at(0)
    net.add_process("fast", rate=rate, inputs={"x": 1})
    net.add_process("steady", rate=1, inputs={"x": 1})
    with pytest.warns(hs.HfpnWarning, match="step 1 is too coarse for 'fast':"):
        run = hs.simulate(net, times=[1], step=1)
    assert run.coarse == ["fast"]
    assert run["x"][0] == 0


def test_running_dry_at_a_steady_rate_is_no_fault():
    assert hs.simulate(filled_at(-3), until=2, step=1).warnings == []


def test_a_missing_value_and_a_concentration_in_values_are_named():
    net = hs.Net()
    net.add_parameter("k", "nan")
    net.add_entity("x", 1.0)
    net.add_process("loss", rate="k * x", inputs={"x": 1})
    with pytest.raises(hs.HfpnError, match="Parameter 'k' has no value"):
        hs.simulate(net, until=1)
    with pytest.raises(hs.HfpnError, match="is a concentration"):
        hs.simulate(net, until=1, values={"[x]": 2})
