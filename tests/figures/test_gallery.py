import contextlib
import math
import subprocess
import sys
import warnings
from dataclasses import replace
from threading import Event

import msgspec
import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from hfpn_studio.estimation.fits.search import Estimate, Search
from hfpn_studio.expressions import identifier
from hfpn_studio.figures import describe, render, views_of
from hfpn_studio.figures.tables import describe_experiments

TIMES = np.arange(1.0, 6.0)
MEASURED = np.array([2.2, 3.9, 6.3, 7.7, 10.4])
EDGE = stats.norm.ppf(0.95)
# Of k, for x = k·t under noise of 0.5 and a prior of 2 ± 0.2.
VARIANCE = 1 / (1 / 0.2**2 + TIMES @ TIMES / 0.5**2)
MEAN = VARIANCE * (2 / 0.2**2 + TIMES @ MEASURED / 0.5**2)


def ramp(prior=hs.PositiveNormal(2, 0.2), name="ramp"):  # noqa: B008
    """x = k·t, and the hidden y = 3k·t."""
    net = hs.Net(name, time_unit="h", step=0.25)
    net.add_parameter("k", 2, prior=prior)
    net.add_entity("x", 0)
    net.add_entity("y", 0)
    net.add_process("make", rate="k", outputs={"x": 1, "y": 3})
    return net


def table(values=MEASURED, times=TIMES, **fields):
    return hs.Table.from_arrays(times, {"x": values}, synthetic=True, **fields)


def problem(net=None, data=None, **settings):
    return hs.Problem(net or ramp(), data or table(), **{"noise": 0.5} | settings)


def fit_at(problem, objectives=(0.0,), **estimates):
    found = {name: Estimate(*own) for name, own in estimates.items()}
    return hs.Fit(problem, Search(hs.Project().fit_options, found, objectives, 0.0))


def sampled(problem, method, **options):
    with warnings.catch_warnings(action="ignore", category=hs.HfpnWarning):
        return hs.sample(problem, method=method, seed=1, **options)


def every_view(result):
    with warnings.catch_warnings(action="error"):
        plots = {name: view.describe() for name, view in views_of(result).items()}
        for plot in plots.values():
            assert len({panel.name for panel in plot.panels}) == len(plot.panels)
            for panel in plot.panels:
                for low, high in (panel.value_range(), panel.across.limits if panel.across else plot.time_range()):
                    assert math.isfinite(high - low) and low != high
        return plots


@pytest.fixture(scope="module")
def exact():
    return sampled(problem(), "ekf")


@pytest.fixture(scope="module")
def chains():
    return sampled(problem(), "metropolis", chains=8, draws=450, warmup=100)


def test_each_result_has_its_own_views_in_reading_order(exact, chains):
    assert list(views_of(problem())) == ["data", "prior-predictive"]
    assert list(views_of(fit_at(problem(), (0, 1), k=(2, 0.1)))) == [
        "data",
        "hidden",
        "residuals",
        "starts",
        "estimates",
    ]
    assert list(views_of(exact)) == ["data", "hidden", "residuals", "marginals", "health"]
    assert [name for name, view in views_of(chains).items() if view.choosable] == ["marginals", "traces"]


def test_bad_choices_are_refused_with_the_good_ones(exact, tmp_path):
    with pytest.raises(hs.HfpnError, match=r"no view 'traces'\. Use 'data', 'hidden', 'residuals'"):
        hs.plot(exact, tmp_path / "a.png", view="traces")
    with pytest.raises(hs.HfpnError, match="no unknown named 'x'"):
        describe(exact, "marginals", ["x"])
    with pytest.raises(hs.HfpnError, match="is for the views 'marginals'"):
        describe(exact, "data", ["k"])
    with pytest.raises(hs.HfpnError, match="A Net has no views"):
        hs.plot(ramp(), view="data")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "upper"),
    [
        ({}, lambda t: 2 * t + 0.5 * EDGE),
        ({"noise_model": "lognormal"}, lambda t: 2 * t * math.exp(0.5 * EDGE)),
        ({"noise_model": "laplace"}, lambda t: stats.laplace.ppf(0.95, 2 * t, 0.5 / math.sqrt(2))),
        ({"noise": "0.1 + 0.2 * x"}, lambda t: 2 * t + (0.1 + 0.4 * t) * EDGE),
    ],
)
def test_the_band_of_a_fit_is_that_of_its_noise(settings, upper):
    (band,) = describe(fit_at(problem(**settings), k=(2, 0.1))).panels[0].areas
    assert band.high == pytest.approx(upper(band.times))


