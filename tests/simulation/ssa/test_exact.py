"""Exact runs against closed forms and the master equation. Each test would pass for nearly any seed."""

import itertools
import threading
import time

import numpy as np
import pytest
from scipy import linalg, stats

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA
from benchmarks.stochastic import misses
from benchmarks.synthetic_nets import pathway
from hfpn_studio.runner import Runner
from hfpn_studio.simulation.simulate import engine_for
from hfpn_studio.simulation.ssa import runs as stochastic
from tests.simulation.ssa.nets import counted, ring
from tests.simulation.test_stochastic import assert_follows, birth_death, source

EXACT = "exact stochastic simulation"


@pytest.fixture(params=["across lanes", "by a sweep of the tree", "by the graph"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(stochastic, "MOST_DIRECT", 100 * (request.param == "across lanes"))
    monkeypatch.setattr(stochastic, "WORTH_SWEEPING", 1e9 * (request.param == "by a sweep of the tree"))
    stochastic.compile_stochastic.cache_clear()
    yield
    stochastic.compile_stochastic.cache_clear()


def gated_dimers():
    """A maximum, a threshold, a weight of 2, a weight that is a formula, and a rate that is not mass action."""
    return counted(
        {"a": 3, "b": 0},
        ("6 / (1 + b)", {}, {"a": 1}),
        ("0.2 * a * (a - 1)", {"a": 2}, {"b": 1}),
        ("0.7", {"b": "ceil(b / 2)"}, {}, {"activators": {"a": 2}}),
        ("0.3 * a", {"a": 1}, {}),
        a={"maximum": 8},
        b={"maximum": 6},
    )


def gated_dimers_at(moment):
    """The chance of each (a, b), from the master equation."""
    generator = np.zeros((9, 7, 9, 7))
    for a, b in itertools.product(range(9), range(7)):
        moves = [(6 / (1 + b), 1, 0), (0.2 * a * (a - 1), -2, 1), (0.7 * (a > 2), 0, -((b + 1) // 2)), (0.3 * a, -1, 0)]
        for rate, da, db in moves:
            if 0 <= a + da <= 8 and 0 <= b + db <= 6:
                generator[a, b, a + da, b + db] += rate
                generator[a, b, a, b] -= rate
    return linalg.expm(moment * generator.reshape(63, 63))[3 * 7]


def check_against_the_master_equation(count=40_000):
    runs = hs.simulate(gated_dimers(), times=[0.4, 3], runs=count, seed=1)
    assert runs.method == EXACT
    for moment, found in zip(runs.times, (7 * runs["a"] + runs["b"]).T.astype(int), strict=True):
        expected, counts = count * gated_dimers_at(moment), np.bincount(found, minlength=63)
        common = expected > 5
        lumped = ([*own[common], own[~common].sum()] for own in (counts, expected))
        assert stats.chisquare(*lumped).pvalue > 1e-4
    np.testing.assert_array_equal(hs.simulate(gated_dimers(), times=[0.4, 3], seed=1)["a"], runs["a"][0])


def test_a_run_follows_the_master_equation(either_way):
    check_against_the_master_equation()


def test_tokens_spread_round_a_large_ring_as_poisson_walkers():
    values = {f"x{index}": 0 for index in range(1, 300)} | {"x0": 40_000}
    run = hs.simulate(ring(300, 1), times=[7], values=values, seed=2)
    assert_follows(np.repeat(np.arange(300), [int(run[name][0]) for name in run]), stats.poisson(7))


def scheduled():
    net = birth_death()
    net.add_entity("crossings", 0, kind="discrete")
    net.add_signal("day", hs.LightDark(0.7, 1.1))
    net.edit("birth", rate="30 * day")
    net.add_process("cull", kind="discrete", delay=0.9, inputs={"n": 5})
    net.add_process("count", kind="generic", condition="n > 20", delay=0.3, assignments={"crossings": "crossings + 1"})
    return net


def test_a_member_depends_on_the_seed_and_its_number_alone(either_way):
    def counts(times, **options):
        run = hs.simulate(net, times=times, seed=3, **options)
        return run["n"] + 1000 * run["crossings"]

    net, dense = scheduled(), np.linspace(0, 30, 601)
    many = counts(dense, runs=43, workers=1)
    assert (many[:, -1] > 1000).all()
    np.testing.assert_array_equal(counts(dense, runs=43, workers=3), many)
    np.testing.assert_array_equal(counts(dense[[7, 400]], runs=10), many[:10, [7, 400]])
    np.testing.assert_array_equal(counts(dense[:99]), many[0, :99])


def test_members_that_sweep_the_tree_equal_the_single_run_by_the_graph():
    net = pathway(34, "shared derived", random=True)
    single, members = (hs.simulate(net, times=[1, 3], seed=2, runs=runs) for runs in (None, 9))
    structure = engine_for(net).equations.structure
    assert stochastic.compile_stochastic(structure, False, 1).graph
    assert stochastic.compile_stochastic(structure, False, 8).places["leaves"] == 128
    for name in single:
        np.testing.assert_array_equal(single[name], members[name][0])


def test_a_long_run_after_a_brief_one_is_the_same_as_on_a_thread():
    net = source("k")
    net.add_parameter("k", 1)
    for k in (10, 10, 1e6):
        here, there = (
            hs.simulate(net, times=[1], values={"k": k}, seed=1, cancel=own) for own in (None, threading.Event())
        )
        assert here["n"] == there["n"] == pytest.approx(k, abs=5 * k**0.5)


@pytest.mark.parametrize("slow", ["each firing", "timed processes"])
def test_a_run_of_few_firings_that_may_be_slow_is_left_to_a_thread(slow, monkeypatch):
    """The calling thread is deaf to Ctrl-C while it runs a net."""
    net, runners = source("k"), []
    net.add_parameter("k", 1)
    if slow == "each firing":
        for index in range(1000):
            net.add_process(f"reads{index}", kind="stochastic", rate="1e-12 * n", outputs={"n": 1})
    else:
        net.add_entity("stock", 0, kind="discrete")
        net.add_process("drain", kind="discrete", delay=0, inputs={"stock": 1})
    hs.simulate(net, times=[1], seed=1)
    monkeypatch.setattr(Runner, "__enter__", lambda self, enter=Runner.__enter__: runners.append(self) or enter(self))
    hs.simulate(net, times=[1], values={"k": 6e4} if slow == "each firing" else {"stock": 1e5}, seed=1)
    assert runners


def test_an_event_sees_every_crossing_at_once(either_way):
    net = source(50)
    net.add_entity("when", 0, kind="generic")
    net.add_process("full", kind="generic", condition="n >= 5 and when == 0", assignments={"when": "time", "n": 0})
    runs = hs.simulate(net, times=[2], runs=4000, seed=4)
    assert_follows(runs["when"], stats.gamma(5, scale=1 / 50))
    assert abs(runs["n"].mean() - 95) < 0.7


def test_a_timed_process_races_a_random_one(either_way):
    net = counted({"x": 1, "lost": 0, "kept": 0}, (1, {"x": 1}, {"lost": 1}))
    net.add_process("keep", kind="discrete", delay=0.8, inputs={"x": 1}, outputs={"kept": 1})
    before, at = hs.simulate(net, times=[0.7999, 0.8], runs=4000, seed=5)["kept"].T
    assert not before.any()
    assert_follows(at, stats.bernoulli(np.exp(-0.8)))


def test_an_immediate_process_fires_before_the_next_random_one(either_way):
    net = counted({"x": 0, "pairs": 0}, (40, {}, {"x": 1}), ("1e6 * x", {"x": 2}, {}))
    net.add_process("pair", kind="discrete", inputs={"x": 2}, outputs={"pairs": 1})
    runs = hs.simulate(net, times=[1], runs=3000, seed=6)
    assert runs["x"].max() == 1
    assert_follows(runs["x"] + 2 * runs["pairs"], stats.poisson(40))


@pytest.mark.parametrize(
    ("rate", "mean", "stands_still"),
    [
        ("if(abs(time - 7.3) < 1e-6, 2e6, 0)", 4, True),
        ("if(mod(time, 0.1) < 0.001, 30, 0)", 3, True),
        ("floor(time / 3)", 12, True),
        ("0.2 * time", 10, False),
        ("1 + sin(time)", 11 - np.cos(10), False),
        ("if(sin(time) > 0, 1, 0)", 2 * np.pi, False),
    ],
)
def test_a_propensity_that_follows_time(rate, mean, stands_still):
    runs = hs.simulate(source(rate), times=[10], method="ssa", runs=1500, seed=7)
    assert (runs.method == EXACT) == stands_still
    assert runs.method.startswith("exact")
    assert_follows(runs["n"], stats.poisson(mean))


def test_a_deadline_that_firings_move(either_way):
    """Births go on only until the time passes 1 + n, so n is the total progeny of a Poisson branching process."""
    n = hs.simulate(source("if(time < 1 + n, 0.5, 0)"), times=[200], runs=4000, seed=8)["n"]
    size = np.arange(1, 200)
    assert_follows(n + 1, stats.rv_discrete(values=(size, stats.poisson(0.5 * size).pmf(size - 1) / size)))


def test_faults_name_their_process(either_way):
    with pytest.raises(hs.HfpnError, match=r"'r0' would leave a part of a token in 'x'"):
        hs.simulate(counted({"x": 0}, (5, {}, {"x": "1 + x / 4"})), until=9, seed=1)
    with pytest.raises(hs.HfpnError, match=r"'r1' makes 'x' non-finite"):
        hs.simulate(counted({"x": 0}, (5, {}, {"x": 1}), ("1e-9 / (x - 3)^2", {"x": 1}, {})), until=9, seed=1)


@pytest.mark.parametrize("runs", [None, 100_000])
def test_a_runaway_net_is_refused(runs):
    with pytest.raises(hs.HfpnError, match=r"too many steps.*'r1' fires.*method='leap'"):
        hs.simulate(counted({"x": 5}, (1, {}, {"x": 1}), ("x^2", {}, {"x": 1})), times=[1e6], runs=runs, seed=1)


def test_only_the_member_that_runs_away_fails():
    net = source("k")
    net.add_parameter("k", 1)
    runs = hs.simulate(net, times=[1], values={"k": [1, 1e20, 1]}, seed=1, warn=False)
    assert runs.failed.tolist() == [False, True, False]
    assert "'birth' fires 1e+20 times" in runs.failure(1)


def test_a_stock_that_burns_out_early_in_a_long_run_is_no_runaway():
    assert hs.simulate(counted({"x": 3e6}, ("x", {"x": 1}, {})), times=[1e25], seed=1)["x"] == 0


def test_a_long_run_can_be_cancelled(either_way):
    net, cancel = birth_death(), threading.Event()
    hs.simulate(net, times=[1], runs=64)
    threading.Timer(0.05, cancel.set).start()
    begin = time.process_time()
    with pytest.raises(hs.HfpnError, match="cancelled"):
        hs.simulate(net, times=[4e8], runs=64, cancel=cancel, workers=1)
    assert time.process_time() - begin < 1


@pytest.mark.parametrize("case", ["00003", "00011", "00019", "00024", "00028", "00033", "00034", "00037"])
def test_cases_of_the_sbml_test_suite(case):
    folder = REFERENCE_DATA / "sbml-test-suite" / "stochastic" / case
    if not folder.exists():
        pytest.skip("the reference data are absent")
    assert not misses(folder, 1)[0] & misses(folder, 2)[0]
