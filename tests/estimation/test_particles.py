import warnings
from threading import Event

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

import hfpn_studio as hs
from hfpn_studio.bundled import examples
from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.estimation.likelihoods.coordinates import Coordinates
from hfpn_studio.estimation.likelihoods.target import Target
from hfpn_studio.estimation.particles import smc, streaming
from hfpn_studio.estimation.particles.dynamics import Dynamics
from hfpn_studio.estimation.particles.filtering import Filter, fresh_cloud
from hfpn_studio.estimation.problems.free_run import Pace
from hfpn_studio.runner import Runner
from hfpn_studio.simulation.normals import normals_of
from tests.estimation import exact

PARTICLE_METHODS = ["smc", "particle-filter", "merging-particle-filter"]


def test_the_normal_numbers_are_normal_independent_and_a_function_of_their_index():
    z = normals_of(7, np.arange(400_000), 3)
    assert min(stats.kstest(column, "norm").pvalue for column in z.T) > 1e-3
    assert np.mean(np.abs(z) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.15)
    assert np.abs(np.corrcoef(np.hstack([z, z**2, np.roll(z, 1, axis=0)]).T) - np.eye(9)).max() < 0.012
    assert np.array_equal(normals_of(7, np.array([399_999, 5]), 3), z[[399_999, 5]])


@pytest.mark.parametrize(
    ("prior", "distribution"),
    [
        (hs.LogNormal(2, 0.7), stats.truncnorm(-np.inf, np.log(9 / 2) / 0.7, np.log(2), 0.7)),
        (hs.PositiveNormal(-4, 1), stats.truncnorm(4, 13, -4, 1)),
        (hs.PositiveNormal(3, 2), stats.truncnorm(-1.5, 3, 3, 2)),
        (hs.Uniform(0, 20), stats.uniform(0, 9)),
        (hs.LogUniform(0.01, 5), stats.loguniform(0.01, 5)),
    ],
)
def test_a_standard_normal_u_has_each_prior_within_its_entitys_bounds(prior, distribution):
    net = exact.gene()
    net.edit("x", prior=prior, maximum=9)
    coordinates = Coordinates(hs.Problem(net, exact.curved().problem.experiments).free_run.unknowns)
    u = np.linspace(-3, 3, 13)[:, None].repeat(3, axis=1)
    theta, expected = coordinates.values(u).columns, distribution.ppf(stats.norm.cdf(u[:, 0]))
    assert theta[2] == pytest.approx(np.exp(expected) if isinstance(prior, hs.LogNormal) else expected, rel=1e-6)
    assert coordinates.of(theta.T) == pytest.approx(u, abs=1e-6)
    slopes = np.log(coordinates.values(u + 1e-6).columns / theta).T / 1e-6
    assert coordinates.log_slopes(u) == pytest.approx(slopes, rel=1e-3)


@pytest.mark.parametrize("model", ["normal", "lognormal", "laplace"])
@pytest.mark.parametrize("noise", [0.3, None, "0.1 + 0.1 * x"])
@pytest.mark.parametrize("relative", [False, True])
def test_the_likelihood_by_sums_and_stage_by_stage_is_the_problems_own(model, noise, relative):
    if relative and model == "laplace" and isinstance(noise, str):
        return
    times, draws = np.array([0, 0.93, 0.97, 2, 3.5, 5]), np.random.default_rng(3)
    tables = [{"x": draws.uniform(1, 4, (6, 1 + own)), "y": draws.uniform(2, 8, (6, 1))} for own in (0, 1)]
    experiments = [hs.Experiment(hs.Table.from_arrays(times, own), {"x": 1.0 + at}) for at, own in enumerate(tables)]
    options = {"noise": noise, "noise_model": model, "relative": relative, "period": 6}
    problem, u = hs.Problem(exact.gene(), experiments, {"x": "x", "y": "2 * x"}, **options), draws.normal(size=(5, 2))
    target = Target(problem, Runner())
    expected = [
        problem.log_likelihood(dict(zip("kd", own, strict=True))) for own in target.coordinates.values(u).columns.T
    ]
    assert target.evaluate(u) == pytest.approx(expected, rel=1e-9)
    if target.tally is not None:
        assert Filter(Dynamics(problem)).run(fresh_cloud(u, 5, 1), (0,)).log_evidence == pytest.approx(
            expected, rel=1e-9
        )


