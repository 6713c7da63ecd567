"""Single rules of the difference equations, worked by hand."""

import numpy as np
import pytest

import hfpn_studio as hs


def tokens(**counts):
    net = hs.Net()
    for name, count in counts.items():
        net.add_entity(name, count, kind="discrete")
    return net


def amounts(**values):
    net = hs.Net()
    for name, value in values.items():
        net.add_entity(name, value)
    return net


both_ways = pytest.mark.parametrize("step", [0.25, None], ids=["grid", "no step"])


def test_decay_follows_the_difference_equation_and_not_the_exponential():
    net = amounts(x=3)
    net.add_process("decay", rate="0.4 * x", inputs={"x": 1})
    np.testing.assert_allclose(hs.simulate(net, until=5, step=0.5)["x"], 3 * 0.8 ** np.arange(11))


def test_an_activator_needs_more_than_its_threshold_and_so_does_an_inhibitor():
    net = amounts(gate=2, on=0, off=0)
    net.add_process("activated", rate=1, outputs={"on": 1}, activators={"gate": 2})
    net.add_process("inhibited", rate=1, outputs={"off": 1}, inhibitors={"gate": 2})
    runs = hs.simulate(net, times=[1], step=1, values={"gate": [2, np.nextafter(2, 3)]})
    assert runs["on"][:, 0].tolist() == [0, 1]
    assert runs["off"][:, 0].tolist() == [1, 0]


def test_a_shortage_is_shared_by_demand_and_scales_the_outputs():
    net = amounts(x=1, a=0, b=0)
    net.add_process("to a", rate=1, inputs={"x": 1}, outputs={"a": 1})
    net.add_process("to b", rate=1.5, inputs={"x": 2}, outputs={"b": 2})
    run = hs.simulate(net, times=[1], step=1)
    assert (run["x"][0], run["a"][0], run["b"][0]) == (0, 0.25, 0.75)


def test_a_weight_need_not_be_defined_while_its_process_is_disabled():
    net = amounts(x=0, y=0)
    net.add_process("share", rate=1, outputs={"y": "1 / x"}, activators={"x": 0})
    assert hs.simulate(net, times=[1], step=1, values={"x": [0, 4]})["y"][:, 0].tolist() == [0, 0.25]


def test_an_output_before_a_jump_shows_nothing_of_it():
    net = amounts(x=0)
    net.add_process("fill", rate=1, outputs={"x": 1})
    net.add_process("dose", kind="generic", condition="time >= 1", assignments={"x": 100})
    assert hs.simulate(net, times=[0.5, 0.75, 1, 1.5], step=1)["x"].tolist() == [0.5, 0.75, 100, 100.5]


@pytest.mark.parametrize(("step", "per_unit"), [(0.3, 10), (0.1, 10), (0.07, 100), (1 / 49, 49)])
def test_grid_times_are_the_numbers_a_user_would_write(step, per_unit):
    moments = np.arange(1, 40) * round(step * per_unit) / per_unit
    net = amounts(fired=0)
    net.add_parameter("moment", 0)
    net.add_process("mark", kind="generic", condition="time == moment", assignments={"fired": "time"})
    runs = hs.simulate(net, until=moments[-1], step=step, values={"moment": moments})
    assert runs.times[1:].tolist() == runs["fired"][:, -1].tolist() == moments.tolist()


@pytest.mark.parametrize(
    ("waveform", "area"),
    [
        (hs.Pulse(0.1, 0.2), 0.2),
        (hs.Pulse(0.1, 0.2, period=0.7), 2.0),
        (hs.LightDark(0.3, 0.7, 0.4), 3.0),
        (hs.Tabulated(np.arange(4) * 0.1, [0, 1, 1, 0], "step"), 0.2),
    ],
)
@pytest.mark.parametrize("step", [0.1, None])
def test_the_edges_of_signals_on_grid_times_are_not_lost_to_rounding(waveform, area, step):
    net = amounts(x=0)
    net.add_signal("u", waveform)
    net.add_process("gather", rate="u", outputs={"x": 1})
    assert hs.simulate(net, times=[7], step=step)["x"][0] == pytest.approx(area)


def test_a_delay_is_rounded_up_to_the_grid():
    net = tokens(n=0)
    net.add_process("tick", kind="discrete", delay=1.1, outputs={"n": 1})
    assert hs.simulate(net, until=3, step=0.5)["n"].tolist() == [0, 0, 0, 1, 1, 1, 2]


@both_ways
def test_priority_settles_a_conflict_and_a_tie_is_a_fair_draw(step):
    net = tokens(n=1, a=0, b=0, c=0, low=0)
    for name, priority in {"low": 0, "a": 1, "b": 1, "c": 1}.items():
        net.add_process(f"to {name}", kind="discrete", delay=1, priority=priority, inputs={"n": 1}, outputs={name: 1})
    runs = hs.simulate(net, times=[1], step=step, runs=3000, seed=1)
    assert not runs["low"].any()
    assert (runs["a"] + runs["b"] + runs["c"] == 1).all()
    assert [runs[name].mean() for name in "abc"] == pytest.approx([1 / 3] * 3, abs=0.035)


@both_ways
def test_events_see_the_marking_only_after_all_due_discrete_processes(step):
    net = tokens(n=0, glimpsed=0, seen=0, done=0)
    net.add_process("put", kind="discrete", delay=1, outputs={"n": 1})
    net.add_process("take", kind="discrete", inputs={"n": 1}, outputs={"done": 1})
    net.add_process("glimpse", kind="generic", condition="n > 0", assignments={"glimpsed": 1})
    net.add_process("see", kind="generic", condition="done > 0", assignments={"seen": 1})
    run = hs.simulate(net, times=[1, 1.25], step=step)
    assert run["glimpsed"].tolist() == [0, 0]
    assert run["seen"].tolist() == [step is None, 1]


@both_ways
def test_the_assignments_of_an_event_are_made_together_and_kept_within_bounds(step):
    net = amounts(a=1, b=2, c=1)
    net.add_process("swap", kind="generic", condition="time >= 1", assignments={"a": "b", "b": "a", "c": -5})
    run = hs.simulate(net, times=[1], step=step)
    assert [run[name][0] for name in "abc"] == [2, 1, 0]


@both_ways
def test_many_firings_at_one_instant_are_not_mistaken_for_an_endless_loop(step):
    net = tokens(a=200_000, b=0, c=0)
    net.add_process("first", kind="discrete", priority=1, inputs={"a": 1}, outputs={"b": 1})
    net.add_process("second", kind="discrete", inputs={"b": 1}, outputs={"c": 1})
    assert hs.simulate(net, times=[0], step=step)["c"][0] == 200_000


def test_the_error_falls_in_proportion_to_the_step():
    net = amounts(x=0.1)
    net.add_process("grow", rate="x * (1 - x)", outputs={"x": 1})
    exact = 1 / (1 + 9 * np.exp(-2))
    coarse, fine = (hs.simulate(net, times=[2], step=step)["x"][0] - exact for step in (0.02, 0.01))
    assert coarse / fine == pytest.approx(2, abs=0.02)
