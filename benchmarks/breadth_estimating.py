"""Everything after simulation, with default options, on synthetic problems of many sizes and kinds.

Times are CPU seconds over all threads. They include compiling each net, but not Numba's own first compile.
"""

import ctypes
import gc
import platform
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import hfpn_studio as hs
from benchmarks.breadth_problems import ingredients
from benchmarks.rows import Row

LIMIT = 60  # seconds of any one job
FITS = {
    "10 entities, 10 unknowns": (10, 10, {}),
    "100 entities, 100 unknowns": (100, 100, {}),
    "300 entities, 5 unknowns": (300, 5, {}),
    "300 entities, 300 unknowns": (300, 300, {}),
    "3,000 entities, 5 unknowns": (3_000, 5, {}),
    "300 entities with exponential rates, 5 unknowns": (300, 5, {"law": "exponential"}),
    "300 entities with thresholds, 5 unknowns": (300, 5, {"law": "threshold"}),
    "300 entities, stiff, 5 unknowns": (300, 5, {"stiff": True}),
    "300 entities, hybrid, 5 unknowns": (300, 5, {"hybrid": True}),
    "10 entities over 10⁴ steps": (10, 10, {"steps": 10_000}),
    "10 entities at 2,001 times": (10, 10, {"times": 2_001, "steps": 2_000}),
    "10 entities in 50 experiments": (10, 10, {"experiments": 50}),
    "10 entities in a matrix of 50,000 genes": (10, 10, {"genome": True}),
}

PROBLEMS = {
    "10 entities": (10, 5, {}),
    "100 entities": (100, 5, {}),
    "100 entities and unknowns": (100, 100, {}),
    "10 entities in 50 experiments": (10, 5, {"experiments": 50}),
    "1,000 entities": (1_000, 5, {}),
}
GRID = {"k0": np.linspace(0.1, 2, 50), "d0": np.linspace(0.1, 1, 20)}


def sampler(method, from_the_fit=False):
    return lambda fit, **limit: hs.sample(fit.problem, method=method, start=fit if from_the_fit else None, **limit)


def of_the_net(verb, *arguments):
    return lambda fit, **limit: verb(fit.problem.net, *arguments, **limit)


# Each job, and the places of its problems in PROBLEMS.
METHODS = {
    "Extended Kalman filter": (sampler("ekf"), (0, 1, 2)),
    "Bootstrap": (sampler("bootstrap", from_the_fit=True), (0, 1, 3)),
    "Metropolis chains": (sampler("metropolis"), (0, 1)),
    "ABC": (sampler("abc"), (0,)),
    "Suggest revisions": (hs.suggest, (0,)),
    "Next experiment": (hs.next_experiment, (0, 1, 3)),
    "Scan 1,000 points": (of_the_net(hs.scan, GRID), (0, 1, 4)),
    "Sensitivities to every value": (of_the_net(hs.sensitivities), (0, 1)),
    "Knockout screen": (of_the_net(hs.knockout_screen), (0, 1)),
    "Structural analysis": (lambda fit, **_: hs.analyze(fit.problem.net), (0, 1, 4)),
}


def timed(job, *arguments, **options):
    begin = time.process_time()
    return job(*arguments, **options), time.process_time() - begin


@contextmanager
def resident_memory():
    """In bytes, every 20 ms. The C library first gives back what earlier jobs freed, or this one would reuse it."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        yield sizes
    finally:
        done.set()


def summarised_fit(net, experiments):
    fit = hs.fit(hs.Problem(net, experiments), time_limit=LIMIT)
    fit.summary()
    return fit


def fits(cases):
    for title, (entities, unknowns, kind) in cases.items():
        net, experiments = ingredients(entities, unknowns, **kind)
        fit, seconds = timed(summarised_fit, net, experiments)
        gain = fit.log_likelihood - fit.problem.log_likelihood()
        note = f"{fit.agreed} of {fit.search.planned} starts agree; log-likelihood {gain:+.1f} on the truth's"
        yield Row(f"Problem, fit and summary: {title}", seconds, note="Stopped" if fit.stopped else note)


def after_a_fit(entities, folder):
    net, experiments = ingredients(entities, 5, steps=240)
    fit, place = summarised_fit(net, experiments), f"{entities} entities, 5 unknowns"
    net.edit("k0", prior=None, value=1.5 * net["k0"].value)
    poor = summarised_fit(net, experiments)
    net.edit("k0", prior=hs.LogNormal(net["k0"].value, 1.0))
    like = summarised_fit(net, experiments)
    posterior, seconds = timed(hs.sample, fit.problem, time_limit=LIMIT)
    yield Row(f"Sample: {place}", seconds, note="Reliable" if posterior.reliable else "Not reliable")
    jobs = {
        "Compare with a fit that is far worse": lambda: hs.compare([fit, poor], time_limit=LIMIT),
        "Compare with a fit that is as good": lambda: hs.compare([fit, like], time_limit=LIMIT),
        "Profile": lambda: hs.profile(fit, time_limit=LIMIT),
        "Plot the posterior": lambda: hs.plot(posterior, folder / "plot.png"),
        "Save the fit and open it": lambda: [hs.save(hs.Project.of(fit), path := folder / "fit.hfpn"), hs.load(path)],
        "Report the fit": lambda: hs.report(fit, folder / "report.html"),
    }
    for title, job in jobs.items():
        yield Row(f"{title}: {place}", timed(job)[1])


def methods(problems, limit=LIMIT):
    """With 5 unknowns unless it says otherwise. The note has the most by which resident memory grew."""
    found = [hs.fit(hs.Problem(*ingredients(n, m, steps=240, **kind))) for n, m, kind in problems.values()]
    for title, (job, places) in METHODS.items():
        for place in (own for own in places if own < len(found)):
            with resident_memory() as sizes:
                result, seconds = timed(job, found[place], time_limit=limit)
            growth = f"{(max(sizes) - sizes[0]) / 2**20:,.0f} MB more memory"
            note = "Stopped; " * getattr(result, "stopped", False) + growth
            yield Row(f"{title}: {list(problems)[place]}", seconds, note=note)


def rows(tiny=False):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", hs.HfpnWarning)
        if tiny:
            yield from fits({"4 entities": (4, 2, {})})
            return
        list(fits({str(kind): (4, 2, kind) for kind in ({}, {"stiff": True}, {"hybrid": True})}))
        list(after_a_fit(5, Path(folder)))
        list(methods({"4 entities": (4, 2, {})}, limit=None))
        yield from fits(FITS)
        for entities in (10, 100):
            yield from after_a_fit(entities, Path(folder))
        yield from methods(PROBLEMS)
