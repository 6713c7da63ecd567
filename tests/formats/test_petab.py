"""PEtab in and out. The problem written out here is synthetic, and has a closed form."""

import csv
import runpy
import threading
from unittest import mock

import numpy as np
import pytest
import yaml
from scipy import stats

import hfpn_studio as hs
from benchmarks.clock_data import REFERENCE_DATA
from hfpn_studio.estimation.problems.fingerprint import fingerprint
from hfpn_studio.formats.script import script_of

BOEHM = "Boehm_JProteomeRes2014"
MATH = '<math xmlns="http://www.w3.org/1998/Math/MathML"><apply><times/><ci>cell</ci>{}</apply></math>'
MODEL = f"""<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model id="turnover">
<listOfCompartments><compartment id="cell" size="2"/></listOfCompartments>
<listOfSpecies><species id="X" compartment="cell" initialConcentration="1"/></listOfSpecies>
<listOfParameters><parameter id="k" value="9"/><parameter id="d" value="9"/></listOfParameters>
<listOfReactions>
<reaction id="make" reversible="false"><listOfProducts><speciesReference species="X"/></listOfProducts>
<kineticLaw>{MATH.format("<ci>k</ci>")}</kineticLaw></reaction>
<reaction id="lose" reversible="false"><listOfReactants><speciesReference species="X"/></listOfReactants>
<kineticLaw>{MATH.format("<ci>d</ci><ci>X</ci>")}</kineticLaw></reaction>
</listOfReactions></model></sbml>"""
FILES = {
    "model.xml": MODEL,
    "p.yaml": """format_version: 1
parameter_file: parameters.tsv
problems:
- sbml_files: [model.xml]
  condition_files: [conditions.tsv]
  observable_files: [observables.tsv]
  measurement_files: [blots.tsv, counts.tsv]""",
    "conditions.tsv": "conditionId|k|X\nlow|k_low|\nhigh|3|NaN\nspiked|0|k_low",
    "observables.tsv": """observableId|observableFormula|noiseFormula|observableTransformation|noiseDistribution
blot|observableParameter1_blot * X|noiseParameter1_blot|log10|normal
count|X + shift|0.1 + 0.1 * count|lin|laplace""",
    "blots.tsv": """observableId|preequilibrationConditionId|simulationConditionId|time|measurement|\
observableParameters|noiseParameters
blot|low|high|1|7|gain|0.1
blot|low|high|1|3|1|0.2
blot|low|high|inf|11|gain|0.1
blot||spiked|2|0.3|gain|0.1""",
    "counts.tsv": "observableId|simulationConditionId|time|measurement\ncount|low|1|0.9\ncount|low|3|0.7\ncount|low|4|",
    "parameters.tsv": """parameterId|parameterScale|lowerBound|upperBound|nominalValue|estimate|\
objectivePriorType|objectivePriorParameters|initializationPriorType|initializationPriorParameters
d|log10|0.01|100|0.5|1|parameterScaleNormal|0;1||
k_low|log|0.01|100|0.75|1|||uniform|0.5;2
gain|lin|0|10|2|1|logNormal|0.5;2||
shift|lin|-1|1|-0.25|1|laplace|0;0.5||""",
}


def written(folder, **changes):
    """`changes` are (old, new) by the stem of a file."""
    for name, text in FILES.items():
        old, new = changes.get(name.partition(".")[0], ("", ""))
        assert old in text
        (folder / name).write_text(text.replace(old, new).replace("|", "\t") + "\n")
    return folder / "p.yaml"


def log_likelihood(d=0.5, k_low=0.75, gain=2.0, shift=-0.25):
    def x(start, k, time):
        return k / d + (start - k / d) * np.exp(-d * np.array(time))

    raised, blots = x(k_low / d, 3, 1), np.array([7, 3, 11, 0.3])
    predicted = np.array([gain * raised, raised, gain * 3 / d, gain * x(k_low, 0, 2)])
    total = stats.norm.logpdf(np.log10(blots), np.log10(predicted), [0.1, 0.2, 0.1, 0.1]) - np.log(blots * np.log(10))
    counts = x(1, k_low, [1, 3]) + shift
    return total.sum() + stats.laplace.logpdf([0.9, 0.7], counts, 0.1 + 0.1 * counts).sum()


def log_posterior(d, k_low, gain, shift):
    priors = stats.norm.logpdf(np.log10(d)), stats.lognorm.logpdf(gain, 2, scale=np.exp(0.5))
    return log_likelihood(d, k_low, gain, shift) + sum(priors) + stats.laplace.logpdf(shift, 0, 0.5)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return hs.load(written(tmp_path_factory.mktemp("petab")))


@pytest.fixture(scope="module")
def fit(project):
    return hs.fit(project.problem(guess={}), starts=8)


