import math

import numpy as np
import pytest

from hfpn_studio.data import Table, find_series, match_series
from hfpn_studio.data.writing import csv_text
from hfpn_studio.errors import HfpnError


def named(*names):
    return Table.from_arrays([0], {name: [1] for name in names})


def test_series_are_sorted_and_have_no_gaps():
    series = Table.from_arrays([4, 0, 4, 0], {"Per2": [1, 2, 3, math.nan]})["PER2"]
    assert series.name == "Per2"
    assert (series.times.tolist(), series.replicates.tolist()) == ([0, 4, 4], [1, 1, 2])
    assert series.values.tolist() == [2, 1, 3]


def test_replicates_as_a_second_axis():
    table = Table.from_arrays([0, 4], {"A": [[1, 2], [3, 4]], "B": [5, 6]})
    assert list(table.select(["a"]).rows()) == [("A", 0, 1, 1), ("A", 0, 2, 2), ("A", 4, 1, 3), ("A", 4, 2, 4)]
    assert list(table.select(["B"]).rows()) == [("B", 0, 1, 5), ("B", 4, 1, 6)]


@pytest.mark.parametrize(
    ("times", "values", "phrase"),
    [
        ([0, 1], {"A": [1]}, "2 times"),
        ([0], {"A": [math.inf]}, "infinite"),
        ([math.nan], {"A": [1]}, "finite"),
        ([0], {"A": ["x"]}, "numbers"),
        ([0], {}, "at least one"),
        ([], {"A": []}, "times"),
        ([0], {"": [1]}, "name"),
    ],
)
def test_validation(times, values, phrase):
    with pytest.raises(HfpnError, match=phrase):
        Table.from_arrays(times, values)


def test_time_units_and_equality():
    minutes = Table.from_arrays([0, 90], {"A": [1, 2]}, time_unit="minutes")
    assert minutes.in_time_unit("hr") == Table.from_arrays([1.5, 0], {"A": [2, 1]}, time_unit="h")
    assert minutes.in_time_unit("generations") is minutes
    assert minutes != Table.from_arrays([0, 90], {"A": [1, 2]}, time_unit="h")
    assert minutes != Table.from_arrays([0, 90], {"A": [1, 3]}, time_unit="min")
    assert repr(minutes) == "<Table of 'A': 2 samples from 0 to 90 minutes>"


def written(header, rows):
    return csv_text(header, rows).decode()


def test_csv_keeps_text_as_text():
    row = ["=1+1", "a,b", np.float64(0.1), -2.0, 3, math.nan]
    assert written(["@x"], [row]) == "'@x\n'=1+1,\"a,b\",0.1,-2,3,\n"


@pytest.mark.parametrize(
    "name", ["=1+1", "#1", "'=a", "NA", "Mean", "time", "ZT4", "123", 'a,"b"', "a;1;2;3;4", "A_rep1", "κB", "series"]
)
@pytest.mark.parametrize("others", [[], ["A_rep2"]])
def test_round_trip(read, name, others):
    values = np.random.default_rng(1).lognormal(size=(3, 3))
    values[0, 0] = values[:, 1] = math.nan
    table = Table.from_arrays([-1, 0.1, 1e-7], dict.fromkeys([name, *others], values), time_unit="h")
    assert read(written(["series", "time", "replicate", "value"], table.rows())) == table


@pytest.mark.parametrize(
    "name",
    [
        "PER2",
        "Per2_1417602_at",
        "Per2_1425792_a_at",
        "Per2|ENSMUSG00000055866",
        "ENSMUSG00000055866.9_Per2",
        "Per2 (1417602_at)",
        "1417602_at (Per2)",
        "Per2 mRNA",
    ],
)
def test_find_series(name):
    table = named("Per21", "Per2-as1", "Per2_sd", "Per2 (SEM)", "Per2_KO", "mPer2", name)
    assert find_series(table, "Per2") == name


def test_find_series_never_guesses():
    assert find_series(named("PER2", "Per2"), "Per2") == "Per2"
    with pytest.raises(HfpnError, match="'Per2_1_at', 'per2_2_at'"):
        find_series(named("Per2_1_at", "per2_2_at"), "Per2")
    with pytest.raises(HfpnError, match=r"no series 'Per2'.*Per21"):
        find_series(named("Per21"), "Per2")


GENES = {"bmal": ["Arntl", "Bmal1"], "clock": ["Clock"]}
NAMES = {name: [name] for name in ("bmal", "clock", "CLOCK", "per", "PER")}


def test_match_series():
    table = named("BMAL1_1425099_a_at", "Actb", "CLOCK", "PER")
    assert match_series(table, GENES, NAMES) == {"BMAL1_1425099_a_at": "bmal", "CLOCK": "clock", "PER": "PER"}


@pytest.mark.parametrize(
    ("names", "phrase"),
    [(["Per"], "'per', 'PER'"), (["Arntl", "Bmal1"], "'Arntl', 'Bmal1'"), (["Actb"], "'Actb'.*'Arntl'")],
)
def test_match_series_never_guesses(names, phrase):
    with pytest.raises(HfpnError, match=f"{phrase}.*--observe"):
        match_series(named(*names), GENES, NAMES)
