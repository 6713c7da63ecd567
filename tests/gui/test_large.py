"""Large projects: the work of an edit follows its size, and all of the data can be reached."""

import numpy as np
import pytest

import hfpn_studio as hs
from benchmarks.synthetic_nets import pathway
from hfpn_studio.editing import arrangement, elements
from hfpn_studio.editing.connections import connect
from hfpn_studio.figures.net import picture
from hfpn_studio.gui.canvas.painting import measure
from hfpn_studio.gui.canvas.scene import Scene
from hfpn_studio.layout import diagram_of, wiring


def calls_of(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_an_edit_draws_and_tidies_only_what_is_near_it(bench, monkeypatch):
    scene = Scene(bench.document, bench.jobs, bench.checks)
    bench.open(pathway(120, "hill()"))
    wired, drawn = calls_of(monkeypatch, wiring, "arcs_of_process"), calls_of(monkeypatch, picture, "arc_symbol")
    placed, before = calls_of(monkeypatch, picture, "place_labels"), scene.picture
    bench.document.edit("value", lambda project: elements.update(project, "K", value=2.0))
    assert (wired, drawn, scene.picture.symbols) == ([], [], before.symbols)

    bench.document.edit("move", lambda project: arrangement.move(project, ["x7"], (40.0, 0.0)))
    bench.document.edit("arc", lambda project: connect(project, "x7", "make7", "activator"))
    bench.wait()
    assert [process.name for _, process in wired] == ["make7"]
    assert 0 < len(drawn) < len(before.arcs) / 10
    assert all(0 < len(sizes) < len(before.labels) / 4 for _, sizes, *_ in placed)
    project, shown = bench.document.project, scene.picture
    assert shown.tidying.labels.keys() == shown.labels.keys()
    fresh = picture.Picture(diagram_of(project.net, project.layout), project.layout, measure, shown.tidying)
    assert {key: own.marks for key, own in shown.arcs.items()} == {key: own.marks for key, own in fresh.arcs.items()}
    assert fresh.tidy().bows == shown.tidying.bows


def test_hidden_drawers_do_no_work_when_a_project_opens(user, window, monkeypatch):
    started, start = [], window.jobs.start
    monkeypatch.setattr(window.jobs, "start", lambda name, *a, **k: started.append(name) or start(name, *a, **k))
    user.open("frap")
    assert "simulate" in started and not {"equations", "structure"} & set(started)


@pytest.fixture
def data_page(user, window, tmp_path):
    """Nine experiments of 60 series. Each value is the number of its experiment."""
    net, times = hs.Net(step=1.0), np.arange(3.0)
    names = [net.add_entity(f"gene{number}", 1.0).name for number in range(60)]
    project = hs.Project(net)
    for number in range(9):
        table = hs.Table.from_arrays(times, dict.fromkeys(names, np.full(3, number)), synthetic=True)
        project.experiments.append(hs.Experiment(table))
    hs.save(project, path := tmp_path / "many.hfpn")
    user.open(path)
    user.turn_to("Data")
    user.wait()
    return window.steps.data


def test_any_of_many_series_and_experiments_can_be_seen_and_changed(user, data_page):
    assert "gene59" not in data_page.series.editors
    data_page.experiments.setCurrentRow(8)
    user.fill(data_page.search, "GENE59")
    (panel,) = data_page.view.chart.plot.panels
    assert (panel.name, [own.values.tolist() for own in panel.points]) == ("gene59", [[8, 8, 8]])
    assert panel.points[0].ids[0] == (8, "gene59", 0)
    assert "will be fitted" in data_page.view.banner.text()
    user.fill(data_page.series.editors["gene59"], "gene0")
    assert user.document.project.settings.observe["gene59"] == "gene0"
    user.fill(data_page.search, "absent")
    data_page.repaint()
    assert not data_page.view.chart.plot.panels
