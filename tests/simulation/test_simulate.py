"""The arguments of `simulate`, what a trajectory answers, and when compiling happens."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

import hfpn_studio as hs
from examples.clock_nets import clock
from hfpn_studio.compiler.kernels import Kernels


@pytest.fixture
def net():
    net = hs.Net("decay")
    net.add_parameter("k", 0.5)
    net.add_compartment("cell", 4)
    net.add_entity("x", 8, compartment="cell")
    net.add_entity("y", "x / 2")
    net.add_derived("both", "x + y")
    net.add_process("convert", rate="k * x", inputs={"x": 1}, outputs={"y": 1})
    return net


def test_a_run_answers_for_every_kind_of_name(net):
    run = hs.simulate(net, until=2, step=1)
    expected = {"x": [8, 4, 2], "[x]": [2, 1, 0.5], "k": [0.5] * 3, "cell": [4] * 3, "both": [12] * 3}
    expected |= {"convert": [4, 2, 1], "time": [0, 1, 2]}
    assert {name: run[name].tolist() for name in expected} == expected
    assert run.evaluate("y - x").tolist() == [-4, 4, 8]
    assert run.names == ["x", "y"]


def test_an_ensemble_has_a_row_for_each_member(net):
    runs = hs.simulate(net, times=[0, 1], step=1, values={"k": [0, 0.25, 1], "x": 4})
    assert runs["y"].tolist() == [[2, 2], [2, 3], [2, 6]]
    assert runs["k"].tolist() == [[0, 0], [0.25, 0.25], [1, 1]]
    assert hs.simulate(net, times=[0, 1], step=1, values={"k": [1]})["x"].shape == (1, 2)


def test_a_large_ensemble_on_several_threads(net):
    rates = np.linspace(0, 1, 20_003)
    runs = hs.simulate(net, times=[1], step=0.001, values={"k": rates}, workers=3)
    np.testing.assert_allclose(runs["x"][:, 0], 8 * (1 - rates / 1000) ** 1000)


def test_the_last_output_is_at_until_even_off_the_grid(net):
    run = hs.simulate(net, until=1.5, step=1)
    assert (run.times.tolist(), run["x"].tolist()) == ([0, 1, 1.5], [8, 4, 3])


def test_a_stored_step_is_used_unless_the_method_is_adaptive(net):
    net.step = 1
    assert hs.simulate(net, times=[1])["x"][0] == 4
    assert hs.simulate(net, times=[1], method="adaptive")["x"][0] == pytest.approx(8 * np.exp(-0.5))


def test_stop_and_record(net):
    assert hs.simulate(net, times=[1], step=1, stop=["convert"])["x"][0] == 8
    run = hs.simulate(net, times=[1], step=1, record=["y"])
    assert run["y"][0] == 8
    with pytest.raises(hs.HfpnError, match=r"'x' was not recorded.*record="):
        run["both"]


def test_a_run_keeps_the_net_as_it_was(net):
    hs.simulate(net, times=[1], step=1)
    net.time_unit = "h"
    run = hs.simulate(net, times=[1], step=1)
    net.edit("k", value=1)
    net.remove("both")
    run.net.remove("k")
    assert (run.net.time_unit, run.net["k"].value, run["k"][0], run["both"][0]) == ("h", 0.5, 0.5, 12)


def test_a_copy_is_edited_apart(net):
    copy.copy(net).edit("k", value=1)
    assert net["k"].value == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"until": None}, "either until= or times="),
        ({"times": [1]}, "either until= or times="),
        *(({"until": bad}, "until=.* above 0") for bad in (0, -1, np.inf, "3", 10**400)),
        *(({"step": bad}, "step=.* above 0") for bad in (0, np.nan)),
        *(({"until": None, "times": bad}, "times=") for bad in ([], [2, 1], [-1], [0, np.nan], [[1]], ["a"])),
        ({"step": 1e-12}, "limit of 1e.10 steps"),
        ({"runs": 10**12}, "would take .* GB"),
        ({"runs": 2.5}, "runs=2.5"),
        ({"seed": -1}, "seed=-1"),
        ({"workers": 0}, "workers=0"),
        ({"method": "euler"}, "no simulation method 'euler'"),
        ({"method": "adaptive"}, "Leave out step="),
        ({"values": [1]}, "as a dictionary"),
        ({"values": {"K": 1}}, "nothing named 'K'. Did you mean 'k'"),
        ({"values": {"convert": 1}}, "Process 'convert' has no value"),
        ({"values": {"k": "fast"}}, "value of 'k' is 'fast'"),
        ({"values": {"k": [1, 2], "x": [1, 2, 3]}}, "'x' has 3 values but 'k' has 2"),
        ({"stop": ["x"]}, "Entity 'x' cannot be stopped"),
        ({"stop": 3}, "nothing named '3'"),
        ({"record": ["both"]}, "Derived 'both' is worked out"),
        ({"progress": True}, "Give a function"),
    ],
)
def test_a_bad_argument_is_named(net, options, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.simulate(net, **{"until": 1, "step": 1} | options)


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda run: run["X"], "Did you mean 'x'"),
        (lambda run: run["[k]"], "only an entity has a concentration"),
        (lambda run: run[["x", "y"]], "indexed by one name"),
        (lambda run: run.evaluate("x +"), "cannot read the formula"),
        (lambda run: run.failure(5), "no member 5"),
    ],
)
def test_a_bad_question_to_a_run(net, read, message):
    with pytest.raises(hs.HfpnError, match=message):
        read(hs.simulate(net, until=1, step=1))


@pytest.mark.parametrize("step", [1e-9, None])
def test_a_long_run_can_be_cancelled(net, step):
    net.edit("convert", rate="x * sin(1e6 * time)")
    cancel = Event()
    with pytest.raises(hs.HfpnError, match="cancelled"):
        hs.simulate(net, times=[9], step=step, cancel=cancel, progress=lambda _: cancel.set())


def test_changing_a_number_compiles_nothing(net):
    net.add_process("make", rate="0.3 * y", outputs={"x": 2}, inhibitors={"y": 100})
    hs.simulate(net, times=[1], step=1)
    before = Kernels.compiled
    net.edit("k", value=0.25)
    net.set_values({"x": 4})
    net.edit("make", rate="0.5 * y")
    net.edit("x", label="X", prior=hs.LogNormal(1))
    assert hs.simulate(net, times=[1], step=1)["x"][0] == 4 - 1 + 2
    assert hs.simulate(net, times=[0.5], step=0.5, values={"k": 1})["x"][0] == 4 - 2 + 1
    net.remove("make")
    net.add_process("renamed", rate="0.1 * y", outputs={"x": 5}, inhibitors={"y": 1})
    assert hs.simulate(net.copy(), times=[1], step=1)["x"][0] == 3
    assert Kernels.compiled == before


def test_nets_built_and_run_on_several_threads_at_once():
    def final(size):
        net = hs.Net()
        for index in range(size):
            net.add_entity(f"x{index}", 1, rate=f"x{(index + 1) % size}")
        return hs.simulate(net, times=[3], step=1)["x0"][0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(final, range(20, 28))) == [8] * 8


def test_importing_the_package_and_building_a_net_loads_neither_numba_nor_qt():
    code = "import sys, hfpn_studio as hs; hs.Net().add_entity('x', prior=hs.LogNormal(1)); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "hfpn_studio.model" in loaded
    assert not {"numba", "llvmlite", "PySide6", "scipy"} & set(loaded)


def test_the_clock_has_its_reference_values_and_period():
    run = hs.simulate(clock(), times=[44])
    reference = {"per": 0.736302, "cry": 2.221726, "rev": 0.291135, "bmal": 3.499105, "CB": 2.448861}
    assert {name: run[name][0] for name in reference} == pytest.approx(reference, abs=5e-7)
    run = hs.simulate(clock(), until=4000)
    rises = run.times[1:][(run["per"][:-1] < 2) & (run["per"][1:] >= 2)]
    assert np.diff(rises[20:]).mean() == pytest.approx(23.86, abs=0.01)
