import numpy as np
import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from examples.clock_nets import clock
from examples.clock_study import main, problems

GENES = {"Per2": "per", "Bmal1": "bmal", "Clock": "clock"}


def synthetic(times):
    run, generator = hs.simulate(clock(), times=times), np.random.default_rng(0)
    noisy = {
        gene: 7 * run[name][:, None] * generator.lognormal(0, 0.1, (len(times), 2)) for gene, name in GENES.items()
    }
    return hs.Table.from_arrays(times + 2, noisy, synthetic=True)


def test_the_published_problem_has_the_stated_priors_and_preparation():
    problem = problems(synthetic(np.arange(0, 24, 4.0)), as_published=True)[0]
    net, table = problem.net, problem.experiments[0].data
    assert problem.observe == {"Per2": "per", "Bmal1": "bmal"}
    assert table.values.mean(axis=1) == pytest.approx([2, 2])
    assert (problem.free_run.data.span, problem.settings.noise) == (44, 1)
    assert net["b1"].prior == hs.PositiveNormal(0.2, 5**0.5)
    assert net["b2"].prior == hs.PositiveNormal(0.1, 5**0.5)
    assert net["CB"].prior == hs.PositiveNormal(3, 10**0.5)
    assert problems(synthetic(np.arange(0, 48, 4.0)), as_published=False)[0].settings.period is None


@pytest.mark.parametrize("flags", [[], ["--as-published"]])
def test_the_study_runs_on_a_synthetic_table(flags, tmp_path, monkeypatch):
    monkeypatch.setattr("hfpn_studio.estimation.smoothness.single_coordinate._SWEEPS", 3)
    monkeypatch.setattr("hfpn_studio.selection.monte_carlo._MOST_RUNS", 2048)
    monkeypatch.setattr("hfpn_studio.estimation.smoothness.method._ROOM_FOR_DRIFT", 100)
    monkeypatch.setattr("hfpn_studio.figures.export._DOTS_PER_INCH", 30)
    table = synthetic(np.arange(0, 24, 4.0))
    rows = (",".join(map(str, row)) for row in np.vstack([table.times, table.values]).T)
    (tmp_path / "synthetic.csv").write_text("\n".join([",".join(["time", *table.names]), *rows]))
    line = [str(tmp_path / "synthetic.csv"), "--starts", "4", "--particles", "200", "-o", str(tmp_path), *flags]
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    ranking = hs.load(tmp_path / "study.hfpn").last_comparison()
    assert ranking.summary() in result.stdout
    assert result.stdout.count("not to be trusted") == 3
    assert (tmp_path / "perturbed_paths.png").stat().st_size > 0
    assert ranking.options.as_published == bool(flags)
    if flags:
        assert {row.fit.options.solver for row in ranking} == {"single-coordinate"}
    else:
        assert ranking[0].fit.r_squared > 0.8
