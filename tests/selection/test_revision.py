"""The data are synthetic, and come from a net that is known, so the right revision is too."""

import json
import math
from functools import cache
from threading import Event

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import hfpn_studio as hs
from benchmarks.revision_cases import circadian, genes
from hfpn_studio.cli import hfpn
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.figures import views_of
from hfpn_studio.selection.revision.beliefs import Beliefs
from hfpn_studio.selection.revision.known import Known
from hfpn_studio.selection.revision.records import Revision, SuggestOptions
from hfpn_studio.selection.revision.revisions import FORMS, KINDS, removals_in, revised
from hfpn_studio.selection.revision.switchboard import Switchboard, with_net
from hfpn_studio.simulation.engine import Engine

QUICK = {"shortlist": 16, "finalists": 3, "seed": 1}
TIMES = np.arange(0, 25.0)
MISSING = ("Y", "make_Z", "inhibitor")


def motif(step=0.05, rate="k", **gates):
    """X turns on Y and Z. With Y as an inhibitor of Z, that is an incoherent feed-forward loop."""
    net = hs.Net("motif", step=step)
    for name, value in {"a": 0.5, "b": 0.3, "k": 1.0, "d": 0.5}.items():
        net.add_parameter(name, value, prior=hs.LogNormal(1.3 * value, 0.7))
    net.add_signal("light", hs.Pulse(start=2, duration=12))
    for name in "XYZ":
        net.add_entity(name, 0.1)
    net.add_process("make_X", rate="a * light", outputs={"X": 1})
    net.add_process("decay_X", rate="0.4 * X", inputs={"X": 1})
    net.add_process("make_Y", rate="b * X", outputs={"Y": 1})
    net.add_process("decay_Y", rate="0.25 * Y", inputs={"Y": 1})
    net.add_process("make_Z", rate=rate, outputs={"Z": 1}, **{"activators": {"X": 0.4}} | gates)
    net.add_process("decay_Z", rate="d * Z", inputs={"Z": 1})
    return net


def measured(net, noise=0.03, scale=1.0, **conditions):
    run, generator = hs.simulate(net, times=TIMES, **conditions), np.random.default_rng(5)
    return hs.Table.from_arrays(TIMES, {x: scale * generator.normal(run[x], noise) for x in "XYZ"}, synthetic=True)


def fitted(net, data, **settings):
    return hs.fit(hs.Problem(net, data, **settings), seed=1, starts=8)


@cache
def lacking():
    return fitted(motif(), measured(motif(inhibitors={"Y": 0.9})), noise=0.03)


@cache
def suggested():
    return hs.suggest(lacking(), **QUICK)


def named(candidate):
    return candidate.entity, candidate.process, candidate.kind


def test_a_deleted_inhibitor_is_recommended_with_its_threshold():
    found = suggested()
    best = found[0]
    assert (*named(best), best.change, best.form) == (*MISSING, "addition", "gate")
    assert best.recommended and found.recommended == [own for own in found.groups[0] if own.is_clear]
    assert best.net["s_Y_make_Z"].value == pytest.approx(0.9, abs=0.03)
    assert best.fit.r_squared > 0.99 > found.baseline.r_squared
    assert next(iter(found.residuals)) == "Z"
    assert [own.gain for own in found] == sorted((own.gain for own in found), reverse=True)
    assert "Y inhibits make_Z" in found.verdict and "Y inhibits make_Z" in found.summary()


def test_the_scores_are_those_of_compare():
    found = suggested()
    rows = {row.fit: row for row in hs.compare([found[0].fit, found.baseline], seed=1)}
    assert rows[found[0].fit].bic == pytest.approx(found[0].bic)
    assert rows[found[0].fit].monte_carlo_bic == pytest.approx(found[0].monte_carlo_bic, abs=1.5)
    assert rows[found.baseline].bic == pytest.approx(found.record.baseline.bic)


def test_nothing_is_recommended_for_the_true_net():
    net = motif(inhibitors={"Y": 0.9})
    found = hs.suggest(fitted(net, measured(net)), **QUICK)
    assert len(found) == 3 and not found.recommended
    assert found.verdict.startswith("None of")


def test_understated_noise_is_not_taken_for_a_missing_regulation():
    net = motif(inhibitors={"Y": 0.9})
    found = hs.suggest(fitted(net, measured(net), noise=0.003), **QUICK)
    assert not found.recommended and 50 < found.record.dispersion < 130


