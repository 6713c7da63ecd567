"""Imported reactions as jumps."""

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from hfpn_studio.model.reactions import with_jumps
from tests.simulation.ssa.nets import imported
from tests.simulation.test_stochastic import assert_follows

A, B = {"A": 1}, {"B": 1}


@pytest.mark.parametrize(
    "rate",
    [
        "2 * A - 3 * B",
        "V * (2 * A / V - 3 * B / V)",
        "-3 * B + 2 * A",
        "-V * (3 * B - 2 * A) / V",
        "2 * A * (1 - B / (A * 2 / 3))",
        "net_rate(A, B)",
        "(A - B) + (A - 2 * B)",
        "if(time >= 0, 2 * A - 3 * B, 0)",
    ],
)
def test_a_reversible_reaction_fluctuates_as_its_two_directions(rate):
    net = imported({"A": 0, "B": 12}, (0, A, B), V=4)
    net.add_function("net_rate", ["s", "p"], "2 * s - 3 * p")
    net.edit("r0", rate=rate)
    runs = hs.simulate(net, times=[5], method="ssa", runs=3000, seed=1)
    assert_follows(runs["B"], stats.binom(12, 0.4))
    np.testing.assert_allclose(runs["r0"], 2 * runs["A"] - 3 * runs["B"], atol=1e-12)


@pytest.mark.parametrize(
    ("rate", "inputs", "outputs", "splits"),
    [
        ("A * (A - 1) / 2", {"A": 2}, B, False),
        ("A^2 - A", {"A": 2}, {}, False),
        ("k * A * (50 - B)", A, B, False),
        ("k * (50 - B)", {}, B, False),
        ("k * (100 - 2 * B) * (99 - 2 * B)", {}, B, False),
        ("k - 2 * B", {}, B, True),
        ("k * A * (A - 1) / 2 - B", {"A": 2}, B, True),
        ("k * A - A * (A - 1)", A, {"A": 2}, True),
    ],
)
def test_only_a_difference_of_directions_is_split(rate, inputs, outputs, splits):
    jumping = with_jumps(imported({"A": 5, "B": 5}, (rate, inputs, outputs), k=1))
    assert len(jumping.processes) == 1 + splits


@pytest.mark.parametrize("runs", [None, 20])
@pytest.mark.parametrize(
    ("rate", "values"), [("k * (A - 3)", {"A": 0}), ("k * A", {"k": -1}), ("k", {"k": -1, "A": 0})]
)
def test_a_negative_rate_is_refused_by_name(rate, values, runs):
    with pytest.raises(hs.HfpnError, match=r"'r0': its rate is -\d at time 0.*two reactions"):
        hs.simulate(imported({"A": 5}, (rate, A, {}), k=1), until=1, method="ssa", values=values, runs=runs)


def test_a_knockout_stops_both_directions():
    net = imported({"A": 5, "B": 9}, ("A - B", A, B))
    assert (hs.simulate(net, until=9, method="ssa", stop=["r0"])["B"] == 9).all()


def test_a_reaction_needs_its_reactants_but_not_a_boundary_source():
    net = imported({"A": 7, "B": 0, "source": 0}, (100, {"A": 2, "source": 1}, B))
    net.edit("source", boundary=True)
    run = hs.simulate(net, times=[9], method="ssa")
    assert (run["A"], run["B"]) == (1, 3)


@pytest.mark.parametrize(("amount", "count"), [(2.9999999, 3), ("0.1 * 30", 3), (120.4, 120), (0, 0)])
def test_an_amount_that_is_nearly_whole_is_rounded(amount, count):
    assert hs.simulate(imported({"A": amount}, ("A", A, {})), times=[0], method="ssa")["A"] == count


@pytest.mark.parametrize("runs", [None, 20])
@pytest.mark.parametrize(("amount", "shown"), [(0.3, "0.3"), ("5 / 2", "2.5"), (1e-15, "1e-15"), (-2, "-2")])
def test_any_other_amount_is_refused_by_name(amount, shown, runs):
    net = imported({"A": amount}, ("A", A, {}))
    with pytest.raises(hs.HfpnError, match=f"'A': its initial amount is {shown}, .* counts molecules"):
        hs.simulate(net, until=1, method="ssa", runs=runs)
    assert hs.simulate(net, times=[0], method="ssa", values={"A": 99.9})["A"] == 100
    with pytest.raises(hs.HfpnError, match=r"its initial amount is 2\.5"):
        hs.simulate(net, until=1, method="ssa", values={"A": [2, 2.5]})


def test_a_mole_is_refused_one_firing_at_a_time_and_leaps():
    net = imported({"A": 6.022e23}, ("A", A, {}))
    with pytest.raises(hs.HfpnError, match=r"'r0' fires 6\.02e\+23 times.*method='leap'"):
        hs.simulate(net, until=1, method="ssa")
    assert hs.simulate(net, times=[1], method="leap")["A"] == pytest.approx(6.022e23 / np.e, rel=1e-3)


def test_a_run_says_when_nothing_in_it_was_random():
    net = hs.Net()
    net.add_entity("x", 1, rate="-x")
    assert "'ssa' found no reaction or stochastic process" in hs.simulate(net, until=1, method="ssa").method
    assert "found no" not in hs.simulate(net, until=1, method="ode").method


def test_an_edit_reaches_the_next_run():
    net = imported({"A": 5}, ("k * A", A, {}), k=0)
    assert hs.simulate(net, times=[99], method="ssa")["A"] == 5
    net.set_values({"k": 1})
    assert hs.simulate(net, times=[99], method="ssa")["A"] == 0
