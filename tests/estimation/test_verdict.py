"""The verdict on synthetic data whose signal and noise are known, and on the public tables."""

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs
from benchmarks.clock_data import GENES
from examples.clock_nets import clock
from tests.estimation.cases import gene, relaxation

DAY = np.arange(0, 24, 4.0)


def measured(times, sd, replicates=1, seed=0, **series):
    rng = np.random.default_rng(seed)
    noisy = {name: y[:, None] + sd * rng.normal(size=(len(times), replicates)) for name, y in series.items()}
    return hs.Table.from_arrays(times, noisy, synthetic=True)


def fitted(net, data, observe=None, **settings):
    return hs.fit(hs.Problem(net, data, observe, step=0.05, **settings), starts=2, seed=1)


def polynomial(terms):
    """A linear model, whose analysis of variance is in every textbook."""
    net = gene()
    net.edit("k", prior=None)
    net.edit("d", prior=None)
    for power in range(terms):
        net.add_parameter(f"a{power}", 1.0, prior=hs.LogNormal(1.0, 20.0))
    net.add_derived("y", " + ".join(f"a{power} * time^{power}" for power in range(terms)))
    return net


def test_the_tests_are_the_textbook_ones_on_a_straight_line():
    times = np.arange(8.0)
    table = measured(times, 0.5, 3, y=2 + times + 0.08 * times**2)
    own = fitted(polynomial(2), table, {"y": "y"}).judgement.series["y"]
    t, y = table["y"].times, table["y"].values
    groups = [y[t == time] for time in times]
    pure = sum(np.sum((group - group.mean()) ** 2) for group in groups)
    lack = np.sum((y - np.polyval(np.polyfit(t, y, 1), t)) ** 2) - pure
    assert own.used == pytest.approx(2, abs=1e-3)
    assert own.p_signal == pytest.approx(2 * stats.f_oneway(*groups).pvalue, rel=1e-6, abs=0)
    assert own.p_misfit == pytest.approx(stats.f.sf(lack / 6 / (pure / 16), 6, 16), rel=1e-2)


def test_a_repeated_day_is_no_more_evidence_than_one():
    table = measured(DAY, 0.5, 3, y=np.full(6, 4.0))
    once, twice = (fitted(polynomial(1), table, {"y": "y"}, period=period).judgement for period in (None, 24))
    assert (twice.means, twice.used) == (6, pytest.approx(1, abs=1e-3))
    assert twice.series["y"] == pytest.approx(once.series["y"], rel=1e-3)


@pytest.mark.parametrize(("count", "replicates", "noise"), [(8, 3, None), (8, 1, 0.5), (40, 1, None)])
def test_pure_noise_is_seldom_held_for_or_against_a_net(count, replicates, noise):
    times = np.linspace(0, 10, count)
    tables = (measured(times, 0.5, replicates, seed, x=np.full(count, 4.0)) for seed in range(12))
    qualities = [fitted(gene(start=4), table, noise=noise).quality for table in tables]
    assert qualities.count(None) >= 10 and "good" not in qualities


@pytest.mark.parametrize(("share", "quality"), [(0.02, "good"), (0.35, "fair"), (0.95, None)])
def test_the_right_net_is_judged_by_the_share_of_noise(share, quality):
    times = np.linspace(0, 10, 30)
    signal = relaxation(times)
    fit = fitted(gene(), measured(times, np.sqrt(4 * signal.var(ddof=1) * share / (1 - share)), 4, x=signal))
    assert fit.judgement.noise_share == pytest.approx(share, rel=0.35)
    assert (fit.quality, fit.quality_by_series) == (quality, {"x": quality})
    assert ("too noisy" in fit.verdict) == (quality != "good") and "does not explain" not in fit.verdict


@pytest.mark.parametrize(("replicates", "noise"), [(3, None), (1, 0.05), (1, None)])
def test_a_wrong_net_is_blamed_when_the_data_are_precise(replicates, noise):
    times = np.linspace(0, 10, 16)
    fit = fitted(gene(start=3), measured(times, 0.05, replicates, x=3 + 2 * np.sin(times)), noise=noise)
    assert fit.quality == "poor" and "the net does not explain" in fit.verdict