def test_a_spurious_arc_is_removed_with_its_threshold():
    net = motif()
    net.add_parameter("s", 0.5, prior=hs.Uniform(0.3, 0.7))
    net.put(replace(net["make_Z"], arcs=motif(inhibitors={"Y": "s"})["make_Z"].arcs))
    best = hs.suggest(fitted(net, measured(motif()), noise=0.03), **QUICK)[0]
    assert (*named(best), best.change, best.recommended) == (*MISSING, "removal", True)
    assert "s" not in best.net and best.net["make_Z"] == motif()["make_Z"]


@pytest.mark.parametrize(
    ("threshold", "settings", "kept"), [("noise", {"noise": 0.03}, False), ("s", {"noise": "0.03 +\ns * 1e-6"}, True)]
)
def test_a_threshold_outlives_its_arc_only_if_a_formula_reads_it(threshold, settings, kept):
    net = motif()
    net.add_parameter(threshold, 0.5, prior=hs.Uniform(0.3, 0.7))
    net.put(replace(net["make_Z"], arcs=motif(inhibitors={"Y": threshold})["make_Z"].arcs))
    best = hs.suggest(fitted(net, measured(motif()), **settings), **QUICK)[0]
    assert (best.change, threshold in best.net) == ("removal", kept)


def test_every_removal_is_tried_however_short_the_shortlist():
    true = {"activators": {"X": 0.4, "light": -1.0}, "inhibitors": {"Z": 50.0}}
    drawn = motif(**true | {"inhibitors": {"Z": 50.0, "Y": 0.6}})
    for name in "ab":  # or in arbitrary units Y could stay under its threshold
        drawn.edit(name, prior=None)
    fit = fitted(drawn, measured(motif(**true), scale=100), relative=True)
    best = hs.suggest(fit, shortlist=8, finalists=2, seed=1)[0]
    assert (*named(best), best.change) == (*MISSING, "removal")


def test_a_delay_that_no_entity_has_is_put_down_to_a_hidden_one():
    truth = motif(inhibitors={"H": 0.75})
    truth.add_entity("H", 0.1)
    truth.add_process("make_H", rate="0.2 * Y", outputs={"H": 1})
    truth.add_process("decay_H", rate="0.2 * H", inputs={"H": 1})
    for net in (truth, drawn := motif()):
        net.put(replace(net["light"], waveform=hs.Pulse(start=2, duration=10, period=14)))
        net.put(replace(net["make_Z"], arcs=tuple(arc for arc in net["make_Z"].arcs if arc.entity != "X")))
    best = hs.suggest(fitted(drawn, measured(truth), noise=0.03), seed=1, finalists=3)[0]
    assert (best.change, best.process, best.kind, best.recommended) == ("intermediate", "make_Z", "inhibitor", True)
    assert best.fit.r_squared > 0.99 and set(best.hidden) == set(best.net.entities) - set("XYZ")


def test_a_graded_regulation_in_arbitrary_units_with_a_knockout_and_no_step():
    truth = motif(None, "k * hill_repression(Y, 0.6, 2)")
    tables = measured(truth, 0.01, 500), measured(truth, 0.01, 500, stop=["make_Y"])
    experiments = [hs.Experiment(tables[0]), hs.Experiment(tables[1], stop=["make_Y"])]
    best = hs.suggest(fitted(motif(None), experiments, relative=True), intermediates=False, **QUICK)[0]
    assert (*named(best), best.form, best.recommended) == (*MISSING, "graded", True)
    assert best.net["n_Y_make_Z"].value == pytest.approx(2, abs=0.3)


def test_a_net_with_an_event_is_searched_on_its_free_run():
    nets = motif(inhibitors={"Y": 0.9}), motif()
    for net in nets:
        net.add_process("wash", kind="generic", condition="time > 20", assignments={"Z": 1.0})
    found = hs.suggest(fitted(nets[1], measured(nets[0]), noise=0.03), **QUICK)
    assert named(found[0]) == MISSING and found[0].recommended and next(iter(found.residuals)) == "Z"


def test_a_constant_is_no_regulator():
    net = motif()
    net.add_entity("spare", 2.0)
    found = hs.suggest(fitted(net, measured(motif(inhibitors={"Y": 0.9})), noise=0.03), **QUICK)
    assert found.tried == suggested().tried and named(found[0]) == MISSING