def test_a_fit_has_standardised_residuals_and_hidden_entities_in_the_tables_time():
    data = table(np.column_stack([MEASURED, MEASURED + 1]), TIMES + 7)
    plots = every_view(fit_at(problem(data=data, origin=7), k=(2, 0.1)))
    (points,), (means,) = plots["residuals"].panels[0].points, plots["residuals"].panels[0].lines
    assert points.times.tolist() == np.repeat(TIMES + 7, 2).tolist()
    assert points.values[::2] == pytest.approx((MEASURED - 2 * TIMES) / 0.5)
    assert means.values == pytest.approx((MEASURED + 0.5 - 2 * TIMES) / 0.5)
    assert "3 of 10 lie beyond 2" in plots["residuals"].caption
    (panel,) = plots["hidden"].panels
    assert (panel.name, panel.lines[0].values) == ("y", pytest.approx(6 * (panel.lines[0].times - 7)))


def test_the_waterfall_tells_the_starts_that_agree_from_the_rest():
    plot = describe(fit_at(problem(), (10, 11, 13, 20, 1009), k=(2, 0.1)), "starts")
    agreed, worse = plot.panels[0].points
    assert (agreed.values.tolist(), worse.values.tolist(), worse.times.tolist()) == ([1, 2, 4], [11, 1000], [4, 5])
    assert plot.panels[0].log and "3 of 5 starts" in plot.caption


def test_an_estimate_has_its_interval_on_the_log_scale_over_its_prior():
    (panel,) = describe(fit_at(problem(ramp(hs.LogNormal(3, 0.5))), k=(2, 0.2, True)), "estimates").panels
    prior, interval, _ = panel.bars
    assert [*prior.low, *prior.high] == pytest.approx(stats.lognorm.ppf([0.05, 0.95], 0.5, scale=3))
    assert [*interval.low, *interval.high] == pytest.approx(stats.lognorm.ppf([0.05, 0.95], 0.1, scale=2))


def test_the_bands_and_residuals_of_a_posterior_are_those_of_the_conjugate_one(exact):
    plots = every_view(exact)
    (median,), (measured, free) = plots["data"].panels[0].lines, plots["data"].panels[0].areas
    t = median.times
    assert median.values == pytest.approx(MEAN * t, abs=0.04)
    assert free.high == pytest.approx(t * (MEAN + EDGE * math.sqrt(VARIANCE)), abs=0.05)
    assert measured.low == pytest.approx(MEAN * t - EDGE * np.sqrt(0.25 + VARIANCE * t**2), abs=0.08)
    assert plots["hidden"].panels[0].areas[0].high == pytest.approx(3 * free.high)
    expected = (MEASURED - MEAN * TIMES) / np.sqrt(0.25 + VARIANCE * TIMES**2)
    assert plots["residuals"].panels[0].points[0].values == pytest.approx(expected, abs=0.05)


def test_the_densities_are_those_of_the_conjugate_prior_and_posterior(exact):
    prior, posterior = describe(exact, "marginals").panels[0].lines
    assert prior.values == pytest.approx(np.exp(-0.5 * np.square((prior.times - 2) / 0.2)))
    assert posterior.values == pytest.approx(np.exp(-0.5 * np.square(posterior.times - MEAN) / VARIANCE), abs=0.03)


