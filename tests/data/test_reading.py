"""Files, numbers and refusals. The tables are synthetic, except those of the `circadian` fixture."""

import csv
import datetime
import gzip
import math

import numpy as np
import openpyxl
import pytest

from hfpn_studio.data import cells, read_table
from hfpn_studio.errors import HfpnError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(read, encoding, end):
    table = read(f"time\tPer2 (µM){end}0\t1{end}4\t2", encoding=encoding)
    assert list(table.rows()) == [("Per2 (µM)", 0, 1, 1), ("Per2 (µM)", 4, 1, 2)]


@pytest.mark.parametrize("gap", ["", " ", "NA", "NaN", "#N/A", "n.d.", "-", "#DIV/0!", "null"])
def test_gaps(read, gap):
    for text in (f"time,A,B¶0,{gap},1¶4,2,3", f"gene,0,4¶A,{gap},2¶B,1,3", f"B,A,time¶1,{gap},0¶3,2,4"):
        assert sorted(read(text).rows()) == [("A", 4, 1, 2), ("B", 0, 1, 1), ("B", 4, 1, 3)]


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ("1,234", "0,5", [1.234, 0.5]),
        ("1,234", "0.5", [1234, 0.5]),
        ("1.234", "2,5", [1234, 2.5]),
        ("1.234,5", "7", [1234.5, 7]),
        ("1,234,567", "1,234", [1234567, 1234]),
        ("1\u202f234,5", "−2", [1234.5, -2]),
        ("1'234.5", "1e-3", [1234.5, 0.001]),
        ("1,5E+03", "１２", [1500, 12]),
    ],
)
def test_numbers(read, first, second, values):
    assert read(f"time;A¶0;{first}¶4;{second}").values.tolist() == [values]


@pytest.mark.parametrize(("log", "base"), [(2, 2), ("10", 10), ("e", math.e)])
def test_logarithms_are_undone(read, log, base):
    assert read("time,A¶0,-1¶4,3", log=log).values[0] == pytest.approx([1 / base, base**3])


