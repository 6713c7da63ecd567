import math
from itertools import pairwise

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.figures.moments import WAITING, Film
from hfpn_studio.model import ArcKey
from hfpn_studio.simulation.firings import Firings, Step
from tests.oracle.interpreter import Interpreter
from tests.oracle.random_nets import RandomNet

START = Step(0.0, 0)


def film(net, until):
    return Film(net, hs.simulate(net, until=until, seed=0))


def ring(delays, step=None):
    net = hs.Net(step=step)
    for index in range(len(delays)):
        net.add_entity(f"p{index}", index == 0, kind="discrete")
    for index, delay in enumerate(delays):
        following = f"p{(index + 1) % len(delays)}"
        net.add_process(f"t{index}", kind="discrete", delay=delay, inputs={f"p{index}": 1}, outputs={following: 1})
    return net


def walk(firings, most=100):
    steps = [START]
    while len(steps) <= most and (step := firings.after(steps[-1])):
        steps.append(step)
    return steps[1:]


def marking(firings, step, net):
    return [firings.state(step)[name][0, 0] for name in net.entities]


def test_levels_flux_and_switches_follow_the_closed_form():
    net = hs.Net()
    net.add_entity("x", 4)
    net.add_entity("y", 0)
    net.add_process("decay", rate="0.5 * x", inputs={"x": 1})
    net.add_process("early", rate=1, outputs={"y": 1}, activators={"x": 2})
    net.add_process("late", rate=-0.1, outputs={"y": 1}, inhibitors={"x": 1})
    run = film(net, 10)
    for time, above, blocked in (
        (1.003, [True, True], {"late"}),
        (2.0, [False, True], {"early", "late"}),
        (3.0, [False, False], {"early"}),
    ):
        moment, left = run.at(time), math.exp(-0.5 * time)
        assert (moment.levels["x"], moment.fills["x"]) == pytest.approx((4 * left, left), rel=1e-4)
        assert moment.flux == pytest.approx(
            {"decay": left, "early": 1.0 * ("early" not in blocked), "late": -1.0 * ("late" not in blocked)}, rel=1e-2
        )
        assert [moment.above[ArcKey("early", "activator", "x")], moment.above["late", "inhibitor", "x"]] == above
        assert moment.blocked == blocked


def test_nothing_flows_out_of_an_empty_entity():
    net = hs.Net(step=0.25)
    net.add_entity("tank", 2)
    net.add_process("drain", rate=1, inputs={"tank": 1})
    run = film(net, 4)
    assert [run.at(time).flux["drain"] for time in (1, 3)] == [1, 0]


def test_tokens_hold_between_outputs_and_a_waiting_process_is_active():
    moment = film(ring([2, 3], step=1), 10).at(1.9)
    assert moment.levels == {"p0": 1, "p1": 0}
    assert moment.flux == {"t0": WAITING, "t1": 0}


@pytest.mark.parametrize("step", [None, 0.001])
def test_timed_firings_are_found_at_their_times_however_close(step):
    steps = walk(Firings(ring([2, 0.001, 0], step), until=5, seed=0))
    assert [own.fired for own in steps] == [("t0",), ("t1",), ("t2",)] * 2
    assert [own.time for own in steps] == pytest.approx([2, 2.001, 2.001, 4.001, 4.002, 4.002], abs=1e-7)


def test_a_loop_with_no_delays_is_stepped_one_firing_at_a_time():
    net = ring([0, 0, 0])
    firings = Firings(net, until=1, seed=0)
    steps = walk(firings, 7)
    assert [step.fired for step in steps] == [(f"t{index % 3}",) for index in range(7)]
    assert [marking(firings, step, net).index(1) for step in steps] == [1, 2, 0, 1, 2, 0, 1]
    assert [firings.before(step).fired for step in steps] == [(), *(step.fired for step in steps[:-1])]


def test_overlapping_delayed_events_are_each_found():
    net = hs.Net()
    net.add_entity("fired", 0, kind="generic")
    net.add_process("note", kind="generic", condition="sin(2 * pi * time) < 0", delay=2, assignments={"fired": "time"})
    assert [step.time for step in walk(Firings(net, 5, 0))] == pytest.approx([2.5, 3.5, 4.5], abs=1e-6)


def test_each_random_step_changes_the_marking_as_the_named_process_does():
    net = hs.Net()
    net.add_entity("n", 3, kind="discrete")
    net.add_process("birth", kind="stochastic", rate=2, outputs={"n": 2})
    net.add_process("death", kind="stochastic", rate="n", inputs={"n": 1})
    firings = Firings(net, until=4, seed=5)
    steps = walk(firings)
    counts = [3, *(marking(firings, step, net)[0] for step in steps)]
    assert len(steps) > 10
    assert np.diff(counts).tolist() == [{("birth",): 2, ("death",): -1}[step.fired] for step in steps]
    assert counts[-1] == hs.simulate(net, until=4, seed=5)["n"][-1]


@pytest.mark.parametrize("step", [None, 0.05])
def test_steps_of_a_hybrid_net_lie_on_its_run_and_lead_back_the_same_way(step):
    net = hs.load(examples()["hybrid"]).net
    net.step = step
    firings = Firings(net, until=30, seed=3)
    steps = walk(firings)
    assert {net[name].kind for own in steps for name in own.fired} == {"stochastic", "discrete", "generic"}
    settled = [own for own, following in pairwise(steps) if following.time > own.time]
    run = hs.simulate(net, times=[*(own.time for own in settled), 30], seed=3)
    expected = np.column_stack([run[name][:-1] for name in net.entities])
    assert np.array([marking(firings, own, net) for own in settled]) == pytest.approx(expected)
    back = steps[-1]
    for own in [START, *steps][-2::-1]:
        back = firings.before(back)
        assert (back.fired, back.time) == (own.fired, pytest.approx(own.time, abs=1e-6))


@pytest.mark.parametrize("seed", range(4))
def test_the_last_step_of_each_instant_has_the_marking_of_the_oracle(seed):
    drawn = RandomNet(seed, size=2, jumps=True)
    drawn.net.step = 0.1
    firings = Firings(drawn.net, until=4, seed=0)
    settled = [own for own, following in pairwise(walk(firings, 20)) if following.time > own.time]
    expected = Interpreter(drawn.model, 0.1, None).run(np.array([own.time for own in settled]))
    assert settled
    for name, row in expected.items():
        assert [firings.state(own)[name][0, 0] for own in settled] == pytest.approx(row, abs=1e-7)
