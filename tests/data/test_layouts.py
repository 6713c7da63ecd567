"""One synthetic experiment, written in many ways, must always read the same."""

import pytest

PER2 = [("Per2", 0, 1, 1.5), ("Per2", 0, 2, 2), ("Per2", 4, 1, 3), ("Per2", 4, 2, 4)]
BOTH = [*PER2, ("Cry1", 0, 1, 5), ("Cry1", 0, 2, 6), ("Cry1", 4, 1, 7), ("Cry1", 4, 2, 8)]
GENES = "Per2,1.5,2,3,4¶Cry1,5,6,7,8"
SAMPLES = "0,1.5,5¶0,2,6¶4,3,7¶4,4,8"
SPREAD = "0,1.5,2,5,6¶4,3,4,7,8"


def long_form(header, pattern):
    return "¶".join([header, *(pattern.format(s=s, t=t, r=r, v=v) for s, t, r, v in BOTH)])


@pytest.mark.parametrize(
    "text",
    [
        f"time,Per2,Cry1¶{SAMPLES}",
        f",Per2,Cry1¶{SAMPLES}",
        f"# time,Per2,Cry1¶{SAMPLES}",
        f"Liver, 2 h apart¶Time,10:32¶¶# note¶time,Per2,Cry1¶h,a.u.,a.u.¶{SAMPLES}¶¶Mean,2,6¶Source: lab",
        f"sep=,¶Time course,,¶,,¶time,Per2,Cry1,¶{SAMPLES}¶,,,",
        "time,Per2,Cry1¶0,1.5,5¶4,3,7¶#8,9,9¶time,Per2,Cry1¶0,2,6¶4,4,8",
        "Cry1,Per2,rep,Time¶8,4,2,4¶7,3,1,4¶6,2,2,0¶5,1.5,1,0",
        "time,mouse,Per2,Cry1,notes¶0,A,1.5,5,ok¶,B,2,6,¶4,A,3,7,2¶,B,4,8,ok",
        "sample,time,Per2,Cry1¶S1,0,1.5,5¶S2,0,2,6¶S3,4,3,7¶S4,4,4,8",
        "sample,Per2,Cry1¶ZT0_1,1.5,5¶ZT0_2,2,6¶ZT4_1,3,7¶ZT4_2,4,8",
        "Per2,Cry1¶ZT0_1,1.5,5¶ZT0_2,2,6¶ZT4_1,3,7¶ZT4_2,4,8",
        '"time" "Per2" "Cry1"¶"1" 0 1.5 5¶"2" 0 2 6¶"3" 4 3 7¶"4" 4 4 8',
        '"","time","Per2","Cry1"¶1,0,1.5,5¶2,0,2,6¶3,4,3,7¶4,4,4,8',
        "Liver, mouse, RPKM¶Lab 3, room 2, bench 1¶time;Per2;Cry1¶0;1,5;5,0¶0;2,0;6,0¶4;3,0;7,0¶4;4,0;8,0",
        "time;Per2;Cry1¶0;1,5;5,0¶0;2,0;6,0¶4;3,0;7,0¶4;4,0;8,0",
        "time   Per2  Cry1¶ 0   1.5  5¶ 0   2  6¶ 4   3  7¶ 4   4  8",
        "day,ZT,genotype,Per2,Cry1¶1,0,WT,1.5,5¶1,0,WT,2,6¶1,4,WT,3,7¶1,4,WT,4,8",
        f"time,Per2_rep1,Per2_rep2,Cry1_rep1,Cry1_rep2¶{SPREAD}",
        f"time,Per2_1,Per2_2,Cry1_1,Cry1_2¶{SPREAD}",
        f"time,Per2,Per2.1,Cry1,Cry1.1¶{SPREAD}",
        f"time,Per2,Per2,Cry1,Cry1¶{SPREAD}",
        f"time,Per2,,Cry1,¶{SPREAD}",
        f"time,Per2,,Cry1,¶,rep1,rep2,rep1,rep2¶{SPREAD}",
        f"time,Per2,,Cry1,¶,1,2,1,2¶{SPREAD}",
        f",Per2,,Cry1,¶time,rep 1,rep 2,rep 1,rep 2¶{SPREAD}",
        f",Per2,,Cry1,¶time,1,2,1,2¶{SPREAD}",
        f"gene,0,0,4,4¶{GENES}",
        f"gene,Time (h),,,¶,0,0,4,4¶{GENES}¶Mean,1,1,1,1¶SD,1,1,1,1",
        f"time,Per2rep1,Per2rep2,Cry1rep1,Cry1rep2¶{SPREAD}",
        long_form("series,time,replicate,value", "{s},{t},{r},{v}") + "¶Total,16,12,36.5",
        f"time,0,0,4,4¶{GENES}",
        f",0,0,4,4¶{GENES}",
        f"gene,ZT0,,ZT4,¶{GENES}",
        f",ZT0,,ZT4,¶gene,1,2,1,2¶{GENES}",
        f",ZT0,,ZT4,¶gene,rep1,rep2,rep1,rep2¶{GENES}",
        f"sample,S1,S2,S3,S4¶time,0,0,4,4¶replicate,1,2,1,2¶{GENES}",
        f"ZT0,ZT0,ZT4,ZT4¶{GENES}",
        f"Table 2, liver, RPKM¶¶gene,ZT0,ZT0,ZT4,ZT4¶{GENES}¶¶Total,6.5,8,10,12¶Values are RPKM, n = 2",
        f"#gene,ZT0,ZT0,ZT4,ZT4¶{GENES}",
        "ZT4,ZT4,ZT0,ZT0,gene¶3,4,1.5,2,Per2¶7,8,5,6,Cry1",
        "probe,symbol,description,ZT0,ZT0,ZT4,ZT4,p¶"
        '1_at,Per2,"period 2, clock",1.5,2,3,4,0.1¶2_at,Cry1,cryptochrome 1,5,6,7,8,0.2',
        "Geneid,Chr,Length,0h,0h,4h,4h¶Per2,chr1,900,1.5,2,3,4¶Cry1,chr10,800,5,6,7,8",
        "#1.2¶2\t4¶Name\tDescription\tT0\tT0\tT4\tT4¶1_at\tPer2\t1.5\t2\t3\t4¶2_at\tCry1\t5\t6\t7\t8",
        "Geneid\tStart\t0h\t0h\t4h\t4h¶Per2\t1;2;3;4;5;6;7\t1.5\t2\t3\t4¶Cry1\t1;2;3;4;5;6\t5\t6\t7\t8",
        "gene,replicate,0h,4h¶Per2,1,1.5,3¶,2,2,4¶Cry1,1,5,7¶,2,6,8",
        "gene,0h,4h¶Per2_rep1,1.5,3¶Per2_rep2,2,4¶Cry1_rep1,5,7¶Cry1_rep2,6,8",
        "gene,time,rep1,rep2¶Per2,0,1.5,2¶Per2,4,3,4¶Cry1,0,5,6¶Cry1,4,7,8",
        long_form("series,time,replicate,value", "{s},{t},{r},{v}"),
        long_form("Expression,Gene Symbol,ZT", "{v},{s},ZT{t}"),
        long_form("Sample Name,Target Name,Timepoint,RQ", "m{t}{r},{s},{t},{v}"),
        long_form("name,hour,value,sd", "{s},{t},{v},0.5"),
        long_form("molecule,t,level", "{s},{t},{v}"),
        long_form("gene,sample,tpm", "{s},WT_ZT{t}_{r},{v}"),
    ],
)
def test_layouts(read, text):
    assert sorted(read(text).rows()) == sorted(BOTH)


