"""A net that differs from the last sound one only in numbers is not read again."""

import pytest

import hfpn_studio as hs
from hfpn_studio.model import find_faults, validation


@pytest.fixture
def net():
    net = hs.Net()
    net.add_compartment("cell", 1.0)
    net.add_entity("x", 1.0, kind="discrete")
    net.add_parameter("k", 1.0)
    net.add_process("lose", kind="stochastic", rate="k * x", inputs={"x": 1})
    assert not find_faults(net)
    return net


def test_new_values_leave_the_formulas_unread(net, monkeypatch):
    monkeypatch.setattr(validation.Scope, "meaning", None)
    net.set_values({"k": 2, "x": 3})
    assert not find_faults(net.copy())


@pytest.mark.parametrize(
    ("name", "changes"),
    [("x", {"value": 0.5}), ("cell", {"value": 0}), ("k", {"value": "k"}), ("lose", {"rate": "y"})],
)
def test_a_new_fault_is_found_and_stays_found(net, name, changes):
    net.edit(name, **changes)
    assert [[fault.element for fault in find_faults(net)] for _ in range(2)] == [[name]] * 2


def test_the_step_is_checked_each_time(net):
    net.step = -1
    assert [fault.element for fault in find_faults(net)] == [None]
