import _thread
import threading
import time

import pytest

import hfpn_studio as hs
from hfpn_studio.runner import Runner, Stopped


def endless(log):
    while True:
        log.append(threading.get_ident())
        time.sleep(0.001)
        yield 0.5


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("hfpn")]


def test_every_task_runs_to_its_end_on_no_more_threads_than_asked():
    ends = []

    def task():
        time.sleep(0.002)
        yield 0.5
        ends.append(threading.get_ident())

    runner = Runner(workers=2)
    runner.run([task() for _ in range(20)])
    assert len(ends) == 20
    assert len(set(ends)) <= 2
    assert not runner.stopped


def test_progress_comes_on_the_calling_thread_within_its_share():
    reports, halfway = [], threading.Event()

    def note(progress):
        reports.append((threading.get_ident(), *progress))
        if progress.fraction == 0.75:
            halfway.set()

    def task():
        yield 0.5
        assert halfway.wait(10)

    Runner(progress=note).run([task()], "polishing", (0.5, 1.0))
    threads, stages, fractions = zip(*reports, strict=True)
    assert (set(threads), set(stages)) == ({threading.get_ident()}, {"polishing"})
    assert list(fractions) == sorted(fractions)
    assert fractions[-1] == 1


def test_cancelling_keeps_what_was_done_and_starts_nothing_more():
    cancel, first, second = threading.Event(), [], []
    runner = Runner(1, lambda _: first and cancel.set(), cancel)
    runner.run([endless(first), endless(second)])
    assert runner.stopped
    assert first
    assert not second


def test_a_time_limit_reaches_a_task_that_only_watches_the_flag():
    runner = Runner(time_limit=0.1)

    def native():
        while not runner.halted:
            time.sleep(0.001)
        yield 1.0

    runner.run([native()])
    assert runner.stopped


def test_an_error_in_one_task_stops_the_others_and_is_raised():
    def broken():
        yield 0.1
        raise ValueError("broken")

    with pytest.raises(ValueError, match="broken"):
        Runner(2).run([endless([]), broken()])


def test_ctrl_c_stops_the_tasks_and_is_passed_on():
    def interrupted():
        time.sleep(0.02)
        _thread.interrupt_main()
        yield from endless([])

    runner = Runner()
    with pytest.raises(KeyboardInterrupt):
        runner.run([interrupted()])
    assert runner.stopped


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 1.5}, {"time_limit": "1 min"}, {"cancel": True}])
def test_a_bad_option_is_named(options):
    with pytest.raises(hs.HfpnError, match=f"{next(iter(options))}=.* is not allowed"):
        Runner(**options)


def test_many_short_items_are_stopped_before_their_end():
    cancel, begun = threading.Event(), []

    def work(item):
        begun.append(item)
        cancel.set()
        time.sleep(0.002)

    with pytest.raises(Stopped), Runner(1, cancel=cancel) as runner:
        runner.map(work, range(1000))
    assert len(begun) < 900