@pytest.mark.parametrize(
    ("labels", "unit"),
    [
        ("CT0,CT0,CT4,CT4", "h"),
        ("ZT_0_1,ZT_0_2,ZT_4_1,ZT_4_2", "h"),
        ("ZT_0_REP_1,ZT_0_REP_2,ZT_4_REP_1,ZT_4_REP_2", "h"),
        ("zt00a,zt00b,zt04a,zt04b", "h"),
        ("ZT0-1,ZT0-2,ZT4-1,ZT4-2", "h"),
        ("ZT-0,ZT-0,ZT-4,ZT-4", "h"),
        ("ZT0R1,ZT0R2,ZT4R1,ZT4R2", "h"),
        ("ZT0,ZT0.1,ZT4,ZT4.1", "h"),
        ("ZT0.1,ZT0.2,ZT4.1,ZT4.2", "h"),
        ("ZT0...2,ZT0...3,ZT4...4,ZT4...5", "h"),
        ("WT_ZT0_rep1,WT_ZT0_rep2,WT_ZT4_rep1,wt_ZT4_rep2", "h"),
        ("GSM11_LiverCT0,GSM12_LiverCT0,GSM13_LiverCT4,GSM14_LiverCT4", "h"),
        ("CT0.1.bam,CT0.2.bam,CT4.1.bam,CT4.2.bam", "h"),
        ("time_0,time_0,Time 4 (min),4 (min)", "min"),
        ("0min,0min,4min,4min", "min"),
        ("0 h (1),0 h (2),4 h (1),4 h (2)", "h"),
        ("X0h,X0h.1,X4h,X4h.1", "h"),
        ("0,0,4 hr,4 hr", "h"),
        ("0h,0h,240min,240min", "h"),
        ("t=0,t=0,t=4,t=4", ""),
        ("T0_A,T0_B,T4_A,T4_B", ""),
        ("0_1,0_2,4_1,4_2", ""),
        ("day 0,day 0,D4,D4", "d"),
        ("0s,0s,4 sec,4 sec", "s"),
        ("0:00,0:00,04:00,04:00", "h"),
    ],
)
def test_sample_labels(read, labels, unit):
    table = read(f"gene,{labels}¶{GENES}")
    assert (list(table.rows()), table.time_unit) == (BOTH, unit)


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("time", ""),
        ("time (h)", "h"),
        ("time_h", "h"),
        ("Time [min]", "min"),
        ("TimeMin", "min"),
        ("Zeit (s)", "s"),
        ("Hours", "h"),
        ("ZT", "h"),
        ("t (d)", "d"),
        ("Time of day", ""),
        ("Zeitgeber time", "h"),
        ("hours after serum shock", "h"),
        ("minutes after day 2", "min"),
    ],
)
def test_time_headers(read, header, unit):
    table = read(f"{header},Per2,Cry1¶{SAMPLES}")
    assert (list(table.rows()), table.time_unit) == (BOTH, unit)