def test_innovations_are_each_measurements_surprise_given_the_earlier_ones(exact):
    covariance = 0.2**2 * np.outer(TIMES, TIMES) + 0.25 * np.eye(5)
    expected = np.linalg.solve(np.linalg.cholesky(covariance), MEASURED - 2 * TIMES)
    (points,) = describe(exact, "health").panels[0].points
    assert (points.times.tolist(), points.values) == (TIMES.tolist(), pytest.approx(expected, abs=2e-3))


def share_that_counts(count, power=1.0):
    """(E w)² / E w² over the prior, for the likelihood of the first measurements."""
    k = np.linspace(0.5, 3.5, 4001)
    prior = stats.norm.pdf(k, 2, 0.2)
    weights = stats.norm.pdf(MEASURED[:count], np.outer(k, TIMES[:count]), 0.5).prod(axis=1) ** power
    return np.average(weights, weights=prior) ** 2 / np.average(weights**2, weights=prior)


@pytest.mark.parametrize("method", ["particle-filter", "merging-particle-filter"])
def test_a_filters_effective_size_falls_as_the_integrals_say(method):
    sizes = describe(sampled(problem(), method, particles=8000), "health").panels[0].lines[0]
    before_merging = slice(None if method == "particle-filter" else 3)
    expected = [8000 * share_that_counts(count) for count in range(1, 6)]
    assert sizes.times.tolist() == TIMES.tolist()
    assert sizes.values[before_merging] == pytest.approx(expected[before_merging], rel=0.04)


def test_resampling_loses_ancestors_and_never_gains_any():
    posterior = sampled(problem(), "particle-filter", particles=4000, system_noise=1.0)
    ancestors = describe(posterior, "health").panels[1].lines[0].values
    assert ancestors[0] == 4000 > ancestors[-1] >= posterior.ancestors
    assert (np.diff(ancestors) <= 0).all()


def test_the_first_rung_of_smc_keeps_the_share_that_its_temperature_implies():
    sizes, _, accepted = (own.lines[0] for own in describe(sampled(problem(), "smc", particles=4000), "health").panels)
    assert sizes.values[0] == pytest.approx(4000 * share_that_counts(5, sizes.times[0]), rel=0.05)
    assert sizes.times[-1] == 1
    assert ((accepted.values > 10) & (accepted.values < 100)).all()


def test_traces_are_thinned_paths_through_the_draws_and_are_saved(chains, tmp_path):
    hs.save(chains, tmp_path / "a.hfpn")
    lines = describe(hs.load(tmp_path / "a.hfpn").last_posterior(), "traces").panels[0].lines
    assert (len(lines), lines[0].times[[0, -1]].tolist()) == (6, [3, 450])
    assert np.abs(np.subtract.outer(lines[0].values, chains["k"])).min(axis=1).max() < 1e-6
    assert np.mean([line.values for line in lines]) == pytest.approx(MEAN, abs=0.01)
    with pytest.raises(ValueError, match="not as long"):
        msgspec.structs.replace(chains.sample, traces=msgspec.structs.replace(chains.sample.traces, length=7))


@pytest.mark.parametrize(
    ("method", "options"),
    [("smc", {"particles": 400}), ("merging-particle-filter", {"particles": 4000}), ("gibbs", {"draws": 40})],
)
def test_diagnostics_survive_a_checkpoint(method, options, tmp_path):
    wide, cancel, path = problem(ramp(hs.LogNormal(2, 2))), Event(), tmp_path / "state"

    def stop(progress):
        if progress.fraction > 0:
            cancel.set()

    with warnings.catch_warnings(action="ignore"), contextlib.suppress(hs.HfpnError):
        every_view(sampled(wide, method, checkpoint=path, cancel=cancel, progress=stop, workers=1, **options))
    resumed, whole = (sampled(wide, method, checkpoint=own, **options).sample for own in (path, None))
    assert whole.health or whole.traces
    assert (resumed.health, resumed.traces) == (whole.health, whole.traces)


def test_a_collapsed_posterior_has_every_view_under_its_verdict():
    posterior = sampled(problem(noise=1e-4), "particle-filter", particles=100)
    assert np.ptp(posterior["k"]) == 0
    assert {plot.title for plot in every_view(posterior).values()} == {posterior.verdict}


