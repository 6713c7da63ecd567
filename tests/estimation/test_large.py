"""What a large problem does differently must lead to the same answers."""

import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import asdict
from scipy.optimize import least_squares
from scipy.stats import norm

import hfpn_studio as hs
from benchmarks.breadth_problems import ingredients
from benchmarks.revision_cases import circadian as clock
from hfpn_studio.cli import hfpn
from hfpn_studio.estimation.fits import economy, polish
from hfpn_studio.estimation.likelihoods.tally import Tally
from hfpn_studio.estimation.likelihoods.target import TOLERANCE, Target
from hfpn_studio.estimation.particles import smc
from hfpn_studio.estimation.quality import judgement
from hfpn_studio.estimation.sampling import preparation
from hfpn_studio.figures import describe
from hfpn_studio.runner import Runner
from tests.estimation.cases import gene, relaxation

TIMES = np.linspace(0, 10, 21)


@pytest.fixture
def all_are_long(monkeypatch):
    monkeypatch.setattr(economy, "_LONG", 0.0)


def mode_by_scipy(problem, noise):
    """The values at the posterior's mode, and the log-evidence by Laplace's approximation there."""
    net, table, names = problem.net, problem.experiments[0].data, problem.unknowns
    centres, times = np.log([net[name].prior.median for name in names]), np.unique(table.times)

    def residuals(z):
        run = hs.simulate(net, times=times, values=dict(zip(names, np.exp(z), strict=True)))
        gaps = [run[name].repeat(2) - table.series(name).values for name in table.names]
        return np.append(np.ravel(gaps) / noise, (z - centres) / 0.7)

    found = least_squares(residuals, centres, diff_step=1e-4, jac="3-point")
    peak = norm.logpdf(found.fun).sum() - (len(found.fun) - len(names)) * np.log(noise) - len(names) * np.log(0.7)
    evidence = peak - np.linalg.slogdet(found.jac.T @ found.jac / (2 * np.pi))[1] / 2
    return dict(zip(names, np.exp(found.x), strict=True)), evidence


@pytest.fixture(scope="module")
def sixty():
    return hs.Problem(*ingredients(60, 3, law="exponential", steps=96), noise=0.05)


