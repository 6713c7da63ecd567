import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

import hfpn_studio as hs
from examples.clock_nets import clock
from examples.small_nets import hybrid, repressilator
from hfpn_studio.layout import Box, arrange, diagram_of, obstructions, place_labels
from hfpn_studio.layout.placement import SPACING
from hfpn_studio.model import Process
from hfpn_studio.project import Layout


def conversions(count, target):
    net = hs.Net()
    for index in range(count):
        net.add_entity(f"x{index}", 1)
        net.add_process(f"p{index}", rate=1, inputs={f"x{index}": 1}, outputs={f"x{target(index)}": 1})
    return net


def closest(positions):
    points = np.array(list(positions.values()))
    return KDTree(points).query(points, 2)[0][:, 1].min()


@pytest.mark.parametrize("net", [clock(0), clock(2), repressilator(), hybrid()], ids=lambda net: net.name)
def test_a_small_net_has_short_arcs_that_miss_every_node(net):
    diagram = diagram_of(net)
    positions, arcs = arrange(diagram).positions, [link.ends for link in diagram.links]
    assert set(positions) == set(diagram.nodes)
    assert closest(positions) >= SPACING
    assert obstructions(positions, arcs) == []
    assert max(np.hypot(*np.subtract(positions[a], positions[b])) for a, b in arcs) < 4 * SPACING


def test_a_cycle_is_drawn_as_a_circle():
    points = np.array(list(arrange(diagram_of(conversions(10, lambda i: (i + 1) % 10))).positions.values()))
    radii = np.linalg.norm(points - points.mean(axis=0), axis=1)
    assert radii == pytest.approx(radii.mean(), rel=0.06)


@pytest.mark.parametrize(
    "target",
    [lambda i: 0, lambda i: i, lambda i: max(i - 1, 0), lambda i: random.Random(i).randrange(600)],
    ids=["star", "islands", "chain", "tangle"],
)
def test_no_nodes_overlap_in_a_large_net(target):
    positions = arrange(diagram_of(conversions(600, target))).positions
    assert len(positions) == 1200
    assert closest(positions) >= SPACING


def test_a_crowd_around_a_hub_stays_compact():
    positions = arrange(diagram_of(conversions(600, lambda i: 0))).positions
    assert np.ptp(list(positions.values()), axis=0).prod() < 10 * len(positions) * SPACING**2


@pytest.mark.parametrize("kept", [1, 5, 35])
def test_what_is_placed_stays_and_the_rest_finds_room(kept):
    diagram = diagram_of(clock(0))
    given = {name: (x + 5003, y - 7) for name, (x, y) in list(arrange(diagram).positions.items())[:kept]}
    positions = arrange(diagram, Layout(given | {"removed": (0, 0)})).positions
    assert set(positions) == set(diagram.nodes)
    assert given.items() <= positions.items()
    assert closest(positions) >= SPACING
    assert min(x for x, _ in positions.values()) > 4000


def test_the_layout_does_not_depend_on_the_order_of_sets():
    code = (
        "from examples.clock_nets import clock; from hfpn_studio.layout import *;print(arrange(diagram_of(clock(2))))"
    )
    other = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "1"}, cwd=Path(__file__).parents[2], text=True
    )
    assert other.strip() == str(arrange(diagram_of(clock(2))))


def test_empty_and_broken_nets_and_notes_are_placed():
    net = hs.Net()
    assert arrange(diagram_of(net)).positions == {}
    net.add_entity("x")
    net.add_signal("light", hs.LightDark())
    net.add_note("why", "Because.")
    net.add_process("dangling", rate="light * nothing", inputs={"x": 1, "gone": 1})
    net.put(Process("unreadable", rate="1 +"))
    diagram = diagram_of(net)
    assert [link.ends for link in diagram.links] == [("x", "dangling"), ("light", "dangling")]
    assert set(arrange(diagram).positions) == {"x", "light", "why", "dangling", "unreadable"}


def test_an_arc_through_a_node_is_found():
    positions = {"a": (0, 0), "b": (100, 10), "c": (200, 0), "d": (100, 40), "e": (260, 0)}
    assert obstructions(positions, [("a", "c")]) == [("a", "c", "b")]


def test_a_label_takes_the_side_that_has_no_arc():
    arcs = [((0, 0), end) for end in ((0, 100), (0, -100), (100, 0))]
    label = place_labels({"a": Box(-16, -16, 16, 16)}, {"a": (50, 14)}, arcs)["a"]
    assert label.right < -16 and label.top == -label.bottom
