import re
from xml.etree import ElementTree

import numpy as np
import pytest

import hfpn_studio as hs
from examples.clock_nets import clock
from examples.small_nets import hybrid
from hfpn_studio.model import Arc

NAMESPACE = "{http://www.pnml.org/version-2009/grammar/pnml}"


@pytest.fixture
def pnml(tmp_path):
    def load(inside, kind="ptnet"):
        (tmp_path / "net.pnml").write_text(f'<pnml><net id="n" type="{kind}">{inside}</net></pnml>')
        return hs.load(tmp_path / "net.pnml")

    return load


def labelled(tag, key, head="", **labels):
    inside = "".join(f"<{name}><value>{text}</value></{name}>" for name, text in labels.items())
    return f'<{tag} id="{key}" {head}>{inside}</{tag}>'


def arc(source, target, head="", **labels):
    return labelled("arc", "a", f'source="{source}" target="{target}" {head}', **labels)


def test_pages_references_parallel_arcs_and_repeated_names(pnml):
    inner = '<referencePlace id="r" ref="q"/><referencePlace id="q" ref="p"/>' + labelled("transition", "u", name="A")
    project = pnml(
        f'<page id="top">{labelled("place", "p", name="A", initialMarking=3)}{labelled("transition", "t")}'
        f'{arc("p", "t")}{arc("p", "t", inscription=2)}<page id="in">{inner}{arc("u", "r")}</page></page>'
    )
    net = project.net
    assert (net["t"].arcs, net["A_2"].arcs) == ((Arc("input", "A", 3),), (Arc("output", "A", 1),))
    assert net["A_2"].label == "A" and net["A"].value == 3
    assert [(own.title, set(own.members)) for own in project.layout.subnets.values()] == [("in", {"A_2", "alias #1"})]


def test_each_tools_way_to_type_an_arc(pnml):
    net = pnml(
        "".join(labelled("place", key) for key in "abcde")
        + labelled("transition", "t")
        + arc("a", "t", 'type="tapnInhibitor" inscription="[0,inf)" weight="3"')
        + '<arc id="1" source="b" target="t"><type value="inhibition"/></arc>'
        + arc("c", "t", arctype="reset")
        + arc("d", "t", 'type="test"', inscription="Default,2")
        + '<outputArc source="t" target="e" inscription="4"/>'
    ).net
    kinds = ("inhibitor", "inhibitor", "input", "activator", "output")
    assert net["t"].arcs == tuple(map(Arc, kinds, "abcde", (2, 0, "c", 1, 4)))


def test_pipes_rates_servers_capacities_and_priorities(pnml):
    net = pnml(
        '<definition id="k" name="k" expression="0.5" type="real"/>'
        + labelled("place", "P0", name="queue", initialMarking="Default,7,Red,0")
        + labelled("place", "s", initialMarking=5)
        + labelled("place", "first", capacity=2)
        + labelled("place", "second", capacity=0)
        + labelled("transition", "serve", rate="k", timed="true", infiniteServer="true")
        + labelled("transition", "grow", rate="2 * #(P0)", timed="true")
        + labelled("transition", "high", rate=0.1, timed="false", priority=2)
        + labelled("transition", "low", rate=9, timed="false", priority=1)
        + arc("P0", "serve", inscription=2)
        + "".join(arc(*ends) for ends in [("s", "high"), ("high", "first"), ("s", "low"), ("low", "second")])
    ).net
    run = hs.simulate(net, times=[0])
    assert [run[name][0] for name in ("serve", "grow", "first", "second")] == [1.5, 14, 2, 3]