def test_a_filter_carries_clocks_and_pending_events_past_each_measurement():
    net = exact.gene()
    net.add_entity("ticks", 0, kind="discrete")
    net.add_process("tick", kind="discrete", delay=1.7, outputs={"ticks": 1})
    net.add_process("dose", kind="generic", condition="time >= 0.5", delay=2.2, assignments={"x": "x + 10 * ticks + 3"})
    problem = hs.Problem(net, exact.curved().problem.experiments, {"x": "x + ticks"}, noise=1.0)
    u, dynamics = np.zeros((1, 2)), Dynamics(problem)
    values = Coordinates(problem.free_run.unknowns).values(u)
    predicted = [own.move.predicted[0, 0] for own in Filter(dynamics).stages(fresh_cloud(u, 1, 1), (0,))]
    assert predicted == pytest.approx(problem.free_run.predict(values, Pace(0.1)).values[0], rel=1e-12)


@pytest.mark.parametrize("method", PARTICLE_METHODS[:2])
def test_the_paths_of_a_hidden_entity_are_those_of_kalmans_equations(method):
    known = exact.linear()
    posterior = hs.sample(known.exact.problem, method=method, seed=1, **known.exact.options)
    for band, (means, stds), error in (
        (posterior.filtered("m"), known.filtered["m"], 0.04),
        (posterior.smoothed("m"), known.smoothed["m"], 0.15),
    ):
        assert np.abs((band.mean - means) / stds).max() < error and np.abs(band.std / stds - 1).max() < error
        assert np.abs((band.upper - means) / stds - 1.645).max() < 2 * error


@pytest.mark.parametrize("method", PARTICLE_METHODS[1:])
@pytest.mark.parametrize("noise", [0, 0.4])
def test_a_filter_goes_on_with_new_measurements(method, noise):
    early, whole = exact.linear(noise, 6).exact, exact.linear(noise).exact
    first = hs.sample(early.problem, method=method, seed=1, **whole.options)
    exact.assert_matches(
        hs.sample(whole.problem, method=method, seed=2, start=first, **whole.options), whole, bias=0.02
    )
    with pytest.raises(hs.HfpnError, match="same net"):
        hs.sample(exact.curved().problem, method=method, start=first, **whole.options)
    with pytest.raises(hs.HfpnError, match="new ones at later times"):
        hs.sample(exact.linear(noise, 5).exact.problem, method=method, start=first, **whole.options)


def test_a_stream_that_keeps_few_particles_and_drops_early_is_still_right(monkeypatch):
    monkeypatch.setattr(streaming, "_MOST_NUMBERS", 20_000)
    posterior = hs.sample(exact.curved().problem, method="particle-filter", particles=3e6, seed=1)
    assert len(posterior.memory.u) <= 10_000 and posterior.log_evidence_error < 0.005
    exact.assert_matches(posterior, exact.curved())


@pytest.mark.parametrize("method", PARTICLE_METHODS[1:])
@pytest.mark.parametrize("noise", [None, 0.02])
def test_a_filter_that_collapses_on_the_clock_says_so_and_shows_no_spread(method, noise):
    with pytest.warns(hs.HfpnWarning, match="Do not trust"):
        posterior = hs.sample(
            hs.load(examples()["clock"]).problem(), method=method, particles=10_000, system_noise=noise
        )
    assert not posterior.reliable and "?" in posterior.summary() and np.isfinite(posterior.log_evidence)
    with pytest.warns(hs.HfpnWarning):
        posterior.interval("k1")


