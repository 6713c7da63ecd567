import math
from threading import Event

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import logsumexp
from scipy.stats import norm

import hfpn_studio as hs
from hfpn_studio.figures import describe
from hfpn_studio.selection.cross_validation import without_fold
from tests.selection.cases import TIMES, WIDE, decay, fit_at, gene, measured, repressed

DATA = measured(gene(), seed=2)


@pytest.fixture(scope="module")
def fits():
    return [hs.fit(hs.Problem(net, DATA), starts=8) for net in (repressed(), gene())]


@pytest.fixture(scope="module")
def ranking(fits):
    return hs.compare(fits, seed=1)


def scores(ranking):
    return [(row.name, row.scores) for row in ranking]


def test_rows_are_best_first_with_weights(fits, ranking):
    assert [row.fit for row in ranking] == fits[::-1]
    gap = ranking[1].monte_carlo_bic - ranking[0].monte_carlo_bic
    assert [row.weight for row in ranking] == pytest.approx([1 / (1 + math.exp(sign * gap / 2)) for sign in (-1, 1)])
    assert ranking.verdict.startswith("'gene' is hardly favoured over 'repressed'")
    assert "synthetic" in ranking.summary()
    assert (ranking[0].log_evidence, ranking[0].cross_validation, ranking[0].period_test) == (None, None, None)


def test_neither_workers_nor_order_matter(fits, ranking):
    assert scores(hs.compare(fits[::-1], seed=1, workers=1)) == scores(ranking)
    assert scores(hs.compare(fits, seed=2)) != scores(ranking)


def test_the_same_fit_twice_is_a_tie(fits):
    ranking = hs.compare([fits[1], fits[1]])
    assert [row.name for row in ranking.tied] == ["gene (2)"]
    assert "tied" in ranking.verdict
    assert hs.Project.of(ranking).last_comparison().summary() == ranking.summary()


def test_an_order_that_depends_on_the_perturbation_is_reported():
    """The data rest at 2. One net is right but drifts freely, and the other is pulled firmly to nearly 2."""
    data = hs.Table.from_arrays(TIMES, {"x": np.full(11, 2.0)}, synthetic=True)
    nets = gene("loose", k=2e-6, d=1e-6, start=2.0), gene("firm", k=10.2, d=5.0, start=2.0)
    ranking = hs.compare([fit_at(hs.Problem(net, data, noise=0.07)) for net in nets], seed=1)
    assert (ranking[0].name, ranking.holds) == ("loose", False)
    assert "at 3ε, 'firm' overtakes 'loose'" in ranking.verdict


def table(values=DATA.values[0], times=DATA.times, name="x", **others):
    return hs.Table.from_arrays(times, {name: values} | others, synthetic=True)


@pytest.mark.parametrize(
    ("data", "settings", "reason"),
    [
        (table(DATA.values[0] + 1e-3), {}, "different values"),
        (table(times=DATA.times * 2), {}, "different times"),
        (table(DATA.values[0][:-1], DATA.times[:-1]), {}, "22 measurements in one and 21"),
        (table(y=DATA.values[0] * 2), {"observe": {"x": "x", "y": "2 * x"}}, "measurements of.*y"),
        ([DATA, DATA], {}, "only 'other' has"),
        (DATA, {"period": 12.0}, "period=12"),
        (DATA, {"noise": 0.2}, "noise=0.1 in one and 0.2"),
    ],
)
def test_fits_of_different_data_are_refused(data, settings, reason):
    problems = hs.Problem(gene(), DATA, noise=0.1), hs.Problem(gene("other"), data, **{"noise": 0.1} | settings)
    with pytest.raises(hs.HfpnError, match=f"not fitted to the same data.*{reason}"):
        hs.compare(map(fit_at, problems))


