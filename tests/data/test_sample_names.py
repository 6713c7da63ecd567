"""Names of samples and series that look like something else. All numbers are synthetic."""

import pickle

import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.data import match_series


@pytest.mark.parametrize(
    ("header", "times", "unit"),
    [
        *((f"{name}_0h,{name}_4h,{name}_8h", [0, 4, 8], "h") for name in ("T47D", "T24", "CT26", "3D", "8d_old")),
        ("TP1 (0h),TP2 (6h),TP3 (24h)", [0, 6, 24], "h"),
        ("T0_0min,T1_15min,T2_60min", [0, 15, 60], "min"),
        ("LPS4h_ATP0min,LPS4h_ATP15min,LPS4h_ATP30min", [0, 15, 30], "min"),
        ("ZT0_30min,ZT4_30min,ZT8_30min", [0, 4, 8], "h"),
        ("8wk_0h,8wk_4h,8wk_8h", [0, 4, 8], "h"),
        ("WT_-2h,WT_0h,WT_2h", [-2, 0, 2], "h"),
        ("ZT -2,ZT 2,ZT 6", [-2, 2, 6], "h"),
        ("ZT-2,ZT-4,ZT-6", [2, 4, 6], "h"),
        ("-1h30,0h,1h30min36s", [-1.5, 0, 1.51], "h"),
        ("0:30 h,1:00h,1:30 h", [0.5, 1, 1.5], "h"),
        ("0:30 min,1:00 min,1:30 min", [0.5, 1, 1.5], "min"),
        ("ZT06:30,ZT12:30,ZT18:00", [6.5, 12.5, 18], "h"),
        ("1e-3 s,2.5e-2 s,1e1 s", [0.001, 0.025, 10], "s"),
        ("week 1,week 2,week 4", [1, 2, 4], "wk"),
        ("0 ms,500 ms,2 s", [0, 0.5, 2], "s"),
    ],
)
def test_the_time_in_a_name(read, header, times, unit):
    table = read(f"gene,{header}¶Per2,1,2,3")
    assert (table.times.tolist(), table.time_unit) == (pytest.approx(times), unit)
    assert table.values.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *((header, "B1") for header in ("ZT-2,ZT2,ZT6", "m2h,0h,2h", "day 1 08:00,day 2,day 3")),
        *((header, "C1") for header in ("1h,1_5h,2h", "0h,1/2h,1h", "0 s,1 800 s,3 600 s", "0h,1:30:15 h,2h")),
    ],
)
def test_a_time_that_is_in_doubt_is_refused(refusal, header, cell):
    assert f"cell {cell}" in refusal(f"gene,{header}¶Per2,1,2,3")


@pytest.mark.parametrize("cell", ["2020-01-01 08:00", "8:00 AM"])
def test_a_date_under_time_is_named(refusal, cell):
    assert f"cell A2: {cell!r} is not a time" in refusal(f"time,A¶{cell},1¶{cell},2")


@pytest.mark.parametrize(
    ("header", "cell", "seconds"),
    [("mm:ss", "1:30", 90), ("s", "1:30", 90), ("h:min", "1:30", 5400), ("ms", "250", 0.25), ("weeks", "1", 604800)],
)
def test_a_header_gives_the_unit(read, header, cell, seconds):
    assert read(f"time ({header}),Ca¶{cell},1").in_time_unit("s").times.tolist() == [seconds]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gene,2D_0h,2D_4h,3D_0h,3D_4h¶A,1,2,3,4", ["2D", "3D"]),
        ("gene,T3_0h,T3_4h,veh_0h,veh_4h¶A,1,2,3,4", ["T3", "veh"]),
        ("gene,1 µM 0h,1 µM 4h,2 µM 0h,2 µM 4h¶A,1,2,3,4", ["1", "2"]),
        ("sample,time,A¶T47D_0h,0,1¶T47D_4h,4,2¶MCF7_0h,0,3¶MCF7_4h,4,4", ["T47D", "MCF7"]),
        ("time,age,A¶0,8d,1¶4,8d,2¶0,60d,3¶4,60d,4", ["8d", "60d"]),
        ("age,8 weeks,8 weeks,52 weeks,52 weeks¶gene,ZT0,ZT4,ZT0,ZT4¶A,1,2,3,4", ["8weeks", "52weeks"]),
        ("gene,ZT0,ZT4,ZT0,ZT4¶age,8 d,8 d,60 d,60 d¶A,1,2,3,4", ["8d", "60d"]),
    ],
)
def test_conditions_are_not_taken_for_times_or_replicates(tmp_path, text, names):
    (path := tmp_path / "table.csv").write_text(text.replace("¶", "\n"), "utf-8")
    found = {own.name: list(own.data.rows()) for own in hs.read_experiments(path)}
    assert found == {names[0]: [("A", 0, 1, 1), ("A", 4, 1, 2)], names[1]: [("A", 0, 1, 3), ("A", 4, 1, 4)]}


@pytest.mark.parametrize("name", ["NO", "plant", "donor", "tissue", "stimulus", "probe"])
def test_a_series_may_have_the_name_of_a_description(read, name):
    assert read(f"time,{name},A¶0,10.5,1¶1,12.7,2¶2,9.1,3")[name].values.tolist() == [10.5, 12.7, 9.1]


def test_numbers_of_animals_are_no_series(read):
    assert read("NO,time,mouse,A¶1,0,101,1¶2,1,102,2¶3,2,107,3").names == ("A",)


@pytest.mark.parametrize("stray", ["PER2", "Per2.", "Ｐｅｒ２"])
def test_a_stray_spelling_in_the_long_form_is_not_lost_unseen(read, refusal, stray):
    text = f"gene,time,value¶Per2,0,1¶{stray},4,2¶Per2,8,3¶Per2,12,4¶Cry1,0,5"
    assert "cell A3" in refusal(text) and "'Per2'" in refusal(text, series=["per2"])
    assert read(text, pool=False).names == ("Per2", stray, "Cry1")
    assert read(text, series=["Cry1"]).names == ("Cry1",)


def test_an_mrna_and_its_protein_may_differ_only_in_case(read):
    rows = [*(f"per,{time},1" for time in range(6)), "PER,0,2", "PER,4,2"]
    assert read("¶".join(["gene,time,value", *rows])).names == ("per", "PER")


def test_cycles_beside_a_row_of_times_are_refused(refusal):
    assert "no times" in refusal("gene,ZT0,ZT4,Ct¶Per2,1.5,1.7,23.1¶Gapdh,9.2,9.9,19.4", reference="Gapdh")


def test_a_name_is_found_however_unicode_spells_it():
    table = hs.Table.from_arrays([0], {"Mu\u0308ller": [1], "\u00b5-opioid (1_at)": [2], "+": [3]})
    assert [table[name].values[0] for name in ("M\u00fcller", "\u03bc-opioid", " +")] == [1, 2, 3]


def test_a_genome_is_taken_apart_only_where_a_name_may_be(monkeypatch):
    from hfpn_studio.data import matching

    table = hs.Table(tuple(f"gene {n} (100{n}_at)" for n in range(2_000)), [0], [1], np.ones((2_000, 1)))
    before, seen, spellings = pickle.dumps(table), set(), matching.spellings
    monkeypatch.setattr(matching, "spellings", lambda name: seen.add(name) or spellings(name))
    assert match_series(table, {"x": ["GENE 17"]}, {}) == {"gene 17 (10017_at)": "x"}
    assert seen == {"gene 17 (10017_at)", "gene 17", "10017_at"} and pickle.dumps(table) == before
