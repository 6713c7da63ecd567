"""A single run compiles the limiter only once it is needed."""

import threading

import pytest

import hfpn_studio as hs
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.simulation import engine
from hfpn_studio.simulation.engine import Engine
from hfpn_studio.simulation.programs import CompiledNet, compile_net
from hfpn_studio.simulation.simulate import engine_for


def conversion():
    compile_net.cache_clear()
    net = hs.Net(step=1)
    net.add_parameter("k", 0.5)
    net.add_entity("a", 8)
    net.add_entity("b", 0)
    net.add_process("turn", rate="k * a", inputs={"a": 1}, outputs={"b": 1})
    return net


def test_the_first_step_that_is_too_coarse_is_made_again_with_the_limiter():
    net = conversion()
    assert hs.simulate(net, until=2)["b"].tolist() == [0, 4, 6]
    before = Kernels.compiled
    for k in (3, 4):
        net.edit("k", value=k)
        with pytest.warns(hs.HfpnWarning, match="turn"):
            run = hs.simulate(net, until=2)
        assert (run["a"].tolist(), run["b"].tolist()) == ([8, 0, 0], [0, 8, 8])
    assert Kernels.compiled == before + 1


def test_a_member_that_fails_after_an_overdraft_is_explained_by_the_limited_run():
    net = conversion()
    net.add_entity("c", 0)
    net.add_process("divide", rate="1 / a", outputs={"c": 1})
    runs = hs.simulate(net, until=3, values={"k": [0.5, 3]}, warn=False)
    assert "'divide' makes 'c' non-finite at time 1" in runs.failure(1)


def test_a_net_that_is_meant_to_run_dry_compiles_once():
    net, before = conversion(), Kernels.compiled
    net.edit("turn", rate="5")
    assert hs.simulate(net, until=3)["a"].tolist() == [8, 3, 0, 0]
    assert Kernels.compiled == before + 1


def test_nothing_fires_on_what_an_overdraft_leaves():
    """Without the limiter b doubles at each step, and each unit of it would be a firing."""
    net = conversion()
    net.add_entity("c", 0, kind="discrete")
    net.add_process("pack", kind="discrete", delay=0, inputs={"b": 1}, outputs={"c": 1})
    hs.simulate(net, until=1)
    cancel = threading.Event()
    timer = threading.Timer(15, cancel.set)
    timer.start()
    run = hs.simulate(net, until=60, values={"k": 3}, warn=False, cancel=cancel)
    timer.cancel()
    assert run["c"][-1] == 8


def test_a_run_is_made_again_with_the_limiter_though_another_thread_compiled_meanwhile(monkeypatch):
    net, first_has_begun, second_has_compiled = conversion(), threading.Event(), threading.Event()
    compiling, step_through = threading.Event(), Engine._step_through

    def compiled_late(*arguments):
        if not compiling.is_set():
            compiling.set()
            first_has_begun.wait()
        return CompiledNet(*arguments)

    def stepped_late(*arguments):
        if threading.current_thread() is threading.main_thread():
            first_has_begun.set()
            second_has_compiled.wait()
        return step_through(*arguments)

    monkeypatch.setattr(engine, "compile_net", compiled_late)
    monkeypatch.setattr(Engine, "_step_through", stepped_late)
    engine_for(net)
    other = threading.Thread(target=lambda: (hs.simulate(net, until=2), second_has_compiled.set()))
    other.start()
    compiling.wait()
    assert hs.simulate(net, until=2, values={"k": 3}, warn=False)["a"].tolist() == [8, 0, 0]
    other.join()