def test_a_large_net_ends_at_the_mode_after_a_few_starts_and_says_so(sixty, tmp_path):
    hs.save(hs.Project.of(hs.fit(sixty)), tmp_path / "fit.hfpn")
    fit, expected = hs.load(tmp_path / "fit.hfpn").last_fit(), mode_by_scipy(sixty, 0.05)[0]
    assert {name: fit.values[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert "8 of 8 starts agreed" in fit.summary() and "needed only its first starts" in fit.summary()
    assert "failed" not in describe(fit, "starts").caption


def test_the_shortcuts_of_smc_for_dear_runs_keep_the_evidence(sixty, monkeypatch):
    monkeypatch.setattr(smc, "HEAVY_WORK", 0)
    posterior, (mode, evidence) = hs.sample(sixty, particles=1_600), mode_by_scipy(sixty, 0.05)
    assert posterior.log_evidence == pytest.approx(evidence, abs=0.2)
    assert all(abs(posterior.mean(name) - value) < 0.3 * posterior.std(name) for name, value in mode.items())
    assert "of 57 that change most" in describe(posterior, "hidden").caption


def test_a_stiff_net_ends_early_too(all_are_long):
    problem = hs.Problem(*ingredients(5, 2, stiff=True), noise=0.05)
    few, every = hs.fit(problem), hs.fit(problem, starts=12)
    assert (len(few.search.objectives), len(every.search.objectives)) == (8, 12)
    assert few.log_likelihood == pytest.approx(every.log_likelihood, abs=0.01)


def test_starts_that_agree_on_a_poor_fit_do_not_end_the_first_round(all_are_long):
    table = hs.Table.from_arrays(TIMES, {"x": relaxation(TIMES) + 2 * np.sin(2 * TIMES)}, synthetic=True)
    problem = hs.Problem(gene(step=0.1), table, noise=0.05)
    rounds, every = hs.fit(problem), hs.fit(problem, starts=51)
    assert (len(rounds.search.objectives), len(every.search.objectives)) == (16, 51)
    assert rounds.log_likelihood == pytest.approx(every.log_likelihood, abs=0.01)


@pytest.mark.parametrize("stiff", [False, True])
def test_fifty_starts_that_are_asked_for_are_all_made(all_are_long, stiff, tmp_path):
    problem = hs.Problem(*ingredients(5, 2, stiff=stiff), noise=0.05)
    usual, every = hs.fit(problem), hs.fit(problem, starts=50)
    assert (len(usual.search.objectives), len(every.search.objectives), every.options) == (8, 50, usual.options)
    assert hs.fit(problem, **asdict(usual.options)).values == usual.values
    hs.save(hs.Project.of(every), path := tmp_path / "fit.hfpn")
    for flags, count in (([], 8), (["--starts", "50"], 50)):
        assert f"of {count} starts agreed" in CliRunner().invoke(hfpn, ["fit", str(path), *flags]).output


def test_a_rhythm_that_descents_alone_miss_gets_every_start(all_are_long):
    fit = hs.fit(clock().problem(0), seed=1)
    assert len(fit.search.objectives) == 50 and fit.r_squared > 0.99


def test_a_net_too_large_to_factor_is_smoothed_by_sweeps():
    net = gene(step=0.5)
    for index in range(320):
        net.add_entity(f"idle{index}", 1.0)
    table = hs.Table.from_arrays(TIMES, {"x": relaxation(TIMES)}, synthetic=True)
    large, small = (hs.fit(hs.Problem(own, table, noise=0.05), starts=1) for own in (net, gene(step=0.5)))
    assert large.log_likelihood == pytest.approx(small.log_likelihood, abs=1e-3)


@pytest.mark.parametrize("relative", [False, True])
def test_tallies_of_many_series_add_up_to_the_likelihood(relative):
    free_run = hs.Problem(*ingredients(20, 20, steps=48), relative=relative).for_sampling().free_run
    likelihood, generator = free_run.likelihood, np.random.default_rng(0)
    predicted = likelihood.means[:, None] + generator.normal(0, 0.2, (len(likelihood.means), 3))
    tally, sums = None, 0.0
    for cells in np.array_split(generator.permutation(len(predicted)), 4):
        tally = Tally(likelihood, cells, before=tally)
        sums = sums + tally.sums(predicted[cells], None)
    points = likelihood.points.reshape(20, -1, 1)
    fitted = predicted[free_run.data.cell].reshape(20, -1, 3)
    if relative:
        fitted = fitted * (fitted * points).sum(axis=1, keepdims=True) / np.square(fitted).sum(axis=1, keepdims=True)
    noise = np.sqrt(np.square(fitted - points).mean(axis=1, keepdims=True))
    assert tally.log_likelihood(sums) == pytest.approx(norm.logpdf(points, fitted, noise).sum(axis=(0, 1)))


def test_a_loosened_tolerance_keeps_the_likelihood_of_a_closed_form():
    table = hs.Table.from_arrays(TIMES, {"x": relaxation(TIMES)}, synthetic=True)
    problem = hs.Problem(gene(), table, noise=0.05, method="ode")
    with Runner(1) as runner:
        target, truth = Target(problem, runner), np.array([[problem.net[name].value for name in problem.unknowns]])
        u = target.coordinates.of(truth)
        target.loosen(u)
        assert target.rtol > 1e-5
        assert target.log_likelihood(u)[0] == pytest.approx(len(TIMES) * norm.logpdf(0, 0, 0.05), abs=TOLERANCE)


@pytest.fixture(scope="module")
def twenty():
    return hs.Problem(*ingredients(20, 20, steps=48), noise=0.05)


def test_slopes_that_are_taken_in_pieces_lead_to_the_mode_and_its_errors(twenty, monkeypatch):
    whole = hs.fit(twenty, starts=1)
    used = whole.judgement.used
    for module in (polish, judgement):
        monkeypatch.setattr(module, "AT_ONCE", 700)
    pieces = hs.fit(twenty, starts=1)
    assert pieces.values == pytest.approx(whole.values | mode_by_scipy(twenty, 0.05)[0], rel=1e-4)
    assert pieces.errors == pytest.approx(whole.errors, rel=1e-3)
    # Each unknown counts by as much of its prior's variance as the data remove.
    removed = sum(1 - (pieces.errors[name] / pieces.values[name] / 0.7) ** 2 for name in twenty.unknowns)
    assert [used, pieces.judgement.used] == pytest.approx([removed] * 2, rel=1e-4)


def test_a_kalman_filter_of_many_unknowns_needs_no_tempering(twenty, monkeypatch):
    monkeypatch.setattr(preparation, "Tempering", None)
    posterior, (mode, evidence) = hs.sample(twenty, method="ekf"), mode_by_scipy(twenty, 0.05)
    assert posterior.reliable and posterior.log_evidence == pytest.approx(evidence, abs=0.05)
    assert all(abs(posterior.mean(name) - value) < 0.1 * posterior.std(name) for name, value in mode.items())


def test_two_equal_modes_among_many_unknowns_are_both_explored():
    net = gene(step=0.5)
    net.edit("k", prior=hs.Uniform(0, 10))
    net.edit("make", rate="(k - 5)^2")
    for index in range(10):
        net.add_parameter(f"idle{index}", 1.0, prior=hs.LogNormal(1.0, 1.0))
    problem = hs.Problem(net, hs.Table.from_arrays(TIMES, {"x": relaxation(TIMES)}, synthetic=True), noise=0.05)
    with Runner(1) as runner:
        u = preparation.pilot(Target(problem, runner), 0, least_worth=0.0)
    assert 0.1 < np.mean(u[:, problem.unknowns.index("k")] > 0) < 0.9


def test_the_phase_of_a_settled_start_is_sought_in_memory_that_grows_with_the_cells():
    net, (experiment,) = ingredients(20, 20, times=251, steps=250)
    free_run = hs.Problem(net, hs.Experiment(experiment.data, start="settled"), relative=True).free_run
    pace = polish.Pace(net.step)
    batch = free_run.batch(0, free_run.values_at(free_run.unknowns.middle[None]), pace, settle=False)
    predicted = free_run.predict_from([batch], pace).values.reshape(20, -1)
    free_run._mismatch(0, batch, pace)
    tracemalloc.start()
    found = free_run._mismatch(0, batch, pace)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    means, noise = free_run.likelihood.means.reshape(20, -1), free_run.likelihood.fixed_noise
    left = np.square(means).sum(axis=1) - (predicted * means).sum(axis=1) ** 2 / np.square(predicted).sum(axis=1)
    assert found[0] == pytest.approx(2 * (left / noise**2).sum())
    assert peak < 1_000 * means.size