def test_a_poor_fit_is_said_to_be_one_and_gains_count_from_the_better():
    fit, net = lacking(), motif(inhibitors={"Y": 0.9})
    estimates = {name: replace(own, value=2 * own.value) for name, own in fit.estimates.items()}
    poor = hs.Fit(hs.Problem(net, measured(net), noise=0.03), replace(fit.search, estimates=estimates))
    found = hs.suggest(poor, **QUICK)
    assert not found.recommended and found.baseline.r_squared > 0.99
    assert "better than your fit" in found.remarks[0] and f"against {poor.r_squared:.3f}" in found.remarks[0]
    assert "better than your fit" not in suggested().summary()


def test_a_lost_fit_moves_its_thresholds():
    """With P2's gate gone, P3's can do its work at another threshold. Without that, m1 and m2 have an R² of 0.4."""
    fit = hs.fit(genes(5, 5).problem(10, ("P2", "transcribe1", "inhibitor"), 0.15), seed=1)
    assert min(fit.r_squared_by_series[name] for name in ("m1", "m2")) > 0.95


def molecules(rate):
    net = hs.Net("molecules")
    for name, value in {"a": 4.0, "b": 0.08, "k": 30.0, "d": 0.5}.items():
        net.add_parameter(name, value, prior=hs.LogNormal(1.2 * value, 0.7))
    for name, making, decay in (("Y", "a", "b * Y"), ("Z", rate, "d * Z")):
        net.add_entity(name, 0, kind="discrete")
        net.add_process(f"make_{name}", kind="stochastic", rate=making, outputs={name: 1})
        net.add_process(f"decay_{name}", kind="stochastic", rate=decay, inputs={name: 1})
    return net


def test_a_stochastic_net_is_scored_at_its_mean_rates_and_its_scatter_is_no_regulation():
    truth, times = molecules("k / (1 + (Y / 20)^3)"), TIMES[:21]
    runs, generator = hs.simulate(truth, times=times, method="ssa", runs=200, seed=1), np.random.default_rng(1)

    def search(net, cells):
        values = {name: generator.normal(runs[name][:cells].mean(axis=0), 0.7) for name in "YZ"}
        return hs.suggest(fitted(net, hs.Table.from_arrays(times, values, synthetic=True)), **QUICK)

    single = search(truth, 1)
    assert not single.recommended and single.record.dispersion > 1.5 and "mean rates" in single.summary()
    best = search(molecules("k"), 200)[0]
    assert named(best) == MISSING and best.recommended and best.monte_carlo_bic == pytest.approx(best.bic, abs=5)


def test_the_race_does_not_wait_for_what_never_settles(monkeypatch):
    net, begins, run = motif(), [], Engine.run
    net.add_process("leak", rate=0.1, outputs={"Z": 1})
    problem, pace = hs.Problem(net, [hs.Experiment(measured(net), start="settled")]), Pace(net.step)
    board = Switchboard(problem, ["decay_Z"], ["X"], 0, [], {"X": 1.0})
    board.settle_no_longer_than(problem.free_run, problem.free_run.unknowns.middle, pace)
    free_run = board.choosing([Revision("addition", "activator", "X", "decay_Z")])  # X is 0 at rest, so Z piles up
    monkeypatch.setattr(Engine, "run", lambda own, batch, **rest: begins.append(batch.begin) or run(own, batch, **rest))
    free_run.predict(free_run.values_at(free_run.unknowns.middle[None]), pace)
    assert min(begins) == -64 * TIMES[-1]


def test_each_choice_of_the_switchboard_runs_as_its_own_net():
    net = motif(rate="k / (1 + Y)")
    net.add_entity("tokens", 0, kind="discrete")
    net.add_process("tick", kind="discrete", delay=1.0, outputs={"tokens": 1})
    table = hs.Table.from_arrays(TIMES, {"Z": TIMES, "tokens": TIMES})
    problem, levels = hs.Problem(net, table, noise=1.0), {"X": 0.7, "Y": 0.8}
    choices = [Revision("addition", kind, "Y", "decay_Z", form) for kind in KINDS for form in FORMS]
    choices += [Revision("intermediate", "inhibitor", "X", "make_Z", steps=steps) for steps in (1, 2)]
    choices += [*(Revision("addition", kind, "X", "tick") for kind in KINDS), *removals_in(net)]
    assert [named(own) for own in removals_in(net)] == [("X", "make_Z", "activator"), MISSING]
    board = Switchboard(problem, ["decay_Z", "make_Z", "tick"], ["X", "Y"], 2, removals_in(net), levels)
    z, pace = board.free_run.unknowns.middle - 0.1, Pace(net.step)
    free_run = board.choosing([*choices, None])
    together = free_run.predict(free_run.values_at(np.tile(z, (len(choices) + 1, 1))), pace).values
    assert len(np.unique(together.round(6), axis=0)) == len(together)
    for revision, predicted in zip(choices, together, strict=False):
        made = revised(net, revision, levels[revision.entity], TIMES[-1], ())
        own, values = with_net(problem, made.patch.applied(net)), board.values_in(made, revision, z)
        assert own.assess({name: values[name] for name in own.unknowns}).score.fitted[0] == pytest.approx(predicted)