def test_the_same_measurements_under_other_names_are_accepted_and_saved(tmp_path):
    renamed = table(DATA.values[0][::-1], DATA.times[::-1], "Per2")
    fits = [fit_at(hs.Problem(gene(), DATA)), fit_at(hs.Problem(gene(step=None), renamed, {"Per2": "x"}, step=0.05))]
    ranking = hs.compare(fits)
    assert ranking[0].monte_carlo_bic == pytest.approx(ranking[1].monte_carlo_bic)
    hs.save(ranking, tmp_path / "both.hfpn")
    assert hs.load(tmp_path / "both.hfpn").last_comparison().summary() == ranking.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"perturbation": -1}, "perturbation=-1"),
        ({"perturbation": math.nan}, "perturbation=nan"),
        ({"epsilon": 0.1}, "no option 'epsilon'"),
        ({"runs": 1}, "runs=1"),
        ({"cross_validation": 1}, "at least 2"),
        ({"cross_validation": 12}, "too few times"),
        ({"as_published": True, "perturbation": 0.1}, "perturbation has no meaning"),
        ({"time_limit": 1e-9}, "stopped before"),
    ],
)
def test_bad_options_are_named(fits, options, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.compare(fits, **options)


@pytest.mark.parametrize(("given", "message"), [([], "given 0"), ([gene()], "not a Net"), (None, "list of fits")])
def test_only_fits_are_ranked(given, message):
    with pytest.raises(hs.HfpnError, match=message):
        hs.compare(given)


def test_a_net_whose_runs_all_fail_comes_last_without_nan(tmp_path):
    brittle = gene("brittle")
    brittle.add_entity("y", 1.0)
    failing = hs.Problem(brittle, DATA, {"x": "x + sqrt(1e-18 - (y - 1)^2)"})
    ranking = hs.compare([fit_at(failing), fit_at(hs.Problem(gene(), DATA))], runs=2048)
    assert [(row.name, row.weight) for row in ranking] == [("gene", 1.0), ("brittle", 0.0)]
    assert ranking[1].monte_carlo_bic == math.inf
    alone = hs.compare([fit_at(failing)] * 2, runs=2048)
    assert [row.weight for row in alone] == [0.5, 0.5]
    assert "nan" not in (ranking.summary() + alone.summary()).lower()
    hs.save(ranking, tmp_path / "brittle.hfpn")
    assert hs.load(tmp_path / "brittle.hfpn").last_comparison().verdict == ranking.verdict
    assert describe(ranking).panels


def test_a_gap_below_the_cost_of_a_lasting_rhythm_is_pointed_out(fits):
    search = fits[0].search
    note = "The closest fit had extra peaks. This one keeps the rhythm."
    for cost in (0.1, 30):
        lasting = hs.Fit(fits[0].problem, replace(search, objectives=(search.objectives[0] - cost,), notes=(note,)))
        ranking = hs.compare([lasting, fits[1]], runs=2048)
        assert ("Keeping a lasting rhythm cost 'repressed' more" in ranking.verdict) == (cost == 30)
        assert note in ranking.summary()


def test_the_evidence_is_that_of_quadrature():
    problem = hs.Problem(decay(), measured(decay()), noise=0.1)
    fit, u = hs.fit(problem, starts=8), np.linspace(-1.3, -0.9, 401)
    likelihoods = [problem.log_likelihood({"d": math.exp(1.5 * own)}) for own in u]
    exact = logsumexp(likelihoods + norm.logpdf(u)) + math.log(u[1] - u[0])
    posterior = hs.sample(problem, seed=3)
    assert hs.compare([fit], evidence=True)[0].log_evidence == pytest.approx(exact, abs=0.2)
    assert hs.compare([fit, posterior])[0].log_evidence == posterior.log_evidence
    assert hs.compare([fit], posteriors=[posterior])[0].evidence_weight == 1
    problem = fit.problem
    ranking = hs.compare([fit, hs.fit(hs.Problem(problem.net, problem.experiments, relative=True))], evidence=True)
    assert [row.evidence_weight for row in ranking] == [None, None] and "cannot be compared" in ranking.summary()
    with pytest.raises(hs.HfpnError, match="not of the net"):
        hs.compare([fit_at(hs.Problem(gene(), DATA)), posterior])


def line():
    net = hs.Net("line", step=0.5)
    net.add_parameter("k", 1.0, prior=hs.Uniform(0, 10))
    net.add_entity("x", 0.0)
    net.add_process("make", rate="k", outputs={"x": 1})
    return net


def test_cross_validation_is_that_of_linear_regression():
    data = measured(line(), noise=0.3)
    (row,) = hs.compare([hs.fit(hs.Problem(line(), data, noise=0.3), starts=8)], cross_validation=3)
    t, y, exact = data.times, data.values[0], 0.0
    for fold in range(3):
        held = t % 3 == fold
        slope = t[~held] @ y[~held] / (t[~held] @ t[~held])
        exact -= 2 * norm.logpdf(y[held], slope * t[held], 0.3).sum()
    assert row.cross_validation == pytest.approx(exact, abs=0.01)


def test_a_fold_takes_every_copy_of_a_repeated_day():
    kept = without_fold(hs.Problem(gene(), DATA, period=10.0), 0, 3).free_run.data.time
    assert sorted(set(kept % 10)) == [1, 2, 4, 5, 7, 8]


def test_a_cancelled_comparison_resumes_from_its_checkpoint(fits, tmp_path, monkeypatch):
    monkeypatch.setattr("hfpn_studio.runner.POLL_SECONDS", 1e-4)
    cancel, seen, path = Event(), [], tmp_path / "work"

    def progress(own):
        seen.append(own.fraction)
        if own.stage == "cross-validating" and own.fraction > 0.7:
            cancel.set()

    part = hs.compare(fits, cross_validation=2, progress=progress, cancel=cancel, checkpoint=path)
    assert (part.stopped, path.exists(), seen) == (True, True, sorted(seen))
    assert part.verdict.startswith("The comparison was stopped early.")
    whole = hs.compare(fits, cross_validation=2)
    monkeypatch.setattr("hfpn_studio.selection.monte_carlo.Estimator._averaged", None)
    assert scores(hs.compare(fits, cross_validation=2, checkpoint=path)) == scores(whole)
    assert not path.exists()


def oscillator(damping=0.0):
    """x = 2 + exp(−damping t) cos(t)."""
    net = hs.Net("oscillator")
    net.add_parameter("w", 1.0, prior=WIDE)
    net.add_entity("x", 3.0)
    net.add_entity("y", 2.0)
    net.add_process("gain_x", rate=f"2 * w + 2 * {damping}", outputs={"x": 1})
    net.add_process("lose_x", rate=f"w * y + {damping} * x", inputs={"x": 1})
    net.add_process("gain_y", rate=f"w * x + 2 * {damping}", outputs={"y": 1})
    net.add_process("lose_y", rate=f"2 * w + {damping} * y", inputs={"y": 1})
    return net


@pytest.mark.parametrize(("span", "period", "origin"), [(18, None, "learnt"), (6, 2 * math.pi, "imposed")])
def test_the_period_test_lists_eight_intervals(span, period, origin):
    data = measured(oscillator(), times=np.linspace(0, span, 25))
    ranking = hs.compare([fit_at(hs.Problem(oscillator(), data, period=period))], runs=32)
    test = ranking[0].period_test
    assert test.intervals["x"] == pytest.approx([2 * math.pi] * 8, abs=0.01)
    assert (test.origin, test.period) == (origin, pytest.approx(2 * math.pi, abs=0.002))
    assert origin in ranking.summary()


def test_a_fading_rhythm_fails_the_period_test():
    data = measured(oscillator(), times=np.linspace(0, 18, 25))
    ranking = hs.compare([fit_at(hs.Problem(oscillator(0.05), data))], runs=32)
    assert (ranking[0].period_test.lasts, ranking[0].period_test.period) == (False, None)
    assert "does not last" in ranking.summary()


def test_perturbed_paths_spread_as_stated():
    (row,) = hs.compare([fit_at(hs.Problem(decay(), measured(decay()), origin=-2.0))], runs=32)
    (paths,) = row.paths
    assert (paths.times[0], paths.times[-1], len(paths.values)) == (-2, 10, 100)
    assert np.log(paths.values[:, [0, -1]]).std(axis=0) == pytest.approx([0.02, 0.02 * math.sqrt(2)], rel=0.25)


def test_the_plot_has_a_column_for_each_net(ranking):
    left, right = hs.plot(ranking).axes
    assert [own.get_title("left") for own in (left, right)] == ["gene: x", "repressed: x"]
    assert left.get_subplotspec().get_geometry()[:2] == (1, 2)
    assert left.get_ylim() == right.get_ylim()
    assert len(left.lines) == 20 + 1 + 1


def test_a_saved_comparison_comes_back_until_a_net_changes(ranking, tmp_path):
    project = hs.Project(repressed())
    project.keep(ranking)
    project.keep(ranking)
    assert ([net.name for net in project.nets], project.current) == (["repressed", "gene"], 0)
    assert (len(project.fits), len(project.comparisons)) == (2, 1)
    hs.save(project, tmp_path / "rivals.hfpn")
    project = hs.load(tmp_path / "rivals.hfpn")
    back = project.last_comparison()
    assert back.summary() == ranking.summary()
    assert [row.fit.values for row in back] == [row.fit.values for row in ranking]
    assert np.array_equal(back[0].paths[0].values, ranking[0].paths[0].values)
    project.nets[1].name = "renamed"
    assert project.last_comparison()[0].name == "renamed"
    project.nets[1].edit("make", rate="2 * k")
    assert project.last_comparison() is None
