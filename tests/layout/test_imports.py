"""Layouts of nets that come with no coordinates, or with another tool's."""

import math
import random
from itertools import combinations

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.editing.arrangement import complete_layouts
from hfpn_studio.layout import diagram_of, obstructions
from hfpn_studio.layout.footprints import shelved
from hfpn_studio.layout.geometry import SPACING, cross
from hfpn_studio.layout.scaling import to_scale
from hfpn_studio.project import Layout, Project, Route


def pathway(steps, cofactors=False):
    net = hs.Net()
    for name in (*(f"m{n}" for n in range(steps + 1)), *(("ATP", "ADP") if cofactors else ())):
        net.add_entity(name, 1)
    for n in range(steps):
        taken, given = ({"ATP": 1}, {"ADP": 1}) if cofactors and n % 2 else ({}, {})
        net.add_process(f"r{n}", rate=1, inputs={f"m{n}": 1} | taken, outputs={f"m{n + 1}": 1} | given)
    return net


def drawn(net):
    project = Project(net)
    complete_layouts(project)
    at, arcs = project.layout.positions, [link.ends for link in diagram_of(net, project.layout).links]
    starts, ends = np.array([(complex(*at[a]), complex(*at[b])) for a, b in arcs]).reshape(-1, 2).T
    return project.layout, arcs, cross(starts[:, None], ends[:, None], starts, ends).sum() // 2, abs(starts - ends)


def test_crossings_are_counted_without_common_ends():
    assert cross(0, 2 + 2j, np.array([2, 2 + 2j, 3]), np.array([2j, 5j, 3 + 3j])).tolist() == [True, False, False]


def test_cofactors_get_aliases_and_the_main_path_stays_whole():
    layout, arcs, crossings, lengths = drawn(pathway(16, cofactors=True))
    assert sorted(layout.aliases.values()) == ["ADP"] * 7 + ["ATP"] * 7
    assert crossings == 0 and lengths.max() < 4 * SPACING and not obstructions(layout.positions, arcs)


def test_a_tangle_is_drawn_with_few_crossings():
    net, choose = pathway(60), random.Random(1)
    for n in range(40):
        a, b, c = (f"m{index}" for index in choose.sample(range(60), 3))
        net.add_process(f"x{n}", rate=c, inputs={a: 1}, outputs={b: 1})
    layout, arcs, crossings, lengths = drawn(net)
    assert crossings < len(arcs) / 10 and lengths.mean() < 2.5 * SPACING
    assert not obstructions(layout.positions, arcs)


def test_a_long_pathway_is_folded_to_suit_a_screen():
    layout, _, crossings, lengths = drawn(pathway(80))
    width, height = np.ptp(list(layout.positions.values()), axis=0)
    assert 1 < width / height < 3 and crossings == 0 and lengths.max() < 4 * SPACING


def test_an_entity_with_a_rate_rule_sits_by_what_the_rule_reads():
    net = pathway(12)
    net.add_derived("flux", "2 * m9")
    net.add_entity("sensor", rate="flux - sensor")
    at = drawn(net)[0].positions
    assert math.dist(at["sensor"], at["m9"]) < 2.5 * SPACING


def test_entities_without_arcs_form_a_table():
    net = hs.Net()
    for n in range(24):
        net.add_entity(f"a long name {n}", rate=f"a_long_name_{n // 2}")
    xs, ys = map(set, zip(*drawn(net)[0].positions.values(), strict=True))
    assert len(xs) * len(ys) < 30 and min(np.diff(sorted(xs))) > 9 * len("a long name 10")


def test_shelved_boxes_never_overlap():
    sizes = np.random.default_rng(0).integers(10, 200, (60, 2))
    boxes = [(corner, corner + size) for corner, size in zip(np.array(shelved(sizes.tolist())), sizes, strict=True)]
    assert not any((a[0] < b[1]).all() and (b[0] < a[1]).all() for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(("gap", "scaled"), [(0.5, SPACING), (25, SPACING), (90, 90), (900, 130)])
def test_other_tools_coordinates_are_scaled_to_our_nodes(gap, scaled):
    given = {name: (n * gap, 0) for n, name in enumerate(["m0", "r0", "m1", "r1", "m2"])}
    at = to_scale(diagram_of(pathway(2)), Layout(given)).positions
    assert at == {name: (n * scaled, 0) for n, name in enumerate(given)}


def test_nodes_on_one_spot_are_parted_and_stray_bends_go():
    diagram = diagram_of(pathway(2))
    assert to_scale(diagram, Layout(dict.fromkeys(diagram.nodes, (9, 9)))).positions == {}
    given = {"m0": (0, 0), "r0": (100, 0), "m1": (200, 0), "r1": (300, 0), "m2": (300, 0)}
    routes = Route("r0", "input", "m0", bends=((900, 20),)), Route("r0", "output", "m1", bends=((150, 50),))
    layout = to_scale(diagram, Layout(given, routes=routes))
    assert math.dist(layout.positions["r1"], layout.positions["m2"]) >= SPACING
    assert [route.bends for route in layout.routes] == [(), ((150, 50),)]
