import math
from itertools import combinations

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.editing import arrangement, clipboard
from hfpn_studio.editing.connections import connect
from hfpn_studio.editing.motifs import add_motif
from hfpn_studio.editing.removal import delete, erase
from hfpn_studio.formats import hfpn
from hfpn_studio.layout.grouping import pruned
from hfpn_studio.model import ArcKey, find_faults
from hfpn_studio.project import Layout, Route, Subnet


@pytest.fixture
def gene():
    project = hs.Project()
    add_motif(project, "gene", (0, 0))
    return project


def through_the_clipboard(project, parts):
    return hfpn.read(hfpn.write(clipboard.copy(project, parts)))


@pytest.mark.parametrize("example", examples())
def test_a_whole_net_pasted_into_an_empty_project_runs_alike(example):
    source, target = hs.load(examples()[example]), hs.Project()
    clipboard.paste(target, through_the_clipboard(source, source.layout.positions))
    runs = [hs.simulate(project.net, until=30, step=0.05, seed=1) for project in (source, target)]
    assert all(np.array_equal(runs[0][name], runs[1][name]) for name in runs[0])
    assert target.layout.positions == source.layout.positions


def test_a_duplicate_has_parameters_of_its_own_but_shares_those_that_others_use():
    project = hs.load(examples()["repressilator"])
    clipboard.paste(project, through_the_clipboard(project, ["LacI", "decay_LacI"]))
    assert project.net["decay_LacI_1"].rate == "protein_decay * LacI_1"
    project = hs.load(examples()["hybrid"])
    clipboard.paste(project, through_the_clipboard(project, ["decay"]))
    assert project.net["decay_1"].rate == "d_cyclin_1 * cyclin"
    assert len(set(project.layout.positions.values())) == len(project.layout.positions)


def test_a_process_alone_brings_what_it_needs_and_never_takes_another_nets_parameter():
    source, target = hs.load(examples()["repressilator"]), hs.Project()
    target.net.add_parameter("protein_decay", 7.0)
    clipboard.paste(target, through_the_clipboard(source, ["decay_LacI"]), (0, 0))
    assert not find_faults(target.net) and set(target.layout.positions) == {"LacI", "decay_LacI"}
    assert hs.simulate(target.net, times=[0])["decay_LacI"][0] == pytest.approx(0.09 * 1000)


def test_a_subnet_is_copied_with_its_aliases_and_bends(gene):
    arc = connect(gene, "Gene1", "Gene1 mRNA", "inhibitor")
    (alias,) = arrangement.add_aliases(gene, [arc])
    arrangement.reroute(gene, arc, bends=((-200.0, -60.0),))
    subnet = arrangement.group(gene, gene.layout.positions)
    clipboard.paste(gene, through_the_clipboard(gene, [subnet]))
    assert gene.layout.aliases == {alias: "Gene1", "alias #2": "Gene1_1"}
    x, y = gene.layout.positions["Gene1_1"]
    assert gene.layout.routes[1] == Route(
        "transcribe_Gene1_1", "inhibitor", "Gene1_1", "alias #2", ((x - 200, y - 60),)
    )
    assert min(math.dist(*pair) for pair in combinations(gene.layout.positions.values(), 2)) >= 60
    delete(gene, [subnet])
    assert all(element.name.endswith("_1") for element in gene.net) and list(gene.layout.subnets) == ["subnet #2"]


def test_subnets_nest_and_dissolve(gene):
    outer = arrangement.group(gene, gene.layout.positions)
    inner = arrangement.group(gene, ["Gene1", "decay_Gene1"])
    assert inner in gene.layout.subnets[outer].members and "Gene1" not in gene.layout.subnets[outer].members
    arrangement.ungroup(gene, inner)
    assert set(gene.layout.subnets[outer].members) == set(gene.layout.positions)


def test_a_layout_that_contradicts_itself_is_pruned(gene):
    subnets = {"a": Subnet("A", ("b", "Gene1", "gone")), "b": Subnet("B", ("a", "b", "Gene1", "decay_Gene1"))}
    subnets |= {"empty": Subnet("Empty", ("gone",)), "Gene1": Subnet("Taken", ("Gene1 mRNA",))}
    routes = (Route("gone", "input", "Gene1", bends=((0, 0),)), Route("decay_Gene1", "input", "Gene1", "nowhere"))
    layout = Layout(aliases={"x": "gone", "y": "decay_Gene1"}, subnets=subnets, routes=routes, colours={"x": "#000000"})
    assert pruned(gene.net, layout) == Layout(
        subnets={"a": Subnet("A", ("b", "Gene1")), "b": Subnet("B", ("decay_Gene1",))}
    )


def test_bends_move_only_with_both_ends(gene):
    arrangement.reroute(gene, ArcKey("decay_Gene1", "input", "Gene1"), bends=((40.0, 40.0),))
    arrangement.move(gene, ["Gene1"], (20, 0))
    arrangement.move(gene, ["Gene1", "decay_Gene1"], (0, 100))
    assert gene.layout.routes[0].bends == ((40, 140),)


def test_even_spacing_keeps_the_outermost(gene):
    row = ["transcribe_Gene1", "Gene1 mRNA", "Gene1"]
    arrangement.distribute(gene, row, axis=0)
    assert [gene.layout.positions[name] for name in row] == [(-240, 0), (-120, 0), (0, 0)]


def test_a_layout_of_some_nodes_leaves_the_others(gene):
    arrangement.move(gene, ["decay_Gene1"], (3000, 3000))
    layout = arrangement.laid_out(gene, ["decay_Gene1"])
    assert abs(complex(*layout.positions.pop("decay_Gene1"))) < 150
    assert layout.positions.items() < gene.layout.positions.items()


def test_a_pasted_formula_keeps_its_value_though_the_net_has_one_that_reads_the_same():
    def project_with(half):
        project = hs.Project()
        project.net.add_parameter("half", half)
        project.net.add_parameter("kd", "0.693 / half")
        for name in ("p", "q"):
            project.net.add_process(name, rate="kd")
        arrangement.complete_layouts(project)
        return project

    target = project_with(100.0)
    (pasted,) = clipboard.paste(target, through_the_clipboard(project_with(1.0), ["p"]))
    assert hs.simulate(target.net, times=[0], step=1)[pasted][0] == pytest.approx(0.693)


def test_an_entity_outlives_the_copy_that_was_drawn_first(gene):
    (alias,) = arrangement.add_aliases(gene, ["Gene1"])
    there, before = gene.layout.positions[alias], gene.net.copy()
    erase(gene, ["Gene1"])
    assert gene.net.same_as(before) and gene.layout.positions["Gene1"] == there and not gene.layout.aliases


def test_a_position_too_far_to_paint_is_placed_anew(gene):
    gene.layout = Layout(gene.layout.positions | {"Gene1": (3e9, -1.7e308)})
    arrangement.complete_layouts(gene)
    assert abs(complex(*gene.layout.positions["Gene1"])) < 500