def many(count, first="k0"):
    """Only the sum of the first two rates is seen, and the others do nothing."""
    net = hs.Net(step=0.25)
    for name in (first, *(f"k{index}" for index in range(1, count))):
        net.add_parameter(name, 1, prior=hs.PositiveNormal(1, 0.1))
    net.add_entity("x", 0)
    net.add_process("make", rate=f"{identifier(first)} + k1", outputs={"x": 1})
    return problem(net)


def test_pairs_show_the_most_entangled_unknowns_with_their_true_correlation():
    posterior = sampled(many(8, first=r"$\frac{$"), "ekf")
    plot, precision = describe(posterior, "pairs"), TIMES @ TIMES / 0.25
    cloud = plot.panels[5].points[0]
    assert (plot.grid(4), plot.panels[1].blank, "5 of 8" in plot.caption) == ((5, 5), True, True)
    assert np.corrcoef(cloud.times, cloud.values)[0, 1] == pytest.approx(-precision / (precision + 100), abs=0.005)
    assert plot.panels[5].title == "r = −0.69"
    assert describe(posterior, "pairs", ["k1"]).panels[6].title == r"$\frac{$"
    chosen = describe(posterior, "pairs", [r"$\frac{$", "k7"])
    assert chosen.panels[2].points[0].values.tolist() == posterior["k7"].tolist()
    assert r"$\frac{$" in render(chosen, ".svg").decode()


def test_of_500_unknowns_those_that_the_data_bear_on_are_shown(exact):
    large = many(500)
    errors = {name: (1.0, 0.05 if name in ("k0", "k499") else 0.1) for name in large.unknowns}
    plot = describe(fit_at(large, **errors), "estimates")
    assert {"k0", "k499"} <= {name for panel in plot.panels for name in panel.categories}
    draws = 1 + np.random.default_rng(1).standard_normal((400, 500)) * [error for _, error in errors.values()]
    marginals = dict.fromkeys(large.unknowns, exact.sample.marginals["k"])
    sample = msgspec.structs.replace(exact.sample, marginals=marginals, count=400, draws=draws.tobytes())
    densities = every_view(hs.Posterior(large, sample))["marginals"]
    assert {"k0", "k499"} <= {panel.name for panel in densities.panels}
    assert "48 of 500" in plot.caption and "48 of 500" in densities.caption


def test_runs_from_the_priors_follow_the_priors_quantiles():
    plot = describe(problem(ramp(hs.LogNormal(2, 0.5))), "prior-predictive")
    outer, inner = plot.panels[0].areas
    for edge, share in ((outer.low, 0.05), (inner.low, 0.25), (inner.high, 0.75), (outer.high, 0.95)):
        assert edge == pytest.approx(stats.lognorm.ppf(share, 0.5, scale=2) * outer.times, rel=0.02)
    assert plot.title.startswith("The priors can reach the data")


@pytest.mark.parametrize(
    ("prior", "settings", "words"),
    [
        (hs.Uniform(0, 0.01), {}, "do not seem to reach x. At 5 of 5 times, x lies above all 256 runs"),
        (hs.LogNormal(1e6, 1), {}, "x lies below all"),
        (hs.LogNormal(1e6, 1), {"relative": True}, "can reach"),
        (hs.LogNormal(0.2, 1), {}, "only unusual runs reach x"),
        (None, {}, "only the net's own run. It reaches the data"),
    ],
)
def test_the_title_says_whether_the_priors_reach_the_data(prior, settings, words):
    plot = every_view(problem(ramp(prior), **settings))["prior-predictive"]
    low, high = plot.panels[0].value_range()
    assert words in plot.title
    assert low < MEASURED.min() and MEASURED.max() < high


