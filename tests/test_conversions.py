"""Results as data frames, for ArviZ, and in a notebook. All data are synthetic."""

import subprocess
import sys
import warnings
from html.parser import HTMLParser

import numpy as np
import pytest

import hfpn_studio as hs

ODD = '<b>a"b/c'
TIMES = np.array([1.0, 2.0, 3.0, 4.0])
MEASURED = np.array([2.1, 3.9, 6.2, 7.9])
NOISE = 0.5
# The amount is k t and the prior is flat, so the posterior is normal.
MEAN, SPREAD = TIMES @ MEASURED / (TIMES @ TIMES), NOISE / np.linalg.norm(TIMES)


def line(name="line", unknown="k"):
    net = hs.Net(name, step=0.5)
    net.add_parameter(unknown, 2.0, prior=hs.Uniform(0.1, 20))
    net.add_entity(ODD, 0.0)
    net.add_process("make", rate=unknown.replace("/", "_"), outputs={ODD: 1})
    return net


def problem(net):
    return hs.Problem(net, hs.Table.from_arrays(TIMES, {ODD: MEASURED}, synthetic=True), noise=NOISE)


@pytest.fixture(scope="module")
def fit():
    return hs.fit(problem(line("<script>x</script>")), starts=2)


@pytest.fixture(scope="module")
def ranking(fit):
    rival = line("rival")
    rival.edit(ODD, value=5.0)
    return hs.compare([hs.fit(problem(rival), starts=2), fit], runs=2048)


@pytest.fixture(scope="module")
def chains():
    return hs.sample(problem(line()), method="metropolis", chains=4, draws=1000)


@pytest.fixture(scope="module")
def arviz():
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import arviz
    return arviz


def test_runs_and_ensembles():
    run = hs.simulate(line(), times=[0, 1, 3]).to_pandas()
    assert run.index.name == "time" and run.to_dict() == {ODD: {0: 0, 1: 2, 3: 6}}
    runs = hs.simulate(line(), times=[0, 1, 3], values={"k": [1, 5]}).to_pandas([ODD, "k"])
    assert runs.index.names == ["member", "time"] and runs.loc[1, 3].to_dict() == {ODD: 15, "k": 5}
    assert runs[ODD].groupby("time").mean().tolist() == [0, 3, 9]


def test_a_table_has_no_row_for_a_gap_or_an_excluded_value():
    table = hs.Table.from_arrays([4, 0], {"a": [[1, np.nan], [3, 4]], "b": [5, 6]}).excluding("b", 0)
    assert table.to_pandas().to_dict("list") == {
        "series": ["a", "a", "a", "b"],
        "time": [0, 0, 4, 4],
        "replicate": [1, 2, 1, 1],
        "value": [3, 4, 1, 5],
    }


def test_fits_rankings_and_analyses(fit, ranking):
    assert fit.to_pandas().loc["k"].tolist() == [pytest.approx(MEAN, rel=1e-3), pytest.approx(SPREAD, rel=0.02), True]
    scores = ranking.to_pandas()
    assert scores.index.tolist() == [fit.problem.net.name, "rival"] and scores["weight"].sum() == pytest.approx(1)
    assert scores["log_evidence"].dtype == float and scores["log_evidence"].isna().all()
    scan = hs.scan(line(), {"k": [1, 2, 3]}, outputs=["final(k * time)"], until=2).to_pandas()
    assert scan.set_index("k")["final(k * time)"].to_dict() == {1: 2, 2: 4, 3: 6}
    assert hs.profile(fit).to_pandas()["upper"].item() == pytest.approx(MEAN + 1.96 * SPREAD, abs=0.01)


def test_a_band(chains):
    band = chains.band(ODD, times=[1, 3]).to_pandas()
    assert band.index.name == "time" and list(band) == ["mean", "std", "lower", "median", "upper"]
    assert band["mean"].to_dict() == pytest.approx({1: MEAN, 3: 3 * MEAN}, rel=0.01)


def test_chains_reach_arviz_in_their_order_even_from_a_file(chains, arviz, tmp_path):
    hs.save(chains, tmp_path / "saved.hfpn")
    converted = hs.load(tmp_path / "saved.hfpn").last_posterior().to_arviz()
    assert dict(converted.posterior.sizes) == {"chain": 4, "draw": 1000}
    row = arviz.summary(converted, round_to=6).loc["k"]
    assert (row["mean"], row["sd"]) == pytest.approx((MEAN, SPREAD), abs=0.015)
    # Shuffled draws would seem independent. Ours are diagnosed in other coordinates, which ranks do not see.
    tail = float(arviz.ess(converted, method="tail", prob=(0.05, 0.95))["k"])
    assert min(row["ess_bulk"], tail) == pytest.approx(chains.effective_size, rel=0.02)
    assert chains.effective_size < 3000
    assert chains.to_pandas().loc[2, "k"].tolist() == converted.posterior["k"].sel(chain=2).values.tolist()


def test_weights_count_in_the_draws_and_in_their_effective_size(arviz):
    posterior = hs.sample(problem(line(unknown="on/off")), method="particle-filter", particles=30_000)
    converted = posterior.to_arviz()
    draws = converted.posterior["on_off"]
    assert draws.attrs["name"] == "on/off" and converted.posterior.attrs["log_evidence"] == posterior.log_evidence
    assert (float(draws.mean()), float(draws.std())) == pytest.approx((MEAN, SPREAD), abs=0.015)
    # Under a flat prior of this width, the importance estimate of a normal mean is worth so many independent draws.
    worth = 30_000 * 4 * np.sqrt(np.pi) * SPREAD / 19.9
    assert float(arviz.ess(converted)["on_off"]) == pytest.approx(worth, rel=0.25)


def test_a_posterior_that_is_not_to_be_trusted_warns():
    posterior = hs.sample(problem(line()), method="particle-filter", particles=200, warn=False)
    with pytest.warns(hs.HfpnWarning):
        posterior.to_pandas()


@pytest.mark.parametrize("library", ["pandas", "arviz"])
def test_a_missing_extra_names_its_install_command(chains, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(hs.HfpnError, match=rf'needs {library}.*pip install "hfpn-studio\[{library}\]"'):
        getattr(chains, f"to_{library}")()


class Cell(HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.tags, self.ids, self.text = set(), set(), ""
        self.feed(thing._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


def test_a_notebook_gets_a_picture_with_names_as_text(fit, chains, ranking):
    net, project = fit.problem.net, hs.Project.of(fit)
    scan = hs.scan(net, {"k": [1, 2]}, outputs=["final(k)"], until=2)
    data = fit.problem.experiments[0].data
    for thing in (net, project, fit, chains, ranking, fit.problem, fit.trajectory, data, scan):
        cell = Cell(thing)
        assert "svg" in cell.tags and not cell.tags & {"b", "script"}
        assert ODD in cell.text or net.name in cell.text
    first, second = Cell(fit), Cell(fit)
    assert fit.verdict in first.text and "table" in first.tags
    assert first.ids and not first.ids & second.ids


def test_a_net_that_is_empty_or_faulty_is_displayed_too():
    net = hs.Net("draft")
    assert "0 entities" in Cell(net).text and hs.analyze(net).verdict in Cell(hs.analyze(net)).text
    net.add_process("flow", rate="missing", inputs={"nothing": 1})
    assert "flow" in Cell(net).text


def test_nothing_heavy_is_loaded_until_it_is_asked_for():
    code = "import sys, hfpn_studio as hs; hs.Net, hs.Table, hs.Project; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "arviz", "xarray", "jinja2", "matplotlib", "numba"} & set(loaded)
