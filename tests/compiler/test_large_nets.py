"""No part of the compiler may recurse, or make one function, or repeat a sum, in proportion to the net."""

import re
import subprocess
import sys

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.compiler import kernels


@pytest.fixture
def modules(monkeypatch):
    """The text of each module that the test compiles."""
    texts, emit = [], kernels.emit
    monkeypatch.setattr(kernels, "emit", lambda *args: texts.append(emit(*args)) or texts[-1])
    return texts


def longest_part(modules):
    return max(part.count("\n") for text in modules for part in re.findall(r"void @part\d+\(ptr noalias[^}]*", text))


def growing_at(rate):
    net = hs.Net()
    net.add_entity("x", 1)
    net.add_process("grow", rate=rate, outputs={"x": 1})
    return net


def test_a_long_sum(modules):
    net = growing_at(" + ".join(f"{index} * x" for index in range(1, 2001)))
    assert hs.simulate(net, times=[1], step=1)["x"][0] == 1 + 2000 * 2001 / 2
    assert longest_part(modules) < 1000


def test_a_long_chain_of_derived_quantities(modules):
    net = growing_at("d2000")
    for index in range(2000, 0, -1):
        net.add_derived(f"d{index}", f"d{index - 1} + x")
    net.add_derived("d0", 0)
    run = hs.simulate(net, times=[0, 1], step=1)
    assert (run["d2000"][0], run["x"][1]) == (2000, 2001)
    assert longest_part(modules) < 1000


def test_a_long_table(modules):
    net, values = growing_at("dose"), np.random.default_rng(0).uniform(size=500)
    net.add_signal("dose", hs.Tabulated(np.arange(500), values))
    assert hs.simulate(net, times=[500], step=1)["x"][0] == pytest.approx(1 + values.sum())
    assert longest_part(modules) < 1000


@pytest.mark.parametrize("step", [0.001, None])
def test_the_code_for_an_entity_in_every_process_grows_in_proportion(modules, step):
    for size in (60, 180):
        net = hs.Net()
        net.add_entity("hub", 1)
        for index in range(size):
            net.add_entity(f"x{index}", 0)
            net.add_process(f"p{index}", rate=f"{1 / size} * hub", inputs={"hub": 1}, outputs={f"x{index}": 1})
        assert hs.simulate(net, times=[1], step=step)["hub"][0] == pytest.approx(np.exp(-1), rel=1e-3)
    assert len(modules[1]) < 3.6 * len(modules[0])


def test_kernels_that_die_in_a_cycle_of_garbage_do_not_crash():
    code = """
import gc
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.program import Assign, Program, Rows, symbols
for count in range(1, 30):
    row = symbols("x", 1)[0]
    kernels = Kernels({"step": Program([Assign(row, row * row + count)])}, Rows([row]), 1)
    kernels.cycle = kernels
    del kernels
    gc.collect()
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
