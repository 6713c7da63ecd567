"""Where a knockout starts, and the joint fit of a wild type and its knockout."""

import numpy as np
import pytest

import hfpn_studio as hs
from benchmarks.clock_data import GENES
from examples.clock_nets import clock
from hfpn_studio.estimation.fits.lasting_rhythm import rhythms_in_data
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from hfpn_studio.model.knockouts import lost_entities
from tests.estimation.cases import gene, mass_action

TABLE = hs.Table.from_arrays([0, 8, 16], {"bmal": [1, 2, 3]}, synthetic=True)


@pytest.mark.parametrize(
    ("stop", "values", "lost"),
    [
        (["translate_rev"], {}, {"REV"}),
        (["transcribe_bmal"], {}, set()),  # basal transcription goes on
        (["transcribe_bmal", "basal_bmal"], {}, {"bmal", "BMAL", "CB"}),
        ([], {"t2": 0.0}, {"CRY", "PC"}),
        (["translate_rev", "decay_REV"], {}, set()),
    ],
)
def test_what_a_knockout_loses_is_what_a_long_run_loses(stop, values, lost):
    net = clock()
    run = hs.simulate(net, times=[2000], stop=stop, values=values)
    assert set(lost_entities(net, stop, values)) == lost == {name for name in net.entities if run[name][0] < 1e-9}


def test_what_a_reversible_process_gives_back_is_not_lost():
    assert lost_entities(mass_action().net, ["convert"], {}) == []


def test_in_a_time_course_a_process_stops_at_time_zero():
    table = hs.Table.from_arrays([0, 1, 2], {"x": [1, 2, 3]}, synthetic=True)
    default, stated = (hs.Problem(gene(), hs.Experiment(table, stop=["make"], start=own)) for own in (None, "initial"))
    run = default.assess().trajectories[0]
    assert run["x"] == pytest.approx(0.5 * np.exp(-0.5 * run.times), rel=1e-4)
    assert fingerprint(default) == fingerprint(stated)


def test_in_a_repeating_day_a_knockout_has_its_own_start_and_lacks_the_protein(tmp_path):
    def problem(start):
        knockout = hs.Experiment(TABLE, stop=["translate_rev"], start=start, name="ko")
        return hs.Problem(clock(), [TABLE, knockout], period=24)

    wild, knockout = problem(None).assess().trajectories
    assert wild["REV"][0] == clock()["REV"].value and not knockout["REV"].any()
    assert set(problem(None).unknowns) - set(problem("initial").unknowns) == {
        f"{name}@ko" for name in clock().entities if name != "REV"
    }
    for start in (None, "initial"):
        project = hs.Project(clock())
        project.use(problem(start))
        hs.save(project, tmp_path / "ko.hfpn")
        assert hs.load(tmp_path / "ko.hfpn").problem().unknowns == problem(start).unknowns


def test_the_wild_type_keeps_its_rhythm_beside_a_knockout_that_has_none():
    times, rng, experiments = np.arange(0, 24, 4.0), np.random.default_rng(0), []
    for stop, day in (([], 0), (["translate_bmal"], 100)):
        run = hs.simulate(clock(), times=times + 24 * day, stop=stop)
        values = {name: run[own][:, None] * rng.lognormal(0, 0.1, (6, 2)) for name, own in GENES.items()}
        experiments.append(hs.Experiment(hs.Table.from_arrays(times, values, synthetic=True), stop=stop))
    problem = hs.Problem(clock(), experiments, relative=True, period=24)
    assert list(rhythms_in_data(problem.free_run, 24)) == [0]
    fit = hs.fit(problem, seed=1, starts=16)
    assert fit.quality == "good" and fit.period == pytest.approx(24, rel=0.025)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_without_rev_erb_arntl_is_no_longer_repressed(circadian, seed):
    wild, knockout = (
        hs.read_table(circadian / f"gse34018_liver_{own}_log2.csv", log=2) for own in ("wt", "reverb_dko")
    )
    experiments = [wild, hs.Experiment(knockout, stop=["translate_rev"])]
    fit = hs.fit(hs.Problem(clock(), experiments, GENES, relative=True, period=24), seed=seed, starts=24)
    rhythmic, flat = (curve.simulated for curve in fit.curves if curve.series == "Arntl")
    assert rhythmic.max() > 3 * rhythmic.min()
    assert flat.max() < 1.3 * flat.min() and flat.min() > 0.8 * rhythmic.max()
    assert fit.quality_by_series["Arntl"] == "good" and fit.r_squared > 0.65
    assert "no clear signal in Cry1" in fit.verdict
