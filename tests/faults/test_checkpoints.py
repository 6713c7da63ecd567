"""A checkpoint costs no work and no file, whatever happens around it."""

import os
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from hfpn_studio import checkpoints, files
from hfpn_studio.analysis.scans import pilot
from hfpn_studio.analysis.scans.notation import outputs_in
from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.cli import hfpn
from hfpn_studio.estimation.optimisers import multistart

STATE = {
    "columns": np.arange(6.0).reshape(2, 3).T,
    "none": np.zeros((0, 4), np.uint8),
    "flag": np.array(True),
    "words": np.array(["κ", "a.b"]),
    "odd": np.array([np.nan, -np.inf]),
}


def written(path, job="job"):
    kept = Checkpoint(path, job)
    kept.put("state", STATE)
    kept.write()
    return kept


def test_states_come_back_as_they_were_from_a_file_of_any_size(folder, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    (path := folder / "made by mktemp é").touch()
    written(path)
    for name, array in Checkpoint(path, "job").get("state").items():
        np.testing.assert_array_equal(array, STATE[name], strict=True)
        assert array.flags.writeable


@pytest.mark.parametrize("intrude", [lambda path: written(path, "other"), lambda path: path.write_text("notes")])
def test_a_file_that_takes_its_name_meanwhile_is_neither_replaced_nor_removed(folder, intrude):
    mine = Checkpoint(path := folder / "kept", "job")
    intrude(path)
    theirs = path.read_bytes()
    mine.put("state", STATE)
    with pytest.raises(hs.HfpnError, match=r"another job|not a checkpoint"):
        mine.write()
    mine.remove()
    assert path.read_bytes() == theirs


def test_a_result_that_has_the_checkpoints_name_is_not_removed_with_it(folder):
    line = "scan gene.hfpn --vary k=1,2 --until 5 -o out.csv --checkpoint out.csv"
    assert CliRunner().invoke(hfpn, line, catch_exceptions=False).exit_code == 0
    assert Path("out.csv").read_text().startswith("k,")


def test_a_full_disk_under_the_checkpoint_does_not_end_the_job(folder, monkeypatch, caplog):
    def full(_):
        raise OSError(28, "No space left on device")

    problem = hs.load("gene.hfpn").problem()
    whole = hs.fit(problem, starts=16)
    monkeypatch.setattr(checkpoints, "SECONDS", 0)
    monkeypatch.setattr(os, "fsync", full)
    assert hs.fit(problem, starts=16, checkpoint="kept").values == whole.values
    assert caplog.text.count("No space left") == 1


def test_descents_under_error_control_go_on_from_their_last_spell(folder, monkeypatch):
    """On a large problem, the first stage alone outlasts any time limit."""
    problem, spell, spells = hs.load("gene.hfpn").problem(method="ode"), multistart._Rules.spell, []

    def counted(*given):
        if len(spells) == most:
            raise KeyboardInterrupt
        spells.append(None)
        return spell(*given)

    def fit():
        spells.clear()
        return hs.fit(problem, method="gradient", starts=4, refine=False, checkpoint="kept")

    monkeypatch.setattr(multistart._Rules, "spell", counted)
    most = None
    whole, needed = fit(), len(spells)
    most = 1
    for _ in range(needed - 1):
        with pytest.raises(KeyboardInterrupt):
            fit()
    assert needed > 1 and fit().estimates == whole.estimates


def test_a_scan_that_is_resumed_and_stopped_again_in_its_trial_runs_keeps_its_checkpoint(folder, monkeypatch):
    """Until the trials have chosen the outputs, the job cannot tell what the checkpoint's numbers are."""
    net, cancel, put = hs.load("gene.hfpn").net, Event(), Checkpoint.put
    scan = partial(hs.scan, net, "k=1:2:40; d=1:2:40", step=0.1, workers=1, checkpoint="kept")
    whole = scan()
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "put", lambda *given: (put(*given), cancel.set()))
        assert scan(cancel=cancel).stopped
        patch.setattr(pilot, "unplanned", lambda *_: outputs_in("max(x); min(x); mean(x)"))
        assert np.isnan(scan(cancel=cancel).values).all()
    np.testing.assert_array_equal(scan().values, whole.values)
