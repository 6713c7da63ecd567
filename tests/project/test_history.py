import math
from pathlib import Path

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.editing import experiments as edits
from hfpn_studio.editing.table_loading import is_replaceable, load_tables
from hfpn_studio.editing.unknowns import apply_estimates, guessed, set_unknown
from hfpn_studio.editing.variants import duplicate_net, remove_net

TIMES = np.arange(8.0)


@pytest.fixture
def project():
    net = hs.Net("decay", step=0.01, time_unit="h")
    net.add_parameter("k", 2.0, prior=hs.LogNormal(1.0))
    net.add_entity("x", 8.0)
    net.add_process("loss", rate="k * x", inputs={"x": 1})
    table = hs.Table.from_arrays(TIMES, {"x": 8 * 0.5 ** TIMES[:, None] + [-0.02, 0.02]}, time_unit="h")
    project = hs.Project.of(hs.Problem(net, table))
    project.keep(hs.fit(project.problem(), starts=2))
    return project


def reopened(project, folder):
    hs.save(project, folder / "own.hfpn")
    return hs.load(folder / "own.hfpn")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda project: project.net.edit("loss", rate="k * x * x"), "net 'decay' has changed"),
        (lambda project: project.net.edit("loss", rate="k * unknown"), "net 'decay' has changed"),
        (lambda project: project.net.edit("x", value=9), "net 'decay' has changed"),
        (lambda project: edits.toggle_point(project, 0, "x", 3), "data have changed"),
        (lambda project: edits.remove_experiment(project, 0), "data have changed"),
        (lambda project: edits.set_conditions(project, 0, stop=["loss"]), "conditions"),
        (lambda project: setattr(project, "settings", project.settings.updated(relative=True)), "settings"),
    ],
)
def test_a_stale_run_says_why_and_opens_as_it_was(project, tmp_path, change, words):
    project.keep(hs.sample(project.problem(), method="metropolis", start=project.last_fit()))
    project.keep(hs.compare([project.last_fit()], runs=64))
    before = [run.result.summary() for run in project.runs()]
    assert [run.stale for run in project.runs()] == ["", "", ""]
    change(project)
    runs = reopened(project, tmp_path).runs()
    assert [run.kind for run in runs] == ["fit", "posterior", "comparison"]
    assert all(words in run.stale for run in runs)
    assert [run.result.summary() for run in runs] == before
    assert runs[1].start.estimates == runs[0].result.estimates


def test_labels_names_and_the_values_of_unknowns_leave_a_run_fresh(project):
    project.net.edit("k", value=5.0, label="rate")
    project.net.name = "renamed"
    (run,) = project.runs()
    assert (run.stale, run.net) == ("", "renamed")


def test_a_repeated_run_takes_the_place_of_its_twin_and_a_removed_one_takes_its_snapshot(project):
    project.keep(hs.fit(project.problem(), starts=2))
    project.keep(hs.fit(project.problem(), starts=3))
    project.net.edit("x", value=7.0)
    project.keep(hs.fit(project.problem(), starts=3))
    assert ([run.number for run in project.runs()], len(project.snapshots)) == ([1, 2, 3], 2)
    project.remove_run(3)
    assert ([run.number for run in project.runs()], len(project.snapshots)) == ([1, 2], 1)


def test_an_excluded_point_counts_as_a_gap_and_can_come_back(project, tmp_path):
    table = project.experiments[0].data
    values = table.values.copy()
    values[0, 5] = np.nan
    gap = hs.Table(table.names, table.times, table.replicates, values)
    assert edits.toggle_point(project, 0, "x", 5)
    project = reopened(project, tmp_path)
    assert project.experiments[0].data.excluded == (("x", 2.0, 2, 2.02),)
    assert project.problem().log_likelihood() == hs.Problem(project.net, gap).log_likelihood()
    assert project.experiments[0].data.in_time_unit("min").including("X", 120, 2) == table.in_time_unit("min")
    assert not edits.toggle_point(project, 0, "x", 5)
    assert project.experiments[0].data == table and not project.runs()[0].stale
    with pytest.raises(hs.HfpnError, match=r"no replicate 1 at time 2\.5"):
        table.excluding("x", 2.5)


