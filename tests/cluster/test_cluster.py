"""Jobs on a real cluster of separate processes, which listens on the loopback address alone."""

import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster, SchedulerPlugin
from PySide6.QtWidgets import QInputDialog

import hfpn_studio as hs
from hfpn_studio.cli.group import hfpn
from hfpn_studio.cluster import connection, dispatch
from hfpn_studio.cluster.packing import packed
from hfpn_studio.estimation.fits.entry import METHODS
from hfpn_studio.expressions.tree import symbol
from hfpn_studio.runner import Errand, Runner
from hfpn_studio.simulation.simulate import engine_for
from tests.gui.conftest import application, own_state, user, window  # noqa: F401

TIMES = np.arange(1.0, 9)
SPREAD = 0.1


class Tally(SchedulerPlugin):
    name, counts = "tally", Counter()

    def transition(self, key, start, finish, *_, **__):
        self.counts[key.rpartition("-")[0]] += (start, finish) == ("processing", "memory")


def local_cluster(workers):
    """With no allowed failures, Dask gives a task up at the first death of its worker."""
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False, "allowed_failures": 0, "plugins": [Tally()]}
    how = {"threads_per_worker": 1, "memory_limit": None, "silence_logs": 50, "scheduler_kwargs": scheduler}
    return LocalCluster(n_workers=workers, host="127.0.0.1", dashboard_address=None, **how)


def until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


@pytest.fixture(scope="module")
def shared():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(shared):
    shared.wait_for_workers(2, timeout=120)
    yield shared
    until(lambda: not shared.cluster.scheduler.tasks)  # no job leaves anything behind


@pytest.fixture
def deaf_address():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{own.getsockname()[1]}"


def finished(client, name="hfpn-work"):
    """How many such tasks the workers have completed."""
    return client.cluster.scheduler.plugins["tally"].counts[name]


def running(client):
    return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())


def gene(**settings):
    """With synthetic data from the closed form at k = 2, d = 0.5."""
    net = hs.Net("gene")
    net.add_parameter("k", 1.0, prior=hs.LogNormal(1.0, 0.7))
    net.add_parameter("d", 0.3, prior=hs.LogNormal(0.3, 0.7))
    net.add_entity("m", 0.0)
    net.add_process("make", rate="k", outputs={"m": 1})
    net.add_process("decay", rate="d * m", inputs={"m": 1})
    values = 4 * (1 - np.exp(-0.5 * TIMES)) + np.random.default_rng(0).normal(0, SPREAD, len(TIMES))
    table = hs.Table.from_arrays(TIMES, {"m": values}, synthetic=True)
    return hs.Problem(net, table, **({"step": 0.05, "noise": SPREAD} | settings))


def timeless(thing):
    thing = msgspec.structs.asdict(thing) if isinstance(thing, msgspec.Struct) else thing
    if isinstance(thing, dict):
        return {key: timeless(own) for key, own in thing.items() if key != "seconds"}
    return list(map(timeless, thing)) if isinstance(thing, list | tuple) else thing


def assert_as_here(client, verb, *subject, field="record", **options):
    here, before = verb(*subject, **options), finished(client)
    there = verb(*subject, **options, client=client)
    assert finished(client) > before
    assert timeless(getattr(there, field)) == timeless(getattr(here, field))
    return there


@pytest.fixture(scope="module")
def fit():
    return hs.fit(gene(), seed=1, starts=8)


def test_work_runs_in_the_workers_processes_which_listen_on_loopback_alone(client):
    with Runner(client=client) as runner:
        found = runner.spread(lambda item: (item, os.getpid()), range(100))
    workers = set(client.run(os.getpid).values())
    assert [item for item, _ in found] == list(range(100))
    assert {pid for _, pid in found} <= workers - {os.getpid()}
    sockets = [own for pid in (*workers, os.getpid()) for own in psutil.Process(pid).net_connections()]
    assert {own.laddr.ip for own in sockets if own.status == "LISTEN"} == {"127.0.0.1"}


def test_pieces_do_not_queue_on_the_one_worker_that_has_their_parcel(client):
    class Shared:
        sent_once = True

    shared, places = Shared(), []
    with Runner(client=client) as runner:
        for _ in range(3):
            runner.cluster.parcels.clear()  # so that it is sent anew
            runner.each(lambda _: shared and os.getpid(), range(2), lambda _, pid: places.append(pid))
    assert sorted(Counter(places).values()) == [3, 3]


