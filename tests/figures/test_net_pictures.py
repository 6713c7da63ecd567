from itertools import combinations, pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.editing.connections import connect
from hfpn_studio.editing.motifs import MOTIFS, add_motif
from hfpn_studio.expressions.trends import trend
from hfpn_studio.figures import render
from hfpn_studio.figures.net.arcs import line_of
from hfpn_studio.figures.net.drawing import picture_of
from hfpn_studio.figures.net.marks import Disc, box_about
from hfpn_studio.model import ArcKey


def overlap(a, b):
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom


def crosses(arc, box):
    points = np.concatenate([np.linspace(*ends, 200) for ends in pairwise(line_of(arc).points)])
    return (
        (box.left < points.real) & (points.real < box.right) & (box.top < points.imag) & (points.imag < box.bottom)
    ).any()


def project_of(name):
    if name in examples():
        return hs.load(examples()[name])
    project = hs.Project()
    add_motif(project, name, (0, 0))
    if name == "gene":
        connect(project, "Gene1", "Gene1 mRNA", "inhibitor")  # straight, it would cross two nodes
    return project


@pytest.mark.parametrize("name", [*examples(), *MOTIFS])
def test_no_label_touches_a_label_a_node_or_an_arc_and_no_arc_crosses_a_node(name):
    picture = picture_of(project_of(name))
    labels = {spot: symbol.box for spot, symbol in picture.labels.items()}
    bodies = {spot: box_about(end.centre, end.look.half).grown(-2) for spot, end in picture.ends.items()}
    assert [(a, b) for a, b in combinations(labels, 2) if overlap(labels[a], labels[b])] == []
    assert [spot for spot, box in labels.items() if any(overlap(box, body) for body in bodies.values())] == []
    for key, arc in picture.arcs.items():
        others = [body for spot, body in bodies.items() if spot not in (key.process, key.entity)]
        assert not any(crosses(arc, box) for box in [*others, *labels.values()]), key


def test_every_kind_has_the_fields_notation():
    picture = picture_of(hs.load(examples()["hybrid"]))
    kinds = ["size", "S", "divisions", "light", "growth", "start", "switch_on", "division"]
    assert len({picture.nodes[name].marks for name in kinds}) == len(kinds)
    assert [type(mark) for mark in picture.nodes["size"].marks] == [Disc, Disc]
    assert [picture.nodes[name].marks[0].fill for name in ("growth", "start")] == ["paper", "ink"]
    keys = [("growth", "output", "size"), ("growth", "activator", "light"), ("synthesis", "inhibitor", "S")]
    arcs = [picture.arcs[ArcKey(*key)].marks for key in keys]
    assert [(bool(line.pen.dashes), len(head.points)) for line, head in arcs] == [(False, 3), (True, 3), (False, 4)]


def test_a_repressor_in_a_rate_gets_a_bar():
    drawn = picture_of(hs.load(examples()["repressilator"])).drawn
    assert {key.entity for key, arc in drawn.items() if arc.style.barred} == {"LacI", "TetR", "CI"}


@pytest.mark.parametrize(
    ("formula", "direction"),
    [
        ("k * x", 1),
        ("k / (1 + (x / K)^n)", -1),
        ("hill(y, x, 2)", -1),
        ("exp(-x)", -1),
        ("x^-2", -1),
        ("x / (1 + x)", 0),
        ("sin(x)", 0),
        ("x *", 0),
    ],
)
def test_trends(formula, direction):
    assert trend(formula, "x") == direction


def test_a_net_without_a_layout_is_exported_with_its_names_as_text():
    net = hs.Net()
    for name in ("$a^2$", "<b>&"):
        net.add_entity(name)
    net.add_note("note", "x" * 100)
    texts = [
        element.text for element in ElementTree.fromstring(render(net, ".svg")).iter() if element.tag.endswith("text")
    ]
    assert {"$a^2$", "<b>&"} <= set(texts) and "".join(text for text in texts if text[0] == "x") == "x" * 100
    assert b"/Type3" not in render(net, ".pdf")
    with pytest.raises(hs.HfpnError, match="nothing to draw"):
        hs.plot(hs.Net())
