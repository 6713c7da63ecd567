from pathlib import Path

import libsbml
import numpy as np
import pytest
from numpy.testing import assert_allclose

import hfpn_studio as hs
from benchmarks.sbml_suite import errors_in, in_road_runner, without_our_annotation
from hfpn_studio.formats import sbml
from hfpn_studio.project import Project
from tests.formats.sbml.models import read, run

EXAMPLES = Path(__file__).parents[3] / "examples"
T = np.array([0.0, 0.7, 2.2, 4.1, 9.3])


def written(net):
    content = sbml.write(Project.of(net))
    assert errors_in(content) == []
    return content


def names_and_functions():
    net = hs.Net("Per & <Cry> &#0;")
    net.add_parameter("if", 0.5)
    net.add_entity("Rev-erbα", 2.0)
    net.add_entity("14-3-3 \x01", 0.0)
    net.add_function("outer", ["if_2"], "inner(if_2) * hill(1, 1, 2) * 2")
    net.add_function("inner", ["x"], "if_ * x * (time >= 0)")
    net.add_process("turn over", rate="outer(Rev_erbα)", inputs={"Rev-erbα": 1}, outputs={"14-3-3 \x01": "2 * if_"})
    return net, {"Rev_erbalpha": 2 * np.exp(-0.5 * T), "_14_3_3__": 2 - 2 * np.exp(-0.5 * T)}


def gates():
    net = hs.Net()
    net.add_entity("A", 0.0, rate=1.0)
    net.add_entity("B", 0.0)
    net.add_entity("N", 1.0, kind="discrete")
    net.add_process("a", rate=1, outputs={"A": 1})
    net.add_process("b", rate=1, outputs={"B": 1}, activators={"A": 2, "N": np.nextafter(1, 0)}, inhibitors={"A": 6})
    return net, {"A": 2 * T, "B": np.clip(T - 1, 0, 2)}


def bounds():
    net = hs.Net()
    net.add_entity("A", 3.0)
    net.add_entity("B", 0.0)
    net.add_entity("C", 0.0)
    net.add_entity("D", 0.0, maximum=2.0)
    net.add_process("feed", rate=1, outputs={"A": 1})
    net.add_process("b", rate=1, inputs={"A": 1}, outputs={"B": 1})
    net.add_process("c", rate=3, inputs={"A": 1}, outputs={"C": 1})
    net.add_process("fill", rate=1, outputs={"D": 1})
    moved = np.minimum(4 * T, 3 + T)
    return net, {"A": 3 + T - moved, "B": moved / 4, "C": 3 * moved / 4, "D": np.minimum(T, 2)}


def signals():
    net = hs.Net()
    net.add_signal("flash", hs.Pulse(1.0, 0.001, 1000.0, period=2.5))
    net.add_signal("day", hs.LightDark(1.0, 3.0, -0.5))
    net.add_signal("dose", hs.Tabulated((5.0, 5.01, 5.02), (0.0, 100.0, 0.0)))
    for name, signal in zip("ABC", ("flash", "day", "dose"), strict=True):
        net.add_entity(name, 0.0)
        net.add_process(f"make {name}", rate=signal, outputs={name: 1})
    return net, {"A": [0, 0, 1, 2, 4], "B": [0, 0.5, 0.5, 1.5, 3.3], "C": [0, 0, 0, 0, 1]}


def timed():
    net = hs.Net()
    net.add_entity("A", 7.0, kind="discrete")
    net.add_entity("B", 0.0, kind="discrete")
    net.add_entity("C", 1.0)
    net.add_process("move", kind="discrete", delay=1, inputs={"A": 2}, outputs={"B": 1})
    net.add_process("take", kind="generic", condition="B >= 2", assignments={"C": "C - 5"})
    return net, {"A": [7, 7, 3, 1, 1], "B": [0, 0, 2, 3, 3], "C": [1, 1, 0, 0, 0]}


NETS = pytest.mark.parametrize("make", [names_and_functions, gates, bounds, signals, timed])


