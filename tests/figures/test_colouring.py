from msgspec.structs import replace

import hfpn_studio as hs
from hfpn_studio.estimation.fits.search import Estimate, Search
from hfpn_studio.estimation.options import FitOptions
from hfpn_studio.figures.net.colouring import by_determination, by_difference, by_misfit, overlay
from hfpn_studio.figures.net.drawing import draw_net, picture_of
from hfpn_studio.figures.palettes import Palette
from hfpn_studio.model import ArcKey
from hfpn_studio.project import Layout, Subnet
from tests.selection.cases import TIMES, WIDE, fit_at, gene, measured, repressed


def test_an_entity_has_the_colour_of_its_worst_series():
    net = repressed()
    net.add_derived("twice", "2 * P")
    run = hs.simulate(net, times=TIMES)
    data = hs.Table.from_arrays(TIMES, {"a": run["x"], "b": 2 * run["P"], "c": run["P"][::-1]}, synthetic=True)
    colouring = by_misfit(fit_at(hs.Problem(net, data, {"a": "x", "b": "twice"}, noise=0.1)))
    assert colouring.colours == {"x": "good", "P": "good"}
    colouring = by_misfit(fit_at(hs.Problem(net, data, {"a": "x", "b": "twice", "c": "P + 0"}, noise=0.1)))
    assert colouring.colours == {"x": "good", "P": "poor"}
    assert colouring.notes["P"].startswith("Series b has R² = 1.000: good\nSeries c has R² = -")


def test_a_part_is_coloured_by_the_unknowns_that_it_uses():
    net = repressed()
    net.add_parameter("s", 100.0, prior=WIDE)
    net.add_derived("limit", "2 * s")
    net.add_process("leak", rate=0.01, outputs={"P": 1}, inhibitors={"x": "limit"})
    data = measured(net)
    problem = hs.Problem(net, [data, hs.Experiment(data, start="estimated", name="late")])
    estimates = {name: Estimate(1.0, 0.1, name in ("k", "d", "x@late")) for name in problem.unknowns}
    search = Search(FitOptions(), estimates, (0.0,), 0.0)
    colouring = by_determination(hs.Fit(problem, search))
    drawn = {part: colour for part, colour in colouring.colours.items() if part not in {*net.parameters, "limit"}}
    assert drawn == {"make": "fair", "decay": "good", "x": "good", "P": "poor", ("leak", "inhibitor", "x"): "poor"}
    assert colouring.notes["make"] == "k = 1 ± 0.1: determined\nr = 1 ± 0.1: not determined"
    stopped = by_determination(hs.Fit(problem, replace(search, stopped=True)))
    assert not stopped.colours and "stopped early" in stopped.remark


def test_a_posterior_colours_a_net_too():
    net = gene()
    net.add_parameter("unseen", 1.0, prior=WIDE)
    net.add_entity("y", 1.0)
    net.add_process("hidden", rate="unseen * y", inputs={"y": 1})
    posterior = hs.sample(hs.Problem(net, measured(net), noise=0.1), seed=1)
    assert by_misfit(posterior).colours == {"x": "good"}
    assert [by_determination(posterior).colours[name] for name in net.processes] == ["good", "good", "poor"]


def test_differences_mark_users_and_former_neighbours():
    variant = repressed()
    variant.edit("d", prior=hs.Uniform(0, 1))
    colours = by_difference(gene(), variant).colours
    assert [colours.get(name) for name in ("x", "P", "make", "decay")] == [None, "good", "fair", "fair"]
    assert colours[ArcKey("make", "modifier", "P")] == "good"
    variant = gene()
    variant.remove("decay")
    colouring = by_difference(gene(), variant)
    assert colouring.colours == {"x": "poor"}
    assert colouring.notes == {"x": "the input arc from x to decay was removed"}
    assert not by_difference(gene(), gene(k=9.0)).colours


def test_the_overlay_follows_the_theme_and_shows_through_a_collapsed_subnet():
    project, colouring = hs.Project(repressed()), by_difference(gene(), repressed())
    assert {colour for _, colour in colouring.legend} <= set(Palette._fields)
    picture = picture_of(project)
    recoloured = {symbol.at: symbol.marks[0].pen.colour for symbol in overlay(picture, colouring)}
    assert [recoloured.get(picture.nodes[name].at) for name in ("x", "P", "make")] == [None, "good", "fair"]
    project.layout = replace(picture.layout, subnets={"group": Subnet("Feedback", ("P", "make"), collapsed=True)})
    picture = picture_of(project)
    assert [s.marks[0].pen.colour for s in overlay(picture, colouring) if s.at == picture.nodes["group"].at] == ["fair"]
    project.layout = Layout()
    assert {"new", "changed"} <= {text.get_text() for text in draw_net(project, colouring).axes[0].texts}