def test_the_likelihood_is_that_of_the_specification(project):
    problem, other = project.problem(), {"d": 0.8, "k_low": 1.1, "gain": 1.5, "shift": 0.2}
    assert (list(problem.observe), set(problem.unknowns)) == (["blot", "count"], set(other))
    assert problem.log_likelihood() == pytest.approx(log_likelihood(), rel=1e-5)
    assert problem.log_likelihood(other) == pytest.approx(log_likelihood(**other), rel=1e-5)
    assert project.settings.start_priors["k_low"] == hs.Uniform(0.5, 2)


def test_a_fit_finds_the_mode_of_the_stated_objective(project, fit):
    from scipy.optimize import minimize

    names = "d", "k_low", "gain", "shift"
    found = [fit.values[name] for name in names]
    best = minimize(lambda x: -log_posterior(*x), found, method="Nelder-Mead", options={"fatol": 1e-8})
    assert (fit.options.method, project.fit_options.method) == ("gradient", "gradient")
    assert log_posterior(*found) == pytest.approx(-best.fun, abs=0.02)
    assert log_posterior(*found) > log_posterior(0.5, 0.75, 2.0, -0.25) + 1


def test_it_saves_reports_and_repeats(fit, tmp_path, capsys):
    hs.save(fit, tmp_path / "saved.hfpn")
    again = hs.load(tmp_path / "saved.hfpn").last_fit()
    assert fingerprint(again.problem) == fingerprint(fit.problem)
    assert again.log_likelihood == fit.log_likelihood
    hs.save(fit, tmp_path / "report.html")
    assert "first at rest with k = k_low" in (tmp_path / "report.html").read_text()
    (tmp_path / "again.py").write_text(script_of(fit))
    assert runpy.run_path(str(tmp_path / "again.py"))["fit"].values == fit.values


def test_export_gives_the_same_problem(project, tmp_path):
    hs.save(project, tmp_path / "out.yaml")
    again = hs.load(tmp_path / "out.yaml")
    assert again.problem().log_likelihood({"d": 0.8}) == pytest.approx(log_likelihood(d=0.8), rel=1e-5)
    for name in project.problem().unknowns:
        shares = np.array([0.1, 0.8])
        assert again.net[name].prior.quantile(shares) == pytest.approx(project.net[name].prior.quantile(shares))
    assert again.settings.start_priors["k_low"] == hs.Uniform(0.5, 2)
    assert [own.conditions.name for own in again.experiments] == [own.conditions.name for own in project.experiments]


def drawn():
    net = hs.Net("drawn")
    net.add_parameter("k", 2.0, prior=hs.LogNormal(1, 1))
    net.add_parameter("d 1/2", 0.5, prior=hs.PositiveNormal(1, 1))
    net.add_entity("PER/CRY", 1.0, prior=hs.Uniform(0, 3))
    net.add_process("make", rate="k", outputs={"PER/CRY": 1})
    net.add_process("lose", rate="d_1_2 * PER_CRY", inputs={"PER/CRY": 1})
    series = {"Per2 (a)": [1.2, 2.0, 3.1, 3.5], "total": [3.0, 5.5, 6.0, 8.1]}
    observe = {"Per2 (a)": "PER/CRY", "total": "2 * PER_CRY if time > 3 and not k > 9 else hill(PER_CRY, 1, 2)"}
    return net, hs.Table.from_arrays([2, 3, 4, 6], series, synthetic=True), observe


@pytest.mark.parametrize("options", [{"relative": True}, {"noise": {"total": "0.2 * k"}, "noise_model": "lognormal"}])
def test_a_drawn_net_is_exported(options, tmp_path):
    net, data, observe = drawn()
    experiments = [data, hs.Experiment(data, {"d 1/2": 0.1}, stop=["make"], name="knock out")]
    problem = hs.Problem(net, experiments, observe, origin=2, **options)
    hs.save(problem, tmp_path / "out.yaml")
    again = hs.load(tmp_path / "out.yaml").problem()
    assert again.log_likelihood() == pytest.approx(problem.log_likelihood(), rel=1e-5)
    assert {"k", "d_1_2_value", "PER_CRY_initial", "noise_Per2__a_"} <= set(again.unknowns)