@pytest.mark.parametrize(
    ("text", "phrases", "options", "values"),
    [
        ("time\tA¶0\t1,234¶4\t7", ["cell B2", "decimal=','"], {"decimal": ","}, [1.234, 7]),
        ("time;A¶0;1.234¶4;7", ["cell B2", "decimal='.'"], {"decimal": ","}, [1234, 7]),
        ("time,0,4¶1,2,3¶2,4,5", ["cell A1", "genes_in='rows'"], {"genes_in": "rows"}, [2, 3]),
        ("time,0,4¶1,2,3¶2,4,5", ["genes_in='columns'"], {"genes_in": "columns"}, [2, 4]),
        ("stage,A¶1,5¶2,6", ["no times", "time_column="], {"time_column": "stage"}, [5, 6]),
        ("day,ZT,A¶1,0,1¶1,12,2¶2,0,3¶2,12,4", ["time_column="], {"time_column": "ZT"}, [1, 3, 2, 4]),
        ("gene,time,a,b¶A,0,1,2¶A,4,3,4", ["value_column='a'"], {"value_column": "b"}, [2, 4]),
        ("gene,control,1h,2h¶A,1,2,3", ["cell B1", "ignore='control'"], {"ignore": "control"}, [2, 3]),
        ("time,A¶0,1,5¶4,2,5", ["cell C1", "ignore='C'"], {"ignore": ["C"]}, [1, 2]),
        ("time,rep,A¶0,1,5¶0,1,6", ["row 2 and row 3", "pool=True"], {"pool": True}, [5, 6]),
        ("gene,0,0.1,4,4.1¶A,1,2,3,4", ["cell C1", "pool=True"], {"pool": True}, [1, 2, 3, 4]),
        ("gene,10,30min,1h¶A,1,2,3", ["cell B1", "time_unit="], {"time_unit": "min"}, [1, 2, 3]),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(read, refusal, text, phrases, options, values):
    message = refusal(text)
    assert all(phrase in message for phrase in ["table.csv", *phrases]), message
    assert read(text, **options).values[0].tolist() == values


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "is empty"),
        (" ¶,,¶", "is empty"),
        ("time,A", "no numbers"),
        ("A,B¶1,2¶3,4", "no times"),
        (",A,B¶1,5,2¶2,3,4", "no times"),
        ("gene,s1,s2,s3¶Per2,1,2,3¶Cry1,4,5,6", "no times"),
        ("gene,s1,s2,s3¶Clock,0,2,3¶Cry1,4,5,6", "no times"),
        ("Per2,1,2,3¶Cry1,4,5,6", "no times"),
        ("0,1,2¶4,5,6", "no times"),
        ("time,A¶0,1¶4,high¶8,2", "cell B3: 'high'"),
        ("time,A¶0,1¶4,1_2", "cell B3: '1_2'"),
        ("time,A,B¶0,1,2 ng¶4,1,3 ng", "cell C2: '2 ng'"),
        ("gene,ZT0,ZT4¶A,low,high¶B,1,2", "cell B2: 'low'"),
        ("gene,ZT0,ZT4¶A,1,2¶B,1,<0.1", "cell C3: '<0.1'"),
        ("time,A¶0,1¶4,-Inf", "cell B3: '-Inf'"),
        ("time,A¶0,1¶4,1e999", "cell B3"),
        ("time;A¶0;1,5¶4;2.5", "cell B3"),
        ("time,A¶0,1¶noon,2¶8,3", "cell A3: 'noon' is not a time"),
        ("time,A¶0,1¶,2¶8,3", "cell A3: the time is missing"),
        ("time,A¶20:00,1¶00:00,2", "next day"),
        ("gene,ZT0,ZTT4,ZT8¶A,1,2,3", "cell C1"),
        ("time,A¶0,1¶4,2¶¶time,B¶0,3¶4,4", "cell A5: a second table"),
        ("gene,0,4¶A,1,2¶¶gene,8,12¶B,3,4", "cell A4: a second table"),
        ("time,A,time,B¶0,1,2,3¶4,2,6,4", "cell C1: a second table"),
        ('gene,ZT0,ZT4¶A,1,2¶"B,3,4¶C,5,6', "row 3: a quotation mark"),
        ("gene,0_5h,1h,2h¶A,1,2,3", "cell B1"),
        ("gene,about 0,30,60¶A,1,2,3", "cell B1"),
        ("gene,X1,X2,X3¶A,1,2,3", "no times"),
        ("ZT0,ZT4¶1,2¶3,4", "no named genes"),
        ("gene,time,Ct¶A,0,25¶A,4,24", "qPCR cycles"),
        ("time,A¶0,NA¶4,NA", "no column of numbers"),
    ],
)
def test_bad_tables(refusal, text, phrase):
    assert phrase in refusal(text)


def test_bad_options(refusal):
    text = "time_h,A¶0,5000¶4,2"
    assert "log cannot be 3" in refusal(text, log=3)
    assert "cell B2: 5000 is too large" in refusal(text, log=2)
    assert "in h, not min" in refusal(text, time_unit="min")
    assert "no column 'hour'" in refusal(text, time_column="hour")
    assert "no sheet" in refusal(text, sheet="liver")
    assert "no condition 'WT'" in refusal(text, condition="WT")