def test_work_that_proves_too_quick_stays_here(client):
    with Runner(client=client) as runner:
        rounds = [runner.spread(lambda _: os.getpid(), range(2)) for _ in range(20)]
    assert os.getpid() not in rounds[0] and [os.getpid()] * 2 in rounds


@pytest.mark.parametrize("method", METHODS)
def test_the_starts_of_each_method_end_as_they_do_here(client, method):
    options = {"cma-es": {"starts": 2, "iterations": 30}, "smoothness-prior": {"starts": 9}}.get(method, {"starts": 4})
    # With no refinement, no other work goes to the cluster.
    options |= {} if method == "smoothness-prior" else {"refine": False}
    assert_as_here(client, hs.fit, gene(), field="search", method=method, seed=1, **options)


def test_so_do_those_under_error_control_as_petab_has_them(client):
    problem = gene(step=None, method="ode", fit_method="gradient")
    fit = assert_as_here(client, hs.fit, problem, field="search", starts=4, refine=False)
    assert fit.values["k"] == pytest.approx(2, rel=0.1)


def test_many_such_starts_make_as_many_more_pieces(client, monkeypatch):
    spread, pieces = Runner.spread, []

    def counted(runner, work, items, *rest):
        pieces.extend([len(items)] * isinstance(items[0], dict))
        return spread(runner, work, items, *rest)

    monkeypatch.setattr(Runner, "spread", counted)
    problem = gene(step=None, method="ode", fit_method="gradient")
    assert_as_here(client, hs.fit, problem, field="search", starts=1024, iterations=3, refine=False)
    assert max(pieces) == 16


@pytest.mark.parametrize(
    "options",
    [
        {"method": "particle-filter", "particles": 70_000},
        {"method": "particle-filter", "particles": 2_000, "system_noise": 0.05},
        {"method": "smc"},
        {"method": "abc", "generations": 2},
        {"method": "bootstrap", "draws": 150},
    ],
    ids=str,
)
def test_particles_are_as_they_are_here(client, options):
    assert_as_here(client, hs.sample, gene(), field="sample", seed=1, warn=False, **options)


def test_so_are_comparisons_profiles_and_suggestions(client, fit):
    assert_as_here(client, hs.compare, [fit], field="comparison", seed=1)
    assert_as_here(client, hs.profile, fit)
    assert_as_here(client, hs.suggest, fit, seed=1, shortlist=8, finalists=2)


def test_so_are_scans(client):
    net, options = gene().net, {"until": 8, "step": 0.05, "outputs": ["final(m)"]}
    assert_as_here(client, hs.scan, net, "k=0.5:2:40; d=0.1:1:30", **options)
    assert_as_here(client, hs.sensitivities, net, scope="global", samples=64, **options)
    assert_as_here(client, hs.knockout_screen, net, **options)


@pytest.mark.parametrize("method", ["difference", "ode", "ssa", "leap"])
def test_each_member_of_an_ensemble_is_as_it_is_here(client, method):
    net, k = gene().net, np.linspace(5, 20, 1003)
    if method == "difference":
        net.add_entity("tokens", 0, kind="discrete")
        net.add_process("arrive", kind="stochastic", rate="k", outputs={"tokens": 1})
    k[500] = np.nan
    options = {"times": [1, 9], "method": method, "values": {"k": k}, "seed": 2**63 - 1, "warn": False}
    options |= {"step": 0.01} if method == "difference" else {}
    here, before = hs.simulate(net, **options), finished(client)
    there = hs.simulate(net, **options, client=client)
    assert finished(client) > before + 1 and there.warnings == here.warnings != []
    for name in net.entities:
        np.testing.assert_array_equal(there[name], here[name])


def own_likelihood(run, data):
    return -np.square((run["m"] - data["m"]) / SPREAD) / 2


def test_a_likelihood_travels_from_a_module_that_the_workers_do_not_have(client):
    assert_as_here(client, hs.fit, gene(noise=None, likelihood=own_likelihood), field="search", starts=4)
    assert not any(client.run(eval, f"{__name__!r} in __import__('sys').modules").values())


