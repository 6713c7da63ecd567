"""qPCR, against Livak's method worked by hand. All cycles are synthetic.

            Per2 wells   mean   Gapdh wells   mean   ΔCt   2^−ΔCt   ΔΔCt from the mean at 0 h
0 h, mouse 1  24.9 25.1   25     19.8 20.2     20     5     1/32     −0.5
0 h, mouse 2  27.0 27.0   27     20.5 21.5     21     6     1/64     +0.5
4 h, mouse 1  21.0 23.0   22     19.0 19.0     19     3     1/8      −2.5
4 h, mouse 2  24.4 23.6   24     20.1 19.9     20     4     1/16     −1.5
"""

import openpyxl
import pytest

from hfpn_studio.data import read_table
from hfpn_studio.errors import HfpnError, HfpnWarning

MICE = {
    (0, 1): {"Per2": (24.9, 25.1), "Gapdh": (19.8, 20.2)},
    (0, 2): {"Per2": (27.0, 27.0), "Gapdh": (20.5, 21.5)},
    (4, 1): {"Per2": (21.0, 23.0), "Gapdh": (19.0, 19.0)},
    (4, 2): {"Per2": (24.4, 23.6), "Gapdh": (20.1, 19.9)},
}
LEVELS = [1 / 32, 1 / 64, 1 / 8, 1 / 16]
MEANS = "0,25,20¶0,27,21¶4,22,19¶4,24,20"


def wells(pattern):
    """Gene by gene, so that no well is next to its reference."""
    found = [(g, t, m, w, own[g][w - 1]) for g in ("Gapdh", "Per2") for w in (1, 2) for (t, m), own in MICE.items()]
    return "¶".join(pattern.format(g=g, t=t, m=m, w=w, ct=ct, n=n) for n, (g, t, m, w, ct) in enumerate(found, 1))


def mice(pattern):
    return "¶".join(pattern.format(t=t, m=m, p=own["Per2"], r=own["Gapdh"]) for (t, m), own in MICE.items())


QUANTSTUDIO = (
    "* Block Type = 96-Well Block (0.2mL)¶* Experiment Run End Time = 2020-01-02 10:32:01 AM¶"
    "* Quantification Cycle Method = Ct¶¶[Sample Setup]¶Well\tSample Name\tTarget Name\tTask¶1\tZT0_1\tPer2\tUNKNOWN¶¶"
    "[Amplification Data]¶Well\tCycle\tTarget Name\tRn¶" + "1\t1\tPer2\t0.5¶" * 600 + "¶[Results]¶"
    "Well\tWell Position\tOmit\tSample Name\tTarget Name\tTask\tReporter\tCT\tCt Mean\tCt SD\tQuantity\tCt Threshold"
    "\tBaseline End\tHIGHSD¶"
    + wells("{n}\tD{n}\tfalse\tZT{t}_{m}\t{g}\tUNKNOWN\tSYBR\t{ct}\t30\t0.1\t\t0.2\t1{w}\tN")
    + "¶17\tE1\ttrue\tZT0_1\tPer2\tUNKNOWN\tSYBR\t35\t\t\t\t0.2\t3\tY"
    "¶18\tE2\tfalse\t\tPer2\tNTC\tSYBR\tUndetermined\t\t\t\t0.2\t3\tN"
    "¶19\tE3\tfalse\t1:10\tPer2\tSTANDARD\tSYBR\t18\t\t\t100\t0.2\t3\tN"
    "¶20\tE4\tfalse¶¶Analysis Type\tSingleplex¶Endogenous Control\tGapdh"
)
BIO_RAD = (
    "File Name,run.pcrd¶Run Started,01/02/2020 10:32:01 UTC¶Sample Vol,10¶¶"
    ",Well,Fluor,Target,Content,Sample,Biological Set Name,Cq,Cq Mean,Cq Std. Dev,Starting Quantity (SQ),Set Point¶"
    + wells(",D{n:02},SYBR,{g},Unkn-0{m},{t}h mouse {m},,{ct},30,0.1,NaN,60")
    + "¶,H01,SYBR,Per2,NTC,,,NaN,0,0,NaN,60¶,H02,SYBR,,Unkn,,,NaN,0,0,NaN,60"
)