@pytest.mark.parametrize(
    ("labels", "times"),
    [
        ("-1h;0h;0.5h;1,5 h", [-1, 0, 0.5, 1.5]),
        ("0;30min;1h30;1d", [0, 0.5, 1.5, 24]),
        ("30min;1h30;2h 15min;1d", [0.5, 1.5, 2.25, 24]),
        ("ZT0;ZT0.5;ZT1;ZT1.5", [0, 0.5, 1, 1.5]),
        (".5h;1p5h;2.1h;2.2h", [0.5, 1.5, 2.1, 2.2]),
        ("0;0.1;0.2;1", [0, 0.1, 0.2, 1]),
    ],
)
def test_fractions_and_mixed_units(read, labels, times):
    assert read(f"gene;{labels}¶Per2;1;2;3;4").times.tolist() == times


@pytest.mark.parametrize(
    "names",
    [
        "T,H",
        "gene,mRNA",
        "Nkx2-1,Nkx2-2",
        "T1,T2",
        "18S,28S",
        "x_1,x_2",
        "IL_1,IL_6",
        "Nkx2.1,Nkx2.2",
        "S1,S2",
        "IL_R1,p53",
        "R1,R2",
        "[T],D",
    ],
)
def test_series_that_look_like_times_or_replicates_stay_series(read, names):
    assert read(f"time,{names}¶{SAMPLES}").names == tuple(names.split(","))


@pytest.mark.parametrize("name", ["Max", "T", "Id", "sd", "Day", "18S", "Rep", "Per2 mRNA"])
def test_genes_that_look_like_headers_or_footers_are_kept(read, name):
    for genes in (f"{name},1.5,2¶Cry1,3,4", f"Cry1,3,4¶{name},1.5,2"):
        assert read(f"gene,ZT0,ZT4¶{genes}")[name].values.tolist() == [1.5, 2]