def test_bad_files(tmp_path):
    (tmp_path / "image.csv").write_bytes(bytes(range(256)) * 8)
    (tmp_path / "cut.xlsx").write_bytes(b"PK\x03\x04 cut short")
    for name, phrase in [("image.csv", "is not text"), ("cut.xlsx", "workbook"), ("no.csv", "Cannot read")]:
        with pytest.raises(HfpnError, match=phrase):
            read_table(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_limits(refusal, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 5)
    assert "limit" in refusal("time,A¶0,1¶4,2")


def test_gzip(tmp_path):
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(b"time\tA\n0\t1\n4\t2\n"))
    assert read_table(tmp_path / "a.tsv.gz").values.tolist() == [[1, 2]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook(tmp_path):
    liver = [[], [None, "Liver"], [None, "gene", 0, 0.5], [None, datetime.date(2020, 3, 1), 7, 7]]
    liver += [[None, "Per2", 1.234, "2,5"], [None, "Cry1", "#N/A", 3]]
    table = read_table(workbook(tmp_path / "a.xlsx", notes=[["Made", "today"]], liver=liver))
    assert list(table.select(["Per2", "Cry1"]).rows()) == [
        ("Per2", 0, 1, 1.234),
        ("Per2", 0.5, 1, 2.5),
        ("Cry1", 0.5, 1, 3),
    ]
    both = workbook(tmp_path / "b.xlsx", liver=liver, heart=[["time", "A"], [0, 1], [4, "x"]])
    with pytest.raises(HfpnError, match=r"'liver', 'heart'.*sheet='liver'"):
        read_table(both)
    with pytest.raises(HfpnError, match="sheet 'heart', cell B3"):
        read_table(both, sheet="Heart")
    assert read_table(both, sheet=2) == table


def test_junk_elsewhere_does_not_block_the_wanted_genes(read, refusal):
    text = "gene,ZT0,ZT4¶1-Mar,1,1¶1-Mar,2,2¶,3,3¶Bad,oops,Inf¶Per2_1417602_at,4,5¶Cry1,6,7"
    table = read(text, series=["cry1", "Per2"])
    assert (table.names, table.values.tolist()) == (("Cry1", "Per2_1417602_at"), [[6, 7], [4, 5]])
    assert "'1-Mar (row 2)', '1-Mar (row 3)'" in refusal(text, series=["1-Mar"])
    assert read(text, series=["1-Mar (row 3)"]).values.tolist() == [[2, 2]]
    assert "Did you mean 'Cry1'" in refusal(text, series=["Cry2"])


def test_probes_of_one_gene_stay_apart(read):
    text = "ID,Gene Symbol,ZT0,ZT4¶1_at,Per2,1,2¶2_at,Per2,3,4¶3_at,---,5,6¶4_at,Cry1,7,8"
    assert read(text).names == ("Per2 (1_at)", "Per2 (2_at)", "3_at", "Cry1")
    assert read(text, series=["2_at", "4_at"]).names == ("Per2 (2_at)", "Cry1")
    assert read(text, name_column="ID").names == ("1_at", "2_at", "3_at", "4_at")


def test_large_matrix(read):
    values = np.random.default_rng(1).lognormal(size=(3000, 12))
    values[values > 8] = np.nan
    lines = [",".join([f"g{row}", *map(repr, own)]).replace("nan", "NA") for row, own in enumerate(values.tolist())]
    table = read("¶".join(["gene," + ",".join(f"CT{hour}" for hour in range(12)), *lines]))
    np.testing.assert_array_equal(table.values, values)


def test_public_tables_with_a_time_column(circadian):
    paths = [path for path in circadian.glob("*.csv") if "genes_in_rows" not in path.name]
    assert paths
    for path in paths:
        records = list(csv.DictReader(path.read_text().splitlines()))
        expected = [
            (gene, float(record["time_h"]), int(record.get("replicate", 1)), float(value))
            for record in records
            for gene, value in record.items()
            if gene not in ("time_h", "replicate")
        ]
        table = read_table(path)
        assert (sorted(table.rows()), table.time_unit) == (sorted(expected), "h")


@pytest.mark.parametrize(
    ("matrix", "tidy"),
    [
        ("menet2012_genes_in_rows.tsv", "menet2012_liver.csv"),
        ("hughes2009_genes_in_rows.csv", "hughes2009_liver.csv"),
        ("GSE157077_scn_excerpt.tsv", "tognini2020_scn.csv"),
    ],
)
def test_public_matrices_agree_with_their_tidy_copies(circadian, matrix, tidy):
    expected = read_table(circadian / tidy)
    table = read_table(circadian / matrix, series=expected.names)
    assert table.times.tolist() == expected.times.tolist()
    assert table.replicates.tolist() == expected.replicates.tolist()
    np.testing.assert_allclose(table.values, expected.values, rtol=1e-9)