@pytest.mark.parametrize(
    "text",
    [
        QUANTSTUDIO,
        BIO_RAD,
        BIO_RAD.replace(",", ";").replace(".", ","),
        "Well,Sample Name,Target Name,Cт¶" + wells("A{n},WT_ZT{t}_rep{m},{g},{ct}") + "¶B1,NTC,Per2,Undetermined",
        "Well,Sample Name,Detector,CT¶A0,H2O,Per2,38.5¶" + wells("A{n},m{m} {t}h,{g},{ct}"),
        "Target,Sample,Cq¶" + wells("{g},WT_ZT{t}_{m},{ct}").replace("Gapdh,WT_ZT0_", "Gapdh,wt ZT0-"),
        "Well,Sample,Target,Ct¶" + "A1,NTC,Per2,Undetermined¶" * 30 + wells("A{n},CT{t}_{m},{g},{ct}"),
        "Sample,Target,CT¶0h_1,Per2,25¶0h_2,Per2,27¶4h_1,Per2,22¶4h_2,Per2,24¶"
        "0h_1,Gapdh,20¶0h_2,Gapdh,21¶4h_1,Gapdh,19¶4h_2,Gapdh,20",
        "gene,Ct 0h,Ct 0h,Ct 4h,Ct 4h¶Per2,25,27,22,24¶Gapdh,20,21,19,20",
        "Target,Sample,Cq¶" + wells("{g},ZT{t}-{m},{ct}") + "¶Per2,ZT0-1 noRT,36",
        "Target,Sample,Cq¶" + wells("{g},ZT{t}_m{m}_tech{w},{ct}"),
        "plate,gene,time,mouse,Ct¶" + wells("{g} plate,{g},{t},{m},{ct}"),
        "gene,time,replicate,Ct¶" + wells("{g},{t},{m},{ct}"),
        "gene,CT,replicate,Cq¶" + wells("{g},{t},{m},{ct}"),
        "gene,time,replicate,CT¶" + wells("{g},{t},{m},{ct}"),
        "gene,time,mouse,replicate,Ct value¶" + wells("{g},{t},{m},{w},{ct}"),
        "gene,sample,time,replicate,Ct¶" + wells("{g},S{t}{m},{t},{w},{ct}"),
        "gene,time,bio_rep,tech_rep,Ct¶" + wells("{g},{t},{m},{w},{ct}"),
        "gene,sample,Ct1,Ct2,Mean Ct¶" + mice("Per2,ZT{t}_{m},{p[0]},{p[1]},1¶Gapdh,ZT{t}_{m},{r[0]},{r[1]},1"),
        "gene,time,mouse,Ct target,Ct Gapdh¶" + mice("Per2,{t},{m},{p[0]},{r[0]}¶Per2,{t},{m},{p[1]},{r[1]}"),
        f"time,Per2 Ct,Gapdh Ct¶{MEANS}",
        f"time,Per2Ct,GapdhCt¶{MEANS}",
        f"time,Cq_Per2,Cq_Gapdh¶{MEANS}",
        f"time,Per2 (CT),Gapdh (CT)¶{MEANS}",
        f"Raw Ct values¶time,Per2,Gapdh¶{MEANS}¶NTC,Undetermined,39",
        f"time,Per2,Gapdh¶h,Cq,Cq¶{MEANS}",
        "time,Per2,Gapdh,ΔCt,fold change¶" + MEANS.replace("¶", ",1,2¶") + ",1,2",
        "sample,Per2 Ct,Gapdh Ct¶" + mice("ZT{t}_{m},{p[0]},{r[0]}¶ZT{t}_{m},{p[1]},{r[1]}"),
        "time,mouse,Per2 Ct1,Per2 Ct2,Gapdh Ct1,Gapdh Ct2¶" + mice("{t},{m},{p[0]},{p[1]},{r[0]},{r[1]}"),
        "Ct¶time,mouse,Per2_1,Per2_2,Gapdh_1,Gapdh_2¶" + mice("{t},{m},{p[0]},{p[1]},{r[0]},{r[1]}"),
        "Cq¶time,Per2_rep1,Per2_rep2,Gapdh_rep1,Gapdh_rep2¶0,25,27,20,21¶4,22,24,19,20",
        "Ct,ZT0,ZT0,ZT4,ZT4,NTC¶Per2,25,27,22,24,No Ct¶Gapdh,20,21,19,20,38",
        "gene,CT0_1,CT0_2,CT4_1,CT4_2¶Per2 Ct,25,27,22,24¶Gapdh Ct,20,21,19,20",
        "Cq,0h_1,0h_2,4h_1,4h_2¶Per2,24,27,21,24¶Per2,26,27,23,24¶Gapdh,20,21,19,20",
    ],
    ids=lambda text: text[:40],
)
def test_cycles_need_a_reference_and_then_give_livaks_levels(read, refusal, text):
    assert "Likely: 'Gapdh'" in refusal(text)
    table = read(text, reference="gapdh")
    assert (table.names, table.times.tolist(), table.replicates.tolist()) == (("Per2",), [0, 0, 4, 4], [1, 2, 1, 2])
    assert table.values[0] == pytest.approx(LEVELS)