@pytest.mark.parametrize(("least", "words"), [(0.0, "of which 128 failed"), (1.0, "Every run from the priors failed")])
def test_runs_that_blow_up_are_counted_and_left_out(least, words):
    net = hs.Net()  # x = 1 / (1 − k·t), which is infinite by time 5 if k is above 0.2
    net.add_parameter("k", 0.1, prior=hs.Uniform(least, least + 0.4))
    net.add_entity("x", 1)
    net.add_process("grow", rate="k * x * x", outputs={"x": 1})
    plot = every_view(problem(net))["prior-predictive"]
    assert words in plot.title + plot.caption
    assert render(plot, ".svg")


def rotor(name, period, damping=0.0):
    net = hs.Net(name, time_unit="h")
    net.add_parameter("w", 2 * math.pi / period, prior=hs.LogNormal(0.25))
    net.add_entity("x", 3)
    net.add_entity("y", 2)
    net.add_process("dx", rate=f"w * (y - 2) - {damping} * (x - 2)", outputs={"x": 1})
    net.add_process("dy", rate="-w * (x - 2)", outputs={"y": 1})
    times = np.arange(0.0, 48.0, 2.0)
    data = table(2 + np.cos(2 * math.pi * times / 24), times)
    return fit_at(problem(net, data), w=(2 * math.pi / period, 0.01))


def test_a_ranking_shows_scores_and_periods():
    fits = [rotor("slow", 27), rotor("right", 24), rotor("damped", 24, 0.1)]
    ranking = hs.compare(fits, runs=64, perturbation=0.002, seed=1)
    plots, order = every_view(ranking), [row.name for row in ranking]
    scores, bic, _ = plots["scores"].panels
    assert list(scores.categories) == order
    assert bic.points[0].times == pytest.approx([2 * (fits[1].log_likelihood - r.log_likelihood) for r in ranking])
    assert scores.bars[0].high - scores.points[0].times == pytest.approx([2 * row.error for row in ranking])
    (panel,) = plots["periods"].panels
    *clouds, settled = panel.points
    assert panel.rules[0].at == pytest.approx(24, rel=0.01)
    for name, period in (("right", 24), ("slow", 27)):
        assert settled.times[order.index(name)] == pytest.approx(period, rel=1e-3)
        assert clouds[order.index(name)].times == pytest.approx(np.full(100, period), rel=0.01)
    assert panel.bars[1].texts[order.index("damped")] == "fades; 0% rhythmic"
    assert len(hs.plot(ranking, view="periods").axes) == 1


def test_each_point_of_the_data_knows_its_sample_and_an_excluded_one_is_a_cross():
    minutes = replace(table(np.column_stack([MEASURED, MEASURED + 1]), 60 * TIMES, time_unit="min"), names=("X",))
    experiments = [hs.Experiment(table(time_unit="h")), hs.Experiment(minutes.excluding("X", 120, 2))]
    project = hs.Project.of(problem(data=experiments, observe={"x": "y"}))
    (panel,) = describe_experiments(project).panels
    first, second, crossed = panel.points
    assert (panel.title, first.colour != second.colour, crossed.crossed) == ("x (y)", True, True)
    assert (crossed.times.tolist(), crossed.values.tolist(), crossed.ids) == ([2], [4.9], ((1, "X", 3),))
    assert [minutes.values[0, sample] for *_, sample in second.ids] == second.values.tolist()
    plot = describe(project.problem())
    assert plot.panels[0].points[-1].ids == crossed.ids
    assert "excluded" in [key.label for key in plot.legend]


def test_an_excluded_outlier_does_not_flatten_the_fit():
    data = table(np.append(MEASURED[:-1], 1e4)).excluding("x", 5)
    assert describe(problem(data=data)).panels[0].value_range()[1] < 10
    assert describe(data).panels[0].value_range()[1] > 1e4


def test_plotting_a_projects_data_loads_no_numba():
    code = (
        "import sys, hfpn_studio as hs; from hfpn_studio.bundled import examples;"
        "from hfpn_studio.figures.tables import describe_experiments;"
        "print(len(describe_experiments(hs.load(examples()['clock'])).panels), 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["4", "False"]
