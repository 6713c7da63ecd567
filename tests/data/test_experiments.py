"""Tables of several conditions as experiments, in scripts and on the command line. The numbers are synthetic."""

import json
import math
import re

import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from hfpn_studio.cli import hfpn

CYCLES = (
    "Sample,Target,Cq¶WT_ZT0,Per2,25¶WT_ZT4,Per2,23¶KO_ZT0,Per2,28¶KO_ZT4,Per2,27¶"
    "WT_ZT0,Actb,20¶WT_ZT4,Actb,20¶KO_ZT0,Actb,21¶KO_ZT4,Actb,21"
)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text.replace("¶", "\n"), "utf-8")
        return name

    return write


def values(experiments):
    return {own.conditions.name: own.data["Per2"].values.tolist() for own in experiments}


def run(*words):
    return CliRunner().invoke(hfpn, words)


@pytest.mark.parametrize(
    "text",
    [
        "time,genotype,Per2¶0,WT,1¶4,WT,2¶0,KO,3¶4,ko,4",
        "time,tissue,treatment,Per2¶0,liver,WT,1¶4,liver,WT,2¶0,liver,KO,3¶4,liver,KO,4",
        "gene,WT_ZT0,WT_ZT4,KO_ZT0,KO_ZT4¶Per2,1,2,3,4",
        "gene,WT-ZT0,WT-ZT4,KO-ZT0,KO-ZT4¶Per2,1,2,3,4",
        "gene,genotype,ZT0,ZT4¶Per2,WT,1,2¶Per2,KO,3,4",
        ",WT,KO¶time,Per2,Per2¶0,1,3¶4,2,4",
        "time,Per2_WT,Per2_KO¶0,1,3¶4,2,4",
        "time,WT Per2,WT Nkx2-1,KO Per2¶0,1,9,3¶4,2,9,4",
        "time,Per2 (WT),Per2 (KO)¶0,1,3¶4,2,4",
    ],
)
def test_each_condition_is_an_experiment(write, text):
    assert values(hs.read_experiments(write(text))) == {"WT": [1, 2], "KO": [3, 4]}
    assert values(hs.read_experiments(write(text), condition="ko", series=["Per2"])) == {"KO": [3, 4]}
    assert values(hs.read_experiments(write(text), pool=True)) == {"table": [1, 3, 2, 4]}


def test_numbered_animals_are_replicates_and_numbered_knockouts_are_not(write):
    header = ",".join(f"{animal}_ZT{time}" for animal in ("WT1", "WT2", "KO1", "KO2") for time in (0, 4))
    text = f"gene,{header}¶Per2,1,2,3,4,5,6,7,8"
    assert values(hs.read_experiments(write(text))) == {"WT": [1, 3, 2, 4], "KO": [5, 7, 6, 8]}
    assert list(values(hs.read_experiments(write(re.sub(r"WT\d", "WT", text))))) == ["WT", "KO1", "KO2"]


def test_names(write):
    text = "time,genotype,diet,Per2¶0,WT,chow,1¶0,WT,fat,2¶0,KO,chow,3¶0,KO,fat,4"
    assert values(hs.read_experiments(write(text), condition="fat")) == {"WT fat": [2], "KO fat": [4]}
    assert values(hs.read_experiments(write("time,Per2¶0,0¶4,1", "GSE1_wt_log2.csv"), log=2)) == {"wt": [1, 2]}
    assert hs.read_table(write("time,Per2_WT,Per2_KO¶0,1,3¶4,2,4")).names == ("Per2_WT", "Per2_KO")
    assert hs.read_experiments(write("time,x_a,x_b¶0,1,3¶4,2,4"))[0].data.names == ("x_a", "x_b")
    with pytest.raises(hs.HfpnError, match="Did you mean 'reference'"):
        hs.read_experiments("table.csv", references=["x"])


@pytest.mark.parametrize("text", [CYCLES, "time,Per2_WT,Per2_KO,Actb_WT,Actb_KO¶0,25,28,20,21¶4,23,27,20,21"])
@pytest.mark.parametrize("calibrator", ["WT ZT0", "wt 0"])
def test_all_conditions_share_one_calibrator(write, text, calibrator):
    options = {"reference": "Actb", "calibrator": calibrator}
    assert values(hs.read_experiments(write(text), **options)) == {"WT": [1, 4], "KO": [1 / 4, 1 / 2]}
    assert hs.read_table("table.csv", condition="KO", **options).values.tolist() == [[1 / 4, 1 / 2]]


def test_a_split_table_is_printed_in_a_form_that_reads_back(write):
    assert "--split" in run("table", write(CYCLES), "--reference", "Actb").stderr
    result = run("table", "table.csv", "--reference", "Actb", "--calibrator", "WT ZT0", "--split", "-o", "out.csv")
    assert "relative to 'Actb'" in result.stderr
    assert values(hs.read_experiments("out.csv")) == {"WT": [1, 4], "KO": [1 / 4, 1 / 2]}


@pytest.fixture
def knockout(write):
    """x' = k − x/2 from x = 1. The tables are exact for k = 3, and for no production from x = 4."""
    net = hs.Net("gene", time_unit="h")
    net.add_parameter("k", 1.0, prior=hs.LogNormal(1.0))
    net.add_entity("x", 1.0, genes=["Per2"])
    net.add_process("make", rate="k", outputs={"x": 1})
    net.add_process("lose", rate="x / 2", inputs={"x": 1})
    hs.save(net, "gene.hfpn")
    courses = {"WT": [6 - 5 * math.exp(-t / 2) for t in range(5)], "KO": [4 * math.exp(-t / 2) for t in range(5)]}
    for name, own in courses.items():
        write("time,Per2¶" + "¶".join(f"{t},{x}" for t, x in enumerate(own)), f"liver_{name}.csv")
    write("time,strain,Per2¶" + "¶".join(f"{t},{n},{x}" for n, own in courses.items() for t, x in enumerate(own)))


@pytest.mark.parametrize("data", [["--data", "table.csv"], ["--data", "liver_WT.csv", "--data", "liver_KO.csv"]])
def test_experiments_are_fitted_jointly_from_the_command_line(knockout, data):
    flags = ["--stop", "ko:make", "--set", "2:x=4", "--noise", "0.001", "--starts", "2", "--seed", "1", "--json"]
    result = run("fit", "gene.hfpn", *data, *flags, "-o", "out.hfpn")
    assert json.loads(result.stdout)["values"]["k"] == pytest.approx(3, rel=1e-3)
    wild, mutant = (own.conditions for own in hs.load("out.hfpn").experiments)
    assert (wild.stop, wild.values, mutant.stop, mutant.values) == ((), {}, ("make",), {"x": 4})


@pytest.mark.parametrize(
    ("flags", "status", "phrase"),
    [
        ([], 1, "Say how they differ"),
        (["--stop", "het:make"], 1, "They are 'WT', 'KO'"),
        (["--stop", "KO:mkae"], 1, "'make'"),
        (["--start", "KO:cold"], 2, "'settled'"),
        (["--data", "./table.csv"], 2, "twice"),
    ],
)
def test_command_line_refusals(knockout, flags, status, phrase):
    result = run("fit", "gene.hfpn", "--data", "table.csv", *flags)
    assert result.exit_code == status and phrase in result.stderr
