"""A particle filter takes up an exact run where its last piece ended."""

import numpy as np
from scipy import stats

import hfpn_studio as hs
from hfpn_studio.estimation.particles.dynamics import Dynamics
from hfpn_studio.estimation.problems.free_run import Values
from tests.simulation.test_stochastic import assert_follows, source


def test_clocks_and_pending_events_are_carried_from_one_measurement_to_the_next():
    net = source("k")
    net.add_parameter("k", 3, prior=hs.LogNormal(3, 1))
    for name in ("ticks", "doses", "echoes"):
        net.add_entity(name, 0, kind="discrete")
    net.add_process("tick", kind="discrete", delay=0.07, outputs={"ticks": 1})
    net.add_process("dose", kind="generic", condition="time > 1", assignments={"doses": "doses + 1", "k": 10})
    echo = {"assignments": {"echoes": "echoes + 1"}, "evaluate_at": "firing"}
    net.add_process("echo", kind="generic", condition="mod(ticks, 2) == 1", delay=1.5, **echo)
    table = hs.Table.from_arrays([1, 2, 3], {"n": [3, 13, 23]})
    dynamics, carried = Dynamics(hs.Problem(net, table, {"n": "n"}, noise=1)), None
    assert dynamics.step is None
    for seed, stage in enumerate(dynamics.stages):
        move = dynamics.advance(stage, Values(["k"], np.full((1, 2003), 3.0)), carried, seed)
        carried = move.carried
    state = dict(zip(dynamics.free_run.equations.state_names, move.markings[:, -1].T, strict=True))
    assert [set(state[name]) for name in ("ticks", "doses", "echoes")] == [{42}, {1}, {11}]
    assert_follows(state["n"], stats.poisson(23))