def test_smc_weighs_two_separate_modes_and_follows_a_ridge():
    net = exact.gene(k=hs.Uniform(0, 4), d=hs.LogNormal(1, 0.5))
    net.add_parameter("e", 1, prior=hs.LogNormal(1, 0.5))
    net.add_derived("mirrored", "(k - 2.5)^2")
    table = hs.Table.from_arrays([1.0], {"mirrored": [1.0], "product": [1.0]}, synthetic=True)
    posterior = hs.sample(hs.Problem(net, table, {"mirrored": "mirrored", "product": "d * e"}, noise=0.02), seed=1)
    assert posterior.reliable and np.mean(posterior["k"] > 2.5) == pytest.approx(0.5, abs=0.04)
    assert np.log(posterior["d"]).std() == pytest.approx(0.5 / np.sqrt(2), rel=0.06)
    assert posterior.correlation("d", "e") < -0.8


def test_bands_hold_the_data_and_are_in_the_tables_units_and_times():
    times = np.arange(1.0, 41.0)
    measured = 100 * (exact.relaxation(times, 2.0, 0.5) + 0.1 * np.random.default_rng(4).normal(size=40))
    problem = hs.Problem(
        exact.gene(), hs.Table.from_arrays(times + 5, {"gene": measured}), {"gene": "x"}, relative=True, origin=5
    )
    posterior = hs.sample(problem, seed=1)
    band = posterior.band("gene", times=times + 5, noise=True)
    assert 0.8 <= np.mean((band.lower < measured) & (measured < band.upper)) <= 0.975
    assert band.std[-1] == pytest.approx(10, rel=0.3) and posterior.band("gene").std[-1] < 3
    assert posterior.band("x").times[0] == 5 and posterior.band("x").median[0] == 0.5


def test_a_net_that_cannot_explain_the_data_is_told_of():
    table = hs.Table.from_arrays(np.arange(1.0, 21.0), {"x": 3 + 2 * np.sin(np.arange(20))})
    assert "does not explain the data" in hs.sample(hs.Problem(exact.gene(), table, noise=0.1)).summary()


@pytest.mark.parametrize("method", PARTICLE_METHODS)
def test_a_likelihood_that_is_zero_everywhere_is_a_clear_error(method):
    problem = hs.Problem(exact.gene(), exact.curved().problem.experiments, {"x": "-x"}, noise_model="lognormal")
    with pytest.raises(hs.HfpnError, match="likelihood was zero at all"):
        hs.sample(problem, method=method, particles=1000)