@pytest.mark.parametrize(
    ("calibrator", "ddct"),
    [(0, [-0.5, 0.5, -2.5, -1.5]), ("240 min", [1.5, 2.5, -0.5, 0.5]), ("ZT0_2", [-1, 0, -3, -2])],
)
def test_calibrator(read, calibrator, ddct):
    table = read(QUANTSTUDIO, reference="Gapdh", calibrator=calibrator)
    assert table.values[0] == pytest.approx([2**-own for own in ddct])


def test_several_references_and_pfaffls_efficiencies(read):
    text = "time,Per2,Actb,Tbp¶0,25,18,26¶4,22,19,28"
    assert read(text, reference=["Actb", "Tbp"]).values[0] == pytest.approx([2**-3, 2**1.5])
    table = read(text, reference=["Actb", "Tbp"], calibrator=0, efficiency={"Per2": 1.9, "Tbp": 80})
    assert table.values[0] == pytest.approx([1, 1.9**3 / (2**-1 * 1.8**-2) ** 0.5])
    assert read(text, reference="Actb", efficiency=95, series=["Per2"]).values[0] == pytest.approx([1.95**-7, 1.95**-3])
    assert read(text, reference="none")["Actb"].values == pytest.approx([2**-18, 2**-19])


@pytest.mark.parametrize(
    "text",
    [
        "gene,time,ΔCt¶Per2,0,5¶Per2,0,6¶Per2,4,3¶Per2,4,4",
        "gene,time,-dCt¶Per2,0,-5¶Per2,0,-6¶Per2,4,-3¶Per2,4,-4",
        "gene,time,Ct,delta delta Ct¶Per2,0,25,5¶Per2,0,27,6¶Per2,4,22,3¶Per2,4,24,4",
        "time,Per2 - dCt¶0,5¶0,6¶4,3¶4,4",
        "time,Per2ΔCt¶0,5¶0,6¶4,3¶4,4",
        "time,Per2_dCq¶0,5¶0,6¶4,3¶4,4",
        "time,Per2 Ct,Gapdh Ct,Per2 ∆Ct¶0,25,20,5¶0,27,21,6¶4,22,19,3¶4,24,20,4",
        "ΔCt (Ct − Ct of Gapdh)¶gene,ZT0,ZT0,ZT4,ZT4¶Per2,5,6,3,4",
    ],
)
def test_differences_of_cycles_need_no_reference(read, text):
    assert read(text)["Per2"].values == pytest.approx(LEVELS)


@pytest.mark.parametrize(
    "text",
    [
        "CT,Per2¶0,25¶4,22",
        "gene,CT0,CT4¶Per2,25,22",
        "gene,CT1,CT2¶Per2,25,22",
        "gene,CT,value¶Per2,0,25¶Per2,4,22",
        "Liver by CT¶time,Per2,Cp,Dct,CT45A1¶0,25,20,20,20¶4,22,20,20,21",
        "Fold change (2^-ΔΔCt)¶time,Per2¶0,25¶4,22",
        "gene,time,2^-ddCt¶Per2,0,25¶Per2,4,22",
        "gene,time,Ct,expression¶Per2,0,30,25¶Per2,4,31,22",
    ],
)
def test_levels_that_look_like_cycles_stay_levels(read, text):
    assert read(text)["Per2"].values.tolist() == [25, 22]


def test_headers_with_numbers_in_them(read):
    assert read("time,IL-2 (Ct),18S (Ct)¶0,25,10¶4,22,10", reference="18S")["IL-2"].values.tolist() == [2**-15, 2**-12]
    assert read("gene,time,40-ΔCt¶Per2,0,35¶Per2,4,37", calibrator=0).values.tolist() == [[1, 4]]


