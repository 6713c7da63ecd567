"""Calls that are made side by side, and powers that are plain arithmetic."""

import ctypes

import numpy as np
import pytest

import hfpn_studio as hs
from benchmarks.synthetic_nets import pathway
from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.packing import Pack, packed
from hfpn_studio.compiler.program import Assign, Program, Rows, symbols
from hfpn_studio.expressions.tree import node, postorder
from hfpn_studio.model import Scope


def test_a_packed_call_reads_each_variable_as_it_is_at_its_own_statement():
    a, b, c, d, e = variables = symbols("v", 5)
    statements = [
        Assign(b, a * 2),
        Assign(c, node("exp", a) + node("exp", b) + node("exp", node("exp", -a))),
        Assign(a, node("exp", a) * node("exp", -b)),
        Assign(d, node("exp", a) + node("exp", b) + a**b),
        Assign(b, d / 2),
        Assign(e, a**b + b**a),
    ]
    assert sum(isinstance(own, Pack) for own in packed(statements, 4, iter(symbols("t", 20)).__next__)) == 3
    kernels = Kernels({"run": Program(statements)}, Rows(variables), 1)
    w = np.array([0.3, 9, 9, 9, 9])
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(kernels.addresses["run"])(w.ctypes.data, 1)
    a, c = np.exp(-0.3), np.exp(0.3) + np.exp(0.6) + np.exp(np.exp(-0.3))
    b = (d := np.exp(a) + np.exp(0.6) + a**0.6) / 2
    np.testing.assert_allclose(w, [a, b, c, d, a**b + b**a], rtol=1e-14)


@pytest.mark.parametrize(("size", "law"), [(5, "hill()"), (41, "exponential")])
def test_a_single_run_equals_a_member_to_the_last_bit(size, law):
    net = pathway(size, law)
    net.edit("k0", value="exp(K) * n^K + log(n)")  # which only the start works out
    single, members = (hs.simulate(net, until=2, step=0.1, runs=runs) for runs in (None, 2))
    for name in single:
        np.testing.assert_array_equal(single[name], members[name][1])


@pytest.mark.parametrize("exponent", [-1, -2, -0.5])
def test_a_written_negative_exponent_is_part_of_the_structure(exponent):
    net = hs.Net(step=1)
    net.add_parameter("k", 4.0)
    net.add_entity("x")
    net.add_process("make", rate=f"k^{exponent}", outputs={"x": 1})
    tree = Scope(net, literal=lambda value: symbols("u", 1)[0]).meaning(net["make"])
    assert [part.value for part in postorder(tree) if not part.args] == ["k", exponent]
    assert hs.simulate(net, until=1)["x"][-1] == 4.0**exponent


def test_a_member_s_powers_do_not_depend_on_the_other_lanes():
    net, bases, exponents = hs.Net(step=1), [0, 1, 3, 0.7, -2, 1e-305, 1.3, 1.3], [2.5, 4, 0.5, 3, 3, 0.5, 2.6, 15]
    for name in ("b", "n"):
        net.add_parameter(name, 1.0)
    net.add_entity("x", 0, minimum=None)
    net.add_process("make", rate="(b + x)^n + (b + 2 * x)^n", outputs={"x": 1})
    together = hs.simulate(net, until=1, values={"b": bases, "n": exponents})["x"][:, -1]
    alone = [hs.simulate(net, until=1, values={"b": b, "n": n})["x"][-1] for b, n in zip(bases, exponents, strict=True)]
    np.testing.assert_array_equal(together, alone)
    np.testing.assert_allclose(together, 2 * np.power(bases, exponents), rtol=1e-13)


@pytest.mark.parametrize("rate", ["1 - x / K", "sqrt(x / K - 1)", "x / K < 1", "-x / K + 1"])
def test_a_quotient_of_equals_is_exactly_1_where_that_matters(rate):
    assert 49 * (1 / 49) < 1
    net = hs.Net(step=1)
    net.add_parameter("K", 49.0)
    net.add_entity("x", 49)
    net.add_entity("y", 0, minimum=None)
    net.add_process("make", rate=rate, outputs={"y": 1})
    assert hs.simulate(net, until=1)["y"][-1] == 0


@pytest.mark.parametrize(("tokens", "divisor"), [(49, 49), (3, 10)])
def test_a_quotient_that_holds_still_reaches_a_threshold_exactly(tokens, divisor):
    net = hs.Net(step=1)
    net.add_entity("genes", tokens, kind="discrete")
    net.add_entity("y", 0)
    net.add_entity("when", 0, kind="generic")
    net.add_process("make", rate=f"genes / {divisor}", outputs={"y": 1})
    net.add_process("note", kind="generic", condition=f"y == {tokens / divisor}", assignments={"when": "time"})
    assert hs.simulate(net, until=3)["when"][-1] == 1