def test_bad_requests_name_their_cause():
    problem = exact.curved().problem
    refusals = {
        "no option 'chains'": {"chains": 4},
        "particles=3": {"particles": 3},
        "method='gibs'": {"method": "gibs"},
        "not a continuous entity": {"system_noise": {"k": 1.0}},
        "system_noise=-1": {"system_noise": -1},
        "SMC holds up to": {"particles": 10**9},
        "start= takes": {"start": 3},
    }
    for reason, options in refusals.items():
        with pytest.raises(hs.HfpnError, match=reason):
            hs.sample(problem, **options)
    with pytest.raises(hs.HfpnError, match="has no prior"):
        hs.sample(problem, particles=1000).mean("x")
    known = problem.net.copy()
    for name in "kd":
        known.edit(name, prior=None)
    with pytest.raises(hs.HfpnError, match="nothing to estimate"):
        hs.sample(hs.Problem(known, problem.experiments))
    followed = hs.sample(
        fixed := hs.Problem(known, problem.experiments, noise=0.3), method="particle-filter", particles=100
    )
    assert followed.log_evidence == pytest.approx(fixed.log_likelihood())


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("smc", {"particles": 40_000}),
        ("particle-filter", {"particles": 3 * 10**6}),
        ("particle-filter", {"system_noise": 0.1, "particles": 10**6}),
    ],
)
def test_a_run_that_is_resumed_on_other_workers_equals_one_that_never_stopped(method, options, tmp_path, monkeypatch):
    problem, path, cancel = exact.curved().problem, tmp_path / "kept.npz", Event()
    whole, put = hs.sample(problem, method=method, **options, workers=1), Checkpoint.put
    monkeypatch.setattr(Checkpoint, "put", lambda *args: (put(*args), cancel.set()))
    with warnings.catch_warnings(action="ignore"):
        part = hs.sample(problem, method=method, **options, checkpoint=path, cancel=cancel)
    assert part.stopped and not part.reliable and path.exists()
    with pytest.raises(hs.HfpnError, match="checkpoint of another job"):
        hs.sample(problem, method=method, **options, checkpoint=path, seed=9)
    resumed = hs.sample(problem, method=method, **options, checkpoint=path, workers=3)
    assert resumed.sample.draws == whole.sample.draws and resumed.log_evidence == whole.log_evidence
    assert not path.exists()


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (path := tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(hs.HfpnError, match="not a checkpoint"):
        hs.sample(exact.curved().problem, checkpoint=path)
    assert path.read_text() == "years of work"


def test_a_posterior_comes_back_from_its_file_until_the_net_changes(tmp_path):
    posterior = hs.sample(exact.curved().problem, seed=1)
    hs.save(posterior, tmp_path / "own.hfpn")
    project = hs.load(tmp_path / "own.hfpn")
    assert project.last_posterior().summary() == posterior.summary()
    assert np.array_equal(project.last_posterior().band("x").upper, posterior.band("x").upper)
    project.net.edit("lose", rate="d * x^2")
    assert project.last_posterior() is None


def sharper(count, noise=0.02):
    times = np.arange(1.0, count + 1)
    return hs.Problem(exact.gene(), hs.Table.from_arrays(times, {"x": exact.relaxation(times, 2.0, 0.5)}), noise=noise)


@pytest.mark.filterwarnings("ignore::hfpn_studio.errors.HfpnWarning")
def test_a_filter_that_goes_on_many_times_counts_its_lineages_from_the_first():
    options, posterior = {"method": "particle-filter", "system_noise": 0.005}, None
    for count in range(1, 9):
        posterior = hs.sample(sharper(count), **options, start=posterior, particles=20_000 if count == 1 else None)
    at_once = hs.sample(sharper(8), **options, particles=20_000)
    assert not posterior.reliable and posterior.effective_size < 5 * at_once.effective_size
    assert "20,000 particles" in posterior.summary()


def test_a_stream_that_goes_on_to_a_surprise_finds_the_particles_that_it_had_dropped():
    def problem(*values):
        return hs.Problem(exact.gene(), hs.Table.from_arrays([4, 8][: len(values)], {"x": values}), noise=0.1)

    first = hs.sample(problem(1.5), method="particle-filter")
    with warnings.catch_warnings(action="ignore"):
        went_on, fresh = (hs.sample(problem(1.5, 6.0), method="particle-filter", start=own) for own in (first, None))
    assert went_on.log_evidence == fresh.log_evidence


def test_a_filtered_path_that_has_collapsed_warns():
    with pytest.warns(hs.HfpnWarning, match="collapsed at time"):
        hs.sample(sharper(8, 0.002)).filtered("x")


def test_merging_leaves_an_entity_that_some_particles_have_none_of_where_it_is():
    net = exact.gene()
    net.add_entity("y", 0.0, maximum=1000)
    net.add_process("late", rate=1, outputs={"y": 1}, activators={"x": 3.5})
    problem = hs.Problem(net, exact.curved().problem.experiments, noise=0.3)
    merged, plain = (hs.sample(problem, method=own).filtered("y").mean for own in PARTICLE_METHODS[:0:-1])
    assert merged == pytest.approx(plain, abs=0.3)


def test_many_pending_firings_are_carried_past_a_measurement():
    net = exact.gene()
    net.add_process("kick", kind="generic", condition="sin(15 * time) > 0", delay=4.05, assignments={"x": "x + 0.1"})
    problem, u = hs.Problem(net, exact.curved().problem.experiments, noise=1.0), np.zeros((1, 2))
    expected = Target(problem, Runner()).evaluate(u)
    assert Filter(Dynamics(problem)).run(fresh_cloud(u, 1, 1), (0,)).log_evidence == pytest.approx(expected)


def test_a_saved_posterior_follows_its_names_and_outlives_a_stopped_run(tmp_path):
    posterior = hs.sample(exact.curved().problem, method="particle-filter")
    project = hs.Project.of(posterior)
    project.keep(hs.Posterior(posterior.problem, replace(posterior.sample, stopped=True)))
    assert [own.sample.stopped for own in project.posteriors] == [False, True]
    project.keep(posterior)
    k = project.net["k"]
    project.net.remove("k")
    project.net.put(k)
    assert project.last_posterior().band("x").mean == pytest.approx(posterior.band("x").mean)


def test_a_net_with_no_step_and_no_unknowns_has_its_likelihood_as_evidence():
    net = exact.gene(step=None)
    for name in "kd":
        net.edit(name, prior=None)
    problem = hs.Problem(net, exact.curved().problem.experiments, noise=0.3)
    posterior = hs.sample(problem, method="particle-filter", particles=100)
    assert posterior.log_evidence == pytest.approx(problem.log_likelihood(), abs=0.03)


def test_a_filter_whose_particles_are_all_kicked_into_running_away_says_so():
    net = hs.Net()
    net.add_entity("X", 0.0, minimum=None, rate="X^3")
    problem = hs.Problem(net, hs.Table.from_arrays([50], {"X": [1.0]}), step=0.1, noise=1)
    with pytest.raises(hs.HfpnError, match="Every run failed"):
        hs.sample(problem, method="particle-filter", particles=64, system_noise=1.0)


def test_the_evidence_where_a_mode_lies_on_the_bound_of_a_prior():
    """Synthetic data: two rates are measured precisely, and the other three look a little less than 0."""
    net, times, rates = hs.Net(step=1), np.array([1.0, 2.0]), [0.5, 2, -2e-4, -2e-4, -2e-4]
    logs, expected = np.linspace(np.log(1e-8), np.log(10), 400_001), 0.0
    for index, rate in enumerate(rates):
        net.add_parameter(f"k{index}", 1, prior=hs.LogUniform(1e-8, 10))
        net.add_entity(f"x{index}", 1)
        net.add_process(f"make{index}", rate=f"k{index}", outputs={f"x{index}": 1})
        expected += np.log(stats.norm.pdf(np.outer(np.exp(logs) - rate, times), 0, 1e-3).prod(axis=1).mean())
    table = hs.Table.from_arrays(times, {f"x{index}": 1 + rate * times for index, rate in enumerate(rates)})
    problem = hs.Problem(net, table, {name: name for name in net.entities}, noise=1e-3)
    posterior = hs.sample(problem, method="smc", particles=4000, seed=1)
    assert "from the modes" in posterior.summary()
    assert posterior.log_evidence == pytest.approx(expected, abs=0.2)


def thin_ridge():
    """Synthetic data: the sum of two rates is measured precisely, and one of them looks a little above its bound."""
    net = hs.Net(step=1)
    net.add_parameter("a", 0.5, prior=hs.LogUniform(0.01, 1))
    net.add_parameter("b", 1, prior=hs.Uniform(0, 10))
    for name, rate in {"both": "a + b", "one": "a"}.items():
        net.add_entity(name, 0)
        net.add_process(f"make_{name}", rate=rate, outputs={name: 1})
    table = hs.Table.from_arrays([1], {"both": [2.0], "one": [1.1]})
    return hs.Problem(net, table, {name: name for name in net.entities}, noise={"both": 1e-5, "one": 0.1})


def test_the_evidence_where_a_thin_ridge_ends_on_the_bound_of_a_prior():
    expected = np.log(stats.norm.pdf(np.geomspace(0.01, 1, 100_001), 1.1, 0.1).mean() / 10)
    posterior = hs.sample(thin_ridge(), method="smc", particles=4000, seed=1, warn=False)
    assert posterior.log_evidence == pytest.approx(expected, abs=0.5)


def test_runs_that_agree_on_a_piece_of_a_ridge_are_not_trusted(monkeypatch):
    monkeypatch.setattr(smc, "_FEW", 0)  # as with many unknowns, no runs from the priors follow
    posterior = hs.sample(thin_ridge(), method="smc", particles=4000, seed=1, warn=False)
    assert "a short piece of a thin ridge" in posterior.verdict
    assert not posterior.reliable