@NETS
def test_the_sbml_alone_gives_the_closed_form_and_the_annotation_the_drawn_net(make):
    net, expected = make()
    content = written(net)
    result = run(without_our_annotation(content), T)
    for sid, values in expected.items():
        assert_allclose(result[sid], values, atol=1e-5, err_msg=sid)
    restored = read(content).net
    assert (restored.name, {own.name: own for own in restored}) == (net.name, {own.name: own for own in net})


@NETS
def test_lib_road_runner_gives_the_closed_form(make):
    pytest.importorskip("roadrunner")
    net, expected = make()
    for sid, values in in_road_runner(written(net), T, expected).items():
        assert_allclose(values, expected[sid], atol=1e-5, err_msg=sid)


def test_a_propensity_is_guarded_only_where_it_does_not_vanish():
    net = hs.Net()
    net.add_entity("A", 5.0, kind="discrete")
    net.add_process("pair", kind="stochastic", rate="A * (A - 1)", inputs={"A": 2})
    net.add_process("leak", kind="stochastic", rate=1, inputs={"A": 1})
    alone = read(without_our_annotation(written(net))).net
    assert (alone["pair"].rate, alone["leak"].rate) == ("max(A * (A - 1), 0)", "piecewise(1, A >= 1, 0)")


def test_minima_that_depend_on_each_other_are_refused():
    net = hs.Net()
    for source, target in ("AB", "BA"):
        net.add_entity(source, 1.0)
        net.add_process(f"to {target}", rate=1, inputs={source: 1}, outputs={target: 1})
    with pytest.raises(hs.HfpnError, match=r"Entity '[AB]'.*minimum.*'to [AB]'"):
        sbml.write(Project(net))


def test_the_clock_keeps_its_drawing_with_or_without_the_annotation():
    project = hs.load(EXAMPLES / "clock.hfpn")
    content = written(project)
    again = read(content)
    assert (again.layout, again.until, again.net.step) == (project.layout, project.until, project.net.step)
    drawn = read(without_our_annotation(content)).layout.positions
    shared = [name for name in project.layout.positions if name in drawn]
    shifts = [np.subtract(drawn[name], project.layout.positions[name]) for name in shared]
    assert len(shared) > 5
    assert np.ptp(shifts, axis=0).max() < 0.1


def edited(edit):
    net = hs.Net(step=0.1)
    net.add_parameter("k", 1.0, prior=hs.LogNormal(1.0, 0.5))
    net.add_entity("Per mRNA", 1.0, role="mRNA")
    net.add_entity("P", 0.0)
    net.add_process("make", rate="k", outputs={"Per mRNA": 1}, inhibitors={"P": 2})
    net.add_process("decay", rate="k * Per_mRNA", inputs={"Per mRNA": 1})
    document = libsbml.readSBMLFromString(written(net).decode())
    edit(document.getModel())
    return net, read(libsbml.writeSBMLToString(document)).net


def test_an_edited_value_is_followed_and_the_rest_restored():
    drawn, net = edited(lambda model: model.getParameter("k").setValue(3.0))
    assert (net["k"].value, net["k"].prior, net["make"], net.step) == (3, drawn["k"].prior, drawn["make"], 0.1)


def test_an_edited_law_is_followed_and_loses_the_minimum_that_would_now_act():
    drawn, net = edited(lambda model: model.getReaction("decay").getKineticLaw().setMath(libsbml.parseL3Formula("5")))
    assert (net["decay"].rate, net["Per mRNA"].minimum, net["make"]) == (5, None, drawn["make"])
    assert_allclose(hs.simulate(net, times=[2])["Per mRNA"], -7)


def test_a_removed_reaction_stays_removed():
    assert list(edited(lambda model: model.removeReaction("make"))[1].processes) == ["decay"]


def test_an_edited_compartment_is_followed():
    _, net = edited(lambda model: model.getCompartment(0).setSize(4.0))
    assert hs.simulate(net, times=[0])["[Per mRNA]"] == 0.25


@pytest.mark.parametrize("damage", [b"rate&quot;:7.0", b"unheard&quot;:1"])
def test_an_annotation_that_says_something_else_is_not_believed(damage):
    net, expected = gates()
    content = written(net)
    assert b"rate&quot;:1.0" in content
    assert_allclose(run(content.replace(b"rate&quot;:1.0", damage), T)["B"], expected["B"], atol=1e-5)