@pytest.mark.parametrize(
    "text",
    [
        "gene,KO_ZT0,KO_ZT4,WT_ZT0,WT_ZT4¶Per2,9,9,1,2",
        "gene,ZT0_KO_1,ZT4_KO_1,ZT0_WT_1,ZT4_WT_1¶Per2,9,9,1,2",
        "gene,KO1_ZT0,KO2_ZT4,WT3_ZT0,WT4_ZT4¶Per2,9,9,1,2",
        ",KO,,WT,¶gene,0,4,0,4¶Per2,9,9,1,2",
        "gene,0,4,0,4¶genotype,KO,KO,WT,WT¶Per2,9,9,1,2",
        "gene,genotype,ZT0,ZT4¶Per2,KO,9,9¶Per2,WT,1,2",
        "time,genotype,Per2¶0,KO,9¶4,KO,9¶0,WT,1¶4,WT,2",
        "time,line,Per2¶0,KO,9¶4,,9¶0,WT,1¶4,,2",
        "time,sample,Per2¶0,KO_1,9¶4,KO_2,9¶0,WT_1,1¶4,WT_2,2",
        "time,mouse,Per2¶0,KO1,9¶4,KO2,9¶0,WT1,1¶4,WT2,2",
        ",KO,WT¶time,Per2,Per2¶0,9,1¶4,9,2",
        "time,Per2,Per2¶,KO,WT¶0,9,1¶4,9,2",
        "KO¶time,Per2¶0,9¶4,9¶¶WT¶time,Per2¶0,1¶4,2",
        "time,Per2¶KO¶0,9¶4,9¶WT¶0,1¶4,2",
        "gene,time,value,background¶Per2,0,9,KO¶Per2,4,9,KO¶Per2,0,1,WT¶Per2,4,2,WT",
    ],
)
def test_conditions_are_never_merged_unasked(read, refusal, text):
    assert "'KO', 'WT'" in refusal(text)
    assert "condition='KO'" in refusal(text)
    chosen = read(text, condition="wt")["Per2"]
    assert (chosen.times.tolist(), chosen.values.tolist()) == ([0, 4], [1, 2])
    assert sorted(read(text, pool=True)["Per2"].values) == [1, 2, 9, 9]


@pytest.mark.parametrize(
    ("one", "other"),
    [("F", "M"), ("0", "10"), ("1uM", "10uM"), ("+/+", "-/-"), ("LPS", "LPS_Dex"), ("siPer1", "siPer2")],
)
def test_conditions_that_look_alike(read, refusal, one, other):
    text = f"gene,0h_{one},4h_{one},0h_{other},4h_{other}¶Per2,1,2,3,4"
    assert "mixes the conditions" in refusal(text)
    assert read(text, condition=one).values.tolist() == [[1, 2]]
    assert read(text, condition=other).values.tolist() == [[3, 4]]


@pytest.mark.parametrize(("header", "one", "other"), [("temperature", "30", "37"), ("line", "A", "B")])
def test_conditions_under_an_unknown_header(read, refusal, header, one, other):
    text = f"time,{header},Per2¶0,{one},1¶4,{one},2¶8,{one},3¶0,{other},4¶4,{other},5¶8,{other},6"
    assert f"{one!r}, {other!r}" in refusal(text)
    assert read(text, condition=other).values.tolist() == [[4, 5, 6]]


def test_condition_of_two_factors(read, refusal):
    text = "time,genotype,tissue,Per2¶0,WT,liver,1¶0,WT,heart,2¶0,KO,liver,3¶0,KO,heart,4"
    assert read(text, condition="liver KO").values.tolist() == [[3]]
    assert "'WT liver', 'WT heart'" in refusal(text, condition="WT")
    assert "no condition 'lung'" in refusal(text, condition="lung")


GEO = """!Series_title\t"A synthetic time course, 0 h to 4 h"

!Sample_title\t{titles}
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
!Sample_characteristics_ch1\t"age: 8 weeks"\t"age: 8 weeks"\t"age: 8 weeks"\t"age: 8 weeks"
!Sample_characteristics_ch1\t{characteristics}
!Sample_taxid_ch1\t"10090"\t"10090"\t"10090"\t"10090"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
"Per2"\t1.5\t2\t3\t4
"Cry1"\t5\t6\t7\t8
!series_matrix_table_end
"""


@pytest.mark.parametrize(
    ("titles", "characteristics"),
    [
        ("Liver CT0, rep 1\tLiver CT0, rep 2\tLiver CT4, rep 1\tLiver CT4, rep 2", "\t".join(["sex: male"] * 4)),
        ("liver 1\tliver 2\tliver 3\tliver 4", "time (h): 0\ttime (h): 0\ttime (h): 4\ttime (h): 4"),
        ("Circadian time 0\tCircadian time 0\tCircadian time 4\tCircadian time 4", "zt: 0\tzt: 0\tzt: 4\tzt: 4"),
    ],
)
def test_geo_series_matrix(read, titles, characteristics):
    table = read(GEO.format(titles=titles, characteristics=characteristics))
    assert (list(table.rows()), table.time_unit) == (BOTH, "h")


def test_geo_conditions(read):
    text = GEO.format(titles="CT0\tCT0\tCT4\tCT4", characteristics="\t".join(["diet: chow", "diet: fat"] * 2))
    assert read(text, condition="fat").values.tolist() == [[2, 4], [6, 8]]
