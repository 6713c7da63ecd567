"""Stochastic processes against their distributions. Each test would pass for nearly any seed."""

import numpy as np
import pytest
from scipy import stats

import hfpn_studio as hs

both_ways = pytest.mark.parametrize("step", [0.01, None], ids=["grid", "no step"])


def assert_follows(sample, distribution):
    """Pearson's test, in up to 20 cells of about equal chance."""
    sample = np.ravel(sample)
    edges = np.unique(distribution.ppf(np.linspace(0.02, 0.98, 19)))
    chances = np.diff(distribution.cdf(edges), prepend=0, append=1)
    counts = np.bincount(np.searchsorted(edges, sample), minlength=len(chances))
    assert not counts[chances == 0].any()
    assert stats.chisquare(counts[chances > 0], chances[chances > 0] * len(sample)).pvalue > 1e-4


def source(rate):
    net = hs.Net()
    net.add_entity("n", 0, kind="discrete")
    net.add_process("birth", kind="stochastic", rate=rate, outputs={"n": 1})
    return net


def birth_death():
    net = source(10)
    net.add_process("death", kind="stochastic", rate="0.5 * n", inputs={"n": 1})
    return net


@pytest.mark.parametrize("mean", [0.05, 1, 9.5, 12, 300, 1e6, 1e11])
def test_one_step_fires_a_poisson_number_of_times(mean):
    runs = hs.simulate(source(mean), times=[1], step=1, runs=40_000, seed=1)
    assert_follows(runs["n"], stats.poisson(mean) if mean < 1e9 else stats.norm(mean, mean**0.5))


@both_ways
@pytest.mark.parametrize("mean", [0.5, 200])
def test_counts_over_separate_times_are_poisson_and_independent(step, mean):
    first, both = hs.simulate(source(mean), times=[1, 2], step=step, runs=2000, seed=2)["n"].T
    assert_follows([first, both - first], stats.poisson(mean))
    assert abs(np.corrcoef(first, both - first)[0, 1]) < 0.09


@both_ways
def test_birth_and_death_from_nothing_is_poisson_at_every_time(step):
    runs = hs.simulate(birth_death(), times=[1, 8], step=step, runs=3000, seed=3)
    for time, sample in zip(runs.times, runs["n"].T, strict=True):
        assert_follows(sample, stats.poisson(20 * (1 - np.exp(-0.5 * time))))


@both_ways
def test_pure_death_is_binomial(step):
    net = source(0)
    net.add_process("death", kind="stochastic", rate="0.5 * n", inputs={"n": 1})
    runs = hs.simulate(net, times=[1], step=step, values={"n": 30}, runs=3000, seed=4)
    assert_follows(runs["n"], stats.binom(30, np.exp(-0.5)))


def rivals(stock, rates, order, full=False):
    net = hs.Net()
    net.add_entity("stock", 0 if full else stock, kind="discrete", maximum=stock if full else None)
    for name in order:
        net.add_entity(name, 0, kind="discrete")
        arcs = {"outputs": {name: 1, "stock": 1}} if full else {"inputs": {"stock": 1}, "outputs": {name: 1}}
        net.add_process(f"to {name}", kind="stochastic", rate=rates[name], **arcs)
    return net


@pytest.mark.parametrize("step", [1, None], ids=["grid", "no step"])
@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(("stock", "full"), [(1, False), (40, False), (40, True)])
def test_scarce_tokens_or_room_are_shared_by_propensity_in_any_order(step, order, stock, full):
    runs = hs.simulate(rivals(stock, {"a": 800, "b": 200}, order, full), times=[1], step=step, runs=1500, seed=5)
    assert (runs["a"] + runs["b"] == stock).all()
    assert_follows(runs["a"], stats.binom(stock, 0.8))


def test_a_large_stock_is_shared_by_propensity_too():
    runs = hs.simulate(rivals(1e9, {"a": 8e11, "b": 2e11}, "ab"), times=[1], step=1, runs=16, seed=6)
    assert (runs["a"] + runs["b"] == 1e9).all()
    np.testing.assert_allclose(runs["a"], 8e8, rtol=1e-3)


@both_ways
def test_a_process_stops_when_its_input_holds_less_than_its_weight(step):
    net = source(0)
    net.add_process("pair", kind="stochastic", rate=1e4, inputs={"n": 2}, outputs={"n": 1})
    assert (hs.simulate(net, times=[1], step=step, values={"n": 7}, runs=20, seed=7)["n"] == 1).all()


@both_ways
def test_a_propensity_that_follows_a_flow(step):
    net = source("x")
    net.add_entity("x", 20, rate="-x")
    runs = hs.simulate(net, times=[3], step=step, runs=1500, seed=8)
    mean = 20 * (1 - np.exp(-3)) if step is None else 20 * (1 - (1 - step) ** 300)
    assert_follows(runs["n"], stats.poisson(mean))


def test_a_short_pulse_of_propensity_is_not_missed():
    net = source("burst")
    net.add_signal("burst", hs.Pulse(50.123, 1e-3, height=4000))
    assert_follows(hs.simulate(net, times=[100], runs=1000, seed=9)["n"], stats.poisson(4))


@both_ways
def test_a_telegraph_gene_gives_its_protein_a_beta_distribution(step):
    net = hs.Net()
    net.add_entity("on", 0, kind="discrete", maximum=1)
    net.add_entity("protein", 0)
    net.add_process("open", kind="stochastic", rate=2, outputs={"on": 1})
    net.add_process("close", kind="stochastic", rate=3, inputs={"on": 1})
    net.add_process("make", rate=1, outputs={"protein": 1}, activators={"on": 0})
    net.add_process("decay", rate="protein", inputs={"protein": 1})
    assert_follows(hs.simulate(net, times=[10], step=step, runs=1000, seed=10)["protein"], stats.beta(2, 3))


@both_ways
def test_a_member_depends_on_the_seed_and_its_number_alone(step):
    def counts(seed=11, **options):
        return hs.simulate(birth_death(), times=[1, 5], step=step, seed=seed, **options)["n"]

    many = counts(runs=203, workers=1)
    np.testing.assert_array_equal(counts(runs=203, workers=3), many)
    np.testing.assert_array_equal(counts(runs=10), many[:10])
    np.testing.assert_array_equal(counts(), many[0])
    assert (counts(seed=12, runs=203) != many).any()


@both_ways
def test_output_times_do_not_change_a_random_run(step):
    dense = hs.simulate(birth_death(), times=np.linspace(0, 8, 641), step=step, runs=20, seed=13)
    sparse = hs.simulate(birth_death(), times=dense.times[[3, 77, 400]], step=step, runs=20, seed=13)
    np.testing.assert_array_equal(sparse["n"], dense["n"][:, [3, 77, 400]])


def test_a_run_without_a_seed_tells_the_one_that_repeats_it():
    first, second = (hs.simulate(birth_death(), until=20, step=0.1) for _ in range(2))
    assert (first["n"] != second["n"]).any()
    np.testing.assert_array_equal(hs.simulate(birth_death(), until=20, step=0.1, seed=first.seed)["n"], first["n"])
