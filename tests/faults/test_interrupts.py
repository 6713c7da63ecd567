"""Ctrl-C at the worst moments. Each obstacle lasts for ever, so to end at all is to end in spite of it."""

import json
import re
import signal
from itertools import product
from pathlib import Path

import pytest
from click.testing import CliRunner

import hfpn_studio as hs
from hfpn_studio.checkpoints import Checkpoint
from hfpn_studio.cli import hfpn
from hfpn_studio.cli.interrupts import LAST_SECONDS
from hfpn_studio.cli.output import Destinations
from tests.faults.children import MAIN, ended, posix_only, start

PRELUDE = """
import ctypes, os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
def ready():
    os.write(1, b"ready\\n")
def wait(*_):
    ready()
    time.sleep(1000)
def in_native_code(*_):
    lock = ctypes.create_string_buffer(128)
    ctypes.CDLL(None).pthread_mutex_lock(lock)
    threading.Timer(0.05, ready).start()
    ctypes.CDLL(None).pthread_mutex_lock(lock)
def keeping_the_lock(*_):
    lock, libc = ctypes.create_string_buffer(128), ctypes.PyDLL(None)
    libc.pthread_mutex_lock(lock)
    sys.setswitchinterval(1000)
    libc.write(1, b"ready\\n", 6)
    libc.pthread_mutex_lock(lock)
def swallowing(*_):
    while True:
        ctypes.CFUNCTYPE(None)(wait)()
def on_import(module, act):
    sys.addaudithook(lambda event, about: act() if event == "import" and about[0] == module else None)
def failing_import():
    try:
        wait()
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error
"""
OBSTACLES = {
    "the first import": "on_import('socket', wait)",
    "importing click": "on_import('click', wait)",
    "an extension that turns it into its own error": "on_import('numpy', failing_import)",
    "reading in native code": "import hfpn_studio.files as f; f.read_bytes = in_native_code",
    "a library that keeps Python's lock": "import hfpn_studio.files as f; f.read_bytes = keeping_the_lock",
    "importing LLVM": "on_import('llvmlite.binding', wait)",
    "a callback that swallows it": "import hfpn_studio.files as f; f.read_bytes = swallowing",
    "a compilation that the job waits for": "import hfpn_studio.formats as f, hfpn_studio.runner as r;"
    "f.decode = lambda *_: r.Runner(1).run([map(in_native_code, [0])])",
    "writing": "os.fsync = wait",
}


def interrupt(code, line, number=signal.SIGINT):
    child = start(PRELUDE + code + MAIN, *line.split())
    assert child.stdout.readline() == "ready\n", ended(child)
    child.send_signal(number)
    return ended(child)


@posix_only
@pytest.mark.parametrize(
    ("obstacle", "number"), [*product(OBSTACLES, ["SIGINT"]), *product(["writing"], ["SIGTERM", "SIGHUP"])]
)
def test_a_signal_ends_a_command_quietly_and_leaves_its_output_as_it_was(folder, obstacle, number):
    Path("out.hfpn").write_text("old")
    status, _, said = interrupt(OBSTACLES[obstacle], "convert gene.hfpn out.hfpn", getattr(signal, number))
    assert (status, said) == (1, "\nAborted!\n")
    assert (sorted(path.name for path in folder.iterdir()), Path("out.hfpn").read_text()) == (
        ["gene.hfpn", "out.hfpn"],
        "old",
    )


def printed(line):
    result = CliRunner().invoke(hfpn, [*line.split(), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return json.loads(re.sub(r"\d[\d.]* s\.", "", result.stdout))  # but for the seconds


@posix_only
def test_a_job_that_cannot_stop_still_keeps_its_checkpoint(folder):
    line = "sample gene.hfpn --method smc --particles 200 --checkpoint kept"
    whole = printed(line)
    code = "from hfpn_studio.checkpoints import Checkpoint as C\n"
    code += "put, C.put = C.put, lambda *given: (put(*given), in_native_code())"
    assert interrupt(code, line)[0] == 1
    assert sorted(path.name for path in folder.iterdir()) == ["gene.hfpn", "kept"]
    assert printed(line) == whole


@pytest.mark.parametrize(
    "line",
    [
        "fit gene.hfpn --starts 4",
        "sample gene.hfpn --method metropolis --chains 4 --draws 100 --warmup 100",
        "compare gene.hfpn rival.hfpn --starts 2",
        "profile gene.hfpn --starts 2",
        "suggest gene.hfpn --starts 2",
        "next-experiment gene.hfpn --starts 2",
        "scan gene.hfpn --vary k=1:2:40 --vary d=1:2:40 --until 5",
    ],
    ids=lambda line: line.split()[0],
)
def test_a_command_that_is_interrupted_again_and_again_ends_as_one_that_was_not(folder, monkeypatch, line):
    rival = hs.load("gene.hfpn")
    rival.net.name = "rival"
    rival.net.edit("d", prior=None)
    hs.save(rival, "rival.hfpn")
    put, steps = Checkpoint.put, []

    def put_and_count(checkpoint, key, state):
        put(checkpoint, key, state)
        steps.extend([key] * (checkpoint.get(key) is not None))  # an inner job keeps nothing
        if len(steps) == last > 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "put", put_and_count)
    line, last = f"{line} --checkpoint kept --workers 1", 0
    whole, interruptions = printed(line), 0
    for last in sorted({1, max(1, 2 * len(steps) // 3)}):  # noqa: B007
        steps.clear()
        if CliRunner().invoke(hfpn, line.split(), catch_exceptions=False).exit_code:
            interruptions += 1
            assert list(folder.glob("kept*"))
    last = 0
    with monkeypatch.context() as patch:  # and once more, when all the work is done
        patch.setattr(Destinations, "deliver", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        assert CliRunner().invoke(hfpn, line.split(), catch_exceptions=False).exit_code == 1
    assert list(folder.glob("kept*"))
    assert interruptions and printed(line) == whole
    assert not list(folder.glob("kept*"))


@posix_only
def test_a_checkpoint_that_is_slow_to_write_is_finished_first(folder):
    code = f"""if True:
        from hfpn_studio.checkpoints import Checkpoint as C
        put, C.put = C.put, lambda *given: (put(*given), in_native_code())
        os.fsync = lambda _: time.sleep({2 * LAST_SECONDS} * (threading.current_thread().name == "hfpn-signals"))"""
    assert interrupt(code, "scan gene.hfpn --vary k=1,2 --until 5 --checkpoint kept")[0] == 1
    assert sorted(path.name for path in folder.iterdir()) == ["gene.hfpn", "kept"]
