"""Synthetic files in the form that Snoopy writes."""

import math

import pytest

import hfpn_studio as hs
from hfpn_studio.layout import diagram_of


def attribute(name, value):
    if isinstance(value, str):
        return f'<attribute name="{name}">\n<![CDATA[{value}]]>\n<graphics count="0"/></attribute>'
    active, *rows = value
    cells = ("".join(f"<colList_col><![CDATA[{cell}]]></colList_col>" for cell in row) for row in rows)
    body = "".join(f"<colList_row>{row}</colList_row>" for row in cells)
    table = f'<colList active_row="{active}"><colList_body>{body}</colList_body></colList>'
    return f'<attribute name="{name}" type="ColList">{table}</attribute>'


def member(group, kind, head, graphics, attributes):
    inside = "".join(attribute(name.replace("_", " "), value) for name, value in attributes.items())
    own = f"<{group} {head}>{inside}<graphics>{graphics}</graphics></{group}>"
    return f'<{group}classes><{group}class name="{kind}">{own}</{group}class></{group}classes>'


def node(kind, name, *spots, net=1, head="", group="node", **attributes):
    """Each spot is (page, x, y). The graphics' ids are the name with 0, 1 and so on."""
    graphics = "".join(f'<graphic id="{name}{n}" net="{p}" x="{x}" y="{y}"/>' for n, (p, x, y) in enumerate(spots))
    return member(group, kind, f'id="{name}" net="{net}" {head}', graphics, {"Name": name} | attributes)


def meta(kind, name, *spots, **attributes):
    return node(kind, name, *spots, group="metadata", **attributes)


def edge(source, target, *drawn, kind="Edge", **attributes):
    graphics = ""
    for start, end, *bends in drawn:
        points = "".join(f'<point x="{x}" y="{y}"/>' for x, y in [(0, 0), *bends, (0, 0)])
        graphics += f'<graphic source="{start}" target="{end}"><points>{points}</points></graphic>'
    return member("edge", kind, f'source="{source}" target="{target}"', graphics, attributes)


@pytest.fixture
def snoopy(tmp_path):
    def load(*parts, kind="Stochastic Petri Net"):
        (tmp_path / "net.spn").write_text(f'<Snoopy version="2"><netclass name="{kind}"/>{"".join(parts)}</Snoopy>')
        return hs.load(tmp_path / "net.spn")

    return load


def test_declarations_and_sets(snoopy):
    project = snoopy(
        node("Place", "A", MarkingList=(1, ("Main", "3"), ("many", "N")), Comment="a store"),
        node("Transition", "t", FunctionList=(0, ("Main", "MassAction(f(k, 1)) * table(A)"), ("off", "0"))),
        node("Parameter", "k", ParameterList=(0, ("Main", "0.5"))),
        node("LookupTable", "table", MapList=(0, ("6", "10")), DefaultValue="1"),
        edge("A", "t", Multiplicity="two"),
        meta("Constant Class", "N", Group="marking", Type="int", ValueList=(0, ("Main", "6", ""), ("V1", "", ""))),
        meta("Constant Class", "two", Group="all", Type="int", ValueList=(0, ("Main", "2"), ("V1", "3"))),
        meta("Function Class", "f", Parameter="double a, b", Body="a + b"),
        meta("Oberserver Class", "half", Type="Place", Body="A / 2"),
        meta("General", "title", Description="What it is."),
        meta("Simulation Properties", "", interval_start="0", interval_end="12.5"),
    )
    runs = {net.name: hs.simulate(net, times=[0]) for net in project.nets}
    assert {name: (run["t"][0], run["half"][0]) for name, run in runs.items()} == {
        "title": (pytest.approx(1.5 * 15 * 10), 3),
        "title (all: V1)": (pytest.approx(1.5 * 20 * 10), 3),
        "title (markings: Main)": (pytest.approx(1.5 * 3), 1.5),
        "title (rates: off)": (0, 3),
    }
    assert project.until == 12.5
    assert "What it is." in project.net.description and "A: a store" in project.net.description


