"""The described equations are those that the engine steps."""

import math

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.analysis.equations import equations_of
from hfpn_studio.bundled import examples
from hfpn_studio.expressions import evaluate, identifier, symbol, to_text
from hfpn_studio.expressions.functions import BUILTINS, modulo
from hfpn_studio.expressions.tree import fold, number, rebuild, substitute
from hfpn_studio.model import Arc, Process
from tests.oracle.random_nets import RandomNet


def sections(net):
    return {section.title: section for section in equations_of(net).sections}


def described_slopes(net, run):
    """Each right-hand side along a run. Of the run it reads the states, and all else comes from the description."""
    described, found = equations_of(net), sections(net)
    states = {equation.about[0]: equation.right for equation in found.pop("Rates of change").equations}
    starts = {e.about[0]: e.right for e in found.pop("Computed values").equations} if "Computed values" in found else {}
    definitions = {(e.left.op, e.left.value): e for section in found.values() for e in section.equations}
    assert {row.name for row in described.values} == set(net.quantities)

    def spelled_out(part, args):
        if definition := definitions.get((part.op, part.value)):
            if definition.words:  # a table
                return part
            return substitute(fold(definition.right, spelled_out), dict(zip(definition.left.args, args, strict=True)))
        if part.op == "call":
            return BUILTINS[part.value].build(*args)
        return modulo(*args) if part.op == "mod" else number(math.pi) if part is symbol("pi") else rebuild(part, args)

    def look(name, at=slice(None)):
        if name == "time":
            return run.times[at]
        if table := definitions.get(("symbol", name)):
            times, values = np.array([[n.value for n in pair.args] for pair in table.right.args]).T
            held = values[np.maximum(np.searchsorted(times, run.times[at], "right") - 1, 0)]
            return np.interp(run.times[at], times, values) if "linear" in table.words else held
        name = net[name].name
        if name in starts and name not in states:
            return evaluate(fold(starts[name], spelled_out), lambda other: look(other, 0))
        return run[name][at] if name in states else net[name].value

    return {name: evaluate(fold(tree, spelled_out), look) + 0 * run.times for name, tree in states.items()}


@pytest.mark.parametrize("source", ["clock", "repressilator", *range(8)])
def test_each_step_of_the_engine_follows_the_equations(source):
    net = hs.load(examples()[source]).net if isinstance(source, str) else RandomNet(source).net
    for name in net.entities:
        net.edit(name, minimum=None, maximum=None)
    step = 1 / 16
    run = hs.simulate(net, times=np.arange(0, 30 if isinstance(source, str) else 3, step), step=step)
    slopes = described_slopes(net, run)
    assert set(slopes) == set(run.names)
    for name, slope in slopes.items():
        assert np.diff(run[name]) / step == pytest.approx(slope[:-1], rel=1e-8, abs=1e-9), name


def test_weights_are_netted_and_a_boundary_entity_stays():
    net = hs.Net()
    net.add_parameter("w", 2)
    for name in ("A", "E", "P", "Q"):
        net.add_entity(name)
    net.add_entity("food", boundary=True)
    inputs, outputs = {"A": 3, "E": 1, "food": 1, "Q": 1}, {"A": 1, "E": 1, "P": "w", "Q": "w"}
    net.add_process("go", rate="A", inputs=inputs, outputs=outputs, inhibitors={"P": 4})
    found = {e.about[0]: to_text(e.right) for e in sections(net)["Rates of change"].equations}
    rate = "(A * (P <= 4))"
    assert found == {"A": f"-(2 * {rate})", "E": "0", "P": f"w * {rate}", "Q": f"(w - 1) * {rate}", "food": "0"}


def test_a_step_is_said_to_make_difference_equations():
    net = hs.Net(time_unit="h")
    net.add_entity("x")
    assert "difference" not in sections(net)["Rates of change"].remark
    net.step = 0.25
    assert "Δt = 0.25 h, so these are difference equations" in sections(net)["Rates of change"].remark


def test_a_net_with_faults_gives_what_it_can():
    net = hs.Net()
    net.add_entity("x")
    net.add_process("good", rate=2, outputs={"x": 1, "missing": 1})
    net.put(Process("bad", rate="2 *", arcs=(Arc("input", "x"),)))
    net.add_process("idle")
    found = sections(net)
    (equation,) = found["Rates of change"].equations
    gain, loss = equation.right.args
    assert (equation.right.op, gain.value, loss.op, loss.value) == ("-", 2, "fault", "2 *")
    assert [e.about for e in found["Rates of processes"].equations] == [("idle",)]
    assert len(equations_of(net).faults) == 3


def test_no_two_names_look_alike():
    net = hs.Net()
    names = ["k1", "k_1", "alpha", "α", "t", "v_go", "K_m", "beta2", "π"]
    for name in names:
        net.add_parameter(name, 1)
    net.add_process("go", rate=1)
    symbols = equations_of(net).symbols
    looks = {name: symbols[identifier(name)][:2] for name in [*names, "go", "time", "pi"]}
    assert len(set(looks.values())) == len(looks)
    assert (looks["K_m"], looks["beta2"], looks["time"]) == (("K", "m"), ("β", "2"), ("time", ""))