@pytest.mark.parametrize(
    ("conditions", "options", "words"),
    [
        ({}, {"step": 0.1}, "a step of 0.1"),
        ({}, {"period": 24}, "period="),
        ({"start": "estimated"}, {}, "start='estimated'"),
        ({"values": {"k": "2 * d_1_2"}}, {}, "the value of 'k' is '2 \\* d_1_2'"),
        ({"before": [{}, {"k": 1}]}, {}, "more than once"),
    ],
)
def test_what_petab_cannot_hold_is_refused(conditions, options, words, tmp_path):
    net, data, observe = drawn()
    with pytest.raises(hs.HfpnError, match=words):
        hs.save(hs.Problem(net, hs.Experiment(data, **conditions), observe, **options), tmp_path / "out.yaml")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("p", "version: 1", "version: 2.0.0", "PEtab version 2.0.0"),
        ("p", "format_version: 1", "[", "YAML"),
        ("p", "counts.tsv", "lost.tsv", "'lost.tsv', which is not a file"),
        ("p", "problems:", "extensions: {sciml: {}}\nproblems:", "extensions sciml"),
        ("model", "<sbml", '<!DOCTYPE s [<!ENTITY e "x">]><sbml', "model.xml.*entity"),
        ("conditions", "|X", "|Y", "conditions.tsv, line 4.*'Y'"),
        ("conditions", "high|3", "high|3,5", "line 3: k is '3,5'"),
        ("conditions", "spiked|", "low|", "'low' is defined otherwise"),
        ("observables", "X + shift", "X + drift", "observables.tsv, line 3.*'drift'"),
        ("observables", "|laplace", "|cauchy", "noiseDistribution is 'cauchy'"),
        ("blots", "|gain|0.1\nblot||", "|gain;1|0.1\nblot||", "line 4: observableParameters has 2 values"),
        ("blots", "|1|0.2", "|gian|0.2", "'gian'.*'gain'"),
        ("counts", "low|3", "lo|3", "simulationConditionId 'lo'"),
        ("counts", "low|3", "low|-3", "time is -3"),
        ("counts", "|", ",", "separated by tabs"),
        ("parameters", "|0.01|100|0.5", "|100|0.01|0.5", "line 2: its bounds"),
        ("parameters", "|0;1|", "|0|", "needs two numbers"),
        ("parameters", "gain|", "k|", "condition"),
    ],
)
def test_a_fault_is_named(file, old, new, words, tmp_path):
    with pytest.raises(hs.HfpnError, match=words):
        hs.load(written(tmp_path, **{file: (old, new)}))


def test_a_table_from_a_spreadsheet_reads_the_same(project, tmp_path):
    path = written(tmp_path, blots=("noiseParameters", "Noise parameters "))
    text = (tmp_path / "blots.tsv").read_text().replace("\n", "\t\t\r\n") + "\t\t\r\n"
    (tmp_path / "blots.tsv").write_bytes(text.encode("utf-16"))
    assert fingerprint(hs.load(path).problem()) == fingerprint(project.problem())


def reference(*parts):
    if not (path := REFERENCE_DATA.joinpath(*parts)).exists():
        pytest.skip("the reference data are absent")
    return path


@pytest.mark.parametrize("case", range(1, 21))
def test_the_petab_test_suite(case):
    folder = reference("petab-test-suite", "v1.0.0", f"{case:04}")
    solution = yaml.safe_load((folder / f"_{case:04}_solution.yaml").read_text())
    found = hs.load(folder / f"_{case:04}.yaml").problem().log_likelihood()
    assert found == pytest.approx(solution["llh"], abs=solution["tol_llh"])


@pytest.mark.parametrize("name", [BOEHM, "Brannmark_JBC2010"])
def test_published_problems(name):
    rows = csv.DictReader(reference("petab-benchmark", "index.tsv").read_text().splitlines(), delimiter="\t")
    published = next(float(row["nllh_nominal"]) for row in rows if row["problem"] == name)
    problem = hs.load(reference("petab-benchmark", name, f"{name}.yaml")).problem()
    assert -problem.log_likelihood() == pytest.approx(published, rel=1e-3)


def test_random_starts_reach_boehms_optimum():
    problem = hs.load(reference("petab-benchmark", BOEHM, f"{BOEHM}.yaml")).problem(guess={})
    assert hs.fit(problem).log_likelihood == pytest.approx(-138.222, abs=0.01)


def test_a_fit_depends_on_neither_threads_nor_pauses(fit, tmp_path):
    cancel, kept = threading.Event(), tmp_path / "kept"
    with mock.patch("hfpn_studio.runner.POLL_SECONDS", 1e-3):
        stopped = hs.fit(
            fit.problem,
            starts=8,
            checkpoint=kept,
            cancel=cancel,
            progress=lambda now: now.fraction > 0.4 and cancel.set(),
        )
    assert stopped.stopped
    assert hs.fit(fit.problem, starts=8, checkpoint=kept, workers=1).values == fit.values


@pytest.mark.parametrize("name", ["NA", "nan", "null", "inf", "t"])
def test_a_name_that_a_table_would_misread_is_changed(name, tmp_path):
    net = hs.Net("decay")
    net.add_parameter("k", 1.0, prior=hs.LogUniform(0.1, 10))
    net.add_entity(name, 1.0)
    net.add_process("lose", rate=f"k * {name}", inputs={name: 1})
    data = hs.Table.from_arrays([1], {name: [0.5]}, synthetic=True)
    hs.save(hs.Problem(net, data, noise=0.1, method="ode"), tmp_path / "decay.yaml")
    expected = stats.norm(np.exp(-1), 0.1).logpdf(0.5)
    assert hs.load(tmp_path / "decay.yaml").problem().log_likelihood() == pytest.approx(expected, abs=1e-5)