def test_the_prices_are_those_of_a_prior_that_sums_to_one():
    net = circadian().net
    beliefs = Beliefs(net, SuggestOptions(), Known(net, [], {}))
    every = [replace(own, form=form) for own, _ in beliefs.in_order(beliefs.weights * 0) for form in FORMS]
    assert sum(math.exp(-beliefs.price(own) / 2) for own in (*every, *beliefs.removals)) == pytest.approx(1)
    # The 8 arcs and 5 templates that are there cannot be added, at any number of steps. The arcs can be removed.
    assert beliefs.count == (12 * 28 * 2 - 8 - 5) * 3 + 8


def test_known_genes_act_through_their_proteins_and_complexes():
    from hfpn_studio.data.interactions import interactions_of

    net = circadian().net
    known = Known(net, interactions_of([("ARNTL", "Nr1d1", "+"), ("Tp53", "Per2", "-")]), {})
    support = known.support(processes := list(net.processes), entities := list(net.entities))
    assert len(known.matched) == 1
    assert {(KINDS[k], processes[p], entities[e]) for k, p, e in np.argwhere(support)} == {
        (kind, process, entity)
        for kind, process in [("activator", "transcribe_rev"), ("activator", "basal_rev"), ("inhibitor", "decay_rev")]
        for entity in ("BMAL", "CB")
    }


def test_known_interactions_limit_the_search_and_lower_the_price():
    found = hs.suggest(lacking(), known=[("Y", "Z", "represses")], only_known=True, **QUICK)
    assert named(found[0]) == MISSING and found[0].known and found[0].price < suggested()[0].price - 3
    assert {(own.entity, own.process[-1]) for own in found if own.change != "removal"} == {("Y", "Z")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"only_known": True}, "needs known interactions"),
        ({"known": [("A", "B")]}, "joins two parts"),
        ({"known": [("Y", "Z", "maybe")]}, "not a sign"),
        ({"known": 3}, "Give a file"),
        ({"known": ["YZ"]}, "Give a file"),
        ({"known": "nowhere.sif"}, "Cannot read"),
        ({"finalists": 0}, "finalists"),
        ({"finalist": 3}, "finalists"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(hs.HfpnError, match=words):
        hs.suggest(lacking(), **options)


def test_a_stopped_search_recommends_nothing_and_resumes_to_the_same_result(tmp_path):
    cancel, path = Event(), tmp_path / "kept"

    def progress(own):
        if own.fraction >= 0.3:
            cancel.set()

    stopped = hs.suggest(lacking(), **QUICK, progress=progress, cancel=cancel, checkpoint=path)
    assert stopped.stopped and not stopped.recommended and path.exists()
    assert "In the lead" in stopped.summary() and "Monte Carlo" not in stopped.summary()
    resumed = hs.suggest(lacking(), **QUICK, checkpoint=path, workers=1)
    assert resumed.columns() == suggested().columns() and not path.exists()


def test_every_plot_is_drawn(tmp_path):
    assert list(views_of(suggested())) == ["before-and-after", "gains", "residuals"]
    for view in views_of(suggested()):
        hs.plot(suggested(), path := tmp_path / f"{view}.svg", view=view)
        assert b"<svg" in path.read_bytes()


def test_the_command_gives_the_same_and_saves_the_variant(tmp_path):
    hs.save(lacking(), file := tmp_path / "motif.hfpn")
    flags = [f"--{name}={value}" for name, value in QUICK.items()]
    result = CliRunner().invoke(hfpn, ["suggest", str(file), *flags, "--json", "--variants", "-o", str(file)])
    assert result.exit_code == 0, result.output
    rows = json.loads(result.stdout)["rows"]
    assert [row["gain"] for row in rows] == [own.gain for own in suggested()]
    project = hs.load(file)
    assert project.net.name == "motif" and sorted(map(repr, project.nets[1])) == sorted(map(repr, suggested()[0].net))
    assert project.runs()[-1].result.columns() == suggested().columns()