def test_an_error_reads_as_it_does_here(client):
    def fragile(run, data):
        return own_likelihood(run, data) if len(run["m"]) < 100 else run["absent"]

    messages = []
    for where in (None, client):
        with pytest.raises(hs.HfpnError, match="'fragile' failed in line") as error:
            hs.fit(gene(noise=None, likelihood=fragile), method="genetic", client=where)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_what_cannot_travel_is_named(client):
    lock = threading.Lock()
    with pytest.raises(hs.HfpnError, match=r"cannot be sent to the cluster.*lock"):
        hs.fit(gene(noise=None, likelihood=lambda *both: lock and own_likelihood(*both)), client=client)


def test_no_machine_code_travels_and_a_deep_formula_does():
    hs.simulate(net := gene().net, until=1, step=0.1)
    (compiled,) = engine_for(net)._compiled.values()
    assert b"Kernels" not in packed(engine_for(net), Runner()).content
    with pytest.raises(TypeError, match="machine code"):
        packed(compiled, Runner())
    deep = sum((symbol(f"x{at}") for at in range(5000)), symbol("y"))
    assert pickle.loads(pickle.dumps(deep)) is deep


def test_a_problem_is_sent_and_opened_once(client):
    free_run, before = gene().free_run, finished(client, "hfpn-parcel")
    with Runner(client=client) as runner:
        seen = []
        for _ in range(3):
            runner.each(lambda _: (os.getpid(), id(free_run)), range(6), lambda _, own: seen.append(own))
        assert finished(client, "hfpn-parcel") - before == len(runner.cluster.parcels) == 3
    assert len(set(seen)) == len({pid for pid, _ in seen})


def test_cancelling_keeps_what_the_workers_had_and_frees_them(client):
    cancel, steps, reports = threading.Event(), np.zeros(1), []

    def endless():
        while True:
            steps[0] += 1
            time.sleep(0.005)
            yield 0.5

    def restore(state):
        steps[:] = state["steps"]

    with Runner(None, lambda now: reports.append(now) or (now.fraction and cancel.set()), cancel, client=client) as own:
        own.run_errands([Errand("endless", endless, lambda: {"steps": steps}, restore)], "counting")
    assert own.stopped and steps[0] > 0 and reports[-1] == ("counting", 0.5)
    until(lambda: not running(client))


def test_a_time_limit_reaches_native_code_on_a_worker(client):
    with pytest.raises(hs.HfpnError, match="stopped before"):
        hs.fit(gene(step=1e-8), method="genetic", time_limit=1, client=client)
    until(lambda: not running(client))


def test_a_job_that_is_stopped_on_the_cluster_resumes_here(client, tmp_path):
    options, cancel = {"method": "particle-filter", "particles": 2_000, "system_noise": 0.05, "warn": False}, []
    file, stop = tmp_path / "kept.npz", type("Stop", (), {"is_set": lambda _: bool(cancel)})()
    with pytest.MonkeyPatch.context() as patch:
        put = hs.runner.Checkpoint.put
        patch.setattr(hs.runner.Checkpoint, "put", lambda *kept: cancel.append(put(*kept)))
        assert hs.sample(gene(), **options, checkpoint=file, cancel=stop, client=client).stopped
    assert file.exists()
    assert np.array_equal(hs.sample(gene(), **options, checkpoint=file)["k"], hs.sample(gene(), **options)["k"])


def test_the_command_line_and_the_window_use_the_scheduler(client, deaf_address, user, tmp_path, monkeypatch):  # noqa: F811
    project, address = hs.Project(gene().net), client.scheduler.address
    project.use(gene())
    hs.save(project, file := tmp_path / "gene.hfpn")
    for line in ("simulate --until 2 --method ssa --runs 40 --seed 1", "scan --vary k=1:2:5 --until 5"):
        words, before = [*line.split(), str(file)], finished(client)
        there = CliRunner().invoke(hfpn, [*words, "--scheduler", address], catch_exceptions=False)
        assert finished(client) > before and there.stdout == CliRunner().invoke(hfpn, words).stdout != ""

    def choose(address):
        user.window.commands.cluster.trigger()
        user.dialog(QInputDialog).setTextValue(address)
        user.dialog(QInputDialog).accept()
        user.refocus()

    user.open(file)
    with monkeypatch.context() as patch:
        patch.setattr(connection, "CONNECT_SECONDS", 0.2)
        choose(deaf_address)
        user.press("fit")
        assert "No Dask scheduler answers" in user.message() and user.window.running.state == "paused"
    before = finished(client)
    choose(address)
    user.window.running.resume()
    user.wait()
    assert finished(client) > before and user.window.commands.cluster.isChecked()
    assert user.document.project.net["k"].value == pytest.approx(2, rel=0.1)