def test_doubt_is_an_error_that_an_option_settles(read, refusal, tmp_path):
    text = "Expression by the ΔΔCt method¶time,Per2¶0,1¶4,3"
    assert "qpcr='ddct'" in refusal(text)
    assert read(text, qpcr="ΔΔCt").values.tolist() == [[1 / 2, 1 / 8]]
    assert read(text, qpcr="no").values.tolist() == [[1, 3]]
    assert "need a reference" in refusal("time,Per2,Actb¶0,25,18¶4,Undetermined,19")
    (tmp_path / "liver_Cq.csv").write_text("time,A,B,C\n0,25,18,30\n4,22,18.1,34")
    with pytest.raises(HfpnError, match="Steadiest: 'B', 'A'"):
        read_table(tmp_path / "liver_Cq.csv")


@pytest.mark.parametrize("word", ["Undetermined", "No Ct", "N/A", "NaN", ">40", "999"])
def test_undetermined_wells_are_counted_and_never_made_up(read, word):
    text = (
        f"gene,sample,Ct¶Per2,0h,25¶Per2,0h,{word}¶Actb,0h,20¶Per2,4h,{word}¶Per2,4h,{word}¶Actb,4h,21¶"
        f"Per2,8h,24¶Actb,8h,{word}"
    )
    with pytest.warns(HfpnWarning, match="4 of 8 wells were undetermined.*reference: 1 sample, first in row 8"):
        assert list(read(text, reference="Actb").rows()) == [("Per2", 0, 1, 2**-5)]
    with pytest.warns(HfpnWarning, match="cycle 40"):
        assert read(text, reference="Actb", undetermined=40).values.tolist() == [[2**-5, 2**-19]]


def test_the_user_can_say_which_replicates_are_technical(read):
    assert read(BIO_RAD, reference="Gapdh", technical=True).values[0] == pytest.approx([2**-5.5, 2**-3.5])
    text = "gene,time,Ct¶Per2,0,25¶Per2,0,27¶Per2,4,22¶Per2,4,24¶Actb,0,20¶Actb,0,21¶Actb,4,19¶Actb,4,20"
    assert read(text, reference="Actb").values[0] == pytest.approx([2**-5.5, 2**-3.5])
    assert read(text, reference="Actb", technical=False).values[0] == pytest.approx(LEVELS)


def test_an_instruments_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Well", "Sample Name", "Target Name"], [1, "ZT0_1", "Per2"], [2, "ZT4_1", "Per2"]):
        book.active.append(row)
    results = book.create_sheet("Results")
    for line in QUANTSTUDIO.partition("[Results]")[2].split("¶"):
        results.append([float(cell) if cell.replace(".", "").isdigit() else cell for cell in line.split("\t")])
    book.save(tmp_path / "run.xlsx")
    assert read_table(tmp_path / "run.xlsx", reference="Gapdh").values[0] == pytest.approx(LEVELS)


@pytest.mark.parametrize(
    ("text", "options", "phrase"),
    [
        (BIO_RAD, {"reference": "Gapd"}, "Did you mean 'Gapdh'"),
        (BIO_RAD, {"reference": ["Gapdh", "Per2"]}, "no gene besides"),
        (BIO_RAD, {"reference": "Gapdh", "log": 2}, "no logarithms"),
        (BIO_RAD, {"reference": "Gapdh", "efficiency": 0.95}, "percentage"),
        (BIO_RAD, {"reference": "Gapdh", "calibrator": "ZT8"}, "no sample 'ZT8'"),
        (BIO_RAD, {"reference": "Gapdh", "undetermined": -1}, "such as 40"),
        (BIO_RAD, {"qpcr": "yes"}, "qpcr cannot be"),
        ("Well,Task,Sample,Target,Ct¶1,UNKNOWN,a,Per2,25¶2,UNKNOWN,b,Per2,24", {}, "wells but no times"),
        ("gene,time,dCt¶Per2,0,5¶Per2,4,3", {"reference": "Per2"}, "taken already"),
        ("gene,time,Ct¶Per2,0,25¶Per2,4,2x¶Actb,0,20", {"reference": "Actb"}, "cell C3: '2x'"),
        ("gene,time,Ct¶Per2,0,25¶Per2,4,24¶Actb,8,20", {"reference": "Actb"}, "no sample with both"),
        ("time,Per2,Actb¶0,250,20¶4,22,20", {"reference": "Actb"}, "cell B2: 250 cannot be"),
        ("time,line,A Ct,Tbp Ct¶0,WT,25,20¶0,KO,No Ct,20", {"reference": "Tbp"}, "in any sample of 'KO'"),
        ("time,Per2¶0,1¶4,2", {"calibrator": 0}, "does not say"),
    ],
    ids=lambda own: str(own)[:30],
)
def test_refusals(refusal, text, options, phrase):
    assert phrase in refusal(text, **options)
