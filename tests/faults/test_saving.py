"""Whatever happens during a save, the old file stays whole, and nobody's newer version is overwritten unseen."""

import json
import os
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from hfpn_studio import files
from hfpn_studio.cli import arguments, hfpn
from tests.faults.children import AS_AN_ORDINARY_USER, MAIN, full_after, posix_only, run

EVERY_WRITER = """
import matplotlib.font_manager, pathlib, hfpn_studio as hs
from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.gui.document import Document
project, document = hs.load("gene.hfpn"), Document()
document.reset(project, None)
def checkpoint(path):
    kept = Checkpoint(path)
    kept.put("a", {"b": [2] * 100})
    kept.write()
writers = dict.fromkeys(["hfpn", "xml", "pnml", "tex", "py"], lambda path: hs.save(project, path))
writers |= {"svg": lambda path: hs.plot(project, path), "window.hfpn": document.save, "npz": checkpoint}
for suffix, write in writers.items():
    try:
        write(pathlib.Path(f"old/a.{suffix}"))
    except hs.HfpnError as error:
        print(error)
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@posix_only
@pytest.mark.parametrize("fault", ["File too large", "Permission denied"])
def test_no_writer_harms_a_file_on_a_full_disk_or_in_a_read_only_folder(folder, fault):
    (old := folder / "old").mkdir()
    for suffix in ("hfpn", "xml", "pnml", "tex", "py", "svg", "window.hfpn"):
        (old / f"a.{suffix}").write_text("old")
    before = contents(old)
    old.chmod(0o555 if fault == "Permission denied" else 0o755)
    printed = run(AS_AN_ORDINARY_USER + full_after(100) * (fault == "File too large") + EVERY_WRITER)[1]
    old.chmod(0o755)
    assert [fault in line for line in printed.splitlines()] == [True] * 8
    assert contents(old) == before


@posix_only
def test_a_read_only_folder_is_refused_before_the_fit_though_its_file_is_writable(folder):
    folder.chmod(0o555)
    status, _, said = run(AS_AN_ORDINARY_USER + MAIN, "fit", "gene.hfpn", "-o", "gene.hfpn")
    folder.chmod(0o755)
    assert (status, said.startswith("Error: Cannot write gene.hfpn: Permission denied")) == (1, True)


@posix_only
def test_a_kill_leaves_the_old_file_and_exposes_nothing_of_a_private_one(folder):
    (path := folder / "gene.hfpn").chmod(0o600)
    before = path.read_bytes()
    code = "import os, hfpn_studio as hs; os.fsync = lambda _: os.kill(os.getpid(), 9); hs.save(hs.Net(), 'gene.hfpn')"
    assert run(code)[0] == -signal.SIGKILL
    assert path.read_bytes() == before
    assert [stat.S_IMODE(own.stat().st_mode) for own in folder.iterdir()] == [0o600] * 2


def test_the_files_of_one_export_are_replaced_together_or_not_at_all(folder, monkeypatch):
    project, room = hs.load("gene.hfpn"), [True] * 2
    hs.save(project, "problem.yaml")
    before = contents(folder)

    def fsync(_):
        if not room:
            raise OSError(28, "No space left on device")
        room.pop()

    project.net.rename({"x": "y", "k": "rate"})
    project.settings = type(project.settings)(observe={"x": "y"})
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(hs.HfpnError, match="No space left"):
        hs.save(project, "problem.yaml")
    assert contents(folder) == before


@posix_only
def test_owner_group_and_mode_are_kept_and_the_time_is_new(folder):
    path = folder / "gene.hfpn"
    owners = (4321, 8765) if os.geteuid() == 0 else (os.geteuid(), os.getgroups()[-1])
    os.chown(path, *owners)
    os.utime(path, (0, 0))
    path.chmod(0o664)
    files.write_atomically(path, b"new")
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (*owners, 0o664)
    assert status.st_mtime > 0


def test_a_file_system_without_modes_takes_a_save(folder, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "chmod", refuse)
    files.write_atomically(folder / "gene.hfpn", b"new")
    assert contents(folder) == {"gene.hfpn": b"new"}


@pytest.mark.parametrize("line", ["fit --starts 2", "sample --method smc --particles 100", "scan --vary k=1,2"])
def test_a_command_never_overwrites_what_was_saved_while_it_ran(folder, monkeypatch, line):
    def open_just_before_a_window_saves(file, net):
        project = hs.load(file)
        hs.save(hs.Net("the window's"), file)
        return project

    monkeypatch.setattr(arguments, "open_project", open_just_before_a_window_saves)
    Path("gene-2.hfpn").write_text("taken")
    result = CliRunner().invoke(hfpn, [*line.split(), "gene.hfpn", "-o", "gene.hfpn"], catch_exceptions=False)
    assert (result.exit_code, "the result is in gene-3.hfpn" in result.stderr) == (1, True)
    assert (hs.load("gene.hfpn").net.name, Path("gene-2.hfpn").read_text()) == ("the window's", "taken")
    kept = hs.load("gene-3.hfpn")
    assert len([*kept.fits, *kept.posteriors, *kept.analyses]) == 1


@posix_only
def test_of_two_writers_at_the_same_moment_one_is_told(folder, monkeypatch):
    path, together, replace = folder / "gene.hfpn", Barrier(2), Path.replace
    seen = files.stamp_on_disk(path)
    monkeypatch.setattr(os, "fsync", lambda _: together.wait())
    monkeypatch.setattr(Path, "replace", lambda *both: time.sleep(0.05) or replace(*both))
    with ThreadPoolExecutor() as pool:
        saves = {own: pool.submit(files.write_atomically, path, own, seen) for own in (b"mine", b"yours")}
    assert saves.pop(path.read_bytes()).exception() is None
    assert isinstance(saves.popitem()[1].exception(), files.ChangedMeanwhile)


def test_a_command_whose_output_cannot_be_written_still_prints_what_it_found(folder, monkeypatch):
    def full(*_):
        raise hs.HfpnError("No space left on device")

    monkeypatch.setattr("hfpn_studio.cli.output.write_together", full)
    result = CliRunner().invoke(hfpn, "fit gene.hfpn --starts 2 --json -o out.hfpn", catch_exceptions=False)
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert json.loads(result.stdout)["values"]["k"] == pytest.approx(3, rel=0.2)
