"""The circadian clock, from its priors. The public tables are read in place, and their tests skip without them."""

import re

import numpy as np
import pytest
from scipy.signal import find_peaks

import hfpn_studio as hs
from benchmarks.clock_data import GENES, in_other_units, prepared
from examples.clock_nets import STEP, clock


def peak_period(fit):
    """Measured apart from the product: the mean gap between the late peaks of REV protein."""
    hours = fit.problem.net.step / STEP
    run = hs.simulate(fit.problem.net, until=600 * hours, values=fit.values)
    late = run["REV"][len(run.times) // 2 :]
    peaks = find_peaks(late, prominence=np.ptp(late) / 2)[0]
    return np.diff(run.times[peaks]).mean() / hours


@pytest.fixture(scope="module")
def synthetic():
    times, rng = np.arange(0, 48, 4.0), np.random.default_rng(5)
    run = hs.simulate(clock(), times=times)
    values = {gene: run[entity] + 0.2 * rng.normal(size=12) for gene, entity in GENES.items()}
    return hs.Problem(clock(), hs.Table.from_arrays(times, values, synthetic=True), noise=0.2)


def test_the_published_column_fits_the_liver_as_stated(circadian):
    problem = prepared(hs.read_table(circadian / "menet2012_liver.csv"))
    assert problem.assess().r_squared == pytest.approx(0.979, abs=5e-4)
    assert problem.assess().period == pytest.approx(23.86, abs=0.02)


@pytest.mark.parametrize(("solver", "least"), [("gauss-newton", 0.95), ("coordinate-descent", 0.90)])
def test_the_reference_fit(circadian, solver, least):
    fit = hs.fit(prepared(hs.read_table(circadian / "menet2012_liver.csv")), solver=solver, seed=1)
    assert fit.r_squared >= least and fit.quality == "good"
    assert 22 < peak_period(fit) < 26
    assert fit.period == pytest.approx(peak_period(fit), abs=0.1)
    assert sum(estimate.determined for estimate in fit.estimates.values()) < 40


def test_a_raw_table_needs_only_options(circadian):
    table = hs.read_table(circadian / "deota2023_liver_log.csv", log=2)
    fit = hs.fit(hs.Problem(clock(), table, GENES, relative=True, period=24), seed=1)
    assert fit.r_squared >= 0.85 and fit.quality == "good"
    assert "imposed" in fit.summary()


def test_two_real_days_give_the_period(circadian):
    table = hs.read_table(circadian / "hughes2009_genes_in_rows.csv")
    fit = hs.fit(hs.Problem(clock(), table, {"Per2": "per", "Nr1d1": "rev"}, relative=True, origin=18), seed=1)
    assert fit.quality == "good"
    assert 23 < peak_period(fit) < 25


def test_synthetic_data_in_any_units(synthetic):
    fits = [hs.fit(problem, seed=1) for problem in (synthetic, in_other_units(synthetic, 60, 1000))]
    for fit in fits:
        assert fit.r_squared > synthetic.assess().r_squared - 0.01
        assert 23 < peak_period(fit) < 25


def test_a_dying_rhythm_is_not_made_to_last():
    net, times = clock(), np.arange(0, 96, 2.0)
    net.add_parameter("fade", 0.0, prior=hs.Uniform(0, 0.1))
    for gene in ("per", "cry", "rev", "bmal"):
        net.edit(f"transcribe_{gene}", rate=f"{net[f'transcribe_{gene}'].rate} * exp(-fade * time)")
    run = hs.simulate(net, times=times, values={"fade": 0.003})
    table = hs.Table.from_arrays(times, {gene: run[entity] for gene, entity in GENES.items()}, synthetic=True)
    fit = hs.fit(hs.Problem(net, table, noise=0.05), seed=1)
    assert fit.values["fade"] == pytest.approx(0.003, rel=0.3)


def test_a_lasting_rhythm_is_never_bought_dearly(circadian):
    """Replicates this tight make every fit look far from the data, and Cry1 has no rhythm here."""
    table = hs.read_table(circadian / "gse34018_liver_wt_log2.csv", log=2)
    for seed in (1, 2):
        fit = hs.fit(hs.Problem(clock(), table, GENES, relative=True, period=24), seed=seed)
        closest = re.search(r"closest fit \(R² = ([\d.]+)\)", fit.summary())
        assert fit.r_squared > (float(closest[1]) - 0.051 if closest else 0.85)
        assert ("does not keep" in fit.summary()) == (not 22.8 < (fit.period or 0) < 25.2)