def test_a_watcher_sees_the_search_close_in():
    from hfpn_studio.bundled import examples

    problem, seen = hs.load(examples()["clock"]).problem(), []
    fit = hs.fit(problem, watch=seen.append)
    assert list(seen[-1]) == problem.unknowns and problem.assess(seen[-1]).r_squared > 0.9
    assert fit.estimates == hs.fit(problem).estimates


def test_default_priors_suit_each_kind_of_value():
    net = hs.Net()
    for name, value in {"k": 0.123456, "n": 2, "m": 3, "none": 0, "negative": -1, "tied": "2 * k"}.items():
        net.add_parameter(name, value)
    net.add_entity("full", 40.0)
    net.add_entity("empty", 0.0)
    net.add_entity("share", 0.2, maximum=1.0)
    net.add_entity("tokens", 3, kind="discrete")
    net.add_process("make", rate="k * hill(full, 1, n) * share^m", outputs={"empty": 1})
    set_unknown(net, net.quantities, True)
    assert {name: own.prior for name, own in net.quantities.items() if own.prior} == {
        "k": hs.LogNormal(0.123, 1),
        "n": hs.LogNormal(2, 0.5),
        "m": hs.LogNormal(3, 0.5),
        "none": hs.PositiveNormal(0, 2),
        "negative": hs.BoundedNormal(-1, 1, -10, 10),
        "full": hs.LogNormal(40, 1),
        "empty": hs.PositiveNormal(0, 3),
        "share": hs.Uniform(0, 1),
    }


def test_variants_are_named_apart_and_an_estimate_sets_only_what_is_still_unknown(project):
    duplicate_net(project)
    duplicate_net(project)
    assert [net.name for net in project.nets] == ["decay", "decay, variant", "decay, variant 2"]
    remove_net(project)
    project.net.add_parameter("s", 1.0)
    project.net.add_entity("y", 1.0)
    assert guessed(*project.nets) == ["s"]
    assert apply_estimates(project, {"decay, variant": {"k": 3.0, "s": 4.0, "gone": 5.0}}) == ["s", "gone"]
    assert [project.net[name].value for name in "ks"] == [3, 1]
    assert project.nets[0]["k"].value == pytest.approx(math.log(2), rel=0.02)
    with pytest.raises(hs.HfpnError, match="no longer"):
        apply_estimates(project, {"other": {"k": 1.0}})


def test_a_gene_named_like_a_protein_is_not_matched_once_a_genome_is_trimmed(project):
    project.net.add_entity("PC", 1.0, role="complex")
    genome = dict.fromkeys(("x", "Pc", *(f"Gene{number}" for number in range(300))), TIMES)
    project.use(project.problem(hs.Table.from_arrays(TIMES, genome)))
    assert project.problem().observe == {"x": "x"}


def test_runs_of_an_earlier_format_can_still_be_shown_once_they_are_stale(tmp_path):
    project = hs.load(Path(__file__).parents[1] / "formats" / "version_2_results.hfpn")
    before = [run.result.summary() for run in project.runs()]
    edits.toggle_point(project, 0, project.experiments[0].data.names[0], 0)
    runs = reopened(project, tmp_path).runs()
    assert [run.result.summary() for run in runs] == before and all(run.stale for run in runs)


def test_a_run_stays_with_its_own_net_and_not_with_a_twin(project):
    duplicate_net(project)
    project.keep(hs.fit(project.problem(), starts=2))
    project.net.edit("x", value=7.0)
    assert [(run.net, bool(run.stale)) for run in project.runs()] == [("decay", False), ("decay, variant", True)]


def test_a_corrected_table_keeps_the_exclusions_and_is_never_counted_twice(project):
    old = project.experiments[0].data
    corrected = {"copy": hs.Table(old.names, old.times[:-1], old.replicates[:-1], old.values[:, :-1], "h", "copy.csv")}
    edits.toggle_point(project, 0, "x", 2)
    edits.set_conditions(project, 0, values={"x": 7.0})
    assert is_replaceable(project, corrected)
    with pytest.raises(hs.HfpnError, match="twice"):
        load_tables(project, corrected, {"x": "x"}, add=True)
    load_tables(project, corrected, {"x": "x"}, add=False)
    (experiment,) = project.experiments
    assert (experiment.data.excluded, experiment.conditions.values) == ((("x", 1.0, 1, 3.98),), {"x": 7.0})
