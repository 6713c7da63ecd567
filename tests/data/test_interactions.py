import numpy as np
import pytest

import hfpn_studio as hs
from hfpn_studio.data.interactions import Interaction, interactions_of, read_interactions

EXPECTED = [
    Interaction("Arntl", "Per2", "activator"),
    Interaction("Rev-erbα", "Arntl", "inhibitor"),
    Interaction("Per2", "Cry1"),
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.sif", "Arntl activates Per2\nRev-erbα  inactivates Arntl\nPer2 pp Cry1\nLonely\n"),
        ("a.SIF", "Arntl\t1\tPer2\r\nRev-erbα\t-1\tArntl\r\n\r\nPer2\tin-complex-with\tCry1\t\r\n"),
        ("a.csv", "regulator,target,sign\nArntl,Per2,+\nRev-erbα,Arntl,−\nPer2,Cry1,\n"),
        (
            "a.csv",
            "Notes\n\nEffect;Target gene;TF\nActivation;Per2;Arntl\nRepression;Arntl;Rev-erbα\n?;Cry1;Per2\n",
        ),
        ("a.tsv", "Arntl\tPer2\tActivation\t12345\nRev-erbα\tArntl\tRepression\t234;567\nPer2\tCry1\tUnknown\t8\n"),
        ("a.txt", "Arntl -> Per2\nRev-erbα -| Arntl\nPer2 ? Cry1\n"),
        (
            "a.tsv",
            "source\ttarget\tsource_genesymbol\ttarget_genesymbol\tis_stimulation\tis_inhibition\n"
            "Q1\tQ2\tArntl\tPer2\t1\t0\nQ3\tQ1\tRev-erbα\tArntl\tFalse\tTrue\nQ2\tQ4\tPer2\tCry1\t1\t1\n",
        ),
    ],
)
def test_every_layout_reads_alike(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode())
    assert read_interactions(path) == EXPECTED


def test_weights_and_several_targets(tmp_path):
    (path := tmp_path / "a.csv").write_text('tf,confidence,target,mor\nA,B,X,1\nA,"0,25",Y,-1\n')
    assert [own.weight for own in read_interactions(path)] == [0.5, 0.25]
    (path := tmp_path / "a.sif").write_text("CLOCK BMAL\tactivates\tPer 1\tPer 2\n")
    assert [(own.regulator, own.target) for own in read_interactions(path)] == [
        ("CLOCK BMAL", "Per 1"),
        ("CLOCK BMAL", "Per 2"),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("regulator,target,sign\nA,B,+\nA,C,sideways\n", "row 3: 'sideways' is not a sign"),
        ("regulator,target,sign\nA,,+\n", "row 2: a regulator or a target is missing"),
        ("regulator,target,weight\nA,B,-2\n", "not a weight"),
        ("regulator,target\n", "lists no interactions"),
    ],
)
def test_a_fault_names_its_row(tmp_path, text, words):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(hs.HfpnError, match=words):
        read_interactions(path)


@pytest.mark.parametrize(
    "text", ["A,UPF1,+\n", "A,+,UPF1\n", "A,Activates,UPF1\n", "TF,target,sign,score\nA,UPF1,+,NA\n"]
)
def test_a_gene_that_begins_like_a_sign_and_a_weight_that_is_absent(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    assert read_interactions(path) == [Interaction("A", "UPF1", "activator")]


def test_a_header_without_a_regulator_is_named(tmp_path):
    (path := tmp_path / "a.csv").write_text("target,sign,weight\nPer2,+,1\n")
    with pytest.raises(hs.HfpnError, match="no column is for the regulator"):
        read_interactions(path)


def test_arrays_and_data_frames():
    rows = [("Arntl", "Per2", 1), ("Rev-erbα ", "Arntl", -1), ("Per2", "Cry1", np.nan)]
    assert interactions_of(np.array(rows, object)) == EXPECTED
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(rows, columns=["TF", "target", "effect"])
    assert interactions_of(frame[["effect", "target", "TF"]]) == interactions_of(pandas.DataFrame(rows)) == EXPECTED


def test_to_promote_a_loss_is_not_to_activate():
    with pytest.raises(hs.HfpnError, match="not a sign"):
        interactions_of([("Mdm2", "p53", "promotes degradation")])
    assert interactions_of([("Mdm2", "p53", "down-regulates quantity by repression")])[0].kind == "inhibitor"