def test_the_right_shape_at_the_wrong_level_is_not_put_down_to_noise():
    times = np.linspace(0, 10, 30)
    fit = fitted(polynomial(1), measured(times, 0.1, y=times), {"y": "time + 20 + a0"})
    assert fit.quality == "poor" and "the net does not explain" in fit.verdict


def test_a_few_single_measurements_cannot_say_why_a_fit_is_poor():
    times = np.linspace(0, 10, 5)
    verdict = fitted(gene(start=3), measured(times, 0.05, x=3 + 2 * np.sin(times))).verdict
    assert "may be noisy, or the net wrong" in verdict


def test_a_net_that_can_match_anything_is_not_praised_for_it():
    table = hs.Table.from_arrays([0, 1, 2], {"y": [1, 3.1, 7.4]}, synthetic=True)
    fit = fitted(polynomial(3), table, {"y": "y"})
    assert fit.r_squared > 0.99 and fit.quality is None and "3 of the 3 means" in fit.verdict


def test_an_overstated_noise_does_not_hide_a_plain_signal():
    times = np.linspace(0, 10, 12)
    assert fitted(gene(), measured(times, 0.02, x=relaxation(times)), noise=1.0).quality == "good"


def test_a_flat_series_is_named_and_counts_only_if_the_net_departs_from_it():
    times, net = np.linspace(0, 10, 12), gene()
    net.add_entity("still", 3.0)
    table = measured(times, 0.1, 3, rising=relaxation(times), flat=np.full(12, 3.0))
    fit = fitted(net, table, {"rising": "x", "flat": "still"})
    assert (fit.quality, fit.quality_by_series) == ("good", {"rising": "good", "flat": None})
    assert "no clear signal in flat" in fit.verdict
    fit = fitted(net, table, {"rising": "x", "flat": "still + 0.05 * time"})
    assert (fit.quality, fit.quality_by_series["flat"]) == ("fair", "poor")
    assert "departs from flat" in fit.verdict


@pytest.mark.parametrize("wobble", [0, 0.9])
def test_an_experiment_that_is_fitted_much_worse_is_named(wobble):
    times = np.linspace(0, 10, 12)
    paths = {"a": relaxation(times), "b": relaxation(times), "odd": relaxation(times) + wobble * np.sin(2 * times)}
    tables = (measured(times, 0.1, 2, seed, x=path) for seed, path in enumerate(paths.values()))
    fit = fitted(gene(), [hs.Experiment(table, name=name) for table, name in zip(tables, paths, strict=True)])
    assert fit.r_squared > 0.85
    assert ("'odd' is fitted much worse" in fit.verdict, fit.quality) == ((True, "fair") if wobble else (False, "good"))


@pytest.mark.parametrize(("replicates", "seed"), [(3, 0), (1, 0)])
def test_the_clock_is_not_praised_for_chasing_noise(replicates, seed):
    table = measured(DAY, 1.0, replicates, seed, **dict.fromkeys(GENES, np.full(6, 4.0)))
    fit = hs.fit(hs.Problem(clock(), table, relative=True), starts=8, seed=1)
    assert fit.converged and not fit.judgement.clear and fit.quality not in ("good", "fair")
    assert "does not explain" not in fit.verdict


def test_the_weak_rhythms_of_the_scn(circadian):
    table = hs.read_table(circadian / "tognini2020_scn.csv")
    fit = hs.fit(hs.Problem(clock(), table, relative=True, period=24), seed=1)
    assert fit.quality == ("poor" if fit.r_squared < 0.6 else "fair")
    assert "no clear signal in Per2 or Clock" in fit.verdict
    for name, own in fit.judgement.series.items():
        groups = [table[name].values[table[name].times == time] for time in DAY]
        assert own.p_signal == pytest.approx(stats.f_oneway(*groups).pvalue)


def test_a_perfect_match_to_the_scn_means_is_still_not_good(circadian):
    table, net = hs.read_table(circadian / "tognini2020_scn.csv"), polynomial(1)
    for name in table.names:
        means = [table[name].values[table[name].times == time].mean() for time in DAY]
        net.add_signal(name, hs.Tabulated(tuple(DAY), tuple(means)))
    fit = fitted(net, table, {name: f"a0 * {name}" for name in table.names}, relative=True)
    assert fit.r_squared > 0.999 and fit.quality == "fair"
    assert "too noisy to confirm" in fit.verdict and "has been fitted" in fit.verdict