def test_the_classes_of_nodes_and_arcs(snoopy):
    net = snoopy(
        node("Place", "A", Marking="2", Fixed="1"),
        node("Place, Continuous", "X", Marking="0.5"),
        node("Transition, Continuous", "flow", FunctionList=(0, ("Main", "A")), Reversible="1"),
        node("Immediate Transition", "now", FunctionList=(0, ("Main", "1"))),
        node("Deterministic Transition", "wait", DelayList=(0, ("Main", "4"))),
        node("Scheduled Transition", "dose", PeriodicList=(0, ("Main", "1", "2", "3"))),
        edge("A", "flow", kind="Modifier Edge"),
        edge("flow", "X"),
        edge("dose", "X", Multiplicity="10"),
        edge("X", "wait", kind="Reset Edge"),
        edge("A", "wait", kind="Equal Edge", Multiplicity="2"),
        edge("A", "now", kind="Inhibitor Edge", Multiplicity="2"),
        edge("X", "now", kind="Read Edge"),
        kind="Hybrid Petri Net",
    ).net
    assert net["A"].boundary
    assert hs.simulate(net, times=[0.5, 2, 3.5, 5.5])["X"] == pytest.approx([1.5, 14.5, 27.5, 3])


def test_logical_places_are_aliases_and_coarse_nodes_are_subnets(snoopy):
    project = snoopy(
        node("Place", "A", (1, 0, 0), (1, 200, 0), (2, 0, 0), head='logic="1"'),
        node("Place", "B", (2, 80, 0), net=2),
        node("Transition", "t", (1, 40, 0)),
        node("Transition", "u", (1, 160, 0)),
        node("Transition", "inner", (2, 40, 0), net=2),
        node("Coarse Transition", "module", (1, 0, 80), head='coarse="2"'),
        edge("A", "t", ("A0", "t0")),
        edge("u", "A", ("u0", "A1", (170, 40), (190, 40))),
        edge("A", "inner", ("A0", "module0", (5, 50)), ("A2", "inner0")),
        edge("inner", "B", ("inner0", "B0")),
        meta("Comment", "", (1, 100, 100), Comment="Why."),
        kind="Extended Petri Net",
    )
    layout, at = project.layout, project.layout.positions
    spots = {link.process: link.spot for link in diagram_of(project.net, layout).links if link.arc.entity == "A"}
    assert len(set(spots.values())) == 3 and set(layout.aliases.values()) == {"A"}
    (subnet,) = layout.subnets.values()
    assert (subnet.title, set(subnet.members)) == ("module", {"B", "inner", spots["inner"]})
    assert math.dist(at["A"], at["t"]) == pytest.approx(60)
    bends = {route.process: route.bends for route in layout.routes}
    assert [(x - at["u"][0], y - at["u"][1]) for x, y in bends["u"]] == [(15, 60), (45, 60)]
    assert not bends["inner"]
    assert min(math.dist(at[inside], at[outside]) for inside in subnet.members for outside in "Atu") > 150
    assert project.net["note"].text == "Why." and "note" in at


@pytest.mark.parametrize(
    ("part", "kind", "words"),
    [
        ("", "Colored Stochastic Petri Net", "coloured net.*'Colored Stochastic Petri Net'"),
        ("", "Time Petri Net", "class 'Time Petri Net' is not read"),
        (node("Oracle", "o"), "Petri Net", "'o' is of the class 'Oracle'"),
        (edge("A", "t", kind="Odd Edge"), "Petri Net", "class 'Odd Edge'"),
        (edge("A", "gone"), "Petri Net", "from 'A' to 'gone'"),
        (edge("t", "A", kind="Reset Edge"), "Petri Net", "from 't' to 'A' must lead from a place"),
        ("", "Stochastic Petri Net", "Transition 't'"),
    ],
    ids=range(7),
)
def test_what_is_not_read_is_named(snoopy, part, kind, words):
    with pytest.raises(hs.HfpnError, match=words):
        snoopy(node("Place", "A"), node("Transition", "t"), part, kind=kind)