@pytest.mark.parametrize(
    ("inside", "words"),
    [
        ('<place id="c"><hlinitialMarking/></place>', "coloured net"),
        (labelled("place", "c", initialMarking="Default,1,Red,2"), "coloured net.*Default, Red"),
        ('<transition id="u"><delay/></transition>', "firing intervals"),
        (arc("p", "t", 'inscription="[2,5]"'), "ages"),
        (arc("p", "t", 'type="stopwatch"'), "'stopwatch'"),
        (labelled("transition", "u", timed="yes"), "'u' is 'yes'"),
        (arc("p", "p"), "must join a place and a transition"),
        ('<referencePlace id="r" ref="r"/>' + arc("r", "t"), "from 'r' to 't'"),
        (labelled("place", "t"), "two nodes have the id 't'"),
        (labelled("place", "q", initialMarking=-1), "'q'.*below its minimum"),
        (arc("p", "t", inscription="1,5"), "Transition 't'.*decimals"),
    ],
    ids=range(11),
)
def test_what_is_not_read_is_named(pnml, inside, words):
    with pytest.raises(hs.HfpnError, match=words):
        pnml(labelled("place", "p") + labelled("transition", "t") + inside)


def awkward():
    net = hs.Net("a -- <b> & \x01\uffff", description="]]> \r\n")
    for name in ("α", "β", "14-3-3", "net.1"):
        net.add_entity(name, 4, kind="discrete")
    net.add_signal("light", hs.LightDark())
    net.add_process("a\tb", kind="stochastic", rate="light", inputs={"α": 2}, outputs={"β": 3}, activators={"α": 2})
    net.add_process("dose", kind="generic", condition="time > 3", assignments={"α": 9})
    return net


@pytest.mark.parametrize("net", [clock(0), hybrid(), awkward()], ids=["clock", "hybrid", "awkward"])
def test_an_export_is_standard_and_comes_back_whole(tmp_path, net):
    hs.save(net, path := tmp_path / "net.pnml")
    back = hs.load(path).net
    assert {own.name: own for own in back} == {own.name: own for own in net}
    assert (back.name, back.step, back.description) == (net.name, net.step, net.description)
    runs = [hs.simulate(own, until=10, seed=1) for own in (net, back)]
    assert all(np.array_equal(runs[0][name], runs[1][name]) for name in net.entities)

    root = ElementTree.parse(path).getroot()
    ids = [own.get("id") for own in root.iter() if "id" in own.attrib]
    assert len(set(ids)) == len(ids) and all(re.fullmatch(r"[A-Za-z_][\w.-]*", key, re.A) for key in ids)
    for tag in ("initialMarking", "inscription"):
        assert all(re.fullmatch(r"[1-9]\d*", own[0].text) for own in root.iter(NAMESPACE + tag))


def test_other_tools_see_a_test_as_a_loop_and_are_told_what_is_missing(tmp_path):
    hs.save(awkward(), path := tmp_path / "net.pnml")
    text = path.read_text("utf-8")
    assert "Events are left out" in text
    path.write_text(re.sub("<toolspecific.*</toolspecific>", "", text, flags=re.S), "utf-8")
    (process,) = hs.load(path).net.processes.values()
    assert set(process.arcs) == {Arc("input", "α", 3), Arc("output", "α", 1), Arc("output", "β", 3)}


def test_an_edit_by_another_tool_is_never_lost(tmp_path):
    hs.save(awkward(), path := tmp_path / "net.pnml")
    text = path.read_text("utf-8")
    path.write_text(text.replace("<text>4</text>", "<text>6</text>", 1), "utf-8")
    net = hs.load(path).net
    assert (net["α"].value, net["β"].value, net["a\tb"].rate) == (6, 4, "light")
    path.write_text(text.replace("<text>3</text>", "<text>5</text>", 1), "utf-8")
    with pytest.raises(hs.HfpnError, match=r"the arc from .* was changed after the export"):
        hs.load(path)


def test_a_rate_of_pipe_reads_its_place_by_id_where_names_repeat(tmp_path):
    places = (
        f'<place id="{key}"><name><value>X</value></name>'
        f"<initialMarking><value>{count}</value></initialMarking></place>"
        for key, count in (("p", 3), ("q", 100))
    )
    timed = '<transition id="t"><rate><value>#(p)</value></rate><timed><value>true</value></timed></transition>'
    (tmp_path / "own.xml").write_text(f'<pnml><net id="n">{"".join(places)}{timed}</net></pnml>')
    assert hs.simulate(hs.load(tmp_path / "own.xml").net, times=[0], seed=1)["t"].tolist() == [3]