def test_a_wrong_client_is_named(deaf_address, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    said = {"": "not allowed", 5: "not allowed", "tcp://127.0.0.1": "missing port"}
    for wrong, words in (said | {deaf_address: f"answers at '{deaf_address}'"}).items():
        with pytest.raises(hs.HfpnError, match=words):
            hs.simulate(gene().net, until=1, client=wrong)


def test_a_wait_for_workers_shows_and_the_schedulers_end_is_an_error(caplog, monkeypatch):
    monkeypatch.setattr(connection, "_PATIENCE_SECONDS", 0.1)
    stages = set()
    with local_cluster(0) as cluster, ThreadPoolExecutor() as pool:
        jobs = [
            pool.submit(hs.fit, gene(), client=cluster.scheduler_address, progress=progress)
            for progress in (None, lambda now: stages.add(now.stage))
        ]
        until(lambda: "waiting for workers" in stages and "is waiting for workers (tcp://" in caplog.text)
        cluster.close()
        for job in jobs:
            with pytest.raises(hs.HfpnError, match=r"scheduler at tcp://\S+ is closed"):
                job.result(60)


def test_a_worker_with_another_version_or_none_is_named(client, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(hs.HfpnError, match=r"worker at tcp.*this is HFPN Studio 0.0 "):
        patch.setattr(connection, "__version__", "0.0")
        hs.fit(gene(), client=client)
    client.run(lambda: sys.modules.update({"hfpn_studio.version": None}))
    try:
        with pytest.raises(hs.HfpnError, match="has no HFPN Studio"):
            hs.fit(gene(), client=client)
    finally:
        client.run(lambda: sys.modules.pop("hfpn_studio.version"))


def test_no_bytecode_reaches_a_worker_before_its_python_is_known(client, monkeypatch):
    """It would crash another."""
    submit, sent = client.submit, []
    monkeypatch.setattr(client, "submit", lambda *task, **how: sent.append(pickle.dumps(task)) or submit(*task, **how))
    monkeypatch.setattr(connection, "_PYTHON", "3.0")
    with pytest.raises(hs.HfpnError, match=r"this is .* on Python 3\.0\."), Runner(client=client) as runner:
        runner.spread(abs, [1])
    assert sent and not any(b"hfpn_studio" in own.replace(connection._GATE.encode(), b"") for own in sent)


def test_local_work_needs_no_dask_and_a_missing_one_is_named():
    code = """if True:
        import sys, hfpn_studio as hs, hfpn_studio.runner
        hfpn_studio.runner.Runner().spread(abs, [1])
        assert not {"dask", "distributed", "cloudpickle", "hfpn_studio.cluster"} & set(sys.modules)
        sys.modules["distributed"] = None
        hfpn_studio.runner.Runner(client="tcp://127.0.0.1:0")"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert 'pip install "hfpn-studio[cluster]"' in said.splitlines()[-1]


def test_killing_workers_again_and_again_loses_nothing(client, tmp_path, monkeypatch):
    home = os.getpid()

    def deadly(run, data):
        """The first two workers to call it die at once, with all that they hold."""
        if os.getpid() != home and len(list(tmp_path.iterdir())) < 2:
            (tmp_path / str(os.getpid())).touch()
            psutil.Process().kill()
        return own_likelihood(run, data)

    assert_as_here(client, hs.fit, gene(noise=None, likelihood=deadly), field="search", method="genetic", starts=4)
    assert len(list(tmp_path.iterdir())) == 2

    monkeypatch.setattr(dispatch, "MOST_LOSSES", 1)
    with pytest.raises(hs.HfpnError, match="workers died"), Runner(client=client) as runner:
        runner.spread(lambda _: psutil.Process().kill(), [None])
