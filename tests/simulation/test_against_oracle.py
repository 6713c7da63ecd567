"""The difference engine against the plain interpreter, on seeded random nets."""

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.compiler import emitter
from tests.oracle.interpreter import Interpreter
from tests.oracle.random_nets import RandomNet

# Random nets overdraw on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:The step .* is too coarse")

STEP = 0.1
TIMES = np.sort(np.concatenate([np.arange(41) * STEP, np.random.default_rng(0).uniform(0, 4, 25)]))


def assert_agrees(drawn, run, values=None, member=()):
    expected = Interpreter(drawn.model, STEP, values).run(TIMES)
    for name, row in expected.items():
        np.testing.assert_allclose(run[name][member], row, rtol=1e-7, atol=1e-7, err_msg=name)


def check_single(drawn):
    assert_agrees(drawn, hs.simulate(drawn.net, times=TIMES, step=STEP))


def check_ensemble(drawn, count):
    values = drawn.members(count)
    runs = hs.simulate(drawn.net, times=TIMES, step=STEP, values=values)
    for member in range(count):
        assert_agrees(drawn, runs, {name: column[member] for name, column in values.items()}, member)


@pytest.mark.parametrize("jumps", [False, True], ids=["flows", "hybrid"])
@pytest.mark.parametrize("seed", range(12))
def test_single_run(seed, jumps):
    check_single(RandomNet(seed, size=2 + seed % 3, jumps=jumps))


@pytest.mark.parametrize("jumps", [False, True], ids=["flows", "hybrid"])
@pytest.mark.parametrize(("seed", "count"), [(100, 2), (101, 7), (102, 9), (103, 19)])
def test_ensemble(seed, count, jumps):
    check_ensemble(RandomNet(seed, size=3, jumps=jumps), count)


def test_net_that_is_compiled_in_parts(monkeypatch):
    outlined, outline = [], emitter._Function.outline
    monkeypatch.setattr(emitter._Function, "outline", lambda *args: (outlined.append(1), outline(*args)))
    drawn = RandomNet(200, size=30, jumps=True)
    check_single(drawn)
    check_ensemble(drawn, 3)
    assert outlined


def test_the_random_nets_reach_every_rule():
    seen = set()
    for seed in range(12):
        interpreter = Interpreter(RandomNet(seed, size=2 + seed % 3, jumps=True).model, STEP)
        interpreter.run(TIMES)
        seen |= interpreter.seen
    assert seen == {
        *("forward", "reversed", "minimum", "maximum"),
        *("discrete", "discrete conflict", "clock reset"),
        *("event", "event conflict", "event withdrawn", "event pending twice"),
    }


def test_derived_quantities_signals_and_rates_are_read_as_the_oracle_reads_them():
    drawn = RandomNet(3, size=2)
    run, interpreter = hs.simulate(drawn.net, until=4, step=STEP), Interpreter(drawn.model, STEP)
    names = [*drawn.model.definitions, *drawn.model.processes]
    read = {name: run[name] for name in names}
    for n in range(41):
        assert {name: read[name][n] for name in names} == pytest.approx(
            {name: interpreter.look(name) for name in names}, abs=1e-7
        )
        interpreter.flow()
